//! Links an object file into this process.

use kerf_ir::Result;
use kerf_kernel_rt::abi::Entry;
use llvm_sys::core::LLVMCreateMemoryBufferWithMemoryRangeCopy;
use llvm_sys::orc2::lljit::{self, LLVMOrcLLJITRef};

use crate::llvm::{c_string, check};

/// Linked code, which lives as long as this does.
pub(crate) struct Linked {
    jit: LLVMOrcLLJITRef,
}

// SAFETY: after linking it is only ever dropped, which LLVM allows on any thread.
unsafe impl Send for Linked {}
// SAFETY: a shared reference gives no access to it.
unsafe impl Sync for Linked {}

impl Linked {
    /// Links `object` against the C library, and finds the function `symbol` in it.
    pub fn new(object: &[u8], symbol: &str) -> Result<(Self, Entry)> {
        crate::processor::initialize();
        let (symbol, mut jit, mut address) = (c_string(symbol)?, std::ptr::null_mut(), 0);
        // SAFETY: the JIT takes over the buffer. `kerf-to-llvm` gives every function the type of
        // `Entry`, and a successful lookup gives a function's address.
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
            check(lljit::LLVMOrcLLJITLookup(jit, &mut address, symbol.as_ptr()))?;
            Ok((linked, std::mem::transmute::<usize, Entry>(address as usize)))
        }
    }
}

impl Drop for Linked {
    fn drop(&mut self) {
        // SAFETY: it is ours, and no call can be running, since calls borrow it.
        drop(unsafe { check(lljit::LLVMOrcDisposeLLJIT(self.jit)) });
    }
}
