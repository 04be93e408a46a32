#!/bin/sh
# Runs Windows's test programs under Wine, in one prefix under the throwaway HOME.
# usage: wine.sh PROGRAM...
export PROPTEST_CASES=50 RUST_BACKTRACE=0
export WINEPATH="$CLEARWAY_LAB_TOOLS/wine" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
# Wine turns a reset into an ordinary close. It also takes so long to name a connection's owner that dozens at once time out.
skipped='--skip a_reset_is_passed_on --skip a_wrong_password_is_tried_once --skip tinyproxys_401 --skip many_large_answers'
# These take a minute, and use no OS-specific code.
skipped="$skipped --skip every_dialect"
# Keep the server running, so that Wine does not boot again for each program.
mkdir "$HOME/.wine" && wineserver --persistent
status=0
for program; do
  echo "     Running $program under Wine"
  wine "$program" $skipped || status=1
done
exit $status
