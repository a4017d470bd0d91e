//! Elementwise ops and reductions.

use super::Generator;
use super::types::{Element, I32, Number, Tensor, Type, list, typed_list};

/// An operand of `linalg.generic`, and the loop that indexes each of its dimensions.
pub(super) type Indexed = (Tensor, Vec<usize>);

/// In place of a loop, for a dimension whose extent is 1.
pub(super) const UNIT: usize = usize::MAX;

fn all(rank: usize) -> Vec<usize> {
    (0..rank).collect()
}

pub(super) fn affine_map(rank: usize, dims: &[usize]) -> String {
    let name = |&dim: &usize| if dim == UNIT { "0".to_owned() } else { format!("d{dim}") };
    let names = |dims: &[usize]| list(dims.iter().map(name));
    format!("affine_map<({}) -> ({})>", names(&all(rank)), names(dims))
}

impl Generator {
    pub(super) fn permutation(&mut self, rank: usize) -> Vec<usize> {
        let mut order = all(rank);
        self.rng.shuffle(&mut order);
        order
    }

    /// Usually in order.
    pub(super) fn loop_order(&mut self, rank: usize) -> Vec<usize> {
        if self.chance(75) { all(rank) } else { self.permutation(rank) }
    }

    /// The loops that the first output lacks are reductions. `body` gets one scalar per operand.
    pub(super) fn generic(
        &mut self,
        rank: usize,
        (inputs, outputs): (Vec<Indexed>, Vec<Indexed>),
        body: impl FnOnce(&mut Self, &[Number]) -> Vec<Number>,
    ) -> Vec<Tensor> {
        let operands = || inputs.iter().chain(&outputs);
        let maps = list(operands().map(|(_, dims)| affine_map(rank, dims)));
        let kind = |dim| if outputs[0].1.contains(&dim) { "\"parallel\"" } else { "\"reduction\"" };
        let head = format!(
            "{{indexing_maps = [{maps}], iterator_types = [{}]}}",
            list((0..rank).map(kind))
        );
        let region = self.region(|this| {
            let scalar =
                |(tensor, _): &Indexed| Number { name: this.name(), element: tensor.ty.element };
            let scalars: Vec<_> = operands().map(scalar).collect();
            this.line(format!(
                "^bb0({}):",
                list(scalars.iter().map(|it| format!("{}: {}", it.name, it.element)))
            ));
            let results = body(this, &scalars);
            let (names, types) =
                (results.iter().map(|it| &it.name), results.iter().map(|it| it.element));
            this.line(format!("linalg.yield {} : {}", list(names), list(types)));
        });
        let tensors =
            |operands: Vec<Indexed>| operands.into_iter().map(|it| it.0).collect::<Vec<_>>();
        let (inputs, outputs) = (tensors(inputs), tensors(outputs));
        let types: Vec<_> = outputs.iter().map(|output| output.ty.clone()).collect();
        let ins = if inputs.is_empty() {
            String::new()
        } else {
            format!("ins({}) ", typed_list(&inputs))
        };
        let outs = typed_list(&outputs);
        self.several(
            format!("linalg.generic {head} {ins}outs({outs}) {region} -> ({})", list(&types)),
            &types,
        )
    }

    /// The source and up to two more inputs, which may be transposed or broadcast.
    fn inputs_around(&mut self, source: &Tensor) -> Vec<Indexed> {
        let mut inputs = vec![(source.clone(), all(source.ty.rank()))];
        for _ in 0..self.pick(&[0, 0, 1, 1, 2]) {
            let mut dims = self.loop_order(source.ty.rank());
            dims.retain(|_| self.chance(80));
            let element = if self.chance(80) { source.ty.element } else { self.any_element() };
            inputs.push((self.tensor(element, &source.ty.select(&dims).shape), dims));
        }
        inputs
    }

    pub(super) fn loop_index(&mut self, dim: usize) -> Number {
        Number { name: self.op(format!("linalg.index {dim} : index")), element: Element::Index }
    }

    /// Perhaps a loop's index, and an element of another tensor that it picks.
    fn extra_leaves(&mut self, rank: usize) -> Vec<Number> {
        let Some(dim) = self.rng.choice(0..rank).filter(|_| self.chance(18)) else { return vec![] };
        let index = self.loop_index(dim);
        let table = self.rng.choice(&self.function.tensors).map(|it| it.0.clone());
        let Some(table) = table.filter(|it| it.ty.count() > 0 && self.chance(50)) else {
            return vec![index];
        };
        let wrapped = (0..table.ty.rank()).map(|dim| {
            let extent = self.dim(&table, dim);
            self.op(format!("arith.remui {}, {extent} : index", index.name))
        });
        let position = list(wrapped);
        let name = self.op(format!("tensor.extract {}[{position}] : {}", table.name, table.ty));
        vec![Number { name, element: table.ty.element }]
    }

