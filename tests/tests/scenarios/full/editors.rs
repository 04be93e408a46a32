//! Each format's real reader sees only the change that was meant, in files put together at random.

use clearway_tests::Network::Home;
use clearway_tests::{Dice, KUBECONFIG};

use crate::story::at;

const ROUNDS: usize = 10;

struct Format {
    command: &'static str,
    file: &'static str,
    /// The first and the last are always there.
    parts: &'static [&'static str],
    /// Prints one setting a line.
    reader: &'static str,
}

const FLATTEN: &str = "
import json, sys, tomllib, yaml, xml.etree.ElementTree as xml
def show(path, node):
    if isinstance(node, dict): [show(f'{path}.{key}', inner) for key, inner in node.items()]
    elif isinstance(node, xml.Element): [show(f'{path}.{inner.tag}', inner if len(inner) else inner.text) for inner in node]
    else: print(path, node)
load = {'json': json.load, 'toml': tomllib.load, 'yaml': yaml.safe_load, 'xml': lambda file: xml.parse(file).getroot()}[sys.argv[1].rsplit('.')[-1]]
show('', load(open(sys.argv[1], 'rb')))";

const PROPERTIES: &str = "class Read { public static void main(String[] file) throws Exception {
    var all = new java.util.Properties(); all.load(new java.io.FileInputStream(file[0])); all.forEach((key, value) -> System.out.println(key + '=' + value)); } }";

const FORMATS: [Format; 11] = [
    Format {
        command: "tools on git",
        file: ".gitconfig",
        parts: &[
            "[core]\n\tbare\n",
            "[HTTP] Proxy = \"old:1\" ; why\n",
            "[alias]\n\tl = log \\\n[http] -1\n",
            "# [http]\n",
            "[http]\n\tsslVerify = true\n\tproxy = old:1\n",
            "[user]\n\tname = Ünal\n",
        ],
        reader: "git config --global --list | grep -v ^include.path | tac | sort -su -t = -k 1,1",
    },
    Format {
        command: "tools on npm",
        file: ".npmrc",
        parts: &[
            "fund=false\n",
            "https-proxy = http://old:1 ; why\n",
            "; proxy=x\n",
            "ca[]=\"a b\"\n",
            "proxy=\"http://old:1\"\n",
            "@scope:registry=https://r.test/\n",
        ],
        reader: "PATH=/run/lab/node/bin:$PATH npm config list --cache /tmp/npm | grep -v '^;'",
    },
    Format {
        command: "tools on pip",
        file: ".config/pip/pip.conf",
        parts: &[
            "[list]\nformat = json\n",
            "[global]\nProxy: http://old:1\nfind-links =\n  a\n  b\n",
            "# [global]\n",
            "[install]\nproxy = http://old:1\nuser = no\n",
            "[freeze]\ntimeout = 1\n",
        ],
        reader: "python3 -m pip config list",
    },
    Format {
        command: "tools on cargo",
        file: ".cargo/config.toml",
        parts: &[
            "# mine\n",
            "http = { proxy = 'old:1', timeout = 5 }\n",
            "[alias]\nb = \"\"\"\n[http]\n\"\"\"\n",
            "[target.'cfg(unix)']\nrunner = 'a'\n",
            "[net]\nretry = 1 # why\n",
        ],
        reader: "python3 /tmp/flatten.py .cargo/config.toml",
    },
    Format {
        command: "tools on gradle",
        file: ".gradle/gradle.properties",
        parts: &[
            "a=1\n",
            "systemProp.https.proxyHost : old\n",
            "b=2\\\n  c=3\n",
            "! d\\\n",
            "systemProp.http.proxyHost old\n",
            "e\\ f=\\u00fc\n",
        ],
        reader: "java -cp /tmp Read .gradle/gradle.properties",
    },
    Format {
        command: "tools on maven",
        file: ".m2/settings.xml",
        parts: &[
            "<?xml version='1.0'?>\n<settings>\n",
            "<!-- <proxies> -->\n",
            "<offline>false</offline>",
            "<proxies>\n<proxy><id>a</id><host>old</host></proxy></proxies>\n",
            "<servers><server><id><![CDATA[</x>]]></id></server></servers>\n",
            "</settings>\n",
        ],
        reader: "python3 /tmp/flatten.py .m2/settings.xml",
    },
    Format {
        command: "tools on vscode",
        file: ".config/Code/User/settings.json",
        parts: &[
            "{\n",
            "\t\"http.proxy\": \"http://old:1\",\n",
            "\t\"[go]\": {\"a\": \"}\"},\n",
            "\"b\":1e3,",
            "\t\"z\": \"\\u00fc\"\n}\n",
        ],
        reader: "python3 /tmp/flatten.py .config/Code/User/settings.json",
    },
    Format {
        command: "tools on system",
        file: ".config/kioslaverc",
        parts: &[
            "a=1\n",
            "[Proxy Settings]\nhttpProxy = http://old:1\n# c=0\nb=\\sü\n",
            "[Other]\nb=2\n",
            "[Last]\nc=3\n",
        ],
        reader: "for group in '<default>' 'Proxy Settings' Other Last; do for key in a b c httpProxy; do \
                 echo $key=$(kreadconfig5 --file kioslaverc --group \"$group\" --key $key); done; done",
    },
    Format {
        command: "tools on apt",
        file: "/etc/apt/apt.conf",
        parts: &[
            "A::B \"1\";\n",
            "Acquire::http::Proxy \"http://old:1\"; // why\n",
            "Acquire::https { Proxy \"http://old:1\"; Timeout \"5\" };\n",
            "Acquire {\n  http {\n    Proxy \"http://old:1\";\n  };\n  Retries \"2\";\n};\n",
            "/* C \"2\"; */\n",
            "D { E \"3\"; };\n",
            "F \"4\";\n",
        ],
        reader: "apt-config dump | grep -v ' \"\";$'",
    },
    Format {
        command: "tools on shell",
        file: ".bashrc",
        parts: &[
            "export A=1\n",
            "export https_proxy=http://old:1\n",
            "if true; then\n  export B='ü'\nfi\n",
            "export C=$(cat <<END\nx\nEND\n)\n",
            "export Z=2 # why\n",
        ],
        reader: "bash -i -c env 2>/dev/null | grep -v '^_'",
    },
    Format {
        command: "kube localhost c --no-verify",
        file: KUBECONFIG,
        parts: &[
            "kind: Config\napiVersion: v1\nclusters:\n",
            "- {name: a, cluster: &a {server: 'https://a:1'}}\n",
            "# - name: c\n",
            "- name: b\n  cluster:\n    server: >-\n      https://b:1\n",
            "- cluster:\n    tls-server-name: x\n    server: \"https://old:1\" # why\n  name: c\n",
        ],
        reader: "kubectl config view --raw",
    },
];

