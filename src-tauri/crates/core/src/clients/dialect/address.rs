//! What each client makes of a proxy address that is not plain `http://host:port`.

use super::Dialect::{
    self, Axios, BusyboxWget, Curl7, Curl8, Dotnet, Git, Go, NodeFetchDefault, NodeFetchOptin,
    NpmRequest, PythonHttpx, PythonRequests, PythonUrllib, Reqwest, Undici, Wget,
};
use crate::proxy::url::{ProxyScheme, ProxyUrl, ProxyUrlError};

/// No variant holds any part of the value, which may contain a password.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum UrlQuirk {
    #[error(transparent)]
    Flaw(ProxyUrlError),
    #[error("it ends with a line break; remove it")]
    LineEnd,
    #[error("the scheme is doubled")]
    DoubledScheme,
    #[error("the scheme has one slash where it needs two")]
    OneSlash,
    #[error("it does not start with http://")]
    NoScheme,
    #[error("it has a user and does not start with http://")]
    NoSchemeBeforeLogin,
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

pub(super) enum Reading {
    Uses(Result<ProxyUrl, ProxyUrlError>),
    Drops(UrlQuirk),
    Fails(UrlQuirk),
}

/// Who copes with an oddity. Both kinds of Node's fetch go by `Undici`.
struct Tolerance {
    uses: Clients,
    /// Only for https URLs, where they open a tunnel without a look at the proxy's scheme.
    tunnels: &'static [Dialect],
    drops: &'static [Dialect],
}

