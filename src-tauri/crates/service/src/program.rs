//! Where Clearway's own programs are.

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

use clearway_os::process::which;

/// Taken once, since Linux follows a running program that is moved, as into the Trash.
static OWN: LazyLock<PathBuf> = LazyLock::new(|| {
    let own = env::current_exe().unwrap_or_default();
    // macOS gives the link by which we were started.
    own.canonicalize().ok().filter(|_| cfg!(unix)).unwrap_or(own)
});

/// The program of this name beside this one, else the one on PATH, else where it should be.
pub(crate) fn sibling(name: &str) -> PathBuf {
    let beside = OWN.with_file_name(format!("{name}{}", env::consts::EXE_SUFFIX));
    if beside.is_file() {
        return beside;
    }
    which(name, &clearway_os::env::current()).unwrap_or(beside)
}

/// Whether there is still a `clearway` for the next login to start.
pub(crate) fn is_installed() -> bool {
    sibling("clearway").is_file()
}

/// Where its removal shows. A Mac app that is moved to the Bin changes only the folder that held it.
pub(crate) fn files_to_watch() -> Vec<PathBuf> {
    let program = sibling("clearway");
    let bundle =
        program.ancestors().find(|folder| folder.extension().is_some_and(|end| end == "app"));
    let holder = bundle.and_then(|bundle| bundle.parent()).map(PathBuf::from);
    holder.into_iter().chain([program]).collect()
}
