//! From the start of a change of network until curl works in a new shell, by the right proxy.
//!
//! The baseline sets the right variable immediately, which measures the lab's own overhead.

use clearway_tests::{DAY, Lab, Network, Proxy, Tunnel, WEBSITE, eventually, wait_for};

use crate::table::{Table, milliseconds, repeats};

const ROUNDS: usize = repeats(10);

type Move = (&'static str, fn(&Lab), Option<Proxy>);

const MOVES: [Move; 3] = [
    ("home to VPN", |lab| lab.connect_vpn(Tunnel::Split), Some(Proxy::AnyPort)),
    ("VPN to office", |lab| lab.join(Network::Office), Some(Proxy::Plain)),
    ("office to home", |lab| lab.join(Network::Home), None),
];

pub(crate) fn run() -> Table {
    let lab = Lab::start();
    let laptop = lab.laptop();
    // The company's servers start on first use.
    MOVES.iter().for_each(|(_, change, _)| change(&lab));
    let by_hand = time_moves(&lab, |proxy| format!("export https_proxy={proxy}"));

    laptop.configure(DAY);
    let _daemon = laptop.start_daemon();
    wait_for("the shell's hook", || laptop.read(".bashrc").contains("clearway"));
    let by_clearway = time_moves(&lab, |proxy| format!(r#"[ "$https_proxy" = "{proxy}" ]"#));

    let mut table = Table::default();
    for (((name, ..), by_clearway), by_hand) in MOVES.iter().zip(by_clearway).zip(by_hand) {
        table.add(&format!("{name}, Clearway"), "ms", by_clearway).at_most(2000.0);
        table.add(&format!("{name}, variable set by hand"), "ms", by_hand);
    }
    table
}

/// Times each move. `before_curl` is the shell's first command, given the proxy that is right there.
fn time_moves(lab: &Lab, before_curl: fn(&str) -> String) -> [Vec<f64>; MOVES.len()] {
    let mut times = MOVES.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for ((name, change, proxy), times) in MOVES.iter().zip(&mut times) {
            let proxy = proxy.map(|proxy| proxy.to_string()).unwrap_or_default();
            let line = format!("{} && curl -fsS https://{WEBSITE}/", before_curl(&proxy));
            times.push(milliseconds(|| {
                change(lab);
                eventually(name, || lab.laptop().new_shell(&line).result())
            }));
        }
    }
    times
}
