//! Whether the reference's outputs were such that a wrong program would have given others.
//!
//! Each result, memref argument and global is judged alone, element by element. An element is
//! *open* in a trial if almost any value would have passed there, and otherwise *settled*. Every
//! element that the function computes must be settled in some trial. Where elements are mostly
//! open on ordinary data, the settled values must also vary, or they may all be saturated.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::case::{Output, Trial, Version, can_have_elements};
use super::constants::Constants;
use super::input::InputSpec;
use crate::data::{Array, Element, Extents, Scalar, State, mask};
use crate::fault::{Cause, Fault};
use crate::scalar::is_blurred;

/// More different values than the two ends of a saturated range.
const VARIED: usize = 3;

#[derive(Clone)]
pub(super) struct Evidence {
    outputs: BTreeMap<Output, OutputEvidence>,
    /// An argument that was empty, for as long as one has been in every trial.
    empty_argument: Option<usize>,
    has_full_input: bool,
    /// Why no input with moderate data was valid, if rounding is to blame.
    pub dropped: Option<Fault>,
    /// Whether an infinity, and whether a NaN, is a value that the function means to give.
    intends: [bool; 2],
    standard: Standard,
}

/// How much evidence is enough.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standard {
    EachElement,
    /// For a single input, which gives an open element no second chance.
    EachOutput,
    AnyOutput,
}

#[derive(Clone, Default)]
struct OutputEvidence {
    elements: FxHashMap<Extents, Vec<History>>,
    /// Why an element was first open on ordinary data, and on which input.
    doubt: Option<(Openness, Option<InputSpec>)>,
    /// Different settled values, among all elements and among those that rounding touches.
    values: Values,
    doubted_values: Values,
    is_boolean: bool,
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
enum Openness {
    Undefined,
    Rounding,
    NotFinite,
}

#[derive(Clone, Default)]
struct Values(SmallVec<[u64; VARIED]>);

impl Evidence {
    pub fn new(version: &Version<'_, '_>, constants: &Constants, standard: Standard) -> Self {
        let is_constant = version.function.arguments.is_empty();
        let mentions = |test: fn(f64) -> bool| constants.floats.iter().copied().any(test);
        let intends = [f64::is_infinite, f64::is_nan].map(|test| is_constant || mentions(test));
        Self {
            outputs: BTreeMap::new(),
            empty_argument: None,
            has_full_input: false,
            dropped: None,
            intends,
            standard,
        }
    }

    pub fn add(&mut self, version: &Version<'_, '_>, trial: &Trial) {
        let empty = trial.case.empty_argument(&version.function);
        if let Some(number) = empty.filter(|_| self.standard != Standard::AnyOutput) {
            self.empty_argument.get_or_insert(number);
            return;
        }
        self.has_full_input = true;
        for (output, ty, array) in version.outputs(&trial.effects) {
            if let Ok(element) = Element::of(ty)
                && can_have_elements(ty)
            {
                let evidence = self.outputs.entry(output).or_default();
                evidence.add(array, element, trial.case.spec.as_ref(), self.intends);
            }
        }
    }

    /// Why the trials so far are no grounds for a pass.
    pub fn lack(&self) -> Option<Fault> {
        if self.dropped.is_some() {
            return self.dropped.clone();
        }
        let mut lacks = self.outputs.iter().map(|(output, it)| it.lack(output, self.standard));
        let reason = match self.empty_argument.filter(|_| !self.has_full_input) {
            Some(number) => {
                format!("no valid input was found in which argument {number} has elements")
            }
            None if self.standard == Standard::AnyOutput => {
                lacks.reduce(|all, it| it.and(all))??
            }
            None => lacks.find_map(|lack| lack)?,
        };
        Some(Fault::new(Cause::Unsettled, reason))
    }

    /// An input whose sizes are worth trying with other data, for an output that lacks evidence.
    pub fn doubted_input(&self) -> Option<&InputSpec> {
        let mut lacking = self.outputs.iter().filter(|it| it.1.lack(it.0, self.standard).is_some());
        lacking.find_map(|(_, evidence)| evidence.doubt.as_ref()?.1.as_ref())
    }

    /// Whether some output has hardly changed, which other data may cure.
    pub fn is_monotonous(&self) -> bool {
        self.outputs.values().any(|it| !it.is_varied(&it.values))
    }
}

impl OutputEvidence {
    fn add(
        &mut self,
        array: &Array,
        element: Element,
        spec: Option<&InputSpec>,
        intends: [bool; 2],
    ) {
        let is_ordinary = spec.is_none_or(|spec| spec.distribution.is_ordinary());
        self.is_boolean = element == Element::Int(1);
        let histories = self.elements.entry(array.shape.clone()).or_default();
        histories.resize(array.elements.len(), History::default());
        for (history, &scalar) in histories.iter_mut().zip(&array.elements) {
            if scalar == Scalar::UNDEFINED {
                continue; // Nothing has written it, so there is nothing to get wrong.
            }
            if let Some(openness) = openness(element, scalar, intends.map(|it| it && is_ordinary)) {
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

    fn lack(&self, output: &Output, standard: Standard) -> Option<String> {
        let all = || self.elements.values().flatten();
        let is_complete = |elements: &Vec<History>| {
            elements.iter().any(|it| it.was_settled)
                && (standard != Standard::EachElement
                    || elements.iter().all(|it| it.was_settled || !it.was_open))
        };
        let is_doubted = |it: &History| it.times_open >= it.times_settled.max(1);
        if self.elements.values().any(is_complete)
            && (self.is_varied(&self.doubted_values) || !all().any(is_doubted))
        {
            return None;
        }
        let is_partial = all().any(|it| it.times_settled > 0 && it.times_open == 0);
        let what = if is_partial { format!("a part of {output}") } else { output.to_string() };
        Some(match self.doubt.as_ref().map(|it| it.0) {
            _ if all().next().is_none() => format!("{output} is empty on every valid input found"),
            Some(Openness::Rounding) => format!("rounding leaves {what} open"),
            Some(Openness::NotFinite) => format!("{what} is hardly ever a finite number"),
            Some(Openness::Undefined) | None => format!("{what} is undefined or poison"),
        })
    }

    fn is_varied(&self, values: &Values) -> bool {
        values.0.len() >= if self.is_boolean { 2 } else { VARIED }
    }
}

impl Values {
    /// Zeros, signs and the ends of a type's range are what saturation gives, and don't count.
    fn add(&mut self, element: Element, scalar: Scalar) {
        if self.0.len() == VARIED {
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
        let new = value.filter(|value| !self.0.contains(value));
        self.0.extend(new);
    }
}

fn openness(element: Element, scalar: Scalar, [infinity, nan]: [bool; 2]) -> Option<Openness> {
    if scalar.state != State::Defined {
        return Some(Openness::Undefined);
    } else if scalar.error_bound > 0.0 && is_blurred(element, scalar) {
        return Some(Openness::Rounding);
    }
    let Element::Float(format) = element else { return None };
    let value = format.decode(scalar.bits);
    (value.is_infinite() && !infinity || value.is_nan() && !nan).then_some(Openness::NotFinite)
}
