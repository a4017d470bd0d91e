//! Evidence for each way through a function, so that an exact one doesn't stand in for an open one.
//!
//! The trials that take a way must be evidence by themselves. That says nothing where each trial
//! takes both ways, as a mask does, so the values that a way hands on are judged as well.

use std::collections::BTreeMap;

use super::case::Output;
use super::input::InputSpec;
use super::output::{Openness, OutputEvidence, Standard, Values, imprecision};
use crate::data::{Array, Element, Scalar};

/// One way of a branch of the reference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WayId {
    pub branch: usize,
    pub way: usize,
}

/// How one run went.
#[derive(Default)]
pub(super) struct Path {
    /// Whether it entered a block that no earlier run had.
    pub is_further: bool,
    pub ways: Vec<WayId>,
    /// Some values that those handed on, each with the number of the op's result that it became.
    pub samples: Vec<(WayId, usize, Element, Scalar)>,
}

#[derive(Clone, Default)]
pub(super) struct PathEvidence {
    /// `None` once the way has its evidence.
    outputs: BTreeMap<(WayId, Output), Option<OutputEvidence>>,
    handed_on: BTreeMap<(WayId, usize), Tally>,
}

#[derive(Clone, Default)]
struct Tally {
    open: usize,
    settled: usize,
    values: Values,
    /// The first trial in which an output was open along with one of these values.
    doubt: Option<(Output, Openness, Option<InputSpec>)>,
}

impl PathEvidence {
    pub fn add(
        &mut self,
        path: &Path,
        outputs: &[(Output, Element, &Array)],
        spec: Option<&InputSpec>,
    ) {
        if path.ways.is_empty() {
            return;
        }
        let is_ordinary = spec.is_none_or(|spec| spec.distribution.is_ordinary());
        let mut open_output = None;
        for (output, element, array) in outputs.iter().filter(|it| !it.2.elements.is_empty()) {
            let openness = array.elements.iter().find_map(|&it| imprecision(*element, it));
            open_output = open_output.or(openness.map(|openness| (output, openness)));
            for &way in &path.ways {
                let slot = self.outputs.entry((way, output.clone()));
                let slot = slot.or_insert_with(|| Some(OutputEvidence::default()));
                let Some(evidence) = slot else { continue };
                let is_enough = is_ordinary && openness.is_none() || {
                    evidence.add(array, *element, spec, |it| imprecision(*element, it));
                    evidence.has_varied() && evidence.is_enough(Standard::EachElement)
                };
                slot.take_if(|_| is_enough);
            }
        }
        for &(way, result, element, scalar) in &path.samples {
            let tally = self.handed_on.entry((way, result)).or_default();
            if imprecision(element, scalar).is_none() {
                tally.settled += usize::from(is_ordinary);
                tally.values.add(element, scalar);
            } else if let Some((output, openness)) = open_output {
                tally.open += 1;
                tally.doubt.get_or_insert_with(|| (output.clone(), openness, spec.cloned()));
            }
        }
    }

    /// The outputs that are open on some way, each with the cause and an input that takes the way.
    pub fn doubts(&self) -> impl Iterator<Item = (&Output, Openness, Option<&InputSpec>)> {
        let of_outputs = self.outputs.iter().filter_map(|((_, output), evidence)| {
            let (openness, spec) = evidence.as_ref()?.first_open.as_ref()?;
            let is_enough = evidence.as_ref()?.is_enough(Standard::EachElement);
            (!is_enough).then_some((output, *openness, spec.as_ref()))
        });
        let lacking =
            self.handed_on.values().filter(|it| it.open >= it.settled && !it.values.are_varied());
        let of_values = lacking.filter_map(|tally| tally.doubt.as_ref());
        of_outputs
            .chain(of_values.map(|(output, openness, spec)| (output, *openness, spec.as_ref())))
    }
}
