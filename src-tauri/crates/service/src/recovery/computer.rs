//! Decides whether changes are lost, and searches this computer for them.

use clearway_core::Problem;
use clearway_core::proxy::Vars;
use clearway_core::settings::Target;
use clearway_edit::{EditKind, JournalGaps, read_bytes};
use clearway_targets::UserEnv;
use clearway_targets::leftovers::{self, Pattern, RecoveryHints};

use super::guests;
use super::search::Search;
use crate::action::{Action, Step, relay_plan};
use crate::context::AppContext;
use crate::reconcile::shell;
use crate::snapshot::{self, ShellWait, Snapshot};
use crate::{Error, Mode, backend};

/// What an undo has to report and record because the journal was damaged.
#[derive(Default)]
pub(crate) struct Recovery {
    /// Why some of Clearway's changes may remain.
    problems: Vec<Problem>,
    notes: Vec<String>,
    /// Where the next Off has to search again, if this one has searched at all.
    gaps: Option<JournalGaps>,
}

impl Recovery {
    pub(crate) fn add_to(self, action: &mut Action) {
        self.problems.into_iter().for_each(|problem| action.fail(None, problem));
        action.notes.extend(self.notes);
        action.steps.extend(self.gaps.map(Step::SetGaps));
    }
}

/// Call this before asking the journal what there is to undo for these targets.
pub(crate) fn recover(app: &AppContext, snapshot: &Snapshot, targets: &[Target]) -> Recovery {
    search(app, snapshot, targets).unwrap_or_else(|error| Recovery {
        problems: vec![Problem::new(error)],
        ..Recovery::default()
    })
}

/// For the undo of a single change, which searches nothing.
pub(crate) fn warn_of_gaps(app: &AppContext) -> Recovery {
    let mut recovery = Recovery::default();
    if app.journal.repair().and_then(|()| app.journal.gaps()).is_ok_and(|gaps| !gaps.is_empty()) {
        recovery.notes.push(
            "The journal was damaged and may lack some changes. Run `clearway use off` to find and undo them.".to_owned(),
        );
    }
    recovery
}

/// Whether there is any sign of Clearway for this user, even with its state folder deleted.
pub(crate) fn has_been_used(app: &AppContext, snapshot: &Snapshot) -> bool {
    app.paths.state.exists() || has_lost_changes(app, snapshot, &known_values(app, snapshot))
}

/// The patterns for these targets' files on this computer, except the container engines'.
pub(crate) fn patterns(
    app: &AppContext,
    snapshot: &Snapshot,
    hints: &RecoveryHints,
    targets: &[Target],
) -> Vec<Pattern> {
    let mut patterns = own_patterns(app, snapshot, hints);
    // An uninstaller runs without the variable that names the desktop.
    let in_kde = Vars::from_iter([("XDG_CURRENT_DESKTOP", "KDE")]);
    for vars in [snapshot.user.vars.clone(), snapshot.login_shell.clone(), Vars::default(), in_kde]
    {
        let user = UserEnv { vars, ..snapshot.user.clone() };
        patterns.extend(leftovers::of_tools(&user, hints, targets));
    }
    patterns.extend(snapshot.kubeconfig.files.iter().map(|file| leftovers::of_kubeconfig(file)));
    patterns.retain(|pattern| targets.contains(&pattern.target));
    patterns
}

