//! Bundles: a function, its weights and a small runtime, as a library for C and other languages.
//!
//! The machine code is made as for the JIT, once for each layout that the arguments can have.
//! `source` describes it in C, and `link` has the system's tools join all that with the runtime.

mod link;
mod load;
mod source;

use kerf_ir::{Diagnostic, Module, Result};
use kerf_kernel_rt::abi::Layout;
use kerf_kernel_rt::bundle::RUNTIME_OBJECT;
use llvm_sys::core as ir;
use llvm_sys::target_machine::LLVMCodeGenFileType::{LLVMAssemblyFile, LLVMObjectFile};
use llvm_sys::{LLVMLinkage, LLVMVisibility};

pub use self::link::LibraryKind;
pub use self::load::LoadedBundle;
use crate::legalized::Legalized;
use crate::llvm::{LlvmModule, c_string, take_message};
use crate::lower::{Passing, Settings, Tables, lower};
use crate::processor::Processor;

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
/// // SAFETY: Kerf has just made the file, in a folder that only we can write.
/// let results = unsafe { LoadedBundle::open(&path, None) }?.call(&[&x])?;
/// assert_eq!(results[0].to_vec::<f32>()?, [2.0, 4.0]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Bundle {
    legalized: Legalized,
    processor: Processor,
    settings: Settings,
    ranks: Vec<usize>,
    /// The object file of the runtime, for the processor's architecture.
    runtime: &'static [u8],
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
    layout: Layout,
    object: Vec<u8>,
    tables: Tables,
}

impl Bundle {
    /// Prepares one function of `module`, with everything that it calls.
    pub fn new(module: Module, options: &BundleOptions) -> Result<Self> {
        let processor = Processor::for_bundle(options.cpu.as_deref().unwrap_or("native"))?;
        Self::for_processor(module, options, processor, RUNTIME_OBJECT)
    }

    /// The same for AArch64 Linux, so that another machine can test that code. `runtime` is the
    /// `runtime.o` of a build of `kerf-kernel-rt` for it, and `$CC` must be a cross compiler.
    #[doc(hidden)]
    pub fn for_aarch64(
        module: Module,
        options: &BundleOptions,
        runtime: &'static [u8],
    ) -> Result<Self> {
        let processor = Processor::aarch64(options.cpu.as_deref().unwrap_or("generic"))?;
        Self::for_processor(module, options, processor, runtime)
    }

    fn for_processor(
        module: Module,
        options: &BundleOptions,
        processor: Processor,
        runtime: &'static [u8],
    ) -> Result<Self> {
        let settings = Settings { progress: options.progress, ..Settings::new(processor.target()) };
        let (legalized, _) = Legalized::new(module, options.entry.as_deref(), &settings)?;
        let rank = |(number, value_type): (usize, &crate::ValueType)| {
            let unranked = || {
                format!("argument {number} is a `{value_type}`, but a bundle must know its rank")
            };
            value_type.shape().map(<[_]>::len).ok_or_else(|| legalized.signature.error(unranked()))
        };
        let ranks =
            legalized.signature.arguments().iter().enumerate().map(rank).collect::<Result<_>>()?;
        Ok(Self { legalized, processor, settings, ranks, runtime })
    }

    /// The optimized LLVM IR for dense arguments.
    pub fn llvm_ir(&self) -> Result<String> {
        let (code, _) = self.generate(Layout::Dense)?;
        // SAFETY: the module is live, and the text is ours to free.
        Ok(unsafe { take_message(ir::LLVMPrintModuleToString(code.raw())) })
    }

    /// The assembly for dense arguments.
    pub fn assembly(&self) -> Result<String> {
        let (mut code, _) = self.generate(Layout::Dense)?;
        Ok(String::from_utf8_lossy(&code.emit(&self.processor, LLVMAssemblyFile)?).into_owned())
    }

    /// Makes the library, whose functions are `NAME_open`, `NAME_call` and so on. This runs the C
    /// compiler (`$CC`, or else `cc`), and for an archive also `objcopy` and `ar`.
    pub fn link(&self, name: &str, kind: LibraryKind) -> Result<Library> {
        source::check_name(name)?;
        if !cfg!(target_os = "linux") {
            return Err(Diagnostic::error("bundles can only be made on Linux"));
        }
        let mut variants = Vec::new();
        for layout in [Layout::Dense, Layout::Rows, Layout::Strided] {
            let is_distinct =
                |&rank: &usize| Passing::borrowed(layout, rank).layout != Layout::Dense;
            if layout == Layout::Dense || self.ranks.iter().any(is_distinct) {
                let (mut code, tables) = self.generate(layout)?;
                let object = code.emit(&self.processor, LLVMObjectFile)?;
                variants.push(Variant { layout, object, tables });
            }
        }
        let source = source::Source::new(self, name, &variants);
        Ok(Library { binary: link::link(&source, &variants, kind)?, header: source.header() })
    }

    fn generate(&self, layout: Layout) -> Result<(LlvmModule, Tables)> {
        let arguments: Vec<_> =
            self.ranks.iter().map(|&rank| Passing::borrowed(layout, rank)).collect();
        let lowered = lower(&self.legalized, self.legalized.module()?, &arguments, &self.settings)?;
        let mut code = LlvmModule::translate(&lowered.module)?;
        export_only(&mut code, &lowered.symbol, &source::entry_symbol(layout))?;
        code.optimize(&self.processor)?;
        Ok((code, lowered.tables))
    }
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
