//! Reads index arithmetic and the extents of tensors from the IR.

use kerf_ir::{AffineExpr, AffineOp, Op, Value};

use super::bound::Bound;
use super::expr::{Expr, Symbol};
use crate::prelude::*;
use crate::{CollapseShape, Concat, Empty, ExpandShape, FromElements, Generate, Pad, Splat};
use crate::{Size, Window, destination};
use crate::{affine::MapOp, arith::Binary, scf};

/// How many ops one question looks at. What lies beyond them is a symbol.
const FUEL: u32 = 32;
/// The extent of a concat with more inputs is a symbol too.
const MAX_SUMMANDS: usize = 64;

impl<'m> From<Size<'m>> for Expr<'m> {
    fn from(size: Size<'m>) -> Self {
        Reader::new().size(size)
    }
}

impl<'m> From<Value<'m>> for Expr<'m> {
    /// Looks through constants, sums, products, `affine.apply` and `dim`.
    fn from(value: Value<'m>) -> Self {
        Reader::new().value(value)
    }
}

impl<'m> Expr<'m> {
    /// Like `Expr::from`, but arithmetic that may wrap around is a symbol, so that order holds.
    pub fn unwrapped(value: Value<'m>) -> Self {
        Reader::new().unwrapped(value)
    }

    /// One extent of a ranked tensor or memref, as far as the ops that define it tell.
    #[track_caller]
    pub fn dim(shaped: Value<'m>, axis: usize) -> Self {
        if let Some(extent) = shaped.ty().extent(axis) {
            return extent.into();
        }
        assert!(shaped.ty().rank().is_some_and(|rank| axis < rank), "there is no such dimension");
        Reader::new().extent(shaped, axis)
    }

    /// All extents of a ranked tensor or memref.
    #[track_caller]
    pub fn dims(shaped: Value<'m>) -> Vec<Self> {
        let shape = shaped.ty().shape().expect("the value is ranked");
        let extent = |axis: usize| shape[axis].map_or_else(|| Self::dim(shaped, axis), Self::from);
        (0..shape.len()).map(extent).collect()
    }

    /// What an affine expression gives for these dimensions and symbols, unless it rounds.
    pub fn affine(expression: &AffineExpr, dims: &[Self], symbols: &[Self]) -> Option<Self> {
        let (op, left, right) = match expression {
            AffineExpr::Dim(at) => return dims.get(*at).cloned(),
            AffineExpr::Symbol(at) => return symbols.get(*at).cloned(),
            AffineExpr::Constant(constant) => return Some((*constant).into()),
            AffineExpr::Binary(op, left, right) => (op, left, right),
        };
        let (a, b) = (Self::affine(left, dims, symbols)?, Self::affine(right, dims, symbols)?);
        let divisor = || b.constant().filter(|&divisor| divisor > 0);
        let (constant, rest) = a.split();
        let whole_part = || rest.divided_by(&b).filter(|_| a.cannot_wrap());
        let result = match op {
            AffineOp::Add => &a + &b,
            AffineOp::Mul => &a * &b,
            AffineOp::Mod => whole_part().and(Some(constant.rem_euclid(divisor()?).into()))?,
            AffineOp::FloorDiv => whole_part()? + constant.div_euclid(divisor()?),
            AffineOp::CeilDiv => whole_part()? - constant.checked_neg()?.div_euclid(divisor()?),
        };
        Some(result).filter(|result| !result.lost)
    }
}

struct Reader {
    fuel: u32,
}

/// The bound on an extent. Beside one that may be zero, memory does not limit it.
fn extent_bound(shaped: Value<'_>, axis: usize) -> Bound {
    let mut shape = shaped.ty().shape().unwrap_or_default();
    shape.remove(axis);
    let may_be_zero = shape.into_iter().any(|extent| extent.is_none_or(|extent| extent == 0));
    if may_be_zero { Bound::SIZE } else { Bound::IN_MEMORY }
}

fn divides(expression: &AffineExpr) -> bool {
    match expression {
        AffineExpr::Binary(AffineOp::Add | AffineOp::Mul, a, b) => divides(a) || divides(b),
        other => matches!(other, AffineExpr::Binary(..)),
    }
}

