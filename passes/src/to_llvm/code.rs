//! A cursor that appends LLVM-dialect ops to a function, folding integer constants on the way.

use std::cell::{Cell, RefCell};

use kerf_dialect::Symbol;
use kerf_dialect::arith::{Compare, FloatCompare};
use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Builder, Context, Location, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::blocks::Blocks;
use super::types::{element_bytes, lanes};

/// The functions and tables at the start of the runtime's context, in order.
#[derive(Clone, Copy)]
pub(super) enum Service {
    Allocate,
    Release,
    Parallel,
    Fail,
    Contract,
    Constants,
}

pub(super) struct Code<'m> {
    pub function: Op<'m>,
    pub i1: Type<'m>,
    pub i32: Type<'m>,
    pub i64: Type<'m>,
    pub pointer: Type<'m>,
    /// Whether the function has a loop, and so is worth optimizing.
    pub has_loop: Cell<bool>,
    /// Constants and stack slots go before this, the entry block's branch.
    prologue_end: Op<'m>,
    pub blocks: Blocks<'m>,
    location: Cell<Location<'m>>,
    constants: RefCell<FxHashMap<Attribute<'m>, Value<'m>>>,
    known: RefCell<FxHashMap<Value<'m>, i64>>,
}

/// Creates an `llvm.func` without a body.
pub(super) fn declare<'m>(builder: Builder<'m>, name: &str, signature: &str) -> Op<'m> {
    let context = builder.context();
    let ty = Type::parse(context, &format!("!llvm.func<{signature}>")).expect("a function type");
    *llvm::NewFunc { symbol: name, ty }.build(builder)
}

impl<'m> Code<'m> {
    /// Starts a function that returns a status and takes pointers, the first of them the runtime's
    /// context, and then integers.
    pub fn new(builder: Builder<'m>, name: &str, pointers: usize, integers: usize) -> Self {
        let context = builder.context();
        let pointer = Type::parse(context, "!llvm.ptr").expect("the LLVM dialect is loaded");
        let i64 = Type::int(context, 64);
        let spelled = [vec!["ptr"; pointers], vec!["i64"; integers]].concat().join(", ");
        let function = declare(builder, name, &format!("i32 ({spelled})"));
        function.set_attribute("no_unwind", Attribute::unit(context));
        let parameters = [vec![pointer; pointers], vec![i64; integers]].concat();
        let entry = function.region(0).add_block(&parameters);
        let first = function.region(0).add_block(&[]);
        Self {
            function,
            i1: Type::int(context, 1),
            i32: Type::int(context, 32),
            i64,
            pointer,
            has_loop: Cell::new(false),
            prologue_end: *llvm::NewBranch { targets: [first], arguments: &[] }
                .build(Builder::at_end(entry)),
            blocks: Blocks::starting_with(first),
            location: Cell::new(builder.location()),
            constants: RefCell::default(),
            known: RefCell::default(),
        }
    }

