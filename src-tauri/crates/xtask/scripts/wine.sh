#!/bin/sh
# Runs Windows's test programs under Wine, in one prefix under the throwaway HOME.
# usage: wine.sh PROGRAM...
export WINEPATH="$CLEARWAY_LAB_TOOLS/wine" WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe='
status=0
for program; do
  echo "     Running $program under Wine"
  wine "$program" || status=1
done
exit $status
