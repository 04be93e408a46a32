//! A proxy's address, and the ways in which people mistype one.

use std::fmt;
use std::str::FromStr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::Secret;
use crate::proxy::{Endpoint, split_port};
use crate::redact::MASK;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];

/// How the client talks to the proxy itself, whatever the scheme of the origin.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ProxyScheme {
    Http,
    Https,
    Socks5,
    Socks5h,
}

/// The user and password in a proxy's URL.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Credentials {
    pub user: String,
    pub password: Secret,
}

/// A proxy's address. It prints and serialises with its password masked; [`ProxyUrl::expose`] has it.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct ProxyUrl {
    pub scheme: ProxyScheme,
    pub endpoint: Endpoint,
    pub credentials: Option<Credentials>,
}

/// What is wrong with a proxy's address, to follow a colon. No variant holds any part of the value, which
/// may contain a password.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum ProxyUrlError {
    #[error("it starts with a space; remove it")]
    LeadingSpace,
    #[error("it ends with a space or line break; remove it")]
    TrailingSpace,
    #[error("the quotes are part of the value; remove them")]
    Quoted,
    #[error("the scheme is doubled or mistyped; write it like http://proxy.example.com:8080")]
    GarbledScheme,
    #[error("the scheme is not one of http, https, socks5 and socks5h")]
    UnknownScheme,
    #[error("the user or password has a raw `{0}`; write it as %{code:02X}", code = u32::from(*.0))]
    RawCharacter(char),
    #[error("the user or password has a character outside ASCII; percent-encode it")]
    NotAscii,
    #[error("the host is missing or is not a valid name or address")]
    BadHost,
    #[error("the port is not a number from 1 to 65535")]
    BadPort,
    #[error("this client needs it to start with http:// or https://")]
    NotHttp,
    #[error("Go refuses it while REQUEST_METHOD is set; unset that variable")]
    UnderCgi,
}

impl ProxyScheme {
    const ALL: [Self; 4] = [Self::Http, Self::Https, Self::Socks5, Self::Socks5h];

    pub fn name(self) -> &'static str {
        match self {
            Self::Http => "http",
            Self::Https => "https",
            Self::Socks5 => "socks5",
            Self::Socks5h => "socks5h",
        }
    }

    /// Whether the proxy speaks HTTP, with or without TLS, and not SOCKS.
    pub fn is_http(self) -> bool {
        matches!(self, Self::Http | Self::Https)
    }

    fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|scheme| scheme.name().eq_ignore_ascii_case(name))
    }
}

impl ProxyUrl {
    pub fn new(scheme: ProxyScheme, endpoint: Endpoint) -> Self {
        Self { scheme, endpoint, credentials: None }
    }

    /// Reads a value that every client would read the same way. Clients differ on a missing HTTP port.
    pub(crate) fn parse_with_http_port(text: &str, http_port: u16) -> Result<Self, ProxyUrlError> {
        if text.starts_with(char::is_whitespace) {
            return Err(ProxyUrlError::LeadingSpace);
        }
        if text.ends_with(char::is_whitespace) {
            return Err(ProxyUrlError::TrailingSpace);
        }
        if text.starts_with(QUOTES) {
            return Err(ProxyUrlError::Quoted);
        }
        let (name, rest) = split_scheme(text).unwrap_or(("http", text));
        let scheme = ProxyScheme::named(name).ok_or(ProxyUrlError::UnknownScheme)?;
        if loose_scheme(rest).is_some() {
            return Err(ProxyUrlError::GarbledScheme);
        }
        if let Some((userinfo, _)) = rest.rsplit_once('@') {
            check_userinfo(userinfo)?;
        }
        assemble(scheme, rest, http_port)
    }

    /// What a pasted or mistyped value was meant to be, where that is clear.
    pub fn repair(text: &str) -> Result<Self, ProxyUrlError> {
        let mut rest = text.trim_matches(|c: char| c.is_whitespace() || QUOTES.contains(&c));
        let mut scheme = ProxyScheme::Http;
        while let Some(found) = loose_scheme(rest) {
            (scheme, rest) = found;
        }
        if split_scheme(rest).is_some() {
            return Err(ProxyUrlError::UnknownScheme);
        }
        assemble(scheme, rest, 80)
    }

