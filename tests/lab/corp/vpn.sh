#!/bin/sh
# Makes the keys of both ends and sets up the company's end of wg0.
set -eu
cd /run/lab/pki
for end in corp laptop; do
  wg genkey | tee "wg-$end.key" | wg pubkey >"wg-$end.pub"
done
wg set wg0 private-key wg-corp.key listen-port 51820 peer "$(cat wg-laptop.pub)" allowed-ips 10.99.0.2/32
ip address add 10.99.0.1/24 dev wg0
ip link set wg0 up
