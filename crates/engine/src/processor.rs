//! LLVM's code generator for one processor.

use std::ffi::{CStr, c_char};
use std::sync::Once;

use kerf_ir::{Diagnostic, Result};
use kerf_kernel_rt::{Target, host_features};
use llvm_sys::target_machine::{
    self as machine, LLVMCodeGenOptLevel, LLVMCodeModel, LLVMRelocMode, LLVMTargetMachineRef,
};

use crate::llvm::{c_string, take_message};

/// Features that a bundle has no way to check when it starts, and so must not use.
const UNCHECKED: &str = if cfg!(target_arch = "x86_64") {
    "-xop,-fma4,-avx10.2,-egpr,-ndd,-nf,-cf,-zu,-ccmp,-ppx,-push2pop2"
} else {
    "-cssc,-mops,-sme"
};

// In processor.cpp.
unsafe extern "C" {
    fn kerf_processor_name(machine: LLVMTargetMachineRef, index: usize) -> *const c_char;
    fn kerf_processor_has(machine: LLVMTargetMachineRef, feature: *const c_char) -> bool;
}

/// A processor of this machine's architecture.
pub(crate) struct Processor {
    /// LLVM's name for it.
    pub name: String,
    machine: LLVMTargetMachineRef,
}

impl Processor {
    /// This machine's processor.
    pub fn host() -> Result<Self> {
        let (name, features) = describe_host();
        Self::new(name, &features)
    }

    /// The processor that LLVM calls `name`, or this machine's for `native`, without the features
    /// that a bundle can't check.
    pub fn for_bundle(name: &str) -> Result<Self> {
        if name == "native" {
            let (name, features) = describe_host();
            return Self::new(name, [&features, UNCHECKED].join(",").trim_start_matches(','));
        }
        // Given an unknown name, LLVM would end the process.
        let known = Self::host()?.all_names();
        if !known.iter().any(|known| known == name) {
            let hint = kerf_rewrite::did_you_mean(name, known.iter().map(String::as_str));
            let architecture = std::env::consts::ARCH;
            return Err(Diagnostic::error(format!(
                "there is no {architecture} processor called `{name}`{hint}"
            )));
        }
        let processor = Self::new(name.to_owned(), UNCHECKED)?;
        if cfg!(target_arch = "x86_64") && !processor.has("64bit") {
            return Err(Diagnostic::error(format!("`{name}` is no 64-bit processor")));
        }
        Ok(processor)
    }

    /// `changes` adds features to those that the name implies, or removes some: `+avx2,-fma`.
    fn new(name: String, changes: &str) -> Result<Self> {
        initialize();
        let (cpu, changes) = (c_string(&name)?, c_string(changes)?);
        // SAFETY: the strings outlive the calls, and LLVM copies what it keeps.
        unsafe {
            let triple = c_string(&take_message(machine::LLVMGetDefaultTargetTriple()))?;
            let (mut target, mut complaint) = (std::ptr::null_mut(), std::ptr::null_mut());
            if machine::LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut complaint) != 0 {
                return Err(Diagnostic::error(take_message(complaint)));
            }
            let machine = machine::LLVMCreateTargetMachine(
                target,
                triple.as_ptr(),
                cpu.as_ptr(),
                changes.as_ptr(),
                LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
                LLVMRelocMode::LLVMRelocPIC,
                LLVMCodeModel::LLVMCodeModelSmall,
            );
            Ok(Self { name, machine })
        }
    }

    pub fn raw(&self) -> LLVMTargetMachineRef {
        self.machine
    }

    fn all_names(&self) -> Vec<String> {
        // SAFETY: the machine is live, and the names are static C strings.
        let name = |index| unsafe {
            let name = kerf_processor_name(self.machine, index);
            (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
        };
        (0..).map_while(name).collect()
    }

    fn has(&self, feature: &str) -> bool {
        // SAFETY: the machine is live, and the string outlives the call.
        c_string(feature)
            .is_ok_and(|name| unsafe { kerf_processor_has(self.machine, name.as_ptr()) })
    }

    /// What a processor must have to run this one's code.
    pub fn features(&self) -> Vec<&'static str> {
        host_features().into_iter().map(|(name, _)| name).filter(|name| self.has(name)).collect()
    }

    /// What the passes plan for.
    pub fn target(&self) -> Target {
        Target::widest_with(|feature| self.has(feature))
    }
}

impl Drop for Processor {
    fn drop(&mut self) {
        // SAFETY: it is ours, and nothing that it made refers to it.
        unsafe { machine::LLVMDisposeTargetMachine(self.machine) }
    }
}

/// The name and the features of this machine's processor, by which LLVM selects instructions.
fn describe_host() -> (String, String) {
    // SAFETY: both return strings that are ours to free.
    unsafe {
        (
            take_message(machine::LLVMGetHostCPUName()),
            take_message(machine::LLVMGetHostCPUFeatures()),
        )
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
