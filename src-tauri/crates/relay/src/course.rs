//! A policy with all that was learnt under it. A change of network replaces the whole.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use clearway_core::attempt::{Failure, Fault, Step};
use clearway_core::endpoint::Endpoint;
use clearway_core::proxy_url::{ProxyScheme, ProxyUrl};
use clearway_core::upstream::{PacSource, Upstream, Way};
use clearway_core::view::RelayState;
use clearway_dial::{DialError, Dialer, Link, Trail, Trip, Trust};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::pac::{LastGood, Pac};
use crate::target::Target;
use crate::{Policy, lock};

const NAMES_KEPT: Duration = Duration::from_secs(30);
/// How long a way has to connect while another is waiting behind it.
const FAILOVER: Duration = Duration::from_secs(3);
/// How long a proxy that failed goes to the back of a PAC's list.
const SHUNNED: Duration = Duration::from_secs(30);

pub(crate) struct Course {
    pub(crate) dialer: Dialer,
    policy: Policy,
    port: u16,
    pac: Option<Pac>,
    trust: OnceLock<Trust>,
    no_trust: Trust,
    failed: Mutex<HashMap<Way, Instant>>,
    /// A proxy found by WPAD that has asked for a sign-in.
    unconfirmed: OnceLock<Endpoint>,
    has_rejection: AtomicBool,
    news: Arc<Notify>,
}

impl Course {
    pub(crate) fn new(
        policy: Policy,
        port: u16,
        dialer: &Dialer,
        last_good: &LastGood,
        news: &Arc<Notify>,
    ) -> Arc<Self> {
        let pac = match &policy.upstream {
            Upstream::Pac(source) => Some(Pac::start(source.clone(), &policy, last_good, news)),
            _ => None,
        };
        Arc::new(Self {
            dialer: dialer.remembering_names(NAMES_KEPT),
            policy,
            port,
            pac,
            trust: OnceLock::new(),
            no_trust: Trust::of(Vec::new()),
            failed: Mutex::default(),
            unconfirmed: OnceLock::new(),
            has_rejection: AtomicBool::new(false),
            news: news.clone(),
        })
    }

    /// Never empty, and in the order in which to try them.
    pub(crate) async fn ways(
        &self,
        target: &Target<'_>,
        deadline: Instant,
    ) -> Result<Vec<Way>, Failure> {
        let Policy { upstream, bypass, network, .. } = &self.policy;
        if network.hosts(&target.endpoint) || bypass.matching(&target.endpoint).is_some() {
            return Ok(vec![Way::Direct]);
        }
        let Some((pac, url)) = self.pac.as_ref().and_then(|pac| Some((pac, target.for_pac()?)))
        else {
            return Ok(vec![upstream.way_to(target.is_https).unwrap_or(Way::Direct)]);
        };
        let failure = |detail: String| DialError::new(Fault::Other, detail).at(Step::Pac);
        let ways = timeout_at(deadline, Box::pin(pac.ways(url))).await;
        let ways = ways.map_err(|_| failure("it has not loaded in time".to_owned()))?;
        let mut ways = ways.map_err(|error| failure(error.to_string()))?;
        let failed = lock(&self.failed);
        ways.sort_by_key(|way| failed.get(way).is_some_and(|at| at.elapsed() < SHUNNED));
        Ok(ways)
    }

    /// A proxy on this computer would take a guest to its loopback, so the guard looks past it.
    pub(crate) async fn check_guest(
        &self,
        ways: &[Way],
        target: &Endpoint,
        deadline: Instant,
    ) -> Result<(), Failure> {
        let is_here = |proxy: &ProxyUrl| {
            proxy.endpoint.is_loopback()
                || proxy.endpoint.ip().is_some_and(|ip| self.has_address(ip))
        };
        if !ways.iter().filter_map(Way::proxy).any(is_here) {
            return Ok(());
        }
        let addresses = clearway_dial::resolve(&target.host, deadline).await.unwrap_or_default();
        let objection =
            addresses.into_iter().find_map(|ip| self.objection((ip, target.port).into(), true));
        objection.map_or(Ok(()), |reason| Err(DialError::new(Fault::Other, reason).at(Step::Tcp)))
    }

