//! Traces paged attention, compiles it, and checks it against plain Rust.

mod attention;

use std::error::Error;

use kerf::runtime::Tolerance;
use kerf::trace::Program;
use kerf::{Context, Function, Module, Options};

fn main() -> Result<(), Box<dyn Error>> {
    let module = Module::new(&Context::new());
    attention::trace(&Program::new(&module))?;
    let function = Function::compile(module, &Options::default())?;

    let inputs = attention::inputs(&[100, 16, 1, 333])?;
    let output = function.call(&inputs.each_ref().map(|input| &**input))?.remove(0);
    let comparison =
        output.compare(&attention::reference(&inputs)?, Tolerance::close(1e-5, 1e-5))?;
    if !comparison.is_match() {
        return Err(comparison.to_string().into());
    }
    println!("{} agrees with plain Rust", output.ty().compact());
    Ok(())
}
