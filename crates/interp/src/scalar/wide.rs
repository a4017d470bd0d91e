//! Arithmetic on integers of more than 64 bits.

use kerf_ir::{Op, Type};
use num_bigint::{BigInt, BigUint, Sign};

use super::{flags_of, float, integer, name_of, variant_of};
use crate::data::{Budget, Element, Format, Numbers, Scalar};
use crate::fault::{Fault, Result};

/// One result of an op that takes or gives a wide integer.
pub(crate) struct WideOp {
    name: String,
    /// The widths of the operands, and of the result.
    operands: Vec<u32>,
    result: u32,
    /// That of a float that is converted.
    format: Option<Format>,
    number: usize,
    flags: String,
    variant: usize,
}

pub(crate) fn is_wide(ty: Type<'_>) -> bool {
    ty.element().is_int_or_index() && ty.element().bits() > Some(64)
}

/// The low `width` bits of a number, as words.
pub(crate) fn words(value: &BigInt, width: u32) -> Numbers {
    let digits = unsigned(value, width).to_u64_digits().1;
    (0..width.div_ceil(64) as usize)
        .map(|at| Scalar::new(digits.get(at).copied().unwrap_or(0)))
        .collect()
}

/// The number that has these words.
pub(crate) fn from_words(words: &[Scalar]) -> BigInt {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.bits.to_le_bytes()).collect();
    BigUint::from_bytes_le(&bytes).into()
}

fn unsigned(value: &BigInt, width: u32) -> BigInt {
    value & ((BigInt::from(1) << width) - 1)
}

pub(crate) fn signed(value: &BigInt, width: u32) -> BigInt {
    let value = unsigned(value, width);
    if value.bit(u64::from(width - 1)) { value - (BigInt::from(1) << width) } else { value }
}

impl WideOp {
    pub fn of(op: Op<'_>, number: usize) -> Self {
        let types: Vec<_> =
            op.operands().into_iter().chain([op.result(number)]).map(|it| it.ty()).collect();
        let mut operands: Vec<_> =
            types.iter().map(|ty| ty.element().bits().unwrap_or(64)).collect();
        let format = types.iter().find_map(|&ty| Element::of(ty).ok()?.format().ok());
        let (name, result) = (name_of(op).to_owned(), operands.pop().unwrap_or(64));
        Self {
            name,
            operands,
            result,
            format,
            number,
            flags: flags_of(op),
            variant: variant_of(op) as usize,
        }
    }

    pub fn apply(&self, operands: [Scalar; 3], budget: &Budget) -> Result<Scalar> {
        budget.step((u64::from(self.operands[0]) / 64).pow(2) + 8)?;
        let unpack = |(&width, element): (&u32, Scalar)| match width {
            ..=64 => Numbers::from_slice(&[element]),
            _ => budget.compounds.unpack(element, width.div_ceil(64) as usize),
        };
        let operands: Vec<_> = self.operands.iter().zip(operands).map(unpack).collect();
        if integer::divides(&self.name) {
            operands[1].iter().try_for_each(|word| word.decisive("the divisor").map(drop))?;
        }
        let worst =
            operands.iter().flatten().max_by_key(|word| (word.state, word.error_bound > 0.0));
        if let Some(word) = worst.filter(|word| !word.is_defined() || word.error_bound > 0.0) {
            let error_bound = if word.error_bound > 0.0 { f32::INFINITY } else { 0.0 };
            return Ok(Scalar { state: word.state, error_bound, ..Scalar::UNDEFINED });
        }
        let [a, b] = [&operands[0], &operands[operands.len() - 1]].map(|words| from_words(words));
        Ok(match self.value(&a, &b)?.map(|value| words(&value, self.result)).as_deref() {
            None => Scalar::POISON,
            Some(&[word]) => word,
            Some(words) => budget.compounds.pack(words)?,
        })
    }

