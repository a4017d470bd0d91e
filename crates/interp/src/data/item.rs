//! Elements that consist of several numbers: complex numbers, wide integers, and the vectors or
//! memrefs in a memref.
//!
//! Such an element is held as one [`Scalar`] that refers to its numbers, so ops that only move
//! elements need not know of it. Outside a run its numbers are further dimensions of its array.

use std::cell::RefCell;
use std::rc::Rc;

use kerf_ir::{Type, TypeKind};
use smallvec::SmallVec;

use super::{Array, Budget, Data, Element, Extents, Scalar, Storage, mask, shape};
use crate::fault::{Cause, Fault, Result, expect_shape};

/// The numbers of one element.
pub(crate) type Numbers = SmallVec<[Scalar; 4]>;

/// The type of the elements of a tensor, a vector or a memref, or that of a single value.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Item {
    pub number: Element,
    pub compound: Option<Rc<Compound>>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Compound {
    pub storage: Storage,
    pub shape: Extents,
    /// How many bits of the last number count. They are fewer only in a wide integer.
    pub last_bits: u32,
}

impl Item {
    pub fn of(ty: Type<'_>, vscale: i64) -> Result<Self> {
        Element::of(ty).map(Self::from).or_else(|unsupported| {
            let (ty, storage) = (ty.element(), Storage::of(ty.element(), vscale)?);
            let is_aggregate = ty.kind() == TypeKind::Other && ty.complex_part().is_none();
            let (grid, number) = storage.as_grid().filter(|_| !is_aggregate).ok_or(unsupported)?;
            let shape = if ty.is_vector() { shape::scaled(ty, vscale) } else { grid };
            let last_bits = ty.bits().map_or(64, |bits| (bits - 1) % 64 + 1);
            Ok(Self { number, compound: Some(Rc::new(Compound { storage, shape, last_bits })) })
        })
    }

    /// The same for a value that two runs are to agree on, which no address can.
    pub fn comparable(ty: Type<'_>, vscale: i64) -> Result<Self> {
        let element = ty.element();
        if element.is_memref()
            || element.kind() == TypeKind::Other && element.to_string().starts_with("!llvm.")
        {
            return Err(Fault::unsupported(format_args!("passing a `{ty}` in or out")));
        }
        Self::of(ty, vscale)
    }

    /// The shape of one element's numbers.
    pub fn shape(&self) -> &[i64] {
        self.compound.as_ref().map_or(&[], |compound| &compound.shape)
    }

    pub fn numbers(&self) -> usize {
        self.shape().iter().product::<i64>() as usize
    }

    /// The bytes that an element takes in a memref.
    pub fn size(&self) -> i64 {
        self.compound.as_ref().map_or(self.number.size() as i64, |compound| compound.storage.size())
    }

    /// The numbers that a value holds now.
    pub fn flatten(&self, data: &Data, budget: &Budget) -> Result<Rc<Array>> {
        let elements = data.snapshot(budget)?;
        if self.compound.is_none() {
            return Ok(elements);
        }
        let shape = [&elements.shape, self.shape()].concat();
        let mut numbers =
            elements.elements.iter().flat_map(|&it| budget.compounds.unpack(it, self.numbers()));
        Array::from_numbered(&shape, budget, |_| Ok(numbers.next().unwrap_or(Scalar::UNDEFINED)))
            .map(Rc::new)
    }

    /// The elements that have these numbers.
    pub fn unflatten(&self, numbers: &Rc<Array>, budget: &Budget) -> Result<Rc<Array>> {
        let Some(compound) = &self.compound else { return Ok(numbers.clone()) };
        let (outer, inner) =
            numbers.shape.split_at(numbers.shape.len().saturating_sub(compound.shape.len()));
        expect_shape("an element", inner, &compound.shape)?;
        let count = self.numbers();
        let element = |number: usize| {
            let mut parts = Numbers::from_slice(&numbers.elements[number * count..][..count]);
            parts[count - 1].bits &= mask(compound.last_bits);
            budget.compounds.pack(&parts)
        };
        Array::from_numbered(outer, budget, element).map(Rc::new)
    }
}

impl From<Element> for Item {
    fn from(number: Element) -> Self {
        Self { number, compound: None }
    }
}

/// The numbers of all compound elements that a run has made.
#[derive(Debug)]
pub(crate) struct Compounds {
    numbers: RefCell<Vec<Scalar>>,
    limit: usize,
}

impl Compounds {
    pub fn new(bytes: u64) -> Self {
        Self { numbers: RefCell::default(), limit: bytes as usize / size_of::<Scalar>() }
    }

    pub fn pack(&self, parts: &[Scalar]) -> Result<Scalar> {
        let mut numbers = self.numbers.borrow_mut();
        if numbers.len() + parts.len() > self.limit {
            return Err(Fault::new(Cause::Limit, "the memory is over its limit (--max-memory)"));
        }
        numbers.extend_from_slice(parts);
        Ok(Scalar::new((numbers.len() - parts.len()) as u64))
    }

    /// An element that is undefined, or may be anything, has only such numbers.
    pub fn unpack(&self, element: Scalar, count: usize) -> Numbers {
        let numbers = self.numbers.borrow();
        match numbers.get(element.bits as usize..).and_then(|rest| rest.get(..count)) {
            Some(parts) if element.is_defined() && element.error_bound == 0.0 => parts.into(),
            _ => Numbers::from_elem(Scalar { bits: 0, ..element }, count),
        }
    }
}
