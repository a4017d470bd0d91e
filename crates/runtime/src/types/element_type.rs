//! MLIR's element types, and the kinds that hold them.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use crate::ElementKind::{self, *};
use crate::{Error, Quantization, Result, TensorType};

/// The elements of a program's argument or result. It parses from MLIR's name, such as `ui4`.
///
/// Each element has 1, 2, 4 or 8 bytes to itself, so a type may have fewer values than its
/// [`kind`](Self::kind).
#[derive(Clone, Debug, PartialEq)]
pub struct ElementType {
    kind: ElementKind,
    quantization: Option<Quantization>,
    bits: u32,
    is_signless: bool,
    /// The least and greatest codes that a quantized type declares.
    declared_range: Option<(i64, i64)>,
}

impl ElementType {
    fn integer(bits: u32, is_signed: bool) -> Option<Self> {
        let kinds = if is_signed { [I8, I16, I32, I64] } else { [U8, U16, U32, U64] };
        let kind = kinds.into_iter().find(|kind| (1..=kind.bits() as u32).contains(&bits))?;
        Some(Self { bits, ..Self::from(if bits == 1 { Bool } else { kind }) })
    }

    /// A quantized type with codes in `range`. It is held as plain codes unless it has one scale
    /// and zero point for the `whole` tensor, which a quantized kind can express.
    pub fn quantized(
        bits: u32,
        is_signed: bool,
        range: (i64, i64),
        whole: Option<(f64, i64)>,
    ) -> Option<Self> {
        let codes = Self::integer(bits.max(8), is_signed)?.kind;
        let described = whole.and_then(|(scale, zero_point)| {
            let kind = [QI8, QU8, QI16, QU16, QI32].into_iter().find(|it| it.storage() == codes)?;
            Some((kind, Quantization::new(scale as f32, zero_point.try_into().ok()?).ok()?))
        });
        let (kind, quantization) = described.unzip();
        let kind = kind.unwrap_or(codes);
        Some(Self { kind, quantization, bits, is_signless: false, declared_range: Some(range) })
    }

    /// The kind of tensor that holds it.
    pub fn kind(&self) -> ElementKind {
        self.kind
    }

    /// The unsigned kind that a signless integer also takes; otherwise its own.
    pub fn other_kind(&self) -> ElementKind {
        let unsigned = Self::integer(self.bits, false).filter(|_| self.is_signless);
        unsigned.map_or(self.kind, |unsigned| unsigned.kind)
    }

    /// The bits of an element that count.
    pub fn bits(&self) -> u32 {
        self.bits
    }

    /// The type of a dense tensor of these elements.
    pub fn tensor_type(&self, shape: &[usize]) -> Result<TensorType> {
        TensorType::from_parts(self.kind, self.quantization, shape, None)
    }

    /// Whether a tensor of type `given` has such elements, if its values fit. Quantized and fused
    /// tensors pass for their codes, and packed ones for those that have a byte each.
    pub fn accepts(&self, given: &TensorType) -> bool {
        match (given.quantization().zip(self.quantization), given.kind()) {
            (Some((found, wanted)), kind) => found == wanted && kind == self.kind,
            (None, I4) if self.kind.is_signed() && self.bits == 4 => true,
            (None, F4E2M1) if self.kind == F4E2M1FN => true,
            (None, kind) => [self.kind.storage(), self.other_kind()].contains(&kind.storage()),
        }
    }

    /// Whether its kind has bits that it lacks. A bool uses its whole byte.
    pub fn is_narrow(&self) -> bool {
        self.kind != Bool && (self.bits as usize) < self.kind.bits()
    }

    /// The signed or unsigned integers that fit in the bits of a narrow type.
    pub(crate) fn narrow_range(&self, is_signed: bool) -> RangeInclusive<i64> {
        let half = 1 << (self.bits - 1);
        if is_signed { -half..=half - 1 } else { 0..=half - 1 + half }
    }

    /// The codes that a quantized type declares, if its kind has more.
    pub(crate) fn declared_range(&self) -> Option<RangeInclusive<i64>> {
        let (least, greatest) = self.declared_range?;
        (self.kind.code_range() != (least.into()..=greatest.into())).then_some(least..=greatest)
    }

    /// The integer that the low bits of `bits` stand for; for a float, the code.
    pub fn extend(&self, bits: u64) -> i64 {
        let spare = 64 - self.bits;
        match self.kind {
            Bool => i64::from(bits as u8 != 0),
            kind if kind.is_signed() => (bits << spare).cast_signed() >> spare,
            _ => (bits << spare >> spare).cast_signed(),
        }
    }
}

impl From<ElementKind> for ElementType {
    fn from(kind: ElementKind) -> Self {
        let bits = match kind.minifloat() {
            Some(format) => 1 + format.magnitude_bits() as u32,
            None if kind == Bool => 1,
            None => kind.bits() as u32,
        };
        Self { kind, quantization: None, bits, is_signless: false, declared_range: None }
    }
}

impl FromStr for ElementType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let (prefix, width) = name.split_at(name.trim_end_matches(char::is_numeric).len());
        let integer = width.parse().ok().and_then(|bits| match prefix {
            "i" => Some(Self { is_signless: true, ..Self::integer(bits, true)? }),
            "si" => Self::integer(bits, true),
            "ui" | "u" => Self::integer(bits, false),
            _ => None,
        });
        integer.map_or_else(|| name.parse::<ElementKind>().map(Self::from), Ok)
    }
}

/// As a literal spells it.
impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.quantization, self.kind.is_integer() && self.is_narrow()) {
            (Some(map), _) => write!(f, "{}({},{})", self.kind, map.scale(), map.offset()),
            (None, true) if self.is_signless => write!(f, "i{}", self.bits),
            (None, true) if self.kind.is_signed() => write!(f, "si{}", self.bits),
            (None, true) => write!(f, "ui{}", self.bits),
            (None, false) => write!(f, "{}", self.kind),
        }
    }
}
