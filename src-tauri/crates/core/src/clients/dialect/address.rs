//! How each client handles a proxy address that is not plain `http://host:port`.

use super::Dialect::{
    self, Axios, BusyboxWget, Curl7, Curl8, Dotnet, Git, Go, NodeFetchDefault, NodeFetchOptin,
    NpmRequest, PythonHttpx, PythonRequests, PythonUrllib, Reqwest, Undici, Wget,
};
use crate::proxy::{ProxyScheme, ProxyUrl, ProxyUrlError, split_scheme};

/// A feature of a proxy's address that some clients reject. No variant holds any part of the value, which
/// may contain a password.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum UrlQuirk {
    #[error(transparent)]
    Invalid(ProxyUrlError),
    #[error("it ends with a line break; remove it")]
    LineEnd,
    #[error("the scheme is doubled")]
    DoubledScheme,
    #[error("the scheme has one slash where it needs two")]
    OneSlash,
    #[error("it does not start with http://")]
    NoScheme,
    #[error("it has a user and does not start with http://")]
    NoSchemeBeforeUser,
    #[error("it has a slash and does not start with http://")]
    NoSchemeBeforeSlash,
    #[error("the scheme is not in lower case")]
    UpperCaseScheme,
    #[error("it has a path after the port")]
    Path,
    #[error("it has a colon and no port")]
    EmptyPort,
    #[error("the port is not a number")]
    PortNotANumber,
    #[error("the host is an IPv6 address")]
    Ipv6,
    #[error("it is an https:// proxy")]
    Tls,
    #[error("it is a socks:// proxy")]
    Socks,
    #[error("it is a SOCKS 4 proxy")]
    Socks4,
    #[error("it is a SOCKS proxy")]
    Socks5,
    #[error("it is a socks5h:// proxy")]
    Socks5h,
}

/// What a client does with a proxy's address.
pub(super) enum Handling {
    Uses(Result<ProxyUrl, ProxyUrlError>),
    Drops(UrlQuirk),
    Fails(UrlQuirk),
}

/// Which clients accept a quirk, or silently drop it. The rest fail. Node's fetch counts as `Undici`.
struct Tolerance {
    uses: Clients,
    /// Only for https URLs, where they open a tunnel without checking the proxy's scheme.
    tunnels: &'static [Dialect],
    drops: &'static [Dialect],
}

