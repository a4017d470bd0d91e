//! Keeps vectors of bytes out of 512-bit registers.
//!
//! LLVM 22 never finishes lowering some shuffles of 64 bytes for AVX-512. It also makes shuffles of
//! its own, so no list of masks would be safe.

use llvm_sys::LLVMTypeKind::{LLVMIntegerTypeKind, LLVMVectorTypeKind};
use llvm_sys::core as ir;
use llvm_sys::prelude::LLVMValueRef;

use crate::llvm::instructions;

const MAX_LANES: u32 = 32;

/// Has LLVM split every vector of `function` at 256 bits, if one of them is of more bytes.
/// A dot product of bytes is an instruction that can't be split. Its kernel has no such shuffles.
///
/// # Safety
///
/// `function` must be live, and nothing else may use its module meanwhile.
pub(crate) unsafe fn split_if_wide(function: LLVMValueRef) {
    // SAFETY: the caller's promise.
    unsafe {
        let values = instructions(function);
        if values.iter().any(|&value| is_wide(value))
            && !values.iter().any(|&value| is_dot_product(value))
        {
            for name in [c"prefer-vector-width", c"min-legal-vector-width"] {
                ir::LLVMAddTargetDependentFunctionAttr(function, name.as_ptr(), c"256".as_ptr());
            }
        }
    }
}

/// # Safety
///
/// `value` must be live.
unsafe fn is_wide(value: LLVMValueRef) -> bool {
    // SAFETY: the caller's promise. Each question is asked only of the kind of type that it suits.
    unsafe {
        let ty = ir::LLVMTypeOf(value);
        ir::LLVMGetTypeKind(ty) == LLVMVectorTypeKind
            && ir::LLVMGetVectorSize(ty) > MAX_LANES
            && ir::LLVMGetTypeKind(ir::LLVMGetElementType(ty)) == LLVMIntegerTypeKind
            && ir::LLVMGetIntTypeWidth(ir::LLVMGetElementType(ty)) <= 8
    }
}

/// # Safety
///
/// `value` must be live.
unsafe fn is_dot_product(value: LLVMValueRef) -> bool {
    // SAFETY: the caller's promise. Only a call is asked for its callee, whose name has this length.
    unsafe {
        let mut length = 0;
        !ir::LLVMIsACallInst(value).is_null() && {
            let name = ir::LLVMGetValueName2(ir::LLVMGetCalledValue(value), &mut length);
            std::slice::from_raw_parts(name.cast::<u8>(), length).starts_with(b"llvm.x86.avx512.")
        }
    }
}