    pub(super) fn elementwise(&mut self, source: Tensor) -> Tensor {
        let (rank, inputs) = (source.ty.rank(), self.inputs_around(&source));
        let (reads_output, count) = (self.chance(12), self.pick(&[1, 1, 1, 1, 2]));
        let output = |_| {
            let dims = self.loop_order(rank);
            let element = if self.chance(80) { source.ty.element } else { self.any_element() };
            let ty = self.any_type(element, &source.ty.select(&dims).shape);
            (if reads_output { self.tensor_of(&ty) } else { self.destination(&ty) }, dims)
        };
        let outputs = (0..count).map(output).collect();
        let mut results = self.generic(rank, (inputs, outputs), |this, scalars| {
            let (inputs, outputs) = scalars.split_at(scalars.len() - count);
            let mut leaves = if reads_output { scalars } else { inputs }.to_vec();
            leaves.extend(this.extra_leaves(rank));
            outputs.iter().map(|output| this.expression(output.element, &leaves)).collect()
        });
        results[1..].iter().for_each(|other| self.remember(other));
        results.swap_remove(0)
    }

    /// A tensor of the same type whose elements depend on the source's, often written in place.
    /// It relies on no extent, so it also suits tensors that change from trip to trip.
    pub(super) fn update(&mut self, source: Tensor) -> Tensor {
        let (rank, element) = (source.ty.rank(), source.ty.element);
        let whole = |tensor: Tensor| vec![(tensor, all(rank))];
        let operands = match self.rng.u8(..3) {
            0 => (Vec::new(), whole(source)),
            1 => (whole(source.clone()), whole(source)),
            _ => {
                let hidden = (0..rank).filter(|&dim| source.ty.dynamic[dim]);
                let extents = list(hidden.map(|dim| self.dim(&source, dim)));
                let empty = self.typed(format!("tensor.empty({extents}) :"), source.ty.clone());
                (whole(source), whole(empty))
            }
        };
        let body = |this: &mut Self, scalars: &[Number]| {
            let other = this.number(element);
            vec![this.expression(element, &[scalars[0].clone(), other])]
        };
        self.generic(rank, operands, body).swap_remove(0)
    }

    pub(super) fn named_elementwise(&mut self, source: Tensor) -> Tensor {
        let (ty, other) = (source.ty.clone(), self.tensor_of(&source.ty));
        let op = self.any_binary_op(ty.element);
        if self.chance(35) {
            return self.typed(format!("{op} {}, {} :", source.name, other.name), ty);
        }
        let (into, both) = (self.destination(&ty), typed_list(&[source.clone(), other]));
        match self.rng.u8(..6) {
            0 => self.typed(format!("linalg.copy ins({source}) outs({into}) ->"), ty),
            1 if ty.element.is_float() => {
                let op = self.pick(&["exp", "abs", "negf", "tanh", "square", "reciprocal"]);
                self.typed(format!("linalg.{op} ins({source}) outs({into}) ->"), ty)
            }
            2..5 if ty.element.is_arithmetic() => {
                let op = self.pick(&["add", "sub", "mul", "max", "min"]);
                self.typed(format!("linalg.{op} ins({both}) outs({into}) ->"), ty)
            }
            _ => {
                Tensor::new(self.op(format!("linalg.map {{ {op} }} ins({both}) outs({into})")), ty)
            }
        }
    }

    pub(super) fn transpose(&mut self, source: Tensor) -> Tensor {
        if source.ty.rank() < 2 {
            return self.broadcast(source);
        }
        let order = self.permutation(source.ty.rank());
        let into = self.destination(&source.ty.select(&order));
        let text = format!("linalg.transpose ins({source}) outs({into}) permutation = {order:?}");
        Tensor::new(self.op(text), into.ty)
    }

    pub(super) fn broadcast(&mut self, source: Tensor) -> Tensor {
        if source.ty.rank() > 3 {
            return self.reduce(source);
        }
        let dim = self.rng.usize(..=source.ty.rank());
        let mut ty = source.ty.clone();
        ty.shape.insert(dim, self.extent(self.limit / ty.count().max(1)));
        ty.dynamic.insert(dim, self.chance(self.dynamic_percent));
        let into = self.destination(&ty);
        Tensor::new(
            self.op(format!("linalg.broadcast ins({source}) outs({into}) dimensions = [{dim}]")),
            ty,
        )
    }

    /// The `outs` operand of an op that accumulates.
    pub(super) fn accumulator(&mut self, ty: &Type) -> Tensor {
        if self.chance(30) {
            return self.tensor_of(ty);
        }
        let start = match ty.element.is_float() && self.chance(60) {
            true => self.constant("0.0", ty.element),
            false => self.number(ty.element),
        };
        self.fill(ty, &start)
    }

    fn combiner(&mut self, element: Element) -> String {
        let names: &[&str] = match element.is_float() {
            true => &["addf", "addf", "addf", "addf", "mulf", "maximumf", "minimumf", "maxnumf"],
            false => &["addi", "addi", "muli", "maxsi", "minsi", "maxui", "andi", "ori", "xori"],
        };
        format!("arith.{}", self.pick(names))
    }

