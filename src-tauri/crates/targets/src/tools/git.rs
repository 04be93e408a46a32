use std::net::IpAddr;

use clearway_core::secret::mask_value;
use clearway_core::settings::Target;
use clearway_edit::values::{Format, Lines, Value};
use clearway_edit::{Action, Edit};

use super::{Changes, Tool};

/// Each takes two sections of a file that people edit by hand.
const MOST_NAMES: usize = 50;

pub(super) const TOOL: Tool = Tool {
    target: Target::Git,
    title: "Git",
    description: "Sets http.proxy, for the editors and apps that run git without a terminal's variables.",
    program: "git",
    reads_variables: true,
    file: |user| {
        let (usual, newer) = (
            user.path("GIT_CONFIG_GLOBAL", ".gitconfig"),
            user.path("XDG_CONFIG_HOME", ".config").join("git/config"),
        );
        let takes_newer =
            user.named("GIT_CONFIG_GLOBAL").is_none() && !usual.exists() && newer.exists();
        (if takes_newer { newer } else { usual }, Format::Lines(Lines::Git))
    },
    proxy_keys: &[&["*", "proxy"]],
    edits: |file, wanted| {
        let mut values = vec![Value::new(&["http", "proxy"], wanted.single())];
        values.extend(wanted.bundle_at(&["http", "sslcainfo"]));
        // Git has no list, but takes an empty proxy for a URL. Its `*` stands for one label.
        let mut names = wanted.names().filter(|_| !wanted.is_relay);
        for name in names.by_ref().take(MOST_NAMES) {
            let below = (name.parse::<IpAddr>().is_err() && name != "localhost")
                .then(|| format!("*.{name}"));
            for host in [name.to_owned()].into_iter().chain(below) {
                values.push(Value::set(&[&format!("http \"https://{host}\""), "proxy"], ""));
            }
        }
        let edit = Edit::new(&file.path, Action::Values { format: file.format, values });
        // Git locks the file that a link leads to.
        let linked = file.path.canonicalize().ok().filter(|_| file.path.is_symlink());
        let lock = Some(linked.as_ref().unwrap_or(&file.path).with_added_extension("lock"));
        let notes =
            file.meaning.as_object().into_iter().flatten().filter_map(own_for_a_url).collect();
        let left_out = names.next().map(|_| format!("Outside a terminal, git bypasses only the first {MOST_NAMES} hosts. The relay has no such limit."));
        Ok(Changes { edits: vec![Edit { lock, ..edit }], notes }.noting(left_out))
    },
};

/// It may be meant, so it is left to the user.
fn own_for_a_url((section, keys): (&String, &serde_json::Value)) -> Option<String> {
    let url = mask_value(section.strip_prefix("http \"")?.trim_end_matches('"'));
    keys["proxy"].as_str().filter(|proxy| !proxy.is_empty())?;
    Some(format!(
        "For {url}, git has a proxy that wins over this. `git config --global --unset http.{url}.proxy` takes it out."
    ))
}
