//! For a program that ignores the proxy: one host's name is pointed at a sidecar, which passes the
//! bytes on through the proxy's CONNECT. The program still does TLS with the real server.

use std::net::Ipv4Addr;

use clearway_core::proxy::{Endpoint, ProxyScheme, ProxyUrl, split_port};
use clearway_core::unique;
use serde_json::{Value, json};

use super::subject::PatchSubject;
use super::variables::{SECRET, has_password};
use crate::cluster::{ClusterError, items};

pub const SOCAT_IMAGE: &str = "docker.io/alpine/socat:1.8.0.3";
const NOBODY: u32 = 65534;
/// One of the few that every cluster allows, even under the `restricted` policy.
const LOW_PORTS: &str = "net.ipv4.ip_unprivileged_port_start";
const FIRST_HIGH_PORT: u16 = 1024;
const LOGIN_VOLUME: &str = "proxy-login";
const MAX_NAME: usize = 63;

/// It follows from the name, so that patches made at different times do not claim the same one.
fn address(host: &str) -> Ipv4Addr {
    let step = |hash: u32, byte: u8| hash.wrapping_mul(31).wrapping_add(byte.into());
    let hash = host.bytes().fold(0, step);
    let [a, b, c, _] = hash.to_le_bytes().map(|byte| byte % 254 + 1);
    Ipv4Addr::new(127, c, b, a)
}

fn sidecar(tunnel: &Endpoint, proxy: &ProxyUrl, image: &str, needs_root: bool) -> Value {
    let Endpoint { host, port } = tunnel;
    let end = format!("-{port}");
    let name = format!("tunnel-{}", host.replace('.', "-"));
    let name = format!("{}{end}", &name[..name.len().min(MAX_NAME - end.len())]);
    let proxy_at = proxy.endpoint.to_string();
    let (proxy_host, _) = split_port(&proxy_at);
    let mut through = format!("PROXY:{proxy_host}:{host}:{port},proxyport={}", proxy.endpoint.port);
    let mut sidecar = json!({
        "name": name,
        "image": image,
        "command": ["socat"],
        "resources": { "requests": { "cpu": "5m", "memory": "16Mi" }, "limits": { "memory": "128Mi" } },
        "securityContext": {
            "runAsUser": if needs_root { 0 } else { NOBODY },
            "runAsNonRoot": !needs_root,
            "allowPrivilegeEscalation": false,
            "readOnlyRootFilesystem": true,
            "capabilities": { "drop": ["ALL"] },
            "seccompProfile": { "type": "RuntimeDefault" },
        },
    });
    if needs_root {
        sidecar["securityContext"]["capabilities"]["add"] = json!(["NET_BIND_SERVICE"]);
    }
    if has_password(proxy) {
        through += &format!(",proxyauthfile=/{LOGIN_VOLUME}/login");
        let mount = json!({ "name": LOGIN_VOLUME, "mountPath": format!("/{LOGIN_VOLUME}"), "readOnly": true });
        sidecar["volumeMounts"] = json!([mount]);
    }
    // Without -t, socat cuts an answer off half a second after the client has finished sending.
    let listen = format!("TCP4-LISTEN:{port},bind={},fork,reuseaddr", address(host));
    sidecar["args"] = json!(["-t", "60", listen, through]);
    sidecar
}

/// What to merge into the subject's pod spec.
pub(super) fn pod_spec(
    tunnels: &[Endpoint],
    proxy: &ProxyUrl,
    image: &str,
    subject: &PatchSubject,
) -> Result<Value, ClusterError> {
    if proxy.scheme != ProxyScheme::Http {
        return Err(ClusterError::TunnelScheme);
    }
    let alias = |to: &Endpoint| json!({ "ip": address(&to.host), "hostnames": [to.host] });
    let mut spec = json!({ "hostAliases": unique(tunnels.iter().map(alias)) });

    let has_low_port = tunnels.iter().any(|tunnel| tunnel.port < FIRST_HIGH_PORT);
    // A pod on the node's network may not set the node's sysctls.
    let needs_root = has_low_port && subject.pod["hostNetwork"] == true;
    if has_low_port && !needs_root {
        // A merge replaces this list as a whole.
        let mut sysctls = items(subject.pod, "/securityContext/sysctls").to_vec();
        sysctls.retain(|one| one["name"] != LOW_PORTS);
        sysctls.push(json!({ "name": LOW_PORTS, "value": "0" }));
        spec["securityContext"] = json!({ "sysctls": sysctls });
    }
    let mut sidecars: Vec<_> =
        tunnels.iter().map(|one| sidecar(one, proxy, image, needs_root)).collect();
    // An ordinary container would keep a job's pod from ever finishing.
    if subject.kind.is_batch {
        sidecars.iter_mut().for_each(|sidecar| sidecar["restartPolicy"] = "Always".into());
    }
    spec[if subject.kind.is_batch { "initContainers" } else { "containers" }] = sidecars.into();
    if has_password(proxy) {
        spec["volumes"] = json!([{ "name": LOGIN_VOLUME, "secret": { "secretName": SECRET } }]);
    }
    Ok(spec)
}
