//! Gives an op of your own a meaning, so that the checker can test its lowering:
//! `cargo run --example own_op`.

use kerf::check::{Baseline, CheckOptions, Memory};
use kerf::{Context, Module, Tensor};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    for lowering in ["arith.maxsi", "arith.maxui"] {
        println!("{lowering}: {}", verdict(lowering)?);
    }
    Ok(())
}

/// What the checker says if `my.at_least` is lowered to this op.
pub fn verdict(lowering: &str) -> Result<String> {
    let mut options = CheckOptions::default();
    options.meanings.define("my.at_least", |op, operands| {
        let least = op.attribute("least").and_then(|it| it.as_int()).ok_or("it needs `least`")?;
        let raised: Vec<i32> =
            operands[0].to_vec::<i32>()?.into_iter().map(|x| x.max(least as i32)).collect();
        Ok(vec![Tensor::from_slice(operands[0].shape(), &raised)?])
    });

    let before =
        function(r#""my.at_least"(%x) {least = 3 : i32} : (tensor<4xi32>) -> tensor<4xi32>"#)?;
    let after = function(&format!("{lowering} %x, %three : tensor<4xi32>"))?;
    let report = Baseline::record(before, &options)?.check(&after, Memory::Lenient);
    Ok(match &report.difference {
        Some(difference) => difference.diagnostic.message().to_owned(),
        None if report.passed() => "no difference".to_owned(),
        None => "not checked".to_owned(),
    })
}

fn function(op: &str) -> Result<Module> {
    let context = Context::new();
    context.allow_unregistered_dialects(true);
    let source = format!(
        "func.func @main(%x: tensor<4xi32>) -> tensor<4xi32> {{
           %three = arith.constant dense<3> : tensor<4xi32>
           %r = {op}
           return %r : tensor<4xi32>
         }}"
    );
    Ok(Module::parse(&context, "own_op.mlir", source)?)
}
