//! Memrefs as a base, an offset, sizes and strides.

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
        let (ty, index) = (memref.ty(), Type::index(builder.context()));
        let (shape, layout) = ty.shape().zip(ty.layout()).expect("the memref is strided");
        let parts = builder
            .op("memref.extract_strided_metadata")
            .operands(&[memref])
            .results(&[Type::memref(&[], ty.element(), None)])
            .results(&vec![index; 1 + 2 * shape.len()])
            .build()
            .results();
        let known = |extents: Shape, values: &[Value<'m>]| -> Sizes<'m> {
            extents
                .into_iter()
                .zip(values)
                .map(|(known, &value)| known.map_or(value.into(), Size::from))
                .collect()
        };
        let rank = shape.len();
        Self {
            base: parts[0],
            offset: parts[1].into(),
            sizes: known(shape, &parts[2..]),
            strides: known(layout.strides, &parts[2 + rank..]),
        }
    }

    /// The memref that it describes.
    pub fn build(&self, builder: Builder<'m>) -> Value<'m> {
        let known = |sizes: &[Size<'m>]| sizes.iter().map(|size| size.extent()).collect::<Shape>();
        let layout = Layout { offset: self.offset.extent(), strides: known(&self.strides) };
        let ty = Type::memref(&known(&self.sizes), self.base.ty().element(), Some(&layout));
        let lists = [
            ("static_offsets", &[self.offset][..]),
            ("static_sizes", &self.sizes),
            ("static_strides", &self.strides),
        ];
        let op = builder.op("memref.reinterpret_cast").group(&[self.base]);
        let op = lists.into_iter().fold(op, |op, (name, sizes)| {
            let (entries, values) = Size::encode(sizes.iter().copied());
            op.group(&values).ints(name, &entries)
        });
        op.value(ty)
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
    let view = window.spell(builder.op("memref.subview").group(&[memref])).value(ty);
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
