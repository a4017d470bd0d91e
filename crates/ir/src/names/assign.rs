//! Chooses a name for each value.
//!
//! A pass gives a new op the location of the op that it stems from, so several ops may point at
//! one name in the source. One of them inherits it, and the others are named after it.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use super::written::{Group, Written};
use super::{digest, is_in_name, is_top_level};
use crate::{Attribute, Location, Op, Value};

/// The names of block arguments and, under the first result, those of all of an op's results.
#[derive(Default)]
pub(super) struct Names<'m>(FxHashMap<Value<'m>, Vec<Group>>);

impl<'m> Names<'m> {
    /// Names each function by itself, so that no edit to one renames anything in another.
    pub fn of(scope: Op<'m>) -> Self {
        let mut names = Self::default();
        Namer::new(scope, &mut names).visit(scope, scope);
        names
    }

    /// What stands left of the `=` of the op whose first result this is.
    pub fn definition(&self, first: Value<'m>) -> Option<String> {
        let text = |group: &Group| match group.count {
            1 => format!("%{}", group.name),
            count => format!("%{}:{count}", group.name),
        };
        Some(self.0.get(&first)?.iter().map(text).collect::<Vec<_>>().join(", "))
    }

    /// The value as an operand.
    pub fn operand(&self, value: Value<'m>) -> Option<String> {
        let mut index = value.defining_op().map_or(0, |_| value.index());
        for Group { name, count } in self.0.get(&key_value(value))? {
            match index.checked_sub(*count) {
                Some(later) => index = later,
                None if *count == 1 => return Some(format!("%{name}")),
                None => return Some(format!("%{name}#{index}")),
            }
        }
        None
    }
}

/// The value under which the name of `value` is kept.
fn key_value(value: Value<'_>) -> Value<'_> {
    value.defining_op().map_or(value, |op| op.result(0))
}

fn group_size(first: Value<'_>) -> usize {
    first.defining_op().map_or(1, Op::result_count)
}

/// Whether `op` is named by a `Namer` of its own, not by that of `unit`.
fn is_separate<'m>(op: Op<'m>, unit: Op<'m>) -> bool {
    op != unit && is_top_level(op) && op.symbol_name().is_some() && op.result_count() == 0
}

/// Names the values of one function.
struct Namer<'a, 'm> {
    names: &'a mut Names<'m>,
    written: FxHashMap<Location<'m>, Option<Written>>,
    /// Who inherits the names at a location, and how good the claim is.
    inheritors: FxHashMap<Location<'m>, (Claim, Value<'m>)>,
    /// The source's names, which no made-up name may take.
    reserved: FxHashSet<String>,
    visible: FxHashSet<String>,
    /// The names that end with each open region, with the stems that they were made from.
    regions: Vec<Vec<(String, String)>>,
    next_suffix: FxHashMap<String, usize>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Claim {
    /// A constant or a function's argument, which may be all that is left of an op.
    Leftover,
    Replacement,
    SameKind,
}

impl<'a, 'm> Namer<'a, 'm> {
    fn new(unit: Op<'m>, names: &'a mut Names<'m>) -> Self {
        let mut namer = Self {
            names,
            written: FxHashMap::default(),
            inheritors: FxHashMap::default(),
            reserved: FxHashSet::default(),
            visible: FxHashSet::default(),
            regions: vec![Vec::new()],
            next_suffix: FxHashMap::default(),
        };
        namer.collect_claims(unit, unit);
        namer
    }

    fn collect_claims(&mut self, op: Op<'m>, unit: Op<'m>) {
        for block in op.blocks() {
            block.arguments().into_iter().for_each(|argument| self.consider(argument));
            for inner in block.ops().filter(|&inner| !is_separate(inner, unit)) {
                self.collect_claims(inner, unit);
            }
        }
        op.results().first().into_iter().for_each(|&first| self.consider(first));
    }

    /// Among equal claims the last op wins, since helper ops come before the op that uses them.
    fn consider(&mut self, value: Value<'m>) {
        let (location, context) = (value.location(), value.module().context());
        let written =
            self.written.entry(location).or_insert_with(|| Written::at(context, location));
        let Some(written) = written else { return };
        self.reserved.extend(written.groups.iter().map(|group| group.name.clone()));
        let claim = match value.defining_op() {
            _ if written.value_count() != group_size(value) => return,
            None if written.op.is_empty() => Claim::SameKind,
            None if value.argument_of().is_some_and(|it| is_top_level(it.parent())) => {
                Claim::Leftover
            }
            Some(op) if op.name() == written.op || mnemonic(op) == written.op => Claim::SameKind,
            Some(_) if written.op.is_empty() => return,
            Some(op) if mnemonic(op) != "constant" => Claim::Replacement,
            // An index is more likely to be a helper, and shared.
            Some(_) if !value.ty().is_index() => Claim::Leftover,
            _ => return,
        };
        match self.inheritors.entry(location) {
            Entry::Occupied(best) if best.get().0 > claim => {}
            // The arguments of a named `linalg` op's hidden body borrow its operands' locations.
            Entry::Occupied(best) if best.get().0 == claim && value.defining_op().is_none() => {}
            entry => drop(entry.insert_entry((claim, value))),
        }
    }

