//! Builds a function with melior, has Kerf simplify, check, compile and run it, and takes the
//! simplified module back: `cargo run --example from_melior`.

use kerf::check::{CheckError, CheckSemantics};
use kerf::melior::dialect::{DialectRegistry, func};
use kerf::melior::ir::attribute::{StringAttribute, TypeAttribute};
use kerf::melior::ir::operation::OperationBuilder;
use kerf::melior::ir::r#type::{FunctionType, RankedTensorType};
use kerf::melior::ir::{Block, BlockLike, Location, Region, RegionLike, Type, Value};
use kerf::rewrite::Pipeline;
use kerf::{Context, Function, Module, Options, Tensor, melior};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    print!("{}", round_trip()?);
    Ok(())
}

/// What the compiled function gives, and the module that melior gets back.
pub fn round_trip() -> Result<String> {
    let registry = DialectRegistry::new();
    melior::utility::register_all_dialects(&registry);
    let context = melior::Context::new_with_registry(&registry, false);
    context.load_all_available_dialects();
    let built = negate_through_casts(&context)?;

    let mut module = Module::from_melior(&Context::new(), &built)?;
    let pipeline = Pipeline::parse(kerf::passes::PASSES, "kerf-canonicalize")?;
    pipeline.run_with::<CheckError>(&mut module, &mut [&mut CheckSemantics::default()])?;
    let simplified: melior::ir::Module<'_> = module.to_melior(&context)?;

    let negate = Function::compile(module, &Options::default())?;
    let results = negate.call(&[&Tensor::from_slice(&[3], &[1.0f32, 2.0, 3.0])?])?;
    Ok(format!("{:?}\n{}", results[0].to_vec::<f32>()?, simplified.as_operation()))
}

/// A function that casts its argument to a dynamic size and back, and then negates it.
fn negate_through_casts(context: &melior::Context) -> Result<melior::ir::Module<'_>> {
    let location = Location::new(context, "model.py", 7, 1);
    let fixed: Type<'_> = RankedTensorType::new(&[3], Type::float32(context), None).into();
    let dynamic = Type::parse(context, "tensor<?xf32>").ok_or("not a type")?;

    let block = Block::new(&[(fixed, location)]);
    let mut value: Value<'_, '_> = block.argument(0)?.into();
    for (name, ty) in [("tensor.cast", dynamic), ("tensor.cast", fixed), ("arith.negf", fixed)] {
        let op = OperationBuilder::new(name, location).add_operands(&[value]).add_results(&[ty]);
        value = block.append_operation(op.build()?).result(0)?.into();
    }
    block.append_operation(func::r#return(&[value], location));

    let body = Region::new();
    body.append_block(block);
    let name = StringAttribute::new(context, "negate");
    let signature = TypeAttribute::new(FunctionType::new(context, &[fixed], &[fixed]).into());
    let module = melior::ir::Module::new(location);
    module.body().append_operation(func::func(context, name, signature, body, &[], location));
    Ok(module)
}
