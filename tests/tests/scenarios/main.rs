//! Clearway from the outside, checked against real kubectl, curl and docker.
//! One program holds every scenario, because linking is slow.

mod bad_input;
mod cluster;
mod cluster_facts;
mod company;
mod daemon;
mod desktop_app;
mod detect;
mod distros;
mod engines;
mod faults;
mod full;
mod guest_causes;
mod hostile;
mod journal;
mod kubeconfig;
mod lab_itself;
mod limits;
mod manual;
mod ordinary_files;
mod pods;
mod profiles;
mod registry;
mod relay;
mod runtimes;
mod secrets;
mod sign_in;
mod sockets;
mod start_up_files;
mod story;
mod tools;
mod trace;
mod tray;
mod web;
mod window;
mod windows;
