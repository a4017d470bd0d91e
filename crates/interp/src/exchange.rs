//! Goes between the runtime's tensors and the interpreter's.

use kerf_ir::Type;
use kerf_runtime::{ElementType, Tensor, TensorRef};

use crate::data::{Array, Budget, Element, Extents, Item, Quantized, Scalar, StaticShape, mask};
use crate::fault::{Cause, Fault, Result};

/// How the runtime holds a scalar type, or the elements of a shaped one. The parts of a complex
/// number, a vector or a wide integer are further dimensions.
pub fn element_type(ty: Type<'_>) -> Option<ElementType> {
    let Some(quantized) = Quantized::of(ty) else {
        let number = ty.element().element();
        let number = number.complex_part().unwrap_or(number).to_string().parse().ok();
        let is_words = || Item::of(ty, 1).is_ok_and(|item| item.number == Element::Int(64));
        return number.or_else(|| is_words().then(|| "i64".parse().ok())?);
    };
    let whole = quantized.blocks.is_empty().then(|| quantized.parameters[0]);
    ElementType::quantized(quantized.bits, quantized.is_signed, quantized.range, whole)
}

fn supported(ty: Type<'_>) -> Result<ElementType> {
    element_type(ty).ok_or_else(|| Fault::unsupported(format_args!("the type `{ty}`")))
}

/// Reads a tensor as a value of type `ty`.
pub(crate) fn import(
    tensor: &TensorRef,
    ty: Type<'_>,
    vscale: i64,
    budget: &Budget,
) -> Result<Array> {
    let element = supported(ty)?;
    let shape: Extents = tensor.shape().iter().map(|&extent| extent as i64).collect();
    let has_shape = shape.strip_suffix(Item::of(ty, vscale)?.shape()).is_some_and(|outer| {
        if ty == ty.element() {
            outer.is_empty()
        } else {
            StaticShape::of(ty, vscale).check_extents(outer).is_ok()
        }
    });
    if !element.accepts(tensor.ty()) || !has_shape {
        let found = tensor.ty().compact();
        return Err(Fault::undefined(format!("expected `{ty}`, found `{found}`")));
    }
    element.admit(tensor).map_err(|error| Fault::undefined(error.to_string()))?;
    let (mut bits, mask) = (tensor.bits().map_err(refused)?, mask(element.bits()));
    Array::from_numbered(&shape, budget, |_| {
        Ok(Scalar::new(element.extend(bits.next().unwrap_or(0)).cast_unsigned() & mask))
    })
}

/// Elements without a value become zero.
pub(crate) fn export(array: &Array, ty: Type<'_>) -> Result<Tensor> {
    let shape: Vec<usize> = array.shape.iter().map(|&extent| extent as usize).collect();
    let element = supported(ty)?;
    let mut tensor = element.tensor_type(&shape).and_then(Tensor::new).map_err(refused)?;
    let mut bits = array.elements.iter().map(|scalar| element.extend(scalar.bits).cast_unsigned());
    tensor.fill_bits_with(&mut || Ok(bits.next().unwrap_or(0))).map_err(refused)?;
    Ok(tensor)
}

fn refused(error: kerf_runtime::Error) -> Fault {
    Fault::new(Cause::Limit, error)
}
