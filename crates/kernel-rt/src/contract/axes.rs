//! Several loops that act as one index.

use std::ops::{Deref, DerefMut, Range};

/// Which stride of an [`Axis`]: that of the operand with the rows,
pub const A: usize = 0;
/// of the operand with the columns,
pub const B: usize = 1;
/// or of the result.
pub const OUT: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Axis {
    pub extent: usize,
    pub strides: [isize; 3],
}

impl Axis {
    /// The one loop that visits what `self` nested inside `outer` does.
    fn merged_into(self, outer: Self) -> Option<Self> {
        let spans = self.strides.map(|stride| stride.checked_mul(self.extent as isize));
        let extent = self.extent.checked_mul(outer.extent)?;
        (spans == outer.strides.map(Some)).then_some(Self { extent, ..self })
    }
}

/// Loops, innermost first, whose iterations are numbered consecutively.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Axes {
    len: usize,
    axes: [Axis; 10],
}

impl Deref for Axes {
    type Target = [Axis];

    fn deref(&self) -> &[Axis] {
        &self.axes[..self.len]
    }
}

impl DerefMut for Axes {
    fn deref_mut(&mut self) -> &mut [Axis] {
        &mut self.axes[..self.len]
    }
}

impl Axes {
    /// Adds `axis`, merged with any that it continues. Gives `None` if there is no room.
    pub fn insert(&mut self, axis: Axis) -> Option<()> {
        for index in 0..self.len {
            let other = self[index];
            if let Some(merged) = axis.merged_into(other).or_else(|| other.merged_into(axis)) {
                self.remove(index);
                return self.insert(merged);
            }
        }
        *self.axes.get_mut(self.len)? = axis;
        self.len += 1;
        Some(())
    }

    fn remove(&mut self, index: usize) {
        self[index..].rotate_left(1);
        self.len -= 1;
        self.axes[self.len] = Axis::default();
    }

    /// Keeps only `range` of the outermost loop, and returns the offsets at which that starts.
    pub fn narrow_outermost(&mut self, range: Range<usize>) -> [isize; 3] {
        self.last_mut().map_or([0; 3], |axis| {
            axis.extent = range.len();
            axis.strides.map(|stride| stride * range.start as isize)
        })
    }

    /// Puts the loops with the shortest steps through `operand` innermost, and those with none last.
    pub fn sort_for(&mut self, operand: usize) {
        let key = |axis: &Axis| axis.strides[operand].unsigned_abs().wrapping_sub(1);
        self.sort_by_key(key);
    }

    pub fn map_strides(&mut self, change: impl Fn([isize; 3]) -> [isize; 3]) {
        self.iter_mut().for_each(|axis| axis.strides = change(axis.strides));
    }

    /// The number of iterations.
    pub fn count(&self) -> usize {
        self.iter().fold(1, |count, axis| count.saturating_mul(axis.extent))
    }

    pub fn innermost(&self) -> Axis {
        self.first().copied().unwrap_or(Axis { extent: 1, strides: [0; 3] })
    }

    /// How many iterations in a row visit consecutive elements of `operand`.
    pub fn run_length(&self, operand: usize) -> usize {
        let mut length = 1;
        for axis in self.iter() {
            if axis.strides[operand] != length as isize {
                break;
            }
            length *= axis.extent;
        }
        length
    }

    /// The offsets of iteration `index` in both operands and the result.
    pub fn offsets(&self, mut index: usize) -> [isize; 3] {
        let mut offsets = [0; 3];
        for axis in self.iter() {
            // Division is slow, and never needed for the outermost loop.
            let (outer, position) = if index < axis.extent {
                (0, index)
            } else {
                (index / axis.extent, index % axis.extent)
            };
            offsets = std::array::from_fn(|i| offsets[i] + position as isize * axis.strides[i]);
            index = outer;
        }
        offsets
    }

    /// Appends the offsets in `operand` of the iterations in `range`.
    pub fn list_offsets(&self, operand: usize, range: Range<usize>, table: &mut Vec<isize>) {
        let Axis { extent, strides } = self.innermost();
        let mut index = range.start;
        while index < range.end {
            let length = (extent - index % extent).min(range.end - index);
            let mut next = self.offsets(index)[operand];
            table.extend((0..length).map(|_| {
                let offset = next;
                next = next.wrapping_add(strides[operand]);
                offset
            }));
            index += length;
        }
    }
}

/// Whether `offsets` are those of consecutive elements.
#[inline(always)]
pub fn is_run(offsets: &[isize]) -> bool {
    // Without an early exit this becomes vector code.
    let mut gaps = 0;
    for (step, offset) in offsets.iter().enumerate() {
        gaps |= (offset - step as isize) ^ offsets[0];
    }
    gaps == 0
}

/// `range` in consecutive parts of `length`, and the rest.
pub fn blocks(range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    let block =
        move |start: usize| (start < range.end).then(|| start..range.end.min(start + length));
    std::iter::successors(block(range.start), move |last| block(last.end))
}
