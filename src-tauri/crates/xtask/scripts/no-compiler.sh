#!/bin/sh
# Stands in for a C compiler whose headers only macOS has. clippy never links, so empty object files are enough.
case " $* " in *' -E '* | *' --version '* | *' -? '*) exec cc "$@" ;; esac
while [ $# -gt 0 ]; do
  if [ "$1" = -o ]; then : >"$2"; fi
  shift
done
