//! Drives two relays of one user through random answers, bursts, changes of network and restarts.

use std::sync::{Arc, Mutex};

use clearway_core::Secret;
use clearway_core::proxy::{PacSource, Upstream};
use clearway_dial::Confirmation;
use clearway_relay::Policy;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::proxies::{Shared, USER, challenge, scripted_proxy, signing_in};
use crate::rig::{Notes, Rig, answer, in_parallel};

const RUNS: usize = 12;
const STEPS: usize = 30;
const PASSWORDS: [&str; 3] = ["one", "two", "three"];
const HOSTS: [&str; 6] =
    ["a.test", "b.test", "c.test", "check.test", "forbidden.test", "down.test"];

#[derive(Debug, Clone)]
enum Event {
    /// Each request is for one of [`HOSTS`], and is a tunnel or not.
    Requests(Vec<(usize, bool)>),
    Probes(Vec<usize>),
    /// The company changes the password, and how its proxy answers a wrong one.
    ChangePassword {
        to: usize,
        status: u16,
    },
    StrayRejection,
    SignIn {
        is_right: bool,
    },
    /// To the office, or to a network on which the PAC file names a stranger's proxy that offers this.
    Move(Option<&'static str>),
    Restart(usize),
}

/// The company's side.
struct Directory {
    password: &'static str,
    status: u16,
    has_stray: bool,
    failures_in_a_row: usize,
}

fn event() -> impl Strategy<Value = Event> {
    let (host, list) = (0..HOSTS.len(), prop::collection::vec);
    let status = prop::sample::select(&[407, 403, 503, 401, 500, 302, 400, 429][..]);
    let network = prop::sample::select(&[None, None, None, Some("Basic"), Some("NTLM")][..]);
    prop_oneof![
        6 => list((host.clone(), prop::bool::weighted(0.8)), 1..25).prop_map(Event::Requests),
        3 => prop::collection::vec(host, 1..6).prop_map(Event::Probes),
        2 => (0..PASSWORDS.len(), status).prop_map(|(to, status)| Event::ChangePassword { to, status }),
        1 => Just(Event::StrayRejection),
        2 => prop::bool::weighted(0.7).prop_map(|is_right| Event::SignIn { is_right }),
        2 => network.prop_map(Event::Move),
        1 => (0..2_usize).prop_map(Event::Restart),
    ]
}

impl Directory {
    fn answer(&mut self, host: &str, given: &str) -> u16 {
        if given != self.password || self.has_stray {
            self.failures_in_a_row += 1;
            return if std::mem::take(&mut self.has_stray) { 407 } else { self.status };
        }
        self.failures_in_a_row = 0;
        match host {
            "forbidden.test" => 403,
            "down.test" => 503,
            _ => 200,
        }
    }
}

/// Gives how often the budget was used up.
fn run(events: &[Event]) -> usize {
    let password = PASSWORDS[0];
    let directory = Directory { password, status: 407, has_stray: false, failures_in_a_row: 0 };
    let directory = Arc::new(Mutex::new(directory));
    let (shared, attempts) = (directory.clone(), Notes::default());
    let company = scripted_proxy(&attempts, move |host, given| {
        Some(shared.lock().unwrap().answer(host, given))
    });
    let (offer, leaked) = (Shared::new("Basic".into()), Notes::default());
    let (offered, noted) = (offer.clone(), leaked.clone());
    let stranger = answer(move |request| {
        request.header("proxy-authorization").inspect(|sent| noted.add(sent));
        challenge(*offered.lock().unwrap()).replace("3\r\nwho\r\n", "")
    });
    let keychain = Shared::new(password.into());
    let policy = |port: u16| {
        let script = format!("function FindProxyForURL() {{ return 'PROXY 127.0.0.1:{port}'; }}");
        let upstream = Upstream::Pac(PacSource::Script(script));
        Policy { upstream, confirmed: Default::default(), ..signing_in(port, &keychain, false) }
    };
    let first = Rig::new(policy(company));
    let confirmation = Confirmation::by_name(format!("127.0.0.1:{company}").parse().unwrap());
    first.accounts.confirm(Some(USER), &confirmation).unwrap();
    let mut rigs = [Rig::sharing(first.state.clone(), policy(company)), first];

    let (mut proxy, mut times_spent) = (company, 0);
    let failures = || directory.lock().unwrap().failures_in_a_row;
    for (index, event) in events.iter().enumerate() {
        let (failures_before, was_spent) = (failures(), rigs[0].accounts.is_spent(USER));
        let story = || format!("{:#?}\n{:?}", &events[..=index], attempts.all());
        match *event {
            Event::Requests(ref requests) => drop(in_parallel(requests.len(), |n| {
                let (rig, (host, is_tunnel)) = (&rigs[n % 2], requests[n]);
                let host = HOSTS[host];
                if is_tunnel {
                    rig.ask_tunnel(&format!("{host}:443")).1
                } else {
                    rig.get(&format!("http://{host}/"))
                }
            })),
            Event::Probes(ref hosts) => {
                in_parallel(hosts.len(), |n| {
                    rigs[n % 2].probe(&format!("{}:443", HOSTS[hosts[n]]))
                });
                assert!(failures_before > 0 || failures() <= 1, "probes spent both: {}", story());
            }
            Event::ChangePassword { to, status } => {
                let directory = &mut *directory.lock().unwrap();
                (directory.password, directory.status) = (PASSWORDS[to], status);
            }
            Event::StrayRejection => directory.lock().unwrap().has_stray = true,
            Event::SignIn { is_right } => {
                let typed = {
                    let directory = &mut *directory.lock().unwrap();
                    (directory.failures_in_a_row, directory.has_stray) = (0, false);
                    if is_right { directory.password } else { "typo" }
                };
                *keychain.lock().unwrap() = typed;
                rigs[0].accounts.renew(USER, &Secret::new(typed)).unwrap();
                if is_right && proxy == company {
                    let answers = rigs[1].burst(5);
                    assert!(answers.iter().all(|one| one.head.contains(" 200 ")), "{}", story());
                }
            }
            Event::Move(scheme) => {
                *offer.lock().unwrap() = scheme.unwrap_or_default();
                proxy = if scheme.is_some() { stranger } else { company };
                rigs.iter().for_each(|rig| rig.set_policy(policy(proxy)));
            }
            Event::Restart(n) => rigs[n] = Rig::sharing(rigs[n].state.clone(), policy(proxy)),
        }
        assert!(failures() <= 2, "{} failures in a row: {}", failures(), story());
        assert_eq!(leaked.all(), [""; 0], "{}", story());
        let is_newly_spent = !was_spent && rigs[0].accounts.is_spent(USER);
        assert!(!is_newly_spent || proxy == company, "a stranger spent the budget: {}", story());
        times_spent += usize::from(is_newly_spent);
    }
    times_spent
}

/// CLEARWAY_LAB_SEED gives other runs. They go side by side, since each mostly waits for a second attempt.
#[test]
fn the_budget_holds_and_no_unconfirmed_proxy_is_answered() {
    let seed = std::env::var("CLEARWAY_LAB_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut runner =
        TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
    let events = prop::collection::vec(event(), STEPS);
    let runs: Vec<_> = (0..RUNS).map(|_| events.new_tree(&mut runner).unwrap().current()).collect();
    let times_spent: usize = in_parallel(RUNS, |n| run(&runs[n])).into_iter().sum();
    assert!(times_spent > 0, "no run has reached the limit, so none has tested it");
}
