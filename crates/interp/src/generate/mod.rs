//! Writes random valid programs.
//!
//! The generator knows the extent of every tensor and the value of every index for one example
//! input, and hides a random part of that knowledge from the types. It records the example in
//! `kerf.example` attributes, from which the checker starts its search for more.

mod buffers;
mod contractions;
mod control;
mod layers;
mod operands;
mod redundant;
mod scalars;
mod shapes;
mod slices;
mod structured;
mod tosa;
mod types;

use std::fmt::Display;

use fastrand::Rng;

use self::types::{Element, Number, Tensor, Type, list};

/// Adds a few ops that start from a tensor, and gives their result.
type Production = fn(&mut Generator, Tensor) -> Tensor;

/// Each production with its weight.
const SLICING: &[(u32, Production)] = &[
    (6, Generator::cast),
    (12, Generator::extract_slice),
    (10, Generator::insert_slice),
    (4, Generator::update_slice),
    (2, Generator::split_and_rejoin),
    (1, Generator::through_empty),
    (3, Generator::expand),
    (3, Generator::collapse),
    (1, Generator::reshape),
    (4, Generator::pad),
    (3, Generator::concat),
    (2, Generator::move_element),
    (1, Generator::rebuild),
    (1, Generator::gather_or_scatter),
    (1, Generator::pack),
];
const COMPUTING: &[(u32, Production)] = &[
    (12, Generator::elementwise),
    (4, Generator::named_elementwise),
    (3, Generator::transpose),
    (2, Generator::broadcast),
    (6, Generator::reduce),
    (4, Generator::through_view),
    (2, Generator::row_chain),
    (1, Generator::argmax),
    (1, Generator::softmax),
    (4, Generator::contraction),
    (2, Generator::convolution),
    (2, Generator::round_trip),
];
const CONTROL: &[(u32, Production)] = &[
    (4, Generator::branch),
    (1, Generator::switch),
    (4, Generator::counted_loop),
    (2, Generator::row_loop),
    (1, Generator::shrinking_loop),
    (1, Generator::while_loop),
    (2, Generator::forall),
    (2, Generator::call),
    (1, Generator::recursive_call),
];

/// The ops that a generated program is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// `tensor`, with `linalg`, `scf` and the scalar dialects.
    Tensor,
    /// `tosa` alone.
    Tosa,
    /// Nests of `affine` loops over memrefs.
    Affine,
    /// Views, copies and accesses of `memref`, with `scf` and `linalg`.
    MemRef,
    /// `vector`, with transfers to and from memrefs.
    Vector,
    /// Layers of neural networks in `linalg` and `tensor`, as importers write them.
    Layers,
    /// `tensor` with much to fold in `linalg`, `scf` and index arithmetic, and with vector transfers.
    Folds,
}

impl Dialect {
    /// Every one.
    pub const ALL: &[Self] = &[
        Self::Tensor,
        Self::Tosa,
        Self::Affine,
        Self::MemRef,
        Self::Vector,
        Self::Layers,
        Self::Folds,
    ];

    /// Its name on the command line, which for a dialect of MLIR is the one that it has there.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tensor => "tensor",
            Self::Tosa => "tosa",
            Self::Affine => "affine",
            Self::MemRef => "memref",
            Self::Vector => "vector",
            Self::Layers => "layers",
            Self::Folds => "folds",
        }
    }

    /// The text of a valid module with a function `@main`. The same arguments give the same text.
    ///
    /// Most programs have tiny tensors, and no tensor has many more than `max_elements`.
    pub fn generate(self, seed: u64, max_elements: usize) -> String {
        match self {
            Self::Tensor => generate(seed, max_elements),
            Self::Tosa => tosa::generate(seed, max_elements),
            Self::Affine => buffers::generate(seed, max_elements, buffers::affine::write),
            Self::MemRef => buffers::generate(seed, max_elements, buffers::memref::write),
            Self::Vector => buffers::generate(seed, max_elements, buffers::vector::write),
            Self::Layers => layers::generate(seed, max_elements),
            Self::Folds => {
                let plain = Generator::new(
                    Rng::with_seed(seed),
                    max_elements.min(100),
                    &types::USUAL_ELEMENTS,
                );
                Generator { redundant_percent: 60, has_vectors: true, ..plain }.main(5)
            }
        }
    }
}

