//! Handles: their names, shapes, storage and assignment.

mod arithmetic;
mod parts;

use std::fmt;
use std::sync::Arc;

use kerf_ir::{Diagnostic, Result, Severity};

pub use self::arithmetic::Operand;
use crate::tracer::{Contents, Held, Tracer};
use crate::{CachePolicy, ElementKind, Format, Program, Scalar, Slot, Storage};

/// A handle to a tensor of the program that is being traced: a variable of that program.
///
/// [`assign`](Self::assign) changes what it holds when the program runs. Rust's `=` only replaces
/// the handle while tracing, so the body of a loop or branch can't use it on outer handles.
pub struct Tensor<'m> {
    program: Program<'m>,
    slot: Slot,
}

impl<'m> Tensor<'m> {
    pub(crate) fn new(program: &Program<'m>, slot: Slot) -> Self {
        Self { program: program.clone(), slot }
    }

    /// A new handle that holds what `work` gives.
    #[track_caller]
    pub(crate) fn computed(
        program: &Program<'m>,
        work: impl FnOnce(&mut Tracer<'m>) -> Result<Held<'m>>,
    ) -> Result<Self> {
        let slot = program.step(|tracer| {
            let (held, slot) = (work(tracer)?, tracer.new_slot(""));
            tracer.write(slot, held);
            Ok(slot)
        })?;
        Ok(Self::new(program, slot))
    }

    /// A new handle that holds what `work` makes of this one's value.
    #[track_caller]
    fn derived(
        &self,
        work: impl FnOnce(&mut Tracer<'m>, Held<'m>) -> Result<Held<'m>>,
    ) -> Result<Self> {
        Self::computed(&self.program, |tracer| {
            tracer.read(self.slot).and_then(|held| work(tracer, held))
        })
    }

    /// The slot, as one of `program`.
    fn slot_in(&self, program: &Program<'m>) -> Result<Slot> {
        ensure!(self.program.is(program), "the tensor belongs to another program");
        Ok(self.slot)
    }

    #[track_caller]
    fn read_for(&self, program: &Program<'m>) -> Result<Held<'m>> {
        program.step(|tracer| tracer.read(self.slot_in(program)?))
    }

    fn peek(&self) -> Option<Contents> {
        self.program.tracer().peek(self.slot)
    }

    /// The handle's identity.
    pub fn slot(&self) -> Slot {
        self.slot
    }

    /// The name, which is empty for an op's result.
    pub fn name(&self) -> String {
        self.program.tracer().record(self.slot).name.clone()
    }

    /// The same handle under a name, for signatures and messages.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        name.clone_into(&mut self.program.tracer().record(self.slot).name);
        self
    }

    /// Whether the handle holds nothing. It then has rank 0 and no cache policy.
    pub fn is_empty(&self) -> bool {
        self.peek().is_none()
    }

    /// The element kind, unless the handle is empty.
    pub fn kind(&self) -> Option<ElementKind> {
        self.peek().map(|contents| contents.kind)
    }

    /// How the elements are arranged.
    pub fn format(&self) -> Format {
        self.peek().map_or(Format::Nd, |contents| contents.format)
    }

    /// The extents.
    pub fn shape(&self) -> Vec<Scalar> {
        self.peek().map(|contents| contents.shape).unwrap_or_default()
    }

    /// The extents of the leading part that has elements. Ops see and make only this part.
    pub fn valid_shape(&self) -> Vec<Scalar> {
        self.peek().map(|contents| contents.valid).unwrap_or_default()
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.shape().len()
    }

    /// One extent. Here and elsewhere, a negative axis counts from the end.
    #[track_caller]
    pub fn extent(&self, axis: isize) -> Result<Scalar> {
        let axis = self.program.step(|tracer| tracer.contents(self.slot)?.axis(axis))?;
        Ok(self.shape().swap_remove(axis))
    }

    /// Makes this handle hold what `source` holds. It keeps its name, and its host data if it has
    /// any; two different attachments are an error.
    #[track_caller]
    pub fn assign(&self, source: &Self) -> Result<()> {
        self.program.step(|tracer| tracer.assign(self.slot, source.slot_in(&self.program)?))
    }

    /// Like [`assign`](Self::assign), and detaches the host data from `source`.
    #[track_caller]
    pub fn move_from(&self, source: &Self) -> Result<()> {
        self.assign(source)?;
        if source.slot != self.slot {
            self.program.tracer().record(source.slot).data = None;
        }
        Ok(())
    }

    /// Another handle of the same name, which holds what this one holds now.
    #[track_caller]
    pub fn copy(&self) -> Result<Self> {
        let copy = self.program.handle(&self.name());
        if !self.is_empty() {
            copy.assign(self)?;
        }
        Ok(copy)
    }

    /// The storage. Inside a function this counts as a read.
    #[track_caller]
    pub fn storage(&self) -> Result<Storage> {
        self.program.step(|tracer| match tracer.depth() {
            0 => tracer.contents(self.slot).map(|contents| contents.storage),
            _ => tracer.read(self.slot).map(|held| held.contents.storage),
        })
    }

    /// The storage, without counting as a read.
    pub fn peek_storage(&self) -> Option<Storage> {
        self.peek().map(|contents| contents.storage)
    }

    /// The policy of the storage.
    pub fn cache_policy(&self) -> Option<CachePolicy> {
        self.peek_storage()?.cache_policy()
    }

    /// Gives the storage a policy. One that has the other keeps it, with a warning.
    #[track_caller]
    pub fn set_cache_policy(&self, policy: CachePolicy) -> Result<()> {
        let Some(storage) = self.peek_storage() else { return Ok(()) };
        self.program.step(|tracer| {
            match storage.cache_policy() {
                Some(first) if first != policy => {
                    let message =
                        format_args!("{policy:?} is ignored: the storage is already {first:?}");
                    let warning = Diagnostic::new(Severity::Warning, message);
                    tracer.warnings.push(warning.at(tracer.position.clone()));
                }
                _ => storage.0.set(Some(policy)),
            }
            Ok(())
        })
    }

    /// Attaches the host's data, which a [`Signature`](crate::Signature) hands back in the order
    /// of the function's inputs. An empty handle ignores it.
    pub fn attach(&self, data: impl Into<Arc<kerf_runtime::Tensor>>) {
        let data = Some(data.into()).filter(|_| !self.is_empty());
        self.program.tracer().record(self.slot).data = data;
    }

    /// The attached host data.
    pub fn data(&self) -> Option<Arc<kerf_runtime::Tensor>> {
        self.program.tracer().record(self.slot).data.clone()
    }
}

impl Drop for Tensor<'_> {
    fn drop(&mut self) {
        self.program.tracer().destroy(self.slot);
    }
}

impl fmt::Debug for Tensor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            Some(kind) => write!(f, "{:?}: {kind} {:?}", self.name(), self.shape()),
            None => write!(f, "{:?}: empty", self.name()),
        }
    }
}
