//! Loads, stores and atomic updates of single elements.

use kerf_ir::{AffineMap, Op, Type};

use super::{Action, direct, general, int, map, one, unknown};
use crate::convention::descriptor::{lower, raise};
use crate::data::{Data, Element, Extents, Scalar, Storage, Values, affine, shape};
use crate::fault::Result;
use crate::machine::Machine;
use crate::scalar::ScalarOp;

/// The kinds of `memref.atomic_rmw` and of the reductions of `affine.parallel`, by their numbers.
pub(super) const UPDATES: [&str; 16] = [
    "addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxs", "maxu", "minimumf", "minnumf",
    "mins", "minu", "mulf", "muli", "ori", "xori",
];

/// Whether a value of this type has another form as an element than on its own.
pub(super) fn is_shaped(ty: Type<'_>) -> bool {
    ty.is_vector() || ty.is_memref()
}

/// The value that an element of type `ty` holds.
pub(super) fn open(machine: &Machine<'_, '_>, element: Scalar, ty: Type<'_>) -> Result<Data> {
    if !is_shaped(ty) {
        return Ok(element.into());
    }
    let count = Storage::of(ty, machine.program.vscale)?.numbers();
    raise(machine, &machine.budget.compounds.unpack(element, count as usize), ty)
}

/// The element that holds a value of type `ty`.
pub(super) fn close(machine: &mut Machine<'_, '_>, value: &Data, ty: Type<'_>) -> Result<Scalar> {
    if is_shaped(ty) {
        machine.budget.compounds.pack(&lower(machine, value, ty)?)
    } else {
        value.scalar()
    }
}

/// How an op's operands give an index: as they are, or through the map of an `affine` op.
pub(super) struct Subscripts(Option<AffineMap>);

impl Subscripts {
    pub fn of(op: Op<'_>) -> Self {
        Self(
            map(op, "map")
                .ok()
                .filter(|map| op.dialect() == "affine" && !(map.is_identity() && map.symbols == 0)),
        )
    }

    #[inline]
    pub fn index<'d>(&self, operands: impl IntoIterator<Item = &'d Data>) -> Result<Extents> {
        let mut index = Extents::new();
        for operand in operands {
            index.push(operand.index()?);
        }
        match &self.0 {
            Some(map) => affine::apply(map, &index),
            None => Ok(index),
        }
    }
}

pub(super) fn load(op: Op<'_>) -> Action {
    let subscripts = Subscripts::of(op);
    if is_shaped(op.result(0).ty()) {
        return general(move |machine, load, operands| {
            let element = operands[0].read(&subscripts.index(&operands[1..])?)?;
            open(machine, element, load.op.result(0).ty()).map(one)
        });
    }
    direct(move |machine, slots| {
        machine
            .slot(slots[0])
            .read(&subscripts.index(slots[1..].iter().map(|&it| machine.slot(it)))?)
    })
}

pub(super) fn store(op: Op<'_>) -> Action {
    let (subscripts, is_shaped) = (Subscripts::of(op), is_shaped(op.operand(0).ty()));
    if is_shaped || op.result_count() > 0 {
        return general(move |machine, store, mut operands| {
            let element = if is_shaped {
                close(machine, &operands[0], store.op.operand(0).ty())?
            } else {
                operands[0].scalar()?
            };
            let index = subscripts.index(&operands[2..])?;
            let mut target = operands.swap_remove(1);
            target.write(&index, element, machine.budget)?;
            Ok(one(target))
        });
    }
    direct(move |machine, slots| {
        let (index, element) = (
            subscripts.index(slots[2..].iter().map(|&it| machine.slot(it)))?,
            machine.slot(slots[0]).scalar()?,
        );
        machine.slot(slots[1]).memref()?.store(&index, element).map(|()| element)
    })
}

/// Gives the element as it was before. The threads that update a float may come in any order.
pub(super) fn update(op: Op<'_>) -> Result<Action> {
    if op.region_count() > 0 {
        return Ok(general(|machine, op, operands| {
            let (memref, index) = (operands[0].memref()?, shape::indices(&operands[1..])?);
            machine.budget.races.atomically(|| {
                let old = memref.load(&index)?;
                let new: Values = machine.run(&op.regions[0], one(old))?;
                memref.store(&index, new[0].scalar()?).map(|()| one(old))
            })
        }));
    }
    let kind = *UPDATES.get(int(op, "kind")? as usize).ok_or_else(|| unknown(op))?;
    let combine =
        (kind != "assign").then(|| ScalarOp::combining(kind, Element::of(op.result(0).ty())?, ""));
    let combine = combine.transpose()?.map(ScalarOp::reducing);
    Ok(general(move |machine, _, operands| {
        let (memref, index) = (operands[1].memref()?, shape::indices(&operands[2..])?);
        machine.budget.races.atomically(|| {
            let (old, value) = (memref.load(&index)?, operands[0].scalar()?);
            let new = combine
                .as_ref()
                .map_or(Ok(value), |op| op.apply_to_pair(old, value, machine.error_bound()))?;
            memref.store(&index, new).map(|()| one(old))
        })
    }))
}
