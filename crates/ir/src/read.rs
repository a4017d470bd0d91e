//! Parsing text and bytecode.

use std::ops::Range;
use std::path::Path;

use mlir_sys::{MlirModule, MlirOperation, MlirStringRef};

use crate::affine::respell;
use crate::ffi::string_ref;
use crate::literals::{Allocate, Cut, Literals, Storage};
use crate::nesting::{Brackets, MAX_DEPTH};
use crate::{
    Context, Diagnostic, Location, Module, Op, Position, Result, Source, booleans, limits, verify,
};

/// What MLIR calls text that does not come from a file.
pub(crate) const UNNAMED: &str = "-";
/// Longer text that is not on disk is dropped once it is parsed, and can't be quoted afterwards.
const MAX_KEPT_BYTES: usize = 32 << 20;

/// How to parse a [`Source`]. The default is all of it, as one `builtin.module`.
#[derive(Clone, Debug, Default)]
pub struct ParseOptions {
    /// The bytes to parse. Positions still count from the start of the source.
    pub part: Option<Range<usize>>,
    /// Expect exactly one top-level op of any kind, and wrap no module around it.
    pub single_op: bool,
}

impl Module {
    /// Reads and verifies a file of MLIR text or bytecode, or standard input if `path` is `-`.
    pub fn read(context: &Context, path: &Path) -> Result<Self> {
        Self::load(context, &Source::open(path)?, &ParseOptions::default())
    }

    /// Parses and verifies MLIR text or bytecode. Locations and diagnostics call it `name`.
    pub fn parse(context: &Context, name: &str, source: impl Into<Vec<u8>>) -> Result<Self> {
        Self::load(context, &Source::new(name, source), &ParseOptions::default())
    }

    /// Parses and verifies a source, or a part of it.
    pub fn load(context: &Context, source: &Source, options: &ParseOptions) -> Result<Self> {
        context.assert_exclusive();
        context.sources().insert(source.name().to_owned(), source.clone());
        let module = parse(context, source, options).or_else(|error| {
            if !booleans::may_explain(&error) || source.is_bytecode() {
                return Err(error);
            }
            context.take_diagnostics();
            let mut text = source.bytes()?.into_owned();
            booleans::pack(&mut text);
            parse(context, &Source::new(source.name(), text), options)
        });
        let module = module.and_then(|module| limits::check(&module).map(|()| module));
        let module = module.map_err(|error| context.with_source_lines(explained(error, source)));
        forget_if_large(context, source);
        module
    }

    /// Like [`Module::load`] in a new context, but decodes large literals straight into memory from
    /// `allocate`. They become resources, whose memory [`Context::storage_of`] shares.
    #[doc(hidden)]
    pub fn load_into<S: Storage>(
        source: &Source,
        allocate: fn(usize) -> Option<S>,
    ) -> Result<Self> {
        let allocate = |size| Some(Box::new(allocate(size)?) as Box<dyn Storage>);
        let Some(module) = verify::muted(|| parse_apart(source, &allocate)) else {
            return Self::load(&Context::new(), source, &ParseOptions::default());
        };
        module.context().sources().insert(source.name().to_owned(), source.clone());
        forget_if_large(module.context(), source);
        Ok(module)
    }

    /// Parses symbols, and adds those whose names are still free.
    #[doc(hidden)]
    pub fn add_symbols(&self, text: &str) -> Result<()> {
        let (parsed, body) = (Self::parse(self.context(), "<added>", text)?, self.op().body());
        assert!(
            parsed.op().body().ops().all(|op| op.result_count() == 0),
            "a symbol has no results"
        );
        let is_free = |op: &Op<'_>| body.ops().all(|own| own.symbol_name() != op.symbol_name());
        self.will_change();
        for op in parsed.op().body().ops().filter(is_free) {
            mlir!(mlirBlockAppendOwnedOperation(body.raw, mlir!(mlirOperationClone(op.raw))));
        }
        Ok(())
    }
}

impl Context {
    /// Lets diagnostics quote a text that some other tool has parsed.
    #[doc(hidden)]
    pub fn quote_from(&self, source: &Source) {
        self.sources().insert(source.name().to_owned(), source.clone());
        forget_if_large(self, source);
    }
}

fn forget_if_large(context: &Context, source: &Source) {
    if source.terminated().is_some() && source.size() > MAX_KEPT_BYTES {
        context.sources().remove(source.name());
    }
}

/// Parses a text apart from its large literals, if it has some and is valid.
fn parse_apart(source: &Source, allocate: Allocate<'_>) -> Option<Module> {
    let (literals, mut text) = (!source.is_bytecode()).then(|| Literals::cut(source))??;
    booleans::pack(&mut text);
    let (context, rest) = (Context::new(), Source::new(source.name(), text));
    let respelled = prescan(&context, &rest, 0..rest.size()).ok()?;
    let rest = respelled.map_or(rest, |text| Source::new(source.name(), text));
    let origin = Origin { name: source.name(), start: None, cuts: literals.cuts() };
    let module = parse_text(&context, rest.terminated()?, &origin, false).ok()?;
    literals.restore(&module, allocate)?;
    module.verify().and_then(|()| limits::check(&module)).ok().map(|()| module)
}

fn parse(context: &Context, source: &Source, options: &ParseOptions) -> Result<Module> {
    let part = options.part.clone().unwrap_or(0..source.size());
    let respelled = prescan(context, source, part.clone())?;
    let start = (part.start > 0).then(|| source.position(part.start));
    let origin = Origin { name: source.name(), start, cuts: &[] };
    let mut text = match (respelled, &options.part, source.terminated()) {
        (Some(text), ..) => text,
        (None, None, Some(text)) => return parse_text(context, text, &origin, options.single_op),
        (None, None, None) if !options.single_op => return parse_in_place(context, source),
        _ => source.read(part)?.into_owned(),
    };
    text.push(0);
    parse_text(context, &text, &origin, options.single_op)
}

