//! Ops on tensors and memory give in the solver what they give in the interpreter.
//!
//! A program is called on constants. It must then be equal to the interpreter's results, and to
//! nothing else, or have no valid input if the interpreter stops.

use std::collections::BTreeMap;
use std::fmt::Write;

use kerf::ir::Type;
use kerf::{Context, Module};
use kerf_interp::{Dialect, Limits, RunOptions};
use kerf_prove::Settings;
use kerf_runtime::{Tensor, TensorRef};

use super::{bits, is_proved, is_valid, parse};
use crate::support::project;

/// Short programs take less time, and leave less room for an op that is not covered.
const MAX_LINES: usize = 75;

fn nested(shape: &[usize], bits: &[u64], is_index: bool) -> String {
    match shape {
        _ if bits.is_empty() => String::new(),
        [] if is_index => bits[0].cast_signed().to_string(),
        [] => format!("{:#x}", bits[0]),
        [count, rest @ ..] => {
            let rows = bits.chunks(bits.len() / count).map(|row| nested(rest, row, is_index));
            format!("[{}]", rows.collect::<Vec<_>>().join(", "))
        }
    }
}

/// Ops that define `%name` of the type `ty`.
fn constant(name: &str, ty: Type<'_>, shape: &[usize], bits: &[u64]) -> String {
    let (element, extents) = (ty.element(), shape.iter().map(|it| format!("{it}x")));
    let whole = format!("tensor<{}{element}>", extents.collect::<String>());
    let elements = nested(shape, bits, element.is_index());
    let step = match ty.is_tensor() {
        true => format!("tensor.cast %k{name} : {whole} to {ty}"),
        false => format!("tensor.extract %k{name}[] : {whole}"),
    };
    format!("%k{name} = arith.constant dense<{elements}> : {whole}\n%{name} = {step}\n")
}

fn list(items: impl Iterator<Item = impl ToString>) -> String {
    items.map(|it| it.to_string()).collect::<Vec<_>>().join(", ")
}

/// Whether the prover has decided that `@main` does on these inputs what the interpreter does.
fn agrees(text: &str, module: &Module, inputs: &[Tensor]) -> bool {
    let main = module.op().descendants().into_iter().find(|it| it.symbol_name() == Some("main"));
    let [arguments, results] = kerf_interp::declared_types(main.unwrap());
    let can_be_written = |ty: &Type<'_>| {
        (ty.is_tensor() || *ty == ty.element()) && ty.element().to_string().starts_with(['i', 'f'])
    };
    if results.is_empty() || !arguments.iter().chain(&results).all(can_be_written) {
        return false;
    }
    let types = list(results.iter());
    let pinned = |body: &str, names: String| {
        let function =
            format!("func.func @pinned() -> ({types}) {{\n{body}return {names} : {types} }}");
        parse(module.context(), &format!("{text}\n{function}"))
    };
    let mut call = String::new();
    for (number, (&ty, input)) in arguments.iter().zip(inputs).enumerate() {
        call += &constant(&format!("a{number}"), ty, input.shape(), &bits(input));
    }
    let (operands, count) = (list((0..inputs.len()).map(|it| format!("%a{it}"))), results.len());
    let signature = format!("({}) -> ({types})", list(arguments.iter()));
    writeln!(call, "%r:{count} = func.call @main({operands}) : {signature}").unwrap();
    let program = pinned(&call, list((0..count).map(|it| format!("%r#{it}"))));

    let (mut options, mut settings) = (RunOptions::default(), Settings::default());
    (options.limits, settings.effort) = (Limits { steps: 100_000, ..options.limits }, 1_000_000);
    let inputs: Vec<&TensorRef> = inputs.iter().map(|it| &**it).collect();
    let outputs = match kerf_interp::run_with(module, "main", &inputs, &options, &mut String::new())
    {
        Ok(outputs) => outputs,
        Err(stopped) => {
            return !stopped.is_over_limit && is_valid(&program, settings) == Some(false);
        }
    };
    assert_ne!(is_valid(&program, settings), Some(false), "{text}");
    let constants = |spoiled: Option<usize>| {
        let result = |(number, (&ty, tensor)): (usize, (&Type<'_>, &Tensor))| {
            let mut bits = bits(tensor);
            if spoiled == Some(number) {
                *bits.last_mut().unwrap() ^= 1;
            }
            constant(&format!("r{number}"), ty, tensor.shape(), &bits)
        };
        let body: String = results.iter().zip(&outputs.tensors).enumerate().map(result).collect();
        pinned(&body, list((0..count).map(|it| format!("%r{it}"))))
    };
    let (right, is_defined) = (constants(None), outputs.undefined.iter().all(|&it| it == 0));
    for (number, tensor) in outputs.tensors.iter().enumerate().rev().take(2) {
        let is_exact = !tensor.is_empty() && !tensor.to_string().to_lowercase().contains("nan");
        if is_exact && outputs.undefined[number] == 0 {
            assert!(!is_proved(&program, &constants(Some(number)), settings), "{text}");
        }
    }
    let is_refinement = is_proved(&right, &program, settings);
    assert!(is_defined || !is_refinement, "{text}");
    is_refinement == is_defined && is_proved(&program, &right, settings)
}

