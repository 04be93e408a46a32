//! PAC files, apart from running them: their text, the functions that they call, and their answers.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};

use clearway_core::network::{Network, is_private};
use clearway_core::proxy::{Endpoint, ProxyChoice, ProxyScheme, ProxyUrl, within_domain};

/// A script may start with `<!--`, as one inside a page once had to.
pub fn is_web_page(text: &str) -> bool {
    text.trim_start().starts_with('<') && !text.contains("FindProxyForURL")
}

/// The entries of an answer, each as `KEYWORD host:port`. An empty answer means direct.
pub fn entries(answer: &str) -> Vec<String> {
    let entry = |text: &str| {
        let mut words = text.split_whitespace();
        let keyword = words.next()?.to_ascii_uppercase();
        Some([keyword.as_str()].into_iter().chain(words).collect::<Vec<_>>().join(" "))
    };
    let entries: Vec<_> = answer.split(';').filter_map(entry).collect();
    if entries.is_empty() { vec!["DIRECT".to_owned()] } else { entries }
}

/// `None` for an entry that Clearway cannot follow. A bare `SOCKS` is tried as version 5.
pub fn parse_entry(entry: &str) -> Option<ProxyChoice> {
    let (scheme, address) = match entry.split_once(' ') {
        None => return (entry == "DIRECT").then_some(ProxyChoice::Direct),
        Some(("PROXY" | "HTTP", address)) => (ProxyScheme::Http, address),
        Some(("HTTPS", address)) => (ProxyScheme::Https, address),
        Some(("SOCKS" | "SOCKS5", address)) => (ProxyScheme::Socks5h, address),
        Some(_) => return None,
    };
    let address = address.split_once("://").map_or(address, |(_, address)| address);
    let proxy: ProxyUrl = format!("{}://{address}", scheme.name()).parse().ok()?;
    Some(ProxyChoice::Proxy(proxy.without_credentials()))
}

/// The proxies that a script's text spells out in full, comments apart.
pub fn proxies_in(script: &str) -> BTreeSet<Endpoint> {
    let code = script.lines().filter(|line| !line.trim_start().starts_with("//"));
    let pieces = code.flat_map(|line| line.split(['"', '\'', '`', ';']));
    let with_port = pieces.filter(|piece| piece.contains(':')).flat_map(entries);
    with_port.filter_map(|entry| Some(parse_entry(&entry)?.proxy()?.endpoint.clone())).collect()
}

/// What `myIpAddress` gives: this computer as the company's network sees it. `to_pac` is the script's
/// server, and the address that a connection to it leaves from.
pub fn my_address(network: &Network, to_pac: Option<(IpAddr, IpAddr)>) -> IpAddr {
    let towards_company = to_pac.filter(|&(server, own)| is_private(server) && own.is_ipv4());
    let addresses = network.vpns().chain(network.uplinks()).flat_map(|link| &link.addresses);
    let own = addresses.map(|net| net.addr()).find(IpAddr::is_ipv4);
    towards_company.map(|(_, own)| own).or(own).unwrap_or(Ipv4Addr::LOCALHOST.into())
}

/// Whether a PAC file on `host` ought to be reachable: a VPN is up, or the network is of its domain.
pub fn is_expected(network: &Network, host: &str) -> bool {
    let domain = host.split_once('.').map(|(_, domain)| domain).filter(|rest| rest.contains('.'));
    let is_related = |suffix: &String| {
        within_domain(host, suffix) || domain.is_some_and(|domain| within_domain(suffix, domain))
    };
    network.vpns().next().is_some() || network.dns_suffixes.iter().any(is_related)
}

/// Where WPAD looks. Never above the network's own domains, where a stranger could own the name.
pub fn wpad_addresses(network: &Network) -> Vec<String> {
    let domains =
        network.dns_suffixes.iter().filter(|suffix| suffix.trim_matches('.').contains('.'));
    domains.map(|domain| format!("http://wpad.{domain}/wpad.dat")).collect()
}

#[cfg(test)]
mod tests {
    use clearway_core::network::samples::{home, office, vpn};

    use super::*;

    #[test]
    fn an_answer_becomes_choices_in_order() {
        let answer = " proxy  a:1 ;QUIC q:2;HTTPS b; SOCKS5 [::1]:3; PROXY http://c:4/;; direct;";
        let choices: Vec<_> =
            entries(answer).iter().filter_map(|e| Some(parse_entry(e)?.to_string())).collect();
        assert_eq!(
            choices,
            ["http://a:1", "https://b:443", "socks5h://[::1]:3", "http://c:4", "direct"]
        );
        assert_eq!(entries(" "), ["DIRECT"]);
    }

    #[test]
    fn the_proxies_of_a_script_are_read_from_its_text() {
        let script = r#"var backup = 'PROXY b.corp.test:8080; SOCKS5 10.0.0.9:1080';
            // return "PROXY retired.corp.test:80";
            if (shExpMatch(url, "http://wiki.test:8080/*")) return "DIRECT";
            return "PROXY a.corp.test:3128;" + backup + "; PROXY " + site + ":1";"#;
        let named: Vec<_> = proxies_in(script).iter().map(ToString::to_string).collect();
        assert_eq!(named, ["10.0.0.9:1080", "a.corp.test:3128", "b.corp.test:8080"]);
    }

    #[test]
    fn my_address_is_the_vpns_unless_the_company_is_reached_without_it() {
        let ip = |text: &str| text.parse::<IpAddr>().unwrap();
        assert_eq!(my_address(&home(), None), ip("192.168.77.50"));
        assert_eq!(
            my_address(&vpn(), Some((ip("203.0.113.9"), ip("192.168.77.50")))),
            ip("10.99.0.2")
        );
        assert_eq!(
            my_address(&vpn(), Some((ip("10.20.0.80"), ip("10.10.0.50")))),
            ip("10.10.0.50")
        );
    }

    #[test]
    fn a_companys_pac_is_not_expected_at_home() {
        let expected =
            [home(), office(), vpn()].map(|network| is_expected(&network, "wpad.corp.test"));
        assert_eq!(expected, [false, true, true]);
    }
}