    /// `None` is poison.
    fn value(&self, a: &BigInt, b: &BigInt) -> Result<Option<BigInt>> {
        let width = self.operands[0];
        let (sa, sb) = (&signed(a, width), &signed(b, width));
        let shift = u32::try_from(b).ok().filter(|&by| by < width);
        let kept = |s: BigInt, u: BigInt| {
            let breaks = self.has("nsw") && signed(&s, self.result) != s
                || self.has("nuw") && unsigned(&u, self.result) != u;
            (!breaks).then_some(u)
        };
        Ok(Some(match (&*self.name, self.number) {
            ("addi", _) => return Ok(kept(sa + sb, a + b)),
            ("subi", _) => return Ok(kept(sa - sb, a - b)),
            ("muli", _) => return Ok(kept(sa * sb, a * b)),
            ("trunci", _) => return Ok(kept(sa.clone(), a.clone())),
            ("shli", _) => return Ok(shift.and_then(|by| kept(sa << by, a << by))),
            ("shrui" | "shrsi", _) => {
                let shift = shift.filter(|&by| !self.has("exact") || (a >> by) << by == *a);
                return Ok(shift.map(|by| if self.name == "shrsi" { sa } else { a } >> by));
            }
            ("andi", _) => a & b,
            ("ori", _) => a | b,
            ("xori", _) => a ^ b,
            ("maxsi", _) => sa.max(sb).clone(),
            ("minsi", _) => sa.min(sb).clone(),
            ("maxui", _) => a.max(b).clone(),
            ("minui", _) => a.min(b).clone(),
            ("addui_extended", number) => (a + b) >> (width * number as u32),
            ("mului_extended", number) => (a * b) >> (width * number as u32),
            ("mulsi_extended", number) => (sa * sb) >> (width * number as u32),
            ("absi", _) => sa.magnitude().clone().into(),
            ("ctpop", _) => a.magnitude().count_ones().into(),
            ("ctlz", _) => (u64::from(width) - a.bits()).into(),
            ("cttz", _) => a.trailing_zeros().unwrap_or(width.into()).into(),
            ("extsi" | "index_cast", _) => sa.clone(),
            ("extui" | "index_castui" | "bitcast", _) => a.clone(),
            ("cmpi", _) => {
                let predicate = integer::PREDICATES[self.variant];
                let order = if predicate.starts_with('s') { sa.cmp(sb) } else { a.cmp(b) };
                float::relation(predicate.trim_start_matches(['s', 'u']))(order).into()
            }
            ("sitofp", _) => return Ok(self.to_float(sa)),
            ("uitofp", _) => return Ok(self.to_float(a)),
            ("fptosi", _) => {
                return Ok(self.truncated(a).filter(|it| signed(it, self.result) == *it));
            }
            ("fptoui", _) => {
                return Ok(self.truncated(a).filter(|it| unsigned(it, self.result) == *it));
            }
            (name, _) if integer::divides(name) && name.ends_with("si") => {
                return self.divide(sa, sb);
            }
            (name, _) if integer::divides(name) => return self.divide(a, b),
            (name, _) => {
                return Err(Fault::unsupported(format_args!(
                    "`{name}` on integers of over 64 bits"
                )));
            }
        }))
    }

    fn has(&self, flag: &str) -> bool {
        self.flags.split(',').any(|word| word.trim() == flag)
    }

    fn divide(&self, a: &BigInt, b: &BigInt) -> Result<Option<BigInt>> {
        if b.sign() == Sign::NoSign {
            return Err(Fault::undefined("division by zero"));
        }
        let (quotient, rest) = (a / b, a % b);
        let side = rest.sign() * b.sign();
        let result = match &self.name[..3] {
            "rem" => rest,
            "flo" if side == Sign::Minus => quotient - 1,
            "cei" if side == Sign::Plus => quotient + 1,
            _ => quotient,
        };
        if self.name.ends_with("si") && signed(&result, self.result) != result {
            return Err(Fault::undefined("signed division overflows"));
        }
        Ok((!self.has("exact") || side == Sign::NoSign).then_some(result))
    }

    fn to_float(&self, value: &BigInt) -> Option<BigInt> {
        // Bits that are far below the result's last place only matter as being zero or not.
        let (format, dropped) = (self.format?, value.bits().saturating_sub(64));
        let sticky = u64::from(value.trailing_zeros().is_some_and(|zeros| zeros < dropped));
        let top = u64::try_from(value.magnitude() >> dropped).ok()? | sticky;
        let rounded = format.decode(format.encode_integer(top.into())?);
        let size = libm::ldexp(rounded, dropped.min(4096) as i32);
        format.encode(if value.sign() == Sign::Minus { -size } else { size }).map(BigInt::from)
    }

    fn truncated(&self, bits: &BigInt) -> Option<BigInt> {
        let value =
            Some(self.format?.decode(u64::try_from(bits).ok()?)).filter(|it| it.is_finite())?;
        let (fraction, exponent) = libm::frexp(value.trunc());
        Some((BigInt::from(libm::ldexp(fraction, 53) as i64) << exponent) >> 53)
    }
}
