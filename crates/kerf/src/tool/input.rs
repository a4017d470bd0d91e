//! Tensors from the command line.

use std::ffi::OsString;
use std::path::Path;

use kerf_ir::Op;
use kerf_runtime::{ElementType, Tensor, load_input, read_tensors};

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

/// The inputs in the order of the arguments, where some are `NAME=X` or one archive holds them all.
/// The others take the places that are left.
pub(crate) fn in_order(given: &[OsString], function: Op<'_>) -> Result<Vec<OsString>, Failure> {
    let names = function.argument_names();
    let place = |name: &str| names.iter().position(|it| it.as_deref() == Some(name));
    let (mut places, mut rest) = (vec![None; names.len()], Vec::new());
    let mut put = |at: usize, input: OsString| match places[at].replace(input) {
        Some(_) => Err(Failure::usage(format!("argument {at} is given twice"))),
        None => Ok(()),
    };
    if let Some(members) = members(given).filter(|_| names.len() > 1) {
        for member in members {
            // These are NumPy's names for arrays that were saved without any.
            let numbered = member.strip_prefix("arr_").and_then(|it| it.parse().ok());
            let at = place(&member).or(numbered.filter(|&at| at < names.len()));
            let at = at.ok_or_else(|| unknown(&member, &names))?;
            put(at, [&*given[0], ":".as_ref(), member.as_ref()].into_iter().collect())?;
        }
    } else {
        for input in given {
            let named = input
                .to_str()
                .filter(|it| !Path::new(it).exists())
                .and_then(|it| it.split_once('='));
            match named.map(|(name, value)| (name, place(name), value)) {
                Some((_, Some(at), value)) => put(at, value.into())?,
                Some((name, None, _)) if names.iter().any(Option::is_some) && !is_type(name) => {
                    return Err(unknown(name, &names));
                }
                _ => rest.push(input.clone()),
            }
        }
    }
    let mut rest = rest.into_iter();
    let mut all: Vec<_> = places.into_iter().map(|it| it.or_else(|| rest.next())).collect();
    while all.pop_if(|it| it.is_none()).is_some() {}
    let missing = |at: usize| {
        let name = names[at].as_ref().map_or(String::new(), |name| format!(", `{name}`,"));
        Failure::error(format!("argument {at}{name} is not given, although a later one is"))
    };
    all.into_iter()
        .enumerate()
        .map(|(at, it)| it.ok_or_else(|| missing(at)))
        .chain(rest.map(Ok))
        .collect()
}

/// The names in the one input, if that is an archive of several tensors.
fn members(given: &[OsString]) -> Option<Vec<String>> {
    let [path] = given else { return None };
    let is_archive =
        Path::new(path).extension().is_some_and(|it| it == "npz" || it == "safetensors");
    let tensors = is_archive.then(|| read_tensors(path).ok())??;
    (tensors.len() > 1).then(|| tensors.into_iter().map(|(name, _)| name).collect())
}

/// Whether a word may be meant as the type of a literal, whose mistakes the runtime explains.
fn is_type(word: &str) -> bool {
    !word.starts_with(char::is_alphabetic) || load_input(format!("{word}=0").as_ref(), None).is_ok()
}

fn unknown(name: &str, names: &[Option<String>]) -> Failure {
    let known: Vec<_> = names.iter().flatten().take(8).map(|name| format!("`{name}`")).collect();
    let others = if known.is_empty() {
        "none has a name".to_owned()
    } else {
        format!("there are {}", known.join(", "))
    };
    Failure::error(kerf_ir::one_line(&format!("no argument is called `{name}`; {others}")))
}
