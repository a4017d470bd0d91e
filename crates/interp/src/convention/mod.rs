//! Calling conventions, by which a function in the LLVM dialect is called as its original was.

pub(crate) mod descriptor;
pub(crate) mod kerf;

use kerf_ir::{Op, Type};

use self::descriptor::{is_buffer, lower, numbers_in, raise};
use crate::data::{Array, Data, Numbers, Scalar, Storage, Values};
use crate::fault::{Cause, Fault, Result};
use crate::function::{Function, signature};
use crate::machine::Machine;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Convention {
    /// Each value is passed as it is.
    Direct,
    /// Upstream's: each word of a memref's descriptor is an argument, and the results are one struct.
    Descriptors,
    /// Upstream's other one, in which a memref of static shape is only its address.
    BarePointers,
    /// That of `kerf-to-llvm`.
    Kerf,
}

impl Convention {
    /// How `lowered` takes and gives what `declared` does.
    pub fn between(declared: Op<'_>, lowered: Op<'_>, vscale: i64) -> Result<Self> {
        if declared.is("llvm.func") || !lowered.is("llvm.func") {
            return Ok(Self::Direct);
        } else if declared.symbol_name() != lowered.symbol_name() {
            return Ok(Self::Kerf);
        }
        let [(arguments, results), (parameters, returned)] =
            [declared, lowered].map(|it| signature(it).unwrap_or_default());
        let convention = Self::for_count(&arguments, parameters.len(), vscale)?;
        let widths = |types: &[Type<'_>], convention: Self| -> Result<Vec<u32>> {
            let mut widths = Vec::new();
            for &ty in types {
                match is_buffer(ty) {
                    true => widths.extend(vec![64; convention.numbers_in(ty, vscale)?]),
                    false => widths.extend(number_widths(&Storage::of(ty, vscale)?)),
                }
            }
            Ok(widths)
        };
        let fits = |&convention: &Self| {
            let same = |old, new| {
                widths(old, convention)
                    .ok()
                    .is_some_and(|it| widths(new, convention).ok() == Some(it))
            };
            same(&arguments, &parameters) && same(&results, &returned)
        };
        let other =
            Fault::new(Cause::Unsupported, "its arguments or results have other types afterwards");
        [convention, Self::BarePointers].into_iter().find(fits).ok_or(other)
    }

    /// That of upstream's two under which `types` become so many arguments.
    pub fn for_count(types: &[Type<'_>], count: usize, vscale: i64) -> Result<Self> {
        let spread =
            types.iter().map(|&ty| if is_buffer(ty) { numbers_in(ty, vscale) } else { Ok(1) });
        Ok(if spread.sum::<Result<usize>>()? == count {
            Self::Descriptors
        } else {
            Self::BarePointers
        })
    }

    pub fn call<'m>(
        self,
        function: &Function<'_, 'm>,
        machine: &mut Machine<'_, 'm>,
        arguments: &[Data],
    ) -> Result<Values> {
        match self {
            Self::Direct => return machine.call(function.number, arguments.into()),
            Self::Kerf => return kerf::call(function, machine, arguments),
            Self::Descriptors | Self::BarePointers => {}
        }
        let mut lowered = Values::new();
        for (argument, &ty) in arguments.iter().zip(&function.arguments) {
            let numbers = self.lower(machine, argument, ty)?;
            match is_buffer(ty) {
                true => lowered.extend(numbers.into_iter().map(Data::from)),
                false => lowered.push(as_llvm_value(
                    machine,
                    &numbers,
                    ty == ty.element() && numbers.len() == 1,
                )?),
            }
        }
        let results = machine.call(function.number, lowered)?;
        self.raise_all(machine, &results, &function.results)
    }

    /// The values of these types that lowered arguments or results stand for.
    pub fn raise_all(
        self,
        machine: &Machine<'_, '_>,
        lowered: &[Data],
        types: &[Type<'_>],
    ) -> Result<Values> {
        let numbers: Numbers = lowered.iter().flat_map(Data::elements).copied().collect();
        let mut rest = &numbers[..];
        let next = |&ty: &Type<'_>| {
            let own = rest.split_off(..self.numbers_in(ty, machine.program.vscale)?);
            raise(machine, own.ok_or_else(|| Fault::unsupported("this calling convention"))?, ty)
        };
        types.iter().map(next).collect()
    }

    /// What a lowered function returns in place of these results.
    pub fn lower_results(
        self,
        machine: &mut Machine<'_, '_>,
        results: &[Data],
        types: &[Type<'_>],
    ) -> Result<Values> {
        let mut numbers = Numbers::new();
        for (result, &ty) in results.iter().zip(types) {
            numbers.extend(self.lower(machine, result, ty)?);
        }
        let is_number = numbers.len() == 1 && !types[0].is_vector();
        (!types.is_empty())
            .then(|| as_llvm_value(machine, &numbers, is_number))
            .into_iter()
            .collect()
    }

    fn lower(self, machine: &mut Machine<'_, '_>, data: &Data, ty: Type<'_>) -> Result<Numbers> {
        let numbers = lower(machine, data, ty)?;
        Ok(if self == Self::BarePointers && is_buffer(ty) { numbers[1..2].into() } else { numbers })
    }

    fn numbers_in(self, ty: Type<'_>, vscale: i64) -> Result<usize> {
        if self == Self::BarePointers && is_buffer(ty) { Ok(1) } else { numbers_in(ty, vscale) }
    }
}

pub(crate) fn as_llvm_value(
    machine: &Machine<'_, '_>,
    numbers: &[Scalar],
    is_number: bool,
) -> Result<Data> {
    match numbers {
        [number] if is_number => Ok((*number).into()),
        _ => Ok(Array::from_slice(&[numbers.len() as i64], numbers, machine.budget)?.into()),
    }
}

/// The bits in each of its numbers.
pub(crate) fn number_widths(storage: &Storage) -> Vec<u32> {
    match storage {
        Storage::Number(number) => vec![number.bits()],
        Storage::Vector(lanes, lane) => vec![lane.bits(); *lanes as usize],
        Storage::Array(count, inner) => number_widths(inner).repeat(*count as usize),
        Storage::Struct { fields, .. } => fields.iter().flat_map(number_widths).collect(),
    }
}
