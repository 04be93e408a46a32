//! Unix: the login shell is asked by running it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clearway_core::proxy::Vars;
use clearway_core::shell::Shell;
use tokio::time::Instant;

use super::LoginShellError;
use crate::paths::Paths;
use crate::process;
use crate::system_settings::OriginalText;

/// Start-up files with nvm or conda in them take a second or two.
const TIMEOUT: Duration = Duration::from_secs(4);
/// One command that every shell reads alike, with marks that set it off from what start-up files print.
const PRINT_ENV: &str =
    r#"exec /bin/sh -c 'printf "\0clearway-begin\0"; /usr/bin/env -0; printf "clearway-end\0"'"#;

/// The variables that a new terminal has, when its session starts from `base`.
pub async fn login_shell(
    base: &Vars,
    _: &Paths,
    _: OriginalText<'_>,
) -> Result<Vars, LoginShellError> {
    let shell = shell_path(base);
    let arguments: &[&str] = match shell_of(&shell) {
        // A login bash skips .bashrc, so do as a desktop does: log in, then open a terminal.
        Some(Shell::Bash) => &["-l", "-c", r#"exec "$0" -i -c "$1""#, &shell, PRINT_ENV],
        _ => &["-l", "-i", "-c", PRINT_ENV],
    };
    let argv = [&[shell.as_str()], arguments].concat();
    // A start-up file that ends in `exec zsh` drops our command, and that shell reads this instead. The
    // first line is for a start-up file that asks a question.
    let input = format!("#\n{PRINT_ENV}\n");
    let home = base.get("HOME").map(Path::new).filter(|home| home.is_dir());
    let output =
        process::run_in(home, &argv, base, input.as_bytes(), Instant::now() + TIMEOUT).await?;
    parse_env(&output.stdout).ok_or(LoginShellError::Ended(shell))
}

/// Bash stands in for a shell that Clearway does not know.
pub fn default_shell(vars: &Vars) -> Shell {
    shell_of(&shell_path(vars)).unwrap_or(Shell::Bash)
}

/// PowerShell counts as used if it has a folder of its own.
pub fn powershell_profiles(paths: &Paths, vars: &Vars) -> Vec<PathBuf> {
    let folder = paths.xdg_config_home(vars).join("powershell");
    if folder.is_dir() { vec![folder.join("profile.ps1")] } else { Vec::new() }
}

pub(super) fn startup_files(paths: &Paths, vars: &Vars) -> Vec<PathBuf> {
    let (folder, names) = match default_shell(vars) {
        Shell::Bash | Shell::Powershell => (
            paths.home.clone(),
            "/etc/profile /etc/profile.d .profile .bash_login .bash_profile /etc/bash.bashrc /etc/bashrc .bashrc",
        ),
        Shell::Zsh => (
            vars.get("ZDOTDIR").map_or_else(|| paths.home.clone(), PathBuf::from),
            "/etc/zshenv /etc/zsh/zshenv .zshenv /etc/zprofile /etc/zsh/zprofile .zprofile /etc/zshrc /etc/zsh/zshrc .zshrc .zlogin",
        ),
        Shell::Fish => (
            paths.xdg_config_home(vars).join("fish"),
            "fish_variables conf.d /etc/fish/conf.d /etc/fish/config.fish config.fish",
        ),
    };
    names.split(' ').map(|name| folder.join(name)).collect()
}

fn parse_env(output: &str) -> Option<Vars> {
    let (_, rest) = output.rsplit_once("\0clearway-begin\0")?;
    let (pairs, _) = rest.split_once("\0clearway-end\0")?;
    Some(pairs.split('\0').filter_map(|pair| pair.split_once('=')).collect())
}

fn shell_path(vars: &Vars) -> String {
    let shell = vars.get("SHELL").map(str::to_owned).or_else(account_shell);
    shell.unwrap_or_else(|| "/bin/sh".to_owned())
}

fn account_shell() -> Option<String> {
    let uid = rustix::process::getuid().as_raw().to_string();
    let accounts = crate::read_text(Path::new("/etc/passwd"))?;
    let account = accounts.lines().find(|line| line.split(':').nth(2) == Some(&uid))?;
    account.split(':').nth(6).filter(|shell| !shell.is_empty()).map(str::to_owned)
}

fn shell_of(shell: &str) -> Option<Shell> {
    let name = shell.rsplit('/').next()?;
    let shells = [("bash", Shell::Bash), ("zsh", Shell::Zsh), ("fish", Shell::Fish)];
    shells.into_iter().find(|(start, _)| name.starts_with(start)).map(|(_, shell)| shell)
}
