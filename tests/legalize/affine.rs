//! Affine expressions that MLIR would simplify to another value.

use kerf::ir::{AffineExpr, AffineMap, AffineOp};
use proptest::prelude::*;

use super::*;
use crate::support::{Scratch, kerf_opt};

const SUM: &str = "n + ((n floordiv m) * m - 1)";

fn apply(expression: &str) -> String {
    format!(
        "func.func @main(%n: index, %m: index) -> index {{
          %r = affine.apply affine_map<()[n, m] -> ({expression})>()[%n, %m]
          return %r : index
        }}"
    )
}

#[test]
fn a_sum_that_resembles_a_remainder_stays_a_sum() {
    for (expression, expected) in [
        (SUM, 31),
        ("n + (-1 + (n floordiv 4) * 2 * 2)", 32),
        ("n + 3 + ((n floordiv m) * m - 0x1)", 34),
        ("n - (-((n floordiv m) * m - 1))", 31),
        ("(n * 2 + ((n floordiv m) * m - 1) * 2) floordiv 2", 31),
        ("n + ((n floordiv m) // a comment\n * m - 1)", 31),
        ("n - (n floordiv m) * m", 2),
    ] {
        assert_gives(&apply(expression), &scalars(&[17, 5]), &[expected]);
    }
}

#[test]
fn a_divisor_below_one_is_an_error_in_both_engines() {
    let (source, inputs) = (apply("n floordiv m"), scalars(&[4, -2]));
    let compiled = compile(&source).call(&views(&inputs)).unwrap_err();
    for error in [compiled, interpret(&parse(&source), &inputs).unwrap_err()] {
        assert_eq!(error.message(), "the divisor is -2, but must be at least 1");
    }
}

#[test]
fn sets_aliases_and_subscripts_are_read_rightly_too() {
    let source = "#map = affine_map<(i) -> (i, i + ((i floordiv 4) * 4 - 1))>
    func.func @main(%i: index, %n: index, %buffer: memref<?xf32>) {
      %a = affine.min #map(%i)
      %b = affine.load %buffer[%i + ((%i floordiv symbol(%n)) * symbol(%n) - 1)] : memref<?xf32>
      affine.if affine_set<(i) : (i >= -((i floordiv 8) * 8 - 1))>(%i) {}
      affine.parallel (%j) = (0) to (%i + ((%i floordiv 2) * 2 - 1)) {}
      return
    }";
    let printed = kerf_opt(&[], source).succeeds();
    for sum in
        ["floordiv 4) * 4 - 1", "* symbol(%arg1) - 1]", "floordiv 8) * 8 - 1 >= 0", "* 2 - 1)"]
    {
        assert!(printed.contains(sum), "{sum} is not in {printed}");
    }
}

#[test]
fn a_file_on_disk_keeps_its_lines() {
    // The keyword lies across the end of the first block that is read.
    let source = apply("n + ((n floordiv m)\n* m - 1)").replace("return %r", "return %q");
    let padding = " ".repeat((1 << 17) - 4 - source.find("floordiv").unwrap());
    let scratch = Scratch::with("wrong.mlir", format!("{padding}{source}"));
    scratch.kerf_opt(&["wrong.mlir"]).fails(1, "wrong.mlir:4:");
    scratch.write("right.mlir", padding + &source.replace("%q", "%r"));
    assert!(!scratch.kerf_opt(&["right.mlir"]).succeeds().contains(" mod "));
}

#[test]
fn a_constant_that_wraps_under_a_division_is_refused() {
    let source = apply("(n + 4611686018427387904 + 4611686018427387904) floordiv 2");
    kerf_opt(&[], source).fails(1, "<stdin>:2:53: error: MLIR would simplify");
}

#[test]
fn bytecode_that_would_be_misread_is_refused() {
    let mut bytecode = Vec::new();
    parse(&apply("n + (n floordiv m) * m - 100")).write_bytecode(None, &mut bytecode).unwrap();
    let (sound, misread) = (b"(s0 floordiv s1) * s1 - 100", b"((s0 floordiv s1) * s1 - 1)");
    let at = bytecode.windows(sound.len()).position(|window| window == sound).unwrap();
    assert!(Module::parse(&Context::new(), "f", bytecode.clone()).is_ok());
    bytecode[at..at + sound.len()].copy_from_slice(misread);
    let error = Module::parse(&Context::new(), "f", bytecode).unwrap_err();
    assert!(error.message().contains("MLIR would simplify"), "{error}");
}

