//! Classifies a program's connections: proxied, direct as configured, or bypassing the proxy.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};

use clearway_core::proxy::{BypassList, Endpoint, ProxyUrl, Vars};

use super::wire::Opening;
use super::{TraceEvent, TracedCall, TracedKind, TracedLookup, TracedRoute};

/// The proxy settings as the user meant them, even where a strict client would reject them.
pub(super) struct IntendedProxy {
    pub(super) proxies: Vec<Endpoint>,
    pub(super) proxy_addresses: Vec<SocketAddr>,
    bypass: BypassList,
}

impl IntendedProxy {
    pub(super) fn of(vars: &Vars) -> Self {
        let proxies = vars.proxies().filter_map(|(_, value)| ProxyUrl::repair(value).ok());
        let mut proxies: Vec<_> = proxies.map(|proxy| proxy.endpoint).collect();
        proxies.sort();
        proxies.dedup();
        let lists: Vec<_> = vars.bypass_lists().map(|(_, list)| list).collect();
        Self { proxies, proxy_addresses: Vec::new(), bypass: BypassList::parse(&lists.join(",")) }
    }

    /// Whether a direct call, known under these names, went around the proxy, and the reason.
    fn why_direct(&self, names: &[Endpoint]) -> (bool, String) {
        let listed = names.iter().find_map(|name| self.bypass.matching(name));
        match listed {
            _ if names.iter().any(Endpoint::is_loopback) => (false, "on this computer".to_owned()),
            _ if self.proxies.is_empty() => (false, "no proxy is set".to_owned()),
            Some(entry) => (false, format!("NO_PROXY has {entry}")),
            None => (true, "went around the proxy".to_owned()),
        }
    }
}

pub(super) fn classify(
    events: &[TraceEvent],
    intended: &IntendedProxy,
) -> (Vec<TracedCall>, Vec<TracedLookup>) {
    let lookups = lookups(events);
    let mut openings = HashMap::new();
    for event in events {
        if let TraceEvent::Opened { socket, opening } = event {
            openings.insert(socket, opening);
        }
    }
    let (mut names, mut calls, mut used) = (HashMap::new(), Vec::new(), Vec::new());
    for event in events {
        match event {
            TraceEvent::Resolved { name, addresses } => {
                names.extend(addresses.iter().map(|&ip| (ip, name)))
            }
            TraceEvent::Dialed { socket, program, to, kind } => {
                let to = SocketAddr::new(to.ip().to_canonical(), to.port());
                let name = names.get(&to.ip()).map(|name| name.as_str());
                let (call, host) = connection(to, name, openings.get(socket).copied(), intended);
                used.extend(name.map(str::to_owned).into_iter().chain(host));
                calls.push(TracedCall { program: program.clone(), kind: *kind, ..call });
            }
            TraceEvent::Queried { program, name }
                if lookups.iter().any(|lookup| lookup.name == *name) =>
            {
                calls.push(TracedCall { program: program.clone(), ..lookup(name, intended) });
            }
            TraceEvent::Queried { .. } | TraceEvent::Opened { .. } => {}
        }
    }
    let reached_proxy =
        calls.iter().any(|call| call.route == TracedRoute::Proxy && call.address.is_some());
    calls.retain(|call| {
        let led_somewhere =
            used.contains(&call.target) || call.route == TracedRoute::Proxy && reached_proxy;
        call.kind != TracedKind::Lookup || !led_somewhere
    });
    (counted(calls), lookups)
}

/// Also gives the server's name, if the program went to it direct.
fn connection(
    to: SocketAddr,
    resolved: Option<&str>,
    opening: Option<&Opening>,
    intended: &IntendedProxy,
) -> (TracedCall, Option<String>) {
    let by_address = Endpoint::new(&to.ip().to_string(), to.port());
    let name = match opening {
        Some(Opening::Named(name)) => Some(name.as_str()),
        _ => resolved,
    };
    let server = name.map_or(by_address.clone(), |name| Endpoint::new(name, to.port()));
    let is_proxy = intended.proxy_addresses.contains(&to)
        || [&server, &by_address].iter().any(|at| intended.proxies.contains(at));
    let proxied = |target, reason| (target, TracedRoute::Proxy, (false, reason));
    let (target, route, (around, reason)) = match opening {
        Some(Opening::Through(target)) => proxied(target, format!("through {server}")),
        _ if is_proxy => proxied(&server, "the proxy; the requested host is not visible".into()),
        _ => (&server, TracedRoute::Direct, intended.why_direct(&[server.clone(), by_address])),
    };
    let call = TracedCall {
        target: target.to_string(),
        route,
        around,
        kind: TracedKind::Tcp,
        address: Some(to.to_string()),
        program: String::new(),
        reason,
        count: 1,
    };
    (call, name.map(str::to_owned))
}

