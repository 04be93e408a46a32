//! Answers the faces' requests.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use clearway_core::clients::why::why;
use clearway_edit::UndoScope;
use clearway_os::channel::Listener;
use serde::Serialize;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::hub::{Hub, Latest};
use crate::action::Step;
use crate::api::form::{FieldError, Preferences, RuleForm, user_route};
use crate::api::status::Mode;
use crate::api::view::LabeledValue;
use crate::api::{Event, Request};
use crate::ipc::{Connection, Reply};
use crate::views::profiles::plan_import;
use crate::{Action, Error};

/// A face sends its request as it connects, and reads as soon as it can.
const TIMEOUT: Duration = Duration::from_secs(10);
/// Out of file descriptors, accepting fails at once and without end.
const PAUSE: Duration = Duration::from_millis(100);

/// With no socket the faces cannot reach us, but the relay still forwards.
pub(super) async fn all(listener: Option<Listener>, hub: Arc<Hub>) {
    let Some(mut listener) = listener else { return std::future::pending().await };
    loop {
        match listener.accept().await {
            Ok(stream) => drop(tokio::spawn(one(Connection::new(stream), hub.clone()))),
            Err(error) => {
                tracing::warn!(%error, "a connection was refused");
                sleep(PAUSE).await;
            }
        }
    }
}

async fn one(mut connection: Connection, hub: Arc<Hub>) -> io::Result<()> {
    let reply: Reply<Value> = match timeout(TIMEOUT, connection.receive()).await? {
        Ok(Request::Subscribe) => return events(connection, &hub).await,
        Ok(request) => answer(&hub, request).await.map_err(|error| error.to_string()),
        Err(_) => Err("the engine is from another release; log in again to restart it".to_owned()),
    };
    timeout(TIMEOUT, connection.send(&reply)).await?
}

async fn events(mut connection: Connection, hub: &Hub) -> io::Result<()> {
    let (mut latest, mut others) = (hub.latest.subscribe(), hub.events.subscribe());
    latest.mark_changed();
    loop {
        let event = tokio::select! {
            Ok(()) = latest.changed() => match &*latest.borrow_and_update() {
                Some(latest) => Event::Status(Box::new((*latest.status).clone())),
                None => continue,
            },
            Ok(event) = others.recv() => event,
            // A subscriber sends nothing more, so this is its going.
            _ = connection.receive::<Value>() => return Ok(()),
        };
        timeout(TIMEOUT, connection.send(&event)).await??;
    }
}

