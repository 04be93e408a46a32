//! Where the lab finds things on the machine, and where its hosts find them.

use std::env;
use std::path::{Path, PathBuf};

/// Inside the lab, on every host.
pub(crate) const LOGS: &str = "/run/lab/log";
pub(crate) const PKI: &str = "/run/lab/pki";

/// The lab's /usr/local/bin holds only kubectl and Clearway, so no stray tool gets in.
pub(crate) const SEARCH_PATH: &str = "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub(crate) fn lab_files() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("lab")
}

/// Where `cargo xtask` has put or found the lab's own tools, Node and Rust.
pub(crate) fn prefixes() -> [PathBuf; 3] {
    ["TOOLS", "NODE", "RUST"].map(|name| {
        let prefix = env::var_os(format!("CLEARWAY_LAB_{name}")).map(PathBuf::from);
        prefix.expect("the lab is started by `cargo xtask test`, `bench` or `lab`")
    })
}

/// The folder with the `clearway` under test: by default the one that this program was built in.
pub(crate) fn clearway_build() -> PathBuf {
    env::var_os("CLEARWAY_LAB_BUILD").map_or_else(own_build, PathBuf::from)
}

/// Where a scenario's screenshots go, and its logs if it fails.
pub(crate) fn artifacts(scenario: &str) -> PathBuf {
    own_build().with_file_name("lab").join(scenario.replace("::", "."))
}

/// Cargo's folder, which has the builds for other systems too.
pub(crate) fn target() -> PathBuf {
    own_build().with_file_name("")
}

fn own_build() -> PathBuf {
    let mut path = env::current_exe().expect("this program has a path");
    path.pop();
    if path.ends_with("deps") {
        path.pop();
    }
    path
}
