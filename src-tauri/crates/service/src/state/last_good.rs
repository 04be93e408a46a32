//! Backup copies of the settings and memory.json, from the last time that they were valid.

use std::path::{Path, PathBuf};

use clearway_core::redact::{MASK, mask_text, mask_value};
use clearway_core::settings::{CompanySettings, ProfileProxy, Settings};
use clearway_edit::{atomic_write, read_bytes, remove_file, text};

use super::persisted::PersistedState;
use crate::Error;

const OWN: &str = "config.toml";
const COMPANY: &str = "company.toml";
const MEMORY: &str = "memory.json";

#[derive(Clone)]
pub(super) struct LastGood {
    folder: PathBuf,
}

impl LastGood {
    pub(super) fn in_state(state: &Path) -> Self {
        Self { folder: state.join("last-good") }
    }

    /// Copies the two files if both are valid, without the passwords that their URLs may hold.
    pub(super) fn save_settings(&self, own: &Path, company: &Path) -> Result<(), Error> {
        let (Some(own), Some(company)) = (text_of(own), text_of(company)) else { return Ok(()) };
        if CompanySettings::parse(&company).and_then(|company| company.merged(&own)).is_ok() {
            self.save(OWN, mask_text(&own).as_bytes())?;
            self.save(COMPANY, mask_text(&company).as_bytes())?;
        }
        Ok(())
    }

    /// Takes each file as it is if it is valid, else its copy, else nothing.
    pub(super) fn settings(&self, own: &Path, company: &Path) -> Settings {
        let company = self.first_valid(company, COMPANY, |text| CompanySettings::parse(text).ok());
        let company = company.unwrap_or_default();
        let settings = self.first_valid(own, OWN, |text| company.merged(text).ok());
        without_masked_logins(settings.or_else(|| company.merged("").ok()).unwrap_or_default())
    }

    pub(super) fn save_persisted(&self, bytes: &[u8]) -> Result<(), Error> {
        self.save(MEMORY, bytes)
    }

    pub(super) fn persisted(&self) -> Option<PersistedState> {
        serde_json::from_slice(&read_bytes(&self.folder.join(MEMORY)).ok()??).ok()
    }

    fn first_valid<T>(
        &self,
        file: &Path,
        name: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Option<T> {
        let now = text_of(file);
        now.as_deref().and_then(&parse).or_else(|| {
            parse(&unmasked(&text_of(&self.folder.join(name))?, now.as_deref().unwrap_or_default()))
        })
    }

    fn save(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let path = self.folder.join(name);
        if read_bytes(&path).is_ok_and(|saved| saved.unwrap_or_default() == bytes) {
            return Ok(());
        }
        Ok(if bytes.is_empty() { remove_file(&path) } else { atomic_write(&path, bytes) }?)
    }
}

/// Empty if there is no such file, and `None` if it cannot be read.
fn text_of(path: &Path) -> Option<String> {
    Some(text::read(path).ok()?.map(|text| text.as_str().to_owned()).unwrap_or_default())
}

/// A typo leaves the rest of a file as it was, so the passwords are taken from there.
fn unmasked(copy: &str, broken: &str) -> String {
    let word = |masked: &'_ str| {
        let mut words = broken.split_inclusive(char::is_whitespace);
        let original = masked.contains(MASK).then(|| words.find(|word| mask_value(word) == masked));
        original.flatten().unwrap_or(masked).to_owned()
    };
    copy.split_inclusive(char::is_whitespace).map(word).collect()
}

/// The mask would go to the proxy as a wrong password.
fn without_masked_logins(mut settings: Settings) -> Settings {
    for profile in &mut settings.profiles {
        if let ProfileProxy::Url(url) = &mut profile.proxy {
            url.credentials.take_if(|login| login.password.expose() == MASK);
        }
    }
    settings
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    const OFFICE: &str = "[[profile]]\nname = 'office'\nproxy = 'http://al:s3cret@proxy:1'\n";

    /// The settings in force once the two files have gone from `good` to `now`.
    fn after(good: [&str; 2], now: [&str; 2]) -> Settings {
        let state = tempfile::tempdir().unwrap();
        let last_good = LastGood::in_state(state.path());
        let (own, company) = (state.path().join("own"), state.path().join("company"));
        for texts in [good, now] {
            fs::write(&own, texts[0]).unwrap();
            fs::write(&company, texts[1]).unwrap();
            last_good.save_settings(&own, &company).unwrap();
        }
        assert!(!text_of(&last_good.folder.join(OWN)).unwrap().contains("s3cret"));
        last_good.settings(&own, &company)
    }

    fn proxy(settings: &Settings) -> String {
        let ProfileProxy::Url(url) = &settings.profiles[0].proxy else { panic!("{settings:?}") };
        url.expose()
    }

    #[test]
    fn a_password_is_never_copied_but_outlasts_a_typo_elsewhere() {
        let settings = after([OFFICE, ""], [&format!("{OFFICE}[["), ""]);
        assert_eq!(proxy(&settings), "http://al:s3cret@proxy:1");
        assert_eq!(proxy(&after([OFFICE, ""], ["[[", ""])), "http://proxy:1");
    }

    #[test]
    fn only_the_broken_file_is_replaced_by_its_copy() {
        let settings = after(["", "[relay]\nenabled = true"], [OFFICE, "[relay"]);
        assert!(settings.relay.enabled && settings.profiles.len() == 1);
    }
}
