//! Memory, views of it, and its elements.

use std::ops::Range;

use kerf_ir::{Attribute, Builder, List, Type, Value};

use super::tensor::reassociation;
use crate::{Bit, Groups, Size, Symbol, Window, groups_of};

op! {
    /// `memref.alloc`: new memory.
    Alloc(Alloc) from NewAlloc<'m, 'a> {
        /// The extents that the type leaves open.
        sizes: &'a [Value<'m>],
        /// The symbols of the type's layout.
        symbols: &'a [Value<'m>],
        /// A memref type.
        ty: Type<'m>,
    }

    /// `memref.dealloc`: the end of an allocation.
    Dealloc(Dealloc) from NewDealloc<'m> {
        /// All of the allocation.
        memref: Value<'m>,
    }

    /// `memref.global`: memory that lasts as long as the program.
    Global(Global) from NewGlobal<'m, 'a> {
        /// Its name.
        symbol: &'a str = "sym_name",
        /// A string such as `private`, unless it is public.
        visibility: Option<Attribute<'m>> = "sym_visibility",
        /// A memref type.
        ty: Type<'m> = "type",
        /// Its elements at first, unless it is defined elsewhere.
        initial_value: Option<Attribute<'m>> = "initial_value",
        /// Whether nothing may write it.
        is_constant: bool = "constant",
    }

    /// `memref.get_global`: the memory of a global.
    GetGlobal(GetGlobal) from NewGetGlobal<'m, 'a> {
        /// The global.
        global: Symbol<'a> = "name",
        /// Its type.
        ty: Type<'m>,
    }

    /// `memref.load`: one element.
    Load(Load) from NewLoad<'m, 'a> {
        /// What is read.
        memref: Value<'m>,
        /// One for each dimension.
        indices: &'a [Value<'m>],
    } -> |new| [new.memref.ty().element()];

    /// `memref.store`: a write of one element.
    Store(Store) from NewStore<'m, 'a> {
        /// The new element.
        value: Value<'m>,
        /// What is written.
        memref: Value<'m>,
        /// One for each dimension.
        indices: &'a [Value<'m>],
    }

    /// `memref.copy`: a write of all elements.
    Copy(Copy) from NewCopy<'m> {
        /// What is read.
        source: Value<'m>,
        /// What is written.
        target: Value<'m>,
    }

    /// `memref.prefetch`: a hint that an element will soon be needed.
    Prefetch(Prefetch) from NewPrefetch<'m, 'a> {
        /// What has the element.
        memref: Value<'m>,
        /// One for each dimension.
        indices: &'a [Value<'m>],
        /// Whether the element will be written.
        is_write: Bit = "isWrite",
        /// How long to keep it in the cache, from 0 to 3.
        locality: i32 = "localityHint",
        /// Whether it is data, and not code.
        is_data: Bit = "isDataCache",
    }

    /// `memref.view`: bytes seen as a dense memref.
    View(View) from NewView<'m, 'a> {
        /// The bytes.
        source: Value<'m>,
        /// How many of them to skip.
        byte_offset: Value<'m>,
        /// The extents that the type leaves open.
        sizes: &'a [Value<'m>],
        /// A memref type.
        ty: Type<'m>,
    }

    /// `memref.subview`: a window of a memref.
    Subview(Subview) from NewSubview<'m, 'a> {
        /// What has the window.
        source: Value<'m>,
        /// The first position in each dimension.
        offsets: &'a [Size<'m>] = "static_offsets",
        /// The number of positions in each.
        sizes: &'a [Size<'m>] = "static_sizes",
        /// The step between them.
        strides: &'a [Size<'m>] = "static_strides",
        /// A memref type with the layout that follows from these.
        ty: Type<'m>,
    }

    /// `memref.reinterpret_cast`: the same allocation with any layout.
    ReinterpretCast(ReinterpretCast) from NewReinterpretCast<'m, 'a> {
        /// Any memref in the allocation.
        source: Value<'m>,
        /// One number: where the first element is.
        offsets: &'a [Size<'m>] = "static_offsets",
        /// The extents.
        sizes: &'a [Size<'m>] = "static_sizes",
        /// The distances between neighbours, in elements.
        strides: &'a [Size<'m>] = "static_strides",
        /// A memref type that agrees with these.
        ty: Type<'m>,
    }

    /// `memref.extract_strided_metadata`: a memref taken apart.
    Metadata(ExtractStridedMetadata) from NewMetadata<'m> {
        /// A memref with a strided layout.
        source: Value<'m>,
    } -> |new| {
        let (ty, index) = (new.source.ty(), Type::index(new.source.module().context()));
        let numbers = std::iter::repeat_n(index, 1 + 2 * ty.rank().unwrap_or(0));
        std::iter::once(Type::memref(&[], ty.element(), None)).chain(numbers)
    };

    /// `memref.collapse_shape`: adjacent dimensions merged.
    CollapseShape(MemRefCollapseShape) from NewCollapseShape<'m, 'a> {
        /// The memref of the higher rank.
        source: Value<'m>,
        /// The dimensions that become each one of the result.
        groups: &'a [Range<usize>] = "reassociation",
        /// A memref type.
        ty: Type<'m>,
    }

    /// `memref.expand_shape`: dimensions split.
    ExpandShape(MemRefExpandShape) from NewExpandShape<'m, 'a> {
        /// The memref of the lower rank.
        source: Value<'m>,
        /// The dimensions that each one of the source becomes.
        groups: &'a [Range<usize>] = "reassociation",
        /// The extents of the result.
        sizes: &'a [Size<'m>] = "static_output_shape",
        /// A memref type.
        ty: Type<'m>,
    }
}

