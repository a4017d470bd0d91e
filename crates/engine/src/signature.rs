//! What a function takes and returns, in the runtime's terms.

use std::fmt;

use kerf_ir::{Diagnostic, Op, Quantized, Result, Shape, Type, counted};
use kerf_runtime::{ElementKind, ElementType, TensorRef};

use crate::Argument;

/// The arguments and results of a compiled function.
#[derive(Clone, Debug)]
pub struct Signature {
    pub(crate) arguments: Vec<ValueType>,
    pub(crate) results: Vec<ValueType>,
    names: Vec<Option<String>>,
    /// An error at the function's line, whose message is to be replaced.
    located: Diagnostic,
}

/// The type of one argument or result. A scalar is passed as a tensor of rank 0.
#[derive(Clone, Debug)]
pub struct ValueType {
    pub(crate) element: ElementType,
    /// `None` if it is unranked.
    pub(crate) shape: Option<Shape>,
    pub(crate) is_scalar: bool,
    is_complex: bool,
    text: String,
}

impl Signature {
    pub(crate) fn of(function: Op<'_>) -> Result<Self> {
        let (arguments, _) = function.signature().unwrap_or_default();
        let value_type = |ty: Type<'_>| {
            ValueType::of(ty).ok_or_else(|| {
                function.error(format!("a `{ty}` can't be passed to or from compiled code"))
            })
        };
        let value_types =
            |types: Vec<Type<'_>>| types.into_iter().map(value_type).collect::<Result<Vec<_>>>();
        Ok(Self {
            arguments: value_types(arguments)?,
            results: value_types(function.declared_results())?,
            names: function.argument_names(),
            located: function.error(""),
        })
    }

    /// The arguments, in order.
    pub fn arguments(&self) -> &[ValueType] {
        &self.arguments
    }

    /// The name of each argument, where a model has given it one.
    pub fn names(&self) -> &[Option<String>] {
        &self.names
    }

    /// The results, in order.
    pub fn results(&self) -> &[ValueType] {
        &self.results
    }

    /// An error at the function's line.
    pub(crate) fn error(&self, message: impl fmt::Display) -> Diagnostic {
        self.located.clone().with_message(message)
    }

    /// Checks the types and values of `arguments`, and unpacks those that code can't read as they are.
    pub(crate) fn admit(&self, arguments: &mut [Argument<'_>]) -> Result<()> {
        self.check("argument", &self.arguments, arguments.iter().map(Argument::tensor))?;
        for (number, (argument, value_type)) in
            arguments.iter_mut().zip(&self.arguments).enumerate()
        {
            let admitted = value_type.element.admit(argument.tensor());
            if let Some(copy) =
                admitted.map_err(|error| self.error(format!("argument {number}: {error}")))?
            {
                *argument = Argument::Donated(copy);
            }
        }
        Ok(())
    }

    /// Checks that the results can be written to `buffers`.
    pub(crate) fn check_buffers(&self, buffers: &[&mut TensorRef]) -> Result<()> {
        self.check("result", &self.results, buffers.iter().map(|buffer| &**buffer))?;
        match buffers.iter().position(|buffer| buffer.kind().is_sub_byte()) {
            Some(number) => Err(self.error(format!("result {number}: its buffer can't be packed"))),
            None => Ok(()),
        }
    }

    /// Checks that `tensors` suit `value_types`, each of which is a `noun`.
    fn check<'t>(
        &self,
        noun: &str,
        value_types: &[ValueType],
        tensors: impl ExactSizeIterator<Item = &'t TensorRef>,
    ) -> Result<()> {
        if tensors.len() != value_types.len() {
            let (wanted, found) = (counted(value_types.len(), noun), tensors.len());
            return Err(self.error(format!("the function has {wanted}, but the call has {found}")));
        }
        match value_types
            .iter()
            .zip(tensors)
            .enumerate()
            .find(|(_, (value_type, tensor))| !value_type.accepts(tensor))
        {
            Some((number, (value_type, tensor))) => Err(self.error(format!(
                "{noun} {number}: expected `{value_type}`, found `{}`",
                tensor.ty().compact()
            ))),
            None => Ok(()),
        }
    }
}

impl ValueType {
    pub(crate) fn of(ty: Type<'_>) -> Option<Self> {
        if kerf_passes::is_packable_complex(ty) {
            let shape = [&ty.shape().unwrap_or_default()[..], &[Some(2)]].concat();
            let parts = Self::of(Type::tensor(&shape, ty.element().complex_part()?, None))?;
            return Some(Self { is_complex: true, text: ty.to_string(), ..parts });
        }
        let element = match ty.element().quantized() {
            _ if ty != ty.element() && !ty.is_tensor() => return None,
            Some(Quantized { bits, is_signed, range, axes, parameters, .. }) => {
                let whole = axes.is_empty().then(|| parameters[0]);
                ElementType::quantized(bits, is_signed, range, whole)?
            }
            None => ty.element().to_string().parse().ok()?,
        };
        let shape = if ty.is_tensor() { ty.shape() } else { Some(Shape::new()) };
        Some(Self {
            element,
            shape,
            is_scalar: !ty.is_tensor(),
            is_complex: false,
            text: ty.to_string(),
        })
    }

    /// The type of its elements.
    pub fn element(&self) -> &ElementType {
        &self.element
    }

    /// Whether its last dimension holds the two parts of complex numbers.
    pub fn is_complex(&self) -> bool {
        self.is_complex
    }

    /// The kind that holds its elements.
    pub fn kind(&self) -> ElementKind {
        self.element.kind()
    }

    /// Its extents, `None` where they are dynamic; or `None` if it is unranked.
    pub fn shape(&self) -> Option<&[Option<i64>]> {
        self.shape.as_deref()
    }

    fn accepts(&self, tensor: &TensorRef) -> bool {
        let fits = |(wanted, &found): (&Option<i64>, &usize)| {
            wanted.is_none_or(|wanted| wanted as usize == found)
        };
        self.element.accepts(tensor.ty())
            && self.shape.as_ref().is_none_or(|shape| {
                shape.len() == tensor.rank() && shape.iter().zip(tensor.shape()).all(fits)
            })
    }
}

/// The MLIR type.
impl fmt::Display for ValueType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
