//! The instructions for [dot products of small integers](crate::contraction::Dot).

use kerf_dialect::prelude::*;
use kerf_ir::{Op, Type, Value};
use kerf_kernel_rt::Target;

use super::Lowering;
use super::types::lanes;
use crate::marks;

impl<'m> Lowering<'m, '_> {
    /// The value of a marked `arith.addi`, if the target has an instruction for all that leads to it.
    pub(super) fn dot(&mut self, op: Op<'m>) -> Option<Value<'m>> {
        use Opcode::{ExtSI, ExtUI};
        use Target::*;
        let last_term = op.operand(1).defined_by(Opcode::AddI)?.operand(0);
        let products =
            last_term.defined_by(Opcode::Shuffle)?.operand(0).defined_by(Opcode::MulI)?;
        let [left, right] = [0, 1].map(|at| arith::Unary::defining(products.operand(at)));
        let (left, right, sum) =
            (left?, right.filter(|right| right.is(ExtSI))?, self.plain(op.operand(0)));
        let (count, bits) = (lanes(sum.ty())?, left.input().ty().element().bits()?);
        let (target, extension) = (self.program.target, left.opcode());
        let [left, right] = [left, right].map(|extension| self.plain(extension.input()));
        let right = self.code.resize(right, left.ty(), true);
        let at_once = match (target, extension, bits, count) {
            (Avx2Vnni, ExtUI, 8, 8) => Some("llvm.x86.avx512.vpdpbusd.256"),
            (Avx512Vnni, ExtUI, 8, 16) => Some("llvm.x86.avx512.vpdpbusd.512"),
            (NeonDot, ExtSI, 8, 4) => Some("llvm.aarch64.neon.sdot.v4i32.v16i8"),
            _ => None,
        };
        if let Some(name) = at_once {
            return Some(self.intrinsic(name, &[sum, left, right], sum.ty()));
        }
        let (of_bytes, of_pairs) = match (target, count) {
            (Avx2 | Avx2Vnni | Avx512 | Avx512Vnni, 8) => {
                ("llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd")
            }
            (Avx512 | Avx512Vnni, 16) => {
                ("llvm.x86.avx512.pmaddubs.w.512", "llvm.x86.avx512.pmaddw.d.512")
            }
            _ => return None,
        };
        let pairs = Type::vector(2 * count, Type::int(op.context(), 16));
        let operands = match (extension, bits) {
            (ExtSI, 16) => [left, right],
            (ExtUI, 8) if op.attribute(marks::DOT)?.as_int()? != 0 => {
                [self.intrinsic(of_bytes, &[left, right], pairs), self.code.int(pairs, 1)]
            }
            _ => return None,
        };
        let terms = self.intrinsic(of_pairs, &operands, sum.ty());
        Some(self.code.add(sum, terms))
    }

    fn intrinsic(&mut self, name: &str, operands: &[Value<'m>], result: Type<'m>) -> Value<'m> {
        let types: Vec<String> = operands.iter().map(|operand| operand.ty().to_string()).collect();
        self.declare(name, &format!("{result} ({})", types.join(", ")));
        self.code.call(Some(name), operands, &[result]).result(0)
    }
}
