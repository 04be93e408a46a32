//! Reads `NAME=value`. Programs agree on the name but not on the value, so that is returned as written.

/// The name, and all that follows the `=`.
pub fn assignment(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.split_once('=')?;
    let name = name.trim_end();
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    is_name.then_some((name, value))
}

/// Like [`assignment`], for a line of an env file, which may be indented and start with `export`.
pub fn env_assignment(line: &str) -> Option<(&str, &str)> {
    let line = line.trim_start();
    assignment(line.strip_prefix("export ").unwrap_or(line).trim_start())
}

/// A value without its `quotes` and backslashes, up to one of `comments`, and its length as written.
/// `None` if a quote is not closed.
pub fn unquote(text: &str, quotes: &str, comments: &str) -> Option<(String, usize)> {
    let (mut value, mut open, mut end) = (String::new(), None, text.len());
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        match open {
            _ if c == '\\' => {
                value.extend(chars.next().map(|(_, c)| c).filter(|c| !c.is_control()))
            }
            Some(quote) if c == quote => open = None,
            None if quotes.contains(c) => open = Some(c),
            None if comments.contains(c) => {
                end = at;
                break;
            }
            _ => value.push(c),
        }
    }
    open.is_none().then(|| (value.trim_end().to_owned(), text[..end].trim_end().len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_only_what_starts_with_a_name() {
        assert_eq!(env_assignment("  export  A_1 = 'b=c'\r"), Some(("A_1", " 'b=c'\r")));
        assert_eq!(assignment("no-proxy="), Some(("no-proxy", "")));
        for line in ["# A=1", "=1", "1A=1", "alias a=b", "export A"] {
            assert_eq!(env_assignment(line), None, "{line}");
        }
    }

    #[test]
    fn a_value_ends_at_a_comment_outside_quotes() {
        assert_eq!(unquote(r#""a#\"b" # c"#, "\"", "#"), Some(("a#\"b".to_owned(), 7)));
        assert_eq!(unquote("\"a", "\"", "#"), None);
    }
}
