//! Readable printing.

use std::fmt;

use crate::{ElementKind, Number, Result, Shape, Tensor, TensorRef, View};

/// A tensor with more elements shows only the ends of each long axis.
const SHOWN_IN_FULL: usize = 1000;
const SHOWN_AT_EACH_END: usize = 3;

/// The shortest text that reads back as the element at `index`.
pub(crate) fn format_element(tensor: &TensorRef, index: &[usize]) -> Result<String> {
    let kind = tensor.kind();
    if kind == ElementKind::String {
        return Ok(format!("{:?}", tensor.string(index)?));
    }
    let bits = tensor.get_bits(index)?;
    Ok(match (kind, kind.decode(bits)) {
        (ElementKind::Bool, _) => (bits != 0).to_string(),
        (ElementKind::F32, Number::Float(value)) => format!("{:?}", value as f32),
        (ElementKind::F16 | ElementKind::BF16, Number::Float(value)) if value.fract() != 0.0 => {
            let mut rounded = (0..5).filter_map(|digits| format!("{value:.digits$e}").parse().ok());
            let reads_back = |&short: &f64| kind.encode(Number::Float(short)).ok() == Some(bits);
            format!("{:?}", rounded.find(reads_back).unwrap_or(value))
        }
        (_, number) => number.to_string(),
    })
}

/// A printed element.
struct Cell {
    text: String,
    /// The axis along which it follows the cell before, and whether elements lie between them.
    step: Option<(usize, bool)>,
}

fn cells(tensor: &TensorRef, elide: bool) -> Result<Vec<Cell>> {
    let shape = tensor.shape();
    let (mut index, mut step, mut cells) = (Shape::from_elem(0, shape.len()), None, Vec::new());
    loop {
        cells.push(Cell { text: format_element(tensor, &index)?, step });
        let Some(axis) = (0..shape.len()).rfind(|&axis| index[axis] + 1 < shape[axis]) else {
            return Ok(cells);
        };
        index[axis + 1..].fill(0);
        index[axis] += 1;
        let skips =
            elide && index[axis] == SHOWN_AT_EACH_END && shape[axis] > 2 * SHOWN_AT_EACH_END;
        if skips {
            index[axis] = shape[axis] - SHOWN_AT_EACH_END;
        }
        step = Some((axis, skips));
    }
}

/// The type, then nested lists of stored values. `{:#}` leaves none out.
impl fmt::Display for TensorRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rank = self.rank();
        if self.is_empty() {
            return write!(f, "{} []", self.ty().compact());
        }
        let elide = !f.alternate() && self.len() > SHOWN_IN_FULL;
        let cells = cells(self, elide).map_err(|_| fmt::Error)?;
        let widths = cells.iter().map(|cell| cell.text.chars().count());
        let width = if rank > 1 { widths.max().unwrap_or(0).min(40) } else { 0 };
        let gap = if rank > 1 { '\n' } else { ' ' };
        write!(f, "{}{gap}{}", self.ty().compact(), "[".repeat(rank))?;
        for Cell { text, step } in cells {
            if let Some((axis, skips)) = step {
                let depth = rank - 1 - axis;
                let gap = match depth {
                    0 => ", ".to_owned(),
                    _ => format!(",{}{}", "\n".repeat(depth.min(2)), " ".repeat(axis + 1)),
                };
                let skipped = if skips { format!("...{gap}") } else { String::new() };
                write!(f, "{}{gap}{skipped}{}", "]".repeat(depth), "[".repeat(depth))?;
            }
            write!(f, "{text:>width$}")?;
        }
        f.write_str(&"]".repeat(rank))
    }
}

impl fmt::Debug for TensorRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

macro_rules! print_as_elements {
    ($($format:ident),*) => {$(
        impl fmt::$format for Tensor {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::$format::fmt(&**self, f)
            }
        }

        impl<Access> fmt::$format for View<'_, Access> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::$format::fmt(&**self, f)
            }
        }
    )*};
}

print_as_elements!(Display, Debug);
