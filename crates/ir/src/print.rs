//! Writing IR as text or bytecode.

use std::ffi::c_void;
use std::fmt;
use std::io::{self, Write};

use mlir_sys::{MlirOpPrintingFlags, MlirStringCallback, MlirStringRef};

use crate::{Diagnostic, Module, Op, Result, Value, ffi};

/// How to print. The default is what `mlir-opt` prints without flags.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PrintOptions {
    /// Print every op in the generic form.
    pub generic: bool,
    /// Print locations.
    pub debug_info: bool,
    /// Print locations in a form that is easier to read and does not parse.
    pub pretty_debug_info: bool,
    /// Use no aliases, and number values from the printed op on.
    pub local_scope: bool,
    /// Print `{...}` for regions.
    pub skip_regions: bool,
    /// Name values after their locations, where those are names.
    pub location_names: bool,
    /// Keep the source's names for values, and give others names that don't depend on position.
    pub stable_names: bool,
    /// Leave out constants with more elements than this.
    pub elide_elements_above: Option<usize>,
    /// Leave out resources with more characters than this.
    pub elide_resources_above: Option<usize>,
}

pub(crate) struct Flags(pub(crate) MlirOpPrintingFlags);

impl Flags {
    /// The flags with which `op` can be printed safely, until its module changes.
    pub(crate) fn for_op(op: Op<'_>, options: &PrintOptions) -> Self {
        Self::new(options, || op.has_valid_scope(options.local_scope))
    }

    pub(crate) fn new(options: &PrintOptions, is_valid: impl FnOnce() -> bool) -> Self {
        let flags = mlir!(mlirOpPrintingFlagsCreate());
        let (debug_info, pretty) = (options.debug_info, options.pretty_debug_info);
        mlir!(mlirOpPrintingFlagsEnableDebugInfo(flags, debug_info, pretty));
        // Custom forms crash on invalid IR, and so may the check that MLIR would make first.
        match options.generic || !is_valid() {
            true => mlir!(mlirOpPrintingFlagsPrintGenericOpForm(flags)),
            false => mlir!(mlirOpPrintingFlagsAssumeVerified(flags)),
        }
        if options.local_scope {
            mlir!(mlirOpPrintingFlagsUseLocalScope(flags));
        }
        if options.skip_regions {
            mlir!(mlirOpPrintingFlagsSkipRegions(flags));
        }
        if options.location_names {
            mlir!(mlirOpPrintingFlagsPrintNameLocAsPrefix(flags));
        }
        if let Some(limit) = options.elide_elements_above {
            mlir!(mlirOpPrintingFlagsElideLargeElementsAttrs(flags, limit as isize));
        }
        if let Some(limit) = options.elide_resources_above {
            mlir!(mlirOpPrintingFlagsElideLargeResourceString(flags, limit as isize));
        }
        Self(flags)
    }
}

impl Drop for Flags {
    fn drop(&mut self) {
        mlir!(mlirOpPrintingFlagsDestroy(self.0));
    }
}

impl Op<'_> {
    /// The op as text. Invalid or erased IR comes out in the generic form.
    pub fn print(self, options: &PrintOptions) -> String {
        if options.stable_names {
            return crate::names::print(self, options);
        }
        let flags = Flags::for_op(self, options);
        ffi::text(|sink, data| mlir!(mlirOperationPrintWithFlags(self.raw, flags.0, sink, data)))
    }

    /// The op in the generic form, less its locations and its constants of more than 64 elements.
    /// The text does not depend on what is around the op: each use of a value from outside gets a
    /// name of its own.
    pub fn outline(self) -> String {
        let mut options = PrintOptions::default();
        (options.generic, options.local_scope) = (true, true);
        options.elide_elements_above = Some(64);
        self.with_isolated_copy(|copy| copy.print(&options))
    }
}

impl fmt::Display for Op<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.print(&PrintOptions::default()))
    }
}

/// A result prints as its op.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.defining_op() {
            Some(op) => op.fmt(f),
            None => {
                f.write_str(&ffi::text(|sink, data| mlir!(mlirValuePrint(self.raw, sink, data))))
            }
        }
    }
}

debug_as_display!(Op<'_>, Value<'_>, Module);

impl Module {
    /// Writes what [`Op::print`] returns, without holding it all in memory.
    pub fn write_text(&self, options: &PrintOptions, output: &mut Output<'_>) -> io::Result<()> {
        if options.stable_names {
            return output.write_all(self.op().print(options).as_bytes());
        }
        let flags = Flags::for_op(self.op(), options);
        stream(self, output, |sink, data| {
            mlir!(mlirOperationPrintWithFlags(self.root, flags.0, sink, data));
        })
    }

    /// Writes the module as bytecode of the given version, or of the newest.
    pub fn write_bytecode(&self, version: Option<i64>, output: &mut Output<'_>) -> Result<()> {
        self.verify()?;
        let config = mlir!(mlirBytecodeWriterConfigCreate());
        if let Some(version) = version {
            mlir!(mlirBytecodeWriterConfigDesiredEmitVersion(config, version));
        }
        let mut encoded = false;
        let written = stream(self, output, |sink, data| {
            let result = mlir!(mlirOperationWriteBytecodeWithConfig(self.root, config, sink, data));
            encoded = result.value != 0;
        });
        mlir!(mlirBytecodeWriterConfigDestroy(config));
        if !encoded {
            return Err(self.context().take_error("the module cannot be written as bytecode"));
        }
        written.map_err(Diagnostic::error)
    }
}

/// A writer that runs while MLIR walks the IR. If it edits that IR, it panics.
type Output<'a> = dyn Write + Send + 'a;

/// Sends what `write` gives its callback to `output`, up to the first error.
fn stream(
    module: &Module,
    output: &mut Output<'_>,
    write: impl FnOnce(MlirStringCallback, *mut c_void),
) -> io::Result<()> {
    type State<'a, 'b> = (io::BufWriter<&'a mut Output<'b>>, io::Result<()>);

    unsafe extern "C" fn forward(chunk: MlirStringRef, state: *mut c_void) {
        // SAFETY: `state` is the pair below, and MLIR keeps `chunk` alive during the callback.
        let ((output, result), bytes) =
            unsafe { (&mut *state.cast::<State<'_, '_>>(), ffi::bytes_of(chunk)) };
        if result.is_ok() {
            *result = output.write_all(bytes);
        }
    }
    let mut state: State<'_, '_> = (io::BufWriter::with_capacity(1 << 16, output), Ok(()));
    let was_printing = module.is_printing.replace(true);
    write(Some(forward), (&raw mut state).cast());
    module.is_printing.set(was_printing);
    state.1.and_then(|()| state.0.flush())
}