/// Expressions of `d0`, `s0` and `s1`, rich in what resembles a remainder.
fn expressions() -> impl Strategy<Value = AffineExpr> {
    use AffineExpr::{Constant, Dim, Symbol};
    use AffineOp::*;
    let binary = AffineExpr::binary;
    let divisor = || prop_oneof![(1..5i64).prop_map(Constant), Just(Symbol(1))];
    let factor = || prop_oneof![(-2..5i64).prop_map(Constant), Just(Symbol(1))];
    let leaf = prop_oneof![Just(Dim(0)), Just(Symbol(0)), factor()];
    leaf.prop_recursive(4, 24, 2, move |inner| {
        let division = prop::sample::select(&[FloorDiv, CeilDiv, Mod][..]);
        let near_remainder =
            move |(x, m, offset, scale): (AffineExpr, AffineExpr, i64, AffineExpr)| {
                let multiple = binary(Mul, binary(FloorDiv, x.clone(), m.clone()), m);
                let terms = [x, binary(Add, multiple, Constant(offset))];
                let [left, right] = terms.map(|term| binary(Mul, term, scale.clone()));
                binary(Add, left, right)
            };
        prop_oneof![
            (inner.clone(), inner.clone()).prop_map(move |(a, b)| binary(Add, a, b)),
            (inner.clone(), factor()).prop_map(move |(a, b)| binary(Mul, a, b)),
            (division, inner.clone(), divisor()).prop_map(move |(op, a, b)| binary(op, a, b)),
            (inner, divisor(), -1..1i64, (1..3i64).prop_map(Constant)).prop_map(near_remainder),
        ]
    })
}

fn spell(expression: &AffineExpr) -> String {
    match expression {
        AffineExpr::Dim(at) => format!("d{at}"),
        AffineExpr::Symbol(at) => format!("s{at}"),
        AffineExpr::Constant(value) => value.to_string(),
        AffineExpr::Binary(op, a, b) => {
            let word = format!("{op:?}").to_lowercase().replace("add", "+").replace("mul", "*");
            format!("({} {word} {})", spell(a), spell(b))
        }
    }
}

fn value(expression: &AffineExpr, point: [i64; 3]) -> i64 {
    let (op, a, b) = match expression {
        AffineExpr::Dim(at) => return point[*at],
        AffineExpr::Symbol(at) => return point[1 + at],
        AffineExpr::Constant(value) => return *value,
        AffineExpr::Binary(op, a, b) => (op, value(a, point), value(b, point)),
    };
    match op {
        AffineOp::Add => a + b,
        AffineOp::Mul => a * b,
        AffineOp::Mod => a.rem_euclid(b),
        AffineOp::FloorDiv => (a as f64 / b as f64).floor() as i64,
        AffineOp::CeilDiv => (a as f64 / b as f64).ceil() as i64,
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn random_expressions_keep_their_value_when_parsed_or_built(expression in expressions()) {
        let context = Context::new();
        let text = format!("module attributes {{test.map = affine_map<(d0)[s0, s1] -> ({})>}} {{}}", spell(&expression));
        let module = Module::parse(&context, "test.mlir", text).unwrap();
        let mut bytecode = Vec::new();
        module.write_bytecode(None, &mut bytecode).unwrap();
        let again = Module::parse(&context, "test.mlirbc", bytecode).unwrap();
        let built = AffineMap { dims: 1, symbols: 2, results: vec![expression.clone()] }.to_attribute(&context);
        for map in [&module, &again].map(|module| module.op().attribute("test.map").unwrap()).into_iter().chain([built]) {
            for point in [[17, 29, 5], [-23, 8, 3], [100, -41, 7]] {
                let found = value(&map.as_affine_map().unwrap().results[0], point);
                prop_assert_eq!(found, value(&expression, point), "{}", map);
            }
        }
    }
}
