//! Values for what comes from outside. They depend on a seed alone, so two versions get the same.

use fastrand::Rng;
use kerf_ir::{DYNAMIC, Type};

use crate::arguments::as_value;
use crate::data::{Array, Budget, Data, Element, Extents, Item, MemRef, Scalar, mask, shape};
use crate::fault::Result;

pub(crate) struct MadeUp {
    rng: Rng,
    /// Integers stay below this, so that in some runs they are valid indices and sizes.
    integer_limit: u64,
    /// That of every dynamic dimension, so that two values fit each other.
    extent: i64,
}

impl MadeUp {
    /// The values of call number `call` in a run.
    pub fn new(seed: u64, call: u64) -> Self {
        let mut of_run = Rng::with_seed(seed);
        let (integer_limit, extent) = ([2, 4, 16, 1000][of_run.usize(..4)], of_run.i64(1..=16));
        Self { rng: Rng::with_seed(of_run.u64(..).wrapping_add(call)), integer_limit, extent }
    }

    pub fn value(&mut self, ty: Type<'_>, vscale: i64, budget: &Budget) -> Result<Data> {
        let is_unranked = ty != ty.element() && ty.rank().is_none();
        let known =
            if is_unranked { Extents::from_elem(DYNAMIC, 2) } else { shape::scaled(ty, vscale) };
        let extents: Extents =
            known.iter().map(|&it| if it == DYNAMIC { self.extent } else { it }).collect();
        let elements = self.elements(&extents, &Item::comparable(ty, vscale)?, budget)?;
        as_value(elements, ty, vscale, budget)
    }

    /// Gives a memref new contents.
    pub fn fill(&mut self, memref: &MemRef, budget: &Budget) -> Result<()> {
        memref.initialize(&*self.elements(&memref.shape, &memref.item, budget)?)
    }

    fn elements(
        &mut self,
        extents: &[i64],
        item: &Item,
        budget: &Budget,
    ) -> Result<std::rc::Rc<Array>> {
        let numbers = Array::from_numbered(&[extents, item.shape()].concat(), budget, |_| {
            Ok(Scalar::new(match item.number {
                Element::Int(bits) => self.rng.u64(..self.integer_limit) & mask(bits),
                Element::Float(format) => format.encode(self.rng.f64() * 8.0 - 4.0).unwrap_or(0),
            }))
        })?;
        item.unflatten(&numbers.into(), budget)
    }
}
