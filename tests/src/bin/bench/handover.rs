//! From the last step of a change of network until a request through the relay takes the new path.
//!
//! The baseline sends the same request straight to the right proxy, which measures the lab's own overhead.

use std::time::{SystemTime, UNIX_EPOCH};

use clearway_tests::{DAY, Lab, Network, Proxy, Tunnel, WEBSITE, eventually};

use crate::table::{Table, repeats};

const ROUNDS: usize = repeats(10);

type Move = (&'static str, fn(&Lab), Option<Proxy>);

/// Each one changes the address that the website sees.
const MOVES: [Move; 4] = [
    ("home to VPN", |lab| lab.connect_vpn(Tunnel::Split), Some(Proxy::AnyPort)),
    ("VPN to home", Lab::disconnect_vpn, None),
    ("home to office", |lab| lab.join(Network::Office), Some(Proxy::Plain)),
    ("office to home", |lab| lab.join(Network::Home), None),
];

pub(crate) fn run() -> Table {
    let lab = Lab::start();
    MOVES.iter().for_each(|(_, change, _)| change(&lab));
    lab.laptop().configure(&format!("{DAY}\n[relay]\nenabled = true"));
    lab.laptop().clearway("apply --yes").succeeds();

    let by_relay = time_moves(&lab, |_| "http://127.0.0.1:7429".to_owned());
    let by_hand =
        time_moves(&lab, |proxy| proxy.map(|proxy| proxy.to_string()).unwrap_or_default());

    let mut table = Table::default();
    for (((name, ..), by_relay), by_hand) in MOVES.iter().zip(by_relay).zip(by_hand) {
        table.add(&format!("{name}, by the relay"), "ms", by_relay).at_most(500.0);
        table.add(&format!("{name}, proxy named by hand"), "ms", by_hand);
    }
    table
}

fn time_moves(lab: &Lab, proxy_url: fn(Option<Proxy>) -> String) -> [Vec<f64>; MOVES.len()] {
    let mut times = MOVES.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for (&(_, change, proxy), times) in MOVES.iter().zip(&mut times) {
            change(lab);
            times.push(until_it_works(lab, &proxy_url(proxy), proxy.is_some()));
        }
    }
    times
}

/// Every move ends by writing resolv.conf.
fn until_it_works(lab: &Lab, proxy: &str, from_the_company: bool) -> f64 {
    let source = if from_the_company { "203.0.113.3" } else { "203.0.113.2" };
    let curl =
        format!("curl -fsS --max-time 0.05 -x '{proxy}' http://{WEBSITE}/ | grep -F from={source}");
    eventually("the new path", || lab.laptop().run(&curl).result());
    let now = SystemTime::now().duration_since(UNIX_EPOCH).expect("the time").as_secs_f64();
    let changed = lab.laptop().run("stat -c %.3Y /etc/resolv.conf").stdout;
    (now - changed.trim().parse::<f64>().expect("a file's time")) * 1000.0
}
