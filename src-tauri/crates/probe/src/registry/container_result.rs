//! The registry as curl in a new container reaches it, which is how a build's RUN step reaches anything.

use std::path::Path;

use clearway_core::proxy::url::ProxyUrl;
use clearway_core::redact::mask_text;
use clearway_core::route::Fix;
use clearway_core::route::cause::Cause;

use crate::diagnose::Diagnosis;

/// For the container's `sh -c`, with the URL as its first argument.
pub const SCRIPT: &str = r#"echo "proxy=${https_proxy:-$HTTPS_PROXY}"; curl -sS -o /dev/null -m 8 "$1" 2>&1; echo "exit=$?""#;

/// `None` if the script has not run. `bundle` is Clearway's, if the user has trusted a root.
pub fn diagnosis(printed: &str, host: &str, bundle: Option<&Path>) -> Option<Diagnosis> {
    let field = |name| printed.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let proxy = field("proxy=")?.parse::<ProxyUrl>().ok();
    let error = mask_text(field("curl: ").unwrap_or_default());
    let fail = |cause: Option<Cause>, summary: String, advice: &[&str]| {
        Diagnosis::fail(cause, summary).fixed_by(advice.iter().copied().map(Fix::advice))
    };
    let give_proxy = [
        "Switch on the `docker-client` target, which gives the proxy to new containers and builds.",
    ];
    Some(match (field("exit=")?, &proxy) {
        ("0", _) => Diagnosis::ok("Works from a container too."),
        ("126" | "127", _) => return None,
        ("60", _) => {
            let copy = match bundle {
                Some(bundle) => format!("Copy {} beside the Dockerfile, and add these lines before its first RUN:", bundle.display()),
                None => "Run `clearway trust`, which makes a bundle of the public roots and your company's. Copy that beside the Dockerfile, and add these lines before its first RUN:".to_owned(),
            };
            let file = "/usr/local/share/ca-bundle.pem";
            let variables = [
                "SSL_CERT_FILE",
                "CURL_CA_BUNDLE",
                "GIT_SSL_CAINFO",
                "REQUESTS_CA_BUNDLE",
                "NODE_EXTRA_CA_CERTS",
            ];
            let variables = variables.map(|name| format!("{name}={file}")).join(" ");
            fail(
                Some(Cause::TlsIntercepted),
                format!(
                    "A container has its image's own roots, which do not sign {host} on this network. So a build's RUN step fails where a pull passes."
                ),
                &[&copy, &format!("COPY ca-bundle.pem {file}"), &format!("ENV {variables}")],
            )
        }
        ("7", Some(proxy)) if proxy.endpoint.is_loopback() => fail(
            Some(Cause::ProxyLoopback),
            format!(
                "Containers are given the proxy {}, which is the container itself.",
                proxy.endpoint
            ),
            &give_proxy,
        ),
        ("5" | "7" | "28", Some(proxy)) => fail(
            Some(Cause::ProxyUnreachable),
            format!("A container cannot reach its proxy, {}.", proxy.endpoint),
            &give_proxy,
        ),
        ("6" | "7" | "28", None) => fail(
            Some(Cause::ProxyNotSet),
            format!(
                "A container gets no proxy from its engine, and does not reach {host} without one."
            ),
            &give_proxy,
        ),
        _ if error.contains("407") => fail(
            Some(Cause::ProxyAuthRequired),
            "The containers' proxy wants a sign-in.".to_owned(),
            &give_proxy,
        ),
        _ => fail(None, format!("From a container, {host} fails: {error}."), &[]),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn curls_exit_status_and_the_containers_proxy_name_the_cause() {
        let cause = |printed| diagnosis(printed, "r.test", None).map(|diagnosis| diagnosis.cause);
        assert_eq!(cause("proxy=\nexit=0\n"), Some(None));
        assert_eq!(cause("proxy=\ncurl: (6) no\nexit=6\n"), Some(Some(Cause::ProxyNotSet)));
        assert_eq!(cause("proxy=http://localhost:1\nexit=7\n"), Some(Some(Cause::ProxyLoopback)));
        assert_eq!(cause("proxy=http://p:1\nexit=5\n"), Some(Some(Cause::ProxyUnreachable)));
        assert_eq!(cause("proxy=http://p:1\nexit=60\n"), Some(Some(Cause::TlsIntercepted)));
        assert_eq!(cause("proxy=\nexit=127\n"), None);
    }
}
