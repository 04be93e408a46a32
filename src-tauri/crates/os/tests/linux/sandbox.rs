//! Gives a test its own network, processes, HOME, `/etc` and `/run`.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use clearway_os::paths::Paths;
use clearway_os::watch::{WatchEvent, Watcher};

const INSIDE: &str = "CLEARWAY_TEST_SANDBOX";
/// Generous, since only a failing test waits this long.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(30);
/// Long enough for an event that should not come to show itself.
const QUIET: Duration = Duration::from_millis(500);

/// The shell stays as process 1 to reap orphans, and all that the test started dies with it.
const SET_UP: &str = r#"
    set -e
    mount -t tmpfs tmpfs /run
    mkdir -p /run/etc/upper /run/etc/work /run/home /run/dbus
    mkdir -m 700 /run/user
    mount -t overlay overlay -o lowerdir=/etc,upperdir=/run/etc/upper,workdir=/run/etc/work /etc
    rm -f /etc/environment /etc/resolv.conf
    mount -t tmpfs tmpfs /etc/profile.d
    ip link set lo up
    cd /run/home
    "$@"
"#;

/// Runs the calling test again inside the sandbox, where it runs `test`.
pub(crate) fn sandboxed(test: impl AsyncFnOnce(Paths)) {
    if std::env::var_os(INSIDE).is_some() {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        return runtime.block_on(test(Paths::for_this_user().unwrap()));
    }
    let output = Command::new("unshare")
        .args((!rustix::process::geteuid().is_root()).then_some("--map-root-user"))
        .args([
            "--net",
            "--mount",
            "--pid",
            "--kill-child",
            "--mount-proc",
            "sh",
            "-c",
            SET_UP,
            "sh",
        ])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap()])
        .env_clear()
        .envs([(INSIDE, "1"), ("HOME", "/run/home"), ("XDG_RUNTIME_DIR", "/run/user")])
        .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin")
        .env("DBUS_SESSION_BUS_ADDRESS", "unix:path=/run/user/bus")
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
}

/// Runs a script that must succeed, and gives what it printed.
pub(crate) fn sh(script: &str) -> String {
    // Into a file, since a daemon would hold a pipe open.
    let log = tempfile::NamedTempFile::new_in("/run").unwrap();
    let to_log = || log.as_file().try_clone().unwrap();
    let status =
        Command::new("sh").args(["-ec", script]).stdout(to_log()).stderr(to_log()).status();
    let output = std::fs::read_to_string(&log).unwrap();
    assert!(status.unwrap().success(), "{script}\n{output}");
    output
}

pub(crate) fn write(path: impl Into<PathBuf>, text: &str) {
    let path = std::path::absolute(path.into()).unwrap();
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

pub(crate) fn start_session_bus() {
    sh("dbus-daemon --session --fork --address=$DBUS_SESSION_BUS_ADDRESS");
}

pub(crate) async fn eventually(what: &str, holds: impl Fn() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(TIMEOUT, wait).await.expect(what);
}

/// Waits for `wanted`, then for the burst to end.
pub(crate) async fn expect_event(watcher: &mut Watcher, wanted: WatchEvent, after: &str) {
    let wait = async { while watcher.next().await != wanted {} };
    assert!(tokio::time::timeout(TIMEOUT, wait).await.is_ok(), "no {wanted:?} after {after}");
    while tokio::time::timeout(QUIET / 5, watcher.next()).await.is_ok() {}
}

pub(crate) async fn expect_no_event(watcher: &mut Watcher) {
    assert_eq!(tokio::time::timeout(QUIET, watcher.next()).await.ok(), None);
}
