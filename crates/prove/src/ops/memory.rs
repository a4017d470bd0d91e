//! Buffers, and loads and stores.

use kerf_ir::{Attribute, Op};

use super::{Results, affine, constant, map, one};
use crate::data::{Buffer, Data, Gap, Kind, MemRef, Memory, Number, Owner, Result, Tensor, cover};
use crate::encoder::{Encoder, Steps};
use crate::term::{Int, Terms, power_of_two};

/// The shape of the contents of every buffer. Each access is checked against its view instead.
pub(crate) fn address_space(terms: &Terms) -> Vec<Int<'_>> {
    vec![terms.number(power_of_two(62))]
}

pub(super) fn encode<'a>(
    encoder: &mut Encoder<'a>,
    op: Op<'a>,
    operands: &[Data<'a>],
) -> Results<'a> {
    let terms = encoder.terms;
    let mut subscripts = |operands: &[Data<'a>]| {
        let index = encoder.indices(operands)?;
        Ok(if op.dialect() == "affine" {
            affine::apply(encoder, &map(op, "map")?, &index)
        } else {
            index
        })
    };
    match op.name() {
        "memref.load" | "affine.load" if op.result(0).ty() == op.result(0).ty().element() => {
            let index = subscripts(&operands[1..])?;
            return one(load(encoder, &operands[0].memref()?, &index)?);
        }
        "memref.store" | "affine.store" => {
            let index = subscripts(&operands[2..])?;
            store(encoder, &operands[1].memref()?, &index, operands[0].number()?)?;
        }
        "memref.alloc" => return allocate(encoder, op, operands, Owner::Heap),
        // In a callee it would be freed before the function ends.
        "memref.alloca" if encoder.place.calls.len() == 1 => {
            return allocate(encoder, op, operands, Owner::Stack);
        }
        "memref.cast" if op.result(0).ty().layout().is_some() => return one(operands[0].memref()?),
        "memref.get_global" => return global(encoder, op),
        "memref.dealloc" => {
            let Memory::Buffer(number) = operands[0].memref()?.memory else {
                return Err(Gap::not_covered());
            };
            let Buffer { owner, is_alive, .. } = encoder.world.buffers[number];
            cover(matches!(owner, Owner::Heap | Owner::Stack))?;
            encoder.require(is_alive & terms.truth(owner == Owner::Heap));
            encoder.demand(terms.truth(operands[0].memref()?.is_whole));
            encoder.world.buffers[number].is_alive = terms.truth(false);
        }
        "memref.copy" => {
            let (source, target) = (operands[0].memref()?, operands[1].memref()?);
            encoder.require(terms.equal(&source.shape, &target.shape));
            demand_no_overlap(encoder, &operands[0], &operands[1]);
            let grid: Vec<_> = target.shape.iter().map(|&extent| Steps::up_to(extent)).collect();
            encoder.iterate(Some(&grid), Vec::new(), false, &|encoder, index, _| {
                let element = load(encoder, &source, index)?;
                store(encoder, &target, index, element).map(|()| (terms.truth(true), Vec::new()))
            })?;
        }
        "bufferization.to_tensor" => return one(snapshot(encoder, &operands[0].memref()?)?),
        _ => return Err(Gap::not_covered()),
    }
    Ok(Vec::new())
}

fn allocate<'a>(
    encoder: &mut Encoder<'a>,
    op: Op<'a>,
    operands: &[Data<'a>],
    owner: Owner,
) -> Results<'a> {
    let (terms, ty) = (encoder.terms, op.result(0).ty());
    cover(ty.is_dense_memref())?;
    let shape = encoder.extents(ty, operands)?;
    let contents =
        encoder.filled(address_space(terms), Number::undefined(Kind::of(ty.element()), terms))?;
    encoder.world.buffers.push(Buffer { owner, is_alive: terms.truth(true), contents });
    let memory = Memory::Buffer(encoder.world.buffers.len() - 1);
    one(MemRef::dense(memory, shape, terms))
}

