#!/bin/bash
# Stands between kind and docker. A privileged container could change the machine, so the node is started
# without that and without the machine's files. Failing afterwards keeps kind from waiting for Kubernetes.
[ "$1" = run ] || exec /usr/bin/docker "$@"
printf '%s\n' "$@" >/run/kind-arguments
kept=()
while [ $# -gt 0 ]; do
  case $1 in
  --privileged) ;;
  --device | --volume) shift ;;
  *) kept+=("$1") ;;
  esac
  shift
done
/usr/bin/docker "${kept[@]}"
exit 1
