//! Tests which `:authority` values a gRPC server on a Unix socket accepts.

use std::path::{Path, PathBuf};

use clearway_core::route::{
    Cause, Fix, Hop, HopKind, LinkState, PathNode, Route, RouteKind, RouteState,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

pub const VALID_AUTHORITY: &str = "localhost";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

const OLD_KUBELETS: &str = "Kubelets before 1.26 send the path to CSI and device plugins, so they cannot register this plugin.";
const NEW_KUBELETS: &str = "Current kubelets, such as 1.34, send the encoded path to a plugin's registration socket, and `localhost` to the plugin itself.";

/// How the server responded to one call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CallOutcome {
    Answered(String),
    Rejected(String),
    Unreachable(String),
    NotHttp2,
    Silent,
}

/// The path in `unix:///path` or `unix:path`.
pub fn path_in(address: &str) -> Option<PathBuf> {
    let (scheme, rest) = address.trim().split_once(':')?;
    let path = rest.strip_prefix("//").unwrap_or(rest);
    scheme.eq_ignore_ascii_case("unix").then(|| path.into())
}

/// What callers send for this socket: `localhost`, its path, and its path percent-encoded.
pub fn authorities(path: &Path) -> [String; 3] {
    let path = path.to_string_lossy();
    [VALID_AUTHORITY.to_owned(), path.to_string(), utf8_percent_encode(&path, RESERVED).to_string()]
}

/// Whether it is a host, with or without a port, as every server accepts.
pub fn is_valid_authority(value: &[u8]) -> bool {
    let Ok(text) = str::from_utf8(value) else { return false };
    let (host, port) = clearway_core::proxy::split_port(text);
    let is_name =
        !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    let is_ipv6 = matches!(url::Host::parse(host), Ok(url::Host::Ipv6(_)));
    (is_name || is_ipv6) && port.is_none_or(|port| port.parse::<u16>().is_ok())
}

/// `calls` are in the order of [`authorities`], each with its milliseconds.
pub fn diagnose(path: &Path, calls: &[(CallOutcome, u32); 3]) -> Route {
    use CallOutcome::{Answered, NotHttp2, Rejected, Silent, Unreachable};

    let name = path.display().to_string();
    let fail = |cause, summary: &str| (RouteState::Fail, cause, summary.to_owned());
    let rejects = |what: &str, how: &str, who: &str| {
        let summary = format!("The server rejects {what} as :authority ({how}). {who}");
        (RouteState::Warn, Some(Cause::GrpcBadAuthority), summary)
    };
    let not_proxy = Some(Cause::NotProxy);
    let (state, cause, summary) = match calls.each_ref().map(|(outcome, _)| outcome) {
        [Unreachable(why), ..] => fail(not_proxy, &format!("The socket cannot be opened: {why}.")),
        [NotHttp2, ..] => fail(not_proxy, "The server does not speak gRPC without TLS."),
        [Silent, ..] => fail(None, "The server did not answer in time."),
        [Rejected(how), ..] => {
            fail(None, &format!("The server rejects even a call to `localhost`: {how}."))
        }
        [_, Rejected(how), Rejected(_)] => rejects(
            "its own path, plain or encoded,",
            how,
            &format!("{OLD_KUBELETS} {NEW_KUBELETS}"),
        ),
        [_, Rejected(how), _] => rejects("its own path", how, OLD_KUBELETS),
        [_, _, Rejected(how)] => rejects("its percent-encoded path", how, NEW_KUBELETS),
        [_, Answered(_), Answered(_)] => {
            (RouteState::Ok, None, "The server accepts every :authority that kubelets send.".into())
        }
        _ => {
            let summary =
                "The server answers `localhost`, but times out when :authority is its path.";
            (RouteState::Warn, None, summary.into())
        }
    };
    let hops = authorities(path).into_iter().zip(calls).map(|(target, (outcome, millis))| Hop {
        step: HopKind::Http,
        target,
        ok: matches!(outcome, Answered(_)),
        millis: *millis,
        detail: match outcome {
            Answered(detail) | Rejected(detail) | Unreachable(detail) => detail.clone(),
            NotHttp2 => "not HTTP/2".to_owned(),
            Silent => "no answer".to_owned(),
        },
    });
    let bridge = format!(
        "Proxy settings cannot fix this. Upgrade the caller, or move the server to another socket and run `clearway bridge --listen {name} --to NEW_SOCKET`."
    );
    let link = if state == RouteState::Fail { LinkState::Broken } else { LinkState::Ok };
    let fix = (cause == Some(Cause::GrpcBadAuthority)).then(|| Fix::advice(bridge));
    let (id, title) = (format!("socket:{name}"), format!("gRPC → {name}"));
    Route {
        state,
        cause,
        hops: hops.collect(),
        fixes: fix.into_iter().collect(),
        path: vec![
            PathNode { label: "gRPC client".to_owned(), link: LinkState::Ok },
            PathNode { label: name.clone(), link },
        ],
        millis: Some(calls[0].1),
        ..Route::untested(id, RouteKind::Socket, &name, title, summary)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_host_and_port_is_left_alone() {
        for valid in ["localhost", "csi.example.com:443", "[::1]:50051", "10.0.0.1"] {
            assert!(is_valid_authority(valid.as_bytes()), "{valid}");
        }
        for odd in ["", "/csi/csi.sock", "%2Fcsi.sock", r"C:\csi.sock", "unix:csi.sock", "a b"] {
            assert!(!is_valid_authority(odd.as_bytes()), "{odd}");
        }
    }
}
