//! Real connections on loopback, to scripted stand-ins for proxies and origins.
#![cfg(test)]

mod faults;
mod servers;