    /// Connects to the first hop of the first way that answers. Nothing has been sent by then, so moving
    /// on to the next repeats nothing. If none answers, the first's failure is the one to tell.
    pub(crate) async fn open(
        &self,
        ways: Vec<Way>,
        target: &Endpoint,
        for_guest: bool,
        trail: &mut Trail,
    ) -> (Way, Result<Link, Failure>) {
        let (deadline, mut first_failure) = (trail.deadline, None);
        let last = ways.len().saturating_sub(1);
        for (index, way) in ways.into_iter().enumerate() {
            let guard = |address| self.objection(address, for_guest && way == Way::Direct);
            let trip = Trip { guard: Some(&guard), ..self.trip(target, &way) };
            let share = deadline.duration_since(Instant::now()) / 2;
            trail.deadline =
                if index == last { deadline } else { Instant::now() + FAILOVER.min(share) };
            let opened = self.dialer.open(trip, trail).await;
            trail.deadline = deadline;
            match opened {
                Ok(link) => return (way, Ok(link)),
                Err(failure) => {
                    if way != Way::Direct {
                        lock(&self.failed).insert(way.clone(), Instant::now());
                    }
                    first_failure.get_or_insert((way, Err(failure)));
                }
            }
        }
        let none =
            || (Way::Direct, Err(DialError::new(Fault::Other, "it names no way").at(Step::Pac)));
        first_failure.unwrap_or_else(none)
    }

    pub(crate) fn trip<'a>(&'a self, target: &'a Endpoint, way: &'a Way) -> Trip<'a> {
        let is_tls = way.proxy().is_some_and(|proxy| proxy.scheme == ProxyScheme::Https);
        let proxy_trust = if is_tls { self.trust() } else { &self.no_trust };
        let Policy { login, own_logins, .. } = &self.policy;
        let proxy = way.proxy().filter(|proxy| self.may_sign_in_to(&proxy.endpoint));
        let login = proxy.map(|proxy| own_logins.get(&proxy.endpoint).unwrap_or(login));
        Trip { target, way, proxy_trust, login, guard: None }
    }

    /// The roots take memory, and most networks never need them.
    pub(crate) fn trust(&self) -> &Trust {
        self.trust.get_or_init(&*self.policy.trust)
    }

    /// Tells the engine of the failures that the user has to act on.
    pub(crate) fn note(&self, way: &Way, failure: &Failure) {
        let is_news = match (&failure.fault, way.proxy()) {
            (Fault::PasswordRejected, _) => !self.has_rejection.swap(true, Ordering::Relaxed),
            (Fault::SignInRequired { .. }, Some(proxy))
                if !self.may_sign_in_to(&proxy.endpoint) =>
            {
                self.unconfirmed.set(proxy.endpoint.clone()).is_ok()
            }
            _ => false,
        };
        if is_news {
            self.news.notify_one();
        }
    }

    pub(crate) fn has_address(&self, address: IpAddr) -> bool {
        let is_link_local =
            matches!(address, IpAddr::V6(address) if address.is_unicast_link_local());
        address.is_loopback()
            || is_link_local
            || self.policy.network.interface_with(address).is_some()
    }

    pub(crate) fn state(&self) -> RelayState {
        let unconfirmed = self.unconfirmed.get().map(Endpoint::to_string);
        RelayState { unconfirmed, ..self.pac.as_ref().map(Pac::state).unwrap_or_default() }
    }

    /// Anyone on a network can answer for `wpad`.
    fn may_sign_in_to(&self, proxy: &Endpoint) -> bool {
        self.policy.upstream != Upstream::Pac(PacSource::Discover)
            || self.policy.confirmed.contains(proxy)
    }

    /// Goes by the address, since any name can be made to lead to loopback.
    fn objection(&self, to: SocketAddr, for_guest: bool) -> Option<&'static str> {
        let address = to.ip().to_canonical();
        let is_loopback = address.is_loopback() || address.is_unspecified();
        let is_this_computer = is_loopback || self.policy.network.interface_with(address).is_some();
        if is_this_computer && to.port() == self.port {
            return Some("that is the relay itself");
        }
        (is_this_computer && for_guest)
            .then_some("a VM may not reach this computer through the relay")
    }
}
