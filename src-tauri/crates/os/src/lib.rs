//! What the operating system knows about networks, proxies and trust.

pub mod paths;
