//! Large literals, which `load_model` keeps away from MLIR's parser. Nothing but the memory that
//! they take may tell.

use std::io::{BufWriter, Write};

use kerf::ir::Op;
use kerf::runtime::{Buffer, Tolerance};
use kerf::{Context, Function, Module, Options, Source, load_model};

use crate::support::{KERF, Scratch, run};

/// More than MLIR is left to parse, and no multiple of what is decoded at a time.
const BYTES: usize = 72_000;

/// Varied bytes with only the bits of `mask`, as digits.
fn digits(mask: u8) -> String {
    (0..BYTES).map(|at| format!("{:02X}", (at.pow(2) / 7) as u8 & mask)).collect()
}

fn dense(digits: &str) -> String {
    format!("dense<\"0x{digits}\">")
}

fn resources(digits: &str) -> String {
    format!("{{-#\n dialect_resources: {{ builtin: {{\n w: \"0x04000000{digits}\"\n}} }}\n#-}}\n")
}

fn returning(value: &str, ty: &str) -> String {
    format!(
        "func.func @main() -> {ty} {{\n  %w = arith.constant {value} : {ty}\n  return %w : {ty}\n}}\n"
    )
}

fn both(text: &str) -> [kerf::Result<Module>; 2] {
    [
        load_model(&Source::new("model.mlir", text)),
        Module::parse(&Context::new(), "model.mlir", text),
    ]
}

/// The buffers that were filled while the module was read.
fn loaded(module: &Module) -> Vec<std::sync::Arc<Buffer>> {
    let attributes = module.op().descendants().into_iter().flat_map(Op::attributes);
    attributes.filter_map(|(_, value)| module.context().storage_of(value)).collect()
}

/// Asserts that both ways of reading give the same places and results, or the same error.
/// Gives the number of constants that were read apart, or that error.
#[track_caller]
fn assert_read_alike(text: &str) -> Result<usize, String> {
    let count = both(text)[0].as_ref().map_or(0, |module| loaded(module).len());
    let [apart, plain] = both(text).map(|module| -> kerf::Result<_> {
        let module = module?;
        let ops = module.op().descendants().into_iter();
        let places: Vec<_> = ops.map(|op| op.location().to_string()).collect();
        Ok((places, Function::compile(module, &Options::default())?.call(&[])?))
    });
    match (apart, plain) {
        (Ok(apart), Ok(plain)) => {
            assert_eq!(apart.0, plain.0);
            for (found, wanted) in apart.1.iter().zip(&plain.1) {
                let comparison = found.compare(wanted, Tolerance::EXACT).unwrap();
                assert!(comparison.is_match(), "{comparison}");
            }
            Ok(count)
        }
        (apart, plain) => {
            let [apart, plain] = [apart, plain].map(|it| it.err().map(|error| error.to_string()));
            assert_eq!(apart, plain);
            Err(plain.unwrap())
        }
    }
}

#[test]
fn every_type_of_element_is_read_as_mlir_reads_it() {
    let whole = [("f32", 4), ("f16", 2), ("bf16", 2), ("f64", 8), ("i8", 1), ("ui8", 1)];
    let whole = whole.into_iter().chain([("index", 8)]).map(|(ty, size)| (ty, size, 0x3f, 1));
    for (element, size, mask, apart) in whole.chain([("i4", 1, 0x0f, 0), ("i24", 3, 0xff, 0)]) {
        let (data, ty) = (digits(mask), format!("tensor<{}x{element}>", BYTES / size));
        let as_dense = returning(&dense(&data), &ty);
        let as_resource = returning("dense_resource<w>", &ty) + &resources(&data);
        // `arith.constant` has no unsigned integers of its own, but `tosa.const` does.
        let [as_dense, as_resource] = [as_dense, as_resource].map(|text| match element {
            "ui8" => text
                .replace("arith.constant ", "\"tosa.const\"() <{values = ")
                .replace("\n  return", &format!("}}> : () -> {ty}\n  return")),
            _ => text,
        });
        assert_eq!(assert_read_alike(&as_dense), Ok(apart), "{element}");
        assert_eq!(assert_read_alike(&as_resource), Ok(1), "{element}");
    }
    let bits = returning(&dense(&digits(0xff)), &format!("tensor<{}xi1>", 8 * BYTES));
    assert_eq!(assert_read_alike(&bits), Ok(0));
    let bytes = returning("dense_resource<w>", &format!("tensor<{BYTES}xi1>"));
    assert_eq!(assert_read_alike(&(bytes + &resources(&digits(1)))), Ok(1));
    let lowercase = dense(&digits(0xff).to_lowercase());
    assert_eq!(assert_read_alike(&returning(&lowercase, "tensor<18000xi32>")), Ok(1));
}