enum Clients {
    Only(&'static [Dialect]),
    AllBut(&'static [Dialect]),
}

use Clients::{AllBut, Only};

pub(super) fn read(dialect: Dialect, value: &str, is_https: bool) -> Handling {
    let is_fetch = matches!(dialect, NodeFetchDefault | NodeFetchOptin);
    let client = if is_fetch { Undici } else { dialect };
    let (mut failure, mut speaks_http) = (None, false);
    for quirk in quirks(value) {
        let Tolerance { uses, tunnels, drops } = quirk.tolerance();
        let uses = match uses {
            // Node itself checks the variables as it starts.
            _ if is_fetch && quirk == UrlQuirk::LineEnd => false,
            Only(clients) => clients.contains(&client),
            AllBut(clients) => !clients.contains(&client),
        };
        // Go retries an invalid value with `http://` in front, and drops it unless it had a scheme.
        if drops.contains(&client)
            || !uses && client == Go && !value.contains("//") && !value.contains(":/")
        {
            return Handling::Drops(quirk);
        }
        if !uses && is_https && tunnels.contains(&client) {
            speaks_http = true;
        } else if !uses {
            failure = failure.or(Some(quirk));
        }
    }
    let http_port = if matches!(client, Curl7 | Git) { 1080 } else { 80 };
    let proxy =
        ProxyUrl::parse_with_http_port(value, http_port).or_else(|_| ProxyUrl::repair(value));
    let with_actual_scheme = |proxy: ProxyUrl| match proxy.scheme {
        ProxyScheme::Socks5 | ProxyScheme::Socks5h if speaks_http => {
            ProxyUrl { scheme: ProxyScheme::Http, ..proxy }
        }
        _ => proxy,
    };
    failure.map_or_else(|| Handling::Uses(proxy.map(with_actual_scheme)), Handling::Fails)
}

fn quirks(value: &str) -> Vec<UrlQuirk> {
    let bare = value.trim();
    let scheme = split_scheme(bare);
    let (name, rest) = scheme.unwrap_or(("", bare));
    let address = rest.rsplit('@').next().unwrap_or_default();
    let of_scheme = match name.to_ascii_lowercase().as_str() {
        "" if rest.contains('@') => Some(UrlQuirk::NoSchemeBeforeUser),
        "" if rest.contains('/') => Some(UrlQuirk::NoSchemeBeforeSlash),
        "" => Some(UrlQuirk::NoScheme),
        "https" => Some(UrlQuirk::Tls),
        "socks" => Some(UrlQuirk::Socks),
        "socks4" | "socks4a" => Some(UrlQuirk::Socks4),
        "socks5" => Some(UrlQuirk::Socks5),
        "socks5h" => Some(UrlQuirk::Socks5h),
        _ => None,
    };
    let error_in = |text: &str| match text.parse::<ProxyUrl>().err()? {
        ProxyUrlError::TrailingSpace if text.ends_with(['\r', '\n']) => Some(UrlQuirk::LineEnd),
        ProxyUrlError::GarbledScheme if scheme.is_some() => Some(UrlQuirk::DoubledScheme),
        ProxyUrlError::GarbledScheme if text.contains(":/") => Some(UrlQuirk::OneSlash),
        ProxyUrlError::UnknownScheme if of_scheme.is_some() => None,
        ProxyUrlError::BadPort if text.ends_with(':') => Some(UrlQuirk::EmptyPort),
        ProxyUrlError::BadPort
            if !text.trim_end_matches('/').ends_with(|c: char| c.is_ascii_digit()) =>
        {
            Some(UrlQuirk::PortNotANumber)
        }
        error => Some(UrlQuirk::Invalid(error)),
    };
    let errors = [error_in(value), error_in(bare)];
    if let Some(garbled @ (UrlQuirk::OneSlash | UrlQuirk::Invalid(ProxyUrlError::GarbledScheme))) =
        errors[0]
    {
        return vec![garbled];
    }
    let mut quirks: Vec<_> = errors.into_iter().flatten().chain(of_scheme).collect();
    if name.contains(char::is_uppercase) {
        quirks.push(UrlQuirk::UpperCaseScheme);
    }
    if address.trim_end_matches('/').contains('/') {
        quirks.push(UrlQuirk::Path);
    }
    if address.starts_with('[') {
        quirks.push(UrlQuirk::Ipv6);
    }
    quirks
}

impl UrlQuirk {
    pub(super) fn error(self) -> ProxyUrlError {
        match self {
            Self::Invalid(error) => error,
            Self::LineEnd => ProxyUrlError::TrailingSpace,
            Self::DoubledScheme | Self::OneSlash => ProxyUrlError::GarbledScheme,
            Self::EmptyPort | Self::PortNotANumber => ProxyUrlError::BadPort,
            _ => ProxyUrlError::NotHttp,
        }
    }

    #[rustfmt::skip]
    fn tolerance(self) -> Tolerance {
        use ProxyUrlError::*;
        const ANY_SCHEME: &[Dialect] = &[PythonUrllib, NpmRequest, Axios];
        const NONE: &[Dialect] = &[];
        let (uses, tunnels, drops): (_, &[_], &[_]) = match self {
            Self::NoScheme => (AllBut(&[Undici, NpmRequest]), NONE, NONE),
            Self::NoSchemeBeforeUser => (AllBut(&[Wget, PythonRequests, Undici, NpmRequest]), &[NpmRequest], NONE),
            Self::NoSchemeBeforeSlash => (AllBut(&[PythonUrllib, Undici, NpmRequest]), NONE, &[Reqwest]),
            Self::UpperCaseScheme => (AllBut(&[BusyboxWget]), NONE, NONE),
            Self::Path => (AllBut(&[Undici]), NONE, NONE),
            Self::EmptyPort => (AllBut(&[Git, BusyboxWget]), NONE, &[Dotnet]),
            Self::PortNotANumber => (Only(&[Reqwest]), NONE, NONE),
            Self::Ipv6 => (AllBut(&[Axios]), &[Axios], NONE),
            Self::Tls => (AllBut(&[Wget]), &[Wget], NONE),
            Self::Socks => (Only(&[Go, Curl7, Curl8, Git, Undici]), ANY_SCHEME, &[Dotnet, Reqwest]),
            Self::Socks4 => (Only(&[Go, Curl7, Curl8, Git, Dotnet, Reqwest]), ANY_SCHEME, NONE),
            Self::Socks5 => (Only(&[Go, Curl7, Curl8, Git, Undici, Dotnet, Reqwest]), ANY_SCHEME, NONE),
            Self::Socks5h => (Only(&[Go, Curl7, Curl8, Git, Reqwest]), ANY_SCHEME, &[Dotnet]),
            Self::DoubledScheme => (Only(NONE), NONE, &[Dotnet]),
            Self::OneSlash => (Only(&[Curl7, Curl8, Undici]), NONE, &[NpmRequest, Dotnet, Reqwest]),
            Self::LineEnd => (Only(&[PythonUrllib, Undici, NpmRequest, Axios, Dotnet]), NONE, &[Go, Reqwest]),
            Self::Invalid(LeadingSpace) => (Only(&[Git, Undici, NpmRequest, Axios]), &[PythonUrllib], &[Go, Dotnet, Reqwest]),
            Self::Invalid(TrailingSpace) => (Only(&[PythonUrllib, PythonHttpx, Undici, NpmRequest, Axios, Dotnet]), NONE, &[Reqwest]),
            Self::Invalid(GarbledScheme) => (Only(NONE), NONE, &[Reqwest]),
            Self::Invalid(UnknownScheme) => (Only(&[Go, Git, BusyboxWget]), ANY_SCHEME, &[Dotnet, Reqwest]),
            Self::Invalid(RawCharacter('@')) => (AllBut(&[Curl7, Curl8, Wget]), NONE, NONE),
            Self::Invalid(RawCharacter('#' | '/' | '?')) => (Only(&[PythonUrllib, Dotnet]), NONE, NONE),
            Self::Invalid(RawCharacter('%')) => (AllBut(&[Undici, NpmRequest]), NONE, &[Go]),
            Self::Invalid(RawCharacter(' ')) => (AllBut(&[Go, Curl7, Curl8]), NONE, &[Reqwest]),
            Self::Invalid(RawCharacter('\\')) => (AllBut(&[Go, PythonRequests, Undici, NpmRequest, Axios]), NONE, &[Reqwest]),
            Self::Invalid(RawCharacter('[' | ']')) => (AllBut(&[Go, Wget, PythonRequests]), NONE, &[Reqwest]),
            Self::Invalid(RawCharacter(_) | NotAscii) => (AllBut(&[Go]), NONE, &[Reqwest]),
            Self::Invalid(BadPort) => (Only(&[Reqwest]), NONE, &[Dotnet]),
            Self::Invalid(_) => (Only(NONE), NONE, &[Dotnet, Reqwest]),
        };
        Tolerance { uses, tunnels, drops }
    }
}
