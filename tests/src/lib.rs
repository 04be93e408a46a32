//! A company network in namespaces, and the scenarios that run in it.
