//! Kind, extents, strides and quantization.

use smallvec::{SmallVec, smallvec};

use crate::error::{ensure, same_kind};
use crate::{ElementKind, Error, Quantization, Result};

/// Extents or coordinates. Up to six need no allocation.
pub type Shape = SmallVec<[usize; 6]>;

/// Distances between neighbours along each axis, in elements.
pub type Strides = SmallVec<[isize; 6]>;

/// A tensor's kind, extents, strides and quantization. Every size it reports fits in an `isize`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TensorType {
    kind: ElementKind,
    quantization: Option<Quantization>,
    shape: Shape,
    strides: Strides,
}

impl TensorType {
    /// A dense row-major type of a kind that isn't quantized.
    pub fn new(kind: ElementKind, shape: &[usize]) -> Result<Self> {
        Self::from_parts(kind, None, shape, None)
    }

    /// A type with any element strides, zero and negative ones too.
    pub fn strided(kind: ElementKind, shape: &[usize], strides: &[isize]) -> Result<Self> {
        Self::from_parts(kind, None, shape, Some(strides))
    }

    /// A dense row-major type of a quantized kind.
    pub fn quantized(kind: ElementKind, shape: &[usize], scale: f32, offset: i32) -> Result<Self> {
        Self::from_parts(kind, Some(Quantization::new(scale, offset)?), shape, None)
    }

