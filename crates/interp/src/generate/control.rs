//! Branches, loops and calls.

use super::slices::Span;
use super::types::{Element, Number, Size, Tensor, Type, list, typed_list};
use super::{Function, Generator};

impl Generator {
    /// A region that makes a value of type `ty` from `source`.
    fn arm(&mut self, source: &Tensor, ty: &Type) -> String {
        self.region(|this| {
            let result = this.steps_to(source.clone(), ty);
            this.line(format!("scf.yield {result}"));
        })
    }

    pub(super) fn branch(&mut self, source: Tensor) -> Tensor {
        let (condition, ty) =
            (self.condition(), self.any_type(source.ty.element, &source.ty.shape));
        match self.rng.u8(..10) {
            0 => {
                let (source, other) = (self.conform(source, &ty.dynamic), self.tensor_of(&ty));
                self.typed(
                    format!("arith.select {condition}, {}, {} :", source.name, other.name),
                    ty,
                )
            }
            1 => {
                let body = self.arm(&source, &ty);
                Tensor::new(self.op(format!("scf.execute_region -> {ty} {body}")), ty)
            }
            2 => {
                self.branch_on_shape(&condition, &source);
                source
            }
            _ => {
                let (yes, no) = (self.arm(&source, &ty), self.arm(&source, &ty));
                Tensor::new(self.op(format!("scf.if {condition} -> {ty} {yes} else {no}")), ty)
            }
        }
    }

    /// The two sides give different extents, so nothing further can rely on them.
    fn branch_on_shape(&mut self, condition: &str, source: &Tensor) {
        let ty = Type { dynamic: vec![true; source.ty.rank()], ..source.ty.clone() };
        let [yes, no] = [(); 2].map(|()| {
            self.region(|this| {
                let sizes: Vec<_> =
                    ty.shape.iter().map(|&extent| this.rng.i64(0..=extent)).collect();
                let window = this.window_of_sizes(&source.ty, &sizes, false);
                let part = this.extract(source, &window);
                let part = this.conform(part, &ty.dynamic);
                this.line(format!("scf.yield {part}"));
            })
        });
        let name = self.op(format!("scf.if {condition} -> {ty} {yes} else {no}"));
        self.leave(&name, ty);
    }

    pub(super) fn switch(&mut self, source: Tensor) -> Tensor {
        let (selector, ty) = (self.rng.i64(0..4), source.ty.clone());
        let (selector, [one, two, other]) =
            (self.index(selector), [(); 3].map(|()| self.arm(&source, &ty)));
        let text = format!(
            "scf.index_switch {selector} -> {ty} case 1 {one} case 2 {two} default {other}"
        );
        Tensor::new(self.op(text), ty)
    }

    /// Makes block arguments for the values that a loop carries: `%new = %start, …`.
    pub(super) fn carry(&mut self, starts: &[Tensor]) -> (Vec<Tensor>, String) {
        let carried: Vec<_> =
            starts.iter().map(|it| Tensor::new(self.name(), it.ty.clone())).collect();
        let pairs =
            carried.iter().zip(starts).map(|(new, start)| format!("{} = {}", new.name, start.name));
        let pairs = list(pairs);
        (carried, pairs)
    }

    /// `body` gets the induction variable and the carried tensors, and gives their next values.
    pub(super) fn for_loop(
        &mut self,
        [from, to, step]: [String; 3],
        starts: &[Tensor],
        body: impl FnOnce(&mut Self, &str, Vec<Tensor>) -> Vec<Tensor>,
    ) -> Vec<Tensor> {
        let (counter, (carried, pairs)) = (self.name(), self.carry(starts));
        let region = self.region(|this| {
            let next = body(this, &counter, carried);
            this.line(format!("scf.yield {}", typed_list(&next)));
        });
        let types: Vec<_> = starts.iter().map(|start| start.ty.clone()).collect();
        let head = format!("scf.for {counter} = {from} to {to} step {step} iter_args({pairs})");
        self.several(format!("{head} -> ({}) {region}", list(&types)), &types)
    }

    /// Lets the ops of a loop's body use its counter as data, and its carried tensors.
    pub(super) fn enter_loop(&mut self, counter: &str, carried: &[Tensor]) {
        let counter = Number { name: counter.into(), element: Element::Index };
        let as_data = self.convert(counter, carried[0].ty.element);
        self.function.numbers.push(as_data);
        carried.iter().for_each(|tensor| self.remember(tensor));
    }

    /// Carries one or two tensors, which may swap places.
    pub(super) fn counted_loop(&mut self, source: Tensor) -> Tensor {
        let (from, trips, step) = (self.rng.i64(-1..2), self.rng.i64(0..4), self.rng.i64(1..3));
        let bounds = [from, from + trips * step, step].map(|bound| self.index(bound));
        let ty = self.any_type(source.ty.element, &source.ty.shape);
        let mut starts = vec![self.conform(source, &ty.dynamic)];
        starts.extend(self.chance(45).then(|| self.tensor_of(&ty)));
        let mut results = self.for_loop(bounds, &starts, |this, counter, carried| {
            this.enter_loop(counter, &carried);
            let mut next: Vec<_> = carried.into_iter().map(|it| this.steps_to(it, &ty)).collect();
            this.rng.shuffle(&mut next);
            next
        });
        results[1..].iter().for_each(|other| self.remember(other));
        results.swap_remove(0)
    }

