//! Finds or makes the operands of `tosa` ops, and writes the ops.

use std::ops::RangeInclusive;

use super::values::{ELEMENTS, within};
use crate::generate::Generator;
use crate::generate::types::{Element, I32, Tensor, Type, list};

/// A `!tosa.shape`, or any other operand, as its name and its type.
pub(super) type Operand = (String, String);

impl Tensor {
    pub(super) fn operand(&self) -> Operand {
        (self.name.clone(), self.ty.to_string())
    }
}

pub(super) fn fixed(element: Element, shape: &[i64]) -> Type {
    Type::new(element, shape.iter().map(|&extent| (extent, false)))
}

/// `%a, %b {attributes} : (type, type) ->`.
pub(super) fn arguments(operands: &[Operand], attributes: &str) -> String {
    let (names, types): (Vec<_>, Vec<_>) = operands.iter().cloned().unzip();
    let attributes =
        if attributes.is_empty() { String::new() } else { format!(" {{{attributes}}}") };
    format!("{}{attributes} : ({}) ->", list(names), list(types))
}

impl Generator {
    /// Writes an op. Its result hides extents mostly where its operands do.
    pub(super) fn tosa(
        &mut self,
        name: &str,
        operands: &[Operand],
        attributes: &str,
        element: Element,
        shape: &[i64],
    ) -> Tensor {
        let is_dynamic = operands.iter().any(|(_, ty)| ty.contains('?'));
        let percent = if is_dynamic { 75 } else { self.dynamic_percent / 10 };
        let ty = Type::new(element, shape.iter().map(|&extent| (extent, self.chance(percent))));
        self.typed(format!("tosa.{name} {}", arguments(operands, attributes)), ty)
    }

    /// Writes an op whose result has the type of its first operand, but for the elements.
    pub(super) fn alike(
        &mut self,
        name: &str,
        operands: &[&Tensor],
        attributes: &str,
        element: Element,
    ) -> Tensor {
        let ty = operands[0].ty.of(element);
        let operands: Vec<_> = operands.iter().map(|it| it.operand()).collect();
        self.typed(format!("tosa.{name} {}", arguments(&operands, attributes)), ty)
    }

    /// `tosa` has no empty tensors.
    pub(super) fn tosa_shape(&mut self, ranks: RangeInclusive<usize>) -> Vec<i64> {
        self.shape(ranks).into_iter().map(|extent| extent.max(1)).collect()
    }

