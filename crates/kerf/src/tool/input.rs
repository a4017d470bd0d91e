//! Tensors from the command line.

use std::ffi::OsString;

use kerf_runtime::{ElementType, Tensor, load_input};

use super::Failure;

/// Reads each file or literal as its type. What has none is left for the caller to refuse.
pub(crate) fn load_tensors(
    given: &[OsString],
    types: impl IntoIterator<Item = Option<ElementType>>,
) -> Result<Vec<Tensor>, Failure> {
    let load = |(text, ty): (&OsString, Option<ElementType>)| match ty {
        Some(ty) => ty.load_input(text),
        None => load_input(text, None),
    };
    let types = types.into_iter().chain(std::iter::repeat(None));
    Ok(given.iter().zip(types).map(load).collect::<Result<_, _>>()?)
}
