//! Pointers and what they point to. Each access must lie in one live allocation.

use kerf_ir::{Attribute, Op};

use crate::convention::as_llvm_value;
use crate::data::{
    Allocation, Data, Element, Item, Owner, Scalar, State, Storage, Values, shape, signed,
};
use crate::fault::{Fault, Result};
use crate::machine::Machine;
use crate::ops::vector::Mask;
use crate::ops::{Action, direct, effect, general, int, ints, library, one, unknown, value};
use crate::scalar::ScalarOp;
use crate::scalar::wide::is_wide;

/// What stands for an operand among the constant indices of `llvm.getelementptr`.
const OPERAND: i64 = i32::MIN as i64;

/// The kinds of `llvm.atomicrmw`, by their numbers.
const UPDATES: [&str; 21] = [
    "xchg",
    "add",
    "sub",
    "and",
    "nand",
    "or",
    "xor",
    "smax",
    "smin",
    "umax",
    "umin",
    "fadd",
    "fsub",
    "fmax",
    "fmin",
    "uinc_wrap",
    "udec_wrap",
    "usub_cond",
    "usub.sat",
    "fmaximum",
    "fminimum",
];

pub(super) fn decode(op: Op<'_>, name: &str, vscale: i64) -> Result<Action> {
    let pointee = || {
        Storage::of(
            op.attribute("elem_type").and_then(Attribute::as_type).ok_or_else(|| unknown(op))?,
            vscale,
        )
    };
    Ok(match name {
        "alloca" => allocate(pointee()?.size(), Element::of(op.operand(0).ty())?.bits()),
        "stacksave" => value(|machine, _| Ok(machine.addresses.stack.len() as i64)),
        "stackrestore" => effect(|machine, operands| {
            let (saved, depth, stack) =
                (operands[0].index()? as usize, machine.depth, &mut machine.addresses.stack);
            let is_own = |it: &mut std::rc::Rc<Allocation>| it.owner == Owner::Stack { depth };
            stack.extract_if(saved.min(stack.len()).., is_own).for_each(|it| it.release());
            Ok(())
        }),
        "getelementptr" => element_pointer(op, pointee()?)?,
        "load" => load(op, vscale)?,
        "store" => store(op, vscale)?,
        "memcpy" | "memmove" => {
            let may_overlap = name == "memmove";
            effect(move |machine, it| {
                library::copy(
                    machine,
                    [it[0].scalar()?, it[1].scalar()?, it[2].scalar()?],
                    may_overlap,
                )
            })
        }
        "memset" => effect(|machine, operands| {
            let (pointer, byte, length) =
                (operands[0].scalar()?, operands[1].scalar()?, operands[2].index()?);
            machine.budget.step(length as u64)?;
            (0..length).try_for_each(|at| write(machine, moved(pointer, at), Element::Int(8), byte))
        }),
        "atomicrmw" => update(op)?,
        "cmpxchg" => {
            let element = Element::of(op.operand(1).ty())?;
            value(move |machine, operands| {
                let (pointer, expected) = (operands[0].scalar()?, operands[1].scalar()?);
                machine.budget.races.atomically(|| {
                    let old = read(machine, pointer, element)?;
                    let is_equal = old.decisive("the old value")?
                        == expected.decisive("the expected value")?;
                    is_equal
                        .then(|| write(machine, pointer, element, operands[2].scalar()?))
                        .transpose()?;
                    as_llvm_value(machine, &[old, Scalar::new(is_equal.into())], false)
                })
            })
        }
        _ => masked(op, name.strip_prefix("masked.").ok_or_else(|| unknown(op))?, vscale)?,
    })
}

#[inline]
fn read(machine: &Machine<'_, '_>, pointer: Scalar, element: Element) -> Result<Scalar> {
    let (allocation, start) = machine.addresses.resolve(pointer)?;
    allocation.read(start, element)
}

#[inline]
fn write(
    machine: &Machine<'_, '_>,
    pointer: Scalar,
    element: Element,
    number: Scalar,
) -> Result<()> {
    let (allocation, start) = machine.addresses.resolve(pointer)?;
    allocation.expect_writable()?;
    allocation.write(start, element, number)
}

fn moved(pointer: Scalar, bytes: i64) -> Scalar {
    Scalar { bits: pointer.bits.wrapping_add_signed(bytes), ..pointer }
}

fn allocate(size: i64, count_bits: u32) -> Action {
    value(move |machine, operands| {
        let count = signed(operands[0].scalar()?.decisive("a size")?, count_bits);
        let allocation = Allocation::new(
            shape::count(&[count, size])?,
            Owner::Stack { depth: machine.depth },
            machine.budget,
        )?;
        machine.addresses.of(&allocation).map(Scalar::new)
    })
}

