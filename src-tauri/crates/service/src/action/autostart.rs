//! The entries that start the tray and the background service at login.

use clearway_core::settings::Target;
use clearway_edit::change::FileDiff;
use clearway_edit::{
    Backend, Content, Edit, Location, Plan, atomic_write, diff_of_own_file, remove_file,
};
use clearway_os::autostart;

use crate::Error;
use crate::context::AppContext;
use crate::ipc::SUPERVISOR_ARGUMENTS;
use crate::program::sibling;

const LOCATION: Location = if cfg!(windows) { Location::System } else { Location::Own };

pub(crate) fn relay_plan(app: &AppContext) -> Plan {
    let entries =
        autostart::service(&app.paths, &sibling("clearway"), &SUPERVISOR_ARGUMENTS).into_iter();
    let edits = entries.map(|entry| Edit::generate(entry.path, entry.text).at(&LOCATION)).collect();
    Plan::new("Start the relay at login", Target::Relay, edits)
}

pub(crate) fn starts_at_login(app: &AppContext) -> bool {
    tray_entry(app, false).is_ok_and(|(_, now, _)| now.is_some())
}

pub(super) fn preview_tray(app: &AppContext, on: bool) -> Result<Option<FileDiff>, Error> {
    let (path, now, wanted) = tray_entry(app, on)?;
    Ok((now != wanted).then(|| diff_of_own_file(&path, &now, &wanted)))
}

/// The tray's entry is one of Clearway's own settings, so it is not in the journal.
pub(super) fn set_tray(app: &AppContext, on: bool) -> Result<(), Error> {
    let (path, now, wanted) = tray_entry(app, on)?;
    Ok(match &wanted {
        _ if !LOCATION.is_own() => app.backend.compare_and_swap(&LOCATION, &path, &now, &wanted),
        Some(text) => atomic_write(&path, text),
        None => remove_file(&path),
    }?)
}

/// The entry's path, its content now, and its content once it is switched `on` or off.
fn tray_entry(app: &AppContext, on: bool) -> Result<(std::path::PathBuf, Content, Content), Error> {
    let entry = autostart::tray(&app.paths, &sibling("clearway-desktop"));
    let now = app.backend.read(&LOCATION, &entry.path)?.content;
    Ok((entry.path, now, on.then(|| entry.text.into_bytes())))
}
