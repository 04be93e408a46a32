#!/bin/sh
# Unpacks Debian packages into a folder, for those that would take over the machine if installed.
# usage: unpack-packages.sh FOLDER PACKAGE...
set -eu
folder=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
apt-get -q -o Acquire::Retries=3 -o APT::Sandbox::User="$(id -un)" download "$@"
mkdir -p root/usr/bin root/usr/sbin root/usr/lib
for name in bin sbin lib; do ln -s "usr/$name" "root/$name"; done
for package in *.deb; do
  dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C root
done
mv root "$folder"
