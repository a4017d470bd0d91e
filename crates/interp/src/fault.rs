//! Why a run stopped.

use std::fmt::Display;

use kerf_ir::{Context, Diagnostic, Op, Position, one_line};

use crate::data::Scalar;

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// The program did what MLIR leaves undefined, or failed an assertion.
    Undefined,
    /// The interpreter does not know an op or a type.
    Unsupported,
    /// The run needs more steps, depth or memory than it was given.
    Limit,
    /// A branch or an index depends on rounding that a compiler is free to change.
    Unsettled,
}

#[derive(Clone, Debug)]
pub(crate) struct Fault(pub Box<Details>);

#[derive(Clone, Debug)]
pub(crate) struct Details {
    pub cause: Cause,
    pub message: String,
    pub position: Option<Position>,
    /// A number that was wrong, and one that would have done. It guides the search for inputs.
    pub hint: Option<(i64, i64)>,
    /// The two numbers that differ, if that is the fault.
    pub numbers: Option<[Scalar; 2]>,
    /// How far the run got in the op and in each block around it, from the inside out.
    pub progress: Vec<usize>,
}

impl Fault {
    pub fn new(cause: Cause, message: impl Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Details {
            cause,
            message,
            position: None,
            hint: None,
            numbers: None,
            progress: vec![],
        }))
    }

    pub fn undefined(message: impl Display) -> Self {
        Self::new(Cause::Undefined, message)
    }

    pub fn unsupported(what: impl Display) -> Self {
        Self::new(Cause::Unsupported, format!("the interpreter does not support {what}"))
    }

    pub fn hint(mut self, found: i64, wanted: i64) -> Self {
        self.0.hint = Some((found, wanted));
        self
    }

    /// Notes that `checks` earlier checks of the same kind, or ops of the same block, went well.
    pub fn after(mut self, checks: usize) -> Self {
        self.0.progress.push(checks);
        self
    }

    /// Blames `op`, unless an op inside it is to blame.
    pub fn at(mut self, op: Op<'_>) -> Self {
        self.0.position = self.0.position.take().or_else(|| op.location().position());
        self
    }

    pub fn to_diagnostic(&self, context: &Context) -> Diagnostic {
        context.with_source_lines(
            Diagnostic::error(one_line(&self.0.message)).at(self.0.position.clone()),
        )
    }
}

/// Requires a number to be `wanted`.
pub(crate) fn expect_equal(what: impl Display, found: i64, wanted: i64) -> Result<()> {
    if found == wanted {
        return Ok(());
    }
    Err(Fault::undefined(format!("{what} is {found}, but must be {wanted}")).hint(found, wanted))
}

/// Requires a number to be `least` or more.
pub(crate) fn expect_at_least(what: impl Display, found: i64, least: i64) -> Result<()> {
    if found >= least {
        return Ok(());
    }
    let message = format!("{what} is {found}, but must be at least {least}");
    Err(Fault::undefined(message).hint(found, least))
}

/// Requires `index` to name an element along a dimension.
#[inline]
pub(crate) fn expect_inside(index: i64, extent: i64, dimension: usize) -> Result<()> {
    if (0..extent).contains(&index) {
        return Ok(());
    }
    let message =
        format!("index {index} is out of bounds for dimension {dimension} of extent {extent}");
    Err(Fault::undefined(message)
        .hint(index, if index < 0 { 0 } else { extent - 1 })
        .after(dimension))
}

/// Requires two shapes to be the same.
pub(crate) fn expect_shape(what: &str, found: &[i64], wanted: &[i64]) -> Result<()> {
    expect_equal(format_args!("the rank of {what}"), found.len() as i64, wanted.len() as i64)?;
    found.iter().zip(wanted).enumerate().try_for_each(|(axis, (&found, &wanted))| {
        expect_equal(format_args!("dimension {axis} of {what}"), found, wanted)
            .map_err(|fault| fault.after(axis))
    })
}
