//! What Clearway keeps on disk besides the journal: the settings, its memory and its locks.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use clearway_core::memory::{self, Memory};
use clearway_core::problem::Problem;
use clearway_core::settings::{Company, Settings};
use clearway_core::status::Mode;
use clearway_os::paths::{Paths, company_settings};

use crate::Error;

/// Longer than the journal takes over a change.
const TURN_PATIENCE: Duration = Duration::from_secs(15);
const TURN_POLL: Duration = Duration::from_millis(5);

#[derive(Clone)]
pub(crate) struct Store {
    settings: PathBuf,
    state: PathBuf,
    last_good: Arc<Mutex<Settings>>,
}

/// What the user has asked for, as it was at one moment.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Stored {
    /// While the file is broken, the last good ones.
    pub(crate) settings: Settings,
    pub(crate) first_run: bool,
    pub(crate) memory: Memory,
    pub(crate) broken: Option<Problem>,
}

impl Store {
    pub(crate) fn new(paths: &Paths) -> Self {
        let (settings, state) = (paths.settings.clone(), paths.state.clone());
        Self { settings, state, last_good: Arc::default() }
    }

    pub(crate) fn read(&self) -> Stored {
        let mut last_good = self.last_good.lock().unwrap_or_else(PoisonError::into_inner);
        let (settings, memory) = (self.settings_in_force(), self.memory());
        if let Ok((settings, _)) = &settings {
            last_good.clone_from(settings);
        }
        Stored {
            settings: last_good.clone(),
            first_run: matches!(settings, Ok((_, false))),
            // It may have said Off, and then nothing is to be written.
            memory: memory
                .clone()
                .unwrap_or_else(|_| Memory { mode: Mode::Off, ..Memory::default() }),
            broken: settings.err().or(memory.err()),
        }
    }

    /// The caller holds the turn.
    pub(crate) fn remember(&self, change: impl FnOnce(&mut Memory)) -> Result<(), Error> {
        let before = self.memory()?;
        let mut after = before.clone();
        change(&mut after);
        if after == before {
            return Ok(());
        }
        let path = self.memory_file();
        let bytes = serde_json::to_vec_pretty(&after).map_err(std::io::Error::from);
        Ok(clearway_edit::atomic_write(&path, &bytes.map_err(Error::io("write", &path))?)?)
    }

    /// Held while settings, memory and targets change together, so that the engine never acts on half
    /// of what a command is doing.
    pub(crate) fn take_turn(&self) -> Result<File, Error> {
        let deadline = Instant::now() + TURN_PATIENCE;
        loop {
            match self.try_lock("turn.lock")? {
                Some(turn) => return Ok(turn),
                None if Instant::now() > deadline => return Err(clearway_edit::Error::Busy.into()),
                None => std::thread::sleep(TURN_POLL),
            }
        }
    }

    /// `None` if another process has it. The system releases it when its holder ends.
    pub(crate) fn try_lock(&self, name: &str) -> Result<Option<File>, Error> {
        let path = self.state.join(name);
        let file = clearway_edit::open_private(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(Error::io("lock", &path)(cause)),
        }
    }

    /// Also says whether the user has a file of their own.
    fn settings_in_force(&self) -> Result<(Settings, bool), Problem> {
        let company = company()?;
        Ok(match clearway_edit::settings::read(&self.settings, &company)? {
            Some(settings) => (settings, true),
            None => (company.merged("")?, false),
        })
    }

    fn memory(&self) -> Result<Memory, Problem> {
        let path = self.memory_file();
        clearway_edit::read_bytes(&path)?.map_or(Ok(Memory::default()), |b| parse(&b, &path))
    }

    fn memory_file(&self) -> PathBuf {
        self.state.join("memory.json")
    }
}

impl Stored {
    /// Whether the two differ at most in what the engine has noted by itself.
    pub(crate) fn asks_the_same_as(&self, other: &Self) -> bool {
        let asked = |memory: &Memory| Memory {
            worked: Default::default(),
            places: Vec::new(),
            ..memory.clone()
        };
        self.settings == other.settings && asked(&self.memory) == asked(&other.memory)
    }
}

pub(crate) fn company() -> Result<Company, Problem> {
    clearway_edit::settings::read_company(&company_settings())
}

fn parse(bytes: &[u8], path: &Path) -> Result<Memory, Problem> {
    let damaged = |error: serde_json::Error| {
        Problem::new(format!("{error}; delete this file, then pick your profile again"))
    };
    let outline: serde_json::Value = serde_json::from_slice(bytes).unwrap_or_default();
    let memory = match outline["version"].as_u64() > Some(memory::VERSION.into()) {
        true => Err(Problem::new("this file is from a newer release; upgrade Clearway to use it")),
        false => serde_json::from_slice(bytes).map_err(damaged),
    };
    memory.map_err(|problem| problem.in_file(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_of_the_memory_opens_whole() {
        let stored = include_bytes!("../tests/data/memory-1.json");
        let memory = parse(stored, Path::new("memory.json")).unwrap();
        assert_eq!(memory.before_off, Mode::Pinned("vpn".into()));
        let stored: serde_json::Value = serde_json::from_slice(stored).unwrap();
        assert_eq!(serde_json::to_value(memory).unwrap(), stored);
    }

    #[test]
    fn a_newer_or_damaged_memory_is_refused() {
        for (text, reason) in [(r#"{"version": 2, "mode": 7}"#, "newer"), ("{", "delete")] {
            let problem = parse(text.as_bytes(), Path::new("memory.json")).unwrap_err();
            assert!(problem.message.contains(reason), "{problem}");
        }
    }
}
