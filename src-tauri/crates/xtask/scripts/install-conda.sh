#!/bin/sh
# Installs conda-forge packages on a machine that has no conda client.
# usage: install-conda.sh PREFIX SPEC...
set -eu
venv=$(mktemp -d)
trap 'rm -rf "$venv"' EXIT
/usr/bin/python3 -m venv "$venv"
"$venv/bin/pip" install --quiet 'py-rattler==0.28.*'
"$venv/bin/python" - "$@" <<'END'
import asyncio, sys
from rattler import VirtualPackage, install, solve

async def main(prefix, *specs):
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)

asyncio.run(main(*sys.argv[1:]))
END
