//! A cursor that appends LLVM-dialect ops to a function, folding integer constants on the way.

use std::cell::{Cell, RefCell};

use kerf_ir::{Attribute, Builder, Context, Location, Op, OpBuilder, Type, Value};
use rustc_hash::FxHashMap;

use super::blocks::Blocks;
use super::types::{element_bytes, lanes};
use crate::scalar::{Compare, FloatCompare};

/// In `rawConstantIndices`: the index is an operand.
const DYNAMIC_INDEX: i32 = i32::MIN;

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
    builder
        .op("llvm.func")
        .attribute("sym_name", Attribute::string(context, name))
        .attribute("function_type", Attribute::of_type(ty))
        .regions(1)
        .build()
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
            prologue_end: Builder::at_end(entry).op("llvm.br").successors(&[first]).build(),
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

    pub fn op<'n>(&self, name: &'n str) -> OpBuilder<'m, 'n> {
        Builder::at_end(self.blocks.next_op()).located(self.location()).op(name)
    }

    /// An op whose result has the type of its first operand.
    pub fn same(&self, name: &str, operands: &[Value<'m>]) -> Value<'m> {
        self.op(name).operands(operands).value(operands[0].ty())
    }

    /// A conversion, unless `value` has the type already.
    pub fn convert(&self, name: &str, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
        if value.ty() == ty { value } else { self.op(name).operands(&[value]).value(ty) }
    }

    pub fn bitcast(&self, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
        self.convert("llvm.bitcast", value, ty)
    }

    /// Integers at another width.
    pub fn resize(&self, value: Value<'m>, ty: Type<'m>, signed: bool) -> Value<'m> {
        let name = match value.ty().element().bits() > ty.element().bits() {
            true => "llvm.trunc",
            false if signed => "llvm.sext",
            false => "llvm.zext",
        };
        self.convert(name, value, ty)
    }

    // Constants.

    fn intern(&self, value: Attribute<'m>, ty: Type<'m>) -> Value<'m> {
        *self.constants.borrow_mut().entry(value).or_insert_with(|| {
            let builder = Builder::before(self.prologue_end);
            let constant = builder.op("llvm.mlir.constant").attribute("value", value).value(ty);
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
        self.op("llvm.mlir.poison").value(ty)
    }

    /// The integer that `value` is known to be; `true` is -1.
    pub fn known(&self, value: Value<'m>) -> Option<i64> {
        self.known.borrow().get(&value).copied()
    }

    // Integers.

    fn fold(
        &self,
        name: &str,
        (a, b): (Value<'m>, Value<'m>),
        identity: i64,
        apply: fn(i64, i64) -> i64,
    ) -> Value<'m> {
        match (self.known(a), self.known(b)) {
            (Some(x), Some(y)) => self.int(a.ty(), apply(x, y)),
            (_, Some(y)) if y == identity => a,
            (Some(x), _) if x == identity && name != "llvm.sub" => b,
            _ => self.same(name, &[a, b]),
        }
    }

    pub fn add(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        self.fold("llvm.add", (a, b), 0, i64::wrapping_add)
    }

    pub fn sub(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        self.fold("llvm.sub", (a, b), 0, i64::wrapping_sub)
    }

    pub fn mul(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        let zero = [a, b].into_iter().find(|&factor| self.known(factor) == Some(0));
        zero.unwrap_or_else(|| self.fold("llvm.mul", (a, b), 1, i64::wrapping_mul))
    }

    pub fn and(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        let zero = [a, b].into_iter().find(|&mask| self.known(mask) == Some(0));
        zero.unwrap_or_else(|| self.fold("llvm.and", (a, b), -1, |x, y| x & y))
    }

    pub fn or(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        self.fold("llvm.or", (a, b), 0, |x, y| x | y)
    }

    pub fn xor(&self, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        self.fold("llvm.xor", (a, b), 0, |x, y| x ^ y)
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
        let both = self.op("llvm.intr.smul.with.overflow").operands(&[a, b]).value(pair);
        let field = |at| self.op("llvm.extractvalue").operands(&[both]).ints("position", &[at]);
        (field(0).value(self.i64), field(1).value(self.i1))
    }

    pub fn truth(&self, holds: bool) -> Value<'m> {
        self.int(self.i1, holds.into())
    }

    pub fn compare(&self, a: Value<'m>, how: Compare, b: Value<'m>) -> Value<'m> {
        match (self.known(a), self.known(b)) {
            (Some(x), Some(y)) => self.truth(how.holds(x, y)),
            _ if a == b && !a.ty().is_vector() => self.truth(how.holds(0, 0)),
            _ => self.comparison("llvm.icmp", how as i64, a, b),
        }
    }

    pub fn compare_floats(&self, a: Value<'m>, how: FloatCompare, b: Value<'m>) -> Value<'m> {
        self.comparison("llvm.fcmp", how as i64, a, b)
    }

    /// `llvm.icmp` or `llvm.fcmp`, whose predicates are numbered as `arith`'s are.
    pub fn comparison(&self, name: &str, predicate: i64, a: Value<'m>, b: Value<'m>) -> Value<'m> {
        let predicate = Attribute::int(self.i64, predicate);
        self.op(name)
            .operands(&[a, b])
            .attribute("predicate", predicate)
            .value(self.ints_like(a.ty(), 1))
    }

    pub fn select(&self, condition: Value<'m>, yes: Value<'m>, no: Value<'m>) -> Value<'m> {
        match self.known(condition) {
            Some(0) => no,
            Some(_) => yes,
            None => self.op("llvm.select").operands(&[condition, yes, no]).value(yes.ty()),
        }
    }

    // Memory and calls.

    /// The address `count` elements of type `element` after `address`.
    pub fn advance(&self, address: Value<'m>, count: Value<'m>, element: Type<'m>) -> Value<'m> {
        if self.known(count) == Some(0) {
            return address;
        }
        self.op("llvm.getelementptr")
            .operands(&[address, count])
            .attribute("elem_type", Attribute::of_type(element))
            .attribute("rawConstantIndices", Attribute::i32_array(self.context(), &[DYNAMIC_INDEX]))
            .value(self.pointer)
    }

    /// The address of 8-byte word number `index`.
    pub fn word(&self, address: Value<'m>, index: usize) -> Value<'m> {
        self.advance(address, self.index(index as i64), self.i64)
    }

    pub fn load(&self, address: Value<'m>, ty: Type<'m>) -> Value<'m> {
        let alignment = Attribute::int(self.i64, element_bytes(ty));
        self.op("llvm.load").operands(&[address]).attribute("alignment", alignment).value(ty)
    }

    pub fn store(&self, address: Value<'m>, value: Value<'m>) -> Op<'m> {
        let alignment = Attribute::int(self.i64, element_bytes(value.ty()));
        self.op("llvm.store").operands(&[value, address]).attribute("alignment", alignment).build()
    }

    /// Room for `words` 8-byte words in the function's frame.
    pub fn stack(&self, words: usize, alignment: i64) -> Value<'m> {
        Builder::before(self.prologue_end)
            .op("llvm.alloca")
            .operands(&[self.index(words.max(1) as i64)])
            .attribute("elem_type", Attribute::of_type(self.i64))
            .attribute("alignment", Attribute::int(self.i64, alignment))
            .value(self.pointer)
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
        let callee = name.map(|name| ("callee", Attribute::symbol(self.context(), name)));
        self.op("llvm.call")
            .group(operands)
            .group(&[])
            .attribute("op_bundle_sizes", Attribute::i32_array(self.context(), &[]))
            .attributes(callee.as_slice())
            .results(results)
            .build()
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

pub(super) fn words_in(ty: Type<'_>) -> usize {
    (lanes(ty).unwrap_or(1) * element_bytes(ty) as usize).div_ceil(8)
}
