//! Confining the helper on Linux. Every command inherits the result, and none can undo it.

mod files;
mod namespaces;
mod syscalls;
mod view;

use std::fmt::Display;
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;

use rustix::process::{DumpableBehavior, geteuid};
use rustix::thread::{CapabilitySet, CapabilitySets};

use crate::protocol::Plan;
use crate::{Level, Shortfall, apparmor};

/// The first that can stop a command from emptying any file that its user owns.
const OLDEST_LANDLOCK_ABI: i32 = 3;

const KERNEL_REMEDY: &str = "Use Linux 6.2 or newer with Landlock and seccomp enabled, \
    or set `shell_sandbox` to `none` to run commands unconfined.";
const NAMESPACE_REMEDY: &str = "Allow unprivileged user namespaces (sysctl user.max_user_namespaces), and run outside a container. \
    Otherwise fetch dependencies with `setup`.";

/// Names the step that an error came from.
trait Step<T> {
    fn step(self, name: impl Display) -> Result<T, String>;
}

impl<T, E: Display> Step<T> for Result<T, E> {
    fn step(self, name: impl Display) -> Result<T, String> {
        self.map_err(|error| format!("{name} failed: {error}"))
    }
}

pub(super) fn enter(plan: &Plan) -> Result<Vec<TcpListener>, Shortfall> {
    let shortfall = |remedy: &'static str| {
        move |reason| Shortfall { level: plan.level, reason, remedy: remedy.to_owned() }
    };
    let abi = files::kernel_abi().min(plan.newest_landlock_abi.map_or(i32::MAX, i32::from));
    if abi < OLDEST_LANDLOCK_ABI {
        let reason = if abi < 1 {
            "this kernel has no Landlock".to_owned()
        } else {
            format!("Landlock ABI {abi} is too old")
        };
        return Err(shortfall(KERNEL_REMEDY)(reason));
    }

    // In a container job we are root, and the checkout belongs to the runner's user.
    let foreign_checkout =
        geteuid().is_root() && plan.root.metadata().is_ok_and(|root| root.uid() != 0);
    let mut listeners = Vec::new();
    if plan.level == Level::Isolated {
        let restricted = apparmor::apparmor_restricts_namespaces();
        let remedy = if restricted { apparmor::REMEDY } else { NAMESPACE_REMEDY };
        listeners = namespaces::enter(plan, foreign_checkout).map_err(shortfall(remedy))?;
    }
    files::restrict(plan, abi)
        .and_then(|()| drop_privileges(foreign_checkout))
        .and_then(|()| syscalls::restrict(plan, abi))
        .map_err(shortfall(KERNEL_REMEDY))?;
    Ok(listeners)
}

/// With `no_new_privs`, not even root gets a capability back by starting a program.
fn drop_privileges(foreign_checkout: bool) -> Result<(), String> {
    let held = rustix::thread::capabilities(None).step("reading capabilities")?.permitted;
    // These two only pass over file modes and owners. Landlock still decides which files.
    let kept = if foreign_checkout {
        held & (CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER)
    } else {
        CapabilitySet::empty()
    };
    let sets =
        CapabilitySets { effective: kept, permitted: kept, inheritable: CapabilitySet::empty() };
    rustix::thread::set_capabilities(None, sets).step("dropping capabilities")?;
    rustix::thread::set_no_new_privs(true).step("setting no_new_privs")?;
    // Commands share the helper's Landlock domain, and could otherwise take it over.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable).step("refusing debuggers")
}
