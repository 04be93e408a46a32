#!/bin/sh
# Runs a program beside the VM's init system, if it has one.
[ -e /run/machine.pid ] || exec "$@"
echo $$ >/run/machine.group/visitors/cgroup.procs
spaces=/proc/$(cat /run/machine.pid)/ns
exec nsenter --pid="$spaces/pid_for_children" --mount="$spaces/mnt" --cgroup="$spaces/cgroup" --wdns=/run/root "$@"
