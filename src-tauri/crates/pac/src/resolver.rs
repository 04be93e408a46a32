//! Keeps one network's PAC script loaded, and remembers its answers for a while.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use clearway_core::backoff::retry_delay;
use clearway_core::network::Network;
use clearway_core::problem::Problem;
use clearway_core::proxy::endpoint::Endpoint;
use clearway_core::proxy::upstream::{PacSource, ProxyChoice, Upstream};
use clearway_dial::{ProxySource, ScriptId};
use clearway_os::network::source_address;
use tokio::sync::{Notify, OnceCell, watch};
use tokio::time::{Instant, sleep};
use url::Url;

use crate::syntax::{is_expected, my_address, parse_entry, proxies_in, wpad_addresses};
use crate::{PacError, PacFile, Script, fetch};

/// Short, since a script may go by the time of day or by DNS.
const RESULT_TTL: Duration = Duration::from_secs(30);
const MAX_RESULTS: usize = 2048;

/// The last script that loaded, with where it came from. It outlasts a change of network.
pub type LastGoodScript = Arc<Mutex<Option<(PacSource, String, Option<IpAddr>)>>>;

pub struct PacResolver {
    source: PacSource,
    /// `None` until the first fetch has ended.
    loaded: watch::Receiver<Option<LoadResult>>,
    /// The last failure, and the host that it was for.
    failure: Mutex<Option<(String, PacError)>>,
    /// The script that last named each proxy. It may no longer be the one that is loaded.
    named_by: Mutex<HashMap<Endpoint, ScriptId>>,
    changed: Arc<Notify>,
}

/// What the user has to know about a PAC file.
#[derive(Debug, Default)]
pub struct PacStatus {
    /// What happens because the file is not in use, such as `out of reach, so going direct`.
    pub detour: Option<String>,
    pub problems: Vec<Problem>,
}

/// What a PAC file names on one network.
pub struct NamedProxies {
    pub script: ScriptId,
    pub proxies: BTreeSet<Endpoint>,
}

/// Callers that ask for one URL at the same time share one run of the script.
type CachedResult = Arc<OnceCell<Result<Vec<ProxyChoice>, PacError>>>;

struct LoadResult {
    /// With none, connections go direct.
    script: Option<Arc<CachedScript>>,
    error: Option<PacError>,
    /// Whether the file ought to be in reach here.
    expected: bool,
}

/// A script, and its recent answers.
struct CachedScript {
    script: Script,
    id: ScriptId,
    results: Mutex<HashMap<Url, (Instant, CachedResult)>>,
}

struct Loader {
    source: PacSource,
    network: Network,
    expected: bool,
    last_good: LastGoodScript,
}

impl PacResolver {
    pub fn start(
        source: PacSource,
        network: &Network,
        is_at_work: bool,
        last_good: &LastGoodScript,
        changed: &Arc<Notify>,
    ) -> Self {
        let expected = match &source {
            PacSource::At(address) => Url::parse(address)
                .ok()
                .as_ref()
                .and_then(Url::host_str)
                .is_none_or(|host| is_at_work || is_expected(network, host)),
            PacSource::Script(_) => true,
            PacSource::Discover | PacSource::Discovered(_) => false,
        };
        let (network, last_good) = (network.clone(), last_good.clone());
        let loader = Loader { source: source.clone(), network, expected, last_good };
        let (publish, loaded) = watch::channel(None);
        tokio::spawn(loader.run(publish, changed.clone()));
        let (failure, named_by) = Default::default();
        Self { source, loaded, failure, named_by, changed: changed.clone() }
    }

    pub async fn resolve(&self, url: Url) -> Result<Vec<ProxyChoice>, PacError> {
        let mut loaded = self.loaded.clone();
        let loaded = loaded.wait_for(Option::is_some).await.ok();
        let Some(script) = loaded.and_then(|loaded| loaded.as_ref()?.script.clone()) else {
            return Ok(vec![ProxyChoice::Direct]);
        };
        let ask = || async {
            let choices = script.script.find_proxy(&url).await.and_then(|entries| {
                let choices: Vec<_> =
                    entries.iter().filter_map(|entry| parse_entry(entry)).collect();
                let unusable = || PacError::Script(format!("it answers `{}`", entries.join("; ")));
                Some(choices).filter(|choices| !choices.is_empty()).ok_or_else(unusable)
            });
            self.note_proxies(choices.as_deref().unwrap_or_default(), script.id);
            self.note(url.host_str().unwrap_or_default(), choices.as_ref().err());
            choices
        };
        script.result_for(&url).get_or_init(ask).await.clone()
    }

    pub fn status(&self) -> PacStatus {
        let name = Upstream::Pac(self.source.clone());
        let mut state = PacStatus::default();
        if let Some(LoadResult { script, error: Some(error), expected }) = &*self.loaded.borrow() {
            let outcome =
                if script.is_some() { "its last good script is in use" } else { "going direct" };
            let is_absent =
                matches!(error, PacError::Unreachable(_)) || self.source.is_discovered();
            if *expected || !is_absent || matches!(error, PacError::Script(_) | PacError::TimedOut)
            {
                state.problems.push(Problem::new(format!("{name}: {error}; {outcome}")));
            }
            let trouble = if is_absent { "out of reach" } else { "unusable" };
            state.detour = Some(format!("{trouble}, so {outcome}"));
        }
        let failure = lock(&self.failure).clone();
        state.problems.extend(
            failure.map(|(host, error)| Problem::new(format!("{name}, for {host}: {error}"))),
        );
        state
    }