impl<'m> super::define::Field<'m> for &[Range<usize>] {
    type Read = Groups;

    fn write(self, attribute: &'static str, parts: &mut super::define::Parts<'m>) {
        parts.add_attribute(attribute, |context| Some(reassociation(context, self)));
    }

    fn read(op: kerf_ir::Op<'m>, _: &'static str, _: Range<usize>) -> Groups {
        groups_of(op)
    }
}

impl<'m> Subview<'m> {
    /// The view of `window` in `source`, whose type is `ty`.
    pub fn build(
        builder: Builder<'m>,
        source: Value<'m>,
        window: &Window<'m>,
        ty: Type<'m>,
    ) -> Value<'m> {
        let [offsets, sizes, strides] = &[window.offsets(), window.sizes(), window.strides()];
        NewSubview { source, offsets, sizes, strides, ty }.value(builder)
    }
}

impl<'m> Metadata<'m> {
    /// The allocation, as a memref of rank 0.
    pub fn base(self) -> Value<'m> {
        self.result(0)
    }

    /// Where the first element is in it.
    pub fn offset(self) -> Value<'m> {
        self.result(1)
    }

    /// The extents.
    pub fn sizes(self) -> List<Value<'m>> {
        self.results()[2..][..self.result_count() / 2 - 1].into()
    }

    /// The distances between neighbours, in elements.
    pub fn strides(self) -> List<Value<'m>> {
        self.results()[1 + self.result_count() / 2..].into()
    }
}

/// The attribute by which a `memref.store` or a `vector.store` writes past the caches.
const NONTEMPORAL: &str = "nontemporal";

/// Makes a store of a number or of a vector write past the caches.
pub fn set_nontemporal(store: kerf_ir::Op<'_>) {
    store.set_attribute(NONTEMPORAL, Attribute::int(Type::int(store.context(), 1), 1));
}

/// Whether such a store does.
pub fn is_nontemporal(store: kerf_ir::Op<'_>) -> bool {
    store.attribute(NONTEMPORAL).and_then(Attribute::as_int).is_some_and(|flag| flag != 0)
}
