//! Chooses an authentication scheme.

/// A proxy authentication scheme.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scheme {
    /// Negotiate, with the user's ticket.
    Kerberos,
    Ntlm,
    /// What Windows does where it has no ticket for a proxy that offers only Negotiate.
    NtlmInNegotiate,
    Basic,
    Socks,
}

/// The credentials that a client has and may use.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum AuthMethods {
    /// A password in a proxy's URL, which ordinary clients send by Basic alone.
    BasicOnly,
    /// A Kerberos ticket, and no password.
    Kerberos,
    /// The Windows login, which can answer NTLM too.
    Sspi,
    /// `allow_basic` lets the password go in clear text to a proxy that has offered NTLM or Negotiate.
    KerberosOrPassword { allow_basic: bool },
}

impl Scheme {
    /// Its name in a header.
    pub fn name(self) -> &'static str {
        match self {
            Self::Kerberos | Self::NtlmInNegotiate => "Negotiate",
            Self::Ntlm => "NTLM",
            Self::Basic => "Basic",
            Self::Socks => "SOCKS5",
        }
    }

    /// Whether a wrong one counts towards locking the account.
    pub fn uses_password(self) -> bool {
        self != Self::Kerberos
    }

    /// Whether the proxy gets the password itself.
    pub fn is_in_clear(self) -> bool {
        matches!(self, Self::Basic | Self::Socks)
    }

    /// Whether the proxy then authenticates the connection, so that later requests on it need nothing.
    pub fn binds_connection(self) -> bool {
        self != Self::Basic
    }
}

/// Whether a 407 offers something that keeps the password off the wire.
pub fn offers_strong(offered: &[&str]) -> bool {
    [Scheme::Kerberos, Scheme::Ntlm].into_iter().any(|scheme| is_offered(scheme, offered))
}

/// The schemes to try, best first, with at most one that uses the password.
pub fn choose(offered: &[&str], methods: AuthMethods) -> Vec<Scheme> {
    let (ticket, by_password): (bool, &[Scheme]) = match methods {
        AuthMethods::BasicOnly => (false, &[Scheme::Basic]),
        AuthMethods::Kerberos => (true, &[]),
        AuthMethods::Sspi => (true, &[Scheme::Ntlm, Scheme::NtlmInNegotiate]),
        AuthMethods::KerberosOrPassword { allow_basic: true } => {
            (true, &[Scheme::Ntlm, Scheme::Basic, Scheme::NtlmInNegotiate])
        }
        AuthMethods::KerberosOrPassword { .. } if offers_strong(offered) => {
            (true, &[Scheme::Ntlm, Scheme::NtlmInNegotiate])
        }
        AuthMethods::KerberosOrPassword { .. } => (true, &[Scheme::Basic]),
    };
    let offered = |scheme: &Scheme| is_offered(*scheme, offered);
    let by_ticket = ticket.then_some(Scheme::Kerberos).filter(offered);
    by_ticket.into_iter().chain(by_password.iter().copied().find(offered)).collect()
}

fn is_offered(scheme: Scheme, offered: &[&str]) -> bool {
    offered.iter().any(|name| name.eq_ignore_ascii_case(scheme.name()))
}

#[cfg(test)]
mod tests {
    use super::Scheme::*;
    use super::*;

    #[test]
    fn basic_never_replaces_a_stronger_scheme_unasked() {
        let [careful, allowed] =
            [false, true].map(|allow_basic| AuthMethods::KerberosOrPassword { allow_basic });
        assert_eq!(choose(&["Basic", "ntlm", "Negotiate"], careful), [Kerberos, Ntlm]);
        assert_eq!(choose(&["Basic", "Negotiate"], careful), [Kerberos, NtlmInNegotiate]);
        assert_eq!(choose(&["Basic", "Negotiate"], allowed), [Kerberos, Basic]);
        assert_eq!(choose(&["Basic"], careful), [Basic]);
    }

    #[test]
    fn a_client_uses_only_what_it_has() {
        assert_eq!(choose(&["NTLM", "Negotiate"], AuthMethods::BasicOnly), []);
        assert_eq!(choose(&["Basic", "NTLM", "Negotiate"], AuthMethods::Kerberos), [Kerberos]);
    }
}
