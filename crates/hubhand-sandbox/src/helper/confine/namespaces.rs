//! The isolated level's own users, processes, mounts and network.

use std::net::{Ipv4Addr, Ipv6Addr, TcpListener, UdpSocket};
use std::os::fd::AsRawFd;
use std::{fs, io};

use rustix::process::{WaitOptions, getegid, geteuid, wait};
use rustix::thread::UnshareFlags;

use super::{Step, view};
use crate::protocol::{Plan, Reach};

/// Returns in a new process, the first of its namespace. When that one ends, the kernel kills all the others.
pub(super) fn enter(plan: &Plan, foreign_checkout: bool) -> Result<Vec<TcpListener>, String> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    let mut flags = UnshareFlags::NEWNS | UnshareFlags::NEWPID | UnshareFlags::NEWIPC;
    flags.set(UnshareFlags::NEWNET, plan.reach != Reach::Open);
    // In a user namespace, root would lose its hold on another user's checkout.
    flags.set(UnshareFlags::NEWUSER, !foreign_checkout);
    // SAFETY: the table of descriptors is not among the things unshared.
    unsafe { rustix::thread::unshare_unsafe(flags) }.step("making namespaces")?;
    if !foreign_checkout {
        fs::write("/proc/self/setgroups", "deny")
            .and_then(|()| fs::write("/proc/self/uid_map", format!("{user} {user} 1")))
            .and_then(|()| fs::write("/proc/self/gid_map", format!("{group} {group} 1")))
            .step("mapping the user into a namespace")?;
    }
    continue_as_child().step("starting a process in the namespace")?;
    view::build(plan)?;

    let mut listeners = Vec::new();
    if let Reach::Proxied { proxy_port, forwarded_ports } = &plan.reach {
        raise_loopback().step("raising the loopback interface")?;
        for port in forwarded_ports.iter().chain([proxy_port]) {
            listeners.push(
                TcpListener::bind((Ipv4Addr::LOCALHOST, *port))
                    .step(format_args!("listening on port {port}"))?,
            );
            // Some clients try only the first address of `localhost`. A kernel may have no IPv6.
            listeners.extend(TcpListener::bind((Ipv6Addr::LOCALHOST, *port)).ok());
        }
    }
    Ok(listeners)
}

fn continue_as_child() -> io::Result<()> {
    // SAFETY: the helper has one thread, so the child may do anything.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(()),
        _ => {
            wait(WaitOptions::empty()).ok();
            // SAFETY: `_exit` is always safe.
            unsafe { libc::_exit(0) }
        }
    }
}

fn raise_loopback() -> io::Result<()> {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
    let mut request = libc::ifreq {
        ifr_name: [0; libc::IFNAMSIZ],
        ifr_ifru: libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as libc::c_short },
    };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as libc::c_char));
    // SAFETY: the request is a valid `ifreq` that outlives the call.
    match unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