    /// Writes each row from another row, of the carried tensor or of the source.
    pub(super) fn row_loop(&mut self, source: Tensor) -> Tensor {
        let Some(dim) = self.rng.choice(0..source.ty.rank()) else {
            return self.counted_loop(source);
        };
        let bounds = [self.index(0), self.dim(&source, dim), self.index(1)];
        let start = if self.chance(60) { source.clone() } else { self.tensor_of(&source.ty) };
        let extent = bounds[1].clone();
        let mut results = self.for_loop(bounds, &[start], |this, row, carried| {
            let map = this.pick(&["d0", "s0 - 1 - d0", "d0 floordiv 2"]);
            let other =
                this.op(format!("affine.apply affine_map<(d0)[s0] -> ({map})>({row})[{extent}]"));
            let is_dropped = this.chance(60);
            let [read, written] = [other, row.to_owned()].map(|text| {
                let span =
                    Span { is_dropped, ..Span::new(Size { text, value: 0 }, Size::fixed(1)) };
                this.band(&source.ty, dim, span)
            });
            let from = if this.chance(60) { &carried[0] } else { &source };
            let part = this.extract(from, &read);
            let part = if this.chance(70) { this.update(part) } else { part };
            vec![Tensor { written: None, ..this.insert(part, &carried[0], written) }]
        });
        results.swap_remove(0)
    }

    /// The carried tensor loses or gains a row on each trip.
    pub(super) fn shrinking_loop(&mut self, source: Tensor) -> Tensor {
        let Some(dim) = self.rng.choice(0..source.ty.rank()) else {
            return self.counted_loop(source);
        };
        let (trips, shrinks) = (self.rng.i64(0..=source.ty.shape[dim].min(3)), self.chance(60));
        let bounds = [0, trips, 1].map(|bound| self.index(bound));
        let mut ty = source.ty.clone();
        ty.dynamic[dim] = true;
        let start = self.conform(source, &ty.dynamic);
        let mut results = self.for_loop(bounds, &[start], |this, _, carried| {
            let extent = this.dim(&carried[0], dim);
            let text = this.op(format!("affine.apply affine_map<(d0) -> (d0 - 1)>({extent})"));
            let less_one = Size { text, value: 0 };
            let span = match shrinks {
                true => Span::new(this.dynamic_size(1), less_one),
                false => Span::new(less_one, Size::fixed(1)),
            };
            let window = this.band(&ty, dim, span);
            let part = this.extract(&carried[0], &window);
            if shrinks {
                return vec![this.conform(part, &ty.dynamic)];
            }
            let text = format!(
                "tensor.concat dim({dim}) {}, {} : ({}, {ty}) ->",
                part.name, carried[0].name, part.ty
            );
            vec![this.typed(text, ty.clone())]
        });
        results[0].ty.shape[dim] += if shrinks { -trips } else { trips };
        results.swap_remove(0)
    }

    pub(super) fn while_loop(&mut self, source: Tensor) -> Tensor {
        let (trips, ty) = (self.rng.i64(0..4), source.ty.clone());
        let (trips, [count, counter, name, result]) =
            (self.index(trips), [(); 4].map(|()| self.name()));
        let (carried, pair) = self.carry(&[source]);
        let test = self.region(|this| {
            let tensor =
                if this.chance(25) { this.update(carried[0].clone()) } else { carried[0].clone() };
            let zero = this.constant_index(0);
            let goes_on = this.op(format!("arith.cmpi sgt, {count}, {zero} : index"));
            this.line(format!("scf.condition({goes_on}) {count}, {} : index, {ty}", tensor.name));
        });
        let body = self.region(|this| {
            this.line(format!("^bb0({counter}: index, {name}: {ty}):"));
            let tensor = Tensor::new(name, ty.clone());
            this.enter_loop(&counter, std::slice::from_ref(&tensor));
            let next = this.steps_to(tensor, &ty).name;
            let left = this.op(format!("affine.apply affine_map<(d0) -> (d0 - 1)>({counter})"));
            this.line(format!("scf.yield {left}, {next} : index, {ty}"));
        });
        let (left, types) = (self.name(), format!("(index, {ty})"));
        let head = format!("scf.while ({count} = {trips}, {pair}) : {types} -> {types}");
        self.line(format!("{left}, {result} = {head} {test} do {body}"));
        Tensor::new(result, ty)
    }

