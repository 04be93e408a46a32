//! Linux: processes from `/proc`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::Process;

/// This user's running programs of these names, without the helpers that they started under the same name.
pub fn find(names: &[&str]) -> Vec<Process> {
    let folders = crate::list_folder(Path::new("/proc"));
    let mut found: Vec<_> = folders.iter().filter_map(|folder| read(folder, names)).collect();
    found.sort_by_key(|(process, _)| process.pid);
    let pids: Vec<_> = found.iter().map(|(process, _)| process.pid).collect();
    found
        .into_iter()
        .filter(|(_, parent)| !pids.contains(parent))
        .map(|(process, _)| process)
        .collect()
}

/// The process, and its parent's id.
fn read(folder: &Path, names: &[&str]) -> Option<(Process, u32)> {
    let pid = folder.file_name()?.to_str()?.parse().ok()?;
    if fs::metadata(folder).ok()?.uid() != rustix::process::geteuid().as_raw() {
        return None;
    }
    let stat = crate::read_text(&folder.join("stat"))?;
    let (short_name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
    let mut fields = rest.split(' ');
    let (state, parent) = (fields.next()?, fields.next()?.parse().ok()?);
    // The kernel keeps 15 bytes of a name, and a program may change it; the command line has all of it.
    let command = crate::read_text(&folder.join("cmdline"))?;
    let program = command.split('\0').next()?.rsplit('/').next()?;
    let is_named = |name: &&&str| **name == program || name.get(..15).unwrap_or(name) == short_name;
    let name = names.iter().find(is_named).filter(|_| state != "Z")?;
    let environ = crate::read_text(&folder.join("environ"))?;
    let vars = environ.split('\0').filter_map(|pair| pair.split_once('=')).collect();
    Some((Process { pid, name: (*name).to_owned(), vars }, parent))
}
