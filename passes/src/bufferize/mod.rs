//! `kerf-bufferize`: tensors become strided views of buffers.
//!
//! One walk in program order maps each tensor to a [`Buffer`]: a memref, the [`Root`] allocation
//! that it lies in, and which part of that. A root lists the uses still to come of all tensors in
//! it, so whether a write may happen in place is a look at that list, and the pass is linear.
//!
//! - `roots` keeps the lists and frees what is dead;
//! - `views` translates the ops that make a view;
//! - `writes` translates the ops that write, and states when they may do so in place;
//! - `placement` lets a producer write straight into the window that will receive its result;
//! - `loops`, `forall`, `branches` and `function` pass buffers and their ownership on;
//! - `tiling` tells `forall` how the iterations share an output.

mod branches;
mod forall;
mod function;
mod loops;
mod placement;
mod roots;
mod tiling;
mod views;
mod writes;

use kerf_dialect::prelude::*;
use kerf_dialect::{Empty, Size, Sizes};
use kerf_ir::{Attribute, Builder, Module, Op, Result, Shape, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use self::roots::{Buffer, Root, Scope};
use crate::viewed;

/// What bufferizing came to.
#[derive(Default)]
pub(crate) struct Counts {
    pub allocations: usize,
    pub copies: usize,
}

pub(crate) fn run<'m>(module: &'m Module, functions: &[Op<'m>]) -> Result<Counts> {
    let mut shared = Shared::default();
    module.op().walk(|op| {
        shared.symbols.extend(op.symbol_name().map(str::to_owned));
        shared.callees.extend(func::Call::of(op).map(|call| call.callee().to_owned()));
    });
    let mut weights = FxHashMap::default();
    for &function in functions {
        crate::decompose::run(function)?;
        Bufferizer {
            shared: &mut shared,
            weights: &mut weights,
            buffers: FxHashMap::default(),
            roots: Vec::new(),
            scopes: Vec::new(),
            positions: FxHashMap::default(),
            opened: FxHashMap::default(),
            reservations: FxHashMap::default(),
            moved: Vec::new(),
            dead: Vec::new(),
            replacements: Vec::new(),
        }
        .function(function)?;
    }
    Ok(shared.counts)
}

#[derive(Default)]
struct Shared {
    symbols: FxHashSet<String>,
    callees: FxHashSet<String>,
    counts: Counts,
}

struct Bufferizer<'m, 's> {
    shared: &'s mut Shared,
    /// The global for each constant, by the module that has it.
    weights: &'s mut FxHashMap<(Op<'m>, Attribute<'m>), String>,
    /// A `tensor.empty` has none: each of its uses gets one of its own.
    buffers: FxHashMap<Value<'m>, Buffer<'m>>,
    roots: Vec<Root<'m>>,
    /// The blocks being translated, from the outside in.
    scopes: Vec<Scope<'m>>,
    positions: FxHashMap<Op<'m>, roots::Position>,
    /// The buffers that inserts still to come will write, where a producer needed them early.
    opened: FxHashMap<Op<'m>, Buffer<'m>>,
    /// The root that was set aside for each insert still to come.
    reservations: FxHashMap<Op<'m>, roots::RootId>,
    /// The tensor IR stays whole until the end, since the window algebra reads it.
    dead: Vec<Op<'m>>,
    replacements: Vec<(Value<'m>, Value<'m>)>,
    /// Block arguments and what takes their place, from the inside out.
    moved: Vec<(Value<'m>, Value<'m>)>,
}

impl<'m> Bufferizer<'m, '_> {
    /// Translates the ops of the innermost scope, up to its terminator.
    fn block(&mut self) -> Result<()> {
        for &op in self.scope().ops.clone().iter() {
            // Arithmetic that an earlier op needed has been translated already, and has no position.
            if !self.positions.contains_key(&op) {
                continue;
            }
            self.advance_to(op);
            if Some(op) != self.scope().block.terminator() {
                self.op(op)?;
            }
        }
        Ok(())
    }

    fn op(&mut self, op: Op<'m>) -> Result<()> {
        let types = op.operands().into_iter().chain(op.results()).map(Value::ty);
        let tensors: Vec<Type> = types.filter(|ty| ty.is_tensor()).collect();
        if tensors.is_empty() && !op.is(Opcode::Forall) {
            return self.nested_blocks(op);
        }
        if let Some(ty) = tensors.iter().find(|ty| ty.element().storage_bytes().is_none()) {
            return Err(op.error(format!("`{}` on `{ty}` can't be compiled", op.name())));
        }
        self.dead.push(op);
        match op.opcode() {
            Opcode::Empty => Ok(()),
            Opcode::Constant => self.constant(op),
            Opcode::TensorCast => self.cast(op),
            Opcode::Dim | Opcode::Rank => self.shape_query(op),
            Opcode::Extract => self.extract(op),
            Opcode::ExtractSlice => self.extract_slice(op),
            Opcode::CollapseShape | Opcode::ExpandShape => self.reshape(op),
            Opcode::Insert => self.insert(op),
            Opcode::InsertSlice => self.insert_slice(op),
            Opcode::Generic => self.generic(op),
            Opcode::For => self.for_loop(viewed(scf::For::of(op))),
            Opcode::While => self.while_loop(viewed(scf::While::of(op))),
            Opcode::Forall => self.forall(viewed(scf::Forall::of(op))),
            Opcode::If => self.branch(viewed(scf::If::of(op))),
            Opcode::Call => self.call(op),
            _ => Err(crate::unsupported(op)),
        }
    }

    /// Translates the regions of an op that passes no tensors in or out of them.
    fn nested_blocks(&mut self, op: Op<'m>) -> Result<()> {
        if let Some(branch) = scf::If::of(op) {
            self.dead.push(op);
            return self.branch(branch);
        }
        for region in op.regions() {
            let Some(block) = crate::only_block(region)? else { continue };
            if block.arguments().iter().chain(&block.yielded()).any(|value| value.ty().is_tensor())
            {
                return Err(crate::unsupported(op));
            }
            self.enter(block);
            self.block()?;
            self.leave();
        }
        Ok(())
    }

    /// Inserts before the op being translated.
    fn builder(&self) -> Builder<'m> {
        Builder::before(self.scope().current)
    }

    /// The buffer of a tensor that is read.
    fn buffer(&mut self, tensor: Value<'m>) -> Buffer<'m> {
        self.existing(tensor).unwrap_or_else(|| {
            let buffer = self.allocate(tensor, self.sizes(tensor));
            self.zero(&buffer);
            buffer
        })
    }

    fn sizes(&self, tensor: Value<'m>) -> Sizes<'m> {
        match (self.buffers.get(&tensor), Empty::defining(tensor)) {
            (Some(buffer), _) => buffer.sizes.clone(),
            (None, empty) => empty.expect("only `tensor.empty` has no buffer").sizes(),
        }
    }

    /// Makes the uses of a scalar, or of a memref that was there before, use `new`.
    fn replace(&mut self, old: Value<'m>, new: Value<'m>) {
        self.replacements.push((old, new));
    }

    /// Ends the innermost scope with a terminator that has these operands.
    fn terminate(&mut self, operands: &[Value<'m>]) {
        let old = self.scope().current;
        self.leave();
        Builder::before(old).op(old.name()).operands(operands).build();
        self.dead.push(old);
    }

    fn finish(self) {
        // Later replacements may use what earlier ones replace.
        for (old, new) in self.replacements.into_iter().rev().chain(self.moved) {
            old.replace_uses_with(new);
        }
        self.dead.into_iter().rev().for_each(Op::erase);
    }
}

fn shape_of(sizes: &[Size<'_>]) -> Shape {
    sizes.iter().map(|size| size.extent()).collect()
}

/// The dense memref type for a ranked tensor of `op`. Other types stay as they are.
fn dense_type<'m>(op: Op<'m>, ty: Type<'m>) -> Result<Type<'m>> {
    match ty.shape() {
        _ if !ty.is_tensor() => Ok(ty),
        Some(shape) => Ok(Type::memref(&shape, ty.element(), None)),
        None => Err(
            op.error(format!("`{}` needs the rank of `{ty}`; cast it to a ranked type", op.name()))
        ),
    }
}
