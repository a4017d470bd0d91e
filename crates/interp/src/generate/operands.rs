//! Finds or makes the operands that an op needs, each in one of several ways.

use std::ops::RangeInclusive;

use super::Generator;
use super::types::{BOOL, Element, Number, Size, Tensor, Type, USUAL_ELEMENTS, list};

const MAX_ARGUMENTS: usize = 10;

impl Generator {
    /// Often 1, sometimes 0, and up to several vector widths where `room` allows.
    pub(super) fn extent(&mut self, room: i64) -> i64 {
        let extent = match self.rng.u8(..100) {
            0..2 => 0,
            2..18 => 1,
            18..62 if self.limit < 1000 => self.rng.i64(2..7),
            62..72 => self.pick(&[8, 16, 32, 64]),
            _ if self.limit > 3000 => self.rng.i64(30..400),
            _ => self.rng.i64(2..72),
        };
        if extent <= room { extent } else { self.rng.i64(1..=room.max(1)) }
    }

    pub(super) fn shape(&mut self, ranks: RangeInclusive<usize>) -> Vec<i64> {
        let rank =
            self.pick(&[0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4]).clamp(*ranks.start(), *ranks.end());
        let mut shape = Vec::new();
        for later in (0..rank as u32).rev() {
            let room = self.limit / shape.iter().product::<i64>().max(1);
            shape.push(self.extent(room >> later));
        }
        self.rng.shuffle(&mut shape);
        shape
    }

    pub(super) fn any_element(&mut self) -> Element {
        if self.chance(70) { self.element } else { self.pick(&USUAL_ELEMENTS) }
    }

    /// A type of this shape with some extents hidden.
    pub(super) fn any_type(&mut self, element: Element, shape: &[i64]) -> Type {
        Type::new(element, shape.iter().map(|&extent| (extent, self.chance(self.dynamic_percent))))
    }

    pub(super) fn argument(
        &mut self,
        ty: impl std::fmt::Display,
        example: Option<&[i64]>,
    ) -> Option<String> {
        if self.function.is_sealed || self.function.arguments.len() >= MAX_ARGUMENTS {
            return None;
        }
        let name = self.name();
        let example = example.map(|it| format!(" {{kerf.example = array<i64: {}>}}", list(it)));
        self.function.arguments.push(format!("{name}: {ty}{}", example.unwrap_or_default()));
        Some(name)
    }

    /// An `index` value that is `value` in the example.
    pub(super) fn index(&mut self, value: i64) -> String {
        let known = self.function.indices.iter().rfind(|known| known.1 == value).cloned();
        if let Some((name, _)) = known.filter(|_| self.chance(60)) {
            return name;
        }
        let made = match self.rng.u8(..10) {
            0..3 => self.dim_that_is(value),
            3..6 => self.argument("index", Some(&[value])),
            6..8 => self.derived_index(value),
            _ => None,
        };
        let name = made.unwrap_or_else(|| self.constant_index(value));
        self.function.indices.push((name.clone(), value));
        name
    }

    pub(super) fn constant_index(&mut self, value: i64) -> String {
        self.op(format!("arith.constant {value} : index"))
    }

    pub(super) fn dim(&mut self, tensor: &Tensor, dim: usize) -> String {
        let dim = self.constant_index(dim as i64);
        self.op(format!("tensor.dim {}, {dim} : {}", tensor.name, tensor.ty))
    }

    fn dim_that_is(&mut self, value: i64) -> Option<String> {
        let (tensor, dim) = self.function.tensors.iter().rev().find_map(|(tensor, _)| {
            Some((tensor.clone(), tensor.ty.shape.iter().position(|&extent| extent == value)?))
        })?;
        Some(self.dim(&tensor, dim))
    }

    fn derived_index(&mut self, value: i64) -> Option<String> {
        let (name, known) = self.rng.choice(&self.function.indices)?.clone();
        let map = |result: String| format!("affine_map<(d0) -> ({result})>({name})");
        let text = match self.rng.u8(..6) {
            0 => format!("arith.addi {name}, {} : index", self.constant_index(value - known)),
            1 => format!("index.sub {}, {name}", self.constant_index(value + known)),
            2 => format!("affine.apply {}", map(format!("d0 * 2 + {}", value - 2 * known))),
            3 => {
                let rest = value - known.div_euclid(2);
                format!("affine.apply {}", map(format!("d0 floordiv 2 + {rest}")))
            }
            _ if known >= value => format!("affine.min {}", map(format!("d0, {value}"))),
            _ => format!("affine.max {}", map(format!("d0, {value}"))),
        };
        Some(self.op(text))
    }

    pub(super) fn indices(&mut self, values: &[i64]) -> String {
        list(values.iter().map(|&value| self.index(value)))
    }

    pub(super) fn size(&mut self, value: i64) -> Size {
        if self.chance(self.dynamic_percent) {
            self.dynamic_size(value)
        } else {
            Size::fixed(value)
        }
    }

    pub(super) fn dynamic_size(&mut self, value: i64) -> Size {
        Size { text: self.index(value), value }
    }

    /// The operands that give the `?`s of a type.
    pub(super) fn dynamic_extents(&mut self, ty: &Type) -> String {
        let hidden = (0..ty.rank()).filter(|&dim| ty.dynamic[dim]).map(|dim| ty.shape[dim]);
        self.indices(&hidden.collect::<Vec<_>>())
    }

