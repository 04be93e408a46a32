#!/bin/sh
# Furnishes fresh namespaces, then runs a program in them.
# usage, as root: isolate.sh UID GID [NAME=VALUE...] PROGRAM [ARGUMENT...]
set -eu
uid=$1 gid=$2
shift 2
PATH=/usr/sbin:/usr/bin:/sbin:/bin

ip link set lo up
# The machine's buses and daemons have their sockets here, which no network namespace hides.
mount -t tmpfs -o mode=755 tmpfs /run
install -d -o "$uid" -g "$gid" /run/home

# A copy, since overlays stack only two deep and the lab needs one.
cp -a /etc /run/etc
rm -f /run/etc/environment /run/etc/resolv.conf
touch /run/etc/environment /run/etc/resolv.conf
mount --bind /run/etc /etc

# No exec: the first process of a pid namespace has to reap orphans, and Ctrl-C does not end it.
setpriv --reuid="$uid" --regid="$gid" --clear-groups \
  env -i PATH="$PATH" HOME=/run/home LANG=C.UTF-8 "$@"
