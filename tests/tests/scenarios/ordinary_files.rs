//! Files as Windows and other editors save them give the same result as clean ones.

use clearway_tests::Network::Home;

use crate::story::at;

/// Each is a file's name, its text, and a command whose output rests on it. `FILE` stands for its path.
const FILES: [(&str, &str, &str, &str); 5] = [
    (
        "config.toml",
        "# 設定\n[[profile]]\nname = 'бюро'\nproxy = 'proxy.corp.test:3128'\nbypass = ['.corp.test']\n",
        "CLEARWAY_CONFIG=FILE clearway env --json",
        "proxy.corp.test",
    ),
    (
        "kubeconfig",
        "# 設定\nclusters:\n- name: кластер\n  cluster:\n    server: https://10.0.0.1\n",
        "KUBECONFIG=FILE clearway kube list --json",
        "кластер",
    ),
    (
        "proxy.env",
        "HTTPS_PROXY=http://localhost:3128\n# 設定\nhttps_proxY=http://proxy:3128\n",
        "clearway lint FILE --json",
        "proxy-var-mismatch",
    ),
    (
        "pod.yaml",
        "kind: Pod\napiVersion: v1\nmetadata: {name: a} # 設定\nspec:\n  containers:\n  - name: a\n    env:\n    - name: HTTPS_PROXY\n      value: http://127.0.0.1:3128\n",
        "clearway lint FILE --json",
        "proxy-loopback",
    ),
    (
        "proxy.pac",
        "function FindProxyForURL(url, host) { // 設定\n  return 'PROXY p:1';\n}\n",
        "clearway pac FILE https://a.test/ --json",
        "PROXY p:1",
    ),
];

const SAVINGS: [&str; 6] = [
    "cat",
    r"(printf '\357\273\277'; cat)",
    r"sed 's/$/\r/'",
    "head -c -1",
    r"(printf '\377\376'; sed 's/$/\r/' | iconv -f UTF-8 -t UTF-16LE)",
    r"(printf '\376\377'; iconv -f UTF-8 -t UTF-16BE)",
];

#[test]
fn marks_encodings_line_ends_and_odd_folders_change_nothing() {
    let lab = at(Home);
    let laptop = lab.laptop();
    for (name, text, command, expected) in FILES {
        let result = |folder: &str, saving: &str| {
            let file = format!("\"$HOME/{folder}/{name}\"");
            laptop
                .command(&format!("mkdir -p '{folder}' && {saving} >{file}"))
                .input(text)
                .run()
                .succeeds();
            let output = laptop.run(&command.replace("FILE", &file)).says(expected);
            (output.code, output.stdout.replace(folder, "FOLDER"), output.stderr)
        };
        let clean = result("tidy", "cat");
        for saving in SAVINGS {
            assert_eq!(result("My Documents (工作)", saving), clean, "{name} through {saving}");
        }
    }
}
