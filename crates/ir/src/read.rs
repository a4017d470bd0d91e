//! Parsing text and bytecode.

use std::path::Path;

use crate::ffi::string_ref;
use crate::{Context, Diagnostic, Location, Module, Result};

/// What the C API, which takes no file name, calls its input.
const UNNAMED: &str = "-";

impl Module {
    /// Reads and verifies a file of MLIR text or bytecode.
    pub fn read(context: &Context, path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let bytes = std::fs::read(path)
            .map_err(|error| Diagnostic::error(format!("cannot read {name}: {error}")))?;
        Self::parse(context, &name, bytes)
    }

    /// Parses and verifies MLIR text or bytecode. Locations and diagnostics call it `name`.
    pub fn parse(context: &Context, name: &str, source: impl Into<Vec<u8>>) -> Result<Self> {
        let mut source = source.into();
        let length = source.len();
        source.push(0); // MLIR's lexer reads one byte past the end
        let raw = mlir!(mlirModuleCreateParse(context.raw(), string_ref(&source[..length])));
        context.add_source(name, source[..length].into());

        for diagnostic in context.reported().iter_mut() {
            diagnostic.relocate(&|position| {
                if position.file == UNNAMED {
                    name.clone_into(&mut position.file);
                }
            });
        }
        if raw.ptr.is_null() {
            return Err(context.take_error(&format!("cannot parse {name}")));
        }
        let module = Self::adopt(context, mlir!(mlirModuleGetOperation(raw)));
        module.name_locations(name);
        Ok(module)
    }

    fn name_locations(&self, name: &str) {
        let named = |location: Location<'_>| {
            let position = location.position().filter(|position| position.file == UNNAMED)?;
            Some(Location::new(self.context(), name, position.line, position.column))
        };
        self.op().walk(|op| {
            if let Some(location) = named(op.location()) {
                op.set_location(location);
            }
            for argument in op.blocks().flat_map(|block| block.arguments()) {
                if let Some(location) = named(argument.location()) {
                    argument.set_argument_location(location);
                }
            }
        });
    }
}
