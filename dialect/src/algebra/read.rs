//! Reads index arithmetic and the extents of tensors from the IR.

use kerf_ir::{AffineExpr, AffineOp, Op, Value};

use super::expr::{Expr, Symbol};
use crate::{CollapseShape, Concat, Empty, ExpandShape, FromElements, Generate, Pad, Splat};
use crate::{Size, Window, destination};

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
        Reader { stops_at_wrapping: true, ..Reader::new() }.value(value)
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
        let whole_part = || rest.divided_by(&b);
        let result = match op {
            AffineOp::Add => a + &b,
            AffineOp::Mul => a * &b,
            AffineOp::Mod => whole_part().and(Some(constant.rem_euclid(divisor()?).into()))?,
            AffineOp::FloorDiv => whole_part()? + constant.div_euclid(divisor()?),
            AffineOp::CeilDiv => whole_part()? - constant.checked_neg()?.div_euclid(divisor()?),
        };
        Some(result).filter(|result| !result.lost)
    }
}

struct Reader {
    fuel: u32,
    /// Sums and products still agree after wrapping around, but quotients and order do not.
    stops_at_wrapping: bool,
}

/// Whether `op` may wrap around: unlike `affine.apply`, `arith` does unless it promises not to.
fn may_wrap(op: Op<'_>) -> bool {
    let promises = |flags: kerf_ir::Attribute<'_>| flags.to_string().contains("nsw");
    matches!(op.dialect(), "arith" | "index")
        && !op.attribute("overflowFlags").is_some_and(promises)
}

fn divides(expression: &AffineExpr) -> bool {
    match expression {
        AffineExpr::Binary(AffineOp::Add | AffineOp::Mul, a, b) => divides(a) || divides(b),
        other => matches!(other, AffineExpr::Binary(..)),
    }
}

impl Reader {
    fn new() -> Self {
        Self { fuel: FUEL, stops_at_wrapping: false }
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
            None => Expr::symbol(Symbol::Value(value)),
        }
    }

    fn computed<'m>(&mut self, value: Value<'m>) -> Option<Expr<'m>> {
        let op = self.definition(value).filter(|_| value.ty().is_index())?;
        if self.stops_at_wrapping && may_wrap(op) {
            return None;
        }
        let mut operand = |index| self.value(op.operand(index));
        match op.name() {
            "arith.addi" | "index.add" => Some(operand(0) + &operand(1)),
            "arith.subi" | "index.sub" => Some(operand(0) - &operand(1)),
            "arith.muli" | "index.mul" => Some(operand(0) * &operand(1)),
            "affine.apply" => {
                let map = op.attribute("map")?.as_affine_map()?;
                let outer = self.stops_at_wrapping;
                self.stops_at_wrapping |= map.results.iter().any(divides);
                let operands: Vec<_> = op.operands().into_iter().map(|it| self.value(it)).collect();
                self.stops_at_wrapping = outer;
                let (dims, symbols) = operands.split_at_checked(map.dims)?;
                Expr::affine(map.results.first()?, dims, symbols)
            }
            "tensor.dim" | "memref.dim" => {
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
        while let Some(insert) = shaped.defined_by("tensor.insert_slice").filter(|_| self.fuel > 0)
        {
            (shaped, self.fuel) = (insert.operand(1), self.fuel - 1);
        }
        // A negative constant can only come from code that fails or never runs.
        let is_sane = |extent: &Expr<'m>| !extent.lost && extent.constant().is_none_or(|n| n >= 0);
        match self.defined_extent(shaped, axis).filter(is_sane) {
            Some(extent) => extent.as_size(),
            None => Expr::symbol(Symbol::Extent(shaped, axis)),
        }
    }

    fn defined_extent<'m>(&mut self, shaped: Value<'m>, axis: usize) -> Option<Expr<'m>> {
        let op = self.definition(shaped)?;
        let size = match op.name() {
            "tensor.empty" => Empty::of(op)?.sizes()[axis],
            "tensor.splat" => Splat::of(op)?.sizes()[axis],
            "tensor.generate" => Generate::of(op)?.sizes()[axis],
            "tensor.expand_shape" => ExpandShape::of(op)?.sizes()[axis],
            "tensor.extract_slice" | "memref.subview" => Window::of(op)?.kept().nth(axis)?.size,
            "tensor.reshape" => {
                let extent = *FromElements::defining(op.operand(1))?.elements().get(axis)?;
                extent.ty().is_index().then_some(extent)?.into()
            }
            "tensor.pad" => {
                let pad = Pad::of(op)?;
                let border = self.size(pad.low()[axis]) + &self.size(pad.high()[axis]);
                return Some(self.extent(pad.source(), axis) + &border);
            }
            "tensor.concat" if Concat::of(op)?.axis() == axis => {
                (op.operand_count() <= MAX_SUMMANDS).then_some(())?;
                let add = |sum: Expr<'m>, input| sum + &self.extent(input, axis);
                return Some(op.operands().into_iter().fold(0.into(), add));
            }
            "tensor.collapse_shape" => {
                let times = |all: Expr<'m>, axis| all * &self.extent(op.operand(0), axis);
                return Some(CollapseShape::of(op)?.groups()[axis].clone().fold(1.into(), times));
            }
            _ => {
                let same = same_shaped(op, shaped).filter(|same| same.ty().rank() > Some(axis))?;
                return Some(self.extent(same, axis));
            }
        };
        Some(self.size(size))
    }
}

/// An operand of `op` that has the shape of its result `shaped`.
fn same_shaped<'m>(op: Op<'m>, shaped: Value<'m>) -> Option<Value<'m>> {
    match op.name() {
        "tensor.cast" | "tensor.bitcast" | "tensor.concat" | "memref.cast" => Some(op.operand(0)),
        // With one condition for whole tensors, the two may differ in shape.
        "arith.select" => Some(op.operand(0)),
        _ if matches!(op.dialect(), "arith" | "math") => op.operands().first().copied(),
        _ => destination::of(shaped),
    }
}
