//! Whether a proxy may have a sign-in, and whose it gets.

use clearway_core::network::{InterfaceKind, Network};
use clearway_core::proxy::url::ProxyScheme;
use clearway_core::route::attempt::FailureKind;
use clearway_core::secret::Secret;

use super::accounts::{AccountEntry, AccountState};
use super::budget::PasswordId;
use super::confirmed::{ProxyPeer, ProxySource};
use super::permit::Identity;
use super::{Account, Password, ProxyAuth, first_hop, given_id, ntlm};
use crate::auth::scheme::{AuthMethods, Scheme};
use crate::dialer::{DialRequest, Dialer, HopConnection};
use crate::hop_recorder::DialError;

/// The networks that this computer was last seen on.
#[derive(Default)]
pub(crate) struct Location {
    network: Network,
    name: String,
    /// Whether the user has described this network in a profile, or has used it with release 0.1.0.
    is_known: bool,
}

impl Location {
    pub(crate) fn of(network: &Network, is_known: bool) -> Self {
        Self { network: network.clone(), name: network.label(), is_known }
    }
}

impl Dialer {
    /// The password to send by `scheme`, unless this proxy must not have one.
    pub(super) fn identity(
        &self,
        auth: &ProxyAuth,
        scheme: Scheme,
        conn: &HopConnection,
        dial: DialRequest<'_>,
    ) -> Result<Identity, DialError> {
        let (entry, peer) = (self.accounts.of(user_of(auth)), self.peer(conn, dial));
        check(&entry, &peer, auth.methods, scheme)?;
        let (account, password_id) = self.password(auth, scheme, &entry).ok_or_else(|| {
            let fault = FailureKind::SignInRequired { schemes: vec![scheme.name().to_owned()] };
            DialError::new(fault, "the profile has no user; add one, then run `clearway login`")
        })?;
        let check_host = self.accounts.hints().check_host.clone();
        Ok(Identity {
            entry,
            account,
            password_id,
            peer,
            scheme,
            methods: auth.methods,
            check_host,
        })
    }

    pub(super) fn recheck_consent(
        &self,
        identity: &mut Identity,
        conn: &HopConnection,
        dial: DialRequest<'_>,
    ) -> Result<(), DialError> {
        identity.peer = self.peer(conn, DialRequest { source: identity.peer.source, ..dial });
        check(&identity.entry, &identity.peer, identity.methods, identity.scheme)
    }

    /// A ticket is made out to the proxy's name, and is of no use to an impostor. It waits for consent only
    /// where the network chooses that name, and on Windows, whose Negotiate may send NTLM instead.
    pub(super) fn check_ticket(
        &self,
        auth: &ProxyAuth,
        conn: &HopConnection,
        dial: DialRequest<'_>,
    ) -> Result<(), DialError> {
        if !cfg!(windows) && !matches!(dial.source, ProxySource::Wpad { .. }) {
            return Ok(());
        }
        let entry = self.accounts.of(user_of(auth));
        check(&entry, &self.peer(conn, dial), auth.methods, Scheme::Kerberos)
    }

    /// Remembers that a confirmed proxy has offered more than Basic.
    pub(super) fn note_strong(
        &self,
        auth: &ProxyAuth,
        conn: &HopConnection,
        dial: DialRequest<'_>,
    ) {
        let (entry, peer) = (self.accounts.of(user_of(auth)), self.peer(conn, dial));
        let AccountState { confirmed, legacy, .. } = &mut *entry.state();
        let known = confirmed.cached();
        if known.covers(&peer, legacy) && known.is_newly_strong(&peer) {
            confirmed.update(|known| known.note_strong(&peer));
        }
    }

    /// Whether a request with no account may still meet a 407 that it can answer.
    pub(super) fn has_offered_strong(&self, auth: &ProxyAuth, dial: DialRequest<'_>) -> bool {
        let entry = self.accounts.of(user_of(auth));
        let state = entry.state();
        state.confirmed.cached().is_strong(first_hop(dial), &state.legacy)
    }

