//! Clearway's vocabulary and decisions, with no I/O and no clock.
