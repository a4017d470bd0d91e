//! Vectors of one dimension.

use kerf_ir::{Builder, Type, Value};

use crate::{Opcode, Size};

/// The number of lanes of a vector type.
pub fn lanes(ty: Type<'_>) -> Option<usize> {
    ty.is_vector().then(|| ty.element_count())?.map(|count| count as usize)
}

/// `element`, in a vector of `ty`'s length if that is one.
pub fn vector_like<'m>(ty: Type<'m>, element: Type<'m>) -> Type<'m> {
    lanes(ty).map_or(element, |lanes| Type::vector(lanes, element))
}

op! {
    /// `vector.load`: neighbours along the last dimension.
    Load(VectorLoad) from NewLoad<'m, 'a> {
        /// What is read.
        memref: Value<'m>,
        /// Those of the first lane.
        indices: &'a [Value<'m>],
        /// A vector type.
        ty: Type<'m>,
    }

    /// `vector.store`: a write of neighbours along the last dimension.
    Store(VectorStore) from NewStore<'m, 'a> {
        /// The new elements.
        value: Value<'m>,
        /// What is written.
        memref: Value<'m>,
        /// Those of the first lane.
        indices: &'a [Value<'m>],
    }

    /// `vector.extract`: one lane.
    Extract(VectorExtract) from NewExtract<'m, 'a> {
        /// What is read.
        vector: Value<'m>,
        /// The lane.
        position: &'a [Size<'m>] = "static_position",
    } -> |new| [new.vector.ty().element()];

    /// `vector.insert`: a vector with one lane replaced.
    Insert(VectorInsert) from NewInsert<'m, 'a> {
        /// The new element.
        value: Value<'m>,
        /// What has the other lanes.
        vector: Value<'m>,
        /// The lane.
        position: &'a [Size<'m>] = "static_position",
    } -> |new| [new.vector.ty()];

    /// `vector.from_elements`: a vector of numbers.
    FromElements(VectorFromElements) from NewFromElements<'m, 'a> {
        /// One for each lane, and at least one.
        elements: &'a [Value<'m>],
    } -> |new| [Type::vector(new.elements.len(), new.elements[0].ty())];

    /// `vector.shuffle`: lanes picked from two vectors.
    Shuffle(Shuffle) from NewShuffle<'m, 'a> {
        /// The vector whose lanes are counted first.
        left: Value<'m>,
        /// The other.
        right: Value<'m>,
        /// The number of the lane that each one of the result takes.
        mask: &'a [i64] = "mask",
    } -> |new| [Type::vector(new.mask.len(), new.left.ty().element())];
}

/// Creates a `vector.step`: the indices 0, 1, … in `lanes` lanes.
pub fn step(builder: Builder<'_>, lanes: usize) -> Value<'_> {
    builder.value(Opcode::Step, &[], Type::vector(lanes, Type::index(builder.context())))
}

view! {
    /// `vector.transfer_read` or `vector.transfer_write`: a vector of any rank that is moved from
    /// or to a window.
    Transfer: TransferRead | TransferWrite
}

impl<'m> Transfer<'m> {
    /// Whether it is a write.
    pub fn is_write(self) -> bool {
        self.is(Opcode::TransferWrite)
    }

    /// The number of the operand that is read from or written to. The indices follow it.
    pub fn base_operand(self) -> usize {
        usize::from(self.is_write())
    }

    /// The tensor or memref.
    pub fn base(self) -> Value<'m> {
        self.operand(self.base_operand())
    }

    /// What is written, or what the read gives.
    pub fn vector(self) -> Value<'m> {
        if self.is_write() { self.operand(0) } else { self.result(0) }
    }

    /// Where the first lane lies.
    pub fn indices(self) -> kerf_ir::List<Value<'m>> {
        self.operand_group(self.base_operand() + 1)
    }

    /// Which lanes take part, unless all do.
    pub fn mask(self) -> Option<Value<'m>> {
        self.operand_group(3).first().copied()
    }

    /// The dimension of the base along which each one of the vector runs, unless it is broadcast.
    pub fn axes(self) -> Vec<Option<usize>> {
        let map = self
            .attribute("permutation_map")
            .and_then(|it| it.as_affine_map())
            .expect("the op is valid");
        map.results.iter().map(|it| it.as_dim()).collect()
    }

    /// For each of those, whether the op promises that it stays inside the base.
    pub fn in_bounds(self) -> Vec<bool> {
        self.ints("in_bounds").unwrap_or_default().iter().map(|&flag| flag != 0).collect()
    }
}