    pub(super) fn nan_mode(&mut self) -> &'static str {
        self.pick(&["nan_mode = PROPAGATE", "nan_mode = IGNORE"])
    }

    pub(super) fn tosa_constant(
        &mut self,
        element: Element,
        shape: &[i64],
        literal: &str,
    ) -> Tensor {
        let stored = fixed(element.storage(), shape);
        let text = format!("\"tosa.const\"() {{values = dense<{literal}> : {stored}}} : () ->");
        self.typed(text, fixed(element, shape))
    }

    fn input(&mut self, element: Element, shape: &[i64]) -> Option<Tensor> {
        let ty = self.any_type(element, shape);
        let example = ty.dynamic.contains(&true).then_some(shape);
        let name = (!self.chance(self.constant_percent)).then(|| self.argument(&ty, example))??;
        Some(Tensor::new(name, ty))
    }

    /// Any tensor of this shape. Zeros, ones and other splats tempt folders.
    pub(super) fn operand(&mut self, element: Element, shape: &[i64]) -> Tensor {
        let fits = |it: &&(Tensor, bool)| it.0.ty.is_like(&fixed(element, shape));
        let known = self.function.tensors.iter().rfind(fits).map(|it| it.0.clone());
        if let Some(tensor) =
            known.filter(|_| self.chance(25)).or_else(|| self.input(element, shape))
        {
            return tensor;
        }
        let extreme_percent = self.pick(&[0, 0, 10, 30]);
        let literal = match self.rng.u8(..10) {
            0 => element.whole(0),
            1 => element.whole(1),
            2..4 => self.tosa_literal(element, extreme_percent),
            _ => self.literals(shape, &|g| g.tosa_literal(element, extreme_percent)),
        };
        self.tosa_constant(element, shape, &literal)
    }

    /// A tensor of this static shape, with whole numbers in `range`.
    pub(super) fn bounded(
        &mut self,
        element: Element,
        shape: &[i64],
        range: RangeInclusive<i128>,
    ) -> Tensor {
        let ty = fixed(element, shape);
        let is_input = !self.chance(self.constant_percent) && self.chance(40);
        if let Some(name) = is_input.then(|| self.argument(&ty, None)).flatten() {
            return self.clamp_to(Tensor::new(name, ty), range);
        }
        let layout = if self.chance(25) { &[] } else { shape };
        let literal = self.literals(layout, &|g| element.whole(g.integer_in(&range)));
        self.tosa_constant(element, shape, &literal)
    }

    fn clamp_to(&mut self, tensor: Tensor, range: RangeInclusive<i128>) -> Tensor {
        let element = tensor.ty.element;
        if !element.is_float() && range == element.range() {
            return tensor;
        }
        let [least, greatest] = [range.start(), range.end()].map(|&it| element.whole(it));
        let bounds = format!("{}, nan_mode = IGNORE", bounds(element, &least, &greatest));
        self.alike("clamp", &[&tensor], &bounds, element)
    }

    /// Keeps integers within `size`, so that what follows seldom overflows.
    pub(super) fn tame(&mut self, tensor: Tensor, size: i128) -> Tensor {
        match tensor.ty.element {
            Element::Float(..) => tensor,
            element => self.clamp_to(tensor, within(element, size)),
        }
    }

    /// Only 8-bit integers may have one that is not zero.
    pub(super) fn zero_point(&mut self, element: Element) -> Tensor {
        let is_free = !element.is_float() && element.bits() == 8 && self.chance(80);
        self.bounded(element.storage(), &[1], if is_free { element.range() } else { 0..=0 })
    }

    /// The tensor itself if it has one of these types, and else a cast of it or another one.
    pub(super) fn as_one_of(&mut self, tensor: Tensor, elements: &[Element]) -> Tensor {
        if elements.contains(&tensor.ty.element) {
            return tensor;
        }
        let element = self.pick(elements);
        // Narrow floats and NaNs would leave little of an integer.
        if tensor.ty.element.is_float() == element.is_float() && self.chance(60) {
            return self.alike("cast", &[&tensor], "", element);
        }
        self.set_aside(&tensor);
        self.operand(element, &tensor.ty.shape)
    }

    /// Has `@main` return a result that no op is going to use.
    pub(super) fn set_aside(&mut self, tensor: &Tensor) {
        let known = self.function.tensors.iter_mut().filter(|it| it.0.name == tensor.name);
        known.for_each(|it| it.1 = false);
    }

    /// The same elements under a rank in `ranks`.
    pub(super) fn with_rank(&mut self, tensor: Tensor, ranks: RangeInclusive<usize>) -> Tensor {
        if ranks.contains(&tensor.ty.rank()) {
            return tensor;
        }
        let rank = self.rng.usize(ranks);
        self.reshape_to_rank(tensor, rank)
    }

    pub(super) fn reshape_to_rank(&mut self, tensor: Tensor, rank: usize) -> Tensor {
        let (mut shape, mut rest) = (vec![1; rank], tensor.ty.count());
        while let Some(factor) = (2..=rest).find(|factor| rest % factor == 0) {
            shape[self.rng.usize(..rank)] *= factor;
            rest /= factor;
        }
        let mut given = shape.clone();
        if rank > 0 && self.chance(50) {
            given[self.rng.usize(..rank)] = -1;
        }
        let operands = [tensor.operand(), self.shape_operand(&given)];
        self.tosa("reshape", &operands, "", tensor.ty.element, &shape)
    }

    pub(super) fn shape_operand(&mut self, values: &[i64]) -> Operand {
        let (length, ty) = (values.len(), format!("!tosa.shape<{}>", values.len()));
        let literal = if length == 0 { String::new() } else { format!("[{}]", list(values)) };
        let attributes = format!("values = dense<{literal}> : tensor<{length}xindex>");
        (self.op(format!("tosa.const_shape {} {ty}", arguments(&[], &attributes).trim_start())), ty)
    }

    /// A shape that shape ops work out.
    pub(super) fn computed_shape(&mut self, values: &[i64], source: &Tensor) -> Operand {
        if values.is_empty() || values.contains(&-1) || self.chance(85) {
            return self.shape_operand(values);
        }
        let parts: Vec<_> =
            values.iter().map(|&value| self.computed_extent(value, source)).collect();
        self.shape_op("concat_shape", &parts, "", values.len())
    }

    fn computed_extent(&mut self, value: i64, source: &Tensor) -> Operand {
        let axis = source.ty.shape.iter().position(|&extent| extent == value);
        if let Some(axis) = axis.filter(|_| self.chance(60)) {
            return self.shape_op("dim", &[source.operand()], &format!("axis = {axis} : i32"), 1);
        }
        let power = 1i64 << value.min(20);
        let (name, given) = match self.rng.u8(..12) {
            0 => ("add_shape", vec![value / 2, value - value / 2]),
            1 => ("sub_shape", vec![value + 3, 3]),
            2 => ("mul_shape", vec![1, value]),
            3 => ("div_floor_shape", vec![3 * value + 2, 3]),
            4 if value > 0 => ("div_ceil_shape", vec![3 * value - 2, 3]),
            5 => ("mod_shape", vec![2 * value + 1, value + 1]),
            6 => ("max_shape", vec![value / 2, value]),
            7 => ("min_shape", vec![value + 1, value]),
            8 if value.count_ones() == 1 => ("exp2_shape", vec![value.ilog2().into()]),
            9 if value <= 20 => ("log2_floor_shape", vec![2 * power - 1]),
            10 if value <= 20 => ("log2_ceil_shape", vec![power / 2 + 1]),
            _ => {
                let one = self.tosa_constant(I32, &[1], "1").operand();
                let operands = [self.shape_operand(&[7, value, 5]), one.clone(), one];
                return self.shape_op("slice_shape", &operands, "", 1);
            }
        };
        let operands: Vec<_> = given.iter().map(|&each| self.shape_operand(&[each])).collect();
        self.shape_op(name, &operands, "", 1)
    }

    fn shape_op(
        &mut self,
        name: &str,
        operands: &[Operand],
        attributes: &str,
        length: usize,
    ) -> Operand {
        let ty = format!("!tosa.shape<{length}>");
        (self.op(format!("tosa.{name} {} {ty}", arguments(operands, attributes))), ty)
    }

    pub(super) fn any_tosa_element(&mut self) -> Element {
        self.pick(ELEMENTS)
    }
}

/// The attributes of a `clamp`.
pub(super) fn bounds(element: Element, least: &str, greatest: &str) -> String {
    let ty = if element.bits() == 1 { String::new() } else { format!(" : {}", element.storage()) };
    format!("min_val = {least}{ty}, max_val = {greatest}{ty}")
}
