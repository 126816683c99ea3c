//! Runs commands inside a kernel sandbox with an egress proxy.
//!
//! [`Sandbox::start`] starts one helper process, which confines itself once and then starts every command.
//! The helper is any program that calls [`enter_helper_if_asked`] first in `main`.

mod apparmor;
mod client;
mod commands;
mod error;
mod helper;
mod home;
mod java;
mod layout;
mod level;
mod network;
mod protocol;
mod proxy;
mod redact;
mod rules;
mod sandbox;
mod toolchains;
mod variables;

pub use apparmor::{apparmor_restricts_namespaces, load_apparmor_profile};
pub use commands::{CommandLists, Refusal};
pub use error::{RunError, StartError, StopError};
pub use helper::enter_helper_if_asked;
pub use level::{Level, Shortfall, UnknownLevel, Wanted};
pub use network::{Network, NetworkError};
pub use proxy::{AddressKind, BlockReason, BlockedHost};
pub use redact::without_logins;
pub use rules::{Rules, Unenforced};
pub use sandbox::{Output, Sandbox};

/// Makes a program whose `main` is not yours, such as a test binary, its own helper.
/// Invoke it once at the top level, and pass `std::env::current_exe()` to [`Sandbox::start`].
#[macro_export]
macro_rules! serve_as_helper {
    () => {
        #[used]
        #[allow(unsafe_code)]
        #[cfg_attr(target_os = "macos", unsafe(link_section = "__DATA,__mod_init_func"))]
        #[cfg_attr(not(target_os = "macos"), unsafe(link_section = ".init_array"))]
        static HUBHAND_SANDBOX_HELPER: extern "C" fn() = {
            extern "C" fn before_main() {
                $crate::enter_helper_if_asked();
            }
            before_main
        };
    };
}
