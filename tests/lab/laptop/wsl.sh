#!/bin/bash
# A stand-in for wsl.exe, with the VM as its one distro. What passes through it passes over real ssh.
state=$(cat /tmp/distro-state)
case "$*" in
'--list --verbose') printf '  NAME  STATE  VERSION\r\n* Ubuntu  %s  2\r\n' "$state" | iconv -t UTF-16LE; exit ;;
'--list --running --quiet') exit ;;
esac
[ "$state" = Running ] || echo "$*" >>/tmp/started-by-clearway
case "$*" in
'-d Ubuntu -u root --exec '*) exec ssh vm "${@:6}" ;;
'-d Ubuntu --cd ~ --exec '*) exec ssh vm as-dev "$(printf '%q ' "${@:6}")" ;;
esac
exit 1
