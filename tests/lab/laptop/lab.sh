#!/bin/sh
# Asks `cargo xtask lab` to run these steps. Any reply is an error.
! echo "${*:-help}" | socat -t 600 - UNIX:/run/lab/sockets/control.sock | grep . >&2
