//! Running a pipeline on a string, for tests.

use kerf_ir::{Context, Module, PrintOptions, Result};
use kerf_rewrite::{Pass, Pipeline};

/// Runs `pipeline` on `source`, and prints the result with stable names: one new op changes one or
/// two lines of a snapshot.
///
/// The pipeline is a list such as `kerf-canonicalize,func.func(cse)`. It can name Kerf's passes,
/// upstream's, and your own `passes`. Errors call the source `input.mlir`.
///
/// ```
/// let source = "func.func @twice(%x: i32) -> i32 {
///   %unused = arith.muli %x, %x : i32
///   %sum = arith.addi %x, %x : i32
///   return %sum : i32
/// }";
/// insta::assert_snapshot!(kerf::snapshot(&[], "cse", source)?, @r"
/// module {
///   func.func @twice(%x: i32) -> i32 {
///     %sum = arith.addi %x, %x : i32
///     return %sum : i32
///   }
/// }
/// ");
/// # Ok::<(), kerf::ir::Diagnostic>(())
/// ```
pub fn snapshot(passes: &[Pass], pipeline: &str, source: &str) -> Result<String> {
    let pipeline = Pipeline::parse(&[passes, kerf_passes::PASSES].concat(), pipeline)?;
    let mut module = Module::parse(&Context::new(), "input.mlir", source)?;
    pipeline.run(&mut module)?;
    let mut options = PrintOptions::default();
    options.stable_names = true;
    Ok(module.op().print(&options))
}
