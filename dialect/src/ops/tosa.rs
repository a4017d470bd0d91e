//! The operators of `tosa`. Only `kerf-legalize` sees them, so they have no [`Opcode`](crate::Opcode).

use kerf_ir::{Op, Type};

macro_rules! operators {
    ($($operator:ident = $name:literal),* $(,)?) => {
        /// What an op of `tosa` is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Tosa {
            $(#[doc = concat!("`tosa.", $name, "`")] $operator,)*
            /// Any op of the dialect that is not listed here.
            Other,
        }

        impl Tosa {
            /// The operator of `op`, unless it is of another dialect.
            pub fn of(op: Op<'_>) -> Option<Self> {
                Some(match op.name().strip_prefix("tosa.")? {
                    $($name => Self::$operator,)*
                    _ => Self::Other,
                })
            }
        }
    };
}

operators! {
    Abs = "abs", Add = "add", AddShape = "add_shape", ApplyScale = "apply_scale",
    Argmax = "argmax", ArithmeticRightShift = "arithmetic_right_shift",
    AvgPool2d = "avg_pool2d", BitwiseAnd = "bitwise_and", BitwiseNot = "bitwise_not",
    BitwiseOr = "bitwise_or", BitwiseXor = "bitwise_xor", Cast = "cast", Ceil = "ceil",
    Clamp = "clamp", Clz = "clz", Concat = "concat", ConcatShape = "concat_shape",
    CondIf = "cond_if", Const = "const", ConstShape = "const_shape", Conv2d = "conv2d",
    Conv3d = "conv3d", Cos = "cos", DepthwiseConv2d = "depthwise_conv2d", Dim = "dim",
    DivCeilShape = "div_ceil_shape", DivFloorShape = "div_floor_shape", Equal = "equal",
    Erf = "erf", Exp = "exp", Exp2Shape = "exp2_shape", Fft2d = "fft2d", Floor = "floor",
    Gather = "gather", Greater = "greater", GreaterEqual = "greater_equal",
    Identity = "identity", Intdiv = "intdiv", Log = "log", Log2CeilShape = "log2_ceil_shape",
    Log2FloorShape = "log2_floor_shape", LogicalAnd = "logical_and",
    LogicalLeftShift = "logical_left_shift", LogicalNot = "logical_not",
    LogicalOr = "logical_or", LogicalRightShift = "logical_right_shift",
    LogicalXor = "logical_xor", Matmul = "matmul", MaxPool2d = "max_pool2d",
    MaxShape = "max_shape", Maximum = "maximum", MinShape = "min_shape", Minimum = "minimum",
    ModShape = "mod_shape", Mul = "mul", MulShape = "mul_shape", Negate = "negate", Pad = "pad",
    Pow = "pow", Reciprocal = "reciprocal", ReduceAll = "reduce_all", ReduceAny = "reduce_any",
    ReduceMax = "reduce_max", ReduceMin = "reduce_min", ReduceProduct = "reduce_product",
    ReduceSum = "reduce_sum", Rescale = "rescale", Reshape = "reshape", Resize = "resize",
    Reverse = "reverse", Rfft2d = "rfft2d", Rsqrt = "rsqrt", Scatter = "scatter",
    Select = "select", Sigmoid = "sigmoid", Sin = "sin", Slice = "slice",
    SliceShape = "slice_shape", Sub = "sub", SubShape = "sub_shape", Table = "table",
    Tanh = "tanh", Tile = "tile", Transpose = "transpose", TransposeConv2d = "transpose_conv2d",
    Variable = "variable", WhileLoop = "while_loop", Yield = "yield",
}

/// Whether `ty` is a `!tosa.shape`.
pub fn is_shape(ty: Type<'_>) -> bool {
    !ty.is_tensor() && ty.to_string().starts_with("!tosa.shape<")
}