    /// Goes in the parser's order, in which an op's results come after its regions.
    fn visit(&mut self, op: Op<'m>, unit: Op<'m>) {
        if is_separate(op, unit) {
            let mut inner = Namer::new(op, self.names);
            inner.visible.clone_from(&self.visible);
            return inner.visit(op, op);
        }
        // A value that is used before its definition keeps its name to the function's end.
        op.operands().into_iter().for_each(|operand| self.name(key_value(operand), 0));
        for region in op.regions() {
            self.regions.push(Vec::new());
            for block in region.blocks() {
                let depth = self.regions.len() - 1;
                block.arguments().into_iter().for_each(|argument| self.name(argument, depth));
                block.ops().for_each(|inner| self.visit(inner, unit));
            }
            for (name, stem) in self.regions.pop().unwrap_or_default() {
                self.visible.remove(&name);
                self.next_suffix.remove(&stem);
            }
        }
        if op.result_count() > 0 {
            self.name(op.result(0), self.regions.len() - 1);
        }
    }

    fn name(&mut self, value: Value<'m>, depth: usize) {
        if self.names.0.contains_key(&value) {
            return;
        }
        let inherited = self.inherited(value).map(<[Group]>::to_vec);
        let is_inherited = inherited.is_some();
        let mut groups = inherited
            .unwrap_or_else(|| vec![Group { name: self.made_up(value), count: group_size(value) }]);
        for group in &mut groups {
            // Equal constants differ in where they stem from, which no new op changes.
            let is_constant = value.defining_op().is_some_and(|op| mnemonic(op) == "constant");
            if is_constant && !is_inherited && self.visible.contains(&group.name) {
                group.name.extend(self.origin(value).map(|origin| format!("_{origin}")));
            }
            let stem = as_stem(&group.name);
            let is_free = |name: &String, may_be_reserved: bool| {
                !self.visible.contains(name) && (may_be_reserved || !self.reserved.contains(name))
            };
            if !is_free(&group.name, is_inherited) {
                let suffix = self.next_suffix.entry(stem.clone()).or_default();
                let numbered = std::iter::repeat_with(|| {
                    *suffix += 1;
                    format!("{stem}_{suffix}")
                });
                group.name = { numbered }.find(|name| is_free(name, false)).unwrap_or_default();
            }
            self.visible.insert(group.name.clone());
            self.regions[depth].push((group.name.clone(), stem));
        }
        self.names.0.insert(value, groups);
    }

    fn inherited(&self, value: Value<'m>) -> Option<&[Group]> {
        self.inheritors.get(&value.location()).filter(|best| best.1 == value)?;
        Some(&self.written.get(&value.location())?.as_ref()?.groups)
    }

    /// The source's name for whatever the value stems from.
    fn origin(&self, value: Value<'m>) -> Option<String> {
        Some(as_stem(&self.written.get(&value.location())?.as_ref()?.groups[0].name))
    }

    fn made_up(&self, value: Value<'m>) -> String {
        match (value.defining_op(), self.origin(value)) {
            (None, None) => format!("arg{}", value.index()),
            (None, Some(origin)) => format!("{origin}_arg{}", value.index()),
            (Some(op), _) if mnemonic(op) == "constant" => constant_name(op),
            (Some(op), Some(origin)) => format!("{origin}_{}", mnemonic(op)),
            (Some(op), None) => {
                // Not the operands' own names, or one new op would rename all that follow.
                let operands = op.operands().into_iter().map(|operand| {
                    let producer = || operand.defining_op().map_or_else(String::new, describe);
                    self.origin(operand).unwrap_or_else(producer)
                });
                let description = describe(op) + &operands.collect::<Vec<_>>().join(",");
                format!("{}_{}", mnemonic(op), digest(&description))
            }
        }
    }
}

/// `cast` for `tensor.cast`, made fit to be a name.
fn mnemonic(op: Op<'_>) -> String {
    let last = op.name().rsplit('.').next().unwrap_or_default();
    as_stem(&last.chars().filter(|&c| is_in_name(c)).collect::<String>())
}

/// Only a name that starts with no digit can be extended.
fn as_stem(name: &str) -> String {
    match name.starts_with(|c: char| !c.is_ascii_digit()) {
        true => name.to_owned(),
        false => format!("v{name}"),
    }
}

fn constant_name(op: Op<'_>) -> String {
    let ty = op.result(0).ty();
    match op.attribute("value").and_then(Attribute::as_int) {
        Some(bit) if ty.bits() == Some(1) => (bit != 0).to_string(),
        Some(number) if ty.is_index() => format!("c{number}"),
        Some(number) if ty.is_int_or_index() => format!("c{number}_{ty}"),
        _ => format!("cst_{}", digest(&describe(op))),
    }
}

/// The op's name, attributes and result types, less the elements of large constants.
fn describe(op: Op<'_>) -> String {
    let is_small = |attribute: &Attribute<'_>| {
        attribute.ty().and_then(|ty| ty.element_count()).is_none_or(|count| count <= 64)
    };
    let attributes = op.attributes().into_iter().map(|(_, attribute)| attribute);
    let attributes: Vec<_> =
        attributes.filter_map(|a| a.as_splat().or(Some(a).filter(is_small))).collect();
    format!("{}{attributes:?}{:?}", op.name(), op.result_types())
}
