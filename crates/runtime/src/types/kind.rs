//! The table of element kinds.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Bool,
    Signed,
    Unsigned,
    Float,
    /// Codes that are stored and moved, but not read as one number each.
    Opaque,
    Quantized(ElementKind),
    Fused,
    String,
}

struct Row {
    name: &'static str,
    long_name: &'static str,
    bits: usize,
    family: Family,
    onnx: Option<u32>,
}

macro_rules! kinds {
    ($($doc:literal $kind:ident $name:literal $long:literal $bits:expr, $family:expr, $onnx:expr;)*) => {
        /// What one element is. It prints and parses by its short name, such as `f32`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ElementKind {
            $(#[doc = $doc] $kind,)*
        }

        impl ElementKind {
            /// Every kind.
            pub const ALL: &[Self] = &[$(Self::$kind),*];
        }

        static TABLE: &[Row] = {
            use Family::*;
            &[$(Row { name: $name, long_name: $long, bits: $bits, family: $family, onnx: $onnx }),*]
        };
    };
}

kinds! {
    "One byte; any but zero is true." Bool "bool" "bool" 8, Bool, Some(9);
    "Signed, two to a byte, low nibble first." I4 "i4" "int4" 4, Signed, Some(22);
    "Plain `i8`." I8 "i8" "int8" 8, Signed, Some(3);
    "Plain `i16`." I16 "i16" "int16" 16, Signed, Some(5);
    "Plain `i32`." I32 "i32" "index32" 32, Signed, Some(6);
    "Plain `i64`." I64 "i64" "index64" 64, Signed, Some(7);
    "Plain `u8`." U8 "u8" "uint8" 8, Unsigned, Some(2);
    "Plain `u16`." U16 "u16" "uint16" 16, Unsigned, Some(4);
    "Plain `u32`." U32 "u32" "uint32" 32, Unsigned, Some(12);
    "Plain `u64`." U64 "u64" "uint64" 64, Unsigned, Some(13);
    "IEEE half precision." F16 "f16" "float16" 16, Float, Some(10);
    "The upper half of an `f32`." BF16 "bf16" "bfloat16" 16, Float, Some(16);
    "IEEE single precision." F32 "f32" "float" 32, Float, Some(1);
    "IEEE double precision." F64 "f64" "double" 64, Float, Some(11);
    "FP8 up to 448, with NaN and no infinity." F8E4M3 "f8e4m3" "float8e4m3" 8, Float, Some(17);
    "FP8 up to 57344, with NaN and infinity." F8E5M2 "f8e5m2" "float8e5m2" 8, Float, Some(19);
    "The power 2^(code − 127); 255 is NaN." F8E8M0 "f8e8m0" "float8e8m0" 8, Float, Some(24);
    "FP4 up to 6, low nibble first." F4E2M1 "f4e2m1" "float4e2m1" 4, Float, Some(23);
    "FP4 up to 1.75, low nibble first." F4E1M2 "f4e1m2" "float4e1m2" 4, Float, None;
    "A byte of two `F4E2M1`." F4E2M1X2 "f4e2m1x2" "float4e2m1x2" 8, Opaque, None;
    "A byte of two `F4E1M2`." F4E1M2X2 "f4e1m2x2" "float4e1m2x2" 8, Opaque, None;
    "HiFloat8 codes, stored but not decoded." HF8 "hf8" "hifloat8" 8, Opaque, None;
    "HiFloat4 codes, stored but not decoded." HF4 "hf4" "hifloat4" 4, Opaque, None;
    "Quantized `i8` codes." QI8 "qi8" "i8" 8, Quantized(ElementKind::I8), None;
    "Quantized `u8` codes." QU8 "qu8" "ui8" 8, Quantized(ElementKind::U8), None;
    "Quantized `i16` codes." QI16 "qi16" "i16" 16, Quantized(ElementKind::I16), None;
    "Quantized `u16` codes." QU16 "qu16" "ui16" 16, Quantized(ElementKind::U16), None;
    "Quantized `i32` codes." QI32 "qi32" "i32" 32, Quantized(ElementKind::I32), None;
    "Rows of 8-bit codes, then an `f32` scale and offset."
        FusedU8 "ui8fused" "ui8fused" 8, Fused, None;
    "Rows of 8-bit codes, then an `f16` scale and offset."
        FusedU8F16 "ui8fusedfp16" "ui8fusedfp16" 8, Fused, None;
    "Rows of 4-bit codes, then an `f16` scale and offset. An element is a byte."
        FusedU4F16 "ui4fusedfp16" "ui4fusedfp16" 8, Fused, None;
    "FP8 up to 240, with NaN and infinity: MLIR's `f8E4M3`."
        F8E4M3IEEE "f8e4m3ieee" "float8e4m3ieee" 8, Float, None;
    "FP8 up to 15.5, with NaN and infinity." F8E3M4 "f8e3m4" "float8e3m4" 8, Float, None;
    "FP8 up to 240, with NaN for −0." F8E4M3FNUZ "f8e4m3fnuz" "float8e4m3fnuz" 8, Float, Some(18);
    "FP8 up to 57344, with NaN for −0." F8E5M2FNUZ "f8e5m2fnuz" "float8e5m2fnuz" 8, Float, Some(20);
    "FP8 up to 30, with NaN for −0."
        F8E4M3B11FNUZ "f8e4m3b11fnuz" "float8e4m3b11fnuz" 8, Float, None;
    "FP6 up to 7.5, one to a byte." F6E2M3FN "f6e2m3fn" "float6e2m3fn" 8, Float, None;
    "FP6 up to 28, one to a byte." F6E3M2FN "f6e3m2fn" "float6e3m2fn" 8, Float, None;
    "FP4 up to 6, one to a byte." F4E2M1FN "f4e2m1fn" "float4e2m1fn" 8, Float, None;
    "TensorFloat-32, in the low 19 bits of four bytes." TF32 "tf32" "tfloat32" 32, Float, None;
    "A Rust `String`." String "string" "string" 8 * size_of::<std::string::String>(), String, Some(8);
}

