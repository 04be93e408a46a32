//! The debug log explains a failed sign-in.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use clearway_core::redact::mask_text;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::proxies::{USER, rig, scripted_proxy};
use crate::rig::Notes;

#[test]
fn it_names_the_account_proxy_scheme_verdict_and_budget_but_not_the_password() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let writer = Arc::new(file.reopen().unwrap());
    let lines = tracing_subscriber::fmt::layer().with_ansi(false).with_writer(writer);
    let own = Targets::new().with_target("clearway", Level::DEBUG);
    tracing_subscriber::registry().with(own).with(lines).init();

    let proxy = scripted_proxy(&Notes::default(), |_, _| Some(407));
    rig(proxy, "hunter2").probe("logged.test:443").says("502");

    let log = std::fs::read_to_string(file.path()).unwrap();
    assert!(!log.contains("hunter2"));
    assert!(!log.contains(&BASE64_STANDARD.encode(format!("{USER}:hunter2"))));
    // The other tests log here too. The background service masks each line.
    let own_lines = log.lines().filter(|line| line.contains("logged.test"));
    let log: String = own_lines.map(|line| mask_text(line) + "\n").collect();
    for expected in [
        "alice",
        &format!("proxy=127.0.0.1:{proxy}"),
        "scheme=Basic",
        "purpose=BackgroundProbe",
        "verdict=Rejected",
        "budget=1 of 2 failed",
        "allowance=Reserved",
        "a relayed connection failed",
    ] {
        assert!(log.contains(expected), "no {expected} in {log}");
    }
}
