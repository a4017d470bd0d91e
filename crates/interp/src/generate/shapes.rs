//! The rest of the `tensor` dialect, and packing.

use super::Generator;
use super::slices::{Span, Window};
use super::types::Element::{Float, Index, Int};
use super::types::{F32, I32, I64, Number, Size, Tensor, Type, list};

const SMALL_FLOATS: &[&str] =
    &["f8E4M3FN", "f8E5M2", "f8E5M2FNUZ", "f8E4M3FNUZ", "f6E2M3FN", "f4E2M1FN", "f16", "bf16"];

impl Generator {
    /// `count` numbers whose product is `extent`.
    fn factors(&mut self, mut extent: i64, count: usize) -> Vec<i64> {
        let mut factors = Vec::new();
        for _ in 1..count {
            let divisors: Vec<_> = (1..=extent.max(2)).filter(|it| extent % it == 0).collect();
            factors.push(self.pick(&divisors));
            extent /= factors[factors.len() - 1];
        }
        factors.extend((count > 0).then_some(extent));
        self.rng.shuffle(&mut factors);
        factors
    }

    pub(super) fn expand(&mut self, source: Tensor) -> Tensor {
        if source.ty.rank() > 3 {
            return self.collapse(source);
        }
        let (mut sizes, mut groups, mut dynamic) = (Vec::new(), Vec::new(), Vec::new());
        let split = self.rng.usize(..source.ty.rank().max(1));
        for (dim, &extent) in source.ty.shape.iter().enumerate() {
            let count = if dim == split { self.pick(&[2, 2, 3]) } else { self.pick(&[1, 1, 1, 2]) };
            let group: Vec<_> =
                self.factors(extent, count).into_iter().map(|it| self.size(it)).collect();
            groups.push(format!("[{}]", list(sizes.len()..sizes.len() + count)));
            dynamic.push(group.iter().any(|size| size.dim().1));
            sizes.extend(group);
        }
        if sizes.is_empty() {
            sizes = vec![Size::fixed(1); self.rng.usize(1..3)];
        }
        let source = self.conform(source, &dynamic);
        let ty = Type::new(source.ty.element, sizes.iter().map(Size::dim));
        let (name, groups, sizes) = (&source.name, list(groups), list(sizes));
        self.typed(
            format!(
                "tensor.expand_shape {name} [{groups}] output_shape [{sizes}] : {} into",
                source.ty
            ),
            ty,
        )
    }

    pub(super) fn collapse(&mut self, source: Tensor) -> Tensor {
        let (from, rank) = (&source.ty, source.ty.rank());
        let mut groups: Vec<Vec<usize>> = Vec::new();
        if rank == 0 || from.count() != 1 || from.dynamic.contains(&true) || self.chance(50) {
            let Some(joined) = self.rng.choice(1..rank) else { return self.expand(source) };
            for dim in 0..rank {
                match groups.last_mut() {
                    Some(group) if dim == joined || self.chance(25) => group.push(dim),
                    _ => groups.push(vec![dim]),
                }
            }
        }
        let parts = groups.iter().map(|group| from.select(group));
        let ty = Type::new(from.element, parts.map(|it| (it.count(), it.dynamic.contains(&true))));
        let groups = list(groups.iter().map(|group| format!("{group:?}")));
        self.typed(format!("tensor.collapse_shape {} [{groups}] : {from} into", source.name), ty)
    }

    pub(super) fn reshape(&mut self, source: Tensor) -> Tensor {
        let rank = self.rng.usize(1..4);
        let shape = self.factors(source.ty.count(), rank);
        let (extents, of_extents) = if self.chance(50) {
            let (extents, ty) = (self.indices(&shape), Type::new(Index, [(rank as i64, false)]));
            (format!("tensor.from_elements {extents} :"), ty)
        } else {
            let ty = Type::new(self.pick(&[I32, I64]), [(rank as i64, false)]);
            (format!("arith.constant dense<{shape:?}> :"), ty)
        };
        let (extents, ty) =
            (self.typed(extents, of_extents), self.any_type(source.ty.element, &shape));
        self.typed(
            format!(
                "tensor.reshape {}({}) : ({}, {}) ->",
                source.name, extents.name, source.ty, extents.ty
            ),
            ty,
        )
    }

