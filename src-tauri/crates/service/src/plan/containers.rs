//! Turning the `containers` target on, and with it the relay.

use clearway_core::settings::{Settings, Target};
use clearway_os::paths::company_settings;

use crate::action::{Action, Step};
use crate::context::AppContext;
use crate::reconcile::{Planning, add_relay, containers};
use crate::snapshot::Snapshot;
use crate::{Error, engines};

const TARGETS: [Target; 2] = [Target::Containers, Target::Relay];

pub(super) async fn add_turning_on(
    action: &mut Action,
    app: &AppContext,
    snapshot: &Snapshot,
) -> Result<(), Error> {
    let settings = snapshot.settings();
    if TARGETS.iter().any(|&target| !settings.is_on(target) && !settings.may_switch(target)) {
        return Err(Error::Locked(company_settings()));
    }
    let turn_on =
        |settings: &mut Settings| TARGETS.into_iter().for_each(|one| settings.switch(one, true));
    let turned_on = snapshot.with(|copy| {
        turn_on(&mut copy.stored.settings);
        copy.stored.persisted.paused.remove(&Target::Containers);
    });
    if !turned_on.is_off() {
        let planning = Planning::by_user(app, &turned_on);
        add_relay(action, planning);
        containers::add(action, planning, &engines::find_hosts(app, snapshot).await);
        action.turns_relay_on = !settings.relay.enabled;
    }
    if !settings.relay.enabled {
        action.note("Containers need the relay, so it is turned on as well. Your other targets will use it too.");
    }
    action.push(Step::configure(turn_on));
    action.push(Step::persist(|saved| _ = saved.paused.remove(&Target::Containers)));
    Ok(())
}
