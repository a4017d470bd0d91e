//! Values for what comes from outside. They depend on a seed alone, so two versions get the same.

use std::rc::Rc;

use fastrand::Rng;
use kerf_ir::{DYNAMIC, Type};

use crate::arguments::as_value;
use crate::check::{Constants, Distribution, SAFE_INDEX_BITS, Sampler};
use crate::data::{Array, Budget, Data, Element, Extents, Item, MemRef, Scalar, mask, shape};
use crate::fault::Result;

pub(crate) struct MadeUp<'c> {
    rng: Rng,
    /// In most runs integers stay below this, so that in some they are valid indices and sizes.
    integer_limit: u64,
    /// The other runs draw from all that an argument may be.
    sampler: Option<Sampler<'c>>,
    /// That of every dynamic dimension, so that two values fit each other.
    extent: i64,
}

impl<'c> MadeUp<'c> {
    /// The values of call number `call` in a run. Without `constants` they are moderate.
    pub fn new(seed: u64, call: u64, constants: Option<&'c Constants>) -> Self {
        let mut of_run = Rng::with_seed(seed);
        let (integer_limit, extent) = ([2, 4, 16, 1000][of_run.usize(..4)], of_run.i64(1..=16));
        let mut rng = Rng::with_seed(of_run.u64(..).wrapping_add(call));
        let distribution =
            [Distribution::Mixed, Distribution::Wide].get(of_run.usize(..5)).copied();
        let sampler = distribution
            .zip(constants)
            .map(|(distribution, constants)| Sampler::new(distribution, rng.fork(), constants));
        Self { rng, integer_limit, sampler, extent }
    }

    pub fn value(&mut self, ty: Type<'_>, vscale: i64, budget: &Budget) -> Result<Data> {
        let is_unranked = ty != ty.element() && ty.rank().is_none();
        let known =
            if is_unranked { Extents::from_elem(DYNAMIC, 2) } else { shape::scaled(ty, vscale) };
        let extents: Extents =
            known.iter().map(|&it| if it == DYNAMIC { self.extent } else { it }).collect();
        let elements = self.elements(&extents, &Item::comparable(ty, vscale)?, budget)?;
        // An `index` from outside is a size or a position.
        if ty.is_index() {
            return Ok(Scalar::new(elements.elements[0].bits & mask(SAFE_INDEX_BITS - 1)).into());
        }
        as_value(elements, ty, vscale, budget)
    }

    /// Gives a memref new contents.
    pub fn fill(&mut self, memref: &MemRef, budget: &Budget) -> Result<()> {
        memref.initialize(&*self.elements(&memref.shape, &memref.item, budget)?)
    }

    fn elements(&mut self, extents: &[i64], item: &Item, budget: &Budget) -> Result<Rc<Array>> {
        let numbers = Array::from_numbered(&[extents, item.shape()].concat(), budget, |number| {
            Ok(Scalar::new(match (&mut self.sampler, item.number) {
                (Some(sampler), element) => sampler.next(element, number),
                (None, Element::Int(bits)) => self.rng.u64(..self.integer_limit) & mask(bits),
                (None, Element::Float(format)) => {
                    format.encode(self.rng.f64() * 8.0 - 4.0).unwrap_or(0)
                }
            }))
        })?;
        item.unflatten(&numbers.into(), budget)
    }
}
