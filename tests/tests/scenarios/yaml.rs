//! YAML that kubectl and Helm read is read, and a file with CR line ends is refused.

use clearway_tests::ApiCertificate::WithoutLocalhost;
use clearway_tests::Network::Home;
use clearway_tests::{Dice, KUBECONFIG, Laptop, Layout, Proxy, SETTINGS, VM_ADDRESS, quote};
use serde_json::{Value, json};

use crate::story::at;

const LAYOUTS: usize = 60;
const TOKEN: &str = "planted-token";

const BRACKET: &str = r#"apiVersion: v1
kind: Config
clusters:
- name: dev
  cluster:
    server: https://192.168.49.2:8443
users:
- name: dev
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: get-token
      args: [
        "--cluster", "dev"
      ]
"#;

fn as_kubectl_reads(laptop: &Laptop) -> Option<Value> {
    Some(laptop.run("kubectl config view --raw -o json").result().ok()?.json())
}

/// Whether `after` is `before` with one stretch inserted, which holds no more than `entry`.
fn has_only_gained(before: &str, after: &str, entry: &str) -> bool {
    let same = before.bytes().zip(after.bytes()).take_while(|(old, new)| old == new).count();
    let Some(gained) = after.len().checked_sub(before.len()) else { return false };
    let letters = |text: &str| text.bytes().filter(u8::is_ascii_alphanumeric).count();
    before.as_bytes()[same..] == after.as_bytes()[same + gained..]
        && letters(after) == letters(before) + letters(entry)
}

#[test]
fn generated_layouts_are_read_and_edited_as_kubectl_reads_them() {
    let lab = at(Home);
    let laptop = lab.laptop();
    lab.vm().start_kubernetes(WithoutLocalhost);
    let authority = "jsonpath={..certificate-authority-data}";
    laptop
        .run(&format!("kubectl config view --raw -o '{authority}' | base64 -d >ca.crt"))
        .succeeds();
    let (server, local) = (format!("https://{VM_ADDRESS}:6443"), "https://127.0.0.1:6443");
    let name = "alice's own cluster";
    let document = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [
            { "name": name, "cluster": { "server": server, "certificate-authority": "/home/alice/ca.crt" } },
            { "name": "far away", "cluster": { "server": "https://far.test" } },
        ],
        "users": [{ "name": "u", "user": { "token": TOKEN, "as-groups": ["it's a group", "system:", "b"] } }],
    });

    let (mut dice, mut compared) = (Dice::seeded(), 0);
    for _ in 0..LAYOUTS {
        let Layout { text, strings } = Layout::of(&document, &mut dice);
        laptop.write(KUBECONFIG, &text);
        let Some(mut expected) = as_kubectl_reads(laptop) else { continue };
        compared += 1;
        let listed: Value = laptop.clearway("kube list --json").succeeds().json();
        for index in 0..2 {
            let (ours, theirs) = (&listed["clusters"][index], &expected["clusters"][index]);
            assert_eq!(
                (&ours["name"], &ours["server"]),
                (&theirs["name"], &theirs["cluster"]["server"]),
                "{text}"
            );
        }

        let diff = laptop.clearway(&format!("kube localhost {} --yes", quote(name))).succeeds();
        diff.says(local).never_says(&TOKEN[..6]).never_says(&TOKEN[6..]);
        let (edited, read) = (laptop.read(KUBECONFIG), as_kubectl_reads(laptop));
        let cluster = &mut expected["clusters"][0]["cluster"];
        (cluster["server"], cluster["tls-server-name"]) = (local.into(), "kubernetes".into());
        assert_eq!(read, Some(expected), "{text}\nbecame\n{edited}");

        let (_, old) = strings.iter().find(|(value, _)| *value == server).unwrap();
        let new = edited
            .strip_prefix(&text[..old.start])
            .unwrap_or_else(|| panic!("{text}\nbecame\n{edited}"));
        let mut spellings =
            ["", "'", "\""].into_iter().map(|quote| format!("{quote}{local}{quote}"));
        let rest = spellings.find_map(|spelling| new.strip_prefix(&spelling));
        let entry = "tls-server-name: kubernetes";
        assert!(
            rest.is_some_and(|rest| has_only_gained(&text[old.end..], rest, entry)),
            "{text}\nbecame\n{edited}"
        );
    }
    assert!(compared >= LAYOUTS * 3 / 4, "kubectl read only {compared} of the layouts");
}

#[test]
fn a_bracket_at_its_keys_indent_stops_no_command() {
    let lab = at(Home);
    let laptop = lab.laptop();
    laptop.write(KUBECONFIG, BRACKET);
    laptop.configure("targets = ['shell']\n[[profile]]\nname = 'home'\nproxy = 'direct'");
    laptop.run("kubectl config get-clusters").says("dev");
    laptop.clearway("kube list").succeeds().says("https://192.168.49.2:8443");
    for command in ["use home --yes", "apply --yes", "fix --yes"] {
        laptop.clearway(command).succeeds();
    }
    let values =
        "server:\n  flags: [\n    \"--quiet\"\n  ]\nenv:\n  HTTPS_PROXY: http://127.0.0.1:3128\n";
    laptop.write("values.yaml", values);
    laptop.clearway("lint values.yaml").exits_with(1).says("proxy-loopback");
}

#[test]
fn a_file_with_cr_line_ends_is_refused_by_name_and_left_alone() {
    let lab = at(Home);
    let laptop = lab.laptop();
    let settings = format!("[[profile]]\nname = 'work'\nproxy = '{}'\n", Proxy::Plain);
    for (file, text, command) in [
        (KUBECONFIG, BRACKET, "kube list"),
        ("proxy.env", "# mine\nhttps_proxY=http://proxy:3128\n", "lint proxy.env"),
        (".gitconfig", "# mine\n[http]\nproxy = http://old:1\n", "tools on git --yes"),
        (".npmrc", "; mine\nproxy=http://old:1\n", "tools on npm --yes"),
        (".bashrc", "# mine\nalias a=b\n", "tools on shell --yes"),
        (".config/kioslaverc", "[Proxy Settings]\nProxyType=1\n", "detect"),
        (SETTINGS, &settings, "apply --yes"),
    ] {
        laptop.configure(&settings);
        laptop.write(file, &text.replace('\n', "\r"));
        let before = laptop.files();
        laptop.clearway(command).says(&format!("{file}: Its lines end with a carriage return"));
        assert_eq!(laptop.files(), before);
        laptop.run(&format!("rm {file}")).succeeds();
    }
}