    /// The form that most clients read: with a scheme, a port and percent-encoded credentials.
    pub fn expose(&self) -> String {
        self.render(|password| utf8_percent_encode(password.expose(), RESERVED).to_string())
    }

    pub fn without_credentials(&self) -> Self {
        Self::new(self.scheme, self.endpoint.clone())
    }

    /// The same proxy with `http` and `https` exchanged.
    pub fn with_other_scheme(&self) -> Option<Self> {
        let scheme = match self.scheme {
            ProxyScheme::Http => ProxyScheme::Https,
            ProxyScheme::Https => ProxyScheme::Http,
            ProxyScheme::Socks5 | ProxyScheme::Socks5h => return None,
        };
        Some(Self { scheme, ..self.clone() })
    }

    fn render(&self, password: impl Fn(&Secret) -> String) -> String {
        let userinfo = self.credentials.as_ref().map_or_else(String::new, |credentials| {
            let user = utf8_percent_encode(&credentials.user, RESERVED);
            match credentials.password.expose() {
                "" => format!("{user}@"),
                _ => format!("{user}:{}@", password(&credentials.password)),
            }
        });
        format!("{}://{userinfo}{}", self.scheme.name(), self.endpoint)
    }
}

/// Whether a value given as a proxy is really the address of a PAC file.
pub fn names_a_pac_file(value: &str) -> bool {
    let path = value.split(['?', '#']).next().unwrap_or_default().trim().to_ascii_lowercase();
    path.ends_with(".pac") || path.ends_with("/wpad.dat")
}

/// The text before and after `://`, unless that lies in a password.
pub(crate) fn split_scheme(text: &str) -> Option<(&str, &str)> {
    text.split_once("://").filter(|(name, _)| !name.contains(':'))
}

/// A leading `http://`, or a near miss such as `http:/`, `http//` or `http:\\`.
fn loose_scheme(text: &str) -> Option<(ProxyScheme, &str)> {
    let (name, tail) = text.split_at(text.find([':', '/', '\\'])?);
    let slashes = tail.strip_prefix(':').unwrap_or(tail);
    let rest = slashes.trim_start_matches(['/', '\\']);
    (rest.len() < slashes.len()).then_some((ProxyScheme::named(name)?, rest))
}

fn check_userinfo(userinfo: &str) -> Result<(), ProxyUrlError> {
    let is_escape =
        |tail: &str| tail.get(..2).is_some_and(|hex| hex.bytes().all(|b| b.is_ascii_hexdigit()));
    if !userinfo.split('%').skip(1).all(is_escape) {
        return Err(ProxyUrlError::RawCharacter('%'));
    }
    if !userinfo.is_ascii() {
        return Err(ProxyUrlError::NotAscii);
    }
    // Some clients accept `\` or `@`, so those two are reported only when nothing worse is there.
    let is_fatal = |c: &char| !c.is_ascii_alphanumeric() && !"-._~!$&'()*+,;=:%\\@".contains(*c);
    let fatal = userinfo.chars().find(is_fatal);
    let raw = fatal.or_else(|| userinfo.chars().find(|c| matches!(c, '\\' | '@')));
    raw.map_or(Ok(()), |raw| Err(ProxyUrlError::RawCharacter(raw)))
}

