//! What `memref.alloca` gives lives only until its function returns.

use std::rc::Rc;

use kerf_ir::Op;

use crate::data::{Array, Data, Owner};
use crate::fault::{Fault, Result};

/// The tensors that stand for stack memory, each with the depth of the call that owns it.
#[derive(Default)]
pub(crate) struct StackTensors(Vec<(Rc<Array>, usize)>);

impl StackTensors {
    /// The depth of the call on whose stack `data` lies.
    pub fn owner(&self, data: &Data) -> Option<usize> {
        match data {
            Data::MemRef(memref) => match memref.allocation.owner {
                Owner::Stack { depth } => Some(depth),
                _ => None,
            },
            Data::Array(array) => self.0.iter().find(|it| Rc::ptr_eq(&it.0, array)).map(|it| it.1),
            Data::Scalar(_) => None,
        }
    }

    pub fn add(&mut self, tensor: &Data, depth: usize) {
        if let Data::Array(array) = tensor {
            self.0.retain(|(other, _)| Rc::strong_count(other) > 1);
            self.0.push((array.clone(), depth));
        }
    }

    /// Ends the call at `depth`, whose results must not lie on its stack.
    pub fn leave(&mut self, depth: usize, results: &[Data]) -> Result<()> {
        let dangles = |data: &Data| self.owner(data) == Some(depth) && !data.shape().contains(&0);
        if let Some(number) = results.iter().position(dangles) {
            return Err(Fault::undefined(format!(
                "result {number} is memory from `memref.alloca`, which is freed on return"
            )));
        }
        self.0.retain(|it| it.1 < depth);
        Ok(())
    }
}

/// Whether an op gives a tensor that lies in the memory of its first operand.
pub(crate) fn is_tensor_view(op: Op<'_>) -> bool {
    matches!(
        op.name(),
        "bufferization.to_tensor"
            | "tensor.extract_slice"
            | "tensor.expand_shape"
            | "tensor.collapse_shape"
            | "tensor.reshape"
    )
}
