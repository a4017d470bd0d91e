//! The checker's teeth: each deliberately wrong pattern is caught and named, among right ones.

use kerf::check::{CheckError, CheckSemantics, Miscompile};
use kerf::ir::{Attribute, Context, List, Module, Op};
use kerf::rewrite::{Decline, Driver, Outcome, Pass, Pipeline, Rewriter, pattern, require};

/// A right pattern, whose applications come before and after the wrong one.
fn drop_idle_cast<'m>(cast: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    require(cast.operand(0).ty() == cast.result(0).ty(), "the cast changes the type")?;
    rewriter.replace(cast.operand(0))
}

/// Makes new offsets of the inner slice's offsets and strides, and the outer one's offsets.
type Compose = fn(&[i64], &[i64], &[i64]) -> List<i64>;

/// Folds a static slice of a slice.
fn fold_slices<'m>(outer: Op<'m>, rewriter: &mut Rewriter<'m>, compose: Compose) -> Outcome {
    let inner = outer.operand(0).defined_by("tensor.extract_slice").ok_or(Decline::Mismatch)?;
    let ints = |op: Op<'m>, name| op.ints(name).unwrap();
    let (strides, mut sizes) = (ints(inner, "static_strides"), ints(outer, "static_sizes"));
    let offsets = compose(&ints(inner, "static_offsets"), &strides, &ints(outer, "static_offsets"));
    if sizes.len() < strides.len() {
        sizes.insert(0, 1);
    }
    let folded = rewriter.begin().copy(outer);
    folded.set_operand(0, inner.operand(0));
    for (name, values) in [("offsets", offsets), ("sizes", sizes), ("strides", strides)] {
        folded.set_attribute(
            &format!("static_{name}"),
            Attribute::i64_array(outer.context(), &values),
        );
    }
    rewriter.replace(folded.result(0))
}

fn off_by_one<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    fold_slices(op, rewriter, |base, stride, at| {
        List::from_slice(&[base[0] + at[0] * stride[0] - 1])
    })
}

fn ignored_stride<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    fold_slices(op, rewriter, |base, _, at| List::from_slice(&[base[0] + at[0]]))
}

/// Assumes that the inner slice drops its first dimension.
fn wrong_dropped_dimension<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    fold_slices(op, rewriter, |base, stride, at| {
        List::from_slice(&[base[0], base[1] + at[0] * stride[1]])
    })
}

/// Updates a buffer in place of its copy, although the old contents are still read.
fn stale_in_place_write<'m>(copy: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (source, target) = (copy.operand(0), copy.operand(1));
    require(source.defined_by("memref.alloca").is_some(), "the source is not ours to write")?;
    rewriter.begin();
    target.replace_uses_with(source);
    rewriter.erase()
}

macro_rules! pass_with {
    ($wrong:ident on $root:literal) => {
        Pass::new("sloppy", "Has one wrong pattern", |module, context| {
            let patterns = [pattern!(drop_idle_cast, ["tensor.cast"]), pattern!($wrong, [$root])];
            Driver::new(patterns).run_pass(module, context)
        })
    };
}

/// Runs `pass` on a function whose `body` makes `%r` of `%m`, `%v` and `%x`, between idle casts.
fn catch(pass: Pass, body: &str) -> Box<Miscompile> {
    let source = format!(
        "func.func @f(%m: tensor<6x6xf32>, %w: tensor<?xf32>, %x: f32) -> tensor<2xf32> {{
          %u = tensor.cast %w : tensor<?xf32> to tensor<?xf32>
          %v = tensor.cast %u : tensor<?xf32> to tensor<?xf32>
          {body}
          %s = tensor.cast %r : tensor<2xf32> to tensor<2xf32>
          return %s : tensor<2xf32>
        }}"
    );
    let mut module = Module::parse(&Context::new(), "f.mlir", source).unwrap();
    let pipeline = Pipeline::parse(&[pass], "cse,sloppy").unwrap();
    let outcome = pipeline.run_with(&mut module, &mut [&mut CheckSemantics::default()]);
    let Err(CheckError::Differs(fault)) = outcome else { panic!("{outcome:?}") };
    assert_eq!((&*fault.pass, &*fault.difference.function), ("sloppy", "f"));
    fault
}

#[track_caller]
fn assert_blames(fault: &Miscompile, pattern: &str, symptom: &str) {
    let culprit = fault.culprit.as_ref().unwrap();
    assert_eq!((&*culprit.pattern, culprit.number), (pattern, 3), "{fault}");
    assert!(fault.to_string().contains(symptom), "{fault}");
}

const STRIDED: &str = "%a = tensor.extract_slice %v[1] [4] [2] : tensor<?xf32> to tensor<4xf32>
          %r = tensor.extract_slice %a[2] [2] [1] : tensor<4xf32> to tensor<2xf32>";

#[test]
fn an_offset_that_is_off_by_one() {
    let fault = catch(pass_with!(off_by_one on "tensor.extract_slice"), STRIDED);
    assert_blames(&fault, "off_by_one", "result 0 at [0] was 42.0, and is now 41.0");
    assert_eq!(fault.difference.inputs[1].shape(), [8], "the slice needs no more");
    insta::assert_snapshot!(fault);
}

#[test]
fn an_ignored_stride() {
    let fault = catch(pass_with!(ignored_stride on "tensor.extract_slice"), STRIDED);
    assert_blames(&fault, "ignored_stride", "result 0 at [0] was 42.0, and is now 40.0");
}

#[test]
fn the_wrong_dropped_dimension() {
    let body = "%a = tensor.extract_slice %m[1, 2] [4, 1] [1, 1] : tensor<6x6xf32> to tensor<4xf32>
          %b = tensor.extract_slice %a[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
          %c = tensor.extract_slice %v[0] [2] [1] : tensor<?xf32> to tensor<2xf32>
          %r = arith.addf %b, %c : tensor<2xf32>";
    let fault = catch(pass_with!(wrong_dropped_dimension on "tensor.extract_slice"), body);
    assert_blames(&fault, "wrong_dropped_dimension", "result 0 at [1] was 53.0, and is now 48.0");
}

#[test]
fn a_stale_in_place_write() {
    let body = "%zero = arith.constant 0 : index
          %first = tensor.extract %v[%zero] : tensor<?xf32>
          %old = memref.alloca() : memref<f32>
          %new = memref.alloca() : memref<f32>
          memref.store %first, %old[] : memref<f32>
          memref.copy %old, %new : memref<f32> to memref<f32>
          memref.store %x, %new[] : memref<f32>
          %a = memref.load %new[] : memref<f32>
          %b = memref.load %old[] : memref<f32>
          %r = tensor.from_elements %a, %b : tensor<2xf32>";
    let fault = catch(pass_with!(stale_in_place_write on "memref.copy"), body);
    assert_blames(&fault, "stale_in_place_write", "result 0 at [1] was 37.0, and is now 38.0");
}
