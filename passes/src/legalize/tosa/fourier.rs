//! `fft2d` and `rfft2d`: Stockham's radix-2 transform along each axis, in `f64`.

use std::f64::consts::TAU;

use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::tosa::Tosa;
use kerf_dialect::{Empty, Size};
use kerf_ir::{AffineMap, Builder, Result, Type, Value};

use super::loops::{Iteration, convert, tabulate, zeros};
use super::number::Number;
use super::operator::Operator;
use super::shapes::{bit_length, folded};

/// The real and the imaginary parts.
type Complex<T> = [T; 2];

pub(super) fn transform<'m>(op: Operator<'m>) -> Result<Complex<Value<'m>>> {
    let (builder, double, ty) = (op.builder, Type::f64(op.context()), op.element());
    let real = convert(builder, op.input(0, 3)?, double);
    let mut sizes = op.sizes(real);
    let imaginary = match op.kind == Tosa::Rfft2d {
        true => zeros(builder, double, &sizes),
        false => convert(builder, op.input(1, 3)?, double),
    };
    for (found, &wanted) in op.sizes(imaginary).into_iter().zip(&sizes) {
        op.require(found, Compare::Eq, wanted, "the parts differ: extents of {0} and {1}")?;
    }
    let mut parts = [real, op.fit(imaginary, real.ty())?];
    for axis in [2, 1] {
        let stages = bit_length(op, sizes[axis].minus(builder, 1));
        let power = folded(op, Opcode::ShlI, [1.into(), stages], |a, b| a << b.min(62));
        op.require(sizes[axis], Compare::Eq, power, "an extent of {0} is no power of two")?;
        let roots = roots_of_unity(builder, sizes[axis], op.flag("inverse"));
        let done =
            scf::For::build(builder, scf::Steps::up_to(stages), &parts, |body, stage, parts| {
                double_length(body, [parts[0], parts[1]], roots, &sizes, axis, stage)
                    .into_iter()
                    .collect()
            });
        parts = [done.result(0), done.result(1)];
    }
    if op.kind == Tosa::Rfft2d {
        sizes[2] = folded(op, Opcode::ShrUI, [sizes[2], 1.into()], |a, b| a >> b).plus(builder, 1);
    }
    Ok(parts.map(|part| {
        tabulate(builder, &[], &sizes, ty, |each| {
            each.read(part, &[0, 1, 2].map(|dim| each.counter(dim)))
        })
    }))
}

/// Both parts of a new tensor.
fn tabulate_complex<'m>(
    builder: Builder<'m>,
    sizes: &[Size<'m>],
    element: impl FnOnce(&Iteration<'m>) -> Complex<Number<'m>>,
) -> Complex<Value<'m>> {
    let outputs = [(); 2].map(|()| Empty::build(builder, sizes, Type::f64(builder.context())));
    let maps = vec![AffineMap::identity(sizes.len()); 2];
    let generic = Generic::build(builder, &[], &outputs, &maps, |builder, _| {
        element(&Iteration { builder, inputs: Vec::new() }).map(|part| part.value).to_vec()
    });
    [generic.result(0), generic.result(1)]
}

/// `exp(∓2πi · k / count)` for each `k`. Those on the axes are exact, so that real sums stay real.
fn roots_of_unity<'m>(
    builder: Builder<'m>,
    count: Size<'m>,
    is_inverse: bool,
) -> Complex<Value<'m>> {
    tabulate_complex(builder, &[count], |each| {
        let turns = each.counter(0).to(Type::f64(builder.context())) / count;
        let angle = turns * if is_inverse { TAU } else { -TAU };
        let is_upright = turns.equals(0.25) | turns.equals(0.75);
        [(is_upright, Opcode::Cos), (turns.equals(0.5), Opcode::Sin)]
            .map(|(is_zero, name)| is_zero.select(angle.like(0), angle.apply(name)))
    })
}

/// Along `axis`, `parts` holds transforms of length `2^stage` one after another, and the `k`th is
/// of the elements from `k` on at even distances. Joins each with the one half the axis further on.
fn double_length<'m>(
    builder: Builder<'m>,
    parts: Complex<Value<'m>>,
    roots: Complex<Value<'m>>,
    sizes: &[Size<'m>],
    axis: usize,
    stage: Value<'m>,
) -> Complex<Value<'m>> {
    tabulate_complex(builder, sizes, |each| {
        let counters = [0, 1, 2].map(|dim| each.counter(dim));
        let at = counters[axis];
        let (length, half) = (at.like(1) << stage, at.like(sizes[axis]) >> 1);
        let frequency = at & (length * 2 - 1);
        let first = ((at - frequency) >> 1) + (at & (length - 1));
        let [even, odd] = [first, first + half].map(|position| {
            let mut indices = counters;
            indices[axis] = position;
            parts.map(|part| each.read(part, &indices))
        });
        let root = roots.map(|part| each.read(part, &[frequency * (half >> stage)]));
        [
            even[0] + (odd[0] * root[0] - odd[1] * root[1]),
            even[1] + (odd[0] * root[1] + odd[1] * root[0]),
        ]
    })
}
