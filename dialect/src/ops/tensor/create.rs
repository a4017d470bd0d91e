//! Ops that make a new tensor.

use kerf_ir::{Attribute, Builder, Extent, List, Op, Shape, Type, Value};

use crate::{Size, Sizes};

/// The type like `like` that has extents `sizes`, and the operands for its dynamic ones.
fn sized<'m>(like: Type<'m>, sizes: &[Size<'m>]) -> (Type<'m>, List<Value<'m>>) {
    let shape: Shape = sizes.iter().map(|size| size.extent()).collect();
    (like.with_shape(&shape), Size::encode(sizes.iter().copied()).1)
}

/// The extents of an op whose operands from `first` on are the dynamic ones.
fn sizes_of(op: Op<'_>, first: usize) -> Sizes<'_> {
    let shape = op.result(0).ty().shape().expect("the op is valid");
    Size::merge(shape, op.operands().into_iter().skip(first))
}

/// Gives the op that defines `tensor` a body that yields `element` of the indices.
fn with_body<'m>(
    tensor: Value<'m>,
    element: impl FnOnce(Builder<'m>, &[Value<'m>]) -> Value<'m>,
) -> Value<'m> {
    let op = tensor.defining_op().expect("the op was just built");
    let indices = vec![Type::index(op.context()); tensor.ty().rank().unwrap_or(0)];
    let body = op.region(0).add_block(&indices);
    let element = element(Builder::at_end(body), &body.arguments());
    Builder::at_end(body).op(crate::Opcode::TensorYield.name()).operands(&[element]).build();
    tensor
}

view! {
    /// `tensor.empty`: a shape whose elements are undefined, or all zero if it is sparse.
    Empty: Empty
}

impl<'m> Empty<'m> {
    /// An empty tensor with extents `sizes`. `like` is its element type, or a tensor type that has
    /// its element type and encoding.
    pub fn build(builder: Builder<'m>, sizes: &[Size<'m>], like: Type<'m>) -> Value<'m> {
        let (ty, values) = sized(like, sizes);
        builder.value(Self::NAMES[0], &values, ty)
    }

    /// Whether `tensor` is a `tensor.empty` whose elements may be anything.
    pub fn is_undefined(tensor: Value<'m>) -> bool {
        let is_sparse =
            |encoding: Attribute<'m>| encoding.to_string().starts_with("#sparse_tensor.");
        Self::defining(tensor).is_some() && !tensor.ty().encoding().is_some_and(is_sparse)
    }

    /// The extents.
    pub fn sizes(self) -> Sizes<'m> {
        sizes_of(*self, 0)
    }
}

view! {
    /// `tensor.splat`: one scalar everywhere.
    Splat: Splat
}

impl<'m> Splat<'m> {
    /// A tensor of `scalar` with extents `sizes`; for `like` see [`Empty::build`].
    pub fn build(
        builder: Builder<'m>,
        scalar: Value<'m>,
        sizes: &[Size<'m>],
        like: Type<'m>,
    ) -> Value<'m> {
        let (ty, values) = sized(like, sizes);
        builder.op(Self::NAMES[0]).operands(&[scalar]).operands(&values).value(ty)
    }

    /// The element.
    pub fn scalar(self) -> Value<'m> {
        self.operand(0)
    }

    /// The extents.
    pub fn sizes(self) -> Sizes<'m> {
        sizes_of(*self, 1)
    }
}

view! {
    /// `tensor.from_elements`: a static shape with one operand per element, in row-major order.
    FromElements: FromElements
}

impl<'m> FromElements<'m> {
    /// The tensor of type `ty` that has `elements`.
    pub fn build(builder: Builder<'m>, elements: &[Value<'m>], ty: Type<'m>) -> Value<'m> {
        builder.value(Self::NAMES[0], elements, ty)
    }

    /// The elements.
    pub fn elements(self) -> List<Value<'m>> {
        self.operands()
    }
}

view! {
    /// `tensor.generate`: each element computed from its indices.
    Generate: Generate
}

impl<'m> Generate<'m> {
    /// A tensor with extents `sizes` whose body `element` builds; for `like` see [`Empty::build`].
    pub fn build(
        builder: Builder<'m>,
        sizes: &[Size<'m>],
        like: Type<'m>,
        element: impl FnOnce(Builder<'m>, &[Value<'m>]) -> Value<'m>,
    ) -> Value<'m> {
        let (ty, values) = sized(like, sizes);
        with_body(builder.op(Self::NAMES[0]).operands(&values).regions(1).value(ty), element)
    }

    /// The extents.
    pub fn sizes(self) -> Sizes<'m> {
        sizes_of(*self, 0)
    }
}

view! {
    /// `tensor.pad`: a tensor with a border.
    Pad: Pad
}

impl<'m> Pad<'m> {
    /// `source` with `low` elements before and `high` after it in each dimension. `element` builds
    /// a border element from its indices in the result.
    ///
    /// # Panics
    ///
    /// If [`Pad::result_type`] has no answer.
    #[track_caller]
    pub fn build(
        builder: Builder<'m>,
        source: Value<'m>,
        low: &[Size<'m>],
        high: &[Size<'m>],
        element: impl FnOnce(Builder<'m>, &[Value<'m>]) -> Value<'m>,
    ) -> Value<'m> {
        let ty = Self::result_type(source.ty(), low, high).expect("the padding fits the source");
        let [low, high] = [low, high].map(|sizes| Size::encode(sizes.iter().copied()));
        let op = builder.op(Self::NAMES[0]).group(&[source]).group(&low.1).group(&high.1);
        let op = op.ints("static_low", &low.0).ints("static_high", &high.0);
        with_body(op.regions(1).value(ty), element)
    }

