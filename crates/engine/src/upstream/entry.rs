//! A function with Kerf's type of entry, around one with upstream's calling convention.
//!
//! It reads each number of the arguments from a word of its own, and writes the results likewise.

use std::fmt::Write;

use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Op, Type};

pub(super) const SYMBOL: &str = "kerf.entry";

/// A number or a row of a vector, and where it lies in the value that holds it.
struct Leaf {
    path: Vec<i64>,
    /// `None` for a number.
    lanes: Option<i64>,
    /// Its numbers' type in the LLVM dialect, and their bits.
    number: (String, u32),
}

fn leaves(ty: Type<'_>) -> Vec<Leaf> {
    let number = |ty: Type<'_>| {
        let bits = ty.bits().unwrap_or(64);
        (if ty.is_float() && bits >= 16 { ty.to_string() } else { format!("i{bits}") }, bits)
    };
    let leaf = |path: &[i64], number: &(String, u32)| Leaf {
        path: path.to_vec(),
        lanes: None,
        number: number.clone(),
    };
    let (pointer, word) = (("!llvm.ptr".to_owned(), 64), ("i64".to_owned(), 64));
    if let Some(part) = ty.complex_part() {
        return vec![leaf(&[0], &number(part)), leaf(&[1], &number(part))];
    } else if let Some(mut extents) = ty.static_shape().filter(|_| ty.is_vector()) {
        let lanes = Some(extents.pop().unwrap_or(1));
        let longer = |paths: Vec<Vec<i64>>, &extent: &i64| {
            paths
                .iter()
                .flat_map(|path| (0..extent).map(move |at| [&path[..], &[at]].concat()))
                .collect()
        };
        let paths = extents.iter().fold(vec![Vec::new()], longer);
        return paths
            .into_iter()
            .map(|path| Leaf { path, lanes, number: number(ty.element()) })
            .collect();
    } else if ty == ty.element() {
        return vec![leaf(&[], &number(ty))];
    }
    let Some(rank) = ty.rank() else { return vec![leaf(&[0], &word), leaf(&[1], &pointer)] };
    let pointer = (format!("!llvm.ptr<{}>", ty.memory_space()), 64);
    let lists = [3, 4].into_iter().flat_map(|list| (0..rank as i64).map(move |axis| [list, axis]));
    [leaf(&[0], &pointer), leaf(&[1], &pointer), leaf(&[2], &word)]
        .into_iter()
        .chain(lists.map(|path| leaf(&path, &word)))
        .collect()
}

/// `arguments` and `results` are the types that `lowered` had before it was lowered.
pub(super) fn text(lowered: Op<'_>, arguments: &[Type<'_>], results: &[Type<'_>]) -> String {
    let parameters: Vec<_> =
        lowered.body().arguments().iter().map(|it| it.ty().to_string()).collect();
    let exit = lowered.descendants().into_iter().find(|op| op.is(Opcode::LlvmReturn));
    let returned = exit.and_then(|op| op.operands().first().map(|it| it.ty().to_string()));
    let (mut code, mut passed) = (Code::default(), Vec::new());
    for &ty in arguments {
        let leaves = leaves(ty);
        if ty.is_memref() || ty.is_tensor() || leaves[0].path.is_empty() {
            passed.extend(leaves.iter().map(|leaf| code.read(leaf)));
            continue;
        }
        let whole = &parameters[passed.len()];
        let blank = code.value(format!("llvm.mlir.poison : {whole}"));
        passed.push(leaves.iter().fold(blank, |so_far, leaf| {
            let part = code.read(leaf);
            code.value(format!("llvm.insertvalue {part}, {so_far}{:?} : {whole}", leaf.path))
        }));
    }
    let name = Attribute::symbol(lowered.context(), lowered.symbol_name().unwrap_or_default());
    let (parameters, arrow) =
        (parameters.join(", "), returned.as_ref().map(|ty| format!("-> {ty}")));
    let call = format!(
        "llvm.call {name}({}) : ({parameters}) {}",
        passed.join(", "),
        arrow.as_deref().unwrap_or("-> ()")
    );
    match &returned {
        Some(whole) => code.write_all(call, whole, results),
        None => code.line(call),
    }
    format!(
        "llvm.func {name}({parameters}) {}
        llvm.func @{SYMBOL}(%context: !llvm.ptr, %arguments: !llvm.ptr, %results: !llvm.ptr, %depth: i64) -> i32 {{
          {}
          %done = llvm.mlir.constant(0 : i32) : i32
          llvm.return %done : i32
        }}",
        arrow.unwrap_or_default(),
        code.text
    )
}

#[derive(Default)]
struct Code {
    text: String,
    values: usize,
    /// The next word to read or to write.
    word: i64,
}

impl Code {
    fn line(&mut self, line: String) {
        _ = writeln!(self.text, "{line}");
    }

    fn value(&mut self, op: String) -> String {
        self.values += 1;
        self.line(format!("%{} = {op}", self.values));
        format!("%{}", self.values)
    }

    /// Gives the address of a leaf, and the types that it has on its way from there: as words, as
    /// integers of its width, and its own.
    fn next(&mut self, base: &str, leaf: &Leaf) -> (String, [String; 3]) {
        let (name, bits) = &leaf.number;
        let address = self.value(format!(
            "llvm.getelementptr {base}[{}] : (!llvm.ptr) -> !llvm.ptr, i64",
            self.word
        ));
        self.word += leaf.lanes.unwrap_or(1) * i64::from(bits.div_ceil(64));
        let types = match name.starts_with('!') {
            true => [name.clone(), name.clone(), name.clone()],
            false => [format!("i{}", bits.next_multiple_of(64)), format!("i{bits}"), name.clone()],
        };
        (
            address,
            types.map(|ty| leaf.lanes.map_or(ty.clone(), |lanes| format!("vector<{lanes}x{ty}>"))),
        )
    }

    fn convert(&mut self, op: &str, value: String, from: &str, to: &str) -> String {
        if from == to { value } else { self.value(format!("llvm.{op} {value} : {from} to {to}")) }
    }

    fn read(&mut self, leaf: &Leaf) -> String {
        let (address, [words, integers, own]) = self.next("%arguments", leaf);
        let loaded =
            self.value(format!("llvm.load {address} {{alignment = 8}} : !llvm.ptr -> {words}"));
        let narrow = self.convert("trunc", loaded, &words, &integers);
        self.convert("bitcast", narrow, &integers, &own)
    }

    fn write_all(&mut self, call: String, whole: &str, results: &[Type<'_>]) {
        let returned = self.value(call);
        self.word = 0;
        for (number, &ty) in (0..).zip(results) {
            for leaf in leaves(ty) {
                let path: Vec<i64> = (results.len() > 1)
                    .then_some(number)
                    .into_iter()
                    .chain(leaf.path.clone())
                    .collect();
                let part = if path.is_empty() {
                    returned.clone()
                } else {
                    self.value(format!("llvm.extractvalue {returned}{path:?} : {whole}"))
                };
                let (address, [words, integers, own]) = self.next("%results", &leaf);
                let bits = self.convert("bitcast", part, &own, &integers);
                let wide = self.convert("zext", bits, &integers, &words);
                self.line(format!(
                    "llvm.store {wide}, {address} {{alignment = 8}} : {words}, !llvm.ptr"
                ));
            }
        }
    }
}
