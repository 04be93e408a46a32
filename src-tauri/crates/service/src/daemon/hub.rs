//! What the loop publishes, and how the faces' requests reach it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use clearway_core::route::RouteState;
use jiff::{SignedDuration, Timestamp};
use tokio::sync::{Notify, broadcast, mpsc, oneshot, watch};

use crate::api::status::Status;
use crate::api::view::{RelayState, TimelineEntry, Traffic};
use crate::api::{Event, Offer};
use crate::{Action, App, Error, Snapshot};

const TIMELINE_SPAN: SignedDuration = SignedDuration::from_hours(24);
const FAREWELL: std::time::Duration = std::time::Duration::from_millis(200);
const MAX_MOMENTS: usize = 500;
/// More than the window can have on show at once.
const MAX_OFFERS: usize = 8;

pub(super) struct Hub {
    pub(super) engine: App,
    /// `None` until the first observation.
    pub(super) latest: watch::Sender<Option<Latest>>,
    /// Every event but the status.
    pub(super) events: broadcast::Sender<Event>,
    /// Reads the relay's log, while it runs.
    pub(super) traffic: watch::Sender<Option<Box<dyn Fn() -> Traffic + Send + Sync>>>,
    /// Rung after each observation.
    pub(super) refreshed: Notify,
    orders: mpsc::UnboundedSender<Order>,
    timeline: Mutex<VecDeque<(Timestamp, TimelineEntry)>>,
    offers: Mutex<VecDeque<(u32, Option<Action>)>>,
}

#[derive(Clone)]
pub(super) struct Latest {
    pub(super) snapshot: Arc<Snapshot>,
    pub(super) status: Arc<Status>,
    pub(super) relay: RelayState,
}

pub(super) enum Order {
    /// Answers once the targets are written.
    Refresh(oneshot::Sender<()>),
    /// One route, or all.
    Recheck(Option<String>),
}

impl Hub {
    pub(super) fn new(engine: App, orders: mpsc::UnboundedSender<Order>) -> Arc<Self> {
        let (latest, traffic, timeline, offers) = Default::default();
        Arc::new(Self {
            engine,
            latest,
            traffic,
            events: broadcast::Sender::new(8),
            refreshed: Notify::new(),
            orders,
            timeline,
            offers,
        })
    }

    pub(super) async fn latest(&self) -> Result<Latest, Error> {
        let mut latest = self.latest.subscribe();
        let first = latest.wait_for(Option::is_some).await;
        first.ok().and_then(|latest| latest.clone()).ok_or(Error::Stopping)
    }

    /// Ends a moment after the faces have been sent [`Event::Quit`], so that it reaches them.
    pub(super) async fn stopped(&self) {
        let mut events = self.events.subscribe();
        while events.recv().await != Ok(Event::Quit) {}
        tokio::time::sleep(FAREWELL).await;
    }

    pub(super) fn recheck(&self, route: Option<String>) -> Result<(), Error> {
        self.orders.send(Order::Recheck(route)).map_err(|_| Error::Stopping)
    }

    pub(super) async fn refresh(&self) -> Result<(), Error> {
        let (done, wait) = oneshot::channel();
        self.orders.send(Order::Refresh(done)).map_err(|_| Error::Stopping)?;
        wait.await.map_err(|_| Error::Stopping)
    }

    /// Returns once the faces have been told of the outcome.
    pub(super) async fn perform(&self, action: Action) -> Result<Vec<String>, Error> {
        let notes = self.engine.perform(action).await;
        self.refresh().await?;
        notes
    }

    pub(super) async fn offer(&self, action: Action) -> Result<Offer, Error> {
        let preview = self.engine.preview(&action).await?;
        let mut offers = lock(&self.offers);
        // Starting from the process's id, an offer of an engine that has died means nothing to the next.
        let id = offers.front().map_or(std::process::id() << 10, |(last, _)| last.wrapping_add(1));
        offers.push_front((id, Some(action)));
        offers.truncate(MAX_OFFERS);
        Ok(Offer { id, preview })
    }

    pub(super) fn take_offer(&self, id: u32) -> Result<Action, Error> {
        let mut offers = lock(&self.offers);
        let offer = offers.iter_mut().find(|(offered, _)| *offered == id);
        offer.and_then(|(_, action)| action.take()).ok_or(Error::Expired)
    }

    pub(super) fn record(&self, state: Option<RouteState>, text: String) {
        tracing::info!("{text}");
        let now = Timestamp::now();
        let mut timeline = lock(&self.timeline);
        timeline.push_front((now, TimelineEntry { time: format!("{now:.0}"), state, text }));
        timeline.truncate(MAX_MOMENTS);
    }

    pub(super) fn timeline(&self) -> Vec<TimelineEntry> {
        let is_recent = |time| Timestamp::now().duration_since(time) < TIMELINE_SPAN;
        let timeline = lock(&self.timeline);
        timeline.iter().take_while(|(time, _)| is_recent(*time)).map(|(_, m)| m.clone()).collect()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
