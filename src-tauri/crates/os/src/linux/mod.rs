//! The Linux interfaces that several topics share.

pub(crate) mod bus;
pub(crate) mod netlink;
pub(crate) mod network_manager;
