//! Constants and globals.

use std::cell::OnceCell;

use kerf_ir::{Attribute, Op, Type};

use super::{Action, unknown, value};
use crate::data::{Array, Budget, Data, Element, Extents, MemRef, Owner, Scalar, mask, shape};
use crate::fault::{Fault, Result};
use crate::program::Program;

/// The elements of a constant: one for each position, or one for all.
struct Literal {
    /// `None` for a scalar.
    shape: Option<Extents>,
    bits: Vec<u64>,
    /// What every element is if there are no bits.
    blank: Scalar,
}

impl Literal {
    fn blank(ty: Type<'_>, blank: Scalar) -> Result<Self> {
        let shape = ty.static_shape().map(|shape| shape[..].into());
        if shape.is_none() && ty != ty.element() {
            return Err(Fault::unsupported(format_args!("a constant of type `{ty}`")));
        }
        Ok(Self { shape, bits: Vec::new(), blank })
    }

    fn new(ty: Type<'_>, attribute: Attribute<'_>) -> Result<Self> {
        let mask = mask(Element::of(ty)?.bits());
        let bits = if let Some(elements) = attribute.elements() {
            let stored = if elements.is_splat() { elements.len().min(1) } else { elements.len() };
            (0..stored).map(|number| elements.bits(number) & mask).collect()
        } else {
            let bits = attribute.to_bits();
            vec![bits.ok_or_else(|| Fault::unsupported("a constant whose data it can't read"))?]
        };
        Ok(Self { bits, ..Self::blank(ty, Scalar::UNDEFINED)? })
    }

    fn of_global(global: Op<'_>, ty: Type<'_>) -> Result<Self> {
        match global.attribute("initial_value") {
            Some(initial) if initial.ty().is_some() => Self::new(ty, initial),
            Some(_) => Self::blank(ty, Scalar::UNDEFINED),
            None => {
                let name = global.symbol_name().unwrap_or_default();
                Err(Fault::unsupported(format_args!("the external global @{name}")))
            }
        }
    }

    fn element(&self, number: usize) -> Scalar {
        self.bits.get(number).or(self.bits.first()).map_or(self.blank, |&bits| Scalar::new(bits))
    }

    fn to_data(&self, budget: &Budget) -> Result<Data> {
        Ok(match &self.shape {
            Some(shape) => Array::from_numbered(shape, budget, |n| Ok(self.element(n)))?.into(),
            None => self.element(0).into(),
        })
    }
}

pub(super) fn decode(op: Op<'_>) -> Result<Action> {
    let ty = op.result(0).ty();
    let literal = match op.name() {
        "ub.poison" => {
            // Lifted branches use it for tensors that are never read, so any extents will do.
            let shape = ty
                .shape()
                .map(|shape| shape.iter().map(|extent| extent.or(Some(0))).collect::<Vec<_>>());
            Literal::blank(shape.map_or(ty, |shape| ty.with_shape(&shape)), Scalar::POISON)?
        }
        "index.sizeof" => Literal::blank(ty, Scalar::new(64))?,
        "tosa.const" => Literal::new(ty, op.attribute("values").ok_or_else(|| unknown(op))?)?,
        _ => Literal::new(ty, op.attribute("value").ok_or_else(|| unknown(op))?)?,
    };
    let made = OnceCell::<Data>::new();
    Ok(value(move |machine, _| match made.get() {
        Some(data) => Ok(data.clone()),
        None => literal.to_data(machine.budget).map(|data| made.get_or_init(|| data).clone()),
    }))
}

pub(crate) fn global_type(global: Op<'_>) -> Result<Type<'_>> {
    global.attribute("type").and_then(Attribute::as_type).ok_or_else(|| unknown(global))
}

/// What a global holds until it is written.
pub(crate) fn initial_value(global: Op<'_>, budget: &Budget) -> Result<Data> {
    Literal::of_global(global, global_type(global)?)?.to_data(budget)
}

pub(super) fn global<'m>(op: Op<'m>, program: &Program<'m>) -> Result<Action> {
    let name = op.attribute("name").and_then(Attribute::as_str).ok_or_else(|| unknown(op))?;
    let number = program.resolve(op, name)?;
    let (global, ty) = (program.symbols[number], op.result(0).ty());
    let literal = Literal::of_global(global, ty)?;
    let owner = if global.attribute("constant").is_some() { Owner::Constant } else { Owner::Other };
    let (extents, element) = (shape::of_type(ty), Element::of(ty)?);
    Ok(value(move |machine, _| {
        if let Some(global) = machine.globals.get(&number) {
            return Ok(global.clone());
        }
        let memref = MemRef::allocate(&extents, element, owner, machine.budget)?;
        shape::each_index(&extents, |index| {
            memref.initialize(index, literal.element(shape::position(&extents, index)?))
        })?;
        Ok(machine.globals.entry(number).or_insert(memref.into()).clone())
    }))
}
