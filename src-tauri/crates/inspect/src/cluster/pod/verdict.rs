//! The pod has tried each route both ways. Go's rules say which of the two the workload takes.

use clearway_core::clients::dialect::Dialect;
use clearway_core::proxy::bypass::BypassList;
use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::url::ProxyUrl;
use clearway_core::route::attempt::{Hop, HopKind};
use clearway_core::route::cause::Cause;
use clearway_core::route::{Fix, LinkState, PathNode, Route, RouteKind, RouteState};

const PLACES: [(&str, &str); 3] =
    [("api", "the API"), ("service", "a service name"), ("internet", "the internet")];

/// The lines that `probe.sh` writes.
struct Report<'r>(&'r str);

/// One try, in curl's numbers.
#[derive(Clone, Copy)]
struct Try {
    exit: u16,
    connect: u16,
    status: u16,
}

struct Trial<'t> {
    target: Endpoint,
    is_inside: bool,
    list: &'t str,
    proxy: Option<&'t str>,
    direct: Try,
    proxied: Option<Try>,
}

pub(super) fn routes(context: &str, workload: &str, report: &str) -> Vec<Route> {
    let report = Report(report);
    let route = |(place, label): (&str, &str)| {
        let (id, title) =
            (format!("pod:{context}/{workload}:{place}"), format!("{workload} → {label}"));
        let why = "Not tested: the image has neither curl nor nc.";
        let untested = Route::untested(id, RouteKind::Pod, place, title, why);
        match report.trial(place) {
            Some(trial) => trial.judge(untested, report.unverified(place)),
            None => untested,
        }
    };
    PLACES.map(route).into()
}

impl<'r> Report<'r> {
    fn field(&self, key: &str) -> Option<&'r str> {
        self.0.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' '))
    }

    fn trial(&self, place: &str) -> Option<Trial<'r>> {
        let tried = |way: &str| {
            let mut numbers =
                self.field(&format!("{way} {place}"))?.split(' ').map(|n| n.parse().ok());
            Some(Try {
                exit: numbers.next()??,
                connect: numbers.next()??,
                status: numbers.next()??,
            })
        };
        Some(Trial {
            target: Endpoint::of(&self.field(&format!("url {place}"))?.parse().ok()?)?,
            is_inside: place != "internet",
            list: self.field("list").unwrap_or_default(),
            proxy: self.field(&format!("proxy {place}")),
            direct: tried("direct")?,
            proxied: tried("proxied").map(Try::through_proxy),
        })
    }

    fn unverified(&self, place: &str) -> Option<&'static str> {
        if self.field("client") != Some("curl") {
            return Some("the image has no curl");
        }
        (place != "internet" && self.field("ca").is_none())
            .then_some("the namespace has no kube-root-ca.crt")
    }
}

impl Try {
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
            (0, _, status) => format!("the answer is {status}"),
            (_, connect @ 300.., _) => format!("the proxy answers {connect}"),
            (5, ..) => "the proxy's name does not resolve".to_owned(),
            (6, ..) => "the name does not resolve".to_owned(),
            (7, ..) => "no connection comes about".to_owned(),
            (28, ..) => "it times out".to_owned(),
            (35, ..) => "the TLS handshake fails".to_owned(),
            (60, ..) => "the certificate is not trusted".to_owned(),
            (exit, ..) => format!("curl exits with {exit}"),
        }
    }
}

impl Trial<'_> {
    fn judge(&self, route: Route, unverified: Option<&str>) -> Route {
        let by_proxy = self.proxied.filter(|_| !Dialect::Go.bypasses(self.list, &self.target));
        let taken = by_proxy.unwrap_or(self.direct);
        let proxy = self.proxy.filter(|_| by_proxy.is_some());
        let way = proxy.map_or("direct".to_owned(), |proxy| format!("to the proxy, {proxy}"));
        let told =
            format!("A Go program's call to {} goes {way}, and {}.", self.target, taken.outcome());
        let cause = if taken.works() { None } else { self.cause(by_proxy) };
        let (state, summary) = match (taken.works(), unverified, by_proxy) {
            (true, None, _) => (RouteState::Ok, told),
            (true, Some(why), _) => {
                (RouteState::Warn, format!("{told} TLS was not checked, as {why}."))
            }
            (false, _, Some(_)) if self.direct.works() => {
                (RouteState::Fail, format!("{told} Direct, it works."))
            }
            (false, ..) if self.proxy.is_none() && !self.is_inside => (
                RouteState::Fail,
                format!("{told} No variable that Go reads names a proxy for it."),
            ),
            (false, ..) => (RouteState::Fail, told),
        };
        let last = if taken.works() { LinkState::Ok } else { LinkState::Broken };
        let stops = [
            Some(("Pod".to_owned(), LinkState::Ok)),
            proxy.map(|at| (at.to_owned(), LinkState::Ok)),
        ];
        let stops = stops.into_iter().flatten().chain([(self.target.to_string(), last)]);
        let tries = [("Direct", Some(self.direct)), ("By the proxy", self.proxied)].into_iter();
        let hop = Hop {
            step: HopKind::Http,
            target: self.target.to_string(),
            ok: taken.works(),
            millis: 0,
            detail: taken.outcome(),
        };
        Route {
            state,
            cause,
            summary,
            hops: vec![hop],
            fixes: cause.map(|cause| Fix::advice(self.advice(cause))).into_iter().collect(),
            path: stops.map(|(label, link)| PathNode { label, link }).collect(),
            details: tries
                .filter_map(|(way, tried)| Some(format!("{way}, {}.", tried?.outcome())))
                .collect(),
            ..route
        }
    }

    fn cause(&self, by_proxy: Option<Try>) -> Option<Cause> {
        let Some(tried) = by_proxy else {
            return match self.proxied {
                Some(other) if other.works() && !self.is_inside => Some(Cause::BypassTooBroad),
                _ if self.is_inside => Some(Cause::NotProxy),
                _ if self.direct.exit == 60 => Some(Cause::TlsIntercepted),
                _ => None,
            };
        };
        let proxy = ProxyUrl::repair(self.proxy.unwrap_or_default());
        match (tried.exit, tried.connect) {
            _ if self.is_inside && self.direct.works() => {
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
                "The probe's image does not trust the certificate. The workload needs your company's root too.".to_owned()
            }
            Cause::NotProxy => "The proxy plays no part; look at the cluster's DNS and network policies.".to_owned(),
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
