//! Functions: inputs are found as they are read, and outputs at the end.

use std::collections::BTreeMap;

use kerf_dialect::Dim;
use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Diagnostic, Result, Type, Value};

use super::elements::result_type;
use super::{CachePolicy, Contents, Format, Held, Slot, Tracer};
use crate::scalar::Form;
use crate::{Parameter, Scalar, Signature};

pub(super) struct Open<'m> {
    pub name: String,
    tensors: BTreeMap<Slot, Value<'m>>,
    symbols: BTreeMap<String, Value<'m>>,
    /// The slots that stayed empty because only a loop or one arm assigned them, until an
    /// error has said so.
    pub partly_assigned: Vec<Slot>,
}

impl<'m> Tracer<'m> {
    pub fn open_function(&mut self, name: &str) -> Result<()> {
        ensure!(self.function.is_none(), "functions don't nest");
        ensure!(!name.is_empty(), "a function needs a name");
        let is_taken =
            self.module_builder()?.block().ops().any(|op| op.symbol_name() == Some(name));
        ensure!(!is_taken, "the module already has a symbol {name:?}");
        self.open(false)?;
        let (tensors, symbols, partly_assigned) = Default::default();
        self.function = Some(Open { name: name.to_owned(), tensors, symbols, partly_assigned });
        Ok(())
    }

