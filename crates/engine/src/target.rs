//! The processor that code is made for.

use std::ffi::CString;
use std::sync::Once;

use kerf_ir::{Diagnostic, Result};
use llvm_sys::target_machine::{
    self as machine, LLVMCodeGenOptLevel, LLVMCodeModel, LLVMRelocMode, LLVMTargetMachineRef,
};

use crate::llvm::{c_string, take_message};

/// A processor of this machine's architecture, in LLVM's words.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub cpu: String,
    /// Changes to what the processor has by its name, such as `+avx2,-fma`.
    pub features: String,
}

impl Target {
    pub fn host() -> Self {
        // SAFETY: both return strings that are ours to free.
        unsafe {
            Self {
                cpu: take_message(machine::LLVMGetHostCPUName()),
                features: take_message(machine::LLVMGetHostCPUFeatures()),
            }
        }
    }

    /// A code generator for position-independent code.
    pub fn machine(&self, effort: LLVMCodeGenOptLevel) -> Result<Machine> {
        initialize();
        let (cpu, features): (CString, CString) = (c_string(&self.cpu)?, c_string(&self.features)?);
        // SAFETY: the strings outlive the calls, and LLVM copies what it keeps.
        unsafe {
            let triple = c_string(&take_message(machine::LLVMGetDefaultTargetTriple()))?;
            let (mut target, mut complaint) = (std::ptr::null_mut(), std::ptr::null_mut());
            if machine::LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut complaint) != 0 {
                return Err(Diagnostic::error(take_message(complaint)));
            }
            let (relocation, model) =
                (LLVMRelocMode::LLVMRelocPIC, LLVMCodeModel::LLVMCodeModelSmall);
            Ok(Machine(machine::LLVMCreateTargetMachine(
                target,
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                effort,
                relocation,
                model,
            )))
        }
    }
}

/// LLVM's code generator for one [`Target`].
pub(crate) struct Machine(LLVMTargetMachineRef);

impl Machine {
    pub fn raw(&self) -> LLVMTargetMachineRef {
        self.0
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        // SAFETY: it is ours, and nothing that it made refers to it.
        unsafe { machine::LLVMDisposeTargetMachine(self.0) }
    }
}

/// Registers the backend for this machine's architecture.
pub(crate) fn initialize() {
    use llvm_sys::target::*;
    static ONCE: Once = Once::new();
    // SAFETY: these only fill LLVM's registries, and `Once` keeps other threads out meanwhile.
    ONCE.call_once(|| unsafe {
        #[cfg(target_arch = "x86_64")]
        let steps = [
            LLVMInitializeX86TargetInfo,
            LLVMInitializeX86Target,
            LLVMInitializeX86TargetMC,
            LLVMInitializeX86AsmPrinter,
        ];
        #[cfg(target_arch = "aarch64")]
        let steps = [
            LLVMInitializeAArch64TargetInfo,
            LLVMInitializeAArch64Target,
            LLVMInitializeAArch64TargetMC,
            LLVMInitializeAArch64AsmPrinter,
        ];
        steps.into_iter().for_each(|step| step());
    });
}
