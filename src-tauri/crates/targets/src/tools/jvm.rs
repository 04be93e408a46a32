//! Maven and Gradle, which ignore the proxy variables and speak only plain HTTP to a proxy.

use clearway_core::problem::Problem;
use clearway_core::proxy_url::{ProxyScheme, ProxyUrl};
use clearway_core::settings::Target;
use clearway_edit::values::{Format, Lines, Value};
use serde_json::json;

use super::{Tool, Wanted};

pub(super) const MAVEN: Tool = Tool {
    target: Target::Maven,
    title: "Maven",
    description: "Sets the proxies in settings.xml. Maven ignores a terminal's variables.",
    program: "mvn",
    reads_variables: false,
    file: |user| (user.places.home.join(".m2/settings.xml"), Format::Maven),
    proxy_keys: &[&["proxies", "*", "host"]],
    edits: |file, wanted| {
        let ids = file.meaning["proxies"].as_object().into_iter().flatten().map(|(id, _)| id);
        let theirs = ids.filter(|id| !id.starts_with("clearway-"));
        let mut values: Vec<_> =
            theirs.map(|id| Value::set(&["proxies", id, "active"], "false")).collect();
        for (scheme, proxy) in proxies(wanted)? {
            let id = format!("clearway-{scheme}");
            let entry = proxy.map(|proxy| {
                let (host, port) = (&proxy.endpoint.host, proxy.endpoint.port.to_string());
                json!({ "id": id, "active": "true", "protocol": scheme, "host": host, "port": port, "nonProxyHosts": wanted.wildcards().join("|") })
            });
            values.push(Value::new(&["proxies", &id], entry));
        }
        Ok(file.with(values).noting(own_store(wanted)))
    },
};

pub(super) const GRADLE: Tool = Tool {
    target: Target::Gradle,
    title: "Gradle",
    description: "Sets the proxies in gradle.properties. Gradle ignores a terminal's variables.",
    program: "gradle",
    reads_variables: false,
    file: |user| {
        (
            user.path("GRADLE_USER_HOME", ".gradle").join("gradle.properties"),
            Format::Lines(Lines::Properties),
        )
    },
    proxy_keys: &[&["systemProp.http.proxyHost"], &["systemProp.https.proxyHost"]],
    edits: |file, wanted| {
        let mut values = Vec::new();
        for (scheme, proxy) in proxies(wanted)? {
            let key = |name| format!("systemProp.{scheme}.{name}");
            values.push(Value::new(
                &[&key("proxyHost")],
                proxy.map(|proxy| proxy.endpoint.host.clone()),
            ));
            values.push(Value::new(
                &[&key("proxyPort")],
                proxy.map(|proxy| proxy.endpoint.port.to_string()),
            ));
            // Java reads only http's list, and Gradle's own downloader each scheme's.
            values.push(Value::new(
                &[&key("nonProxyHosts")],
                proxy.map(|_| wanted.wildcards().join("|")),
            ));
        }
        Ok(file.with(values).noting(own_store(wanted)))
    },
};

fn proxies(wanted: &Wanted) -> Result<[(&'static str, Option<&ProxyUrl>); 2], Problem> {
    match wanted.http.iter().chain(&wanted.https).find(|proxy| proxy.scheme != ProxyScheme::Http) {
        Some(proxy) => Err(Problem::new(format!(
            "Java's builds cannot use {proxy}; the relay can do it for them"
        ))),
        None => Ok([("http", wanted.http.as_ref()), ("https", wanted.https.as_ref())]),
    }
}

fn own_store(wanted: &Wanted) -> Option<&'static str> {
    wanted.bundle.as_ref().map(|_| "Java has a trust store of its own. If that lacks the company's root, run `keytool -importcert -cacerts -file ROOT`.")
}
