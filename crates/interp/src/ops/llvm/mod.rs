//! The LLVM dialect, less its constants, calls and branches.

mod memory;

use kerf_ir::{DYNAMIC, List, Op};

use super::{
    Action, direct, effect, elementwise, general, int, ints, nothing, one, unknown, value, vector,
};
use crate::convention::as_llvm_value;
use crate::data::{Array, Data, Element, Extents, Numbers, Scalar, Storage, mask, shape, signed};
use crate::fault::{Fault, Result};
use crate::scalar::{ScalarOp, Signature, flags_of, llvm};

pub(super) fn decode(op: Op<'_>, vscale: i64) -> Result<Action> {
    let name = op.name().trim_start_matches("llvm.").trim_start_matches("intr.");
    let extents =
        op.result_types().first().map(|&ty| shape::scaled(ty, vscale)).unwrap_or_default();
    let any_lane = || List::from_elem(DYNAMIC, 1);
    Ok(match name {
        "bitcast" if op.operand(0).ty().shape() != op.result(0).ty().shape() => {
            vector::bitcast(op.operand(0).ty(), op.result(0).ty(), extents)?
        }
        _ if llvm::twin(op.name()).is_some() => elementwise::decode(op)?,
        "freeze" => freeze(),
        "extractvalue" | "insertvalue" => member(op, vscale)?,
        "extractelement" => vector::lane_access(op, any_lane(), None),
        "insertelement" => vector::lane_access(op, any_lane(), Some([1, 0])),
        "vector.extract" | "vector.insert" => {
            let is_insert = name == "vector.insert";
            let part = if is_insert { op.operand(1) } else { op.result(0) };
            let start = int(op, "pos")? * if part.ty().is_scalable(0) { vscale } else { 1 };
            vector::part_access(List::from_elem(start, 1), extents, is_insert.then_some([1, 0]))
        }
        "shufflevector" => vector::shuffle(op, extents),
        "vector.interleave2" => vector::interleave(extents),
        "vector.deinterleave2" => value(|machine, operands| {
            as_llvm_value(
                machine,
                &[0, 1].map(|side| vector::deinterleave(&operands[0], side)).concat(),
                false,
            )
        }),
        "matrix.transpose" => transpose(int(op, "rows")? as usize, int(op, "columns")? as usize),
        "matrix.multiply" => multiply(op, extents)?,
        "stepvector" => vector::step(extents),
        "vscale" => value(move |_, _| Ok(vscale)),
        "expect" => direct(|machine, slots| machine.slot(slots[0]).scalar()),
        "assume" => effect(|_, operands| {
            operands[0]
                .condition()?
                .then_some(())
                .ok_or_else(|| Fault::undefined("an assumption is false"))
        }),
        "trap" => effect(|_, _| Err(Fault::undefined("the program traps"))),
        "prefetch" | "fence" | "lifetime.start" | "lifetime.end" | "dbg.value" | "dbg.declare" => {
            nothing()
        }
        "sincos" => pair(op, "sincos")?,
        "uadd.with.overflow" => pair(op, "addui_extended")?,
        _ if let Some(name) = name.strip_suffix(".with.overflow") => overflowing(op, name)?,
        _ if let Some((_, kind)) = name.split_once(".reduce.") => reduction(op, kind)?,
        _ => memory::decode(op, name, vscale)?,
    })
}

/// Any value will do for one that is undefined.
fn freeze() -> Action {
    value(|machine, operands| {
        let error_bound = if machine.mode.tracks_error_bounds { f32::INFINITY } else { 0.0 };
        elementwise::apply(&operands, machine, |[it, ..]| {
            Ok(if it.is_defined() { it } else { Scalar { error_bound, ..Scalar::new(0) } })
        })
    })
}

/// A matrix is a vector that holds its columns in a row.
fn transpose(rows: usize, columns: usize) -> Action {
    value(move |machine, operands| {
        Array::from_fn(operands[0].shape(), machine.budget, |lane| {
            let (row, column) =
                (lane[0] as usize / columns.max(1), lane[0] as usize % columns.max(1));
            operands[0].read(&[column.saturating_mul(rows).saturating_add(row) as i64])
        })
    })
}

