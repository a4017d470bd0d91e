//! Builds generics from the loops and operands of another.

use kerf_dialect::linalg::Generic;
use kerf_dialect::{Empty, Size, Sizes};
use kerf_ir::{AffineExpr, AffineMap, AffineOp, Builder, Op, Type, Value};

use crate::structured::filled;

/// A tensor, and the element of it that each iteration takes.
#[derive(Clone)]
pub(super) struct Indexed<'m> {
    pub tensor: Value<'m>,
    pub indices: Vec<AffineExpr>,
}

impl<'m> Indexed<'m> {
    pub fn new(tensor: Value<'m>, loops: &[usize]) -> Self {
        Self { tensor, indices: loops.iter().copied().map(AffineExpr::Dim).collect() }
    }

    /// All operands of `generic`.
    pub fn operands(generic: &Generic<'m>) -> Vec<Self> {
        let operands = generic.op.operands().into_iter().zip(&generic.maps);
        operands.map(|(tensor, map)| Self { tensor, indices: map.results.to_vec() }).collect()
    }

    pub fn mentions(&self, dim: usize) -> bool {
        self.indices.iter().any(|index| index.mentions(dim))
    }

    /// The same where each loop's counter is one of `counters`.
    pub fn substituted(&self, counters: &[AffineExpr]) -> Self {
        let indices = self.indices.iter().map(|index| index.substitute(counters)).collect();
        Self { tensor: self.tensor, indices }
    }
}

/// `dim * factor + rest`.
pub(super) fn plus_term(dim: usize, factor: i64, rest: AffineExpr) -> AffineExpr {
    let term =
        AffineExpr::binary(AffineOp::Mul, AffineExpr::Dim(dim), AffineExpr::Constant(factor));
    AffineExpr::binary(AffineOp::Add, term, rest)
}

/// Loops from which to build generics.
#[derive(Clone)]
pub(super) struct Draft<'m> {
    pub builder: Builder<'m>,
    pub extents: Sizes<'m>,
}

impl<'m> Draft<'m> {
    /// The loops of `generic`, to build just before it.
    pub fn of(generic: &Generic<'m>) -> Self {
        let builder = Builder::before(generic.op);
        let extent = |dim| {
            let (operand, axis) = generic.extent_source(dim).expect("some operand spans each loop");
            Size::dim(builder, generic.op.operand(operand), axis)
        };
        Self { builder, extents: (0..generic.loop_count()).map(extent).collect() }
    }

    /// Gives the new loop's number.
    pub fn add_loop(&mut self, extent: impl Into<Size<'m>>) -> usize {
        self.extents.push(extent.into());
        self.extents.len() - 1
    }

    /// The counter of each loop.
    pub fn counters(&self) -> Vec<AffineExpr> {
        (0..self.extents.len()).map(AffineExpr::Dim).collect()
    }

    fn sizes(&self, loops: &[usize]) -> Sizes<'m> {
        loops.iter().map(|&dim| self.extents[dim]).collect()
    }

    /// A new tensor with a dimension for each of `loops`.
    pub fn empty(&self, loops: &[usize], element: Type<'m>) -> Indexed<'m> {
        Indexed::new(Empty::build(self.builder, &self.sizes(loops), element), loops)
    }

    /// The same, filled with zeros.
    pub fn zeros(&self, loops: &[usize], element: Type<'m>) -> Indexed<'m> {
        let zero = crate::decompose::constant(self.builder, element, 0);
        Indexed::new(filled(self.builder, zero, &self.sizes(loops), element), loops)
    }

    /// A generic over those loops that its operands mention, in their order.
    pub fn build(
        &self,
        inputs: &[Indexed<'m>],
        outputs: &[Indexed<'m>],
        body: impl FnOnce(Builder<'m>, &[Value<'m>]) -> Vec<Value<'m>>,
    ) -> Op<'m> {
        let operands = || inputs.iter().chain(outputs);
        let used: Vec<usize> = (0..self.extents.len())
            .filter(|&dim| operands().any(|operand| operand.mentions(dim)))
            .collect();
        // A loop takes its extent from an operand. If need be, from one that nothing reads.
        let is_bare = |dim| operands().any(|it| it.indices.contains(&AffineExpr::Dim(dim)));
        let lender = |&dim: &usize| self.empty(&[dim], Type::int(self.builder.context(), 1));
        let lenders: Vec<Indexed> = used.iter().filter(|&&dim| !is_bare(dim)).map(lender).collect();

        let renumbered: Vec<AffineExpr> = (0..self.extents.len())
            .map(|dim| AffineExpr::Dim(used.partition_point(|&other| other < dim)))
            .collect();
        let map =
            |it: &Indexed<'m>| AffineMap::new(used.len(), it.substituted(&renumbered).indices);
        let maps: Vec<AffineMap> = inputs.iter().chain(&lenders).chain(outputs).map(map).collect();
        let read: Vec<Value> = inputs.iter().chain(&lenders).map(|it| it.tensor).collect();
        let written: Vec<Value> = outputs.iter().map(|it| it.tensor).collect();
        Generic::build(self.builder, &read, &written, &maps, |inside, elements| {
            body(inside, &[&elements[..inputs.len()], &elements[read.len()..]].concat())
        })
    }

    /// The same with one output. Gives its result, indexed as the output is.
    pub fn compute(
        &self,
        inputs: &[Indexed<'m>],
        output: Indexed<'m>,
        element: impl FnOnce(Builder<'m>, &[Value<'m>]) -> Value<'m>,
    ) -> Indexed<'m> {
        let outputs = std::slice::from_ref(&output);
        let op = self.build(inputs, outputs, |inside, x| vec![element(inside, x)]);
        Indexed { tensor: op.result(0), ..output }
    }
}

/// A generic before `generic` that has these operands, and takes its body.
pub(super) fn with_operands<'m>(
    generic: &Generic<'m>,
    loops: usize,
    operands: &[Indexed<'m>],
) -> Op<'m> {
    let maps: Vec<_> =
        operands.iter().map(|it| AffineMap::new(loops, it.indices.clone())).collect();
    let tensors: Vec<Value> = operands.iter().map(|operand| operand.tensor).collect();
    let (inputs, outputs) = tensors.split_at(generic.inputs.len());
    let new = Generic::create(Builder::before(generic.op), inputs, outputs, &maps);
    new.region(0).take_blocks(generic.op.region(0));
    new
}

/// If `tensor` is empty or a fill, another such with these sizes.
pub(super) fn blank_like<'m>(
    builder: Builder<'m>,
    tensor: Value<'m>,
    sizes: &[Size<'m>],
) -> Option<Value<'m>> {
    match fill_value(tensor) {
        Some(scalar) => Some(filled(builder, scalar, sizes, tensor.ty())),
        None => Empty::defining(tensor).map(|_| Empty::build(builder, sizes, tensor.ty())),
    }
}

/// The scalar that all elements of `tensor` are, if it is a fill.
pub(super) fn fill_value(tensor: Value<'_>) -> Option<Value<'_>> {
    Generic::defining(tensor)?.fill_value()
}

/// Whether `generic` makes tensors from tensors, none of which has an encoding.
pub(super) fn is_on_plain_tensors(generic: &Generic<'_>) -> bool {
    let is_plain = |ty: Type<'_>| ty.is_tensor() && ty.rank().is_some() && ty.encoding().is_none();
    generic.op.result_count() > 0
        && generic.op.operands().iter().all(|operand| is_plain(operand.ty()))
        && generic.op.ancestors().skip(1).all(|outer| outer.dialect() != "linalg")
}
