//! Why a file could not be read or changed.

use std::io;
use std::path::{Path, PathBuf};

use clearway_core::problem::Problem;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {verb} {path}: {cause}")]
    Io { verb: &'static str, path: PathBuf, cause: io::Error },
    /// The file's content is at fault.
    #[error(transparent)]
    Content(#[from] Problem),
    #[error("nothing was undone: {0}")]
    Conflict(Problem),
    #[error("{0} is read-only; make it writable and try again")]
    ReadOnly(PathBuf),
    #[error("another program keeps writing {0}; try again when it has finished")]
    Changed(PathBuf),
    #[error("another program keeps {path} open ({cause}); close it there and try again")]
    InUse { path: PathBuf, cause: io::Error },
    #[error("another program holds the lock {0}; if none is running, delete that file")]
    Locked(PathBuf),
    #[error("another Clearway is changing files and has not finished; try again")]
    Busy,
    #[error("the journal in {0} is from a newer release of Clearway; upgrade Clearway to use it")]
    Newer(PathBuf),
    #[error("the journal in {folder} is damaged ({cause}); run this again, which repairs it")]
    Damaged { folder: PathBuf, cause: String },
    #[error("there is no change {0} to undo; `clearway history` lists the changes")]
    NoSuchChange(u32),
    #[error("{location} cannot be reached: {reason}")]
    Unreachable { location: String, reason: String, seems_gone: bool },
}

impl Error {
    pub fn unreachable(location: impl ToString, reason: impl ToString) -> Self {
        Self::Unreachable {
            location: location.to_string(),
            reason: reason.to_string(),
            seems_gone: false,
        }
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
