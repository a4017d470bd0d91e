//! Each scalar op gives in the solver what it gives in the interpreter, in every theory.
//!
//! Assertions pin the operands, since constants would be folded before the solver saw them.

use kerf::Context;
use kerf_interp::Limits;
use kerf_prove::{Settings, Theory};
use kerf_runtime::{ElementKind, Tensor, TensorRef};

use super::{Dice, bits, is_proved, is_valid, parse};

const TRIALS: usize = 6;
const SMALL: [i64; 12] = [0, 1, -1, 2, 3, -3, 7, 8, -7, 100, 127, -128];
const WIDE: [i64; 9] = [0, 1, -1, 3, -7, 63, 64, i64::MAX, i64::MIN];
const FLOATS: [f32; 14] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    2.5,
    -3.5,
    0.1,
    127.5,
    -129.0,
    1e-40,
    3e38,
    f32::INFINITY,
    f32::NAN,
];

/// Checks `op`, which makes `%r : result` of `%a`, `%b` and `%c`, all of the type `operand`.
fn check(op: &str, operand: &str, result: &str) {
    let (context, mut dice) = (Context::new(), Dice(op.bytes().map(u64::from).sum()));
    let (integer, step) = match operand {
        "f32" => ("i32", "arith.bitcast"),
        "index" => ("i64", "arith.index_cast"),
        _ => (operand, "arith.bitcast"),
    };
    for trial in 0..TRIALS {
        let values = [(); 3].map(|()| match operand {
            "f32" => i64::from(dice.pick(&FLOATS).to_bits().cast_signed()),
            "i8" => dice.pick(&SMALL),
            _ => dice.pick(&WIDE),
        });
        let pin = |(name, value)| {
            format!(
                "%k{name} = arith.constant {value} : {integer}
                %is{name} = arith.cmpi eq, %in{name}, %k{name} : {integer}
                cf.assert %is{name}, \"pinned\"
                %{name} = {step} %in{name} : {integer} to {operand}\n"
            )
        };
        let pins: String = ["a", "b", "c"].into_iter().zip(values).map(pin).collect();
        let function = |body: &str| {
            let arguments = format!("%ina: {integer}, %inb: {integer}, %inc: {integer}");
            let text = format!(
                "func.func @pinned({arguments}) -> {result} {{ {pins} {body}\n return %r : {result} }}"
            );
            parse(&context, &text)
        };
        let inputs: [Tensor; 3] = values.map(|it| format!("{integer}={it}").parse().unwrap());
        let (program, inputs) = (function(op), inputs.each_ref().map(|it| -> &TensorRef { it }));
        let mut settings = Settings::default();
        settings.theory = [None, Some(Theory::Floats), Some(Theory::Integers)][trial % 3];
        // Among integers, ops on bits and floats are unknown functions, which decide little.
        let decides = settings.theory != Some(Theory::Integers);
        let case = format!("{op} on {values:?} with {:?}", settings.theory);
        let Ok(outputs) = kerf_interp::run(&program, "pinned", &inputs, Limits::default()) else {
            assert!(!decides || is_valid(&program, settings) == Some(false), "no error: {case}");
            continue;
        };
        assert_ne!(is_valid(&program, settings), Some(false), "an error: {case}");
        let (found, is_defined) = (&outputs.tensors[0], outputs.undefined[0] == 0);
        let constant = |bits: u64| match result {
            "i1" => function(&format!("%r = arith.constant {}", bits & 1 == 1)),
            "index" => function(&format!("%r = arith.constant {} : index", bits.cast_signed())),
            _ => function(&format!("%r = arith.constant {bits:#x} : {result}")),
        };
        let (right, is_nan) = (bits(found)[0], found.to_string().to_lowercase().contains("nan"));
        // Any NaN is as good as another, and `maxnumf` may give either zero.
        let wrong = if is_nan { 0 } else { right ^ 1 };
        let is_open = op.contains("numf") && found.kind() == ElementKind::F32 && right << 33 == 0;
        let (right, wrong) = (constant(right), constant(wrong));
        let found = [(&program, &right), (&program, &wrong), (&right, &program)]
            .map(|(before, after)| is_proved(before, after, settings));
        let expected = [true, !is_defined, is_defined];
        let is_sound = found.iter().zip(expected).all(|(&found, expected)| expected || !found);
        assert!(
            if decides && !is_open { found == expected } else { is_sound },
            "{found:?}: {case}"
        );
    }
}

/// Checks `form` with each of `names` in place of its `@`.
fn check_each(names: &str, form: &str, operand: &str, result: &str) {
    for name in names.split([',', '\n']) {
        check(&form.replace('@', name.trim()), operand, result);
    }
}

