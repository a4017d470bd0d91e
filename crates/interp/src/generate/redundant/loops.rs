//! Loops and branches that carry or compute too much.

use crate::generate::Generator;
use crate::generate::slices::Span;
use crate::generate::types::{BOOL, Number, Size, Tensor, list, typed_list};

impl Generator {
    /// Updates tiles along one dimension, which they may or may not divide.
    pub(super) fn tiled_loop(&mut self, source: Tensor) -> Tensor {
        let Some(dim) = self.rng.choice(0..source.ty.rank()) else { return self.idle_for(source) };
        let extent = source.ty.shape[dim];
        let sizes: Vec<_> = (1..=8).filter(|tile| extent % tile == 0 || self.chance(20)).collect();
        let (tile, from) =
            (self.pick(&sizes), if self.chance(80) { 0 } else { self.rng.i64(0..=extent) });
        let end = match self.chance(30) && extent % tile == 0 {
            true => {
                let count = self.index(extent / tile);
                self.op(format!("affine.apply affine_map<(d0) -> (d0 * {tile})>({count})"))
            }
            false => self.dim(&source, dim),
        };
        let bounds = [self.constant_index(from), end.clone(), self.constant_index(tile)];
        let mut results = self.for_loop(bounds, &[source], |this, at, carried| {
            let text = if this.chance(70) {
                this.op(format!(
                    "affine.min affine_map<(d0)[s0] -> (s0 - d0, {tile})>({at})[{end}]"
                ))
            } else {
                let (left, tile) =
                    (this.op(format!("arith.subi {end}, {at} : index")), this.constant_index(tile));
                this.op(format!("arith.minsi {left}, {tile} : index"))
            };
            let span = Span::new(Size { text: at.into(), value: 0 }, Size { text, value: tile });
            let window = this.band(&carried[0].ty, dim, span);
            let part = this.extract(&carried[0], &window);
            let part = this.update(part);
            vec![Tensor { written: None, ..this.insert(part, &carried[0], window) }]
        });
        results.swap_remove(0)
    }

    /// A parallel loop of no trip or one, with an output that nothing may read.
    pub(super) fn short_forall(&mut self, source: Tensor) -> Tensor {
        let (starts, at) = ([source.clone(), self.tensor_of(&source.ty)], self.name());
        let ((shared, pairs), end, step) =
            (self.carry(&starts), self.rng.i64(0..3), self.rng.i64(2..4));
        let body = self.region(|this| {
            this.enter_loop(&at, &shared);
            let write = |output: &Tensor| {
                let sizes: Vec<_> =
                    output.ty.shape.iter().map(|&extent| this.rng.i64(0..=extent)).collect();
                let (window, from) =
                    (this.window_of_sizes(&output.ty, &sizes, true), this.pick(&shared));
                let part = this.extract(&from, &window);
                let part = this.update(part);
                format!(
                    "tensor.parallel_insert_slice {} into {}{window} : {} into {}",
                    part.name, output.name, part.ty, output.ty
                )
            };
            let writes: Vec<_> = shared.iter().map(write).collect();
            this.line(format!("scf.forall.in_parallel {{ {} }}", writes.join(" ")));
        });
        let types = starts.map(|start| start.ty);
        let head = format!("scf.forall ({at}) = (0) to ({end}) step ({step}) shared_outs({pairs})");
        self.several(format!("{head} -> ({}) {body}", list(&types)), &types).swap_remove(0)
    }

    fn some_of(&mut self, tensors: &[Tensor]) -> Vec<Tensor> {
        (0..self.rng.usize(2..5)).map(|_| self.pick(tensors)).collect()
    }

    /// Values of one type, each of which is one of `known` or an update of one.
    fn mixed(&mut self, count: usize, known: &[Tensor]) -> Vec<Tensor> {
        let mut known = known.to_vec();
        for _ in 0..2 {
            let source = self.pick(&known);
            let update = self.update(source);
            known.extend([update.clone(), update]);
        }
        (0..count)
            .map(
                |at| {
                    if self.chance(30) {
                        known[at % known.len()].clone()
                    } else {
                        self.pick(&known)
                    }
                },
            )
            .collect()
    }

