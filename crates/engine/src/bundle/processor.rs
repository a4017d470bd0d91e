//! The processor that a bundle is compiled for.

use std::ffi::{CStr, c_char};

use kerf_ir::{Diagnostic, Result};
use kerf_kernel_rt::bundle::checked_features;
use llvm_sys::target_machine::{LLVMCodeGenOptLevel, LLVMTargetMachineRef};

use crate::llvm::c_string;
use crate::target::{Machine, Target};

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

pub(super) struct Processor {
    pub name: String,
    pub machine: Machine,
}

impl Processor {
    /// The processor that LLVM calls `name`, or this machine's for `native`.
    pub fn named(name: &str) -> Result<Self> {
        let mut target = Target::host();
        if name != "native" {
            // Given an unknown name, LLVM would end the process.
            let known = Self::of(&target)?.all_names();
            if !known.iter().any(|known| known == name) {
                let hint = kerf_rewrite::did_you_mean(name, known.iter().map(String::as_str));
                let architecture = std::env::consts::ARCH;
                return Err(Diagnostic::error(format!(
                    "there is no {architecture} processor called `{name}`{hint}"
                )));
            }
            target = Target { cpu: name.to_owned(), features: String::new() };
        }
        target.features =
            [&target.features, UNCHECKED].join(",").trim_start_matches(',').to_owned();
        let processor = Self::of(&target)?;
        if cfg!(target_arch = "x86_64") && !processor.has("64bit") {
            return Err(Diagnostic::error(format!("`{name}` is no 64-bit processor")));
        }
        Ok(processor)
    }

    fn of(target: &Target) -> Result<Self> {
        let machine = target.machine(LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault)?;
        Ok(Self { name: target.cpu.clone(), machine })
    }

    fn all_names(&self) -> Vec<String> {
        // SAFETY: the machine is live, and the names are static C strings.
        let name = |index| unsafe {
            let name = kerf_processor_name(self.machine.raw(), index);
            (!name.is_null()).then(|| CStr::from_ptr(name).to_string_lossy().into_owned())
        };
        (0..).map_while(name).collect()
    }

    fn has(&self, feature: &str) -> bool {
        // SAFETY: the machine is live, and the string outlives the call.
        c_string(feature)
            .is_ok_and(|name| unsafe { kerf_processor_has(self.machine.raw(), name.as_ptr()) })
    }

    /// What a processor must have to run this one's code.
    pub fn features(&self) -> Vec<&'static str> {
        checked_features().into_iter().map(|(name, _)| name).filter(|name| self.has(name)).collect()
    }

    pub fn vector_bytes(&self) -> usize {
        let widths = [("avx512bw", 64), ("avx2", 32)];
        widths.into_iter().find(|(feature, _)| self.has(feature)).map_or(16, |(_, bytes)| bytes)
    }
}
