//! The operators that move elements to fixed places.

use kerf_dialect::arith::Compare;
use kerf_dialect::{CollapseShape, Concat, ExtractSlice, Pad, Range, Size, Sizes, Window};
use kerf_ir::{AffineMap, Result, Value};

use super::loops::tabulate;
use super::number::Number;
use super::operator::{Operator, refined};

pub(super) fn concat(op: Operator<'_>) -> Result<Value<'_>> {
    let rank = op.operands().into_iter().find_map(|input| refined(input).ty().rank());
    let rank = rank.map_or_else(|| op.rank(0), Ok)?;
    let inputs = (0..op.operand_count()).map(|operand| op.input(operand, rank));
    let (inputs, axis) = (inputs.collect::<Result<Vec<_>>>()?, op.axis(rank)?);
    Concat::result_type(axis, &inputs.iter().map(|input| input.ty()).collect::<Vec<_>>())
        .ok_or_else(|| op.error(format!("the operands can't be joined along axis {axis}")))?;
    Ok(Concat::build(op.builder, axis, &inputs))
}

/// `tensor` with so many elements of `border` before and after it.
pub(super) fn padded<'m>(
    op: Operator<'m>,
    tensor: Value<'m>,
    [low, high]: [&[Size<'m>]; 2],
    border: Value<'m>,
) -> Result<Value<'m>> {
    if low.iter().chain(high).all(|&size| size == 0.into()) {
        return Ok(tensor);
    }
    Pad::result_type(tensor.ty(), low, high).ok_or_else(|| op.too_large())?;
    Ok(Pad::build(op.builder, tensor, low, high, |_, _| border))
}

pub(super) fn pad<'m>(op: Operator<'m>, padding: &[Size<'m>]) -> Result<Value<'m>> {
    for &amount in padding {
        op.require(amount, Compare::Sge, 0, "negative padding {0}")?;
    }
    let side = |side: usize| padding.chunks_exact(2).map(|pair| pair[side]).collect::<Sizes>();
    let input = op.input(0, padding.len() / 2)?;
    let border = Number::of(op.builder, op.scalar(2)?).to(input.ty()).stored();
    padded(op, input, [&side(0), &side(1)], border)
}

pub(super) fn reverse(op: Operator<'_>) -> Result<Value<'_>> {
    let rank = op.rank(0)?;
    let (input, axis) = (op.input(0, rank)?, op.axis(rank)?);
    let sizes = op.sizes(input);
    let last = sizes[axis].minus(op.builder, 1);
    Ok(tabulate(op.builder, &[], &sizes, op.element(), |each| {
        let mut indices: Vec<_> = (0..rank).map(|dim| each.counter(dim)).collect();
        indices[axis] = indices[axis].like(last) - indices[axis];
        each.read(input, &indices)
    }))
}

/// A size of -1 reaches to the end.
pub(super) fn slice<'m>(
    op: Operator<'m>,
    starts: &[Size<'m>],
    sizes: &[Size<'m>],
) -> Result<Value<'m>> {
    let input = op.input(0, starts.len())?;
    op.require(
        (sizes.len() as i64).into(),
        Compare::Eq,
        starts.len() as i64,
        "{0} sizes for {1} starts",
    )?;
    let range = |(axis, extent): (usize, Size<'m>)| {
        let rest = extent.minus(op.builder, starts[axis]);
        let size = if sizes[axis] == (-1).into() { rest } else { sizes[axis] };
        op.require(starts[axis], Compare::Sge, 0, "a slice can't start at {0}")?;
        op.require(size, Compare::Sgt, 0, "a slice can't have a size of {0}")?;
        let message =
            format!("slice out of bounds in dimension {axis}: size {{0}}, but {{1}} are left");
        op.require(size, Compare::Sle, rest, &message)?;
        Ok(Range::new(starts[axis], size, 1))
    };
    let window = op.sizes(input).into_iter().enumerate().map(range).collect::<Result<Window>>()?;
    Ok(ExtractSlice::build(op.builder, input, &window.made_valid(op.builder, input.ty())))
}

/// Puts a dimension of copies before each one, and merges the pairs.
pub(super) fn tile<'m>(op: Operator<'m>, multiples: &[Size<'m>]) -> Result<Value<'m>> {
    let (input, rank) = (op.input(0, multiples.len())?, multiples.len());
    let mut sizes = Sizes::new();
    for (axis, (&multiple, extent)) in multiples.iter().zip(op.sizes(input)).enumerate() {
        // MLIR writes -1 for a multiple that only the types tell.
        let implied = op.result(0).ty().extent(axis).zip(extent.extent());
        let implied = implied.and_then(|(tiled, extent)| tiled.checked_div(extent));
        let multiple = implied.filter(|_| multiple == (-1).into()).map_or(multiple, Size::from);
        op.require(multiple, Compare::Sgt, 0, "a tensor can't be tiled {0} times")?;
        sizes.extend([multiple, extent]);
    }
    let inputs = [(input, AffineMap::projection(2 * rank, (1..2 * rank).step_by(2)))];
    let copies = tabulate(op.builder, &inputs, &sizes, op.element(), |each| each.inputs[0]);
    let pairs: Vec<_> = (0..rank).map(|axis| 2 * axis..2 * axis + 2).collect();
    CollapseShape::result_type(copies.ty(), &pairs).ok_or_else(|| op.too_large())?;
    Ok(CollapseShape::build(op.builder, copies, &pairs))
}

pub(super) fn transpose(op: Operator<'_>) -> Result<Value<'_>> {
    let order = op.list("perms", 0)?;
    let (input, rank) = (op.input(0, order.len())?, order.len());
    let loop_of = |axis: usize| order.iter().position(|&taken| taken == axis as i64);
    let loops = (0..rank).map(loop_of).collect::<Option<Vec<_>>>();
    let loops = loops.ok_or_else(|| op.error("`perms` is not a permutation"))?;
    let own = op.sizes(input);
    let sizes: Sizes = order.iter().map(|&axis| own[axis as usize]).collect();
    let inputs = [(input, AffineMap::projection(rank, loops))];
    Ok(tabulate(op.builder, &inputs, &sizes, op.element(), |each| each.inputs[0]))
}
