//! What the network commands of Windows and macOS print.

use std::net::Ipv4Addr;

use clearway_core::network::IpRoute;
use ipnet::Ipv4Net;

/// Reads macOS's `netstat -rn -f inet`, without the entries that it clones for each neighbour.
pub fn bsd_routes(printed: &str) -> Vec<IpRoute> {
    let mut rows = printed.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
    // Older versions have two more columns before it.
    let Some(column) = rows.find_map(|row| row.iter().position(|&name| name == "Netif")) else {
        return Vec::new();
    };
    let route = |row: Vec<&str>| {
        let [to, by, flags, ..] = row[..] else { return None };
        let route = IpRoute {
            destination: short_range(to)?.into(),
            interface: (*row.get(column)?).to_owned(),
            gateway: by.parse().ok().filter(|_| flags.contains('G')),
            // A scoped route serves only the programs that ask for its interface.
            metric: flags.contains('I').into(),
        };
        (!flags.contains(['W', 'L'])).then_some(route)
    };
    rows.filter_map(route).collect()
}

/// The Wi-Fi name from `netsh wlan show interfaces` or `ipconfig getsummary`. No language translates its label.
pub fn ssid(printed: &str) -> Option<String> {
    let pairs = printed.lines().filter_map(|line| line.split_once(':'));
    let mut names = pairs.filter(|(label, _)| label.trim() == "SSID").map(|(_, name)| name.trim());
    names.find(|name| !["", "<redacted>"].contains(name)).map(str::to_owned)
}

/// Such as `10`, `192.168.1` or `128.0/1`.
fn short_range(text: &str) -> Option<Ipv4Net> {
    let text = if text == "default" { "0/0" } else { text };
    let (head, length) =
        text.split_once('/').map_or((text, None), |(head, length)| (head, Some(length)));
    let given = head.split('.').map(|octet| octet.parse().ok()).collect::<Option<Vec<u8>>>()?;
    let mut octets = [0; 4];
    octets.get_mut(..given.len())?.copy_from_slice(&given);
    let length = length.map_or(u8::try_from(given.len() * 8).ok(), |length| length.parse().ok())?;
    Ipv4Net::new(Ipv4Addr::from(octets), length).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_destinations_are_padded_and_neighbours_left_out() {
        let new = "Routing tables\n\nInternet:\nDestination Gateway Flags Netif Expire\ndefault link#22 UCSg utun4\n\
            default 192.168.1.1 UGScIg en0\n10 10.8.0.1 UGSc utun4\n128.0/1 10.8.0.1 UGSc utun4\n\
            192.168.1 link#11 UCS en0 !\n192.168.1.7 a4:5e:60:0:0:1 UHLWIi en0 1100\n";
        let row = |route: IpRoute| {
            format!(
                "{} {} {:?} {}",
                route.destination, route.interface, route.gateway, route.metric
            )
        };
        assert_eq!(
            bsd_routes(new).into_iter().map(row).collect::<Vec<_>>(),
            [
                "0.0.0.0/0 utun4 None 0",
                "0.0.0.0/0 en0 Some(192.168.1.1) 1",
                "10.0.0.0/8 utun4 Some(10.8.0.1) 0",
                "128.0.0.0/1 utun4 Some(10.8.0.1) 0",
                "192.168.1.0/24 en0 None 0"
            ]
        );
        let old =
            "Destination Gateway Flags Refs Use Netif Expire\ndefault 10.0.0.1 UGSc 20 0 en1\n";
        assert_eq!(bsd_routes(old)[0].interface, "en1");
    }

    #[test]
    fn the_name_is_not_the_access_points_address_and_may_hold_a_colon() {
        assert_eq!(ssid("  BSSID : aa:bb\r\n  SSID      : Corp: 5G\r\n").unwrap(), "Corp: 5G");
        assert_eq!(ssid("  SSID : <redacted>\n"), None);
    }
}
