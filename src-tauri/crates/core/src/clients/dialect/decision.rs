//! What a client does with a request, and why.

use super::address::UrlQuirk;
use super::lookup::Variable;
use crate::proxy::{ProxyChoice, ProxyUrl, ProxyUrlError};

/// What a client does, and what decided it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Evaluation<'a> {
    /// Direct: no variable that it reads names a proxy.
    Unset,
    /// Direct: it reads the variables only when a switch is set.
    NotSwitchedOn,
    /// Direct: this variable is empty, which it treats as "no proxy" and not as unset.
    Emptied(Variable<'a>),
    /// Direct: this variable tells it that it runs under CGI.
    OffUnderCgi(Variable<'a>),
    /// Direct, by its own rule.
    Loopback,
    /// Direct, by this entry of that list.
    Bypassed(Variable<'a>, &'a str),
    /// Direct: it silently drops the value.
    Dropped(Variable<'a>, UrlQuirk),
    /// It uses this proxy. The error stands for an address that the client accepts and Clearway cannot dial.
    Proxy(Variable<'a>, Result<ProxyUrl, ProxyUrlError>),
    /// It fails because of the value.
    Unusable(Variable<'a>, UrlQuirk),
    /// It fails, since this proxy variable may have come from a request's header.
    RefusedUnderCgi(Variable<'a>),
    /// It fails because of this entry of that list.
    FatalEntry(Variable<'a>, &'a str),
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
        error: ProxyUrlError,
    },
    Proxy {
        variable: &'static str,
        proxy: ProxyUrl,
    },
    /// It fails before it reaches anything.
    Error {
        variable: &'static str,
        error: ProxyUrlError,
    },
}

impl From<Evaluation<'_>> for Decision {
    fn from(ruling: Evaluation<'_>) -> Self {
        let fails = |variable: Variable, error| Self::Error { variable: variable.read_as, error };
        match ruling {
            Evaluation::Unset
            | Evaluation::NotSwitchedOn
            | Evaluation::Emptied(_)
            | Evaluation::OffUnderCgi(_) => Self::Unset,
            Evaluation::Loopback => Self::Bypassed { variable: None },
            Evaluation::Bypassed(list, _) => Self::Bypassed { variable: Some(list.read_as) },
            Evaluation::Dropped(variable, quirk) => {
                Self::Ignored { variable: variable.read_as, error: quirk.error() }
            }
            Evaluation::Proxy(variable, Ok(proxy)) => {
                Self::Proxy { variable: variable.read_as, proxy }
            }
            Evaluation::Proxy(variable, Err(error)) => fails(variable, error),
            Evaluation::Unusable(variable, quirk) => fails(variable, quirk.error()),
            Evaluation::RefusedUnderCgi(variable) => fails(variable, ProxyUrlError::UnderCgi),
            Evaluation::FatalEntry(list, _) => fails(list, ProxyUrlError::BadHost),
        }
    }
}

impl Decision {
    /// `None` if the client gives up before it dials.
    pub fn via(&self) -> Option<ProxyChoice> {
        match self {
            Self::Unset | Self::Bypassed { .. } | Self::Ignored { .. } => Some(ProxyChoice::Direct),
            Self::Proxy { proxy, .. } => Some(ProxyChoice::Proxy(proxy.clone())),
            Self::Error { .. } => None,
        }
    }
}
