//! The desktop's own proxy, which browsers follow.

use clearway_core::problem::Problem;
use clearway_core::proxy_url::{ProxyScheme, ProxyUrl};
use clearway_core::settings::Target;
use clearway_core::system::Source;
use clearway_core::system::gnome::SCHEMA;
use clearway_core::system::store::{GNOME, INTERNET_SETTINGS, NETWORK_SERVICES};
use clearway_edit::values::{Format, Lines, Value};

use super::{Tool, Wanted};

const AUTO_DETECT: &str = "While Windows's \"Automatically detect settings\" is on, a network's WPAD still comes first for browsers.";

pub(super) const TOOL: Tool = Tool {
    target: Target::System,
    title: "The desktop",
    description: "Sets the system's own proxy, which browsers follow. The `system` profile still means what it had before.",
    program: if cfg!(windows) {
        "cmd"
    } else if cfg!(target_os = "macos") {
        "/usr/sbin/networksetup"
    } else {
        "gsettings"
    },
    reads_variables: true,
    file: |user| match (std::env::consts::OS, Source::of_desktop(&user.vars)) {
        ("windows", _) => (INTERNET_SETTINGS.into(), Format::Json),
        ("macos", _) => (NETWORK_SERVICES.into(), Format::Json),
        (_, Some(Source::Kde)) => {
            (user.places.config_home.join("kioslaverc"), Format::Lines(Lines::Kde))
        }
        _ => (GNOME.into(), Format::Lines(Lines::Gsettings)),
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
        let changes = file.with(match file.path.to_str() {
            _ if wanted.is_the_systems && !wanted.is_relay => Vec::new(),
            Some(INTERNET_SETTINGS) => windows(wanted),
            Some(NETWORK_SERVICES) => macos(wanted),
            Some(GNOME) => gnome(wanted),
            _ => kde(wanted),
        });
        let changes =
            changes.noting((file.path.as_os_str() == INTERNET_SETTINGS).then_some(AUTO_DETECT));
        Ok(if file.path.is_absolute() { changes } else { changes.in_the_system() })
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

fn windows(wanted: &Wanted) -> Vec<Value> {
    let mut values = vec![
        Value::set(&["ProxyEnable"], u32::from(wanted.single().is_some())),
        Value::unset(&["AutoConfigURL"]),
    ];
    let server = match (&wanted.http, &wanted.https) {
        (None, None) => return values,
        (Some(http), Some(https)) if http == https => http.endpoint.to_string(),
        (http, https) => {
            let each = [("http", http), ("https", https)].into_iter();
            each.filter_map(|(scheme, proxy)| {
                Some(format!("{scheme}={}", proxy.as_ref()?.endpoint))
            })
            .collect::<Vec<_>>()
            .join(";")
        }
    };
    values.extend([
        Value::set(&["ProxyServer"], server),
        Value::set(&["ProxyOverride"], wanted.wildcards().join(";")),
    ]);
    values
}

fn macos(wanted: &Wanted) -> Vec<Value> {
    let mut values = Vec::new();
    for service in &wanted.network_services {
        let mut set =
            |key: &str, value: serde_json::Value| values.push(Value::set(&[service, key], value));
        for (kind, proxy) in [("HTTP", &wanted.http), ("HTTPS", &wanted.https)] {
            set(&format!("{kind}Enable"), u32::from(proxy.is_some()).into());
            if let Some(proxy) = proxy {
                set(&format!("{kind}Proxy"), proxy.endpoint.host.as_str().into());
                set(&format!("{kind}Port"), proxy.endpoint.port.into());
            }
        }
        set("ProxyAutoConfigEnable", 0.into());
        set("ProxyAutoDiscoveryEnable", 0.into());
        if wanted.single().is_some() {
            set("ExceptionsList", wanted.wildcards().into());
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use clearway_core::system::{macos, windows::InternetSettings};
    use serde_json::{Map, Value as Json};

    use super::*;

    fn flat(values: Vec<Value>) -> Json {
        let pairs =
            values.into_iter().filter_map(|one| Some((one.key.last()?.clone(), one.value?)));
        pairs.collect::<Map<_, _>>().into()
    }

    #[test]
    fn what_windows_and_macos_are_given_reads_back_as_it_was_meant() {
        for http in ["a:80", "b:81"] {
            let wanted = Wanted {
                http: http.parse().ok(),
                https: "b:81".parse().ok(),
                bypass: vec!["10.0.0.0/8".into(), ".corp.test".into()],
                network_services: vec!["Wi-Fi".into()],
                ..Wanted::default()
            };
            let registry: InternetSettings =
                serde_json::from_value(flat(windows(&wanted))).unwrap();
            for found in
                [registry.found(Source::WindowsRegistry), macos::parse(&flat(macos(&wanted)))]
            {
                assert_eq!(
                    found.upstream(),
                    clearway_core::upstream::Upstream::Fixed {
                        http: wanted.http.clone(),
                        https: wanted.https.clone()
                    }
                );
                let bypasses =
                    |host: &str| found.bypass().matching(&host.parse().unwrap()).is_some();
                assert!(
                    bypasses("10.1.2.3:443")
                        && bypasses("git.corp.test:443")
                        && !bypasses("example.test:443")
                );
            }
        }
    }
}
