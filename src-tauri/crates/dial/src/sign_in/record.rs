//! What every Clearway process of this user must know about sign-ins, kept in a folder.
//!
//! `ID.rejected` has a line for each password of one account that a proxy has rejected, and is that
//! account's lock too. An empty `ID.strong` marks a proxy that has offered NTLM or Negotiate.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use clearway_core::attempt::Fault;
use clearway_core::endpoint::Endpoint;
use sha2::{Digest, Sha256};
use tokio::time::{Instant, sleep};

use super::Password;
use crate::trail::{DialError, within};

const KEYCHAIN: &str = "keychain";
const POLL: Duration = Duration::from_millis(10);

#[derive(Debug, Clone)]
pub struct Records(PathBuf);

/// One account's rejections. No other process tries a password for it while this exists.
pub struct Record {
    file: File,
    rejected: String,
}

impl Records {
    pub fn in_folder(folder: PathBuf) -> Self {
        Self(folder)
    }

    pub async fn hold(&self, user: &str, deadline: Instant) -> Result<Record, DialError> {
        self.create().map_err(unusable)?;
        let path = self.rejections(user);
        let mut file =
            File::options().read(true).append(true).create(true).open(path).map_err(unusable)?;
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
        let mut rejected = String::new();
        file.read_to_string(&mut rejected).map_err(unusable)?;
        Ok(Record { file, rejected })
    }

    /// Whether a proxy has rejected the password that the keychain holds for `user`.
    pub fn is_rejected(&self, user: &str) -> bool {
        fs::read_to_string(self.rejections(user))
            .is_ok_and(|all| all.lines().any(|l| l == KEYCHAIN))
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
    fn rejections(&self, user: &str) -> PathBuf {
        let name = user.rsplit('\\').next().and_then(|name| name.split('@').next()).unwrap_or(user);
        self.0.join(format!("{}.rejected", digest(&name.to_lowercase(), 8)))
    }
}

impl Record {
    /// For when the user has given a new password.
    pub fn clear(self) -> Result<(), DialError> {
        self.file.set_len(0).map_err(unusable)
    }

    pub(super) fn rejects(&self, password: &Password) -> bool {
        let mark = mark(password);
        self.rejected.lines().any(|line| line == mark)
    }

    pub(super) fn reject(mut self, password: &Password) -> Result<(), DialError> {
        writeln!(self.file, "{}", mark(password))
            .and_then(|()| self.file.sync_all())
            .map_err(unusable)
    }
}

/// Three bytes tell a new password from the old one, and fit far too many to give it away.
fn mark(password: &Password) -> String {
    match password {
        Password::Given(password) => digest(password.expose(), 3),
        Password::Kept(_) => KEYCHAIN.to_owned(),
    }
}

fn digest(text: &str, bytes: usize) -> String {
    Sha256::digest(text).iter().take(bytes).map(|byte| format!("{byte:02x}")).collect()
}

fn unusable(error: io::Error) -> DialError {
    DialError::new(Fault::Other, format!("cannot keep track of rejected passwords: {error}"))
}
