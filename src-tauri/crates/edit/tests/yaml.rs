//! Layouts that Go reads and YAML 1.2 forbids. The lab compares generated ones with kubectl.

#![cfg(test)]

use clearway_edit::yaml::{self, Assignment, Document, Field, PathSegment};
use proptest::prelude::*;
use proptest::sample::select;

fn set_b_in_a(text: &str) -> Option<String> {
    let field = Field { within: vec![PathSegment::Key("a".into())], key: "b".into() };
    yaml::apply(text, &[Assignment { field, value: "new".into(), replacing: None }]).ok()
}

#[test]
fn a_value_is_read_and_replaced_in_place() {
    for (layout, old, value) in [
        ("a: {\n  b: _\n}\n", "old", "old"),
        ("a: {\nb:\n_,\n\tc: [\n]}\n", "one\ntwo", "one two"),
        ("a:\n  b:\t_\t# é\n", "old", "old"),
        ("a:\n  b: _\n", "\"one\ntwo\"", "one two"),
        ("a:\n  c: 'C:\\'\n  b: _", r#""it\'s \\'""#, r"it's \'"),
        ("c: [fe80::, d:]\na: {b: _}", "fe80::", "fe80::"),
        ("a:\n  b: &x !!str # é\n    _\n", "old", "old"),
        ("a:\n  b: _", "|\n    old", "old"),
    ] {
        let text = layout.replace('_', old);
        let document = Document::parse(&text).unwrap();
        assert_eq!(
            document.root().unwrap().get("a").unwrap().get("b").unwrap().text(),
            Some(value)
        );
        let new = if old.starts_with('"') { "\"new\"" } else { "new" };
        assert_eq!(set_b_in_a(&text), Some(layout.replace('_', new)));
    }
}

#[test]
fn a_new_key_adds_no_line_end_to_a_block_scalar() {
    for block in ["|\n    text", "|+\n    text\n\n"] {
        let edited = set_b_in_a(&format!("a:\n  c: {block}"));
        assert_eq!(edited, Some(format!("a:\n  b: new\n  c: {block}")));
    }
}

#[test]
fn an_error_has_its_line() {
    for (text, line) in
        [("a: 1\nb: 'c\n\nd", 2), ("a: [b:, c:]\n\u{7}", 2), ("a:\n- *b", 2), ("\n&a [*a]", 2)]
    {
        assert_eq!(Document::parse(text).err().unwrap().line, Some(line), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_text_panics_and_an_edit_settles_at_once(
        start in select(vec!["", "a:\n  ", "a: {", "a:\n  b: "]),
        parts in prop::collection::vec("[-abé:,?|>&*!#'\"\\\\{}\\[\\] \t\n\r\u{85}\u{feff}]|: |b: ", 0..12),
    ) {
        if let Some(once) = set_b_in_a(&format!("{start}{}", parts.concat())) {
            prop_assert_eq!(set_b_in_a(&once), Some(once));
        }
    }
}
