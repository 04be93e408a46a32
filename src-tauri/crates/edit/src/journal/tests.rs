use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};

use tempfile::TempDir;

use super::*;
use crate::values::{Format, KeyEdit, Lines};
use crate::yaml::{Assignment, Field};
use crate::{EditKind, LastLine, fault};

struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        home.write("rc", "alias k=kubectl");
        home.write("config", "server: old  # mine\r\nother: 1\r\n");
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn journal(&self) -> Journal {
        Journal::open(self.0.path()).unwrap()
    }

    /// Everything but the journal.
    fn files(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let (mut files, mut folders) = (BTreeMap::new(), vec![self.0.path().to_owned()]);
        while let Some(folder) = folders.pop() {
            let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
            for path in paths.filter(|path| !path.ends_with("journal")) {
                if path.is_dir() {
                    folders.push(path.clone());
                }
                files.insert(path.strip_prefix(&self.0).unwrap().into(), fs::read(&path).ok());
            }
        }
        files
    }

    fn assign(&self, key: &str, value: &str) -> Edit {
        let field = Field { within: Vec::new(), key: key.into() };
        let assignments = vec![Assignment { field, value: value.into(), replacing: None }];
        let lock = Some(self.path("config.lock"));
        Edit { lock, ..Edit::new(self.path("config"), EditKind::Yaml { assignments }) }
    }

    fn every_kind(&self) -> Plan {
        let line = LastLine {
            text: ". ours".into(),
            marker: "ours".into(),
            overridden_by: "_proxy".into(),
        };
        plan(vec![
            Edit::new(self.path("rc"), EditKind::LastLine(line)),
            Edit::new(self.path("new/folder/ours"), EditKind::Generate { text: "a=1\n".into() }),
            self.assign("server", "new"),
        ])
    }
}

fn plan(edits: Vec<Edit>) -> Plan {
    Plan::new("Change", Target::Shell, edits)
}

/// Unwinding stands in for a crash: no code of ours clears up on the way out.
fn crash() -> io::Result<()> {
    std::panic::resume_unwind(Box::new(()))
}

fn full_disk() -> io::Result<()> {
    Err(io::ErrorKind::StorageFull.into())
}

/// Runs `work` with a fault at each of its points in turn.
fn at_every_point(prepare: fn(&Home), work: fn(&Home)) {
    let finished = Home::new();
    prepare(&finished);
    let before = finished.files();
    work(&finished);
    for fault in [crash, full_disk] {
        let mut points = 0;
        loop {
            let home = Home::new();
            prepare(&home);
            if fault::stage(points, fault, || work(&home)).is_none() {
                break;
            }
            home.journal().repair().unwrap();
            assert!([&before, &finished.files()].contains(&&home.files()), "point {points}");
            home.journal().undo(&UndoScope::All).unwrap();
            assert_eq!(home.files(), Home::new().files(), "point {points}");
            points += 1;
        }
        assert!(points > 10);
    }
}

fn apply(home: &Home) {
    let _ = home.journal().apply(&home.every_kind(), Origin::User);
}

#[test]
fn an_interrupted_change_is_all_there_or_not_at_all() {
    at_every_point(|_| {}, apply);
}

#[test]
fn an_interrupted_undo_is_all_there_or_not_at_all() {
    at_every_point(apply, |home| drop(home.journal().undo(&UndoScope::All)));
}

/// The journal's folder is the one place that [`Home::files`] does not list.
fn with_hard_links(home: &Home) {
    fs::create_dir(home.path("journal")).unwrap();
    for name in ["rc", "config"] {
        fs::hard_link(home.path(name), home.path(&format!("journal/{name}"))).unwrap();
    }
}

#[test]
fn hard_links_are_kept() {
    let home = Home::new();
    with_hard_links(&home);
    apply(&home);
    assert!(home.read("journal/rc").ends_with(". ours\n"));
    home.journal().undo(&UndoScope::All).unwrap();
    assert_eq!(home.read("journal/rc"), "alias k=kubectl");
}

#[test]
fn a_write_in_place_that_is_cut_short_is_repaired() {
    at_every_point(with_hard_links, apply);
    let applied = |home: &Home| {
        with_hard_links(home);
        apply(home);
    };
    at_every_point(applied, |home| drop(home.journal().undo(&UndoScope::All)));
}

#[test]
fn a_crash_between_the_two_renames_of_windows_loses_no_file() {
    let home = Home::new();
    let before = home.files();
    restore_sample(&home, include_str!("../../tests/data/interrupted-1.json"));
    fs::rename(home.path("rc"), home.path(".rc.clearway-4242-0")).unwrap();
    home.journal().repair().unwrap();
    assert_eq!(home.files(), before);
}

