//! From the LLVM dialect to an object file.

use std::ffi::{CStr, CString, c_char};

use kerf_ir::{Diagnostic, Module, Result};
use llvm_sys::core as ir;
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef, LLVMValueRef};
use llvm_sys::target_machine::{self as machine, LLVMCodeGenFileType};
use llvm_sys::transforms::pass_builder as passes;

use crate::processor::Processor;
use crate::{byte_vectors, comparisons};

/// Kernels come vectorized, with their loads placed, so there is little left to do.
const PASSES: &CStr =
    c"function(simplifycfg,early-cse,instcombine<no-verify-fixpoint>,loop-mssa(licm))";

/// A module of LLVM IR, in a context of its own.
pub(crate) struct LlvmModule {
    context: LLVMContextRef,
    module: LLVMModuleRef,
}

impl LlvmModule {
    pub fn translate(module: &Module) -> Result<Self> {
        module.context().register_llvm_translations();
        // SAFETY: the context is new, and the MLIR module is only read while it is borrowed.
        let translated = unsafe {
            let context = ir::LLVMContextCreate();
            ir::LLVMContextSetDiscardValueNames(context, 1);
            Self {
                context,
                module: mlir_sys::mlirTranslateModuleToLLVMIR(module.op().raw(), context.cast())
                    .cast(),
            }
        };
        if translated.module.is_null() {
            let reported =
                module.context().take_diagnostics().into_iter().find(Diagnostic::is_error);
            return Err(reported
                .unwrap_or_else(|| Diagnostic::error("cannot translate the program to LLVM IR")));
        }
        Ok(translated)
    }

    pub fn raw(&self) -> LLVMModuleRef {
        self.module
    }

    pub fn functions(&self) -> impl Iterator<Item = LLVMValueRef> {
        // SAFETY: the module lives while it is borrowed, and only passes remove functions.
        unsafe { list(ir::LLVMGetFirstFunction(self.module), ir::LLVMGetNextFunction) }
    }

    pub fn optimize(&mut self, processor: &Processor) -> Result<()> {
        self.run_passes(PASSES, processor)
    }

    /// Makes calls of each external function for which there is an address go there.
    pub fn bind(&mut self, address_of: impl Fn(&str) -> Option<usize>) {
        for function in self.functions() {
            // SAFETY: the function is of our module, and a pointer takes the place of a pointer.
            unsafe {
                let mut length = 0;
                let name =
                    CStr::from_ptr(ir::LLVMGetValueName2(function, &mut length)).to_string_lossy();
                if let Some(address) =
                    address_of(&name).filter(|_| ir::LLVMIsDeclaration(function) != 0)
                {
                    let number = ir::LLVMConstInt(
                        ir::LLVMInt64TypeInContext(self.context),
                        address as u64,
                        0,
                    );
                    ir::LLVMReplaceAllUsesWith(
                        function,
                        ir::LLVMConstIntToPtr(number, ir::LLVMTypeOf(function)),
                    );
                }
            }
        }
    }

    pub fn run_passes(&mut self, pipeline: &CStr, processor: &Processor) -> Result<()> {
        // SAFETY: the module is ours alone, and everything made here is freed here.
        unsafe {
            let triple = machine::LLVMGetTargetMachineTriple(processor.raw());
            ir::LLVMSetTarget(self.raw(), triple);
            ir::LLVMDisposeMessage(triple);
            let layout = machine::LLVMCreateTargetDataLayout(processor.raw());
            llvm_sys::target::LLVMSetModuleDataLayout(self.raw(), layout);
            llvm_sys::target::LLVMDisposeTargetData(layout);

            self.functions().for_each(|function| comparisons::fence(self.raw(), function));
            let options = passes::LLVMCreatePassBuilderOptions();
            let outcome =
                passes::LLVMRunPasses(self.raw(), pipeline.as_ptr(), processor.raw(), options);
            passes::LLVMDisposePassBuilderOptions(options);
            for function in self.functions() {
                comparisons::unfence(function);
                byte_vectors::split_if_wide(function);
            }
            check(outcome)
        }
    }

    /// An object file or assembly text.
    pub fn emit(&mut self, processor: &Processor, form: LLVMCodeGenFileType) -> Result<Vec<u8>> {
        let (mut complaint, mut buffer) = (std::ptr::null_mut(), std::ptr::null_mut());
        // SAFETY: LLVM sets the complaint on failure and the buffer on success; both are ours.
        unsafe {
            if machine::LLVMTargetMachineEmitToMemoryBuffer(
                processor.raw(),
                self.raw(),
                form,
                &mut complaint,
                &mut buffer,
            ) != 0
            {
                return Err(Diagnostic::error(take_message(complaint)));
            }
            let bytes = std::slice::from_raw_parts(
                ir::LLVMGetBufferStart(buffer).cast::<u8>(),
                ir::LLVMGetBufferSize(buffer),
            )
            .to_vec();
            ir::LLVMDisposeMemoryBuffer(buffer);
            Ok(bytes)
        }
    }
}

impl Drop for LlvmModule {
    fn drop(&mut self) {
        // SAFETY: the context is ours, and frees its modules.
        unsafe { ir::LLVMContextDispose(self.context) }
    }
}

/// One of LLVM's linked lists, which end in null.
///
/// # Safety
///
/// `next` must suit `first`, and the items must live as long as the iterator.
unsafe fn list<T>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    // SAFETY: the caller's promise.
    std::iter::successors(present(first), move |&item| present(unsafe { next(item) }))
}

/// # Safety
///
/// `function` must be live.
pub(crate) unsafe fn instructions(function: LLVMValueRef) -> Vec<LLVMValueRef> {
    // SAFETY: the caller's promise. Blocks and instructions are the function's own.
    unsafe {
        list(ir::LLVMGetFirstBasicBlock(function), ir::LLVMGetNextBasicBlock)
            .flat_map(|block| list(ir::LLVMGetFirstInstruction(block), ir::LLVMGetNextInstruction))
            .collect()
    }
}

pub(crate) fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Diagnostic::error(format!("{text:?} contains a NUL byte")))
}

/// # Safety
///
/// `message` must be a string that LLVM made for `LLVMDisposeMessage` to free.
pub(crate) unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        ir::LLVMDisposeMessage(message);
        text
    }
}

/// # Safety
///
/// `outcome` must be null, or an error that nothing has consumed yet.
pub(crate) unsafe fn check(outcome: LLVMErrorRef) -> Result<()> {
    if outcome.is_null() {
        return Ok(());
    }
    // SAFETY: the caller's promise. Taking the message consumes the error.
    unsafe {
        let message = LLVMGetErrorMessage(outcome);
        let error =
            Diagnostic::error(format!("LLVM: {}", CStr::from_ptr(message).to_string_lossy()));
        LLVMDisposeErrorMessage(message);
        Err(error)
    }
}
