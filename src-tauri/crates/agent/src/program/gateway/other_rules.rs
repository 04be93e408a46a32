//! What other programs' firewall rules mean for the redirect.

use super::shell::printed_by;

/// The bridges of Docker's internal networks. A redirect would give them a way out.
pub(super) async fn isolated_bridges() -> Vec<String> {
    isolated_in(&printed_by("exec iptables -w -S").await)
}

/// Whether iptables may drop what comes in, as with ufw, and has no rule of ours to let the redirect through.
pub(super) async fn needs_input_rule() -> bool {
    let rules = printed_by("exec iptables -w -S INPUT").await;
    !matches!(rules.as_str(), "" | "-P INPUT ACCEPT\n") && !rules.contains("CLEARWAY-INPUT")
}

/// An nftables chain that drops redirected packets. No rule in our own table can overrule it.
pub(super) async fn blocking_chain() -> Option<String> {
    for chain in dropping_input_chains(&printed_by("exec nft list chains").await) {
        if !printed_by(&format!("exec nft list chain {chain}")).await.contains("dnat") {
            return Some(chain);
        }
    }
    None
}

fn isolated_in(listing: &str) -> Vec<String> {
    let bridge = |line: &str| {
        let is_isolation = line.starts_with("-A DOCKER") && line.contains(" ! -d ");
        let (_, name) =
            line.strip_suffix(" -j DROP").filter(|_| is_isolation)?.split_once(" -i ")?;
        Some(name.to_owned())
    };
    listing.lines().filter_map(bridge).collect()
}

/// Each as its family, table and name. `ip filter INPUT` is iptables's.
fn dropping_input_chains(listing: &str) -> Vec<String> {
    let (mut table, mut chain, mut found) = ("", "", Vec::new());
    for line in listing.lines().map(|line| line.trim().trim_end_matches(" {")) {
        table = line.strip_prefix("table ").unwrap_or(table);
        chain = line.strip_prefix("chain ").unwrap_or(chain);
        if line.contains("hook input") && line.contains("policy drop") {
            found.push(format!("{table} {chain}"));
        }
    }
    let is_plain =
        |name: &str| name.bytes().all(|c| c.is_ascii_alphanumeric() || b" _-".contains(&c));
    found.retain(|name| {
        (name.starts_with("ip ") || name.starts_with("inet "))
            && name != "ip filter INPUT"
            && is_plain(name)
    });
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_internal_network_counts_as_isolated() {
        let listing = "-A DOCKER-ISOLATION-STAGE-1 ! -s 172.19.0.0/16 -o br-aa -j DROP\n\
            -A DOCKER-ISOLATION-STAGE-1 ! -d 172.19.0.0/16 -i br-aa -j DROP\n\
            -A DOCKER-ISOLATION-STAGE-2 -o br-bb -j DROP\n-A DOCKER ! -i br-bb -o br-bb -j DROP\n";
        assert_eq!(isolated_in(listing), ["br-aa"]);
    }

    #[test]
    fn only_a_native_ipv4_input_chain_can_block_the_redirect() {
        let chain = |table: &str, name: &str, hook: &str| {
            format!(
                "table {table} {{\n\tchain {name} {{\n\t\ttype filter hook {hook} priority filter; policy drop;\n\t}}\n}}\n"
            )
        };
        let listing = [
            chain("ip filter", "INPUT", "input"),
            chain("ip6 filter", "INPUT", "input"),
            chain("inet wall", "forward", "forward"),
            chain("inet wall", "in", "input"),
        ];
        assert_eq!(dropping_input_chains(&listing.concat()), ["inet wall in"]);
    }
}
