use clearway_core::proxy::Vars;
use clearway_os::env::{self, LoginShellError};
use clearway_os::process::{self, RunError};

use crate::sandbox::{eventually, sandboxed, write};

fn using(shell: &str) -> Vars {
    let mut vars = env::current();
    vars.set("SHELL", format!("/usr/bin/{shell}"));
    vars
}

#[test]
fn reads_login_and_interactive_files_through_their_noise() {
    sandboxed(async |paths| {
        let noise = "printf 'Hello, FAKE=1'\nsleep 600 &\nread answer\n";
        let posix = format!("{noise}. ~/.proxy\ntrap 'printf title' DEBUG");
        write(".proxy", "\nexport https_proxy=http://p:1 LINES_OF='a\nb=c'");
        write(".bash_profile", "export no_proxy=login");
        write(".bashrc", &format!("case $- in *i*) ;; *) return;; esac\n{posix}"));
        write(".zprofile", "export no_proxy=login");
        write(".zshrc", &posix);
        write(
            ".config/fish/conf.d/proxy.fish",
            "\nset -gx https_proxy http://p:1\nset -gx LINES_OF a\\nb=c",
        );
        write(
            ".config/fish/config.fish",
            &format!("{noise}status is-login; and set -gx no_proxy login"),
        );

        for (shell, file) in
            [("bash", ".proxy"), ("zsh", ".proxy"), ("fish", ".config/fish/conf.d/proxy.fish")]
        {
            let vars = login_shell(&using(shell)).await.unwrap();
            assert_eq!(
                ["https_proxy", "no_proxy", "LINES_OF", "FAKE"].map(|name| vars.get(name)),
                [Some("http://p:1"), Some("login"), Some("a\nb=c"), None],
                "{shell}"
            );
            assert_eq!(env::locate(&paths, &vars, "https_proxy"), Some((paths.home.join(file), 2)));
        }
    });
}

#[test]
fn follows_a_start_up_file_into_another_shell() {
    sandboxed(async |_| {
        write(".bashrc", "export https_proxy=http://p:1\nexec zsh");
        let vars = login_shell(&using("bash")).await.unwrap();
        assert_eq!(vars.get("https_proxy"), Some("http://p:1"));
        write(".bashrc", "exit");
        assert!(matches!(login_shell(&using("bash")).await, Err(LoginShellError::Ended(_))));
    });
}

#[test]
fn a_hanging_start_up_file_is_ended_with_its_children() {
    sandboxed(async |_| {
        write(".bashrc", "trap '' TERM HUP\nsleep 600");
        let error = login_shell(&using("bash")).await.unwrap_err();
        assert!(matches!(error, LoginShellError::Run(RunError::TimedOut { .. })), "{error}");
        eventually("they are gone", || process::find(&["sleep", "bash"]).is_empty()).await;
    });
}

#[test]
fn the_shell_is_kept_away_from_our_terminal() {
    sandboxed(async |_| {
        write(".bashrc", "export SESSION=$(cut -d' ' -f6 /proc/$$/stat) PID=$$");
        let vars = login_shell(&using("bash")).await.unwrap();
        assert_eq!(vars.get("SESSION").unwrap(), vars.get("PID").unwrap());
    });
}

async fn login_shell(base: &Vars) -> Result<Vars, LoginShellError> {
    env::login_shell(base, &clearway_os::paths::Paths::for_this_user().unwrap(), &|_, held| held)
        .await
}
