//! Memory, byte by byte. Every access is checked.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use half::bf16;
use rustc_hash::FxHashMap;

use super::budget::{Charge, repeated};
use super::item::{Compounds, Numbers};
use super::races::Races;
use super::{Budget, Element, Scalar, State, Storage, mask};
use crate::fault::{Cause, Fault, Result};

/// Who may write and free an allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Owner {
    /// From `memref.alloc` or `malloc`, or donated.
    Heap,
    /// The caller's. It may be freed, but the caller would notice.
    Argument,
    /// From an `alloca`, in the frame at this depth.
    Stack {
        depth: usize,
    },
    /// A mutable global, or the buffer of a tensor.
    Other,
    Constant,
}

#[derive(Debug)]
pub(crate) struct Allocation {
    pub owner: Owner,
    /// Whether it is read as several types, so that a float's exact bits would show.
    pub is_punned: Cell<bool>,
    /// Whether a compiler may make it share another's memory, as it may with a clone.
    pub may_be_alias: Cell<bool>,
    /// Zero until something asks for it.
    pub(super) address: Cell<u64>,
    pub(super) compounds: Rc<Compounds>,
    races: Rc<Races>,
    /// When a parallel loop last changed each number, by its first byte.
    changes: RefCell<FxHashMap<usize, u64>>,
    /// `None` once freed.
    contents: RefCell<Option<Contents>>,
}

#[derive(Debug)]
struct Contents {
    bytes: Vec<u8>,
    states: Vec<State>,
    /// The error bounds, real and waived, of the numbers that have one, by their first byte.
    bounds: FxHashMap<usize, (f32, bf16)>,
    _charge: Charge,
}

impl Allocation {
    /// So many undefined bytes.
    pub fn new(bytes: i64, owner: Owner, budget: &Budget) -> Result<Rc<Self>> {
        let _charge = budget.charge(bytes as u64, 1 + size_of::<State>())?;
        let (states, bytes) =
            (repeated(State::Undefined, bytes as usize)?, repeated(0, bytes as usize)?);
        Ok(Rc::new(Self {
            owner,
            is_punned: Cell::new(false),
            may_be_alias: Cell::new(false),
            address: Cell::new(0),
            compounds: budget.compounds.clone(),
            races: budget.races.clone(),
            changes: RefCell::default(),
            contents: RefCell::new(Some(Contents {
                bytes,
                states,
                bounds: FxHashMap::default(),
                _charge,
            })),
        }))
    }

    pub fn is_live(&self) -> bool {
        self.contents.borrow().is_some()
    }

    pub fn free(&self) -> Result<()> {
        if !matches!(self.owner, Owner::Heap | Owner::Argument) {
            return Err(Fault::undefined("this frees memory that `memref.alloc` did not give"));
        }
        self.contents.take().map(drop).ok_or_else(|| Fault::undefined("memory is freed twice"))
    }

    /// Ends its life, whoever owns it.
    pub fn release(&self) {
        self.contents.take();
    }

