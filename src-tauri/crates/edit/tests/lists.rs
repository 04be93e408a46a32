//! A list that Clearway shares with the user, through any series of rewrites.

use std::fs;
use std::path::PathBuf;

use clearway_core::settings::Target;
use clearway_edit::values::{Format, GIT_MARK, KeyEdit, Lines, List, Merge};
use clearway_edit::{Edit, Journal, Origin, Plan, UndoScope};
use serde_json::json;

const NPMRC: Format = Format::Lines(Lines::Npmrc);

struct Desk {
    _folder: tempfile::TempDir,
    file: PathBuf,
    format: Format,
    journal: Journal,
}

#[cfg(test)]
impl Desk {
    fn new(format: Format, text: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (file, journal) = (folder.path().join("file"), Journal::open(folder.path()).unwrap());
        fs::write(&file, text).unwrap();
        Self { _folder: folder, file, format, journal }
    }

    /// Gives the file afterwards, and checks that a second time changes nothing.
    fn apply(&self, values: Vec<KeyEdit>, origin: Origin) -> String {
        let plan = Plan::new("", Target::Npm, vec![Edit::values(&self.file, self.format, values)]);
        self.journal.apply(&plan, origin).unwrap();
        assert_eq!(self.journal.apply(&plan, origin).unwrap(), None);
        self.read()
    }

    fn edit(&self, from: &str, to: &str) {
        assert!(self.read().contains(from), "{}", self.read());
        fs::write(&self.file, self.read().replacen(from, to, 1)).unwrap();
    }

    fn undo(&self) -> String {
        self.journal.undo(&UndoScope::All).unwrap();
        self.read()
    }

    fn read(&self) -> String {
        fs::read_to_string(&self.file).unwrap()
    }
}

fn listing(entries: &str) -> Vec<KeyEdit> {
    vec![KeyEdit::entries(&["no"], List::Commas, entries.split(',').map(str::to_owned).collect())]
}

#[test]
fn the_users_entries_stay_whenever_they_were_added_and_stale_ones_go() {
    for origin in [Origin::User, Origin::Automatic] {
        let desk = Desk::new(NPMRC, "no=own,both\n");
        assert_eq!(desk.apply(listing("a,both,l"), Origin::User), "no=own,both,a,l\n");
        desk.edit(",l", ",l,later");
        assert_eq!(desk.apply(listing("a,both,l"), origin), "no=own,both,a,l,later\n");
        assert_eq!(desk.apply(listing("b,l"), origin), "no=own,both,l,later,b\n");
        assert_eq!(desk.apply(Vec::new(), origin), "no=own,both,later\n");
        assert_eq!(desk.apply(listing("a"), origin), "no=own,both,later,a\n");
        assert_eq!(desk.undo(), "no=own,both,later\n");
    }
}

#[test]
fn an_entry_that_clearway_once_had_can_become_the_users() {
    let desk = Desk::new(NPMRC, "");
    desk.apply(listing("a"), Origin::User);
    desk.apply(listing("b"), Origin::Automatic);
    desk.edit("b", "b,a");
    assert_eq!(desk.apply(listing("b"), Origin::Automatic), "no=b,a\n");
}

#[test]
fn a_list_that_an_earlier_release_replaced_comes_back() {
    for (own, merged) in [("no = own # why\n", "no = own,a # why\nx=1\n"), ("", "no=a\nx=1\n")] {
        let desk = Desk::new(NPMRC, own);
        desk.apply(vec![KeyEdit::set(&["no"], "a")], Origin::User);
        desk.edit("\n", "\nx=1\n");
        assert_eq!(desk.apply(listing("a"), Origin::Automatic), merged);
        desk.edit("x=1", "x=2");
        let moved_on = desk.apply(listing("b"), Origin::Automatic);
        assert!(moved_on.contains('b') && !moved_on.contains('a'), "{moved_on}");
        desk.edit("x=2", "x=3");
        assert_eq!(desk.undo(), format!("{own}x=3\n"));
    }
}

#[test]
fn entries_added_to_our_maven_proxy_outlive_it() {
    let proxy = |host: &str| {
        let fields = json!({ "id": "ours", "active": "true", "host": host });
        vec![
            KeyEdit {
                merge: Some(Merge::MavenProxy),
                ..KeyEdit::set(&["proxies", "ours"], fields)
            },
            KeyEdit::entries(&["proxies", "ours", "nonProxyHosts"], List::Bars, vec![host.into()]),
        ]
    };
    let desk = Desk::new(Format::Maven, "<settings>\n</settings>\n");
    let ours = |text: String| Format::Maven.read(&text).unwrap()["proxies"]["ours"].clone();
    let whole = json!({ "id": "ours", "active": "true", "host": "old", "nonProxyHosts": "a|old" });
    desk.apply(vec![KeyEdit::set(&["proxies", "ours"], whole)], Origin::User);
    assert_eq!(ours(desk.apply(proxy("a"), Origin::Automatic))["nonProxyHosts"], "a");
    assert_eq!(desk.apply(Vec::new(), Origin::Automatic), "<settings>\n</settings>\n");
    desk.apply(proxy("a"), Origin::Automatic);
    desk.edit("a</nonProxyHosts>", "a|own</nonProxyHosts>");
    let at_home = ours(desk.apply(Vec::new(), Origin::Automatic));
    assert_eq!([&at_home["active"], &at_home["nonProxyHosts"]], ["false", "own"]);
    let at_work = ours(desk.apply(proxy("b"), Origin::Automatic));
    assert_eq!([&at_work["active"], &at_work["nonProxyHosts"]], ["true", "own|b"]);
    let undone = ours(desk.undo());
    assert_eq!([&undone["active"], &undone["nonProxyHosts"]], ["false", "own"]);
}

#[test]
fn our_include_never_takes_the_place_of_the_users() {
    let desk = Desk::new(Format::Lines(Lines::Git), "[include]\n\tpath = a\n");
    let key = ["include", "path"].map(|name| format!("{name}{GIT_MARK}"));
    let ours = || vec![KeyEdit::set(&[&key[0], &key[1]], "ours")];
    let both = "[include]\n\tpath = a\n[include] # Clearway\n\tpath = ours # Clearway\n";
    assert_eq!(desk.apply(ours(), Origin::User), both);
    desk.edit("ours # Clearway\n", "ours # Clearway\n\tpath = b\n");
    assert_eq!(desk.apply(ours(), Origin::Automatic), format!("{both}\tpath = b\n"));
    assert_eq!(desk.undo(), "[include]\n\tpath = a\n[include] # Clearway\n\tpath = b\n");
}
