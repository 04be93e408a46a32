//! `kubeconfigs/` holds files in the shapes that users have, with made-up values. `kubeconfigs.json` is
//! what `kubectl config view` 1.33 reads in each.

use std::fs;
use std::path::{Path, PathBuf};

use clearway_edit::{Journal, Origin, UndoScope, text};
use clearway_targets::kubeconfig::{self, Kubeconfig};
use serde_json::{Map, Value, json};

fn samples() -> Vec<(PathBuf, Value)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/targets/kubeconfigs");
    let expected: Map<_, _> = serde_json::from_str(include_str!("kubeconfigs.json")).unwrap();
    assert_eq!(expected.len(), fs::read_dir(&folder).unwrap().count());
    expected.into_iter().map(|(name, expected)| (folder.join(name), expected)).collect()
}

fn load(files: &[&Path]) -> Kubeconfig {
    let list = std::env::join_paths(files).unwrap();
    kubeconfig::load(
        &[("KUBECONFIG", list.to_str().unwrap())].into_iter().collect(),
        Path::new("/"),
    )
}

fn servers(kubeconfig: &Kubeconfig) -> Value {
    assert_eq!(kubeconfig.problems, []);
    kubeconfig.clusters.iter().map(|one| (one.name.clone(), json!(one.server))).collect()
}

fn lines(file: &Path) -> Vec<String> {
    text::read(file).unwrap().unwrap().as_str().split_inclusive('\n').map(Into::into).collect()
}

#[test]
fn every_sample_reads_as_it_does_to_kubectl() {
    for (file, expected) in samples() {
        let read = load(&[&file]);
        assert_eq!(servers(&read), expected["clusters"], "{}", file.display());
        assert_eq!(json!(read.current), expected["current_context"]);
    }
}

#[test]
fn every_cluster_of_every_sample_is_repointed_alone_and_restored() {
    for (sample, expected) in samples() {
        for name in expected["clusters"].as_object().unwrap().keys() {
            let folder = tempfile::tempdir().unwrap();
            let (file, original) = (folder.path().join("config"), fs::read(&sample).unwrap());
            fs::write(&file, &original).unwrap();
            let journal = Journal::open(folder.path()).unwrap();
            let (before, cluster) = (lines(&file), load(&[&file]).cluster(name).unwrap().clone());
            let plan = kubeconfig::repoint(&cluster, "https://127.0.0.1:1", Some("kubernetes"));
            let plan = plan.unwrap_or_else(|error| panic!("{name}: {error}"));
            journal.apply(&plan, Origin::User).unwrap().unwrap();

            let (after, mut wanted) = (load(&[&file]), expected["clusters"].clone());
            wanted[name] = json!("https://127.0.0.1:1");
            assert_eq!(servers(&after), wanted);
            let renamed = after.clusters.iter().filter(|one| one.tls_server_name.is_some());
            assert_eq!(renamed.map(|one| &one.name).collect::<Vec<_>>(), [name]);
            let now = lines(&file);
            assert!(before.iter().filter(|line| !now.contains(line)).count() <= 1, "{now:#?}");
            assert_eq!(fs::read(&file).unwrap()[..3], original[..3], "the encoding has changed");

            assert_eq!(journal.apply(&plan, Origin::User).unwrap(), None);
            journal.undo(&UndoScope::All).unwrap();
            assert_eq!(fs::read(&file).unwrap(), original);
        }
    }
}

#[test]
fn the_first_file_to_name_a_cluster_wins_and_a_broken_one_hides_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, text: &str| {
        fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name)
    };
    let entry = |server: &str| format!("clusters: [{{name: a, cluster: {{server: '{server}'}}}}]");
    let broken = file("broken", "kind: Config\nclusters: a: b");
    let read = load(&[
        Path::new("/missing"),
        &broken,
        &file("1", &entry("one")),
        &file("2", &entry("two")),
    ]);
    assert_eq!((read.clusters.len(), read.clusters[0].server.as_str()), (1, "one"));
    assert_eq!((read.problems.len(), read.problems[0].line), (1, Some(2)));
}

#[test]
fn a_diff_shows_no_credential() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("config");
    let text = "users: [{name: u, user: {token: hush}}]\n\
                clusters: [{name: a, cluster: {server: 'https://a', proxy-url: 'http://u:hush@p:1'}}]\n";
    fs::write(&file, text).unwrap();
    let plan = kubeconfig::repoint(&load(&[&file]).clusters[0], "https://b", None).unwrap();
    let diff = Journal::open(folder.path()).unwrap().preview(&plan).unwrap().files.remove(0).diff;
    assert!(diff.contains("https://b") && !diff.contains("hush"), "{diff}");
}
