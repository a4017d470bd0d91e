//! The ops of the `llvm` dialect that Kerf emits. Arithmetic is in [`Instructions`](crate::Instructions).

use kerf_ir::{Attribute, Block, Type, Value};

use super::arith::{Compare, FloatCompare, truth_of};
use crate::{Bit, Symbol};

op! {
    /// `llvm.func`: a function, or without a body the declaration of one.
    Func(LlvmFunc, regions: 1) from NewFunc<'m, 'a> {
        /// Its name.
        symbol: &'a str = "sym_name",
        /// An `!llvm.func` type.
        ty: Type<'m> = "function_type",
    }

    /// `llvm.call`: a call by name, or through a pointer.
    Call(LlvmCall) from NewCall<'m, 'a> {
        /// The function, unless the first argument points to it.
        callee: Option<Symbol<'a>> = "callee",
        /// What it gets.
        arguments: &'a [Value<'m>],
        /// The values in all operand bundles.
        bundled: &'a [Value<'m>],
        /// How many of those each bundle has.
        bundle_sizes: &'a [i32] = "op_bundle_sizes",
        /// The type of what it returns, if anything.
        types: &'a [Type<'m>],
    }

    /// `llvm.return`: the end of a call.
    Return(LlvmReturn) from NewReturn<'m, 'a> {
        /// What the function returns, if anything.
        values: &'a [Value<'m>],
    }

    /// `llvm.br`: a jump.
    Branch(LlvmBranch) from NewBranch<'m, 'a> {
        /// The block.
        targets: [Block<'m>; 1],
        /// Its arguments.
        arguments: &'a [Value<'m>],
    }

    /// `llvm.cond_br`: a jump to one of two blocks.
    CondBranch(LlvmCondBranch) from NewCondBranch<'m, 'a> {
        /// Whether to take the first block.
        condition: Value<'m>,
        /// The two blocks.
        targets: [Block<'m>; 2],
        /// The arguments of the first.
        if_true: &'a [Value<'m>],
        /// The arguments of the second.
        if_false: &'a [Value<'m>],
    }

    /// `llvm.mlir.constant`: a number or a vector.
    Constant(LlvmConstant) from NewConstant<'m> {
        /// Its value.
        number: Attribute<'m> = "value",
        /// Its type.
        ty: Type<'m>,
    }

    /// `llvm.mlir.poison`: a value that nothing may depend on.
    Poison(LlvmPoison) from NewPoison<'m> {
        /// Its type.
        ty: Type<'m>,
    }

    /// `llvm.mlir.zero`: all zero bits, such as a null pointer.
    Zero(LlvmZero) from NewZero<'m> {
        /// Its type.
        ty: Type<'m>,
    }

    /// `llvm.mlir.addressof`: where a function or a global is.
    AddressOf(LlvmAddressOf) from NewAddressOf<'m, 'a> {
        /// The function or the global.
        global: Symbol<'a> = "global_name",
        /// A pointer type.
        ty: Type<'m>,
    }

    /// `llvm.icmp`: a comparison of integers or pointers.
    ICmp(LlvmICmp) from NewICmp<'m> {
        /// The left side.
        lhs: Value<'m>,
        /// How the sides are compared.
        predicate: Compare = "predicate",
        /// The right side.
        rhs: Value<'m>,
    } -> |new| [truth_of(new.lhs)];

    /// `llvm.fcmp`: a comparison of floats.
    FCmp(LlvmFCmp) from NewFCmp<'m> {
        /// The left side.
        lhs: Value<'m>,
        /// How the sides are compared.
        predicate: FloatCompare = "predicate",
        /// The right side.
        rhs: Value<'m>,
    } -> |new| [truth_of(new.lhs)];

    /// `llvm.select`: one of two values.
    Select(LlvmSelect) from NewSelect<'m> {
        /// One truth value for all lanes, or one for each.
        condition: Value<'m>,
        /// The result where it holds.
        if_true: Value<'m>,
        /// The result elsewhere.
        if_false: Value<'m>,
    } -> |new| [new.if_true.ty()];

    /// `llvm.intr.abs`: the magnitude of an integer.
    Abs(LlvmAbs) from NewAbs<'m> {
        /// The integer.
        input: Value<'m>,
        /// Whether the least integer gives poison, and not itself.
        may_poison: Bit = "is_int_min_poison",
    } -> |new| [new.input.ty()];

    /// `llvm.intr.ctlz`: the number of leading zeros.
    Ctlz(LlvmCtlz) from NewCtlz<'m> {
        /// The integer.
        input: Value<'m>,
        /// Whether zero gives poison, and not its width.
        may_poison: Bit = "is_zero_poison",
    } -> |new| [new.input.ty()];

    /// `llvm.intr.cttz`: the number of trailing zeros.
    Cttz(LlvmCttz) from NewCttz<'m> {
        /// The integer.
        input: Value<'m>,
        /// Whether zero gives poison, and not its width.
        may_poison: Bit = "is_zero_poison",
    } -> |new| [new.input.ty()];

    /// `llvm.intr.smul.with.overflow`: a product, and whether it wrapped around.
    CheckedMul(LlvmSMulWithOverflow) from NewCheckedMul<'m> {
        /// One factor.
        lhs: Value<'m>,
        /// The other.
        rhs: Value<'m>,
        /// A struct of the factors' type and `i1`.
        ty: Type<'m>,
    }

    /// `llvm.extractvalue`: a field of a struct.
    ExtractValue(LlvmExtractValue) from NewExtractValue<'m, 'a> {
        /// The struct.
        container: Value<'m>,
        /// The number of the field.
        position: &'a [i64] = "position",
        /// The field's type.
        ty: Type<'m>,
    }

    /// `llvm.extractelement`: one lane.
    ExtractElement(LlvmExtractElement) from NewExtractElement<'m> {
        /// What is read.
        vector: Value<'m>,
        /// The lane.
        position: Value<'m>,
    } -> |new| [new.vector.ty().element()];

    /// `llvm.insertelement`: a vector with one lane replaced.
    InsertElement(LlvmInsertElement) from NewInsertElement<'m> {
        /// What has the other lanes.
        vector: Value<'m>,
        /// The new element.
        value: Value<'m>,
        /// The lane.
        position: Value<'m>,
    } -> |new| [new.vector.ty()];

    /// `llvm.shufflevector`: lanes picked from two vectors of one length.
    Shuffle(LlvmShuffle) from NewShuffle<'m, 'a> {
        /// The vector whose lanes are counted first.
        left: Value<'m>,
        /// The other.
        right: Value<'m>,
        /// The number of the lane that each one of the result takes.
        mask: &'a [i32] = "mask",
    } -> |new| [Type::vector(new.mask.len(), new.left.ty().element())];

    /// `llvm.alloca`: room in the function's frame.
    Alloca(LlvmAlloca) from NewAlloca<'m> {
        /// For how many elements.
        count: Value<'m>,
        /// Their type.
        element: Type<'m> = "elem_type",
        /// In bytes.
        alignment: i64 = "alignment",
        /// A pointer type.
        ty: Type<'m>,
    }

    /// `llvm.getelementptr`: an address some elements after another.
    ElementPointer(LlvmElementPointer) from NewElementPointer<'m, 'a> {
        /// The other address.
        base: Value<'m>,
        /// One for each [`DYNAMIC_INDEX`] among the constants.
        indices: &'a [Value<'m>],
        /// All indices.
        constants: &'a [i32] = "rawConstantIndices",
        /// What the first index counts.
        element: Type<'m> = "elem_type",
    } -> |new| [new.base.ty()];

    /// `llvm.load`: what is at an address.
    Load(LlvmLoad) from NewLoad<'m> {
        /// The address.
        address: Value<'m>,
        /// Of the address, in bytes.
        alignment: i64 = "alignment",
        /// The type of what is there.
        ty: Type<'m>,
    }

    /// `llvm.store`: a write to an address.
    Store(LlvmStore) from NewStore<'m> {
        /// What is written.
        value: Value<'m>,
        /// The address.
        address: Value<'m>,
        /// Of the address, in bytes.
        alignment: i64 = "alignment",
        /// Whether to write past the caches.
        is_nontemporal: bool = "nontemporal",
    }

    /// `llvm.atomicrmw`: an update that no other thread can come between.
    AtomicRmw(LlvmAtomicRmw) from NewAtomicRmw<'m> {
        /// What is updated.
        address: Value<'m>,
        /// The other operand of the update.
        value: Value<'m>,
        /// The update, such as [`ATOMIC_ADD`].
        operation: i64 = "bin_op",
        /// The memory order, such as [`MONOTONIC`].
        ordering: i64 = "ordering",
    } -> |new| [new.value.ty()];

    /// `llvm.intr.memcpy`: a copy between places that don't overlap.
    Memcpy(LlvmMemcpy) from NewMemcpy<'m> {
        /// What is written.
        target: Value<'m>,
        /// What is read.
        source: Value<'m>,
        /// How much.
        bytes: Value<'m>,
        /// Whether it must happen just as written.
        is_volatile: Bit = "isVolatile",
    }

    /// `llvm.intr.prefetch`: a hint that an address will soon be needed.
    Prefetch(LlvmPrefetch) from NewPrefetch<'m> {
        /// The address.
        address: Value<'m>,
        /// 1 if it will be written, and else 0.
        is_write: i32 = "rw",
        /// How long to keep it in the cache, from 0 to 3.
        locality: i32 = "hint",
        /// 1 for data, and 0 for code.
        is_data: i32 = "cache",
    }
}

/// Among the constants of an [`ElementPointer`]: this index is an operand.
pub const DYNAMIC_INDEX: i32 = i32::MIN;

/// LLVM's number for the atomic update that adds.
pub const ATOMIC_ADD: i64 = 1;

/// LLVM's number for the memory order that orders only the accesses to one address.
pub const MONOTONIC: i64 = 2;
