use clearway_os::{env, process};
use tokio::time::Instant;

use crate::sandbox::{TIMEOUT, eventually, sandboxed, sh};

#[test]
fn finds_an_app_by_its_long_name_but_not_its_helpers() {
    sandboxed(async |_| {
        sh("cp /bin/sh rancher-desktop-app
            HTTPS_PROXY=p:1 ./rancher-desktop-app -c './rancher-desktop-app -c \"sleep 600; :\"; :' &");
        eventually("its helper runs", || !process::find(&["sleep"]).is_empty()).await;
        let found = process::find(&["other", "rancher-desktop-app"]);
        let found: Vec<_> =
            found.iter().map(|app| (&*app.name, app.vars.get("HTTPS_PROXY"))).collect();
        assert_eq!(found, [("rancher-desktop-app", Some("p:1"))]);
    });
}

#[test]
fn passes_more_than_a_pipe_holds_both_ways() {
    sandboxed(async |_| {
        let (input, deadline) = ("x".repeat(1 << 20), Instant::now() + TIMEOUT);
        let argv = ["sh", "-c", "cat; echo oops >&2; exit 3"];
        let output =
            process::run(&argv, &env::current(), input.as_bytes(), deadline).await.unwrap();
        assert_eq!((output.stdout.len(), &*output.stderr), (input.len(), "oops\n"));
        assert_eq!(output.status.code(), Some(3));
    });
}

#[test]
fn which_skips_relative_folders_and_files_that_cannot_run() {
    sandboxed(async |paths| {
        sh("mkdir a b c c/dir; touch tool a/tool b/tool c/tool; chmod +x tool a/tool c/tool");
        let mut vars = env::current();
        vars.set("PATH", format!(":.:a:{0}/b:{0}/c", paths.home.display()));
        assert_eq!(process::which("tool", &vars), Some(paths.home.join("c/tool")));
        assert_eq!(process::which("dir", &vars), None);
    });
}
