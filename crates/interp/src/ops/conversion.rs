//! Casts that keep a value and change its type: from `ui8` to `i8`, from a quantized type to its
//! storage, and to and from the forms of the LLVM dialect.

use kerf_ir::{Op, Type};

use super::{Action, direct, general, identity, one, unknown};
use crate::convention::descriptor::{lower, raise};
use crate::convention::{as_llvm_value, number_widths};
use crate::data::{Data, Item, Numbers, Storage, shape};
use crate::fault::{Fault, Result};

pub(super) fn decode(op: Op<'_>, vscale: i64) -> Result<Action> {
    let (sources, [to]) = (op.operands(), &op.result_types()[..]) else { return Err(unknown(op)) };
    let (to, from) = (*to, sources.first().ok_or_else(|| unknown(op))?.ty());
    let family = |ty: Type<'_>| {
        (ty.is_tensor(), ty.is_memref(), ty.is_vector().then(|| shape::scaled(ty, vscale)))
    };
    let is_relabeled = sources.len() == 1
        && family(from) == family(to)
        && Item::of(from, vscale)
            .is_ok_and(|item| Item::of(to, vscale).is_ok_and(|other| other == item));
    if is_relabeled {
        return Ok(if to == to.element() {
            direct(|machine, slots| machine.slot(slots[0]).scalar())
        } else {
            identity()
        });
    }

    let unsupported = || Fault::unsupported(format_args!("a conversion from `{from}` to `{to}`"));
    let widths = |ty| {
        Storage::of(ty, vscale).map(|storage| number_widths(&storage)).map_err(|_| unsupported())
    };
    let given = sources.iter().map(|it| widths(it.ty())).collect::<Result<Vec<_>>>()?.concat();
    let is_pointer = |ty: Type<'_>| ty.to_string().starts_with("!llvm.ptr");
    let (to_bare, from_bare) = (
        from.is_memref() && is_pointer(to),
        to.is_memref() && given.len() == 1 && is_pointer(from),
    );
    if given != widths(to)? && !to_bare && !from_bare || from.is_memref() && to.is_memref() {
        return Err(unsupported());
    }
    let is_lowered = Item::of(to, vscale).is_err();
    Ok(general(move |machine, cast, operands| {
        let mut numbers = Numbers::new();
        for (operand, source) in operands.iter().zip(cast.op.operands()) {
            numbers.extend(lower(machine, operand, source.ty())?);
        }
        Ok(one(match () {
            () if to_bare => Data::from(numbers[1]),
            () if is_lowered => as_llvm_value(machine, &numbers, false)?,
            () => raise(machine, &numbers, cast.op.result(0).ty())?,
        }))
    }))
}
