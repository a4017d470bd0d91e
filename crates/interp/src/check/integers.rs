//! How wide the random values of a function's integer arguments may be.

use super::dependence::Dependence;
use super::input::{InputSpace, Parameter};
use super::version::Version;
use crate::convention::Convention;

/// Affine maps and loops assume that indices don't overflow.
pub(crate) const SAFE_INDEX_BITS: u32 = 28;
/// No width is narrowed beyond this.
const MIN_BITS: u32 = 6;

pub(super) struct IntegerWidths {
    /// For each parameter, whether either version may use it in a bound, a size or an affine map.
    is_addressing: Vec<bool>,
    addressing_bits: u32,
    other_bits: u32,
}

impl IntegerWidths {
    pub fn new(space: &InputSpace, versions: &[&Version<'_, '_>]) -> Self {
        let graphs: Vec<_> = versions
            .iter()
            .filter(|it| it.function.convention == Convention::Direct)
            .map(|it| Dependence::of(it))
            .collect();
        let is_addressing = |(number, parameter): (usize, &Parameter)| {
            let is_used = |argument| graphs.iter().any(|it| it.is_used_for_addressing(argument));
            matches!(parameter, Parameter::Index | Parameter::Integer(_))
                && space.argument_of(number).is_some_and(is_used)
        };
        let is_addressing = space.parameters.iter().enumerate().map(is_addressing).collect();
        Self { is_addressing, addressing_bits: 64, other_bits: 64 }
    }

    /// `None` for a parameter that is no integer argument.
    pub fn of(&self, number: usize, parameter: Parameter) -> Option<u32> {
        let is_addressing = self.is_addressing[number];
        let bits = match parameter {
            Parameter::Flag => 1,
            Parameter::Index if is_addressing => SAFE_INDEX_BITS,
            Parameter::Index => 64,
            Parameter::Integer(bits) => bits,
            Parameter::Rank | Parameter::Extent | Parameter::Modulus => return None,
        };
        Some(bits.min(if is_addressing { self.addressing_bits } else { self.other_bits }))
    }

    /// After a run that reached a limit. Some integer counts iterations or elements, so large ones
    /// only use up the budget. Those that are known to do so are narrowed first.
    pub fn narrow(&mut self) {
        let is_known = self.is_addressing.contains(&true) && self.addressing_bits > MIN_BITS;
        let bits = if is_known { &mut self.addressing_bits } else { &mut self.other_bits };
        *bits = (*bits / 4).max(MIN_BITS);
    }
}
