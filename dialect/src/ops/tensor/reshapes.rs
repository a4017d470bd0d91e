//! Ops that give the same elements, in the same order, another shape.

use std::ops::Range;

use kerf_ir::{Attribute, Builder, Context, Extent, List, Op, Shape, Type, Value};

use crate::{Size, Sizes};

/// For each dimension of the lower rank, the dimensions of the higher rank that make it up.
pub type Groups = List<Range<usize>>;

/// The groups of a valid `collapse_shape` or `expand_shape`, of tensors or of memrefs.
pub fn groups_of(op: Op<'_>) -> Groups {
    let groups = op.attribute("reassociation").and_then(Attribute::as_array);
    let mut end = 0;
    let next = |group: Attribute<'_>| {
        let start = end;
        end += group.as_array().expect("the op is valid").len();
        start..end
    };
    groups.expect("the op is valid").into_iter().map(next).collect()
}

pub(crate) fn reassociation<'c>(context: &'c Context, groups: &[Range<usize>]) -> Attribute<'c> {
    let axis = |axis: usize| Attribute::int(Type::int(context, 64), axis as i64);
    let group = |group: &Range<usize>| {
        Attribute::array(context, &group.clone().map(axis).collect::<List<_>>())
    };
    Attribute::array(context, &groups.iter().map(group).collect::<List<_>>())
}

view! {
    /// `tensor.collapse_shape`: adjacent dimensions merged.
    CollapseShape: CollapseShape
}

impl<'m> CollapseShape<'m> {
    /// `source` with each group of dimensions merged into one.
    ///
    /// # Panics
    ///
    /// If [`CollapseShape::result_type`] has no answer.
    #[track_caller]
    pub fn build(builder: Builder<'m>, source: Value<'m>, groups: &[Range<usize>]) -> Value<'m> {
        let ty = Self::result_type(source.ty(), groups).expect("the groups fit the source");
        let op = builder.op(Self::NAMES[0]).operands(&[source]);
        op.attribute("reassociation", reassociation(builder.context(), groups)).value(ty)
    }

    /// The type that collapsing `source` gives, unless it is unranked or an extent overflows.
    pub fn result_type(source: Type<'m>, groups: &[Range<usize>]) -> Option<Type<'m>> {
        let shape = source.shape()?;
        let product = |group: &Range<usize>| -> Option<Extent> {
            match shape.get(group.clone())?.iter().copied().collect::<Option<List<i64>>>() {
                Some(extents) => extents.into_iter().try_fold(1, i64::checked_mul).map(Some),
                None => Some(None),
            }
        };
        Some(source.with_shape(&groups.iter().map(product).collect::<Option<Shape>>()?))
    }

    /// The tensor of the higher rank.
    pub fn source(self) -> Value<'m> {
        self.operand(0)
    }

    /// The source's dimensions behind each of the result's.
    pub fn groups(self) -> Groups {
        groups_of(*self)
    }
}

view! {
    /// `tensor.expand_shape`: dimensions split.
    ExpandShape: ExpandShape
}

impl<'m> ExpandShape<'m> {
    /// `source` with each dimension split into a group, so that the result has extents `sizes`.
    /// A group has a dynamic size exactly if its dimension of the source has.
    pub fn build(
        builder: Builder<'m>,
        source: Value<'m>,
        groups: &[Range<usize>],
        sizes: &[Size<'m>],
    ) -> Value<'m> {
        let (entries, values) = Size::encode(sizes.iter().copied());
        let shape: Shape = sizes.iter().map(|size| size.extent()).collect();
        let op = builder.op(Self::NAMES[0]).operands(&[source]).operands(&values);
        let op = op.attribute("reassociation", reassociation(builder.context(), groups));
        op.ints("static_output_shape", &entries).value(source.ty().with_shape(&shape))
    }

    /// Makes it expand `source` to `sizes`. The result's type is the caller's to update.
    pub fn set(self, source: Value<'m>, sizes: &[Size<'m>]) {
        let (entries, values) = Size::encode(sizes.iter().copied());
        self.set_operands(&[&[source], &values[..]].concat());
        self.set_attribute("static_output_shape", Attribute::i64_array(self.context(), &entries));
    }

    /// The tensor of the lower rank.
    pub fn source(self) -> Value<'m> {
        self.operand(0)
    }

    /// The result's dimensions for each of the source's.
    pub fn groups(self) -> Groups {
        groups_of(*self)
    }

    /// The extents of the result.
    pub fn sizes(self) -> Sizes<'m> {
        let entries = self.ints("static_output_shape").expect("the op is valid");
        let sizes = Size::decode(&entries, self.operands().into_iter().skip(1));
        // The verifier lets the type know more than `output_shape` does.
        let shape = self.result(0).ty().shape().expect("the op is valid");
        shape.iter().zip(sizes).map(|(extent, size)| extent.map_or(size, Size::Constant)).collect()
    }
}

view! {
    /// `tensor.reshape`: the shape that another tensor holds.
    Reshape: Reshape
}

impl<'m> Reshape<'m> {
    /// `source` with the extents that are the elements of `shape`.
    pub fn build(
        builder: Builder<'m>,
        source: Value<'m>,
        shape: Value<'m>,
        ty: Type<'m>,
    ) -> Value<'m> {
        builder.value(Self::NAMES[0], &[source, shape], ty)
    }

    /// The tensor that has the elements.
    pub fn source(self) -> Value<'m> {
        self.operand(0)
    }

    /// The tensor that holds the result's extents.
    pub fn shape(self) -> Value<'m> {
        self.operand(1)
    }
}
