//! Inputs in a form that can be searched and shrunk: a few integers, and a kind of data.

use std::ops::Range;
use std::rc::Rc;

use fastrand::Rng;
use kerf_ir::{DYNAMIC, Type, Value};

use super::landmarks::Landmarks;
use super::values::{Filler, Flavour};
use crate::data::{Array, Budget, Element, Extents, Scalar, mask, shape};
use crate::fault::Result;
use crate::run::Function;

/// The greatest rank tried for an unranked argument.
pub(super) const MAX_RANK: i64 = 5;
/// An integer tensor this small that the program reads from may be a shape or a list of indices.
const MAX_STEERING_ELEMENTS: i64 = 8;

/// One input of a function.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Recipe {
    /// A value for each [`Knob`].
    pub settings: Vec<i64>,
    pub flavour: Flavour,
    pub seed: u64,
    pub is_awkward: bool,
}

/// An integer that the validity of an input may depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Knob {
    Rank,
    Extent,
    Flag,
    Index,
    /// An integer of this many bits.
    Integer(u32),
    /// If positive, the elements of an integer tensor lie in `0..modulus`.
    Modulus,
}

impl Knob {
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
    /// `None` if unranked.
    known: Option<Extents>,
    /// The knobs for the rank and the dynamic extents.
    shape: Range<usize>,
    /// The knobs for the elements: one each, or a modulus, or none.
    contents: Range<usize>,
}

/// All the inputs that a function's types allow.
pub(super) struct Space {
    arguments: Vec<Argument>,
    pub knobs: Vec<Knob>,
    /// What `kerf.example` attributes say about each knob.
    pub examples: Vec<Option<i64>>,
    pub landmarks: Landmarks,
}

impl Space {
    pub fn new(function: &Function<'_, '_>) -> Result<Self> {
        let landmarks = Landmarks::of(function.op);
        let mut space = Self { arguments: vec![], knobs: vec![], examples: vec![], landmarks };
        for (number, value) in function.op.body().arguments().into_iter().enumerate() {
            let example = function.op.argument_attribute(number, "kerf.example");
            space.add(value, example.and_then(|example| example.as_ints()).as_deref())?;
        }
        Ok(space)
    }

    /// `example` is the shape of a tensor, or the value of a scalar.
    fn add(&mut self, value: Value<'_>, example: Option<&[i64]>) -> Result<()> {
        let (ty, element) = (value.ty(), Element::of(value.ty())?);
        let is_scalar = ty == ty.element();
        let known = (is_scalar || ty.rank().is_some()).then(|| shape::of_type(ty));
        let given = |at: usize| example?.get(at).copied();
        let first = self.knobs.len();
        if known.is_none() {
            self.push(Knob::Rank, example.map(|shape| shape.len() as i64));
        }
        let unranked = [DYNAMIC; MAX_RANK as usize];
        for (dim, _) in (0..).zip(known.as_deref().unwrap_or(&unranked)).filter(|x| *x.1 == DYNAMIC)
        {
            self.push(Knob::Extent, given(dim));
        }
        let middle = self.knobs.len();
        let steering = ty.element_count().filter(|&n| n <= MAX_STEERING_ELEMENTS && is_read(value));
        match (element, steering) {
            (Element::Int(1), _) if is_scalar => self.push(Knob::Flag, given(0)),
            (Element::Int(bits), _) if is_scalar => self.push(number_knob(ty, bits), given(0)),
            (Element::Int(1) | Element::Float(_), _) => {}
            (Element::Int(_), Some(count)) => (0..count).for_each(|_| self.push(Knob::Index, None)),
            (Element::Int(_), None) => self.push(Knob::Modulus, None),
        }
        let (shape, contents) = (first..middle, middle..self.knobs.len());
        self.arguments.push(Argument { element, known, shape, contents });
        Ok(())
    }

    fn push(&mut self, knob: Knob, example: Option<i64>) {
        self.knobs.push(knob);
        self.examples.push(example.map(|example| knob.clamp(example)));
    }

    pub fn make(&self, recipe: &Recipe, budget: &Budget) -> Result<Vec<Rc<Array>>> {
        let mut filler = Filler::new(recipe.flavour, Rng::with_seed(recipe.seed), &self.landmarks);
        let make = |argument: &Argument| {
            let mut settings = recipe.settings[argument.shape.clone()].iter().copied();
            let shape: Extents = match &argument.known {
                Some(known) => (known.iter())
                    .map(|&it| if it == DYNAMIC { settings.next().unwrap_or(1) } else { it })
                    .collect(),
                None => {
                    settings.next().map(|r| settings.take(r as usize).collect()).unwrap_or_default()
                }
            };
            let contents = &recipe.settings[argument.contents.clone()];
            let bits = mask(argument.element.bits());
            filler.start_argument();
            let array = Array::from_numbered(&shape, budget, |number| {
                Ok(Scalar::new(match (self.knobs[argument.contents.clone()].first(), contents) {
                    (None, _) | (Some(Knob::Modulus), [0]) => filler.next(argument.element, number),
                    (Some(Knob::Modulus), _) => filler.next_below(contents[0], number) & bits,
                    _ => contents[number] as u64 & bits,
                }))
            });
            array.map(Rc::new)
        };
        self.arguments.iter().map(make).collect()
    }
}

fn number_knob(ty: Type<'_>, bits: u32) -> Knob {
    if ty.is_index() { Knob::Index } else { Knob::Integer(bits) }
}

fn is_read(tensor: Value<'_>) -> bool {
    tensor.uses().into_iter().any(|each| {
        matches!(
            (each.op.name(), each.index),
            ("tensor.reshape", 1) | ("tensor.extract" | "memref.load", 0)
        )
    })
}
