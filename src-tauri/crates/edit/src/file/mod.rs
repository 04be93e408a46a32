//! Reads and replaces files on this machine: atomically, unless that would break a hard link.

mod in_place;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod os;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

pub(crate) use self::in_place::is_torn;
use self::os::private_options;
use crate::{Error, fault};

/// A kubeconfig with 500 clusters and their certificates has about 3 MiB.
const MAX_MIB: u64 = 32;
/// As many as Linux follows.
const MAX_LINKS: usize = 40;
/// How often a change is worked out again because another program wrote the file meanwhile.
const MAX_ATTEMPTS: usize = 5;
/// Locks are held for a few milliseconds.
const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// How long to wait for a virus scanner, an indexer or a sync client to close a file on Windows.
const IN_USE_TIMEOUT: Duration = Duration::from_secs(2);

/// Gives the first file the second one's name.
type Install = fn(&Path, &Path) -> io::Result<()>;

/// A file's bytes, or `None` where there is no file.
pub type Content = Option<Vec<u8>>;

/// Replaces a file so that a reader finds it wholly old or wholly new. Follows symlinks and keeps the
/// mode and owner; a new file and the folders made for it are owner-only.
pub fn atomic_write(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    Writer::new().write(&resolve(path)?, bytes, || Ok(()), os::rename)
}

/// Refuses a file that its owner has protected, although a rename would get past that.
pub fn check_writable(path: &Path) -> Result<(), Error> {
    match regular(path).map_err(Error::io("write", path))? {
        Some(metadata) if metadata.permissions().readonly() => Err(Error::ReadOnly(path.into())),
        _ => Ok(()),
    }
}

