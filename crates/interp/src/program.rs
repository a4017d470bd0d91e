//! A module made ready to run: values get numbered slots, and each op is decoded on first use.

use std::cell::{Cell, OnceCell, RefCell};

use kerf_ir::{List, Module, Op, Type, Value};
use rustc_hash::FxHashMap;

use crate::Meanings;
use crate::data::StaticShape;
use crate::fault::{Fault, Result};
use crate::global::is_mutable_global;
use crate::ops::Action;
use crate::stack::is_tensor_view;
use crate::trace::{Guard, Trace};

pub(crate) struct Program<'m> {
    /// What the scalable extents of vectors are multiplied by.
    pub vscale: i64,
    pub meanings: Meanings,
    /// Functions and globals.
    pub symbols: Vec<Op<'m>>,
    /// The names and types of the mutable `memref.global`s that other modules can use.
    pub public_globals: Vec<(&'m str, Type<'m>)>,
    /// The number of each symbol, by its module and its name.
    numbers: FxHashMap<(Op<'m>, &'m str), usize>,
    declarations: FxHashMap<&'m str, Op<'m>>,
    bodies: Vec<OnceCell<Body<'m>>>,
    /// The functions that have a decoded body.
    decoded: RefCell<Vec<usize>>,
    /// What traced runs have done since it was last taken.
    pub trace: RefCell<Trace<'m>>,
    /// How many runs have started.
    pub runs: Cell<u64>,
}

pub(crate) struct Body<'m> {
    pub region: Region<'m>,
    pub slots: usize,
}

pub(crate) type Region<'m> = Vec<Block<'m>>;

pub(crate) struct Block<'m> {
    pub source: kerf_ir::Block<'m>,
    pub arguments: List<usize>,
    pub instructions: Vec<Instruction<'m>>,
    /// The last run that noted it in the trace.
    pub traced_in: Cell<u64>,
}

pub(crate) struct Instruction<'m> {
    pub op: Op<'m>,
    pub operands: List<usize>,
    pub results: List<usize>,
    pub regions: Vec<Region<'m>>,
    /// The results that are tensors or memrefs, by their number, and what their types promise.
    pub shaped: Vec<(usize, StaticShape)>,
    /// Tensors that nothing needs afterwards. Dropping them early lets ops update in place.
    pub last_uses: Vec<usize>,
    pub is_tensor_view: bool,
    pub guard: Option<Box<Guard>>,
    pub action: OnceCell<Action>,
}

impl<'m> Program<'m> {
    pub fn new(module: &'m Module, vscale: i64, meanings: &Meanings) -> Self {
        let (mut symbols, mut numbers) = (Vec::new(), FxHashMap::default());
        let mut pending = vec![module.op()];
        while let Some(op) = pending.pop() {
            if op.is("builtin.module") {
                pending.extend(op.blocks().flat_map(kerf_ir::Block::ops));
            } else if let Some(name) = op.symbol_name() {
                numbers.insert((op.parent().unwrap_or(op), name), symbols.len());
                symbols.push(op);
            }
        }
        let bodies = symbols.iter().map(|_| OnceCell::new()).collect();
        let external =
            symbols.iter().filter(|op| op.is("func.func") && op.blocks().next().is_none());
        let declarations = external.filter_map(|&op| Some((op.symbol_name()?, op))).collect();
        let is_open = |op: &&Op<'m>| {
            op.is("memref.global")
                && is_mutable_global(**op)
                && op.attribute("sym_visibility").is_none_or(|it| it.as_str() == Some("public"))
        };
        let described = |op: &Op<'m>| Some((op.symbol_name()?, op.attribute("type")?.as_type()?));
        let public_globals = symbols.iter().filter(is_open).filter_map(described).collect();
        let (decoded, trace, runs) = Default::default();
        Self {
            vscale,
            meanings: meanings.clone(),
            symbols,
            public_globals,
            numbers,
            declarations,
            bodies,
            decoded,
            trace,
            runs,
        }
    }

    /// The number of the symbol that `name` means at `user`.
    pub fn resolve(&self, user: Op<'m>, name: &str) -> Result<usize> {
        let scope = user.ancestors().find(|op| op.is("builtin.module")).unwrap_or(user);
        let number = self.numbers.get(&(scope, name)).copied();
        number.ok_or_else(|| Fault::unsupported(format_args!("the missing symbol @{name}")))
    }

    /// The external `func.func` of this name.
    pub fn declaration(&self, name: &str) -> Option<Op<'m>> {
        self.declarations.get(name).copied()
    }

    /// Frees the decoded functions, and the constants that they hold.
    pub fn forget_bodies(&mut self) {
        for function in self.decoded.take() {
            self.bodies[function].take();
        }
    }

    pub fn body(&self, symbol: usize) -> Result<&Body<'m>> {
        let op = self.symbols[symbol];
        if op.blocks().next().is_none() {
            let name = op.symbol_name().unwrap_or_default();
            return Err(Fault::unsupported(format_args!(
                "a call of the external function @{name}"
            )));
        }
        Ok(self.bodies[symbol].get_or_init(|| {
            self.decoded.borrow_mut().push(symbol);
            let mut numbering = Numbering { slots: FxHashMap::default(), vscale: self.vscale };
            Body { region: numbering.region(op.region(0)), slots: numbering.slots.len() }
        }))
    }
}

