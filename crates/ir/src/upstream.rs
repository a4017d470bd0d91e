//! Running MLIR's own passes.

use melior::pass::PassManager;

use crate::ffi::{self, string_ref};
use crate::{Diagnostic, Module, Result};

impl Module {
    /// Runs upstream passes on the module, written as in `--pass-pipeline` but without the outer
    /// `builtin.module(…)`: for instance `cse,func.func(tosa-to-linalg)`.
    pub fn run_upstream(&mut self, pipeline: &str) -> Result<()> {
        // Passes may crash on invalid IR.
        self.verify()?;
        self.free_erased();
        melior::utility::register_all_passes();
        let manager = PassManager::new(self.context().melior());
        let passes = manager.as_operation_pass_manager().to_raw();
        let mut parsed = false;
        let complaint = ffi::text(|sink, data| {
            let text = string_ref(pipeline);
            parsed = mlir!(mlirOpPassManagerAddPipeline(passes, text, sink, data)).value != 0;
        });
        if !parsed {
            return Err(Diagnostic::error(complaint.trim_end()));
        }
        match mlir!(mlirPassManagerRunOnOp(manager.to_raw(), self.root)).value {
            0 => Err(self.context().take_error(&format!("`{pipeline}` failed"))),
            _ => Ok(()),
        }
    }
}

impl crate::Context {
    /// Lets modules of this context be translated to LLVM IR.
    pub fn register_llvm_translations(&self) {
        melior::utility::register_all_llvm_translations(self.melior());
    }
}
