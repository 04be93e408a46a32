//! Gives pods the company's CA certificates, from a ConfigMap that the user makes.

use std::path::Path;

use clearway_core::shell::quote;
use serde_json::{Value, json};

const CONFIG_MAP: &str = "company-ca";
const FOLDER: &str = "/etc/company-ca";
const FILE: &str = "ca-bundle.pem";
const VARIABLES: [&str; 4] =
    ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS"];

pub(super) fn volumes() -> Value {
    json!([{ "name": CONFIG_MAP, "configMap": { "name": CONFIG_MAP } }])
}

pub(super) fn mounts() -> Value {
    json!([{ "name": CONFIG_MAP, "mountPath": FOLDER, "readOnly": true }])
}

pub(super) fn variables() -> [Value; 4] {
    VARIABLES.map(|name| json!({ "name": name, "value": format!("{FOLDER}/{FILE}") }))
}

/// With the public certificates, the bundle is too large to be part of the patch.
pub(super) fn note(bundle: &Path) -> String {
    let source = quote(&format!("--from-file={FILE}={}", bundle.display()));
    format!(
        "First run this in the workload's namespace: kubectl create configmap {CONFIG_MAP} {source}"
    )
}
