//! What a change and its undo keep of a file besides its text.

use clearway_tests::Network::Office;
use clearway_tests::{DAY, Lab, Proxy, eventually};

use crate::story::{apply, at, relayed};

const PWSH: &str = "/run/lab/tools/powershell/bin/pwsh -NoLogo -NoProfile -File";

/// Ways to wrap Clearway's line, which `@` stands for. The last ones would swallow the next command.
const POSIX: &[&str] = &[
    "if true; then\n@\nfi",
    "if true; then # only at work\n\n    @\n    # the end\nfi",
    "if false; then\n\t@\nelif false\nthen\n\t@\nelse\n\t@\nfi",
    "if\n@\nthen true; fi",
    "if true; then @; fi # Added by Clearway",
    "work() {\n@\n}",
    "work()\n@",
    "{\n@\n} 2>/dev/null",
    "(\n@\n)",
    "for once in 1; do\n@\ndone",
    "while false\ndo\n  @\ndone",
    "case a in a)\n@\n;; esac",
    "true |\n@",
    "true ||\n@",
    "false && # at work\n@",
    "false && \\\n  @",
    "false && @",
];
const BASH_AND_ZSH: &[&str] = &["function work {\n@\n}", "function work\n@"];
const ZSH: &[&str] = &["repeat 0\n@", "for none in\n@"];
const FISH: &[&str] = &[
    "if true\n    @\nend",
    "function work\n@\nend",
    "begin\n@\nend",
    "for once in 1\n@\nend",
    "false &&\n@",
    "true ||\n@",
    "false; and \\\n  @",
    "false; and @",
];
const POWERSHELL: &[&str] = &[
    "if ($true) {\n@\n}",
    "function work {\n    @\n}",
    "try {\n@\n} catch {}",
    "foreach ($once in 1) { @ } # Added by Clearway",
    "$said =\n@",
];

fn applied(prepare: &str) -> Lab {
    let lab = at(Office);
    lab.laptop().run(prepare).succeeds();
    apply(lab.laptop(), DAY);
    lab
}

#[test]
fn undo_leaves_every_block_around_our_line_working() {
    let lab =
        applied("mkdir -p .config/fish .config/powershell; touch .config/powershell/profile.ps1");
    let laptop = lab.laptop();
    let files = [
        (".profile", POSIX.to_vec(), &["dash", "busybox sh"][..]),
        (".bashrc", [POSIX, BASH_AND_ZSH].concat(), &["bash"]),
        (".zshrc", [POSIX, BASH_AND_ZSH, ZSH].concat(), &["zsh -f"]),
        (".config/fish/config.fish", FISH.to_vec(), &["fish --no-config"]),
        (".config/powershell/profile.ps1", POWERSHELL.to_vec(), &[PWSH]),
    ];
    let run_all = || {
        for (file, wrappers, shells) in &files {
            let expected: String = (0..wrappers.len()).map(|n| format!("{n}\n")).collect();
            for shell in *shells {
                let ran = laptop.run(&format!("{shell} {file}")).succeeds();
                assert_eq!((&ran.stdout, ran.stderr.as_str()), (&expected, ""), "{ran}");
            }
        }
    };
    for (file, wrappers, _) in &files {
        let text = laptop.read(file);
        let line = text.lines().last().unwrap();
        let (command, _) = line.split_once(" # ").unwrap();
        let wrap = |(n, wrapper): (usize, &&str)| {
            let ours = if wrapper.ends_with("Clearway") { command } else { line };
            format!("{}\necho {n}\n", wrapper.replace('@', ours))
        };
        laptop.write(file, &wrappers.iter().enumerate().map(wrap).collect::<String>());
    }
    run_all();

    laptop.clearway("undo --all --yes").succeeds();
    run_all();
    assert!(files.iter().all(|(file, ..)| !laptop.read(file).to_lowercase().contains("clearway")));
}

#[test]
fn a_wrapped_line_is_not_moved_out_of_its_block() {
    let lab = applied(": >.bashrc");
    let laptop = lab.laptop();
    let wrapped =
        format!("if true; then\n{}fi\nexport NO_PROXY=mine.test\n", laptop.read(".bashrc"));
    laptop.write(".bashrc", &wrapped);
    laptop.clearway("apply --yes").succeeds();
    assert_eq!(laptop.read(".bashrc"), wrapped);
}

#[test]
fn hard_links_stay_linked() {
    let lab = at(Office);
    let laptop = lab.laptop();
    laptop.configure(DAY);
    laptop.write(".gitconfig", "[user]\n\tname = Al\n");
    let linked = ".bashrc .gitconfig .config/clearway/config.toml";
    laptop.run(&format!("mkdir dotfiles && ln {linked} dotfiles")).succeeds();
    let links = || laptop.run(&format!("stat -c %h {linked}")).stdout;
    let before = laptop.read("dotfiles/.gitconfig");

    laptop.clearway("apply --yes").succeeds();
    laptop.clearway("tools on git --yes").succeeds();
    assert_eq!(links(), "2\n2\n2\n");
    laptop.run("git config -f dotfiles/.gitconfig http.proxy").says(&Proxy::Plain.to_string());
    laptop.clearway("undo --all --yes").succeeds();
    assert_eq!((links(), laptop.read("dotfiles/.gitconfig")), ("2\n2\n2\n".into(), before));
}

#[test]
fn in_a_distro_hard_links_stay_and_new_files_are_owner_only() {
    let lab = at(Office);
    let (laptop, distro) = (lab.laptop(), lab.install_distro());
    distro.new_shell("ln .bashrc linked").succeeds();
    let before = distro.files();
    let settings = relayed(&format!("proxy = '{}'", Proxy::Plain));
    apply(laptop, &settings.replace("'shell'", "'shell', 'npm'"));
    eventually("the distro's files", || distro.new_shell("test -e .npmrc").result());
    distro.new_shell("cat linked").says("Added by Clearway");
    distro
        .new_shell("stat -c modes:%a .npmrc .local/state/*/env.sh | xargs")
        .says("modes:600 modes:600");

    laptop.clearway("undo --all --yes").succeeds();
    assert_eq!(distro.files(), before);
    distro.new_shell("test linked -ef .bashrc").succeeds();
}
