//! Keeping track of descendants, and ending them.

use std::collections::HashSet;
use std::os::fd::IntoRawFd;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, Ordering};
use std::{fs, io};

use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, wait};

/// Leaves the terminal and whatever the caller left open, and adopts orphans so that no daemon gets away.
pub(super) fn detach() -> io::Result<()> {
    rustix::process::setsid()?;
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    #[cfg(target_os = "linux")]
    {
        // SAFETY: nothing in this process owns a descriptor above the standard three yet.
        unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
        rustix::process::set_child_subreaper(Some(getpid()))?;
    }
    Ok(())
}

/// A socket that becomes readable when a child has ended.
pub(super) fn child_alarm() -> io::Result<UnixStream> {
    static BELL: AtomicI32 = AtomicI32::new(-1);
    extern "C" fn ring(_signal: libc::c_int) {
        // SAFETY: `write` may be called in a signal handler, and the descriptor is never closed.
        unsafe { libc::write(BELL.load(Ordering::Relaxed), b"!".as_ptr().cast(), 1) };
    }
    let (alarm, bell) = UnixStream::pair()?;
    bell.set_nonblocking(true)?;
    BELL.store(bell.into_raw_fd(), Ordering::Relaxed);
    // SAFETY: the handler is async-signal-safe.
    unsafe { libc::signal(libc::SIGCHLD, ring as *const () as libc::sighandler_t) };
    Ok(alarm)
}

/// Kills a command's process group, and descendants that left it, as those of `timeout` and `setsid` do.
pub(super) fn kill_command(leader: Pid) {
    let all = list();
    let mut doomed: HashSet<i32> = HashSet::from([leader.as_raw_pid()]);
    let mut known = 0;
    while known < doomed.len() {
        known = doomed.len();
        for process in &all {
            if doomed.contains(&process.parent) || doomed.contains(&process.group) {
                doomed.insert(process.id);
            }
        }
    }
    for id in doomed.into_iter().filter_map(Pid::from_raw) {
        // By group as well, which catches what was forked after the listing.
        kill_process_group(id, Signal::KILL).ok();
        kill_process(id, Signal::KILL).ok();
    }
}

/// Kills children until the kernel says that there are none. Their children become ours as they die.
pub(super) fn kill_descendants() -> io::Result<()> {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => {
                let children =
                    list().into_iter().filter(|process| process.parent == getpid().as_raw_pid());
                for child in children.filter_map(|process| Pid::from_raw(process.id)) {
                    kill_process(child, Signal::KILL).ok();
                }
                wait(WaitOptions::empty()).ok();
            }
            Err(Errno::CHILD) => return Ok(()),
            Err(error) => return Err(error.into()),
        }
    }
}

struct Process {
    id: i32,
    parent: i32,
    group: i32,
}

/// Empty on a system without `/proc`.
fn list() -> Vec<Process> {
    let read = |entry: fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // The fields follow the program's name, which may hold any bytes.
        let after_name = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
        let mut fields = after_name.split_whitespace().skip(1).map(|field| field.parse().ok());
        Some(Process { id, parent: fields.next()??, group: fields.next()?? })
    };
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}
