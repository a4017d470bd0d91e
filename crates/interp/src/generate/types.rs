//! What the generator knows about the values that it has written.

use std::fmt::{self, Display};

use super::slices::Window;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element {
    Int(u32),
    Unsigned(u32),
    /// The bits and whether they are signed.
    Quantized(u32, bool),
    Index,
    /// The name and the bits.
    Float(&'static str, u32),
}

pub(super) const BOOL: Element = Element::Int(1);
pub(super) const I32: Element = Element::Int(32);
pub(super) const I64: Element = Element::Int(64);
pub(super) const F32: Element = Element::Float("f32", 32);
pub(super) const F64: Element = Element::Float("f64", 64);

/// Each as often as it should be picked.
#[rustfmt::skip]
pub(super) const USUAL_ELEMENTS: [Element; 20] = [
    F32, F32, F32, F32, F32, F32, F32, F32, F32, I32, I32, I32, I64, F64, BOOL, Element::Index,
    Element::Int(8), Element::Int(16), Element::Float("f16", 16), Element::Float("bf16", 16),
];

impl Element {
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(..))
    }

    /// Whether `linalg`'s named ops do arithmetic on it.
    pub fn is_arithmetic(self) -> bool {
        self != BOOL && self != Self::Index
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) | Self::Unsigned(bits) => bits,
            Self::Quantized(bits, _) | Self::Float(_, bits) => bits,
            Self::Index => 64,
        }
    }
}

impl Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Unsigned(bits) => write!(f, "ui{bits}"),
            Self::Quantized(bits, is_signed) => {
                write!(f, "!quant.uniform<{}{bits}:f32, 0.5:3>", if *is_signed { 'i' } else { 'u' })
            }
            Self::Index => f.write_str("index"),
            Self::Float(name, _) => f.write_str(name),
        }
    }
}

/// A scalar.
#[derive(Clone)]
pub(super) struct Number {
    pub name: String,
    pub element: Element,
}

/// A tensor type, with the true extents behind its `?`s.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Type {
    pub element: Element,
    pub shape: Vec<i64>,
    pub dynamic: Vec<bool>,
}

impl Type {
    pub fn new(element: Element, dims: impl IntoIterator<Item = (i64, bool)>) -> Self {
        let (shape, dynamic) = dims.into_iter().unzip();
        Self { element, shape, dynamic }
    }

    pub fn dim(&self, dim: usize) -> (i64, bool) {
        (self.shape[dim], self.dynamic[dim])
    }

    /// The type made of these of its dimensions.
    pub fn select(&self, dims: &[usize]) -> Self {
        Self::new(self.element, dims.iter().map(|&dim| self.dim(dim)))
    }

    pub fn of(&self, element: Element) -> Self {
        Self { element, ..self.clone() }
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn count(&self) -> i64 {
        self.shape.iter().product()
    }

    /// Whether a cast turns one into the other.
    pub fn is_like(&self, other: &Self) -> bool {
        self.element == other.element && self.shape == other.shape
    }

    /// The text of this shape with any element type.
    pub fn with_elements(&self, element: impl Display) -> String {
        let extent =
            |(extent, dynamic)| if dynamic { "?x".to_owned() } else { format!("{extent}x") };
        let extents: String = (0..self.rank()).map(|dim| extent(self.dim(dim))).collect();
        format!("tensor<{extents}{element}>")
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.with_elements(self.element))
    }
}

/// Prints as `%name : type`.
#[derive(Clone)]
pub(super) struct Tensor {
    pub name: String,
    pub ty: Type,
    /// The part of it that the op that made it wrote, which later slices like to aim at.
    pub written: Option<Window>,
}

impl Tensor {
    pub fn new(name: String, ty: Type) -> Self {
        Self { name, ty, written: None }
    }
}

impl Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} : {}", self.name, self.ty)
    }
}

/// An offset, size or stride: a number or an SSA value, with what it is in the example.
#[derive(Clone)]
pub(super) struct Size {
    pub text: String,
    pub value: i64,
}

impl Size {
    pub fn fixed(value: i64) -> Self {
        Self { text: value.to_string(), value }
    }

    pub fn dim(&self) -> (i64, bool) {
        (self.value, self.text.starts_with('%'))
    }
}

impl Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub(super) fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// `%a, %b : type, type`.
pub(super) fn typed_list(tensors: &[Tensor]) -> String {
    let (names, types) = (tensors.iter().map(|it| &it.name), tensors.iter().map(|it| &it.ty));
    format!("{} : {}", list(names), list(types))
}