    pub(super) fn arguments(&mut self) -> &mut Open<'m> {
        self.function.as_mut().expect("a function is open")
    }

    /// Makes a declared slot an argument. Each extent defines its symbol, or is checked.
    pub(super) fn add_input(&mut self, slot: Slot) -> Result<Held<'m>> {
        let (contents, builder) = (self.declared[&slot].clone(), self.builder()?);
        let value = builder.block().add_argument(contents.ty(self.module.context())?);
        self.arguments().tensors.insert(slot, value);
        let held = Held { contents, value };
        self.scope().held.entry(slot).or_insert_with(|| held.clone());

        let mut extents: Vec<_> = held.contents.stored_shape().into_iter().enumerate().collect();
        extents.retain(|(_, extent)| extent.constant().is_none());
        extents.sort_by_key(|(_, extent)| !extent.is_symbol());
        let label = self.slots[slot.0].label();
        for (axis, extent) in extents {
            let found = Dim::at(builder, value, axis);
            if extent.is_symbol() && !self.scope().scalars.contains_key(&extent) {
                self.scope().scalars.insert(extent, found);
            } else {
                let found =
                    self.name_value(format!("extent({label}, {axis})"), (0, i64::MAX), found);
                self.require(&found.equals(&extent), || {
                    format!("axis {axis} of {label} must be {extent}")
                })?;
            }
        }
        if let (Some(columns), Format::Nd) = (held.contents.valid.last(), held.contents.format) {
            let is_whole = (columns % held.contents.column_multiple()).equals(0);
            self.require(&is_whole, || format!("the last extent of {label} must be even"))?;
        }
        Ok(held)
    }

    /// The value of a symbol that no open scope defines. Only the function's scope is open.
    pub(super) fn add_symbol(&mut self, symbol: &Scalar) -> Result<Value<'m>> {
        let has_it = |(slot, contents): &(&Slot, &Contents)| {
            self.slots[slot.0].is_alive && contents.stored_shape().contains(symbol)
        };
        if let Some((&slot, _)) = self.declared.iter().find(has_it) {
            self.add_input(slot)?;
            return Ok(self.scope().scalars[symbol]);
        }
        let Form::Named(name) = symbol.form() else {
            return Err(Diagnostic::error(format_args!(
                "`{symbol}` is used outside the function, loop or branch that defines it"
            )));
        };
        let value = self.builder()?.block().add_argument(self.index_type());
        self.arguments().symbols.insert(name.clone(), value);
        self.scope().scalars.insert(symbol.clone(), value);
        Ok(value)
    }

    /// Refuses a handle that would be an output if every path assigned it. One that the function
    /// reads may be a temporary instead.
    fn refuse_lost_writes(&self) -> Result<()> {
        let Open { name, partly_assigned, .. } =
            self.function.as_ref().expect("a function is open");
        for slot in partly_assigned.iter().filter(|slot| !self.scopes[0].held.contains_key(slot)) {
            let record = &self.slots[slot.0];
            ensure!(
                !record.is_alive || record.usage.last_read.as_ref() == Some(name),
                "{} is assigned only in a loop or one arm; assign it beforehand to make it an output",
                record.label()
            );
        }
        Ok(())
    }

    pub fn close_function(&mut self) -> Result<()> {
        self.refuse_lost_writes()?;
        let (context, builder) = (self.module.context(), self.builder()?);
        let scope = &self.scopes[0];
        let survivors = scope.written.iter().filter(|slot| self.slots[slot.0].is_alive);
        let outputs: Vec<_> = survivors.map(|&slot| (slot, scope.held[&slot].clone())).collect();
        let mut results = Vec::new();
        for (_, Held { contents, value }) in &outputs {
            let ty = result_type(context, value.ty(), contents.kind)?;
            results.push(if ty == value.ty() {
                *value
            } else {
                kerf_dialect::Bitcast::build(builder, *value, ty)
            });
        }
        func::NewReturn { values: &results }.build(builder);

        let module_builder = self.module_builder()?;
        let Open { name, tensors, symbols, .. } = self.function.take().expect("a function is open");
        let arguments: Vec<_> = tensors.values().chain(symbols.values()).copied().collect();
        let types =
            |values: &[Value<'m>]| values.iter().map(|value| value.ty()).collect::<Vec<_>>();
        let ty = Type::function(context, &types(&arguments), &types(&results));
        let prefetched = tensors.keys().map(|&slot| self.wants(slot, None, CachePolicy::Prefetch));
        let prefetched = prefetched.chain(symbols.keys().map(|_| false));
        let uncached = outputs
            .iter()
            .map(|(slot, held)| self.wants(*slot, Some(held), CachePolicy::NonCacheable));
        let function = func::NewFunc { symbol: &name, ty }.build(module_builder);
        function.set_attribute("arg_attrs", self.marks(kerf_dialect::marks::PREFETCH, prefetched));
        function.set_attribute("res_attrs", self.marks(kerf_dialect::marks::NONTEMPORAL, uncached));
        let entry = function.region(0).add_block(&types(&arguments));
        arguments.iter().zip(entry.arguments()).for_each(|(old, new)| old.replace_uses_with(new));
        self.scopes.remove(0).move_to(entry);

        let inputs = tensors.keys().map(|&slot| self.parameter(slot));
        let inputs = inputs.chain(symbols.into_keys().map(|name| Parameter {
            name,
            slot: None,
            data: None,
        }));
        let outputs_named = outputs.iter().map(|&(slot, _)| self.parameter(slot));
        let signature =
            Signature { name, inputs: inputs.collect(), outputs: outputs_named.collect() };
        self.signatures.push(signature);
        outputs.into_iter().for_each(|(slot, held)| self.publish(slot, held.contents));
        Ok(())
    }

    /// Whether the slot's storage has a policy, on entry to the function or at its `end`.
    fn wants(&self, slot: Slot, end: Option<&Held<'m>>, policy: CachePolicy) -> bool {
        let mut all = self.declared.get(&slot).into_iter().chain(end.map(|held| &held.contents));
        all.any(|contents| contents.storage.cache_policy() == Some(policy))
    }

    fn marks(&self, name: &str, marked: impl Iterator<Item = bool>) -> Attribute<'m> {
        let context = self.module.context();
        let mark = [(name, Attribute::unit(context))];
        let each =
            marked.map(|marked| Attribute::dictionary(context, &mark[..usize::from(marked)]));
        Attribute::array(context, &each.collect::<Vec<_>>())
    }

    fn parameter(&self, slot: Slot) -> Parameter {
        let record = &self.slots[slot.0];
        Parameter { name: record.name.clone(), slot: Some(slot), data: record.data.clone() }
    }

    /// Declares an output for later functions, where this one's symbols mean nothing.
    fn publish(&mut self, slot: Slot, mut contents: Contents) {
        for axis in 0..contents.rank() {
            let query = contents.queried_extent(&self.slots[slot.0].name, axis);
            if let Some(query) = query.filter(|_| contents.valid[axis].constant().is_none()) {
                contents.valid[axis] = query;
            }
            if contents.shape[axis].constant().is_none() {
                contents.shape[axis] = contents.valid[axis].clone();
            }
        }
        self.declared.insert(slot, contents);
    }
}
