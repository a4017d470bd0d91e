//! `--split-input-file`.

use std::ops::Range;

/// The parts between markers, and the offsets of what only nearly is one.
///
/// As in `mlir-opt`, a marker may lie anywhere in a line; and one that lacks its last two bytes,
/// is followed by `0` or ends the file is a near miss.
pub(super) fn parts(text: &[u8], marker: &[u8]) -> (Vec<Range<usize>>, Vec<usize>) {
    let stem = if marker.len() > 2 { &marker[..marker.len() - 2] } else { marker };
    let (mut parts, mut near_misses, mut start) = (Vec::new(), Vec::new(), 0);
    for at in memchr::memmem::find_iter(text, stem) {
        if at < start {
            continue;
        }
        match text[at..].strip_prefix(marker) {
            Some([next, ..]) if *next != b'0' => {
                parts.push(start..at);
                start = at + marker.len();
            }
            _ => near_misses.push(at + stem.len()),
        }
    }
    parts.push(start..text.len());
    (parts, near_misses)
}

#[cfg(test)]
mod tests {
    #[test]
    fn near_misses_do_not_split() {
        let text = b"a\n// -----\nb\n// ----\n// -----\n// -----";
        assert_eq!(super::parts(text, b"// -----"), (vec![0..2, 10..21, 29..38], vec![19, 36]));
    }
}
