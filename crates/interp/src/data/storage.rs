//! How a value lies in memory, by the rules of LLVM on a 64-bit processor.

use kerf_ir::{Type, TypeKind};

use super::{Element, Extents, Format, shape};
use crate::fault::{Fault, Result};

/// The most numbers in one value that is no tensor or memref.
const MAX_NUMBERS: i64 = 1 << 28;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Storage {
    Number(Element),
    /// Lanes follow each other bit by bit.
    Vector(i64, Element),
    Array(i64, Box<Storage>),
    Struct {
        fields: Vec<Storage>,
        is_packed: bool,
    },
}

/// A part of an array or a struct.
pub(crate) struct Part<'s> {
    pub storage: &'s Storage,
    /// The bytes, and the numbers, that come before it.
    pub bytes: i64,
    pub numbers: i64,
}

impl Storage {
    /// A memref is stored as its descriptor, and a wide integer as words, the lowest first.
    pub fn of(ty: Type<'_>, vscale: i64) -> Result<Self> {
        let repeated = |count, element| Self::Array(count, Box::new(Self::Number(element)));
        let storage = match ty.kind() {
            TypeKind::Vector => {
                let (mut extents, lane) = (shape::scaled(ty, vscale), Element::of(ty)?);
                let row = Self::Vector(extents.pop().unwrap_or(1), lane);
                Some(extents.iter().rfold(row, |inner, &count| Self::Array(count, Box::new(inner))))
            }
            TypeKind::MemRef => {
                Some(repeated(ty.rank().map_or(2, |rank| 3 + 2 * rank as i64), Element::Int(64)))
            }
            TypeKind::Integer(bits @ 65.., _) => {
                Some(repeated(bits.div_ceil(64).into(), Element::Int(64)))
            }
            TypeKind::Tensor => None,
            _ => match (ty.complex_part(), Element::of(ty)) {
                (Some(part), _) => Some(repeated(2, Element::of(part)?)),
                (_, Ok(element)) => Some(Self::Number(element)),
                _ => Parser { rest: &ty.to_string(), vscale }.storage(),
            },
        };
        let storage = storage.filter(|storage| storage.numbers() <= MAX_NUMBERS);
        storage.ok_or_else(|| Fault::unsupported(format_args!("the type `{ty}`")))
    }

    /// How many numbers it holds.
    pub fn numbers(&self) -> i64 {
        match self {
            Self::Number(_) => 1,
            Self::Vector(lanes, _) => *lanes,
            Self::Array(count, inner) => count.saturating_mul(inner.numbers()),
            Self::Struct { fields, .. } => {
                fields.iter().map(Self::numbers).fold(0, i64::saturating_add)
            }
        }
    }

    /// The distance in bytes between neighbours in an array.
    pub fn size(&self) -> i64 {
        match self {
            Self::Number(element) => element.size() as i64,
            Self::Vector(lanes, lane) => {
                (*lanes as u64 * u64::from(lane.bits())).div_ceil(8).next_power_of_two() as i64
            }
            Self::Array(count, inner) => count.saturating_mul(inner.size()),
            Self::Struct { fields, .. } => {
                aligned(self.bytes_before(fields.len()), self.alignment())
            }
        }
    }

    fn alignment(&self) -> i64 {
        match self {
            Self::Array(_, inner) => inner.alignment(),
            Self::Struct { is_packed: true, .. } => 1,
            Self::Struct { fields, .. } => fields.iter().map(Self::alignment).fold(1, i64::max),
            _ => self.size(),
        }
    }

    /// Where a struct's field starts, or where its last one ends.
    fn bytes_before(&self, number: usize) -> i64 {
        let Self::Struct { fields, is_packed } = self else { return 0 };
        let start =
            |end, field: &Self| aligned(end, if *is_packed { 1 } else { field.alignment() });
        let end = fields[..number].iter().fold(0, |end, field| start(end, field) + field.size());
        fields.get(number).map_or(end, |field| start(end, field))
    }

