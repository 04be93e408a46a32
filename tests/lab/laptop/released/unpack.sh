#!/bin/sh
# Lays out a stored home folder for alice. Git keeps neither modes nor empty folders, so NAME.modes lists them.
# usage: unpack.sh RELEASE/NAME FOLDER
set -eu
stored=$(dirname "$0")/$1
mount -t tmpfs -o X-mount.mkdir,mode=755,uid=1000,gid=1000 tmpfs "$2"
while read -r kind mode path; do
  case $kind in
  d) install -d -m "$mode" -o alice -g alice "$2/$path" ;;
  f) install -m "$mode" -o alice -g alice "$stored/$path" "$2/$path" ;;
  esac
done <"$stored.modes"
