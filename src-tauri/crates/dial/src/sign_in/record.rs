//! What every Clearway process of this user must know about sign-ins, kept in a folder.
//!
//! `ID.account` has one account's notes, a line each, and is that account's lock too. An empty
//! `ID.strong` marks a proxy that has offered NTLM or Negotiate.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use clearway_core::attempt::Fault;
use clearway_core::endpoint::Endpoint;
use clearway_core::secret::Secret;
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep};

use crate::trail::{DialError, within};

/// Followed by a password's mark.
const REJECTED: &str = "rejected";
/// Followed by a mark: the user has entered that rejected password once more.
const INSISTED: &str = "insisted";
/// Followed by a user as spelt: the rejected password is the one in the keychain.
const IN_KEYCHAIN: &str = "keychain";
/// Followed by the Unix time of an attempt that has had no verdict.
const UNANSWERED: &str = "unanswered";

/// Fewer than the three failures at which accounts commonly lock, within the span for which they count.
const MOST_UNANSWERED: usize = 2;
const UNANSWERED_COUNT_FOR: Duration = Duration::from_secs(30 * 60);
const POLL: Duration = Duration::from_millis(10);

#[derive(Debug, Clone)]
pub struct Records(PathBuf);

/// One account's notes. No other process tries a password for it while this exists.
pub struct Record {
    file: File,
    user: String,
    notes: Vec<String>,
}

impl Records {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self(folder)
    }

    pub async fn hold(&self, user: &str, deadline: Instant) -> Result<Record, DialError> {
        self.create().map_err(unusable)?;
        let mut options = File::options();
        let opening = options.read(true).write(true).create(true).truncate(false);
        let mut file = opening.open(self.account(user)).map_err(unusable)?;
        let locking = async {
            loop {
                match file.try_lock() {
                    Ok(()) => return Ok(()),
                    Err(TryLockError::WouldBlock) => sleep(POLL).await,
                    Err(TryLockError::Error(error)) => return Err(unusable(error)),
                }
            }
        };
        within(deadline, locking).await?;
        let mut text = String::new();
        file.read_to_string(&mut text).map_err(unusable)?;
        Ok(Record { file, user: user.to_owned(), notes: text.lines().map(str::to_owned).collect() })
    }

    /// Whether a proxy has rejected the password that the keychain holds for `user`.
    pub fn is_rejected(&self, user: &str) -> bool {
        let wanted = note(IN_KEYCHAIN, user);
        fs::read_to_string(self.account(user))
            .is_ok_and(|all| all.lines().any(|line| line == wanted))
    }

    pub(super) fn was_strong(&self, proxy: &Endpoint, is_now: bool) -> bool {
        let mark = self.0.join(format!("{}.strong", digest(&proxy.to_string(), 8)));
        if is_now && !mark.exists() {
            let marked = self.create().and_then(|()| fs::write(&mark, ""));
            marked.unwrap_or_else(|error| tracing::warn!(%error, "cannot note a proxy's schemes"));
        }
        is_now || mark.exists()
    }

    fn create(&self) -> io::Result<()> {
        let mut folders = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders.recursive(true).create(&self.0)
    }

    /// `CORP\alice`, `alice@corp.test` and `Alice` are one account to a domain controller.
    fn account(&self, user: &str) -> PathBuf {
        let name = user.rsplit('\\').next().and_then(|name| name.split('@').next()).unwrap_or(user);
        self.0.join(format!("{}.account", digest(&name.to_lowercase(), 8)))
    }
}

impl Record {
    /// Whether a password that the user has just entered may be stored. One that was rejected may only
    /// when it is entered a second time, as it must be once IT has unlocked the account.
    pub fn admits(&mut self, password: &Secret) -> Result<bool, DialError> {
        let insisted = note(INSISTED, &mark(password));
        if !self.rejects(password) || self.notes.contains(&insisted) {
            return Ok(true);
        }
        self.notes.push(insisted);
        self.save().map(|()| false)
    }

    /// For when `password` has gone into the keychain.
    pub fn renew(mut self, password: &Secret) -> Result<(), DialError> {
        let (mark, user) = (mark(password), &self.user);
        let settled = [note(REJECTED, &mark), note(INSISTED, &mark), note(IN_KEYCHAIN, user)];
        self.notes.retain(|line| !settled.contains(line));
        self.answered()
    }

    pub(super) fn rejects(&self, password: &Secret) -> bool {
        self.notes.contains(&note(REJECTED, &mark(password)))
    }

    pub(super) fn reject(mut self, password: &Secret, is_kept: bool) -> Result<(), DialError> {
        let notes =
            [Some(note(REJECTED, &mark(password))), is_kept.then(|| note(IN_KEYCHAIN, &self.user))];
        let new: Vec<_> =
            notes.into_iter().flatten().filter(|new| !self.notes.contains(new)).collect();
        if new.is_empty() {
            return Ok(());
        }
        self.notes.extend(new);
        self.answered()
    }

    pub(super) fn has_too_many_unanswered(&self) -> bool {
        self.unanswered() >= MOST_UNANSWERED
    }

    /// Of late.
    pub(super) fn unanswered(&self) -> usize {
        let times =
            self.notes.iter().filter_map(|line| line.strip_prefix(UNANSWERED)?.trim().parse().ok());
        let recent =
            times.filter(|&time: &u64| now().abs_diff(time) < UNANSWERED_COUNT_FOR.as_secs());
        recent.count()
    }

    /// Noted before the attempt, so that it counts even if this process never sees the verdict.
    pub(super) fn attempting(&mut self) -> Result<(), DialError> {
        self.notes.push(note(UNANSWERED, &now().to_string()));
        self.save()
    }

    pub(super) fn answered(mut self) -> Result<(), DialError> {
        self.notes.retain(|line| !line.starts_with(UNANSWERED));
        self.save()
    }

    /// In place, since the lock is on this very file. It is never empty on the way.
    fn save(&mut self) -> Result<(), DialError> {
        let text: String = self.notes.iter().map(|line| format!("{line}\n")).collect();
        let file = &mut self.file;
        let written = file.rewind().and_then(|()| file.write_all(text.as_bytes()));
        written
            .and_then(|()| file.set_len(text.len() as u64))
            .and_then(|()| file.sync_data())
            .map_err(unusable)
    }
}

fn note(kind: &str, value: &str) -> String {
    format!("{kind} {}", value.escape_debug())
}

/// Three bytes tell a new password from the old one, and fit far too many to give it away.
fn mark(password: &Secret) -> String {
    digest(password.expose(), 3)
}

fn digest(text: &str, bytes: usize) -> String {
    Sha256::digest(text).iter().take(bytes).map(|byte| format!("{byte:02x}")).collect()
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn unusable(error: io::Error) -> DialError {
    DialError::new(Fault::Other, format!("cannot keep track of rejected passwords: {error}"))
}
