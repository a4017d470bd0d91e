//! Runs the pipeline for one way of passing the arguments.

use std::sync::Arc;

use kerf_dialect::casts::narrow_arguments;
use kerf_ir::{Attribute, Diagnostic, Module, Op, Position, Result, Type};
use kerf_kernel_rt::Target;
use kerf_kernel_rt::abi::Layout;
use kerf_passes::{BUFFERIZE, INSERT_CHECKS, LEGALIZE, TO_LLVM, marks, to_llvm};
use kerf_rewrite::{Pass, Statistics};
use kerf_runtime::Buffer;

use crate::fold::fold_constants;
use crate::legalized::{Legalized, entry_function};
use crate::narrow::{mark_small_bytes, narrow_weights};
use crate::weights::Weights;

/// What compiled code may assume about one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Passing {
    pub layout: Layout,
    pub rank: usize,
    /// Whether it is the function's to write, return or free. Only a dense one can be.
    pub is_donated: bool,
}

impl Passing {
    /// An argument that stays the caller's. One with too few axes to differ in `layout` is dense.
    pub fn borrowed(layout: Layout, rank: usize) -> Self {
        let layout = match (layout, rank) {
            (Layout::Rows, 2..) | (Layout::Strided, 1..) => layout,
            _ => Layout::Dense,
        };
        Self { layout, rank, is_donated: false }
    }
}

/// A module in the LLVM dialect, and the tables that go with its code.
pub(crate) struct Lowered {
    pub module: Module,
    pub symbol: String,
    pub tables: Tables,
}

pub(crate) struct Tables {
    pub constants: Vec<Arc<Buffer>>,
    /// By site: where a check is, and its message with `{0}` to `{3}`.
    pub failures: Vec<(Option<Position>, String)>,
    /// The place and kind of each kernel that counts its time.
    pub profiled: Vec<(Option<Position>, String)>,
    /// The rank of each result, which an unranked one has only now.
    pub result_ranks: Vec<usize>,
    pub statistics: Statistics,
}

/// How to lower, whatever the arguments.
#[derive(Clone)]
pub(crate) struct Settings {
    /// The processors whose instructions the code may use.
    pub target: Target,
    /// Those that its kernels are shaped for, which only tests set apart.
    pub planned: Target,
    pub vector_bytes: usize,
    pub profile: bool,
    /// Told the name of each stage as it starts.
    pub progress: Option<fn(&str)>,
}

impl Settings {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            planned: target,
            vector_bytes: target.vector_bytes(),
            profile: false,
            progress: None,
        }
    }

    /// Runs the stages of the pipeline from `first` on, up to but without `end`.
    fn run(&self, first: Pass, end: Option<Pass>, module: &mut Module) -> Result<Statistics> {
        let (vector_bytes, profile) = (self.vector_bytes.to_string(), self.profile.to_string());
        let stages =
            kerf_passes::PIPELINE.stages().into_iter().skip_while(|it| it.name() != first.name());
        let mut statistics = Statistics::new();
        for stage in stages.take_while(|it| end.is_none_or(|end| it.name() != end.name())) {
            self.progress.inspect(|report| report(stage.name()));
            let target = if stage.name() == TO_LLVM.name() { self.target } else { self.planned };
            let mut options = vec![
                ("target", target.name()),
                ("vector-bytes", &vector_bytes),
                ("profile", &profile),
            ];
            options.retain(|(name, _)| stage.options().iter().any(|option| option.name() == *name));
            statistics.extend(stage.run(module, &options)?);
            if cfg!(debug_assertions) {
                module.verify().map_err(|error| {
                    error.with_note(Diagnostic::error(format!("after {}", stage.name())))
                })?;
            }
        }
        Ok(statistics)
    }
}

/// Runs the stages on tensors, for which it doesn't matter how the arguments lie in memory.
pub(crate) fn fuse(
    module: &mut Module,
    weights: &mut Weights,
    settings: &Settings,
) -> Result<Statistics> {
    narrow_weights(module, weights)?;
    mark_small_bytes(module, weights)?;
    let statistics = settings.run(INSERT_CHECKS, Some(BUFFERIZE), module)?;
    settings.progress.inspect(|report| report("weights"));
    fold_constants(module, weights)?;
    module.free_erased();
    Ok(statistics)
}

