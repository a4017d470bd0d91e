//! Interesting constants: the numbers that a program mentions, which its branches may turn on.

use kerf_ir::{Attribute, DYNAMIC, Op};

use crate::data::{Element, shape, signed};

/// A constant with more elements than this is data, unless they are all the same.
const MAX_ELEMENTS: usize = 64;
/// No extent is made larger than this for the sake of a constant.
pub(super) const MAX_SIZE: i64 = 1 << 17;

pub(crate) struct Constants {
    pub integers: Vec<i64>,
    pub floats: Vec<f64>,
    /// What an extent may have to exceed, or to be a multiple of.
    pub sizes: Vec<i64>,
}

impl Constants {
    pub fn of(symbols: &[Op<'_>]) -> Self {
        let mut all = Self { integers: vec![-1, 0, 1, 2, 3], floats: Vec::new(), sizes: vec![2] };
        symbols.iter().for_each(|symbol| symbol.walk(|op| all.add_op(op)));
        all.integers.retain(|&integer| integer != DYNAMIC);
        // A mask or a shift by a constant also tests for a multiple.
        let implied = |&it: &i64| [it, it.saturating_add(1), 1 << it.clamp(0, 12)];
        let is_bitwise = symbols.iter().flat_map(|symbol| symbol.descendants()).any(|op| {
            ["and", "shr"].iter().any(|stem| op.name().split('.').any(|it| it.starts_with(stem)))
        });
        let forms = if is_bitwise { 3 } else { 1 };
        all.sizes.extend(all.integers.iter().flat_map(|it| implied(it).into_iter().take(forms)));
        all.sizes.retain(|size| (2..=MAX_SIZE).contains(size));
        for list in [&mut all.integers, &mut all.sizes] {
            list.sort_unstable();
            list.dedup();
        }
        all
    }

    fn add_op(&mut self, op: Op<'_>) {
        for extents in op.result_types().into_iter().map(shape::of_type) {
            self.integers.extend(&extents);
            // A reshape splits an extent into neighbouring ones.
            for run in extents.split(|&extent| extent == DYNAMIC) {
                self.sizes.extend(shape::count(run));
            }
        }
        self.integers.extend(op.ints("cases").into_iter().flatten());
        for (name, attribute) in op.attributes() {
            self.add_attribute(attribute);
            if name.starts_with("static") {
                self.sizes.extend(attribute.as_ints().into_iter().flatten());
            } else if op.dialect() == "affine" {
                let text = attribute.to_string();
                let words = text.split(|c: char| !c.is_ascii_alphanumeric());
                self.integers.extend(words.filter_map(|word| word.parse::<i64>().ok()));
            }
        }
    }

    fn add_attribute(&mut self, attribute: Attribute<'_>) {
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

    /// One of the integers, or a number next to it.
    pub fn near_integer(&self, rng: &mut fastrand::Rng) -> i64 {
        let integer = self.integers[rng.usize(..self.integers.len())];
        integer.saturating_add([0, 0, 1, -1][rng.usize(..4)])
    }

    pub fn size(&self, rng: &mut fastrand::Rng) -> i64 {
        self.sizes[rng.usize(..self.sizes.len())]
    }
}
