//! The two spellings of a type: `float<2 x 3>`, which holds everything, and the compact `2x3xf32`.

use std::fmt;
use std::str::FromStr;

use crate::error::ensure;
use crate::{ElementKind, ElementType, Error, Quantization, Result, Shape, Strides, TensorType};

impl TensorType {
    /// The shape and kind as literals spell them: `2x3xf32`, or `4xqi8(0.5,3)` with a scale and
    /// an offset. Strides are left out.
    pub fn compact(&self) -> String {
        let mut text: String = self.shape().iter().map(|extent| format!("{extent}x")).collect();
        text += self.kind().name();
        if let Some(quantization) = self.quantization() {
            text += &format!("({},{})", quantization.scale(), quantization.offset());
        }
        text
    }
}

/// A padded axis appends its stride divided by the next one, as in `float<2:8 x 3>`. An axis
/// whose stride is no such multiple appends the stride itself, as in `int8<3@162 x 5:32 x 10>`.
impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.kind().long_name())?;
        if let Some(quantization) = self.quantization() {
            let (scale, offset) = (quantization.scale(), quantization.offset());
            let short = format!("{scale:.4}");
            let scale = if short.parse() == Ok(scale) { short } else { scale.to_string() };
            let (least, greatest) = quantization.range(self.kind());
            write!(f, "[S:{scale} O:{offset}][{least:.3},{greatest:.3}]")?;
        }
        f.write_str("<")?;
        for (axis, (extent, stride)) in self.axes().enumerate() {
            write!(f, "{}{extent}", if axis == 0 { "" } else { " x " })?;
            let (next_extent, next_stride) = next_axis(self.shape(), self.strides(), axis);
            let is_last = axis + 1 == self.rank();
            match stride.checked_div(next_stride) {
                _ if scaled(next_stride, next_extent) == Some(stride) => {}
                Some(pitch) if !is_last && pitch > 0 && stride % next_stride == 0 => {
                    write!(f, ":{pitch}")?;
                }
                _ => write!(f, "@{stride}")?,
            }
        }
        f.write_str(">")
    }
}

fn next_axis(shape: &[usize], strides: &[isize], axis: usize) -> (usize, isize) {
    shape.get(axis + 1).map_or((1, 1), |&extent| (extent, strides[axis + 1]))
}

fn scaled(stride: isize, count: usize) -> Option<isize> {
    (stride as i128 * count as i128).try_into().ok()
}

impl FromStr for TensorType {
    type Err = Error;

    /// Takes either spelling.
    fn from_str(text: &str) -> Result<Self> {
        match text.trim().split_once('<') {
            Some((element, axes)) => parse_long(element, axes),
            None => parse_compact(text, None).map(|(ty, _)| ty),
        }
    }
}

fn number<T: FromStr>(what: &str, text: &str) -> Result<T> {
    text.trim().parse().map_err(|_| Error::unexpected_text(what, text))
}

fn parse_quantization(scale: &str, offset: &str) -> Result<Quantization> {
    Quantization::new(number("a scale", scale)?, number("an offset", offset)?)
}

fn parse_long(element: &str, axes: &str) -> Result<TensorType> {
    let (name, quantization) = match element.split_once('[') {
        None => (element, None),
        Some((name, rest)) => {
            let parts = rest.split_once(']').and_then(|(parameters, range)| {
                let whole = range.is_empty() || range.starts_with('[') && range.ends_with(']');
                parameters.strip_prefix("S:")?.split_once("O:").filter(|_| whole)
            });
            let (scale, offset) =
                parts.ok_or_else(|| Error::unexpected_text("[S:scale O:offset]", element))?;
            (name, Some(parse_quantization(scale, offset)?))
        }
    };
    let kind = ElementKind::from_long_name(name.trim())?;
    let axes = axes.strip_suffix('>').ok_or_else(|| Error::unexpected_text("a final >", axes))?;
    let axes: Vec<_> = if axes.trim().is_empty() { vec![] } else { axes.split('x').collect() };
    let mut shape = Shape::from_elem(0, axes.len());
    let mut strides = Strides::from_elem(0, axes.len());
    for (axis, text) in axes.into_iter().enumerate().rev() {
        let (extent, suffix) = text.split_at(text.find([':', '@']).unwrap_or(text.len()));
        shape[axis] = number("an extent", extent)?;
        let (next_extent, next_stride) = next_axis(&shape, &strides, axis);
        let stride = match suffix.split_at_checked(1) {
            None => scaled(next_stride, next_extent),
            Some((":", pitch)) => scaled(next_stride, number("a padded extent", pitch)?),
            Some((_, stride)) => Some(number("a stride", stride)?),
        };
        strides[axis] =
            stride.ok_or_else(|| Error::unexpected_text("a stride that fits in 64 bits", text))?;
    }
    TensorType::from_parts(kind, quantization, &shape, Some(&strides))
}

/// Parses `2x3xf32`, or `2x3` where there is a `default` kind. An integer type that is no kind,
/// such as `ui4`, gets the kind that holds it, and is given too.
pub(super) fn parse_compact(
    text: &str,
    default: Option<ElementKind>,
) -> Result<(TensorType, Option<ElementType>)> {
    let (mut rest, mut shape) = (text.trim(), Shape::new());
    while rest.starts_with(|first: char| first.is_ascii_digit()) {
        let (extent, after) = rest.split_once('x').unwrap_or((rest, ""));
        shape.push(number("an extent", extent)?);
        rest = after;
    }
    let (kind, quantization) = match (rest.split_once('('), default) {
        (None, Some(kind)) if rest.is_empty() => (kind, None),
        (None, _) if let Ok(kind) = rest.parse() => (kind, None),
        (None, _) => {
            let narrow: ElementType = rest.parse()?;
            return Ok((narrow.tensor_type(&shape)?, Some(narrow)));
        }
        (Some((name, parameters)), _) => {
            let parts = parameters.strip_suffix(')').and_then(|inside| inside.split_once(','));
            ensure!(parts.is_some(), "(scale,offset)", "{:?}", format!("({parameters}"));
            let (scale, offset) = parts.unwrap_or_default();
            (name.parse()?, Some(parse_quantization(scale, offset)?))
        }
    };
    Ok((TensorType::from_parts(kind, quantization, &shape, None)?, None))
}
