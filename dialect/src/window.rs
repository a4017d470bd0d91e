//! Offsets, sizes and strides as an op spells them.

use kerf_ir::{Attribute, Builder, DYNAMIC, Extent, List, Op, OpBuilder, Shape, Type, Value};

use crate::{Footprint, Size, Sizes};

/// The positions `offset`, `offset + stride`, … along one dimension, `size` in all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range<'m> {
    /// The first position.
    pub offset: Size<'m>,
    /// The number of positions, which may be zero.
    pub size: Size<'m>,
    /// The step between them, which may be negative.
    pub stride: Size<'m>,
    /// Whether the slice's type leaves this dimension out. The size is then the constant 1.
    pub dropped: bool,
}

impl<'m> Range<'m> {
    /// A range whose dimension is kept.
    pub fn new(
        offset: impl Into<Size<'m>>,
        size: impl Into<Size<'m>>,
        stride: impl Into<Size<'m>>,
    ) -> Self {
        Self { offset: offset.into(), size: size.into(), stride: stride.into(), dropped: false }
    }

    /// One position, whose dimension is dropped.
    pub fn point(position: impl Into<Size<'m>>) -> Self {
        Self { dropped: true, ..Self::new(position, 1, 1) }
    }

    /// Whether a stride of zero might have it select one position several times.
    pub fn may_repeat(&self) -> bool {
        self.stride.constant().is_none_or(|stride| stride == 0)
            && self.size.constant().is_none_or(|size| size > 1)
    }

    /// Whether MLIR's verifier accepts it in a dimension of this extent. That rejects what is
    /// plainly out of bounds, and also an empty range at the very end.
    pub fn verifies_in(self, extent: Extent) -> bool {
        let [offset, size, stride] = [self.offset, self.size, self.stride].map(Size::extent);
        if offset.is_some_and(i64::is_negative)
            || size.is_some_and(i64::is_negative)
            || self.overflows()
        {
            return false;
        }
        let (Some(extent), Some(offset)) = (extent, offset) else { return true };
        let (Some(size), Some(stride)) = (size, stride) else { return offset < extent };
        let last = i128::from(offset) + i128::from(size - 1) * i128::from(stride);
        offset < extent && last < i128::from(extent) && (last >= 0 || size == 0)
    }

    /// The verifier lets this wrap around, but Kerf refuses to read it.
    fn overflows(self) -> bool {
        let (Some(size @ 1..), Some(stride @ (..=0 | 2..))) =
            (self.size.extent(), self.stride.extent())
        else {
            return false;
        };
        let reach = (size - 1).checked_mul(stride);
        reach.and_then(|reach| reach.checked_add(self.offset.extent().unwrap_or(0))).is_none()
    }
}

/// The part of a tensor that a slice reads or writes: one [`Range`] per dimension of the tensor.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Window<'m> {
    /// The ranges, dropped ones too.
    pub ranges: List<Range<'m>>,
}

impl<'m> FromIterator<Range<'m>> for Window<'m> {
    fn from_iter<I: IntoIterator<Item = Range<'m>>>(ranges: I) -> Self {
        Self { ranges: ranges.into_iter().collect() }
    }
}

const ATTRIBUTES: [&str; 3] = ["static_offsets", "static_sizes", "static_strides"];

impl<'m> Window<'m> {
    /// The window of a slice op, a `memref.subview`, or any op that is spelled like them.
    pub fn of(op: Op<'m>) -> Option<Self> {
        let (offsets, sizes) = (op.ints(ATTRIBUTES[0])?, op.ints(ATTRIBUTES[1])?);
        let strides = op.ints(ATTRIBUTES[2])?;
        let dynamic = offsets.iter().chain(&sizes).chain(&strides);
        let dynamic = dynamic.filter(|&&entry| entry == DYNAMIC).count();
        let first = op.operand_count().checked_sub(dynamic).filter(|&first| first > 0)?;
        if offsets.len() != sizes.len() || strides.len() != sizes.len() {
            return None;
        }
        // The operands are the dynamic offsets, then the dynamic sizes, then the dynamic strides.
        let mut ranges: List<_> = sizes.iter().map(|_| Range::new(0, 0, 0)).collect();
        let mut values = (first..first + dynamic).map(|index| Size::Value(op.operand(index)));
        let mut size =
            |entry: i64| if entry == DYNAMIC { values.next() } else { Some(entry.into()) };
        for (range, &entry) in ranges.iter_mut().zip(&offsets) {
            range.offset = size(entry)?;
        }
        for (range, &entry) in ranges.iter_mut().zip(&sizes) {
            range.size = size(entry)?;
        }
        for (range, &entry) in ranges.iter_mut().zip(&strides) {
            range.stride = size(entry)?;
        }
        let is_insert = first == 2 || op.result_count() == 0;
        let slice = if is_insert { op.operand(0) } else { op.result(0) };
        Self { ranges }.reduced_to(&slice.ty().shape()?)
    }