/// The text of a valid module with a function `@main`. The same arguments give the same text.
///
/// Most programs have tiny tensors, and a few have about `max_elements`.
pub fn generate(seed: u64, max_elements: usize) -> String {
    let mut rng = Rng::with_seed(seed);
    let (limit, steps) = match rng.u8(..100) {
        0..55 => (60, 12),
        55..90 => (400, 8),
        90..99 => (3000, 5),
        _ => (usize::MAX, 3),
    };
    Generator::new(rng, limit.min(max_elements), &types::USUAL_ELEMENTS).main(steps)
}

struct Generator {
    rng: Rng,
    /// About the most elements in a tensor.
    limit: i64,
    /// The element type of most tensors.
    element: Element,
    dynamic_percent: u8,
    computing_percent: u8,
    redundant_percent: u8,
    has_vectors: bool,
    /// How many new operands of `tosa` ops, or weights of layers, are constants.
    constant_percent: u8,
    names: usize,
    /// How many regions and calls are open.
    depth: usize,
    /// Many rewrites need the same op twice in a row.
    last_production: Option<Production>,
    function: Function,
    helpers: String,
}

/// The function being written.
#[derive(Default)]
struct Function {
    arguments: Vec<String>,
    /// Whether the arguments are fixed, as a helper's are.
    is_sealed: bool,
    text: String,
    /// The tensors in scope, and whether anything uses each.
    tensors: Vec<(Tensor, bool)>,
    /// The indices in scope, and their values in the example.
    indices: Vec<(String, i64)>,
    numbers: Vec<Number>,
    /// Values to return that no other op may use, each with its type.
    leaves: Vec<(String, String)>,
}

impl Generator {
    fn new(mut rng: Rng, limit: usize, elements: &[Element]) -> Self {
        Self {
            limit: limit.clamp(1, 1 << 24) as i64,
            element: *rng.choice(elements).expect("the list is not empty"),
            dynamic_percent: [0, 15, 40, 80][rng.usize(..4)],
            computing_percent: [5, 40, 80][rng.usize(..3)],
            redundant_percent: 8,
            has_vectors: false,
            constant_percent: 0,
            rng,
            names: 0,
            depth: 0,
            last_production: None,
            function: Function::default(),
            helpers: String::new(),
        }
    }

    fn main(mut self, most_steps: usize) -> String {
        let first = if self.limit >= 3000 && self.chance(25) {
            let shape = [self.rng.i64(8..20), self.rng.i64(64..140)];
            let rows = self.new_tensor(self.element, &shape);
            self.row_chain(rows)
        } else {
            let shape = self.shape(0..=4);
            self.new_tensor(self.element, &shape)
        };
        self.remember(&first);
        for _ in 0..self.rng.usize(1..=most_steps) {
            let source = self.pick_tensor();
            self.step(source);
        }
        self.finish()
    }

    /// The module, whose `@main` returns all that nothing uses.
    fn finish(mut self) -> String {
        let mut results = std::mem::take(&mut self.function.leaves);
        for (tensor, is_used) in self.function.tensors.clone() {
            if !is_used || self.chance(8) {
                results.push((tensor.name, tensor.ty.to_string()));
            }
        }
        let (names, types): (Vec<_>, Vec<_>) = results.into_iter().unzip();
        let (names, types, arguments) = (list(names), list(types), list(&self.function.arguments));
        self.line(if names.is_empty() {
            "return".into()
        } else {
            format!("return {names} : {types}")
        });
        format!(
            "{}func.func @main({arguments}) -> ({types}) {{\n{}}}\n",
            self.helpers, self.function.text
        )
    }

