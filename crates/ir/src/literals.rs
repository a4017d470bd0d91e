//! Keeps large hexadecimal literals away from MLIR's parser, which would hold their text and two
//! copies of their data.
//!
//! Each is cut from the text, and decoded once the rest is parsed. Whatever only looks like a
//! literal is found out then, because no op has it as an attribute. In that case, as after any
//! error, the caller parses the source as it is, and so errors are MLIR's own.

use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hasher, RandomState};
use std::ops::Range;
use std::sync::Arc;

use hex_simd::AsOut;
use memchr::memmem;
use rustc_hash::{FxHashMap, FxHasher};

use crate::{Attribute, Context, Module, Source, Type, resource};

/// Shorter literals are left to MLIR. A longer one has too many elements to be folded.
const MAX_PARSED_BYTES: usize = 32 << 10;
/// So much is decoded at a time, for its text to stay in the cache.
const BLOCK_BYTES: usize = 64 << 10;

const DENSE: &[u8] = b"dense<";
const PREFIX: &[u8] = b"\"0x";
/// The data of a resource starts with its alignment.
const ALIGNMENT_DIGITS: usize = 8;

/// Memory for the data of a constant.
pub trait Storage: AsRef<[u8]> + AsMut<[u8]> + std::any::Any + Send + Sync {}

impl<T: AsRef<[u8]> + AsMut<[u8]> + std::any::Any + Send + Sync> Storage for T {}

/// Gives memory of a size, if there is enough.
pub(crate) type Allocate<'a> = &'a dyn Fn(usize) -> Option<Box<dyn Storage>>;

/// The literals that were cut from a text.
pub(crate) struct Literals<'s> {
    source: &'s Source,
    cuts: Vec<Cut>,
    /// Marks what stands in for them, so that nothing in the text can be taken for that.
    nonce: u64,
}

pub(crate) struct Cut {
    /// Where the digits of the data lie in the source.
    digits: Range<usize>,
    is_resource: bool,
    /// The line and column of the shorter text just after the cut.
    pub end: (u32, u32),
    /// How much further along its line that place is in the source.
    pub shift: usize,
}

impl<'s> Literals<'s> {
    /// The large literals of `source`, if it has any, and its text without them.
    pub fn cut(source: &'s Source) -> Option<(Self, Vec<u8>)> {
        let mut this = Self { source, cuts: Vec::new(), nonce: RandomState::new().hash_one(0) };
        let (mut text, mut copied) = (Vec::new(), 0);
        let (mut line, mut line_start, mut shift) = (1, 0, 0);
        for string in long_strings(source)? {
            let is_hex = *source.read(string.start..string.start + PREFIX.len()).ok()? == *PREFIX;
            if !is_hex || string.start < copied {
                continue;
            }
            let gap = text.len();
            text.extend(&*source.read(copied..string.start).ok()?);
            copied = string.start;
            for at in memchr::memchr_iter(b'\n', &text[gap..]) {
                (line, line_start, shift) = (line + 1, gap + at + 1, 0);
            }
            if memmem::find(&text[line_start.max(gap)..], b"//").is_some() {
                continue;
            }

            let (uncut_length, is_resource) = (text.len() + string.len(), !text.ends_with(DENSE));
            let mut digits = string.start + PREFIX.len()..string.end - 1;
            if is_resource {
                digits.start += ALIGNMENT_DIGITS;
                text.extend(&*source.read(string.start..digits.start).ok()?);
                text.extend(format!("{:016x}{:016x}\"", this.nonce, this.cuts.len()).bytes());
            } else {
                text.truncate(text.len() - DENSE.len());
                text.extend(format!("{}{}", this.placeholder(), this.cuts.len()).bytes());
            }
            copied = string.end;
            shift += uncut_length - text.len();
            let end = (u32::try_from(line).ok()?, u32::try_from(text.len() - line_start + 1).ok()?);
            this.cuts.push(Cut { digits, is_resource, end, shift });
        }
        if this.cuts.is_empty() {
            return None;
        }
        text.extend(&*source.read(copied..source.size()).ok()?);
        Some((this, text))
    }

    /// In the order of the text.
    pub fn cuts(&self) -> &[Cut] {
        &self.cuts
    }

    /// Gives the literals back to the module that was parsed without them. `None` if one is
    /// invalid, or is no attribute of an op.
    pub fn restore(&self, module: &Module, allocate: Allocate<'_>) -> Option<()> {
        let (mut uses, mut is_used) = (Vec::new(), vec![false; self.cuts.len()]);
        for op in module.op().descendants() {
            for (name, attribute) in op.attributes() {
                if let Some(number) = self.number_of(attribute) {
                    // A name that is not UTF-8 can't be given back to MLIR.
                    op.attribute(name).filter(|&found| found == attribute)?;
                    *is_used.get_mut(number)? = true;
                    uses.push((op, name, number, attribute.ty()?));
                }
            }
        }
        if is_used.contains(&false) {
            return None;
        }
        let (data, mut made) = (self.decode_all(allocate)?, FxHashMap::default());
        for (op, name, number, ty) in uses {
            let (data, is_resource) = (&data[number], self.cuts[number].is_resource);
            // The verifiers of other ops may ask for a `dense` attribute, and read it.
            let is_constant = matches!(op.name(), "arith.constant" | "tosa.const");
            let key = (Arc::as_ptr(data).cast::<()>(), ty, is_resource, is_constant);
            let attribute = match made.get(&key) {
                Some(&attribute) => attribute,
                None => attribute(module.context(), ty, data, is_resource, is_constant)?,
            };
            made.insert(key, attribute);
            op.set_attribute(name, attribute);
        }
        Some(())
    }

