//! The ops that Kerf knows: the name of each, what it may do, and the form of the simple ones.

use kerf_ir::{Builder, Op, OpName, Type, Value};

use crate::Effect;

/// The operands and the result of an op, where they are simple enough to say here.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// One operand, and a result of its type.
    Unary,
    /// Two operands, and a result of the first one's type.
    Binary,
    /// Three operands, and a result of the first one's type.
    Ternary,
    /// One operand, and a result of any type.
    Conversion,
    /// As its view says.
    Other,
}

macro_rules! opcodes {
    ($($format:ident, $effect:ident { $($opcode:ident $($method:ident)? = $name:literal),* $(,)? })*) => {
        /// What an op is. `Opcode::of(op)` and [`op.opcode()`](HasOpcode) tell.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Opcode {
            $($(#[doc = concat!("`", $name, "`")] $opcode,)*)*
            /// Any op that is not listed here.
            Unknown,
        }

        impl Opcode {
            /// The opcode of `op`.
            pub fn of(op: Op<'_>) -> Self {
                match op.name() {
                    $($($name => Self::$opcode,)*)*
                    _ => Self::Unknown,
                }
            }

            /// The full name, such as `arith.addi`. That of [`Opcode::Unknown`] is empty.
            pub const fn name(self) -> &'static str {
                match self {
                    $($(Self::$opcode => $name,)*)*
                    Self::Unknown => "",
                }
            }

            /// The form of its operands and its result.
            pub fn format(self) -> Format {
                match self {
                    $($(Self::$opcode)|* => Format::$format,)*
                    Self::Unknown => Format::Other,
                }
            }

            /// The least that such an op may do; [`effect_of`](crate::effect_of) knows the rest.
            pub(crate) fn effect(self) -> Effect {
                match self {
                    $($(Self::$opcode)|* => Effect::$effect,)*
                    Self::Unknown => Effect::Any,
                }
            }
        }

        /// A method for each op of a simple [`Format`]: `builder.addi(a, b)`, `builder.extf(x, ty)`.
        pub trait Instructions<'m>: Sized {
            /// Where the next op goes.
            fn builder(self) -> Builder<'m>;

            /// An op that is only known at run time, and whose result has its first operand's type.
            #[track_caller]
            fn apply(self, opcode: Opcode, operands: &[Value<'m>]) -> Value<'m> {
                let formats = [Format::Unary, Format::Binary, Format::Ternary];
                assert_eq!(formats.get(operands.len().wrapping_sub(1)), Some(&opcode.format()));
                self.builder().value(opcode, operands, operands[0].ty())
            }

            /// A conversion that is only known at run time.
            #[track_caller]
            fn convert(self, opcode: Opcode, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
                assert_eq!(opcode.format(), Format::Conversion);
                self.builder().value(opcode, &[value], ty)
            }

            $($(method!($format $opcode $name $($method)?);)*)*
        }
    };
}

macro_rules! method {
    (Unary $($rest:tt)*) => { method!(@same [value] $($rest)*); };
    (Binary $($rest:tt)*) => { method!(@same [lhs, rhs] $($rest)*); };
    (Ternary $($rest:tt)*) => { method!(@same [a, b, c] $($rest)*); };
    (Conversion $opcode:ident $name:literal $method:ident) => {
        #[doc = concat!("Creates `", $name, "` to `ty`.")]
        fn $method(self, value: Value<'m>, ty: Type<'m>) -> Value<'m> {
            self.convert(Opcode::$opcode, value, ty)
        }
    };
    (@same [$($operand:ident),*] $opcode:ident $name:literal $method:ident) => {
        #[doc = concat!("Creates `", $name, "`.")]
        fn $method(self, $($operand: Value<'m>),*) -> Value<'m> {
            self.apply(Opcode::$opcode, &[$($operand),*])
        }
    };
    (Other $opcode:ident $name:literal) => {};
}

opcodes! {
    Binary, Pure {
        AddI addi = "arith.addi", SubI subi = "arith.subi", MulI muli = "arith.muli",
        DivSI divsi = "arith.divsi", DivUI divui = "arith.divui",
        RemSI remsi = "arith.remsi", RemUI remui = "arith.remui",
        CeilDivSI ceildivsi = "arith.ceildivsi", CeilDivUI ceildivui = "arith.ceildivui",
        FloorDivSI floordivsi = "arith.floordivsi",
        AndI andi = "arith.andi", OrI ori = "arith.ori", XorI xori = "arith.xori",
        ShlI shli = "arith.shli", ShrSI shrsi = "arith.shrsi", ShrUI shrui = "arith.shrui",
        MinSI minsi = "arith.minsi", MinUI minui = "arith.minui",
        MaxSI maxsi = "arith.maxsi", MaxUI maxui = "arith.maxui",
        AddF addf = "arith.addf", SubF subf = "arith.subf", MulF mulf = "arith.mulf",
        DivF divf = "arith.divf", RemF remf = "arith.remf",
        MinimumF minimumf = "arith.minimumf", MaximumF maximumf = "arith.maximumf",
        MinNumF minnumf = "arith.minnumf", MaxNumF maxnumf = "arith.maxnumf",

        Atan2 atan2 = "math.atan2", CopySign copysign = "math.copysign",
        PowF powf = "math.powf", FPowI fpowi = "math.fpowi", IPowI ipowi = "math.ipowi",
    }
    Unary, Pure {
        NegF negf = "arith.negf",

        AbsF absf = "math.absf", AbsI absi = "math.absi",
        Ctlz ctlz = "math.ctlz", Cttz cttz = "math.cttz", CtPop ctpop = "math.ctpop",
        Ceil ceil = "math.ceil", Floor floor = "math.floor", Trunc trunc = "math.trunc",
        Round round = "math.round", RoundEven roundeven = "math.roundeven",
        Sqrt sqrt = "math.sqrt", Rsqrt rsqrt = "math.rsqrt", Cbrt cbrt = "math.cbrt",
        Exp exp = "math.exp", Exp2 exp2 = "math.exp2", ExpM1 expm1 = "math.expm1",
        Log log = "math.log", Log2 log2 = "math.log2", Log10 log10 = "math.log10",
        Log1p log1p = "math.log1p", Erf erf = "math.erf", Erfc erfc = "math.erfc",
        Sin sin = "math.sin", Cos cos = "math.cos", Tan tan = "math.tan",
        Asin asin = "math.asin", Acos acos = "math.acos", Atan atan = "math.atan",
        Sinh sinh = "math.sinh", Cosh cosh = "math.cosh", Tanh tanh = "math.tanh",
        Asinh asinh = "math.asinh", Acosh acosh = "math.acosh", Atanh atanh = "math.atanh",
    }
    Ternary, Pure {
        Fma fma = "math.fma", ClampF clampf = "math.clampf", VectorFma vector_fma = "vector.fma",
    }
    Conversion, Pure {
        ExtSI extsi = "arith.extsi", ExtUI extui = "arith.extui", TruncI trunci = "arith.trunci",
        ExtF extf = "arith.extf", TruncF truncf = "arith.truncf", Bitcast bitcast = "arith.bitcast",
        SIToFP sitofp = "arith.sitofp", UIToFP uitofp = "arith.uitofp",
        FPToSI fptosi = "arith.fptosi", FPToUI fptoui = "arith.fptoui",
        IndexCast index_cast = "arith.index_cast", IndexCastUI index_castui = "arith.index_castui",

        IsNan isnan = "math.isnan", IsInf isinf = "math.isinf",
        IsFinite isfinite = "math.isfinite", IsNormal isnormal = "math.isnormal",

        Broadcast broadcast = "vector.broadcast", MemRefCast memref_cast = "memref.cast",
    }
    Conversion, Any {
        UnrealizedCast unrealized_cast = "builtin.unrealized_conversion_cast",
        QCast qcast = "quant.qcast", DCast dcast = "quant.dcast", SCast scast = "quant.scast",
    }
    Other, Pure {
        Constant = "arith.constant", Select = "arith.select", CmpI = "arith.cmpi", CmpF = "arith.cmpf",
        AddUIExtended = "arith.addui_extended", MulSIExtended = "arith.mulsi_extended",
        MulUIExtended = "arith.mului_extended", SinCos = "math.sincos",
        ComplexConstant = "complex.constant", Poison = "ub.poison",

        IndexAdd = "index.add", IndexSub = "index.sub", IndexMul = "index.mul",
        IndexDivS = "index.divs", IndexDivU = "index.divu",
        IndexRemS = "index.rems", IndexRemU = "index.remu",
        IndexCeilDivS = "index.ceildivs", IndexCeilDivU = "index.ceildivu",
        IndexFloorDivS = "index.floordivs",
        IndexAnd = "index.and", IndexOr = "index.or", IndexXor = "index.xor",
        IndexShl = "index.shl", IndexShrS = "index.shrs", IndexShrU = "index.shru",
        IndexMinS = "index.mins", IndexMinU = "index.minu",
        IndexMaxS = "index.maxs", IndexMaxU = "index.maxu",
        IndexCastS = "index.casts", IndexCastU = "index.castu", IndexCmp = "index.cmp",
        IndexConstant = "index.constant", IndexBoolConstant = "index.bool.constant",
        IndexSizeOf = "index.sizeof",

        AffineApply = "affine.apply", AffineMin = "affine.min", AffineMax = "affine.max",
        LinearizeIndex = "affine.linearize_index", DelinearizeIndex = "affine.delinearize_index",

        TensorCast = "tensor.cast", TensorBitcast = "tensor.bitcast",
        Dim = "tensor.dim", Rank = "tensor.rank",
        Empty = "tensor.empty", Splat = "tensor.splat", Generate = "tensor.generate",
        FromElements = "tensor.from_elements", Pad = "tensor.pad", Concat = "tensor.concat",
        Extract = "tensor.extract", Insert = "tensor.insert",
        ExtractSlice = "tensor.extract_slice", InsertSlice = "tensor.insert_slice",
        Gather = "tensor.gather", Scatter = "tensor.scatter", Reshape = "tensor.reshape",
        CollapseShape = "tensor.collapse_shape", ExpandShape = "tensor.expand_shape",

        Generic = "linalg.generic", Map = "linalg.map", Reduce = "linalg.reduce",
        Fill = "linalg.fill",
        LinalgTranspose = "linalg.transpose",
        LinalgBroadcast = "linalg.broadcast", Softmax = "linalg.softmax",
        Pack = "linalg.pack", Unpack = "linalg.unpack", LinalgIndex = "linalg.index",

        For = "scf.for", Forall = "scf.forall", If = "scf.if",

        Subview = "memref.subview", View = "memref.view", GetGlobal = "memref.get_global",
        ReinterpretCast = "memref.reinterpret_cast", MemRefTranspose = "memref.transpose",
        MemRefCollapseShape = "memref.collapse_shape", MemRefExpandShape = "memref.expand_shape",
        MemRefDim = "memref.dim", MemRefRank = "memref.rank",
        ExtractStridedMetadata = "memref.extract_strided_metadata",
        ExtractAlignedPointer = "memref.extract_aligned_pointer_as_index",

        VectorExtract = "vector.extract", VectorInsert = "vector.insert",
        VectorFromElements = "vector.from_elements", Shuffle = "vector.shuffle", Step = "vector.step",
        VectorReduction = "vector.reduction", VectorTranspose = "vector.transpose",
        CreateMask = "vector.create_mask", ConstantMask = "vector.constant_mask",
        ShapeCast = "vector.shape_cast", VectorBitcast = "vector.bitcast",
        ExtractStridedSlice = "vector.extract_strided_slice",
        InsertStridedSlice = "vector.insert_strided_slice",
    }
    Other, Unobservable {
        Load = "memref.load", VectorLoad = "vector.load",
        Alloc = "memref.alloc", Alloca = "memref.alloca", AllocTensor = "bufferization.alloc_tensor",
    }
    Other, Any {
        Module = "builtin.module", Func = "func.func", Call = "func.call", Return = "func.return",
        Assert = "cf.assert", Branch = "cf.br",
        CondBranch = "cf.cond_br", Switch = "cf.switch",
        Unreachable = "ub.unreachable",

        While = "scf.while", Condition = "scf.condition", IndexSwitch = "scf.index_switch",
        Parallel = "scf.parallel", ParallelReduce = "scf.reduce", ExecuteRegion = "scf.execute_region",
        InParallel = "scf.forall.in_parallel", ParallelInsertSlice = "tensor.parallel_insert_slice",
        Yield = "scf.yield", TensorYield = "tensor.yield", LinalgYield = "linalg.yield",

        Store = "memref.store", Copy = "memref.copy", Dealloc = "memref.dealloc",
        Prefetch = "memref.prefetch", Global = "memref.global",
        VectorStore = "vector.store", Mask = "vector.mask",
        TransferRead = "vector.transfer_read",
        TransferWrite = "vector.transfer_write",
    }

    Binary, Any {
        LlvmAdd llvm_add = "llvm.add", LlvmSub llvm_sub = "llvm.sub", LlvmMul llvm_mul = "llvm.mul",
        LlvmSDiv llvm_sdiv = "llvm.sdiv", LlvmUDiv llvm_udiv = "llvm.udiv",
        LlvmSRem llvm_srem = "llvm.srem", LlvmURem llvm_urem = "llvm.urem",
        LlvmAnd llvm_and = "llvm.and", LlvmOr llvm_or = "llvm.or", LlvmXor llvm_xor = "llvm.xor",
        LlvmShl llvm_shl = "llvm.shl", LlvmAShr llvm_ashr = "llvm.ashr", LlvmLShr llvm_lshr = "llvm.lshr",
        LlvmSMin llvm_smin = "llvm.intr.smin", LlvmSMax llvm_smax = "llvm.intr.smax",
        LlvmUMin llvm_umin = "llvm.intr.umin", LlvmUMax llvm_umax = "llvm.intr.umax",
        LlvmFAdd llvm_fadd = "llvm.fadd", LlvmFSub llvm_fsub = "llvm.fsub",
        LlvmFMul llvm_fmul = "llvm.fmul", LlvmFDiv llvm_fdiv = "llvm.fdiv",
        LlvmFRem llvm_frem = "llvm.frem", LlvmCopySign llvm_copysign = "llvm.intr.copysign",
    }
    Unary, Any {
        LlvmFreeze llvm_freeze = "llvm.freeze", LlvmFNeg llvm_fneg = "llvm.fneg",
        LlvmFAbs llvm_fabs = "llvm.intr.fabs", LlvmSqrt llvm_sqrt = "llvm.intr.sqrt",
        LlvmCeil llvm_ceil = "llvm.intr.ceil", LlvmFloor llvm_floor = "llvm.intr.floor",
        LlvmRound llvm_round = "llvm.intr.round", LlvmRoundEven llvm_roundeven = "llvm.intr.roundeven",
        LlvmFTrunc llvm_ftrunc = "llvm.intr.trunc", LlvmCtPop llvm_ctpop = "llvm.intr.ctpop",
    }
    Ternary, Any {
        LlvmFma llvm_fma = "llvm.intr.fma", LlvmFMulAdd llvm_fmuladd = "llvm.intr.fmuladd",
    }
    Conversion, Any {
        LlvmTrunc llvm_trunc = "llvm.trunc", LlvmSExt llvm_sext = "llvm.sext", LlvmZExt llvm_zext = "llvm.zext",
        LlvmFPTrunc llvm_fptrunc = "llvm.fptrunc", LlvmFPExt llvm_fpext = "llvm.fpext",
        LlvmSIToFP llvm_sitofp = "llvm.sitofp", LlvmUIToFP llvm_uitofp = "llvm.uitofp",
        LlvmFPToSI llvm_fptosi = "llvm.fptosi", LlvmFPToUI llvm_fptoui = "llvm.fptoui",
        LlvmBitcast llvm_bitcast = "llvm.bitcast",
        LlvmReduceOr llvm_reduce_or = "llvm.intr.vector.reduce.or",
    }
    Other, Any {
        LlvmFunc = "llvm.func", LlvmCall = "llvm.call", LlvmReturn = "llvm.return",
        LlvmBranch = "llvm.br", LlvmCondBranch = "llvm.cond_br",
        LlvmConstant = "llvm.mlir.constant", LlvmPoison = "llvm.mlir.poison",
        LlvmZero = "llvm.mlir.zero", LlvmAddressOf = "llvm.mlir.addressof",
        LlvmICmp = "llvm.icmp", LlvmFCmp = "llvm.fcmp", LlvmSelect = "llvm.select",
        LlvmAbs = "llvm.intr.abs", LlvmCtlz = "llvm.intr.ctlz", LlvmCttz = "llvm.intr.cttz",
        LlvmSMulWithOverflow = "llvm.intr.smul.with.overflow", LlvmExtractValue = "llvm.extractvalue",
        LlvmExtractElement = "llvm.extractelement", LlvmInsertElement = "llvm.insertelement",
        LlvmShuffle = "llvm.shufflevector",
        LlvmAlloca = "llvm.alloca", LlvmElementPointer = "llvm.getelementptr",
        LlvmLoad = "llvm.load", LlvmStore = "llvm.store", LlvmAtomicRmw = "llvm.atomicrmw",
        LlvmMemcpy = "llvm.intr.memcpy", LlvmPrefetch = "llvm.intr.prefetch",
    }
}

impl Opcode {
    /// For an op of the `index` dialect, the `arith` op that does the same. Any other is itself.
    #[must_use]
    pub fn as_arith(self) -> Self {
        match self {
            Self::IndexAdd => Self::AddI,
            Self::IndexSub => Self::SubI,
            Self::IndexMul => Self::MulI,
            Self::IndexDivS => Self::DivSI,
            Self::IndexDivU => Self::DivUI,
            Self::IndexRemS => Self::RemSI,
            Self::IndexRemU => Self::RemUI,
            Self::IndexCeilDivS => Self::CeilDivSI,
            Self::IndexCeilDivU => Self::CeilDivUI,
            Self::IndexFloorDivS => Self::FloorDivSI,
            Self::IndexAnd => Self::AndI,
            Self::IndexOr => Self::OrI,
            Self::IndexXor => Self::XorI,
            Self::IndexShl => Self::ShlI,
            Self::IndexShrS => Self::ShrSI,
            Self::IndexShrU => Self::ShrUI,
            Self::IndexMinS => Self::MinSI,
            Self::IndexMinU => Self::MinUI,
            Self::IndexMaxS => Self::MaxSI,
            Self::IndexMaxU => Self::MaxUI,
            Self::IndexCastS => Self::IndexCast,
            Self::IndexCastU => Self::IndexCastUI,
            Self::IndexCmp => Self::CmpI,
            Self::IndexConstant | Self::IndexBoolConstant => Self::Constant,
            other => other,
        }
    }

    /// Whether it is an integer quotient or remainder, which fails on a zero.
    pub fn divides(self) -> bool {
        use Opcode::*;
        matches!(
            self.as_arith(),
            DivSI | DivUI | RemSI | RemUI | CeilDivSI | CeilDivUI | FloorDivSI
        )
    }
}

impl OpName for Opcode {
    fn as_name(&self) -> &str {
        self.name()
    }
}

/// Lets an [`Op`] say `op.opcode()`.
pub trait HasOpcode {
    /// What the op is.
    fn opcode(self) -> Opcode;
}

impl HasOpcode for Op<'_> {
    fn opcode(self) -> Opcode {
        Opcode::of(self)
    }
}

impl<'m> Instructions<'m> for Builder<'m> {
    fn builder(self) -> Builder<'m> {
        self
    }
}