/// Whether an op is a function that the interpreter can call, if it has a body.
pub(crate) fn is_function(op: Op<'_>) -> bool {
    matches!(op.name(), "func.func" | "llvm.func" | "ml_program.func")
}

/// The name of the function or global that an op uses.
pub(crate) fn symbol_used_by(op: Op<'_>) -> Option<&str> {
    let attribute = match op.name() {
        "func.call" | "llvm.call" => "callee",
        "func.constant" => "value",
        "memref.get_global" => "name",
        "llvm.mlir.addressof" => "global_name",
        name if name.starts_with("ml_program.global_") => "global",
        _ => return None,
    };
    op.attribute(attribute)?.as_str()
}

struct Numbering<'m> {
    vscale: i64,
    slots: FxHashMap<Value<'m>, usize>,
}

impl<'m> Numbering<'m> {
    fn slot(&mut self, value: Value<'m>) -> usize {
        let next = self.slots.len();
        *self.slots.entry(value).or_insert(next)
    }

    fn slots(&mut self, values: List<Value<'m>>) -> List<usize> {
        values.into_iter().map(|value| self.slot(value)).collect()
    }

    fn region(&mut self, region: kerf_ir::Region<'m>) -> Region<'m> {
        stacker::maybe_grow(64 << 10, 4 << 20, || region.blocks().map(|b| self.block(b)).collect())
    }

    fn block(&mut self, block: kerf_ir::Block<'m>) -> Block<'m> {
        let arguments = self.slots(block.arguments());
        let mut instructions: Vec<_> = block.ops().map(|op| self.instruction(op)).collect();
        let defined = block.arguments().into_iter().chain(block.ops().flat_map(Op::results));
        let tensors: Vec<_> = defined.filter(|value| value.ty().is_tensor()).collect();
        if !tensors.is_empty() {
            let order: FxHashMap<_, _> = block.ops().zip(0..).collect();
            let place = |user: Op<'m>| user.ancestors().find_map(|op| order.get(&op).copied());
            for tensor in tensors {
                let uses: Option<Vec<usize>> = tensor.users().map(place).collect();
                if let Some(last) = uses.and_then(|uses| uses.into_iter().max()) {
                    instructions[last].last_uses.push(self.slot(tensor));
                }
            }
        }
        Block { source: block, arguments, instructions, traced_in: Cell::new(0) }
    }

    fn instruction(&mut self, op: Op<'m>) -> Instruction<'m> {
        let types = op.result_types().into_iter().enumerate();
        let shaped = types.filter(|(_, ty)| ty.is_tensor() || ty.is_memref());
        Instruction {
            op,
            operands: self.slots(op.operands()),
            results: self.slots(op.results()),
            regions: op.regions().map(|region| self.region(region)).collect(),
            shaped: shaped.map(|(number, ty)| (number, StaticShape::of(ty, self.vscale))).collect(),
            last_uses: Vec::new(),
            is_tensor_view: is_tensor_view(op),
            guard: Guard::of(op, |value| self.slot(value)).map(Box::new),
            action: OnceCell::new(),
        }
    }
}
