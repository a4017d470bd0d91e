//! The `linalg` dialect.

mod generic;
mod linear;
mod movement;

pub use generic::Generic;
use kerf_ir::{Attribute, Builder, List, Type, Value};
pub use linear::LinearExpr;
pub use movement::Movement;

use crate::{Size, Sizes};

op! {
    /// `linalg.fill`: one number in every element.
    Fill(Fill, regions: 1) from NewFill<'m, 'a> {
        /// The number.
        inputs: &'a [Value<'m>],
        /// The tensor or memref.
        outputs: &'a [Value<'m>],
    } -> |new| new.outputs.iter().map(|output| output.ty()).filter(|ty| ty.is_tensor());

    /// `linalg.softmax`: exponentials, scaled so that those along one dimension add up to one.
    Softmax(Softmax) from NewSoftmax<'m> {
        /// What is read.
        input: Value<'m>,
        /// What is written.
        output: Value<'m>,
        /// The dimension.
        axis: usize = "dimension",
    } -> |new| Some(new.output.ty()).filter(|ty| ty.is_tensor());

    /// `linalg.index`: the counter of a loop of the structured op around it.
    Index(LinalgIndex) from NewIndex<'m> {
        /// The number of the loop.
        dim: usize = "dim",
        /// Always `index`.
        ty: Type<'m>,
    }

    /// `linalg.yield`: the end of the body of a structured op.
    Yield(LinalgYield) from NewYield<'m, 'a> {
        /// One element for each output.
        values: &'a [Value<'m>],
    }
}

impl<'m> Fill<'m> {
    /// Sets each element of `output` to `scalar`, which has the elements' type.
    pub fn build(builder: Builder<'m>, scalar: Value<'m>, output: Value<'m>) -> Self {
        let op = NewFill { inputs: &[scalar], outputs: &[output] }.build(builder);
        let body = op.region(0).add_block(&[scalar.ty(); 2]);
        NewYield { values: &[body.argument(0)] }.build(Builder::at_end(body));
        op
    }

    /// The number, which is converted if the elements have another type.
    pub fn scalar(self) -> Value<'m> {
        self.operand(0)
    }

    /// The tensor or memref that is filled.
    pub fn output(self) -> Value<'m> {
        self.operand(1)
    }
}

impl<'m> Index<'m> {
    /// The counter of loop number `dim`, inside the body of a structured op.
    pub fn build(body: Builder<'m>, dim: usize) -> Value<'m> {
        NewIndex { dim, ty: Type::index(body.context()) }.value(body)
    }
}

view! {
    /// `linalg.pack` or `linalg.unpack`: a tensor cut into tiles, or put together from them.
    Packing: Pack | Unpack
}

impl<'m> Packing<'m> {
    /// What is read.
    pub fn source(self) -> Value<'m> {
        self.operand(0)
    }

    /// What is written.
    pub fn destination(self) -> Value<'m> {
        self.operand(1)
    }

    /// What fills up the last tiles of a `pack`, unless they must be full.
    pub fn padding(self) -> Option<Value<'m>> {
        self.is(crate::Opcode::Pack).then(|| self.operand_group(2).first().copied())?
    }

    /// The plain dimensions that are cut.
    pub fn tiled_axes(self) -> List<i64> {
        self.ints("inner_dims_pos").unwrap_or_default()
    }

    /// The size of a tile along each of those.
    pub fn tiles(self) -> Sizes<'m> {
        let values = self.operands().into_iter().skip(2 + usize::from(self.padding().is_some()));
        Size::decode(&self.ints("static_inner_tiles").unwrap_or_default(), values)
    }

    /// The plain dimension of each outer one, also if they keep their order.
    pub fn outer_axes(self) -> List<usize> {
        let rank =
            self.operand(usize::from(self.is(crate::Opcode::Unpack))).ty().rank().unwrap_or(0);
        let order = self.outer_order();
        if order.is_empty() {
            (0..rank).collect()
        } else {
            order.iter().map(|&axis| axis as usize).collect()
        }
    }

    /// Gives it other operands. The result's type is the caller's to update.
    pub fn set(
        self,
        [source, destination]: [Value<'m>; 2],
        padding: Option<Value<'m>>,
        tiles: &[Size<'m>],
    ) {
        let (context, (entries, values)) = (self.context(), Size::encode(tiles.iter().copied()));
        self.set_operands(&[&[source, destination], padding.as_slice(), &values].concat());
        self.set_attribute("static_inner_tiles", Attribute::i64_array(context, &entries));
        if self.is(crate::Opcode::Pack) {
            let groups = [1, 1, i32::from(padding.is_some()), values.len() as i32];
            self.set_attribute("operandSegmentSizes", Attribute::i32_array(context, &groups));
        }
    }

    /// The plain dimension of each outer one. It is empty if they keep their order.
    pub fn outer_order(self) -> List<i64> {
        self.attribute("outer_dims_perm").and_then(Attribute::as_ints).unwrap_or_default()
    }
}