#[test]
fn a_splat_stays_one() {
    let text = returning(&dense(&"0000803F".repeat(18_000)), "tensor<18000xf32>");
    let [apart, plain] = both(&text).map(|module| module.unwrap().to_string());
    assert!(apart.contains("dense<1.000000e+00>"));
    assert_eq!(apart, plain);
}

#[test]
fn equal_literals_share_memory_and_what_follows_them_keeps_its_column() {
    let (first, mut other) = (digits(0xff), digits(0xff));
    other.replace_range(BYTES..BYTES + 4, "5A5A");
    let (first, other) = (dense(&first), dense(&other));
    let text = format!(
        "!t = tensor<18000xi32>\n#alias = {other} : !t\n\
         func.func @main() -> (!t, !t) {{ %a = arith.constant {first} : !t \
         %b = arith.constant {first} : !t %c = arith.constant #alias\r\n\
         %d = arith.subi %a, %c : !t return %b, %d : !t, !t }}"
    );
    assert_eq!(assert_read_alike(&text), Ok(3));
    let starts: Vec<_> =
        loaded(both(&text)[0].as_ref().unwrap()).iter().map(|it| it.start()).collect();
    assert!(starts[0] == starts[1] && starts[0] != starts[2]);
}

#[test]
fn errors_are_those_of_mlir() {
    let (data, ty) = (digits(0xff), "tensor<18000xi32>");
    let resource = |data: &str| returning("dense_resource<w>", ty) + &resources(data);
    for data in [format!("{data}0"), format!("{data}00"), format!("{data}0G"), format!("{data}\n")]
    {
        for text in [returning(&dense(&data), ty), resource(&data)] {
            assert!(assert_read_alike(&text).unwrap_err().starts_with("model.mlir:"));
        }
    }
    let valid = returning(&dense(&data), ty);
    let wrong = [
        resource(&data).replace("0x04", "0x03"),
        valid.replace("18000x", "?x"),
        valid.replace("\n  return %w", " return %v"),
        valid.replace("\">", ">"),
        format!("#unused = {} : tensor<7xi32>\n{valid}", dense(&data)),
        valid.replace("\n  return", " %c = math.absi %w : tensor<3xi32> return"),
    ];
    for text in wrong {
        assert!(assert_read_alike(&text).unwrap_err().starts_with("model.mlir:"));
    }
}

#[test]
fn what_only_looks_like_a_literal_is_left_alone() {
    let data = digits(0xff);
    let valid = returning(&dense(&data), "tensor<18000xi32>");
    assert_eq!(assert_read_alike(&format!("// {}\n{valid}", dense(&data[2..]))), Ok(1));
    assert_eq!(assert_read_alike(&format!("\u{feff}// an odd \" quote\n{valid}")), Ok(1));
    for note in [format!("\"0x{data}\""), format!("[{} : tensor<9000xi64>]", dense(&data))] {
        let text = format!("module attributes {{my.note = {note}}} {{ {valid} }}");
        let [apart, plain] = both(&text).map(|module| module.unwrap().to_string());
        assert!(apart == plain);
    }
}

#[test]
fn a_compiled_function_is_the_only_owner_of_its_weights() {
    let text = returning(&dense(&digits(0xff)), "tensor<18000xi32>");
    let module = load_model(&Source::new("model.mlir", text)).unwrap();
    let weight = std::sync::Arc::downgrade(&loaded(&module)[0]);
    let bundle = kerf::engine::Bundle::new(module, &Default::default()).unwrap();
    assert_eq!(weight.strong_count(), 1);
    drop(bundle);
    assert_eq!(weight.strong_count(), 0);
}

