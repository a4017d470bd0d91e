//! Where an op came from.

use std::fmt;
use std::marker::PhantomData;

use mlir_sys::MlirLocation;

use crate::ffi::{identifier, string_ref};
use crate::{Attribute, Context};

/// A place in a file. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    /// The file's name as the user gave it.
    pub file: String,
    /// The line.
    pub line: u32,
    /// The column, in bytes.
    pub column: u32,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// An MLIR location: a position, or several combined.
#[derive(Clone, Copy)]
pub struct Location<'c> {
    pub(crate) raw: MlirLocation,
    context: PhantomData<&'c Context>,
}

identity_by_address!(Location);
display_by!(Location, mlirLocationPrint);

impl<'c> Location<'c> {
    pub(crate) fn wrap(raw: MlirLocation) -> Self {
        Self { raw, context: PhantomData }
    }

    /// No place at all.
    pub fn unknown(context: &'c Context) -> Self {
        Self::wrap(mlir!(mlirLocationUnknownGet(context.raw())))
    }

    /// A place in a file.
    pub fn new(context: &'c Context, file: &str, line: u32, column: u32) -> Self {
        Self::wrap(mlir!(mlirLocationFileLineColGet(context.raw(), string_ref(file), line, column)))
    }

    /// The same place under a name.
    pub fn named(self, name: &str) -> Self {
        let context = mlir!(mlirLocationGetContext(self.raw));
        Self::wrap(mlir!(mlirLocationNameGet(context, string_ref(name), self.raw)))
    }

    /// The location as an attribute.
    pub fn to_attribute(self) -> Attribute<'c> {
        Attribute::wrap(mlir!(mlirLocationGetAttribute(self.raw)))
    }

    /// The first place in a file that the location mentions; of a call, the callee's.
    pub fn position(self) -> Option<Position> {
        let raw = self.raw;
        if mlir!(mlirLocationIsAFileLineColRange(raw)) {
            Some(Position {
                file: identifier(mlir!(mlirLocationFileLineColRangeGetFilename(raw))).to_owned(),
                line: mlir!(mlirLocationFileLineColRangeGetStartLine(raw)) as u32,
                column: mlir!(mlirLocationFileLineColRangeGetStartColumn(raw)) as u32,
            })
        } else if mlir!(mlirLocationIsAName(raw)) {
            Self::wrap(mlir!(mlirLocationNameGetChildLoc(raw))).position()
        } else if mlir!(mlirLocationIsACallSite(raw)) {
            let caller = || Self::wrap(mlir!(mlirLocationCallSiteGetCaller(raw))).position();
            Self::wrap(mlir!(mlirLocationCallSiteGetCallee(raw))).position().or_else(caller)
        } else if mlir!(mlirLocationIsAFused(raw)) {
            let mut parts = vec![raw; mlir!(mlirLocationFusedGetNumLocations(raw)) as usize];
            mlir!(mlirLocationFusedGetLocations(raw, parts.as_mut_ptr()));
            parts.into_iter().find_map(|part| Self::wrap(part).position())
        } else {
            None
        }
    }

    #[track_caller]
    pub(crate) fn raw_in(self, context: &Context) -> MlirLocation {
        context.assert_owns(mlir!(mlirLocationGetContext(self.raw)));
        self.raw
    }
}
