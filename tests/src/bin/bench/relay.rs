//! The relay beside Squid, px and tinyproxy, each straight to nginx on loopback. They take turns in
//! every round, so that changes in the machine's load affect all of them equally.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};

use clearway_tests::{Lab, Laptop, Process};

use crate::table::{Table, milliseconds, repeats};
use crate::usage::ProcessTree;

const ROUNDS: usize = repeats(7);
const LARGE_MB: u32 = 500;
/// Fetched this often in a row, so that hundredths of a second of CPU are fine enough.
const FETCHES: u32 = 4;
const TUNNELS: usize = 5000;
const FILES: &str = "/run/lab/laptop/bench";

/// A proxy under test, and its samples so far.
struct Candidate {
    name: &'static str,
    port: u16,
    process: Process,
    speeds: Vec<f64>,
    costs: Vec<f64>,
    rates: Vec<f64>,
}

pub(crate) fn run() -> Table {
    let lab = Lab::start();
    let laptop = lab.laptop();
    laptop.administer(&format!("head -c {LARGE_MB}MB /dev/urandom >/dev/shm/large"));
    laptop.start("origin", &format!("nginx -c {FILES}/nginx.conf"));
    laptop.await_listener("origin", "127.0.0.1:18080");
    let mut all = start(laptop);
    let (mut bare_speeds, mut bare_rates) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        bare_speeds.push(download(laptop, None));
        bare_rates.push(requests_per_second(laptop, 18080));
        for one in &mut all {
            let before = ProcessTree::of(&one.process).cpu_seconds();
            one.speeds.push(download(laptop, Some(one.port)));
            let spent = ProcessTree::of(&one.process).cpu_seconds() - before;
            one.costs.push(spent * 1000.0 / f64::from(LARGE_MB * FETCHES));
            one.rates.push(requests_per_second(laptop, one.port));
        }
    }

    let mut table = Table::default();
    let each = |table: &mut Table, what: &str, unit, of: fn(&Candidate) -> &Vec<f64>| {
        for one in &all {
            table.add(&format!("{what}, {}", one.name), unit, of(one).clone());
        }
    };
    table.add("tunnel, no proxy", "MB/s", bare_speeds);
    each(&mut table, "tunnel", "MB/s", |one| &one.speeds);
    let [ours, squid, ..] = &all;
    let peers = |round: usize, of: fn(&Candidate) -> &Vec<f64>| {
        all[1..].iter().map(move |peer| of(peer)[round])
    };
    let speed = |round| ours.speeds[round] / peers(round, |peer| &peer.speeds).fold(0.0, f64::max);
    table
        .add("tunnel, Clearway to the best peer", "×", (0..ROUNDS).map(speed).collect())
        .at_least(2.0);
    each(&mut table, "CPU", "s/GB", |one| &one.costs);
    let cost =
        |round| ours.costs[round] / peers(round, |peer| &peer.costs).fold(f64::MAX, f64::min);
    table.add("CPU, Clearway to the best peer", "×", (0..ROUNDS).map(cost).collect()).at_most(0.5);
    table.add("plain requests, no proxy", "/s", bare_rates);
    each(&mut table, "plain requests", "/s", |one| &one.rates);
    let rate = |round: usize| ours.rates[round] / squid.rates[round];
    table
        .add("plain requests, Clearway to Squid", "×", (0..ROUNDS).map(rate).collect())
        .at_least(3.0);

    for one in [ours, squid] {
        let _open = laptop.enter(|| open_tunnels(one.port)).expect("opening the tunnels");
        let megabytes = ProcessTree::of(&one.process).proportional_mb();
        let row =
            table.add(&format!("{TUNNELS} open tunnels, {}", one.name), "MB", vec![megabytes]);
        if one.port == ours.port {
            row.at_most(100.0);
        }
    }
    table
}