enum Clients {
    Only(&'static [Dialect]),
    AllBut(&'static [Dialect]),
}

use Clients::{AllBut, Only};

pub(super) fn read(dialect: Dialect, value: &str, is_https: bool) -> Reading {
    let is_fetch = matches!(dialect, NodeFetchDefault | NodeFetchOptin);
    let client = if is_fetch { Undici } else { dialect };
    let (mut failure, mut speaks_http) = (None, false);
    for oddity in oddities(value) {
        let Tolerance { uses, tunnels, drops } = oddity.tolerance();
        let uses = match uses {
            // Node itself checks the variables as it starts.
            _ if is_fetch && oddity == UrlQuirk::LineEnd => false,
            Only(clients) => clients.contains(&client),
            AllBut(clients) => !clients.contains(&client),
        };
        // Go tries a value that does not parse again behind `http://`, which only a scheme survives.
        if drops.contains(&client)
            || !uses && client == Go && !value.contains("//") && !value.contains(":/")
        {
            return Reading::Drops(oddity);
        }
        match (uses, is_https && tunnels.contains(&client)) {
            (true, _) => {}
            (false, true) => speaks_http = true,
            (false, false) => failure = failure.or(Some(oddity)),
        }
    }
    let http_port = if matches!(client, Curl7 | Git) { 1080 } else { 80 };
    let proxy =
        ProxyUrl::parse_with_http_port(value, http_port).or_else(|_| ProxyUrl::repair(value));
    let as_spoken = |proxy: ProxyUrl| match proxy.scheme {
        ProxyScheme::Socks5 | ProxyScheme::Socks5h if speaks_http => {
            ProxyUrl { scheme: ProxyScheme::Http, ..proxy }
        }
        _ => proxy,
    };
    failure.map_or_else(|| Reading::Uses(proxy.map(as_spoken)), Reading::Fails)
}

fn oddities(value: &str) -> Vec<UrlQuirk> {
    let bare = value.trim();
    let scheme = bare.split_once("://").filter(|(name, _)| !name.contains(':'));
    let (name, rest) = scheme.unwrap_or(("", bare));
    let address = rest.rsplit('@').next().unwrap_or_default();
    let of_scheme = match name.to_ascii_lowercase().as_str() {
        "" if rest.contains('@') => Some(UrlQuirk::NoSchemeBeforeLogin),
        "" if rest.contains('/') => Some(UrlQuirk::NoSchemeBeforeSlash),
        "" => Some(UrlQuirk::NoScheme),
        "https" => Some(UrlQuirk::Tls),
        "socks" => Some(UrlQuirk::Socks),
        "socks4" | "socks4a" => Some(UrlQuirk::Socks4),
        "socks5" => Some(UrlQuirk::Socks5),
        "socks5h" => Some(UrlQuirk::Socks5h),
        _ => None,
    };
    let flaw = |text: &str| match text.parse::<ProxyUrl>().err()? {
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
        flaw => Some(UrlQuirk::Flaw(flaw)),
    };
    let flaws = [flaw(value), flaw(bare)];
    if let Some(garbled @ (UrlQuirk::OneSlash | UrlQuirk::Flaw(ProxyUrlError::GarbledScheme))) =
        flaws[0]
    {
        return vec![garbled];
    }
    let others = [
        (name.contains(char::is_uppercase), UrlQuirk::UpperCaseScheme),
        (address.trim_end_matches('/').contains('/'), UrlQuirk::Path),
        (address.starts_with('['), UrlQuirk::Ipv6),
    ];
    let others = others.into_iter().filter_map(|(is_there, oddity)| is_there.then_some(oddity));
    flaws.into_iter().flatten().chain(of_scheme).chain(others).collect()
}

impl UrlQuirk {
    pub(super) fn flaw(self) -> ProxyUrlError {
        match self {
            Self::Flaw(flaw) => flaw,
            Self::LineEnd => ProxyUrlError::TrailingSpace,
            Self::DoubledScheme | Self::OneSlash => ProxyUrlError::GarbledScheme,
            Self::EmptyPort | Self::PortNotANumber => ProxyUrlError::BadPort,
            _ => ProxyUrlError::NotHttp,
        }
    }

    #[rustfmt::skip]
    fn tolerance(self) -> Tolerance {
        use ProxyUrlError::*;
        const BLIND: &[Dialect] = &[PythonUrllib, NpmRequest, Axios];
        const NONE: &[Dialect] = &[];
        let (uses, tunnels, drops): (_, &[_], &[_]) = match self {
            Self::NoScheme => (AllBut(&[Undici, NpmRequest]), NONE, NONE),
            Self::NoSchemeBeforeLogin => (AllBut(&[Wget, PythonRequests, Undici, NpmRequest]), &[NpmRequest], NONE),
            Self::NoSchemeBeforeSlash => (AllBut(&[PythonUrllib, Undici, NpmRequest]), NONE, &[Reqwest]),
            Self::UpperCaseScheme => (AllBut(&[BusyboxWget]), NONE, NONE),
            Self::Path => (AllBut(&[Undici]), NONE, NONE),
            Self::EmptyPort => (AllBut(&[Git, BusyboxWget]), NONE, &[Dotnet]),
            Self::PortNotANumber => (Only(&[Reqwest]), NONE, NONE),
            Self::Ipv6 => (AllBut(&[Axios]), &[Axios], NONE),
            Self::Tls => (AllBut(&[Wget]), &[Wget], NONE),
            Self::Socks => (Only(&[Go, Curl7, Curl8, Git, Undici]), BLIND, &[Dotnet, Reqwest]),
            Self::Socks4 => (Only(&[Go, Curl7, Curl8, Git, Dotnet, Reqwest]), BLIND, NONE),
            Self::Socks5 => (Only(&[Go, Curl7, Curl8, Git, Undici, Dotnet, Reqwest]), BLIND, NONE),
            Self::Socks5h => (Only(&[Go, Curl7, Curl8, Git, Reqwest]), BLIND, &[Dotnet]),
            Self::DoubledScheme => (Only(NONE), NONE, &[Dotnet]),
            Self::OneSlash => (Only(&[Curl7, Curl8, Undici]), NONE, &[NpmRequest, Dotnet, Reqwest]),
            Self::LineEnd => (Only(&[PythonUrllib, Undici, NpmRequest, Axios, Dotnet]), NONE, &[Go, Reqwest]),
            Self::Flaw(LeadingSpace) => (Only(&[Git, Undici, NpmRequest, Axios]), &[PythonUrllib], &[Go, Dotnet, Reqwest]),
            Self::Flaw(TrailingSpace) => (Only(&[PythonUrllib, PythonHttpx, Undici, NpmRequest, Axios, Dotnet]), NONE, &[Reqwest]),
            Self::Flaw(GarbledScheme) => (Only(NONE), NONE, &[Reqwest]),
            Self::Flaw(UnknownScheme) => (Only(&[Go, Git, BusyboxWget]), BLIND, &[Dotnet, Reqwest]),
            Self::Flaw(RawCharacter('@')) => (AllBut(&[Curl7, Curl8, Wget]), NONE, NONE),
            Self::Flaw(RawCharacter('#' | '/' | '?')) => (Only(&[PythonUrllib, Dotnet]), NONE, NONE),
            Self::Flaw(RawCharacter('%')) => (AllBut(&[Undici, NpmRequest]), NONE, &[Go]),
            Self::Flaw(RawCharacter(' ')) => (AllBut(&[Go, Curl7, Curl8]), NONE, &[Reqwest]),
            Self::Flaw(RawCharacter('\\')) => (AllBut(&[Go, PythonRequests, Undici, NpmRequest, Axios]), NONE, &[Reqwest]),
            Self::Flaw(RawCharacter('[' | ']')) => (AllBut(&[Go, Wget, PythonRequests]), NONE, &[Reqwest]),
            Self::Flaw(RawCharacter(_) | NotAscii) => (AllBut(&[Go]), NONE, &[Reqwest]),
            Self::Flaw(BadPort) => (Only(&[Reqwest]), NONE, &[Dotnet]),
            Self::Flaw(_) => (Only(NONE), NONE, &[Dotnet, Reqwest]),
        };
        Tolerance { uses, tunnels, drops }
    }
}
