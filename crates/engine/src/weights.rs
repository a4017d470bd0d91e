//! Constant tensors, which go to the kernels as buffers and never pass through LLVM.

use std::collections::hash_map::Entry;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::Arc;

use kerf_dialect::Opcode;
use kerf_ir::{
    Attribute, Builder, Context, Diagnostic, Module, Result, Signedness, Source, Type, TypeKind,
};
use kerf_runtime::Buffer;
use memmap2::MmapMut;
use rustc_hash::FxHashMap;

/// Smaller `dense` constants stay in the IR, where they may fold.
const MAX_INLINE_ELEMENTS: i64 = 4096;
const MIN_MAPPED_BYTES: usize = 64 << 10;

/// A weight is replaced by a resource without data, spelled as this and then its number.
const PLACEHOLDER: &str = "dense_resource<kerf_weight_";

/// Parses and verifies a program that is to be compiled, in a context of its own.
///
/// Large hexadecimal constants are decoded straight into the memory that compiled code will read,
/// so they are held once. In the module they are `dense_resource` attributes, under new names.
///
/// ```
/// # use {kerf_engine::*, kerf_ir::Source};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("model.mlir");
/// # std::fs::write(&path, "func.func @main() { return }")?;
/// let model = Function::compile(load_model(&Source::open(&path)?)?, &Options::default())?;
/// # assert!(model.call(&[])?.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn load_model(source: &Source) -> Result<Module> {
    Module::load_into(source, |size| zeroed(size).ok())
}

/// Gives each constant that is spelled `dense_resource<kerf_at_N>` the bytes at offset N of a file.
#[doc(hidden)]
pub fn attach_weights(module: &Module, path: &Path) -> Result<()> {
    let (file, mut attached) = (File::open(path).map_err(Diagnostic::error)?, FxHashMap::default());
    for op in module.op().descendants().into_iter().filter(|op| op.is(Opcode::Constant)) {
        let Some((value, (offset, bytes))) =
            op.result(0).constant().and_then(|it| Some((it, place_in_file(it)?)))
        else {
            continue;
        };
        if let Entry::Vacant(entry) = attached.entry(value) {
            let mut buffer = zeroed(bytes)?;
            file.read_exact_at(buffer.as_bytes_mut(), offset).map_err(Diagnostic::error)?;
            entry.insert(module.context().resource(op.result(0).ty(), buffer));
        }
        op.set_attribute("value", attached[&value]);
    }
    Ok(())
}

fn place_in_file(value: Attribute<'_>) -> Option<(u64, usize)> {
    let ty = value.ty().filter(|ty| ty.is_tensor() && !value.is_dense())?;
    let offset = value
        .to_string()
        .strip_prefix("dense_resource<kerf_at_")?
        .split(['_', '>'])
        .next()?
        .parse()
        .ok()?;
    Some((
        offset,
        usize::try_from(ty.element_count()?).ok()?.checked_mul(ty.element().storage_bytes()?)?,
    ))
}

/// The large constants of a program, shared by all compiled forms of it.
#[derive(Clone, Default)]
pub(crate) struct Weights(Vec<Arc<Buffer>>);

impl Weights {
    /// Takes the large constants out of `module`, and leaves placeholders.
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
                    let copy = || buffer_of(value).map(Arc::new);
                    let buffer = loaded_buffer(module, value).map_or_else(copy, Ok);
                    weights.0.push(buffer.map_err(|error| op.error(error.message()))?);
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

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes another weight of type `ty`, and gives its placeholder.
    pub fn add<'c>(
        &mut self,
        context: &'c Context,
        buffer: Arc<Buffer>,
        ty: Type<'c>,
    ) -> Result<Attribute<'c>> {
        self.0.push(buffer);
        Attribute::parse(context, &format!("{PLACEHOLDER}{}> : {ty}", self.0.len() - 1))
    }

    /// Lets go of a weight that the program no longer has.
    pub fn free(&mut self, number: usize) {
        self.0[number] = Arc::default();
    }

    /// The number of the weight that `value` is the placeholder of.
    pub fn number(value: Attribute<'_>) -> Option<usize> {
        let text = Some(value)
            .filter(|it| !it.is_dense() && it.ty().is_some_and(Type::is_tensor))?
            .to_string();
        // MLIR appends to a name that is taken.
        text.strip_prefix(PLACEHOLDER)?.split(['_', '>']).next()?.parse().ok()
    }

    /// The buffer for a constant of the lowered program.
    pub fn resolve(&self, value: Attribute<'_>) -> Result<Arc<Buffer>> {
        if value.is_dense() {
            return buffer_of(value).map(Arc::new);
        }
        let buffer = Self::number(value).and_then(|number| self.0.get(number).cloned());
        buffer.ok_or_else(|| Diagnostic::error("a weight was lost"))
    }
}

/// The buffer that [`load_model`] filled, if kernels can read it as it is.
fn loaded_buffer(module: &Module, value: Attribute<'_>) -> Option<Arc<Buffer>> {
    let (ty, buffer) = (value.ty()?, module.context().storage_of::<Buffer>(value)?);
    let size = ty.element().storage_bytes()?;
    let bytes = usize::try_from(ty.element_count()?).ok()?.checked_mul(size)?;
    (ty.element().bits()? as usize == 8 * size && buffer.len() == bytes).then_some(buffer)
}

/// Memory for a weight. A large one has pages of its own, which go back to the system when it is
/// freed; `malloc` would keep them, and a model would be held both as it came and as it is packed.
pub(crate) fn zeroed(bytes: usize) -> Result<Buffer> {
    if bytes < MIN_MAPPED_BYTES {
        return Buffer::zeroed(bytes).map_err(Diagnostic::error);
    }
    let pages =
        kerf_kernel_rt::quota::has_room_for(bytes).then(|| MmapMut::map_anon(bytes).ok()).flatten();
    let mut pages =
        pages.ok_or_else(|| Diagnostic::error(kerf_runtime::Error::OutOfMemory { bytes }))?;
    let start = NonNull::from(&mut pages[..]).cast();
    // SAFETY: new pages hold zeros, and stay mapped until the deleter drops them.
    Ok(unsafe { Buffer::adopt_with_deleter(start, bytes, move || drop(pages)) })
}

/// The elements as kernels store them: each in 1, 2, 4 or 8 bytes, with odd widths extended.
pub(crate) fn buffer_of(value: Attribute<'_>) -> Result<Buffer> {
    let element = value.ty().map(|ty| ty.element());
    let found = element.and_then(kerf_ir::Type::storage_bytes).zip(value.elements());
    let (size, elements) = found.ok_or_else(|| {
        Diagnostic::error("the constant's data is missing, has the wrong size, or is of a kind that can't be compiled")
    })?;
    let mut buffer = zeroed(elements.len().saturating_mul(size))?;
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
