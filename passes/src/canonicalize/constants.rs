//! Constants.

use std::sync::Arc;

use kerf_dialect::prelude::*;
use kerf_dialect::{Extract, ExtractSlice, FromElements, Splat};
use kerf_ir::{Attribute, Op, Value};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::sources::flat_positions;
use super::support::Scalar;
use crate::marks;

pub const PATTERNS: &[Pattern] = &[
    pattern!(element_of_constant, Extract),
    pattern!(slice_of_constant, ExtractSlice),
    pattern!(
        reshape_of_constant,
        [Opcode::CollapseShape, Opcode::ExpandShape, Opcode::Reshape, Opcode::Gather]
    ),
    pattern!(constant_splat, Splat),
    pattern!(constant_elements, FromElements),
];

type Allow = dyn Fn(Op<'_>, usize) -> bool + Send + Sync;

/// Decides whether an op may become a constant that stores so many elements.
#[derive(Clone)]
pub struct Policy(pub Arc<Allow>);

impl Policy {
    pub fn up_to(limit: usize) -> Self {
        Self(Arc::new(move |_, elements| elements <= limit))
    }
}

impl Default for Policy {
    fn default() -> Self {
        let option =
            super::PASS.options().into_iter().find(|o| o.name() == "max-constant-elements");
        Self::up_to(option.and_then(|o| o.default().parse().ok()).expect("the option is declared"))
    }
}

fn require_allowed<'m>(op: Op<'m>, elements: usize, rewriter: &Rewriter<'m>) -> Outcome {
    require((rewriter.state::<Policy>().0)(op, elements), "the new constant would be too large")
}

fn replace_with_constant<'m>(constant: Attribute<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let constant = rewriter.begin().constant(constant);
    rewriter.replace(constant)
}

/// The number of elements of the result of `op`, if its shape is static.
fn static_count(op: Op<'_>) -> Outcome<usize> {
    op.result(0).ty().element_count().map(|count| count as usize).ok_or(Mismatch)
}

/// An element of a constant at a constant position is a constant.
fn element_of_constant<'m>(extract: Extract<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let constant = extract.source().constant().ok_or(Mismatch)?;
    let position: Option<Vec<_>> = extract.indices().iter().map(|at| at.constant_int()).collect();
    let element = constant.element(&position.ok_or(Mismatch)?);
    let element = element.ok_or("the position is out of bounds, or the data is a resource")?;
    let ty = extract.result(0).ty();
    let element = match ty.complex_part() {
        Some(_) => rewriter
            .begin()
            .op(Opcode::ComplexConstant.name())
            .attribute("value", element)
            .value(ty),
        None => Scalar::constant(element).ok_or(Mismatch)?.materialize(rewriter.begin()),
    };
    rewriter.replace(element)
}

/// A small slice of a constant is a constant.
fn slice_of_constant<'m>(slice: ExtractSlice<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let constant = slice.source().constant().filter(|data| data.is_dense()).ok_or(Mismatch)?;
    require(constant.as_splat().is_none(), Mismatch)?;
    require_allowed(*slice, static_count(*slice)?, rewriter)?;
    let positions = flat_positions(&slice.footprint())?;
    let elements = constant.elements().ok_or(Mismatch)?;
    let picked: Vec<u64> = positions.map(|at| elements.bits(at)).collect();
    replace_with_constant(Attribute::dense(slice.result(0).ty(), &picked), rewriter)
}

/// A reshape of a small constant is a constant, and so is a reshape or gather of a splat constant.
fn reshape_of_constant<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let constant = op.operand(0).constant().filter(|data| data.is_dense()).ok_or(Mismatch)?;
    let is_splat = constant.as_splat().is_some();
    let ignores_indices = is_splat && op.attribute(marks::KEEPS_CHECKS).is_none();
    require(ignores_indices || !op.is(Opcode::Gather), Mismatch)?;
    let count = static_count(op)?;
    let stored = if is_splat { count.min(1) } else { count };
    require_allowed(op, stored, rewriter)?;
    let elements = constant.elements().filter(|all| all.len() >= stored).ok_or(Mismatch)?;
    let bits: Vec<u64> = (0..stored).map(|at| elements.bits(at)).collect();
    replace_with_constant(Attribute::dense(op.result(0).ty(), &bits), rewriter)
}

/// A splat of a constant, with a static shape, is a splat constant.
fn constant_splat<'m>(splat: Splat<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let bits = splat.scalar().constant().and_then(Attribute::to_bits).ok_or(Mismatch)?;
    require_allowed(*splat, static_count(*splat)?.min(1), rewriter)?;
    replace_with_constant(Attribute::dense(splat.result(0).ty(), &[bits]), rewriter)
}

/// A list of constants is a constant.
fn constant_elements<'m>(list: FromElements<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let number = |value: Value<'m>| {
        value.constant().or_else(|| value.defined_by(Opcode::ComplexConstant)?.attribute("value"))
    };
    let numbers: Option<Vec<_>> = list.elements().into_iter().map(number).collect();
    let numbers = numbers.ok_or(Mismatch)?;
    require_allowed(*list, numbers.len(), rewriter)?;
    let constant = Attribute::dense_of(list.result(0).ty(), &numbers).ok_or(Mismatch)?;
    replace_with_constant(constant, rewriter)
}
