//! Whether a proxy may have a sign-in, and whose it gets.

use clearway_core::network::{InterfaceKind, Network};
use clearway_core::proxy::url::ProxyScheme;
use clearway_core::route::attempt::FailureKind;
use clearway_core::secret::Secret;

use super::accounts::{AccountEntry, AccountState};
use super::budget::PasswordId;
use super::confirmed::{Contact, ProxySource};
use super::permit::Signer;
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
    pub(super) fn signer(
        &self,
        auth: &ProxyAuth,
        scheme: Scheme,
        link: &HopConnection,
        trip: DialRequest<'_>,
    ) -> Result<Signer, DialError> {
        let (entry, contact) = (self.accounts.of(user_of(auth)), self.contact(link, trip));
        check(&entry, &contact, auth.methods, scheme)?;
        let (account, password_id) = self.password(auth, scheme, &entry).ok_or_else(|| {
            let fault = FailureKind::SignInRequired { schemes: vec![scheme.name().to_owned()] };
            DialError::new(fault, "the profile has no user; add one, then run `clearway login`")
        })?;
        let check_host = self.accounts.hints().check_host.clone();
        Ok(Signer {
            entry,
            account,
            password_id,
            contact,
            scheme,
            methods: auth.methods,
            check_host,
        })
    }

    pub(super) fn recheck_consent(
        &self,
        signer: &mut Signer,
        link: &HopConnection,
        trip: DialRequest<'_>,
    ) -> Result<(), DialError> {
        signer.contact = self.contact(link, DialRequest { source: signer.contact.source, ..trip });
        check(&signer.entry, &signer.contact, signer.methods, signer.scheme)
    }

    /// A ticket is made out to the proxy's name, and is of no use to an impostor. It waits for consent only
    /// where the network chooses that name, and on Windows, whose Negotiate may send NTLM instead.
    pub(super) fn check_ticket(
        &self,
        auth: &ProxyAuth,
        link: &HopConnection,
        trip: DialRequest<'_>,
    ) -> Result<(), DialError> {
        if !cfg!(windows) && !matches!(trip.source, ProxySource::Wpad { .. }) {
            return Ok(());
        }
        let entry = self.accounts.of(user_of(auth));
        check(&entry, &self.contact(link, trip), auth.methods, Scheme::Kerberos)
    }

    /// Remembers that a confirmed proxy has offered more than Basic.
    pub(super) fn note_strong(
        &self,
        auth: &ProxyAuth,
        link: &HopConnection,
        trip: DialRequest<'_>,
    ) {
        let (entry, contact) = (self.accounts.of(user_of(auth)), self.contact(link, trip));
        let AccountState { confirmed, released, .. } = &mut *entry.state();
        let known = confirmed.cached();
        if known.covers(&contact, released) && known.is_newly_strong(&contact) {
            confirmed.update(|known| known.note_strong(&contact));
        }
    }

    /// Whether a request with no account may still meet a 407 that it can answer.
    pub(super) fn has_offered_strong(&self, auth: &ProxyAuth, trip: DialRequest<'_>) -> bool {
        let entry = self.accounts.of(user_of(auth));
        let state = entry.state();
        state.confirmed.cached().is_strong(first_hop(trip), &state.released)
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
        let Some(id) = ntlm::logon().filter(|_| !scheme.is_in_clear()).map(PasswordId::SignOn)
        else {
            return stored;
        };
        let budget = &mut entry.state().budget;
        if budget.cached().has_earlier_logon(&id) {
            budget.update(|budget| budget.forget_earlier_logons(&id));
        }
        let has_failed = budget.cached().has_failed(&id);
        let sign_on = Account {
            user: ntlm::SIGN_ON.to_owned(),
            password: Password::Given(Secret::default()),
        };
        let is_unusable = || has_failed || !ntlm::can_sign_on();
        stored.filter(|_| is_unusable()).or(Some((sign_on, id)))
    }

    fn contact(&self, link: &HopConnection, trip: DialRequest<'_>) -> Contact {
        let (own, address) = link.ends;
        let is_loopback = address.is_loopback();
        // Just after a change of network, a connection may leave from an address that the location lacks.
        let interface = self.location.network.interface_with(own);
        let has_tls = trip.way.proxy().is_some_and(|proxy| proxy.scheme == ProxyScheme::Https);
        let is_on_vpn = interface.is_some_and(|interface| interface.kind == InterfaceKind::Vpn);
        let is_located = interface.is_some() || is_loopback;
        Contact {
            proxy: first_hop(trip).clone(),
            source: trip.source,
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
    contact: &Contact,
    methods: AuthMethods,
    scheme: Scheme,
) -> Result<(), DialError> {
    let state = &mut *entry.state();
    judge(state, contact, methods, scheme).or_else(|_| {
        state.confirmed.reload();
        judge(state, contact, methods, scheme)
    })
}

fn judge(
    state: &AccountState,
    contact: &Contact,
    methods: AuthMethods,
    scheme: Scheme,
) -> Result<(), DialError> {
    let (confirmed, released) = (state.confirmed.cached(), &state.released);
    let ask = |why: &str| {
        let advice = "if it is your company's, allow it with `clearway confirm-proxy`";
        Err(DialError::new(FailureKind::ProxyUnconfirmed, format!("{why}; {advice}")))
    };
    if !confirmed.covers(contact, released) {
        return ask("you have not confirmed this proxy, so it gets no sign-in");
    }
    if !scheme.is_in_clear() {
        return Ok(());
    }
    if methods == (AuthMethods::KerberosOrPassword { allow_basic: false })
        && confirmed.is_downgrade(contact, released)
    {
        return Err(DialError::new(
            FailureKind::SignInRequired { schemes: vec![scheme.name().to_owned()] },
            "it wants the password in clear, although your account has been offered NTLM or Negotiate; \
             if that is right, set allow_basic = true in the profile",
        ));
    }
    if confirmed.is_familiar(contact) {
        return Ok(());
    }
    let address = contact.address;
    ask(&format!(
        "on this new network it has a new address, {address}, and wants the password in clear"
    ))
}
