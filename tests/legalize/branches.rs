//! Lifting branches to `scf`.

use std::fmt::Write;

use proptest::prelude::*;

use super::*;

const STATIC: &str = "tensor<2xi64>";
const DYNAMIC: &str = "tensor<?xi64>";

/// A block mixes a hash with values of blocks that dominate it, and goes where the hash says.
#[derive(Clone, Debug)]
struct Node {
    targets: Vec<usize>,
    /// Whether it has an argument of each tensor type, beside the hash.
    takes: [bool; 2],
    picks: [usize; 6],
}

fn graphs() -> impl Strategy<Value = Vec<Node>> {
    (2..9usize).prop_flat_map(|count| {
        let fan_out = prop::sample::select(&[0usize, 1, 2, 2, 2, 2, 3, 4][..]);
        let targets = fan_out.prop_flat_map(move |n| prop::collection::vec(1..=count, n));
        let node = (targets, any::<[bool; 2]>(), [0..60usize, 0..60, 0..60, 0..60, 0..60, 0..60]);
        let nodes = prop::collection::vec(
            node.prop_map(|(targets, takes, picks)| Node { targets, takes, picks }),
            count,
        );
        nodes.prop_map(|mut nodes| {
            nodes.push(Node { targets: Vec::new(), ..nodes[1].clone() });
            nodes[0].takes = [true; 2];
            nodes
        })
    })
}

/// The blocks that every path to `block` passes, itself included.
fn dominators(nodes: &[Node], block: usize) -> Vec<usize> {
    let is_reached_without = |removed: usize| {
        let mut reached = Vec::from_iter((removed != 0).then_some(0));
        for _ in nodes {
            reached
                .extend(reached.clone().into_iter().flat_map(|from| nodes[from].targets.clone()));
            reached.retain(|&node| node != removed);
            reached.sort();
            reached.dedup();
        }
        reached.contains(&block)
    };
    match is_reached_without(nodes.len()) {
        true => (0..nodes.len()).filter(|&other| !is_reached_without(other)).collect(),
        false => vec![0, block],
    }
}

/// The hash and the tensors that a block takes, from these three.
fn passed(node: &Node, values: [String; 3]) -> Vec<(String, &'static str)> {
    let all = values.into_iter().zip(["i64", STATIC, DYNAMIC]);
    all.zip([true, node.takes[0], node.takes[1]]).filter(|each| each.1).map(|each| each.0).collect()
}

fn write_block(text: &mut String, nodes: &[Node], b: usize) -> std::fmt::Result {
    let (node, above) = (&nodes[b], dominators(nodes, b));
    // A tensor that dominates the block, or that the block made if that `is_done`.
    let tensor = |kind: usize, pick: usize, is_done: bool| {
        let arguments =
            above.iter().filter(|&&d| nodes[d].takes[kind]).map(|d| format!("%in{kind}_{d}"));
        let made = above.iter().filter(|&&d| d != b || is_done).map(|d| format!("%out{kind}_{d}"));
        let names: Vec<String> = made.chain(arguments).collect();
        names[pick % names.len()].clone()
    };
    let [p0, p1, p2, p3, p4, p5] = node.picks;
    let (fixed, growing, other) =
        (tensor(0, p0, false), tensor(1, p1, false), above[p2 % above.len()]);
    writeln!(
        text,
        "%e{b} = tensor.extract {fixed}[%c{}] : {STATIC}
        %m{b} = arith.muli %h{b}, %odd : i64
        %a{b} = arith.addi %m{b}, %e{b} : i64
        %n{b} = arith.addi %a{b}, %h{other} : i64
        %out0_{b} = tensor.insert %n{b} into {fixed}[%c{}] : {STATIC}
        %out1_{b} = tensor.concat dim(0) {growing}, {fixed} : ({DYNAMIC}, {STATIC}) -> {DYNAMIC}
        %top{b} = arith.shrsi %n{b}, %shift : i64",
        p3 % 2,
        p4 % 2
    )?;
    let values =
        |edge: usize| [format!("%n{b}"), tensor(0, p3 + edge, true), tensor(1, p4 + edge, true)];
    let jump = |edge: usize| {
        let target = node.targets[edge];
        let (names, types): (Vec<_>, Vec<_>) =
            passed(&nodes[target], values(edge)).into_iter().unzip();
        format!("^b{target}({} : {})", names.join(", "), types.join(", "))
    };
    match node.targets.len() {
        0 => writeln!(text, "return {} : i64, {STATIC}, {DYNAMIC}", values(0).join(", ")),
        1 if p5 % 3 > 0 => writeln!(text, "cf.br {}", jump(0)),
        2 if p5 % 3 > 0 => {
            writeln!(text, "%flag{b} = arith.trunci %top{b} : i64 to i1")?;
            writeln!(text, "cf.cond_br %flag{b}, {}, {}", jump(0), jump(1))
        }
        count => {
            let ty = ["i2", "i3", "i8", "i33"][p5 % 4];
            let case =
                |edge: usize| format!(", {}: {}", (p0 + edge * p1) as i64 % 4 - 2, jump(edge));
            let cases: String = (1..count).map(case).collect();
            writeln!(text, "%flag{b} = arith.trunci %top{b} : i64 to {ty}")?;
            writeln!(text, "cf.switch %flag{b} : {ty}, [default: {}{cases}]", jump(0))
        }
    }
}

