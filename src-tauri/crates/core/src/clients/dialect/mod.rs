//! How each client reads the proxy variables. No two agree.

mod address;
mod evaluate;
mod httpx;
pub(crate) mod java;
mod lookup;
mod no_proxy;
mod rules;

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use url::Url;

use self::address::Reading;
pub use self::address::UrlQuirk;
pub use self::evaluate::Evaluation;
pub use self::lookup::Variable;
pub(crate) use self::rules::NODE_SWITCH;
use crate::proxy::endpoint::{Endpoint, split_port};
use crate::proxy::upstream::ProxyChoice;
use crate::proxy::url::{ProxyUrl, ProxyUrlError};
use crate::proxy::vars::Vars;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Dialect {
    /// kubectl, Helm, dockerd and most of the container world.
    Go,
    #[serde(rename = "curl-7")]
    Curl7,
    #[serde(rename = "curl-8")]
    Curl8,
    Git,
    Wget,
    BusyboxWget,
    PythonUrllib,
    PythonRequests,
    PythonHttpx,
    NodeFetchDefault,
    NodeFetchOptin,
    Undici,
    /// The library under Rancher Desktop's Kubernetes client.
    NpmRequest,
    Axios,
    Dotnet,
    Reqwest,
    Java,
}

/// A URL, with as much of its spelling as any client heeds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Destination {
    pub is_https: bool,
    pub endpoint: Endpoint,
    /// Python tells `http://host:80/` from `http://host/`.
    pub has_written_port: bool,
}

/// What a probe needs of a [`Evaluation`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decision {
    /// Direct, as no variable that it reads names a proxy.
    Unset,
    /// Direct, because of the bypass list in this variable, or the client's own rule for loopback.
    Bypassed {
        variable: Option<&'static str>,
    },
    /// Direct, because it silently drops a value that it cannot read.
    Ignored {
        variable: &'static str,
        flaw: ProxyUrlError,
    },
    Proxy {
        variable: &'static str,
        proxy: ProxyUrl,
    },
    /// It fails before it reaches anything.
    Error {
        variable: &'static str,
        flaw: ProxyUrlError,
    },
}

impl Dialect {
    pub const ALL: [Self; 17] = [
        Self::Go,
        Self::Curl7,
        Self::Curl8,
        Self::Git,
        Self::Wget,
        Self::BusyboxWget,
        Self::PythonUrllib,
        Self::PythonRequests,
        Self::PythonHttpx,
        Self::NodeFetchDefault,
        Self::NodeFetchOptin,
        Self::Undici,
        Self::NpmRequest,
        Self::Axios,
        Self::Dotnet,
        Self::Reqwest,
        Self::Java,
    ];

    /// The dialect of the curl that printed this for `--version`.
    pub fn of_curl(version: &str) -> Self {
        if version.starts_with("curl 7.") { Self::Curl7 } else { Self::Curl8 }
    }

    /// The value of `client` in JSON.
    pub fn id(self) -> &'static str {
        self.rules().id
    }

    pub fn title(self) -> &'static str {
        self.rules().title
    }

    pub fn decide(self, vars: &Vars, url: &Url) -> Decision {
        self.evaluate(vars, &Destination::of(url)).into()
    }

    /// In the order in which the client looks at them.
    pub fn proxy_variables(self, scheme: &str) -> &'static [&'static str] {
        if scheme == "http" { self.rules().http } else { self.rules().https }
    }

    /// In the order in which the client looks at them.
    pub fn bypass_variables(self) -> &'static [&'static str] {
        self.rules().lists.first().map_or(&[], |list| list.names)
    }

    /// Whether this client finds `endpoint` in a NO_PROXY value.
    pub fn bypasses(self, list: &str, endpoint: &Endpoint) -> bool {
        self.entry_for(list, &Destination::at(endpoint)).is_some()
    }

    /// The entry of a NO_PROXY value in which this client finds the destination.
    pub fn entry_for<'a>(self, list: &'a str, to: &Destination) -> Option<&'a str> {
        self.rules().lists.iter().find_map(|rule| (rule.matcher)(list, to))
    }

    /// The entry of a NO_PROXY value that makes this client fail every request.
    pub fn fatal_entry(self, list: &str) -> Option<&str> {
        self.rules().fatal_entry.and_then(|find| find(list))
    }

    /// What this client makes of a proxy's address, on its way to an https URL.
    pub fn read_proxy(self, variable: &'static str, value: &str) -> Decision {
        match address::read(self, value, true) {
            Reading::Uses(Ok(proxy)) => Decision::Proxy { variable, proxy },
            Reading::Uses(Err(flaw)) => Decision::Error { variable, flaw },
            Reading::Drops(oddity) => Decision::Ignored { variable, flaw: oddity.flaw() },
            Reading::Fails(oddity) => Decision::Error { variable, flaw: oddity.flaw() },
        }
    }
}

