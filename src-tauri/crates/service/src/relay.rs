//! What the relay is told, and what it tells.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clearway_core::problem::Problem;
use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::url::ProxyUrl;
use clearway_dial::auth::scheme::AuthMethods;
use clearway_dial::roots::certificates_in;
use clearway_dial::{Account, Password, ProxyAuth, Trust};
use clearway_os::paths::Paths;
use clearway_os::trust::{self, TlsClient};
use clearway_os::{keychain, network};
use clearway_pac::syntax::my_address;
use clearway_pac::{PacError, Script, fetch};
use clearway_relay::Policy;
use url::Url;

use crate::api::Request;
use crate::api::view::RelayState;
use crate::{App, Client, Error, Snapshot};

/// A status does not wait longer for a busy engine.
const STATE_TIMEOUT: Duration = Duration::from_millis(150);

/// Holds the engine's process id while the relay listens. Shells use the relay only while that lives.
pub(crate) fn pid_file(paths: &Paths) -> PathBuf {
    paths.state.join("relay.pid")
}

impl App {
    /// What a PAC file answers for a URL. `address` is the file's path or URL.
    pub async fn ask_pac(
        &self,
        address: &str,
        url: &Url,
        my_ip: Option<std::net::IpAddr>,
    ) -> Result<Vec<String>, Error> {
        let asking = async {
            let fetched = fetch(address).await?;
            let to_pac = fetched.server.and_then(|at| Some((at, network::source_address(at)?)));
            let own = my_address(&network::snapshot().await, to_pac);
            Script::load(fetched.text, my_ip.unwrap_or(own)).await?.find_proxy(url).await
        };
        asking.await.map_err(|cause: PacError| Error::Pac { address: address.to_owned(), cause })
    }

    pub(crate) async fn relay_state(&self, snapshot: &Snapshot) -> RelayState {
        if !snapshot.settings().relay.enabled {
            return RelayState::default();
        }
        let client = Client::new(&self.paths);
        let state = tokio::time::timeout(STATE_TIMEOUT, client.call(&Request::Relay)).await;
        state.ok().and_then(Result::ok).unwrap_or_default()
    }
}

impl Snapshot {
    pub(crate) fn policy(&self) -> Policy {
        let (vars, roots) = (self.vars.clone(), self.memory().roots.iter());
        let trusted: Vec<_> = roots.flat_map(|root| certificates_in(root.pem.as_bytes())).collect();
        Policy {
            upstream: self.effective.upstream.clone(),
            bypass: self.effective.bypass.clone(),
            auth: self.login(self.kept_account()),
            auth_by_proxy: self.logins_in_urls(),
            confirmed: self.written_proxies(),
            network: self.network.clone(),
            is_at_work: self.choice.is_by_rule,
            seen_networks: self.memory().places.clone(),
            trust: Arc::new(move || {
                Trust::of([trust::roots(TlsClient::Go, &vars), trusted.clone()].concat())
            }),
        }
    }

    /// Whether the relay may go on as it was under `other`.
    pub(crate) fn has_the_policy_of(&self, other: &Self) -> bool {
        (&self.choice, &self.effective, &self.network)
            == (&other.choice, &other.effective, &other.network)
            && self.memory().confirmed == other.memory().confirmed
            && (&self.rejected, self.known_proxies()) == (&other.rejected, other.known_proxies())
    }

    fn kept_account(&self) -> Option<Account> {
        let user = self.choice.profile.user.clone()?;
        Some(Account { password: in_keychain(user.clone()), user })
    }

    /// Without a user in the profile, each proxy gets the one that this computer has in its URL.
    fn logins_in_urls(&self) -> BTreeMap<Endpoint, ProxyAuth> {
        let known = self.known_proxies().into_iter().filter(|_| self.choice.profile.user.is_none());
        let login = |url: ProxyUrl| {
            Some((url.endpoint, self.login(ProxyAuth::from_url(&url.credentials?).account)))
        };
        // The last one stays, and the first is the best source's.
        known.rev().filter_map(login).collect()
    }

    fn login(&self, account: Option<Account>) -> ProxyAuth {
        let by_password =
            AuthMethods::KerberosOrPassword { allow_basic: self.choice.profile.allow_basic };
        let without = if cfg!(windows) { AuthMethods::Sspi } else { AuthMethods::Kerberos };
        ProxyAuth { methods: if account.is_some() { by_password } else { without }, account }
    }
}

fn in_keychain(user: String) -> Password {
    Password::Keychain(Arc::new(move || {
        let user = user.clone();
        Box::pin(async move {
            let password = keychain::get(&user).await.map_err(Problem::new)?;
            password.ok_or(Problem::new(format!(
                "the keychain has no password for {user}; run `clearway login`"
            )))
        })
    }))
}
