//! A cursor that appends LLVM-dialect ops to a function, and keeps its constants.
//! `integers`, `words` and `blocks` add arithmetic, memory and calls, and branches.

use std::cell::{Cell, RefCell};

use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Builder, Context, Location, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::blocks::Blocks;
use super::types::lanes;

pub(super) struct Code<'m> {
    pub function: Op<'m>,
    pub i1: Type<'m>,
    pub i32: Type<'m>,
    pub i64: Type<'m>,
    pub pointer: Type<'m>,
    /// Whether the function has a loop, and so is worth optimizing.
    pub has_loop: Cell<bool>,
    /// Constants and stack slots go before this, the entry block's branch.
    pub prologue_end: Op<'m>,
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
}

impl<'m> Instructions<'m> for &Code<'m> {
    fn builder(self) -> Builder<'m> {
        Builder::at_end(self.blocks.next_op()).located(self.location())
    }
}
