//! Finds the changes that a damaged or deleted journal has lost, and puts them back into it.
//!
//! Only the journal is written to here. The undo that follows takes them out of the user's files.

mod guests;
mod search;

use clearway_core::problem::Problem;
use clearway_core::proxy::vars::Vars;
use clearway_core::settings::{ProfileProxy, Target};
use clearway_edit::change::Change;
use clearway_edit::{JournalGaps, read_bytes};
use clearway_targets::UserEnv;
use clearway_targets::leftovers::{self, Pattern, RecoveryHints};

use self::search::Search;
use crate::action::Step;
use crate::api::status::Mode;
use crate::stores::wait_for;
use crate::{Action, App, Error, Snapshot};

/// Where containers find this computer while Docker's bridge is down, and in a user-mode VM.
const CONTAINER_HOSTS: [&str; 2] = ["172.17.0.1", "host.docker.internal"];

/// What an undo has to say and note because of damage to the journal.
#[derive(Default)]
pub(crate) struct Recovery {
    /// Why something of Clearway's may be left.
    problems: Vec<Problem>,
    notes: Vec<String>,
    /// Where the next Off has to look again, if this one has looked anywhere.
    gaps: Option<JournalGaps>,
}

impl Action {
    pub(crate) fn with_recovery(mut self, Recovery { problems, notes, gaps }: Recovery) -> Self {
        self.left_alone.extend(problems);
        gaps.into_iter().map(Step::SetGaps).fold(self.noting(notes), Self::then)
    }
}

impl App {
    /// Has to come before the journal is asked what there is to undo for these targets.
    pub(crate) fn recover(&self, snapshot: &Snapshot, targets: &[Target]) -> Recovery {
        match self.search(snapshot, targets) {
            Ok(None) => Recovery::default(),
            Ok(Some(Search { problems, notes, gaps, .. })) => {
                Recovery { problems, notes, gaps: Some(gaps) }
            }
            Err(error) => Recovery { problems: vec![Problem::new(error)], ..Recovery::default() },
        }
    }

    /// For the undo of one change, which searches nothing.
    pub(crate) fn warning_of_gaps(&self) -> Recovery {
        let has_gaps = self
            .journal
            .repair()
            .and_then(|()| self.journal.gaps())
            .is_ok_and(|gaps| !gaps.is_empty());
        let note = "The journal was damaged and may lack some changes. `clearway use off` finds them and takes them back.";
        Recovery { notes: Vec::from_iter(has_gaps.then(|| note.to_owned())), ..Recovery::default() }
    }

    /// Whether there is any sign of Clearway for this user, even with its state folder deleted.
    pub(crate) fn has_been_used(&self, snapshot: &Snapshot) -> bool {
        self.paths.state.exists() || self.has_lost_changes(snapshot, &self.given(snapshot))
    }

    /// Fails if Off has left the relay's address, or anything that was found after damage to the journal.
    pub fn check_off(&self) -> Result<(), Error> {
        not_taken_back(self.journal.active_leftovers()?)?;
        let left = self.left_with_relay();
        if left.is_empty() { Ok(()) } else { Err(Error::RelayLeftIn(left)) }
    }

    /// Fails if any change still stands.
    pub fn check_all_undone(&self) -> Result<(), Error> {
        not_taken_back(self.history()?.into_iter().filter(|change| !change.undone).collect())
    }

    /// `None` if the journal has every change.
    fn search(&self, snapshot: &Snapshot, targets: &[Target]) -> Result<Option<Search<'_>>, Error> {
        self.journal.repair()?;
        let mut gaps = self.journal.gaps()?;
        let given = self.given(snapshot);
        if self.has_lost_changes(snapshot, &given) {
            gaps = JournalGaps::everywhere();
        }
        if gaps.is_empty() {
            // A start-up file that is shared between computers has the line before Clearway runs here.
            let mut search = Search::new(&self.journal, &given, JournalGaps::default());
            let own = self.own_patterns(snapshot, &given);
            search.look_for(
                own.iter().filter(|one| one.is_line() && targets.contains(&one.target)),
                &[],
            );
            if !search.found.is_empty() {
                self.journal.adopt(&search.found, &gaps)?;
            }
            return Ok(None);
        }

