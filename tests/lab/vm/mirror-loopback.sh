#!/bin/sh
# Half of the stand-in for WSL's mirrored mode: connections to the relay's port on loopback leave for the laptop.
set -eu
echo 1 >/proc/sys/net/ipv4/conf/all/route_localnet
nft -f - <<END
table ip mirror {
  chain divert { type nat hook output priority -100; ip daddr 127.0.0.1 tcp dport 7429 dnat to 172.28.0.1; }
  chain leave { type nat hook postrouting priority 100; ip saddr 127.0.0.1 oifname eth0 snat to 172.28.0.2; }
}
END
