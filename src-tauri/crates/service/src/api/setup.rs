//! The first-run wizard, and the Settings view.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;

use clearway_core::redact::mask_value;
use clearway_core::settings::Target;
use clearway_core::text::LabeledValue;
use clearway_os::system_proxy::{ProxyRow, Source};
use clearway_targets::kubeconfig::Context;
use clearway_targets::tools::Tool;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;
use ts_rs::TS;

use super::session::{Offer, Session};
use super::tools::{ToolState, ToolView, views};
use crate::action::{Action, Step, starts_at_login};
use crate::context::AppContext;
use crate::form::{FieldError, Preferences, ProfileForm, Setup};
use crate::proposal::first_profiles;
use crate::snapshot::ShellWait::Full;
use crate::snapshot::Snapshot;
use crate::state::Ports;
use crate::{Error, engines, plan, routes};

/// What the wizard has found, and what it proposes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Discovery {
    pub network: String,
    pub vpns: Vec<String>,
    /// Each is a source and its proxy.
    pub proxies: Vec<LabeledValue>,
    /// Each is a context and its server.
    pub clusters: Vec<LabeledValue>,
    /// Each is a container engine and its proxy.
    pub engines: Vec<LabeledValue>,
    /// Malformed values, and sources that disagree.
    pub warnings: Vec<String>,
    /// Whether the proxy asks for a user and password that this computer does not have yet.
    pub sign_in: bool,
    pub tools: Vec<ToolView>,
    pub proposal: Setup,
}

/// Takes up to three seconds.
pub(super) async fn discover(session: &Session) -> Result<Discovery, Error> {
    let (app, snapshot) = (&session.app, &*session.snapshot(Full).await);
    let context =
        routes::probe_context(app, snapshot, &snapshot.vars, Instant::now() + app.timeout / 2);
    let (hosts, requires_auth) = tokio::join!(
        engines::find_hosts_by(snapshot, app.deadline()),
        context.proxy_requires_auth()
    );
    let tools = views(app, snapshot, &hosts).await?;
    let cluster = |context: &Context| {
        let server = &snapshot.kubeconfig.cluster(&context.cluster)?.server;
        Some(LabeledValue::new(&context.name, mask_value(server)))
    };
    let warnings = snapshot.warnings().into_iter().chain(snapshot.kubeconfig.problems.clone());
    let proposal = proposal(app, snapshot, &tools);
    let engines = tools.iter().filter(|tool| tool.target == Target::Engines);
    Ok(Discovery {
        network: snapshot.network.label(),
        vpns: snapshot.network.vpns().map(|vpn| vpn.name.clone()).collect(),
        proxies: distinct_proxies(snapshot.detected.proxies()),
        clusters: snapshot.kubeconfig.contexts.iter().filter_map(cluster).collect(),
        engines: engines.flat_map(|tool| tool.holds.clone()).collect(),
        warnings: warnings.map(|warning| warning.to_string()).collect(),
        sign_in: requires_auth && proposal.profiles.iter().all(|profile| profile.user.is_empty()),
        tools,
        proposal,
    })
}

pub(super) async fn plan_setup(session: &Session, setup: Setup) -> Result<Offer, Error> {
    let mut snapshot = session.snapshot(Full).await;
    // The diff has to show the port that the relay will really get.
    if session.relay_state(&snapshot).await.address.is_none() {
        let configured = snapshot.settings().relay.port;
        let mut candidates = snapshot.persisted().ports.candidates(configured, None);
        let free = candidates
            .find(|&port| port != 0 && TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok());
        let ports = Ports::new(configured, free.unwrap_or(configured), [].into());
        snapshot = snapshot.with(|copy| copy.stored.persisted.ports = ports).into();
    }
    session.offer(plan::profile::setup(&session.app, &snapshot, setup).await?).await
}

pub(super) async fn preferences(session: &Session) -> Result<Preferences, Error> {
    Ok(Preferences::of(session.snapshot(Full).await.settings(), starts_at_login(&session.app)))
}

/// Saves them, or returns what is wrong.
pub(super) async fn save_preferences(
    session: &Session,
    preferences: Preferences,
) -> Result<Vec<FieldError>, Error> {
    let new = match preferences.applied_to(session.snapshot(Full).await.settings()) {
        Ok(new) => new,
        Err(errors) => return Ok(errors),
    };
    let mut action = Action::from(Step::configure(move |settings| settings.take_preferences(&new)));
    action.push(Step::StartAtLogin(preferences.start_at_login));
    session.perform(action).await.map(|_| Vec::new())
}

/// When the wizard is run again, it starts from what is set up.
fn proposal(app: &AppContext, snapshot: &Snapshot, tools: &[ToolView]) -> Setup {
    let settings = snapshot.settings();
    let is_new = snapshot.stored.first_run || settings.targets.is_empty();
    let (mut profiles, mut targets) = (settings.profiles.clone(), settings.targets.clone());
    if profiles.is_empty() {
        profiles = first_profiles(&snapshot.detected.system(), &snapshot.detected.known_proxies());
    }
    if targets.is_empty() && settings.may_switch(Target::Shell) {
        targets =
            tools.iter().filter(|tool| is_needed(tool, snapshot)).map(|tool| tool.target).collect();
    }
    Setup {
        profiles: profiles.iter().map(ProfileForm::of).collect(),
        targets,
        start_at_login: is_new || starts_at_login(app),
        relay: is_new && settings.may_switch(Target::Relay) || settings.relay.enabled,
    }
}

/// A tool that reads the environment variables needs no setting of its own, unless it has a wrong one.
fn is_needed(view: &ToolView, snapshot: &Snapshot) -> bool {
    let Some(tool) = Tool::of(view.target) else { return view.installed };
    let is_in_use = || tool.path(&snapshot.user).parent().is_some_and(Path::exists);
    let affects_others = view.target == Target::Apt;
    !affects_others && (view.state == ToolState::Stale || !tool.reads_variables && is_in_use())
}

/// Lists each source's addresses once. An inherited variable is listed only if no other source explains it.
fn distinct_proxies(rows: Vec<ProxyRow>) -> Vec<LabeledValue> {
    let mut list: Vec<LabeledValue> = Vec::new();
    for row in rows {
        let item = LabeledValue::new(row.source, &row.url);
        let is_explained =
            row.source == Source::Caller && list.iter().any(|other| other.value == row.url);
        if !is_explained && !list.contains(&item) {
            list.push(item);
        }
    }
    list
}