        // Only the login shell knows where the user has moved each tool's files.
        let snapshot = &wait_for(self.observe());
        let given = self.given(snapshot);
        let (wanted, others): (Vec<Target>, Vec<Target>) =
            gaps.targets.iter().partition(|one| targets.contains(one));
        let takes_guests = gaps.guests && targets == Target::ALL;
        let rest = JournalGaps {
            targets: others.into_iter().collect(),
            guests: gaps.guests && !takes_guests,
        };
        let mut search = Search::new(&self.journal, &given, rest);
        search.look_for(&self.patterns(snapshot, &given, &wanted), &[]);
        if takes_guests || wanted.contains(&Target::Engines) {
            wait_for(self.search_engines(snapshot, &given, &mut search));
        }
        if takes_guests {
            wait_for(self.search_distros(snapshot, &given, &mut search));
        }
        // The gaps stay until the undo is made, so that a dry run hides nothing from the real one.
        gaps.guests |= search.gaps.guests;
        self.journal.adopt(&search.found, &gaps)?;
        Ok(Some(search))
    }

    /// While there is a journal, only files that are named after this settings file count. Anything else may
    /// be the user's own, or that of a Clearway with other settings.
    fn has_lost_changes(&self, snapshot: &Snapshot, given: &RecoveryHints) -> bool {
        let mut signs = self.own_patterns(snapshot, given);
        if self.journal.is_new() {
            signs.extend(leftovers::of_tools(&snapshot.user, given, &given.kept));
            signs.retain(|one| {
                one.is_line() || one.is_generated() || given.kept.contains(&one.target)
            });
        } else {
            signs.retain(Pattern::is_generated);
        }
        let mut search = Search::new(&self.journal, given, JournalGaps::default());
        search.look_for(&signs, &[]);
        !search.found.is_empty()
    }

    fn own_patterns(&self, snapshot: &Snapshot, given: &RecoveryHints) -> Vec<Pattern> {
        let plans = [self.shell_plan(snapshot), self.relay_plan()];
        plans.into_iter().flat_map(|plan| leftovers::of_plan(plan, given)).collect()
    }

    /// For all of these targets' files on this computer, but the container engines'.
    pub(crate) fn patterns(
        &self,
        snapshot: &Snapshot,
        given: &RecoveryHints,
        targets: &[Target],
    ) -> Vec<Pattern> {
        let mut patterns = self.own_patterns(snapshot, given);
        // An uninstaller runs with no variable that says which desktop this is.
        let in_kde: Vars = [("XDG_CURRENT_DESKTOP", "KDE")].into_iter().collect();
        for vars in
            [snapshot.user.vars.clone(), snapshot.login_shell.clone(), Vars::default(), in_kde]
        {
            patterns.extend(leftovers::of_tools(
                &UserEnv { vars, ..snapshot.user.clone() },
                given,
                targets,
            ));
        }
        patterns
            .extend(snapshot.kubeconfig.files.iter().map(|file| leftovers::of_kubeconfig(file)));
        patterns.retain(|pattern| targets.contains(&pattern.target));
        patterns
    }

    fn given(&self, snapshot: &Snapshot) -> RecoveryHints {
        let relayed = snapshot.supposing(|stored| {
            stored.memory.pick(Mode::Auto);
            stored.settings.relay.enabled = true;
        });
        let of_profiles =
            snapshot.settings().profiles.iter().filter_map(|profile| match &profile.proxy {
                ProfileProxy::Url(proxy) => Some(proxy.without_credentials()),
                _ => None,
            });
        let proxies: Vec<_> = of_profiles.collect();
        // The settings and the memory may be lost too, but what Clearway has generated still names the port.
        let plan = self.shell_plan(snapshot);
        let generated = plan.edits.iter().filter(|edit| {
            edit.location.is_own()
                && matches!(edit.action, clearway_edit::EditKind::Generate { .. })
        });
        let texts = generated.filter_map(|edit| read_bytes(&edit.path).ok()?);
        let named =
            texts.flat_map(|text| leftovers::relay_ports_in(&String::from_utf8_lossy(&text)));
        let is_upstream =
            |port: u16| proxies.iter().any(|proxy| clearway_core::relay::is_relay(proxy, port));
        let addresses = snapshot.network.local_links().flat_map(|link| &link.addresses);
        let addresses = addresses.map(|address| address.addr().to_string());
        RecoveryHints {
            relay_ports: snapshot
                .stored
                .relay_ports()
                .chain(named)
                .filter(|&port| !is_upstream(port))
                .collect(),
            hosts: addresses.chain(CONTAINER_HOSTS.map(str::to_owned)).collect(),
            proxies,
            bypass: relayed.effective.shell.bypass_entries(),
            kept: Target::tools().filter(|&target| snapshot.settings().is_on(target)).collect(),
            network_services: clearway_os::system_settings::network_services(),
        }
    }
}

fn not_taken_back(changes: Vec<Change>) -> Result<(), Error> {
    let named: Vec<_> =
        changes.iter().map(|change| format!("{} ({})", change.id, change.title)).collect();
    if named.is_empty() { Ok(()) } else { Err(Error::NotTakenBack(named)) }
}
