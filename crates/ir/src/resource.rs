//! Reads the data of a `dense_resource`.
//!
//! The C API gives it element by element, for some types only, and without saying whether it is
//! there or how long. Bytecode says all that, so this writes an op that holds only the attribute
//! and picks the blob out of the resource section.

use crate::ffi::{self, string_ref};
use crate::{Attribute, Location};

const MAGIC_BYTES: usize = 4;
const RESOURCE_SECTION: u8 = 5;
const IS_ALIGNED: u8 = 0x80;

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
