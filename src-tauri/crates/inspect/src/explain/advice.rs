//! What to do about a suspect, and how to make sure first.

use clearway_core::clients::dialect::{Destination, Dialect};
use clearway_core::route::cause::Cause::*;

use super::hosts::Zone;
use super::score::Candidate;
use crate::explain::explanation::DecidingCheck;

/// The cause's own advice, made specific where the log allows.
pub(super) fn fix(candidate: &Candidate) -> String {
    let host = candidate.target.as_ref().map(|(to, _)| to.endpoint.host.as_str());
    let general = candidate.cause.advice();
    match (candidate.cause, host, candidate.client) {
        (BypassMissing | BypassSyntax, Some(host), _) => {
            format!("Add {host} to both NO_PROXY and no_proxy for the program that connects, and restart it.")
        }
        (BypassMissing, None, _) if candidate.is_a_pods => {
            "Add the API's service IP and the service range to the pod's NO_PROXY. `clearway cluster patch` writes that.".to_owned()
        }
        (ProxyDenied, Some(host), _) => format!("Ask your IT team to allow {host} and the hosts that it redirects to, or use a mirror."),
        (ProxyIgnored, _, Some(Dialect::NodeFetchDefault)) => "Set NODE_USE_ENV_PROXY=1, or give fetch an EnvHttpProxyAgent.".to_owned(),
        (ProxyIgnored, _, Some(Dialect::Java)) => "Pass -Dhttps.proxyHost and -Dhttps.proxyPort, for one in JAVA_TOOL_OPTIONS.".to_owned(),
        (ProxyIgnored, Some(host), _) => general.replace("HOST", host),
        (ProxyAuthRequired, _, Some(Dialect::Java)) => {
            format!("{general} Java also needs -Djdk.http.auth.tunneling.disabledSchemes= to send it.")
        }
        (ProxyAuthRequired, ..) => format!("{general} For NTLM or Kerberos, switch on Clearway's relay."),
        (TlsIntercepted, _, Some(Dialect::Java)) => format!("{general} Java has a store of its own: `keytool -importcert -cacerts`."),
        (TlsIntercepted, _, Some(Dialect::Go)) => format!("{general} A daemon or VM needs it in its own store, and a restart."),
        _ => general.to_owned(),
    }
}

pub(super) fn check(candidate: &Candidate) -> Option<DecidingCheck> {
    let target = candidate.target.as_ref();
    let url = target.map_or("URL".to_owned(), |(to, _)| origin(to));
    let host = target.map_or("HOST", |(to, _)| &to.endpoint.host);
    let in_cluster = target.is_some_and(|(_, zone)| *zone == Zone::Cluster);
    let by_hand = |command: String, meaning: &str| {
        Some(DecidingCheck { command, meaning: meaning.to_owned(), url: None, result: None })
    };
    match candidate.cause {
        NotProxy if candidate.weight >= 80 => None,
        GrpcBadAuthority => by_hand(
            "clearway check unix://SOCKET".into(),
            "On the node. It calls the socket with localhost and with its path as :authority; \
             only the second should fail.",
        ),
        ProxyIgnored => by_hand(
            "clearway trace -- COMMAND".into(),
            "It lists the program's connections. One that goes around the proxy confirms it; \
             none through the proxy at all means that the variables do not reach it.",
        ),
        BypassSyntax | ProxyVarMismatch | ProxyUrlMalformed | SocksUnsupported => by_hand(
            format!("clearway why {url}"),
            "With the program's variables. It shows what each client makes of them, and the \
             change that mends it.",
        ),
        BypassMissing | VpnRouteConflict if target.is_none() && !candidate.is_a_pods => by_hand(
            "clearway status".into(),
            "It tries each cluster directly and through the proxy, and names the difference.",
        ),
        BypassMissing if in_cluster || candidate.is_a_pods => by_hand(
            "clearway lint --context CONTEXT".into(),
            "It names each workload whose NO_PROXY does not cover the cluster's own addresses.",
        ),
        UpgradeStripped => by_hand(
            "kubectl exec -v=8 POD -- true".into(),
            "If other requests work and this one gets no 101, a hop on the way drops the \
             header.",
        ),
        IdleTimeout => by_hand(
            "time kubectl logs -f QUIET-POD".into(),
            "Twice. The same time on each try, while a busy stream lives, is a hop's timeout.",
        ),
        MtuBlackHole => by_hand(
            format!("ping -c 3 -M do -s 1472 {host}"),
            "In the VM or container. If this gets no answer and -s 1200 does, large packets are \
             lost.",
        ),
        SubnetOverlap => by_hand(
            "clearway detect".into(),
            "It lists the local ranges and the VPN's routes. Two that overlap confirm it.",
        ),
        VpnDnsMissing => by_hand(
            format!("nslookup {host}"),
            "On this computer and in the guest. An answer here and none there confirms it.",
        ),
        _ if in_cluster => by_hand(
            format!("kubectl exec POD -- curl -sv --noproxy '*' {url}"),
            "If this fails too, no proxy is at fault.",
        ),
        _ => Some(DecidingCheck {
            command: format!("clearway check {url}"),
            meaning: "Where it fails. It tries the address directly and through each proxy, and names the difference.".to_owned(),
            url: target.map(|_| url),
            result: None,
        }),
    }
}

/// Without the path, which may hold a token or have an effect.
fn origin(to: &Destination) -> String {
    let (scheme, endpoint) = (to.scheme(), to.endpoint.to_string());
    let usual = if to.is_https { ":443" } else { ":80" };
    format!("{scheme}://{}/", endpoint.strip_suffix(usual).unwrap_or(&endpoint))
}