    pub(super) fn condition(&mut self) -> String {
        if let Some(name) = self.chance(60).then(|| self.argument(BOOL, None)).flatten() {
            return name;
        }
        let (a, b) = (self.rng.i64(0..4), self.rng.i64(0..4));
        let (predicate, operands) = (self.pick(&["eq", "ne", "slt", "uge"]), self.indices(&[a, b]));
        self.op(format!("arith.cmpi {predicate}, {operands} : index"))
    }

    /// Any scalar of this type.
    pub(super) fn number(&mut self, element: Element) -> Number {
        let known = self.function.numbers.iter().rfind(|known| known.element == element).cloned();
        if let Some(known) = known.filter(|_| self.chance(50)) {
            return known;
        }
        let number = match self.chance(25).then(|| self.argument(element, None)).flatten() {
            Some(name) => Number { name, element },
            None => self.any_constant(element),
        };
        self.function.numbers.push(number.clone());
        number
    }

    pub(super) fn empty(&mut self, ty: &Type) -> Tensor {
        let extents = self.dynamic_extents(ty);
        self.typed(format!("tensor.empty({extents}) :"), ty.clone())
    }

    /// The `outs` operand of an op that writes all of it.
    pub(super) fn destination(&mut self, ty: &Type) -> Tensor {
        if self.chance(75) { self.empty(ty) } else { self.tensor_of(ty) }
    }

    pub(super) fn fill(&mut self, ty: &Type, value: &Number) -> Tensor {
        let empty = self.empty(ty);
        self.typed(
            format!("linalg.fill ins({} : {}) outs({empty}) ->", value.name, ty.element),
            ty.clone(),
        )
    }

    pub(super) fn tensor_of(&mut self, ty: &Type) -> Tensor {
        let tensor = self.tensor(ty.element, &ty.shape);
        self.conform(tensor, &ty.dynamic)
    }

    /// Any tensor of this shape: an old one, a slice of one, or a new one.
    pub(super) fn tensor(&mut self, element: Element, shape: &[i64]) -> Tensor {
        let holds = |ty: &Type| {
            ty.element == element
                && ty.rank() == shape.len()
                && ty.shape.iter().zip(shape).all(|(have, need)| have >= need)
        };
        let mut fitting = self.function.tensors.clone();
        fitting.retain(|(tensor, _)| holds(&tensor.ty));
        match self.rng.choice(fitting).filter(|_| self.chance(60)) {
            Some((old, _)) if old.ty.shape == shape && self.chance(85) => old,
            Some((old, _)) => {
                let window = self.window_of_sizes(&old.ty, shape, false);
                self.extract(&old, &window)
            }
            None => self.new_tensor(element, shape),
        }
    }

    pub(super) fn new_tensor(&mut self, element: Element, shape: &[i64]) -> Tensor {
        let ty = self.any_type(element, shape);
        let example = ty.dynamic.contains(&true).then_some(shape);
        if let Some(name) = self.chance(70).then(|| self.argument(&ty, example)).flatten() {
            return Tensor::new(name, ty);
        }
        let fixed = Type::new(element, shape.iter().map(|&extent| (extent, false)));
        match self.rng.u8(..8) {
            0 => {
                let value = self.number(element);
                self.fill(&ty, &value)
            }
            1 => {
                let (value, extents) = (self.number(element).name, self.dynamic_extents(&ty));
                let extents = if extents.is_empty() { extents } else { format!("[{extents}]") };
                self.typed(format!("tensor.splat {value}{extents} :"), ty)
            }
            2 if (1..=8).contains(&ty.count()) => {
                let values = list((0..ty.count()).map(|_| self.number(element).name));
                self.typed(format!("tensor.from_elements {values} :"), fixed)
            }
            3..6 if (1..=300).contains(&ty.count()) => {
                let literal = if self.chance(20) {
                    self.literal(element)
                } else {
                    self.nested(element, shape)
                };
                self.typed(format!("arith.constant dense<{literal}> :"), fixed)
            }
            _ => {
                let (extents, body) = (self.dynamic_extents(&ty), self.positional_body(&ty));
                self.typed(format!("tensor.generate {extents} {body} :"), ty)
            }
        }
    }

    pub(super) fn nested(&mut self, element: Element, shape: &[i64]) -> String {
        match shape {
            [] => self.literal(element),
            [first, rest @ ..] => {
                format!("[{}]", list((0..*first).map(|_| self.nested(element, rest))))
            }
        }
    }

    /// A region that yields an element that depends on its position.
    pub(super) fn positional_body(&mut self, ty: &Type) -> String {
        self.region(|this| {
            let names: Vec<_> = (0..ty.rank()).map(|_| this.name()).collect();
            this.line(format!(
                "^bb0({}):",
                list(names.iter().map(|name| format!("{name}: index")))
            ));
            let (dims, weights) = (0..ty.rank(), [11, 7, 3, 1, 5].iter().cycle());
            let sum: String =
                dims.clone().zip(weights).map(|(dim, by)| format!("d{dim} * {by} + ")).collect();
            let dims = list(dims.map(|dim| format!("d{dim}")));
            let name =
                this.op(format!("affine.apply affine_map<({dims}) -> ({sum}-4)>({})", list(names)));
            let value = this.convert(Number { name, element: Element::Index }, ty.element);
            this.line(format!("tensor.yield {} : {}", value.name, ty.element));
        })
    }

    /// The same tensor with just these extents hidden.
    pub(super) fn conform(&mut self, tensor: Tensor, dynamic: &[bool]) -> Tensor {
        if tensor.ty.dynamic == dynamic {
            return tensor;
        }
        let ty = Type { dynamic: dynamic.into(), ..tensor.ty.clone() };
        let cast = self.typed(format!("tensor.cast {tensor} to"), ty);
        Tensor { written: tensor.written, ..cast }
    }
}
