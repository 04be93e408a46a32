//! Keeps Kubernetes and containers working behind a company proxy or VPN.

fn main() {}
