//! `linalg.generic`, the one form of computation that the later stages know.

use kerf_dialect::{Empty, Size};
use kerf_ir::{
    AffineExpr, AffineMap, AffineOp, Attribute, Block, Builder, Extent, List, Op, Type, TypeKind,
    Value,
};

/// A `linalg.generic`, on tensors or memrefs.
///
/// Its iterator types are never read. A loop is parallel exactly if it indexes every output, which
/// is what makes its iterations independent.
#[derive(Clone)]
pub(crate) struct Generic<'m> {
    pub op: Op<'m>,
    pub inputs: List<Value<'m>>,
    pub outputs: List<Value<'m>>,
    /// The inputs' maps, then the outputs'.
    pub maps: Vec<AffineMap>,
}

/// An index that is `constant + Σ factors[loop] · counter[loop]`.
#[derive(Clone, Debug, Default)]
pub(crate) struct LinearExpr {
    pub factors: Vec<i64>,
    pub constant: i64,
}

impl<'m> Generic<'m> {
    pub fn of(op: Op<'m>) -> Option<Self> {
        let maps = op.is("linalg.generic").then(|| op.indexing_maps())??;
        Some(Self { op, inputs: op.operand_group(0), outputs: op.operand_group(1), maps })
    }

    pub fn defining(value: Value<'m>) -> Option<Self> {
        Self::of(value.defining_op()?)
    }

    /// Creates one whose region is still empty.
    pub fn create(
        builder: Builder<'m>,
        inputs: &[Value<'m>],
        outputs: &[Value<'m>],
        maps: &[AffineMap],
    ) -> Op<'m> {
        let context = builder.context();
        context.load_dialect("linalg");
        let [parallel, reduction] = ["parallel", "reduction"].map(|kind| {
            std::cell::LazyCell::new(move || {
                Attribute::parse(context, &format!("#linalg.iterator_type<{kind}>"))
                    .expect("an iterator type")
            })
        });
        let iterators: Vec<Attribute> = (0..maps[0].dims)
            .map(|dim| if indexes_all(&maps[inputs.len()..], dim) { *parallel } else { *reduction })
            .collect();
        let maps: Vec<Attribute> = maps.iter().map(|map| map.to_attribute(context)).collect();
        let results: Vec<Type> =
            outputs.iter().map(|output| output.ty()).filter(|ty| ty.is_tensor()).collect();
        builder
            .op("linalg.generic")
            .group(inputs)
            .group(outputs)
            .attribute("indexing_maps", Attribute::array(context, &maps))
            .attribute("iterator_types", Attribute::array(context, &iterators))
            .results(&results)
            .regions(1)
            .build()
    }

    /// Creates one that yields what `body` makes of an element of each operand.
    pub fn build(
        builder: Builder<'m>,
        inputs: &[Value<'m>],
        outputs: &[Value<'m>],
        maps: &[AffineMap],
        body: impl FnOnce(Builder<'m>, &[Value<'m>]) -> Vec<Value<'m>>,
    ) -> Op<'m> {
        let op = Self::create(builder, inputs, outputs, maps);
        let elements: Vec<Type> =
            op.operands().iter().map(|operand| operand.ty().element()).collect();
        let block = op.region(0).add_block(&elements);
        let yielded = body(Builder::at_end(block), &block.arguments());
        Builder::at_end(block).op("linalg.yield").operands(&yielded).build();
        op
    }

    /// Creates one that sets each element of `output` to what `element` makes of the inputs'.
    pub fn elementwise(
        builder: Builder<'m>,
        inputs: &[Value<'m>],
        output: Value<'m>,
        element: impl FnOnce(Builder<'m>, &[Value<'m>]) -> Value<'m>,
    ) -> Op<'m> {
        let maps = vec![AffineMap::identity(output.ty().rank().unwrap_or(0)); inputs.len() + 1];
        Self::build(builder, inputs, &[output], &maps, |body, elements| {
            vec![element(body, elements)]
        })
    }

