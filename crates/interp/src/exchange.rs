//! Goes between the runtime's tensors and the interpreter's.

use kerf_ir::{Signedness, Type, TypeKind};
use kerf_runtime::{ElementKind, Tensor, TensorRef, TensorType};

use crate::data::{Array, Budget, Element, Extents, Quantized, Scalar, StaticShape, mask, signed};
use crate::fault::{Cause, Fault, Result};

/// The kind of runtime tensor that holds a scalar type, or the elements of a shaped one.
///
/// An integer of an odd width gets the next wider kind, a small float that the runtime lacks gets
/// its bits as `u8`, and a type that is quantized per channel gets its plain codes.
pub fn element_kind(ty: Type<'_>) -> Option<ElementKind> {
    use ElementKind::*;
    let (ty, element) = (ty.element(), Element::of(ty).ok()?);
    let size = element.size().ilog2() as usize;
    let (signed, unsigned) = ([I8, I16, I32, I64][size], [U8, U16, U32, U64][size]);
    if let Some(quantized) = Quantized::of(ty) {
        let plain = if quantized.is_signed { signed } else { unsigned };
        let mut kinds = [QI8, QU8, QI16, QU16, QI32].into_iter();
        let kind = kinds.find(|kind| kind.storage() == plain && quantized.blocks.is_empty());
        return kind.or(Some(plain));
    }
    Some(match ty.kind() {
        TypeKind::Integer(1, _) => Bool,
        TypeKind::Integer(_, Signedness::Unsigned) => unsigned,
        TypeKind::F16 => F16,
        TypeKind::BF16 => BF16,
        TypeKind::F32 => F32,
        TypeKind::F64 => F64,
        TypeKind::OtherFloat(_) => match ty.to_string().as_str() {
            "f8E4M3FN" => F8E4M3,
            "f8E5M2" => F8E5M2,
            "f8E8M0FNU" => F8E8M0,
            "f4E2M1FN" => F4E2M1,
            _ => unsigned,
        },
        _ => signed,
    })
}

fn kind_of(ty: Type<'_>) -> Result<ElementKind> {
    element_kind(ty).ok_or_else(|| Fault::unsupported(format_args!("the type `{ty}`")))
}

/// Reads a tensor as a value of type `ty`. A signless integer takes either signedness, and a
/// quantized type also takes its plain codes.
pub(crate) fn import(tensor: &TensorRef, ty: Type<'_>, budget: &Budget) -> Result<Array> {
    let (kind, found) = (kind_of(ty)?, tensor.kind());
    let is_signless = matches!(ty.element().kind(), TypeKind::Integer(2.., Signedness::Signless));
    let has_kind = match tensor.ty().quantization() {
        Some(given) if kind.is_quantized() => {
            Some(given) == tensor_type(ty, &[])?.quantization() && found == kind
        }
        _ if is_signless => found.storage().is_integer() && found.bits() == kind.bits(),
        _ => found.storage() == kind.storage(),
    };
    let shape: Extents = tensor.shape().iter().map(|&extent| extent as i64).collect();
    let has_shape = if ty == ty.element() {
        shape.is_empty()
    } else {
        StaticShape::of(ty).check_extents(&shape).is_ok()
    };
    if !has_kind || !has_shape {
        let extents: String = shape.iter().map(|extent| format!("{extent}x")).collect();
        return Err(Fault::undefined(format!("expected `{ty}`, found `{extents}{found}`")));
    }
    let (mut bits, mask) = (tensor.bits().map_err(refused)?, mask(Element::of(ty)?.bits()));
    Array::from_numbered(&shape, budget, |_| {
        let bits = bits.next().unwrap_or(0);
        Ok(Scalar::new(if kind == ElementKind::Bool { (bits != 0).into() } else { bits & mask }))
    })
}

/// Elements without a value become zero.
pub(crate) fn export(array: &Array, ty: Type<'_>) -> Result<Tensor> {
    let shape: Vec<usize> = array.shape.iter().map(|&extent| extent as usize).collect();
    let mut tensor = Tensor::new(tensor_type(ty, &shape)?).map_err(refused)?;
    let (width, is_signed) = (Element::of(ty)?.bits(), tensor.kind().is_signed());
    let extend = |bits| if is_signed { signed(bits, width) as u64 } else { bits };
    let mut bits = array.elements.iter().map(|element| extend(element.bits));
    tensor.fill_bits_with(&mut || Ok(bits.next().unwrap_or(0))).map_err(refused)?;
    Ok(tensor)
}

fn tensor_type(ty: Type<'_>, shape: &[usize]) -> Result<TensorType> {
    let kind = kind_of(ty)?;
    let result = match Quantized::of(ty).filter(|_| kind.is_quantized()) {
        Some(Quantized { parameters, .. }) => {
            TensorType::quantized(kind, shape, parameters[0].0 as f32, parameters[0].1 as i32)
        }
        None => TensorType::new(kind, shape),
    };
    result.map_err(refused)
}

fn refused(error: kerf_runtime::Error) -> Fault {
    Fault::new(Cause::Limit, error)
}
