//! The inputs that the checker finds: how many, how spread, and of which sizes.

use super::{assert_differs, assert_passes, check, function};
use crate::support::Scratch;

#[test]
fn a_fault_on_a_small_share_of_inputs_shows() {
    // Each is wrong where some bits of a product have one value: on one input in 256.
    for (ty, shift) in [("i16", 8), ("i32", 24), ("i64", 56), ("index", 56)] {
        let wrong = format!(
            "%odd = arith.constant 12347 : {ty}\n%by = arith.constant {shift} : {ty}
            %rare = arith.constant 77 : {ty}
            %square = arith.muli %x, %x : {ty}\n%mixed = arith.muli %square, %odd : {ty}
            %top = arith.shrui %mixed, %by : {ty}\n%is = arith.cmpi eq, %top, %rare : {ty}
            %r = arith.select %is, %odd, %x : {ty}"
        );
        let right = format!("%r = arith.ori %x, %x : {ty}");
        assert_differs(check(&format!("%x: {ty}"), ty, &right, &wrong), "is now 12347");
    }
    let through =
        |ty| format!("%n = arith.fptosi %x : f32 to {ty}\n%r = arith.sitofp %n : {ty} to f32");
    assert_differs(check("%x: f32", "f32", &through("i64"), &through("i32")), "is now poison");
}

#[test]
fn the_inputs_are_the_same_on_every_run_and_trials_sets_their_number() {
    let scratch = Scratch::with("f.mlir", function("%x: f32", "f32", "%r = arith.negf %x : f32"));
    let inputs = |flags: &[&str]| -> usize {
        let summary = scratch.kerf(&[&["check", "f.mlir", "f.mlir"], flags].concat()).succeeds();
        summary.split(' ').nth(6).unwrap().parse().unwrap()
    };
    assert!(inputs(&[]) > 5000 && inputs(&[]) == inputs(&[]));
    assert_eq!(inputs(&["--trials=3"]), 3);
}

#[test]
fn a_branch_is_reached_by_its_distance() {
    let body = |rare| {
        format!(
            "%a = arith.constant 7 : i32\n%b = arith.constant 1000006 : i32
            %p = arith.muli %x, %a : i32\n%is = arith.cmpi eq, %p, %b : i32
            %r = scf.if %is -> i32 {{ scf.yield {rare} : i32 }} else {{ scf.yield %x : i32 }}"
        )
    };
    let found = check("%x: i32", "i32", &body("%a"), &body("%b")).difference.unwrap();
    assert_eq!(found.inputs[0].to_vec::<i32>().unwrap(), [142_858]);
}

/// Checks a sum against a difference, behind `guard`, which sees the extents `%m` and `%n`.
fn smallest_extents(guard: &str) -> [usize; 2] {
    let body = |op| {
        format!(
            "%zero = arith.constant 0 : index
            %m = tensor.dim %u, %zero : tensor<?xi32>\n%n = tensor.dim %v, %zero : tensor<?xi32>
            {guard}\n%r = arith.{op} %u, %u : tensor<?xi32>"
        )
    };
    let arguments = "%u: tensor<?xi32>, %v: tensor<?xi32>";
    let report = check(arguments, "tensor<?xi32>", &body("addi"), &body("subi"));
    let Some(found) = &report.difference else { panic!("{report:?}") };
    [0, 1].map(|number| found.inputs[number].len())
}

#[test]
fn sizes_may_have_to_be_multiples_or_related() {
    let heads = "%k = affine.apply affine_map<()[s] -> (s floordiv 768)>()[%m]
        %e = tensor.expand_shape %u [[0, 1, 2]] output_shape [%k, 12, 64]
            : tensor<?xi32> into tensor<?x12x64xi32>";
    assert_eq!(smallest_extents(heads)[0] % 768, 0);
    let divisible = |by| {
        format!(
            "%by{by} = arith.constant {by} : index\n%left{by} = arith.remui %m, %by{by} : index
            %is{by} = arith.cmpi eq, %left{by}, %zero : index\ncf.assert %is{by}, \"ragged\"\n"
        )
    };
    assert_eq!(smallest_extents(&(divisible(37) + &divisible(41)))[0] % (37 * 41), 0);
    let [m, n] = smallest_extents(
        "%c = arith.constant 100 : index\n%many = arith.muli %m, %c : index
        %more = arith.addi %many, %m : index
        %is = arith.cmpi eq, %more, %n : index\ncf.assert %is, \"unrelated\"",
    );
    assert_eq!(n, 101 * m);
}

#[test]
fn several_sizes_may_depend_on_each_other() {
    let packed = "tensor<?x?x32x48xi8>";
    let body = |op| {
        format!(
            "%p = linalg.pack %x inner_dims_pos = [0, 1] inner_tiles = [32, 48] into %d
                : tensor<?x?xi8> -> {packed}\n%r = arith.{op} %p, %p : {packed}"
        )
    };
    let arguments = format!("%x: tensor<?x?xi8>, %d: {packed}");
    let found = check(&arguments, packed, &body("addi"), &body("subi")).difference.unwrap();
    assert_eq!(found.inputs[0].shape(), [32, 48]);
}

#[test]
fn extents_grow_past_the_constants_of_either_version() {
    let capped = "%zero = arith.constant 0 : index\n%tile = arith.constant 256 : index
        %all = tensor.dim %v, %zero : tensor<?xf32>\n%r = arith.minui %all, %tile : index";
    let whole = "%zero = arith.constant 0 : index\n%r = tensor.dim %v, %zero : tensor<?xf32>";
    assert_differs(check("%v: tensor<?xf32>", "index", whole, capped), "was 257, and is now 256");
    assert_passes(check("%v: tensor<?xf32>", "index", capped, capped));
}
