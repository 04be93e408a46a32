//! apt.conf, whose statements end at a `;` or a brace, and not with their line.

use std::ops::Range;

use clearway_core::Problem;

use super::Statement;

/// Each key repeats the names of the braces around it, so without a limit the cost would be quadratic.
const MAX_SCOPE: usize = 256;
const ENDS: [char; 3] = [';', '{', '}'];

/// Every `name "value";`, under its full name. The items of a list have none, and are passed over.
pub(super) fn statements(text: &str) -> Result<Vec<Statement>, Problem> {
    let (mut statements, mut words) = (Vec::new(), Vec::<Range<usize>>::new());
    let (mut scope, mut outer_lengths) = (String::new(), Vec::new());
    let mut at = 0;
    while let Some(token) = next_token(text, at)? {
        at = token.end;
        let end = &text[token.clone()];
        if !end.starts_with(ENDS) {
            words.push(token);
            continue;
        }
        let unquoted = |word: &Range<usize>| text[word.clone()].replace('"', "");
        let name = words.first().map(unquoted).unwrap_or_default().to_lowercase();
        match (end, &words[..]) {
            ("{", _) => {
                outer_lengths.push(scope.len());
                scope += &format!("{name}::");
                if scope.len() > MAX_SCOPE {
                    let why = format!("these braces make a name of over {MAX_SCOPE} bytes");
                    return Err(Problem::new(why).at_offset(text, token.start));
                }
            }
            (_, [first, value]) => statements.push(Statement {
                section: None,
                key: Some(format!("{scope}{name}")),
                value: unquoted(value),
                whole: first.start..if end == ";" { token.end } else { value.end },
                value_range: value.clone(),
            }),
            _ => {}
        }
        if end == "}" {
            scope.truncate(outer_lengths.pop().unwrap_or(0));
        }
        words.clear();
    }
    Ok(statements)
}

/// A word, or one of [`ENDS`]. `#include` and `#clear` count as comments.
fn next_token(text: &str, from: usize) -> Result<Option<Range<usize>>, Problem> {
    let mut rest = text[from..].trim_start();
    while let Some((opening, closing)) = comment_marks(rest) {
        rest =
            rest[opening.len()..].split_once(closing).map_or("", |(_, after)| after).trim_start();
    }
    let start = text.len() - rest.len();
    if rest.starts_with(ENDS) {
        return Ok(Some(start..start + 1));
    }
    let mut is_quoted = false;
    let ends_the_word = |&(at, c): &(usize, char)| {
        is_quoted ^= c == '"';
        let is_break =
            c.is_whitespace() || ENDS.contains(&c) || comment_marks(&rest[at..]).is_some();
        c == '\n' || is_break && !is_quoted
    };
    let length = rest.char_indices().find(ends_the_word).map_or(rest.len(), |(at, _)| at);
    if is_quoted {
        Err(Problem::new("this quote is not closed").at_offset(text, start))
    } else {
        Ok((length > 0).then_some(start..start + length))
    }
}

/// What opens and closes the comment that `text` starts with, if it does.
fn comment_marks(text: &str) -> Option<(&'static str, &'static str)> {
    [("#", "\n"), ("//", "\n"), ("/*", "*/")].into_iter().find(|(mark, _)| text.starts_with(mark))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::values::{Format, KeyEdit, Lines};

    const APT: Format = Format::Lines(Lines::Apt);
    const PROXY: &str = "acquire::http::proxy";

    #[test]
    fn a_proxy_is_taken_out_of_any_braces_and_comes_back() {
        for (text, without) in [
            ("Acquire::http { Proxy \"old\"; };\n", "Acquire::http {  };\n"),
            ("Acquire{http::Proxy old}\n", "Acquire{}\n"),
            ("Acquire {\n http {\n  Proxy\n   \"old\";\n };\n};", "Acquire {\n http {\n };\n};"),
            ("A { B \"}\"; }; acquire::HTTP::proxy \"old\"; # why\n", "A { B \"}\"; };  # why\n"),
        ] {
            let (meaning, values) = (APT.read(text).unwrap(), [KeyEdit::unset(&[PROXY])]);
            assert_eq!(meaning[PROXY], "old", "{text}");
            assert_eq!(APT.apply(text, &values).unwrap(), without);
            for users_edit in ["", "Z { Y \"1\"; };\n"] {
                let (reverted, _) =
                    APT.revert(text, &format!("{users_edit}{without}"), &values).unwrap();
                assert_eq!(APT.read(&reverted), APT.read(&format!("{users_edit}{text}")));
            }
        }
    }

    #[test]
    fn comments_and_lists_set_nothing() {
        let text = "/*/\nA::B \"1\";\n*/ // C \"2\";\n# D \"3\";\nE { \"4\"; \"5\"; };\nF \"//6\";";
        assert_eq!(APT.read(text).unwrap(), json!({ "f": "//6" }));
    }

    #[test]
    fn an_open_quote_and_endless_braces_are_refused() {
        assert_eq!(APT.read("A \"1\";\nB \"2;\nC \"3;\n").unwrap_err().line, Some(2));
        assert!(APT.read(&"A {".repeat(1000)).unwrap_err().to_string().contains("256 bytes"));
    }
}
