//! Printing with names that don't depend on position.
//!
//! MLIR forgets names when it parses, and numbers values when it prints. So each value is printed
//! under a unique tag, by way of a name location, and the tags are then respelled in the text.

mod assign;
mod respell;
mod written;

use rustc_hash::FxHashMap;

use self::assign::Names;
use crate::ffi::{self, string_ref};
use crate::print::Flags;
use crate::{Location, Op, PrintOptions, Value};

pub(crate) fn print(op: Op<'_>, options: &PrintOptions) -> String {
    let options = PrintOptions { stable_names: false, ..options.clone() };
    let Some(scope) = op.ancestors().find(|&op| is_top_level(op)) else {
        return op.print(&options);
    };
    let names = Names::of(scope);
    let (tagged, values) = print_tagged(op, scope, &options);
    // Tags have displaced the locations, so those come from a second print with the same values.
    let located = options.debug_info.then(|| op.print(&options));
    respell::respell(located.as_ref().unwrap_or(&tagged), &tagged, &values, &names)
}

/// Whether the op is a module or lies directly in one, as a function does.
fn is_top_level(op: Op<'_>) -> bool {
    !op.is_erased() && op.parent().is_none_or(|parent| parent.is_module() && op.region_count() > 0)
}

/// The text of `op`, and the value that each `%tag` in it stands for.
fn print_tagged<'m>(
    op: Op<'m>,
    scope: Op<'m>,
    options: &PrintOptions,
) -> (String, FxHashMap<String, Value<'m>>) {
    let ops = scope.descendants();
    let blocks = ops.iter().flat_map(|op| op.blocks());
    let arguments: Vec<_> = blocks.flat_map(|block| block.arguments()).collect();
    let op_locations: Vec<_> = ops.iter().map(|op| op.location()).collect();
    let argument_locations: Vec<_> = arguments.iter().map(|value| value.location()).collect();

    let (context, unknown) = (op.context().raw(), Location::unknown(op.context()));
    let mut tags = (0..).map(|number| {
        let tag = format!("k{number}");
        Location::wrap(mlir!(mlirLocationNameGet(context, string_ref(&tag), unknown.raw)))
    });
    ops.iter().zip(&mut tags).for_each(|(op, tag)| op.set_location(tag));
    arguments.iter().zip(&mut tags).for_each(|(value, tag)| value.set_argument_location(tag));

    let tagging = PrintOptions { location_names: true, debug_info: false, ..options.clone() };
    let flags = Flags::for_op(op, &tagging);
    let state = mlir!(mlirAsmStateCreateForOperation(scope.raw, flags.0));
    let text =
        ffi::text(|sink, data| mlir!(mlirOperationPrintWithState(op.raw, state, sink, data)));
    let tag_of = |value: Value<'_>| {
        ffi::text(|sink, data| mlir!(mlirValuePrintAsOperand(value.raw, state, sink, data)))
    };
    let values = ops.iter().flat_map(|op| op.results()).chain(arguments.iter().copied());
    let values = values.map(|value| (tag_of(value), value)).collect();
    mlir!(mlirAsmStateDestroy(state));

    ops.iter().zip(op_locations).for_each(|(op, location)| op.set_location(location));
    for (value, location) in arguments.iter().zip(argument_locations) {
        value.set_argument_location(location);
    }
    (text, values)
}

/// Four hexadecimal digits that depend on `text` alone, on every machine and in every version.
fn digest(text: &str) -> String {
    let fnv = text
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{:04x}", (fnv ^ (fnv >> 16)) & 0xffff)
}

/// Whether the character can be part of what follows `%`, `#` or `!`.
fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '.' | '-')
}