#[test]
fn the_commands_agree_on_files_pipes_and_generated_inputs() {
    // Few indices are valid, and only the weights say which.
    let table: String = (0..18_000u32).map(|at| format!("{:08X}", (at % 5).swap_bytes())).collect();
    let text = format!(
        "func.func @main(%x: tensor<?xf32>) -> f32 {{
          %w = arith.constant {} : tensor<18000xi32>
          %at = arith.constant 17999 : index
          %n = tensor.extract %w[%at] : tensor<18000xi32>
          %i = arith.index_cast %n : i32 to index
          %r = tensor.extract %x[%i] : tensor<?xf32>
          return %r : f32
        }}",
        dense(&table)
    );
    let low_level = text.replace("%at =", "%m = memref.alloca() : memref<f32>\n%at =");
    let scratch = Scratch::with("model.mlir", &text);
    scratch.write("low.mlir", low_level);
    let wanted = scratch.kerf(&["run", "model.mlir", "--engine", "interp"]);
    assert_eq!(wanted.status, Some(0), "{}", wanted.stderr);
    assert_eq!(scratch.kerf(&["run", "model.mlir"]), wanted);
    assert_eq!(run(&mut scratch.command(KERF, &["run", "-"]), &text), wanted);

    let given = ["--input", "[1,2,3,4,5]"];
    scratch.kerf(&["compile", "model.mlir", "-o", "model.so"]).succeeds();
    scratch.kerf_opt(&["model.mlir", "--emit-bytecode", "-o", "model.mlirbc"]).succeeds();
    for file in ["model.mlir", "model.mlirbc", "model.so", "low.mlir"] {
        scratch.kerf(&[&["run", file, "--expect", "5"], &given[..]].concat()).succeeds();
    }
    let bench = ["bench", "-", "--runs", "1", "--compare", "model.mlir"];
    let compared = run(&mut scratch.command(KERF, &[&bench[..], &given].concat()), &text);
    assert!(compared.succeeds().contains("They agree by the checker"));
}

#[test]
#[cfg(target_os = "linux")]
fn weights_are_held_once() {
    const MEGABYTES: usize = 64;
    let scratch = Scratch::new();
    let peak_bytes = |megabytes: usize, is_resource: bool| {
        let ty = format!("tensor<{}xi8>", megabytes << 20);
        let value = if is_resource { "dense_resource<w>" } else { &dense("@@") };
        let text = format!(
            "func.func @main(%at: index) -> i8 {{
              %w = arith.constant {value} : {ty}
              %r = tensor.extract %w[%at] : {ty}
              return %r : i8
            }}\n{}",
            if is_resource { resources("@@") } else { String::new() }
        );
        let (before, after) = text.split_once("@@").unwrap();
        let mut file = BufWriter::new(std::fs::File::create(scratch.path("big.mlir")).unwrap());
        let block = "0001".repeat(1 << 19);
        let pieces = std::iter::repeat_n(&*block, megabytes);
        for piece in [before].into_iter().chain(pieces).chain([after]) {
            file.write_all(piece.as_bytes()).unwrap();
        }
        drop(file);
        // A child's own count of its peak starts from its parent's, so the kernel is asked while
        // the child, which has compiled by then, waits for the expected result.
        let pipe = format!("{megabytes}-{is_resource}.npy");
        run(&mut scratch.command("mkfifo", &[&pipe]), "").succeeds();
        let arguments = ["run", "big.mlir", "--input", "7", "--expect", &pipe];
        let mut command = scratch.command(KERF, &arguments);
        let mut child = command.stderr(std::process::Stdio::null()).spawn().unwrap();
        let _writer = std::fs::File::create(scratch.path(&pipe)).unwrap();
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        child.kill().and_then(|()| child.wait()).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
    };
    for is_resource in [false, true] {
        let growth = peak_bytes(1 + MEGABYTES, is_resource) - peak_bytes(1, is_resource);
        assert!(growth < (MEGABYTES << 20) * 5 / 4, "{growth} bytes");
    }
}
