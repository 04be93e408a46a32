#!/bin/sh
# Creates what a lab's hosts share: a folder, and the network links between them.
# It runs in mount and network namespaces of its own, so the machine sees none of this.
# usage: site.sh LAB_FILES CLEARWAY_BUILD TARGET LAB_TOOLS NODE RUST
set -eu
umask 022

mount -t tmpfs -o mode=755 tmpfs /run
cp -R "$1" /run/lab
cd /run/lab
chmod -R a+rX .
mkdir pki /run/private
mkdir -m 1777 log sockets
for name in build target tools node rust; do
  shift
  mount --bind -o ro,X-mount.mkdir "$1" "$name"
done

ip -batch - <<END
netns add internet
netns add home
netns add hotel
netns add corp
netns add laptop
netns add vm
link add to-home netns internet type veth peer name wan0 netns home
link add to-hotel netns internet type veth peer name wan0 netns hotel
link add to-corp netns internet type veth peer name wan0 netns corp
link add lan0 netns home type veth peer name wlan0 netns laptop
link add lan0 netns hotel type veth peer name wlan1 netns laptop
link add lan0 netns corp type veth peer name eth0 netns laptop
link add wsl0 netns laptop type veth peer name eth0 netns vm
END
