//! What each op does. A decoder reads an op's attributes once, and returns the op's meaning as a
//! closure over its operands.

mod access;
mod affine;
mod affine_loops;
mod bufferization;
mod calls;
mod complex;
mod constant;
mod control;
mod conversion;
mod elementwise;
mod gather;
mod half_sums;
mod library;
mod linalg;
mod llvm;
mod loops;
mod memref;
mod outside;
mod pack;
mod print;
mod products;
mod quant;
mod reshape;
mod tensor;
mod tosa;
mod transfers;
mod vector;
mod window;

use kerf_ir::{AffineMap, List, Op};

pub(crate) use self::loops::ParallelInsert;
pub(crate) use self::outside::{fingerprint, has_known_dialect};
pub(crate) use self::products::{Factor, Loop, Products};
use crate::data::{Data, Item, Scalar, Values};
use crate::fault::{Cause, Fault, Result};
use crate::machine::Machine;
use crate::program::{Instruction, Program};
use crate::scalar::ScalarOp;

pub(crate) type General =
    dyn for<'m> Fn(&mut Machine<'_, 'm>, &Instruction<'m>, Values) -> Result<Values>;
/// Takes the slots of the operands.
type Direct = dyn Fn(&Machine<'_, '_>, &[usize]) -> Result<Scalar>;
/// Gives the number of the next block, and its arguments.
type Branch = dyn Fn(&[Data]) -> Result<(usize, Values)>;

pub(crate) enum Action {
    /// The commonest kind, which the machine runs without gathering operands.
    Scalar(ScalarOp),
    /// Another such kind, for an op that gives one element or nothing.
    Direct(Box<Direct>),
    General(Box<General>),
    /// Hands the operands to the op around it.
    Leave,
    Branch(Box<Branch>),
}

pub(crate) fn decode<'m>(op: Op<'m>, program: &Program<'m>) -> Result<Action> {
    if let Some(meaning) = program.meanings.get(op.name()) {
        return Ok(outside::defined(meaning));
    }
    known(op, program).or_else(|fault| match fault.0.cause {
        Cause::Unsupported if op.successors().is_empty() => Ok(outside::unknown_op(op, fault)),
        _ => Err(fault),
    })
}

fn known<'m>(op: Op<'m>, program: &Program<'m>) -> Result<Action> {
    let vscale = program.vscale;
    if !matches!(op.dialect(), "llvm" | "builtin" | "scf" | "func") {
        for ty in op.result_types().into_iter().filter(|&ty| tosa::shape_length(ty).is_none()) {
            Item::of(ty, vscale)?;
        }
    }
    match op.name() {
        "func.return"
        | "scf.yield"
        | "scf.condition"
        | "scf.reduce"
        | "scf.reduce.return"
        | "linalg.yield"
        | "tensor.yield"
        | "tosa.yield"
        | "affine.yield"
        | "vector.yield"
        | "memref.atomic_yield"
        | "memref.alloca_scope.return"
        | "llvm.return"
        | "ml_program.return" => Ok(Action::Leave),
        "arith.constant"
        | "index.constant"
        | "index.bool.constant"
        | "index.sizeof"
        | "tosa.const"
        | "complex.constant"
        | "ub.poison"
        | "llvm.mlir.constant"
        | "llvm.mlir.poison"
        | "llvm.mlir.undef"
        | "llvm.mlir.zero" => constant::decode(op, vscale),
        "memref.get_global" | "llvm.mlir.addressof" | "func.constant" => {
            constant::symbol(op, program)
        }
        name if name.starts_with("ml_program.global_") => constant::variable(op, program),
        "func.call" | "func.call_indirect" | "llvm.call" => calls::decode(op, program),
        "ub.unreachable" | "llvm.unreachable" | "llvm.br" | "llvm.cond_br" | "llvm.switch" => {
            control::decode(op)
        }
        "scf.for"
        | "scf.while"
        | "scf.parallel"
        | "scf.forall"
        | "scf.forall.in_parallel"
        | "tensor.parallel_insert_slice" => loops::decode(op),
        "affine.for" | "affine.if" | "affine.parallel" => affine_loops::decode(op),
        "tensor.extract" | "memref.load" | "affine.load" => Ok(access::load(op)),
        "tensor.insert" | "memref.store" | "affine.store" => Ok(access::store(op)),
        "memref.atomic_rmw" | "memref.generic_atomic_rmw" => access::update(op),
        "memref.dma_start" | "affine.dma_start" => transfers::start(op),
        "memref.dma_wait" | "affine.dma_wait" | "memref.prefetch" | "affine.prefetch" => {
            Ok(nothing())
        }
        "tensor.extract_slice" | "tensor.insert_slice" | "memref.subview" => window::decode(op),
        "tensor.expand_shape"
        | "tensor.collapse_shape"
        | "tensor.reshape"
        | "memref.reshape"
        | "memref.expand_shape"
        | "memref.collapse_shape" => reshape::decode(op),
        "tensor.gather" | "tensor.scatter" => gather::decode(op),
        "linalg.pack" | "linalg.unpack" => pack::decode(op),
        "tensor.bitcast" | "vector.fma" => elementwise::decode(op),
        "affine.vector_load" | "affine.vector_store" => vector::decode(op, vscale),
        "vector.print" => print::decode(op, vscale),
        "builtin.unrealized_conversion_cast" | "quant.scast" => conversion::decode(op, vscale),
        _ => match op.dialect() {
            "arith" | "math" | "index" => elementwise::decode(op),
            "affine" => affine::decode(op),
            "bufferization" => bufferization::decode(op),
            "complex" => complex::decode(op),
            "scf" | "cf" => control::decode(op),
            "linalg" => linalg::decode(op),
            "llvm" => llvm::decode(op, vscale),
            "memref" => memref::decode(op, vscale),
            "quant" => quant::decode(op),
            "tensor" => tensor::decode(op),
            "tosa" => tosa::decode(op),
            "vector" => vector::decode(op, vscale),
            _ => Err(unknown(op)),
        },
    }
}

fn direct(run: impl Fn(&Machine<'_, '_>, &[usize]) -> Result<Scalar> + 'static) -> Action {
    Action::Direct(Box::new(run))
}

/// An op that changes no value.
fn nothing() -> Action {
    direct(|_, _| Ok(Scalar::UNDEFINED))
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

fn map(op: Op<'_>, name: &str) -> Result<AffineMap> {
    op.attribute(name).and_then(|attribute| attribute.as_affine_map()).ok_or_else(|| unknown(op))
}

/// The case of an enumeration, such as `add` in `#vector.kind<add>`.
fn case(op: Op<'_>, name: &str) -> Option<String> {
    Some(op.attribute(name)?.to_string().split(['<', '>']).nth(1)?.to_owned())
}
