//! Gives a function's memref arguments their memory.

use std::rc::Rc;

use kerf_ir::Type;

use crate::convention::Convention;
use crate::data::{
    Allocation, Array, Blueprint, Budget, Data, Extents, Item, MemRef, Owner, StaticShape, shape,
};
use crate::fault::Result;
use crate::function::{Function, of_argument};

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
        let (types, items, vscale) =
            (&function.arguments, &function.argument_items, function.program.vscale);
        let elements = |number: usize| -> Result<Rc<Array>> {
            let elements = items[number].unflatten(&inputs[number], budget)?;
            StaticShape::of(types[number], vscale).check_extents(&elements.shape).map(|()| elements)
        };
        let elements =
            (0..inputs.len()).map(|n| elements(n).map_err(|fault| of_argument(n, fault)));
        let elements = elements.collect::<Result<Vec<_>>>()?;
        let view = |number: usize, shift| {
            View::new(&elements[number].shape, types[number], self.has_gaps, shift)
        };
        let bytes = |&(number, shift): &(usize, i64)| {
            view(number, shift).end.saturating_mul(items[number].size())
        };
        let shared_bytes = self.aliased.iter().map(bytes).max().unwrap_or(0);
        let mut argument = |number: usize| -> Result<Data> {
            let (contents, ty) = (&elements[number], types[number]);
            if ty == ty.element() {
                return Ok(contents.elements[0].into());
            } else if ty.is_vector() || ty.is_tensor() && function.convention == Convention::Direct
            {
                return Ok(Data::Array(contents.clone()));
            }
            let owner = if function.is_donated(number) { Owner::Heap } else { Owner::Argument };
            if ty.layout().is_none() && ty.rank().is_some() {
                return Ok(place(contents, ty, vscale, owner, budget)?.into());
            }
            let shift = self.aliased.iter().find(|it| it.0 == number).map(|it| it.1);
            let (view, item) = (view(number, shift.unwrap_or(0)), &items[number]);
            let allocation = match (shift, &shared) {
                (None, _) => Allocation::new(view.end.saturating_mul(item.size()), owner, budget)?,
                (Some(_), Some(shared)) => shared.clone(),
                (Some(_), None) => {
                    shared.insert(Allocation::new(shared_bytes, owner, budget)?).clone()
                }
            };
            Ok(view.holding(contents, allocation, item)?.into())
        };
        (0..inputs.len()).map(|n| argument(n).map_err(|fault| of_argument(n, fault))).collect()
    }
}

/// The value of type `ty` that has these elements. A memref gets memory that the program may free.
pub(crate) fn as_value(
    elements: Rc<Array>,
    ty: Type<'_>,
    vscale: i64,
    budget: &Budget,
) -> Result<Data> {
    Ok(match () {
        () if ty.is_memref() => place(&elements, ty, vscale, Owner::Heap, budget)?.into(),
        () if ty == ty.element() => elements.elements[0].into(),
        () => Data::Array(elements),
    })
}

/// New memory that holds these elements as a value of type `ty` does. That of a tensor is dense.
pub(crate) fn place(
    contents: &Array,
    ty: Type<'_>,
    vscale: i64,
    owner: Owner,
    budget: &Budget,
) -> Result<MemRef> {
    let blueprint = Blueprint::of(ty, vscale)?;
    if ty.layout().is_some() {
        let (view, item) = (View::new(&contents.shape, ty, false, 0), &blueprint.item);
        let allocation = Allocation::new(view.end.saturating_mul(item.size()), owner, budget)?;
        return view.holding(contents, allocation, item);
    }
    let memref =
        blueprint.allocate(&contents.shape, &vec![1; blueprint.symbols()], owner, budget)?;
    memref.initialize(contents).map(|()| memref)
}

impl View {
    fn new(extents: &[i64], ty: Type<'_>, has_gaps: bool, shift: i64) -> Self {
        let layout = ty.layout();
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
        Self { strides, offset, lead, end }
    }

    fn holding(self, contents: &Array, allocation: Rc<Allocation>, item: &Item) -> Result<MemRef> {
        let dense = MemRef::dense(
            allocation,
            self.lead.saturating_mul(item.size()),
            item.clone(),
            &contents.shape,
        );
        let memref = MemRef { offset: self.offset, strides: self.strides, ..dense };
        memref.initialize(contents).map(|()| memref)
    }
}
