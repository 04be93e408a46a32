#!/bin/sh
# Ends the init system with all that it started, and takes its control groups off the machine.
group=$(readlink /run/machine.group) || exit 0
echo 1 >"$group/cgroup.kill"
timeout 20 sh -c 'until find "$0" -depth -type d -delete; do sleep 0.1; done' "$group" 2>/dev/null
