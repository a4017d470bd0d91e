//! The ops of `arith`, `math` and `index`. Most are built by [`Instructions`](crate::Instructions).

use std::ops::Deref;

use kerf_ir::{Attribute, Op, Type, Value};

use super::vector::vector_like;
use crate::{Format, HasOpcode};

/// The predicates of `arith.cmpi` and `llvm.icmp`, in their numbering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "they are MLIR's names")]
pub enum Compare {
    Eq,
    Ne,
    Slt,
    Sle,
    Sgt,
    Sge,
    Ult,
    Ule,
    Ugt,
    Uge,
}

impl Compare {
    const ALL: [Self; 10] = {
        use Compare::*;
        [Eq, Ne, Slt, Sle, Sgt, Sge, Ult, Ule, Ugt, Uge]
    };

    /// The predicate of an `arith.cmpi` or `index.cmp`.
    pub fn of(op: Op<'_>) -> Option<Self> {
        CmpI::of(op).map(CmpI::predicate).or_else(|| {
            let text = op.attribute("pred")?.to_string();
            Self::ALL.into_iter().find(|how| text.ends_with(&format!(" {how:?}>").to_lowercase()))
        })
    }

    /// The predicate that holds wherever it does not.
    #[must_use]
    pub fn opposite(self) -> Self {
        use Compare::*;
        [Ne, Eq, Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult][self as usize]
    }

    /// Whether it holds for two sign-extended numbers.
    pub fn holds(self, a: i64, b: i64) -> bool {
        let (signed, unsigned) = (a.cmp(&b), (a as u64).cmp(&(b as u64)));
        match self {
            Self::Eq => signed.is_eq(),
            Self::Ne => signed.is_ne(),
            Self::Slt => signed.is_lt(),
            Self::Sle => signed.is_le(),
            Self::Sgt => signed.is_gt(),
            Self::Sge => signed.is_ge(),
            Self::Ult => unsigned.is_lt(),
            Self::Ule => unsigned.is_le(),
            Self::Ugt => unsigned.is_gt(),
            Self::Uge => unsigned.is_ge(),
        }
    }
}

/// The predicates of `arith.cmpf` and `llvm.fcmp`, in their numbering. Only the unordered ones hold
/// for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum FloatCompare {
    Never,
    Equal,
    Greater,
    AtLeast,
    Less,
    AtMost,
    Unequal,
    Ordered,
    UnorderedOrEqual,
    UnorderedOrGreater,
    UnorderedOrAtLeast,
    UnorderedOrLess,
    UnorderedOrAtMost,
    UnorderedOrUnequal,
    Unordered,
    Always,
}

impl FloatCompare {
    #[rustfmt::skip]
    const ALL: [Self; 16] = {
        use FloatCompare::*;
        [
            Never, Equal, Greater, AtLeast, Less, AtMost, Unequal, Ordered,
            UnorderedOrEqual, UnorderedOrGreater, UnorderedOrAtLeast, UnorderedOrLess,
            UnorderedOrAtMost, UnorderedOrUnequal, Unordered, Always,
        ]
    };
}

attributes! {
    Compare => Compare,
        |how, context| Attribute::int(Type::int(context, 64), how as i64),
        |found| Compare::ALL.get(found?.as_int()? as usize).copied();
    FloatCompare => FloatCompare,
        |how, context| Attribute::int(Type::int(context, 64), how as i64),
        |found| FloatCompare::ALL.get(found?.as_int()? as usize).copied();
}

/// The type of what comparing `value` gives.
pub(crate) fn truth_of(value: Value<'_>) -> Type<'_> {
    vector_like(value.ty(), Type::int(value.module().context(), 1))
}

op! {
    /// `arith.cmpi`: a comparison of integers.
    CmpI(CmpI) from NewCmpI<'m> {
        /// The left side.
        lhs: Value<'m>,
        /// How the sides are compared.
        predicate: Compare = "predicate",
        /// The right side.
        rhs: Value<'m>,
    } -> |new| [truth_of(new.lhs)];

    /// `arith.cmpf`: a comparison of floats.
    CmpF(CmpF) from NewCmpF<'m> {
        /// The left side.
        lhs: Value<'m>,
        /// How the sides are compared.
        predicate: FloatCompare = "predicate",
        /// The right side.
        rhs: Value<'m>,
    } -> |new| [truth_of(new.lhs)];

    /// `arith.select`: one of two values.
    Select(Select) from NewSelect<'m> {
        /// One truth value for all elements, or one for each.
        condition: Value<'m>,
        /// The result where it holds.
        if_true: Value<'m>,
        /// The result elsewhere.
        if_false: Value<'m>,
    } -> |new| [new.if_true.ty()];
}

/// Declares the view of all ops of a [`Format`], those of `index` included.
macro_rules! format_view {
    ($($(#[$doc:meta])* $view:ident: $($format:ident)|+ { $($operand:ident: $index:literal),+ })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $view<'m>(Op<'m>);

        impl<'m> $view<'m> {
            /// The dialects of the ops that it views.
            pub const NAMES: &'static [&'static str] = &["arith", "index", "math"];

            /// The view of `op`, if that is such an op.
            pub fn of(op: Op<'m>) -> Option<Self> {
                let has_format = || matches!(op.opcode().as_arith().format(), $(Format::$format)|+);
                (Self::NAMES.contains(&op.dialect()) && has_format()).then_some(Self(op))
            }

            /// The view of the op that defines `value`, if that is such an op.
            pub fn defining(value: Value<'m>) -> Option<Self> {
                Self::of(value.defining_op()?)
            }

            $(#[doc = concat!("Operand ", $index, ".")]
            pub fn $operand(self) -> Value<'m> {
                self.operand($index)
            })+
        }

        impl<'m> Deref for $view<'m> {
            type Target = Op<'m>;

            fn deref(&self) -> &Op<'m> {
                &self.0
            }
        }
    )+};
}

format_view! {
    /// A function or a conversion of one number, such as `math.exp` or `arith.extf`.
    Unary: Unary | Conversion { input: 0 }

    /// A function of two numbers, such as `arith.addi`, `index.add` or `math.powf`.
    Binary: Binary { lhs: 0, rhs: 1 }
}

impl Binary<'_> {
    /// Whether it promises not to wrap around as a signed number.
    pub fn has_nsw(self) -> bool {
        self.attribute("overflowFlags").is_some_and(|flags| flags.to_string().contains("nsw"))
    }
}
