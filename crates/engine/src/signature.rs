//! What a function takes and returns, in the runtime's terms.

use std::fmt;

use kerf_ir::{Diagnostic, Op, Quantized, Result, Shape, Signedness, Type, TypeKind, counted};
use kerf_runtime::{ElementKind, Quantization, TensorRef, TensorType};

/// The arguments and results of a compiled function.
#[derive(Clone, Debug)]
pub struct Signature {
    pub(crate) arguments: Vec<Port>,
    pub(crate) results: Vec<Port>,
    /// An error at the function's line, whose message is to be replaced.
    place: Diagnostic,
}

/// One argument or result. A scalar is passed as a tensor of rank 0.
#[derive(Clone, Debug)]
pub struct Port {
    pub(crate) kind: ElementKind,
    pub(crate) quantization: Option<Quantization>,
    /// `None` if it is unranked.
    pub(crate) shape: Option<Shape>,
    pub(crate) is_scalar: bool,
    /// The bits of an element that count.
    pub(crate) bits: u32,
    /// Whether signed and unsigned integers are both welcome.
    is_signless: bool,
    text: String,
}

impl Signature {
    pub(crate) fn of(function: Op<'_>) -> Result<Self> {
        let (arguments, _) = function.signature().unwrap_or_default();
        let port = |ty: Type<'_>| {
            Port::of(ty).ok_or_else(|| {
                function.error(format!("a `{ty}` can't be passed to or from compiled code"))
            })
        };
        let ports = |types: Vec<Type<'_>>| types.into_iter().map(port).collect::<Result<Vec<_>>>();
        Ok(Self {
            arguments: ports(arguments)?,
            results: ports(function.declared_results())?,
            place: function.error(""),
        })
    }

    /// The arguments, in order.
    pub fn arguments(&self) -> &[Port] {
        &self.arguments
    }

    /// The results, in order.
    pub fn results(&self) -> &[Port] {
        &self.results
    }

    /// An error at the function's line.
    pub(crate) fn error(&self, message: impl fmt::Display) -> Diagnostic {
        self.place.clone().with_message(message)
    }

    /// Checks that `tensors` suit `ports`, each of which is a `noun`.
    pub(crate) fn check<'t>(
        &self,
        noun: &str,
        ports: &[Port],
        tensors: impl ExactSizeIterator<Item = &'t TensorRef>,
    ) -> Result<()> {
        if tensors.len() != ports.len() {
            let (wanted, found) = (counted(ports.len(), noun), tensors.len());
            return Err(self.error(format!("the function has {wanted}, but the call has {found}")));
        }
        match ports
            .iter()
            .zip(tensors)
            .enumerate()
            .find(|(_, (port, tensor))| !port.accepts(tensor))
        {
            Some((number, (port, tensor))) => Err(self.error(format!(
                "{noun} {number}: expected `{port}`, found `{}`",
                tensor.ty().compact()
            ))),
            None => Ok(()),
        }
    }
}

impl Port {
    fn of(ty: Type<'_>) -> Option<Self> {
        use ElementKind::*;
        let element = ty.element();
        if ty != element && !ty.is_tensor() {
            return None;
        }
        let quantized = element.quantized();
        let size = match &quantized {
            Some(quantized) => quantized.bits.div_ceil(8).next_power_of_two().ilog2() as usize,
            None => kerf_passes::to_llvm::storage_bytes(element)?.ilog2() as usize,
        };
        let unsigned = [U8, U16, U32, U64][size];
        let kind = match element.kind() {
            _ if quantized.as_ref().is_some_and(|quantized| !quantized.is_signed) => unsigned,
            TypeKind::Integer(1, _) => Bool,
            TypeKind::Integer(_, Signedness::Unsigned) => unsigned,
            TypeKind::F16 => F16,
            TypeKind::BF16 => BF16,
            TypeKind::F32 => F32,
            TypeKind::F64 => F64,
            TypeKind::OtherFloat(8) => match element.to_string().as_str() {
                "f8E4M3FN" => F8E4M3,
                "f8E5M2" => F8E5M2,
                "f8E8M0FNU" => F8E8M0,
                _ => unsigned,
            },
            // The runtime packs these, and compiled code does not.
            TypeKind::OtherFloat(4) => return None,
            TypeKind::OtherFloat(_) => unsigned,
            _ => [I8, I16, I32, I64][size],
        };
        let whole = quantized.as_ref().and_then(|quantized| runtime_quantization(quantized, kind));
        Some(Self {
            kind: whole.map_or(kind, |(kind, _)| kind),
            quantization: whole.map(|(_, quantization)| quantization),
            shape: if ty.is_tensor() { ty.shape() } else { Some(Shape::new()) },
            is_scalar: !ty.is_tensor(),
            bits: quantized.map(|quantized| quantized.bits).or(element.bits())?,
            is_signless: matches!(element.kind(), TypeKind::Integer(2.., Signedness::Signless)),
            text: ty.to_string(),
        })
    }

    /// The kind of its elements.
    pub fn kind(&self) -> ElementKind {
        self.kind
    }

    /// Its extents, `None` where they are dynamic; or `None` if it is unranked.
    pub fn shape(&self) -> Option<&[Option<i64>]> {
        self.shape.as_deref()
    }

    /// The unsigned kind that a signless integer also takes; otherwise its own.
    pub(crate) fn other_kind(&self) -> ElementKind {
        use ElementKind::*;
        let is_alike = |kind: &ElementKind| self.is_signless && kind.bits() == self.kind.bits();
        [U8, U16, U32, U64].into_iter().find(is_alike).unwrap_or(self.kind)
    }

    /// Quantized and fused tensors pass for their codes.
    fn accepts(&self, tensor: &TensorRef) -> bool {
        let given = tensor.kind().storage();
        let has_kind = match tensor.ty().quantization().zip(self.quantization) {
            Some((found, wanted)) => found == wanted && tensor.kind() == self.kind,
            None => given == self.kind.storage() || given == self.other_kind(),
        };
        let fits = |(wanted, &found): (&Option<i64>, &usize)| {
            wanted.is_none_or(|wanted| wanted as usize == found)
        };
        has_kind
            && self.shape.as_ref().is_none_or(|shape| {
                shape.len() == tensor.rank() && shape.iter().zip(tensor.shape()).all(fits)
            })
    }

    /// The type of a dense tensor of its kind.
    pub(crate) fn tensor_type(&self, shape: &[usize]) -> kerf_runtime::Result<TensorType> {
        match self.quantization {
            Some(quantization) => {
                TensorType::quantized(self.kind, shape, quantization.scale(), quantization.offset())
            }
            None => TensorType::new(self.kind, shape),
        }
    }
}

/// The runtime's quantized kind over `codes`, with its scale and offset. A type that has several
/// scales, or that the runtime can't describe, is passed as plain codes.
fn runtime_quantization(
    quantized: &Quantized<'_>,
    codes: ElementKind,
) -> Option<(ElementKind, Quantization)> {
    let is_over_codes = |kind: &&ElementKind| kind.is_quantized() && kind.storage() == codes;
    let kind = ElementKind::ALL.iter().find(is_over_codes).filter(|_| quantized.axes.is_empty())?;
    let (scale, zero_point) = quantized.parameters[0];
    Some((*kind, Quantization::new(scale as f32, zero_point.try_into().ok()?).ok()?))
}

/// The MLIR type.
impl fmt::Display for Port {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
