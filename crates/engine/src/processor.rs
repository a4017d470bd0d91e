//! LLVM's code generator for one processor.

use std::ffi::{CStr, c_char};
use std::sync::Once;

use kerf_ir::{Diagnostic, Result};
use kerf_kernel_rt::{Target, host_features};
use llvm_sys::target;
use llvm_sys::target_machine::{
    self as machine, LLVMCodeGenOptLevel, LLVMCodeModel, LLVMRelocMode, LLVMTargetMachineRef,
};

use crate::llvm::{c_string, take_message};

/// Features that a bundle has no way to check when it starts, and so must not use.
const UNCHECKED: &str = if cfg!(target_arch = "x86_64") {
    "-xop,-fma4,-avx10.2,-egpr,-ndd,-nf,-cf,-zu,-ccmp,-ppx,-push2pop2"
} else {
    UNCHECKED_ON_AARCH64
};
const UNCHECKED_ON_AARCH64: &str = "-cssc,-mops,-sme";
/// The names that [`host_features`] has there.
const CHECKED_ON_AARCH64: &str =
    "neon dotprod rdm bf16 i8mm sha3 sve sve2 fullfp16 fp16fml complxnum fptoint";

// In processor.cpp.
unsafe extern "C" {
    fn kerf_processor_name(machine: LLVMTargetMachineRef, index: usize) -> *const c_char;
    fn kerf_processor_has(machine: LLVMTargetMachineRef, feature: *const c_char) -> bool;
}

/// A processor that code is made for.
pub(crate) struct Processor {
    /// LLVM's name for it.
    pub name: String,
    machine: LLVMTargetMachineRef,
    /// The features that the runtime can detect on its architecture.
    detectable: Vec<&'static str>,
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
        Self::host()?.check_name(name, std::env::consts::ARCH)?;
        let processor = Self::new(name.to_owned(), UNCHECKED)?;
        if cfg!(target_arch = "x86_64") && !processor.has("64bit") {
            return Err(Diagnostic::error(format!("`{name}` is no 64-bit processor")));
        }
        Ok(processor)
    }

    /// An AArch64 processor under Linux, whatever this machine is.
    pub fn aarch64(name: &str) -> Result<Self> {
        initialize_aarch64();
        let named = |name: &str| {
            let detectable = CHECKED_ON_AARCH64.split(' ').collect();
            Self::of_triple(
                "aarch64-unknown-linux-gnu",
                detectable,
                name.to_owned(),
                UNCHECKED_ON_AARCH64,
            )
        };
        named("generic")?.check_name(name, "aarch64")?;
        named(name)
    }

    /// Given an unknown name, LLVM would end the process.
    fn check_name(&self, name: &str, architecture: &str) -> Result<()> {
        let known = self.all_names();
        if known.iter().any(|known| known == name) {
            return Ok(());
        }
        let hint = kerf_rewrite::did_you_mean(name, known.iter().map(String::as_str));
        Err(Diagnostic::error(format!(
            "there is no {architecture} processor called `{name}`{hint}"
        )))
    }

    /// `changes` adds features to those that the name implies, or removes some: `+avx2,-fma`.
    fn new(name: String, changes: &str) -> Result<Self> {
        initialize();
        // SAFETY: the string is ours to free.
        let triple = unsafe { take_message(machine::LLVMGetDefaultTargetTriple()) };
        let detectable = host_features().into_iter().map(|(name, _)| name).collect();
        Self::of_triple(&triple, detectable, name, changes)
    }

    fn of_triple(
        triple: &str,
        detectable: Vec<&'static str>,
        name: String,
        changes: &str,
    ) -> Result<Self> {
        let (triple, cpu, changes) = (c_string(triple)?, c_string(&name)?, c_string(changes)?);
        // SAFETY: the strings outlive the calls, and LLVM copies what it keeps.
        unsafe {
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
            Ok(Self { name, machine, detectable })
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
        self.detectable.iter().copied().filter(|name| self.has(name)).collect()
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
    #[cfg(target_arch = "x86_64")]
    initialize_x86();
    #[cfg(target_arch = "aarch64")]
    initialize_aarch64();
}

#[cfg(target_arch = "x86_64")]
fn initialize_x86() {
    static ONCE: Once = Once::new();
    // SAFETY: these only fill LLVM's registries, and `Once` keeps other threads out meanwhile.
    ONCE.call_once(|| unsafe {
        target::LLVMInitializeX86TargetInfo();
        target::LLVMInitializeX86Target();
        target::LLVMInitializeX86TargetMC();
        target::LLVMInitializeX86AsmPrinter();
    });
}

fn initialize_aarch64() {
    static ONCE: Once = Once::new();
    // This machine's backend comes first, since two must not be registered at once.
    #[cfg(target_arch = "x86_64")]
    initialize_x86();
    // SAFETY: these only fill LLVM's registries, and `Once` keeps other threads out meanwhile.
    ONCE.call_once(|| unsafe {
        target::LLVMInitializeAArch64TargetInfo();
        target::LLVMInitializeAArch64Target();
        target::LLVMInitializeAArch64TargetMC();
        target::LLVMInitializeAArch64AsmPrinter();
    });
}
