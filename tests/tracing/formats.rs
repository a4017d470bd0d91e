use kerf::runtime::{Generator, NzLayout, Tensor};
use kerf::trace::ElementKind::{self, *};
use kerf::trace::{CachePolicy, DYNAMIC, Format, Scalar, dims};

use super::{computes, fails, gives, tensors, traced, traps};
use crate::support::kerf_opt;

fn random(kind: ElementKind, shape: &[usize]) -> Tensor {
    let mut tensor = Tensor::zeros(kind, shape).unwrap();
    tensor.randomize(-100, 100, &mut Generator::new(3)).unwrap();
    tensor
}

fn scalars(values: [usize; 2]) -> [Tensor; 2] {
    values.map(|value| Tensor::scalar(value as i64).unwrap())
}

#[test]
fn nz_is_read_and_written_in_its_layout() {
    let module = traced(|program| {
        let x = program.input_in(Format::Nz, "x", I32, dims![2, 20, DYNAMIC])?;
        let (i, j) = (Scalar::symbol("i"), Scalar::symbol("j"));
        let outputs = program.function("f", || {
            let tile = x.view(dims![1, i, j], dims![1, 5, 11])?;
            let element = program.full(I32, dims![], x.element(dims![1, i, j])?)?;
            x.assemble(dims![0, i, j], &tile)?;
            x.set_element(dims![1, 19, 9], 1000)?;
            Ok((tile, element, x.neg()?))
        });
        outputs.map(drop)
    });
    for [i, j] in [[0, 0], [3, 6], [17, 21]] {
        let mut x = random(I32, &[2, 20, 24]);
        let [row, column] = scalars([i, j]);
        let inputs = [x.to_nz().unwrap(), row, column];
        let tile = x.extract_window(&[1, i, j], &[1, 5.min(20 - i), 11.min(24 - j)]).unwrap();
        let element = Tensor::scalar(x.get::<i32>(&[1, i, j]).unwrap()).unwrap();
        x.insert_window(&tile, &[0, i, j]).unwrap();
        x.set(&[1, 19, 9], 1000).unwrap();
        let changed = x.to_nz().unwrap();
        x.map_in_place(|value: i32| -value).unwrap();
        computes(&module, "f", &inputs, &[changed, tile, element, x]);
    }
    // Row 20 exists in the storage, as padding.
    traps(&module, &["2x3x32x8xi32=0", "20", "0"], "don't fit in the 20 of axis 1");
}

#[test]
fn an_output_can_be_nz() {
    let module = traced(|program| {
        let x = program.input("x", F16, dims![DYNAMIC, DYNAMIC])?;
        program.function("f", || x.to_nz()).map(drop)
    });
    for shape in [[20, 32], [3, 19]] {
        let x = random(F16, &shape);
        let packed = NzLayout::padding_columns(x.ty()).unwrap().pack(&x).unwrap();
        computes(&module, "f", &[x], &[packed]);
    }
}

#[test]
fn alignment_is_checked() {
    traced(|program| {
        let nz = |kind, shape: &[Scalar]| program.input_in(Format::Nz, "x", kind, shape);
        fails(nz(F32, dims![4, 12]), "a multiple of 8, not 12");
        fails(nz(F4E2M1, dims![4, 32]), "a multiple of 64");
        fails(nz(F32, dims![8]), "rank 2 or more");
        fails(nz(F32, dims![DYNAMIC, 8]), "static or a symbol");
        fails(program.input("x", F4E1M2, dims![3]), "a multiple of 2, not 3");
        let (bytes, odd) = (nz(F4E2M1X2, dims![4, 32])?, program.input("x", F4E2M1X2, dims![3])?);
        let halves = program.input("x", F4E2M1, dims![4])?;
        program.function("f", || {
            fails(halves.view(dims![1], dims![2]), "1 is odd");
            fails(bytes.neg(), "cast it first");
            fails(odd.cast(F32)?.unsqueeze(0)?.to_nz(), "a multiple of 8, not 6");
            Ok(())
        })
    });
}

#[test]
fn fp4_is_passed_as_bytes_and_decoded() {
    for kind in [F4E2M1, F4E1M2] {
        let bytes: Vec<u8> = (0..=255).collect();
        let ty = kerf::runtime::TensorType::new(kind, &[4, 128]).unwrap();
        let x = Tensor::from_bytes(ty, &bytes).unwrap();
        let expected = [x.extract_window(&[1, 6], &[3, 100]).unwrap().convert(F32).unwrap()];
        let nz = x.to_nz().unwrap();
        let stored = [
            (Format::Nd, Tensor::from_slice(&[4, 64], &bytes)),
            (Format::Nz, Tensor::from_slice(&[2, 16, 32], nz.as_bytes().unwrap())),
        ];
        for (format, input) in stored {
            let module = traced(|program| {
                let x = program.input_in(format, "x", kind, dims![4, DYNAMIC])?;
                program.function("f", || x.view(dims![1, 6], dims![8, 100])?.cast(F32)).map(drop)
            });
            computes(&module, "f", &[input.unwrap()], &expected);
        }
    }
    let packed = traced(|program| {
        let x = program.input("x", F4E2M1X2, dims![1])?;
        program.function("f", || x.cast(F16)).map(drop)
    });
    gives(&packed, &["1xu8=242"], &["2xf16=1,-6"]);
}

fn scaled_copy(prefetch: bool, non_cacheable: bool) -> kerf::ir::Module {
    traced(|program| {
        let (x, y) = (program.input("x", F32, dims![DYNAMIC])?, program.handle("y"));
        program.function("f", || {
            y.assign(&x.mul(2)?)?;
            program.when(i64::from(prefetch), || x.set_cache_policy(CachePolicy::Prefetch))?;
            program.when(i64::from(non_cacheable), || y.set_cache_policy(CachePolicy::NonCacheable))
        })
    })
}

#[test]
fn cache_policies_reach_the_kernels() {
    for (prefetch, non_cacheable) in [(false, false), (true, false), (false, true)] {
        let module = scaled_copy(prefetch, non_cacheable);
        let lowered = kerf_opt(&["--kerf-pipeline"], module.to_string()).succeeds();
        assert_eq!(lowered.contains("llvm.intr.prefetch"), prefetch);
        assert_eq!(lowered.contains(" nontemporal"), non_cacheable);
        computes(&module, "f", &tensors(&["1001xf32=3"]), &tensors(&["1001xf32=6"]));
    }
}