fn global<'a>(encoder: &mut Encoder<'a>, op: Op<'a>) -> Results<'a> {
    let name = op.attribute("name").and_then(Attribute::as_str).ok_or_else(Gap::not_covered)?;
    if let Some(mutable) = encoder.globals.get(name) {
        return one(mutable.clone());
    }
    let (terms, ty) = (encoder.terms, op.result(0).ty());
    let global = encoder
        .symbols
        .get(name, encoder.place.side)
        .filter(|it| it.attribute("constant").is_some());
    let value = global
        .and_then(|it| it.attribute("initial_value"))
        .filter(|_| ty.is_dense_memref())
        .ok_or_else(Gap::not_covered)?;
    let shape = encoder.extents(ty, &[])?;
    let contents =
        constant::tensor(encoder, value, Kind::of(ty.element()), vec![terms.product(&shape)])?;
    one(MemRef::dense(Memory::Constant(contents), shape, terms))
}

/// What the memory holds now, which must not have been freed.
fn contents<'a>(encoder: &mut Encoder<'a>, memref: &MemRef<'a>) -> Tensor<'a> {
    match &memref.memory {
        Memory::Constant(contents) => contents.clone(),
        &Memory::Buffer(number) => {
            encoder.require(encoder.world.buffers[number].is_alive & memref.is_valid);
            encoder.world.buffers[number].contents.clone()
        }
    }
}

/// The elements that a view has now.
pub(crate) fn snapshot<'a>(
    encoder: &mut Encoder<'a>,
    memref: &MemRef<'a>,
) -> Result<'a, Tensor<'a>> {
    let (has_elements, view) = (encoder.terms.has_elements(&memref.shape), memref.clone());
    let contents = encoder.under(has_elements, |encoder| contents(encoder, memref));
    encoder.define(memref.shape.clone(), move |encoder, index| {
        encoder.read(&contents, &[view.address(index)])
    })
}

pub(super) fn load<'a>(
    encoder: &mut Encoder<'a>,
    memref: &MemRef<'a>,
    index: &[Int<'a>],
) -> Result<'a, Number<'a>> {
    encoder.require(encoder.terms.is_inside(index, &memref.shape));
    let contents = contents(encoder, memref);
    encoder.read(&contents, &[memref.address(index)])
}

pub(super) fn store<'a>(
    encoder: &mut Encoder<'a>,
    memref: &MemRef<'a>,
    index: &[Int<'a>],
    element: Number<'a>,
) -> Result<'a, ()> {
    let terms = encoder.terms;
    let Memory::Buffer(number) = memref.memory else {
        encoder.require(terms.truth(false));
        return Ok(());
    };
    encoder.require(terms.is_inside(index, &memref.shape));
    let old = contents(encoder, memref);
    encoder.world.buffers[number].contents =
        encoder.replaced(old, vec![memref.address(index)], element)?;
    // The caller's memory of other element types may be the very same bytes.
    let is_callers =
        |encoder: &Encoder<'a>, number: usize| encoder.world.buffers[number].owner == Owner::Caller;
    for other in 0..encoder.world.buffers.len() {
        if other != number && is_callers(encoder, number) && is_callers(encoder, other) {
            let kind = encoder.world.buffers[other].contents.kind;
            encoder.world.buffers[other].contents =
                encoder.any_tensor(kind, address_space(terms), false);
        }
    }
    Ok(())
}

/// The order in which a copy or a `linalg` op goes through its elements is open. So in AFTER, what
/// it writes must be the same view as another operand, or lie apart from it.
pub(super) fn demand_no_overlap<'a>(
    encoder: &mut Encoder<'a>,
    first: &Data<'a>,
    second: &Data<'a>,
) {
    let (Data::MemRef(a), Data::MemRef(b)) = (first, second) else { return };
    let owner = |it: &MemRef<'a>| {
        if let Memory::Buffer(number) = it.memory {
            Some(encoder.world.buffers[number].owner)
        } else {
            None
        }
    };
    let terms = encoder.terms;
    let ends = |it: &MemRef<'a>| {
        let reaches =
            || it.shape.iter().zip(&it.strides).map(|(&extent, &stride)| (extent - 1) * stride);
        [Int::min, Int::max].map(|pick| {
            reaches().fold(it.address(&[]), |end, reach| end + pick(reach, terms.number(0)))
        })
    };
    let ([a_low, a_high], [b_low, b_high]) = (ends(a), ends(b));
    let is_apart = match a.memory == b.memory {
        true => terms.truth(a == b) | a_high.less(b_low) | b_high.less(a_low),
        false => terms.truth([owner(a), owner(b)] != [Some(Owner::Caller); 2]),
    };
    encoder.demand(is_apart);
}
