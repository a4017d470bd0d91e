//! One product at a time, for nests that are empty, write an element twice or have too many loops.

use super::element::{Accumulator, Source, WithSource};
use super::problem::Operand;
use super::{Contraction, Loop};

/// Computes the contraction, which must be in bounds.
pub unsafe fn run<T: Accumulator>(header: &Contraction, loops: &[Loop]) {
    if loops.iter().any(|each| each.extent <= 0 && each.out_stride != 0) {
        return;
    }
    let out = header.out.cast::<T>();
    if header.accumulate == 0 {
        // SAFETY: the offset is one that the loops reach.
        let mut clear = |[_, _, offset]: [isize; 3]| unsafe { *out.offset(offset) = T::default() };
        visit(loops, |each| each.out_stride != 0, [0; 3], &mut clear);
    }
    if loops.iter().any(|each| each.extent <= 0) {
        return;
    }
    let lhs = Operand { data: header.lhs, kind: header.lhs_kind, constant: false };
    let rhs = Operand { data: header.rhs, kind: header.rhs_kind, constant: false };
    // SAFETY: the offsets are ones that the loops reach.
    visit(loops, |_| true, [0; 3], &mut |[left, right, offset]| unsafe {
        let product = read::<T>(lhs.offset(left)).times(read(rhs.offset(right)));
        product.write_to(out.offset(offset), true);
    });
}

/// Calls `body` with the offsets of each iteration of the `wanted` loops.
fn visit(
    loops: &[Loop],
    wanted: fn(&Loop) -> bool,
    at: [isize; 3],
    body: &mut impl FnMut([isize; 3]),
) {
    let Some(next) = loops.iter().position(|each| each.extent != 1 && wanted(each)) else {
        return body(at);
    };
    let Loop { extent, lhs_stride, rhs_stride, out_stride } = loops[next];
    let strides = [lhs_stride, rhs_stride, out_stride];
    for index in 0..extent {
        let at = std::array::from_fn(|i| at[i] + (index * strides[i]) as isize);
        visit(&loops[next + 1..], wanted, at, body);
    }
}

/// Element zero of `operand`.
unsafe fn read<T: Accumulator>(operand: Operand) -> T {
    struct Read<'a, T>(*const u8, &'a mut T);

    impl<T> WithSource<T> for Read<'_, T> {
        unsafe fn run<S: Source<T>>(self) {
            // SAFETY: the element is in bounds and of this type.
            *self.1 = unsafe { *self.0.cast::<S>() }.widen();
        }
    }

    let mut value = T::default();
    // SAFETY: the caller passes an element that is in bounds.
    unsafe { T::with_source(operand.kind, Read(operand.data, &mut value)) };
    value
}