fn search(app: &AppContext, snapshot: &Snapshot, targets: &[Target]) -> Result<Recovery, Error> {
    app.journal.repair()?;
    let hints = known_values(app, snapshot);
    let mut gaps = if has_lost_changes(app, snapshot, &hints) {
        JournalGaps::everywhere()
    } else {
        app.journal.gaps()?
    };
    if gaps.is_empty() {
        // A start-up file that is shared between computers has Clearway's line before Clearway runs here.
        let mut search = Search::new(&app.journal, &hints, JournalGaps::default());
        let mut lines = own_patterns(app, snapshot, &hints);
        lines.retain(|pattern| pattern.is_line() && targets.contains(&pattern.target));
        search.look_for(&lines, &[]);
        if !search.found.is_empty() {
            app.journal.adopt(&search.found, &gaps)?;
        }
        return Ok(Recovery::default());
    }

    // Only the login shell knows where the user has moved each tool's files.
    let snapshot = &backend::block_on(snapshot::take(app, ShellWait::Full));
    let hints = known_values(app, snapshot);
    let (wanted, others): (Vec<Target>, Vec<Target>) =
        gaps.targets.iter().partition(|target| targets.contains(target));
    let with_guests = gaps.guests && targets == Target::ALL;
    let remaining = JournalGaps {
        targets: others.into_iter().collect(),
        guests: gaps.guests && !with_guests,
        running_guest: gaps.running_guest && !with_guests,
    };
    let mut search = Search::new(&app.journal, &hints, remaining);
    search.look_for(&patterns(app, snapshot, &hints, &wanted), &[]);
    if with_guests || wanted.contains(&Target::Engines) || wanted.contains(&Target::Containers) {
        backend::block_on(guests::search_engines(app, snapshot, &mut search));
    }
    if with_guests {
        backend::block_on(guests::search_distros(app, snapshot, &mut search));
    }
    // The gaps stay until the undo is performed, so that a dry run hides nothing from the real one.
    gaps.guests |= search.gaps.guests;
    app.journal.adopt(&search.found, &gaps)?;
    Ok(Recovery { problems: search.problems, notes: search.notes, gaps: Some(search.gaps) })
}

/// While there is a journal, only the files that are named after this settings file count. Anything else
/// may be the user's own, or from a Clearway with other settings.
fn has_lost_changes(app: &AppContext, snapshot: &Snapshot, hints: &RecoveryHints) -> bool {
    let mut signs = own_patterns(app, snapshot, hints);
    if app.journal.is_new() {
        signs.extend(leftovers::of_tools(&snapshot.user, hints, &hints.kept));
        signs.retain(|sign| {
            sign.is_line() || sign.is_generated() || hints.kept.contains(&sign.target)
        });
    } else {
        signs.retain(Pattern::is_generated);
    }
    let mut search = Search::new(&app.journal, hints, JournalGaps::default());
    search.look_for(&signs, &[]);
    !search.found.is_empty()
}

fn own_patterns(app: &AppContext, snapshot: &Snapshot, hints: &RecoveryHints) -> Vec<Pattern> {
    let plans = [shell::plan(app, snapshot), relay_plan(app)];
    plans.into_iter().flat_map(|plan| leftovers::of_plan(plan, hints)).collect()
}

/// The values that Clearway may have written.
fn known_values(app: &AppContext, snapshot: &Snapshot) -> RecoveryHints {
    let urls = snapshot::urls_of(&snapshot.settings().profiles);
    let proxies: Vec<_> = urls.map(|url| url.without_credentials()).collect();
    // The settings and the saved state may be lost too, but the generated scripts still name the port.
    let mut ports: Vec<_> = snapshot.stored.relay_ports().collect();
    for edit in shell::plan(app, snapshot).edits {
        if edit.location.is_own()
            && matches!(edit.action, EditKind::Generate { .. })
            && let Ok(Some(script)) = read_bytes(&edit.path)
        {
            ports.extend(leftovers::relay_ports_in(&String::from_utf8_lossy(&script)));
        }
    }
    ports.retain(|&port| !proxies.iter().any(|proxy| clearway_core::relay::is_relay(proxy, port)));
    let with_relay = snapshot.with(|copy| {
        copy.stored.persisted.set_mode(Mode::Auto);
        copy.stored.settings.relay.enabled = true;
    });
    RecoveryHints {
        relay_ports: ports.into_iter().collect(),
        proxies,
        bypass: with_relay.effective.shell.bypass_entries(),
        kept: Target::tools().filter(|&target| snapshot.settings().is_on(target)).collect(),
        network_services: clearway_os::system_settings::network_services(),
    }
}
