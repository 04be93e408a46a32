//! The desktop's own proxy, which browsers follow.

use clearway_core::problem::Problem;
use clearway_core::proxy_url::{ProxyScheme, ProxyUrl};
use clearway_core::settings::Target;
use clearway_core::system::Source;
use clearway_core::system::gnome::SCHEMA;
use clearway_edit::Place;
use clearway_edit::values::{Format, Lines, Value};

use super::{Tool, Wanted};

/// Stands for a path in the journal, since GNOME's settings are in no file of their own.
pub const GNOME_STORE: &str = SCHEMA;

pub(super) const TOOL: Tool = Tool {
    target: Target::System,
    title: "The desktop",
    description: "Sets the proxy of GNOME or KDE, which browsers follow. The `system` profile still means what it had before.",
    program: "gsettings",
    reads_variables: true,
    file: |user| match Source::of_desktop(&user.vars) {
        Some(Source::Kde) => {
            (user.places.config_home.join("kioslaverc"), Format::Lines(Lines::Kde))
        }
        _ => (GNOME_STORE.into(), Format::Lines(Lines::Gsettings)),
    },
    proxy_keys: &[],
    edits: |file, wanted| {
        if let Some(proxy) =
            wanted.http.iter().chain(&wanted.https).find(|proxy| proxy.scheme != ProxyScheme::Http)
        {
            return Err(Problem::new(format!(
                "the desktop cannot be given {proxy}; the relay can do it"
            )));
        }
        let is_kde = file.format == Format::Lines(Lines::Kde);
        let mut changes = file.with(match is_kde {
            _ if wanted.is_the_systems && !wanted.is_relay => Vec::new(),
            true => kde(wanted),
            false => gnome(wanted),
        });
        changes.edits.iter_mut().filter(|_| !is_kde).for_each(|edit| edit.place = Place::System);
        Ok(changes)
    },
};

/// Values are spelled as `gsettings` prints them, since that is how they are read back.
fn gnome(wanted: &Wanted) -> Vec<Value> {
    let set = |key: &str, value: String| Value::set(&[&format!("{SCHEMA}{key}")], value);
    if wanted.single().is_none() {
        return vec![set(" mode", "'none'".into())];
    }
    let ignored = wanted.bypass.iter().filter(|entry| !entry.starts_with('.'));
    let ignored = ignored.map(|entry| format!("'{entry}'")).collect::<Vec<_>>().join(", ");
    let mut values = vec![
        set(" mode", "'manual'".into()),
        set(" ignore-hosts", format!("[{ignored}]")),
        set(".http use-authentication", "false".into()),
    ];
    for (scheme, proxy) in [("http", &wanted.http), ("https", &wanted.https)] {
        let (host, port) =
            proxy.as_ref().map_or(("", 0), |proxy| (&proxy.endpoint.host, proxy.endpoint.port));
        values.extend([
            set(&format!(".{scheme} host"), format!("'{host}'")),
            set(&format!(".{scheme} port"), port.to_string()),
        ]);
    }
    values
}

fn kde(wanted: &Wanted) -> Vec<Value> {
    let set = |key: &str, value: String| Value::set(&["Proxy Settings", key], value);
    let Some(list) = wanted.list() else { return vec![set("ProxyType", "0".into())] };
    let spelled = |proxy: &Option<ProxyUrl>| {
        proxy
            .as_ref()
            .map(|proxy| format!("http://{} {}", proxy.endpoint.host, proxy.endpoint.port))
            .unwrap_or_default()
    };
    vec![
        set("ProxyType", "1".into()),
        set("httpProxy", spelled(&wanted.http)),
        set("httpsProxy", spelled(&wanted.https)),
        set("NoProxyFor", list),
        set("ReversedException", "false".into()),
    ]
}