impl Destination {
    pub fn of(url: &Url) -> Self {
        Self {
            is_https: url.scheme() != "http",
            endpoint: Endpoint::of(url).unwrap_or_else(|| Endpoint::new("", 0)),
            has_written_port: url.port().is_some(),
        }
    }

    /// `url` is what `text` parses to, which has lost a default port.
    pub fn as_typed(url: &Url, text: &str) -> Self {
        let rest = text.split_once("://").map_or(text, |(_, rest)| rest);
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        let (_, port) = split_port(authority.rsplit('@').next().unwrap_or_default());
        Self { has_written_port: port.is_some_and(|port| !port.is_empty()), ..Self::of(url) }
    }

    /// With the likelier scheme.
    pub fn at(endpoint: &Endpoint) -> Self {
        let has_written_port = !matches!(endpoint.port, 80 | 443);
        Self { is_https: endpoint.port != 80, endpoint: endpoint.clone(), has_written_port }
    }

    pub fn scheme(&self) -> &'static str {
        if self.is_https { "https" } else { "http" }
    }

    /// The host as a URL has it, an IPv6 address in brackets.
    pub(crate) fn url_host(&self) -> String {
        let host = &self.endpoint.host;
        if host.contains(':') { format!("[{host}]") } else { host.clone() }
    }
}

impl From<Evaluation<'_>> for Decision {
    fn from(ruling: Evaluation<'_>) -> Self {
        let error = |variable: Variable, flaw| Self::Error { variable: variable.read_as, flaw };
        match ruling {
            Evaluation::Unset
            | Evaluation::NotSwitchedOn
            | Evaluation::Emptied(_)
            | Evaluation::OffUnderCgi(_) => Self::Unset,
            Evaluation::Loopback => Self::Bypassed { variable: None },
            Evaluation::Bypassed(list, _) => Self::Bypassed { variable: Some(list.read_as) },
            Evaluation::Dropped(variable, oddity) => {
                Self::Ignored { variable: variable.read_as, flaw: oddity.flaw() }
            }
            Evaluation::Proxy(variable, Ok(proxy)) => {
                Self::Proxy { variable: variable.read_as, proxy }
            }
            Evaluation::Proxy(variable, Err(flaw)) => error(variable, flaw),
            Evaluation::Unusable(variable, oddity) => error(variable, oddity.flaw()),
            Evaluation::RefusedUnderCgi(variable) => error(variable, ProxyUrlError::UnderCgi),
            Evaluation::FatalEntry(list, _) => error(list, ProxyUrlError::BadHost),
        }
    }
}

impl Decision {
    /// `None` if the client gives up before it dials.
    pub fn way(&self) -> Option<ProxyChoice> {
        match self {
            Self::Unset | Self::Bypassed { .. } | Self::Ignored { .. } => Some(ProxyChoice::Direct),
            Self::Proxy { proxy, .. } => Some(ProxyChoice::Proxy(proxy.clone())),
            Self::Error { .. } => None,
        }
    }
}
