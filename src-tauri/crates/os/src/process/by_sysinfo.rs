//! Running processes, where there is no `/proc`.

use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::Process;

/// This user's running programs of these names, without the helpers that they started under the same name.
pub fn find(names: &[&str]) -> Vec<Process> {
    let Ok(mut system) = System::new() else { return Vec::new() };
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, ProcessRefreshKind::nothing());
    let name_of = |process: &sysinfo::Process| {
        let own = process.name().to_string_lossy();
        names.iter().find(|&&name| own.trim_end_matches(".exe") == name).copied()
    };
    let all = system.processes();
    let is_main = |process: &sysinfo::Process| {
        process.parent().and_then(|parent| name_of(all.get(&parent)?)).is_none()
    };
    let mut ids: Vec<_> = all
        .values()
        .filter(|process| name_of(process).is_some() && is_main(process))
        .map(|process| process.pid())
        .collect();
    ids.sort();
    let variables = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&ids), false, variables);
    // Another user's variables cannot be read.
    let readable = ids
        .iter()
        .filter_map(|id| system.process(*id))
        .filter(|process| !process.environ().is_empty());
    let found = |process: &sysinfo::Process| {
        let pairs = process.environ().iter().filter_map(|pair| pair.to_str()?.split_once('='));
        Some(Process {
            pid: process.pid().as_u32(),
            name: name_of(process)?.to_owned(),
            vars: crate::env::as_read_here(pairs.collect()),
        })
    };
    readable.filter_map(found).collect()
}
