//! Links an object file into this process.

use kerf_ir::{Module, Result};
use kerf_kernel_rt::abi::Entry;
use llvm_sys::core::LLVMCreateMemoryBufferWithMemoryRangeCopy;
use llvm_sys::orc2::lljit::{self, LLVMOrcLLJITRef};

use llvm_sys::target_machine::LLVMCodeGenFileType;

use crate::llvm::{LlvmModule, c_string, check};
use crate::processor::Processor;

/// Linked code, which lives as long as this does.
pub(crate) struct Linked {
    jit: LLVMOrcLLJITRef,
}

// SAFETY: LLVM allows lookups and disposal on any thread.
unsafe impl Send for Linked {}
// SAFETY: a shared reference only looks symbols up, which LLVM allows from several threads.
unsafe impl Sync for Linked {}

impl Linked {
    /// Makes machine code for this processor from a module in the LLVM dialect, and links it.
    pub fn compile(module: &Module) -> Result<Self> {
        let processor = Processor::host()?;
        let mut code = LlvmModule::translate(module)?;
        code.optimize(&processor)?;
        Self::new(&code.emit(&processor, LLVMCodeGenFileType::LLVMObjectFile)?)
    }

    /// Links `object` against the C library.
    pub fn new(object: &[u8]) -> Result<Self> {
        crate::processor::initialize();
        let mut jit = std::ptr::null_mut();
        // SAFETY: the JIT takes over the buffer.
        unsafe {
            check(lljit::LLVMOrcCreateLLJIT(&mut jit, std::ptr::null_mut()))?;
            let linked = Self { jit };

            let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(
                object.as_ptr().cast(),
                object.len(),
                c"kerf".as_ptr(),
            );
            check(lljit::LLVMOrcLLJITAddObjectFile(
                jit,
                lljit::LLVMOrcLLJITGetMainJITDylib(jit),
                buffer,
            ))?;
            Ok(linked)
        }
    }

    /// The function `symbol`.
    pub fn find(&self, symbol: &str) -> Result<Entry> {
        let (symbol, mut address) = (c_string(symbol)?, 0);
        // SAFETY: `kerf-to-llvm` gives every function the type of `Entry`, and a successful lookup
        // gives a function's address.
        unsafe {
            check(lljit::LLVMOrcLLJITLookup(self.jit, &mut address, symbol.as_ptr()))?;
            Ok(std::mem::transmute::<usize, Entry>(address as usize))
        }
    }
}

impl Drop for Linked {
    fn drop(&mut self) {
        // SAFETY: it is ours, and no call can be running, since calls borrow it.
        drop(unsafe { check(lljit::LLVMOrcDisposeLLJIT(self.jit)) });
    }
}
