//! Pieces of messages that several crates write.

/// Such as `1 op` or `3 ops`.
#[doc(hidden)]
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The user's text as one line that a terminal or a CI log only shows.
#[doc(hidden)]
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for c in text.chars() {
        match c.is_control() && c != '\t' {
            true => line.extend(c.escape_default()),
            false => line.push(c),
        }
    }
    line
}
