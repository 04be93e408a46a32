//! Clearway from the outside, checked against real kubectl, curl and docker.
//! One program holds every scenario, because linking is slow.

mod lab_itself;
