//! The values of constant attributes.

use kerf_ir::{Attribute, Type};

use crate::data::{Array, Budget, Data, Element, Extents, Item, Scalar, Storage, mask, shape};
use crate::fault::{Fault, Result};
use crate::scalar::wide;

/// The most elements of a constant that can only be read one by one, such as a sparse one.
const MAX_LISTED_ELEMENTS: i64 = 1 << 24;

pub(crate) struct Literal {
    /// `None` for a scalar.
    shape: Option<Extents>,
    pub item: Item,
    /// Those of all elements, or of one that stands for all.
    numbers: Vec<u64>,
    /// What every number is if there are none.
    blank: Scalar,
}

impl Literal {
    pub fn blank(ty: Type<'_>, vscale: i64, blank: Scalar) -> Result<Self> {
        let (shape, item) = match Item::of(ty, vscale) {
            Ok(_) if ty.is_memref() || ty != ty.element() && ty.static_shape().is_none() => {
                return Err(Fault::unsupported(format_args!("a constant of type `{ty}`")));
            }
            Ok(item) => ((ty != ty.element()).then(|| shape::scaled(ty, vscale)), item),
            // An array or a struct of LLVM's.
            Err(_) => (
                Some(Extents::from_slice(&[Storage::of(ty, vscale)?.numbers()])),
                Element::Int(64).into(),
            ),
        };
        Ok(Self { shape, item, numbers: Vec::new(), blank })
    }

    pub fn new(ty: Type<'_>, vscale: i64, attribute: Attribute<'_>) -> Result<Self> {
        let (mut literal, mut numbers) = (Self::blank(ty, vscale, Scalar::UNDEFINED)?, Vec::new());
        read(attribute, &mut numbers)
            .ok_or_else(|| Fault::unsupported("a constant whose data it can't read"))?;
        // LLVM's constants may be spelled with a narrower type than they have.
        if let (Some(value), Ok(Element::Int(_))) = (attribute.as_int(), Element::of(ty)) {
            numbers = vec![value as u64];
        }
        let mask = mask(literal.item.number.bits());
        literal.numbers = numbers.into_iter().map(|number| number & mask).collect();
        Ok(literal)
    }

    pub fn to_data(&self, budget: &Budget) -> Result<Data> {
        let shape = [self.shape.as_deref().unwrap_or_default(), self.item.shape()].concat();
        let mut numbers = self.numbers.iter().cycle();
        let next = |_| Ok(numbers.next().map_or(self.blank, |&bits| Scalar::new(bits)));
        let elements =
            self.item.unflatten(&Array::from_numbered(&shape, budget, next)?.into(), budget)?;
        Ok(if self.shape.is_some() { Data::Array(elements) } else { elements.elements[0].into() })
    }
}

fn read(attribute: Attribute<'_>, numbers: &mut Vec<u64>) -> Option<()> {
    if let Some(elements) = attribute.elements() {
        let stored = if elements.is_splat() { elements.len().min(1) } else { elements.len() };
        numbers.extend((0..stored).map(|number| elements.bits(number)));
    } else if let Some(parts) = attribute.as_array() {
        parts.into_iter().try_for_each(|part| read(part, numbers))?;
    } else if let Some(text) = attribute.as_str() {
        numbers.extend(text.bytes().map(u64::from));
    } else if let Some(splat) = attribute.as_splat() {
        read(splat, numbers)?;
    } else if let Some(extents) = attribute.ty()?.static_shape() {
        attribute.ty()?.element_count().filter(|&count| count <= MAX_LISTED_ELEMENTS)?;
        let unreadable = || Fault::unsupported("");
        let element = |index: &[i64]| {
            attribute.element(index).and_then(|it| read(it, numbers)).ok_or_else(unreadable)
        };
        shape::each_index(&extents, element).ok()?;
    } else if wide::is_wide(attribute.ty()?) {
        let value = attribute.to_string().split(' ').next()?.parse().ok()?;
        numbers.extend(wide::words(&value, attribute.ty()?.bits()?).iter().map(|word| word.bits));
    } else {
        numbers.push(attribute.to_bits()?);
    }
    Some(())
}
