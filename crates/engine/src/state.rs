//! Mutable globals, such as a random seed. Compiled code takes each as a further argument, and
//! gives its next value as a further result.

use kerf_ir::{Attribute, Builder, Diagnostic, Op, Result, Value};
use kerf_runtime::Tensor;

use crate::ValueType;

const LOADS: [&str; 2] = ["ml_program.global_load", "ml_program.global_load_const"];
const STORE: &str = "ml_program.global_store";

/// Whether `op` is a use of a global that [`thread_through`] takes out of `function`.
pub(crate) fn is_threaded(op: Op<'_>, function: Op<'_>) -> bool {
    (LOADS.contains(&op.name()) || op.is(STORE))
        && op.parent() == Some(function)
        && function.blocks().count() == 1
}

/// Gives the first value of each global that is now an argument.
pub(crate) fn thread_through(function: Op<'_>) -> Result<Vec<Tensor>> {
    let uses: Vec<_> = function.body().ops().filter(|&op| is_threaded(op, function)).collect();
    let Some(exit) = function.body().terminator().filter(|_| !uses.is_empty()) else {
        return Ok(Vec::new());
    };
    let (mut arguments, mut results) = function.signature().unwrap_or_default();
    let (mut state, mut latest) = (Vec::new(), Vec::<(Attribute, Value)>::new());
    for op in uses {
        let name = op.attribute("global").expect("the op is verified");
        let is_named = |it: &Op<'_>| it.symbol_name() == name.as_str();
        let global = function.block().and_then(|block| block.ops().find(is_named));
        let missing = || op.error(format!("{name} has no first value that can be compiled"));
        let first = global.and_then(|it| it.attribute("value")).ok_or_else(missing)?;
        if global.is_some_and(|it| it.attribute("is_mutable").is_none()) {
            op.replace_with(&[Builder::before(op).constant(first)]);
            continue;
        }
        let slot = match latest.iter().position(|it| it.0 == name) {
            Some(slot) => slot,
            None => {
                let ty =
                    global.and_then(|it| it.attribute("type")?.as_type()).ok_or_else(missing)?;
                state.push(tensor_of(first).ok_or_else(missing)??);
                latest.push((name, function.body().add_argument(ty)));
                arguments.push(ty);
                results.push(ty);
                latest.len() - 1
            }
        };
        if op.is(STORE) {
            latest[slot].1 = op.operand(0);
            op.erase();
        } else {
            op.replace_with(&[latest[slot].1]);
        }
    }
    let last = latest.iter().map(|it| it.1);
    exit.set_operands(&exit.operands().into_iter().chain(last).collect::<Vec<_>>());
    function.set_signature(&arguments, &results);
    for name in ["arg_attrs", "res_attrs"] {
        let Some(mut all) = function.attribute(name).and_then(Attribute::as_array) else {
            continue;
        };
        all.extend(latest.iter().map(|_| Attribute::dictionary(function.context(), &[])));
        function.set_attribute(name, Attribute::array(function.context(), &all));
    }
    Ok(state)
}

fn tensor_of(value: Attribute<'_>) -> Option<Result<Tensor>> {
    let ty = ValueType::of(value.ty()?)?;
    let shape: Vec<_> =
        ty.shape()?.iter().map(|&extent| Some(extent? as usize)).collect::<Option<_>>()?;
    let buffer = match value.to_bits() {
        Some(bits) => crate::weights::buffer_of(Attribute::dense(
            kerf_ir::Type::tensor(&[], value.ty()?, None),
            &[bits],
        )),
        None => crate::weights::buffer_of(value),
    };
    let tensor = |buffer| Tensor::from_buffer(ty.element.tensor_type(&shape)?, buffer);
    Some(buffer.and_then(|buffer| tensor(buffer).map_err(Diagnostic::error)))
}
