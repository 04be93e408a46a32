//! What starts the tray and the engine at login.

use std::path::Path;

use clearway_core::settings::Target;
use clearway_edit::change::FileDiff;
use clearway_edit::{
    Backend, Content, Edit, Location, Plan, atomic_write, diff_of_own_file, remove_file,
};
use clearway_os::autostart::{self, AutostartEntry};

use crate::ipc::SUPERVISED;
use crate::program::sibling;
use crate::{App, Error};

const PLACE: Location = if cfg!(windows) { Location::System } else { Location::Own };

impl App {
    pub(crate) fn relay_plan(&self) -> Plan {
        let files = autostart::service(&self.paths, &sibling("clearway"), &SUPERVISED).into_iter();
        let edits = files.map(|file| Edit::generate(file.path, file.text).at(&PLACE)).collect();
        Plan::new("Start the relay at login", Target::Relay, edits)
    }

    pub(crate) fn starts_at_login(&self) -> bool {
        self.tray_entry(false).is_ok_and(|(_, now, _)| now.is_some())
    }

    pub(super) fn preview_start_at_login(&self, on: bool) -> Result<Option<FileDiff>, Error> {
        let (AutostartEntry { path, .. }, now, wanted) = self.tray_entry(on)?;
        Ok((now != wanted).then(|| diff_of_own_file(&path, &now, &wanted)))
    }

    /// The tray's entry is a setting of Clearway's own, so it is not in the journal.
    pub(super) fn start_at_login(&self, on: bool) -> Result<(), Error> {
        let (AutostartEntry { path, .. }, now, wanted) = self.tray_entry(on)?;
        Ok(match &wanted {
            _ if !PLACE.is_own() => self.stores.compare_and_swap(&PLACE, &path, &now, &wanted),
            Some(text) => atomic_write(&path, text),
            None => remove_file(&path),
        }?)
    }

    /// With what it holds now, and what it would when switched so.
    fn tray_entry(&self, on: bool) -> Result<(AutostartEntry, Content, Content), Error> {
        let file = autostart::tray(&self.paths, &sibling("clearway-desktop"));
        let (now, wanted) = (
            self.stores.read(&PLACE, &file.path)?.content,
            on.then(|| file.text.clone().into_bytes()),
        );
        Ok((file, now, wanted))
    }
}

/// Whether macOS runs it from the dmg, or from where it puts an app that has only been downloaded.
pub(super) fn is_short_lived(program: &Path) -> bool {
    program.starts_with("/Volumes/Clearway")
        || program.iter().any(|part| part == "AppTranslocation")
}
