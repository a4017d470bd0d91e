//! Gives a function's memref arguments their memory.

use std::rc::Rc;

use kerf_ir::{Op, Type};

use crate::data::{Allocation, Array, Budget, Data, Element, Extents, MemRef, Owner, shape};
use crate::fault::{Fault, Result};
use crate::run::{Function, of_argument};

/// How the memref arguments of a call lie in memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Placement {
    /// Whether strides and offsets that a type leaves open get gaps. Otherwise they are dense.
    pub has_gaps: bool,
    /// The arguments that share one buffer, each with how many elements further on it starts.
    pub aliased: Vec<(usize, i64)>,
    /// The mutable global that this buffer is, if any.
    pub global: Option<String>,
}

/// Where one argument lies in its buffer, in elements.
struct View {
    strides: Extents,
    offset: i64,
    /// What a shift and negative strides need before the place that the offset counts from.
    lead: i64,
    /// The least size of the buffer.
    end: i64,
}

impl Placement {
    /// The values that `function` is called with.
    pub fn arguments(
        &self,
        function: &Function<'_, '_>,
        inputs: &[Rc<Array>],
        budget: &Budget,
    ) -> Result<Vec<Data>> {
        self.arguments_in(None, function, inputs, budget)
    }

    /// The same, where the aliased arguments may be given the buffer that they share.
    pub fn arguments_in(
        &self,
        mut shared: Option<Rc<Allocation>>,
        function: &Function<'_, '_>,
        inputs: &[Rc<Array>],
        budget: &Budget,
    ) -> Result<Vec<Data>> {
        let view = |number: usize, shift| {
            View::new(&inputs[number].shape, function.arguments[number], self.has_gaps, shift)
        };
        let mut shared_bytes = 0;
        for &(number, shift) in &self.aliased {
            let size = Element::of(function.arguments[number])?.size() as i64;
            shared_bytes = view(number, shift)?.end.saturating_mul(size).max(shared_bytes);
        }
        let mut argument = |number: usize| -> Result<Data> {
            let (input, ty) = (&inputs[number], function.arguments[number]);
            shape::StaticShape::of(ty).check_extents(&input.shape)?;
            if ty == ty.element() {
                return Ok(input.elements[0].into());
            } else if !ty.is_memref() {
                return Ok(Data::Array(input.clone()));
            }
            let shift = self.aliased.iter().find(|it| it.0 == number).map(|it| it.1);
            let View { strides, offset, lead, end } = view(number, shift.unwrap_or(0))?;
            let element = Element::of(ty)?;
            let owner = if function.is_donated(number) { Owner::Heap } else { Owner::Other };
            let allocate = |count, element| Allocation::new(count, element, owner, budget);
            let allocation = match (shift, &shared) {
                (None, _) => allocate(end, element)?,
                (Some(_), Some(shared)) => shared.clone(),
                (Some(_), None) => shared.insert(allocate(shared_bytes, Element::Int(8))?).clone(),
            };
            let (base, shape) = (lead.saturating_mul(element.size() as i64), input.shape.clone());
            let memref = MemRef { allocation, base, element, offset, shape, strides };
            shape::each_index(&input.shape, |index| memref.store(index, input.get(index)?))?;
            Ok(memref.into())
        };
        (0..inputs.len()).map(|n| argument(n).map_err(|fault| of_argument(n, fault))).collect()
    }
}

impl View {
    fn new(extents: &[i64], ty: Type<'_>, has_gaps: bool, shift: i64) -> Result<Self> {
        let layout = ty.layout();
        if layout.is_none() && ty.rank().is_some() {
            return Err(Fault::unsupported(format_args!("the layout of `{ty}`")));
        }
        let gap = i64::from(has_gaps && !ty.is_dense_memref());
        let mut strides = shape::dense_strides(extents);
        let (mut span, mut lowest) = (1i64, 0i64);
        for (dim, &extent) in extents.iter().enumerate().rev() {
            let stride = layout.as_ref().and_then(|layout| layout.strides[dim]);
            let stride = stride.unwrap_or(span.saturating_add(gap));
            let reach = stride.saturating_mul((extent - 1).max(0));
            span = span.saturating_add(reach.saturating_abs());
            lowest = lowest.saturating_add(reach.min(0));
            strides[dim] = stride;
        }
        let start = lowest.saturating_neg();
        let fixed_offset = layout.and_then(|layout| layout.offset);
        let offset = fixed_offset.unwrap_or(start.saturating_add(3 * gap + shift));
        // A type with a fixed offset is shifted by its base, as `memref.view` does it.
        let base_shift = if fixed_offset.is_some() { shift } else { 0 };
        let end = span.saturating_add(offset.saturating_sub(start).max(0));
        let [lead, end] =
            [start.saturating_sub(offset).max(0), end].map(|it| it.saturating_add(base_shift));
        Ok(Self { strides, offset, lead, end })
    }
}

/// A structured op or a copy visits its elements in any order. So what it writes to `shared` may
/// overlap another operand only where each step reads the very element that it writes.
pub(crate) fn expect_no_overlap(
    op: Op<'_>,
    operands: &[Data],
    shared: &Rc<Allocation>,
) -> Result<()> {
    let view = |number: usize| {
        let memref = operands[number].memref().ok()?;
        let view = (memref.element, memref.base, memref.offset, &memref.shape, &memref.strides);
        Rc::ptr_eq(&memref.allocation, shared).then_some(view)
    };
    let sharing: Vec<_> = (0..operands.len()).filter(|&number| view(number).is_some()).collect();
    if sharing.len() < 2 || op.dialect() != "linalg" && !op.is("memref.copy") {
        return Ok(());
    }
    let maps = op.indexing_maps();
    let outputs = op.blocks().next().map_or(1, |body| body.yielded().len());
    let is_in_place = |written: usize, other: usize| {
        view(written) == view(other)
            && maps.as_ref().map_or(op.is("memref.copy"), |maps| {
                maps[written] == maps[other] && maps[written].results.len() == maps[written].dims
            })
    };
    let mut written = sharing.iter().filter(|&&number| number + outputs >= operands.len());
    match written.all(|&it| sharing.iter().all(|&other| other == it || is_in_place(it, other))) {
        true => Ok(()),
        false => Err(Fault::undefined("an output overlaps another operand")),
    }
}
