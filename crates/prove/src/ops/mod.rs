//! What each op means, as terms. These files follow those of the interpreter, and share nothing with them.

mod affine;
mod constant;
mod control;
mod elementwise;
mod float;
mod integer;
mod linalg;
mod memory;
mod pack;
mod reshape;
mod tensor;
mod transfers;
mod window;

use kerf_ir::{AffineMap, List, Op, Value};
use rustc_hash::FxHashMap;

pub(crate) use self::float::{is_nan, is_relaxed};
pub(crate) use self::memory::{address_space, snapshot};
pub(crate) use self::reshape::Reshape;
use crate::data::{Data, Gap, Result};
use crate::encoder::Encoder;

type Results<'a> = Result<'a, Vec<Data<'a>>>;

pub(crate) fn encode<'a>(
    encoder: &mut Encoder<'a>,
    op: Op<'a>,
    operands: &[Data<'a>],
) -> Results<'a> {
    let encode = match op.name() {
        _ if !op.is_registered() => return Err(Gap::not_covered()),
        "arith.constant" | "index.constant" | "index.bool.constant" | "ub.poison" => {
            constant::encode
        }
        "tensor.bitcast" => elementwise::encode,
        "tensor.extract_slice" | "tensor.insert_slice" | "memref.subview" => window::encode,
        "tensor.expand_shape"
        | "tensor.collapse_shape"
        | "tensor.reshape"
        | "memref.expand_shape"
        | "memref.collapse_shape" => reshape::encode,
        "memref.dim" | "memref.rank" => tensor::encode,
        "affine.load" | "affine.store" | "bufferization.to_tensor" => memory::encode,
        "linalg.pack" | "linalg.unpack" => pack::encode,
        "vector.transfer_read" | "vector.transfer_write" => transfers::encode,
        "cf.assert" | "func.call" => control::encode,
        _ => match op.dialect() {
            "arith" | "index" | "math" | "complex" => elementwise::encode,
            "affine" => affine::encode,
            "linalg" => linalg::encode,
            "memref" => memory::encode,
            "scf" => control::encode,
            "tensor" => tensor::encode,
            _ => return Err(Gap::not_covered()),
        },
    };
    encode(encoder, op, operands)
}

/// Whether an op gives equal terms for equal operands, so that looking for its twin would gain nothing.
pub(crate) fn is_cheap(op: Op<'_>) -> bool {
    let gives_numbers =
        op.result_count() > 0 && op.result_types().iter().all(|&ty| ty == ty.element());
    matches!(op.name(), "tensor.cast" | "memref.cast" | "cf.assert")
        || gives_numbers && op.region_count() == 0 && !op.is("func.call")
}

/// The operands of an op, and each use that its regions make of a value from outside.
pub(crate) fn uses(op: Op<'_>) -> Vec<Value<'_>> {
    op.descendants()
        .into_iter()
        .flat_map(Op::operands)
        .filter(|it| !it.is_defined_inside(op))
        .collect()
}

/// What the regions of a pure op need in order to run at any later time.
fn captured<'a>(
    encoder: &mut Encoder<'a>,
    op: Op<'a>,
) -> Result<'a, FxHashMap<Value<'a>, Data<'a>>> {
    crate::data::cover(encoder.is_pure(op))?;
    uses(op).into_iter().map(|value| Ok((value, encoder.data(value)?))).collect()
}

fn one<'a>(data: impl Into<Data<'a>>) -> Results<'a> {
    Ok(vec![data.into()])
}

/// A list of integers; an absent one is empty.
fn ints(op: Op<'_>, name: &str) -> List<i64> {
    op.ints(name).unwrap_or_default()
}

fn int<'a>(op: Op<'a>, name: &str) -> Result<'a, i64> {
    op.attribute(name).and_then(|it| it.as_int()).ok_or_else(Gap::not_covered)
}

fn map<'a>(op: Op<'a>, name: &str) -> Result<'a, AffineMap> {
    op.attribute(name).and_then(|it| it.as_affine_map()).ok_or_else(Gap::not_covered)
}

/// The words of an attribute such as `#arith.overflow<nsw, nuw>`.
fn flags(op: Op<'_>, name: &str) -> Vec<String> {
    let text = op.attribute(name).map(|it| it.to_string()).unwrap_or_default();
    let words = text.split(['<', '>']).nth(1).unwrap_or_default().split([',', ' ']);
    words.filter(|word| !matches!(*word, "" | "none")).map(str::to_owned).collect()
}
