//! Goes between values and the forms that upstream's conversions give them in the LLVM dialect.
//!
//! A ranked memref is the words `allocated, aligned, offset, sizes…, strides…`, and an unranked one
//! its rank and the address of those words. A tensor goes as a memref.

use kerf_ir::Type;

use crate::arguments::place;
use crate::data::{
    Allocation, Array, Data, Element, Extents, Item, MemRef, Numbers, Owner, Scalar, Storage, shape,
};
use crate::fault::{Fault, Result, expect_at_least};
use crate::machine::Machine;

/// A rank beyond this comes from memory that holds no descriptor.
const MAX_RANK: i64 = 64;

pub(crate) fn is_buffer(ty: Type<'_>) -> bool {
    ty.is_memref() || ty.is_tensor()
}

/// How many numbers the lowered form of a type has.
pub(super) fn numbers_in(ty: Type<'_>, vscale: i64) -> Result<usize> {
    Ok(match ty.rank() {
        Some(rank) if is_buffer(ty) => 3 + 2 * rank,
        _ if is_buffer(ty) => 2,
        _ if ty.is_vector() || ty.complex_part().is_some() => {
            Storage::of(ty, vscale)?.numbers() as usize
        }
        _ => 1,
    })
}

/// The numbers of the lowered form.
pub(crate) fn lower(machine: &mut Machine<'_, '_>, data: &Data, ty: Type<'_>) -> Result<Numbers> {
    if ty.complex_part().is_some() {
        return Ok(machine.budget.compounds.unpack(data.scalar()?, 2));
    } else if !is_buffer(ty) {
        return Ok(data.elements().into());
    }
    let placed = match data {
        Data::Array(array) => {
            &place(array, ty, machine.program.vscale, Owner::Heap, machine.budget)?.into()
        }
        _ => data,
    };
    let memref = placed.strided()?;
    let address = machine.addresses.of(&memref.allocation)? as i64;
    let words = [
        &[address, address.wrapping_add(memref.base), memref.offset],
        &*memref.shape,
        &*memref.strides,
    ];
    let words: Numbers = words.concat().into_iter().map(|word| Scalar::new(word as u64)).collect();
    if ty.rank().is_some() {
        return Ok(words);
    }
    let stored = Allocation::new(8 * words.len() as i64, Owner::Heap, machine.budget)?;
    stored.write_all(0, &row_of_words(words.len() as i64), &words)?;
    Ok([memref.shape.len() as u64, machine.addresses.of(&stored)?].map(Scalar::new)[..].into())
}

/// The value of type `ty` whose lowered form has these numbers. For a tensor it gives a memref.
pub(crate) fn raise(machine: &Machine<'_, '_>, numbers: &[Scalar], ty: Type<'_>) -> Result<Data> {
    let vscale = machine.program.vscale;
    Ok(match numbers {
        _ if ty.is_vector() => {
            Array::from_slice(&shape::scaled(ty, vscale), numbers, machine.budget)?.into()
        }
        _ if ty.complex_part().is_some() => machine.budget.compounds.pack(numbers)?.into(),
        [number] if !is_buffer(ty) => (*number).into(),
        [pointer] if let Some(extents) = ty.static_shape() => {
            let (allocation, base) = machine.addresses.resolve(*pointer)?;
            let dense = MemRef::dense(allocation.clone(), base, Item::of(ty, vscale)?, &extents);
            let layout = ty
                .layout()
                .and_then(|it| Some((it.offset?, it.strides.into_iter().collect::<Option<_>>()?)));
            layout
                .map_or(dense.clone(), |(offset, strides)| MemRef { offset, strides, ..dense })
                .into()
        }
        [rank, pointer] if ty.rank().is_none() => {
            stored(machine, *rank, *pointer, Item::of(ty, vscale)?)?.into()
        }
        _ if is_buffer(ty) && numbers.len() == numbers_in(ty, vscale)? => {
            described(machine, numbers, Item::of(ty, vscale)?)?.into()
        }
        _ => return Err(Fault::unsupported(format_args!("this lowered form of `{ty}`"))),
    })
}

/// The memref whose descriptor lies at `pointer`.
pub(crate) fn stored(
    machine: &Machine<'_, '_>,
    rank: Scalar,
    pointer: Scalar,
    item: Item,
) -> Result<MemRef> {
    let rank = Data::from(rank).index()?;
    if !(0..=MAX_RANK).contains(&rank) {
        return Err(Fault::undefined(format!("a memref has the rank {rank}")));
    }
    described(machine, &read_words(machine, pointer, 3 + 2 * rank)?, item)
}

/// The memref whose rank and pointer to a descriptor lie at `pointer`.
pub(crate) fn stored_unranked(
    machine: &Machine<'_, '_>,
    pointer: Scalar,
    item: Item,
) -> Result<MemRef> {
    let words = read_words(machine, pointer, 2)?;
    stored(machine, words[0], words[1], item)
}

pub(crate) fn read_words(
    machine: &Machine<'_, '_>,
    pointer: Scalar,
    count: i64,
) -> Result<Numbers> {
    let (allocation, start) = machine.addresses.resolve(pointer)?;
    allocation.read_all(start, &row_of_words(count))
}

pub(super) fn row_of_words(count: i64) -> Storage {
    Storage::Array(count, Box::new(Storage::Number(Element::Int(64))))
}

pub(crate) fn described(machine: &Machine<'_, '_>, words: &[Scalar], item: Item) -> Result<MemRef> {
    let numbers =
        words[2..].iter().map(|word| Ok(word.decisive("a part of a memref's descriptor")? as i64));
    let numbers = numbers.collect::<Result<Extents>>()?;
    let (sizes, strides) = numbers[1..].split_at(numbers.len() / 2);
    sizes.iter().try_for_each(|&size| expect_at_least("a size", size, 0))?;
    let (allocation, base) = match machine.addresses.resolve(words[1]) {
        Ok((allocation, base)) => (allocation.clone(), base),
        Err(_) if sizes.contains(&0) => (Allocation::new(0, Owner::Other, machine.budget)?, 0),
        Err(fault) => return Err(fault),
    };
    Ok(MemRef {
        offset: numbers[0],
        strides: strides.into(),
        ..MemRef::dense(allocation, base, item, sizes)
    })
}
