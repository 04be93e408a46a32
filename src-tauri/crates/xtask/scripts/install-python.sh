#!/bin/sh
# Installs a package from PyPI into a folder, for Debian's own Python.
# usage: install-python.sh FOLDER SPEC
set -eu
venv=$(mktemp -d)
trap 'rm -rf "$venv"' EXIT
/usr/bin/python3 -m venv "$venv"
"$venv/bin/pip" install --quiet --target "$1" "$2"
