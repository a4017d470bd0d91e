//! Estimates of the work in a loop body: for the thread pool to decide whether to help, and for
//! the profile where it can't count.

use kerf_dialect::Size;
use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_ir::{Block, Op, Value};
use kerf_kernel_rt::Target;

use super::Lowering;
use super::control::Range;
use super::types::{element_bytes, lanes};
use crate::contraction::{Contraction, Tile};

/// How many defining ops are followed to estimate a loop's bound.
const ESTIMATE_DEPTH: usize = 8;
const BYTES_PER_CYCLE: i64 = 16;
const PRODUCTS_PER_CYCLE: i64 = 16;
const LIBRARY_CALL_CYCLES: i64 = 30;
const FUNCTION_CALL_CYCLES: i64 = 960;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Measure {
    Cycles,
    /// Loaded and stored; for a contraction, each operand once.
    Bytes,
    /// Stored without being changed.
    CopiedBytes,
    /// Float operations on single lanes; a fused multiply-add is two.
    Operations,
}

impl<'m> Lowering<'m, '_> {
    /// The work of one run of `block`, computed before the parallel loop starts.
    pub(super) fn block_cost(&self, block: Block<'m>, measure: Measure) -> Value<'m> {
        let code = &self.code;
        let (mut fixed, mut varying) = (i64::from(measure == Measure::Cycles), code.index(0));
        for op in block.ops() {
            match self.loop_cost(op, measure) {
                Some(amount) => varying = code.add(varying, amount),
                None => fixed += straight_line_cost(op, measure),
            }
        }
        code.add(varying, code.index(fixed))
    }

    /// The work of an op that loops.
    pub(super) fn loop_cost(&self, op: Op<'m>, measure: Measure) -> Option<Value<'m>> {
        let code = &self.code;
        let repeats = match op.opcode() {
            Opcode::For | Opcode::Parallel | Opcode::Forall => {
                let trips = |steps| self.trips(steps).unwrap_or_else(|| self.typical_extent());
                self.product(scf::Steps::of(op)?.into_iter().map(trips))
            }
            Opcode::While => self.typical_extent(),
            Opcode::If => code.index(1),
            Opcode::Copy => {
                let bytes = self.bytes(op.operand(0));
                return Some(match measure {
                    Measure::Cycles => self.quotient(bytes, BYTES_PER_CYCLE),
                    Measure::Bytes => code.add(bytes, bytes),
                    Measure::CopiedBytes => bytes,
                    Measure::Operations => code.index(0),
                });
            }
            Opcode::Generic if Contraction::of(op).is_some() => {
                return Some(self.contraction_cost(&Generic::of(op)?, measure));
            }
            _ => return None,
        };
        let body = op
            .blocks()
            .fold(code.index(0), |sum, block| code.add(sum, self.block_cost(block, measure)));
        Some(code.mul(repeats, body))
    }

    fn trips(&self, scf::Steps { start, end, step }: scf::Steps<'m>) -> Option<Value<'m>> {
        let [start, end, step] =
            [start, end, step].map(|it| self.estimate_size(it, ESTIMATE_DEPTH));
        let step = step.filter(|&step| self.code.known(step) > Some(0))?;
        Some(self.code.trip_count(Range { start: start?, end: end?, step, is_unsigned: false }))
    }

    fn estimate_size(&self, size: Size<'m>, depth: usize) -> Option<Value<'m>> {
        match size {
            Size::Constant(constant) => Some(self.code.index(constant)),
            Size::Value(value) => self.estimate(value, depth),
        }
    }

    /// The extent of a memref, which may be made inside the parallel loop.
    fn estimate_extent(&self, memref: Value<'m>, axis: usize, depth: usize) -> Option<Value<'m>> {
        if self.values.contains_key(&memref) {
            return Some(self.view(memref).sizes[axis]);
        }
        let shape = memref.ty().shape()?;
        if let Some(extent) = shape[axis] {
            return Some(self.code.index(extent));
        }
        // The dimensions that a subview drops are static, so the dynamic ones keep their order.
        let dynamic = match memref::Subview::defining(memref) {
            Some(subview) => Size::encode(subview.sizes()).1,
            None => memref::Alloc::defining(memref)?.sizes(),
        };
        let position = shape[..axis].iter().filter(|extent| extent.is_none()).count();
        self.estimate(*dynamic.get(position)?, depth)
    }

    /// The value of an index in the first iteration of a parallel loop, whose last may be shorter.
    fn estimate(&self, value: Value<'m>, depth: usize) -> Option<Value<'m>> {
        value.ty().is_index().then_some(())?;
        self.available(value).or_else(|| {
            let (code, depth) = (&self.code, depth.checked_sub(1)?);
            let Some(op) = value.defining_op() else {
                return self.available(
                    scf::Parallel::of(value.block()?.parent())?.starts()[value.index()],
                );
            };
            let operand = |index| self.estimate(op.operand(index), depth);
            match op.opcode() {
                Opcode::MinSI => {
                    let (a, b) = (operand(0)?, operand(1)?);
                    Some(code.select(code.compare(a, Compare::Slt, b), a, b))
                }
                Opcode::ExtractStridedMetadata => {
                    let metadata = memref::Metadata::of(op)?;
                    let axis = metadata.sizes().iter().position(|&size| size == value)?;
                    self.estimate_extent(metadata.source(), axis, depth)
                }
                Opcode::AddI => Some(code.add(operand(0)?, operand(1)?)),
                Opcode::SubI => Some(code.sub(operand(0)?, operand(1)?)),
                Opcode::MulI => Some(code.mul(operand(0)?, operand(1)?)),
                Opcode::DivUI => Some(
                    self.quotient(operand(0)?, op.operand(1).constant_int().filter(|&by| by > 0)?),
                ),
                _ => None,
            }
        })
    }

    fn contraction_cost(&self, generic: &Generic<'m>, measure: Measure) -> Value<'m> {
        let code = &self.code;
        let sources = (0..generic.loop_count()).filter_map(|dim| generic.extent_source(dim));
        let products = self
            .product(sources.map(|(operand, axis)| self.extent(generic.op.operand(operand), axis)));
        match measure {
            Measure::Cycles => self.quotient(products, PRODUCTS_PER_CYCLE),
            Measure::Bytes => generic
                .op
                .operands()
                .iter()
                .fold(code.index(0), |sum, &operand| code.add(sum, self.bytes(operand))),
            Measure::CopiedBytes => code.index(0),
            Measure::Operations => code.add(products, products),
        }
    }

    fn bytes(&self, memref: Value<'m>) -> Value<'m> {
        let extents = (0..memref.ty().rank().unwrap_or(0)).map(|axis| self.extent(memref, axis));
        self.code.mul(self.product(extents), self.code.index(element_bytes(memref.ty())))
    }

    fn extent(&self, memref: Value<'m>, axis: usize) -> Value<'m> {
        self.estimate_extent(memref, axis, ESTIMATE_DEPTH).unwrap_or_else(|| self.typical_extent())
    }

    /// For a trip count or extent that is not known before the parallel loop starts.
    fn typical_extent(&self) -> Value<'m> {
        self.code.index(Target::TYPICAL_EXTENT)
    }

    fn product(&self, factors: impl Iterator<Item = Value<'m>>) -> Value<'m> {
        factors.fold(self.code.index(1), |product, factor| self.code.mul(product, factor))
    }

    fn quotient(&self, amount: Value<'m>, divisor: i64) -> Value<'m> {
        match self.code.known(amount) {
            Some(amount) => self.code.index(amount / divisor),
            None => self.code.llvm_sdiv(amount, self.code.index(divisor)),
        }
    }

    /// A number that is at hand before the parallel loop starts.
    fn available(&self, value: Value<'m>) -> Option<Value<'m>> {
        self.is_available(value).then(|| self.plain(value))
    }

    pub(super) fn is_available(&self, value: Value<'m>) -> bool {
        value.constant().is_some() || self.values.contains_key(&value)
    }
}

/// The work of an op without loops.
pub(super) fn straight_line_cost(op: Op<'_>, measure: Measure) -> i64 {
    let ty = op.results().first().or(op.operands().first()).map(|value| value.ty());
    let Some(ty) = ty.filter(|ty| !ty.is_memref() && !op.is(Opcode::Constant)) else { return 0 };
    let count = lanes(ty).unwrap_or(1) as i64;
    let bytes = count * element_bytes(ty);
    let (is_load, is_store) = (
        matches!(op.opcode(), Opcode::Load | Opcode::VectorLoad),
        matches!(op.opcode(), Opcode::Store | Opcode::VectorStore),
    );
    match measure {
        Measure::Cycles if op.is(Opcode::Call) => FUNCTION_CALL_CYCLES,
        Measure::Cycles if super::math::library_name(op.opcode()).is_some() => {
            count * LIBRARY_CALL_CYCLES
        }
        Measure::Cycles if is_load || is_store => 1 + bytes / BYTES_PER_CYCLE,
        Measure::Cycles => 1 + bytes / (4 * BYTES_PER_CYCLE),
        Measure::Bytes if is_load || is_store => bytes,
        Measure::CopiedBytes if is_store && is_only_moved(op.operand(0)) => bytes,
        Measure::Operations if matches!(op.opcode(), Opcode::Fma | Opcode::VectorFma) => 2 * count,
        // Each product of integers in a tile goes into a sum.
        Measure::Operations
            if op.is(Opcode::MulI)
                && !ty.element().is_index()
                && op.ancestors().any(|outer| Tile::of(outer).is_some()) =>
        {
            2 * count
        }
        Measure::Operations
            if ty.element().is_float() && matches!(op.dialect(), "arith" | "math") =>
        {
            if matches!(op.opcode(), Opcode::Select | Opcode::Bitcast) { 0 } else { count }
        }
        _ => 0,
    }
}

/// Whether a value was loaded, and at most rearranged since.
fn is_only_moved(value: Value<'_>) -> bool {
    value.defining_op().is_some_and(|op| match op.opcode() {
        Opcode::VectorLoad | Opcode::Load => true,
        Opcode::Shuffle | Opcode::VectorExtract | Opcode::VectorFromElements => {
            is_only_moved(op.operand(0))
        }
        Opcode::Select => is_only_moved(op.operand(1)),
        _ => false,
    })
}
