//! Whether the reference's outputs were such that a wrong program would have given others.
//!
//! Each result, memref argument and global is judged alone by `output`, and once more for each way
//! through the function by `paths`.

use std::collections::BTreeMap;

use super::case::{Output, Trial};
use super::constants::Constants;
use super::input::InputSpec;
use super::output::{OutputEvidence, Standard, openness};
use super::paths::{Path, PathEvidence};
use super::version::Version;
use crate::fault::{Cause, Fault};

#[derive(Clone)]
pub(super) struct Evidence {
    outputs: BTreeMap<Output, OutputEvidence>,
    paths: PathEvidence,
    /// An argument that was empty, for as long as one has been in every trial.
    empty_argument: Option<usize>,
    has_full_input: bool,
    /// Why no input with moderate data was valid, if rounding is to blame.
    pub dropped: Option<Fault>,
    /// Whether an infinity, and whether a NaN, is a value that the function means to give.
    intends: [bool; 2],
    standard: Standard,
}

impl Evidence {
    pub fn new(version: &Version<'_, '_>, constants: &Constants, standard: Standard) -> Self {
        let is_constant = version.function.arguments.is_empty();
        let mentions = |test: fn(f64) -> bool| constants.floats.iter().copied().any(test);
        let intends = [f64::is_infinite, f64::is_nan].map(|test| is_constant || mentions(test));
        Self {
            outputs: BTreeMap::new(),
            paths: PathEvidence::default(),
            empty_argument: None,
            has_full_input: false,
            dropped: None,
            intends,
            standard,
        }
    }

    /// The same before any trial.
    pub fn without_trials(&self) -> Self {
        let (outputs, paths, empty_argument, has_full_input) = Default::default();
        Self {
            outputs,
            paths,
            empty_argument,
            has_full_input,
            dropped: self.dropped.clone(),
            ..*self
        }
    }

    pub fn add(&mut self, version: &Version<'_, '_>, trial: &Trial, path: &Path) {
        let empty = trial.case.empty_argument(&version.function);
        if let Some(number) = empty.filter(|_| self.standard != Standard::AnyOutput) {
            self.empty_argument.get_or_insert(number);
            return;
        }
        self.has_full_input = true;
        let outputs = version.outputs(&trial.effects);
        let spec = trial.case.spec.as_ref();
        let is_ordinary = spec.is_none_or(|spec| spec.distribution.is_ordinary());
        let intends = self.intends.map(|it| it && is_ordinary);
        for &(ref output, element, array) in &outputs {
            let evidence = self.outputs.entry(output.clone()).or_default();
            evidence.add(array, element, spec, |scalar| openness(element, scalar, intends));
        }
        if self.standard == Standard::EachElement {
            self.paths.add(path, &outputs, spec);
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
            None => lacks.find_map(|lack| lack).or_else(|| {
                let (output, openness, _) = self.paths.doubts().next()?;
                Some(format!("{} on one of its paths", openness.describe(&output.to_string())))
            })?,
        };
        Some(Fault::new(Cause::Unsettled, reason))
    }

    /// An input whose sizes are worth trying with other data, for an output that lacks evidence.
    pub fn doubted_input(&self) -> Option<&InputSpec> {
        let mut lacking = self.outputs.values().filter(|it| !it.is_enough(self.standard));
        let of_output = lacking.find_map(|evidence| evidence.doubt.as_ref()?.1.as_ref());
        of_output.or_else(|| self.paths.doubts().find_map(|(_, _, spec)| spec))
    }

    /// Whether some output has hardly changed, which other data may cure.
    pub fn is_monotonous(&self) -> bool {
        self.outputs.values().any(|it| !it.has_varied())
    }
}
