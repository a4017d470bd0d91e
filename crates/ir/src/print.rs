//! Printing IR as text.

use crate::{Op, ffi};

/// How to print. The default is what `mlir-opt` prints without flags.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PrintOptions {
    /// Print every op in the generic form.
    pub generic: bool,
    /// Print locations.
    pub debug_info: bool,
    /// Use no aliases, and number values from the printed op on.
    pub local_scope: bool,
    /// Print `{...}` for regions.
    pub skip_regions: bool,
    /// Skip the verification that otherwise decides whether custom forms are safe to print.
    pub(crate) assume_verified: bool,
    /// Leave out constants with more elements than this.
    pub elide_elements_above: Option<usize>,
}

impl Op<'_> {
    /// The op as text. Invalid IR comes out in the generic form.
    pub fn print(self, options: &PrintOptions) -> String {
        let flags = mlir!(mlirOpPrintingFlagsCreate());
        if options.generic {
            mlir!(mlirOpPrintingFlagsPrintGenericOpForm(flags));
        }
        mlir!(mlirOpPrintingFlagsEnableDebugInfo(flags, options.debug_info, false));
        if options.local_scope {
            mlir!(mlirOpPrintingFlagsUseLocalScope(flags));
        }
        if options.skip_regions {
            mlir!(mlirOpPrintingFlagsSkipRegions(flags));
        }
        if options.assume_verified {
            mlir!(mlirOpPrintingFlagsAssumeVerified(flags));
        }
        if let Some(limit) = options.elide_elements_above {
            mlir!(mlirOpPrintingFlagsElideLargeElementsAttrs(flags, limit as isize));
        }
        let text =
            ffi::text(|sink, data| mlir!(mlirOperationPrintWithFlags(self.raw, flags, sink, data)));
        mlir!(mlirOpPrintingFlagsDestroy(flags));
        text
    }
}