    /// Works on tiles along one dimension, the last of which may be short, with one or two outputs.
    pub(super) fn forall(&mut self, source: Tensor) -> Tensor {
        let Some(dim) = self.rng.choice(0..source.ty.rank()) else { return self.branch(source) };
        let (extent, tile) =
            (self.dim(&source, dim), self.rng.i64(1..5) * (1 + source.ty.shape[dim] / 16));
        let output = |this: &mut Self| {
            let ty = this.any_type(source.ty.element, &source.ty.shape);
            if this.chance(30) {
                this.conform(source.clone(), &ty.dynamic)
            } else {
                this.tensor_of(&ty)
            }
        };
        let starts: Vec<_> = (0..self.pick(&[1, 1, 2])).map(|_| output(self)).collect();
        let (at, (mut shared, pairs)) = (self.name(), self.carry(&starts));
        self.rng.shuffle(&mut shared);
        let body = self.region(|this| {
            let map = format!("affine_map<(d0)[s0] -> (s0 - d0, {tile})>");
            let size =
                Size { text: this.op(format!("affine.min {map}({at})[{extent}]")), value: tile };
            let window =
                this.band(&source.ty, dim, Span::new(Size { text: at.clone(), value: 0 }, size));
            let inserts: Vec<_> = (shared.iter())
                .map(|output| {
                    let from = if this.chance(70) { &source } else { output };
                    let part = this.extract(from, &window);
                    let part = this.update(part);
                    format!(
                        "tensor.parallel_insert_slice {} into {}{window} : {} into {}",
                        part.name, output.name, part.ty, output.ty
                    )
                })
                .collect();
            this.line(format!("scf.forall.in_parallel {{ {} }}", inserts.join(" ")));
        });
        let types: Vec<_> = starts.iter().map(|start| start.ty.clone()).collect();
        let head =
            format!("scf.forall ({at}) = (0) to ({extent}) step ({tile}) shared_outs({pairs})");
        let mut results = self.several(format!("{head} -> ({}) {body}", list(&types)), &types);
        results[1..].iter().for_each(|other| self.remember(other));
        results.swap_remove(0)
    }

    /// Calls a new function, perhaps twice.
    pub(super) fn call(&mut self, source: Tensor) -> Tensor {
        let (name, ty) = (self.name().replace("%v", "@helper"), source.ty.clone());
        let argument = Tensor::new(self.name(), ty.clone());
        let mut result_type = ty.clone();
        let body = self.helper_body(|this| {
            this.remember(&argument);
            let result = this.step(argument.clone());
            this.line(format!("return {result}"));
            result_type = result.ty;
        });
        self.helpers += &format!("func.func private {name}({argument}) -> {result_type} {body}\n");
        if self.chance(30) {
            let other = self.tensor_of(&ty).name;
            let second =
                self.typed(format!("func.call {name}({other}) : ({ty}) ->"), result_type.clone());
            self.remember(&second);
        }
        self.typed(format!("func.call {name}({}) : ({ty}) ->", source.name), result_type)
    }

    /// Calls a new function that calls itself a few times, and asserts that it counts down.
    pub(super) fn recursive_call(&mut self, source: Tensor) -> Tensor {
        let (name, ty, times) =
            (self.name().replace("%v", "@helper"), source.ty.clone(), self.rng.i64(0..4));
        let (argument, left) = (Tensor::new(self.name(), ty.clone()), self.name());
        let call = |tensor: &str, left: &str| {
            format!("func.call {name}({tensor}, {left}) : ({ty}, index) ->")
        };
        let body = self.helper_body(|this| {
            let zero = this.constant_index(0);
            let is_sane = this.op(format!("arith.cmpi sge, {left}, {zero} : index"));
            this.line(format!("cf.assert {is_sane}, \"the count is negative\""));
            let is_done = this.op(format!("arith.cmpi eq, {left}, {zero} : index"));
            let onward = this.region(|this| {
                let changed = this.update(argument.clone());
                let less = this.op(format!("affine.apply affine_map<(d0) -> (d0 - 1)>({left})"));
                let inner = this.typed(call(&changed.name, &less), ty.clone());
                let op = this.any_binary_op(ty.element);
                let result =
                    this.typed(format!("{op} {}, {} :", inner.name, argument.name), ty.clone());
                this.line(format!("scf.yield {result}"));
            });
            let result = this
                .op(format!("scf.if {is_done} -> {ty} {{ scf.yield {argument} }} else {onward}"));
            this.line(format!("return {result} : {ty}"));
        });
        self.helpers +=
            &format!("func.func private {name}({argument}, {left}: index) -> {ty} {body}\n");
        let times = self.index(times);
        self.typed(call(&source.name, &times), source.ty)
    }

    /// A region that sees nothing of the function being written.
    fn helper_body(&mut self, write: impl FnOnce(&mut Self)) -> String {
        let helper = Function { is_sealed: true, ..Function::default() };
        let caller = std::mem::replace(&mut self.function, helper);
        let body = self.region(write);
        self.function = caller;
        body
    }
}
