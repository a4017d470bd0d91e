//! The ways in which a caller may let memref arguments overlap each other, or a public global.

use fastrand::Rng;
use kerf_ir::{Op, Type};

use super::case::TestCase;
use super::constants::Constants;
use crate::data::Element;
use crate::function::Function;
use crate::global::Global;

pub(super) struct Aliasing<'m> {
    /// Groups of arguments that may share a buffer.
    groups: Vec<Vec<usize>>,
    /// Arguments, each with a global that it may lie in.
    in_globals: Vec<(usize, Op<'m>)>,
}

impl<'m> Aliasing<'m> {
    pub fn new(
        before: &Function<'_, 'm>,
        after: &Function<'_, '_>,
        public_globals: &[Global<'m>],
    ) -> Self {
        let types = &before.arguments;
        let candidates: Vec<_> =
            (0..types.len()).filter(|&it| may_alias(before, after, it)).collect();
        let mut groups = Vec::new();
        // Arguments of one element type are the likelier to meet, so they get groups of their own.
        for relation in [have_same_elements, can_share] {
            let mut classes: Vec<Vec<usize>> = Vec::new();
            for &number in &candidates {
                match classes.iter_mut().find(|class| relation(types[class[0]], types[number])) {
                    Some(class) => class.push(number),
                    None => classes.push(vec![number]),
                }
            }
            groups.extend(classes.into_iter().filter(|class| class.len() > 1));
        }
        let pairs =
            candidates.iter().flat_map(|&number| public_globals.iter().map(move |it| (number, it)));
        let fits = |&(number, global): &(usize, &Global<'m>)| {
            global.ty.is_memref() && can_share(types[number], global.ty)
        };
        Self {
            groups,
            in_globals: pairs.filter(fits).map(|(number, global)| (number, global.op)).collect(),
        }
    }

    pub fn is_possible(&self) -> bool {
        !(self.groups.is_empty() && self.in_globals.is_empty())
    }

    /// Lets two arguments of a group overlap, or all. Or puts one in a global, and gives that.
    pub fn apply(
        &self,
        case: &mut TestCase,
        constants: &Constants,
        rng: &mut Rng,
    ) -> Option<Op<'m>> {
        let in_global =
            rng.choice(&self.in_globals).filter(|_| self.groups.is_empty() || rng.bool());
        let mut group = match in_global {
            Some(&(number, _)) => vec![number],
            None => rng.choice(&self.groups)?.clone(),
        };
        if rng.u8(..4) > 0 {
            rng.shuffle(&mut group);
            group.truncate(2);
            group.sort_unstable();
        }
        // In elements of the shifted argument, which may be a quarter of another's size or less.
        let longest = group.iter().map(|&it| case.inputs[it].elements.len() as i64).max()?;
        let mut shift = || match rng.u8(..8) {
            0..=3 => 0,
            4 => 1,
            5 => constants.near_integer(rng).clamp(0, 8 * longest),
            _ => rng.i64(0..=longest),
        };
        case.placement.aliased = group.into_iter().map(|number| (number, shift())).collect();
        let global = in_global?.1;
        case.placement.global = global.symbol_name().map(str::to_owned);
        Some(global)
    }
}

/// Whether an argument is a memref that keeps its type, and neither stands for a tensor nor is
/// marked as apart.
fn may_alias(before: &Function<'_, '_>, after: &Function<'_, '_>, number: usize) -> bool {
    let (old, new) = (before.arguments[number], after.arguments[number]);
    let mut users = before.op.body().argument(number).users();
    old.is_memref()
        && (old.layout().is_some() || old.rank().is_none())
        && old.to_string() == new.to_string()
        && !before.is_donated(number)
        && before.op.argument_attribute(number, "llvm.noalias").is_none()
        && !users.any(|user| user.is("bufferization.to_tensor"))
}

fn have_same_elements<'m>(first: Type<'m>, second: Type<'m>) -> bool {
    first.element() == second.element() && can_share(first, second)
}

/// Memrefs of unlike elements may both be views of one buffer of bytes, if they fill their bytes.
fn can_share<'m>(first: Type<'m>, second: Type<'m>) -> bool {
    let is_in_default_space = |ty: Type<'m>| {
        let layout = ty.layout().filter(|_| !ty.is_dense_memref());
        ty.shape().is_none_or(|shape| Type::memref(&shape, ty.element(), layout.as_ref()) == ty)
    };
    let fills_bytes = |ty| Element::of(ty).is_ok_and(|it| it.bits() as usize == 8 * it.size());
    first == second
        || [first, second].into_iter().all(is_in_default_space)
            && (first.element() == second.element() || fills_bytes(first) && fills_bytes(second))
}
