//! Finds proxy mistakes where no route can be probed: in logs, manifests, clusters and programs.

pub mod cluster;
pub mod explain;
pub mod grpc;
pub mod lint;
pub mod report;
pub mod trace;
