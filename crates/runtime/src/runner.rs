//! The formats in which MLIR's runner utilities print, so that its integration tests read the same
//! on both of Kerf's engines.

/// A part of a printed memref.
pub enum Piece<'a> {
    /// Brackets, commas and spaces.
    Text(&'a str),
    /// The element at this index.
    Element(&'a [i64]),
}

/// A float as C's `%g` prints it.
pub fn float(value: f64) -> String {
    const DIGITS: i32 = 6;
    if !value.is_finite() {
        let sign = if value.is_sign_negative() { "-" } else { "" };
        return format!("{sign}{}", if value.is_nan() { "nan" } else { "inf" });
    }
    let trimmed = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    let scientific = format!("{value:.*e}", DIGITS as usize - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse().unwrap_or(0) {
        exponent @ -4..DIGITS => trimmed(&format!("{value:.*}", (DIGITS - 1 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trimmed(mantissa)),
    }
}

/// Whether `verifyMemRef` takes a float of so many bits for the one that it expects.
pub fn is_close(found: f64, expected: f64, bits: u32) -> bool {
    let tolerance = match bits {
        32 => 1e-6,
        64 => 1e-12,
        _ => return found == expected,
    };
    expected.is_finite() && (found - expected).abs() <= tolerance * expected.abs()
}

/// The line that describes a memref, up to its data.
pub fn header(
    is_ranked: bool,
    address: u64,
    offset: i64,
    sizes: &[i64],
    strides: &[i64],
) -> String {
    let (kind, rank) = (if is_ranked { "Memref" } else { "Unranked Memref" }, sizes.len());
    format!(
        "{kind} base@ = {address:#x} rank = {rank} offset = {offset} sizes = {sizes:?} \
         strides = {strides:?}"
    )
}

/// Gives the pieces that follow the header of a memref with these sizes, in order.
pub fn data(sizes: &[i64], visit: &mut dyn FnMut(Piece<'_>)) {
    visit(Piece::Text(" data = \n"));
    match sizes {
        [] => [Piece::Text("["), Piece::Element(&[]), Piece::Text("]")]
            .into_iter()
            .for_each(&mut *visit),
        _ => rows(sizes, &mut Vec::new(), visit),
    }
    visit(Piece::Text("\n"));
}

fn rows(sizes: &[i64], index: &mut Vec<i64>, visit: &mut dyn FnMut(Piece<'_>)) {
    let depth = index.len();
    let Some(&size) = sizes.get(depth) else {
        return visit(Piece::Element(index));
    };
    let line_end = if depth + 1 < sizes.len() { "\n" } else { "" };
    let separator = format!(", {line_end}{}", " ".repeat(depth + 1));
    for row in 0..size {
        visit(Piece::Text(if row == 0 { "[" } else { &separator }));
        index.push(row);
        rows(sizes, index, visit);
        index.pop();
    }
    visit(Piece::Text(if size > 0 { "]" } else { "[]" }));
}

#[cfg(test)]
mod tests {
    #[test]
    fn floats_have_six_digits_and_no_trailing_zeros() {
        let values = [0.0, -0.0, 1.5, 100000.0, 999999.5, 1e-4, 1.234567e-5, -1e100, f64::INFINITY];
        let expected =
            ["0", "-0", "1.5", "100000", "1e+06", "0.0001", "1.23457e-05", "-1e+100", "inf"];
        assert_eq!(values.map(super::float), expected);
    }
}