    pub(super) fn idle_for(&mut self, source: Tensor) -> Tensor {
        let outside = [self.tensor_of(&source.ty), source];
        let (starts, trips) = (self.some_of(&outside), self.rng.i64(0..4));
        let bounds = [0, trips, 1].map(|bound| self.index(bound));
        let results = self.for_loop(bounds, &starts, |this, _, carried| {
            this.mixed(carried.len(), &[&carried[..], &outside].concat())
        });
        self.pick(&results)
    }

    pub(super) fn idle_while(&mut self, source: Tensor) -> Tensor {
        let outside = [self.tensor_of(&source.ty), source];
        let (starts, trips, [count, counter, goes_on]) =
            (self.some_of(&outside), self.rng.i64(0..4), [(); 3].map(|()| self.name()));
        let ((carried, pairs), trips, zero, passed) =
            (self.carry(&starts), self.index(trips), self.constant_index(0), self.rng.usize(1..5));
        let types = |count: usize| list(vec![&outside[0].ty; count]);
        let test = self.region(|this| {
            let names = list(
                this.mixed(passed, &[&carried[..], &outside].concat()).iter().map(|it| &it.name),
            );
            let holds = this.op(format!("arith.cmpi sgt, {count}, {zero} : index"));
            this.line(format!(
                "scf.condition({holds}) {count}, {holds}, {names} : index, i1, {}",
                types(passed)
            ));
        });
        let body = self.region(|this| {
            let arguments: Vec<_> =
                (0..passed).map(|_| Tensor::new(this.name(), outside[0].ty.clone())).collect();
            this.line(format!("^bb0({counter}: index, {goes_on}: i1, {}):", list(&arguments)));
            let names = list(
                this.mixed(carried.len(), &[&arguments[..], &outside].concat())
                    .iter()
                    .map(|it| &it.name),
            );
            let again = if this.chance(50) {
                goes_on.clone()
            } else {
                this.op(format!("arith.cmpi sgt, {counter}, {zero} : index"))
            };
            let one = this.op(format!("arith.index_castui {again} : i1 to index"));
            let left = this.op(format!("arith.subi {counter}, {one} : index"));
            this.line(format!("scf.yield {left}, {names} : index, {}", types(carried.len())));
        });
        let (result, head) = (
            self.name(),
            format!("(index, {}) -> (index, i1, {})", types(carried.len()), types(passed)),
        );
        self.line(format!(
            "{result}:{} = scf.while ({count} = {trips}, {pairs}) : {head} {test} do {body}",
            passed + 2
        ));
        Tensor::new(format!("{result}#{}", 2 + self.rng.usize(..passed)), outside[0].ty.clone())
    }

    /// Branches after or inside each other, on one condition or on its opposite.
    pub(super) fn related_branches(&mut self, mut tensor: Tensor) -> Tensor {
        let (condition, yes) =
            (Number { name: self.condition(), element: BOOL }, self.constant("true", BOOL));
        let conditions = [
            self.binary("arith.xori", &condition, &yes).name,
            condition.name.clone(),
            condition.name,
        ];
        for _ in 0..self.rng.usize(1..4) {
            tensor = self.branch_on(&conditions, &tensor, 1);
        }
        tensor
    }

    fn branch_on(&mut self, conditions: &[String], source: &Tensor, depth: u8) -> Tensor {
        let [yes, no] = [(); 2].map(|()| {
            self.region(|this| {
                let result = match this.rng.u8(..3) {
                    0 if depth > 0 => this.branch_on(conditions, source, depth - 1),
                    0 | 1 => this.update(source.clone()),
                    _ => source.clone(),
                };
                this.line(format!("scf.yield {}", typed_list(&[result])));
            })
        });
        let condition = self.pick(conditions);
        Tensor::new(
            self.op(format!("scf.if {condition} -> {} {yes} else {no}", source.ty)),
            source.ty.clone(),
        )
    }
}
