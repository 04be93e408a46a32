//! How each client reads the proxy variables. No two agree.

mod no_proxy;

use url::Url;

use crate::endpoint::Endpoint;
use crate::proxy_url::{ProxyScheme, ProxyUrl, ProxyUrlError};
use crate::upstream::Way;
use crate::vars::Vars;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// kubectl, Helm, dockerd and most of the container world.
    Go,
    Curl7,
    Curl8,
    /// The library under Rancher Desktop's Kubernetes client.
    NpmRequest,
}

/// What a client does with one URL.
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
    /// The dialect of the curl that printed this for `--version`.
    pub fn of_curl(version: &str) -> Self {
        if version.starts_with("curl 7.") { Self::Curl7 } else { Self::Curl8 }
    }

    pub fn decide(self, vars: &Vars, url: &Url) -> Decision {
        let Some((variable, value)) = vars.first(self.proxy_variables(url.scheme())) else {
            return Decision::Unset;
        };
        if self == Self::Go && url.scheme() == "http" && vars.get("REQUEST_METHOD").is_some() {
            return Decision::Error { variable, flaw: ProxyUrlError::UnderCgi };
        }
        if let Some(endpoint) = Endpoint::of(url) {
            if self == Self::Go && endpoint.is_loopback() {
                return Decision::Bypassed { variable: None };
            }
            if let Some((variable, list)) = vars.first(&self.bypass_variables())
                && self.bypasses(list, &endpoint)
            {
                return Decision::Bypassed { variable: Some(variable) };
            }
        }
        self.read_proxy(variable, value)
    }

    /// In the order in which the client looks at them.
    pub fn proxy_variables(self, scheme: &str) -> &'static [&'static str] {
        match (self, scheme) {
            (Self::Go | Self::NpmRequest, "http") => &["HTTP_PROXY", "http_proxy"],
            (Self::Go, _) => &["HTTPS_PROXY", "https_proxy"],
            (Self::NpmRequest, _) => &["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"],
            (Self::Curl7 | Self::Curl8, "http") => &["http_proxy", "all_proxy", "ALL_PROXY"],
            (Self::Curl7 | Self::Curl8, _) => {
                &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]
            }
        }
    }

    /// In the order in which the client looks at them.
    pub fn bypass_variables(self) -> [&'static str; 2] {
        match self {
            Self::Go | Self::NpmRequest => ["NO_PROXY", "no_proxy"],
            Self::Curl7 | Self::Curl8 => ["no_proxy", "NO_PROXY"],
        }
    }

    /// Whether this client finds `endpoint` in a NO_PROXY value.
    pub fn bypasses(self, list: &str, endpoint: &Endpoint) -> bool {
        let list = list.to_ascii_lowercase();
        match self {
            Self::Go => no_proxy::go(&list, endpoint),
            Self::Curl7 => no_proxy::curl_7(&list, endpoint),
            Self::Curl8 => no_proxy::curl_8(&list, endpoint),
            Self::NpmRequest => no_proxy::npm_request(&list, endpoint),
        }
    }

    /// What this client makes of a proxy's address.
    pub fn read_proxy(self, variable: &'static str, value: &str) -> Decision {
        use ProxyUrlError::{LeadingSpace, RawCharacter, TrailingSpace};
        let has_scheme = value.contains("://");
        let http_port = if self == Self::Curl7 { 1080 } else { 80 };
        let read = match (self, ProxyUrl::parse_with_http_port(value, http_port)) {
            (Self::Go | Self::NpmRequest, Err(RawCharacter('@')))
            | (Self::Curl7 | Self::Curl8, Err(RawCharacter('\\')))
            | (Self::NpmRequest, Err(LeadingSpace | TrailingSpace)) => ProxyUrl::repair(value),
            (Self::Go, Err(flaw))
                if matches!(flaw, LeadingSpace | RawCharacter('%')) || !has_scheme =>
            {
                return Decision::Ignored { variable, flaw };
            }
            (_, read) => read,
        };
        let is_http = |proxy: &ProxyUrl| {
            has_scheme && matches!(proxy.scheme, ProxyScheme::Http | ProxyScheme::Https)
        };
        match read {
            Ok(proxy) if self == Self::NpmRequest && !is_http(&proxy) => {
                Decision::Error { variable, flaw: ProxyUrlError::NotHttp }
            }
            Ok(proxy) => Decision::Proxy { variable, proxy },
            Err(flaw) => Decision::Error { variable, flaw },
        }
    }
}

impl Decision {
    /// `None` if the client gives up before it dials.
    pub fn way(&self) -> Option<Way> {
        match self {
            Self::Unset | Self::Bypassed { .. } | Self::Ignored { .. } => Some(Way::Direct),
            Self::Proxy { proxy, .. } => Some(Way::Proxy(proxy.clone())),
            Self::Error { .. } => None,
        }
    }
}
