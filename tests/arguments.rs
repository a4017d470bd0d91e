//! The runtime's tensors as arguments of compiled code.

use std::sync::Arc;

use kerf::runtime::ElementKind::{self, BF16, F16, F32, F64};
use kerf::runtime::{
    DeviceTensor, Generator, Location, MemoryInfo, Residency, TensorType, Transfer, TransferManager,
};
use kerf::{Argument, Function, Options, Tensor};

use crate::engines::parse;

/// Squares a matrix of any size.
fn square(kind: ElementKind) -> Function {
    let source = format!(
        "func.func @main(%x: tensor<?x?x{kind}>) -> tensor<?x?x{kind}> {{
          %y = arith.mulf %x, %x : tensor<?x?x{kind}>
          return %y : tensor<?x?x{kind}>
        }}"
    );
    let mut options = Options::default();
    (options.profile, options.threads) = (true, Some(1));
    Function::compile(parse(&source), &options).unwrap()
}

fn random(ty: TensorType) -> Tensor {
    let mut tensor = Tensor::new(ty).unwrap();
    tensor.randomize(-9.0, 9.0, &mut Generator::new(6)).unwrap();
    tensor
}

#[test]
fn any_view_is_read_where_it_lies() {
    for kind in [F32, F16, BF16] {
        let function = square(kind);
        let owner =
            random(TensorType::new(kind, &[9, 41]).unwrap().with_alignments(&[256, 1]).unwrap());
        for view in [
            Ok(owner.view()),
            owner.view().reverse(0),
            owner.view().slice(&[7, 40], &[4, 20], &[-2, -2]),
            owner.view().permute(&[1, 0]),
            owner.view().select(0, 3).and_then(|row| row.broadcast_to(&[5, 41])),
            owner.view().narrow(0, 9, 0),
        ] {
            let view = view.unwrap();
            // The product is exact in f64, so converting it back rounds once, as the kernel must.
            let mut expected = view.convert(F64).unwrap();
            expected.map_in_place(|value: f64| value * value).unwrap();
            assert_eq!(function.call(&[&view]).unwrap(), [expected.convert(kind).unwrap()]);
        }
        let kernels = function.take_profile();
        assert!(kernels.iter().any(|kernel| kernel.runs > 0));
        assert!(kernels.iter().all(|kernel| kernel.copied_bytes == 0), "{kernels:?}");
    }
}

#[test]
fn a_warm_call_asks_the_system_for_nothing() {
    let (function, x) = (square(F32), random(TensorType::new(F32, &[300, 300]).unwrap()));
    function.call(&[&x]).unwrap();
    let cold = function.memory().system_allocations;
    for _ in 0..5 {
        function.call(&[&x]).unwrap();
    }
    assert!(cold > 0 && function.memory().system_allocations == cold);
}

/// A device on which every `f32` is 3.
struct Threes;

impl TransferManager for Threes {
    fn memory_info(&self) -> MemoryInfo {
        MemoryInfo::CPU
    }

    fn upload(&self, _: Transfer, _: Option<Location>) {}

    fn download(&self, mut transfer: Transfer, location: Location) {
        transfer.bytes().unwrap().as_chunks_mut().0.fill(3f32.to_ne_bytes());
        transfer.finish(Ok(location));
    }

    fn release(&self, _: Location) -> kerf::runtime::Result<()> {
        Ok(())
    }
}

#[test]
fn a_resident_input_is_brought_home() {
    let mut x = DeviceTensor::from(Tensor::zeros(F32, &[2, 2]).unwrap());
    x.mark_resident(Residency { manager: Arc::new(Threes), location: Location(0) }).unwrap();
    let results = square(F32).call_with([Argument::resident(&mut x).unwrap()]).unwrap();
    assert_eq!(results, ["2x2xf32=9".parse().unwrap()]);
    assert!(x.residency().is_none());
}
