//! The sandbox as its users meet it. Every secret is a dummy, and every server is one that the test made.
#![allow(clippy::unwrap_used)]

mod command_lists;
mod machine;
mod network_list;
mod running;

#[cfg(target_os = "linux")]
mod files;
#[cfg(target_os = "linux")]
mod fuzz;
#[cfg(target_os = "linux")]
mod levels;
#[cfg(target_os = "linux")]
mod probe;
#[cfg(target_os = "linux")]
mod processes;
#[cfg(target_os = "linux")]
mod proxy;
#[cfg(target_os = "linux")]
mod secrets;