impl Reader {
    fn new() -> Self {
        Self { fuel: FUEL }
    }

    fn definition<'m>(&mut self, value: Value<'m>) -> Option<Op<'m>> {
        self.fuel = self.fuel.checked_sub(1)?;
        value.defining_op()
    }

    fn size<'m>(&mut self, size: Size<'m>) -> Expr<'m> {
        match size {
            Size::Constant(constant) => constant.into(),
            Size::Value(value) => self.value(value),
        }
    }

    fn value<'m>(&mut self, value: Value<'m>) -> Expr<'m> {
        let known = value.constant_int().map(Expr::from).or_else(|| self.computed(value));
        match known.filter(|known| !known.lost) {
            Some(known) => Expr { origin: Some(value), ..known },
            None => self.symbol(value),
        }
    }

    fn unwrapped<'m>(&mut self, value: Value<'m>) -> Expr<'m> {
        Some(self.value(value)).filter(Expr::cannot_wrap).unwrap_or_else(|| self.symbol(value))
    }

    fn symbol<'m>(&mut self, value: Value<'m>) -> Expr<'m> {
        let bound = self.bound(value).filter(|_| value.ty().is_index());
        Expr::symbol(Symbol::Value(value), bound.map_or(Bound::ANY, |it| it.and(Bound::ANY)))
    }

    /// What limits a value that is no sum or product.
    fn bound(&mut self, value: Value<'_>) -> Option<Bound> {
        let Some(op) = value.defining_op() else { return self.counter_bound(value) };
        let source_bits = || op.operand(0).ty().bits().filter(|&bits| bits < 64);
        match op.opcode() {
            Opcode::LinalgIndex => Some(Bound::IN_MEMORY),
            Opcode::IndexCastUI => source_bits().map(Bound::natural),
            Opcode::IndexCast => source_bits().map(|bits| Bound { natural: false, bits }),
            Opcode::RemUI | Opcode::AndI | Opcode::MinUI => {
                let limit = op.operand(1).constant_int().filter(|&limit| limit >= 0)?;
                Some(Bound::around(0..=limit.into()))
            }
            _ => None,
        }
    }

    /// The counter of a loop stays between its start and its end.
    fn counter_bound(&mut self, counter: Value<'_>) -> Option<Bound> {
        self.fuel = self.fuel.checked_sub(1)?;
        let op = counter.argument_of()?.parent();
        let is_signed = !scf::For::of(op).is_some_and(scf::For::is_unsigned);
        let steps = *scf::Steps::of(op).filter(|_| is_signed)?.get(counter.index())?;
        let [start, end] = [steps.start, steps.end].map(|size| self.size(size));
        let is_known = start.cannot_wrap() && end.cannot_wrap();
        is_known.then(|| Bound::around(*start.range().start()..=*end.range().end()))
    }

    fn computed<'m>(&mut self, value: Value<'m>) -> Option<Expr<'m>> {
        let op = self.definition(value).filter(|_| value.ty().is_index())?;
        let mut arithmetic = |combine: fn(&Expr<'m>, &Expr<'m>) -> Expr<'m>| {
            let op = Binary::of(op)?;
            let [a, b] = [op.lhs(), op.rhs()].map(|operand| self.value(operand));
            let mut result = combine(&a, &b);
            result.promises_no_wrap |=
                !result.cannot_wrap() && a.cannot_wrap() && b.cannot_wrap() && op.has_nsw();
            Some(result)
        };
        match op.opcode().as_arith() {
            Opcode::AddI => arithmetic(|a, b| a + b),
            Opcode::SubI => arithmetic(|a, b| a - b),
            Opcode::MulI => arithmetic(|a, b| a * b),
            Opcode::AffineApply => {
                let op = MapOp::of(op)?;
                let rounds = op.map().results.iter().any(divides);
                let read = if rounds { Self::unwrapped } else { Self::value };
                op.results_as(|operand| read(self, operand)).into_iter().next()?
            }
            Opcode::Dim | Opcode::MemRefDim => {
                let axis = usize::try_from(op.operand(1).constant_int()?).ok()?;
                (axis < op.operand(0).ty().rank()?).then(|| self.extent(op.operand(0), axis))
            }
            _ => None,
        }
    }

    fn extent<'m>(&mut self, mut shaped: Value<'m>, axis: usize) -> Expr<'m> {
        if let Some(extent) = shaped.ty().extent(axis) {
            return extent.into();
        }
        // Chains of inserts are long, and keep the type.
        while let Some(insert) = shaped.defined_by(Opcode::InsertSlice).filter(|_| self.fuel > 0) {
            (shaped, self.fuel) = (insert.operand(1), self.fuel - 1);
        }
        // A negative constant can only come from code that fails or never runs.
        let is_sane = |extent: &Expr<'m>| !extent.lost && extent.constant().is_none_or(|n| n >= 0);
        let bound = extent_bound(shaped, axis);
        match self.defined_extent(shaped, axis).filter(is_sane) {
            Some(extent) => extent.within(bound),
            None => Expr::symbol(Symbol::Extent(shaped, axis), bound),
        }
    }

    fn defined_extent<'m>(&mut self, shaped: Value<'m>, axis: usize) -> Option<Expr<'m>> {
        let op = self.definition(shaped)?;
        let size = match op.opcode() {
            Opcode::Empty => Empty::of(op)?.sizes()[axis],
            Opcode::Splat => Splat::of(op)?.sizes()[axis],
            Opcode::Generate => Generate::of(op)?.sizes()[axis],
            Opcode::ExpandShape => ExpandShape::of(op)?.sizes()[axis],
            Opcode::ExtractSlice | Opcode::Subview => Window::of(op)?.kept().nth(axis)?.size,
            Opcode::Reshape => {
                let extent = *FromElements::defining(op.operand(1))?.elements().get(axis)?;
                extent.ty().is_index().then_some(extent)?.into()
            }
            Opcode::Pad => {
                let pad = Pad::of(op)?;
                let [low, high] = [pad.low(), pad.high()].map(|it| self.size(it[axis]).as_size());
                let parts = [self.extent(pad.source(), axis), low, high];
                return Some(combined(parts, 0, |a, b| a + b));
            }
            Opcode::Concat if Concat::of(op)?.axis() == axis => {
                (op.operand_count() <= MAX_SUMMANDS).then_some(())?;
                let parts = op.operands().into_iter().map(|input| self.extent(input, axis));
                return Some(combined(parts, 0, |a, b| a + b));
            }
            Opcode::CollapseShape => {
                let group = CollapseShape::of(op)?.groups()[axis].clone();
                let parts = group.map(|axis| self.extent(op.operand(0), axis));
                return Some(combined(parts, 1, |a, b| a * b));
            }
            _ => {
                let same = same_shaped(op, shaped).filter(|same| same.ty().rank() > Some(axis))?;
                return Some(self.extent(same, axis));
            }
        };
        Some(self.size(size))
    }
}

/// The sum or product of `parts` as an extent. A valid op computes that without wrapping around.
fn combined<'m>(
    parts: impl IntoIterator<Item = Expr<'m>>,
    neutral: i64,
    combine: fn(&Expr<'m>, &Expr<'m>) -> Expr<'m>,
) -> Expr<'m> {
    parts.into_iter().fold(neutral.into(), |all, part| Expr {
        promises_no_wrap: all.cannot_wrap() && part.cannot_wrap(),
        ..combine(&all, &part)
    })
}

/// An operand of `op` that has the shape of its result `shaped`.
fn same_shaped<'m>(op: Op<'m>, shaped: Value<'m>) -> Option<Value<'m>> {
    match op.opcode() {
        Opcode::TensorCast | Opcode::TensorBitcast | Opcode::Concat | Opcode::MemRefCast => {
            Some(op.operand(0))
        }
        // With one condition for whole tensors, the two may differ in shape.
        Opcode::Select => Some(op.operand(0)),
        _ if matches!(op.dialect(), "arith" | "math") => op.operands().first().copied(),
        _ => destination::of(shaped),
    }
}
