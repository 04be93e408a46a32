//! What Clearway learns from a real API server, as its administrator and as a user with few rights.
//! The cloud's nodes are stand-ins: objects with no kubelet behind them.

use clearway_tests::ApiCertificate::WithLocalhost;
use clearway_tests::Network::Home;
use clearway_tests::{KUSTOMIZE, Proxy, eventually};
use serde_json::{Value, json};

use crate::story::at;

const OBJECTS: &str = r#"
apiVersion: v1
kind: Node
metadata: { name: old }
spec: { providerID: "aws:///eu-west-1a/i-1", podCIDRs: [100.64.0.0/24] }
status:
  addresses: [{ type: InternalIP, address: 10.8.41.2 }]
  nodeInfo: { kubeletVersion: v1.25.16-eks-1 }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: coredns, namespace: kube-system }
data: { Corefile: ".:53 {\n  kubernetes corp.k8s in-addr.arpa {\n  }\n}\n" }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: dev }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: dev }
rules: [{ apiGroups: ["", batch], resources: [cronjobs, configmaps], verbs: [get, list] }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: dev }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: dev }
subjects: [{ kind: ServiceAccount, name: dev, namespace: default }]
---
apiVersion: v1
kind: ConfigMap
metadata: { name: proxy }
data: { HTTPS_PROXY: "http://alice:hunter2@proxy.corp.test:3129", list: .corp.test }
"#;

const CRON_JOB: &str = r#"
apiVersion: batch/v1
kind: CronJob
metadata: { name: backup }
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: backup
              envFrom: [{ configMapRef: { name: proxy } }]
              env: [{ name: NO_PROXY, valueFrom: { configMapKeyRef: { name: proxy, key: list } } }]
"#;

#[test]
fn a_clusters_facts_make_a_patch_that_the_api_accepts() {
    let lab = at(Home);
    let laptop = lab.laptop();
    lab.vm().start_kubernetes(WithLocalhost);
    laptop.write("app/base.yaml", CRON_JOB);
    laptop.command("kubectl create -f - -f app/base.yaml").input(OBJECTS).run().succeeds();
    let versions = "kubectl get cronjobs,configmaps,services -o jsonpath='{.items[*].metadata.resourceVersion}'";
    eventually("the API's service", || laptop.run("kubectl get service kubernetes").result());
    let before = laptop.run(versions).succeeds().stdout;

    let facts: Value = laptop.clearway("cluster facts --json").succeeds().json();
    assert_eq!(facts["service_ips"], json!(["172.20.0.1"]));
    assert_eq!(facts["service_ranges"], json!(["172.20.0.0/16"]));
    assert_eq!(facts["domain"], "corp.k8s");
    assert_eq!(facts["nodes"][0]["sends_path_as_authority"], true);
    let env =
        laptop.clearway(&format!("cluster patch --format env --proxy {}", Proxy::Plain)).succeeds();
    let list = env.stdout.lines().find_map(|line| line.strip_prefix("NO_PROXY=")).unwrap();
    for entry in [
        "172.20.0.1",
        "100.64.0.0/24",
        "10.8.0.0/16",
        "169.254.169.254",
        ".corp.k8s.",
        ".corp.test",
    ] {
        assert!(list.split(',').any(|one| one == entry), "{entry} is not in {list}");
    }
    let lint =
        laptop.clearway("lint --context rancher-desktop").exits_with(1).never_says("hunter2");
    lint.says("default/configmap/proxy: password-in-clear")
        .says("172.20.0.1")
        .says("old (v1.25.16");

    let accepted = |arguments: &str| {
        let patch =
            laptop.clearway(&format!("cluster patch {arguments}")).succeeds().never_says("hunter2");
        laptop
            .write("app/kustomization.yaml", &format!("resources: [base.yaml]\n{}", patch.stdout));
        let replace = "kubectl replace --dry-run=server -f built.yaml -o yaml";
        laptop.run(&format!("{KUSTOMIZE} build app >built.yaml && {replace}")).succeeds()
    };
    accepted("").says("secretKeyRef").never_says("configMapKeyRef");
    accepted("--tunnel a.example.test --tunnel b.example.test:8443").says("restartPolicy: Always");
    assert_eq!(laptop.run(versions).succeeds().stdout, before);

    let as_dev = r#"kubectl config set-credentials dev --token="$(kubectl create token dev)" && kubectl config set-context dev --cluster=rancher-desktop --user=dev"#;
    laptop.run(as_dev).succeeds();
    let facts = laptop.clearway("cluster facts --context dev").succeeds();
    facts.says("Denied: read nodes.").says("Assumed: the cluster's domain is cluster.local.");
    accepted("--context dev").says("$(KUBERNETES_SERVICE_HOST)");
    laptop
        .clearway("cluster patch --context dev --format env")
        .exits_with(2)
        .says("--service-cidr");
    laptop.clearway("lint --context dev").exits_with(1).says("Only default was read.");

    laptop
        .clearway("cluster patch --proxy http://172.28.0.1:7429")
        .exits_with(2)
        .says("this computer's");
    laptop.clearway("cluster facts --context gone").exits_with(2).says("Use one of");
    lab.vm().stop_kubernetes();
    laptop.clearway("cluster patch --format flux").exits_with(2).says("clearway status");
    let offline = format!("cluster patch --proxy {} --service-cidr 10.96.0.0/12", Proxy::Plain);
    let patch = laptop.clearway(&offline).succeeds().says("No cluster was read");
    let unseen = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: new}, spec: {template: {spec: {containers: [{name: any, env: []}]}}}}";
    laptop.write("app/base.yaml", &format!("---\n{unseen}\n"));
    laptop.write("app/kustomization.yaml", &format!("resources: [base.yaml]\n{}", patch.stdout));
    let lint = format!("{KUSTOMIZE} build app | clearway lint - --service-cidr 10.96.0.0/12");
    laptop.run(&lint).succeeds().says("0 findings in 1 set");
}
