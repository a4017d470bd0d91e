//! A `tosa` op's operands, attributes and results, as the lowerings want them.

use std::ops::Deref;

use kerf_dialect::arith::Compare;
use kerf_dialect::tosa::Tosa;
use kerf_dialect::{Cast, Extract, Size, Sizes, casts};
use kerf_ir::{Attribute, Builder, Diagnostic, List, Op, Result, Type, Value};

use super::number::{Number, bits};
use crate::legalize::quant::storage_type;
use crate::scalar::{Checked, relabel};

/// An op whose elements are numbers of at most 64 bits, and the place before it.
#[derive(Clone, Copy)]
pub(super) struct Operator<'m> {
    op: Op<'m>,
    pub kind: Tosa,
    pub builder: Builder<'m>,
}

impl<'m> Deref for Operator<'m> {
    type Target = Op<'m>;

    fn deref(&self) -> &Op<'m> {
        &self.op
    }
}

/// The tensor before any casts that forget extents.
pub(super) fn refined(mut tensor: Value<'_>) -> Value<'_> {
    while casts::uncast(tensor) != tensor {
        tensor = casts::uncast(tensor);
    }
    tensor
}

/// The bits of the first element of a constant tensor.
pub(super) fn constant_bits(tensor: Value<'_>) -> Option<u64> {
    let elements = tensor.constant()?.elements()?;
    (!elements.is_empty()).then(|| elements.bits(0))
}

impl<'m> Operator<'m> {
    pub fn new(op: Op<'m>) -> Result<Self> {
        let this =
            Self { op, kind: Tosa::of(op).unwrap_or(Tosa::Other), builder: Builder::before(op) };
        for ty in op.operands().iter().chain(&op.results()).map(|value| value.ty()) {
            let is_number = matches!(this.stored(ty).bits(), Some(1..=64));
            if ty.is_tensor() && !is_number {
                return Err(this.unsupported_type(ty.element()));
            }
        }
        Ok(this)
    }

    pub fn unsupported(self) -> Diagnostic {
        crate::unsupported(self.op)
    }

    pub fn unsupported_type(self, ty: Type<'m>) -> Diagnostic {
        self.error(format!("`{}` can't be compiled for elements of type `{ty}`", self.name()))
    }

    pub fn too_large(self) -> Diagnostic {
        self.error(format!("the result of `{}` would be too large", self.name()))
    }

    fn stored(self, ty: Type<'m>) -> Type<'m> {
        storage_type(self.context(), ty.element())
    }

    /// The type of an operand's elements.
    pub fn input_element(self, operand: usize) -> Type<'m> {
        self.stored(self.operand(operand).ty())
    }

    /// The type of the result's elements.
    pub fn element(self) -> Type<'m> {
        self.stored(self.result(0).ty())
    }

    /// The unsigned integer of as many bits as `ty`.
    pub fn unsigned(self, ty: Type<'m>) -> Type<'m> {
        Type::parse(self.context(), &format!("ui{}", bits(ty))).expect("an integer type")
    }

    /// The rank of an operand; failing that, of the result.
    pub fn rank(self, operand: usize) -> Result<usize> {
        let rank = refined(self.operand(operand)).ty().rank().or(self.result(0).ty().rank());
        rank.ok_or_else(|| self.unranked())
    }

    pub fn unranked(self) -> Diagnostic {
        let name = self.name();
        self.error(format!("`{name}` needs the rank of its operands; cast them to ranked types"))
    }

    /// An operand that must have this rank, with all the extents that are known for it.
    pub fn input(self, operand: usize, rank: usize) -> Result<Value<'m>> {
        let tensor = refined(self.operand(operand));
        let shape = tensor.ty().shape().unwrap_or_else(|| vec![None; rank].into());
        if shape.len() != rank {
            let found = shape.len();
            return Err(self.error(format!("operand {operand} has rank {found}, not {rank}")));
        }
        self.fit(tensor, Type::tensor(&shape, self.input_element(operand), None))
    }

    pub fn sizes(self, tensor: Value<'m>) -> Sizes<'m> {
        Size::dims(self.builder, tensor)
    }

    /// The only element of an operand.
    pub fn scalar(self, operand: usize) -> Result<Value<'m>> {
        let rank = refined(self.operand(operand)).ty().rank().unwrap_or(1);
        self.only_element(self.input(operand, rank)?)
    }

    pub fn only_element(self, tensor: Value<'m>) -> Result<Value<'m>> {
        let rank = tensor.ty().rank().ok_or_else(|| self.unranked())?;
        for size in self.sizes(tensor) {
            self.require(size, Compare::Eq, 1, "a tensor of one number has an extent of {0}")?;
        }
        Ok(match constant_bits(tensor) {
            Some(bits) => crate::decompose::constant(self.builder, tensor.ty().element(), bits),
            None => Extract::build(self.builder, tensor, &vec![self.builder.index(0); rank]),
        })
    }

    /// The only element of an operand, unless it is a constant zero.
    pub fn scalar_unless_zero(self, operand: usize) -> Result<Option<Value<'m>>> {
        let is_zero = constant_bits(refined(self.operand(operand))) == Some(0);
        (!is_zero).then(|| self.scalar(operand)).transpose()
    }

    /// The zero point of elements of type `ty`, in that type, unless it can only be zero.
    pub fn zero_point(self, operand: usize, ty: Type<'m>) -> Result<Option<Number<'m>>> {
        let Some(scalar) = self.scalar_unless_zero(operand)? else { return Ok(None) };
        let zero_point = Number::of(self.builder, scalar);
        if bits(ty) == 8 && !ty.is_float() {
            return Ok(Some(zero_point.to(ty)));
        }
        self.assert(zero_point.equals(0), "only 8-bit integers can have a zero point other than 0");
        Ok(None)
    }

    pub fn flag(self, name: &str) -> bool {
        self.attribute(name).and_then(Attribute::as_int).is_some_and(|flag| flag != 0)
    }

    /// Whether an attribute of one of the dialect's enumerations has this value.
    pub fn has_mode(self, name: &str, mode: &str) -> bool {
        self.attribute(name).is_some_and(|found| found.to_string().ends_with(&format!("<{mode}>")))
    }

    /// Whether NaNs of this type are to be ignored. Floats of less than a byte have none.
    pub fn ignores_nan(self, ty: Type<'m>) -> bool {
        ty.is_float() && bits(ty) >= 8 && self.has_mode("nan_mode", "IGNORE")
    }

    /// A list attribute, or nothing. The specification gives each entry 32 bits.
    pub fn list(self, name: &str, least: i32) -> Result<List<i64>> {
        let list = self.ints(name).unwrap_or_default();
        match list.iter().find(|&&entry| entry < least.into() || entry > i32::MAX.into()) {
            Some(entry) => Err(self.error(format!("{entry} is out of range for `{name}`"))),
            None => Ok(list),
        }
    }

    pub fn axis(self, rank: usize) -> Result<usize> {
        let axis = self.attribute("axis").and_then(Attribute::as_int).unwrap_or(0);
        let valid = usize::try_from(axis).ok().filter(|&axis| axis < rank);
        valid.ok_or_else(|| self.error(format!("a tensor of rank {rank} has no axis {axis}")))
    }

    /// Fails unless `a how b`: now if both are constants, and otherwise at run time. The message
    /// may quote them as `{0}` and `{1}`.
    pub fn require(
        self,
        a: Size<'m>,
        how: Compare,
        b: impl Into<Size<'m>>,
        message: &str,
    ) -> Result<()> {
        let b = b.into();
        if let Some((a, b)) = a.constant().zip(b.constant()).filter(|&(a, b)| !how.holds(a, b)) {
            let message = message.replace("{0}", &a.to_string()).replace("{1}", &b.to_string());
            return Err(self.error(message));
        }
        self.builder.require(a, how, b, message);
        Ok(())
    }

    /// Fails at run time unless the condition holds.
    pub fn assert(self, condition: Number<'m>, message: &str) {
        let holds = condition.to(Type::index(self.context())).value;
        self.builder.require(holds.into(), Compare::Ne, 0.into(), message);
    }

    /// The same operator, which builds somewhere else.
    pub fn at(self, builder: Builder<'m>) -> Self {
        Self { builder: builder.located(self.location()), ..self }
    }

    /// `tensor` under type `ty`, which may know more or less of its shape, and label its bits
    /// differently.
    pub fn fit(self, mut tensor: Value<'m>, ty: Type<'m>) -> Result<Value<'m>> {
        let found = tensor.ty();
        let mismatch =
            || self.error(format!("`{}` has a `{found}` where it needs a `{ty}`", self.name()));
        if found.element() != ty.element() {
            let [from, to] = [found, ty].map(|ty| self.stored(ty));
            if from.is_float() || to.is_float() || from.bits() != to.bits() {
                return Err(mismatch());
            }
            let like = found.shape().map_or(ty, |shape| Type::tensor(&shape, ty.element(), None));
            tensor = relabel(self.builder, tensor, like);
        }
        if let Some((known, wanted)) = found.shape().zip(ty.shape()) {
            let shape = casts::join_shapes(&known, &wanted).ok_or_else(mismatch)?;
            tensor = Cast::build(self.builder, tensor, tensor.ty().with_shape(&shape));
        }
        Ok(Cast::build(self.builder, tensor, ty))
    }

    /// Each of `tensors` under its type; see [`Operator::fit`].
    pub fn fit_all(self, tensors: &[Value<'m>], types: &[Type<'m>]) -> Result<Vec<Value<'m>>> {
        if tensors.len() != types.len() {
            let (name, found, wanted) = (self.name(), tensors.len(), types.len());
            return Err(self.error(format!("`{name}` has {found} tensors where it needs {wanted}")));
        }
        tensors.iter().zip(types).map(|(&tensor, &ty)| self.fit(tensor, ty)).collect()
    }

    /// Puts `results` in the op's place.
    pub fn finish(self, results: &[Value<'m>]) -> Result<()> {
        self.replace_with(&self.fit_all(results, &self.result_types())?);
        Ok(())
    }
}