    /// Reduces over some dimensions, and perhaps spreads the result over them again.
    pub(super) fn reduce(&mut self, source: Tensor) -> Tensor {
        let rank = source.ty.rank();
        let Some(surely) = self.rng.choice(0..rank) else { return self.broadcast(source) };
        let (reduced, kept): (Vec<_>, Vec<_>) =
            (0..rank).partition(|&dim| dim == surely || self.chance(25));
        let result = self.reduce_over(&source, &reduced, &kept);
        if self.chance(70) { result } else { self.spread(source, (result, kept)) }
    }

    /// Computes on a slice or a reshape of a result that has no other use, which invites fusion.
    pub(super) fn through_view(&mut self, source: Tensor) -> Tensor {
        let made = self.elementwise(source);
        let view = match self.rng.u8(..5) {
            0 => self.expand(made),
            1 => self.collapse(made),
            2 => self.extract_slice(made),
            _ => self.prefix(&made),
        };
        if self.chance(50) { self.reduce(view) } else { self.elementwise(view) }
    }

    /// Like a softmax or a normalization: each row is reduced and combined with that, in turns.
    pub(super) fn row_chain(&mut self, mut rows: Tensor) -> Tensor {
        let Some(last) = rows.ty.rank().checked_sub(1) else { return self.broadcast(rows) };
        for _ in 0..self.rng.usize(1..4) {
            let totals = self.reduce_over(&rows, &[last], &all(last));
            let totals = if self.chance(30) { self.update(totals) } else { totals };
            if self.chance(10) {
                self.leave(&totals.name, &totals.ty);
            }
            rows = self.spread(rows, (totals, all(last)));
        }
        rows
    }

    fn reduce_over(&mut self, source: &Tensor, reduced: &[usize], kept: &[usize]) -> Tensor {
        let ty = source.ty.select(kept);
        if self.chance(25) {
            let (op, into) = (self.combiner(ty.element), self.accumulator(&ty));
            let head = format!("linalg.reduce {{ {op} }} ins({source}) outs({into})");
            return Tensor::new(self.op(format!("{head} dimensions = {reduced:?}")), ty);
        }
        let (inputs, count) = (self.inputs_around(source), self.pick(&[1, 1, 1, 2]));
        let outputs = (0..count).map(|_| (self.accumulator(&ty), kept.to_vec())).collect();
        let mut results = self.generic(source.ty.rank(), (inputs, outputs), |this, scalars| {
            let (inputs, totals) = scalars.split_at(scalars.len() - count);
            totals.iter().map(|total| this.accumulate(total, inputs)).collect()
        });
        results[1..].iter().for_each(|other| self.remember(other));
        results.swap_remove(0)
    }

    /// Combines each element with its total.
    fn spread(&mut self, source: Tensor, totals: Indexed) -> Tensor {
        let (rank, element) = (source.ty.rank(), source.ty.element);
        let into = (self.destination(&source.ty), all(rank));
        let operands = (vec![(source, all(rank)), totals], vec![into]);
        let body =
            |this: &mut Self, scalars: &[Number]| vec![this.expression(element, &scalars[..2])];
        self.generic(rank, operands, body).swap_remove(0)
    }

    fn accumulate(&mut self, total: &Number, inputs: &[Number]) -> Number {
        let (term, op) = (self.expression(total.element, inputs), self.combiner(total.element));
        if self.chance(50) {
            self.binary(&op, total, &term)
        } else {
            self.binary(&op, &term, total)
        }
    }

    /// The greatest element along a dimension, and its first index.
    pub(super) fn argmax(&mut self, source: Tensor) -> Tensor {
        let (rank, element) = (source.ty.rank(), source.ty.element);
        let Some(dim) = self.rng.choice(0..rank) else { return self.broadcast(source) };
        let kept: Vec<_> = (0..rank).filter(|&it| it != dim).collect();
        let ty = source.ty.select(&kept);
        let outputs = [ty.clone(), ty.of(I32)].map(|ty| (self.accumulator(&ty), kept.clone()));
        let operands = (vec![(source, all(rank))], outputs.into());
        let mut results = self.generic(rank, operands, |this, scalars| {
            let test = if element.is_float() { "arith.cmpf ogt," } else { "arith.cmpi sgt," };
            let (wins, index) = (this.binary(test, &scalars[0], &scalars[1]), this.loop_index(dim));
            let (select, index) =
                (format!("arith.select {},", wins.name), this.convert(index, I32));
            vec![
                this.binary(&select, &scalars[0], &scalars[1]),
                this.binary(&select, &index, &scalars[2]),
            ]
        });
        self.remember(&results[1]);
        results.swap_remove(0)
    }

    pub(super) fn softmax(&mut self, source: Tensor) -> Tensor {
        let dim = self.rng.choice(0..source.ty.rank()).filter(|_| source.ty.element.is_float());
        let Some(dim) = dim else { return self.reduce(source) };
        let into = self.destination(&source.ty);
        self.typed(
            format!("linalg.softmax dimension({dim}) ins({source}) outs({into}) ->"),
            source.ty,
        )
    }
}
