//! Linux: netlink, inotify, D-Bus and a timer that the kernel cancels when the clock jumps.

mod files;

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use futures_util::StreamExt;
use netlink_sys::protocols::NETLINK_ROUTE;
use netlink_sys::{Socket, SocketAddr};
use rustix::time::{Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, Timespec};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::task::JoinSet;
use zbus::{Connection, MatchRule, MessageStream};

pub(super) use self::files::FileWatch;
use super::trigger::{Trigger, Triggers, poll};
use crate::linux::{bus, network_manager, readable};
use crate::network::platform::{RESOLV_CONF, RESOLVED, UPSTREAM_RESOLV_CONFS};

/// A smaller step is the clock being corrected.
const MIN_SLEEP: Duration = Duration::from_secs(2);
/// systemd-resolved rewrites a file here when a link's domains change, and sends no signal.
const RESOLVED_LINKS: &str = "/run/systemd/resolve/netif";

pub(super) async fn listen(triggers: &Triggers, tasks: &mut JoinSet<()>) {
    match routing_socket() {
        Ok(socket) => drop(tasks.spawn(follow_routing(socket, triggers.network.clone()))),
        Err(error) => poll("the network", &error, &triggers.network, tasks),
    }
    match clock_timer() {
        Ok(timer) => drop(tasks.spawn(follow_clock(timer, triggers.wake.clone()))),
        Err(error) => tracing::warn!(%error, "cannot watch the clock"),
    }
    let dns = [RESOLV_CONF, RESOLVED_LINKS].into_iter().chain(UPSTREAM_RESOLV_CONFS);
    FileWatch::start(&triggers.network, tasks).set(dns.map(PathBuf::from).collect());
    if let Some(signals) = bus::query(subscribe).await {
        tasks.spawn(follow_bus(signals, triggers.clone()));
    }
}

fn routing_socket() -> io::Result<AsyncFd<Socket>> {
    const RTMGRP_IPV6_RULE: i32 = 1 << 18;
    let groups = libc::RTMGRP_LINK
        | libc::RTMGRP_IPV4_IFADDR
        | libc::RTMGRP_IPV4_ROUTE
        | libc::RTMGRP_IPV4_RULE
        | libc::RTMGRP_IPV6_IFADDR
        | libc::RTMGRP_IPV6_ROUTE
        | RTMGRP_IPV6_RULE;
    let mut socket = Socket::new(NETLINK_ROUTE)?;
    socket.set_non_blocking(true)?;
    socket.bind(&SocketAddr::new(0, groups.cast_unsigned()))?;
    readable(socket)
}

async fn follow_routing(socket: AsyncFd<Socket>, trigger: Trigger) {
    // ENOBUFS says that events were lost, which is as good as an event.
    while next_event(&socket).await.is_none_or(|error| error == libc::ENOBUFS) {
        trigger.notify_one();
    }
}

/// A timer that never expires. The kernel cancels it on resume, and whenever the clock is set.
fn clock_timer() -> io::Result<AsyncFd<OwnedFd>> {
    let flags = TimerfdFlags::NONBLOCK | TimerfdFlags::CLOEXEC;
    let timer = rustix::time::timerfd_create(TimerfdClockId::Realtime, flags)?;
    let never = Itimerspec {
        it_interval: Timespec::default(),
        it_value: Timespec { tv_sec: u32::MAX.into(), tv_nsec: 0 },
    };
    let flags = TimerfdTimerFlags::ABSTIME | TimerfdTimerFlags::CANCEL_ON_SET;
    rustix::time::timerfd_settime(&timer, flags, &never)?;
    readable(timer)
}

async fn follow_clock(timer: AsyncFd<OwnedFd>, trigger: Trigger) {
    let mut last = (SystemTime::now(), Instant::now());
    while next_event(&timer).await == Some(libc::ECANCELED) {
        // The monotonic clock stands still during sleep.
        let expected = last.0 + last.1.elapsed();
        last = (SystemTime::now(), Instant::now());
        let jump = last.0.duration_since(expected).unwrap_or_else(|back| back.duration());
        if jump >= MIN_SLEEP {
            trigger.notify_one();
        }
    }
}

/// Reads one event and discards it. Gives the error number if the read fails.
async fn next_event(source: &AsyncFd<impl AsFd + AsRawFd>) -> Option<i32> {
    let read = source.async_io(Interest::READABLE, |fd| Ok(rustix::io::read(fd, &mut [0; 8])?));
    read.await.err().map(|error| error.raw_os_error().unwrap_or_default())
}

/// Only the signals that matter: NetworkManager also reports the strength of every access point.
async fn subscribe(bus: Connection) -> zbus::Result<Vec<MessageStream>> {
    let manager = network_manager::SERVICE;
    let rules = [
        "interface='org.freedesktop.login1.Manager',member='PrepareForSleep'".to_owned(),
        format!("member='PropertiesChanged',arg0='{RESOLVED}.Manager'"),
        format!("member='PropertiesChanged',arg0='{manager}'"),
        format!("member='PropertiesChanged',arg0='{manager}.Connection.Active'"),
        format!("interface='{manager}.Settings.Connection',member='Updated'"),
    ];
    let mut streams = Vec::new();
    for rule in rules.map(|rule| format!("type='signal',{rule}")) {
        let rule = MatchRule::try_from(rule.as_str())?.to_owned();
        streams.push(MessageStream::for_match_rule(rule, &bus, None).await?);
    }
    Ok(streams)
}

async fn follow_bus(streams: Vec<MessageStream>, triggers: Triggers) {
    let mut signals = futures_util::stream::select_all(streams);
    while let Some(Ok(signal)) = signals.next().await {
        if signal.header().member().is_none_or(|member| member != "PrepareForSleep") {
            triggers.network.notify_one();
            triggers.proxy.notify_one();
        } else if signal.body().deserialize::<bool>().is_ok_and(|falling_asleep| !falling_asleep) {
            triggers.wake.notify_one();
        }
    }
}
