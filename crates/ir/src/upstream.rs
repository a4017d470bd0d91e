//! Running MLIR's own passes.

use std::path::Path;
use std::sync::Once;

use mlir_sys::{MlirContext, MlirPassManager};

use crate::ffi::{self, string_ref};
use crate::{Diagnostic, Module, Result};

/// Registering takes milliseconds, so it waits until an upstream pass is wanted.
pub(crate) static REGISTRATION: Once = Once::new();

/// The default of this pass's option has no name, and MLIR 22 reads out of bounds looking for one.
const UNPRINTABLE_PASS: &str = "llvm-use-default-visibility";

impl Module {
    /// Runs upstream passes on the module, written as in `--pass-pipeline` but without the outer
    /// `builtin.module(…)`: for instance `cse,func.func(tosa-to-linalg)`.
    pub fn run_upstream(&mut self, pipeline: &str) -> Result<()> {
        self.context().assert_exclusive();
        // Passes may crash on invalid IR.
        self.verify()?;
        self.free_erased();
        self.will_change();
        let manager = Manager::new(self.context().raw(), self.op().name(), pipeline)?;
        match mlir!(mlirPassManagerRunOnOp(manager.0, self.root)).value {
            0 => Err(self.context().take_error(&format!("`{pipeline}` failed"))),
            _ => Ok(()),
        }
    }
}

/// Checks upstream passes that are to run on ops named `anchor`, and returns `anchor(…)` as MLIR
/// writes it: with named pipelines expanded and every option spelled out.
pub fn expand_upstream(anchor: &str, pipeline: &str) -> Result<String> {
    let context = mlir!(mlirContextCreateWithThreading(false));
    let expanded = Manager::new(context, anchor, pipeline).map(|manager| {
        if pipeline.contains(UNPRINTABLE_PASS) {
            return format!("{anchor}({pipeline})");
        }
        let passes = mlir!(mlirPassManagerGetAsOpPassManager(manager.0));
        ffi::text(|sink, data| mlir!(mlirPrintPassPipeline(passes, sink, data)))
    });
    mlir!(mlirContextDestroy(context));
    expanded
}

struct Manager(MlirPassManager);

impl Manager {
    fn new(context: MlirContext, anchor: &str, pipeline: &str) -> Result<Self> {
        REGISTRATION.call_once(melior::utility::register_all_passes);
        let manager = Self(mlir!(mlirPassManagerCreateOnOperation(context, string_ref(anchor))));
        let passes = mlir!(mlirPassManagerGetAsOpPassManager(manager.0));
        let terminated = format!("{pipeline}\0");
        let mut parsed = false;
        let complaint = ffi::text(|sink, data| {
            let text = string_ref(&terminated[..pipeline.len()]);
            parsed = mlir!(mlirOpPassManagerAddPipeline(passes, text, sink, data)).value != 0;
        });
        // The first line says why; the others quote the pipeline. LLVM reports a bad value itself.
        let reason = complaint.lines().find(|line| !line.is_empty()).unwrap_or_default();
        let reason = reason.split_once(": error: ").map_or(reason, |(_, message)| message);
        parsed.then_some(manager).ok_or_else(|| Diagnostic::error(reason))
    }
}

impl Drop for Manager {
    fn drop(&mut self) {
        mlir!(mlirPassManagerDestroy(self.0));
    }
}

impl crate::Context {
    /// Loads the dialects that any of these upstream passes declares, as a pass manager does first.
    #[doc(hidden)]
    pub fn load_dialects_of(&self, pipeline: &str) {
        // The empty module has no inner one, so no pass runs.
        drop(crate::verify::muted(|| {
            Module::new(self).run_upstream(&format!("builtin.module({pipeline})"))
        }));
    }

    /// Loads the dialects that a file describes in IRDL.
    pub fn load_irdl(&self, path: &Path) -> Result<()> {
        let module = Module::read(self, path)?;
        match mlir!(mlirLoadIRDLDialects(mlir!(mlirModuleFromOperation(module.root)))).value {
            0 => Err(self.take_error("the IRDL dialects cannot be loaded")),
            _ => Ok(()),
        }
    }

    /// Lets modules of this context be translated to LLVM IR.
    #[doc(hidden)]
    pub fn register_llvm_translations(&self) {
        melior::utility::register_all_llvm_translations(self.melior());
    }
}
