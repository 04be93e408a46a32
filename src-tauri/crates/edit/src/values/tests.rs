use proptest::prelude::*;
use serde_json::json;

use super::*;

const GIT: Format = Format::Lines(Lines::Git);
const PROXY: &str = "http://127.0.0.1:7429";

/// A file of each format as people have it, with a key that it holds and one that it lacks.
const SAMPLES: [(Format, &str, [&[&str]; 2]); 10] = [
    (
        GIT,
        "# mine\n[HTTP]\n  Proxy = \"old:1\" ; why\n[alias]\n l = log \\\n -1\n",
        [&["http", "proxy"], &["http \"https://a.test\"", "proxy"]],
    ),
    (Format::Lines(Lines::Npmrc), "; mine\nproxy = old:1\n[x]\ny=1", [&["proxy"], &["cafile"]]),
    (
        Format::Lines(Lines::Pip),
        "# mine\n[global]\nproxy: old:1\nfind_links =\n  a\n  b\n",
        [&["global", "proxy"], &["global", "cert"]],
    ),
    (Format::Lines(Lines::Properties), "# mine\na.b : old\\:1\nlist=a,\\\n  b", [&["a.b"], &["c"]]),
    (Format::Lines(Lines::Env), "# mine\nexport a='old:1'\nif x; then y; fi\n", [&["a"], &["b"]]),
    (
        Format::Toml,
        "[http]\n# mine\nproxy = 'old:1' # why\n[[x]]\ny = 1\n",
        [&["http", "proxy"], &["net", "z"]],
    ),
    (
        Format::Jsonc,
        "{\n\t// mine\n\t\"http.proxy\": \"old:1\",\n}\n",
        [&["http.proxy"], &["a", "b"]],
    ),
    (Format::Yaml, "# mine\nenv:\n  a: old:1 # why\nlist:\n- 1\n", [&["env", "a"], &["x", "y"]]),
    (Format::Yaml, "# mine\nenv: {a: 'old:1'}\nnone:\n", [&["env", "a"], &["none", "y"]]),
    (
        Format::Maven,
        "<settings>\n  <!-- mine -->\n  <proxies>\n    <proxy>\n      <host>old:1</host>\n    </proxy>\n  </proxies>\n</settings>\n",
        [&["proxies", "default", "host"], &["proxies", "default", "active"]],
    ),
];

fn applied(format: Format, text: &str, value: KeyEdit) -> String {
    format.apply(text, &[value]).unwrap()
}

#[test]
fn a_key_is_set_and_taken_out_with_comments_and_line_ends_kept() {
    for (format, sample, [held, lacking]) in SAMPLES {
        for text in [sample.to_owned(), sample.replace('\n', "\r\n")] {
            assert_eq!(lookup(&format.read(&text).unwrap(), held).unwrap(), "old:1", "{text}");
            for value in
                [KeyEdit::set(held, PROXY), KeyEdit::set(lacking, PROXY), KeyEdit::unset(held)]
            {
                let edited = applied(format, &text, value.clone());
                assert_eq!(
                    lookup(&format.read(&edited).unwrap(), &value.key),
                    value.value.as_ref()
                );
                assert!(edited.contains("mine"), "{edited}");
                assert_eq!(
                    edited.matches('\n').count() == edited.matches("\r\n").count(),
                    text.contains('\r')
                );
                assert_eq!(applied(format, &edited, value.clone()), edited);
                let (reverted, _) = format.revert(&text, &edited, &[value]).unwrap();
                assert_eq!(
                    without_empty(format.read(&reverted).unwrap()),
                    without_empty(format.read(&text).unwrap())
                );
            }
        }
    }
}

#[test]
fn a_section_that_was_made_for_our_key_goes_with_it() {
    let cases = [
        (GIT, "[user]\n\tname = A\n"),
        (Format::Toml, "a = 1\n"),
        (Format::Yaml, "a: 1\n"),
        (Format::Json, "{\n  \"a\": 1\n}\n"),
    ];
    for (format, text) in cases {
        let values = [KeyEdit::set(&["http", "proxy"], PROXY)];
        let edited = format.apply(text, &values).unwrap();
        assert_eq!(format.revert(text, &edited, &values).unwrap().0, text);
    }
}

#[test]
fn a_line_comes_back_as_it_was_written_and_where_it_was() {
    let (env, values) = (Format::Lines(Lines::Env), [KeyEdit::unset(&["a"])]);
    let before = "#START\nexport a='p&$x' # why\n#END\na=1 b=2\n";
    assert_eq!(env.apply(before, &values).unwrap(), "#START\n#END\na=1 b=2\n");
    let (reverted, _) = env.revert(before, "c=3\n#START\n#END\na=1 b=2\n", &values).unwrap();
    assert_eq!(reverted, format!("c=3\n{before}"));
}

#[test]
fn a_value_that_someone_has_replaced_stays_and_is_named() {
    let values = [KeyEdit::set(&["http", "proxy"], PROXY)];
    let theirs = "[http]\n\tproxy = theirs:1\n";
    assert_eq!(
        GIT.revert("", theirs, &values).unwrap(),
        (theirs.into(), vec!["`http.proxy`".into()])
    );
}

