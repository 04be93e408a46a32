//! Clearway from the outside, checked against real kubectl, curl and docker.
//! One program holds every scenario, because linking is slow.

mod bad_input;
mod cluster;
mod daemon;
mod desktop_app;
mod detect;
mod full;
mod journal;
mod kubeconfig;
mod lab_itself;
mod profiles;
mod registry;
mod relay;
mod sign_in;
mod start_up_files;
mod story;
mod tray;
mod web;
mod window;