/// Goes through generated programs until each of `ops` has been in two that are decided.
fn assert_covered(dialect: Dialect, ops: &[(&str, &str)]) {
    let each = |(dialect, names): &(&str, &str)| -> Vec<_> {
        names.split_whitespace().map(|name| (format!("{dialect}.{name}"), 2)).collect()
    };
    let (context, mut wanted) =
        (Context::new(), ops.iter().flat_map(each).collect::<BTreeMap<_, _>>());
    for text in (0..1500).map(|seed| dialect.generate(seed, 8)) {
        let has = |name: &str| text.split([' ', '(', '"']).any(|word| word == name);
        if text.lines().count() > MAX_LINES || !wanted.keys().any(|name| has(name)) {
            continue;
        }
        let module = parse(&context, &text);
        let inputs = kerf_interp::complete_inputs(&module, "main", &[]);
        if inputs.is_ok_and(|inputs| agrees(&text, &module, &inputs)) {
            wanted.retain(|name, missing| {
                *missing -= usize::from(has(name));
                *missing > 0
            });
        }
    }
    assert!(wanted.is_empty(), "too few decided programs have {wanted:?}");
}

#[test]
fn generated_programs_on_tensors() {
    let of_tensor = "bitcast cast collapse_shape concat dim empty expand_shape extract \
        extract_slice from_elements gather generate insert insert_slice pad parallel_insert_slice \
        rank reshape scatter splat";
    let of_linalg = "generic map fill reduce transpose broadcast matmul pack unpack index";
    let of_scf = "for if while forall index_switch";
    let ops = [("tensor", of_tensor), ("linalg", of_linalg), ("scf", of_scf), ("func", "call")];
    assert_covered(Dialect::Tensor, &ops);
}

#[test]
fn generated_programs_for_the_folds() {
    let ops =
        [("vector", "transfer_read transfer_write"), ("affine", "apply min"), ("linalg", "copy")];
    assert_covered(Dialect::Folds, &ops);
}

/// Each program of the file is decided, errors too.
#[test]
fn errors_and_memory() {
    let text = std::fs::read_to_string(project().join("tests/proofs/programs.mlir")).unwrap();
    for program in text.split("// -----\n") {
        let module = parse(&Context::new(), program);
        for line in program.lines().filter_map(|line| line.strip_prefix("// inputs:")) {
            let inputs: Vec<_> = line.split_whitespace().map(|it| it.parse().unwrap()).collect();
            assert!(agrees(program, &module, &inputs), "{line}\n{program}");
        }
    }
}
