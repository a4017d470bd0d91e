//! Copies modules from and to melior.
//!
//! A melior module lives in its user's context and can be edited behind Kerf's back, so it is never
//! shared. The copy is made through the generic text form: unlike bytecode, that carries the ops of
//! a dialect into a context that does not know it.

use std::cell::RefCell;
use std::rc::Rc;

use crate::print::Flags;
use crate::read::UNNAMED;
use crate::{Context, Diagnostic, Module, PrintOptions, Result, ffi};

impl Module {
    /// A verified copy of a melior module, with its locations and resources.
    ///
    /// A dialect that is not upstream's must be registered through [`Context::with_dialects`], or
    /// let through by [`Context::allow_unregistered_dialects`].
    pub fn from_melior(context: &Context, module: &melior::ir::Module<'_>) -> Result<Self> {
        let (op, flags) = (module.as_operation(), Flags::new(&lossless(), || false));
        let op = melior::ir::operation::OperationLike::to_raw(&op);
        let text =
            ffi::bytes(|sink, data| mlir!(mlirOperationPrintWithFlags(op, flags.0, sink, data)));
        let copy = Self::parse(context, UNNAMED, text);
        // Locations point into the user's source, whose lines this text does not have.
        context.sources().remove(UNNAMED);
        copy.map_err(Diagnostic::without_quotes)
    }

    /// A copy in a melior context, which must know the module's dialects or allow unregistered ones.
    pub fn to_melior<'c>(&self, context: &'c melior::Context) -> Result<melior::ir::Module<'c>> {
        self.verify()?;
        let reported = Rc::new(RefCell::new(Vec::new()));
        let handler = context.attach_diagnostic_handler({
            let reported = Rc::clone(&reported);
            move |diagnostic| {
                reported.borrow_mut().push(diagnostic.to_string());
                true
            }
        });
        let copy = melior::ir::Module::parse(context, &self.op().print(&lossless()));
        context.detach_diagnostic_handler(handler);
        let reason = || reported.borrow().join("; ");
        copy.ok_or_else(|| Diagnostic::error(format!("melior refuses the module: {}", reason())))
    }
}

fn lossless() -> PrintOptions {
    PrintOptions { generic: true, debug_info: true, ..PrintOptions::default() }
}
