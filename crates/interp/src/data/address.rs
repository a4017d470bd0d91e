//! Pointers. The high bits of an address number an allocation and the low ones a byte of it, so
//! arithmetic on addresses works, and no access can stray from one allocation into another.

use std::rc::Rc;

use super::{Allocation, Owner, Scalar};
use crate::fault::{Cause, Fault, Result};

const OFFSET_BITS: u32 = 40;
/// Functions have the addresses from here on, which lie in no allocation.
const FIRST_FUNCTION: u64 = 1 << 32;

/// The allocations that have an address.
#[derive(Default)]
pub(crate) struct Addresses {
    allocations: Vec<Rc<Allocation>>,
    /// Those of them that end with their frame.
    pub stack: Vec<Rc<Allocation>>,
}

impl Addresses {
    /// The address of the first byte.
    pub fn of(&mut self, allocation: &Rc<Allocation>) -> Result<u64> {
        if allocation.address.get() == 0 {
            self.allocations.push(allocation.clone());
            let number = self.allocations.len() as u64;
            if number >> (63 - OFFSET_BITS) != 0 {
                return Err(Fault::new(Cause::Limit, "too many allocations have an address"));
            }
            allocation.address.set(number << OFFSET_BITS);
            self.stack.extend(
                matches!(allocation.owner, Owner::Stack { .. }).then(|| allocation.clone()),
            );
        }
        Ok(allocation.address.get())
    }

    /// The allocation that a pointer points into or next to, and at which byte.
    #[inline]
    pub fn resolve(&self, pointer: Scalar) -> Result<(&Rc<Allocation>, i64)> {
        let address = pointer.decisive("a pointer")?;
        let nearest = address.wrapping_add(1 << (OFFSET_BITS - 1)) >> OFFSET_BITS;
        match self.allocations.get((nearest as usize).wrapping_sub(1)) {
            Some(allocation) => {
                Ok((allocation, address.wrapping_sub(nearest << OFFSET_BITS) as i64))
            }
            None if address == 0 => Err(Fault::undefined("the pointer is null")),
            None => {
                Err(Fault::undefined(format!("the pointer {address:#x} points into no allocation")))
            }
        }
    }

    /// Ends the life of what lies in the frames from this depth on.
    pub fn leave(&mut self, first_depth: usize) {
        let ends = |it: &mut Rc<Allocation>| matches!(it.owner, Owner::Stack { depth } if depth >= first_depth);
        self.stack.extract_if(.., ends).for_each(|allocation| allocation.release());
    }

    pub fn of_function(number: usize) -> Scalar {
        Scalar::new(FIRST_FUNCTION + number as u64)
    }

    pub fn function(pointer: Scalar) -> Result<usize> {
        Ok(pointer.decisive("the callee")?.wrapping_sub(FIRST_FUNCTION) as usize)
    }
}
