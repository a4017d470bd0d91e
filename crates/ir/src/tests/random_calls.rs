//! Makes random calls of the public API, with any handles at hand: erased ones too, and those of
//! other functions, modules and contexts. A call may panic, but the process must survive.
//!
//! `KERF_SEEDS=FROM..TO` runs other seeds. Each is printed first, which `--nocapture` shows.

use fastrand::Rng;

use super::panics;
use crate::*;

const SAMPLE: &str = include_str!("sample.mlir");
const SEEDS: &str = "0..300";
const INTEGERS: [i64; 9] = [0, 0, 1, 1, 2, 4, -1, i64::MAX, DYNAMIC];

#[test]
fn no_sequence_of_calls_crashes() {
    let seeds = std::env::var("KERF_SEEDS").unwrap_or(SEEDS.into());
    let (from, to) = seeds.split_once("..").expect("a range of seeds");
    let context = Context::new();
    context.enable_threads(true);
    let sample = Module::parse(&context, "sample.mlir", SAMPLE).unwrap();
    let foreign = super::parse(super::LOOP);
    for seed in from.parse().unwrap()..to.parse().unwrap() {
        println!("seed {seed}");
        let (module, sibling) = (sample.clone(), Module::new(&context));
        let strangers =
            [foreign.functions()[0], Builder::at_end(sibling.op().body()).index(0).owner()];
        let mut caller = Caller::new(seed, &module, &strangers);
        for _ in 0..caller.rng.usize(1..6) {
            panics(|| caller.edit());
            panics(|| caller.inspect());
        }
        check_clone(module);
        context.take_diagnostics();
    }
}

/// A clone refers to nothing in its original, and whatever needs valid IR refuses other IR.
fn check_clone(original: Module) {
    let text = original.verify().map(|()| original.to_string());
    let mut clone = original.clone();
    clone.op().walk(|op| {
        let owners = op.operands().into_iter().map(Value::owner);
        let mut linked = owners.chain(op.successors().into_iter().map(Block::parent));
        assert!(linked.all(|other| clone.op().contains(other)));
    });
    drop(original);
    let (copied, is_valid) = (clone.to_string(), clone.verify().is_ok());
    assert!(text.is_err() || text == Ok(copied));
    clone.map_functions_in_parallel(&[], || |function: &Module| function.to_string());
    assert_eq!(clone.write_bytecode(None, &mut std::io::sink()).is_ok(), is_valid);
    assert_eq!(clone.run_upstream("symbol-dce").is_ok(), is_valid);
}

/// Holds on to every op that it has seen.
struct Caller<'m> {
    rng: Rng,
    ops: Vec<Op<'m>>,
    /// The op that was edited last. Calls prefer it, so that faults pile up.
    focus: Op<'m>,
    context: &'m Context,
}