#[test]
fn our_list_item_goes_first_and_leaves_the_others_as_they_are() {
    let item = |script: &str| KeyEdit::set(&["provision", "#ours"], json!({ "script": script }));
    let theirs = "provision:\n  - mode: system\n    script: |\n      echo hi\nmounts: []\n";
    let first = applied(Format::Yaml, theirs, item("#ours\n1"));
    let second = applied(Format::Yaml, &first, item("#ours\n2"));
    assert_eq!(second, theirs.replacen('\n', "\n  - {\"script\":\"#ours\\n2\"}\n", 1));
    assert_eq!(applied(Format::Yaml, &second, KeyEdit::unset(&["provision", "#ours"])), theirs);
    assert_eq!(
        applied(Format::Yaml, "", item("#ours")),
        "provision:\n  - {\"script\":\"#ours\"}\n"
    );
}

#[test]
fn a_maven_proxy_goes_into_any_shape_of_settings() {
    let values = [KeyEdit::set(&["proxies", "ours"], json!({ "id": "ours", "host": "a&b" }))];
    for text in ["", "<settings/>", "<settings xmlns='x'><proxies></proxies></settings>"] {
        let edited = Format::Maven.apply(text, &values).unwrap();
        assert!(edited.contains("<host>a&amp;b</host>"), "{edited}");
    }
    let text = "<settings>\n  <offline>true</offline>\n</settings>\n";
    let edited = Format::Maven.apply(text, &values).unwrap();
    assert_eq!(Format::Maven.revert(text, &edited, &values).unwrap().0, text);
}

#[test]
fn a_file_that_does_not_parse_gives_its_line() {
    let broken = [
        (GIT, "[a]\n[b\n"),
        (GIT, "[a]\nb = \"c\n"),
        (Format::Lines(Lines::Pip), "[a]\nb\n"),
        (Format::Toml, "a = 1\nb = \n"),
        (Format::Json, "{\n// no\n}"),
        (Format::Jsonc, "{\n\"a\" 1}"),
        (Format::Yaml, "a: 1\nb: c: d\n"),
        (Format::Maven, "<settings>\n</proxies>"),
    ];
    for (format, text) in broken {
        let problem = format.apply(text, &[KeyEdit::set(&["a", "b"], "c")]).unwrap_err();
        assert_eq!(problem.line, Some(2), "{format:?}: {problem}");
    }
}

proptest! {
    #[test]
    fn any_text_is_stored_as_text_or_refused(value in "[ -~é\n]{0,12}", sample in 0..SAMPLES.len()) {
        let (format, text, [held, _]) = SAMPLES[sample];
        if let Ok(edited) = format.apply(text, &[KeyEdit::set(held, value.clone())]) {
            let wanted = with(format.read(text).unwrap(), &KeyEdit::unset(held).key, Some(&value.into()));
            prop_assert_eq!(format.read(&edited).unwrap(), wanted);
        }
    }

    #[test]
    fn no_file_makes_an_editor_panic(text in "[\\[\\]a=:\"'#;\\\\ é\r\n<>/{}-]{0,24}", sample in 0..SAMPLES.len()) {
        let (format, _, [held, _]) = SAMPLES[sample];
        for value in [KeyEdit::set(held, "b"), KeyEdit::unset(&["a"])] {
            let _ = format.apply(&text, &[value]);
        }
    }
}

#[test]
#[cfg(unix)]
fn a_real_shell_still_runs_a_script_without_the_variable() {
    let (env, values) = (Format::Lines(Lines::Env), [KeyEdit::unset(&["a"])]);
    for code in [
        "export a=1",
        "if true; then # why\n  export a=1\nfi",
        "if false;then\n  :\nelse\n# why\n\na=1\na=2\nfi",
        "for n in 1; do\n\ta=1\ndone",
        "f() {\n  a=1\n}\nf",
        "false &&\n  a=1",
    ] {
        let script = env.apply(&format!("{code}\nb=2\necho \"a=$a b=$b\"\n"), &values).unwrap();
        let mut shell = std::process::Command::new("/bin/sh");
        let output = shell.env_clear().args(["-c", &script]).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), "a= b=2\n", "{script}");
    }
}

#[test]
fn a_yaml_mapping_in_brackets_keeps_its_numbers_and_merged_keys() {
    let text = "base: &base {debug: true}\ndocker: {<<: *base, mtu: 1400, v: 1.10, id: '7'}\n";
    let edited = applied(Format::Yaml, text, KeyEdit::set(&["docker", "bip"], "a"));
    let written = edited.split_once("docker: ").unwrap().1;
    assert_eq!(
        serde_json::from_str::<Json>(written).unwrap(),
        json!({ "debug": true, "mtu": 1400, "v": "1.10", "id": "7", "bip": "a" })
    );
}

#[test]
fn a_section_whose_name_starts_with_a_hash_hides_no_other() {
    let pip = Format::Lines(Lines::Pip);
    let text = "[global]\nproxy = old\n[#off]\nproxy = off\n[install]\n";
    let expected =
        json!({ "global": { "proxy": "old" }, "#off": { "proxy": "off" }, "install": {} });
    assert_eq!(pip.read(text), Ok(expected));
    let edited = pip.apply(text, &[KeyEdit::set(&["global", "proxy"], "new")]);
    assert_eq!(edited, Ok(text.replace("old", "new")));
}
