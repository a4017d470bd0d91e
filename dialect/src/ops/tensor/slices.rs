//! Ops that read or write a window.

use kerf_ir::{Builder, List, Op, Type, Value};

use crate::{Footprint, Window};

view! {
    /// `tensor.extract_slice`: a window of a tensor.
    ExtractSlice: ExtractSlice
}

impl<'m> ExtractSlice<'m> {
    /// The slice of `source` at `window`, with the source's encoding.
    pub fn build(builder: Builder<'m>, source: Value<'m>, window: &Window<'m>) -> Value<'m> {
        Self::build_as(builder, source, window, source.ty().with_shape(&window.shape()))
    }

    /// Like [`ExtractSlice::build`], for a result of type `ty`, which has the window's shape.
    pub fn build_as(
        builder: Builder<'m>,
        source: Value<'m>,
        window: &Window<'m>,
        ty: Type<'m>,
    ) -> Value<'m> {
        window.spell(builder.op(Self::NAMES[0]).group(&[source])).value(ty)
    }

    /// The tensor that is read.
    pub fn source(self) -> Value<'m> {
        self.operand(0)
    }

    /// Makes it read `window` of `source`. The result's type is the caller's to update.
    pub fn set(self, source: Value<'m>, window: &Window<'m>) {
        window.assign(*self, &[source]);
    }
}

view! {
    /// `tensor.insert_slice`: a tensor with one window replaced.
    InsertSlice: InsertSlice
}

impl<'m> InsertSlice<'m> {
    /// `destination` with `source`, which has the window's shape, at `window`.
    pub fn build(
        builder: Builder<'m>,
        source: Value<'m>,
        destination: Value<'m>,
        window: &Window<'m>,
    ) -> Value<'m> {
        let op = builder.op(Self::NAMES[0]).group(&[source]).group(&[destination]);
        window.spell(op).value(destination.ty())
    }
}

view! {
    /// `tensor.parallel_insert_slice`: one thread's part of a result of `scf.forall`.
    ParallelInsertSlice: ParallelInsertSlice
}

impl<'m> ParallelInsertSlice<'m> {
    /// Writes `source`, which has the window's shape, to `window` of `destination`.
    pub fn build(
        builder: Builder<'m>,
        source: Value<'m>,
        destination: Value<'m>,
        window: &Window<'m>,
    ) -> Op<'m> {
        let op = builder.op(Self::NAMES[0]).group(&[source]).group(&[destination]);
        window.spell(op).build()
    }
}

view! {
    /// Either op that writes a window.
    SliceWrite: InsertSlice | ParallelInsertSlice
}

macro_rules! has_window {
    ($($view:ident),*) => {$(
        impl<'m> $view<'m> {
            /// Its offsets, sizes, strides and dropped dimensions.
            pub fn window(self) -> Window<'m> {
                Window::of(*self).expect("the op is valid")
            }

            /// The elements that its window selects.
            pub fn footprint(self) -> Footprint<'m> {
                Footprint::of(*self).expect("the op is valid")
            }
        }
    )*};
}

has_window!(ExtractSlice, InsertSlice, ParallelInsertSlice, SliceWrite);

macro_rules! writes_window {
    ($($view:ident),*) => {$(
        impl<'m> $view<'m> {
            /// The tensor that is written to the window.
            pub fn source(self) -> Value<'m> {
                self.operand(0)
            }

            /// The tensor that has the window.
            pub fn destination(self) -> Value<'m> {
                self.operand(1)
            }

            /// The offsets, sizes and strides that are not constants.
            pub fn window_operands(self) -> List<Value<'m>> {
                self.operands()[2..].into()
            }

            /// Makes it write `source` to `window` of `destination`.
            pub fn set(self, source: Value<'m>, destination: Value<'m>, window: &Window<'m>) {
                window.assign(*self, &[source, destination]);
            }
        }
    )*};
}

writes_window!(InsertSlice, ParallelInsertSlice, SliceWrite);
