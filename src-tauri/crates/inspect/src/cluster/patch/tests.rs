use clearway_edit::yaml::Document;
use serde_json::{Value, json};

use super::*;
use crate::cluster::ClusterQuery;
use crate::cluster::workloads::DEPLOYMENT;
use crate::lint::{LintSource, Linter};

const PROXY: &str = "http://proxy.corp.test:3128";
const FORMATS: [PatchFormat; 4] =
    [PatchFormat::Flux, PatchFormat::Kustomize, PatchFormat::Helm, PatchFormat::Env];

fn facts() -> ClusterFacts {
    let service_cidr = Some("172.20.0.0/16".to_owned());
    ClusterFacts::from_query(&ClusterQuery { service_cidr, ..ClusterQuery::default() }).unwrap()
}

fn workload(env: Value) -> Workload {
    let pod = json!({ "containers": [{ "name": "manager", "env": env }] });
    Workload { kind: DEPLOYMENT, name: "web".into(), namespace: "apps".into(), is_flux: true, pod }
}

fn patch(request: &PatchRequest, workloads: &[Workload]) -> Result<String, ClusterError> {
    let computer = ThisComputer {
        is_relay: &|proxy| proxy.endpoint.port == 7429,
        ca_bundle: Some("/state/ca-bundle.pem".as_ref()),
        signs_in_to: vec!["proxy.corp.test:3129".parse().unwrap()],
    };
    let options = PatchOptions::new(request, &computer)?;
    Ok(render::patch(&options, &facts(), workloads)?.text)
}

fn with_proxy(format: PatchFormat, proxy: &str) -> PatchRequest {
    PatchRequest { format, proxy: Some(proxy.to_owned()), ..PatchRequest::default() }
}

#[test]
fn every_format_passes_lint_and_leaves_the_password_out() {
    for format in FORMATS {
        for proxy in [PROXY, "http://alice:hunter2@proxy.corp.test:3129"] {
            let text = patch(&with_proxy(format, proxy), &[]).unwrap();
            assert!(!text.contains("hunter2"), "{text}");
            let source = LintSource::Text { name: "patch".into(), text: text.clone() };
            let report = Linter::read(&[source]).check(&facts());
            assert_eq!(
                (report.checked, report.findings, report.problems),
                (1, vec![], vec![]),
                "{text}"
            );
        }
    }
}

#[test]
fn only_a_proxy_that_wants_a_sign_in_and_gets_none_is_warned_of() {
    for format in FORMATS {
        let warns = |proxy| patch(&with_proxy(format, proxy), &[]).unwrap().contains("407");
        let proxies = [PROXY, "proxy.corp.test:3129", "http://a:b@proxy.corp.test:3129"];
        assert_eq!(proxies.map(warns), [false, true, false]);
    }
}

#[test]
fn the_ca_is_added_wherever_a_volume_can_be() {
    let with_ca = |format| PatchRequest { ca: true, ..with_proxy(format, PROXY) };
    for format in [PatchFormat::Flux, PatchFormat::Kustomize, PatchFormat::Helm] {
        let text = patch(&with_ca(format), &[workload(json!([]))]).unwrap();
        for part in ["name: SSL_CERT_FILE", "mountPath: /etc/company-ca", "configMap:", "/state/"] {
            assert!(text.contains(part), "{part} is not in {text}");
        }
    }
    assert!(matches!(patch(&with_ca(PatchFormat::Env), &[]), Err(ClusterError::CaNeedsVolume)));
    assert!(matches!(
        patch(&with_ca(PatchFormat::Kustomize), &[]),
        Err(ClusterError::CaNeedsContainer)
    ));
}

#[test]
fn a_workloads_own_settings_are_kept_and_fixed() {
    let env = json!([
        { "name": "https_proxY", "value": PROXY },
        { "name": "no_proxy", "value": "git.corp.test:8443;10.*" },
    ]);
    let text = patch(&PatchRequest::default(), &[workload(env)]).unwrap();
    for part in ["name: HTTPS_PROXY", "$patch: delete", ",git.corp.test:8443,10.0.0.0/8\n"] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    assert!(!text.contains("HTTP_PROXY"), "{text}");
}

#[test]
fn a_proxy_from_a_secret_is_left_alone() {
    let env = json!([{ "name": "HTTPS_PROXY", "valueFrom": { "secretKeyRef": { "name": "s", "key": "k" } } }]);
    let text = patch(&PatchRequest::default(), &[workload(env)]).unwrap();
    assert!(text.contains("name: NO_PROXY") && !text.contains("name: HTTPS_PROXY"), "{text}");
}

#[test]
fn this_computers_proxy_is_never_handed_to_pods() {
    for local in
        ["http://127.0.0.1:3128", "localhost:3128", "http://[::1]:1", "http://172.28.0.1:7429"]
    {
        let own = workload(json!([{ "name": "HTTPS_PROXY", "value": local }]));
        for refused in [
            patch(&with_proxy(PatchFormat::Env, local), &[]),
            patch(&PatchRequest::default(), &[own]),
        ] {
            assert!(matches!(refused, Err(ClusterError::LocalProxy(_))), "{local}");
        }
    }
}

#[test]
fn strings_that_yaml_1_1_would_retype_are_quoted() {
    for text in ["no", "On", "y", "null", "~", "", "0", "60", "010", "1_000", "1:30", "2001-01-01"]
    {
        let written = yaml::document(&json!({ "value": text })).unwrap();
        assert_eq!(written.replace('\'', "\""), format!("value: \"{text}\"\n"));
    }
}

#[test]
fn a_patch_is_embedded_as_a_block_with_names_first() {
    let containers = json!([{ "args": ["-t", "60"], "name": "app", "value": null }]);
    let patches = json!([{ "patch": { "containers": containers }, "target": { "kind": "Job" } }]);
    let expected = "\
patches:
  - target:
      kind: Job
    patch: |
      containers:
        - name: app
          args:
            - -t
            - \"60\"
          value: null
";
    assert_eq!(yaml::document(&json!({ "patches": patches })).unwrap(), expected);
}

#[test]
fn odd_names_stay_text_or_are_refused() {
    let odd = "a\"b\n- c: 'd'\u{2028}\\ #e";
    let request =
        PatchRequest { container: Some(odd.into()), ..with_proxy(PatchFormat::Flux, PROXY) };
    let text = patch(&request, &[]).unwrap();
    let outer = Document::parse(&text).unwrap();
    let embedded = outer.root().unwrap().get("patches").unwrap().items().unwrap().next().unwrap();
    let inner = Document::parse(embedded.get("patch").unwrap().text().unwrap()).unwrap();
    let path = ["spec", "template", "spec", "containers"];
    let containers = path.iter().fold(inner.root().unwrap(), |node, key| node.get(key).unwrap());
    assert_eq!(containers.items().unwrap().next().unwrap().get("name").unwrap().text(), Some(odd));
    assert_eq!(yaml::comment(odd).lines().count(), 1);

    let plain = with_proxy(PatchFormat::Kustomize, PROXY);
    let refused = [
        PatchRequest { tunnels: vec!["a.test,exec=sh".into()], ..plain.clone() },
        PatchRequest { tunnels: vec!["10.0.0.1".into()], ..plain.clone() },
        PatchRequest { no_proxy: vec!["$(reboot)".into()], ..plain.clone() },
        PatchRequest { workload: Some(odd.into()), ..plain },
    ];
    for request in refused {
        assert!(matches!(patch(&request, &[]), Err(ClusterError::Invalid { .. })), "{request:?}");
    }
}
