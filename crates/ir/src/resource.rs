//! The data of a `dense_resource`.

use std::any::Any;
use std::sync::Arc;

use crate::ffi::{self, string_ref};
use crate::literals::{Storage, bytes};
use crate::{Attribute, Context, Location, Type};

const MAGIC_BYTES: usize = 4;
const RESOURCE_SECTION: u8 = 5;
const IS_ALIGNED: u8 = 0x80;

/// A resource whose data stays where it is, and lives as long as the context.
pub(crate) fn borrowing<'c>(
    context: &'c Context,
    ty: Type<'c>,
    data: &Arc<dyn Storage>,
) -> Attribute<'c> {
    let (start, length) = (bytes(data).as_ptr(), bytes(data).len());
    let (alignment, is_mutable) = (1 << start.addr().trailing_zeros().min(3), false);
    // MLIR finds a free name by counting up, which would take quadratic time.
    let name = format!("literal{}", context.borrowed().len());
    let raw = mlir!(mlirUnmanagedDenseResourceElementsAttrGet(
        ty.raw,
        string_ref(&name),
        start.cast_mut().cast(),
        length,
        alignment,
        is_mutable,
        None,
        std::ptr::null_mut()
    ));
    context.borrowed().insert(raw.ptr.addr(), data.clone());
    Attribute::wrap(raw)
}

impl Context {
    /// A resource of type `ty` whose data stays in `storage`.
    #[doc(hidden)]
    pub fn resource<'c>(&'c self, ty: Type<'c>, storage: impl Storage) -> Attribute<'c> {
        borrowing(self, ty, &(Arc::new(storage) as Arc<dyn Storage>))
    }

    /// The memory into which [`Module::load_into`](crate::Module::load_into) put a constant's data.
    #[doc(hidden)]
    pub fn storage_of<S: Storage>(&self, constant: Attribute<'_>) -> Option<Arc<S>> {
        let data: Arc<dyn Any + Send + Sync> =
            self.borrowed().get(&constant.raw.ptr.addr())?.clone();
        data.downcast().ok()
    }
}

/// A copy of the data.
///
/// The C API gives it element by element, for some types only, and without saying whether it is
/// there or how long. Bytecode says all that, so this writes an op that holds only the attribute
/// and picks the blob out of the resource section.
pub(crate) fn blob(attribute: Attribute<'_>) -> Option<Vec<u8>> {
    let location = Location::wrap(mlir!(mlirLocationUnknownGet(attribute.owner())));
    let module = mlir!(mlirModuleCreateEmpty(location.raw));
    let holder = mlir!(mlirModuleGetOperation(module));
    mlir!(mlirOperationSetDiscardableAttributeByName(
        holder,
        string_ref("kerf.blob"),
        attribute.raw
    ));
    let mut bytecode =
        ffi::bytes(|sink, data| mlir!(mlirOperationWriteBytecode(holder, sink, data)));
    mlir!(mlirModuleDestroy(module));

    let range = Reader { bytes: &bytecode, at: MAGIC_BYTES }.find_blob()?;
    bytecode.truncate(range.end);
    bytecode.drain(..range.start);
    Some(bytecode)
}

struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl Reader<'_> {
    fn find_blob(mut self) -> Option<std::ops::Range<usize>> {
        let _version = self.number()?;
        while self.byte()? != 0 {} // the producer's name
        loop {
            let (section, length) = (self.byte()?, self.number()?);
            if section & IS_ALIGNED != 0 {
                let alignment = self.number()?;
                self.at = self.at.checked_next_multiple_of(alignment)?;
            }
            let end = self.at + length;
            if section & !IS_ALIGNED == RESOURCE_SECTION && length > 0 {
                let (_alignment, size) = (self.number()?, self.number()?);
                return Some(end.checked_sub(size)?..end).filter(|_| end <= self.bytes.len());
            }
            self.at = end;
        }
    }

    fn byte(&mut self) -> Option<u8> {
        self.at += 1;
        self.bytes.get(self.at - 1).copied()
    }

    /// A number whose first byte's trailing zeros count the bytes that follow.
    fn number(&mut self) -> Option<usize> {
        let first = self.byte()?;
        let more = first.trailing_zeros();
        let mut value = u128::from(first);
        for byte in 1..=more {
            value |= u128::from(self.byte()?) << (8 * byte);
        }
        usize::try_from(value >> (more + 1).min(8)).ok()
    }
}
