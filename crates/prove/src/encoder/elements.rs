//! The elements of tensors.
//!
//! A tensor is an unknown function of its indices. Its op gives it a definition, which the solver
//! is only told at the indices that a question reads. So no formula needs a quantifier, and a
//! tensor's size costs nothing.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Encoder, Place, Role};
use crate::data::{Kind, Number, Result, Tensor};
use crate::term::{Bool, Id, Int, Node, Range, Symbol};

type Definition<'a> = Rc<dyn Fn(&mut Encoder<'a>, &[Int<'a>]) -> Result<'a, Number<'a>> + 'a>;

struct Function<'a> {
    value: Symbol,
    /// `None` if every element is defined.
    is_defined: Option<Symbol>,
    /// With the place of the op that made it.
    definition: Option<(Definition<'a>, Place<'a>)>,
    /// Whether both versions use it, so that its definition may not matter.
    is_shared: bool,
}

#[derive(Default)]
pub(super) struct Elements<'a> {
    /// Each with the first tensor that had it.
    functions: Vec<(Function<'a>, Tensor<'a>)>,
    by_symbol: FxHashMap<Symbol, usize>,
    /// What the definitions have given, with the facts that came of running them.
    computed: FxHashMap<(usize, Vec<Int<'a>>), (Number<'a>, Vec<Bool<'a>>)>,
}

