//! The `affine` ops on indices.

use kerf_ir::{AffineMap, Type, Value};

use crate::Expr;

op! {
    /// `affine.apply`: what a map with one result gives.
    Apply(AffineApply) from NewApply<'m, 'a> {
        /// The map.
        map: &'a AffineMap = "map",
        /// Its dimensions, and then its symbols.
        inputs: &'a [Value<'m>],
        /// Always `index`.
        ty: Type<'m>,
    }

    /// `affine.min`: the least of a map's results.
    Min(AffineMin) from NewMin<'m, 'a> {
        /// The map.
        map: &'a AffineMap = "map",
        /// Its dimensions, and then its symbols.
        inputs: &'a [Value<'m>],
        /// Always `index`.
        ty: Type<'m>,
    }

    /// `affine.max`: the greatest of a map's results.
    Max(AffineMax) from NewMax<'m, 'a> {
        /// The map.
        map: &'a AffineMap = "map",
        /// Its dimensions, and then its symbols.
        inputs: &'a [Value<'m>],
        /// Always `index`.
        ty: Type<'m>,
    }
}

view! {
    /// [`Apply`], [`Min`] or [`Max`].
    MapOp: AffineApply | AffineMin | AffineMax
}

impl<'m> MapOp<'m> {
    /// The map, whose dimensions and then symbols are the operands.
    pub fn map(self) -> AffineMap {
        Apply(*self).map()
    }

    /// Each result of the map, unless it rounds, with `read` for each operand.
    pub fn results_as(self, read: impl FnMut(Value<'m>) -> Expr<'m>) -> Vec<Option<Expr<'m>>> {
        let (map, inputs) = (self.map(), self.operands().into_iter().map(read).collect::<Vec<_>>());
        let (dims, symbols) = inputs.split_at(map.dims);
        map.results.iter().map(|result| Expr::affine(result, dims, symbols)).collect()
    }
}

/// Whether an `affine.linearize_index` promises that each coordinate lies within its extent.
pub fn is_disjoint(linearize: kerf_ir::Op<'_>) -> bool {
    // It is a property and no attribute, so the C API shows it only in print.
    linearize.outline().contains("<{disjoint,")
}