    /// Applies one random production.
    fn step(&mut self, source: Tensor) -> Tensor {
        let family = match () {
            () if self.has_vectors && self.chance(15) => &[(1, Self::transfers as Production)],
            () if self.depth < 2 && self.chance(self.redundant_percent) => redundant::REDUNDANT,
            () if self.depth < 2 && self.chance(15) => CONTROL,
            () if self.chance(self.computing_percent) => COMPUTING,
            () => SLICING,
        };
        let mut result = self.produce(family, source);
        if self.chance(15) {
            self.inspect(&result);
        }
        while result.ty.count() > 2 * self.limit {
            result = self.extract_slice(result);
        }
        self.remember(&result);
        result
    }

    /// Applies a production of this family, or else the last one again.
    fn produce(&mut self, family: &[(u32, Production)], source: Tensor) -> Tensor {
        let fresh = self.pick_weighted(family);
        let again = self.last_production.take().filter(|_| self.depth < 2 && self.chance(20));
        let production = again.unwrap_or(fresh);
        let result = production(self, source);
        self.last_production = Some(production);
        result
    }

    /// A few productions in a row, and then whatever it takes to end with a value of type `ty`.
    fn steps_to(&mut self, mut tensor: Tensor, ty: &Type) -> Tensor {
        let start = tensor.clone();
        for _ in 0..self.rng.usize(..3) {
            tensor = self.step(tensor);
        }
        let base = if start.ty.is_like(ty) { start } else { self.tensor(ty.element, &ty.shape) };
        let tensor = if tensor.ty.is_like(ty) { tensor } else { self.blend(tensor, base) };
        self.conform(tensor, &ty.dynamic)
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn pick_weighted<T: Copy>(&mut self, choices: &[(u32, T)]) -> T {
        let repeated =
            choices.iter().flat_map(|&(weight, it)| std::iter::repeat_n(it, weight as usize));
        self.pick(&repeated.collect::<Vec<_>>())
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn line(&mut self, text: impl Display) {
        self.function.text += &format!("{}{text}\n", "  ".repeat(self.depth + 1));
    }

    /// Writes an op with one result.
    fn op(&mut self, text: impl Display) -> String {
        let name = self.name();
        self.line(format!("{name} = {text}"));
        name
    }

    /// Writes an op whose text ends with the type of its result.
    fn typed(&mut self, text: impl Display, ty: Type) -> Tensor {
        Tensor::new(self.op(format!("{text} {ty}")), ty)
    }

    /// Writes an op with results of these types.
    fn several(&mut self, text: impl Display, types: &[Type]) -> Vec<Tensor> {
        let results: Vec<_> = types.iter().map(|ty| Tensor::new(self.name(), ty.clone())).collect();
        self.line(format!("{} = {text}", list(results.iter().map(|result| &result.name))));
        results
    }

    /// The text of a region, with its braces. What `write` defines goes out of scope after it.
    fn region(&mut self, write: impl FnOnce(&mut Self)) -> String {
        let Function { tensors, indices, numbers, .. } = &self.function;
        let lengths = (tensors.len(), indices.len(), numbers.len());
        let outer = std::mem::take(&mut self.function.text);
        self.depth += 1;
        write(self);
        self.depth -= 1;
        self.function.tensors.truncate(lengths.0);
        self.function.indices.truncate(lengths.1);
        self.function.numbers.truncate(lengths.2);
        let inner = std::mem::replace(&mut self.function.text, outer);
        format!("{{\n{inner}{}}}", "  ".repeat(self.depth + 1))
    }

    /// Offers a tensor to later ops. `@main` returns it if none takes it.
    fn remember(&mut self, tensor: &Tensor) {
        self.function.tensors.retain(|(known, _)| known.name != tensor.name || self.depth > 0);
        self.function.tensors.push((tensor.clone(), false));
    }

    /// Has `@main` return a value, if it is in scope there.
    fn leave(&mut self, name: &str, ty: impl Display) {
        if self.depth == 0 {
            self.function.leaves.push((name.to_owned(), ty.to_string()));
        }
    }

    /// Usually the newest one.
    fn pick_tensor(&mut self) -> Tensor {
        let count = self.function.tensors.len();
        let number = if self.chance(65) { count - 1 } else { self.rng.usize(..count) };
        self.function.tensors[number].1 = true;
        self.function.tensors[number].0.clone()
    }
}
