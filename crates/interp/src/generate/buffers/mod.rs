//! Writes programs below the level of tensors. Each is valid on every input of its example's shapes,
//! and shows its work in its memref arguments and its results.

pub(super) mod affine;
pub(super) mod memref;
pub(super) mod vector;

use std::fmt::{self, Display};

use fastrand::Rng;

use super::Generator;
use super::types::{Element, F32, F64, I32, I64, Number, Type, list};

const ELEMENTS: [Element; 8] = [F32, F32, F32, F64, I32, I32, I64, Element::Int(8)];
/// Loops over single elements are slow to interpret, and larger buffers show no more faults.
const MAX_ELEMENTS: usize = 200;

/// A memref, with its true layout in the example. Prints as its type.
#[derive(Clone)]
struct Buffer {
    name: String,
    ty: Type,
    /// The offset and the strides, where the type has a layout. `None` stands for `?`.
    layout: Option<(Option<i64>, Vec<Option<i64>>)>,
}

pub(super) fn generate(seed: u64, max_elements: usize, write: fn(&mut Generator)) -> String {
    let mut g = Generator::new(Rng::with_seed(seed), max_elements.min(MAX_ELEMENTS), &ELEMENTS);
    write(&mut g);
    g.finish()
}

impl Display for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = |number: &Option<i64>| number.map_or("?".to_owned(), |it| it.to_string());
        let layout = self.layout.as_ref().map(|(offset, strides)| {
            format!(", strided<[{}], offset: {}>", list(strides.iter().map(known)), known(offset))
        });
        let elements = format!("{}{}", self.ty.element, layout.unwrap_or_default());
        f.write_str(&self.ty.with_elements(elements).replacen("tensor", "memref", 1))
    }
}

impl Generator {
    /// Extents from 1 up.
    fn small_shape(&mut self, rank: usize, most: i64) -> Vec<i64> {
        let mut room = self.limit;
        let mut extent = |_| {
            let extent = self.rng.i64(1..=most).max(self.rng.i64(1..=most / 2)).min(room);
            room /= extent;
            extent
        };
        (0..rank).map(&mut extent).collect()
    }

    /// Many passes take it for granted that arguments lie apart, so these say that they do.
    fn buffer_argument(&mut self, ty: Type) -> Buffer {
        let buffer = Buffer { name: self.name(), ty, layout: None };
        let example = list(&buffer.ty.shape);
        let example = buffer
            .ty
            .dynamic
            .contains(&true)
            .then(|| format!("kerf.example = array<i64: {example}>, "));
        let attributes = format!("{}llvm.noalias", example.unwrap_or_default());
        self.function.arguments.push(format!("{}: {buffer} {{{attributes}}}", buffer.name));
        buffer
    }

    fn static_type(&self, shape: &[i64]) -> Type {
        Type::new(self.element, shape.iter().map(|&extent| (extent, false)))
    }

    /// New memory, of which no element is defined yet.
    fn temporary(&mut self, shape: &[i64]) -> Buffer {
        let buffer = Buffer { name: String::new(), ty: self.static_type(shape), layout: None };
        let op = self.pick(&["alloc", "alloc", "alloca"]);
        Buffer { name: self.op(format!("memref.{op}() : {buffer}")), ..buffer }
    }

    /// Mostly a plain sum or product, since many passes only look at what is loaded and stored.
    fn mixture(&mut self, leaves: &[Number]) -> Number {
        let [first, rest @ ..] = leaves else { return self.number(self.element) };
        if self.chance(25) {
            return self.expression(self.element, leaves);
        }
        rest.iter().fold(first.clone(), |total, leaf| {
            let op = self.pick(&["add", "add", "sub", "mul"]);
            let name = self.op(format!(
                "{} {}, {} : {}",
                self.arith(op),
                total.name,
                leaf.name,
                self.element
            ));
            self.of_element(name)
        })
    }

    /// The op of `arith` that does this to the program's elements.
    fn arith(&self, name: &str) -> String {
        format!("arith.{name}{}", if self.element.is_float() { 'f' } else { 'i' })
    }

    fn of_element(&self, name: String) -> Number {
        Number { name, element: self.element }
    }
}

/// `affine_map<(d0, …) -> (results)>`.
fn map(dims: usize, results: impl IntoIterator<Item = impl Display>) -> String {
    format!("affine_map<({}) -> ({})>", list((0..dims).map(|dim| format!("d{dim}"))), list(results))
}

/// The map that picks these dimensions.
fn projection(dims: usize, picked: &[usize]) -> String {
    map(dims, picked.iter().map(|dim| format!("d{dim}")))
}