#[test]
fn a_write_just_before_the_rename_is_not_lost() {
    for point in 0.. {
        let home = Home::new();
        let file = home.path("config");
        let intrude = move || fs::write(&file, fs::read_to_string(&file)? + "theirs: 1\r\n");
        let work = || home.journal().apply(&plan(vec![home.assign("server", "new")]), Origin::User);
        let Some(outcome) = fault::stage(point, intrude, work) else { break };
        outcome.unwrap().unwrap();
        let text = home.read("config");
        assert!(text.contains("server: new") && text.contains("theirs"), "point {point}: {text}");
    }
}

#[test]
fn links_and_modes_are_kept_and_a_read_only_file_stops_the_whole_plan() {
    let home = Home::new();
    fs::rename(home.path("rc"), home.path("real")).unwrap();
    symlink("real", home.path("rc")).unwrap();
    let set_mode = |mode| fs::set_permissions(home.path("real"), Permissions::from_mode(mode));
    set_mode(0o444).unwrap();
    let before = home.files();
    let refused = home.journal().apply(&home.every_kind(), Origin::User);
    assert!(matches!(refused, Err(Error::ReadOnly(_))) && home.files() == before);

    set_mode(0o640).unwrap();
    apply(&home);
    assert!(home.path("rc").is_symlink() && home.read("real").ends_with(". ours\n"));
    assert_eq!(fs::metadata(home.path("real")).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn changes_are_undone_in_any_order() {
    let home = Home::new();
    let (journal, before) = (home.journal(), home.files());
    for (key, value) in [("server", "new"), ("name", "added")] {
        journal.apply(&plan(vec![home.assign(key, value)]), Origin::User).unwrap();
    }
    journal.undo(&UndoScope::Id(1)).unwrap();
    assert!(["server: old", "name: added"].iter().all(|line| home.read("config").contains(line)));
    journal.undo(&UndoScope::Last).unwrap();
    assert_eq!(home.files(), before);
}

#[test]
fn undo_takes_out_only_our_part_of_a_file_edited_since() {
    let home = Home::new();
    apply(&home);
    assert_eq!(home.journal().is_intact(Target::Shell).unwrap(), Some(true));
    home.write("rc", &(home.read("rc") + "alias d=docker\n"));
    home.write("config", "server: theirs\n");
    assert_eq!(home.journal().is_intact(Target::Shell).unwrap(), Some(false));

    assert_eq!(home.journal().preview_undo(&UndoScope::All).unwrap().notes.len(), 1);
    home.journal().undo(&UndoScope::All).unwrap();
    assert_eq!(home.read("rc"), "alias k=kubectl\nalias d=docker\n");
    assert_eq!(home.read("config"), "server: theirs\n");
}

#[test]
fn automatic_rewrites_share_one_entry() {
    let home = Home::new();
    let (journal, before) = (home.journal(), home.files());
    for value in ["a", "b", "c"] {
        journal.apply(&plan(vec![home.assign("server", value)]), Origin::Automatic).unwrap();
    }
    assert_eq!(journal.history().unwrap().len(), 1);
    journal.undo(&UndoScope::Last).unwrap();
    assert_eq!(home.files(), before);
}

/// Lays out files and a journal as the first release left them. `HOME` stands for their folder.
fn restore_sample(home: &Home, index: &str) {
    let files: BTreeMap<String, String> =
        serde_json::from_str(include_str!("../../tests/data/files-1.json")).unwrap();
    for (name, text) in files {
        fs::create_dir_all(home.path(&name).parent().unwrap()).unwrap();
        home.write(&name, &text);
    }
    let root = fs::canonicalize(&home.0).unwrap();
    home.write("journal/index.json", &index.replace("HOME", root.to_str().unwrap()));
}

#[test]
fn version_1_of_the_journal_still_undoes() {
    let (home, index) = (Home::new(), include_str!("../../tests/data/index-1.json"));
    let before = home.files();
    restore_sample(&home, index);
    assert_eq!(home.journal().history().unwrap()[0].files.len(), 3);
    home.journal().undo(&UndoScope::All).unwrap();
    assert_eq!(home.files(), before);

    restore_sample(&home, &index.replacen("\"version\": 1", "\"version\": 99", 1));
    assert!(matches!(home.journal().history(), Err(Error::Newer(_))));
}

#[test]
fn version_1_of_an_interrupted_change_is_still_rolled_back() {
    let home = Home::new();
    let before = home.files();
    restore_sample(&home, include_str!("../../tests/data/interrupted-1.json"));
    home.write(".config.clearway-4242-0", "half written");
    home.journal().repair().unwrap();
    assert_eq!(home.files(), before);
}

#[test]
fn a_damaged_index_is_replaced_by_its_mirror() {
    for damage in [None, Some(""), Some("{\"version\": 1, \"last"), Some("{\"version\": 1}")] {
        let home = Home::new();
        let before = home.files();
        apply(&home);
        match damage {
            Some(text) => home.write("journal/index.json", text),
            None => fs::remove_file(home.path("journal/index.json")).unwrap(),
        }
        assert_eq!(home.journal().history().unwrap().len(), 1);
        home.journal().undo(&UndoScope::All).unwrap();
        assert_eq!(
            (home.files(), home.journal().gaps().unwrap()),
            (before, JournalGaps::default())
        );
        let kept = fs::read_to_string(home.path("journal/damaged/index.json")).ok();
        assert_eq!(kept.as_deref(), damage);
    }
}

#[test]
fn the_copies_outlast_a_lost_index() {
    let home = Home::new();
    apply(&home);
    fs::remove_file(home.path("journal/index.json")).unwrap();
    home.write("journal/index.mirror.json", "");
    home.journal().apply(&plan(vec![home.assign("other", "2")]), Origin::User).unwrap();
    assert_eq!(home.journal().gaps().unwrap(), JournalGaps::everywhere());
    assert_eq!(home.journal().orphaned_copies().len(), 5);
}

#[test]
fn lost_copies_are_rebuilt_from_the_files_and_the_diffs() {
    let home = Home::new();
    let before = home.files();
    apply(&home);
    home.journal().apply(&plan(vec![home.assign("other", "2")]), Origin::User).unwrap();
    fs::remove_dir_all(home.path("journal/copies")).unwrap();
    assert_eq!(home.journal().preview_undo(&UndoScope::All).unwrap().files.len(), 3);
    home.journal().undo(&UndoScope::All).unwrap();
    assert_eq!((home.files(), home.journal().gaps().unwrap()), (before, JournalGaps::default()));
}

#[test]
fn a_copy_that_cannot_be_rebuilt_leaves_a_gap_and_stops_nothing_else() {
    let home = Home::new();
    apply(&home);
    home.write("rc", &(home.read("rc") + "alias d=docker\n"));
    fs::remove_dir_all(home.path("journal/copies")).unwrap();
    home.journal().undo(&UndoScope::All).unwrap();
    assert_eq!(home.journal().gaps().unwrap().targets, [Target::Shell].into());
    assert!(home.read("config").contains("server: old") && home.read("rc").contains("docker"));
}

#[test]
fn an_undo_does_not_take_a_file_that_is_being_rewritten_for_an_edited_one() {
    let home = Home::new();
    let before = home.files();
    apply(&home);
    let whole = home.read("config");
    home.write("config.lock", "");
    home.write("config", "");
    assert!(matches!(home.journal().undo(&UndoScope::All), Err(Error::Locked(_))));
    home.write("config", &whole);
    fs::remove_file(home.path("config.lock")).unwrap();
    home.journal().undo(&UndoScope::All).unwrap();
    assert_eq!(home.files(), before);
}

#[test]
fn trimming_the_history_keeps_the_way_back() {
    let home = Home::new();
    let (journal, before) = (home.journal(), home.files());
    apply(&home);
    for round in 0..80 {
        journal
            .apply(&plan(vec![home.assign("server", &format!("v{round}"))]), Origin::User)
            .unwrap();
        journal.undo(&UndoScope::Last).unwrap();
    }
    assert_eq!(journal.history().unwrap().len(), 51);
    journal.undo(&UndoScope::All).unwrap();
    assert_eq!(home.files(), before);
}

/// It has each kind of edit, format and place that the first sample lacks.
#[test]
fn version_1_of_every_edit_opens_whole() {
    let stored: serde_json::Value =
        serde_json::from_str(include_str!("../../tests/data/edits-1.json")).unwrap();
    let edits: Vec<Edit> = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(serde_json::to_value(edits).unwrap(), stored);
}

#[test]
fn a_key_that_stays_out_is_not_written_again() {
    let home = Home::new();
    home.write("apt.conf", "a { b \"1\" };");
    let unset = Edit::values(
        home.path("apt.conf"),
        Format::Lines(Lines::Apt),
        vec![KeyEdit::unset(&["a::b"])],
    );
    let plan = Plan::new("Change", Target::Apt, vec![unset]);
    assert!(home.journal().apply(&plan, Origin::User).unwrap().is_some());
    assert!(home.journal().apply(&plan, Origin::User).unwrap().is_none());
    assert_eq!(home.read("apt.conf"), "a {  };");
}
