#!/bin/sh
# Makes a bare Debian root, and downloads into it what a package depends on without installing that.
# usage, as root: clean-root.sh FOLDER DEB
set -eu
root=$1
if [ ! -e "$root/complete" ]; then
  rm -rf "$root"
  debootstrap --variant=minbase "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$root"
  touch "$root/complete"
fi
cp "$2" "$root/tmp/clearway.deb"
unshare --mount chroot "$root" sh -ec '
  apt-get update -qq
  apt-get install -qq --download-only --no-install-recommends /tmp/clearway.deb
  rm /tmp/clearway.deb'
