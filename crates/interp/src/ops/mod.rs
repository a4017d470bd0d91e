//! What each op does. A decoder reads an op's attributes once, and returns the op's meaning as a
//! closure over its operands.

mod affine;
mod constant;
mod control;
mod elementwise;
mod gather;
mod half_sums;
mod linalg;
mod loops;
mod memref;
mod pack;
mod quant;
mod reshape;
mod tensor;
mod tosa;
mod vector;
mod window;

use kerf_ir::{List, Op};

pub(crate) use self::constant::{global_type, initial_value};
pub(crate) use self::loops::ParallelInsert;
use crate::data::{Data, Element, Values};
use crate::fault::{Fault, Result};
use crate::machine::Machine;
use crate::program::{Instruction, Program};
use crate::scalar::ScalarOp;

type General = dyn for<'m> Fn(&mut Machine<'_, 'm>, &Instruction<'m>, Values) -> Result<Values>;
/// Gives the number of the next block, and its arguments.
type Branch = dyn Fn(&[Data]) -> Result<(usize, Values)>;

pub(crate) enum Action {
    /// The commonest kind, which the machine runs without gathering operands.
    Scalar(ScalarOp),
    General(Box<General>),
    /// Hands the operands to the op around it.
    Leave,
    Branch(Box<Branch>),
}

pub(crate) fn decode<'m>(op: Op<'m>, program: &Program<'m>) -> Result<Action> {
    for ty in op.result_types().into_iter().filter(|&ty| tosa::shape_length(ty).is_none()) {
        Element::of(ty)?;
        if ty.is_vector() && ty.to_string().contains('[') {
            return Err(Fault::unsupported("scalable vectors"));
        }
    }
    match op.name() {
        "func.return" | "scf.yield" | "scf.condition" | "scf.reduce" | "scf.reduce.return"
        | "linalg.yield" | "tensor.yield" | "tosa.yield" => Ok(Action::Leave),
        "arith.constant"
        | "index.constant"
        | "index.bool.constant"
        | "index.sizeof"
        | "tosa.const"
        | "ub.poison" => constant::decode(op),
        "memref.get_global" => constant::global(op, program),
        "func.call" => control::call(op, program),
        "ub.unreachable" => control::decode(op),
        "scf.for"
        | "scf.while"
        | "scf.parallel"
        | "scf.forall"
        | "scf.forall.in_parallel"
        | "tensor.parallel_insert_slice" => loops::decode(op),
        "tensor.extract_slice" | "tensor.insert_slice" | "memref.subview" => window::decode(op),
        "tensor.expand_shape"
        | "tensor.collapse_shape"
        | "tensor.reshape"
        | "memref.reshape"
        | "memref.expand_shape"
        | "memref.collapse_shape" => reshape::decode(op),
        "bufferization.alloc_tensor" if op.operand_group(1).is_empty() => Ok(tensor::empty(op)),
        "tensor.gather" | "tensor.scatter" => gather::decode(op),
        "linalg.pack" | "linalg.unpack" => pack::decode(op),
        "tensor.bitcast" | "vector.fma" => elementwise::decode(op),
        "builtin.unrealized_conversion_cast" | "quant.scast" => elementwise::relabel(op),
        _ => match op.dialect() {
            "arith" | "math" | "index" => elementwise::decode(op),
            "affine" => affine::decode(op),
            "scf" | "cf" => control::decode(op),
            "linalg" => linalg::decode(op),
            "memref" | "bufferization" => memref::decode(op),
            "quant" => quant::decode(op),
            "tensor" => tensor::decode(op),
            "tosa" => tosa::decode(op),
            "vector" => vector::decode(op),
            _ => Err(unknown(op)),
        },
    }
}

/// An op with any number of results and regions.
fn general(
    run: impl for<'m> Fn(&mut Machine<'_, 'm>, &Instruction<'m>, Values) -> Result<Values> + 'static,
) -> Action {
    Action::General(Box::new(run))
}

/// An op with one result.
fn value<T: Into<Data>>(
    run: impl Fn(&mut Machine<'_, '_>, Values) -> Result<T> + 'static,
) -> Action {
    general(move |machine, _, operands| Ok(one(run(machine, operands)?)))
}

/// An op without results.
fn effect(run: impl Fn(&mut Machine<'_, '_>, Values) -> Result<()> + 'static) -> Action {
    general(move |machine, _, operands| run(machine, operands).map(|()| Values::new()))
}

/// An op whose result is its first operand under another type.
fn identity() -> Action {
    value(|_, mut operands| Ok(operands.swap_remove(0)))
}

fn one(data: impl Into<Data>) -> Values {
    let mut values = Values::new();
    values.push(data.into());
    values
}

fn as_arguments(index: &[i64]) -> Values {
    index.iter().map(|&coordinate| coordinate.into()).collect()
}

fn unknown(op: Op<'_>) -> Fault {
    Fault::unsupported(format_args!("the op `{}`", op.name()))
}

/// A list of integers; an absent one is empty.
fn ints(op: Op<'_>, name: &str) -> List<i64> {
    op.ints(name).unwrap_or_default()
}

fn int(op: Op<'_>, name: &str) -> Result<i64> {
    op.attribute(name).and_then(|attribute| attribute.as_int()).ok_or_else(|| unknown(op))
}