    pub fn expect_writable(&self) -> Result<()> {
        match self.owner {
            Owner::Constant => Err(Fault::undefined("this writes to read-only memory")),
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn read(&self, start: i64, element: Element) -> Result<Scalar> {
        let contents = self.contents.borrow();
        let contents = contents.as_ref().ok_or_else(used_after_free)?;
        let range = contents.range(start, element.size() as i64)?;

        let (error_bound, waived) = match contents.bounds.is_empty() {
            true => (0.0, bf16::ZERO),
            false => contents.bounds.get(&range.start).copied().unwrap_or_default(),
        };
        let state = contents.states[range.clone()].iter().copied().fold(State::Defined, State::max);
        let bits = contents.bytes[range].iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let bits = if state == State::Defined { bits & mask(element.bits()) } else { 0 };
        Ok(Scalar { bits, error_bound, waived, state })
    }

    /// Writes even to read-only memory.
    #[inline]
    pub fn write(&self, start: i64, element: Element, number: Scalar) -> Result<()> {
        if self.is_punned.get() && has_open_bits(element, number) {
            return Err(Fault::new(Cause::Unsettled, "the bits of a float depend on rounding"));
        }
        let mut contents = self.contents.borrow_mut();
        let contents = contents.as_mut().ok_or_else(used_after_free)?;
        let range = contents.range(start, element.size() as i64)?;
        if number.error_bound > 0.0 || number.waived.to_bits() != 0 {
            contents.bounds.insert(range.start, (number.error_bound, number.waived));
        } else if !contents.bounds.is_empty() {
            contents.bounds.remove(&range.start);
        }
        // To write what is there already disturbs no one.
        let is_change = || {
            contents.states[range.start] != number.state
                || contents.bytes[range.clone()] != number.bits.to_le_bytes()[..range.len()]
        };
        if self.races.is_watching() && is_change() {
            self.races.note_change(self.changes.borrow_mut().entry(range.start).or_default());
        }
        let places = contents.bytes[range.clone()].iter_mut().zip(&mut contents.states[range]);
        for ((byte, state), new) in places.zip(number.bits.to_le_bytes()) {
            (*byte, *state) = (new, number.state);
        }
        Ok(())
    }

    pub fn read_all(&self, start: i64, storage: &Storage) -> Result<Numbers> {
        let mut numbers = Numbers::new();
        storage.each_leaf(start, &mut |start, leaf| {
            let (lanes, lane) = lanes_of(leaf);
            if !is_packed(leaf) {
                for number in 0..lanes {
                    numbers
                        .push(self.read(start.saturating_add(number * lane.size() as i64), lane)?);
                }
                return Ok(());
            }
            let byte = |number| self.read(start.saturating_add(number as i64), Element::Int(8));
            let bytes = (0..(lanes as usize * lane.bits() as usize).div_ceil(8)).map(byte);
            numbers.extend(
                regrouped(&bytes.collect::<Result<Numbers>>()?, 8, lane.bits())
                    .take(lanes as usize),
            );
            Ok(())
        })?;
        Ok(numbers)
    }

    pub fn write_all(&self, start: i64, storage: &Storage, mut numbers: &[Scalar]) -> Result<()> {
        storage.each_leaf(start, &mut |start, leaf| {
            let (lanes, lane) = lanes_of(leaf);
            let own = numbers
                .split_off(..lanes as usize)
                .ok_or_else(|| Fault::unsupported("this store"))?;
            let write = |element: Element, (at, number): (usize, Scalar)| {
                self.write(start.saturating_add((at * element.size()) as i64), element, number)
            };
            if !is_packed(leaf) {
                return own.iter().copied().enumerate().try_for_each(|it| write(lane, it));
            }
            // A byte has one state, and an undefined lane must not take its neighbours with it.
            let is_mixed = own.iter().any(|it| it.is_defined());
            let settled =
                |&it: &Scalar| if is_mixed && !it.is_defined() { Scalar::new(0) } else { it };
            let own: Numbers = own.iter().map(settled).collect();
            regrouped(&own, lane.bits(), 8)
                .enumerate()
                .try_for_each(|it| write(Element::Int(8), it))
        })
    }

    /// Copies as `memmove` does.
    pub fn copy_from(&self, start: i64, source: &Self, from: i64, length: i64) -> Result<()> {
        let (bytes, states, bounds) = {
            let contents = source.contents.borrow();
            let contents = contents.as_ref().ok_or_else(used_after_free)?;
            let range = contents.range(from, length)?;
            let bounded = range.clone().filter(|_| !contents.bounds.is_empty());
            let bounds: Vec<_> = bounded.map(|at| contents.bounds.get(&at).copied()).collect();
            (contents.bytes[range.clone()].to_vec(), contents.states[range].to_vec(), bounds)
        };
        self.expect_writable()?;
        let mut contents = self.contents.borrow_mut();
        let contents = contents.as_mut().ok_or_else(used_after_free)?;
        let range = contents.range(start, length)?;
        if !(bounds.is_empty() && contents.bounds.is_empty()) {
            for (number, at) in range.clone().enumerate() {
                contents.bounds.remove(&at);
                contents.bounds.extend(bounds.get(number).copied().flatten().map(|it| (at, it)));
            }
        }
        contents.bytes[range.clone()].copy_from_slice(&bytes);
        contents.states[range].copy_from_slice(&states);
        Ok(())
    }
}

impl Contents {
    #[inline]
    fn range(&self, start: i64, length: i64) -> Result<Range<usize>> {
        let size = self.bytes.len() as i64;
        if start >= 0 && (0..=size - start).contains(&length) {
            return Ok(start as usize..(start + length) as usize);
        }
        let byte = if (0..size).contains(&start) { size } else { start };
        Err(Fault::undefined(format!(
            "byte {byte} is out of bounds for an allocation of {size} bytes"
        )))
    }
}

/// The same bits as numbers of another width, where the first number has the lowest.
pub(crate) fn regrouped(numbers: &[Scalar], from: u32, to: u32) -> impl Iterator<Item = Scalar> {
    let (from, to) = (from as usize, to as usize);
    (0..(numbers.len() * from).div_ceil(to)).map(move |number| {
        let mut result = Scalar::new(0);
        for (bit, at) in (number * to..numbers.len() * from).take(to).enumerate() {
            let part = numbers[at / from];
            result.bits |= (part.bits >> (at % from) & 1) << bit;
            result.state = result.state.max(part.state);
            if part.error_bound > 0.0 {
                result.error_bound = f32::INFINITY;
            }
        }
        Scalar { bits: if result.is_defined() { result.bits } else { 0 }, ..result }
    })
}

fn lanes_of(leaf: &Storage) -> (i64, Element) {
    match *leaf {
        Storage::Vector(lanes, lane) => (lanes, lane),
        Storage::Number(number) => (1, number),
        _ => unreachable!("a leaf is a number or a vector"),
    }
}

/// Whether it is a vector whose lanes take less room than single numbers of their type.
fn is_packed(leaf: &Storage) -> bool {
    matches!(leaf, Storage::Vector(_, lane) if lane.bits() as usize != 8 * lane.size())
}

fn has_open_bits(element: Element, number: Scalar) -> bool {
    let is_nan = matches!(element, Element::Float(format) if format.decode(number.bits).is_nan());
    is_nan || number.error_bound > 0.0
}

fn used_after_free() -> Fault {
    Fault::undefined("memory is used after it was freed")
}
