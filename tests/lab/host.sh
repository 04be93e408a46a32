#!/bin/sh
# Turns fresh namespaces into a host, then runs that host's own boot.sh.
# usage: host.sh NAME
set -eu
umask 022
name=$1

mount -t tmpfs -o mode=755 tmpfs /run/private
mkdir /run/private/lab
mount --rbind /run/lab /run/private/lab
mount --rbind /run/private /run

# The machine's files show through, and whatever is written over them stays in memory.
for folder in etc home opt root tmp var; do
  layer=/run/layers/$folder
  mkdir -p "$layer" "$layer.work"
  mount -t overlay -o "lowerdir=/$folder,upperdir=$layer,workdir=$layer.work" overlay "/$folder"
done
chmod 1777 /tmp
chmod 700 /root
for folder in /dev/shm /etc/ssl/certs /etc/profile.d /usr/local/bin /usr/local/lib /usr/local/sbin; do
  mount -t tmpfs -o mode=755 tmpfs "$folder"
done
chmod 1777 /dev/shm
mount -t sysfs -o ro sysfs /sys

# Only net.* belongs to a namespace. dockerd would change the others for the whole machine.
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys

hostname "$name"
rm -rf /etc/hosts /etc/resolv.conf /etc/docker /etc/NetworkManager /etc/krb5kdc /etc/gitconfig /etc/pip.conf /etc/sudoers.d/* /var/lib/containers
: >/etc/resolv.conf
: >/etc/environment
printf '127.0.0.1 localhost\n::1 localhost\n127.0.1.1 %s\n' "$name" >/etc/hosts
printf 'passwd: files\ngroup: files\nshadow: files\nhosts: files dns\n' >/etc/nsswitch.conf
cp /run/lab/pki/public-ca.crt /etc/ssl/certs/ca-certificates.crt
cp /run/lab/corp/krb5.conf /etc/krb5.conf
mkdir -m 700 /run/root
sed -i 's|^root:.*|root:x:0:0:root:/run/root:/bin/bash|' /etc/passwd
ln -s /run/lab/tools/bin/kubectl /run/lab/build/clearway /run/lab/build/clearway-desktop /usr/local/bin
ip link set lo up

. "/run/lab/$name/boot.sh"
