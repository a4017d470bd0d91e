//! Writes the command that shows a difference again.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};

use kerf_interp::{CheckOptions, Difference, Limits, Memory};
use kerf_ir::{Diagnostic, Severity};
use kerf_runtime::{ElementKind, Number, Tensor};

use crate::tool::{Failure, Output, quote};

/// A larger input goes to a file.
const MAX_LITERAL_ELEMENTS: usize = 128;

/// What a check ran under, and so its replay must too.
pub(crate) struct Rules<'a> {
    pub options: &'a CheckOptions,
    pub memory: Memory,
    pub has_unknown_dialects: bool,
}

/// A folder for the files of a replay, which is made when the first is written and then kept.
#[derive(Default)]
pub(crate) struct Evidence(Option<PathBuf>);

impl Evidence {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self(Some(folder))
    }

    /// In a folder of its own inside `parent`, if there is one, which is named after the two programs.
    pub fn below(parent: Option<&Path>, programs: &[String; 2]) -> Self {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(programs);
        Self(parent.map(|parent| parent.join(format!("difference_{:08x}", hash as u32))))
    }

    fn path(&mut self, name: &str) -> Result<PathBuf, Failure> {
        let made = match self.0.take() {
            Some(folder) => std::fs::create_dir_all(&folder).map(|()| folder),
            None => tempfile::Builder::new().prefix("kerf-check-").tempdir().map(|it| it.keep()),
        };
        let folder =
            made.map_err(|error| Failure::error(format!("cannot make a folder: {error}")))?;
        Ok(self.0.insert(folder).join(name))
    }

    pub fn save(&mut self, name: &str, text: &str) -> Result<PathBuf, Failure> {
        let path = self.path(name)?;
        Output::save(&path, text).map(|()| path)
    }

    /// The flags that name the function of a difference and give its input. No flag gives aliasing
    /// or earlier calls, so such a difference is found again by the same search.
    fn flags(
        &mut self,
        difference: &Difference,
        options: &CheckOptions,
    ) -> Result<Vec<String>, Failure> {
        let mut words = vec![format!("--entry={}", difference.function)];
        if !difference.needs_only_inputs {
            words.push(format!("--seed={}", options.seed));
            words.extend(options.inputs.map(|inputs| format!("--trials={inputs}")));
            return Ok(words);
        }
        for (number, input) in difference.inputs.iter().enumerate() {
            words.push("--input".into());
            words.push(if input.len() <= MAX_LITERAL_ELEMENTS {
                literal(input)?
            } else {
                let path = self.path(&format!("input{number}.npy"))?;
                kerf_runtime::write_npy_files(&[(&path, input)])?;
                path.display().to_string()
            });
        }
        Ok(words)
    }

    /// Adds to `diagnostic` the `kerf check` that finds the difference.
    pub fn explain(
        &mut self,
        diagnostic: Diagnostic,
        files: [&Path; 2],
        difference: &Difference,
        Rules { options, memory, has_unknown_dialects }: Rules<'_>,
    ) -> Result<Diagnostic, Failure> {
        let mut words = vec!["kerf".to_owned(), "check".to_owned()];
        // The leading `./` keeps a path from looking like a flag.
        words.extend(files.map(|file| match file.display().to_string() {
            name if name.starts_with('-') => format!("./{name}"),
            name => name,
        }));
        words.extend(self.flags(difference, options)?);
        if memory == Memory::Strict {
            words.push("--strict-memory".into());
        }
        if has_unknown_dialects {
            words.push("--allow-unregistered-dialect".into());
        }
        let Limits { steps, depth, memory } = options.limits;
        if options.limits != CheckOptions::default().limits {
            words.push(format!("--max-steps={steps}"));
            words.extend([format!("--max-depth={depth}"), format!("--max-memory={memory}")]);
        }
        let (diagnostic, on) = match difference.needs_only_inputs {
            _ if difference.inputs.is_empty() => (diagnostic, ""),
            true => (diagnostic, " on the smallest input found"),
            false => (diagnostic.with_note(describe_input(difference)), ""),
        };
        let note = format!("to replay it{on}:\n{}", quote::command(&words));
        Ok(diagnostic.with_note(Diagnostic::new(Severity::Note, note)))
    }
}

/// A note that gives a small input in full, and of a large one the types.
pub(crate) fn describe_input(difference: &Difference) -> Diagnostic {
    let describe = |input: &Tensor| {
        let in_full = (input.len() <= MAX_LITERAL_ELEMENTS).then(|| literal(input).ok()).flatten();
        format!(" {}", in_full.unwrap_or_else(|| input.ty().compact().to_string()))
    };
    let inputs: String = difference.inputs.iter().map(describe).collect();
    Diagnostic::new(Severity::Note, format!("the smallest input found:{inputs}"))
}

/// Such as `2x2xf32=1,2,3,-0`.
fn literal(tensor: &Tensor) -> Result<String, Failure> {
    let kind = tensor.kind().storage();
    let values = tensor.numbers()?.map(|number| match number {
        Number::Float(value) if kind == ElementKind::F64 => format!("{value:?}"),
        Number::Float(value) => format!("{:?}", value as f32),
        Number::Int(value) => value.to_string(),
    });
    let values: Vec<_> = values.map(|text| text.trim_end_matches(".0").to_owned()).collect();
    let extents: String = tensor.shape().iter().map(|extent| format!("{extent}x")).collect();
    Ok(format!("{extents}{kind}={}", values.join(",")))
}