fn program(nodes: &[Node]) -> String {
    let mut text = format!(
        "func.func @main(%h0: i64) -> (i64, {STATIC}, {DYNAMIC}) {{
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %odd = arith.constant 6364136223846793005 : i64
        %shift = arith.constant 62 : i64
        %in0_0 = tensor.from_elements %odd, %h0 : {STATIC}
        %in1_0 = tensor.cast %in0_0 : {STATIC} to {DYNAMIC}\n"
    );
    for (b, node) in nodes.iter().enumerate() {
        if b > 0 {
            let arguments =
                passed(node, [format!("%h{b}"), format!("%in0_{b}"), format!("%in1_{b}")]);
            let arguments: Vec<_> =
                arguments.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
            text += &format!("^b{b}({}):\n", arguments.join(", "));
        }
        write_block(&mut text, nodes, b).unwrap();
    }
    text + "}"
}

proptest! {
    #![proptest_config(seeded(40))]

    /// The graphs have irreducible and endless loops, blocks that never run and several returns.
    #[test]
    fn random_graphs_keep_their_meaning(nodes in graphs()) {
        let source = program(&nodes);
        let (before, after, compiled) = (parse(&source), legalized(&source), compile(&source));
        for seed in 0..6 {
            let inputs = scalars(&[seed]);
            let limits = Limits { steps: 3000, ..Limits::default() };
            let Ok(expected) = kerf_interp::run(&before, "main", &views(&inputs), limits) else { continue };
            let expected = numbers(expected.tensors);
            prop_assert_eq!(&interpret(&after, &inputs).unwrap(), &expected, "{}", source);
            prop_assert_eq!(&numbers(compiled.call(&views(&inputs)).unwrap()), &expected, "{}", source);
        }
    }
}

/// Gives the number of the case that `flag`, made of `%x`, takes, and -1 for none.
fn switch(flag: &str, ty: &str, cases: &[&str]) -> String {
    let numbers = (0..cases.len()).map(|n| format!("%n{n} = arith.constant {n} : i64\n"));
    let cases = cases.iter().enumerate().map(|(n, case)| format!(", {case}: ^end(%n{n} : i64)"));
    format!(
        "func.func @main(%x: i64) -> i64 {{
          %none = arith.constant -1 : i64
          {}{flag}
          cf.switch %flag : {ty}, [default: ^end(%none : i64){}]
        ^end(%r: i64):
          return %r : i64
        }}",
        numbers.collect::<String>(),
        cases.collect::<String>()
    )
}

#[test]
fn a_switch_takes_the_first_case_that_matches() {
    let cases =
        [i64::MAX, i64::MIN, i64::MAX - 1, 1 << 32, 0, 1 << 32].map(|case| case.to_string());
    let source =
        switch("%flag = arith.muli %x, %n1 : i64", "i64", &cases.each_ref().map(String::as_str));
    for (input, case) in [(i64::MAX, 0), (i64::MIN, 1), (1 << 32, 3), (0, 4), (5, -1)] {
        assert_gives(&source, &scalars(&[input]), &[case]);
    }
}

#[test]
fn a_switch_compares_all_bits_of_a_wide_value() {
    let lifted =
        legalized(&switch("%flag = arith.extui %x : i64 to i128", "i128", &["7"])).to_string();
    assert!(
        lifted.contains("arith.constant 7 : i128") && !lifted.contains("i128 to index"),
        "{lifted}"
    );
}

#[test]
fn a_switch_may_have_an_unsigned_type() {
    let flag = "%byte = arith.trunci %x : i64 to i8
        %flag = builtin.unrealized_conversion_cast %byte : i8 to ui8";
    assert_gives(&switch(flag, "ui8", &["1", "200"]), &scalars(&[200]), &[1]);
}

#[test]
fn reaching_the_unreachable_is_a_located_error() {
    let function = compile(
        "func.func @main(%x: i64) -> i64 {
          %odd = arith.trunci %x : i64 to i1
          cf.cond_br %odd, ^never, ^end
        ^never:
          ub.unreachable
        ^end:
          return %x : i64
        }",
    );
    assert_eq!(numbers(function.call(&views(&scalars(&[4]))).unwrap()), [4]);
    let error = function.call(&views(&scalars(&[5]))).unwrap_err().to_string();
    assert!(error.contains("test.mlir:5:") && error.contains("was reached"), "{error}");
}

#[test]
fn a_region_may_have_an_endless_loop_that_is_not_taken() {
    let source = "func.func @main(%x: i64) -> i64 {
      %r = scf.execute_region -> i64 {
        %odd = arith.trunci %x : i64 to i1
        cf.cond_br %odd, ^spin, ^end
      ^spin:
        cf.br ^spin
      ^end:
        scf.yield %x : i64
      }
      return %r : i64
    }";
    assert_gives(source, &scalars(&[4]), &[4]);
}
