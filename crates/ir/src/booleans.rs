//! Hexadecimal constants of `i1`. Later versions of MLIR write a byte for each element, where this
//! one reads a bit. The number of digits tells which it is.

use memchr::memmem;

use crate::Diagnostic;

const START: &[u8] = b"dense<\"0x";

/// Whether MLIR may have stumbled over such a constant.
pub(crate) fn may_explain(error: &Diagnostic) -> bool {
    error.message().starts_with("elements hex data size is invalid")
        && error.message().ends_with("xi1>'")
}

/// Turns bytes into bits, and fills up with spaces so that all else keeps its place.
pub(crate) fn pack(text: &mut [u8]) {
    let starts: Vec<_> = memmem::find_iter(text, START).map(|at| at + START.len()).collect();
    for start in starts {
        let digits = text[start..].iter().take_while(|it| it.is_ascii_hexdigit()).count();
        let end = start + digits;
        if digits > 2
            && element_count(&text[end..]).and_then(|it| it.checked_mul(2)) == Some(digits)
        {
            let byte = |eight: &[u8]| {
                eight.chunks(2).rev().fold(0u8, |bits, pair| bits << 1 | u8::from(pair != b"00"))
            };
            let packed: String =
                text[start..end].chunks(16).map(|it| format!("{:02X}", byte(it))).collect();
            text[start..=end].fill(b' ');
            text[start..][..=packed.len()].copy_from_slice(format!("{packed}\"").as_bytes());
        }
    }
}

/// Reads what follows the digits, such as `"> : tensor<2x3xi1>`.
fn element_count(rest: &[u8]) -> Option<usize> {
    let rest = rest.strip_prefix(b"\">")?.trim_ascii_start().strip_prefix(b":")?.trim_ascii_start();
    let shape = rest.strip_prefix(b"tensor<").or_else(|| rest.strip_prefix(b"vector<"))?;
    let length = shape.iter().take_while(|it| it.is_ascii_alphanumeric()).count();
    let extents = std::str::from_utf8(&shape[..length]).ok()?.strip_suffix("xi1")?.split('x');
    extents.into_iter().try_fold(1usize, |count, extent| count.checked_mul(extent.parse().ok()?))
}
