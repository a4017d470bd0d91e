//! What a value of a program is while it is encoded.

use kerf_ir::{Op, Type, TypeKind};

use crate::term::{Bool, Format, Int, Range, Terms};

/// Why an op could not be encoded, or something about it not be shown.
#[derive(Clone)]
pub(crate) struct Gap<'a> {
    pub reason: String,
    pub op: Option<Op<'a>>,
    /// What had to hold, and may not.
    pub goal: Option<Bool<'a>>,
}

pub(crate) type Result<'a, T> = std::result::Result<T, Gap<'a>>;

impl<'a> Gap<'a> {
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), op: None, goal: None }
    }

    /// The op has no encoding, or none for its operands.
    pub fn not_covered() -> Self {
        Self::new("")
    }

    pub fn at(self, op: Op<'a>) -> Self {
        let uncovered =
            || format!("`{}` has changed, and the prover does not cover it here", op.name());
        let reason = if self.reason.is_empty() { uncovered() } else { self.reason };
        Self { reason, op: self.op.or(Some(op)), ..self }
    }
}

/// Gives up on an op unless `condition` holds.
pub(crate) fn cover<'a>(condition: bool) -> Result<'a, ()> {
    condition.then_some(()).ok_or_else(Gap::not_covered)
}

/// The type of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Integer(u32),
    Float(Format),
    /// Any other value. All that is known about it is whether it equals another.
    Other,
}

impl Kind {
    pub const INDEX: Self = Self::Integer(64);
    pub const FLAG: Self = Self::Integer(1);

    pub fn of(ty: Type<'_>) -> Self {
        let float = |exponent, fraction| Self::Float(Format { exponent, fraction });
        match ty.kind() {
            TypeKind::Index => Self::INDEX,
            TypeKind::Integer(bits @ 1..=64, _) => Self::Integer(bits),
            TypeKind::F16 => float(5, 10),
            TypeKind::BF16 => float(8, 7),
            TypeKind::F32 => float(8, 23),
            TypeKind::F64 => float(11, 52),
            _ => Self::Other,
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Integer(bits) => bits,
            Self::Float(format) => format.bits(),
            Self::Other => 64,
        }
    }

    pub fn range(self) -> Range {
        Range::signed(self.bits())
    }
}

/// A scalar, or an element of a tensor.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Number<'a> {
    pub kind: Kind,
    /// Its bits as a signed number, so that `true` is −1.
    pub value: Int<'a>,
    /// Whether it is neither undefined nor poison. No op treats those two differently.
    pub is_defined: Bool<'a>,
}

impl<'a> Number<'a> {
    pub fn new(kind: Kind, value: Int<'a>) -> Self {
        Self { kind, value, is_defined: value.terms.truth(true) }
    }

    pub fn index(value: Int<'a>) -> Self {
        Self::new(Kind::INDEX, value.wrap(64))
    }

    pub fn flag(holds: Bool<'a>) -> Self {
        Self::new(Kind::FLAG, holds.choose(-1, 0))
    }

    pub fn undefined(kind: Kind, terms: &'a Terms) -> Self {
        Self { kind, value: terms.number(0), is_defined: terms.truth(false) }
    }

    /// The same number, which is poison unless `condition` holds.
    pub fn provided(self, condition: Bool<'a>) -> Self {
        Self { is_defined: self.is_defined & condition, ..self }
    }

    pub fn choose(condition: Bool<'a>, yes: Self, no: Self) -> Self {
        let value = condition.choose(yes.value, no.value);
        Self { kind: yes.kind, value, is_defined: condition.either(yes.is_defined, no.is_defined) }
    }
}

/// A ranked tensor or a vector.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Tensor<'a> {
    pub kind: Kind,
    pub shape: Vec<Int<'a>>,
    /// The number of the function that gives its elements.
    pub elements: usize,
}

