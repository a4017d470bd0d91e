//! `kerf-insert-checks`: writes down, as assertions, what each op needs in order to be valid.
//!
//! Folding and fusing take valid ops for granted, and drop an op's error with the op. An assertion
//! has a side effect, so it stays.

mod shapes;
mod windows;

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_dialect::{Expr, ExprKey, ExtractSlice, Size, Splat};
use kerf_ir::{AffineExpr, AffineOp, Attribute, Block, Builder, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::windows::require_distinct_positions;
use crate::scalar::Checked;
use crate::{decompose, marks};

pub(crate) fn run(function: Op<'_>) {
    let mut known = Known::default();
    for op in function.descendants() {
        if !op.is_used() && !op.is(Opcode::ParallelInsertSlice) {
            continue;
        }
        let builder = Builder::before(scf::InParallel::anchor(op)).located(op.location());
        Checks { op, builder, known: &mut known }.insert();
    }
}

#[derive(Default)]
struct Known<'m> {
    /// Each dynamic extent so far, in terms of the earliest tensor that has it.
    extents: FxHashMap<(Value<'m>, usize), Expr<'m>>,
    /// The comparisons that each block asserts already.
    asserted: FxHashSet<(Block<'m>, u8, ExprKey, ExprKey)>,
    /// The extents of which each block asserts that memory could hold such a tensor.
    fitting: FxHashSet<(Block<'m>, Vec<Option<ExprKey>>)>,
}

/// Inserts the checks of one op.
struct Checks<'m, 'k> {
    op: Op<'m>,
    builder: Builder<'m>,
    known: &'k mut Known<'m>,
}

impl<'m> Checks<'m, '_> {
    fn insert(mut self) -> Option<()> {
        let op = self.op;
        match op.opcode() {
            Opcode::ExtractSlice => self.window(ExtractSlice::of(op)?.source()),
            Opcode::InsertSlice | Opcode::ParallelInsertSlice => self.insert_slice(),
            Opcode::Extract => self.element(0),
            Opcode::Insert => self.element(1),
            Opcode::Gather => self.keep_own_checks(),
            Opcode::Scatter => decompose::check_scatter(self.builder, op),
            Opcode::Pack | Opcode::Unpack => decompose::check_packing(self.builder, op),
            Opcode::Empty | Opcode::Generate => self.sizes(&op.operands()),
            Opcode::Splat => self.sizes(&Size::encode(Splat::of(op)?.sizes()).1),
            Opcode::AffineApply | Opcode::AffineMin | Opcode::AffineMax => self.affine_divisors(),
            Opcode::TensorCast => self.cast(),
            Opcode::Pad => self.pad(),
            Opcode::Concat => self.concat(),
            Opcode::ExpandShape => self.expand(),
            Opcode::Reshape => self.reshape(),
            Opcode::TensorBitcast | Opcode::Softmax => self.elementwise(),
            Opcode::For | Opcode::Forall => self.steps(),
            // With one condition for whole tensors, the two may differ in shape.
            Opcode::Select if !arith::Select::of(op)?.condition().ty().is_tensor() => None,
            _ => match op.dialect() {
                "linalg" => self.structured(),
                "arith" | "math" if op.result(0).ty().is_tensor() => self.elementwise(),
                "arith" | "index" => self.divisor(),
                _ => None,
            },
        }
    }

    fn steps(&mut self) -> Option<()> {
        let is_unsigned = scf::For::of(self.op).is_some_and(scf::For::is_unsigned);
        let how = if is_unsigned { Compare::Ne } else { Compare::Sgt };
        for scf::Steps { step, .. } in scf::Steps::of(self.op)? {
            self.require_nonzero(step, how, "a loop's step must be positive, not {0}");
        }
        Some(())
    }

    fn divisor(&mut self) -> Option<()> {
        if self.op.opcode().divides() && !self.runs_per_element() {
            self.require_nonzero(
                arith::Binary::of(self.op)?.rhs().into(),
                Compare::Ne,
                "division by zero",
            );
        }
        Some(())
    }

    /// Working a map out asserts its divisors. Only the assertions stay, since nothing uses the rest.
    fn affine_divisors(&mut self) -> Option<()> {
        let map = affine::MapOp::of(self.op).filter(|_| !self.runs_per_element())?.map();
        let operands: Vec<Size> = self.op.operands().into_iter().map(Size::from).collect();
        let (dims, symbols) = operands.split_at(map.dims);
        for result in map.results.iter().filter(|result| has_open_divisor(result)) {
            self.builder.affine(result, dims, symbols);
        }
        Some(())
    }

    /// Compares a number of any integer type with zero.
    fn require_nonzero(&self, number: Size<'m>, how: Compare, message: &str) {
        let Size::Value(value) = number else { return };
        if value.ty().is_int_or_index() && !number.constant().is_some_and(|n| how.holds(n, 0)) {
            self.builder.require(number, how, self.builder.int(value.ty(), 0).into(), message);
        }
    }

    /// Whether the op is in the body of a tensor op, where an assertion would slow a kernel down.
    fn runs_per_element(&self) -> bool {
        self.op.ancestors().skip(1).any(|outer| matches!(outer.dialect(), "linalg" | "tensor"))
    }

    /// Tells the folds to leave the op alone, so that it can check each index itself.
    fn keep_own_checks(&self) -> Option<()> {
        self.op.set_attribute(marks::KEEPS_CHECKS, Attribute::unit(self.op.context()));
        Some(())
    }

    /// The extents of a tensor that has a rank, or was cast from one that has.
    fn extents(&mut self, tensor: Value<'m>) -> Option<Vec<Expr<'m>>> {
        let tensor = decompose::ranked(tensor)?;
        let mut extents = Expr::dims(tensor);
        for (axis, extent) in extents.iter_mut().enumerate() {
            if let Some(of) = extent.as_extent() {
                *extent = self.known.extents.get(&of).unwrap_or(extent).clone();
                self.known.extents.insert((tensor, axis), extent.clone());
            }
        }
        Some(extents)
    }

    fn size(&self, expr: &Expr<'m>) -> Size<'m> {
        expr.materialize(self.builder)
    }

    /// `a + b`. What is too much for the algebra is left to run time.
    fn sum(&self, a: &Expr<'m>, b: &Expr<'m>) -> Expr<'m> {
        let at_run_time = || self.size(a).plus(self.builder, self.size(b)).into();
        Some(a + b).filter(|sum| !sum.is_lost()).unwrap_or_else(at_run_time)
    }

    /// The product of `factors`, likewise.
    fn product(&self, factors: &[Expr<'m>]) -> Expr<'m> {
        factors.iter().fold(1.into(), |a: Expr<'m>, b| {
            let at_run_time = || self.size(&a).times(self.builder, self.size(b)).into();
            Some(&a * b).filter(|product| !product.is_lost()).unwrap_or_else(at_run_time)
        })
    }

    /// Asserts `a how b`, unless that is known. The message may quote them as `{0}` and `{1}`.
    fn require(&mut self, a: &Expr<'m>, how: Compare, b: &Expr<'m>, message: &str) {
        let is_known = match how {
            Compare::Eq => a.same_as(b),
            Compare::Sge => b.is_at_most(a).is_yes(),
            _ => false,
        };
        let Some((a_key, b_key)) = a.key().zip(b.key()).filter(|_| !is_known) else { return };
        if self.known.asserted.insert((self.builder.block(), how as u8, a_key, b_key)) {
            self.builder.require(self.size(a), how, self.size(b), message);
        }
    }
}

/// Whether the expression divides by anything but a positive constant.
fn has_open_divisor(expression: &AffineExpr) -> bool {
    let AffineExpr::Binary(op, a, b) = expression else { return false };
    let divides = !matches!(op, AffineOp::Add | AffineOp::Mul);
    divides && !matches!(**b, AffineExpr::Constant(1..))
        || has_open_divisor(a)
        || has_open_divisor(b)
}

/// The product of two numbers that are not negative, or at least 2⁶² if that would overflow.
fn saturating_product<'m>(builder: Builder<'m>, a: Size<'m>, b: Size<'m>) -> Size<'m> {
    let limit = match (a.constant(), b.constant()) {
        (Some(a), Some(b)) => return a.saturating_mul(b).max(0).into(),
        (Some(_), None) => return saturating_product(builder, b, a),
        (None, Some(..=1)) => return a.times(builder, b),
        (None, Some(b)) => builder.index(i64::MAX / b),
        (None, None) => {
            let divisor = builder.maxui(b.materialize(builder), builder.index(1));
            builder.divui(builder.index(i64::MAX), divisor)
        }
    };
    Size::from(builder.minui(a.materialize(builder), limit)).times(builder, b)
}
