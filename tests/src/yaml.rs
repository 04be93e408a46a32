//! Writes a document in a random layout, out of the many that Go's YAML reader takes.

use serde_json::Value;

use crate::Dice;

/// A text, and the bytes in it of each string value.
#[derive(Default)]
pub struct Layout {
    pub text: String,
    pub strings: Vec<(String, std::ops::Range<usize>)>,
}

struct Writer<'d> {
    dice: &'d mut Dice,
    layout: Layout,
    line_end: &'static str,
}

impl Layout {
    /// `document` holds only mappings, lists and ASCII strings. Nearly every layout is valid; ask Go which.
    pub fn of(document: &Value, dice: &mut Dice) -> Self {
        let line_end = if dice.below(4) == 0 { "\r\n" } else { "\n" };
        let mut writer = Writer { dice, layout: Self::default(), line_end };
        writer.any(&["", "", "---\n", "%YAML 1.1\n--- # 設定\n", "# 設定\n\n"]);
        if writer.one_in(8) {
            writer.flow(document, 0)
        } else {
            writer.block(document, 0)
        }
        writer.any(&["", "\n", "\n", "\n...\n", "\n---\nlater: [\n"]);
        writer.layout
    }
}

impl Writer<'_> {
    fn block(&mut self, collection: &Value, indent: usize) {
        let items = collection.as_array().into_iter().flatten().map(|item| (None, item));
        let entries = collection.as_object().into_iter().flatten();
        for (index, (key, value)) in
            items.chain(entries.map(|(key, value)| (Some(key), value))).enumerate()
        {
            if index > 0 {
                self.new_line(indent);
            }
            match key {
                None => self.put("-"),
                Some(key) if self.one_in(20) => {
                    self.put(&format!("? {key}"));
                    self.new_line(indent);
                    self.put(": ");
                }
                Some(key) => {
                    self.key(key);
                    self.any(&[":", ":", ":", " :", "\t:"]);
                }
            }
            self.block_value(value, indent, key.is_some());
        }
    }

    fn block_value(&mut self, value: &Value, indent: usize, has_key: bool) {
        if let Value::String(text) = value {
            self.put(" ");
            self.string(text, indent, false);
        } else if self.one_in(3) {
            self.put(" ");
            self.flow(value, indent);
        } else if has_key || self.one_in(4) {
            self.any(&["", "", "", " &block"]);
            let least = usize::from(!(has_key && value.is_array()));
            let indent = indent + least + self.below(3);
            self.new_line(indent);
            self.block(value, indent);
        } else {
            self.put(" ");
            self.block(value, indent + 2);
        }
    }

    fn flow(&mut self, value: &Value, indent: usize) {
        if let Value::String(text) = value {
            return self.string(text, indent, true);
        }
        self.any(&["", "", "", "&flow "]);
        self.put(if value.is_array() { "[" } else { "{" });
        let items = value.as_array().into_iter().flatten().map(|item| (None, item));
        let entries = value.as_object().into_iter().flatten();
        for (index, (key, value)) in
            items.chain(entries.map(|(key, value)| (Some(key), value))).enumerate()
        {
            self.put(if index > 0 { "," } else { "" });
            self.gap(indent);
            if let Some(key) = key {
                self.key(key);
                self.any(&[": ", ":\t", ":\n"]);
            }
            self.flow(value, indent);
        }
        self.any(&["", "", ","]);
        self.gap(indent);
        self.put(if value.is_array() { "]" } else { "}" });
    }

    fn key(&mut self, key: &str) {
        self.any(&[
            key,
            key,
            key,
            &format!("'{key}'"),
            &format!("\"{key}\""),
            &format!("&key {key}"),
        ]);
    }

    fn string(&mut self, text: &str, indent: usize, is_flow: bool) {
        let anywhere = format!("\n{}", " ".repeat(self.below(indent + 3)));
        let inside = format!("\n{}", " ".repeat(indent + 2));
        self.any(&["", "", "", "", "&text ", "!!str ", &format!("&text # it's{inside}")]);
        let (head, tail) = text.split_at(text.len() / 2);
        let escaped = |text: &str| text.replace('\'', "\\'");
        let written = match self.below(7) {
            0 => format!("'{}'", text.replace('\'', "''").replace(' ', &anywhere)),
            1 => format!("\"{}\"", escaped(text).replace(' ', &anywhere)),
            2 if !tail.starts_with(' ') => {
                format!("\"{}\\{anywhere}{}\"", escaped(head), escaped(tail))
            }
            3 if !is_flow => format!(">-{inside}{text}"),
            4 => text.replace(' ', if is_flow { &anywhere } else { &inside }),
            // Before a space, its colon would make it a key.
            _ if text.ends_with(':') && !is_flow => format!("'{text}'"),
            _ => text.to_owned(),
        };
        let start = self.layout.text.len();
        self.put(&written);
        self.layout.strings.push((text.to_owned(), start..self.layout.text.len()));
    }

    /// Inside brackets, indentation means nothing to Go.
    fn gap(&mut self, indent: usize) {
        let new_line = format!("\n{}", " ".repeat(self.below(indent + 3)));
        self.any(&["", " ", "\t", &new_line, &new_line, &format!(" # ] é{new_line}")]);
    }

    fn new_line(&mut self, indent: usize) {
        self.any(&["\n", "\n", "\n", "\n\n", "\n# a: [b\n"]);
        self.put(&" ".repeat(indent));
    }

    fn any(&mut self, choices: &[&str]) {
        let choice = choices[self.below(choices.len())];
        self.put(choice);
    }

    fn put(&mut self, text: &str) {
        self.layout.text += &text.replace('\n', self.line_end);
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    fn below(&mut self, limit: usize) -> usize {
        self.dice.below(limit as u64) as usize
    }
}
