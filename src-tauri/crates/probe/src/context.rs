//! What the probes of one round share.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use clearway_core::ca_cert::CaCert;
use clearway_core::network::{InterfaceKind, Network};
use clearway_core::proxy::upstream::ProxyChoice;
use clearway_core::proxy::url::ProxyUrl;
use clearway_core::proxy::vars::Vars;
use clearway_core::relay;
use clearway_core::route::attempt::{Attempt, Failure, FailureKind, HopKind};
use clearway_dial::{Dialer, GetRequest, Trust, roots};
use clearway_os::trust::{self, TlsClient};
use rustls_pki_types::CertificateDer;
use tokio::sync::OnceCell;
use tokio::time::Instant;
use url::Url;

use crate::diagnose::portal::PortalCheck;

#[derive(Clone)]
pub struct ProbeConfig {
    pub dialer: Dialer,
    pub network: Network,
    /// The variables that the user's tools see.
    pub vars: Vars,
    /// Every proxy that this computer knows of, the profile's first.
    pub known_proxies: Vec<ProxyUrl>,
    /// The host of the web checks, which also serves as the unrelated host in comparisons.
    pub web: String,
    /// The hosts that fixes have put in NO_PROXY.
    pub bypassed: BTreeSet<String>,
    /// Those that the user has trusted.
    pub roots: Vec<CaCert>,
    /// The port of Clearway's relay.
    pub relay: u16,
    pub deadline: Instant,
}

/// Cheap to clone. It loads and asks each shared thing once.
#[derive(Clone)]
pub struct ProbeContext(Arc<Shared>);

struct Shared {
    config: ProbeConfig,
    curl_trust: OnceLock<Trust>,
    own_roots: OnceLock<Vec<CertificateDer<'static>>>,
    web_portal_check: OnceCell<Option<PortalCheck>>,
}

impl ProbeContext {
    pub fn new(config: ProbeConfig) -> Self {
        Self(Arc::new(Shared {
            config,
            curl_trust: OnceLock::new(),
            own_roots: OnceLock::new(),
            web_portal_check: OnceCell::new(),
        }))
    }

    pub async fn attempt(&self, request: &GetRequest) -> Attempt {
        self.attempt_until(request.clone(), self.deadline).await
    }

    pub(crate) async fn attempt_until(&self, request: GetRequest, deadline: Instant) -> Attempt {
        self.dialer.attempt(&GetRequest { relay: Some(self.relay), ..request }, deadline).await
    }

    pub(crate) fn is_relay(&self, way: &ProxyChoice) -> bool {
        way.proxy().is_some_and(|proxy| relay::is_relay(proxy, self.relay))
    }

    pub fn curl_trust(&self) -> Trust {
        self.0
            .curl_trust
            .get_or_init(|| Trust::of(trust::roots(TlsClient::Curl, &self.vars)))
            .clone()
    }

    /// The roots of the OS, and those that the user has trusted.
    pub(crate) fn own_roots(&self) -> &[CertificateDer<'static>] {
        self.0.own_roots.get_or_init(|| {
            let trusted =
                self.roots.iter().flat_map(|root| roots::certificates_in(root.pem.as_bytes()));
            trusted.chain(trust::roots(TlsClient::Go, &Vars::default())).collect()
        })
    }

    /// The one of our own roots that signs what `failure` refused on this way. A name alone proves nothing.
    pub(crate) async fn root_for(
        &self,
        url: &Url,
        way: &ProxyChoice,
        failure: &Failure,
    ) -> Option<CaCert> {
        let FailureKind::UnknownIssuer(refused) = &failure.fault else { return None };
        for der in self.own_roots() {
            let Some(root) = roots::describe(der).filter(|root| root.name == refused.issuer) else {
                continue;
            };
            let mut request = GetRequest::new(url.clone(), way.clone(), Trust::unverified());
            let checked = if failure.step == HopKind::Tls {
                &mut request.trust
            } else {
                &mut request.proxy_trust
            };
            *checked = Trust::of(vec![der.clone()]);
            if self.attempt(&request).await.reached_origin() {
                return Some(root);
            }
        }
        None
    }

    /// The one of our own roots that signs the web on this network, unless that is a public one.
    pub async fn inspection_ca(&self) -> Option<CaCert> {
        let (url, public) = (self.web_url("https")?, trust::public_roots());
        for way in
            self.known_proxies.iter().cloned().map(ProxyChoice::Proxy).chain([ProxyChoice::Direct])
        {
            let request = GetRequest {
                proxy_trust: Trust::unverified(),
                ..GetRequest::new(url.clone(), way.clone(), Trust::of(public.clone()))
            };
            if let Some(failure) = self.attempt(&request).await.failure()
                && let Some(root) = self.root_for(&url, &way, failure).await
            {
                return Some(root);
            }
        }
        None
    }

    /// The VPN that packets to `address` leave by.
    pub fn vpn_towards(&self, address: IpAddr) -> Option<String> {
        let source = clearway_os::network::source_address(address)?;
        let interface = self.network.interface_with(source)?;
        (interface.kind == InterfaceKind::Vpn).then(|| interface.name.clone())
    }

    /// The VPN that has taken over the addresses behind one of this computer's VM or container links.
    pub fn vpn_over_a_vm(&self) -> Option<String> {
        let ranges = self.network.local_links().flat_map(|link| &link.addresses);
        let guests = ranges.filter_map(|range| range.hosts().take(3).find(|&a| a != range.addr()));
        guests.filter(IpAddr::is_ipv4).find_map(|guest| self.vpn_towards(guest))
    }

    pub fn web_url(&self, scheme: &str) -> Option<Url> {
        format!("{scheme}://{}/", self.web).parse().ok()
    }

    pub async fn web_portal_check(&self) -> Option<&PortalCheck> {
        let portal_check = || async { self.portal_check(&self.web_url("http")?).await };
        self.0.web_portal_check.get_or_init(portal_check).await.as_ref()
    }

    /// Whether the likeliest proxy asks for a sign-in on the way to the web.
    pub async fn proxy_requires_auth(&self) -> bool {
        let Some((url, proxy)) = self.web_url("https").zip(self.known_proxies.first()) else {
            return false;
        };
        let way = ProxyChoice::Proxy(proxy.without_credentials());
        self.attempt(&GetRequest::new(url, way, self.curl_trust())).await.needs_auth()
    }

    /// Asks the URL's host directly for its front page, on the usual ports.
    pub async fn portal_check(&self, url: &Url) -> Option<PortalCheck> {
        let host = url.host_str()?;
        let ask = |scheme| async move {
            let url = format!("{scheme}://{host}/").parse().ok()?;
            Some(self.attempt(&GetRequest::new(url, ProxyChoice::Direct, self.curl_trust())).await)
        };
        let (plain, secure) = tokio::join!(ask("http"), ask("https"));
        Some(PortalCheck {
            host: host.trim_matches(['[', ']']).into(),
            plain: plain?,
            secure: secure?,
        })
    }
}

impl Deref for ProbeContext {
    type Target = ProbeConfig;

    fn deref(&self) -> &ProbeConfig {
        &self.0.config
    }
}