/// Lowers `module`, which is a copy of `legalized`.
pub(crate) fn lower(
    legalized: &Legalized,
    mut module: Module,
    arguments: &[Passing],
    settings: &Settings,
) -> Result<Lowered> {
    specialize(entry_function(&module, Some(&legalized.entry))?, arguments);
    let mut weights = legalized.weights.clone();
    let lowered = (|| {
        let mut statistics = match &legalized.fused {
            Some(statistics) => statistics.clone(),
            None => {
                // This inlines the calls that had to wait for the ranks of unranked arguments.
                settings.run(LEGALIZE, Some(INSERT_CHECKS), &mut module)?;
                fuse(&mut module, &mut weights, settings)?
            }
        };
        statistics.extend(settings.run(BUFFERIZE, Some(TO_LLVM), &mut module)?);
        let results = entry_function(&module, Some(&legalized.entry))?.body().yielded();
        let result_ranks =
            results.into_iter().map(|result| result.ty().rank().unwrap_or(0)).collect();
        let (module, tables) = lower_from(TO_LLVM, module, &weights, settings)?;
        let tables = Tables { result_ranks, statistics, ..tables };
        Ok(Lowered { module, symbol: to_llvm::symbol(&legalized.entry), tables })
    })();
    lowered.map_err(|error| legalized.sources.quote(error))
}

/// Runs the pipeline from `first` to its end, and takes the tables out of the module.
pub(crate) fn lower_from(
    first: Pass,
    mut module: Module,
    weights: &Weights,
    settings: &Settings,
) -> Result<(Module, Tables)> {
    let statistics = settings.run(first, None, &mut module)?;
    let take = |name| {
        let list = module.op().attribute(name).and_then(Attribute::as_array).unwrap_or_default();
        module.op().remove_attribute(name);
        list.into_iter()
    };
    let constants =
        take(to_llvm::CONSTANTS).map(|value| weights.resolve(value)).collect::<Result<_>>()?;
    let [failures, profiled] =
        [to_llvm::FAILURES, to_llvm::PROFILED].map(|name| take(name).map(located_text).collect());
    Ok((module, Tables { constants, failures, profiled, result_ranks: Vec::new(), statistics }))
}

fn located_text(pair: Attribute<'_>) -> (Option<Position>, String) {
    let pair = pair.as_array().unwrap_or_default();
    let position = pair.first().and_then(|location| location.as_location()?.position());
    (position, pair.last().and_then(|text| text.as_str()).unwrap_or_default().to_owned())
}

/// Marks each argument with its layout, and gives each unranked one its rank.
fn specialize(function: Op<'_>, arguments: &[Passing]) {
    let (context, body) = (function.context(), function.body());
    let known = function.attribute("arg_attrs").and_then(Attribute::as_array).unwrap_or_default();
    let (mut marked, mut inputs) = (Vec::new(), Vec::new());
    for (argument, passing) in body.arguments().into_iter().zip(arguments) {
        let mut entries = known
            .get(argument.index())
            .and_then(|entries| entries.as_dictionary())
            .unwrap_or_default();
        entries.retain(|(name, _)| ![marks::LAYOUT, marks::DONATED].contains(name));
        entries.extend(match passing.layout {
            Layout::Dense => passing.is_donated.then(|| (marks::DONATED, Attribute::unit(context))),
            Layout::Rows => Some((marks::LAYOUT, Attribute::string(context, "rows"))),
            Layout::Strided => Some((marks::LAYOUT, Attribute::string(context, "strided"))),
        });
        marked.push(Attribute::dictionary(context, &entries));

        let ty = argument.ty();
        let ranked = || Type::tensor(&vec![None; passing.rank], ty.element(), None);
        inputs.push(if ty.is_unranked_tensor() { ranked() } else { ty });
    }
    function.set_attribute("arg_attrs", Attribute::array(context, &marked));
    narrow_arguments(function, &inputs);
}