    /// The type that padding `source` gives, unless an extent would be negative or overflow.
    pub fn result_type(source: Type<'m>, low: &[Size<'m>], high: &[Size<'m>]) -> Option<Type<'m>> {
        let shape = source.shape().filter(|shape| [low.len(), high.len()] == [shape.len(); 2])?;
        let padded = |axis: usize| sum([shape[axis], low[axis].extent(), high[axis].extent()]);
        Some(source.with_shape(&(0..shape.len()).map(padded).collect::<Option<Shape>>()?))
    }

    /// The tensor that is padded.
    pub fn source(self) -> Value<'m> {
        self.operand(0)
    }

    /// The padding before the source in each dimension.
    pub fn low(self) -> Sizes<'m> {
        let entries = self.ints("static_low").expect("the op is valid");
        Size::decode(&entries, self.operand_group(1).into_iter())
    }

    /// The padding after the source in each dimension.
    pub fn high(self) -> Sizes<'m> {
        let entries = self.ints("static_high").expect("the op is valid");
        Size::decode(&entries, self.operand_group(2).into_iter())
    }

    /// Whether it asks to stay a new tensor even when it adds nothing.
    pub fn is_nofold(self) -> bool {
        self.attribute("nofold").is_some()
    }

    /// The element of the border, if it is a constant or comes from outside the body.
    pub fn uniform_element(self) -> Option<Value<'m>> {
        let element = self.body().yielded()[0];
        (element.constant().is_some() || !element.is_defined_inside(*self)).then_some(element)
    }

    /// Makes it pad `source` by `low` and `high`. The result's type is the caller's to update.
    pub fn set(self, source: Value<'m>, low: &[Size<'m>], high: &[Size<'m>]) {
        let [low, high] = [low, high].map(|sizes| Size::encode(sizes.iter().copied()));
        let (context, groups) = (self.context(), [1, low.1.len() as i32, high.1.len() as i32]);
        self.set_operands(&[&[source], &low.1[..], &high.1[..]].concat());
        self.set_attribute("operandSegmentSizes", Attribute::i32_array(context, &groups));
        self.set_attribute("static_low", Attribute::i64_array(context, &low.0));
        self.set_attribute("static_high", Attribute::i64_array(context, &high.0));
    }
}

/// The sum of `extents`, unless it is known to be negative or overflows.
fn sum(extents: impl IntoIterator<Item = Extent>) -> Option<Extent> {
    match extents.into_iter().collect::<Option<List<i64>>>() {
        Some(known) => {
            known.into_iter().try_fold(0, i64::checked_add).filter(|&n| n >= 0).map(Some)
        }
        None => Some(None),
    }
}

view! {
    /// `tensor.concat`: tensors joined along one dimension.
    Concat: Concat
}

impl<'m> Concat<'m> {
    /// `inputs` joined along `axis`.
    ///
    /// # Panics
    ///
    /// If [`Concat::result_type`] has no answer.
    #[track_caller]
    pub fn build(builder: Builder<'m>, axis: usize, inputs: &[Value<'m>]) -> Value<'m> {
        let types: List<_> = inputs.iter().map(|input| input.ty()).collect();
        let ty = Self::result_type(axis, &types).expect("the inputs fit together");
        Self::build_as(builder, axis, inputs, ty)
    }

    /// Like [`Concat::build`], for a result of type `ty`.
    pub fn build_as(
        builder: Builder<'m>,
        axis: usize,
        inputs: &[Value<'m>],
        ty: Type<'m>,
    ) -> Value<'m> {
        let axis = Attribute::int(Type::int(builder.context(), 64), axis as i64);
        builder.op(Self::NAMES[0]).operands(inputs).attribute("dim", axis).value(ty)
    }

    /// The most static type that joining `inputs` gives, with the first one's encoding, unless
    /// they contradict each other.
    pub fn result_type(axis: usize, inputs: &[Type<'m>]) -> Option<Type<'m>> {
        let shapes: Vec<Shape> = inputs.iter().map(|ty| ty.shape()).collect::<Option<_>>()?;
        let rank = shapes.first()?.len();
        if axis >= rank || shapes.iter().any(|shape| shape.len() != rank) {
            return None;
        }
        let extent = |at: usize| {
            let mut known = shapes.iter().filter_map(|shape| shape[at]);
            match known.next() {
                _ if at == axis => sum(shapes.iter().map(|shape| shape[at])),
                first => known.all(|other| Some(other) == first).then_some(first),
            }
        };
        Some(inputs[0].with_shape(&(0..rank).map(extent).collect::<Option<Shape>>()?))
    }

    /// The dimension along which the inputs are joined.
    pub fn axis(self) -> usize {
        self.attribute("dim").and_then(Attribute::as_int).expect("the op is valid") as usize
    }

    /// The tensors that are joined.
    pub fn inputs(self) -> List<Value<'m>> {
        self.operands()
    }
}
