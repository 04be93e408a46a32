//! Makes sure that each running engine finds a shim when it looks for runc.
//!
//! k3s brings a runc of its own, and OpenRC has /usr/local last on PATH. In a guest, a shim is then mounted
//! over that runc for as long as the gateway runs. On this computer it is not, since the mount would make
//! a package upgrade fail.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clearway_agent::paths::{PROGRAM, RUN_DIR};
use clearway_agent::shim;

use super::processes::{Process, own_network_namespace};
use super::shell::{output, shell};
use crate::files;
use crate::runtime::Rootfs;

pub(super) const UNMOUNT_SCRIPT: &str = r#"for folder in /run/clearway/runtime-*; do
    [ -d "$folder" ] || continue
    umount -l "$(cat "$folder/target")"
    umount -l "$folder/runc"
    rm -rf "$folder"
done
"#;
const ENGINES: [&str; 2] = ["dockerd", "containerd"];

/// Returns the engines that still run the real runtime directly.
pub(super) async fn check(may_mount: bool) -> Vec<String> {
    let (own_network, mut without) = (own_network_namespace(), Vec::new());
    for process in Process::all() {
        let name = process.name();
        if !ENGINES.contains(&name.as_str()) || process.network_namespace() != own_network {
            continue;
        }
        let Some(runc) = runc_of(&process) else { continue };
        if may_mount && !is_shim(Path::new("/"), &runc) {
            // Whether it has worked shows in the next test.
            let _ = mount_over(&runc).await;
        }
        if !is_shim(&process.root(), &runc) && !without.contains(&name) {
            without.push(name);
        }
    }
    without
}

fn runc_of(process: &Process) -> Option<PathBuf> {
    let environment = process.read("environ");
    let path = environment.split('\0').find_map(|pair| pair.strip_prefix("PATH="))?;
    let found =
        path.split(':').find_map(|folder| Path::new(folder).join("runc").canonicalize().ok());
    // Any user can start a program with an engine's name, so only root's own files are trusted.
    found.filter(|file| {
        file.ends_with("runc")
            && file.ancestors().all(|part| fs::metadata(part).is_ok_and(|part| part.uid() == 0))
    })
}

fn is_shim(root: &Path, file: &Path) -> bool {
    let start = Rootfs::at(root, Vec::new()).read_start(file, shim::HEADING.len());
    start.is_some_and(|start| start == shim::HEADING.as_bytes())
}

async fn mount_over(runc: &Path) -> Result<()> {
    let name = runc.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let folder = format!("{RUN_DIR}/runtime{name}");
    if Path::new(&folder).exists() {
        return Ok(());
    }
    files::create_public_dir(Path::new(&folder))?;
    fs::write(format!("{folder}/target"), runc.as_os_str().as_encoded_bytes())?;
    File::create(format!("{folder}/runc"))?;
    // /run may be mounted `noexec`, which a bind mount inherits.
    let script = Path::new(PROGRAM).with_file_name(format!("shim{name}"));
    files::replace(&script, shim::script(PROGRAM, &format!("{folder}/runc")).as_bytes(), 0o755)?;
    // Private, or the second mount would be propagated to the first, and hide the runtime there too.
    let mut mount = shell(
        r#"mount --bind "$1" "$2/runc" && mount --make-private "$2/runc" && mount --bind "$3" "$1""#,
    );
    mount.arg("sh").arg(runc).arg(folder).arg(script);
    output(mount, "").await.map(drop)
}
