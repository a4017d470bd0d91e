//! Lowers `tosa` to `linalg`, `tensor`, `arith`, `math` and `scf`, after the TOSA 1.0 specification.
//!
//! Upstream's conversions and folders differ from the specification in many places, so none runs.
//!
//! - Each result gets the extents that its operands imply, and is then cast to its declared type.
//!   Later ops look through such casts, which is all the shape inference that there is.
//! - A quantized tensor is its codes. Unsigned integers are unsigned in every op.
//! - An `ERROR_IF` of the specification is an error, at compile time if the numbers are known. So
//!   is a broken `REQUIRE` on an index or a divisor. Any other gives some number, and never poison.

mod broadcast;
mod control;
mod convolution;
mod elementwise;
mod fourier;
mod indexed;
mod layout;
mod loops;
mod number;
mod operator;
mod pool;
mod reduce;
mod rescale;
mod reshape;
mod resize;
mod shapes;
mod window;

use kerf_dialect::prelude::*;
use kerf_ir::{Block, Module, Op, Result, Value};

use self::operator::Operator;
use self::shapes::Shapes;

/// If it `may_wait`, it leaves the functions whose ranks a caller or a callee has yet to give.
pub(super) fn run(module: &Module, may_wait: bool) -> Result<()> {
    let mut shapes = Shapes::default();
    for op in module.op().blocks().flat_map(Block::ops) {
        if !(may_wait && op.is(Opcode::Func) && op.descendants().into_iter().any(lacks_rank)) {
            lower_any(op, &mut shapes)?;
        }
    }
    shapes.erase_unused();
    Ok(())
}

fn lacks_rank(op: Op<'_>) -> bool {
    let crosses_call = |tensor: Value<'_>| {
        tensor.defined_by(Opcode::Call).is_some()
            || tensor.argument_of().is_some_and(|block| block.parent().is(Opcode::Func))
    };
    let mut operands = op.operands().into_iter().map(operator::refined);
    op.dialect() == "tosa"
        && operands.any(|tensor| tensor.ty().is_unranked_tensor() && crosses_call(tensor))
}

fn lower_block<'m>(block: Block<'m>, shapes: &mut Shapes<'m>) -> Result<()> {
    block.ops().try_for_each(|op| lower_any(op, shapes))
}

fn lower_any<'m>(op: Op<'m>, shapes: &mut Shapes<'m>) -> Result<()> {
    match op.name().strip_prefix("tosa.") {
        // A yield goes with the op around it, and a variable matters only where it is used.
        None | Some("yield" | "variable") => {
            op.blocks().try_for_each(|block| lower_block(block, shapes))
        }
        Some(name) if name == "dim" || name.ends_with("_shape") => {
            shapes.of(op.result(0)).map(drop)
        }
        Some(name) => lower(name, Operator::new(op)?, shapes),
    }
}

fn lower<'m>(name: &str, op: Operator<'m>, shapes: &mut Shapes<'m>) -> Result<()> {
    let mut shape = |operand| shapes.of(op.operand(operand));
    let result = match name {
        "cond_if" => return op.finish(&control::cond_if(op, shapes)?),
        "while_loop" => return op.finish(&control::while_loop(op, shapes)?),
        "fft2d" | "rfft2d" => return op.finish(&fourier::transform(op)?),
        "const" => op.builder.constant(op.attribute("values").expect("the op is valid")),
        "identity" => operator::refined(op.operand(0)),

        "conv2d" | "conv3d" | "depthwise_conv2d" => convolution::convolve(op)?,
        "transpose_conv2d" => convolution::transposed(op)?,
        "matmul" => convolution::matmul(op)?,
        "avg_pool2d" => pool::average(op)?,
        "max_pool2d" => pool::maximum(op)?,
        "argmax" => reduce::argmax(op)?,
        _ if name.starts_with("reduce_") => reduce::reduce(op)?,

        "concat" => layout::concat(op)?,
        "pad" => layout::pad(op, &shape(1)?)?,
        "reverse" => layout::reverse(op)?,
        "slice" => layout::slice(op, &shape(1)?, &shape(2)?)?,
        "tile" => layout::tile(op, &shape(1)?)?,
        "transpose" => layout::transpose(op)?,
        "reshape" => reshape::reshape(op, &shape(1)?)?,
        "resize" => resize::resize(op, [&shape(1)?, &shape(2)?, &shape(3)?])?,

        "gather" => indexed::gather(op)?,
        "scatter" => indexed::scatter(op)?,
        "table" => indexed::table(op)?,
        "rescale" => rescale::rescale(op)?,
        "apply_scale" => rescale::apply_scale(op)?,
        _ => elementwise::lower(name, op)?,
    };
    op.finish(&[result])
}
