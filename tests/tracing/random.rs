//! Random nests of loops, branches and assignments, traced and also run directly.

use kerf::runtime;
use kerf::trace::ElementKind::I32;
use kerf::trace::{Program, Result, Scalar, Tensor, dims};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{computes, traced};

const VARIABLES: usize = 3;

#[derive(Clone, Debug)]
enum Statement {
    Assign {
        to: usize,
        from: usize,
    },
    /// `to = 3 · a + b + i`, where `i` is the innermost index.
    Mix {
        to: usize,
        a: usize,
        b: usize,
    },
    /// `to[i % 2] = i`
    Mark {
        to: usize,
    },
    /// Runs `count[0] % 4` times, by the value on entry.
    Loop {
        count: usize,
        copies: u32,
        body: Vec<Statement>,
    },
    /// Asks whether `condition[1]` is odd.
    Branch {
        condition: usize,
        arms: [Vec<Statement>; 2],
    },
}

fn statements() -> impl Strategy<Value = Vec<Statement>> {
    let simple = prop_oneof![
        [0..VARIABLES, 0..VARIABLES].prop_map(|[to, from]| Statement::Assign { to, from }),
        [0..VARIABLES, 0..VARIABLES, 0..VARIABLES].prop_map(|[to, a, b]| Statement::Mix {
            to,
            a,
            b
        }),
        (0..VARIABLES).prop_map(|to| Statement::Mark { to }),
    ];
    let statement =
        simple.prop_recursive(3, 16, 3, |inner| {
            let block = || prop::collection::vec(inner.clone(), 0..4);
            prop_oneof![
                (0..VARIABLES, 1..3u32, block())
                    .prop_map(|(count, copies, body)| Statement::Loop { count, copies, body }),
                (0..VARIABLES, [block(), block()])
                    .prop_map(|(condition, arms)| Statement::Branch { condition, arms }),
            ]
        });
    prop::collection::vec(statement, 1..4)
}

fn trace<'m>(
    block: &[Statement],
    program: &Program<'m>,
    x: &[Tensor<'m>],
    i: &Scalar,
) -> Result<()> {
    block.iter().try_for_each(|statement| match *statement {
        Statement::Assign { to, from } => x[to].assign(&x[from]),
        Statement::Mix { to, a, b } => x[to].assign(&x[a].mul(3)?.add(&x[b])?.add(i)?),
        Statement::Mark { to } => x[to].set_element(dims![i % 2], i),
        Statement::Loop { count, copies, ref body } => {
            let end = x[count].element(dims![0])? % 4;
            program.for_each_unrolled(0, end, 1, copies, |i| trace(body, program, x, i))
        }
        Statement::Branch { condition, ref arms } => {
            let arm = |arm: usize| move || trace(&arms[arm], program, x, i);
            program.branch(x[condition].element(dims![1])? % 2, arm(1), arm(0))
        }
    })
}

fn run(block: &[Statement], x: &mut [[i32; 2]; VARIABLES], i: i32) {
    for statement in block {
        match *statement {
            Statement::Assign { to, from } => x[to] = x[from],
            Statement::Mix { to, a, b } => {
                x[to] = [0, 1]
                    .map(|at| x[a][at].wrapping_mul(3).wrapping_add(x[b][at]).wrapping_add(i));
            }
            Statement::Mark { to } => x[to][i as usize % 2] = i,
            Statement::Loop { count, ref body, .. } => {
                (0..x[count][0] & 3).for_each(|i| run(body, x, i))
            }
            Statement::Branch { condition, ref arms } => {
                run(&arms[x[condition][1] as usize & 1], x, i)
            }
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Config::default() })]

    #[test]
    fn traced_programs_do_what_they_say(block in statements(), before: [[i32; 2]; VARIABLES]) {
        let mut signature = None;
        let module = traced(|program| {
            let declare = |number: usize| program.input(&number.to_string(), I32, dims![2]);
            let x = (0..VARIABLES).map(declare).collect::<Result<Vec<_>>>()?;
            program.function("f", || trace(&block, program, &x, &1.into()))?;
            program.signature("f").map(|found| signature = Some(found))
        });
        let (signature, mut after) = (signature.unwrap(), before);
        run(&block, &mut after, 1);
        let [inputs, outputs] = [signature.inputs, signature.outputs]
            .map(|all| all.iter().map(|each| each.name.parse().unwrap()).collect::<Vec<usize>>());
        prop_assert!((0..VARIABLES).all(|at| outputs.contains(&at) || before[at] == after[at]));
        let pick = |values: [[i32; 2]; VARIABLES], picked: Vec<usize>| -> Vec<_> {
            picked.iter().map(|&at| runtime::Tensor::from_slice(&[2], &values[at]).unwrap()).collect()
        };
        computes(&module, "f", &pick(before, inputs), &pick(after, outputs));
    }
}