fn element_pointer(op: Op<'_>, pointee: Storage) -> Result<Action> {
    // The bytes that the constant indices add, and the width and the step of each other index.
    let (whole, mut bytes, mut steps) = (Storage::Array(0, Box::new(pointee)), 0i64, Vec::new());
    ints(op, "rawConstantIndices").into_iter().try_fold(&whole, |outer, index| {
        let part = outer.part(if index == OPERAND { 1 } else { index })?;
        match index {
            OPERAND => {
                steps.push((Element::of(op.operand(1 + steps.len()).ty())?.bits(), part.bytes))
            }
            _ => bytes = bytes.wrapping_add(part.bytes),
        }
        Ok::<_, Fault>(part.storage)
    })?;
    let address = move |operand: &dyn Fn(usize) -> Scalar| {
        let sum =
            (1..).zip(&steps).fold(moved(operand(0), bytes), |pointer, (number, &(bits, step))| {
                let index = operand(number);
                let (state, error_bound) =
                    (pointer.state.max(index.state), pointer.error_bound.max(index.error_bound));
                Scalar {
                    state,
                    error_bound,
                    ..moved(pointer, signed(index.bits, bits).wrapping_mul(step))
                }
            });
        if sum.state == State::Defined { sum } else { Scalar { bits: 0, ..sum } }
    };
    if !op.result(0).ty().is_vector() {
        return Ok(direct(move |machine, slots| {
            Ok(address(&|number| machine.slot(slots[number]).elements()[0]))
        }));
    }
    Ok(value(move |machine, operands| {
        let lanes = operands.iter().map(|it| it.elements().len()).max().unwrap_or(1);
        let of_lane = |lane: usize| {
            address(&|number| operands[number].elements()[lane % operands[number].elements().len()])
        };
        as_llvm_value(machine, &(0..lanes).map(of_lane).collect::<Vec<_>>(), false)
    }))
}

fn load(op: Op<'_>, vscale: i64) -> Result<Action> {
    let ty = op.result(0).ty();
    let (storage, is_wide) = (Storage::of(ty, vscale)?, is_wide(ty));
    if let Storage::Number(element) = storage {
        return Ok(direct(move |machine, slots| {
            read(machine, machine.slot(slots[0]).scalar()?, element)
        }));
    }
    Ok(value(move |machine, operands| {
        let (allocation, start) = machine.addresses.resolve(operands[0].scalar()?)?;
        let numbers = allocation.read_all(start, &storage)?;
        if is_wide {
            machine.budget.compounds.pack(&numbers).map(Data::from)
        } else {
            as_llvm_value(machine, &numbers, false)
        }
    }))
}

fn store(op: Op<'_>, vscale: i64) -> Result<Action> {
    let ty = op.operand(0).ty();
    let (storage, wide) =
        (Storage::of(ty, vscale)?, is_wide(ty).then(|| Item::of(ty, vscale)).transpose()?);
    if let Storage::Number(element) = storage {
        return Ok(direct(move |machine, slots| {
            let number = machine.slot(slots[0]).scalar()?;
            write(machine, machine.slot(slots[1]).scalar()?, element, number).map(|()| number)
        }));
    }
    Ok(effect(move |machine, operands| {
        let words =
            wide.as_ref().map(|item| item.flatten(&operands[0], machine.budget)).transpose()?;
        let numbers = words.as_ref().map_or(operands[0].elements(), |words| &words.elements);
        let (allocation, start) = machine.addresses.resolve(operands[1].scalar()?)?;
        machine.budget.step(numbers.len() as u64)?;
        allocation.expect_writable()?;
        allocation.write_all(start, &storage, numbers)
    }))
}

fn update(op: Op<'_>) -> Result<Action> {
    let (kind, element) = (
        *UPDATES.get(int(op, "bin_op")? as usize).ok_or_else(|| unknown(op))?,
        Element::of(op.operand(1).ty())?,
    );
    let combine = (kind != "xchg").then(|| ScalarOp::combining(kind, element, "")).transpose()?;
    Ok(value(move |machine, operands| {
        let (pointer, value) = (operands[0].scalar()?, operands[1].scalar()?);
        machine.budget.races.atomically(|| {
            let old = read(machine, pointer, element)?;
            let new = combine
                .as_ref()
                .map_or(Ok(value), |op| op.apply_to_pair(old, value, machine.error_bound()))?;
            write(machine, pointer, element, new).map(|()| old)
        })
    }))
}

/// A store takes the vector, the address or addresses, and the mask. A load takes the last two, and
/// perhaps the vector that gives the lanes that are masked off.
fn masked(op: Op<'_>, name: &str, vscale: i64) -> Result<Action> {
    let (is_store, is_packed) =
        (op.result_count() == 0, matches!(name, "expandload" | "compressstore"));
    let ty = if is_store { op.operand(0) } else { op.result(0) }.ty();
    let (element, lanes) = (Element::of(ty)?, shape::count(&shape::scaled(ty, vscale))?);
    Ok(general(move |machine, _, operands| {
        let (pointers, vector) = if is_store {
            (&operands[1], operands.first())
        } else {
            (&operands[0], operands.get(2))
        };
        let mask = Mask::take(machine, operands.get(1 + usize::from(is_store)))?;
        let mut numbers =
            vector.map_or(vec![Scalar::POISON; lanes as usize], |it| it.elements().to_vec());
        let mut taken = 0;
        for (lane, number) in (0..).zip(&mut numbers) {
            if !mask.has(&[lane])? {
                continue;
            }
            let pointer = match pointers {
                Data::Scalar(first) => {
                    moved(*first, if is_packed { taken } else { lane } * element.size() as i64)
                }
                _ => pointers.read(&[lane])?,
            };
            taken += 1;
            match is_store {
                true => write(machine, pointer, element, *number)?,
                false => *number = read(machine, pointer, element)?,
            }
        }
        if is_store { Ok(Values::new()) } else { as_llvm_value(machine, &numbers, false).map(one) }
    }))
}
