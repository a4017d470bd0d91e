//! Ops whose operands must lie apart in memory.

use std::ops::Range;
use std::rc::Rc;

use kerf_ir::Op;
use rustc_hash::FxHashSet;

use crate::data::{Budget, Data, MemRef, shape};
use crate::fault::{Fault, Result};

/// A structured op or a copy visits its elements in any order. So what it writes may overlap another
/// operand only where each step reads the very element that it writes.
pub(crate) fn expect_no_overlap(op: Op<'_>, operands: &[Data], budget: &Budget) -> Result<()> {
    let memrefs =
        || operands.iter().enumerate().filter_map(|(number, it)| Some((number, as_memref(it)?)));
    if memrefs().nth(1).is_none() || op.dialect() != "linalg" && !op.is("memref.copy") {
        return Ok(());
    }
    let outputs = op.blocks().next().map_or(1, |body| body.yielded().len());
    let visit_alike = |a: usize, b: usize| {
        op.indexing_maps().map_or(op.is("memref.copy"), |maps| {
            maps[a] == maps[b] && maps[a].results.len() == maps[a].dims
        })
    };
    for (output, written) in memrefs().filter(|it| it.0 + outputs >= operands.len()) {
        for (number, other) in memrefs()
            .filter(|it| it.0 != output && Rc::ptr_eq(&it.1.allocation, &written.allocation))
        {
            if !(is_same_view(written, other) && visit_alike(output, number))
                && overlap(written, other, budget)?
            {
                return Err(Fault::undefined("an output overlaps another operand"));
            }
        }
    }
    Ok(())
}

fn as_memref(data: &Data) -> Option<&MemRef> {
    if let Data::MemRef(memref) = data { Some(memref) } else { None }
}

fn is_same_view(a: &MemRef, b: &MemRef) -> bool {
    (&a.item, a.base, a.offset, &a.shape, &a.strides)
        == (&b.item, b.base, b.offset, &b.shape, &b.strides)
}

fn overlap(a: &MemRef, b: &MemRef, budget: &Budget) -> Result<bool> {
    // No element starts or ends inside a unit.
    let unit = 1 << (a.base | b.base | a.item.size() | b.item.size()).trailing_zeros().min(62);
    let each_element = |memref: &MemRef, visit: &mut dyn FnMut(Range<i64>)| {
        budget.step(shape::count(&memref.shape)? as u64)?;
        shape::each_index(&memref.shape, |index| {
            let first = memref.first_byte(memref.position(index)?) / unit;
            visit(first..first.saturating_add(memref.item.size() / unit));
            Ok(())
        })
    };
    let (mut taken, mut overlaps) = (FxHashSet::default(), false);
    each_element(a, &mut |units| taken.extend(units))?;
    each_element(b, &mut |mut units| overlaps |= units.any(|it| taken.contains(&it)))?;
    Ok(overlaps)
}