    /// Any type. Omitted strides mean row-major.
    pub fn from_parts(
        kind: ElementKind,
        quantization: Option<Quantization>,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Result<Self> {
        let overflow = || Error::Overflow { kind, shape: shape.to_vec() };
        let strides = match strides {
            Some(strides) => Strides::from_slice(strides),
            None => aligned_strides(shape, |_| 1).ok_or_else(overflow)?,
        };
        let rank = shape.len();
        ensure!(strides.len() == rank, "{rank} strides", "{strides:?}");
        let ty = Self { kind, quantization, shape: Shape::from_slice(shape), strides };
        ty.check_kind()?;
        ty.largest_count().and_then(|count| kind.bytes_for(count)).ok_or_else(overflow)?;
        Ok(ty)
    }

    pub(crate) fn require_count(&self, found: usize) -> Result<()> {
        let (count, shape) = (self.len(), self.shape());
        ensure!(count == found, "{count} elements for shape {shape:?}", "{found}");
        Ok(())
    }

    fn check_kind(&self) -> Result<()> {
        let (kind, shape) = (self.kind, self.shape());
        if kind.is_quantized() {
            ensure!(self.quantization.is_some(), "a scale and an offset for {kind}", "none");
        } else {
            ensure!(self.quantization.is_none(), "a quantized kind", "{kind}");
        }
        let trailer = kind.trailer_size();
        ensure!(
            trailer == 0 || matches!(shape, [_, columns] if *columns > trailer),
            "rank 2 and more than {trailer} columns for {kind}",
            "shape {shape:?}"
        );
        ensure!(
            !kind.is_fp4() || shape.last().is_some_and(|extent| extent % 2 == 0),
            "an even last extent for {kind}",
            "shape {shape:?}"
        );
        Ok(())
    }

    /// The largest of the element count, padded size and span, unless one overflows.
    fn largest_count(&self) -> Option<usize> {
        if self.is_empty() {
            return Some(0);
        }
        let (mut count, mut padded, mut span) = (1usize, 1usize, 1usize);
        for (extent, stride) in self.axes() {
            count = count.checked_mul(extent)?;
            padded = padded.max(extent.checked_mul(stride.unsigned_abs())?);
            span = span.checked_add((extent - 1) * stride.unsigned_abs())?;
        }
        Some(count.max(padded).max(span))
    }

    /// The same elements under another shape, dense.
    pub fn with_shape(&self, shape: &[usize]) -> Result<Self> {
        Self::from_parts(self.kind, self.quantization, shape, None)
    }

    /// The same elements under another shape and strides.
    pub fn with_layout(&self, shape: &[usize], strides: &[isize]) -> Result<Self> {
        Self::from_parts(self.kind, self.quantization, shape, Some(strides))
    }

    /// The same elements under the shape and strides of `other`.
    pub fn with_layout_of(&self, other: &Self) -> Result<Self> {
        self.with_layout(&other.shape, &other.strides)
    }

    /// The same elements and shape, each stride padded to a multiple of its alignment in bytes.
    /// An alignment of 1 means none, and the last one must be 1.
    pub fn with_alignments(&self, alignments: &[usize]) -> Result<Self> {
        let (rank, kind) = (self.rank(), self.kind);
        ensure!(
            alignments.len() == rank && alignments.last().is_none_or(|&last| last == 1),
            "{rank} alignments that end in 1",
            "{alignments:?}"
        );
        let size = kind.size();
        ensure!(
            alignments.iter().all(|&bytes| bytes == 1 || bytes > 0 && bytes % size == 0),
            "alignments of 1 or a multiple of {size} bytes",
            "{alignments:?}"
        );
        let multiple = |axis: usize| match alignments[axis] {
            1 => 1,
            bytes if kind.is_sub_byte() => bytes.saturating_mul(2),
            bytes => bytes / size,
        };
        let strides = aligned_strides(&self.shape, multiple)
            .ok_or_else(|| Error::Overflow { kind, shape: self.shape.to_vec() })?;
        self.with_layout(&self.shape, &strides)
    }

    /// The same elements and shape, dense.
    pub fn dense(&self) -> Result<Self> {
        self.with_shape(&self.shape)
    }

    /// What each element is.
    pub fn kind(&self) -> ElementKind {
        self.kind
    }

    /// The scale and offset of a quantized kind.
    pub fn quantization(&self) -> Option<Quantization> {
        self.quantization
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The stride of each axis, in elements.
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The extent of one axis.
    pub fn extent(&self, axis: usize) -> Result<usize> {
        self.shape.get(axis).copied().ok_or(Error::Axis { axis, rank: self.rank() })
    }

    /// The number of elements, without padding.
    pub fn len(&self) -> usize {
        if self.is_empty() { 0 } else { self.shape.iter().product() }
    }

    /// Whether an extent is zero.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    /// The number of elements with padding: the largest extent times its stride.
    pub fn padded_len(&self) -> usize {
        if self.is_empty() {
            return 0;
        }
        self.axes().map(|(extent, stride)| extent * stride.unsigned_abs()).fold(1, usize::max)
    }

    /// The number of positions from the lowest element to the highest.
    pub fn span(&self) -> usize {
        if self.is_empty() {
            return 0;
        }
        1 + self.axes().map(|(extent, stride)| (extent - 1) * stride.unsigned_abs()).sum::<usize>()
    }

    /// The bytes that a tensor of this type allocates: its padded size or span, whichever is more.
    pub fn size_in_bytes(&self) -> usize {
        self.bytes_for(self.padded_len().max(self.span()))
    }

    /// The bytes that a borrowed buffer must have.
    pub fn span_in_bytes(&self) -> usize {
        self.bytes_for(self.span())
    }

    /// The bytes of the elements alone, packed.
    pub fn dense_size_in_bytes(&self) -> usize {
        self.bytes_for(self.len())
    }

    fn bytes_for(&self, count: usize) -> usize {
        self.kind.bytes_for(count).expect("sizes are checked when a type is made")
    }

    /// Whether the elements lie in row-major order without gaps.
    pub fn is_contiguous(&self) -> bool {
        let mut expected = 1usize;
        for (extent, stride) in self.axes().rev() {
            if extent == 0 {
                return true;
            }
            if extent != 1 && usize::try_from(stride) != Ok(expected) {
                return false;
            }
            expected = expected.saturating_mul(extent);
        }
        true
    }

    /// Whether `index` names an element. Missing trailing coordinates are 0.
    pub fn contains(&self, index: &[usize]) -> bool {
        index.len() <= self.rank()
            && !self.is_empty()
            && index.iter().zip(&self.shape).all(|(coordinate, extent)| coordinate < extent)
    }

    /// How many elements after element zero the one at `index` lies.
    pub fn position(&self, index: &[usize]) -> Result<isize> {
        if !self.contains(index) {
            return Err(Error::Index { index: index.to_vec(), shape: self.shape.to_vec() });
        }
        Ok(index.iter().zip(&self.strides).map(|(&at, stride)| at as isize * stride).sum())
    }

    /// The coordinates of the element with this number in row-major order.
    pub fn coordinates(&self, mut number: usize) -> Result<Shape> {
        let len = self.len();
        ensure!(number < len, "an element number below {len}", "{number}");
        let mut index = self.shape.clone();
        for coordinate in index.iter_mut().rev() {
            (*coordinate, number) = (number % *coordinate, number / *coordinate);
        }
        Ok(index)
    }

    /// Equality of kind, quantization and shape.
    pub fn eq_ignoring_strides(&self, other: &Self) -> bool {
        self.same_elements(other) && self.shape == other.shape
    }

    /// Equality of kind, quantization and rank.
    pub fn eq_ignoring_extents(&self, other: &Self) -> bool {
        self.same_elements(other) && self.rank() == other.rank()
    }

    pub(crate) fn require_same_elements(&self, found: &Self) -> Result<()> {
        same_kind(self.kind, found.kind)?;
        if let (Some(ours), Some(theirs)) = (self.quantization, found.quantization) {
            ensure!(ours == theirs, "{ours}", "{theirs}");
        }
        Ok(())
    }

    /// Whether the element with this row-major number is a byte of a fused row's scale or offset.
    pub(crate) fn is_trailer(&self, number: usize) -> bool {
        self.kind.is_fused() && number % self.shape[1] >= self.shape[1] - self.kind.trailer_size()
    }

    fn same_elements(&self, other: &Self) -> bool {
        self.kind == other.kind && self.quantization == other.quantization
    }

    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> {
        self.shape.iter().zip(&self.strides).map(|(&extent, &stride)| (extent, stride))
    }

    /// How many elements after the lowest one element zero lies.
    pub(crate) fn origin(&self) -> usize {
        if self.is_empty() {
            return 0;
        }
        let backwards = self.axes().filter(|&(_, stride)| stride < 0);
        backwards.map(|(extent, stride)| (extent - 1) * stride.unsigned_abs()).sum()
    }

    /// Proves that no two indices share a position: each axis steps over all that have smaller
    /// strides. Every slice and permutation of a dense or padded layout passes.
    pub(crate) fn require_no_overlap(&self) -> Result<()> {
        if self.is_empty() || self.is_contiguous() {
            return Ok(());
        }
        let mut axes: SmallVec<[_; 6]> = self.axes().filter(|&(extent, _)| extent > 1).collect();
        axes.sort_unstable_by_key(|(_, stride)| stride.unsigned_abs());
        let mut reach = 0;
        for (extent, stride) in axes {
            ensure!(
                stride.unsigned_abs() > reach,
                "writable elements that can't overlap",
                "shape {:?} with strides {:?}",
                self.shape,
                self.strides
            );
            reach += (extent - 1) * stride.unsigned_abs();
        }
        Ok(())
    }
}

/// Row-major strides, each rounded up to a `multiple` of elements.
fn aligned_strides(shape: &[usize], multiple: impl Fn(usize) -> usize) -> Option<Strides> {
    let mut strides: Strides = smallvec![1; shape.len()];
    for axis in (1..shape.len()).rev() {
        let inner = shape[axis].checked_mul(strides[axis].unsigned_abs())?;
        strides[axis - 1] = inner.checked_next_multiple_of(multiple(axis - 1))?.try_into().ok()?;
    }
    Some(strides)
}