    pub fn context(&self) -> &'m Context {
        self.function.context()
    }

    pub fn parameter(&self, index: usize) -> Value<'m> {
        self.function.body().argument(index)
    }

    pub fn location(&self) -> Location<'m> {
        self.location.get()
    }

    /// Begins the code for `source`.
    pub fn start_op(&self, source: Op<'m>) {
        self.location.set(source.location());
        self.end_long_block();
    }

    /// A conversion, unless `value` has the type already.
    pub fn convert(&self, opcode: Opcode, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
        if value.ty() == ty { value } else { self.builder().convert(opcode, value, ty) }
    }

    pub fn bitcast(&self, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
        self.convert(Opcode::LlvmBitcast, value, ty)
    }

    /// Integers at another width.
    pub fn resize(&self, value: Value<'m>, ty: Type<'m>, signed: bool) -> Value<'m> {
        let opcode = match value.ty().element().bits() > ty.element().bits() {
            true => Opcode::LlvmTrunc,
            false if signed => Opcode::LlvmSExt,
            false => Opcode::LlvmZExt,
        };
        self.convert(opcode, value, ty)
    }

    // Constants.

    fn intern(&self, value: Attribute<'m>, ty: Type<'m>) -> Value<'m> {
        *self.constants.borrow_mut().entry(value).or_insert_with(|| {
            let builder = Builder::before(self.prologue_end);
            let constant = llvm::NewConstant { number: value, ty }.value(builder);
            self.known.borrow_mut().extend(value.as_int().map(|known| (constant, known)));
            constant
        })
    }

    /// A number, or a vector of it, from its bits.
    pub fn int(&self, ty: Type<'m>, bits: i64) -> Value<'m> {
        match ty.is_int_or_index() {
            true => self.intern(Attribute::int(ty, bits), ty),
            false => self.lanes_of(ty, &[bits as u64]),
        }
    }

    pub fn index(&self, value: i64) -> Value<'m> {
        self.int(self.i64, value)
    }

    /// An `f32` or `f64`, or a vector of it.
    pub fn float(&self, ty: Type<'m>, value: f64) -> Value<'m> {
        let is_single = ty.element().bits() == Some(32);
        self.lanes_of(
            ty,
            &[if is_single { (value as f32).to_bits().into() } else { value.to_bits() }],
        )
    }

    /// A constant from the bits of each lane, or of all.
    pub fn lanes_of(&self, ty: Type<'m>, bits: &[u64]) -> Value<'m> {
        match lanes(ty) {
            Some(_) => self.intern(Attribute::dense(ty, bits), ty),
            None => self.intern(Attribute::from_bits(ty, bits[0]), ty),
        }
    }

    /// The machine form of a constant of the source.
    pub fn constant_from(&self, value: Attribute<'m>) -> Value<'m> {
        let ty = self.lower_type(value.ty().expect("a constant has a type"));
        match (value.to_bits(), value.elements()) {
            (Some(bits), _) => self.int(ty, bits as i64),
            (_, Some(all)) => {
                self.lanes_of(ty, &(0..all.len()).map(|lane| all.bits(lane)).collect::<Vec<_>>())
            }
            _ => self.poison(ty),
        }
    }

    pub fn poison(&self, ty: Type<'m>) -> Value<'m> {
        llvm::NewPoison { ty }.value(self.builder())
    }

    /// The integer that `value` is known to be; `true` is -1.
    pub fn known(&self, value: Value<'m>) -> Option<i64> {
        self.known.borrow().get(&value).copied()
    }

    // Integers.

    fn fold(
        &self,
        opcode: Opcode,
        (a, b): (Value<'m>, Value<'m>),
        identity: i64,
        apply: fn(i64, i64) -> i64,
    ) -> Value<'m> {
        match (self.known(a), self.known(b)) {
            (Some(x), Some(y)) => self.int(a.ty(), apply(x, y)),
            (_, Some(y)) if y == identity => a,
            (Some(x), _) if x == identity && opcode != Opcode::LlvmSub => b,
            _ => self.apply(opcode, &[a, b]),
        }
    }

    pub fn add(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        self.fold(Opcode::LlvmAdd, (a, b), 0, i64::wrapping_add)
    }

    pub fn sub(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        self.fold(Opcode::LlvmSub, (a, b), 0, i64::wrapping_sub)
    }

    pub fn mul(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        let zero = [a, b].into_iter().find(|&factor| self.known(factor) == Some(0));
        zero.unwrap_or_else(|| self.fold(Opcode::LlvmMul, (a, b), 1, i64::wrapping_mul))
    }

    pub fn and(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        let zero = [a, b].into_iter().find(|&mask| self.known(mask) == Some(0));
        zero.unwrap_or_else(|| self.fold(Opcode::LlvmAnd, (a, b), -1, |x, y| x & y))
    }

    pub fn or(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        self.fold(Opcode::LlvmOr, (a, b), 0, |x, y| x | y)
    }

    pub fn xor(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        self.fold(Opcode::LlvmXor, (a, b), 0, |x, y| x ^ y)
    }

    /// `a * b`, and whether that overflows.
    pub fn mul_checked(&self, a: Value<'m>, b: Value<'m>) -> (Value<'m>, Value<'m>) {
        let overflows = match (self.known(a), self.known(b)) {
            (Some(x), Some(y)) => Some(x.checked_mul(y).is_none()),
            (Some(0 | 1), _) | (_, Some(0 | 1)) => Some(false),
            _ => None,
        };
        if let Some(overflows) = overflows {
            return (self.mul(a, b), self.truth(overflows));
        }
        let pair = Type::parse(self.context(), "!llvm.struct<(i64, i1)>").expect("a struct type");
        let container = llvm::NewCheckedMul { lhs: a, rhs: b, ty: pair }.value(self.builder());
        let field =
            |at, ty| llvm::NewExtractValue { container, position: &[at], ty }.value(self.builder());
        (field(0, self.i64), field(1, self.i1))
    }

    pub fn truth(&self, holds: bool) -> Value<'m> {
        self.int(self.i1, holds.into())
    }

    pub fn compare(&self, a: Value<'m>, how: Compare, b: Value<'m>) -> Value<'m> {
        match (self.known(a), self.known(b)) {
            (Some(x), Some(y)) => self.truth(how.holds(x, y)),
            _ if a == b && !a.ty().is_vector() => self.truth(how.holds(0, 0)),
            _ => llvm::NewICmp { lhs: a, predicate: how, rhs: b }.value(self.builder()),
        }
    }

    pub fn compare_floats(&self, a: Value<'m>, how: FloatCompare, b: Value<'m>) -> Value<'m> {
        llvm::NewFCmp { lhs: a, predicate: how, rhs: b }.value(self.builder())
    }

    pub fn select(&self, condition: Value<'m>, yes: Value<'m>, no: Value<'m>) -> Value<'m> {
        match self.known(condition) {
            Some(0) => no,
            Some(_) => yes,
            None => llvm::NewSelect { condition, if_true: yes, if_false: no }.value(self.builder()),
        }
    }

    // Memory and calls.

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

    /// A field of the runtime's context.
    pub fn service(&self, service: Service) -> Value<'m> {
        self.load(self.word(self.parameter(0), service as usize), self.pointer)
    }

    /// Calls the runtime, with the context before `arguments`.
    pub fn request(
        &self,
        service: Service,
        arguments: &[Value<'m>],
        results: &[Type<'m>],
    ) -> Op<'m> {
        self.call(None, &[&[self.service(service), self.parameter(0)], arguments].concat(), results)
    }
}

impl<'m> Instructions<'m> for &Code<'m> {
    fn builder(self) -> Builder<'m> {
        Builder::at_end(self.blocks.next_op()).located(self.location())
    }
}

pub(super) fn words_in(ty: Type<'_>) -> usize {
    (lanes(ty).unwrap_or(1) * element_bytes(ty) as usize).div_ceil(8)
}
