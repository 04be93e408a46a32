//! Block-style YAML in which any text stays text, and a kustomize `patch` is embedded as a block.

use serde_json::Value;

/// People look for these first.
const LEADING_KEYS: [&str; 4] = ["name", "op", "image", "target"];
const NOT_TEXT: [&str; 9] = ["true", "false", "yes", "no", "y", "n", "on", "off", "null"];

pub(super) fn document(value: &Value) -> String {
    lines(value).into_iter().map(|line| line + "\n").collect()
}

pub(super) fn comment(text: &str) -> String {
    format!("# {}\n", text.replace(is_unprintable, " "))
}

fn lines(value: &Value) -> Vec<String> {
    let indented = |value| lines(value).into_iter().map(|line| format!("  {line}"));
    match value {
        Value::Array(items) if !items.is_empty() => {
            let item = |item| {
                let marks = ["- "].into_iter().chain(std::iter::repeat("  "));
                lines(item).into_iter().zip(marks).map(|(line, mark)| format!("{mark}{line}"))
            };
            items.iter().flat_map(item).collect()
        }
        Value::Object(map) if !map.is_empty() => {
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_by_key(|&(key, _)| (!LEADING_KEYS.contains(&key.as_str()), key));
            let mut all = Vec::new();
            for (key, value) in entries {
                match value {
                    _ if !is_block(value) => {
                        all.push(format!("{}: {}", text(key), lines(value).concat()))
                    }
                    _ if key == "patch" => {
                        all.extend([format!("{key}: |")].into_iter().chain(indented(value)))
                    }
                    _ => all.extend([format!("{}:", text(key))].into_iter().chain(indented(value))),
                }
            }
            all
        }
        Value::String(content) => vec![text(content)],
        other => vec![other.to_string()],
    }
}

fn is_block(value: &Value) -> bool {
    value.as_array().is_some_and(|items| !items.is_empty())
        || value.as_object().is_some_and(|map| !map.is_empty())
}

fn text(content: &str) -> String {
    let is_plain = content.starts_with(|c: char| c.is_ascii_alphabetic() || "$/".contains(c))
        && content.chars().all(|c| c.is_ascii_alphanumeric() || "$-_./".contains(c))
        && !NOT_TEXT.contains(&content.to_lowercase().as_str());
    if is_plain {
        return content.to_owned();
    }
    let escaped = content.chars().map(|c| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if is_unprintable(c) => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// YAML 1.1, which Go reads, also ends a line at Unicode's own separators.
fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
