//! Starting and ending the background service, so that no tool is left with a dead address.

use super::session::{Offer, Session};
use crate::action::{Action, Step};
pub use crate::engines::RelayUser;
use crate::reconcile::Approval;
use crate::snapshot::ShellWait::{Full, Skip};
use crate::{Error, engines, lifecycle, plan};

/// Starts the service, and restores what `stop` has removed as far as that needs no prompt.
pub async fn start(session: &Session) -> Result<(), Error> {
    lifecycle::replace_other_release(&session.app).await?;
    lifecycle::start(&session.app).await?;
    let snapshot = session.snapshot(Full).await;
    let action = plan::stop::start(&session.app, &snapshot, Approval::Implicit).await?;
    session.perform(action).await.map(drop)
}

/// Plans to restore the rest, which needs a restart or root's rights.
pub async fn plan_start(session: &Session) -> Result<Offer, Error> {
    let snapshot = session.snapshot(Full).await;
    session.offer(plan::stop::start(&session.app, &snapshot, Approval::Prompted).await?).await
}

/// Leaves the tools as they are.
pub async fn restart(session: &Session) -> Result<(), Error> {
    end(session).await?;
    lifecycle::start(&session.app).await
}

pub async fn plan_stop(session: &Session) -> Result<Offer, Error> {
    let snapshot = session.snapshot(Skip).await;
    session.offer(plan::stop::stop(&session.app, &snapshot)).await
}

pub async fn plan_uninstall(session: &Session) -> Result<Offer, Error> {
    let snapshot = session.snapshot(Skip).await;
    session.offer(plan::stop::uninstall(&session.app, &snapshot)).await
}

/// Fails if a tool's settings may still name the relay.
pub fn check_safe_to_end(session: &Session) -> Result<(), Error> {
    plan::stop::check_safe_to_end(&session.app)
}

pub async fn relay_users(session: &Session) -> Vec<RelayUser> {
    engines::relay_users(&session.app, &*session.snapshot(Full).await).await
}

/// Plans to restart those of these engines that Clearway can.
pub async fn plan_restarts(session: &Session, users: &[RelayUser]) -> Result<Offer, Error> {
    let mut action = Action::new("Restart the engines that still use the relay");
    action.steps.extend(users.iter().flat_map(|user| user.restarts.clone()).map(Step::Restart));
    session.offer(action).await
}

/// Records that these no longer use the relay, since some engines do not report their proxy.
pub async fn record_restarts(session: &Session, users: &[RelayUser]) {
    let titles: Vec<_> =
        users.iter().flat_map(|user| &user.restarts).map(|restart| restart.what.clone()).collect();
    session.app.try_persist(move |saved| saved.withdrawn.restarted.extend(titles)).await;
}

/// Returns whether a service was running.
pub async fn end(session: &Session) -> Result<bool, Error> {
    lifecycle::end(&session.app).await
}
