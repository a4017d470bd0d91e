//! Keeps LLVM's passes from taking a select between compared floats for a maximum or a minimum.
//!
//! LLVM 22 folds `max(max(x, c), c)` to `max(x, c)`, even if only the outer select drops a NaN.

use llvm_sys::core as ir;
use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

use crate::llvm::instructions;

const FENCE: &str = "llvm.arithmetic.fence";

/// Puts a fence before each operand of a comparison of floats, which no pass looks through.
///
/// # Safety
///
/// `function` must be of `module`, which must be live and used by nothing else meanwhile.
pub(crate) unsafe fn fence(module: LLVMModuleRef, function: LLVMValueRef) {
    // SAFETY: the caller's promise. A fence takes and gives one value of a float type.
    unsafe {
        let builder = ir::LLVMCreateBuilderInContext(ir::LLVMGetModuleContext(module));
        for comparison in instructions(function) {
            if ir::LLVMIsAFCmpInst(comparison).is_null() {
                continue;
            }
            ir::LLVMPositionBuilderBefore(builder, comparison);
            for side in 0..2 {
                let mut operand = ir::LLVMGetOperand(comparison, side);
                if ir::LLVMIsConstant(operand) == 0 {
                    let mut ty = ir::LLVMTypeOf(operand);
                    let callee = ir::LLVMGetIntrinsicDeclaration(module, fence_id(), &mut ty, 1);
                    let signature = ir::LLVMGlobalGetValueType(callee);
                    let fenced = ir::LLVMBuildCall2(
                        builder,
                        signature,
                        callee,
                        &mut operand,
                        1,
                        c"".as_ptr(),
                    );
                    ir::LLVMSetOperand(comparison, side, fenced);
                }
            }
        }
        ir::LLVMDisposeBuilder(builder);
    }
}

/// Takes the fences out again, so that such a select still becomes one instruction.
///
/// # Safety
///
/// `function` must be live, and nothing else may use its module meanwhile.
pub(crate) unsafe fn unfence(function: LLVMValueRef) {
    let id = fence_id();
    // SAFETY: the caller's promise. Only a call is asked for its callee, and it is erased once unused.
    unsafe {
        for call in instructions(function) {
            if !ir::LLVMIsAIntrinsicInst(call).is_null()
                && ir::LLVMGetIntrinsicID(ir::LLVMGetCalledValue(call)) == id
            {
                ir::LLVMReplaceAllUsesWith(call, ir::LLVMGetOperand(call, 0));
                ir::LLVMInstructionEraseFromParent(call);
            }
        }
    }
}

fn fence_id() -> u32 {
    // SAFETY: the name has this length.
    unsafe { ir::LLVMLookupIntrinsicID(FENCE.as_ptr().cast(), FENCE.len()) }
}
