//! The crate's error type.

use std::io;
use std::path::{Path, PathBuf};

use clearway_core::Problem;

/// Why a file could not be read or changed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("Cannot {verb} {path}: {cause}")]
    Io { verb: &'static str, path: PathBuf, cause: io::Error },
    /// The file's content is at fault.
    #[error(transparent)]
    Content(#[from] Problem),
    #[error("Nothing was undone: {0}")]
    Conflict(Problem),
    #[error("{0} is read-only. Make it writable and try again.")]
    ReadOnly(PathBuf),
    #[error("Another program keeps writing {0}. Try again when it has finished.")]
    Changed(PathBuf),
    #[error("Another program keeps {path} open ({cause}). Close it there and try again.")]
    InUse { path: PathBuf, cause: io::Error },
    #[error("Another program holds the lock {0}. If none is running, delete that file.")]
    Locked(PathBuf),
    #[error("Another Clearway process is still changing files. Try again.")]
    Busy,
    #[error("The journal in {0} is from a newer release of Clearway. Upgrade Clearway to use it.")]
    Newer(PathBuf),
    #[error("The journal in {folder} is damaged ({cause}). Run the command again to repair it.")]
    Damaged { folder: PathBuf, cause: String },
    #[error("There is no change {0} to undo. Run `clearway history` to list the changes.")]
    NoSuchChange(u32),
    #[error("{location} cannot be reached: {reason}")]
    Unreachable { location: String, reason: String, seems_gone: bool },
}

impl Error {
    pub fn unreachable(location: impl ToString, reason: impl ToString) -> Self {
        let (location, reason) = (location.to_string(), reason.to_string());
        Self::Unreachable { location, reason, seems_gone: false }
    }

    pub(crate) fn io(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { verb, path: path.to_owned(), cause }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Content(problem) => problem,
            Error::Io { verb, path, cause } => {
                Self::new(format!("cannot {verb} it: {cause}")).in_file(&path)
            }
            other => Self::new(other),
        }
    }
}
