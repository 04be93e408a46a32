//! The edits of one variable that may put a client on the wanted route.

use super::WantedRoute;
use crate::clients::dialect::{Destination, Dialect, Evaluation, NODE_SWITCH, java};
use crate::proxy::split_bypass_list;
use crate::proxy::{
    HTTP_PROXY, HTTPS_PROXY, NO_PROXY, ProxyScheme, ProxyUrl, Vars, names_a_pac_file,
};
use crate::redact::mask_text;
use crate::unique;

/// An edit of one variable that the search may pick.
#[derive(Clone)]
pub(super) struct CandidateEdit {
    pub(super) variable: String,
    kind: Kind,
}

#[derive(Clone)]
enum Kind {
    Unset,
    SetProxy(ProxyUrl),
    SwitchOn,
    AddEntry(String),
    /// Also leaves commas as the only separator.
    RemoveEntries(Vec<String>),
    AddOptions(String),
}

/// Less invasive edits come first, so that they win a tie.
pub(super) fn candidates(vars: &Vars, to: &Destination, wanted: WantedRoute) -> Vec<CandidateEdit> {
    let mut all = Vec::new();
    let mut offer =
        |variable: &str, kind| all.push(CandidateEdit { variable: variable.to_owned(), kind });
    // Anything beside a lone `*` would stop curl and Python from honouring it.
    let bypasses_all = vars.bypass_lists().any(|(_, list)| list == "*");
    let proxy = proxy_for(vars, to);
    match (wanted, &proxy) {
        (WantedRoute::Direct, _) if bypasses_all => {}
        (WantedRoute::Direct, _) => {
            for name in NO_PROXY {
                offer(name, Kind::AddEntry(to.endpoint.host.clone()));
            }
        }
        (WantedRoute::Proxy, Some(proxy)) => {
            let names = if to.is_https { HTTPS_PROXY } else { HTTP_PROXY };
            // BusyBox reads http_proxy for every URL.
            for name in names.into_iter().chain([HTTP_PROXY[0]]) {
                let own = vars.get(name).and_then(usable);
                offer(name, Kind::SetProxy(own.unwrap_or_else(|| proxy.clone())));
            }
            offer(NODE_SWITCH, Kind::SwitchOn);
        }
        (WantedRoute::Proxy, None) => {}
    }
    let is_harmful = |entry: &&str| {
        Dialect::ALL.into_iter().any(|client| {
            client.fatal_entry(entry).is_some()
                || wanted == WantedRoute::Proxy && client.entry_for(entry, to).is_some()
        })
    };
    let entries = vars.bypass_lists().flat_map(|(_, list)| split_bypass_list(list));
    let harmful = unique(entries.filter(is_harmful).map(str::to_owned));
    let lists = vars.bypass_lists().map(|(name, _)| name).chain(NO_PROXY);
    for name in unique(lists) {
        offer(name, Kind::RemoveEntries(Vec::new()));
        offer(name, Kind::RemoveEntries(harmful.clone()));
    }
    for (name, value) in vars.proxies() {
        if let Some(repaired) = usable(value).filter(|proxy| proxy.expose() != value) {
            offer(name, Kind::SetProxy(repaired));
        }
        let may_unset =
            bypasses_all || name.eq_ignore_ascii_case("all_proxy") && usable(value).is_none();
        if may_unset {
            offer(name, Kind::Unset);
        }
    }
    for (name, value) in vars.iter() {
        if value.is_empty() || matches!(name, "REQUEST_METHOD" | "GATEWAY_INTERFACE") {
            offer(name, Kind::Unset);
        }
    }
    if let Some(options) = java_options(vars, to, wanted, proxy) {
        let in_use = java::OPTIONS.into_iter().rev().find(|name| vars.get(name).is_some());
        offer(in_use.unwrap_or(java::OPTIONS[0]), Kind::AddOptions(options));
    }
    all
}

