//! A record of the changes to a module, for drivers that revisit what changed.

use mlir_sys::{MlirOperation, MlirValue};

use crate::{Module, Op, Value};

/// One change to the IR. The op may have been erased since.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change<'m> {
    /// The op was created, with whatever its regions hold.
    Created(Op<'m>),
    /// An operand, an attribute or a type of the op changed.
    Edited(Op<'m>),
    /// The op went to another place.
    Moved(Op<'m>),
    /// The op was erased.
    Erased(Op<'m>),
    /// The value lost a use.
    Released(Value<'m>),
}

#[derive(Clone, Copy)]
pub(crate) enum Entry {
    Created(MlirOperation),
    Edited(MlirOperation),
    Moved(MlirOperation),
    Erased(MlirOperation),
    Released(MlirValue),
}

/// Collects the changes to a module for as long as it lives; see [`Module::journal`].
pub struct Journal<'m> {
    module: &'m Module,
}

impl Module {
    /// Starts recording changes. A module has one journal: this ends any earlier one.
    pub fn journal(&self) -> Journal<'_> {
        self.journal.replace(Some(Vec::new()));
        Journal { module: self }
    }

    pub(crate) fn record(&self, entry: Entry) {
        self.record_all(|| [entry]);
    }

    /// Announces an edit. Calls `entries` only if somebody is recording.
    pub(crate) fn record_all<I: IntoIterator<Item = Entry>>(&self, entries: impl FnOnce() -> I) {
        self.will_change();
        if let Some(journal) = &mut *self.journal.borrow_mut() {
            journal.extend(entries());
        }
    }
}

impl<'m> Journal<'m> {
    /// Whether nothing has changed since the last [`Journal::drain_into`].
    pub fn is_empty(&self) -> bool {
        self.module.journal.borrow().as_ref().is_none_or(Vec::is_empty)
    }

    /// Moves the changes so far, oldest first, to the end of `changes`.
    pub fn drain_into(&self, changes: &mut Vec<Change<'m>>) {
        // The entries were made while `self` borrowed the module, so none of their IR was freed.
        let module = self.module;
        let op = |raw| Op { raw, module };
        let mut journal = module.journal.borrow_mut();
        changes.extend(journal.iter_mut().flat_map(|all| all.drain(..)).map(|entry| match entry {
            Entry::Created(raw) => Change::Created(op(raw)),
            Entry::Edited(raw) => Change::Edited(op(raw)),
            Entry::Moved(raw) => Change::Moved(op(raw)),
            Entry::Erased(raw) => Change::Erased(op(raw)),
            Entry::Released(raw) => Change::Released(Value { raw, module }),
        }));
    }
}

impl Drop for Journal<'_> {
    fn drop(&mut self) {
        self.module.journal.take();
    }
}

/// Names an op or a value without borrowing its module, for use as a key.
///
/// It is unique until the module is next borrowed mutably, and differs from run to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(usize);

impl Op<'_> {
    /// Its identity.
    pub fn id(self) -> Id {
        Id(self.raw.ptr.addr())
    }
}

impl Value<'_> {
    /// Its identity.
    pub fn id(self) -> Id {
        Id(self.raw.ptr.addr())
    }
}
