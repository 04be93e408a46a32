//! What this process knows of each proxy and account. All of it is forgotten when the network changes.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use clearway_core::endpoint::Endpoint;
use clearway_core::proxy_url::Credentials;
use clearway_core::secret::Secret;
use clearway_core::sign_in::{Means, Scheme};

use super::{Pass, Password, Records, first_hop};
use crate::dialer::Trip;
use crate::http::ResponseHead;

/// After this long with nothing passed, a password has to be proven again.
const QUIET_SPELL: Duration = Duration::from_secs(60);
/// How long a host that got a 407 while others passed is not offered the password again.
const DENIAL: Duration = Duration::from_secs(10 * 60);

#[derive(Default)]
pub(crate) struct Gate {
    /// `None` keeps rejections nowhere, and so allows no password.
    pub(crate) records: Option<Records>,
    /// Held from before a password is sent unproven until its verdict.
    pub(super) turn: tokio::sync::Mutex<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    witness: Option<Endpoint>,
    sessions: HashMap<Key, Session>,
}

/// The proxy, the user, and the password unless it is the keychain's.
type Key = (Endpoint, Option<(String, Option<Secret>)>);

#[derive(Default)]
struct Session {
    /// By the wall clock, which goes on during sleep.
    pass: Option<(Pass, SystemTime)>,
    last_tunnel: Option<Endpoint>,
    denied: HashMap<Endpoint, SystemTime>,
}

/// A password that the proxy has accepted.
#[derive(Clone)]
pub(crate) struct Proof {
    pub(crate) credentials: Arc<Credentials>,
    /// What it was proven on.
    pub(super) witness: Endpoint,
    doubted: Arc<AtomicBool>,
}

impl Proof {
    pub(super) fn new(credentials: Arc<Credentials>, witness: Endpoint) -> Self {
        Self { credentials, witness, doubted: Arc::default() }
    }

    fn doubt(&self) {
        self.doubted.store(true, Ordering::Relaxed);
    }

    /// Whether it has had a 407 since, or has been forgotten or replaced.
    pub(super) fn is_doubted(&self) -> bool {
        self.doubted.load(Ordering::Relaxed)
    }
}

impl Gate {
    pub(crate) fn keeping(records: Records) -> Self {
        Self { records: Some(records), ..Self::default() }
    }

    pub(crate) fn set_witness(&self, witness: Endpoint) {
        self.state().witness = Some(witness);
    }

    pub(crate) fn forget(&self) {
        let passes = self
            .state()
            .sessions
            .drain()
            .filter_map(|(_, session)| session.pass)
            .collect::<Vec<_>>();
        passes.into_iter().filter_map(|((_, proof), _)| proof).for_each(|proof| proof.doubt());
    }

    /// What may be sent unasked, because it has passed just now.
    pub(super) fn habit(&self, trip: Trip<'_>) -> Option<Pass> {
        trip.login?;
        self.session(trip, |session| {
            let (pass, at) = session.pass.as_ref()?;
            (is_within(*at, QUIET_SPELL) && !session.denies(trip.target)).then(|| pass.clone())
        })
    }

    pub(super) fn proof(&self, trip: Trip<'_>) -> Option<Proof> {
        self.session(trip, |session| {
            session.pass.as_ref().filter(|(_, at)| is_within(*at, QUIET_SPELL))?.0.1.clone()
        })
    }

    pub(super) fn has_passed_lately(&self, trip: Trip<'_>) -> bool {
        self.habit(trip).is_some_and(|(scheme, _)| scheme == Scheme::Kerberos)
            && self.session(trip, |s| s.last_tunnel.as_ref() != Some(trip.target))
    }

    /// With no account, only a proxy that has taken a ticket before is worth a rehearsal.
    pub(super) fn may_challenge(&self, trip: Trip<'_>) -> bool {
        trip.login.is_some_and(|login| login.account.is_some() || self.was_strong(trip, false))
    }

    pub(super) fn passed(
        &self,
        trip: Trip<'_>,
        scheme: Scheme,
        proof: Option<Proof>,
        by_tunnel: bool,
    ) {
        // A slow answer to an old request says nothing of the password now.
        if proof.as_ref().is_some_and(Proof::is_doubted) {
            return;
        }
        self.session(trip, |session| {
            let is_current = session.pass.is_some() || proof.is_none();
            session.pass = is_current.then(|| ((scheme, proof), SystemTime::now()));
            if by_tunnel {
                session.last_tunnel = Some(trip.target.clone());
            }
        });
    }

    pub(super) fn proven(&self, trip: Trip<'_>, scheme: Scheme, proof: Proof) {
        self.session(trip, |session| {
            let replaced = session.pass.replace(((scheme, Some(proof)), SystemTime::now()));
            replaced.and_then(|((_, old), _)| old).inspect(Proof::doubt);
        });
    }

    /// Stops the use of `proof`, or of the present one, until the password is proven again.
    pub(super) fn doubt(&self, trip: Trip<'_>, proof: Option<&Proof>) {
        self.session(trip, |session| {
            let present = session.pass.as_ref().and_then(|((_, proof), _)| proof.as_ref());
            proof.or(present).inspect(|proof| proof.doubt());
            if present.is_some_and(Proof::is_doubted) {
                session.pass = None;
            }
            // The proxy may have begun to refuse this host alone, so it is no witness any more.
            session.last_tunnel.take_if(|last| last == trip.target);
        });
    }

    pub(super) fn deny(&self, trip: Trip<'_>) {
        self.session(trip, |session| {
            session.denied.retain(|_, at| is_within(*at, DENIAL));
            session.denied.insert(trip.target.clone(), SystemTime::now());
        });
    }

    pub(super) fn is_denied(&self, trip: Trip<'_>) -> bool {
        trip.login.is_some() && self.session(trip, |session| session.denies(trip.target))
    }

    /// Hosts on which to try a password, the likeliest to pass first.
    pub(super) fn witnesses(&self, trip: Trip<'_>) -> Vec<Endpoint> {
        let last = self.session(trip, |session| session.last_tunnel.clone());
        let mut witnesses: Vec<_> = last.into_iter().chain(self.state().witness.clone()).collect();
        witnesses.dedup();
        witnesses
    }

    /// Whether the proxy has ever offered more than Basic, `is_now` included.
    pub(super) fn was_strong(&self, trip: Trip<'_>, is_now: bool) -> bool {
        self.records.as_ref().is_some_and(|records| records.was_strong(first_hop(trip), is_now))
    }

    pub(super) fn holds_back_basic(&self, trip: Trip<'_>, challenge: &ResponseHead) -> bool {
        trip.login
            .is_some_and(|login| login.means == Means::TicketOrPassword { allow_basic: false })
            && challenge.challenges().any(|(name, _)| name.eq_ignore_ascii_case("basic"))
    }

    fn session<T>(&self, trip: Trip<'_>, work: impl FnOnce(&mut Session) -> T) -> T {
        let account = trip.login.and_then(|login| login.account.as_ref()).map(|account| {
            let given = match &account.password {
                Password::Given(password) => Some(password.clone()),
                Password::Kept(_) => None,
            };
            (account.user.clone(), given)
        });
        work(self.state().sessions.entry((first_hop(trip).clone(), account)).or_default())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Session {
    fn denies(&self, target: &Endpoint) -> bool {
        self.denied.get(target).is_some_and(|&at| is_within(at, DENIAL))
    }
}

fn is_within(time: SystemTime, span: Duration) -> bool {
    time.elapsed().is_ok_and(|elapsed| elapsed < span)
}
