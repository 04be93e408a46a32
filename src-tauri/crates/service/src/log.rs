//! The background service's log: on standard error, and in two files of bounded size.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use clearway_core::redact::mask_log;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

const MAX_FILE_BYTES: u64 = 512 << 10;

/// By size and not by day, since a network can flap all day.
struct RotatingFile(PathBuf);

pub(crate) fn file(state: &Path) -> PathBuf {
    state.join("logs").join("engine.log")
}

pub(crate) fn start(state: &Path) {
    let level = std::env::var("CLEARWAY_LOG").ok().and_then(|level| level.parse().ok());
    // Libraries log what passes through them, passwords included.
    let own = Targets::new().with_target("clearway", level.unwrap_or(LevelFilter::INFO));
    let lines = fmt::layer()
        .with_ansi(false)
        .with_target(false)
        .with_writer(Mutex::new(RotatingFile(file(state))));
    // It fails only where a log has been started already.
    let _ = tracing_subscriber::registry().with(own).with(lines).try_init();
}

impl RotatingFile {
    fn append(&self, line: &str) -> io::Result<()> {
        match fs::metadata(&self.0) {
            Ok(now) if now.len() + line.len() as u64 > MAX_FILE_BYTES => {
                fs::rename(&self.0, self.0.with_extension("old.log"))?
            }
            Ok(_) => {}
            Err(_) => fs::create_dir_all(self.0.with_file_name(""))?,
        }
        File::options().append(true).create(true).open(&self.0)?.write_all(line.as_bytes())
    }
}

impl Write for RotatingFile {
    /// Each call has one event. A full disk or a closed stream loses it, and stops nothing.
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let line = mask_log(String::from_utf8_lossy(event).trim_end())
            .replace(char::is_control, " ")
            + "\n";
        let _ = io::stderr().write_all(line.as_bytes());
        let _ = self.append(&line);
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_log_stays_in_two_files_that_end_with_the_newest_line() {
        let state = tempfile::tempdir().unwrap();
        let log = RotatingFile(file(state.path()));
        (0..500).for_each(|number| log.append(&format!("{number:9999}\n")).unwrap());
        let sizes: Vec<_> = fs::read_dir(state.path().join("logs"))
            .unwrap()
            .map(|file| file.unwrap().metadata().unwrap().len())
            .collect();
        assert!(sizes.len() == 2 && sizes.iter().all(|&size| size <= MAX_FILE_BYTES), "{sizes:?}");
        assert!(fs::read_to_string(&log.0).unwrap().ends_with(" 499\n"));
    }
}