/// A strided view. Its numbers count elements.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct MemRef<'a> {
    pub memory: Memory<'a>,
    /// The address that `offset` counts from.
    pub base: Int<'a>,
    pub offset: Int<'a>,
    pub shape: Vec<Int<'a>>,
    pub strides: Vec<Int<'a>>,
    /// Whether it is an allocation itself, and so may be freed.
    pub is_whole: bool,
    /// Whether its memory exists. A caller may pass any memref that the function does not access.
    pub is_valid: Bool<'a>,
}

impl<'a> MemRef<'a> {
    /// All of a dense buffer.
    pub fn dense(memory: Memory<'a>, shape: Vec<Int<'a>>, terms: &'a Terms) -> Self {
        let (zero, strides) = (terms.number(0), dense_strides(&shape));
        Self {
            memory,
            base: zero,
            offset: zero,
            shape,
            strides,
            is_whole: true,
            is_valid: terms.truth(true),
        }
    }

    pub fn address(&self, index: &[Int<'a>]) -> Int<'a> {
        position(self.base + self.offset, index, &self.strides)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Memory<'a> {
    /// The number of a buffer of the [`World`].
    Buffer(usize),
    /// What a constant global holds at each address.
    Constant(Tensor<'a>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    /// All arguments and globals of one element type lie in such a buffer, and may overlap there.
    Caller,
    /// An argument that is promised to lie apart from all others.
    Argument,
    Heap,
    Stack,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Buffer<'a> {
    pub owner: Owner,
    pub is_alive: Bool<'a>,
    /// The element at each address.
    pub contents: Tensor<'a>,
}

/// All that an op with side effects may read and change.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct World<'a> {
    pub buffers: Vec<Buffer<'a>>,
    /// Stands for the ops without an encoding that have run so far, with all that they were given.
    pub history: Int<'a>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Data<'a> {
    Number(Number<'a>),
    Tensor(Tensor<'a>),
    MemRef(MemRef<'a>),
    World(World<'a>),
}

macro_rules! variants {
    ($($variant:ident $method:ident),*) => {$(
        impl<'a> From<$variant<'a>> for Data<'a> {
            fn from(data: $variant<'a>) -> Self {
                Self::$variant(data)
            }
        }

        impl<'a> Data<'a> {
            pub fn $method(&self) -> Result<'a, $variant<'a>> {
                if let Self::$variant(data) = self { Ok(data.to_owned()) } else { Err(Gap::not_covered()) }
            }
        }
    )*};
}

variants!(Number number, Tensor tensor, MemRef memref, World world);

impl<'a> Data<'a> {
    pub fn shape(&self) -> Result<'a, &[Int<'a>]> {
        match self {
            Self::Tensor(Tensor { shape, .. }) | Self::MemRef(MemRef { shape, .. }) => Ok(shape),
            _ => Err(Gap::not_covered()),
        }
    }
}

/// Whether values of this type are a [`Tensor`].
pub(crate) fn is_grid(ty: Type<'_>) -> bool {
    ty.rank().is_some() && (ty.is_tensor() || ty.is_vector() && !ty.has_scalable_axis())
}

/// The strides of row-major order.
pub(crate) fn dense_strides<'a>(shape: &[Int<'a>]) -> Vec<Int<'a>> {
    (0..shape.len()).map(|axis| shape[axis].terms.product(&shape[axis + 1..])).collect()
}

/// `start`, plus each coordinate times its stride.
pub(crate) fn position<'a>(start: Int<'a>, index: &[Int<'a>], strides: &[Int<'a>]) -> Int<'a> {
    index.iter().zip(strides).fold(start, |sum, (&at, &stride)| sum + at * stride)
}

/// The index of the element with this row-major number.
pub(crate) fn coordinates<'a>(mut number: Int<'a>, shape: &[Int<'a>]) -> Vec<Int<'a>> {
    let mut index = Vec::new();
    for &extent in shape.iter().skip(1).rev() {
        index.insert(0, number.remainder(extent));
        number = number.quotient(extent);
    }
    index.splice(0..0, shape.first().map(|_| number));
    index
}
