//! The numbers that a function mentions, which its checks and branches may turn on.

use kerf_ir::{Attribute, DYNAMIC, Op};

use crate::data::{Element, shape, signed};

/// A constant with more elements than this is data, unless they are all the same.
const MAX_ELEMENTS: usize = 64;

pub(super) struct Landmarks {
    pub integers: Vec<i64>,
    pub floats: Vec<f64>,
}

impl Landmarks {
    pub fn of(function: Op<'_>) -> Self {
        let mut all = Self { integers: vec![-1, 0, 1, 2, 3], floats: Vec::new() };
        function.walk(|op| {
            all.integers.extend(op.result_types().into_iter().flat_map(shape::of_type));
            all.integers.extend(op.ints("cases").into_iter().flatten());
            op.attributes().into_iter().for_each(|(_, attribute)| all.add(attribute));
        });
        all.integers.retain(|&integer| integer != DYNAMIC);
        all.integers.sort_unstable();
        all.integers.dedup();
        all
    }

    fn add(&mut self, attribute: Attribute<'_>) {
        self.integers.extend(attribute.as_int());
        self.floats.extend(attribute.as_float());
        let element =
            attribute.ty().filter(|_| attribute.is_dense()).and_then(|ty| Element::of(ty).ok());
        let Some((element, elements)) = element.and_then(|it| Some((it, attribute.elements()?)))
        else {
            return;
        };
        let count = if elements.is_splat() { elements.len().min(1) } else { elements.len() };
        for bits in (0..count).filter(|_| count <= MAX_ELEMENTS).map(|number| elements.bits(number))
        {
            match element {
                Element::Int(width) => self.integers.push(signed(bits, width)),
                Element::Float(format) => self.floats.push(format.decode(bits)),
            }
        }
    }
}
