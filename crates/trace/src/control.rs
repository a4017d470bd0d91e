//! Loops and branches that run when the program does.
//!
//! Their bodies are `Fn`, so that changing a Rust variable, which would happen once while tracing
//! and not when the program runs, doesn't compile.

use std::ops::Deref;

use kerf_ir::Result;

use crate::program::Abandon;
use crate::tracer::Tracer;
use crate::{Program, Scalar};

/// A loop's index: a [`Scalar`] that also knows the loop's bounds.
#[derive(Clone, Debug)]
pub struct Index {
    value: Scalar,
    is_first: Scalar,
    is_last: Scalar,
}

impl Index {
    /// Whether the index is the loop's start. In an unrolled copy other than the first, this is
    /// the constant 0.
    pub fn is_first(&self) -> Scalar {
        self.is_first.clone()
    }

    /// Whether one more step reaches the loop's end. In an unrolled copy other than the last,
    /// this is the constant 0.
    pub fn is_last(&self) -> Scalar {
        self.is_last.clone()
    }
}

impl Deref for Index {
    type Target = Scalar;

    fn deref(&self) -> &Scalar {
        &self.value
    }
}

impl From<Index> for Scalar {
    fn from(index: Index) -> Self {
        index.value
    }
}

impl<'m> Program<'m> {
    fn guard(&self) -> Abandon<'_, 'm> {
        Abandon { program: self, depth: self.tracer().depth() }
    }

    #[track_caller]
    fn trace_loop(&self, range: &[Scalar; 3], body: &dyn Fn(Scalar) -> Result<()>) -> Result<()> {
        if range[0].lt(&range[1]).constant() == Some(0) {
            return Ok(());
        }
        let _unless_closed = self.guard();
        body(self.step(|tracer| tracer.open_loop(range))?)?;
        self.step(|tracer| tracer.close_loop(range))
    }

    /// A loop from `begin` up to `end`, by a positive `step`. The body is traced once, unless the
    /// loop is known to be empty. Handles from outside that it assigns are carried from one
    /// iteration to the next, and out.
    #[track_caller]
    pub fn for_each(
        &self,
        begin: impl Into<Scalar>,
        end: impl Into<Scalar>,
        step: impl Into<Scalar>,
        body: impl Fn(&Index) -> Result<()>,
    ) -> Result<()> {
        self.for_each_unrolled(begin, end, step, 1, body)
    }

    /// Like [`for_each`](Self::for_each), with `copies` of the body in each iteration, and one
    /// more in a second loop for the steps that are left.
    #[track_caller]
    pub fn for_each_unrolled(
        &self,
        begin: impl Into<Scalar>,
        end: impl Into<Scalar>,
        step: impl Into<Scalar>,
        copies: u32,
        body: impl Fn(&Index) -> Result<()>,
    ) -> Result<()> {
        let (begin, end, step, copies) = (begin.into(), end.into(), step.into(), i64::from(copies));
        self.step(|tracer| tracer.check_loop(&step, copies))?;
        let trace_copy = |value: Scalar, may_be_first: bool, may_be_last: bool| {
            let is_first = value.equals(&begin).and(i64::from(may_be_first));
            let is_last = (&value + &step).ge(&end).and(i64::from(may_be_last));
            body(&Index { value, is_first, is_last })
        };
        let mut rest = begin.clone();
        let trips = (&end - &begin).max(0).div_ceil(&step);
        if copies > 1 && trips.bounds().1 >= copies {
            let stride = &step * copies;
            rest = &begin + trips / copies * &stride;
            self.trace_loop(&[begin.clone(), rest.clone(), stride], &|first| {
                (0..copies).try_for_each(|copy| {
                    trace_copy(&first + &step * copy, copy == 0, copy == copies - 1)
                })
            })?;
        }

        self.trace_loop(&[rest, end.clone(), step.clone()], &|value| trace_copy(value, true, true))
    }

    /// Runs `then` if `condition` isn't 0 when the program runs, and else `otherwise`. Handles from
    /// outside get what the arm that ran assigned. Of a constant condition only one arm is traced.
    #[track_caller]
    pub fn branch(
        &self,
        condition: impl Into<Scalar>,
        then: impl Fn() -> Result<()>,
        otherwise: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let (condition, _unless_closed) = (condition.into(), self.guard());
        match condition.constant() {
            Some(0) => return otherwise(),
            Some(_) => return then(),
            None => self.step(Tracer::open_arm)?,
        }
        then()?;
        self.step(Tracer::open_other_arm)?;
        otherwise()?;
        self.step(|tracer| tracer.close_branch(&condition))
    }

    /// A [`branch`](Self::branch) with one arm.
    #[track_caller]
    pub fn when(&self, condition: impl Into<Scalar>, then: impl Fn() -> Result<()>) -> Result<()> {
        self.branch(condition, then, || Ok(()))
    }
}
