//! Past each limit on a file in `docs/limits.md` comes a refusal that names it, within a cap on memory.

use clearway_tests::Network::Home;
use clearway_tests::{KUBECONFIG, SETTINGS};

use crate::story::at;

const CAPPED: &str = "prlimit --data=400000000 clearway";

#[test]
fn each_input_is_refused_past_its_limit() {
    let lab = at(Home);
    let laptop = lab.laptop();
    let nested = |open: &str, close: &str| open.repeat(50_000) + &close.repeat(50_000);
    let laughs: String =
        (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1)).collect();
    let laughs = format!("a0: &a0 [x]\n{laughs}");
    let copies = format!("a: &a {}\nb: [{}]\n", "x".repeat(1 << 20), "*a, ".repeat(5000));
    let entries: String = (0..2001).map(|n| format!("'h{n}.test', ")).collect();
    let long_entries: String = (0..1900).map(|n| format!("'{n:060}.test', ")).collect();
    let (vscode, maven) = (".config/Code/User/settings.json", ".m2/settings.xml");
    let cases = [
        (SETTINGS, "# comment\n".repeat(200_000), "apply --yes", "larger than 1 MiB"),
        (SETTINGS, format!("a = {}", nested("[", "]")), "apply --yes", "recurs"),
        (SETTINGS, format!("[[profile]]\nname = 'a'\nproxy = 'direct'\nbypass = [{entries}]"), "apply --yes", "2000 bypass entries"),
        (SETTINGS, format!("[[profile]]\nname = 'a'\nproxy = 'direct'\nbypass = [{long_entries}]"), "apply --yes", "96 KiB"),
        (KUBECONFIG, "#\n".repeat(17 << 20), "kube list", "larger than 32 MiB"),
        (KUBECONFIG, laughs.clone(), "kube list", "aliases included"),
        (KUBECONFIG, copies, "kube list", "aliases included"),
        (KUBECONFIG, "- ".repeat(50_000), "kube list", "100 levels"),
        ("pod.yaml", laughs, "lint pod.yaml", "aliases included"),
        (".gitconfig", "# comment\n".repeat(300_000), "tools on git --yes", "larger than 2 MiB"),
        (vscode, format!("{{\"a\": {}}}", nested("[", "]")), "tools on vscode --yes", "nesting"),
        (maven, nested("<a>", "</a>"), "tools on maven --yes", "100 levels"),
        ("a.pac", "//\n".repeat(3 << 20), "pac a.pac https://a.test/", "8 MiB"),
        ("a.pac", "function FindProxyForURL() { for (var all = [];;) all.push('x'.repeat(1 << 20) + all.length); }".to_owned(), "pac a.pac https://a.test/", "a.pac"),
        ("a.pac", "function FindProxyForURL() { return FindProxyForURL() + 1; }".to_owned(), "pac a.pac https://a.test/", "stack"),
    ];
    for (file, text, command, refusal) in cases {
        laptop.write(file, &text);
        let output = laptop.run(&format!("{CAPPED} {command}")).says(refusal);
        assert!(matches!(output.code, Some(1 | 2)), "{output}");
        laptop.run(&format!("rm {file}")).succeeds();
    }
    laptop
        .run(&format!("KUBECONFIG=/dev/zero {CAPPED} kube list"))
        .exits_with(2)
        .says("not a regular file");
    laptop
        .run(&format!("ln -s loop loop && KUBECONFIG=loop {CAPPED} kube list"))
        .exits_with(2)
        .says("symbolic links");
}
