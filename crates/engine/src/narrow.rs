//! Makes use of weights whose values need fewer bits than their type has.
//!
//! Models are often trained in `bf16` or `f16` and exported as `f32`. Such weights are stored in 16
//! bits, which loses nothing. Kernels widen them as they load them, and so read half as much memory.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use half::{bf16, f16};
use kerf_dialect::Extract;
use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Builder, Module, Op, Result, Type, TypeKind};
use kerf_runtime::Buffer;
use rustc_hash::FxHashMap;

use crate::weights::{Weights, zeroed};

/// Smaller weights stay in the caches anyway.
const MIN_BYTES: usize = 64 << 10;

/// Gives the bits of a float in a narrow format, if it has that very number.
type Encode = fn(f32) -> Option<u16>;

const FORMATS: [(&str, Encode); 2] = [
    ("bf16", |x| {
        Some(bf16::from_bits((x.to_bits() >> 16) as u16))
            .filter(|it| it.to_f32() == x)
            .map(bf16::to_bits)
    }),
    ("f16", |x| Some(f16::from_f32(x)).filter(|it| it.to_f32() == x).map(f16::to_bits)),
];

pub(crate) fn narrow_weights(module: &Module, weights: &mut Weights) -> Result<()> {
    let mut narrowed = FxHashMap::default();
    for op in constants_of(module, |ty| ty.kind() == TypeKind::F32) {
        let (ty, Some(value)) = (op.result(0).ty(), op.result(0).constant()) else { continue };
        let Some(number) = Weights::number(value) else { continue };
        if let Entry::Vacant(entry) = narrowed.entry(number) {
            let Some((format, buffer)) = encoded(&*weights.resolve(value)?)? else { continue };
            let short = Type::tensor(
                &ty.shape().unwrap_or_default(),
                Type::parse(module.context(), format)?,
                None,
            );
            entry.insert(weights.add(module.context(), Arc::new(buffer), short)?);
            weights.free(number);
        }
        let builder = Builder::before(op);
        let short = builder.constant(narrowed[&number]);
        // A lookup widens only what it reads, or the whole table would be widened again.
        for lookup in op.result(0).users().filter_map(Extract::of) {
            let (element, uses) = (lookup.result(0), lookup.result(0).uses());
            lookup.set_operand(0, short);
            element.set_type(short.ty().element());
            let wide = Builder::after(*lookup).extf(element, ty.element());
            uses.into_iter().for_each(|each| each.op.set_operand(each.index, wide));
        }
        op.replace_with(&[builder.extf(short, ty)]);
    }
    Ok(())
}

/// Tells the passes, which never see the data, which weights have small bytes.
pub(crate) fn mark_small_bytes(module: &Module, weights: &Weights) -> Result<()> {
    for op in constants_of(module, |ty| ty.bits() == Some(8)) {
        let value = op.result(0).constant().filter(|&value| Weights::number(value).is_some());
        if let Some(value) = value
            && kerf_passes::are_small(weights.resolve(value)?.as_bytes())
        {
            op.set_attribute(kerf_passes::marks::SMALL_BYTES, Attribute::unit(module.context()));
        }
    }
    Ok(())
}

fn constants_of(
    module: &Module,
    has_element: fn(Type<'_>) -> bool,
) -> impl Iterator<Item = Op<'_>> {
    let ops = module.op().descendants().into_iter();
    ops.filter(move |op| op.is(Opcode::Constant) && has_element(op.result(0).ty().element()))
}

fn encoded(wide: &Buffer) -> Result<Option<(&'static str, Buffer)>> {
    let floats = || wide.as_bytes().as_chunks().0.iter().map(|&bytes| f32::from_ne_bytes(bytes));
    let fits = |&(_, encode): &(&str, Encode)| {
        wide.len() >= MIN_BYTES && floats().all(|x| encode(x).is_some())
    };
    let Some((format, encode)) = FORMATS.into_iter().find(fits) else { return Ok(None) };
    let mut short = zeroed(wide.len() / 2)?;
    for (slot, bits) in
        short.as_bytes_mut().as_chunks_mut().0.iter_mut().zip(floats().filter_map(encode))
    {
        *slot = bits.to_ne_bytes();
    }
    Ok(Some((format, short)))
}
