//! Memrefs as a base, an offset, sizes and strides.

use kerf_dialect::prelude::*;
use kerf_dialect::{Size, Sizes};
use kerf_ir::{Builder, Layout, Shape, Type, Value};

/// Where the elements of a memref lie.
#[derive(Clone)]
pub(crate) struct Strided<'m> {
    pub base: Value<'m>,
    pub offset: Size<'m>,
    pub sizes: Sizes<'m>,
    pub strides: Sizes<'m>,
}

impl<'m> Strided<'m> {
    /// Takes a memref with a strided layout apart. Sizes and strides are constants where its type
    /// has them.
    pub fn of(builder: Builder<'m>, memref: Value<'m>) -> Self {
        let (shape, layout) =
            memref.ty().shape().zip(memref.ty().layout()).expect("the memref is strided");
        let parts = memref::NewMetadata { source: memref }.build(builder);
        let known = |extents: Shape, values: &[Value<'m>]| -> Sizes<'m> {
            extents
                .into_iter()
                .zip(values)
                .map(|(known, &value)| known.map_or(value.into(), Size::from))
                .collect()
        };
        Self {
            base: parts.base(),
            offset: parts.offset().into(),
            sizes: known(shape, &parts.sizes()),
            strides: known(layout.strides, &parts.strides()),
        }
    }

    /// The memref that it describes.
    pub fn build(&self, builder: Builder<'m>) -> Value<'m> {
        let known = |sizes: &[Size<'m>]| sizes.iter().map(|size| size.extent()).collect::<Shape>();
        let layout = Layout { offset: self.offset.extent(), strides: known(&self.strides) };
        let ty = Type::memref(&known(&self.sizes), self.base.ty().element(), Some(&layout));
        let (offsets, sizes, strides) = (&[self.offset], &self.sizes, &self.strides);
        memref::NewReinterpretCast { source: self.base, offsets, sizes, strides, ty }.value(builder)
    }
}

/// A view of `window` in `memref`. It fails at run time where the window is out of bounds.
pub(crate) fn subview<'m>(
    builder: Builder<'m>,
    memref: Value<'m>,
    window: &kerf_dialect::Window<'m>,
) -> Value<'m> {
    // Where unit dimensions are both dropped and kept, MLIR guesses which is which, not always well.
    let is_ambiguous = window.dropped().contains(&true) && window.shape().contains(&Some(1));
    let is_kept = |range: &kerf_dialect::Range<'m>| is_ambiguous || !range.dropped;
    let product = |a: Option<i64>, b: Option<i64>| match (a, b) {
        (Some(0), _) | (_, Some(0)) => Some(0),
        _ => Some(a?.wrapping_mul(b?)),
    };
    let source = memref.ty().layout().expect("the memref is strided");
    let (mut shape, mut layout) =
        (Shape::new(), Layout { offset: source.offset, strides: Shape::new() });
    for (range, stride) in window.ranges.iter().zip(source.strides) {
        let step = product(range.offset.extent(), stride);
        layout.offset = layout.offset.zip(step).map(|(offset, step)| offset.wrapping_add(step));
        if is_kept(range) {
            shape.push(range.size.extent());
            layout.strides.push(product(range.stride.extent(), stride));
        }
    }
    let ty = Type::memref(&shape, memref.ty().element(), Some(&layout));
    let view = memref::Subview::build(builder, memref, window, ty);
    if !is_ambiguous {
        return view;
    }
    let full = Strided::of(builder, view);
    let kept = |all: &[Size<'m>]| {
        all.iter()
            .zip(&window.ranges)
            .filter(|(_, range)| !range.dropped)
            .map(|(&size, _)| size)
            .collect()
    };
    Strided { sizes: kept(&full.sizes), strides: kept(&full.strides), ..full }.build(builder)
}