    pub fn body(&self) -> Block<'m> {
        self.op.body()
    }

    pub fn loop_count(&self) -> usize {
        self.maps.first().map_or(0, |map| map.dims)
    }

    pub fn output_maps(&self) -> &[AffineMap] {
        &self.maps[self.inputs.len()..]
    }

    pub fn is_parallel(&self, dim: usize) -> bool {
        indexes_all(self.output_maps(), dim)
    }

    /// Whether the body uses the element of this operand.
    pub fn reads(&self, operand: usize) -> bool {
        self.body().argument(operand).is_used()
    }

    /// Whether the loops visit each element of this operand exactly once.
    pub fn visits_once(&self, operand: usize) -> bool {
        self.maps[operand].as_projection().is_some_and(|dims| dims.len() == self.loop_count())
    }

    /// Whether nothing of the old contents of this operand, an output, matters.
    pub fn overwrites(&self, operand: usize) -> bool {
        !self.reads(operand) && self.visits_once(operand)
    }

    /// The scalar from outside that it sets all of its one output to.
    pub fn fill_value(&self) -> Option<Value<'m>> {
        let is_plain = self.inputs.is_empty() && self.outputs.len() == 1 && self.overwrites(0);
        let scalar = *self.body().yielded().first()?;
        (is_plain && self.body().ops().count() == 1).then_some(scalar)
    }

    /// The input that it copies to its one output, if that is all that it does.
    pub fn copied_input(&self) -> Option<usize> {
        let element = *self.body().yielded().first()?;
        let is_plain = self.outputs.len() == 1 && self.body().ops().count() == 1;
        (is_plain
            && element.argument_of() == Some(self.body())
            && element.index() < self.inputs.len())
        .then(|| element.index())
    }

    /// The operand and dimension whose extent is a loop's; a static one if there is one.
    pub fn extent_source(&self, dim: usize) -> Option<(usize, usize)> {
        let sources = self.maps.iter().enumerate().rev().flat_map(|(operand, map)| {
            let axes = map
                .results
                .iter()
                .enumerate()
                .filter(move |(_, index)| index.as_dim() == Some(dim));
            axes.map(move |(axis, _)| (operand, axis))
        });
        sources.min_by_key(|&source| self.static_extent(source).is_none())
    }

    fn static_extent(&self, (operand, axis): (usize, usize)) -> Extent {
        self.op.operand(operand).ty().shape()?[axis]
    }

    pub fn static_extents(&self) -> Vec<Extent> {
        (0..self.loop_count()).map(|dim| self.static_extent(self.extent_source(dim)?)).collect()
    }

    /// The number of iterations, if it is static.
    pub fn iteration_count(&self) -> Extent {
        self.static_extents()
            .into_iter()
            .try_fold(1, |count: i64, extent| Some(count.saturating_mul(extent?)))
    }

    /// The indices of an operand, unless one rounds or wraps.
    pub fn linear_map(&self, operand: usize) -> Option<Vec<LinearExpr>> {
        self.maps[operand]
            .results
            .iter()
            .map(|index| LinearExpr::of(index, self.loop_count()))
            .collect()
    }
}

fn indexes_all(maps: &[AffineMap], dim: usize) -> bool {
    maps.iter().all(|map| map.results.contains(&AffineExpr::Dim(dim)))
}

impl LinearExpr {
    fn of(expression: &AffineExpr, loops: usize) -> Option<Self> {
        let mut linear = Self { factors: vec![0; loops], constant: 0 };
        linear.add(expression, 1)?;
        Some(linear)
    }

    fn add(&mut self, expression: &AffineExpr, scale: i64) -> Option<()> {
        match expression {
            AffineExpr::Dim(dim) => self.factors[*dim] = self.factors[*dim].checked_add(scale)?,
            AffineExpr::Constant(n) => {
                self.constant = self.constant.checked_add(n.checked_mul(scale)?)?
            }
            AffineExpr::Binary(AffineOp::Add, a, b) => {
                self.add(a, scale).and(self.add(b, scale))?
            }
            AffineExpr::Binary(AffineOp::Mul, a, b) => match (&**a, &**b) {
                (term, AffineExpr::Constant(n)) | (AffineExpr::Constant(n), term) => {
                    self.add(term, scale.checked_mul(*n)?)?;
                }
                _ => return None,
            },
            _ => return None,
        }
        Some(())
    }
}

/// A new tensor of `scalar`; `like` gives the element type and encoding.
pub(crate) fn filled<'m>(
    builder: Builder<'m>,
    scalar: Value<'m>,
    sizes: &[Size<'m>],
    like: Type<'m>,
) -> Value<'m> {
    Generic::elementwise(builder, &[], Empty::build(builder, sizes, like), |_, _| scalar).result(0)
}

/// The counter of a loop, inside the body of a structured op.
pub(crate) fn counter<'m>(body: Builder<'m>, dim: usize) -> Value<'m> {
    let dim = Attribute::int(Type::int(body.context(), 64), dim as i64);
    body.op("linalg.index").attribute("dim", dim).value(Type::index(body.context()))
}

