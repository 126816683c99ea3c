//! The isolated level's file system: an empty root with only the granted paths mounted in it.
//!
//! What is not mounted does not exist, which also puts the host's sockets out of reach.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::mount::{
    MountFlags, MountPropagationFlags, UnmountFlags, mount, mount_bind_recursive, mount_change,
};

use super::Step;
use super::files::{DEVICES, SCRATCH};
use crate::layout::Access;
use crate::protocol::Plan;

const STANDARD_LINKS: [(&str, &str); 5] = [
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

pub(super) fn build(plan: &Plan) -> Result<(), String> {
    let view = View { stage: &plan.stage };
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .step("making mounts private")?;
    view.mount_empty_folder(Path::new("/")).step("mounting an empty root")?;
    view.mount_basics().step("mounting /proc and /dev")?;

    let mut pinned = BTreeSet::new();
    let mut masks = Vec::new();
    for (path, access) in &plan.layout.entries {
        let mut place = || {
            // A folder could be renamed with the mount inside it, and the name used afresh. A mount point cannot.
            let above: Vec<&Path> = path
                .ancestors()
                .skip(1)
                .take_while(|above| !plan.layout.entries.contains_key(*above))
                .collect();
            for folder in above.into_iter().rev() {
                if plan.layout.access(folder) == Access::Write && pinned.insert(folder) {
                    view.bind(folder, folder)?;
                }
            }
            match access {
                Access::Write => view.bind(path, path),
                Access::Read => view.bind_read_only(path, path),
                Access::Hidden if path.is_dir() => {
                    view.mount_empty_folder(path).map(|()| masks.push(path))
                }
                Access::Hidden => view.bind_read_only(&view.inside(Path::new("/dev/empty")), path),
            }
        };
        place().step(format_args!("mounting {}", path.display()))?;
    }
    for mask in masks {
        make_read_only(&view.inside(mask), 0).step(format_args!("hiding {}", mask.display()))?;
    }

    view.enter().step("entering the new root")?;
    for (alias, real) in plan.layout.aliases.iter().filter(|(alias, _)| !alias.exists()) {
        link_alias(alias, real).ok();
    }
    Ok(())
}

/// Fails if the alias lies in a read-only mount, where the real name still works.
fn link_alias(alias: &Path, real: &Path) -> io::Result<()> {
    // A link that is there already, as /etc/resolv.conf is, leads through a name that is not.
    if let Ok(next) = fs::read_link(alias) {
        return link_alias(&alias.with_file_name("").join(next), real);
    }
    alias.parent().map_or(Ok(()), fs::create_dir_all)?;
    symlink(real, alias)
}

struct View<'a> {
    stage: &'a Path,
}

impl View<'_> {
    fn inside(&self, path: &Path) -> PathBuf {
        self.stage.join(path.strip_prefix("/").unwrap_or(path))
    }

    fn folder(&self, path: impl AsRef<Path>) -> io::Result<PathBuf> {
        let inside = self.inside(path.as_ref());
        fs::create_dir_all(&inside)?;
        Ok(inside)
    }

    fn mount_empty_folder(&self, path: &Path) -> io::Result<()> {
        Ok(mount(
            "tmpfs",
            self.folder(path)?,
            "tmpfs",
            MountFlags::NOSUID | MountFlags::NODEV,
            c"mode=755",
        )?)
    }

    fn mount_basics(&self) -> io::Result<()> {
        let plain = MountFlags::NOSUID | MountFlags::NOEXEC;
        mount("proc", self.folder("/proc")?, "proc", plain | MountFlags::NODEV, None)?;
        mount("devpts", self.folder("/dev/pts")?, "devpts", plain, c"newinstance,ptmxmode=0666")?;
        for folder in SCRATCH {
            self.folder(folder)?;
        }
        File::create(self.inside(Path::new("/dev/empty")))?;
        for device in DEVICES.iter().map(Path::new).filter(|device| device.exists()) {
            self.bind_read_only(device, device)?;
        }
        STANDARD_LINKS
            .iter()
            .try_for_each(|(link, target)| symlink(target, self.inside(Path::new(link))))
    }

    fn bind(&self, source: &Path, path: &Path) -> io::Result<()> {
        let target = self.inside(path);
        if source.is_dir() {
            fs::create_dir_all(&target)?;
        } else if !target.exists() {
            target.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::create_new(&target)?;
        }
        Ok(mount_bind_recursive(source, target)?)
    }

    fn bind_read_only(&self, source: &Path, path: &Path) -> io::Result<()> {
        self.bind(source, path)?;
        make_read_only(&self.inside(path), libc::AT_RECURSIVE)
    }

    fn enter(&self) -> io::Result<()> {
        std::env::set_current_dir(self.stage)?;
        // The old root lands on top of the new one, from where it is taken off.
        rustix::process::pivot_root(".", ".")?;
        rustix::mount::unmount(".", UnmountFlags::DETACH)?;
        std::env::set_current_dir("/")
    }
}

/// Unlike Landlock, a read-only mount also stops `chmod` and `touch`.
fn make_read_only(target: &Path, flags: libc::c_int) -> io::Result<()> {
    let target = CString::new(target.as_os_str().as_bytes())?;
    let change = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    // SAFETY: both pointers are valid during the call, and the size is that of the structure.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            target.as_ptr(),
            flags,
            &change,
            size_of_val(&change),
        )
    };
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
