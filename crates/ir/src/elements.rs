//! The contents of tensor and vector constants.

use std::borrow::Cow;

use crate::{Attribute, Type, resource};

/// The elements of a `dense` or `dense_resource` attribute, as bit patterns in row-major order.
#[derive(Clone, Debug)]
pub struct Elements<'c> {
    /// Little-endian elements of `width` bytes each; just one for a splat.
    bytes: Cow<'c, [u8]>,
    width: usize,
    len: usize,
}

impl<'c> Elements<'c> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether one stored element stands for all.
    pub fn is_splat(&self) -> bool {
        self.bytes.len() == self.width
    }

    /// The bits of one element, zero-extended.
    #[track_caller]
    pub fn bits(&self, index: usize) -> u64 {
        assert!(index < self.len, "element {index} of {} does not exist", self.len);
        let start = if self.is_splat() { 0 } else { index * self.width };
        let mut word = [0; 8];
        word[..self.width].copy_from_slice(&self.bytes[start..start + self.width]);
        u64::from_le_bytes(word)
    }

    /// The stored elements, little-endian, each in whole bytes.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

impl<'c> Attribute<'c> {
    /// A `dense` constant of a static type from bit patterns: one per element, or one for all.
    #[track_caller]
    pub fn dense(ty: Type<'c>, elements: &[u64]) -> Self {
        let (len, bits) = dense_size(ty).expect("a static shape of numbers of at most 64 bits");
        assert!(elements.len() == len || elements.len() == 1, "one value per element, or one");
        let mask = u64::MAX >> (64 - bits);
        let bytes: Vec<u8> = match (bits, elements) {
            _ if len == 0 => Vec::new(),
            (1, [splat]) => vec![if splat & 1 == 1 { 0xff } else { 0 }],
            (1, _) => elements.chunks(8).map(pack_bits).collect(),
            _ => elements
                .iter()
                .flat_map(|element| {
                    (element & mask).to_le_bytes().into_iter().take(bits.div_ceil(8))
                })
                .collect(),
        };
        let raw =
            mlir!(mlirDenseElementsAttrRawBufferGet(ty.raw, bytes.len(), bytes.as_ptr().cast()));
        Self::non_null(raw).expect("the buffer has the type's size")
    }

    /// A `dense` constant of `complex<f32>` as one of `ty`, which has as many elements of 64 bits.
    pub fn with_same_bits(self, ty: Type<'c>) -> Option<Self> {
        let (own, (len, bits)) = (self.ty()?, dense_size(ty)?);
        let fits = bits == 64
            && own.element().complex_part()?.bits() == Some(32)
            && own.element_count() == ty.element_count();
        if mlir!(mlirAttributeIsADenseResourceElements(self.raw)) && fits {
            let words: Vec<_> = resource::blob(self)?
                .as_chunks()
                .0
                .iter()
                .map(|&word| u64::from_le_bytes(word))
                .collect();
            return (words.len() == len).then(|| Self::dense(ty, &words));
        } else if !fits || !mlir!(mlirAttributeIsADenseElements(self.raw)) {
            return None;
        }
        let stored = if mlir!(mlirDenseElementsAttrIsSplat(self.raw)) { len.min(1) } else { len };
        let data = mlir!(mlirDenseElementsAttrGetRawData(self.raw));
        Self::non_null(mlir!(mlirDenseElementsAttrRawBufferGet(ty.raw, stored * 8, data)))
    }

    /// A `dense` constant of a static type whose elements are all `element`.
    #[track_caller]
    pub fn splat(ty: Type<'c>, element: Self) -> Self {
        assert!(element.ty() == Some(ty.element()), "the element has another type");
        Self::dense(ty, &[element.to_bits().expect("the element is a number")])
    }

    /// The integer or float of type `ty` that has these bits.
    #[track_caller]
    pub fn from_bits(ty: Type<'c>, bits: u64) -> Self {
        Self::dense(Type::tensor(&[], ty, None), &[bits])
            .as_splat()
            .expect("one element is a splat")
    }

    /// The bits of an integer or float of at most 64 bits, zero-extended.
    pub fn to_bits(self) -> Option<u64> {
        let ty = self.ty()?;
        let bits = ty.bits().filter(|bits| (1..=64).contains(bits))?;
        if let Some(value) = self.as_int() {
            return Some(value as u64 & (u64::MAX >> (64 - bits)));
        }
        self.as_float()?;
        let tensor = Type::tensor(&[], ty, None);
        Some(
            Self::wrap(mlir!(mlirDenseElementsAttrSplatGet(tensor.raw, self.raw)))
                .elements()?
                .bits(0),
        )
    }

