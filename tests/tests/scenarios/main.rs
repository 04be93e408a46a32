//! Clearway from the outside, checked against real kubectl, curl and docker.
//! One program holds every scenario, because linking is slow.

mod bad_input;
mod cluster;
mod cluster_facts;
mod daemon;
mod desktop_app;
mod detect;
mod engines;
mod explain;
mod full;
mod guest_causes;
mod inspect_view;
mod journal;
mod kubeconfig;
mod lab_itself;
mod pods;
mod profiles;
mod registry;
mod relay;
mod runtimes;
mod sign_in;
mod sockets;
mod start_up_files;
mod story;
mod tools;
mod trace;
mod tray;
mod web;
mod why;
mod window;
