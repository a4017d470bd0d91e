//! The calling convention between compiled code, its callers and this runtime.
//!
//! Everything is passed in 8-byte words. The structures here are generic over what a word is, so
//! that `kerf-to-llvm` fills the very ones with IR values that the runtime reads as numbers.

pub use crate::context::Context;

/// A compiled function. Returns 0 on success.
///
/// Its arguments and results lie one after another: a number in one word, a tensor as a [`MemRef`].
/// Results are dense buffers that the caller then owns. `depth` counts recursive calls, from 0.
pub type Entry = unsafe extern "C" fn(
    context: *const Context,
    arguments: *const i64,
    results: *mut i64,
    depth: i64,
) -> i32;

/// The body of a parallel loop, run for the iterations `begin..end`. Returns 0 on success.
///
/// It must use the context that it is given, not that of the code around the loop.
pub type Task =
    unsafe extern "C" fn(context: *const Context, env: *const u8, begin: i64, end: i64) -> i32;

/// A strided view of a buffer. The offset and the strides count elements.
pub struct MemRef<Word, Sizes, Strides = Sizes> {
    /// The address of the buffer.
    pub base: Word,
    /// Where element zero lies in it.
    pub offset: Word,
    /// One extent for each dimension.
    pub sizes: Sizes,
    /// One step for each dimension.
    pub strides: Strides,
}

/// The number of words in a [`MemRef`].
pub fn memref_words(rank: usize) -> usize {
    2 + 2 * rank
}

impl<Word, Sizes, Strides> MemRef<Word, Sizes, Strides> {
    /// Its words, in order.
    pub fn into_words(self) -> impl Iterator<Item = Word>
    where
        Sizes: IntoIterator<Item = Word>,
        Strides: IntoIterator<Item = Word>,
    {
        [self.base, self.offset].into_iter().chain(self.sizes).chain(self.strides)
    }
}

impl<Word, List: FromIterator<Word>> MemRef<Word, List> {
    /// Takes one off the front of `words`, or panics if they are too few.
    pub fn from_words(rank: usize, words: &mut impl Iterator<Item = Word>) -> Self {
        let mut next = || words.next().expect("a memref has all its words");
        let (base, offset) = (next(), next());
        let mut list = || (0..rank).map(|_| next()).collect();
        Self { base, offset, sizes: list(), strides: list() }
    }
}

/// What code assumes about the strides of an argument. Each is a special case of the next.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layout {
    /// Row-major order without gaps.
    Dense,
    /// The last stride is 1.
    Rows,
    /// Nothing.
    Strided,
}

/// The types of elements that a [`Contraction`] takes.
#[repr(i64)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Kind {
    F32,
    F64,
    F16,
    BF16,
    I8,
    U8,
    I16,
    I32,
}

impl Kind {
    /// Every kind.
    pub const ALL: [Self; 8] =
        [Self::F32, Self::F64, Self::F16, Self::BF16, Self::I8, Self::U8, Self::I16, Self::I32];

    /// Whether there are kernels that sum products of `factor` elements in this kind.
    pub fn can_sum(self, factor: Self) -> bool {
        use Kind::*;
        matches!((self, factor), (F32, F32 | F16 | BF16) | (F64, F64) | (I32, I8 | U8 | I16 | I32))
    }
}

/// Defines a C structure of one word per field. The defaults are the types that the runtime reads.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident<$($parameter:ident = $default:ty),*> {
        $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
    }) => {
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy, Debug)]
        pub struct $name<$($parameter = $default),*> {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        const _: () = assert!(size_of::<$name>() == 8 * [$(stringify!($field)),*].len());

        impl<$($parameter),*> $name<$($parameter),*> {
            /// Its fields, in order.
            pub fn into_words<Word>(self) -> Vec<Word> where $($parameter: Into<Word>),* {
                vec![$(self.$field.into()),*]
            }
        }
    };
}

words! {
    /// `out[Σ i·out_stride] (+)= lhs[Σ i·lhs_stride] * rhs[Σ i·rhs_stride]` over all loops.
    ///
    /// `loop_count` [`Loop`]s follow it in memory. `out` must not overlap the operands.
    Contraction<Input = *const u8, Output = *mut u8, Element = Kind, Int = i64> {
        /// Element zero of the left operand.
        lhs: Input,
        /// Element zero of the right operand.
        rhs: Input,
        /// Element zero of the result.
        out: Output,
        /// The left operand's elements.
        lhs_kind: Element,
        /// The right operand's elements.
        rhs_kind: Element,
        /// The result's elements, which [can sum](Kind::can_sum) both. Integers wrap.
        out_kind: Element,
        /// 1 to add to `out`; 0 to overwrite it without reading it.
        accumulate: Int,
        /// Bit 0 for `lhs` and bit 1 for `rhs`: it never changes, so it need be packed only once.
        constant: Int,
        /// The number of loops.
        loop_count: Int,
    }
}

words! {
    /// One loop of a [`Contraction`]. Strides count elements, and may be negative or zero.
    Loop<Int = i64> {
        /// The number of iterations.
        extent: Int,
        /// The step in the left operand.
        lhs_stride: Int,
        /// The step in the right operand.
        rhs_stride: Int,
        /// The step in the result; zero for a loop that is summed over.
        out_stride: Int,
    }
}