    /// All of a tensor with these extents.
    pub fn whole(sizes: &[Size<'m>]) -> Self {
        sizes.iter().map(|&size| Range::new(0, size, 1)).collect()
    }

    /// The same ranges, with just those unit dimensions dropped that leave `shape`.
    /// Where there is a choice, the first are kept.
    pub fn reduced_to(mut self, shape: &[Extent]) -> Option<Self> {
        let mut wanted = shape.iter().peekable();
        for range in &mut self.ranges {
            range.dropped = wanted.next_if(|&&extent| extent == range.size.extent()).is_none();
            if range.dropped && range.size != Size::Constant(1) {
                return None;
            }
        }
        wanted.next().is_none().then_some(self)
    }

    /// The offsets, one per dimension of the tensor.
    pub fn offsets(&self) -> Sizes<'m> {
        self.ranges.iter().map(|range| range.offset).collect()
    }

    /// The sizes, one per dimension of the tensor.
    pub fn sizes(&self) -> Sizes<'m> {
        self.ranges.iter().map(|range| range.size).collect()
    }

    /// The strides, one per dimension of the tensor.
    pub fn strides(&self) -> Sizes<'m> {
        self.ranges.iter().map(|range| range.stride).collect()
    }

    /// Which dimensions of the tensor the slice's type leaves out.
    pub fn dropped(&self) -> List<bool> {
        self.ranges.iter().map(|range| range.dropped).collect()
    }

    /// The ranges of the slice's own dimensions.
    pub fn kept(&self) -> impl Iterator<Item = &Range<'m>> {
        self.ranges.iter().filter(|range| !range.dropped)
    }

    /// The shape in the slice's type.
    pub fn shape(&self) -> Shape {
        self.kept().map(|range| range.size.extent()).collect()
    }

    /// Offset, size and stride of each range as values, creating constants as needed.
    pub fn values(&self, builder: Builder<'m>) -> Vec<[Value<'m>; 3]> {
        let parts = |range: &Range<'m>| [range.offset, range.size, range.stride];
        self.ranges.iter().map(|range| parts(range).map(|size| size.materialize(builder))).collect()
    }

    /// The window with `change` applied to each offset, size and stride.
    #[must_use]
    pub fn map(&self, mut change: impl FnMut(Size<'m>) -> Size<'m>) -> Self {
        let range = |range: &Range<'m>| Range {
            offset: change(range.offset),
            size: change(range.size),
            stride: change(range.stride),
            dropped: range.dropped,
        };
        self.ranges.iter().map(range).collect()
    }

    /// The window, in this one's tensor, that `inner` selects from this one's slice.
    /// Creates the arithmetic that does not fold; [`Footprint::compose`] creates nothing.
    #[must_use]
    #[track_caller]
    pub fn compose(&self, builder: Builder<'m>, inner: &Self) -> Self {
        assert_eq!(self.kept().count(), inner.ranges.len(), "one range per dimension of the slice");
        let mut inner = inner.ranges.iter();
        let range = |&outer: &Range<'m>| match (!outer.dropped).then(|| inner.next()).flatten() {
            None => outer,
            Some(inner) => Range {
                offset: outer.offset.plus(builder, inner.offset.times(builder, outer.stride)),
                stride: outer.stride.times(builder, inner.stride),
                ..*inner
            },
        };
        self.ranges.iter().map(range).collect()
    }

    /// The elements that it selects, for the window algebra. [`Footprint::of`] knows more.
    pub fn footprint(&self) -> Footprint<'m> {
        Footprint::from(self)
    }

    /// Whether MLIR's verifier accepts it on a tensor of this type.
    pub fn verifies_in(&self, tensor: Type<'_>) -> bool {
        tensor.shape().is_some_and(|shape| {
            shape.len() == self.ranges.len()
                && self.ranges.iter().zip(shape).all(|(range, extent)| range.verifies_in(extent))
        })
    }

    /// The same window, with values in place of the constants that the verifier would reject on a
    /// tensor of this type. A negative size that is constant stays an error.
    #[must_use]
    #[track_caller]
    pub fn made_valid(mut self, builder: Builder<'m>, tensor: Type<'_>) -> Self {
        let shape = tensor.shape().expect("the tensor is ranked");
        for (range, extent) in self.ranges.iter_mut().zip(shape) {
            if range.overflows() {
                range.stride = range.stride.materialize(builder).into();
            }
            if !range.verifies_in(extent) {
                range.offset = range.offset.materialize(builder).into();
            }
        }
        self
    }

    /// Adds the window's operand groups and attributes to an op under construction.
    pub fn spell<'n>(&self, op: OpBuilder<'m, 'n>) -> OpBuilder<'m, 'n> {
        (ATTRIBUTES.into_iter().zip(self.encoded()))
            .fold(op, |op, (name, (entries, values))| op.group(&values).ints(name, &entries))
    }

    /// Gives a slice op this window, after the tensors that are its first operands.
    pub(crate) fn assign(&self, op: Op<'m>, tensors: &[Value<'m>]) {
        let mut operands = List::from_slice(tensors);
        let mut groups: smallvec::SmallVec<[i32; 5]> = tensors.iter().map(|_| 1).collect();
        for (name, (entries, values)) in ATTRIBUTES.into_iter().zip(self.encoded()) {
            if op.ints(name).as_ref() != Some(&entries) {
                op.set_attribute(name, Attribute::i64_array(op.context(), &entries));
            }
            groups.push(values.len() as i32);
            operands.extend(values);
        }
        op.set_operands(&operands);
        op.set_attribute("operandSegmentSizes", Attribute::i32_array(op.context(), &groups));
    }

    fn encoded(&self) -> [(List<i64>, List<Value<'m>>); 3] {
        [self.offsets(), self.sizes(), self.strides()].map(Size::encode)
    }
}
