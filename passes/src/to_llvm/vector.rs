//! Vectors of one dimension.

use kerf_ir::{Attribute, Op, Result, Type, Value};

use super::Lowering;
use super::code::Code;
use super::types::lanes;

impl<'m> Lowering<'m, '_> {
    pub(super) fn vector(&mut self, op: Op<'m>) -> Result<()> {
        let operands = op.operands();
        match op.name() {
            "vector.load" => self.load(op, operands[0], &operands[1..]),
            "vector.store" => self.store(op, operands[0], operands[1], &operands[2..]),
            _ => {
                let result = self.in_registers(op).ok_or_else(|| crate::unsupported(op))?;
                self.define(op.result(0), result);
            }
        }
        Ok(())
    }

    fn in_registers(&self, op: Op<'m>) -> Option<Value<'m>> {
        let code = &self.code;
        let ty = code.lower_type(*op.result_types().first()?);
        let is_plain = op.operands().iter().all(|operand| !operand.ty().is_memref());
        let operands = is_plain.then(|| self.plains(&op.operands()))?;
        let lane = || match op.ints("static_position")?[..] {
            [lane] if lane >= 0 => Some(lane as usize),
            _ => None,
        };
        Some(match op.name() {
            "vector.broadcast" if !operands[0].ty().is_vector() => {
                let first = code.with_lane(code.poison(ty), 0, operands[0]);
                code.shuffle(first, first, &vec![0; lanes(ty)?])
            }
            "vector.step" => code.lanes_of(ty, &(0..lanes(ty)? as u64).collect::<Vec<_>>()),
            "vector.from_elements" => code.gather_lanes(ty, &operands),
            "vector.extract" => code.lane(operands[0], lane()?),
            "vector.insert" => code.with_lane(operands[1], lane()?, operands[0]),
            "vector.fma" if ty.element().is_float() => code.same("llvm.intr.fmuladd", &operands),
            "vector.shuffle" => {
                // LLVM wants both sides equally long.
                let lengths =
                    [lanes(operands[0].ty())?, lanes(operands[1].ty())?].map(|n| n as i32);
                let longest = lengths[0].max(lengths[1]);
                let [left, right] = [0, 1].map(|side| match lengths[side] {
                    length if length == longest => operands[side],
                    length => {
                        let mask: Vec<i32> =
                            (0..longest).map(|lane| lane.min(length - 1)).collect();
                        code.shuffle(operands[side], operands[side], &mask)
                    }
                });
                let shifted =
                    |lane: i32| if lane < lengths[0] { lane } else { lane - lengths[0] + longest };
                let mask: Vec<i32> =
                    op.ints("mask")?.iter().map(|&lane| shifted(lane as i32)).collect();
                code.shuffle(left, right, &mask)
            }
            _ => return None,
        })
    }
}

impl<'m> Code<'m> {
    pub(super) fn lane(&self, vector: Value<'m>, lane: usize) -> Value<'m> {
        let operands = [vector, self.index(lane as i64)];
        self.op("llvm.extractelement").operands(&operands).value(vector.ty().element())
    }

    fn with_lane(&self, vector: Value<'m>, lane: usize, value: Value<'m>) -> Value<'m> {
        self.same("llvm.insertelement", &[vector, value, self.index(lane as i64)])
    }

    pub(super) fn gather_lanes(&self, ty: Type<'m>, values: &[Value<'m>]) -> Value<'m> {
        let insert = |vector, (lane, &value)| self.with_lane(vector, lane, value);
        values.iter().enumerate().fold(self.poison(ty), insert)
    }

    fn shuffle(&self, left: Value<'m>, right: Value<'m>, mask: &[i32]) -> Value<'m> {
        self.op("llvm.shufflevector")
            .operands(&[left, right])
            .attribute("mask", Attribute::i32_array(self.context(), mask))
            .value(Type::vector(mask.len(), left.ty().element()))
    }
}
