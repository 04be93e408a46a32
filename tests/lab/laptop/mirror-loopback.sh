#!/bin/sh
# Half of the stand-in for WSL's mirrored mode: the VM's connections to the relay's port arrive on loopback, from loopback.
set -eu
echo 1 >/proc/sys/net/ipv4/conf/all/route_localnet
nft -f - <<END
table ip mirror {
  chain divert { type nat hook prerouting priority -100; iifname wsl0 tcp dport 7429 dnat to 127.0.0.1; }
  chain arrive { type nat hook input priority 100; iifname wsl0 tcp dport 7429 snat to 127.0.0.1; }
}
END