/// The bytes of a regular file of bounded size. `None` if there is no such file.
pub fn read(path: &Path) -> Result<Content, Error> {
    let read = || {
        if regular(path)?.is_none() {
            return Ok(None);
        }
        let mut bytes = Vec::new();
        File::open(path)?.take((MAX_MIB << 20) + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_MIB << 20 {
            return Err(io::Error::other(format!("it is larger than {MAX_MIB} MiB")));
        }
        Ok(Some(bytes))
    };
    retry_while_in_use(|| read().map_err(Error::io("read", path)))
}

/// Opens a file to lock it. If need be, makes it and its folders, owner-only.
pub fn open_private(path: &Path) -> Result<File, Error> {
    make_folder(path.parent().unwrap_or(path))?;
    private_options().create(true).open(path).map_err(Error::io("open", path))
}

/// The file that a write to `path` lands in, whether or not it exists yet.
pub(crate) fn resolve(path: &Path) -> Result<PathBuf, Error> {
    follow(path, MAX_LINKS).map_err(Error::io("follow", path))
}

/// The folders that a write to `path` would make, innermost first.
pub(crate) fn missing_folders(path: &Path) -> impl Iterator<Item = PathBuf> {
    path.ancestors().skip(1).take_while(|folder| !folder.exists()).map(Path::to_owned)
}

pub(crate) fn make_folder(folder: &Path) -> Result<(), Error> {
    fault::point()
        .and_then(|()| os::private_folders().recursive(true).create(folder))
        .map_err(Error::io("create", folder))
}

/// Succeeds if there was no such file.
pub fn remove(path: &Path) -> Result<(), Error> {
    retry_while_in_use(|| match fault::point().and_then(|()| fs::remove_file(path)) {
        Err(cause) if !is_absent(&cause) && path.exists() => Err(Error::io("delete", path)(cause)),
        _ => Ok(()),
    })
}

fn retry_while_in_use<T>(mut attempt: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
    let deadline = Instant::now() + IN_USE_TIMEOUT;
    loop {
        match attempt() {
            Err(Error::Io { path, cause, .. }) if os::is_in_use(&cause) => {
                if Instant::now() >= deadline {
                    return Err(Error::InUse { path, cause });
                }
                std::thread::sleep(POLL_INTERVAL);
            }
            outcome => return outcome,
        }
    }
}

/// Repeats a read, change and write that lost a race with another program.
pub(crate) fn retrying<T>(mut attempt: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
    for _ in 1..MAX_ATTEMPTS {
        match attempt() {
            Err(Error::Changed(_)) => {}
            outcome => return outcome,
        }
    }
    attempt()
}

/// Tries to take a lock until that works or `timeout` runs out, and says whether it worked.
pub(crate) fn wait_for(
    timeout: Duration,
    mut take: impl FnMut() -> io::Result<bool>,
) -> io::Result<bool> {
    let deadline = Instant::now() + timeout;
    while !take()? {
        if Instant::now() >= deadline {
            return Ok(false);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
    Ok(true)
}

/// Names its temporary files after itself, so that they can be found after a crash.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub(crate) struct Writer(String);

impl Writer {
    pub(crate) fn new() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        Self(format!("{}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed)))
    }

    pub(crate) fn temporary(&self, path: &Path) -> PathBuf {
        let name = path.file_name().unwrap_or_default().display();
        path.with_file_name(format!(".{name}.clearway-{}", self.0))
    }

    /// Writes or deletes a resolved path, unless it has stopped holding `from`.
    pub(crate) fn swap(&self, path: &Path, from: &Content, to: &Content) -> Result<(), Error> {
        self.swap_with(os::rename, path, from, to)
    }

    /// Like [`Self::swap`], but keeps all that Windows stores with a file. That takes two renames, so
    /// the caller has to [`Self::clean_up`] after a crash.
    pub(crate) fn swap_journalled(
        &self,
        path: &Path,
        from: &Content,
        to: &Content,
    ) -> Result<(), Error> {
        self.swap_with(os::replace, path, from, to)
    }

    /// Finishes a swap that a crash left between its two renames, or else drops its temporary file.
    pub(crate) fn clean_up(&self, path: &Path, from: &Content, to: &Content) -> Result<(), Error> {
        let temporary = self.temporary(path);
        if from.is_some() && to.is_some() && !path.exists() && read(&temporary)? == *to {
            return fs::rename(&temporary, path).map_err(Error::io("replace", path));
        }
        remove(&temporary)
    }

    fn swap_with(
        &self,
        install: Install,
        path: &Path,
        from: &Content,
        to: &Content,
    ) -> Result<(), Error> {
        let unchanged =
            || if read(path)? == *from { Ok(()) } else { Err(Error::Changed(path.to_owned())) };
        let Some(new) = to else { return unchanged().and_then(|()| remove(path)) };
        let Some(old) = from else { return self.write(path, new, unchanged, os::rename) };
        let overwrite = || {
            check_writable(path)?;
            retry_while_in_use(|| {
                fault::point().map_err(Error::io("write", path))?;
                unchanged()?;
                in_place::overwrite(path, old, new).map_err(Error::io("write", path))
            })
        };
        if os::link_count(path).is_ok_and(|links| links > 1) {
            return overwrite();
        }
        match self.write(path, new, unchanged, install) {
            // A Windows share may let its users write a file, but not hand its access list on.
            Err(Error::Io { verb: "replace", cause, .. })
                if cause.kind() == ErrorKind::PermissionDenied =>
            {
                overwrite()
            }
            outcome => outcome,
        }
    }

    /// Makes a file that has its content from its first moment. False if one is there already.
    pub(crate) fn create_new(&self, path: &Path, bytes: &[u8]) -> io::Result<bool> {
        let temporary = self.temporary(path);
        let create = |path: &Path| private_options().create_new(true).open(path)?.write_all(bytes);
        let created = create(&temporary).and_then(|()| fault::point()).and_then(|()| {
            // Some file systems have no hard links.
            fs::hard_link(&temporary, path).or_else(|_| create(path))
        });
        remove(&temporary).map_err(io::Error::other)?;
        match created {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(false),
            other => other.map(|()| true),
        }
    }

    fn write(
        &self,
        path: &Path,
        bytes: &[u8],
        last_check: impl Fn() -> Result<(), Error>,
        install: Install,
    ) -> Result<(), Error> {
        check_writable(path)?;
        let folder = path.parent().unwrap_or(path);
        make_folder(folder)?;
        let temporary = self.temporary(path);
        remove(&temporary)?;
        // Windows can fail after it has removed the old file. The temporary one is then all that is left.
        let (existed, mut is_only_copy) = (path.exists(), false);
        let filled = fill(&temporary, path, bytes).and_then(|()| fault::point());
        let written = filled.map_err(Error::io("write", path)).and_then(|()| {
            retry_while_in_use(|| {
                if !is_only_copy {
                    last_check()?;
                }
                let installed = install(&temporary, path);
                is_only_copy = existed && !path.exists();
                installed.map_err(Error::io("replace", path))
            })
        });
        if written.is_err() {
            if !is_only_copy {
                remove(&temporary)?;
            }
        } else if let Err(error) = os::sync_folder(folder) {
            tracing::debug!(%error, folder = %folder.display(), "this folder cannot be synced");
        }
        written
    }
}

fn fill(temporary: &Path, original: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = private_options().create_new(true).open(temporary)?;
    fault::point()?;
    // Before the bytes: on Windows the new file has its folder's access list until then.
    if let Some(metadata) = regular(original)? {
        os::copy_access(original, &metadata, temporary, &file)?;
    }
    file.write_all(bytes)?;
    file.sync_all()
}

/// Opening a pipe would wait for ever, and a rename would replace a device.
fn regular(path: &Path) -> io::Result<Option<fs::Metadata>> {
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => Ok(Some(metadata)),
        Ok(_) => Err(io::Error::other("it is not a regular file")),
        Err(cause) if is_absent(&cause) => Ok(None),
        Err(cause) => Err(cause),
    }
}

fn is_absent(cause: &io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn follow(path: &Path, links_left: usize) -> io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let missing = match fs::canonicalize(&path) {
        Err(cause) if is_absent(&cause) && links_left > 0 => cause,
        found => return found,
    };
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(missing)?;
    let folder = follow(folder, links_left)?;
    match fs::read_link(folder.join(name)) {
        Ok(target) => follow(&folder.join(target), links_left - 1),
        Err(_) => Ok(folder.join(name)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replacement_that_fails_after_removing_the_old_file_loses_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let (path, writer) = (folder.path().join("rc"), Writer::new());
        let (old, new) = (Some(b"old".to_vec()), Some(b"new".to_vec()));
        fs::write(&path, "old").unwrap();
        let half_done: Install = |_, to| fs::remove_file(to).and(Err(ErrorKind::Other.into()));
        assert!(writer.swap_with(half_done, &path, &old, &new).is_err());
        writer.clean_up(&path, &old, &new).unwrap();
        assert_eq!(read(&path).unwrap(), new);
    }
}
