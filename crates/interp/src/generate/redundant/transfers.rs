//! Vectors that are read from tensors and written to them.

use crate::generate::Generator;
use crate::generate::structured::{UNIT, affine_map};
use crate::generate::types::{Tensor, list};

/// Where a transfer starts, and the dimension and the number of lanes of each of its own.
#[derive(Clone)]
struct Lanes {
    start: Vec<i64>,
    indices: String,
    along: Vec<(usize, i64)>,
}

impl Generator {
    /// A few transfers on one tensor, many of them at the same place.
    pub(in crate::generate) fn transfers(&mut self, source: Tensor) -> Tensor {
        if source.ty.count() == 0 || source.ty.rank() == 0 {
            return self.broadcast(source);
        }
        let (other, mut tensor) = (self.tensor_of(&source.ty), source);
        let places = [(); 2].map(|()| self.lanes(&tensor));
        for _ in 0..self.rng.usize(1..5) {
            let (from, mut written) = (self.pick(&[&tensor, &other]).clone(), self.pick(&places));
            let mut read = if self.chance(60) { written.clone() } else { self.pick(&places) };
            if self.chance(25) {
                self.rng.shuffle(&mut read.along);
            }
            // The vector that is written has the shape of the one that is read.
            written.along = read.along.clone();
            if let Some(at) = self.rng.choice(0..read.along.len()).filter(|_| self.chance(15)) {
                read.along[at].0 = UNIT;
            }
            let vector = format!(
                "vector<{}{}>",
                read.along.iter().map(|it| format!("{}x", it.1)).collect::<String>(),
                from.ty.element
            );
            let (padding, attributes) =
                (self.number(from.ty.element).name, self.attributes(&read, &from));
            let value = self.op(format!(
                "vector.transfer_read {}[{}], {padding} {attributes} : {}, {vector}",
                from.name, read.indices, from.ty
            ));
            let attributes = self.attributes(&written, &tensor);
            tensor = self.typed(
                format!(
                    "vector.transfer_write {value}, {}[{}] {attributes} : {vector},",
                    tensor.name, written.indices
                ),
                tensor.ty,
            );
        }
        tensor
    }

    fn lanes(&mut self, tensor: &Tensor) -> Lanes {
        let (shape, is_whole) = (&tensor.ty.shape, self.chance(30) && tensor.ty.count() <= 64);
        let start: Vec<_> = shape
            .iter()
            .map(|&extent| if is_whole { 0 } else { self.rng.i64(0..extent) })
            .collect();
        let mut dims = self.loop_order(shape.len());
        dims.drain(..if is_whole { 0 } else { self.rng.usize(..shape.len()) });
        let along = dims
            .into_iter()
            .map(|dim| (dim, if is_whole { shape[dim] } else { self.rng.i64(1..4) }))
            .collect();
        Lanes { indices: self.indices(&start), start, along }
    }

    fn attributes(&mut self, lanes: &Lanes, tensor: &Tensor) -> String {
        let is_inside = |&(dim, count): &(usize, i64)| {
            dim == UNIT || lanes.start[dim] + count <= tensor.ty.shape[dim] && self.chance(75)
        };
        let (in_bounds, dims) = (
            list(lanes.along.iter().map(is_inside)),
            lanes.along.iter().map(|it| it.0).collect::<Vec<_>>(),
        );
        format!(
            "{{in_bounds = [{in_bounds}], permutation_map = {}}}",
            affine_map(tensor.ty.rank(), &dims)
        )
    }
}