    pub fn source_of(&self, proxy: &Endpoint) -> ProxySource {
        let script = lock(&self.named_by).get(proxy).copied().unwrap_or_else(|| ScriptId::of(""));
        if self.source.is_discovered() {
            return ProxySource::Wpad { script };
        }
        ProxySource::Pac { script }
    }

    fn note_proxies(&self, choices: &[ProxyChoice], script: ScriptId) {
        let mut named_by = lock(&self.named_by);
        if named_by.len() >= MAX_RESULTS {
            named_by.clear();
        }
        named_by
            .extend(choices.iter().filter_map(|via| Some((via.proxy()?.endpoint.clone(), script))));
    }

    /// A failure stays on show until the script answers for that host.
    fn note(&self, host: &str, error: Option<&PacError>) {
        let mut failure = lock(&self.failure);
        if error.is_some() || failure.as_ref().is_some_and(|(failed, _)| failed == host) {
            *failure = error.map(|error| (host.to_owned(), error.clone()));
            self.changed.notify_one();
        }
    }
}

impl CachedScript {
    fn result_for(&self, url: &Url) -> CachedResult {
        let mut results = lock(&self.results);
        if let Some((_, answer)) = results.get(url).filter(|(at, _)| at.elapsed() < RESULT_TTL) {
            return answer.clone();
        }
        if results.len() >= MAX_RESULTS {
            results.clear();
        }
        results
            .entry(url.clone())
            .insert_entry((Instant::now(), CachedResult::default()))
            .get()
            .1
            .clone()
    }
}

impl Loader {
    /// Fetches again and again, sooner while that fails, until nobody can use the script any more.
    async fn run(self, publish: watch::Sender<Option<LoadResult>>, changed: Arc<Notify>) {
        // Where the file ought to be the same as before, nobody waits for a slow server.
        if let Some(script) = self.last_good_script().await {
            publish.send_replace(Some(LoadResult {
                script: Some(script),
                error: None,
                expected: true,
            }));
        }
        let mut failures = 0;
        loop {
            let loaded = self.load().await;
            failures = if loaded.error.is_some() { failures + 1 } else { 0 };
            let outline = |loaded: &LoadResult| (loaded.script.is_some(), loaded.error.clone());
            let now = outline(&loaded);
            if publish.send_replace(Some(loaded)).is_none_or(|before| outline(&before) != now) {
                changed.notify_one();
            }
            tokio::select! {
                () = sleep(retry_delay(failures)) => {}
                () = publish.closed() => return,
            }
        }
    }

    async fn load(&self) -> LoadResult {
        let expected = self.expected;
        match self.fetch_script().await {
            Ok(script) => LoadResult { script: Some(script), error: None, expected },
            Err(error) => {
                LoadResult { script: self.last_good_script().await, error: Some(error), expected }
            }
        }
    }

    async fn last_good_script(&self) -> Option<Arc<CachedScript>> {
        let last_good_script = lock(&self.last_good).clone();
        let (_, text, server) =
            last_good_script.filter(|(source, ..)| self.expected && *source == self.source)?;
        self.compile(text, server).await.ok()
    }

    async fn fetch_script(&self) -> Result<Arc<CachedScript>, PacError> {
        let PacFile { text, server } = fetch_from(&self.source, &self.network).await?;
        let script = self.compile(text.clone(), server).await?;
        *lock(&self.last_good) = Some((self.source.clone(), text, server));
        Ok(script)
    }

    async fn compile(
        &self,
        text: String,
        server: Option<IpAddr>,
    ) -> Result<Arc<CachedScript>, PacError> {
        let id = ScriptId::of(&text);
        let script = load(text, server, &self.network).await?;
        Ok(Arc::new(CachedScript { script, id, results: Mutex::default() }))
    }
}

/// The proxies that a PAC file spells out, and those that it gives for `urls`.
pub async fn named_proxies(
    source: &PacSource,
    network: &Network,
    urls: &[Url],
) -> Result<NamedProxies, PacError> {
    let PacFile { text, server } = fetch_from(source, network).await?;
    let mut named = NamedProxies { script: ScriptId::of(&text), proxies: proxies_in(&text) };
    let script = load(text, server, network).await?;
    for url in urls {
        let entries = script.find_proxy(url).await.unwrap_or_default();
        named.proxies.extend(
            entries.iter().filter_map(|one| Some(parse_entry(one)?.proxy()?.endpoint.clone())),
        );
    }
    Ok(named)
}

async fn fetch_from(source: &PacSource, network: &Network) -> Result<PacFile, PacError> {
    let addresses = match source {
        PacSource::Script(text) => return Ok(PacFile { text: text.clone(), server: None }),
        PacSource::At(address) | PacSource::Discovered(address) => vec![address.clone()],
        PacSource::Discover => wpad_addresses(network),
    };
    let mut found = Err(PacError::Unreachable("this network has no domain".to_owned()));
    for address in addresses {
        if found.is_err() {
            found = fetch(&address).await;
        }
    }
    found
}

async fn load(text: String, server: Option<IpAddr>, network: &Network) -> Result<Script, PacError> {
    let to_pac = server.and_then(|server| Some((server, source_address(server)?)));
    Script::load(text, my_address(network, to_pac)).await
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
