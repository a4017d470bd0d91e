//! `!quant.uniform`, read from its text.

use kerf_ir::Type;

use super::{mask, signed};

#[derive(Clone, Debug)]
pub(crate) struct Quantized {
    pub bits: u32,
    pub is_signed: bool,
    /// The least and greatest codes.
    pub range: (i64, i64),
    /// The dimensions along which the parameters change, and after how many elements.
    pub blocks: Vec<(usize, i64)>,
    /// The scale and zero point of each block, in row-major order.
    pub parameters: Vec<(f64, i64)>,
}

impl Quantized {
    /// Reads `!quant.uniform<i8<-7:7>:f32:0, {0.5:1, 2.0}>` and its simpler and blocked forms.
    pub fn of(ty: Type<'_>) -> Option<Self> {
        let text = ty.element().to_string();
        let text = text.strip_prefix("!quant.uniform<")?.strip_suffix('>')?;
        let (storage, rest) = text.split_at(text.find([':', '<'])?);
        let bits: u32 = storage.get(1..)?.parse().ok().filter(|bits| (1..=32).contains(bits))?;
        let is_signed = storage.starts_with('i');
        let (range, rest) = match rest.strip_prefix('<') {
            Some(rest) => {
                rest.split_once('>').and_then(|(range, rest)| Some((pair(range)?, rest)))?
            }
            None if is_signed => ((-1 << (bits - 1), (1 << (bits - 1)) - 1), rest),
            None => ((0, mask(bits) as i64), rest),
        };
        let after_expressed = &rest[rest[1..].find([':', ','])? + 1..];
        let (blocks, parameters) = if let Some(rest) = after_expressed.strip_prefix(":{") {
            let (blocks, parameters) = rest.split_once('}')?;
            (items(blocks).map(pair).collect::<Option<_>>()?, parameters)
        } else if let Some(rest) = after_expressed.strip_prefix(':') {
            let (axis, parameters) = rest.split_once(',')?;
            (vec![(axis.parse().ok()?, 1)], parameters)
        } else {
            (Vec::new(), after_expressed)
        };
        let mut parameters: Vec<_> = items(parameters).map(parameter).collect::<Option<_>>()?;
        // MLIR keeps the zero points of blocks in the storage's width, and prints them as signed.
        if !is_signed && after_expressed.starts_with(":{") {
            parameters.iter_mut().for_each(|(_, zero_point)| *zero_point &= mask(bits) as i64);
        }
        Some(Self { bits, is_signed, range, blocks, parameters })
    }

    pub fn code(&self, bits: u64) -> i64 {
        if self.is_signed { signed(bits, self.bits) } else { bits as i64 }
    }
}

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', '{', '}', ' ']).filter(|item| !item.is_empty())
}

fn pair<T: std::str::FromStr>(text: &str) -> Option<(T, i64)> {
    let (first, second) = text.split_once(':')?;
    Some((first.parse().ok()?, second.parse().ok()?))
}

fn parameter(text: &str) -> Option<(f64, i64)> {
    let (scale, zero_point) = text.split_once(':').unwrap_or((text, "0"));
    let scale = match scale.strip_prefix("0x") {
        Some(hex) => f64::from_bits(u64::from_str_radix(hex, 16).ok()?),
        None => scale.parse().ok()?,
    };
    Some((scale, zero_point.parse().ok()?))
}