/// The proxy that the variables mean for this destination.
fn proxy_for(vars: &Vars, to: &Destination) -> Option<ProxyUrl> {
    let own = format!("{}_proxy", to.scheme());
    let for_scheme = vars.proxies().filter(|(name, _)| name.eq_ignore_ascii_case(&own));
    let any = || vars.proxies().find_map(|(_, value)| repaired(value));
    let from_java = || match Dialect::Java.evaluate(vars, to) {
        Evaluation::Proxy(_, proxy) => proxy.ok(),
        _ => None,
    };
    let mut values = for_scheme.chain(vars.proxies()).map(|(_, value)| value);
    values.find_map(usable).or_else(any).or_else(from_java)
}

/// What a value was meant to be, if that is a proxy of the kind that all clients speak.
fn usable(value: &str) -> Option<ProxyUrl> {
    repaired(value).filter(|proxy| proxy.scheme.is_http())
}

fn repaired(value: &str) -> Option<ProxyUrl> {
    ProxyUrl::repair(value).ok().filter(|_| !names_a_pac_file(value))
}

fn java_options(
    vars: &Vars,
    to: &Destination,
    wanted: WantedRoute,
    proxy: Option<ProxyUrl>,
) -> Option<String> {
    let list = java::property(vars, java::NON_PROXY_HOSTS).map_or("", |(_, list)| list);
    let entries = list.split('|').filter(|entry| !entry.is_empty());
    let with = |entries: Vec<&str>| format!("-D{}={}", java::NON_PROXY_HOSTS, entries.join("|"));
    match (wanted, Dialect::Java.evaluate(vars, to)) {
        (WantedRoute::Direct, Evaluation::Proxy(..)) => {
            Some(with(entries.chain([to.url_host().as_str()]).collect()))
        }
        (WantedRoute::Proxy, Evaluation::Bypassed(_, own)) => {
            Some(with(entries.filter(|&entry| entry != own).collect()))
        }
        (WantedRoute::Proxy, Evaluation::Unset) => {
            let at = proxy.filter(|proxy| proxy.scheme == ProxyScheme::Http)?.endpoint;
            let scheme = to.scheme();
            Some(format!("-D{scheme}.proxyHost={} -D{scheme}.proxyPort={}", at.host, at.port))
        }
        _ => None,
    }
}

impl CandidateEdit {
    /// Makes the edit, and says what it was.
    pub(super) fn apply(&self, vars: &mut Vars) -> String {
        let name = self.variable.as_str();
        let old = vars.get(name).unwrap_or_default();
        let (value, done) = match &self.kind {
            Kind::Unset => (String::new(), "unset it".to_owned()),
            Kind::SwitchOn => ("1".to_owned(), "set it to 1".to_owned()),
            Kind::SetProxy(proxy) => (proxy.expose(), format!("set it to {proxy}")),
            Kind::AddOptions(options) => {
                (format!("{old} {options}").trim_start().to_owned(), format!("add {options}"))
            }
            Kind::AddEntry(entry) if !old.is_empty() => {
                (with_entry(old, entry), format!("add {entry}"))
            }
            // A new list would hide the one in the other letter case.
            Kind::AddEntry(entry) => match vars.bypass_lists().next() {
                Some((other, list)) if split_bypass_list(list).any(|own| own == entry) => {
                    (list.to_owned(), format!("set it to the value of {other}"))
                }
                Some((other, list)) => (
                    with_entry(list, entry),
                    format!("set it to the value of {other}, and add {entry}"),
                ),
                None => (entry.clone(), format!("set it to {entry}")),
            },
            Kind::RemoveEntries(gone) => {
                let (gone, kept): (Vec<_>, Vec<_>) = split_bypass_list(old)
                    .map(str::to_owned)
                    .partition(|entry| gone.contains(entry));
                let done = match gone[..] {
                    [] => "separate its entries with commas only".to_owned(),
                    _ => format!("remove {}", mask_text(&gone.join(", "))),
                };
                (unique(kept).join(","), done)
            }
        };
        if value.is_empty() {
            vars.unset(name)
        } else {
            vars.set(name, value)
        }
        done
    }
}

fn with_entry(list: &str, entry: &str) -> String {
    format!("{},{entry}", list.trim_end_matches(|c: char| c == ',' || c.is_whitespace()))
}