    /// An array has a part of any number, as pointer arithmetic needs.
    pub fn part(&self, number: i64) -> Result<Part<'_>> {
        let missing = || Fault::unsupported("this index into an LLVM type");
        match self {
            Self::Array(_, storage) => {
                let [bytes, numbers] =
                    [storage.size(), storage.numbers()].map(|it| it.wrapping_mul(number));
                Ok(Part { storage, bytes, numbers })
            }
            Self::Struct { fields, .. } => {
                let storage = fields.get(number as usize).ok_or_else(missing)?;
                let numbers = fields[..number as usize].iter().map(Self::numbers).sum();
                Ok(Part { storage, bytes: self.bytes_before(number as usize), numbers })
            }
            _ => Err(missing()),
        }
    }

    /// Visits each number and each vector in order, with its first byte.
    pub fn each_leaf(
        &self,
        start: i64,
        visit: &mut impl FnMut(i64, &Self) -> Result<()>,
    ) -> Result<()> {
        let count = match self {
            Self::Array(count, _) => *count,
            Self::Struct { fields, .. } => fields.len() as i64,
            _ => return visit(start, self),
        };
        (0..count).try_for_each(|number| {
            let part = self.part(number)?;
            part.storage.each_leaf(start.saturating_add(part.bytes), visit)
        })
    }

    /// The extents and the number type of nested arrays and vectors. A struct has neither.
    pub fn as_grid(&self) -> Option<(Extents, Element)> {
        match self {
            Self::Number(element) => Some((Extents::new(), *element)),
            Self::Vector(lanes, lane) => Some((Extents::from_slice(&[*lanes]), *lane)),
            Self::Array(count, inner) => {
                let (mut extents, element) = inner.as_grid()?;
                extents.insert(0, *count);
                Some((extents, element))
            }
            Self::Struct { .. } => None,
        }
    }
}

fn aligned(bytes: i64, alignment: i64) -> i64 {
    (bytes as u64).next_multiple_of(alignment as u64) as i64
}

/// Reads LLVM's arrays and structs from their text, since the C API shows too little of them.
struct Parser<'t> {
    rest: &'t str,
    vscale: i64,
}

impl<'t> Parser<'t> {
    fn storage(&mut self) -> Option<Storage> {
        self.skip("!llvm.");
        let storage = if self.skip("array<") {
            Storage::Array(self.count()?, Box::new(self.storage()?))
        } else if self.skip("vector<") {
            let scale = if self.skip("[") { self.vscale } else { 1 };
            let (lanes, Storage::Number(lane)) = (self.count()?, self.storage()?) else {
                return None;
            };
            Storage::Vector(lanes * scale, lane)
        } else if self.skip("struct<") {
            self.fields()?
        } else {
            return self.number().map(Storage::Number);
        };
        self.skip(">").then_some(storage)
    }

    fn fields(&mut self) -> Option<Storage> {
        if self.skip("\"") {
            self.rest = self.rest.split_once("\",")?.1;
        }
        let (is_packed, mut fields) = (self.skip("packed"), Vec::new());
        self.skip("(").then_some(())?;
        while !self.skip(")") {
            fields.push(self.storage()?);
            self.skip(",");
        }
        Some(Storage::Struct { fields, is_packed })
    }

    fn number(&mut self) -> Option<Element> {
        match self.take_while(char::is_alphanumeric) {
            "ptr" => {
                if self.skip("<") {
                    self.rest = self.rest.split_once('>')?.1;
                }
                Some(Element::Int(64))
            }
            "f32" => Some(Element::Float(Format::F32)),
            "f64" => Some(Element::Float(Format::F64)),
            name => match name.strip_prefix('i') {
                Some(bits) => {
                    bits.parse().ok().filter(|bits| (1..=64).contains(bits)).map(Element::Int)
                }
                None => Format::named(name).map(Element::Float),
            },
        }
    }

    /// Such as `4 x` or `4]x`.
    fn count(&mut self) -> Option<i64> {
        let count = self.take_while(|digit| digit.is_ascii_digit()).parse().ok()?;
        self.skip("]");
        self.skip("x").then_some(count).filter(|&count| count <= MAX_NUMBERS)
    }

    fn take_while(&mut self, belongs: fn(char) -> bool) -> &'t str {
        let text = self.rest.trim_start();
        self.rest = text.trim_start_matches(belongs);
        &text[..text.len() - self.rest.len()]
    }

    fn skip(&mut self, word: &str) -> bool {
        self.rest.trim_start().strip_prefix(word).map(|rest| self.rest = rest).is_some()
    }
}
