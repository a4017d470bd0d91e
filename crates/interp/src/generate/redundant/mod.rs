//! Code with something to fold, and near misses of it.

mod indices;
mod loops;
mod transfers;

use super::structured::UNIT;
use super::types::{Number, Size, Tensor, Type, list};
use super::{Generator, Production};

pub(super) const REDUNDANT: &[(u32, Production)] = &[
    (4, Generator::idle_generic),
    (4, Generator::moved_twice),
    (3, Generator::moved_fill),
    (6, Generator::sliced_work),
    (3, Generator::packed_twice),
    (4, Generator::tiled_loop),
    (2, Generator::short_forall),
    (3, Generator::idle_for),
    (2, Generator::idle_while),
    (3, Generator::related_branches),
    (6, Generator::integer_chain),
];

impl Generator {
    /// A generic whose operands may be unused or repeated, and whose results may be its operands.
    fn idle_generic(&mut self, source: Tensor) -> Tensor {
        let (rank, ty) = (source.ty.rank(), source.ty.clone());
        let mut inputs = vec![(source.clone(), (0..rank).collect::<Vec<_>>())];
        for _ in 0..self.rng.usize(..3) {
            let (scalar, mut dims) = (self.number(ty.element), self.loop_order(rank));
            dims.retain(|_| self.chance(80));
            let mut part = ty.select(&dims);
            if self.chance(20) {
                (dims, part) = (
                    [UNIT].into_iter().chain(dims).collect(),
                    Type::new(
                        ty.element,
                        [(1, false)].into_iter().chain((0..part.rank()).map(|it| part.dim(it))),
                    ),
                );
            }
            inputs.push(match self.rng.u8(..3) {
                0 => inputs[0].clone(),
                1 => (self.fill(&part, &scalar), dims),
                _ => (self.tensor_of(&part), dims),
            });
        }
        let count = self.rng.usize(1..4);
        let output = |_| {
            let dims = self.loop_order(rank);
            (self.tensor_of(&ty.select(&dims)), dims)
        };
        let outputs = (0..count).map(output).collect();
        let results = self.generic(rank, (inputs, outputs), |this, scalars| {
            let element = |_| {
                let leaves: Vec<Number> = (0..2).map(|_| this.pick(scalars)).collect();
                if this.chance(50) {
                    leaves[0].clone()
                } else {
                    this.expression(ty.element, &leaves)
                }
            };
            (0..count).map(element).collect()
        });
        self.pick(&results)
    }

    fn moved(&mut self, source: Tensor) -> Tensor {
        match self.rng.u8(..5) {
            0 => self.broadcast(source),
            1 => self.idle_generic(source),
            _ => self.transpose(source),
        }
    }

    fn moved_twice(&mut self, source: Tensor) -> Tensor {
        let once = self.moved(source);
        self.moved(once)
    }

    fn moved_fill(&mut self, source: Tensor) -> Tensor {
        let scalar = self.number(source.ty.element);
        let filled = self.fill(&source.ty, &scalar);
        self.remember(&source);
        let next: Production = self.pick(&[
            Self::moved,
            Self::pack,
            Self::collapse,
            Self::expand,
            Self::concat,
            Self::packed_twice,
        ]);
        next(self, filled)
    }

    /// Reads a part of what a few ops with no other user have computed.
    fn sliced_work(&mut self, mut tensor: Tensor) -> Tensor {
        for _ in 0..self.rng.usize(1..4) {
            let next: Production =
                self.pick(&[Self::moved, Self::elementwise, Self::named_elementwise]);
            tensor = if tensor.ty.count() > self.limit { tensor } else { next(self, tensor) };
        }
        if self.chance(80) || tensor.ty.count() == 0 {
            return self.extract_slice(tensor);
        }
        let index: Vec<_> = tensor.ty.shape.iter().map(|&extent| self.rng.i64(0..extent)).collect();
        let index = self.indices(&index);
        let element = self.op(format!("tensor.extract {}[{index}] : {}", tensor.name, tensor.ty));
        self.typed(format!("tensor.splat {element} :"), Type::new(tensor.ty.element, []))
    }

    /// Packs and unpacks one dimension in turns. An unpack may drop some of its last tile.
    fn packed_twice(&mut self, mut plain: Tensor) -> Tensor {
        let Some(dim) = self.rng.choice(0..plain.ty.rank()).filter(|_| plain.ty.count() > 0) else {
            return self.moved(plain);
        };
        let tile = self.rng.i64(1..5);
        let tile = self.size(tile);
        for _ in 0..self.rng.usize(1..3) {
            let (from, order) = (plain.ty.clone(), self.loop_order(plain.ty.rank()));
            let count = (from.shape[dim] + tile.value - 1) / tile.value;
            let outer = order.iter().map(|&it| {
                if it == dim { (count, from.dynamic[it] || tile.dim().1) } else { from.dim(it) }
            });
            let ty = Type::new(from.element, outer.chain([Size::dim(&tile)]));
            let layout = format!(
                "outer_dims_perm = [{}] inner_dims_pos = [{dim}] inner_tiles = [{tile}]",
                list(&order)
            );
            let is_padded = from.shape[dim] % tile.value != 0 || self.chance(30);
            let padding = is_padded.then(|| {
                format!("padding_value({} : {})", self.number(from.element).name, from.element)
            });
            let into = self.destination(&ty).name;
            let packed = self.typed(
                format!(
                    "linalg.pack {} {} {layout} into {into} : {from} ->",
                    plain.name,
                    padding.unwrap_or_default()
                ),
                ty,
            );
            let mut to = from;
            to.shape[dim] = if self.chance(70) {
                to.shape[dim]
            } else {
                count * tile.value - self.rng.i64(0..tile.value)
            };
            let into = self.destination(&to).name;
            plain = self.typed(
                format!("linalg.unpack {} {layout} into {into} : {} ->", packed.name, packed.ty),
                to,
            );
        }
        if self.chance(30) { self.prefix(&plain) } else { plain }
    }
}
