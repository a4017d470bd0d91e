//! `cond_if` and `while_loop`.

use super::operands::fixed;
use super::{elementwise, layout};
use crate::generate::Generator;
use crate::generate::types::{BOOL, I32, Tensor, Type, list, typed_list};

/// A block with an argument like each of `given`, which yields what `write` gives.
fn block(
    g: &mut Generator,
    given: &[Tensor],
    write: impl FnOnce(&mut Generator, &[Tensor]) -> Vec<Tensor>,
) -> String {
    // The specification lets a region see nothing but its arguments.
    let outer = std::mem::take(&mut g.function.tensors);
    let was_sealed = std::mem::replace(&mut g.function.is_sealed, true);
    let text = g.region(|g| {
        let arguments: Vec<_> =
            given.iter().map(|it| Tensor::new(g.name(), it.ty.clone())).collect();
        g.line(format!("^bb0({}):", list(&arguments)));
        let results = write(g, &arguments);
        g.line(format!("tosa.yield {}", typed_list(&results)));
    });
    (g.function.tensors, g.function.is_sealed) = (outer, was_sealed);
    text
}

/// Another tensor of the same type.
fn change(g: &mut Generator, source: &Tensor) -> Tensor {
    let changed = match g.rng.u8(..4) {
        0 => source.clone(),
        1 if source.ty.rank() > 0 => layout::reverse(g, source.clone()),
        2 => g.operand(source.ty.element, &source.ty.shape),
        _ => elementwise::clamp(g, source.clone()),
    };
    g.with_type(changed, &source.ty)
}

fn write(
    g: &mut Generator,
    name: &str,
    operands: &[Tensor],
    regions: [String; 2],
    results: &[Type],
) -> Vec<Tensor> {
    let (names, types) =
        (list(operands.iter().map(|it| &it.name)), list(operands.iter().map(|it| &it.ty)));
    g.several(
        format!("\"tosa.{name}\"({names}) ({}) : ({types}) -> ({})", list(regions), list(results)),
        results,
    )
}

pub(super) fn branch(g: &mut Generator, source: Tensor) -> Tensor {
    let shape = vec![1; g.rng.usize(..3)];
    let (condition, given) = (g.bounded(BOOL, &shape, 0..=1), [source.clone()]);
    let regions = [(); 2].map(|()| block(g, &given, |g, arguments| vec![change(g, &arguments[0])]));
    write(g, "cond_if", &[condition, source], regions, &[given[0].ty.clone()]).swap_remove(0)
}

pub(super) fn repeat(g: &mut Generator, source: Tensor) -> Tensor {
    let shape = vec![1; g.rng.usize(..2)];
    let carried = [g.bounded(I32, &shape, 0..=3), source];
    let test = block(g, &carried, |g, arguments| {
        let zero = g.tosa_constant(I32, &shape, "0");
        vec![g.alike("greater", &[&arguments[0], &zero], "", BOOL)]
    });
    let body = block(g, &carried, |g, arguments| {
        let one = g.tosa_constant(I32, &shape, "1");
        vec![g.alike("sub", &[&arguments[0], &one], "", I32), change(g, &arguments[1])]
    });
    let types = [fixed(I32, &shape), carried[1].ty.clone()];
    write(g, "while_loop", &carried, [test, body], &types).swap_remove(1)
}