    pub(super) fn pad(&mut self, source: Tensor) -> Tensor {
        let rank = source.ty.rank();
        if rank == 0 {
            return self.expand(source);
        }
        let mut widths = || -> Vec<Size> {
            (0..rank)
                .map(|_| {
                    let width = self.pick(&[0, 0, 0, 1, 1, 2, 3]);
                    self.size(width)
                })
                .collect()
        };
        let (low, high) = (widths(), widths());
        let padded = |dim: usize| {
            let parts = [low[dim].dim(), source.ty.dim(dim), high[dim].dim()];
            (parts.iter().map(|part| part.0).sum(), parts.iter().any(|part| part.1))
        };
        let ty = Type::new(source.ty.element, (0..rank).map(padded));
        let body = if self.chance(20) {
            self.positional_body(&ty)
        } else {
            let value = self.number(ty.element).name;
            let position = list((0..rank).map(|_| format!("{}: index", self.name())));
            format!("{{ ^bb0({position}): tensor.yield {value} : {} }}", ty.element)
        };
        let text = format!(
            "tensor.pad {} low[{}] high[{}] {body} : {} to",
            source.name,
            list(&low),
            list(high),
            source.ty
        );
        let inside =
            low.iter().zip(&source.ty.shape).map(|(low, &size)| self.span(low.value, size, 1));
        let written = Some(Window(inside.collect::<Vec<Span>>()));
        Tensor { written, ..self.typed(text, ty) }
    }

    pub(super) fn concat(&mut self, source: Tensor) -> Tensor {
        let Some(dim) = self.rng.choice(0..source.ty.rank()) else { return self.expand(source) };
        let mut parts = vec![source.clone()];
        for _ in 0..self.pick(&[0, 1, 1, 1, 2, 2]) {
            let mut shape = source.ty.shape.clone();
            shape[dim] = self.pick(&[0, 1, 2, 3, shape[dim], shape[dim]]);
            parts.push(self.tensor(source.ty.element, &shape));
        }
        self.rng.shuffle(&mut parts);
        self.concatenate(&parts, dim)
    }

    pub(super) fn concatenate(&mut self, parts: &[Tensor], dim: usize) -> Tensor {
        let mut ty = self.any_type(parts[0].ty.element, &parts[0].ty.shape);
        ty.shape[dim] = parts.iter().map(|part| part.ty.shape[dim]).sum();
        let (names, types) =
            (list(parts.iter().map(|it| &it.name)), list(parts.iter().map(|it| &it.ty)));
        let last = parts[parts.len() - 1].ty.shape[dim];
        let span = self.span(ty.shape[dim] - last, last, 1);
        let written = Some(self.band(&ty, dim, span));
        Tensor {
            written,
            ..self.typed(format!("tensor.concat dim({dim}) {names} : ({types}) ->"), ty)
        }
    }

    fn position(&mut self, ty: &Type) -> String {
        let position: Vec<_> = ty.shape.iter().map(|&extent| self.rng.i64(0..extent)).collect();
        self.indices(&position)
    }

    fn element_of(&mut self, tensor: &Tensor, position: &str) -> String {
        self.op(format!("tensor.extract {}[{position}] : {}", tensor.name, tensor.ty))
    }

    /// Has `@main` also return an extent, an element or a slice.
    pub(super) fn inspect(&mut self, tensor: &Tensor) {
        match (self.rng.u8(..3), self.rng.choice(0..tensor.ty.rank())) {
            (0, Some(dim)) => {
                let extent = self.dim(tensor, dim);
                self.leave(&extent, Index);
            }
            (1, _) if tensor.ty.count() > 0 => {
                let position = self.position(&tensor.ty);
                let element = self.element_of(tensor, &position);
                self.leave(&element, tensor.ty.element);
            }
            _ => {
                let part = self.extract_slice(tensor.clone());
                self.leave(&part.name, part.ty);
            }
        }
    }

    /// Takes a short vector apart and puts it together, perhaps in another order.
    pub(super) fn rebuild(&mut self, source: Tensor) -> Tensor {
        let [length @ 1..=8] = source.ty.shape[..] else { return self.collapse(source) };
        let order = self.loop_order(length as usize);
        let elements = list(order.into_iter().map(|at| {
            let position = self.index(at as i64);
            self.element_of(&source, &position)
        }));
        let ty = Type::new(source.ty.element, [(length, false)]);
        self.typed(format!("tensor.from_elements {elements} :"), ty)
    }

    pub(super) fn move_element(&mut self, source: Tensor) -> Tensor {
        let other = self.pick_tensor();
        self.copy_element(&other, source)
    }

    /// Writes a function of one element of `from` to one of `to`, if both have any.
    pub(super) fn copy_element(&mut self, from: &Tensor, to: Tensor) -> Tensor {
        if from.ty.count() == 0 || to.ty.count() == 0 {
            return to;
        }
        let position = self.position(&from.ty);
        let name = self.element_of(from, &position);
        if self.chance(30) {
            self.leave(&name, from.ty.element);
        }
        let value = self.expression(to.ty.element, &[Number { name, element: from.ty.element }]);
        let position = self.position(&to.ty);
        self.typed(format!("tensor.insert {} into {}[{position}] :", value.name, to.name), to.ty)
    }