/// A setting that a change may add, alter or take out.
fn is_meant(line: &str) -> bool {
    ["prox", "old:1", "127.0.0.1:1"].iter().any(|word| line.to_lowercase().contains(word))
        || line.trim().is_empty()
}

#[test]
fn real_readers_see_only_the_intended_change() {
    let lab = at(Home);
    let (laptop, mut dice) = (lab.laptop(), Dice::seeded());
    laptop.configure("[[profile]]\nname = 'work'\nproxy = 'new.test:3128'");
    laptop.administer("echo 'alice ALL=NOPASSWD: ALL' >/etc/sudoers.d/alice; rm /etc/apt/apt.conf.d/*; install -o alice -m 644 /dev/null /etc/apt/apt.conf");
    laptop.set_variable("XDG_CURRENT_DESKTOP", "KDE");
    laptop.write("/tmp/flatten.py", FLATTEN);
    laptop.write("/tmp/Read.java", &PROPERTIES.replace("'='", "\"=\""));
    laptop.run("javac /tmp/Read.java").succeeds();
    for (Format { command, file, parts, reader }, _) in
        FORMATS.iter().flat_map(|format| (0..ROUNDS).map(move |round| (format, round)))
    {
        let is_there =
            |&(at, _): &(usize, _)| at == 0 || at == parts.len() - 1 || dice.below(2) == 0;
        let mut text: String =
            parts.iter().copied().enumerate().filter(is_there).map(|(_, part)| part).collect();
        if dice.below(3) == 0 && *file != ".bashrc" {
            text = text.replace('\n', "\r\n");
        }
        text.truncate(if dice.below(3) == 0 { text.trim_end().len() } else { text.len() });
        laptop.write(file, &text);
        let read = || {
            let printed = laptop.run(reader).succeeds().stdout;
            let mut lines: Vec<_> = printed.lines().map(str::to_owned).collect();
            lines.sort();
            lines.into_iter().partition::<Vec<_>, _>(|line| is_meant(line))
        };
        let (_, others) = read();
        laptop.clearway(&format!("{command} --yes")).succeeds();
        let (meant, others_now) = read();
        assert_eq!(others_now, others, "{file} was {text:?}");
        let meant = meant.concat();
        assert!(
            ["new.test", "127.0.0.1:1"].iter().any(|new| meant.contains(new))
                && !meant.contains("old:1"),
            "{file} was {text:?}, and gives {meant}"
        );
        laptop.clearway("undo --all --yes").succeeds();
        assert_eq!(laptop.read(file), text);
    }
}
