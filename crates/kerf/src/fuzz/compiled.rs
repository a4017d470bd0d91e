//! Calls compiled code in each of the ways that make it compile differently.

use kerf_engine::{Argument, Function};
use kerf_ir::{Diagnostic, Result};
use kerf_runtime::{Tensor, TensorRef, TensorView};

/// How arguments reach compiled code.
#[derive(Clone, Copy)]
pub(crate) enum Passing {
    Dense,
    /// As views that run backwards along their first or last dimension.
    Strided,
    Donated,
}

impl Passing {
    pub const ALL: &[Self] = &[Self::Dense, Self::Strided, Self::Donated];

    /// Each way costs a compilation, so generated programs take turns with the unusual ones.
    pub fn for_seed(seed: u64) -> &'static [Self] {
        match seed % 4 {
            1 => &[Self::Dense, Self::Strided],
            3 => &[Self::Dense, Self::Donated],
            _ => &[Self::Dense],
        }
    }

    pub fn stage(self) -> &'static str {
        match self {
            Self::Dense => "the JIT",
            Self::Strided => "the JIT on strided views",
            Self::Donated => "the JIT on donated tensors",
        }
    }

    pub fn call(self, function: &Function, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        let copies = each(inputs, |number, input| self.arrange(number, input)?.to_dense())?;
        if let Self::Donated = self {
            return function.call_with(copies.into_iter().map(Argument::Donated));
        }
        let views = each(&copies, |number, copy| self.arrange(number, copy))?;
        let results = function.call(&views.iter().map(|view| &**view).collect::<Vec<_>>())?;
        let intact = each(inputs, |number, input| Ok(input.bits()?.eq(views[number].bits()?)))?;
        match intact.iter().position(|&is_intact| !is_intact) {
            Some(number) => Err(Diagnostic::error(format!("argument {number} is overwritten"))),
            None => Ok(results),
        }
    }

    /// Doing this twice gives the elements back in their order.
    fn arrange(self, number: usize, tensor: &TensorRef) -> kerf_runtime::Result<TensorView<'_>> {
        match (self, tensor.rank()) {
            (Self::Strided, rank @ 1..) => tensor.view().reverse(number % 2 * (rank - 1)),
            _ => Ok(tensor.view()),
        }
    }
}

fn each<'a, T>(
    tensors: &'a [Tensor],
    make: impl Fn(usize, &'a Tensor) -> kerf_runtime::Result<T>,
) -> Result<Vec<T>> {
    let made = tensors.iter().enumerate().map(|(number, tensor)| make(number, tensor));
    made.collect::<Result<_, _>>().map_err(Diagnostic::error)
}
