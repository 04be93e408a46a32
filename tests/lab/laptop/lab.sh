#!/bin/sh
# Asks `cargo xtask lab` to take these steps. It answers only to complain.
! echo "${*:-help}" | socat -t 600 - UNIX:/run/lab/sockets/control.sock | grep . >&2
