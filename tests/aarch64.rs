//! Bundles that are compiled for AArch64, and run under qemu-user. `./x arm` sets these tests up.

use std::fs::File;
use std::sync::LazyLock;

use kerf::engine::{Bundle, BundleOptions, LibraryKind, entry_function};
use kerf::{Context, Diagnostic, Module, Tensor};
use kerf_interp::{Baseline, CheckOptions, Dialect, Report, declared_types, element_type};

use crate::support::{Scratch, run};

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("`./x arm` sets {name}"))
}

/// The processors to test, by names that both LLVM and qemu know.
fn processors() -> Vec<String> {
    variable("KERF_AARCH64_CPUS").split(' ').map(str::to_owned).collect()
}

/// A folder with the program `piped`, which calls a bundle of `module`.
fn build(module: &Module, cpu: &str) -> Scratch {
    static RUNTIME: LazyLock<Vec<u8>> =
        LazyLock::new(|| std::fs::read(variable("KERF_AARCH64_RUNTIME")).unwrap());
    let mut options = BundleOptions::default();
    options.cpu = Some(cpu.to_owned());
    let bundle = Bundle::for_aarch64(module.clone(), &options, &RUNTIME).unwrap();
    let library = bundle.link("model", LibraryKind::Shared).unwrap();
    let scratch = Scratch::with("piped.c", include_str!("bundles/piped.c"));
    scratch.write("model.so", library.binary);
    scratch.write("model.h", library.header);
    run(&mut scratch.command(variable("CC"), &["piped.c", "./model.so", "-o", "piped"]), "")
        .succeeds();
    scratch
}

fn call(
    built: &Scratch,
    cpu: &str,
    module: &Module,
    inputs: &[Tensor],
) -> kerf::Result<Vec<Tensor>> {
    let mut sent = Vec::new();
    for input in inputs {
        sent.extend(input.shape().iter().flat_map(|extent| extent.to_le_bytes()));
        sent.extend(input.as_bytes().unwrap());
    }
    built.write("inputs", sent);
    let mut command = built.command("qemu-aarch64", &["-cpu", cpu, "piped"]);
    let output = command.stdin(File::open(built.path("inputs")).unwrap()).output().unwrap();
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        return Err(Diagnostic::error(format!("{}: {complaint}", output.status)));
    }

    let mut received = &output.stdout[..];
    let mut take = |count: usize| received.split_off(..count).unwrap();
    let [_, types] = declared_types(entry_function(module, None)?);
    let results = types.into_iter().map(|ty| {
        let extents = take(8 * ty.rank().unwrap()).as_chunks().0.iter();
        let shape: Vec<_> = extents.map(|&bytes| usize::from_le_bytes(bytes)).collect();
        let mut result = Tensor::zeros(element_type(ty).unwrap().kind(), &shape).unwrap();
        let bytes = result.as_bytes_mut().unwrap();
        bytes.copy_from_slice(take(bytes.len()));
        result
    });
    Ok(results.collect())
}

/// Has the checker compare a bundle with the interpreter, and asserts that they don't differ.
fn check(name: &str, text: &str, cpu: &str, options: &CheckOptions) -> Report {
    let module = Module::parse(&Context::new(), name, text).unwrap();
    let built = build(&module, cpu);
    let baseline = Baseline::record(module.clone(), options).unwrap();
    let report = baseline.check_engine(|_, inputs| call(&built, cpu, &module, inputs));
    if let Some(difference) = &report.difference {
        panic!("{name} on {cpu}: {}", difference.diagnostic);
    }
    report
}

/// A convolution, a matrix product and one of bytes, with constant weights and odd extents.
fn model() -> String {
    let hex = |count: u32, bytes: fn(u32) -> Vec<u8>| -> String {
        let scattered = (0..count).map(|at| at.wrapping_mul(2_654_435_761) >> 24);
        scattered.flat_map(bytes).map(|byte| format!("{byte:02X}")).collect()
    };
    let float = |byte: u32| (byte as f32 / 128.0 - 1.0).to_le_bytes().to_vec();
    let (filters, matrix) = (hex(21 * 5 * 3 * 3, float), hex(131 * 53, float));
    let bytes = hex(131 * 53, |byte| vec![byte as u8]);
    format!(
        r#"!image = tensor<1x5x13x19xf32>
        !features = tensor<1x21x11x17xf32>
        func.func @main(%image: !image, %rows: tensor<23x131xf32>, %bytes: tensor<23x131xi8>)
            -> (!features, tensor<23x53xf32>, tensor<23x53xi32>) {{
          %filters = arith.constant dense<"0x{filters}"> : tensor<21x5x3x3xf32>
          %blank = arith.constant dense<0.0> : !features
          %sums = linalg.conv_2d_nchw_fchw ins(%image, %filters : !image, tensor<21x5x3x3xf32>)
            outs(%blank : !features) -> !features
          %features = arith.maximumf %sums, %blank : !features

          %matrix = arith.constant dense<"0x{matrix}"> : tensor<131x53xf32>
          %halves = arith.constant dense<0.5> : tensor<23x53xf32>
          %product = linalg.matmul ins(%rows, %matrix : tensor<23x131xf32>, tensor<131x53xf32>)
            outs(%halves : tensor<23x53xf32>) -> tensor<23x53xf32>

          %narrow = arith.constant dense<"0x{bytes}"> : tensor<131x53xi8>
          %zeros = arith.constant dense<0> : tensor<23x53xi32>
          %exact = linalg.matmul ins(%bytes, %narrow : tensor<23x131xi8>, tensor<131x53xi8>)
            outs(%zeros : tensor<23x53xi32>) -> tensor<23x53xi32>
          return %features, %product, %exact : !features, tensor<23x53xf32>, tensor<23x53xi32>
        }}"#
    )
}

fn with_inputs(count: usize) -> CheckOptions {
    let mut options = CheckOptions::default();
    options.inputs = Some(count);
    options
}

#[test]
#[ignore = "./x arm runs it"]
fn a_bundle_agrees_with_the_interpreter() {
    for cpu in processors() {
        let report = check("model.mlir", &model(), &cpu, &with_inputs(5));
        assert!(report.passed(), "{:?}", report.unchecked);
    }
}

#[test]
#[ignore = "./x arm runs it"]
fn bundles_of_generated_layers_agree_with_the_interpreter() {
    let mut options = with_inputs(2);
    options.judges_each_output = false;
    let passed = (0..40).zip(processors().into_iter().cycle()).filter(|(seed, cpu)| {
        let text = Dialect::Layers.generate(*seed, 40_000);
        check(&format!("seed{seed}.mlir"), &text, cpu, &options).passed()
    });
    assert!(passed.count() >= 36);
}

#[test]
#[ignore = "./x arm runs it"]
fn a_processor_without_a_feature_refuses_the_bundle() {
    let text = "func.func @main() { return }";
    let module = Module::parse(&Context::new(), "empty.mlir", text).unwrap();
    let error = call(&build(&module, "neoverse-n1"), "cortex-a53", &module, &[]).unwrap_err();
    assert!(error.message().contains("this processor lacks dotprod"), "{error}");
}