    /// A `dense` constant of a static type from one attribute per element: an integer, a float,
    /// or `[real, imaginary]`. `None` if they don't fit the type.
    pub fn dense_of(ty: Type<'c>, elements: &[Self]) -> Option<Self> {
        let is_a = |number: Self, ty| number.is_number() && number.ty() == Some(ty);
        let fits = |element: &Self| match (ty.element().complex_part(), element.as_array()) {
            (Some(part), Some(pair)) => pair.len() == 2 && pair.iter().all(|&n| is_a(n, part)),
            _ => is_a(*element, ty.element()),
        };
        let is_sized = ty.element_count() == Some(elements.len() as i64) && !elements.is_empty();
        let raw: Vec<_> = elements.iter().map(|element| element.raw).collect();
        (ty.is_tensor() && is_sized && elements.iter().all(fits)).then(|| {
            Self::wrap(mlir!(mlirDenseElementsAttrGet(ty.raw, raw.len() as isize, raw.as_ptr())))
        })
    }

    /// One element of a `dense` or `sparse` constant, in the form that [`Attribute::dense_of`]
    /// takes. `None` if the position is out of bounds.
    pub fn element(self, position: &[i64]) -> Option<Self> {
        let is_listed = mlir!(mlirAttributeIsADenseElements(self.raw))
            || mlir!(mlirAttributeIsASparseElements(self.raw));
        let ty = self.ty().filter(|_| is_listed)?;
        let (shape, number) = (ty.static_shape()?, ty.element());
        let number = number.complex_part().unwrap_or(number);
        let is_inside = shape.len() == position.len()
            && position.iter().zip(shape).all(|(at, extent)| (0..extent).contains(at));
        let mut position: Vec<u64> = position.iter().map(|&at| at as u64).collect();
        let (rank, position) = (position.len() as isize, position.as_mut_ptr());
        (is_inside && (number.is_int_or_index() || number.is_float()))
            .then(|| Self::wrap(mlir!(mlirElementsAttrGetValue(self.raw, rank, position))))
    }

    fn is_number(self) -> bool {
        mlir!(mlirAttributeIsAInteger(self.raw)) || mlir!(mlirAttributeIsAFloat(self.raw))
    }

    /// The one element of a `dense` constant whose elements are all the same.
    pub fn as_splat(self) -> Option<Self> {
        (self.is_dense() && mlir!(mlirDenseElementsAttrIsSplat(self.raw)))
            .then(|| Self::wrap(mlir!(mlirDenseElementsAttrGetSplatValue(self.raw))))
    }

    /// Whether it is a `dense` constant of integers or floats, whose elements are cheap to read.
    pub fn is_dense(self) -> bool {
        mlir!(mlirAttributeIsADenseIntElements(self.raw))
            || mlir!(mlirAttributeIsADenseFPElements(self.raw))
    }

    /// The elements of a `dense` constant, or a copy of those of a `dense_resource`.
    ///
    /// `None` also for elements of more than 64 bits, and for a resource whose data is missing or
    /// has the wrong size.
    pub fn elements(self) -> Option<Elements<'c>> {
        let (len, bits) = dense_size(self.ty()?)?;
        let width = bits.div_ceil(8);
        if mlir!(mlirAttributeIsADenseResourceElements(self.raw)) {
            let blob =
                resource::blob(self).filter(|blob| Some(blob.len()) == len.checked_mul(width))?;
            return Some(Elements { bytes: blob.into(), width, len });
        }
        if !self.is_dense() {
            return None;
        }
        if len == 0 {
            return Some(Elements { bytes: Cow::Borrowed(&[]), width, len });
        }
        let stored = if mlir!(mlirDenseElementsAttrIsSplat(self.raw)) { 1 } else { len };
        let size = if bits == 1 { stored.div_ceil(8) } else { stored * width };
        let data = mlir!(mlirDenseElementsAttrGetRawData(self.raw));
        // SAFETY: MLIR stores `stored` elements of `width` bytes, or of one bit, until the context
        // is dropped.
        let raw: &'c [u8] = unsafe { std::slice::from_raw_parts(data.cast(), size) };
        let bytes = match bits {
            1 => (0..stored).map(|index| raw[index / 8] >> (index % 8) & 1).collect(),
            _ => Cow::Borrowed(raw),
        };
        Some(Elements { bytes, width, len })
    }
}

impl Type<'_> {
    /// The type of the real and imaginary part, if it is a complex number.
    pub fn complex_part(self) -> Option<Self> {
        mlir!(mlirTypeIsAComplex(self.raw))
            .then(|| Type::wrap(mlir!(mlirComplexTypeGetElementType(self.raw))))
    }
}

/// The number of elements and the bits in each.
fn dense_size(ty: Type<'_>) -> Option<(usize, usize)> {
    let bits = ty.element().bits().filter(|bits| (1..=64).contains(bits))?;
    Some((usize::try_from(ty.element_count()?).ok()?, bits as usize))
}

fn pack_bits(elements: &[u64]) -> u8 {
    elements.iter().enumerate().map(|(bit, element)| ((element & 1) as u8) << bit).sum()
}
