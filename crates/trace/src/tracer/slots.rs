//! Reads and writes of slots.

use std::sync::Arc;

use kerf_ir::{Diagnostic, Result};

use super::{Contents, Held, Tracer};

/// The identity of one handle. Slots are ordered as they were made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(pub(super) usize);

/// The functions that did things to a slot. What happens outside any function isn't recorded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub struct Usage {
    pub constructed: Option<String>,
    pub destroyed: Option<String>,
    pub first_read: Option<String>,
    pub last_read: Option<String>,
    pub first_written: Option<String>,
    pub last_written: Option<String>,
}

pub(crate) struct Record {
    pub name: String,
    pub data: Option<Arc<kerf_runtime::Tensor>>,
    pub usage: Usage,
    pub(super) is_alive: bool,
    pub(super) made_at: Option<kerf_ir::Position>,
}

impl Record {
    /// How messages name the handle.
    pub(super) fn label(&self) -> String {
        match &self.made_at {
            Some(position) if self.name.is_empty() => format!("the tensor made at {position}"),
            _ => format!("{:?}", self.name),
        }
    }
}

fn note(function: Option<String>, first: &mut Option<String>, last: &mut Option<String>) {
    if let Some(function) = function {
        first.get_or_insert_with(|| function.clone());
        *last = Some(function);
    }
}

impl<'m> Tracer<'m> {
    fn function_name(&self) -> Option<String> {
        self.function.as_ref().map(|function| function.name.clone())
    }

    pub fn new_slot(&mut self, name: &str) -> Slot {
        let usage = Usage { constructed: self.function_name(), ..Usage::default() };
        let (name, made_at) = (name.to_owned(), self.position.clone());
        self.slots.push(Record { name, data: None, usage, is_alive: true, made_at });
        Slot(self.slots.len() - 1)
    }

    pub fn destroy(&mut self, slot: Slot) {
        self.slots[slot.0].usage.destroyed = self.function_name();
        self.slots[slot.0].is_alive = false;
        // An open function may have made the slot an input already.
        if self.function.is_none() {
            self.slots[slot.0].data = None;
        }
    }

    pub fn record(&mut self, slot: Slot) -> &mut Record {
        &mut self.slots[slot.0]
    }

    pub fn usage(&self, slot: Slot) -> Option<Usage> {
        self.slots.get(slot.0).map(|record| record.usage.clone())
    }

    pub fn declare(&mut self, name: &str, contents: Contents) -> Result<Slot> {
        ensure!(self.scopes.is_empty(), "inputs are declared outside functions");
        contents.ty(self.module.context())?;
        let slot = self.new_slot(name);
        self.declared.insert(slot, contents);
        Ok(slot)
    }

    /// The slot's contents, without recording a read.
    pub fn peek(&mut self, slot: Slot) -> Option<Contents> {
        for scope in self.scopes.iter_mut().rev() {
            match scope.held.get(&slot) {
                Some(held) => return Some(held.contents.clone()),
                None => scope.observed.insert(slot),
            };
        }
        self.declared.get(&slot).cloned()
    }

    pub fn contents(&mut self, slot: Slot) -> Result<Contents> {
        self.peek(slot).ok_or_else(|| {
            if let Some(function) = &mut self.function {
                function.partly_assigned.retain(|&other| other != slot);
            }
            let label = self.slots[slot.0].label();
            Diagnostic::error(format_args!("{label} is empty: not every way here assigns it"))
        })
    }

    pub fn read(&mut self, slot: Slot) -> Result<Held<'m>> {
        self.builder()?;
        self.contents(slot)?;
        let (function, usage) = (self.function_name(), &mut self.slots[slot.0].usage);
        note(function, &mut usage.first_read, &mut usage.last_read);
        self.fetch(slot)
    }

    /// The value of a slot that isn't empty. Each scope on the way in learns that it needs it.
    pub(super) fn fetch(&mut self, slot: Slot) -> Result<Held<'m>> {
        if let Some(held) = self.scope().held.get(&slot) {
            return Ok(held.clone());
        }
        let mut held = match self.depth() {
            1 => return self.add_input(slot),
            depth => self.at_depth(depth - 1, |outer| outer.fetch(slot))?,
        };
        let scope = self.scope();
        if scope.is_loop {
            held.value = scope.block().add_argument(held.value.ty());
            scope.incoming.insert(slot, held.value);
        }
        scope.held.insert(slot, held.clone());
        Ok(held)
    }

    /// Writes inside a function.
    pub fn write(&mut self, slot: Slot, held: Held<'m>) {
        let (function, usage) = (self.function_name(), &mut self.slots[slot.0].usage);
        note(function, &mut usage.first_written, &mut usage.last_written);
        self.scope().written.insert(slot);
        self.scope().held.insert(slot, held);
    }

    pub fn assign(&mut self, target: Slot, source: Slot) -> Result<()> {
        if target == source {
            return Ok(());
        }
        let [ours, theirs] = [target, source].map(|slot| &self.slots[slot.0]);
        if let (Some(a), Some(b)) = (&ours.data, &theirs.data) {
            let (ours, theirs) = (ours.label(), theirs.label());
            ensure!(Arc::ptr_eq(a, b), "{ours} and {theirs} have different host data attached");
        }
        let data = ours.data.clone().or(theirs.data.clone());
        if self.scopes.is_empty() {
            let contents = self.contents(source)?;
            self.declared.insert(target, contents);
        } else {
            let held = self.read(source)?;
            self.write(target, held);
        }
        self.slots[target.0].data = data;
        Ok(())
    }
}
