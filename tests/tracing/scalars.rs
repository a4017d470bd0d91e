use kerf::ir::{Context, Module};
use kerf::trace::ElementKind::{I32, I64};
use kerf::trace::{Program, Scalar, dims};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::{fails, gives, traced, traps};

#[test]
fn scalars_fold_and_print() {
    let (x, y) = (&Scalar::symbol("x"), &Scalar::symbol("y"));
    for (scalar, text) in [
        (Scalar::from(7) * 6 - 2, "40"),
        (Scalar::from(-7) / 2, "-4"),
        (Scalar::from(-7) % 2, "1"),
        (x + y - x + 0, "y"),
        (2 * (x + 1) - y * 3, "2 * x - 3 * y + 2"),
        (-(x * y), "-(x * y)"),
        ((x + 4) / 4, "x / 4 + 1"),
        ((8 * x + y) % 4, "y % 4"),
        ((x % 4).min(3), "x % 4"),
        (x.max(x + 1), "x + 1"),
        ((x + y).equals(y + x), "1"),
        (x.lt(y).and(!y).or(0), "x < y && y == 0"),
        (x.gt(0).select(x, Scalar::call("g", dims![y, 2])), "select(0 < x, x, g(y, 2))"),
        ((x * y).substitute(y, 3).substitute(x, y + 1), "3 * y + 3"),
        (((x + 4) / 4).substitute(x, -1), "0"),
        (Scalar::from(i64::MAX) + 1, "9223372036854775807 + 1"),
    ] {
        assert_eq!(scalar.to_string(), text);
    }
}

/// An expression that nothing has simplified.
#[derive(Clone, Debug)]
enum Tree {
    Constant(i64),
    Symbol(usize),
    Apply(u8, Box<[Tree; 2]>),
}

impl Tree {
    fn strategy() -> impl Strategy<Value = Self> {
        let leaf =
            prop_oneof![(-4..9i64).prop_map(Self::Constant), (0..2usize).prop_map(Self::Symbol)];
        leaf.prop_recursive(5, 24, 2, |inner| {
            (0..16u8, [inner.clone(), inner])
                .prop_map(|(op, operands)| Self::Apply(op, operands.into()))
        })
    }

    fn build(&self, symbols: &[Scalar; 2]) -> Scalar {
        let (op, [a, b]) = match self {
            Self::Constant(value) => return value.into(),
            Self::Symbol(number) => return symbols[*number].clone(),
            Self::Apply(op, operands) => (op, operands.each_ref().map(|tree| tree.build(symbols))),
        };
        match op {
            0 | 1 => a + b,
            2 => a - b,
            3 | 4 => a * b,
            5 => a / b.select(&b, 4),
            6 => a % b.select(&b, 4),
            7 => a.min(b),
            8 => a.max(b),
            9 => a.lt(b),
            10 => a.ge(b),
            11 => a.equals(b),
            12 => a.and(b),
            13 => a.or(!b),
            14 => a.select(b, -&a),
            _ => (a * 4 + b) / 2,
        }
    }

    fn value(&self, symbols: [i64; 2]) -> i64 {
        let (op, [a, b]) = match self {
            Self::Constant(value) => return *value,
            Self::Symbol(number) => return symbols[*number],
            Self::Apply(op, operands) => (op, operands.each_ref().map(|tree| tree.value(symbols))),
        };
        let floor = |a: i64, b: i64| (a as f64 / b as f64).floor() as i64;
        let divisor = if b == 0 { 4 } else { b };
        match op {
            0 | 1 => a + b,
            2 => a - b,
            3 | 4 => a * b,
            5 => floor(a, divisor),
            6 => a - floor(a, divisor) * divisor,
            7 => a.min(b),
            8 => a.max(b),
            9 => (a < b).into(),
            10 => (a >= b).into(),
            11 => (a == b).into(),
            12 => (a != 0 && b != 0).into(),
            13 => (a != 0 || b == 0).into(),
            14 => b * i64::from(a != 0),
            _ => floor(a * 4 + b, 2),
        }
    }
}

fn trees(count: usize) -> Vec<Tree> {
    let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(9), ..Config::default() });
    (0..count).map(|_| Tree::strategy().new_tree(&mut runner).unwrap().current()).collect()
}

const POINTS: [[i64; 2]; 5] = [[0, 0], [-1, 3], [7, -2], [-5, -9], [4, 4]];

#[test]
fn simplifying_keeps_the_value() {
    let symbols = ["x", "y"].map(Scalar::symbol);
    for tree in trees(3000) {
        let scalar = tree.build(&symbols);
        for [x, y] in POINTS {
            let found = scalar.substitute(&symbols[0], x).substitute(&symbols[1], y);
            assert_eq!(found.constant(), Some(tree.value([x, y])), "{scalar} from {tree:?}");
        }
    }
}

#[test]
fn running_gives_the_same_value() {
    let trees = trees(60);
    let module = traced(|program| {
        let point = program.input("point", I64, dims![2])?;
        let results = program.function("f", || {
            let symbols = [point.element(dims![0])?, point.element(dims![1])?];
            let results = program.zeros(I32, dims![trees.len() as i64])?;
            for (position, tree) in (0..).zip(&trees) {
                results.set_element(dims![position], tree.build(&symbols))?;
            }
            Ok(results)
        });
        results.map(drop)
    });
    for [x, y] in POINTS {
        let values: Vec<_> = trees.iter().map(|tree| tree.value([x, y]).to_string()).collect();
        gives(&module, &[&format!("{x},{y}")], &[&format!("60xi32={}", values.join(","))]);
    }
}

#[test]
fn symbols_become_arguments_and_calls_run() {
    let source = "func.func private @square(%x: i64) -> i64 { %y = arith.muli %x, %x : i64  return %y : i64 }";
    let module = Module::parse(&Context::new(), "square.mlir", source).unwrap();
    let (program, n) = (Program::new(&module), Scalar::symbol("n"));
    let one = |name, value: Scalar| {
        program.function(name, || {
            let result = program.zeros(I32, dims![1])?;
            result.set_element(dims![0], value).map(|()| result)
        })
    };
    one("f", Scalar::call("square", dims![&n + 1])).unwrap();
    assert_eq!(program.signature("f").unwrap().inputs[0].name, "n");
    gives(&module, &["4"], &["1xi32=25"]);
    traps(&module, &["100000"], "square(n + 1) must fit in i32");
    fails(one("g", Scalar::call("cube", dims![n])), "no function \"cube\"");
    fails(one("g", Scalar::from(1) / 0), "`1 / 0` overflows or divides by zero");
}
