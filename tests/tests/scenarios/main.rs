//! Clearway from the outside, checked against real kubectl, curl and docker.
//! One program holds every scenario, because linking is slow.

mod bad_input;
mod cluster;
mod company;
mod daemon;
mod desktop_app;
mod detect;
mod distros;
mod engines;
mod full;
mod guest_causes;
mod journal;
mod kubeconfig;
mod lab_itself;
mod profiles;
mod registry;
mod relay;
mod runtimes;
mod sign_in;
mod start_up_files;
mod story;
mod tools;
mod tray;
mod web;
mod window;
mod windows;
