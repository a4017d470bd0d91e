//! Views of memory.

use std::rc::Rc;

use kerf_ir::{AffineMap, Type};

use super::{Allocation, Array, Budget, Data, Extents, Item, Owner, Scalar, affine, shape};
use crate::fault::{Result, expect_at_least, expect_inside, expect_shape};

/// Each access is checked against both its shape and its allocation.
#[derive(Clone, Debug)]
pub(crate) struct MemRef {
    pub allocation: Rc<Allocation>,
    /// The byte that `offset` counts from, which `memref.view` moves.
    pub base: i64,
    pub item: Item,
    pub offset: i64,
    pub shape: Extents,
    /// Of the results of `map`, if there is one.
    pub strides: Extents,
    /// A layout that is not strided, with the values of its symbols.
    pub map: Option<Rc<(AffineMap, Extents)>>,
}

/// What a memref type says about new memory.
pub(crate) struct Blueprint {
    pub item: Item,
    /// `None` for a dense type.
    map: Option<AffineMap>,
    is_strided: bool,
}

impl Blueprint {
    pub fn of(ty: Type<'_>, vscale: i64) -> Result<Self> {
        let map = ty.layout_map().filter(|_| !ty.is_dense_memref());
        Ok(Self { item: Item::of(ty, vscale)?, map, is_strided: ty.layout().is_some() })
    }

    pub fn symbols(&self) -> usize {
        self.map.as_ref().map_or(0, |map| map.symbols)
    }

    /// Just enough memory for every index to have its place.
    pub fn allocate(
        &self,
        shape: &[i64],
        symbols: &[i64],
        owner: Owner,
        budget: &Budget,
    ) -> Result<MemRef> {
        let Some(map) = self.map.as_ref().filter(|_| !shape.contains(&0)) else {
            return MemRef::allocate(shape, self.item.clone(), owner, budget);
        };
        budget.step(shape::count(shape)? as u64)?;
        let at = |index: &[i64]| affine::apply(map, &[index, symbols].concat());
        let (mut room, mut least) = (Extents::from_elem(0, map.results.len()), 0);
        shape::each_index(shape, |index| {
            for (room, place) in room.iter_mut().zip(at(index)?) {
                (*room, least) = (place.saturating_add(1).max(*room), place.min(least));
            }
            Ok(())
        })?;
        expect_at_least("the place of an element", least, 0)?;
        let mut memref = MemRef::allocate(&room, self.item.clone(), owner, budget)?;
        memref.shape = shape.into();
        if !self.is_strided || room.len() != 1 {
            return Ok(MemRef { map: Some(Rc::new((map.clone(), symbols.into()))), ..memref });
        }
        let unit =
            |axis| (0..shape.len()).map(|other| i64::from(other == axis)).collect::<Extents>();
        let offset = at(&unit(shape.len()))?[0];
        let strides = (0..shape.len()).map(|axis| Ok(at(&unit(axis))?[0].wrapping_sub(offset)));
        Ok(MemRef { offset, strides: strides.collect::<Result<_>>()?, ..memref })
    }
}

impl MemRef {
    /// A dense view of new memory.
    pub fn allocate(shape: &[i64], item: Item, owner: Owner, budget: &Budget) -> Result<Self> {
        let allocation =
            Allocation::new(shape::count(shape)?.saturating_mul(item.size()), owner, budget)?;
        Ok(Self::dense(allocation, 0, item, shape))
    }

    pub fn dense(allocation: Rc<Allocation>, base: i64, item: Item, shape: &[i64]) -> Self {
        let strides = shape::dense_strides(shape);
        Self { allocation, base, item, offset: 0, shape: shape.into(), strides, map: None }
    }

    /// The same memory under another layout.
    pub fn viewed(&self, offset: i64, shape: Extents, strides: Extents) -> Self {
        let (allocation, item) = (self.allocation.clone(), self.item.clone());
        Self { allocation, base: self.base, item, offset, shape, strides, map: None }
    }

    #[inline]
    pub fn load(&self, index: &[i64]) -> Result<Scalar> {
        self.load_at(self.position(index)?)
    }

    #[inline]
    pub fn store(&self, index: &[i64], element: Scalar) -> Result<()> {
        self.store_at(self.position(index)?, element)
    }

    /// The element that lies so many after `base`.
    #[inline]
    pub fn load_at(&self, position: i64) -> Result<Scalar> {
        let (allocation, start) = (&self.allocation, self.first_byte(position));
        match &self.item.compound {
            None => allocation.read(start, self.item.number),
            Some(compound) => {
                allocation.compounds.pack(&allocation.read_all(start, &compound.storage)?)
            }
        }
    }

    #[inline]
    pub fn store_at(&self, position: i64, element: Scalar) -> Result<()> {
        self.allocation.expect_writable()?;
        self.initialize_at(position, element)
    }

    /// Goes element by element, so that a copy between overlapping views shows in the result.
    pub fn copy_from(&self, source: &Data, budget: &Budget) -> Result<()> {
        expect_shape("the source", source.shape(), &self.shape)?;
        budget.step(shape::count(&self.shape)? as u64)?;
        shape::each_index(&self.shape, |index| self.store(index, source.read(index)?))
    }

    /// Gives even read-only memory its contents.
    pub fn initialize(&self, contents: &Array) -> Result<()> {
        shape::each_index(&self.shape, |index| {
            self.initialize_at(self.position(index)?, contents.get(index)?)
        })
    }

    #[inline]
    fn initialize_at(&self, position: i64, element: Scalar) -> Result<()> {
        let (allocation, start) = (&self.allocation, self.first_byte(position));
        let Some(compound) = &self.item.compound else {
            return allocation.write(start, self.item.number, element);
        };
        allocation.write_all(
            start,
            &compound.storage,
            &allocation.compounds.unpack(element, self.item.numbers()),
        )
    }

    #[inline]
    pub fn position(&self, index: &[i64]) -> Result<i64> {
        for (dimension, (&index, &extent)) in index.iter().zip(&self.shape).enumerate() {
            expect_inside(index, extent, dimension)?;
        }
        let sum = |index: &[i64]| {
            let steps =
                index.iter().zip(&self.strides).map(|(at, &stride)| at.saturating_mul(stride));
            steps.fold(self.offset, i64::saturating_add)
        };
        match self.map.as_deref() {
            None => Ok(sum(index)),
            Some((map, symbols)) => Ok(sum(&affine::apply(map, &[index, symbols].concat())?)),
        }
    }

    #[inline]
    pub fn first_byte(&self, position: i64) -> i64 {
        position.saturating_mul(self.item.size()).saturating_add(self.base)
    }
}
