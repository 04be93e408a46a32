//! Which name each address that the agent has answered with stands for.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::net::Ipv4Addr;

use clearway_agent::paths::RUN_DIR;
use clearway_agent::protocol::Destination;
use ipnet::Ipv4Net;

/// In the range that is reserved for benchmarks, past what Clash uses and short of what OrbStack does.
pub(super) const PLACEHOLDERS: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(198, 19, 0, 0), 17);
/// How many addresses a name tries before it takes another name's.
const MAX_PROBES: u32 = 16;
/// Past this many, real addresses are forgotten. The relay then reads the name from the connection.
const MAX_REAL: usize = 8192;
const MAX_LOG_LINES: usize = 2 << (32 - PLACEHOLDERS.prefix_len());

#[derive(Default)]
pub(super) struct Names {
    placeholders: HashMap<Ipv4Addr, String>,
    real: HashMap<Ipv4Addr, String>,
    /// This machine's own routes into the placeholders' range.
    taken: Vec<Ipv4Net>,
    /// A line for each placeholder, since containers keep addresses through a restart of the agent.
    log: Option<File>,
    log_lines: usize,
}

impl Names {
    pub(super) fn load() -> Self {
        let text = std::fs::read_to_string(log_path()).unwrap_or_default();
        let entry = |line: &str| {
            let (address, name) = line.split_once(' ')?;
            Some((address.parse().ok()?, name.to_owned()))
        };
        let placeholders = text.lines().filter_map(entry).collect();
        let mut names = Self { placeholders, ..Self::default() };
        names.rewrite_log();
        names
    }

    pub(super) fn avoid(&mut self, routes: impl Iterator<Item = Ipv4Net>) {
        self.taken = routes.filter(|range| PLACEHOLDERS.contains(range)).collect();
    }

    /// The address follows from the name, so it is the same after a reboot too.
    pub(super) fn placeholder_for(&mut self, name: &str) -> Ipv4Addr {
        let mut candidates =
            (0..MAX_PROBES).map(|probe| candidate(name, probe)).filter(|address| {
                !matches!(address.octets()[3], 0 | 255)
                    && !self.taken.iter().any(|range| range.contains(address))
            });
        let first = candidates.clone().next().unwrap_or_else(|| candidate(name, 0));
        let is_usable = |address: &_| self.placeholders.get(address).is_none_or(|own| own == name);
        let address = candidates.find(is_usable).unwrap_or(first);
        if self.placeholders.get(&address).is_none_or(|own| own != name) {
            self.placeholders.insert(address, name.to_owned());
            self.append_to_log(address, name);
        }
        address
    }

    pub(super) fn record_real(&mut self, name: &str, addresses: &[Ipv4Addr]) {
        if self.real.len() >= MAX_REAL {
            self.real.clear();
        }
        self.real.extend(addresses.iter().map(|&address| (address, name.to_owned())));
    }

    pub(super) fn destination(&self, address: Ipv4Addr) -> Destination {
        match self.placeholders.get(&address) {
            Some(name) => Destination::Name(name.clone()),
            None => Destination::Address { address, name: self.real.get(&address).cloned() },
        }
    }

    /// Without the log, only a restart of the agent is affected, so a failure is ignored.
    fn append_to_log(&mut self, address: Ipv4Addr, name: &str) {
        self.log_lines += 1;
        match &mut self.log {
            Some(_) if self.log_lines > MAX_LOG_LINES => self.rewrite_log(),
            Some(log) => drop(log.write_all(format!("{address} {name}\n").as_bytes())),
            None => {}
        }
    }

    fn rewrite_log(&mut self) {
        let lines = self.placeholders.iter().map(|(address, name)| format!("{address} {name}\n"));
        let path = log_path();
        let written =
            crate::files::replace(path.as_ref(), String::from_iter(lines).as_bytes(), 0o600);
        self.log = written.and_then(|()| File::options().append(true).open(path)).ok();
        self.log_lines = self.placeholders.len();
    }
}

fn candidate(name: &str, probe: u32) -> Ipv4Addr {
    let mut hasher = DefaultHasher::new();
    (name, probe).hash(&mut hasher);
    let offset = hasher.finish() as u32 & PLACEHOLDERS.hostmask().to_bits();
    Ipv4Addr::from_bits(PLACEHOLDERS.network().to_bits() | offset)
}

fn log_path() -> String {
    format!("{RUN_DIR}/names")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_thousand_names_each_keep_an_address_of_their_own_outside_a_local_route() {
        let (mut names, taken) = (Names::default(), "198.19.0.0/20".parse::<Ipv4Net>().unwrap());
        names.avoid([taken, "198.18.0.0/15".parse().unwrap()].into_iter());
        let all: Vec<_> = (0..10_000).map(|number| format!("host{number}.test")).collect();
        let addresses: Vec<_> = all.iter().map(|name| names.placeholder_for(name)).collect();
        for (name, address) in all.into_iter().zip(addresses) {
            assert!(PLACEHOLDERS.contains(&address) && !taken.contains(&address), "{address}");
            assert_eq!(names.placeholder_for(&name), address);
            assert_eq!(names.destination(address), Destination::Name(name));
        }
    }
}
