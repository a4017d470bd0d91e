//! Ops that read or write elements by their indices.

use kerf_ir::{Attribute, Builder, List, Type, Value};

view! {
    /// `tensor.extract`: one element.
    Extract: Extract
}

impl<'m> Extract<'m> {
    /// The element of `source` at `indices`.
    pub fn build(builder: Builder<'m>, source: Value<'m>, indices: &[Value<'m>]) -> Value<'m> {
        let op = builder.op(Self::NAMES[0]).operands(&[source]).operands(indices);
        op.value(source.ty().element())
    }

    /// The tensor that is read.
    pub fn source(self) -> Value<'m> {
        self.operand(0)
    }

    /// One index per dimension.
    pub fn indices(self) -> List<Value<'m>> {
        self.operands()[1..].into()
    }
}

view! {
    /// `tensor.insert`: a tensor with one element replaced.
    Insert: Insert
}

impl<'m> Insert<'m> {
    /// `destination` with `scalar` at `indices`.
    pub fn build(
        builder: Builder<'m>,
        scalar: Value<'m>,
        destination: Value<'m>,
        indices: &[Value<'m>],
    ) -> Value<'m> {
        let op = builder.op(Self::NAMES[0]).operands(&[scalar, destination]).operands(indices);
        op.value(destination.ty())
    }

    /// The element that is written.
    pub fn scalar(self) -> Value<'m> {
        self.operand(0)
    }

    /// The tensor that is updated.
    pub fn destination(self) -> Value<'m> {
        self.operand(1)
    }

    /// One index per dimension.
    pub fn indices(self) -> List<Value<'m>> {
        self.operands()[2..].into()
    }
}

view! {
    /// `tensor.gather`: the slices of a tensor at a list of coordinates.
    Gather: Gather
}

impl<'m> Gather<'m> {
    /// The slices of `source` at `indices`, which give positions in the dimensions `axes`.
    pub fn build(
        builder: Builder<'m>,
        source: Value<'m>,
        indices: Value<'m>,
        axes: &[i64],
        ty: Type<'m>,
    ) -> Value<'m> {
        builder.op(Self::NAMES[0]).operands(&[source, indices]).ints("gather_dims", axes).value(ty)
    }

    /// The tensor that is read.
    pub fn source(self) -> Value<'m> {
        self.operand(0)
    }

    /// The tensor of coordinates.
    pub fn indices(self) -> Value<'m> {
        self.operand(1)
    }

    /// The dimensions that the coordinates are in.
    pub fn axes(self) -> List<i64> {
        self.ints("gather_dims").expect("the op is valid")
    }
}

view! {
    /// `tensor.scatter`: a tensor with the slices at a list of coordinates replaced.
    Scatter: Scatter
}

impl<'m> Scatter<'m> {
    /// `destination` with the slices of `source` at `indices`, which must all differ.
    pub fn build(
        builder: Builder<'m>,
        source: Value<'m>,
        destination: Value<'m>,
        indices: Value<'m>,
        axes: &[i64],
    ) -> Value<'m> {
        let op = builder.op(Self::NAMES[0]).operands(&[source, destination, indices]);
        let op = op.ints("scatter_dims", axes);
        op.attribute("unique", Attribute::unit(builder.context())).value(destination.ty())
    }

    /// The slices that are written.
    pub fn source(self) -> Value<'m> {
        self.operand(0)
    }

    /// The tensor that is updated.
    pub fn destination(self) -> Value<'m> {
        self.operand(1)
    }

    /// The tensor of coordinates.
    pub fn indices(self) -> Value<'m> {
        self.operand(2)
    }

    /// The dimensions that the coordinates are in.
    pub fn axes(self) -> List<i64> {
        self.ints("scatter_dims").expect("the op is valid")
    }
}
