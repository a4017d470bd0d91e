//! Inputs in a form that can be searched and shrunk: a few integers, and a distribution.

use std::ops::Range;
use std::rc::Rc;

use fastrand::Rng;
use kerf_ir::{DYNAMIC, Type, Value};

use super::constants::Constants;
use super::values::{Distribution, Sampler};
use crate::data::{Array, Budget, Element, Extents, Item, Quantized, Scalar, mask, shape};
use crate::fault::Result;
use crate::function::Function;

/// The greatest rank tried for an unranked argument.
pub(super) const MAX_RANK: i64 = 5;
/// An integer tensor this small that the program reads from may be a shape or a list of indices.
const MAX_INDEX_ELEMENTS: i64 = 8;

/// One input of a function.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct InputSpec {
    /// A value for each [`Parameter`].
    pub values: Vec<i64>,
    pub distribution: Distribution,
    pub seed: u64,
    /// Whether memrefs get gaps, and the parallel loops under test run backwards.
    pub is_perturbed: bool,
}

/// An integer that the validity of an input may depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Parameter {
    Rank,
    Extent,
    Flag,
    Index,
    /// An integer of this many bits.
    Integer(u32),
    /// If positive, the elements of an integer tensor lie in `0..modulus`.
    Modulus,
}

impl Parameter {
    pub fn clamp(self, value: i64) -> i64 {
        match self {
            Self::Rank => value.clamp(0, MAX_RANK),
            Self::Extent | Self::Modulus => value.max(0),
            Self::Flag => value & 1,
            Self::Index | Self::Integer(_) => value,
        }
    }
}

struct Argument {
    element: Element,
    quantized: Option<Quantized>,
    /// `None` if unranked.
    known: Option<Extents>,
    /// The shape of each element's numbers.
    inner: Extents,
    /// The parameters for the rank and the dynamic extents.
    shape: Range<usize>,
    /// The parameters for the elements: one each, or a modulus, or none.
    contents: Range<usize>,
}

impl Argument {
    /// A code outside the range of its quantized type is no valid input.
    fn within_range(&self, bits: u64) -> Scalar {
        Scalar::new(self.quantized.as_ref().map_or(bits, |ty| {
            ty.code(bits).max(ty.range.0).min(ty.range.1) as u64 & mask(ty.bits)
        }))
    }
}

/// All the inputs that a function's types allow.
pub(super) struct InputSpace {
    arguments: Vec<Argument>,
    pub parameters: Vec<Parameter>,
    /// What `kerf.example` attributes say about each parameter.
    pub examples: Vec<Option<i64>>,
    pub constants: Rc<Constants>,
    /// The first arguments, if they are fixed.
    pub given: Vec<Rc<Array>>,
}

impl InputSpace {
    pub fn new(function: &Function<'_, '_>, constants: Constants) -> Self {
        let mut space = Self {
            arguments: vec![],
            parameters: vec![],
            examples: vec![],
            constants: constants.into(),
            given: vec![],
        };
        for (number, value) in function.op.body().arguments().into_iter().enumerate() {
            let example = function.op.argument_attribute(number, "kerf.example");
            let example = example.and_then(|example| example.as_ints());
            space.add(
                value,
                &function.argument_items[number],
                function.program.vscale,
                example.as_deref(),
            );
        }
        space
    }

    /// `example` is the shape of a tensor, or the value of a scalar.
    fn add(&mut self, value: Value<'_>, item: &Item, vscale: i64, example: Option<&[i64]>) {
        let (ty, element) = (value.ty(), item.number);
        let is_scalar = ty == ty.element();
        let known = (is_scalar || ty.rank().is_some()).then(|| shape::scaled(ty, vscale));
        let given = |at: usize| example?.get(at).copied();
        let first = self.parameters.len();
        if known.is_none() {
            self.push(Parameter::Rank, example.map(|shape| shape.len() as i64));
        }
        let unranked = [DYNAMIC; MAX_RANK as usize];
        for (dim, _) in (0..).zip(known.as_deref().unwrap_or(&unranked)).filter(|x| *x.1 == DYNAMIC)
        {
            self.push(Parameter::Extent, given(dim));
        }
        let middle = self.parameters.len();
        let indices = ty.element_count().filter(|&n| n <= MAX_INDEX_ELEMENTS && is_read(value));
        match (element, indices) {
            _ if item.compound.is_some() => {}
            (Element::Int(1), _) if is_scalar => self.push(Parameter::Flag, given(0)),
            (Element::Int(bits), _) if is_scalar => self.push(number_parameter(ty, bits), given(0)),
            (Element::Int(1) | Element::Float(_), _) => {}
            (Element::Int(_), Some(count)) => {
                (0..count).for_each(|_| self.push(Parameter::Index, None))
            }
            (Element::Int(_), None) => self.push(Parameter::Modulus, None),
        }
        let (shape, contents) = (first..middle, middle..self.parameters.len());
        self.arguments.push(Argument {
            element,
            quantized: Quantized::of(ty),
            known,
            inner: item.shape().into(),
            shape,
            contents,
        });
    }

    fn push(&mut self, parameter: Parameter, example: Option<i64>) {
        self.parameters.push(parameter);
        self.examples.push(example.map(|example| parameter.clamp(example)));
    }

    /// The numbers of the parameters that are extents.
    pub fn extents(&self) -> Vec<usize> {
        (0..self.parameters.len()).filter(|&n| self.parameters[n] == Parameter::Extent).collect()
    }

    /// The number of the argument whose contents a parameter describes.
    pub fn argument_of(&self, parameter: usize) -> Option<usize> {
        self.arguments.iter().position(|argument| argument.contents.contains(&parameter))
    }

    pub fn make(&self, spec: &InputSpec, budget: &Budget) -> Result<Vec<Rc<Array>>> {
        let mut sampler =
            Sampler::new(spec.distribution, Rng::with_seed(spec.seed), &self.constants);
        let make = |argument: &Argument| {
            let mut values = spec.values[argument.shape.clone()].iter().copied();
            let mut shape: Extents = match &argument.known {
                Some(known) => (known.iter())
                    .map(|&it| if it == DYNAMIC { values.next().unwrap_or(1) } else { it })
                    .collect(),
                None => {
                    values.next().map(|r| values.take(r as usize).collect()).unwrap_or_default()
                }
            };
            shape.extend_from_slice(&argument.inner);
            let contents = &spec.values[argument.contents.clone()];
            let bits = mask(argument.element.bits());
            sampler.start_argument(&shape);
            let array = Array::from_numbered(&shape, budget, |number| {
                Ok(argument.within_range(
                    match (self.parameters[argument.contents.clone()].first(), contents) {
                        (None, _) | (Some(Parameter::Modulus), [0]) => {
                            sampler.next(argument.element, number)
                        }
                        (Some(Parameter::Modulus), _) => {
                            sampler.next_below(contents[0], number) & bits
                        }
                        _ => contents[number] as u64 & bits,
                    },
                ))
            });
            array.map(Rc::new)
        };
        self.given
            .iter()
            .cloned()
            .map(Ok)
            .chain(self.arguments[self.given.len()..].iter().map(make))
            .collect()
    }
}

fn number_parameter(ty: Type<'_>, bits: u32) -> Parameter {
    if ty.is_index() { Parameter::Index } else { Parameter::Integer(bits) }
}

fn is_read(tensor: Value<'_>) -> bool {
    tensor.uses().into_iter().any(|each| {
        matches!(
            (each.op.name(), each.index),
            ("tensor.reshape" | "memref.reshape", 1)
                | ("tensor.extract" | "memref.load" | "affine.load", 0)
        )
    })
}
