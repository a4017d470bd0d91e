//! Constant tensors, which go to the kernels as buffers and never pass through LLVM.

use std::sync::Arc;

use kerf_dialect::Opcode;
use kerf_ir::{Attribute, Builder, Diagnostic, Module, Result, Signedness, Type, TypeKind};
use kerf_runtime::Buffer;
use rustc_hash::FxHashMap;

/// Smaller `dense` constants stay in the IR, where they may fold.
const MAX_INLINE_ELEMENTS: i64 = 4096;

/// A weight is replaced by a resource without data, spelled as this and then its number.
const PLACEHOLDER: &str = "dense_resource<kerf_weight_";

/// The large constants of a program, shared by all compiled forms of it.
#[derive(Default)]
pub(crate) struct Weights(Vec<Arc<Buffer>>);

impl Weights {
    /// Copies the large constants out of `module`, and leaves placeholders.
    pub fn extract(module: &Module) -> Result<Self> {
        let (mut weights, mut placeholders) = (Self::default(), FxHashMap::default());
        for op in module.op().descendants().into_iter().filter(|op| op.is(Opcode::Constant)) {
            let (ty, Some(value)) = (op.result(0).ty(), op.result(0).constant()) else { continue };
            let is_small =
                value.as_splat().is_some() || ty.element_count() <= Some(MAX_INLINE_ELEMENTS);
            if !ty.is_tensor() || value.is_dense() && is_small {
                continue;
            }
            // A buffer has no encoding, and a placeholder can't lose one later.
            let plain = Type::tensor(&ty.shape().unwrap_or_default(), ty.element(), None);
            let placeholder = match placeholders.get(&value) {
                Some(&placeholder) => placeholder,
                None => {
                    let text = format!("{PLACEHOLDER}{}> : {plain}", weights.0.len());
                    weights.0.push(Arc::new(
                        buffer_of(value).map_err(|error| op.error(error.message()))?,
                    ));
                    *placeholders.entry(value).or_insert(Attribute::parse(module.context(), &text)?)
                }
            };
            let builder = Builder::before(op);
            let constant = builder.constant(placeholder);
            op.replace_with(&[if ty == plain {
                constant
            } else {
                builder.value(Opcode::TensorCast, &[constant], ty)
            }]);
        }
        Ok(weights)
    }

    /// The buffer for a constant of the lowered program.
    pub fn resolve(&self, value: Attribute<'_>) -> Result<Arc<Buffer>> {
        if value.is_dense() {
            return buffer_of(value).map(Arc::new);
        }
        // MLIR appends to a name that is taken.
        let text = value.to_string();
        let number = text
            .strip_prefix(PLACEHOLDER)
            .and_then(|rest| rest.split(['_', '>']).next()?.parse::<usize>().ok());
        number
            .and_then(|number| self.0.get(number).cloned())
            .ok_or_else(|| Diagnostic::error("a weight was lost"))
    }
}

/// The elements as kernels store them: each in 1, 2, 4 or 8 bytes, with odd widths extended.
fn buffer_of(value: Attribute<'_>) -> Result<Buffer> {
    let element = value.ty().map(|ty| ty.element());
    let found = element.and_then(kerf_ir::Type::storage_bytes).zip(value.elements());
    let (size, elements) = found.ok_or_else(|| {
        Diagnostic::error("the constant's data is missing, has the wrong size, or is of a kind that can't be compiled")
    })?;
    let mut buffer =
        Buffer::zeroed(elements.len().saturating_mul(size)).map_err(Diagnostic::error)?;
    let spare_bits = match element.map(|element| element.kind()) {
        Some(TypeKind::Integer(bits @ 2.., Signedness::Signless | Signedness::Signed))
            if bits as usize != 8 * size =>
        {
            64 - bits
        }
        _ => 0,
    };
    if spare_bits == 0 && elements.bytes().len() == buffer.len() {
        buffer.as_bytes_mut().copy_from_slice(elements.bytes());
        return Ok(buffer);
    }
    for (index, slot) in buffer.as_bytes_mut().chunks_exact_mut(size).enumerate() {
        let extended = (elements.bits(index) << spare_bits) as i64 >> spare_bits;
        slot.copy_from_slice(&extended.to_le_bytes()[..size]);
    }
    Ok(buffer)
}
