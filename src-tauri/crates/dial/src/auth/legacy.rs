//! Reads what release 0.1.0 stored about an account, so that an upgrade forgets no proxy and no rejection.
//!
//! `ID.account` exists for each account that was used, with a note on each line. An empty `ID.strong`
//! stands for a proxy that has offered NTLM or Negotiate.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use clearway_core::network::Network;
use clearway_core::proxy::Endpoint;

use super::budget::{Budget, PasswordId};
use super::shared_file::SharedFile;
use crate::digest::digest;

/// One account's files from that release. It is empty for an account that it never used.
#[derive(Debug, Default)]
pub(super) struct LegacyState {
    notes: Option<String>,
    /// The digests of the proxies.
    strong: BTreeSet<String>,
}

impl LegacyState {
    /// A Kerberos ticket or the Windows login may have been used without leaving an `ID.account`.
    pub(super) fn read(folder: &Path, id: &str, is_sspi: bool) -> Self {
        let notes = fs::read_to_string(folder.join(format!("{id}.account"))).ok();
        let files = fs::read_dir(folder).into_iter().flatten().flatten();
        let strong = files.filter(|_| notes.is_some() || is_sspi).filter_map(|file| {
            Some(file.file_name().to_str()?.strip_suffix(".strong")?.to_owned())
        });
        Self { strong: strong.collect(), notes }
    }

    pub(super) fn budget(&self) -> Budget {
        let lines = self.notes.iter().flat_map(|notes| notes.lines());
        Budget::with_rejected(lines.filter_map(|line| match line.split_once(' ')? {
            ("rejected", hash) => Some(PasswordId::Given(hash.to_owned())),
            ("keychain", user) => Some(PasswordId::Keychain(user.replace(r"\\", r"\"))),
            _ => None,
        }))
    }

    pub(super) fn was_used(&self) -> bool {
        self.notes.is_some()
    }

    pub(super) fn was_strong(&self, proxy: &Endpoint) -> bool {
        self.knew_strong() && self.strong.contains(&digest(&proxy.to_string(), 8))
    }

    pub(super) fn knew_strong(&self) -> bool {
        !self.strong.is_empty()
    }

    pub(super) fn knew_only_basic(&self) -> bool {
        self.was_used() && !self.knew_strong()
    }

    #[cfg(test)]
    pub(super) fn sample(strong: &[&str]) -> Self {
        let strong = strong.iter().map(|proxy| digest(proxy, 8)).collect();
        Self { notes: Some(String::new()), strong }
    }
}

/// Whether that release was used on `network`. The first call saves `seen`, because later networks join it.
///
/// That release listed a network only on leaving it. If it listed none, it ran on the first one found here.
pub(super) fn was_used_on(folder: &Path, network: &Network, seen: &[String]) -> bool {
    let mut files = fs::read_dir(folder).into_iter().flatten().flatten();
    if !files.any(|file| file.path().extension().is_some_and(|kind| kind == "account")) {
        return false;
    }
    let (current, offline) = (network.label(), Network::default().label());
    SharedFile::open(Some(folder.join("networks")), Vec::new()).update(|networks| {
        for candidates in [seen, std::slice::from_ref(&current)] {
            if networks.is_empty() {
                networks.extend(candidates.iter().filter(|&name| *name != offline).cloned());
            }
        }
        networks.contains(&current)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rejection_and_a_strong_proxy_survive_the_upgrade() {
        let folder = tempfile::tempdir().unwrap();
        let notes = "rejected 8810ad\nkeychain CORP\\\\alice\nunanswered 1\n";
        fs::write(folder.path().join("2bd806c97f0e00af.account"), notes).unwrap();
        fs::write(folder.path().join(digest("proxy.corp.test:3133", 8) + ".strong"), "").unwrap();
        let proxy = "proxy.corp.test:3133".parse().unwrap();

        let legacy = LegacyState::read(folder.path(), &digest("alice", 8), false);
        assert!(legacy.was_strong(&proxy));
        assert!(legacy.budget().has_failed(&PasswordId::Keychain(r"CORP\alice".into())));
        assert!(legacy.budget().has_failed(&PasswordId::Given(digest("wrong", 3))));
        assert!(!LegacyState::read(folder.path(), &digest("bob", 8), false).was_strong(&proxy));
    }
}
