//! Finds the addresses of this computer at which VMs look for the relay.

use std::net::{IpAddr, Ipv4Addr};

use clearway_core::proxy_url::ProxyUrl;
use clearway_core::settings::Vm;
use clearway_core::vars::Vars;
use clearway_os::process;
use clearway_targets::docker::Engine;
use futures_util::future::join_all;
use tokio::time::Instant;

use crate::registry::api;

/// Where each engine has a proxy on `port`, and the gateways of the settings' VMs.
pub async fn addresses(
    engines: &[Engine],
    vms: &[Vm],
    port: u16,
    vars: &Vars,
    deadline: Instant,
) -> Vec<IpAddr> {
    let of_engine = async |engine: &Engine| {
        let info = api::get(&engine.access, "/info", vars, deadline).await.ok()?;
        let proxies = ["HttpsProxy", "HttpProxy"].map(|key| ProxyUrl::repair(info.text(key)));
        proxies.into_iter().flatten().find(|proxy| proxy.endpoint.port == port)?.endpoint.ip()
    };
    let of_vm = async |vm: &Vm| {
        let argv: Vec<_> = vm.exec.iter().map(String::as_str).chain(["sh"]).collect();
        gateway(&process::run(&argv, vars, b"cat /proc/net/route\n", deadline).await.ok()?.stdout)
    };
    let with_shell = vms.iter().filter(|vm| !vm.exec.is_empty());
    let (engines, vms) =
        tokio::join!(join_all(engines.iter().map(of_engine)), join_all(with_shell.map(of_vm)));
    engines.into_iter().chain(vms).flatten().collect()
}

/// A VM has this computer's byte order.
fn gateway(routes: &str) -> Option<IpAddr> {
    routes.lines().find_map(|row| {
        let [_, "00000000", gateway, ..] = row.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Ipv4Addr::from(u32::from_str_radix(gateway, 16).ok()?.to_ne_bytes()).into())
    })
}
