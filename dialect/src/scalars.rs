//! Shorthands for building constants, comparisons and branches.

use kerf_ir::{Attribute, Builder, Type, Value};

use crate::Instructions;
use crate::arith::{Compare, FloatCompare, NewCmpF, NewCmpI, NewSelect};
use crate::scf::{NewIf, NewYield};

/// Ops on numbers, or lane by lane on vectors.
pub trait Scalars<'m>: Instructions<'m> + Copy {
    /// A constant of type `ty`, which may be a vector of `scalar`.
    fn splat(self, ty: Type<'m>, scalar: Attribute<'m>) -> Value<'m> {
        self.builder().constant(if ty.is_vector() { Attribute::splat(ty, scalar) } else { scalar })
    }

    /// An integer, or a vector of it.
    fn int(self, ty: Type<'m>, value: i64) -> Value<'m> {
        self.splat(ty, Attribute::int(ty.element(), value))
    }

    /// A float, or a vector of it.
    fn float(self, ty: Type<'m>, value: f64) -> Value<'m> {
        self.splat(ty, Attribute::float(ty.element(), value))
    }

    /// Whether two integers compare so.
    fn compare(self, lhs: Value<'m>, predicate: Compare, rhs: Value<'m>) -> Value<'m> {
        NewCmpI { lhs, predicate, rhs }.value(self.builder())
    }

    /// Whether two floats compare so.
    fn compare_floats(self, lhs: Value<'m>, predicate: FloatCompare, rhs: Value<'m>) -> Value<'m> {
        NewCmpF { lhs, predicate, rhs }.value(self.builder())
    }

    /// One of two values.
    fn select(self, condition: Value<'m>, if_true: Value<'m>, if_false: Value<'m>) -> Value<'m> {
        NewSelect { condition, if_true, if_false }.value(self.builder())
    }

    /// A signed integer as an `index`.
    fn to_index(self, value: Value<'m>) -> Value<'m> {
        let index = Type::index(self.builder().context());
        if value.ty() == index { value } else { self.index_cast(value, index) }
    }

    /// An `scf.if` without results. `branch` builds each side, and is told which one it is.
    fn either(self, condition: Value<'m>, branch: impl Fn(Builder<'m>, bool)) {
        let op = NewIf { condition, types: &[] }.build(self.builder());
        for (region, holds) in op.regions().zip([true, false]) {
            let inside = Builder::at_end(region.add_block(&[]));
            branch(inside, holds);
            NewYield { values: &[] }.build(inside);
        }
    }

    /// An `scf.if` whose branches give one value each, of the same type.
    fn if_else(
        self,
        condition: Value<'m>,
        if_true: impl FnOnce(Builder<'m>) -> Value<'m>,
        if_false: impl FnOnce(Builder<'m>) -> Value<'m>,
    ) -> Value<'m> {
        // The result's type is only known once a branch is built.
        let op = NewIf { condition, types: &[condition.ty()] }.build(self.builder());
        let [yes, no] = [0, 1].map(|at| Builder::at_end(op.region(at).add_block(&[])));
        for (branch, value) in [(yes, if_true(yes)), (no, if_false(no))] {
            NewYield { values: &[value] }.build(branch);
            op.result(0).set_type(value.ty());
        }
        op.result(0)
    }
}

impl<'m> Scalars<'m> for Builder<'m> {}
