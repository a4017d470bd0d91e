//! Vectors of one dimension.

use kerf_dialect::prelude::*;
use kerf_dialect::{Size, Sizes};
use kerf_ir::{Op, Result, Type, Value};

use super::Lowering;
use super::code::Code;
use super::types::lanes;
use crate::viewed;

impl<'m> Lowering<'m, '_> {
    pub(super) fn vector(&mut self, op: Op<'m>) -> Result<()> {
        match op.opcode() {
            Opcode::VectorLoad => {
                let load = viewed(vector::Load::of(op));
                self.load(op, load.memref(), &load.indices());
            }
            Opcode::VectorStore => {
                let store = viewed(vector::Store::of(op));
                self.store(op, store.value(), store.memref(), &store.indices());
            }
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
        let lane = |position: Sizes<'m>| match position[..] {
            [Size::Constant(lane)] => usize::try_from(lane).ok(),
            _ => None,
        };
        Some(match op.opcode() {
            Opcode::Broadcast if !operands[0].ty().is_vector() => {
                let first = code.with_lane(code.poison(ty), 0, operands[0]);
                code.shuffle(first, first, &vec![0; lanes(ty)?])
            }
            Opcode::VectorBitcast
                if operands[0].ty().element().bits()? % 8 == 0 && ty.element().bits()? % 8 == 0 =>
            {
                code.bitcast(operands[0], ty)
            }
            Opcode::Step => code.lanes_of(ty, &(0..lanes(ty)? as u64).collect::<Vec<_>>()),
            Opcode::VectorFromElements => code.gather_lanes(ty, &operands),
            Opcode::VectorExtract => {
                let extract = vector::Extract::of(op)?;
                code.lane(self.plain(extract.vector()), lane(extract.position())?)
            }
            Opcode::VectorInsert => {
                let insert = vector::Insert::of(op)?;
                let [vector, value] = [insert.vector(), insert.value()].map(|it| self.plain(it));
                code.with_lane(vector, lane(insert.position())?, value)
            }
            Opcode::VectorFma if ty.element().is_float() => {
                code.apply(Opcode::LlvmFMulAdd, &operands)
            }
            Opcode::Shuffle => {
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
                let mask: Vec<i32> = vector::Shuffle::of(op)?
                    .mask()
                    .iter()
                    .map(|&lane| shifted(lane as i32))
                    .collect();
                code.shuffle(left, right, &mask)
            }
            _ => return None,
        })
    }
}

impl<'m> Code<'m> {
    pub(super) fn lane(&self, vector: Value<'m>, lane: usize) -> Value<'m> {
        llvm::NewExtractElement { vector, position: self.index(lane as i64) }.value(self.builder())
    }

    fn with_lane(&self, vector: Value<'m>, lane: usize, value: Value<'m>) -> Value<'m> {
        llvm::NewInsertElement { vector, value, position: self.index(lane as i64) }
            .value(self.builder())
    }

    pub(super) fn gather_lanes(&self, ty: Type<'m>, values: &[Value<'m>]) -> Value<'m> {
        let insert = |vector, (lane, &value)| self.with_lane(vector, lane, value);
        values.iter().enumerate().fold(self.poison(ty), insert)
    }

    fn shuffle(&self, left: Value<'m>, right: Value<'m>, mask: &[i32]) -> Value<'m> {
        llvm::NewShuffle { left, right, mask }.value(self.builder())
    }
}
