//! What is done to values of any type: comparing them, choosing between them, and making them up.

use kerf_ir::Type;

use super::Encoder;
use crate::data::{
    Buffer, Data, Gap, Kind, MemRef, Memory, Number, Result, Tensor, World, cover, is_grid,
};
use crate::ops::is_nan;
use crate::term::{Bool, Int, Range};

impl<'a> Encoder<'a> {
    /// Whether `new` is the same as `old` wherever that is defined. It is only fit to be a goal,
    /// since one index stands for all.
    pub fn refines(&mut self, old: &Data<'a>, new: &Data<'a>) -> Result<'a, Bool<'a>> {
        let terms = self.terms;
        Ok(match (old, new) {
            _ if old == new => terms.truth(true),
            (&Data::Number(old), &Data::Number(new)) => self.number_refines(old, new),
            (Data::Tensor(old), Data::Tensor(new)) => self.tensor_refines(old, new)?,
            (&Data::Number(unranked), Data::Tensor(new)) if unranked.kind == Kind::Other => {
                let (has_rank, old) = self.ranked(unranked, new.kind, new.shape.len())?;
                has_rank & self.tensor_refines(&old, new)?
            }
            (Data::Tensor(old), &Data::Number(unranked)) if unranked.kind == Kind::Other => {
                let (has_rank, new) = self.ranked(unranked, old.kind, old.shape.len())?;
                has_rank & self.tensor_refines(old, &new)?
            }
            (Data::MemRef(old), Data::MemRef(new)) => {
                let numbers =
                    |it: &MemRef<'a>| [&[it.base, it.offset], &it.shape[..], &it.strides].concat();
                let is_alike =
                    terms.truth(old.memory == new.memory && old.is_whole <= new.is_whole);
                is_alike
                    & old.is_valid.implies(new.is_valid)
                    & terms.equal(&numbers(old), &numbers(new))
            }
            (Data::World(old), Data::World(new)) if old.buffers.len() == new.buffers.len() => {
                let mut all = old.history.equals(new.history);
                for (old, new) in old.buffers.iter().zip(&new.buffers) {
                    let contents = self.tensor_refines(&old.contents, &new.contents)?;
                    all = all
                        & terms.truth(old.owner == new.owner)
                        & old.is_alive.equals(new.is_alive)
                        & contents;
                }
                all
            }
            _ => terms.truth(false),
        })
    }