    pub(super) fn gather_or_scatter(&mut self, whole: Tensor) -> Tensor {
        let mut dims: Vec<_> = (0..whole.ty.rank()).filter(|_| self.chance(60)).collect();
        dims.retain(|&dim| whole.ty.shape[dim] > 0);
        if dims.is_empty() {
            return self.extract_slice(whole);
        }
        let tuple =
            |_| dims.iter().map(|&dim| self.rng.i64(0..whole.ty.shape[dim])).collect::<Vec<_>>();
        let mut tuples: Vec<_> = (0..3).map(tuple).collect();
        tuples.sort();
        tuples.dedup();
        self.rng.shuffle(&mut tuples);
        let batch = (tuples.len() as i64, false);
        let of_indices = Type::new(self.pick(&[Index, I32]), [batch, (dims.len() as i64, false)]);
        let indices = self.typed(format!("arith.constant dense<{tuples:?}> :"), of_indices);
        let picked = self.chance(50).then_some((1, false));
        let within = (0..whole.ty.rank())
            .filter_map(|d| if dims.contains(&d) { picked } else { Some(whole.ty.dim(d)) });
        let ty = Type::new(whole.ty.element, std::iter::once(batch).chain(within));
        let (place, types) =
            (format!("{}[{}]", whole.name, indices.name), list([&whole.ty, &indices.ty]));
        if self.chance(50) {
            return self
                .typed(format!("tensor.gather {place} gather_dims({dims:?}) : ({types}) ->"), ty);
        }
        let slices = self.tensor_of(&ty).name;
        let head = format!("tensor.scatter {slices} into {place} scatter_dims({dims:?}) unique");
        self.typed(format!("{head} : ({ty}, {types}) ->"), whole.ty)
    }

    /// Packs a tensor, and perhaps changes and unpacks it.
    pub(super) fn pack(&mut self, source: Tensor) -> Tensor {
        let (from, rank) = (&source.ty, source.ty.rank());
        if !(1..=3).contains(&rank) || from.count() == 0 {
            return self.collapse(source);
        }
        let (order, mut tiled) = (self.permutation(rank), self.permutation(rank));
        tiled.truncate(self.rng.usize(1..=2));
        let tiles: Vec<_> = tiled
            .iter()
            .map(|_| {
                let size = self.rng.i64(1..5);
                self.size(size)
            })
            .collect();
        let outer = order.iter().map(|&dim| {
            let tile =
                tiled.iter().position(|&it| it == dim).map_or((1, false), |at| tiles[at].dim());
            ((from.shape[dim] + tile.0 - 1) / tile.0, from.dynamic[dim] || tile.1)
        });
        let ty = Type::new(from.element, outer.chain(tiles.iter().map(Size::dim)));
        let layout = format!(
            "outer_dims_perm = {order:?} inner_dims_pos = {tiled:?} inner_tiles = [{}]",
            list(&tiles)
        );
        let (padding, into) = (self.number(from.element).name, self.destination(&ty).name);
        let padding = format!("padding_value({padding} : {})", from.element);
        let packed = self.typed(
            format!("linalg.pack {} {padding} {layout} into {into} : {from} ->", source.name),
            ty.clone(),
        );
        if self.chance(40) {
            return packed;
        }
        let packed = if self.chance(50) { self.update(packed) } else { packed };
        let into = self.destination(from).name;
        self.typed(
            format!("linalg.unpack {} {layout} into {into} : {ty} ->", packed.name),
            source.ty,
        )
    }

    /// Goes to a type that only lives inside functions, and back.
    pub(super) fn round_trip(&mut self, source: Tensor) -> Tensor {
        let (there, middle, back) = match (source.ty.element, self.rng.u8(..3)) {
            (F32, 0) => {
                let storage = self.pick(&["i8", "u8", "i8<-7:7>", "i16"]);
                let (scale, zero) = (self.pick(&["0.25", "0.1", "3.0"]), self.rng.u8(..4));
                (
                    "quant.qcast",
                    format!("!quant.uniform<{storage}:f32, {scale}:{zero}>"),
                    "quant.dcast",
                )
            }
            (Float(_, 32..), 1) => ("arith.truncf", self.pick(SMALL_FLOATS).into(), "arith.extf"),
            (Float(_, bits), _) => (
                "tensor.bitcast",
                format!("i{bits}"),
                self.pick(&["arith.bitcast", "tensor.bitcast"]),
            ),
            (Int(bits @ 8..), 0) => {
                let cast = "builtin.unrealized_conversion_cast";
                (cast, format!("{}i{bits}", self.pick(&["u", "s"])), cast)
            }
            (Int(8..), _) => ("arith.trunci", format!("i{}", self.rng.u8(2..8)), "arith.extsi"),
            _ => return self.elementwise(source),
        };
        let middle = source.ty.with_elements(middle);
        let name = self.op(format!("{there} {source} to {middle}"));
        self.typed(format!("{back} {name} : {middle} to"), source.ty)
    }
}
