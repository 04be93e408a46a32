//! Diagnoses the pod's results. It tried each route directly and through the proxy, and Go's
//! NO_PROXY rules decide which of the two the workload uses.

use clearway_core::clients::dialect::Dialect;
use clearway_core::proxy::{BypassList, Endpoint, ProxyUrl};
use clearway_core::route::{
    Cause, Fix, Hop, HopKind, LinkState, PathNode, Route, RouteKind, RouteState,
};

const DESTINATIONS: [(&str, &str); 3] =
    [("api", "the API"), ("service", "a service name"), ("internet", "the internet")];

/// The lines that `probe.sh` writes.
struct ScriptOutput<'r>(&'r str);

/// One request: curl's exit code, the proxy's CONNECT status and the server's status.
#[derive(Clone, Copy)]
struct CurlResult {
    exit: u16,
    connect: u16,
    status: u16,
}

/// The results for one destination.
struct RouteResults<'t> {
    target: Endpoint,
    is_in_cluster: bool,
    list: &'t str,
    proxy: Option<&'t str>,
    direct: CurlResult,
    proxied: Option<CurlResult>,
}

pub(super) fn routes(context: &str, workload: &str, report: &str) -> Vec<Route> {
    let report = ScriptOutput(report);
    let route = |(destination, label): (&str, &str)| {
        let (id, title) =
            (format!("pod:{context}/{workload}:{destination}"), format!("{workload} → {label}"));
        let why = "Not tested: the image has neither curl nor nc.";
        let untested = Route::untested(id, RouteKind::Pod, destination, title, why);
        match report.results(destination) {
            Some(results) => results.diagnose(untested, report.unverified(destination)),
            None => untested,
        }
    };
    DESTINATIONS.map(route).into()
}

impl<'r> ScriptOutput<'r> {
    fn field(&self, key: &str) -> Option<&'r str> {
        self.0.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' '))
    }

    fn results(&self, destination: &str) -> Option<RouteResults<'r>> {
        let tried = |via: &str| {
            let mut numbers =
                self.field(&format!("{via} {destination}"))?.split(' ').map(|n| n.parse().ok());
            let [exit, connect, status] = [numbers.next()??, numbers.next()??, numbers.next()??];
            Some(CurlResult { exit, connect, status })
        };
        Some(RouteResults {
            target: Endpoint::of(&self.field(&format!("url {destination}"))?.parse().ok()?)?,
            is_in_cluster: destination != "internet",
            list: self.field("list").unwrap_or_default(),
            proxy: self.field(&format!("proxy {destination}")),
            direct: tried("direct")?,
            proxied: tried("proxied").map(CurlResult::through_proxy),
        })
    }

    fn unverified(&self, destination: &str) -> Option<&'static str> {
        if self.field("client") != Some("curl") {
            return Some("the image has no curl");
        }
        (destination != "internet" && self.field("ca").is_none())
            .then_some("the namespace has no kube-root-ca.crt")
    }
}

impl CurlResult {
    /// With no tunnel, these statuses are the proxy's own refusal.
    fn through_proxy(self) -> Self {
        match (self.connect, self.status) {
            (0, 403 | 407 | 502..=504) => Self { exit: 56, connect: self.status, status: 0 },
            _ => self,
        }
    }

    fn works(self) -> bool {
        self.exit == 0
    }

    fn outcome(self) -> String {
        match (self.exit, self.connect, self.status) {
            (0, _, 0) => "it connects".to_owned(),
            (0, _, status) => format!("the status is {status}"),
            (_, connect @ 300.., _) => format!("the proxy returns {connect}"),
            (5, ..) => "the proxy's name does not resolve".to_owned(),
            (6, ..) => "the name does not resolve".to_owned(),
            (7, ..) => "the connection fails".to_owned(),
            (28, ..) => "it times out".to_owned(),
            (35, ..) => "the TLS handshake fails".to_owned(),
            (60, ..) => "the certificate is not trusted".to_owned(),
            (exit, ..) => format!("curl exits with {exit}"),
        }
    }
}

