//! Elementwise ops, reductions and matmul on handles.

use kerf_dialect::prelude::*;
use kerf_ir::Result;
use kerf_runtime::Number;

use crate::tracer::{Binary, Input, Reduction, Unary};
use crate::{ElementKind, Index, Program, Scalar, Tensor};

/// What an elementwise op takes. A number or scalar gets the kind of the tensor beside it.
#[derive(Debug)]
pub enum Operand<'a, 'm> {
    /// A tensor, broadcast as in NumPy. Only a static extent of 1 stretches.
    Tensor(&'a Tensor<'m>),
    /// A constant.
    Number(Number),
    /// An integer of the running program.
    Scalar(Scalar),
}

impl<'m> Operand<'_, 'm> {
    #[track_caller]
    pub(crate) fn read(self, program: &Program<'m>) -> Result<Input<'m>> {
        Ok(match self {
            Self::Tensor(tensor) => Input::Tensor(tensor.read_for(program)?),
            Self::Number(number) => Input::Number(number),
            Self::Scalar(scalar) => Input::Scalar(scalar),
        })
    }
}

impl<'a, 'm> From<&'a Tensor<'m>> for Operand<'a, 'm> {
    fn from(tensor: &'a Tensor<'m>) -> Self {
        Self::Tensor(tensor)
    }
}

macro_rules! operands {
    ($variant:ident: $($source:ty),*) => {$(
        impl From<$source> for Operand<'_, '_> {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

operands!(Number: bool, i32, i64, f32, f64);
operands!(Scalar: Scalar, &Scalar, &Index);

macro_rules! unary {
    ($($doc:literal $method:ident $op:expr;)*) => {$(
        #[doc = $doc]
        #[track_caller]
        pub fn $method(&self) -> Result<Self> {
            self.derived(|tracer, held| tracer.unary($op, held))
        }
    )*};
}

macro_rules! binary {
    ($($doc:literal $method:ident $op:ident $swapped:literal;)*) => {$(
        #[doc = $doc]
        #[track_caller]
        pub fn $method<'a>(&'a self, other: impl Into<Operand<'a, 'm>>) -> Result<Self> {
            self.binary(Binary::$op, other.into(), $swapped)
        }
    )*};
}

macro_rules! reductions {
    ($($doc:literal $method:ident $op:ident;)*) => {$(
        #[doc = $doc]
        #[track_caller]
        pub fn $method(&self, axis: isize) -> Result<Self> {
            self.derived(|tracer, held| tracer.reduce(Reduction::$op, &held, held.contents.axis(axis)?))
        }
    )*};
}

impl<'m> Tensor<'m> {
    unary! {
        "`-x`" neg Unary::Negate;
        "`|x|`" abs Unary::Abs;
        "`eˣ`" exp Unary::Math(Opcode::Exp);
        "The natural logarithm." log Unary::Math(Opcode::Log);
        "`√x`" sqrt Unary::Math(Opcode::Sqrt);
        "`1 / √x`" rsqrt Unary::Math(Opcode::Rsqrt);
        "The hyperbolic tangent." tanh Unary::Math(Opcode::Tanh);
        "The sine." sin Unary::Math(Opcode::Sin);
        "The cosine." cos Unary::Math(Opcode::Cos);
        "The error function." erf Unary::Math(Opcode::Erf);
        "Rounds down." floor Unary::Math(Opcode::Floor);
    }

    binary! {
        "`self + other`. Integers wrap." add Add false;
        "`self - other`" sub Subtract false;
        "`self * other`" mul Multiply false;
        "`self / other`. Integers floor, as scalars do." div Divide false;
        "The lesser, or NaN if either is; of bools, and." minimum Minimum false;
        "The greater, or NaN if either is; of bools, or." maximum Maximum false;
        "`self == other`, as bools." equals Equal false;
        "`self != other`, as bools." differs_from NotEqual false;
        "`self < other`, as bools." lt Less false;
        "`self <= other`, as bools." le LessOrEqual false;
        "`self > other`, as bools." gt Less true;
        "`self >= other`, as bools." ge LessOrEqual true;
    }

    reductions! {
        "The sum of the valid elements along `axis`, which stays with extent 1." sum Sum;
        "Like [`sum`](Self::sum), for the least." min Min;
        "Like [`sum`](Self::sum), for the greatest." max Max;
    }

    #[track_caller]
    fn binary(&self, op: Binary, other: Operand<'_, 'm>, swapped: bool) -> Result<Self> {
        let other = other.read(&self.program)?;
        self.derived(|tracer, held| {
            let (kind, mut operands) = (held.contents.kind, [Input::Tensor(held), other]);
            operands.rotate_left(swapped.into());
            tracer.binary(op, kind, operands)
        })
    }

    /// This tensor's elements where `condition` is true, and `otherwise` elsewhere.
    #[track_caller]
    pub fn keep_where<'a>(
        &'a self,
        condition: impl Into<Operand<'a, 'm>>,
        otherwise: impl Into<Operand<'a, 'm>>,
    ) -> Result<Self> {
        let condition = condition.into().read(&self.program)?;
        let otherwise = otherwise.into().read(&self.program)?;
        self.derived(|tracer, held| tracer.choose(&condition, held, &otherwise))
    }

    /// The elements as another kind. Floats round; integers wrap; a float becomes an integer by
    /// truncation, and must be in range. This is also how FP4 is decoded.
    #[track_caller]
    pub fn cast(&self, kind: ElementKind) -> Result<Self> {
        self.derived(|tracer, held| tracer.cast(held, kind))
    }

    /// `[…, m, k] × […, k, n]`, or `[…, m, k] × [k, n]`.
    #[track_caller]
    pub fn matmul(&self, other: &Self) -> Result<Self> {
        let other = other.read_for(&self.program)?;
        self.derived(|tracer, held| tracer.matmul(&held, &other))
    }
}