    pub fn number_refines(&self, old: Number<'a>, new: Number<'a>) -> Bool<'a> {
        let is_equal = match old.kind {
            Kind::Float(format) if !self.symbols.sees_bits_of_nan => {
                old.value.equals(new.value)
                    | (is_nan(old.value, format) & is_nan(new.value, format))
            }
            _ => old.value.equals(new.value),
        };
        self.terms.truth(old.kind == new.kind) & old.is_defined.implies(new.is_defined & is_equal)
    }

    pub fn tensor_refines(&mut self, old: &Tensor<'a>, new: &Tensor<'a>) -> Result<'a, Bool<'a>> {
        let has_shape = self.terms.equal(&old.shape, &new.shape);
        if old.elements == new.elements || has_shape.known() == Some(false) {
            return Ok(has_shape);
        }
        let index = self.probe(old.shape.len());
        let (was, is) = (self.read(old, &index)?, self.read(new, &index)?);
        let is_kept =
            self.terms.is_inside(&index, &old.shape).implies(self.number_refines(was, is));
        Ok(self.terms.truth(old.kind == new.kind) & has_shape & is_kept)
    }

    /// The rank of a tensor that is only known by a number that stands for it.
    pub fn rank_of(&self, unranked: Number<'a>) -> Int<'a> {
        self.terms.function("rank", Range::unsigned(31), &[unranked.value])
    }

    pub fn extent_of(&self, unranked: Number<'a>, axis: Int<'a>) -> Int<'a> {
        self.terms.function("extent", Range::unsigned(63), &[unranked.value, axis])
    }

    /// Whether such a tensor has this rank, and what it is then.
    pub fn ranked(
        &mut self,
        unranked: Number<'a>,
        kind: Kind,
        rank: usize,
    ) -> Result<'a, (Bool<'a>, Tensor<'a>)> {
        let terms = self.terms;
        let shape = (0..rank).map(|axis| self.extent_of(unranked, terms.number(axis))).collect();
        let tensor = self.define(shape, move |_, index| {
            let arguments = [&[unranked.value], index].concat();
            let is_defined = terms.function("is defined", Range::unsigned(1), &arguments).equals(1);
            Ok(Number::new(kind, terms.function("element", kind.range(), &arguments))
                .provided(is_defined))
        });
        Ok((self.rank_of(unranked).equals(rank as i64), tensor?))
    }

    /// `yes` where `condition` holds, and otherwise `no`.
    pub fn merge(
        &mut self,
        condition: Bool<'a>,
        yes: &Data<'a>,
        no: &Data<'a>,
    ) -> Result<'a, Data<'a>> {
        let choose = |yes: &[Int<'a>], no: &[Int<'a>]| {
            cover(yes.len() == no.len())?;
            Ok(yes.iter().zip(no).map(|(&yes, &no)| condition.choose(yes, no)).collect::<Vec<_>>())
        };
        Ok(match (yes, no) {
            _ if yes == no || condition.is_true() => yes.clone(),
            _ if condition.known() == Some(false) => no.clone(),
            (&Data::Number(yes), &Data::Number(no)) => Number::choose(condition, yes, no).into(),
            (Data::Tensor(yes), Data::Tensor(no)) => {
                let (shape, yes, no) = (choose(&yes.shape, &no.shape)?, yes.clone(), no.clone());
                let element = move |this: &mut Self, index: &[Int<'a>]| {
                    Ok(Number::choose(condition, this.read(&yes, index)?, this.read(&no, index)?))
                };
                self.define(shape, element)?.into()
            }
            (Data::MemRef(yes), Data::MemRef(no)) if yes.memory == no.memory => {
                Data::MemRef(MemRef {
                    memory: yes.memory.clone(),
                    base: condition.choose(yes.base, no.base),
                    offset: condition.choose(yes.offset, no.offset),
                    shape: choose(&yes.shape, &no.shape)?,
                    strides: choose(&yes.strides, &no.strides)?,
                    is_whole: yes.is_whole && no.is_whole,
                    is_valid: condition.either(yes.is_valid, no.is_valid),
                })
            }
            (Data::World(yes), Data::World(no)) => self.merge_worlds(condition, yes, no)?.into(),
            _ => return Err(Gap::not_covered()),
        })
    }

    /// `yes` may have more buffers, which don't exist otherwise.
    fn merge_worlds(
        &mut self,
        condition: Bool<'a>,
        yes: &World<'a>,
        no: &World<'a>,
    ) -> Result<'a, World<'a>> {
        cover(yes.buffers.len() >= no.buffers.len())?;
        let mut buffers = Vec::new();
        for (number, yes) in yes.buffers.iter().enumerate() {
            let missing = Buffer { is_alive: self.terms.truth(false), ..yes.clone() };
            let no = no.buffers.get(number).unwrap_or(&missing);
            let contents =
                self.merge(condition, &yes.contents.clone().into(), &no.contents.clone().into())?;
            let is_alive = condition.either(yes.is_alive, no.is_alive);
            buffers.push(Buffer { owner: yes.owner, is_alive, contents: contents.tensor()? });
        }
        Ok(World { buffers, history: condition.choose(yes.history, no.history) })
    }

    /// Any value of type `ty`. Unless it `is_total`, it may be undefined, or its elements may.
    pub fn any_of(&mut self, ty: Type<'a>, is_total: bool) -> Data<'a> {
        match is_grid(ty) {
            true => self.any_tensor(Kind::of(ty.element()), self.any_extents(ty), is_total).into(),
            false => self.any_number(Kind::of(ty), is_total).into(),
        }
    }

    fn any_number(&self, kind: Kind, is_total: bool) -> Number<'a> {
        let number = Number::new(kind, self.terms.variable(kind.range()));
        if is_total { number } else { number.provided(self.terms.flag()) }
    }

    /// Any value of the same sort, with these extents if it is a tensor.
    pub(super) fn any_like(&mut self, model: &Data<'a>, shape: Vec<Int<'a>>) -> Data<'a> {
        match model {
            Data::Number(number) => self.any_number(number.kind, false).into(),
            Data::Tensor(tensor) => self.any_tensor(tensor.kind, shape, false).into(),
            Data::MemRef(_) => {
                self.has_unknown_views = true;
                self.any_number(Kind::Other, false).into()
            }
            Data::World(world) => {
                let buffer = |old: &Buffer<'a>| Buffer {
                    owner: old.owner,
                    is_alive: self.terms.flag(),
                    contents: self.any_tensor(old.contents.kind, old.contents.shape.clone(), false),
                };
                let buffers = world.buffers.iter().map(buffer).collect();
                World { buffers, history: self.terms.variable(Kind::Other.range()) }.into()
            }
        }
    }

    /// Notes that both versions have this value.
    pub(super) fn share_all(&mut self, data: &Data<'a>) {
        match data {
            Data::Tensor(tensor)
            | Data::MemRef(MemRef { memory: Memory::Constant(tensor), .. }) => self.share(tensor),
            Data::World(world) => {
                world.buffers.iter().for_each(|buffer| self.share(&buffer.contents))
            }
            _ => {}
        }
    }
}
