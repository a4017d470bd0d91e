//! Loads, stores and calls. Values pass between functions in 8-byte words of memory.

use std::mem::offset_of;

use kerf_dialect::Symbol;
use kerf_dialect::prelude::*;
use kerf_ir::{Builder, Op, Type, Value};
use kerf_kernel_rt::abi::Context;

use super::code::Code;
use super::types::{element_bytes, lanes};

impl<'m> Code<'m> {
    /// The address `count` elements of type `element` after `address`.
    pub fn advance(&self, address: Value<'m>, count: Value<'m>, element: Type<'m>) -> Value<'m> {
        if self.known(count) == Some(0) {
            return address;
        }
        let (indices, constants) = (&[count], &[llvm::DYNAMIC_INDEX]);
        llvm::NewElementPointer { base: address, indices, constants, element }.value(self.builder())
    }

    /// The address of 8-byte word number `index`.
    pub fn word(&self, address: Value<'m>, index: usize) -> Value<'m> {
        self.advance(address, self.index(index as i64), self.i64)
    }

    pub fn load(&self, address: Value<'m>, ty: Type<'m>) -> Value<'m> {
        llvm::NewLoad { address, alignment: element_bytes(ty), ty }.value(self.builder())
    }

    pub fn store(&self, address: Value<'m>, value: Value<'m>) {
        self.store_with(address, value, false);
    }

    pub fn store_with(&self, address: Value<'m>, value: Value<'m>, is_nontemporal: bool) {
        let alignment = element_bytes(value.ty());
        llvm::NewStore { value, address, alignment, is_nontemporal }.build(self.builder());
    }

    /// Room for `words` 8-byte words in the function's frame.
    pub fn stack(&self, words: usize, alignment: i64) -> Value<'m> {
        let count = self.index(words.max(1) as i64);
        llvm::NewAlloca { count, element: self.i64, alignment, ty: self.pointer }
            .value(Builder::before(self.prologue_end))
    }

    /// Stores `values` one after another, each from the start of a word.
    pub fn write_words(&self, address: Value<'m>, values: &[Value<'m>]) {
        let mut next = 0;
        for &value in values {
            let stored = match value.ty() == self.pointer {
                true => value,
                false => self.resize(value, self.storage_type(value.ty()), false),
            };
            self.store(self.word(address, next), stored);
            next += words_in(value.ty());
        }
    }

    /// Undoes [`Self::write_words`].
    pub fn read_words(&self, address: Value<'m>, types: &[Type<'m>]) -> Vec<Value<'m>> {
        let mut next = 0;
        let mut read = |&ty: &Type<'m>| {
            let stored = if ty == self.pointer { ty } else { self.storage_type(ty) };
            let value = self.load(self.word(address, next), stored);
            next += words_in(ty);
            self.resize(value, ty, false)
        };
        types.iter().map(&mut read).collect()
    }

    /// Puts `values` on the stack, and gives their address.
    pub fn spill(&self, values: &[Value<'m>]) -> Value<'m> {
        let address = self.stack(values.iter().map(|value| words_in(value.ty())).sum(), 8);
        self.write_words(address, values);
        address
    }

    /// Calls a function by name, or else through the first operand.
    pub fn call(&self, name: Option<&str>, operands: &[Value<'m>], results: &[Type<'m>]) -> Op<'m> {
        let (callee, arguments) = (name.map(Symbol), operands);
        *llvm::NewCall { callee, arguments, bundled: &[], bundle_sizes: &[], types: results }
            .build(self.builder())
    }

    /// The field at this byte offset in the runtime's context.
    fn context_field(&self, offset: usize) -> Value<'m> {
        self.load(self.word(self.parameter(0), offset / 8), self.pointer)
    }

    /// Calls the function at this byte offset in the runtime's context, which it takes first.
    pub fn call_runtime(
        &self,
        offset: usize,
        arguments: &[Value<'m>],
        results: &[Type<'m>],
    ) -> Op<'m> {
        self.call(
            None,
            &[&[self.context_field(offset), self.parameter(0)], arguments].concat(),
            results,
        )
    }

    /// Entry `number` of the context's table of constants.
    pub fn constant_address(&self, number: usize) -> Value<'m> {
        let table = self.context_field(offset_of!(Context, constants));
        self.load(self.word(table, number), self.pointer)
    }
}

/// The words that a number or a vector takes.
pub(super) fn words_in(ty: Type<'_>) -> usize {
    (lanes(ty).unwrap_or(1) * element_bytes(ty) as usize).div_ceil(8)
}