impl<'a> Encoder<'a> {
    fn add_function(
        &mut self,
        kind: Kind,
        shape: Vec<Int<'a>>,
        is_total: bool,
        definition: Option<Definition<'a>>,
    ) -> Tensor<'a> {
        let tensor = Tensor { kind, shape, elements: self.elements.functions.len() };
        let value = self.terms.new_symbol(kind.range());
        let is_defined = (!is_total).then(|| self.terms.new_symbol(Range::unsigned(1)));
        self.elements
            .by_symbol
            .extend(is_defined.into_iter().chain([value]).map(|it| (it, tensor.elements)));
        let definition = definition.map(|it| (it, self.place.clone()));
        let function = Function { value, is_defined, definition, is_shared: false };
        self.elements.functions.push((function, tensor.clone()));
        tensor
    }

    /// A tensor with any elements. Unless it `is_total`, some may be undefined.
    pub fn any_tensor(&mut self, kind: Kind, shape: Vec<Int<'a>>, is_total: bool) -> Tensor<'a> {
        self.add_function(kind, shape, is_total, None)
    }

    /// A tensor whose elements `element` computes. What that requires, it requires of each.
    pub fn define(
        &mut self,
        shape: Vec<Int<'a>>,
        element: impl Fn(&mut Self, &[Int<'a>]) -> Result<'a, Number<'a>> + 'a,
    ) -> Result<'a, Tensor<'a>> {
        let any = self.for_all(&shape, &element)?;
        Ok(self.add_function(any.kind, shape, any.is_defined.is_true(), Some(Rc::new(element))))
    }

    pub fn filled(&mut self, shape: Vec<Int<'a>>, element: Number<'a>) -> Result<'a, Tensor<'a>> {
        self.define(shape, move |_, _| Ok(element))
    }

    /// An index that stands for any. All goals share it, so that what BEFORE needs of the element
    /// there is known when AFTER needs the same.
    pub fn probe(&self, rank: usize) -> Vec<Int<'a>> {
        let name = |axis: usize| format!("probe {} {axis}", self.place.bodies);
        (0..rank).map(|axis| self.terms.function(&name(axis), Range::unsigned(63), &[])).collect()
    }

    /// Runs `body` for an index that stands for all those of `shape`, and gives what it gave.
    pub fn for_all<T>(
        &mut self,
        shape: &[Int<'a>],
        body: impl Fn(&mut Self, &[Int<'a>]) -> Result<'a, T>,
    ) -> Result<'a, T> {
        let known = self.facts.len();
        let outcome = self.at_index(shape, &self.probe(shape.len()), &body)?;
        // What a body needs of indices that grow with its own, it needs most at the ends.
        if self.place.role == Role::Assume && self.facts.len() > known && self.place.bodies == 0 {
            self.at_index(shape, &vec![self.terms.number(0); shape.len()], &body)?;
            self.at_index(
                shape,
                &shape.iter().map(|&extent| extent - 1).collect::<Vec<_>>(),
                &body,
            )?;
        }
        Ok(outcome)
    }

    fn at_index<T>(
        &mut self,
        shape: &[Int<'a>],
        index: &[Int<'a>],
        body: impl Fn(&mut Self, &[Int<'a>]) -> T,
    ) -> T {
        let exists = self.terms.is_inside(index, shape);
        let enter = |place: &mut Place<'a>| {
            (place.guard, place.bodies) = (place.guard & exists, place.bodies + 1)
        };
        self.within(enter, |this| body(this, index))
    }

    /// The element at `index`, or anything if there is none.
    pub fn read(&mut self, tensor: &Tensor<'a>, index: &[Int<'a>]) -> Result<'a, Number<'a>> {
        crate::data::cover(index.len() == tensor.shape.len())?;
        // Extents and loop bounds are often read from tensors at constant indices.
        if index.iter().all(|at| at.known().is_some())
            && let Some((element, facts)) = self.compute(tensor.elements, index)?
        {
            facts.into_iter().for_each(|fact| self.facts.add(fact));
            return Ok(element);
        }
        Ok(self.unknown_element(tensor.elements, index))
    }

    /// The same, where it is an error if there is none.
    pub fn read_inside(
        &mut self,
        tensor: &Tensor<'a>,
        index: &[Int<'a>],
    ) -> Result<'a, Number<'a>> {
        self.require(self.terms.is_inside(index, &tensor.shape));
        self.read(tensor, index)
    }

    /// `tensor` with one element replaced.
    pub fn replaced(
        &mut self,
        tensor: Tensor<'a>,
        place: Vec<Int<'a>>,
        element: Number<'a>,
    ) -> Result<'a, Tensor<'a>> {
        self.define(tensor.shape.clone(), move |this, index| {
            match this.terms.equal(index, &place) {
                is_there if is_there.is_true() => Ok(element),
                is_there => Ok(Number::choose(is_there, element, this.read(&tensor, index)?)),
            }
        })
    }

    fn unknown_element(&self, elements: usize, index: &[Int<'a>]) -> Number<'a> {
        let (function, tensor) = &self.elements.functions[elements];
        let element = Number::new(tensor.kind, self.terms.apply(function.value, index));
        function
            .is_defined
            .map_or(element, |it| element.provided(self.terms.apply(it, index).equals(1)))
    }

    fn compute(
        &mut self,
        elements: usize,
        index: &[Int<'a>],
    ) -> Result<'a, Option<(Number<'a>, Vec<Bool<'a>>)>> {
        let key = (elements, index.to_vec());
        if let Some(known) = self.elements.computed.get(&key) {
            return Ok(Some(known.clone()));
        }
        let (function, tensor) = &self.elements.functions[elements];
        let Some((definition, mut made_at)) = function.definition.clone() else { return Ok(None) };
        if made_at.role == Role::Prove {
            made_at.role = Role::Ignore;
        }
        let (shape, outer) = (tensor.shape.clone(), std::mem::take(&mut self.facts));
        let element = self.step().and_then(|()| {
            let run = |this: &mut Self| this.at_index(&shape, index, &*definition);
            stacker::maybe_grow(256 << 10, 8 << 20, || self.within(|place| *place = made_at, run))
        });
        let facts = std::mem::replace(&mut self.facts, outer).into_conditions();
        Ok(Some(self.elements.computed.entry(key).or_insert((element?, facts)).clone()))
    }

    /// The function and the index, if a term is an element of a tensor.
    pub(super) fn as_element(&self, term: Id) -> Option<(usize, Vec<Int<'a>>)> {
        let Node::Apply(symbol, index) = &self.terms.get(term).node else { return None };
        let index = index.iter().map(|&id| Int { terms: self.terms, id }).collect();
        Some((*self.elements.by_symbol.get(symbol)?, index))
    }

    /// What the definition of a function says about the element at `index`.
    pub(super) fn facts_about(&mut self, elements: usize, index: &[Int<'a>]) -> Vec<Bool<'a>> {
        let Ok(Some((computed, mut facts))) = self.compute(elements, index) else {
            return Vec::new();
        };
        let unknown = self.unknown_element(elements, index);
        facts.push(unknown.value.equals(computed.value.wrap(unknown.kind.bits())));
        facts.extend(
            (!unknown.is_defined.is_true()).then(|| unknown.is_defined.equals(computed.is_defined)),
        );
        facts
    }

    pub(super) fn share(&mut self, tensor: &Tensor<'a>) {
        self.elements.functions[tensor.elements].0.is_shared = true;
    }

    pub(super) fn is_shared(&self, elements: usize) -> bool {
        self.elements.functions[elements].0.is_shared
    }
}