impl ElementKind {
    fn row(self) -> &'static Row {
        &TABLE[self as usize]
    }

    /// The short name, as in the literal `2x3xf32`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The name in type text, as in `float<2 x 3>`. There `i8` is quantized and `int8` plain.
    pub fn long_name(self) -> &'static str {
        self.row().long_name
    }

    /// The kind with this [`long_name`](Self::long_name).
    pub fn from_long_name(name: &str) -> Result<Self> {
        Self::find(|row| row.long_name == name)
            .ok_or_else(|| Error::unexpected_text("an element kind such as float", name))
    }

    /// ONNX's `TensorProto.DataType` code, where it has one.
    pub fn onnx_code(self) -> Option<u32> {
        self.row().onnx
    }

    /// The kind with this ONNX code.
    pub fn from_onnx_code(code: u32) -> Result<Self> {
        Self::find(|row| row.onnx == Some(code))
            .ok_or_else(|| Error::invalid("the ONNX code of a supported kind", code))
    }

    fn find(matches: impl Fn(&Row) -> bool) -> Option<Self> {
        TABLE.iter().position(matches).map(|position| Self::ALL[position])
    }

    /// Bits of storage for one element.
    pub fn bits(self) -> usize {
        self.row().bits
    }

    /// Bytes of storage for one element, rounded up.
    pub fn size(self) -> usize {
        self.bits().div_ceil(8)
    }

    /// The alignment that an element's address must have.
    pub fn alignment(self) -> usize {
        if self == Self::String { align_of::<String>() } else { self.size() }
    }

    /// Whether two elements share a byte.
    pub fn is_sub_byte(self) -> bool {
        self.bits() < 8
    }

    /// Whether each element is one floating-point number.
    pub fn is_float(self) -> bool {
        self.row().family == Family::Float
    }

    /// Whether this is a plain integer kind: neither bool nor quantized.
    pub fn is_integer(self) -> bool {
        matches!(self.row().family, Family::Signed | Family::Unsigned)
    }

    /// Whether elements are stored as signed integers.
    pub fn is_signed(self) -> bool {
        self.storage().row().family == Family::Signed
    }

    /// Whether a type of this kind carries a scale and an offset.
    pub fn is_quantized(self) -> bool {
        matches!(self.row().family, Family::Quantized(_))
    }

    /// Whether each row ends in its own scale and offset.
    pub fn is_fused(self) -> bool {
        self.row().family == Family::Fused
    }

    /// Whether each element stands for one number by itself.
    pub fn is_numeric(self) -> bool {
        !matches!(self.row().family, Family::Opaque | Family::Fused | Family::String)
    }

    /// The plain kind that holds the codes of a quantized or fused kind; otherwise the kind itself.
    pub fn storage(self) -> Self {
        match self.row().family {
            Family::Quantized(storage) => storage,
            Family::Fused => Self::U8,
            _ => self,
        }
    }

    /// The bytes of scale and offset that end each row; zero unless the kind is fused.
    pub fn trailer_size(self) -> usize {
        match self {
            Self::FusedU8 => 8,
            Self::FusedU8F16 | Self::FusedU4F16 => 4,
            _ => 0,
        }
    }

    pub(crate) fn is_fp4(self) -> bool {
        matches!(self, Self::F4E2M1 | Self::F4E1M2)
    }

    /// Bytes for `count` packed elements, unless an `isize` can't hold them.
    pub(crate) fn bytes_for(self, count: usize) -> Option<usize> {
        let bytes =
            if self.is_sub_byte() { count.div_ceil(2) } else { count.checked_mul(self.size())? };
        isize::try_from(bytes.max(count)).is_ok().then_some(bytes)
    }

    pub(crate) fn require_numeric(self) -> Result<()> {
        if self.is_numeric() { Ok(()) } else { Err(Error::invalid("one number per element", self)) }
    }

    /// Refuses strings, whose bytes are pointers.
    pub(crate) fn require_plain_data(self) -> Result<()> {
        if self == Self::String {
            Err(Error::invalid("numeric elements", "strings"))
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for ElementKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for ElementKind {
    type Err = Error;

    /// Takes the short names, MLIR's spellings of them, and any long name that isn't a short one.
    fn from_str(name: &str) -> Result<Self> {
        let short = match name {
            "i1" => "bool",
            "f8E4M3" => "f8e4m3ieee",
            "f8E4M3FN" | "f8e4m3fn" => "f8e4m3",
            "f8E8M0FNU" | "f8e8m0fnu" => "f8e8m0",
            "index" | "int64" => "i64",
            "int32" => "i32",
            "float32" => "f32",
            "float64" => "f64",
            "ui8" | "ui16" | "ui32" | "ui64" => &name.replace('i', ""),
            "si4" | "si8" | "si16" | "si32" | "si64" => &name[1..],
            _ => name,
        };
        Self::find(|row| row.name.eq_ignore_ascii_case(short))
            .or_else(|| Self::find(|row| row.long_name == name))
            .ok_or_else(|| Error::unexpected_text("an element kind such as f32 or i64", name))
    }
}
