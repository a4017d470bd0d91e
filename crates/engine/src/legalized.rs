//! A program reduced to what its entry function needs, in a form that can be compiled again.

use kerf_dialect::Opcode;
use kerf_ir::{Attribute, Context, Diagnostic, Module, Op, Result, Sources};
use kerf_passes::CallGraph;
use kerf_rewrite::Statistics;

use crate::lower::{Settings, fuse};
use crate::signature::Signature;
use crate::weights::Weights;

/// Everything that compiling takes, without any MLIR object, so that any thread can use it.
pub(crate) struct Legalized {
    pub entry: String,
    pub signature: Signature,
    pub weights: Weights,
    pub sources: Sources,
    /// What the stages on tensors counted, unless they have to wait for the ranks of arguments.
    pub fused: Option<Statistics>,
    /// The program, without its weights.
    bytecode: Vec<u8>,
}

/// The function to run: the one with this name, or else `main`, or else the only public one.
pub fn entry_function<'m>(module: &'m Module, name: Option<&str>) -> Result<Op<'m>> {
    let mut functions = module.functions();
    functions.extend(
        module.body().into_iter().flat_map(|body| body.ops()).filter(|op| op.is(Opcode::LlvmFunc)),
    );
    functions.retain(|function| function.region(0).entry().is_some());
    let named =
        |name| functions.iter().copied().find(|function| function.symbol_name() == Some(name));
    let is_public = |function: &Op<'m>| {
        function
            .attribute("sym_visibility")
            .and_then(Attribute::as_str)
            .is_none_or(|visibility| visibility == "public")
    };
    let only = |functions: &[Op<'m>]| if let [only] = functions { Some(*only) } else { None };
    let name = name.map(|name| name.strip_prefix('@').unwrap_or(name));
    let found = match name {
        Some(name) => named(name),
        None => named("main")
            .or(only(&functions))
            .or(only(&functions.iter().copied().filter(is_public).collect::<Vec<_>>())),
    };
    found.ok_or_else(|| {
        let names: Vec<&str> =
            functions.iter().filter_map(|function| function.symbol_name()).collect();
        let listed = names
            .iter()
            .take(8)
            .map(|name| format!("@{}", kerf_ir::one_line(name)))
            .collect::<Vec<_>>()
            .join(", ");
        Diagnostic::error(match name {
            _ if names.is_empty() => "there is no function to run".to_owned(),
            Some(name) => {
                format!("there is no function @{name}{}", kerf_rewrite::did_you_mean(name, names))
            }
            None => format!("there is no @main; name the entry function, such as one of {listed}"),
        })
    })
}

impl Legalized {
    /// Also gives the module that [`Legalized::module`] would, which saves reading it back.
    pub fn new(
        mut module: Module,
        entry: Option<&str>,
        settings: &Settings,
    ) -> Result<(Self, Module)> {
        module.verify()?;
        let function = entry_function(&module, entry)?;
        let (entry, signature) =
            (function.symbol_name().unwrap_or_default().to_owned(), Signature::of(function)?);
        keep_only_callees(function);
        refuse_memrefs(&module)?;
        kerf_passes::LEGALIZE.run(&mut module, &[])?;
        let (mut weights, sources) = (Weights::extract(&module)?, Sources::of(module.context()));
        // A context keeps its constants for life, so a module with weights moves to a new one.
        if let Some(moved) =
            (!weights.is_empty()).then(|| read(&written(&module)?)).and_then(Result::ok)
        {
            module = moved;
        }
        let has_ranks = signature.arguments().iter().all(|argument| argument.shape().is_some());
        let fused = has_ranks.then(|| fuse(&mut module, &mut weights, settings));
        let fused = fused.transpose().map_err(|error| sources.quote(error))?;
        let bytecode = written(&module)?;
        Ok((Self { entry, signature, weights, sources, fused, bytecode }, module))
    }

    pub fn module(&self) -> Result<Module> {
        read(&self.bytecode)
    }
}

fn written(module: &Module) -> Result<Vec<u8>> {
    let mut bytecode = Vec::new();
    module.write_bytecode(None, &mut bytecode)?;
    Ok(bytecode)
}

fn read(bytecode: &[u8]) -> Result<Module> {
    Module::parse(&Context::new(), "<compiled program>", bytecode)
}

/// Compiled code trusts a memref to be alive and to lie in its buffer, as those of the pipeline do.
fn refuse_memrefs(module: &Module) -> Result<()> {
    let makes_one = |op: &Op<'_>| op.result_types().iter().any(|ty| ty.is_memref());
    module.op().descendants().into_iter().find(makes_one).map_or(Ok(()), |op| {
        let advice = "write the program on tensors, or run it with `kerf run`";
        Err(op.error(format!("`{}` can't be compiled: {advice}", op.name())))
    })
}

/// Leaves the top-level module with nothing but `entry`, made public, and what that can call,
/// made private.
fn keep_only_callees(entry: Op<'_>) {
    let module = entry.module();
    let needed = CallGraph::of(module).reachable_from([entry]);
    for &function in &needed {
        let visibility = if function == entry { "public" } else { "private" };
        function.set_attribute("sym_visibility", Attribute::string(entry.context(), visibility));
    }

    let Some(top) = module.body().filter(|_| entry != module.op()) else { return };
    if entry.block() != Some(top) {
        let nested: Vec<Op> = entry
            .block()
            .into_iter()
            .flat_map(|block| block.ops())
            .filter(|op| needed.contains(op))
            .collect();
        nested.into_iter().for_each(|function| function.move_to_end(top));
    }
    let unneeded: Vec<Op> = top.ops().filter(|op| !needed.contains(op)).collect();
    unneeded.into_iter().rev().filter(|op| !op.is_used()).for_each(Op::erase);
}
