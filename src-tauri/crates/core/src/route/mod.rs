//! A path from a client to a server, and how it is doing.

pub mod attempt;
pub mod cause;
mod engine_fix;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use self::engine_fix::Mend;
use crate::ca_cert::Root;
use crate::proxy::url::ProxyUrl;
use crate::route::attempt::Hop;
use crate::route::cause::Cause;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Route {
    /// Stable across runs, such as `kube:staging`.
    pub id: String,
    pub kind: RouteKind,
    /// The context, VM or route name.
    pub name: String,
    /// Client and destination, such as `kubectl → staging`.
    pub title: String,
    pub state: State,
    pub cause: Option<Cause>,
    /// One or two sentences in the user's words.
    pub summary: String,
    pub hops: Vec<Hop>,
    /// The best comes first.
    pub fixes: Vec<Fix>,
    /// The diagram, from the client to the server.
    pub path: Vec<Stop>,
    /// Raw errors, and what the comparisons showed.
    pub details: Vec<String>,
    pub millis: Option<u32>,
    /// For the web routes, their cell in the grid of proxy and origin schemes.
    pub schemes: Option<Schemes>,
    /// A muted route is shown, but raises no notification and does not colour the tray.
    pub muted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum RouteKind {
    KubeApi,
    Registry,
    Web,
    Pod,
    Socket,
}

/// Ordered from worst to best, with what was not tested last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Fail,
    Warn,
    Ok,
    Skipped,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Stop {
    pub label: String,
    /// How the link that leads to this stop is doing. The first stop is always `ok`.
    pub link: Link,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Link {
    Ok,
    Broken,
    Untried,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Schemes {
    /// `http`, `https`, `socks5`, or `direct` for no proxy.
    pub proxy: String,
    pub origin: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, TS)]
pub struct Fix {
    /// A button's label if `automatic`, else a sentence of advice.
    pub title: String,
    pub automatic: bool,
    /// Stays in the process that probed: a face asks for a fix by the route's id.
    #[serde(skip)]
    pub remedy: Option<Remedy>,
}

/// A change that a comparison has shown to work.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Remedy {
    /// Keep this host away from the proxy in shells.
    Bypass { host: String },
    /// Take out a host that an earlier fix has put in NO_PROXY.
    Unbypass { host: String },
    /// Give shells this proxy.
    UseProxy(ProxyUrl),
    /// Give shells, under every name, the proxy that this variable holds.
    CopyProxy { variable: String },
    /// Take the proxy out of shells.
    NoProxy,
    /// Change a cluster's entry in the kubeconfig.
    Repoint { cluster: String, server: String, tls_server_name: Option<String> },
    /// Have shells and tools trust this root, which the OS does already.
    Trust(Root),
    /// Change the route's container engine or its guest.
    Engine(Mend),
}

impl Route {
    /// The summary of a route whose probe has not ended yet.
    pub const PENDING: &str = "Checking…";

    /// A route that has not been tested; `summary` says why.
    pub fn untested(
        id: String,
        kind: RouteKind,
        name: &str,
        title: String,
        summary: impl Into<String>,
    ) -> Self {
        Self {
            id,
            kind,
            name: name.to_owned(),
            title,
            state: State::Skipped,
            cause: None,
            summary: summary.into(),
            hops: Vec::new(),
            fixes: Vec::new(),
            path: Vec::new(),
            details: Vec::new(),
            millis: None,
            schemes: None,
            muted: false,
        }
    }

    /// The same route with nothing known of it.
    pub fn pending(&self) -> Self {
        let (id, title) = (self.id.clone(), self.title.clone());
        let untested = Self::untested(id, self.kind, &self.name, title, Self::PENDING);
        Self { schemes: self.schemes.clone(), ..untested }
    }

    /// Users may give the id or the name.
    pub fn is_called(&self, name: &str) -> bool {
        self.id == name || self.name == name
    }

    /// Whether its client is a desktop app that is running.
    pub fn is_an_apps(&self) -> bool {
        self.id.starts_with("app:")
    }

    pub fn remedies(&self) -> impl Iterator<Item = &Remedy> {
        self.fixes.iter().filter_map(|fix| fix.remedy.as_ref())
    }
}

impl Fix {
    pub fn advice(sentence: impl Into<String>) -> Self {
        Self { title: sentence.into(), automatic: false, remedy: None }
    }
}

impl From<Remedy> for Fix {
    fn from(remedy: Remedy) -> Self {
        let title = match &remedy {
            Remedy::Bypass { host } => format!("Add {host} to NO_PROXY"),
            Remedy::Unbypass { host } => format!("Take {host} out of NO_PROXY"),
            Remedy::UseProxy(proxy) => format!("Use {proxy}"),
            Remedy::CopyProxy { .. } => "Set every proxy variable".to_owned(),
            Remedy::NoProxy => "Connect directly".to_owned(),
            Remedy::Repoint { server, .. } if server.contains("//127.0.0.1") => {
                "Use localhost".to_owned()
            }
            Remedy::Repoint { .. } => "Set tls-server-name".to_owned(),
            Remedy::Trust(root) | Remedy::Engine(Mend::Trust(root)) => {
                format!("Trust {}", root.name)
            }
            Remedy::Engine(Mend::Proxy(Some(_))) => "Give the engine the proxy".to_owned(),
            Remedy::Engine(Mend::Proxy(None)) => "Replace the engine's proxy".to_owned(),
            Remedy::Engine(Mend::Bypass(host)) => format!("Send {host} direct"),
            Remedy::Engine(Mend::Leak) => "Give the proxy to the engine only".to_owned(),
            Remedy::Engine(Mend::Bridge(range)) => format!("Move Docker's bridge to {range}"),
        };
        Self { title, automatic: true, remedy: Some(remedy) }
    }
}