    /// How a `dense` literal's stand-in is spelled, up to its number.
    fn placeholder(&self) -> String {
        format!("dense_resource<kerf_{:016x}_", self.nonce)
    }

    /// The literal that an attribute stands in for.
    fn number_of(&self, attribute: Attribute<'_>) -> Option<usize> {
        if !mlir!(mlirAttributeIsADenseResourceElements(attribute.raw)) {
            return None;
        }
        if let Some(rest) = attribute.to_string().strip_prefix(&self.placeholder()) {
            return rest.split('>').next()?.parse().ok();
        }
        let blob = resource::blob(attribute)?;
        let number = blob.strip_prefix(&self.nonce.to_be_bytes())?.try_into().ok()?;
        usize::try_from(u64::from_be_bytes(number)).ok()
    }

    /// The data of each literal. Equal ones share it, as MLIR's attributes do.
    fn decode_all(&self, allocate: Allocate<'_>) -> Option<Vec<Arc<dyn Storage>>> {
        let mut seen = FxHashMap::default();
        let decode = |cut: &Cut| {
            let (data, hash) = self.decode(cut.digits.clone(), allocate)?;
            Some(match seen.entry(hash) {
                Entry::Vacant(first) => first.insert(data).clone(),
                Entry::Occupied(like) if bytes(like.get()) == bytes(&data) => like.get().clone(),
                Entry::Occupied(_) => data,
            })
        };
        self.cuts.iter().map(decode).collect()
    }

    /// Also gives a hash of the data.
    fn decode(
        &self,
        digits: Range<usize>,
        allocate: Allocate<'_>,
    ) -> Option<(Arc<dyn Storage>, u64)> {
        let size = digits.len().is_multiple_of(2).then_some(digits.len() / 2)?;
        let (mut data, mut hasher) = (allocate(size)?, FxHasher::default());
        let blocks = (*data).as_mut().get_mut(..size)?.chunks_mut(BLOCK_BYTES);
        for (block, start) in blocks.zip(digits.step_by(2 * BLOCK_BYTES)) {
            let text = self.source.read(start..start + 2 * block.len()).ok()?;
            hasher.write(hex_simd::decode(&text, block.as_out()).ok()?);
        }
        Some((data.into(), hasher.finish()))
    }
}

/// Each stretch from one quote to the next, both included, that could hold a large literal.
fn long_strings(source: &Source) -> Option<Vec<Range<usize>>> {
    let shortest = PREFIX.len() + ALIGNMENT_DIGITS + 2 * MAX_PARSED_BYTES;
    let (mut strings, mut last) = (Vec::new(), None);
    let scanned = source.scan(0..source.size(), |offset, block| {
        for quote in memchr::memchr_iter(b'"', block).map(|at| offset + at) {
            let start = last.replace(quote).filter(|start| quote - start > shortest);
            strings.extend(start.map(|start| start..quote + 1));
        }
        Ok(())
    });
    scanned.ok().map(|()| strings)
}

pub(crate) fn bytes(data: &Arc<dyn Storage>) -> &[u8] {
    (**data).as_ref()
}

/// A resource that borrows `data`, where that means what the literal does. Otherwise the `dense`
/// attribute that MLIR's parser would make, unless it would refuse to.
fn attribute<'c>(
    context: &'c Context,
    ty: Type<'c>,
    data: &Arc<dyn Storage>,
    is_resource: bool,
    is_constant: bool,
) -> Option<Attribute<'c>> {
    if is_resource {
        return Some(resource::borrowing(context, ty, data));
    }
    let (all, count) = (bytes(data), usize::try_from(ty.element_count()?).ok()?);
    let bits = ty.element().bits().filter(|bits| (1..=64).contains(bits))?;
    let width = bits as usize / 8;
    let is_plain = matches!(bits, 8 | 16 | 32 | 64) && count.checked_mul(width) == Some(all.len());
    let is_splat = || all[width..] == all[..all.len() - width];
    if is_constant && ty.is_tensor() && is_plain && !is_splat() {
        return Some(resource::borrowing(context, ty, data));
    }
    if bits == 1 && all.len() == count {
        let bits: Vec<_> = all.iter().map(|&byte| u64::from(byte != 0)).collect();
        return Some(Attribute::dense(ty, &bits));
    }
    let raw = mlir!(mlirDenseElementsAttrRawBufferGet(ty.raw, all.len(), all.as_ptr().cast()));
    Attribute::non_null(raw)
}
