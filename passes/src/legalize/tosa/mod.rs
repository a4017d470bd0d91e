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
use kerf_dialect::tosa::{self, Tosa};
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
    Tosa::of(op).is_some()
        && operands.any(|tensor| tensor.ty().is_unranked_tensor() && crosses_call(tensor))
}

fn lower_block<'m>(block: Block<'m>, shapes: &mut Shapes<'m>) -> Result<()> {
    block.ops().try_for_each(|op| lower_any(op, shapes))
}

fn lower_any<'m>(op: Op<'m>, shapes: &mut Shapes<'m>) -> Result<()> {
    match Tosa::of(op) {
        // A yield goes with the op around it, and a variable matters only where it is used.
        None | Some(Tosa::Yield | Tosa::Variable) => {
            op.blocks().try_for_each(|block| lower_block(block, shapes))
        }
        Some(_) if op.results().iter().any(|result| tosa::is_shape(result.ty())) => {
            shapes.of(op.result(0)).map(drop)
        }
        Some(_) => lower(Operator::new(op)?, shapes),
    }
}

fn lower<'m>(op: Operator<'m>, shapes: &mut Shapes<'m>) -> Result<()> {
    let mut shape = |operand| shapes.of(op.operand(operand));
    let result = match op.kind {
        Tosa::CondIf => return op.finish(&control::cond_if(op, shapes)?),
        Tosa::WhileLoop => return op.finish(&control::while_loop(op, shapes)?),
        Tosa::Fft2d | Tosa::Rfft2d => return op.finish(&fourier::transform(op)?),
        Tosa::Const => op.builder.constant(op.attribute("values").expect("the op is valid")),
        Tosa::Identity => operator::refined(op.operand(0)),

        Tosa::Conv2d | Tosa::Conv3d | Tosa::DepthwiseConv2d => convolution::convolve(op)?,
        Tosa::TransposeConv2d => convolution::transposed(op)?,
        Tosa::Matmul => convolution::matmul(op)?,
        Tosa::AvgPool2d => pool::average(op)?,
        Tosa::MaxPool2d => pool::maximum(op)?,
        Tosa::Argmax => reduce::argmax(op)?,
        Tosa::ReduceSum
        | Tosa::ReduceProduct
        | Tosa::ReduceAll
        | Tosa::ReduceAny
        | Tosa::ReduceMax
        | Tosa::ReduceMin => reduce::reduce(op)?,

        Tosa::Concat => layout::concat(op)?,
        Tosa::Pad => layout::pad(op, &shape(1)?)?,
        Tosa::Reverse => layout::reverse(op)?,
        Tosa::Slice => layout::slice(op, &shape(1)?, &shape(2)?)?,
        Tosa::Tile => layout::tile(op, &shape(1)?)?,
        Tosa::Transpose => layout::transpose(op)?,
        Tosa::Reshape => reshape::reshape(op, &shape(1)?)?,
        Tosa::Resize => resize::resize(op, [&shape(1)?, &shape(2)?, &shape(3)?])?,

        Tosa::Gather => indexed::gather(op)?,
        Tosa::Scatter => indexed::scatter(op)?,
        Tosa::Table => indexed::table(op)?,
        Tosa::Rescale => rescale::rescale(op)?,
        Tosa::ApplyScale => rescale::apply_scale(op)?,
        _ => elementwise::lower(op)?,
    };
    op.finish(&[result])
}
