//! Memory, byte by byte, and strided views of it.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::budget::{Charge, repeated};
use super::{Budget, Element, Extents, Scalar, State, mask, shape};
use crate::fault::{Cause, Fault, Result, expect_inside};

/// Who may write and free an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    /// From `memref.alloc`, or donated: the only kind that may be freed.
    Heap,
    /// From `memref.alloca`, in the call at this depth.
    Stack {
        depth: usize,
    },
    /// An argument or a mutable global.
    Other,
    Constant,
}

#[derive(Debug)]
pub(crate) struct Allocation {
    pub owner: Owner,
    /// Whether it is read as several types, so that a float's exact bits would show.
    pub is_punned: Cell<bool>,
    /// `None` once freed.
    contents: RefCell<Option<Contents>>,
}

#[derive(Debug)]
struct Contents {
    bytes: Vec<(u8, State)>,
    /// The error bounds, real and waived, of the elements that have one, by their first byte.
    error_bound: FxHashMap<usize, (f32, half::bf16)>,
    _charge: Charge,
}

impl Allocation {
    /// Room for `count` undefined elements.
    pub fn new(count: i64, element: Element, owner: Owner, budget: &Budget) -> Result<Rc<Self>> {
        let _charge = budget.charge(count as u64, element.size() * size_of::<(u8, State)>())?;
        let length = (count as usize).saturating_mul(element.size());
        let bytes = repeated((0, State::Undefined), length)?;
        let contents = Contents { bytes, error_bound: FxHashMap::default(), _charge };
        Ok(Rc::new(Self {
            owner,
            is_punned: Cell::new(false),
            contents: RefCell::new(Some(contents)),
        }))
    }

    pub fn is_live(&self) -> bool {
        self.contents.borrow().is_some()
    }

    pub fn free(&self) -> Result<()> {
        if self.owner != Owner::Heap {
            return Err(Fault::undefined("this frees memory that `memref.alloc` did not give"));
        }
        self.contents.take().map(drop).ok_or_else(|| Fault::undefined("memory is freed twice"))
    }
}

/// A strided view. Each access is checked against both its shape and its allocation.
#[derive(Clone, Debug)]
pub(crate) struct MemRef {
    pub allocation: Rc<Allocation>,
    /// The byte that `offset` counts from, which `memref.view` moves.
    pub base: i64,
    pub element: Element,
    pub offset: i64,
    pub shape: Extents,
    pub strides: Extents,
}

impl MemRef {
    /// A dense view of new memory.
    pub fn allocate(
        shape: &[i64],
        element: Element,
        owner: Owner,
        budget: &Budget,
    ) -> Result<Self> {
        let allocation = Allocation::new(shape::count(shape)?, element, owner, budget)?;
        let strides = shape::dense_strides(shape);
        Ok(Self { allocation, base: 0, element, offset: 0, shape: shape.into(), strides })
    }

    /// The same memory under another layout.
    pub fn viewed(&self, offset: i64, shape: Extents, strides: Extents) -> Self {
        Self { allocation: self.allocation.clone(), offset, shape, strides, ..*self }
    }

    pub fn load(&self, index: &[i64]) -> Result<Scalar> {
        let contents = self.allocation.contents.borrow();
        let contents = contents.as_ref().ok_or_else(used_after_free)?;
        let range = self.bytes_of(index, contents)?;
        let (error_bound, waived) =
            contents.error_bound.get(&range.start).copied().unwrap_or_default();
        let (mut bits, mut state) = (0, State::Defined);
        for &(byte, byte_state) in contents.bytes[range].iter().rev() {
            bits = bits << 8 | u64::from(byte);
            state = state.max(byte_state);
        }
        let bits = if state == State::Defined { bits & mask(self.element.bits()) } else { 0 };
        Ok(Scalar { bits, error_bound, waived, state })
    }

    pub fn store(&self, index: &[i64], element: Scalar) -> Result<()> {
        if self.allocation.owner == Owner::Constant {
            return Err(Fault::undefined("this writes to read-only memory"));
        }
        if self.allocation.is_punned.get() && self.has_open_bits(element) {
            return Err(Fault::new(Cause::Unsettled, "the bits of a float depend on rounding"));
        }
        self.initialize(index, element)
    }

    /// Stores an element even in read-only memory.
    pub fn initialize(&self, index: &[i64], element: Scalar) -> Result<()> {
        let mut contents = self.allocation.contents.borrow_mut();
        let contents = contents.as_mut().ok_or_else(used_after_free)?;
        let range = self.bytes_of(index, contents)?;
        if element.error_bound > 0.0 || element.waived > half::bf16::ZERO {
            contents.error_bound.insert(range.start, (element.error_bound, element.waived));
        } else if !contents.error_bound.is_empty() {
            contents.error_bound.remove(&range.start);
        }
        for (slot, byte) in contents.bytes[range].iter_mut().zip(element.bits.to_le_bytes()) {
            *slot = (byte, element.state);
        }
        Ok(())
    }

    fn has_open_bits(&self, element: Scalar) -> bool {
        let is_nan = matches!(self.element, Element::Float(it) if it.decode(element.bits).is_nan());
        is_nan || element.error_bound > 0.0
    }

    fn bytes_of(&self, index: &[i64], contents: &Contents) -> Result<Range<usize>> {
        let mut position = self.offset;
        for (dimension, &index) in index.iter().enumerate() {
            expect_inside(index, self.shape[dimension], dimension)?;
            position = position.saturating_add(index.saturating_mul(self.strides[dimension]));
        }
        let (size, length) = (self.element.size(), contents.bytes.len());
        let start = position.saturating_mul(size as i64).saturating_add(self.base);
        match usize::try_from(start) {
            Ok(start) if start + size <= length => Ok(start..start + size),
            _ => Err(Fault::undefined(format!(
                "byte {start} is out of bounds for an allocation of {length} bytes"
            ))),
        }
    }
}

fn used_after_free() -> Fault {
    Fault::undefined("memory is used after it was freed")
}
