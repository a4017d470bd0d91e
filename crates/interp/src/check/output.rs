//! The evidence for one result, memref argument or global, element by element.
//!
//! An element is *open* in a trial if almost any value would have passed there, and otherwise
//! *settled*. Every element that the function computes must be settled in some trial. Where elements
//! are mostly open on ordinary data, the settled values must also vary, or they may all be saturated.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::case::Output;
use super::input::InputSpec;
use crate::data::{Array, Element, Extents, Scalar, State, mask};
use crate::scalar::error_bound_hides_value;

/// More different values than the two ends of a saturated range.
const VARIED: usize = 3;

/// How much evidence is enough.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standard {
    EachElement,
    /// For a single input, which gives an open element no second chance.
    EachOutput,
    AnyOutput,
}

#[derive(Clone, Default)]
pub(super) struct OutputEvidence {
    elements: FxHashMap<Extents, Vec<History>>,
    /// Why an element was first open on ordinary data, and on which input.
    pub doubt: Option<(Openness, Option<InputSpec>)>,
    /// The same on any data.
    pub first_open: Option<(Openness, Option<InputSpec>)>,
    /// Different settled values, among all elements and among those that rounding touches.
    values: Values,
    doubted_values: Values,
}

/// What one element has been. The counts are of trials with ordinary data.
#[derive(Clone, Copy, Default)]
struct History {
    times_open: u8,
    times_settled: u8,
    was_open: bool,
    was_settled: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Openness {
    Undefined,
    Rounding,
    NotFinite,
}

#[derive(Clone, Default)]
pub(super) struct Values {
    seen: SmallVec<[u64; VARIED]>,
    is_boolean: bool,
}

impl OutputEvidence {
    pub fn add(
        &mut self,
        array: &Array,
        element: Element,
        spec: Option<&InputSpec>,
        openness: impl Fn(Scalar) -> Option<Openness>,
    ) {
        let is_ordinary = spec.is_none_or(|spec| spec.distribution.is_ordinary());
        let histories = self.elements.entry(array.shape.clone()).or_default();
        histories.resize(array.elements.len(), History::default());
        for (history, &scalar) in histories.iter_mut().zip(&array.elements) {
            if scalar == Scalar::UNDEFINED {
                continue; // Nothing has written it, so there is nothing to get wrong.
            }
            if let Some(openness) = openness(scalar) {
                self.first_open.get_or_insert_with(|| (openness, spec.cloned()));
                history.was_open = true;
                if is_ordinary {
                    history.times_open = history.times_open.saturating_add(1);
                    self.doubt.get_or_insert_with(|| (openness, spec.cloned()));
                }
                continue;
            }
            history.was_settled = true;
            history.times_settled = history.times_settled.saturating_add(is_ordinary.into());
            self.values.add(element, scalar);
            if history.times_open > 0 || scalar.error_bound > 0.0 {
                self.doubted_values.add(element, scalar);
            }
        }
    }

    pub fn is_enough(&self, standard: Standard) -> bool {
        let is_complete = |elements: &Vec<History>| {
            elements.iter().any(|it| it.was_settled)
                && (standard != Standard::EachElement
                    || elements.iter().all(|it| it.was_settled || !it.was_open))
        };
        let is_doubted = |it: &History| it.times_open >= it.times_settled.max(1);
        self.elements.values().any(is_complete)
            && (self.doubted_values.are_varied()
                || !self.elements.values().flatten().any(is_doubted))
    }

    pub fn lack(&self, output: &Output, standard: Standard) -> Option<String> {
        if self.is_enough(standard) {
            return None;
        }
        let all = || self.elements.values().flatten();
        let is_partial = all().any(|it| it.times_settled > 0 && it.times_open == 0);
        let what = if is_partial { format!("a part of {output}") } else { output.to_string() };
        Some(match self.doubt.as_ref().map(|it| it.0) {
            _ if all().next().is_none() => format!("{output} is empty on every valid input found"),
            openness => openness.unwrap_or(Openness::Undefined).describe(&what),
        })
    }

    pub fn has_varied(&self) -> bool {
        self.values.are_varied()
    }
}

impl Openness {
    pub fn describe(self, what: &str) -> String {
        match self {
            Self::Undefined => format!("{what} is undefined or poison"),
            Self::Rounding => format!("rounding leaves {what} open"),
            Self::NotFinite => format!("{what} is hardly ever a finite number"),
        }
    }
}

impl Values {
    /// Zeros, signs and the ends of a type's range are what saturation gives, and don't count.
    pub fn add(&mut self, element: Element, scalar: Scalar) {
        self.is_boolean = element == Element::Int(1);
        if self.are_varied() {
            return;
        }
        let value = match element {
            Element::Int(1) => Some(scalar.bits),
            Element::Int(bits) => {
                let greatest = mask(bits) >> 1;
                Some(scalar.bits).filter(|&it| bits < 8 || it != greatest && it != greatest + 1)
            }
            Element::Float(format) => {
                let size = format.decode(scalar.bits).abs();
                let has_vanished =
                    size == 0.0 || size < format.least_normal() && scalar.error_bound > 0.0;
                (size.is_finite() && !has_vanished).then(|| size.to_bits())
            }
        };
        let new = value.filter(|value| !self.seen.contains(value));
        self.seen.extend(new);
    }

    pub fn are_varied(&self) -> bool {
        self.seen.len() >= if self.is_boolean { 2 } else { VARIED }
    }
}

/// Why a value that took work to compute could be almost anything. Poison, infinities and NaNs
/// don't count, since a function may well have a path that is meant for them.
pub(super) fn imprecision(element: Element, scalar: Scalar) -> Option<Openness> {
    (scalar.error_bound > 0.0).then(|| openness(element, scalar, [true; 2])).flatten()
}

/// The flags say whether an infinity, and whether a NaN, is a value that the function means to give.
pub(super) fn openness(
    element: Element,
    scalar: Scalar,
    [infinity, nan]: [bool; 2],
) -> Option<Openness> {
    if scalar.state != State::Defined {
        return Some(Openness::Undefined);
    } else if scalar.error_bound > 0.0 && error_bound_hides_value(element, scalar) {
        return Some(Openness::Rounding);
    }
    let Element::Float(format) = element else { return None };
    let value = format.decode(scalar.bits);
    (value.is_infinite() && !infinity || value.is_nan() && !nan).then_some(Openness::NotFinite)
}