async fn answer(hub: &Hub, request: Request) -> Result<Value, Error> {
    let (engine, Latest { snapshot, status, relay }) = (&hub.engine, hub.latest().await?);
    let perform = async |action| hub.perform(action).await.map(|_| Value::Null);
    let offer = async |action| hub.offer(action).await.map(json);
    let submit = async |action: Result<Action, Vec<FieldError>>| match action {
        Ok(action) => hub.perform(action).await.map(|_| json([(); 0])),
        Err(mistakes) => Ok(json(mistakes)),
    };
    let terminal =
        async || engine.terminal.hooked().await.unwrap_or_else(|_| snapshot.vars.clone());
    let action = Action::default();
    match request {
        Request::Status | Request::Subscribe => Ok(json(&status)),
        Request::Recheck { route } => hub.recheck(route).map(json),
        Request::Reload => hub.refresh().await.map(json),
        Request::Stop => {
            hub.events.send(Event::Quit).map(|_| Value::Null).map_err(|_| Error::Stopping)
        }
        Request::Use { mode } => perform(engine.plan_pick(&snapshot, mode)?).await,
        Request::Switch { on: false } => perform(engine.plan_pick(&snapshot, Mode::Off)?).await,
        Request::Switch { on: true } => perform(action.remember(|memory| memory.switch_on())).await,
        Request::PlanFix { route } => {
            offer(engine.plan_fix(&snapshot, &status.routes, route.as_deref()).await?).await
        }
        Request::PlanUndo { change } => {
            offer(engine.plan_undo(&snapshot, change.map_or(UndoScope::All, UndoScope::Id))?).await
        }
        Request::Accept { offer } => hub.perform(hub.take_offer(offer)?).await.map(json),
        Request::History => engine.history().map(json),
        Request::Env { shell } => Ok(json(snapshot.exports(Some(shell), &snapshot.vars))),
        Request::Timeline => Ok(json(hub.timeline())),
        Request::AddRoute { name, url } => {
            let route = user_route(&name, &url, snapshot.settings());
            submit(route.map(|route| action.configure(move |s| s.routes.push(route.clone())))).await
        }
        Request::RemoveRoute { name } => {
            perform(action.configure(move |s| s.routes.retain(|route| route.name != name))).await
        }
        Request::TestContainer { route } => {
            Ok(json(engine.container_routes(&snapshot, Some(&route)).await))
        }
        Request::Mute { route, muted } => {
            perform(action.configure(move |settings| settings.probes.mute(&route, muted))).await
        }

        Request::Profiles => Ok(json(snapshot.profiles())),
        Request::CheckProfile { form, replaces } => {
            Ok(json(snapshot.plan_profile(&form, replaces).err().unwrap_or_default()))
        }
        Request::SaveProfile { form, replaces } => {
            submit(snapshot.plan_profile_and_sign_in(&form, replaces).await).await
        }
        Request::TestProfile { form } => engine.test_profile(&snapshot, &form).await.map(json),
        Request::DeleteProfile { name } => {
            perform(action.configure(move |s| s.profiles.retain(|one| one.name != name))).await
        }
        Request::OrderProfiles { names } => {
            let rank = move |name: &String| names.iter().position(|other| other == name);
            perform(action.configure(move |s| s.profiles.sort_by_key(|one| rank(&one.name)))).await
        }
        Request::CurrentRules => Ok(json(RuleForm::picking_out(&snapshot.network))),
        Request::DismissSuggestion => {
            perform(action.remember(move |memory| memory.note_place(&status.network))).await
        }
        Request::ExportProfiles { path } => snapshot.export_profiles(Path::new(&path)).map(json),
        Request::ImportProfiles { path } => {
            let (action, names) = plan_import(Path::new(&path))?;
            hub.perform(action).await.map(|_| json(names))
        }

        Request::Tools => engine.tools(&snapshot).await.map(json),
        Request::PlanTarget { target, on } => {
            offer(engine.plan_target(&snapshot, target, on).await?).await
        }
        Request::Roots => {
            let roots = snapshot.memory().roots.iter();
            Ok(json(
                roots
                    .map(|root| LabeledValue::new(&root.name, &root.fingerprint))
                    .collect::<Vec<_>>(),
            ))
        }
        Request::PlanTrust { path } => {
            offer(engine.plan_trust(&snapshot, path.as_deref().map(Path::new)).await?).await
        }
        Request::Preferences => {
            Ok(json(Preferences::of(snapshot.settings(), engine.starts_at_login())))
        }
        Request::SavePreferences { preferences } => {
            let login = Step::StartAtLogin(preferences.start_at_login);
            let settings = preferences.applied_to(snapshot.settings());
            submit(
                settings.map(|new| action.configure(move |s| s.take_preferences(&new)).then(login)),
            )
            .await
        }
        Request::PlanRemoval => offer(engine.plan_removal(&snapshot)?).await,
        Request::Report => Ok(json(engine.report(&snapshot, &status).await)),
        Request::Discover => engine.discover(&snapshot).await.map(json),
        Request::PlanSetup { setup } => {
            let snapshot = if relay.address.is_some() {
                snapshot.clone()
            } else {
                snapshot.with_free_port().into()
            };
            offer(engine.plan_setup(&snapshot, setup).await?).await
        }
        Request::Login { login } => {
            perform(engine.plan_login(&snapshot, &login.profile, login.password).await?).await
        }
        Request::Relay => Ok(json(relay)),
        Request::ConfirmProxy { proxy } => {
            // The user has agreed to the one on the screen, and the network may have changed since.
            let waiting =
                relay.unconfirmed.filter(|own| *own == proxy).ok_or(Error::NothingToConfirm)?;
            perform(engine.plan_confirm_with(&snapshot, Some(&waiting)).await?).await
        }
        Request::Why { url, wanted } => Ok(json(why(&terminal().await, &url, wanted)?)),
        Request::Explain { log, check } => {
            let explanation = engine.explain(io::Cursor::new(log)).await?;
            Ok(json(if check {
                engine.decide(&snapshot, &terminal().await, explanation).await
            } else {
                explanation
            }))
        }
        Request::Connections => {
            Ok(json(hub.traffic.borrow().as_ref().map(|read| read()).unwrap_or_default()))
        }

        Request::Contexts => Ok(json(snapshot.contexts())),
        Request::Lint { sources, cluster } => {
            engine.lint(&snapshot, sources, &cluster).await.map(json)
        }
        Request::ClusterFacts { cluster } => {
            engine.cluster_facts(&snapshot, &cluster).await.map(json)
        }
        Request::ClusterPatch { request } => {
            engine.cluster_patch(&snapshot, &request).await.map(json)
        }
        Request::PlanPodProbe { probe } => {
            Ok(json(engine.plan_pod(&snapshot, &probe).await?.describe()))
        }
        Request::ProbeFromPod { probe } => {
            engine.probe_from_pod(engine.plan_pod(&snapshot, &probe).await?).await.map(json)
        }
        Request::Trace { command } => engine.trace_line(&snapshot, &command).await.map(json),
        Request::CheckSocket { path, context } => {
            engine.check_socket(&snapshot, &path, context.as_deref()).await.map(json)
        }
    }
}

/// No reply holds a map with keys other than text, which is all that could fail.
fn json(reply: impl Serialize) -> Value {
    serde_json::to_value(reply).unwrap_or_default()
}