fn start(laptop: &Laptop) -> [Candidate; 4] {
    laptop.configure("[relay]\nenabled = true\nport = 18084");
    let px = "env PYTHONPATH=/run/lab/tools/px PYTHON_KEYRING_BACKEND=keyring.backends.null.Keyring \
              python3 -m px --listen=127.0.0.1 --port=18083";
    [
        ("Clearway", 18084, "clearway daemon".to_owned()),
        ("Squid", 18081, format!("squid -N -f {FILES}/squid.conf")),
        ("px", 18083, px.to_owned()),
        ("tinyproxy", 18082, format!("tinyproxy -d -c {FILES}/tinyproxy.conf")),
    ]
    .map(|(name, port, line)| {
        let process = laptop.command(&line).spawn(name);
        laptop.await_listener("origin", &format!("127.0.0.1:{port}"));
        Candidate { name, port, process, speeds: Vec::new(), costs: Vec::new(), rates: Vec::new() }
    })
}

/// In MB/s, through one tunnel. The client only counts, so that it takes little from the proxy.
fn download(laptop: &Laptop, proxy: Option<u16>) -> f64 {
    let fetch = || {
        let mut socket = match proxy {
            Some(port) => tunnel(port, 18080)?,
            None => TcpStream::connect("127.0.0.1:18080")?,
        };
        let mut buffer = vec![0; 1 << 20];
        for _ in 0..FETCHES {
            send_request(&mut socket, "GET /large HTTP/1.1\r\nHost: origin\r\n\r\n")?;
            let mut body = (&socket).take(u64::from(LARGE_MB) * 1_000_000);
            while body.limit() > 0 {
                if body.read(&mut buffer)? == 0 {
                    return Err(io::Error::other("the body was cut short"));
                }
            }
        }
        Ok(())
    };
    let taken = laptop.enter(|| milliseconds(|| fetch().expect("downloading the large file")));
    f64::from(LARGE_MB * FETCHES) * 1000.0 / taken
}

/// On eight connections that are kept alive.
fn requests_per_second(laptop: &Laptop, port: u16) -> f64 {
    let wrk = format!("wrk -t1 -c8 -d2s -s {FILES}/by-proxy.lua http://127.0.0.1:{port}/");
    let report = laptop.run(&wrk).succeeds().never_says("Non-2xx").stdout;
    let rate =
        report.lines().find_map(|line| line.strip_prefix("Requests/sec:")?.trim().parse().ok());
    rate.expect("wrk's rate")
}

/// Both ends of tunnels that have each carried a byte each way.
fn open_tunnels(proxy: u16) -> io::Result<Vec<[TcpStream; 2]>> {
    let origin = TcpListener::bind("127.0.0.1:0")?;
    let mut open = Vec::new();
    for _ in 0..TUNNELS {
        let mut ends = [tunnel(proxy, origin.local_addr()?.port())?, origin.accept()?.0];
        for sender in [0, 1] {
            ends[sender].write_all(b"x")?;
            ends[1 - sender].read_exact(&mut [0])?;
        }
        open.push(ends);
    }
    Ok(open)
}

fn tunnel(proxy: u16, port: u16) -> io::Result<TcpStream> {
    let mut socket = TcpStream::connect(("127.0.0.1", proxy))?;
    socket.set_read_timeout(Some(std::time::Duration::from_secs(60)))?;
    send_request(
        &mut socket,
        &format!("CONNECT 127.0.0.1:{port} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\r\n"),
    )?;
    Ok(socket)
}

/// Sends a request and reads exactly the head of the response, which must be a 200.
fn send_request(socket: &mut TcpStream, request: &str) -> io::Result<()> {
    socket.write_all(request.as_bytes())?;
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        let mut byte = [0];
        socket.read_exact(&mut byte)?;
        head.extend(byte);
    }
    let head = String::from_utf8_lossy(&head);
    if head.split(' ').nth(1) == Some("200") { Ok(()) } else { Err(io::Error::other(head)) }
}
