//! What holds for every editor, through the journal, in every encoding.

use std::fs;

use clearway_core::settings::Target;
use clearway_edit::values::{Format, KeyEdit, Lines};
use clearway_edit::yaml::{Assignment, Field};
use clearway_edit::{Edit, EditKind, Journal, LastLine, Origin, Plan, UndoScope};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

/// An edit, and a file for it: a start, parts of which any may be there, and an end.
type Sample = (EditKind, &'static str, &'static [&'static str], &'static str);

fn samples() -> Vec<Sample> {
    let set = |format, key: &[&str]| EditKind::Values {
        format,
        values: vec![KeyEdit::set(key, "http://new:1")],
    };
    let lines = |lines, key| set(Format::Lines(lines), key);
    let script: &[&str] = &["# прокси\n", "\n", "export http_proxy=old\n", "if x; then\n  y\nfi\n"];
    let yaml: &[&str] =
        &["# 代理\n", "a: &a [1, 2]\nb: *a\n", "proxy: 'old'  # why\n", "c: |\n  proxy: text\n"];
    let json: &[&str] =
        &["  \"a\": [1, {}],\n", "  \"proxy\": \"old\",\n", "\n", "\t\"é\": null,\n"];
    let assignment = Assignment {
        field: Field { within: Vec::new(), key: "proxy".into() },
        value: "http://new:1".into(),
        replacing: None,
    };
    vec![
        (EditKind::Generate { text: "ours\n".into() }, "", script, ""),
        (EditKind::Include { text: "ours\n".into() }, "", script, ""),
        (
            EditKind::LastLine(LastLine {
                text: ". ours".into(),
                marker: "ours".into(),
                overridden_by: "_proxy".into(),
            }),
            "",
            script,
            "",
        ),
        (EditKind::Yaml { assignments: vec![assignment] }, "kind: Config\n", yaml, ""),
        (set(Format::Yaml, &["proxy"]), "", yaml, ""),
        (set(Format::Json, &["proxy"]), "{\n", json, "  \"z\": 1\n}\n"),
        (set(Format::Jsonc, &["proxy"]), "// mine\n{\n", json, "}\n"),
        (
            set(Format::Toml, &["http", "proxy"]),
            "",
            &["# ü\n", "[net]\nretry = 1\n", "[http]\nproxy = 'old' # why\n", "[[x]]\n"],
            "",
        ),
        (
            lines(Lines::Git, &["http", "proxy"]),
            "",
            &[
                "; ü\n",
                "[HTTP]\n\tProxy = old\n",
                "[alias]\n l = a \\\n b\n",
                "[http] proxy=\"older\"\n",
            ],
            "",
        ),
        (
            lines(Lines::Npmrc, &["proxy"]),
            "",
            &["; ü\n", "proxy = old\n", "\n", "proxy=older\n", "[x]\nproxy=other\n"],
            "",
        ),
        (
            lines(Lines::Pip, &["global", "proxy"]),
            "",
            &["# ü\n", "[install]\nx =\n  a\n", "[global]\nproxy: old\n", "\n"],
            "",
        ),
        (
            lines(Lines::Properties, &["a.b"]),
            "",
            &["! ü\n", "a.b : old\n", "c=d\\\n  e\n", "\n"],
            "",
        ),
        (lines(Lines::Env, &["http_proxy"]), "", script, ""),
        (
            lines(Lines::Kde, &["Proxy Settings", "httpProxy"]),
            "",
            &["# ü\n", "x=1\n", "[Proxy Settings]\nhttpProxy=old 1\n", "[Other]\n"],
            "",
        ),
        (lines(Lines::Gsettings, &["a b"]), "", &["a a 1\n", "a b 'old'\n"], ""),
        (
            EditKind::Values {
                format: Format::Lines(Lines::Apt),
                values: vec![KeyEdit::unset(&["acquire::http::proxy"])],
            },
            "",
            &[
                "// ü\n",
                "Acquire::http::Proxy \"old\";\n",
                "A::B \"c\";\n",
                "Acquire { http::Proxy \"old\" };\n",
            ],
            "",
        ),
        (
            set(Format::Maven, &["proxies", "p", "host"]),
            "<settings>\n",
            &["  <!-- ü -->\n", "  <mirrors/>\n"],
            "  <proxies><proxy><id>p</id></proxy></proxies>\n</settings>\n",
        ),
    ]
}

fn cases() -> impl Strategy<Value = (EditKind, Vec<u8>)> {
    let text = |(action, start, parts, end): Sample| {
        subsequence(parts, 0..=parts.len())
            .prop_map(move |parts| (action.clone(), [start, &parts.concat(), end].concat()))
    };
    (select(samples()).prop_flat_map(text), any::<[bool; 2]>(), 0..5).prop_map(
        |((action, text), [is_crlf, is_cut], encoding)| {
            let text = if is_cut { text.trim_end_matches('\n') } else { &text }
                .replace('\n', if is_crlf { "\r\n" } else { "\n" });
            let marked = format!("\u{feff}{text}");
            let bytes = match encoding {
                0 => text.into_bytes(),
                1 => marked.into_bytes(),
                2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
                3 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
                // A Windows-1252 letter in a comment.
                _ => text.split('ü').map(str::as_bytes).collect::<Vec<_>>().join(&0xfc),
            };
            (action, bytes)
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn applying_twice_equals_once_and_undo_restores_the_bytes((action, bytes) in cases()) {
        let home = tempfile::tempdir().unwrap();
        let (file, journal) = (home.path().join("my settings"), Journal::open(home.path()).unwrap());
        fs::write(&file, &bytes).unwrap();
        let plan = Plan::new("Change", Target::Git, vec![Edit::new(&file, action)]);
        let shown = journal.preview(&plan).unwrap().files;
        let change = journal.apply(&plan, Origin::User).unwrap();
        let once = fs::read(&file).unwrap();
        prop_assert_eq!((change.is_some(), !shown.is_empty()), (once != bytes, once != bytes));
        prop_assert!(journal.apply(&plan, Origin::User).unwrap().is_none());
        prop_assert_eq!(fs::read(&file).unwrap(), once);
        journal.undo(&UndoScope::All).unwrap();
        prop_assert_eq!(fs::read(&file).unwrap(), bytes);
    }
}
