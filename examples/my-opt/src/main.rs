//! All of `kerf-opt`, with one more pass. docs/writing-a-pass.md walks through it.

#![forbid(unsafe_code)]

use kerf::dialect::prelude::*;
use kerf::ir::{Module, Op, Result, Value};
use kerf::rewrite::Decline::Mismatch;
use kerf::rewrite::{Driver, Outcome, Pass, PassContext, PassOption, Rewriter, pattern, require};

fn main() {
    kerf::opt::main(&[USE_SHIFTS])
}

const USE_SHIFTS: Pass = Pass::new("use-shifts", "Turn powers of two into shifts", use_shifts)
    .with_options(&[PassOption::flag("no-negatives", "Promise that no dividend is negative")]);

fn use_shifts(module: &mut Module, context: &mut PassContext<'_>) -> Result<()> {
    let mut patterns = vec![pattern!(multiply_by_shifting, [Opcode::MulI])];
    if context.flag("no-negatives") {
        patterns.push(pattern!(divide_by_shifting, [Opcode::DivSI]));
    }
    Driver::new(patterns).run_pass(module, context)
}

/// x * 2ⁿ  →  x << n
fn multiply_by_shifting<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let product = arith::Binary::of(op).ok_or(Mismatch)?;
    let exponent = exponent_of(product.rhs())?;
    let builder = rewriter.begin();
    rewriter.replace(builder.shli(product.lhs(), builder.int(product.rhs().ty(), exponent)))
}

/// x / 2ⁿ  →  x >> n, which rounds a negative x the other way.
fn divide_by_shifting<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let quotient = arith::Binary::of(op).ok_or(Mismatch)?;
    let exponent = exponent_of(quotient.rhs())?;
    let builder = rewriter.begin();
    rewriter.replace(builder.shrsi(quotient.lhs(), builder.int(quotient.rhs().ty(), exponent)))
}

fn exponent_of(value: Value<'_>) -> Outcome<i64> {
    let number = value.constant_int().ok_or("the right operand is not a constant")?;
    require(number > 0 && number.count_ones() == 1, "the constant is not a power of two")?;
    Ok(number.ilog2().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_powers_of_two_become_shifts() -> Result<()> {
        let result = kerf::snapshot(&[USE_SHIFTS], "use-shifts", include_str!("../scale.mlir"))?;
        insta::assert_snapshot!(result, @r"
        module {
          func.func @scale(%x: i32) -> i32 {
            %eight = arith.constant 8 : i32
            %ten = arith.constant 10 : i32
            %c3_i32 = arith.constant 3 : i32
            %wide = arith.shli %x, %c3_i32 : i32
            %wider = arith.muli %wide, %ten : i32
            %share = arith.divsi %x, %eight : i32
            %sum = arith.addi %wider, %share : i32
            return %sum : i32
          }
        }
        ");
        Ok(())
    }
}
