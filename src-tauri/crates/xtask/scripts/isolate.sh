#!/bin/sh
# Sets up new namespaces, then runs a program in them as UID and GID.
# usage, as root: isolate.sh [--rootless] UID GID [NAME=VALUE...] PROGRAM [ARGUMENT...]
# With --rootless, "root" is that same user, mapped to 0 in an unprivileged user namespace.
set -eu
rootless=
if [ "$1" = --rootless ]; then
  rootless=yes
  shift
fi
uid=$1 gid=$2
shift 2
PATH=/usr/sbin:/usr/bin:/sbin:/bin

ip link set lo up
# A network namespace does not hide the Unix sockets that the machine's buses and daemons keep here.
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -m 755 /run/home /run/etc

# /etc is copied, because overlays stack only two deep and the lab needs one.
if [ "$rootless" ]; then
  # Only the files that the user can read.
  (cd /etc && find . \( -type l -o -readable \) -print0 -o -prune) |
    tar -C /etc --create --null --no-recursion --files-from=- |
    tar -C /run/etc --extract --no-same-owner
  # A second user namespace restores the user's own ids, and drops the capabilities.
  become="unshare --map-user=$uid --map-group=$gid"
else
  cp -a /etc/. /run/etc
  chown "$uid:$gid" /run/home
  become="setpriv --reuid=$uid --regid=$gid --clear-groups"
fi
rm -f /run/etc/environment /run/etc/resolv.conf
touch /run/etc/environment /run/etc/resolv.conf
mount --bind /run/etc /etc

# No exec: the first process of a pid namespace has to reap orphans, and Ctrl-C does not end it.
$become env -i PATH="$PATH" HOME=/run/home LANG=C.UTF-8 "$@"