fn assemble(scheme: ProxyScheme, rest: &str, http_port: u16) -> Result<ProxyUrl, ProxyUrlError> {
    let (userinfo, address) =
        rest.rsplit_once('@').map_or((None, rest), |(userinfo, address)| (Some(userinfo), address));
    let (host, port) = split_port(address.split(['/', '?', '#']).next().unwrap_or_default());
    let host = url::Host::parse(host).map_err(|_| ProxyUrlError::BadHost)?.to_string();
    if !host.chars().all(|c| c.is_ascii_alphanumeric() || "-._:[]".contains(c)) {
        return Err(ProxyUrlError::BadHost);
    }
    let port = match (port, scheme) {
        (Some(port), _) => {
            port.parse().ok().filter(|&port| port != 0).ok_or(ProxyUrlError::BadPort)?
        }
        (None, ProxyScheme::Http) => http_port,
        (None, ProxyScheme::Https) => 443,
        (None, ProxyScheme::Socks5 | ProxyScheme::Socks5h) => 1080,
    };
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let credentials = userinfo.map(|userinfo| {
        let (user, password) = userinfo.split_once(':').unwrap_or((userinfo, ""));
        Credentials { user: decode(user), password: Secret::new(decode(password)) }
    });
    Ok(ProxyUrl { scheme, endpoint: Endpoint::new(&host, port), credentials })
}

impl FromStr for ProxyUrl {
    type Err = ProxyUrlError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse_with_http_port(text, 80)
    }
}

impl fmt::Display for ProxyUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(|_| MASK.to_owned()))
    }
}

crate::text_serde!(ProxyUrl);

#[cfg(test)]
mod tests {
    use proptest::proptest;

    use super::ProxyUrlError::*;
    use super::*;

    #[test]
    fn writes_every_accepted_spelling_in_one_form() {
        for (text, canonical) in [
            ("proxy:8080", "http://proxy:8080"),
            ("HTTP://Proxy.Corp.test:3128/", "http://proxy.corp.test:3128"),
            ("https://proxy", "https://proxy:443"),
            ("socks5h://[::1]", "socks5h://[::1]:1080"),
            ("al:p%40ss:w0rd@proxy:1", "http://al:p%40ss%3Aw0rd@proxy:1"),
        ] {
            assert_eq!(text.parse::<ProxyUrl>().unwrap().expose(), canonical);
        }
    }

    #[test]
    fn names_each_error_and_repairs_what_it_can() {
        for (text, error, repaired) in [
            (" http://p:1", LeadingSpace, Some("http://p:1")),
            ("http://p:1\r", TrailingSpace, Some("http://p:1")),
            ("\"http://p:1\"", Quoted, Some("http://p:1")),
            ("http://http://p:1", GarbledScheme, Some("http://p:1")),
            ("http:/p:1", GarbledScheme, Some("http://p:1")),
            ("http//p:1", GarbledScheme, Some("http://p:1")),
            ("http://al:p#ss@p:1", RawCharacter('#'), Some("http://al:p%23ss@p:1")),
            ("http://al:100%@p:1", RawCharacter('%'), Some("http://al:100%25@p:1")),
            ("http://CORP\\al:x@p:1", RawCharacter('\\'), Some("http://CORP%5Cal:x@p:1")),
            ("http://al:é@p:1", NotAscii, Some("http://al:%C3%A9@p:1")),
            ("htp://p:1", UnknownScheme, None),
            ("http://p:80800", BadPort, None),
            ("http://:8080", BadHost, None),
            ("http://$(id):1", BadHost, None),
        ] {
            assert_eq!(text.parse::<ProxyUrl>(), Err(error), "{text}");
            assert_eq!(
                ProxyUrl::repair(text).ok().map(|url| url.expose()).as_deref(),
                repaired,
                "{text}"
            );
        }
    }

    #[test]
    fn never_prints_the_password() {
        let url: ProxyUrl = "http://al:hunter2@p:1".parse().unwrap();
        assert_eq!(url.to_string(), "http://al:****@p:1");
        assert!(!format!("{url:?}{}", serde_json::json!(url)).contains("hunter2"));
    }

    proptest! {
        #[test]
        fn whatever_it_repairs_it_reads_back(text in "(http|https|socks5)?[:/]{0,3}\\PC{0,8}@?[a-z.:0-9]{0,8}") {
            if let Ok(url) = ProxyUrl::repair(&text) {
                assert_eq!(url.expose().parse(), Ok(url));
            }
        }
    }
}