/// A program that uses a proxy lets the proxy resolve names, so a lookup starts a direct call.
fn lookup(name: &str, intended: &IntendedProxy) -> TracedCall {
    let (route, (around, reason)) = if intended.proxies.iter().any(|proxy| proxy.host == name) {
        (TracedRoute::Proxy, (false, "the proxy's own name".to_owned()))
    } else if name.contains('.') {
        (TracedRoute::Direct, intended.why_direct(&[443, 80].map(|port| Endpoint::new(name, port))))
    } else {
        (TracedRoute::Direct, (false, "a local name".to_owned()))
    };
    let (target, kind, program) = (name.to_owned(), TracedKind::Lookup, String::new());
    TracedCall { target, route, around, kind, address: None, program, reason, count: 1 }
}

/// Each name once, without the resolver's failed attempts with a search domain appended.
fn lookups(events: &[TraceEvent]) -> Vec<TracedLookup> {
    let (mut order, mut found) = (Vec::new(), HashMap::<&str, Vec<IpAddr>>::new());
    for event in events {
        let (name, addresses) = match event {
            TraceEvent::Queried { name, .. } => (name, &[][..]),
            TraceEvent::Resolved { name, addresses } => (name, &addresses[..]),
            _ => continue,
        };
        let known = found.entry(name).or_insert_with(|| {
            order.push(name.as_str());
            Vec::new()
        });
        known.extend(addresses);
        known.sort();
        known.dedup();
    }
    let extends_another =
        |name: &str| name.match_indices('.').any(|(at, _)| found.contains_key(&name[..at]));
    let all = order
        .into_iter()
        .map(|name| TracedLookup { name: name.to_owned(), addresses: found[name].clone() });
    all.filter(|lookup| !lookup.addresses.is_empty() || !extends_another(&lookup.name)).collect()
}

fn counted(calls: Vec<TracedCall>) -> Vec<TracedCall> {
    let (mut unique, mut places) = (Vec::<TracedCall>::new(), HashMap::new());
    for call in calls {
        let key = (call.target.clone(), call.route as u8, call.kind as u8, call.program.clone());
        let place = *places.entry(key).or_insert(unique.len());
        match unique.get_mut(place) {
            // One look-up is several questions.
            Some(earlier) => earlier.count += u32::from(call.kind != TracedKind::Lookup),
            None => unique.push(call),
        }
    }
    unique
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queried(name: &str) -> TraceEvent {
        TraceEvent::Queried { program: "app".into(), name: name.into() }
    }

    fn dialed(socket: u64, to: &str) -> TraceEvent {
        TraceEvent::Dialed {
            socket,
            program: "app".into(),
            to: to.parse().unwrap(),
            kind: TracedKind::Tcp,
        }
    }

    fn verdicts(events: &[TraceEvent]) -> Vec<(String, TracedRoute, bool)> {
        let vars = [("https_proxy", "http://u:pw@10.0.0.8:3128"), ("NO_PROXY", ".corp.test")];
        let (calls, _) = classify(events, &IntendedProxy::of(&vars.into_iter().collect()));
        calls.into_iter().map(|call| (call.target, call.route, call.around)).collect()
    }

    #[test]
    fn a_look_up_that_fails_is_a_call_that_went_around() {
        let events = [
            queried("api.cloud.test.ns.svc.cluster.local"),
            queried("api.cloud.test"),
            queried("api.cloud.test"),
        ];
        assert_eq!(verdicts(&events), [("api.cloud.test".into(), TracedRoute::Direct, true)]);
    }

    #[test]
    fn only_what_the_variables_would_have_proxied_went_around() {
        let answer = TraceEvent::Resolved {
            name: "git.corp.test".into(),
            addresses: vec![[10, 0, 0, 9].into()],
        };
        let events = [
            queried("git.corp.test"),
            answer,
            dialed(1, "[::ffff:10.0.0.9]:22"),
            dialed(2, "127.0.0.1:80"),
            dialed(3, "10.0.0.8:3128"),
            dialed(4, "10.0.0.8:443"),
        ];
        let expected = [
            ("git.corp.test:22".into(), TracedRoute::Direct, false),
            ("127.0.0.1:80".into(), TracedRoute::Direct, false),
            ("10.0.0.8:3128".into(), TracedRoute::Proxy, false),
            ("10.0.0.8:443".into(), TracedRoute::Direct, true),
        ];
        assert_eq!(verdicts(&events), expected);
    }
}