impl<'m> Caller<'m> {
    fn new(seed: u64, module: &'m Module, strangers: &[Op<'m>]) -> Self {
        let (mut rng, mut ops) = (Rng::with_seed(seed), module.op().descendants());
        let focus = ops[rng.usize(..ops.len())];
        ops.extend(strangers);
        Self { rng, ops, focus, context: module.context() }
    }

    fn edit(&mut self) {
        let op = self.op();
        if !std::ptr::eq(op.module(), self.focus.module()) {
            return;
        }
        self.focus = op;
        match self.rng.u8(..17) {
            0 => op.set_operand(self.rng.usize(..=op.operand_count()), self.value()),
            1 => op.set_operands(&self.some(Self::value)),
            2 | 3 => op.set_attribute(self.pick(op.attributes()).0, self.attribute()),
            4 => self.pick(op.operands().into_iter().chain(op.results())).set_type(self.ty()),
            5 => op.move_before(self.op()),
            6 => op.move_to_end(self.block()),
            7 => op.erase(),
            8 => op.replace_with(&[self.value()]),
            9 => self.pick(op.results()).replace_uses_with(self.value()),
            10 => _ = self.pick(op.regions()).add_block(&self.some(Self::ty)),
            11 => _ = self.pick(op.blocks()).add_argument(self.ty()),
            12 => self.pick(op.regions()).erase_unreachable_blocks(),
            13 => {
                let copy = Builder::before(op).copy(self.op());
                self.ops.extend(copy.descendants());
            }
            _ => self.build_like(op),
        }
    }

    /// Builds an op from the parts of `model`, some of them missing or wrong.
    fn build_like(&mut self, model: Op<'m>) {
        let mut attributes = model.attributes();
        attributes.retain(|_| self.rng.u8(..6) > 0);
        let operands = self.usually(model.operands().to_vec(), Self::value);
        let results = self.usually(model.result_types().to_vec(), Self::ty);
        let successors = self.usually(model.successors().to_vec(), Self::block);
        let regions = model.region_count() + usize::from(self.rng.u8(..12) == 0);
        let started = Builder::before(model).op(model.name()).attributes(&attributes);
        let op = started.operands(&operands).results(&results).successors(&successors);
        self.focus = op.regions(regions).build();
        self.ops.push(self.focus);
        for (new, old) in self.focus.regions().zip(model.regions()) {
            match self.rng.u8(..3) {
                0 => new.take_blocks(old),
                1 => _ = new.add_block(&self.some(Self::ty)),
                _ => {}
            }
        }
    }

    fn inspect(&mut self) {
        let op = self.op();
        op.indexing_maps();
        let options = PrintOptions {
            generic: self.rng.u8(..4) == 0,
            local_scope: self.rng.bool(),
            stable_names: self.rng.u8(..4) == 0,
            ..PrintOptions::default()
        };
        op.print(&options);
        op.results().iter().for_each(|result| drop((result.to_string(), result.uses())));
        let operand_types = op.operands().iter().map(|value| value.ty()).collect();
        op.accepts(&self.usually(operand_types, Self::ty), &op.result_types());
        let attribute = self.attribute();
        drop((attribute.to_string(), attribute.elements(), attribute.to_bits()));
        attribute.element(&self.some(Self::integer));
    }

    fn op(&mut self) -> Op<'m> {
        if self.rng.bool() { self.focus } else { self.any_op() }
    }

    fn any_op(&mut self) -> Op<'m> {
        self.ops[self.rng.usize(..self.ops.len())]
    }

    fn block(&mut self) -> Block<'m> {
        let op = self.any_op();
        self.pick(op.blocks().chain(op.block()))
    }

    fn value(&mut self) -> Value<'m> {
        let op = if self.rng.bool() { self.focus.next().unwrap_or(self.focus) } else { self.op() };
        let arguments = op.blocks().flat_map(Block::arguments);
        self.pick(op.results().into_iter().chain(op.operands()).chain(arguments))
    }

    fn ty(&mut self) -> Type<'m> {
        let shape = self.some(|this| Some(this.integer()).filter(|&extent| extent != DYNAMIC));
        match self.rng.u8(..12) {
            0 => Type::int(self.context, self.pick([0, 1, 7, 64, 128, u32::MAX])),
            1 => Type::tensor(&shape, self.ty(), None),
            2 => Type::memref(&shape, self.ty(), None),
            3 => Type::vector(self.integer() as usize, self.ty()),
            4 => Type::function(self.context, &self.some(Self::ty), &[]),
            5 => {
                let text = self.pick(["tensor<*xf32>", "f4E2M1FN", "f8E8M0FNU", "complex<f32>"]);
                Type::parse(self.context, text).unwrap()
            }
            6 => self.value().ty().with_shape(&shape),
            _ => self.value().ty(),
        }
    }

    fn attribute(&mut self) -> Attribute<'m> {
        match self.rng.u8(..12) {
            0 => Attribute::int(self.ty().element(), self.integer()),
            1 => Attribute::float(
                self.ty().element(),
                self.pick([0.0, -1.5, f64::INFINITY, f64::NAN]),
            ),
            2 => Attribute::dense(self.ty(), &self.some(|this| this.rng.u64(..))),
            3 => Attribute::of_type(self.ty()),
            4 | 5 => Attribute::i64_array(self.context, &self.some(Self::integer)),
            6 => Attribute::i32_array(self.context, &self.some(|this| this.integer() as i32)),
            7 => Attribute::array(self.context, &self.some(Self::attribute)),
            8 => {
                let dims = self.some(|this| this.rng.usize(..3));
                AffineMap::projection(self.rng.usize(..4), dims).to_attribute(self.context)
            }
            _ => {
                let op = self.op();
                self.pick(op.attributes()).1
            }
        }
    }

    fn integer(&mut self) -> i64 {
        self.pick(INTEGERS)
    }

    fn pick<T>(&mut self, choices: impl IntoIterator<Item = T>) -> T {
        self.rng.choice(Vec::from_iter(choices)).expect("there is something to pick")
    }

    fn some<T>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.rng.usize(..4)).map(|_| make(self)).collect()
    }

    /// `items`, now and then with one more, one less or one replaced.
    fn usually<T>(&mut self, mut items: Vec<T>, make: impl FnOnce(&mut Self) -> T) -> Vec<T> {
        let at = self.rng.usize(..=items.len());
        match self.rng.u8(..8) {
            0 => items.insert(at, make(self)),
            1 => drop(items.pop()),
            2 if at < items.len() => items[at] = make(self),
            _ => {}
        }
        items
    }
}
