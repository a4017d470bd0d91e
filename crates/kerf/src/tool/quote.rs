//! Keeps the user's text from being taken for anything else.

use std::ffi::OsStr;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;

pub(crate) use kerf_ir::one_line;

/// One line that a shell reads as exactly these words.
pub(crate) fn command<W: AsRef<OsStr>>(words: impl IntoIterator<Item = W>) -> String {
    words.into_iter().map(|word| shell_word(word.as_ref())).collect::<Vec<_>>().join(" ")
}

fn shell_word(word: &OsStr) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_./=,:+@".contains(c);
    match word.to_str().filter(|text| !text.contains(char::is_control)) {
        Some(text) if !text.is_empty() && text.chars().all(is_plain) => text.to_owned(),
        Some(text) => format!("'{}'", text.replace('\'', r"'\''")),
        None => {
            let escaped = word.as_bytes().iter().fold(String::new(), |mut text, &byte| {
                let _ = match is_plain(byte.into()) {
                    true => text.write_char(byte.into()),
                    false => write!(text, "\\{byte:03o}"),
                };
                text
            });
            format!("\"$(printf -- '{escaped}')\"")
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_shell_reads_back_the_words() {
        let words = ["--a=b,c", "", "it's $(x) `y` *", "-two\nlines 100%s\\n", "é\u{1b}[0m"];
        let line = format!("printf '<%s>' {}", super::command(words));
        assert!(!line.contains(char::is_control));
        let output = std::process::Command::new("sh").args(["-c", &line]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("<{}>", words.join("><")));
    }
}
