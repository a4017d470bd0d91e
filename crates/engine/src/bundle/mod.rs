//! Bundles: a function, its weights and a small runtime, as a library for C and other languages.
//!
//! The machine code is made as for the JIT, once for each layout that the arguments can have.
//! `source` describes it in C, and `link` has the system's tools join all that with the runtime.

mod link;
mod load;
mod processor;
mod source;

use kerf_ir::{Diagnostic, Module, Result};
use kerf_kernel_rt::bundle::Layout as BundleLayout;
use llvm_sys::core as ir;
use llvm_sys::target_machine::LLVMCodeGenFileType::{LLVMAssemblyFile, LLVMObjectFile};
use llvm_sys::{LLVMLinkage, LLVMVisibility};

pub use self::link::LibraryKind;
pub use self::load::LoadedBundle;
use self::processor::Processor;
use crate::llvm::{LlvmModule, c_string, take_message};
use crate::lower::{Layout, Passing, Settings, Tables, lower};
use crate::recipe::Recipe;

/// How to compile a bundle. Start from `BundleOptions::default()`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BundleOptions {
    /// The function to compile; without one, see [`entry_function`](crate::entry_function).
    pub entry: Option<String>,
    /// LLVM's name for the processor to compile for; without one, this machine's.
    pub cpu: Option<String>,
    /// Told the name of each stage as it starts.
    pub progress: Option<fn(&str)>,
}

/// A function on its way into a library that needs neither Kerf nor LLVM to run.
///
/// ```
/// # use {kerf_engine::*, kerf_ir::{Context, Module}, kerf_runtime::Tensor};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("double.so");
/// let source = "func.func @double(%x: tensor<2xf32>) -> tensor<2xf32> {
///     %r = arith.addf %x, %x : tensor<2xf32>
///     return %r : tensor<2xf32>
/// }";
/// let module = Module::parse(&Context::new(), "double.mlir", source)?;
/// let bundle = Bundle::new(module, &BundleOptions::default())?;
/// std::fs::write(&path, bundle.link("twice", LibraryKind::Shared)?.binary)?;
///
/// let x: Tensor = "2xf32=1,2".parse()?;
/// let results = LoadedBundle::open(&path, None)?.call(&[&x])?;
/// assert_eq!(results[0].to_vec::<f32>()?, [2.0, 4.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Bundle {
    recipe: Recipe,
    processor: Processor,
    settings: Settings,
    ranks: Vec<usize>,
}

/// The files of a bundle.
#[non_exhaustive]
pub struct Library {
    /// The shared library or the archive.
    pub binary: Vec<u8>,
    /// The C header that declares its functions.
    pub header: String,
}

/// The code for one layout of all arguments.
struct Variant {
    layout: BundleLayout,
    object: Vec<u8>,
    tables: Tables,
}

impl Bundle {
    /// Prepares one function of `module`, with everything that it calls.
    pub fn new(module: Module, options: &BundleOptions) -> Result<Self> {
        let processor = Processor::named(options.cpu.as_deref().unwrap_or("native"))?;
        let (recipe, _) = Recipe::new(module, options.entry.as_deref())?;
        let rank = |(number, port): (usize, &crate::Port)| {
            let unranked =
                || format!("argument {number} is a `{port}`, but a bundle must know its rank");
            port.shape().map(<[_]>::len).ok_or_else(|| recipe.signature.error(unranked()))
        };
        let ranks =
            recipe.signature.arguments().iter().enumerate().map(rank).collect::<Result<_>>()?;
        let settings = Settings {
            vector_bytes: processor.vector_bytes(),
            profile: false,
            progress: options.progress,
        };
        Ok(Self { recipe, processor, settings, ranks })
    }

    /// The optimized LLVM IR for dense arguments.
    pub fn llvm_ir(&self) -> Result<String> {
        let (code, _) = self.generate(BundleLayout::Dense)?;
        // SAFETY: the module is live, and the text is ours to free.
        Ok(unsafe { take_message(ir::LLVMPrintModuleToString(code.raw())) })
    }

    /// The assembly for dense arguments.
    pub fn assembly(&self) -> Result<String> {
        let (mut code, _) = self.generate(BundleLayout::Dense)?;
        Ok(String::from_utf8_lossy(&code.emit(&self.processor.machine, LLVMAssemblyFile)?)
            .into_owned())
    }

    /// Makes the library, whose functions are `NAME_open`, `NAME_call` and so on. This runs the C
    /// compiler (`$CC`, or else `cc`), and for an archive also `objcopy` and `ar`.
    pub fn link(&self, name: &str, kind: LibraryKind) -> Result<Library> {
        source::check_name(name)?;
        if !cfg!(target_os = "linux") {
            return Err(Diagnostic::error("bundles can only be made on Linux"));
        }
        let mut variants = Vec::new();
        for layout in [BundleLayout::Dense, BundleLayout::Rows, BundleLayout::Strided] {
            let is_distinct = |&rank: &usize| passing(layout, rank).layout != Layout::Dense;
            if layout == BundleLayout::Dense || self.ranks.iter().any(is_distinct) {
                let (mut code, tables) = self.generate(layout)?;
                let object = code.emit(&self.processor.machine, LLVMObjectFile)?;
                variants.push(Variant { layout, object, tables });
            }
        }
        let source = source::Source::new(self, name, &variants);
        Ok(Library { binary: link::link(&source, &variants, kind)?, header: source.header() })
    }

    fn generate(&self, layout: BundleLayout) -> Result<(LlvmModule, Tables)> {
        let arguments: Vec<_> = self.ranks.iter().map(|&rank| passing(layout, rank)).collect();
        let lowered = lower(&self.recipe, self.recipe.module()?, &arguments, &self.settings)?;
        let mut code = LlvmModule::translate(&lowered.module)?;
        export_only(&mut code, &lowered.symbol, &source::entry_symbol(layout))?;
        code.optimize(&self.processor.machine)?;
        Ok((code, lowered.tables))
    }
}

/// How the variant for `layout` takes an argument. One with too few axes to differ is dense.
fn passing(layout: BundleLayout, rank: usize) -> Passing {
    let layout = match (layout, rank) {
        (BundleLayout::Rows, 2..) => Layout::Rows,
        (BundleLayout::Strided, 1..) => Layout::Strided,
        _ => Layout::Dense,
    };
    Passing { layout, rank }
}

/// Renames the function `symbol` to `name` and hides the others, so that variants link together.
fn export_only(code: &mut LlvmModule, symbol: &str, name: &str) -> Result<()> {
    let symbol = c_string(symbol)?;
    // SAFETY: the module is ours alone, and each function is one that it lists.
    unsafe {
        let entry = ir::LLVMGetNamedFunction(code.raw(), symbol.as_ptr());
        for function in code.functions() {
            if function == entry {
                ir::LLVMSetValueName2(function, name.as_ptr().cast(), name.len());
                ir::LLVMSetVisibility(function, LLVMVisibility::LLVMHiddenVisibility);
            } else if ir::LLVMIsDeclaration(function) == 0 {
                ir::LLVMSetLinkage(function, LLVMLinkage::LLVMInternalLinkage);
            }
        }
    }
    Ok(())
}
