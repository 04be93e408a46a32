//! Tests a registry from a real, short-lived container.

use std::path::Path;
use std::time::Duration;

use clearway_core::proxy::{ProxyUrl, Vars};
use clearway_core::redact::mask_text;
use clearway_core::route::{Cause, Route};
use clearway_core::shell::quote;
use clearway_edit::Location;
use clearway_os::process;
use clearway_targets::docker::Access;
use clearway_targets::guest::{ContainerEngine, EngineKind};
use clearway_targets::runtimes::EngineHost;
use tokio::time::Instant;

use super::advice::add_ca_by_hand;
use crate::diagnose::Diagnosis;
use crate::registry::protocol::Image;
use crate::registry::untested;
use crate::shell;

/// For the container's `sh -c`, with the URL as its first argument.
const SCRIPT: &str = r#"echo "proxy=${https_proxy:-$HTTPS_PROXY}"; curl -sS -o /dev/null -m 8 "$1" 2>&1; echo "exit=$?""#;
/// It may have to pull the image first.
const TIMEOUT: Duration = Duration::from_secs(90);

/// A probe that runs curl in a new container.
pub struct ContainerProbe<'c> {
    /// The image to run. It needs `sh` and curl.
    pub image: &'c str,
    /// The image whose registry is tried.
    pub registry_image: &'c Image,
    pub bundle: Option<&'c Path>,
    pub vars: &'c Vars,
}

enum Client<'s> {
    /// This computer's `docker`, with the flag that names the engine.
    Own(&'static str, String),
    /// Shell words, for where the engine is.
    Inside(&'s Location, String),
}

impl ContainerProbe<'_> {
    /// `None` for an engine that builds nothing by itself.
    pub async fn probe(&self, engine_host: &EngineHost, engine: &ContainerEngine) -> Option<Route> {
        let (instance, host) = (&engine_host.instance, self.registry_image.url.host_str()?);
        let inside =
            |client: &str| Some(Client::Inside(instance.location.as_ref()?, client.to_owned()));
        // The user's own `docker`, where that leads there, since it adds the proxies of its config.json.
        let client = match (engine.kind, instance.docker.as_ref().and_then(Access::host)) {
            _ if !instance.is_running => return None,
            (EngineKind::Docker, Some(address)) => Client::Own("--host", address),
            (EngineKind::Docker, None)
                if instance.location.is_none() || engine_host.runtime.owns(&instance.name) =>
            {
                Client::Own("--context", instance.name.clone())
            }
            (EngineKind::Docker, None) => {
                inside("run=; docker version >/dev/null 2>&1 || run=as_root; $run docker")?
            }
            (EngineKind::Podman, _) => {
                inside(if instance.serves_podman { "podman --remote" } else { "podman" })?
            }
            _ => return None,
        };
        let route = super::route(engine_host, engine, host);
        let command = [self.image, "-c", SCRIPT, "sh", self.registry_image.url.as_str()];
        let run = [&["run", "--rm", "--entrypoint", "sh", "--"][..], &command].concat();
        let deadline = Instant::now() + TIMEOUT;
        let output = match client {
            Client::Own(flag, value) => {
                let argv = [&["docker", flag, &value], &run[..]].concat();
                process::run(&argv, self.vars, b"", deadline).await
            }
            Client::Inside(place, client) => {
                let words: Vec<_> = run.into_iter().map(quote).collect();
                let script = format!("{client} {}", words.join(" "));
                shell::run(place, &[], &script, self.vars, deadline).await
            }
        };
        let output = match output {
            Ok(output) => output,
            Err(error) => return Some(untested(route, error)),
        };
        let Some(diagnosis) = diagnosis(&output.stdout, host, self.bundle) else {
            let reason =
                format!("{} did not run sh and curl ({})", self.image, output.error_message());
            return Some(untested(route, reason));
        };
        Some(diagnosis.apply_to(route))
    }
}

/// `None` if the script did not run. `bundle` is Clearway's CA bundle, if there is one.
fn diagnosis(printed: &str, host: &str, bundle: Option<&Path>) -> Option<Diagnosis> {
    let field = |name| printed.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let proxy = field("proxy=")?.parse::<ProxyUrl>().ok();
    let error = mask_text(field("curl: ").unwrap_or_default());
    let needs_proxy = |cause, summary: String| {
        let advice =
            "Run `clearway status`, whose route for these containers says what would help.";
        Diagnosis::fail(cause, summary).with_advice(advice)
    };
    Some(match (field("exit=")?, proxy.map(|proxy| proxy.endpoint)) {
        ("0", _) => Diagnosis::ok("Works from a container too."),
        ("126" | "127", _) => return None,
        ("60", _) => untrusted(host, bundle),
        ("7", Some(proxy)) if proxy.is_loopback() => needs_proxy(
            Cause::ProxyLoopback,
            format!("Containers use the proxy {proxy}, but that address is the container itself."),
        ),
        ("5" | "7" | "28", Some(proxy)) => needs_proxy(
            Cause::ProxyUnreachable,
            format!("A container cannot reach its proxy, {proxy}."),
        ),
        ("6" | "7" | "28", None) => needs_proxy(
            Cause::ProxyNotSet,
            format!("Containers have no proxy set, and cannot reach {host} without one."),
        ),
        _ if error.contains("407") => needs_proxy(
            Cause::ProxyAuthRequired,
            "The proxy that containers use requires a sign-in.".to_owned(),
        ),
        _ => Diagnosis::fail(None, format!("A container cannot reach {host}: {error}.")),
    })
}

fn untrusted(host: &str, bundle: Option<&Path>) -> Diagnosis {
    let summary = format!(
        "A container trusts only its image's CA certificates, and none of them signs {host} on this network. Pulls work, but a build's RUN step fails."
    );
    Diagnosis::fail(Cause::TlsIntercepted, summary).with_fixes(add_ca_by_hand(bundle))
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