/// The loop whose counter a `linalg.index` gives.
pub(crate) fn counted_loop(op: Op<'_>) -> Option<usize> {
    op.is("linalg.index").then(|| op.attribute("dim")?.as_int())?.map(|dim| dim as usize)
}

/// Whether it is a constant of all zero bits.
pub(crate) fn is_zero(value: Value<'_>) -> bool {
    value.constant().and_then(Attribute::to_bits) == Some(0)
}

/// The element types that the runtime contracts, in its numbering.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ContractionKind {
    F32,
    F64,
    F16,
    BF16,
    I8,
    U8,
    I16,
    I32,
}

/// A generic that means `output += left * right`, with enough reuse that packing pays: any
/// matrix product or convolution, whatever its name was.
pub(crate) struct Contraction {
    /// The operand numbers of left, right and output.
    pub operands: [usize; 3],
    pub kinds: [ContractionKind; 3],
}

/// Below this many products, a plain loop beats the runtime's set-up.
const MIN_CONTRACTION_WORK: i64 = 4096;

impl Contraction {
    pub fn of(generic: &Generic<'_>) -> Option<Self> {
        let body = generic.body();
        let ([_], [_, _]) = (&generic.outputs[..], &generic.inputs[..]) else { return None };
        let (sum, accumulator) = (body.yielded()[0].defining_op()?, body.argument(2));
        let multiply = match sum.name() {
            "arith.addf" => "arith.mulf",
            "arith.addi" => "arith.muli",
            _ => return None,
        };
        let side = sum.operands().iter().position(|&term| term == accumulator)?;
        let product = sum.operand(1 - side).defined_by(multiply)?;
        let [left, right] = [0, 1].map(|side| factor(body, product.operand(side)));
        let ((left, left_kind), (right, right_kind)) = (left?, right?);
        let extensions =
            product.operands().iter().filter(|factor| factor.defining_op().is_some()).count();
        let kind = factor(body, accumulator)?.1;

        use ContractionKind::*;
        let fits = |factor| match kind {
            F32 => matches!(factor, F32 | F16 | BF16),
            F64 => factor == F64,
            I32 => matches!(factor, I8 | U8 | I16 | I32),
            _ => false,
        };
        let is_plain = left + right == 1
            && body.ops().count() == 3 + extensions
            && (0..3).all(|operand| generic.linear_map(operand).is_some())
            && generic.inputs.iter().all(|input| input.ty().rank().is_some())
            && generic.maps[2].as_projection().is_some();
        (is_plain && fits(left_kind) && fits(right_kind) && has_reuse(generic))
            .then_some(Self { operands: [left, right, 2], kinds: [left_kind, right_kind, kind] })
    }
}

/// The operand that a factor is, perhaps after widening.
fn factor<'m>(body: Block<'m>, value: Value<'m>) -> Option<(usize, ContractionKind)> {
    let extension = value.defining_op().map_or("", Op::name);
    let element = value.defining_op().map_or(Some(value), |op| op.operands().first().copied())?;
    let kind = match (element.ty().kind(), extension) {
        (TypeKind::F32, "") => ContractionKind::F32,
        (TypeKind::F64, "") => ContractionKind::F64,
        (TypeKind::F16, "arith.extf") => ContractionKind::F16,
        (TypeKind::BF16, "arith.extf") => ContractionKind::BF16,
        (TypeKind::Integer(8, _), "arith.extsi") => ContractionKind::I8,
        (TypeKind::Integer(8, _), "arith.extui") => ContractionKind::U8,
        (TypeKind::Integer(16, _), "arith.extsi") => ContractionKind::I16,
        (TypeKind::Integer(32, _), "") => ContractionKind::I32,
        _ => return None,
    };
    (element.argument_of() == Some(body)).then(|| (element.index(), kind))
}

/// Row-wise dot products and depthwise convolutions have none, and are better as plain kernels.
fn has_reuse(generic: &Generic<'_>) -> bool {
    let extents = generic.static_extents();
    let has_loop = |wanted: [bool; 3]| {
        let mentions =
            |dim, operand: usize| generic.maps[operand].results.iter().any(|i| i.mentions(dim));
        (0..extents.len())
            .any(|dim| extents[dim] != Some(1) && [0, 1, 2].map(|o| mentions(dim, o)) == wanted)
    };
    let (rows, columns) = (has_loop([true, false, true]), has_loop([false, true, true]));
    has_loop([true, true, false])
        && (rows && columns || (rows || columns) && !has_loop([true; 3]))
        && generic.iteration_count().is_none_or(|work| work >= MIN_CONTRACTION_WORK)
}