fn multiply(op: Op<'_>, extents: Extents) -> Result<Action> {
    let (rows, terms, element) =
        (int(op, "lhs_rows")?.max(1), int(op, "lhs_columns")?, Element::of(op.result(0).ty())?);
    let (times, plus) = (
        ScalarOp::combining("mul", element, "contract")?,
        ScalarOp::combining("add", element, "")?.reducing(),
    );
    Ok(value(move |machine, operands| {
        Array::from_fn(&extents, machine.budget, |lane| {
            let (row, column) = (lane[0] % rows, lane[0] / rows);
            let product = |at: i64| {
                times.apply_to_pair(
                    operands[0].read(&[at * rows + row])?,
                    operands[1].read(&[column * terms + at])?,
                    machine.error_bound(),
                )
            };
            vector::fold(machine, &plus, &(0..terms).map(product).collect::<Result<Vec<_>>>()?)
        })
    }))
}

/// Extracts or inserts a member of an array or a struct.
fn member(op: Op<'_>, vscale: i64) -> Result<Action> {
    let (whole, mut first) = (Storage::of(op.operand(0).ty(), vscale)?, 0);
    let storage = ints(op, "position").into_iter().try_fold(&whole, |outer, number| {
        outer.part(number).inspect(|part| first += part.numbers as usize).map(|part| part.storage)
    })?;
    let (range, is_number) =
        (first..first + storage.numbers() as usize, matches!(storage, Storage::Number(_)));
    Ok(match op.operand_count() {
        1 if is_number => {
            direct(move |machine, slots| Ok(machine.slot(slots[0]).elements()[first]))
        }
        1 => value(move |machine, operands| {
            as_llvm_value(machine, &operands[0].elements()[range.clone()], false)
        }),
        _ => value(move |machine, mut operands| {
            let mut result = operands.swap_remove(0);
            result.array_mut(machine.budget)?.elements[range.clone()]
                .copy_from_slice(operands[0].elements());
            Ok(result)
        }),
    })
}

/// An op that gives as a struct the two results of `twin`.
fn pair(op: Op<'_>, twin: &str) -> Result<Action> {
    let signature = Signature::plain(twin, op.operand_count(), Element::of(op.operand(0).ty())?);
    let ops = [ScalarOp::new(&signature)?, ScalarOp::new(&Signature { number: 1, ..signature })?];
    Ok(general(move |machine, _, operands| {
        let mut numbers = Numbers::new();
        for op in &ops {
            numbers.extend_from_slice(
                elementwise::apply(&operands, machine, |it| op.apply(it, machine.error_bound()))?
                    .elements(),
            );
        }
        as_llvm_value(machine, &numbers, false).map(one)
    }))
}

/// Gives the wrapped results, and then whether each has wrapped.
fn overflowing(op: Op<'_>, name: &str) -> Result<Action> {
    let (bits, is_signed) = (Element::of(op.operand(0).ty())?.bits(), name.starts_with('s'));
    let exact: fn(i128, i128) -> i128 = match &name[1..] {
        "add" => i128::wrapping_add,
        "sub" => i128::wrapping_sub,
        "mul" => i128::wrapping_mul,
        _ => return Err(unknown(op)),
    };
    let read =
        move |number: u64| if is_signed { signed(number, bits).into() } else { i128::from(number) };
    Ok(value(move |machine, operands| {
        let both = operands[0].elements().iter().zip(operands[1].elements()).map(|(a, b)| {
            let like = Scalar {
                state: a.state.max(b.state),
                error_bound: a.error_bound.max(b.error_bound),
                ..Scalar::UNDEFINED
            };
            let result = exact(read(a.bits), read(b.bits));
            let wrapped = result as u64 & mask(bits);
            let with = |bits| if like.is_defined() { Scalar { bits, ..like } } else { like };
            (with(wrapped), with(u64::from(read(wrapped) != result)))
        });
        let (results, flags): (Vec<_>, Vec<_>) = both.unzip();
        as_llvm_value(machine, &[results, flags].concat(), false)
    }))
}

/// The operands are perhaps a start, the vector, and perhaps a mask and a length.
fn reduction(op: Op<'_>, kind: &str) -> Result<Action> {
    let combine = ScalarOp::combining(kind, Element::of(op.result(0).ty())?, &flags_of(op))?;
    let combine = if flags_of(op).contains("reassoc") || flags_of(op).contains("fast") {
        combine.reducing()
    } else {
        combine
    };
    Ok(value(move |machine, operands| {
        let first = usize::from(matches!(operands[0], Data::Scalar(_)));
        let length = operands.get(3).map_or(Ok(i64::MAX), Data::index)?;
        let mut terms =
            operands[..first].iter().flat_map(Data::elements).copied().collect::<Vec<_>>();
        let mask = vector::Mask::take(machine, operands.get(2))?;
        for (at, &lane) in (0..length).zip(operands[first].elements()) {
            terms.extend(mask.has(&[at])?.then_some(lane));
        }
        vector::fold(machine, &combine, &terms)
    }))
}
