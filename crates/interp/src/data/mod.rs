//! What SSA values hold while a program runs.

mod address;
pub(crate) mod affine;
mod allocation;
mod array;
mod budget;
mod element;
mod format;
mod item;
mod memref;
mod quantized;
mod races;
pub(crate) mod shape;
mod storage;

use std::rc::Rc;

use half::bf16;

pub(crate) use address::Addresses;
pub(crate) use allocation::{Allocation, Owner, regrouped};
pub(crate) use array::Array;
pub(crate) use budget::Budget;
pub(crate) use element::{Element, mask, signed};
pub(crate) use format::{Format, Rounding};
pub(crate) use item::{Compound, Item, Numbers};
pub(crate) use memref::{Blueprint, MemRef};
pub(crate) use quantized::Quantized;
pub(crate) use shape::{Extents, StaticShape};
pub(crate) use storage::Storage;

use crate::fault::{Cause, Fault, Result};

/// Whether an element has a value. Arithmetic gives the greatest state of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum State {
    Defined,
    /// Never written, like an element of `tensor.empty`.
    Undefined,
    /// The result of an op whose promise, such as `nsw`, did not hold.
    Poison,
}

/// One number of any type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scalar {
    /// Zero-extended, and zero unless the state is defined.
    pub bits: u64,
    /// How far a correct compiler's value may lie from this one; see `scalar::error_bound`.
    pub error_bound: f32,
    /// For an exact sum, the error bound that it has once it is part of one that is not exact.
    /// A run that tracks no bounds may keep a number of `origin` here.
    pub waived: bf16,
    pub state: State,
}

impl Scalar {
    pub const UNDEFINED: Self =
        Self { bits: 0, error_bound: 0.0, waived: bf16::ZERO, state: State::Undefined };
    pub const POISON: Self = Self { state: State::Poison, ..Self::UNDEFINED };

    pub fn new(bits: u64) -> Self {
        Self { bits, state: State::Defined, ..Self::UNDEFINED }
    }

    pub fn is_defined(self) -> bool {
        self.state == State::Defined
    }

    /// The bits of a value that decides what the program does next.
    #[inline]
    pub fn decisive(self, role: &str) -> Result<u64> {
        match self.state {
            State::Defined if self.error_bound == 0.0 => Ok(self.bits),
            State::Defined => {
                Err(Fault::new(Cause::Unsettled, format!("{role} depends on rounding")))
            }
            State::Undefined => Err(Fault::undefined(format!("{role} is undefined"))),
            State::Poison => Err(Fault::undefined(format!("{role} is poison"))),
        }
    }
}

/// The contents of an SSA value.
#[derive(Clone, Debug)]
pub(crate) enum Data {
    Scalar(Scalar),
    /// A tensor, a vector, or the numbers of an LLVM array or struct in a row.
    Array(Rc<Array>),
    MemRef(Rc<MemRef>),
}

/// The operands or results of an op.
pub(crate) type Values = smallvec::SmallVec<[Data; 4]>;

impl Data {
    #[inline]
    pub fn scalar(&self) -> Result<Scalar> {
        match self {
            Self::Scalar(scalar) => Ok(*scalar),
            _ => Err(Fault::unsupported("a shaped value in place of a number")),
        }
    }

    pub fn array(&self) -> Result<&Array> {
        match self {
            Self::Array(array) => Ok(array),
            _ => Err(Fault::unsupported("this op on anything but tensors or vectors")),
        }
    }

    /// The one element of a scalar, or those of an array. A memref holds none itself.
    pub fn elements(&self) -> &[Scalar] {
        match self {
            Self::Scalar(scalar) => std::slice::from_ref(scalar),
            Self::Array(array) => &array.elements,
            Self::MemRef(_) => &[],
        }
    }

    /// The array to write to, which is copied first if another value shares it.
    pub fn array_mut(&mut self, budget: &Budget) -> Result<&mut Array> {
        if !matches!(self, Self::Array(array) if Rc::strong_count(array) == 1) {
            *self = self.array()?.copy(budget)?.into();
        }
        let Self::Array(array) = self else { unreachable!("it was just made an array") };
        Ok(Rc::get_mut(array).expect("nothing shares it"))
    }

    pub fn memref(&self) -> Result<&MemRef> {
        match self {
            Self::MemRef(memref) => Ok(memref),
            _ => Err(Fault::unsupported("this op on anything but memrefs")),
        }
    }

    /// A memref whose layout is its offset and strides.
    pub fn strided(&self) -> Result<&MemRef> {
        let memref = self.memref()?;
        memref
            .map
            .is_none()
            .then_some(memref)
            .ok_or_else(|| Fault::unsupported("this op on such a layout"))
    }

    /// An `index` that serves as a coordinate, a size or a bound.
    #[inline]
    pub fn index(&self) -> Result<i64> {
        Ok(self.scalar()?.decisive("an index or size")? as i64)
    }

    pub fn condition(&self) -> Result<bool> {
        Ok(self.scalar()?.decisive("the condition")? != 0)
    }

    /// The extents; a scalar has none.
    pub fn shape(&self) -> &[i64] {
        match self {
            Self::Scalar(_) => &[],
            Self::Array(array) => &array.shape,
            Self::MemRef(memref) => &memref.shape,
        }
    }

    #[inline]
    pub fn read(&self, index: &[i64]) -> Result<Scalar> {
        match self {
            Self::Scalar(scalar) => Ok(*scalar),
            Self::Array(array) => array.get(index),
            Self::MemRef(memref) => memref.load(index),
        }
    }

    /// Changes this tensor alone, or the memory that this memref points to.
    #[inline]
    pub fn write(&mut self, index: &[i64], element: Scalar, budget: &Budget) -> Result<()> {
        match self {
            Self::MemRef(memref) => memref.store(index, element),
            _ => self.array_mut(budget)?.set(index, element),
        }
    }

    /// The elements as they are now.
    pub fn snapshot(&self, budget: &Budget) -> Result<Rc<Array>> {
        match self {
            Self::Array(array) => Ok(array.clone()),
            _ => Array::from_fn(self.shape(), budget, |index| self.read(index)).map(Rc::new),
        }
    }
}

impl From<Scalar> for Data {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl From<i64> for Data {
    fn from(index: i64) -> Self {
        Self::Scalar(Scalar::new(index as u64))
    }
}

impl From<Array> for Data {
    fn from(array: Array) -> Self {
        Self::Array(Rc::new(array))
    }
}

impl From<MemRef> for Data {
    fn from(memref: MemRef) -> Self {
        Self::MemRef(Rc::new(memref))
    }
}