    /// Windows's sign-on comes first, and shares the budget of the profile's account, which it most likely is.
    fn password(
        &self,
        auth: &ProxyAuth,
        scheme: Scheme,
        entry: &AccountEntry,
    ) -> Option<(Account, PasswordId)> {
        let stored = auth.account.clone().map(|account| {
            let id = match &account.password {
                Password::Given(password) => given_id(password),
                Password::Keychain(_) => PasswordId::Keychain(account.user.clone()),
            };
            (account, id)
        });
        let Some(id) = ntlm::logon().filter(|_| !scheme.is_in_clear()).map(PasswordId::Sspi) else {
            return stored;
        };
        let budget = &mut entry.state().budget;
        if budget.cached().has_earlier_logon(&id) {
            budget.update(|budget| budget.forget_earlier_logons(&id));
        }
        let has_failed = budget.cached().has_failed(&id);
        let sspi_account = Account {
            user: ntlm::SSPI_USER.to_owned(),
            password: Password::Given(Secret::default()),
        };
        let is_unusable = || has_failed || !ntlm::has_sspi_credentials();
        stored.filter(|_| is_unusable()).or(Some((sspi_account, id)))
    }

    fn peer(&self, conn: &HopConnection, dial: DialRequest<'_>) -> ProxyPeer {
        let (own, address) = conn.ends;
        let is_loopback = address.is_loopback();
        // Just after a change of network, a connection may leave from an address that the location lacks.
        let interface = self.location.network.interface_with(own);
        let has_tls = dial.via.proxy().is_some_and(|proxy| proxy.scheme == ProxyScheme::Https);
        let is_on_vpn = interface.is_some_and(|interface| interface.kind == InterfaceKind::Vpn);
        let is_located = interface.is_some() || is_loopback;
        ProxyPeer {
            proxy: first_hop(dial).clone(),
            source: dial.source,
            address,
            network: is_located.then(|| self.location.name.clone()),
            is_protected: is_loopback || has_tls || is_on_vpn,
            is_on_known_network: is_on_vpn || is_located && self.location.is_known,
        }
    }
}

fn user_of(auth: &ProxyAuth) -> Option<&str> {
    auth.account.as_ref().map(|account| account.user.as_str())
}

/// Reads the file again before it says no, since another process may just have confirmed the proxy.
fn check(
    entry: &AccountEntry,
    peer: &ProxyPeer,
    methods: AuthMethods,
    scheme: Scheme,
) -> Result<(), DialError> {
    let state = &mut *entry.state();
    check_consent(state, peer, methods, scheme).or_else(|_| {
        state.confirmed.reload();
        check_consent(state, peer, methods, scheme)
    })
}

fn check_consent(
    state: &AccountState,
    peer: &ProxyPeer,
    methods: AuthMethods,
    scheme: Scheme,
) -> Result<(), DialError> {
    let (confirmed, legacy) = (state.confirmed.cached(), &state.legacy);
    let unconfirmed = |why: &str| {
        let advice = "if it is your company's, allow it with `clearway confirm-proxy`";
        Err(DialError::new(FailureKind::ProxyUnconfirmed, format!("{why}; {advice}")))
    };
    if !confirmed.covers(peer, legacy) {
        return unconfirmed("you have not confirmed this proxy, so it gets no sign-in");
    }
    if !scheme.is_in_clear() {
        return Ok(());
    }
    if methods == (AuthMethods::KerberosOrPassword { allow_basic: false })
        && confirmed.is_downgrade(peer, legacy)
    {
        return Err(DialError::new(
            FailureKind::SignInRequired { schemes: vec![scheme.name().to_owned()] },
            "it wants the password in clear, although your account has been offered NTLM or Negotiate; \
             if that is right, set allow_basic = true in the profile",
        ));
    }
    if confirmed.is_familiar(peer) {
        return Ok(());
    }
    let address = peer.address;
    unconfirmed(&format!(
        "on this new network it has a new address, {address}, and wants the password in clear"
    ))
}
