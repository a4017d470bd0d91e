//! Ops that convert a tensor's type or ask about its shape.

use kerf_ir::{Builder, Type, Value};

view! {
    /// `tensor.cast`: the same tensor with more or less of its shape in the type.
    Cast: TensorCast
}

impl<'m> Cast<'m> {
    /// `source` as a value of type `ty`. Creates nothing if it has that type.
    pub fn build(builder: Builder<'m>, source: Value<'m>, ty: Type<'m>) -> Value<'m> {
        if source.ty() == ty { source } else { builder.value(Self::NAMES[0], &[source], ty) }
    }

    /// The tensor that is cast.
    pub fn source(self) -> Value<'m> {
        self.operand(0)
    }
}

view! {
    /// `tensor.bitcast`: the same bits as elements of another type.
    Bitcast: TensorBitcast
}

impl<'m> Bitcast<'m> {
    /// The bits of `source` as a tensor of type `ty`.
    pub fn build(builder: Builder<'m>, source: Value<'m>, ty: Type<'m>) -> Value<'m> {
        builder.value(Self::NAMES[0], &[source], ty)
    }

    /// The tensor that is reinterpreted.
    pub fn source(self) -> Value<'m> {
        self.operand(0)
    }
}

view! {
    /// `tensor.dim`: one extent of a tensor.
    Dim: Dim
}

impl<'m> Dim<'m> {
    /// The extent of dimension `index`. For a memref this creates a `memref.dim`.
    pub fn build(builder: Builder<'m>, source: Value<'m>, index: Value<'m>) -> Value<'m> {
        let name = if source.ty().is_memref() { "memref.dim" } else { "tensor.dim" };
        builder.value(name, &[source, index], index.ty())
    }

    /// Like [`Dim::build`], for a dimension that is known now.
    pub fn at(builder: Builder<'m>, source: Value<'m>, axis: usize) -> Value<'m> {
        Self::build(builder, source, builder.index(axis as i64))
    }

    /// The tensor that is asked about.
    pub fn source(self) -> Value<'m> {
        self.operand(0)
    }

    /// The number of the dimension.
    pub fn index(self) -> Value<'m> {
        self.operand(1)
    }

    /// The number of the dimension, if it is a constant and the source's type has that dimension.
    pub fn axis(self) -> Option<usize> {
        let axis = usize::try_from(self.index().constant_int()?).ok()?;
        (axis < self.source().ty().rank()?).then_some(axis)
    }
}

view! {
    /// `tensor.rank`: the number of dimensions of a tensor.
    Rank: Rank
}

impl<'m> Rank<'m> {
    /// The rank of `source`.
    pub fn build(builder: Builder<'m>, source: Value<'m>) -> Value<'m> {
        builder.value(Self::NAMES[0], &[source], Type::index(builder.context()))
    }

    /// The tensor that is asked about.
    pub fn source(self) -> Value<'m> {
        self.operand(0)
    }
}