/// Looks for what MLIR's parser would crash on or get wrong. Gives another text to parse, if
/// there is one that it gets right.
fn prescan(context: &Context, source: &Source, part: Range<usize>) -> Result<Option<Vec<u8>>> {
    let (mut brackets, mut divides) = (Brackets::default(), false);
    source.scan(part.clone(), |offset, block| {
        divides = divides || respell::may_divide(block, source.is_bytecode());
        match source.is_bytecode() {
            true => Ok(()),
            false => {
                brackets.scan(block).map_err(|at| too_deep(Some(source.position(offset + at))))
            }
        }
    })?;
    if !divides {
        return Ok(None);
    }
    let bytes = source.read(part.clone())?;
    match source.is_bytecode() {
        true => respell::check_bytecode(context, &bytes)
            .map(|()| None)
            .map_err(|refusal| Diagnostic::error(refusal.message)),
        false => respell::respell(context, &bytes).map_err(|refusal| {
            Diagnostic::error(refusal.message)
                .at(Some(source.position(part.start + refusal.offset)))
        }),
    }
}

/// Lets MLIR map the file, which also gives locations the right name at no cost.
fn parse_in_place(context: &Context, source: &Source) -> Result<Module> {
    let module = mlir!(mlirModuleCreateParseFromFile(context.raw(), string_ref(source.name())));
    adopt(context, operation(module))
}

/// `terminated` ends in a NUL that is not part of it.
fn parse_text(
    context: &Context,
    terminated: &[u8],
    origin: &Origin<'_>,
    single_op: bool,
) -> Result<Module> {
    let text = &terminated[..terminated.len() - 1];
    let root = match single_op {
        true => {
            mlir!(mlirOperationCreateParse(context.raw(), string_ref(text), string_ref(UNNAMED)))
        }
        false => operation(mlir!(mlirModuleCreateParse(context.raw(), string_ref(text)))),
    };
    for diagnostic in context.reported().iter_mut() {
        diagnostic.relocate(&|position| {
            if position.file == UNNAMED {
                (position.line, position.column) = origin.shift(position.line, position.column);
                origin.name.clone_into(&mut position.file);
            }
        });
    }
    let module = adopt(context, root)?;
    origin.relabel(&module);
    Ok(module)
}

fn operation(module: MlirModule) -> MlirOperation {
    match module.ptr.is_null() {
        true => MlirOperation { ptr: std::ptr::null_mut() },
        false => mlir!(mlirModuleGetOperation(module)),
    }
}

fn adopt(context: &Context, root: MlirOperation) -> Result<Module> {
    if root.ptr.is_null() {
        return Err(context.take_error("the input cannot be parsed"));
    }
    let module = Module::adopt(context, root);
    // MLIR's parser has verified it.
    module.is_verified.set(true);
    Ok(module)
}

fn too_deep(position: Option<Position>) -> Diagnostic {
    let message = format!("brackets and regions nest deeper than the limit of {MAX_DEPTH}");
    Diagnostic::error(message).at(position)
}

/// Calls one of MLIR's parsers for types and attributes.
pub(crate) fn parse_fragment<T>(
    context: &Context,
    text: &str,
    what: &str,
    parse: impl FnOnce(MlirStringRef) -> Option<T>,
) -> Result<T> {
    context.assert_exclusive();
    Brackets::default().scan(text.as_bytes()).map_err(|_| too_deep(None))?;
    let terminated = format!("{text}\0");
    parse(string_ref(&terminated[..text.len()]))
        .ok_or_else(|| context.take_error(&format!("not {what}")).at(None))
}

/// Bytecode has no lines, so an error in it names the file, and says what that was meant to be.
fn explained(error: Diagnostic, source: &Source) -> Diagnostic {
    if !source.is_bytecode() || error.position().is_some_and(|position| position.line > 0) {
        return error;
    }
    let whole_file = Position { file: source.name().to_owned(), line: 0, column: 0 };
    let message = format!("cannot read the bytecode: {}", error.message());
    error.with_message(message).at(Some(whole_file))
}

/// Where unnamed text really lies.
struct Origin<'a> {
    name: &'a str,
    start: Option<Position>,
    /// What is missing from the text.
    cuts: &'a [Cut],
}

impl Origin<'_> {
    fn shift(&self, line: u32, column: u32) -> (u32, u32) {
        let before = &self.cuts[..self.cuts.partition_point(|cut| cut.end <= (line, column))];
        let shift = before.last().filter(|cut| cut.end.0 == line).map_or(0, |cut| cut.shift);
        let column = column.saturating_add(shift.try_into().unwrap_or(u32::MAX));
        match &self.start {
            None => (line, column),
            Some(start) if line <= 1 => (start.line, start.column + column.saturating_sub(1)),
            Some(start) => (start.line.saturating_add(line - 1), column),
        }
    }

    fn relabel(&self, module: &Module) {
        let moved = |location: Location<'_>| {
            let is_plain = mlir!(mlirLocationIsAFileLineColRange(location.raw));
            let position = is_plain.then(|| location.position())??;
            let (line, column) = self.shift(position.line, position.column);
            (position.file == UNNAMED)
                .then(|| Location::new(module.context(), self.name, line, column))
        };
        module.op().walk(|op| {
            if let Some(location) = moved(op.location()) {
                op.set_location(location);
            }
            for argument in op.blocks().flat_map(|block| block.arguments()) {
                if let Some(location) = moved(argument.location()) {
                    argument.set_argument_location(location);
                }
            }
        });
    }
}
