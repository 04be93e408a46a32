#!/bin/sh
# Runs Windows's test programs under Wine, in one prefix under the throwaway HOME.
# usage: wine.sh PROGRAM...
export PROPTEST_CASES=50 RUST_BACKTRACE=0
export WINEPATH="$CLEARWAY_LAB_TOOLS/wine" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
# Wine turns a reset into an ordinary close. It also takes so long to name a connection's owner that dozens at once time out.
unfit='--skip a_reset_is_passed_on --skip a_wrong_password_is_tried_once --skip tinyproxys_401 --skip many_large_answers'
# These take a minute, and touch nothing of the OS.
unfit="$unfit --skip every_dialect"
# Kept running, or each program would boot Windows anew.
mkdir "$HOME/.wine" && wineserver --persistent
status=0
for program; do
  echo "     Running $program under Wine"
  wine "$program" $unfit || status=1
done
exit $status