#[test]
fn integers() {
    let plain = "addi, subi, muli, andi, ori, xori, maxsi, maxui, minsi, minui, shli, shrsi, shrui
        divsi, divui, remsi, remui, ceildivsi, ceildivui, floordivsi";
    check_each(plain, "%r = arith.@ %a, %b : i8", "i8", "i8");
    check_each("absi, ctlz, cttz, ctpop", "%r = math.@ %a : i8", "i8", "i8");
    let wide = "mulsi_extended, mului_extended";
    check_each(wide, "%r, %high = arith.@ %a, %b : i8", "i8", "i8");
    check_each(wide, "%low, %r = arith.@ %a, %b : i8", "i8", "i8");
    check("%r, %carry = arith.addui_extended %a, %b : i8, i1", "i8", "i8");
    check("%sum, %r = arith.addui_extended %a, %b : i8, i1", "i8", "i1");
    check_each("extsi, extui", "%r = arith.@ %a : i8 to i32", "i8", "i32");
    check_each("index_cast, index_castui", "%r = arith.@ %a : i8 to index", "i8", "index");
    check_each("index_cast, index_castui", "%r = arith.@ %a : index to i8", "index", "i8");
}

#[test]
fn promises_of_integers() {
    for flag in ["nsw", "nuw"] {
        let form = format!("%r = arith.@ %a, %b overflow<{flag}> : i8");
        check_each("addi, subi, muli, shli", &form, "i8", "i8");
        check(&format!("%r = arith.trunci %a overflow<{flag}> : i64 to i8"), "i64", "i8");
    }
    check_each("divsi, divui, shrsi, shrui", "%r = arith.@ %a, %b exact : i8", "i8", "i8");
    let poison = "%p = arith.shli %a, %b : i8\n %t = arith.trunci %c : i8 to i1\n";
    check(&format!("{poison} %r = arith.select %t, %p, %a : i8"), "i8", "i8");
    check(&format!("{poison} %r = arith.divsi %p, %c : i8"), "i8", "i8");
    check(&format!("{poison} %r = arith.divui %c, %p : i8"), "i8", "i8");
}

#[test]
fn comparisons() {
    let predicates = "eq, ne, slt, sle, sgt, sge, ult, ule, ugt, uge";
    check_each(predicates, "%r = arith.cmpi @, %a, %b : i8", "i8", "i1");
    check_each(predicates, "%r = index.cmp @(%a, %b)", "index", "i1");
    let predicates = "false, oeq, ogt, oge, olt, ole, one, ord, ueq, ugt, uge, ult, ule, une, uno";
    check_each(predicates, "%r = arith.cmpf @, %a, %b : f32", "f32", "i1");
    check_each("isnan, isinf, isfinite, isnormal", "%r = math.@ %a : f32", "f32", "i1");
}

#[test]
fn indices() {
    let names = "add, sub, mul, divs, divu, rems, remu, ceildivs, ceildivu, floordivs, maxs, maxu
        mins, minu, shl, shrs, shru, and, or, xor";
    check_each(names, "%r = index.@ %a, %b", "index", "index");
    check_each("casts, castu", "%r = index.@ %a : i8 to index", "i8", "index");
    let maps = "x + y * 3, x floordiv 3, x ceildiv 3, x mod 3, x floordiv y, x ceildiv y, x mod y";
    let apply = "%r = affine.apply affine_map<()[x, y] -> (@)>()[%a, %b]";
    check_each(maps, apply, "index", "index");
    let extreme = "%r = affine.@ affine_map<()[x, y] -> (x - y, y, 3)>()[%a, %b]";
    check_each("min, max", extreme, "index", "index");
}

#[test]
fn floats() {
    let binary = "arith.addf, arith.subf, arith.mulf, arith.divf, arith.maximumf, arith.minimumf
        arith.maxnumf, arith.minnumf, math.copysign";
    check_each(binary, "%r = @ %a, %b : f32", "f32", "f32");
    let unary = "arith.negf, math.absf, math.sqrt, math.ceil, math.floor, math.trunc, math.round
        math.roundeven";
    check_each(unary, "%r = @ %a : f32", "f32", "f32");
    check("%r = math.fma %a, %b, %c : f32", "f32", "f32");
    check_each("nnan, ninf", "%r = arith.mulf %a, %b fastmath<@> : f32", "f32", "f32");
}

#[test]
fn conversions_of_floats() {
    check_each("fptosi, fptoui", "%r = arith.@ %a : f32 to i8", "f32", "i8");
    check_each("sitofp, uitofp", "%r = arith.@ %a : i64 to f32", "i64", "f32");
    check("%r = arith.extf %a : f32 to f64", "f32", "f64");
    check("%r = arith.truncf %a : f32 to bf16", "f32", "bf16");
    let modes = "to_nearest_even, downward, upward, toward_zero, to_nearest_away";
    check_each(modes, "%r = arith.truncf %a @ : f32 to f16", "f32", "f16");
}
