//! The longer forms of the scenarios in `containers::lifetime`.

use crate::containers::lifetime::{kill_at_seeded_moments, undo_by};

#[test]
fn the_other_ways_of_undoing_leave_the_guest_as_it_was() {
    let without_journal = "rm -r .local/state/clearway/journal && clearway use off";
    undo_by(&["clearway undo --all", without_journal, "clearway uninstall"]);
}

#[test]
fn killing_either_end_at_any_moment_leaves_containers_online() {
    kill_at_seeded_moments(30);
}
