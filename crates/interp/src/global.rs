//! Globals of `memref`, `ml_program` and `llvm`. Each is held as a memref.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use kerf_ir::{Attribute, DYNAMIC, Op, Type};

use crate::data::{Data, Element, Extents, Item, MemRef, Owner, Storage, Values, shape};
use crate::fault::{Fault, Result};
use crate::literal::Literal;
use crate::machine::Machine;
use crate::made_up::MadeUp;
use crate::program::Program;

pub(crate) struct Global<'m> {
    pub symbol: usize,
    pub op: Op<'m>,
    pub ty: Type<'m>,
    pub item: Item,
    /// Those of its first value.
    pub extents: Extents,
}

pub(crate) fn is_global(op: Op<'_>) -> bool {
    matches!(op.name(), "memref.global" | "ml_program.global" | "llvm.mlir.global")
}

pub(crate) fn is_mutable_global(op: Op<'_>) -> bool {
    match op.name() {
        "ml_program.global" => op.attribute("is_mutable").is_some(),
        _ => is_global(op) && op.attribute("constant").is_none(),
    }
}

impl<'m> Global<'m> {
    pub fn of(program: &Program<'m>, symbol: usize) -> Result<Self> {
        let op = program.symbols[symbol];
        let ty = op
            .attribute("type")
            .or_else(|| op.attribute("global_type"))
            .and_then(Attribute::as_type);
        let ty = ty.filter(|_| is_global(op)).ok_or_else(|| Fault::unsupported("this global"))?;
        if op.dialect() == "llvm" {
            let storage = Storage::of(ty, program.vscale)?;
            let is_dense = |(_, number): &(_, Element)| {
                storage.numbers() * number.size() as i64 == storage.size()
            };
            let bytes = (Extents::from_slice(&[storage.size()]), Element::Int(8));
            let (extents, number) = storage.as_grid().filter(is_dense).unwrap_or(bytes);
            return Ok(Self { symbol, op, ty, item: number.into(), extents });
        }
        let shaped =
            initial_value(op).and_then(Attribute::ty).filter(|it| it.is_tensor()).unwrap_or(ty);
        let extents = shape::of_type(shaped)
            .into_iter()
            .map(|it| if it == DYNAMIC { 2 } else { it })
            .collect();
        Ok(Self { symbol, op, ty, item: Item::of(ty, program.vscale)?, extents })
    }

    pub fn name(&self) -> &'m str {
        self.op.symbol_name().unwrap_or_default()
    }

    /// Its memory, as it is before anything has written it.
    pub fn create(&self, machine: &mut Machine<'_, 'm>) -> Result<MemRef> {
        let (budget, vscale) = (machine.budget, machine.program.vscale);
        let owner = if is_mutable_global(self.op) { Owner::Other } else { Owner::Constant };
        let memref = MemRef::allocate(&self.extents, self.item.clone(), owner, budget)?;
        let is_llvm = self.op.dialect() == "llvm";
        let contents = match initial_value(self.op) {
            Some(value) if is_llvm => Literal::new(self.ty, vscale, value)?.to_data(budget)?,
            Some(value) if let Some(ty) = value.ty() => {
                Literal::new(ty, vscale, value)?.to_data(budget)?
            }
            Some(_) => return Ok(memref),
            None if self.op.blocks().next().is_some() => {
                machine.call(self.symbol, Values::new())?.remove(0)
            }
            None if machine.mode.outside.is_some() => {
                let seed = BuildHasherDefault::<DefaultHasher>::default().hash_one(self.name());
                return MadeUp::new(seed, 0, None).fill(&memref, budget).map(|()| memref);
            }
            None => {
                return Err(Fault::unsupported(format_args!(
                    "the external global @{}",
                    self.name()
                )));
            }
        };
        match is_llvm {
            true => memref.allocation.write_all(
                0,
                &Storage::of(self.ty, vscale)?,
                contents.elements(),
            )?,
            false => memref.initialize(&*Data::snapshot(&contents, budget)?)?,
        }
        Ok(memref)
    }
}

/// One without a type stands for undefined elements.
fn initial_value(global: Op<'_>) -> Option<Attribute<'_>> {
    let value = global.attribute("initial_value").or_else(|| global.attribute("value"));
    value.filter(|it| it.is_dense() || !it.to_string().starts_with("#ml_program.extern"))
}
