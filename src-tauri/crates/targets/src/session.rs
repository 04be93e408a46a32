//! Variables for the apps that are started from the desktop.

use clearway_core::proxy::{NO_PROXY, Vars};
use clearway_core::shell::{Setting, ShellSettings, records_of};
use clearway_edit::values::{Format, KeyEdit};
use clearway_edit::{Edit, Location};
use clearway_os::system_settings::names::ENVIRONMENT;

use crate::UserDirs;

const HEADING: &str = "# Written by Clearway; edits are lost. It is read when you log in.\n";

/// Windows's. It is also all that cmd reads, and PowerShell where policy forbids a profile.
pub fn in_registry(own: &Vars, settings: &ShellSettings) -> Edit {
    let values =
        settings.in_registry(own).into_iter().map(|(name, value)| KeyEdit::new(&[&name], value));
    Edit::values(ENVIRONMENT, Format::Json, values.collect()).at(&Location::System)
}

/// By systemd's `environment.d`. A session keeps its variables until it ends, so it is given only an address that never changes.
/// `name` tells one settings file's from another's.
pub fn in_environment_d(dirs: &UserDirs, name: &str, settings: &ShellSettings) -> Option<Edit> {
    let path = dirs.config_home.join(format!("environment.d/90-{name}.conf"));
    let is_fixed = settings.while_alive.is_some();
    let text = if is_fixed { assignments(settings) } else { String::new() };
    (is_fixed || path.exists()).then(|| Edit::generate(path, HEADING.to_owned() + &text))
}

/// Each variable gets the records that a hooked shell keeps, so that a terminal can still take ours out.
fn assignments(settings: &ShellSettings) -> String {
    let shadow = |name: &str, value: &str| {
        let [own, ours] = records_of(name);
        format!("{own}=+${{{name}}}\n{name}={value}\n{ours}=+${{{name}}}\n")
    };
    let mut text = String::new();
    for (names, setting) in settings.proxies() {
        if let Setting::Set(proxy) = setting {
            text.extend(names.map(|name| shadow(name, &proxy.without_credentials().expose())));
        }
    }
    let is_plain = |entry: &String| !entry.contains(['$', '\\', '`']);
    let entries =
        settings.bypass_entries().into_iter().filter(is_plain).collect::<Vec<_>>().join(",");
    text.extend(NO_PROXY.map(|name| shadow(name, &format!("${{{name}}}${{{name}:+,}}{entries}"))));
    text
}
