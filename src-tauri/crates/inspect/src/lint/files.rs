//! Which files to lint, and which reader each one needs.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clearway_core::Problem;
use clearway_edit::text::Text;
use serde::{Deserialize, Serialize};
use ts_rs::TS;
use walkdir::WalkDir;

use super::lines::{self, Numbering, SourceLocation};
use super::scope::RunsOn;
use super::{Linter, manifest};

const YAML_ENDINGS: [&str; 3] = ["yaml", "yml", "json"];
const LINE_ENDINGS: [&str; 3] = ["env", "service", "conf"];
/// A file here is in use on this very computer, where a proxy on localhost may well be right.
const SYSTEM_FOLDERS: [&str; 4] = ["/etc", "/lib/systemd", "/usr/lib/systemd", "/run/systemd"];
/// Far above a rendered chart with all its custom resource definitions.
const MAX_FILE: u64 = 256 << 20;

/// Something to lint.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum LintSource {
    /// A file, or a folder to search for YAML, env and unit files.
    Path(PathBuf),
    Text {
        name: String,
        text: String,
    },
    /// Standard input, in whatever encoding.
    #[serde(skip)]
    Bytes {
        name: String,
        bytes: Vec<u8>,
    },
}

impl Linter {
    /// Also reads the patches and env files that a kustomization names. Blocks.
    pub fn read(sources: &[LintSource]) -> Self {
        let (mut linter, mut seen) = (Self::default(), HashSet::new());
        for source in sources {
            match source {
                LintSource::Path(path) if path.is_dir() => linter.add_folder(path, &mut seen),
                LintSource::Path(path) => linter.add_file(path, &mut seen),
                LintSource::Text { name, text } => linter.add_unsaved(name, text.as_bytes()),
                LintSource::Bytes { name, bytes } => linter.add_unsaved(name, bytes),
            }
        }
        linter
    }

    /// It has no folder, so the files that it names are not read.
    fn add_unsaved(&mut self, name: &str, bytes: &[u8]) {
        self.add(Path::new(name), bytes, RunsOn::Unknown);
    }

    fn add_folder(&mut self, folder: &Path, seen: &mut HashSet<PathBuf>) {
        let entries = WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(|entry| {
            let name = entry.file_name().to_string_lossy();
            let is_foreign = name.starts_with('.') || name == "node_modules";
            // A chart's templates are not YAML until Helm has rendered them.
            let is_template =
                name == "templates" && entry.path().with_file_name("Chart.yaml").exists();
            entry.depth() == 0 || !entry.file_type().is_dir() || !(is_foreign || is_template)
        });
        for entry in entries {
            match entry {
                Ok(entry) if entry.path().is_file() && looks_relevant(entry.path()) => {
                    self.add_file(entry.path(), seen);
                }
                Ok(_) => {}
                Err(error) => self.problems.push(Problem::new(error)),
            }
        }
    }

    fn add_file(&mut self, path: &Path, seen: &mut HashSet<PathBuf>) {
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let is_installed = SYSTEM_FOLDERS.iter().any(|folder| real.starts_with(folder));
        if !seen.insert(real) {
            return;
        }
        let runs_on = if is_installed { RunsOn::ThisComputer } else { RunsOn::Unknown };
        match read_file(path) {
            Ok(bytes) => {
                for named in self.add(path, &bytes, runs_on) {
                    self.add_file(&path.with_file_name(named), seen);
                }
            }
            Err(error) => {
                self.problems
                    .push(Problem::new(format!("Cannot read the file: {error}")).in_file(path));
            }
        }
    }

    /// Returns the files that this one names.
    fn add(&mut self, name: &Path, bytes: &[u8], runs_on: RunsOn) -> Vec<String> {
        let text = match Text::decode_leniently(bytes) {
            Ok(text) => text.as_str().replace("\r\n", "\n").replace('\r', "\n"),
            Err(problem) => {
                self.problems.push(problem.in_file(name));
                return Vec::new();
            }
        };
        let location =
            SourceLocation { file: name.to_string_lossy().into(), lines: Numbering::From(1) };
        if is_yaml(name, &text) {
            return manifest::read(&text, &location, self);
        }
        self.scopes.push(lines::read(&text, &location, runs_on));
        Vec::new()
    }
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(MAX_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE {
        return Err(io::Error::other(format!("it is over {} MB", MAX_FILE >> 20)));
    }
    Ok(bytes)
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.rsplit_once('.').is_some_and(|(_, ending)| endings.contains(&ending))
}

fn looks_relevant(path: &Path) -> bool {
    has_ending(path, &YAML_ENDINGS[..2]) || has_ending(path, &LINE_ENDINGS)
}

/// By its name, or else by its first line that says anything.
fn is_yaml(name: &Path, text: &str) -> bool {
    if has_ending(name, &YAML_ENDINGS) {
        return true;
    }
    let mut said = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let first = said.find(|line| !line.starts_with('#')).unwrap_or_default();
    let has_key = first.split_whitespace().next().is_some_and(|word| word.ends_with(':'));
    let opens = first.starts_with(['-', '{', '%', '`']) || first == "[" || first.starts_with("[{");
    (has_key || opens) && !lines::assigns(first) && !has_ending(name, &LINE_ENDINGS)
}