impl RouteResults<'_> {
    fn diagnose(&self, route: Route, unverified: Option<&str>) -> Route {
        let by_proxy = self.proxied.filter(|_| !Dialect::Go.bypasses(self.list, &self.target));
        let taken = by_proxy.unwrap_or(self.direct);
        let proxy = self.proxy.filter(|_| by_proxy.is_some());
        let via = proxy.map_or("direct".to_owned(), |proxy| format!("to the proxy, {proxy}"));
        let message =
            format!("A Go program's call to {} goes {via}, and {}.", self.target, taken.outcome());
        let cause = if taken.works() { None } else { self.cause(by_proxy) };
        let (state, note) = match (taken.works(), unverified) {
            (true, None) => (RouteState::Ok, String::new()),
            (true, Some(why)) => {
                (RouteState::Warn, format!(" TLS was not checked, because {why}."))
            }
            _ if by_proxy.is_some() && self.direct.works() => {
                (RouteState::Fail, " A direct connection works.".to_owned())
            }
            _ if self.proxy.is_none() && !self.is_in_cluster => {
                (RouteState::Fail, " No proxy is set in a variable that Go reads.".to_owned())
            }
            _ => (RouteState::Fail, String::new()),
        };
        let node = |label: &str, link| PathNode { label: label.to_owned(), link };
        let mut path = vec![node("Pod", LinkState::Ok)];
        path.extend(proxy.map(|proxy| node(proxy, LinkState::Ok)));
        let last = if taken.works() { LinkState::Ok } else { LinkState::Broken };
        path.push(node(&self.target.to_string(), last));
        let tries = [("Direct", Some(self.direct)), ("Through the proxy", self.proxied)];
        let details = tries.map(|(via, tried)| Some(format!("{via}, {}.", tried?.outcome())));
        let (target, ok) = (self.target.to_string(), taken.works());
        let hop = Hop { step: HopKind::Http, target, ok, millis: 0, detail: taken.outcome() };
        Route {
            state,
            cause,
            summary: message + &note,
            hops: vec![hop],
            fixes: cause.map(|cause| Fix::advice(self.advice(cause))).into_iter().collect(),
            path,
            details: details.into_iter().flatten().collect(),
            ..route
        }
    }

    fn cause(&self, by_proxy: Option<CurlResult>) -> Option<Cause> {
        let Some(tried) = by_proxy else {
            return match self.proxied {
                Some(other) if other.works() && !self.is_in_cluster => Some(Cause::BypassTooBroad),
                _ if self.is_in_cluster => Some(Cause::NotProxy),
                _ if self.direct.exit == 60 => Some(Cause::TlsIntercepted),
                _ => None,
            };
        };
        let proxy = ProxyUrl::repair(self.proxy.unwrap_or_default());
        match (tried.exit, tried.connect) {
            _ if self.is_in_cluster && self.direct.works() => {
                let was_meant = BypassList::parse(self.list).matching(&self.target).is_some();
                Some(if was_meant { Cause::BypassSyntax } else { Cause::BypassMissing })
            }
            _ if proxy.as_ref().is_ok_and(|proxy| proxy.endpoint.is_loopback()) => {
                Some(Cause::ProxyLoopback)
            }
            _ if proxy.is_err() => Some(Cause::ProxyUrlMalformed),
            (_, 407) => Some(Cause::ProxyAuthRequired),
            (_, 403) => Some(Cause::ProxyDenied),
            (5 | 7, _) => Some(Cause::ProxyUnreachable),
            (35, 0) => Some(Cause::ProxySchemeMismatch),
            (60, 0) => Some(Cause::ProxyCertUntrusted),
            (60, _) => Some(Cause::TlsIntercepted),
            _ => None,
        }
    }

    fn advice(&self, cause: Cause) -> String {
        match cause {
            Cause::BypassMissing | Cause::BypassSyntax => {
                "Commit the patch that `clearway cluster patch` prints for this workload.".to_owned()
            }
            Cause::TlsIntercepted | Cause::ProxyCertUntrusted => {
                "The probe's image does not trust the certificate. Make sure that the workload has your company's CA certificate.".to_owned()
            }
            Cause::NotProxy => "The proxy is not involved. Check the cluster's DNS and network policies.".to_owned(),
            other => other.advice().to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn internet(lines: &str) -> (RouteState, Option<Cause>) {
        let report = format!("client curl\nurl internet https://example.com:443/\n{lines}");
        let route = routes("prod", "deployment/web", &report).pop().unwrap();
        (route.state, route.cause)
    }

    #[test]
    fn the_two_tries_name_the_cause() {
        let tried = |proxy: &str, proxied: &str, list: &str| {
            internet(&format!(
                "direct internet 6 000 000\nproxy internet {proxy}\nproxied internet {proxied}\nlist {list}\n"
            ))
        };
        assert_eq!(tried("p:1", "0 200 404", ""), (RouteState::Ok, None));
        assert_eq!(tried("p:1", "0 200 200", ".com").1, Some(Cause::BypassTooBroad));
        assert_eq!(tried("p:1", "56 407 000", "").1, Some(Cause::ProxyAuthRequired));
        assert_eq!(tried("127.0.0.1:1", "7 000 000", "").1, Some(Cause::ProxyLoopback));
        assert_eq!(tried("p:1", "60 200 000", "").1, Some(Cause::TlsIntercepted));
        assert_eq!(tried("p:1", "28 000 000", ""), (RouteState::Fail, None));
    }

    #[test]
    fn what_was_not_tried_is_skipped() {
        assert_eq!(internet("list \n"), (RouteState::Skipped, None));
    }
}
