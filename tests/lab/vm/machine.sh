#!/bin/sh
# Boots an init system as process 1 of namespaces inside the VM's. It shares the VM's files and network.
# usage: machine.sh systemd|openrc
set -eu
if [ $$ != 1 ]; then
  # An init system and its containers need control groups to write in. They get a branch of their own.
  mount -t cgroup2 -o X-mount.mkdir cgroup2 /run/cgroup
  group=$(mktemp -d "/run/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)/clearway-lab-XXXXXX")
  ln -s "$group" /run/machine.group
  mkdir "$group/visitors"
  echo $$ | tee /run/machine.pid >"$group/cgroup.procs"
  exec unshare --cgroup --mount --pid --fork --kill-child --mount-proc sh "$0" "$@"
fi

umount /run/cgroup
mount -t tmpfs tmpfs /sys/fs/cgroup
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
# The kubelet insists on these values. It is shown files that have them.
for setting in vm/overcommit_memory=1 kernel/panic=10 kernel/panic_on_oops=1; do
  shown=$(mktemp -p /run)
  echo "${setting#*=}" >"$shown"
  mount --bind "$shown" "/proc/sys/${setting%=*}"
done

# With none of the machine's own devices, neither its console nor its disks.
mount -t tmpfs -o X-mount.mkdir,mode=755 tmpfs /run/dev
cp -a /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty /dev/fd /dev/stdin /dev/stdout /dev/stderr /run/dev
cp -a /dev/null /run/dev/kmsg
mkdir /run/dev/pts /run/dev/shm
ln -s pts/ptmx /run/dev/ptmx
mount --rbind /run/dev /dev
mount -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts

for folder in containerd containers kubelet; do
  mount -t tmpfs -o X-mount.mkdir tmpfs "/var/lib/$folder"
done
mkdir -p /etc/containerd
cp /run/lab/vm/containerd.toml /etc/containerd/config.toml
cp /run/lab/vm/daemon.json /etc/docker
. "/run/lab/vm/$1.sh"
exec setpriv --bounding-set=-sys_boot,-sys_time,-sys_module,-sys_rawio env -i container=lab "$@"
