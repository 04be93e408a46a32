#!/bin/sh
# Sets up the laptop's end of wg0. Its routes beat the VM's own on metric.
# usage: vpn.sh SUBNET...
set -eu
cd /run/lab/pki
ip route replace 203.0.113.3 via 192.168.77.1
wg set wg0 private-key wg-laptop.key peer "$(cat wg-corp.pub)" endpoint 203.0.113.3:51820 allowed-ips 0.0.0.0/0
ip address add 10.99.0.2/24 dev wg0
ip link set wg0 up
for subnet; do
  ip route add "$subnet" dev wg0 metric 1
done
