//! The tensors that layers take besides their input.

use std::fmt::Write;
use std::ops::Range;

use super::maps::constant;
use super::shapes::{filled, type_of};
use crate::data::Format;
use crate::generate::Generator;
use crate::generate::types::{Element, F32, F64, Size, Tensor, Type};

/// A new argument, if the function has room for one.
pub(super) fn argument(g: &mut Generator, ty: &Type) -> Option<Tensor> {
    let example = ty.dynamic.contains(&true).then_some(&ty.shape[..]);
    Some(Tensor::new(g.argument(ty, example)?, ty.clone()))
}

/// A constant of random numbers, in hexadecimal.
pub(super) fn random(
    g: &mut Generator,
    element: Element,
    shape: &[i64],
    Range { start, end }: Range<f64>,
) -> Tensor {
    let format = match element {
        F32 => Some(Format::F32),
        F64 => Some(Format::F64),
        _ => Format::named(&element.to_string()),
    };
    let mut digits = String::new();
    for _ in 0..shape.iter().product() {
        let value = start + g.rng.f64() * (end - start);
        let bits = format.and_then(|it| it.encode(value)).unwrap_or(value.floor() as i64 as u64);
        for byte in &bits.to_le_bytes()[..element.bits() as usize / 8] {
            write!(digits, "{byte:02X}").expect("a string takes any text");
        }
    }
    g.typed(format!("arith.constant dense<\"0x{digits}\"> :"), fixed(element, shape))
}

/// Such a constant, or else an argument.
pub(super) fn parameter(
    g: &mut Generator,
    element: Element,
    shape: &[i64],
    range: Range<f64>,
) -> Tensor {
    let given = (!g.chance(g.constant_percent)).then(|| argument(g, &fixed(element, shape)));
    given.flatten().unwrap_or_else(|| random(g, element, shape, range))
}

/// The parameter that is added to each sum of a layer.
pub(super) fn bias(g: &mut Generator, element: Element, shape: &[i64]) -> Tensor {
    let range = if element.is_float() { -1.0..1.0 } else { -5000.0..5000.0 };
    parameter(g, element, shape, range)
}

/// A tensor whose elements are known only at run time, if the function has room for it.
pub(super) fn any(g: &mut Generator, element: Element, sizes: &[Size]) -> Tensor {
    argument(g, &type_of(element, sizes)).unwrap_or_else(|| {
        let value = constant(g, 3.0, element);
        filled(g, element, sizes, &value.name)
    })
}

fn fixed(element: Element, shape: &[i64]) -> Type {
    Type::new(element, shape.iter().map(|&extent| (extent, false)))
}
