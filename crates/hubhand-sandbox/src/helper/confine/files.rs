//! Landlock: which files commands may open. It also bars them from the memory and environment of processes outside.

use std::fs;
use std::path::Path;

use landlock::{
    ABI, Access as _, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetStatus, Scope,
};

use super::Step;
use crate::Level;
use crate::layout::Access;
use crate::protocol::Plan;

pub(super) const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];
/// Writable at the isolated level, where they start empty.
pub(super) const SCRATCH: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

/// From this ABI on, Landlock keeps signals and abstract sockets inside the sandbox.
pub(super) const ABI_WITH_SCOPES: i32 = 6;
/// From this ABI on, Landlock decides which named sockets can be connected to.
pub(super) const ABI_WITH_SOCKET_PATHS: i32 = 9;

/// Below 1 where there is no Landlock.
pub(super) fn kernel_abi() -> i32 {
    const ASK_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the call takes no pointer, and only returns a number.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) };
    i32::try_from(version).unwrap_or(0)
}

pub(super) fn restrict(plan: &Plan, version: i32) -> Result<(), String> {
    let abi = ABI::from(version.min(ABI_WITH_SOCKET_PATHS));
    let (read, all) =
        (AccessFs::Execute | AccessFs::ReadFile | AccessFs::ReadDir, AccessFs::from_all(abi));
    let write = all & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    let mut ruleset = Ruleset::default().handle_access(all).step("setting up Landlock")?;
    if version >= ABI_WITH_SCOPES {
        ruleset = ruleset.scope(Scope::from_all(abi)).step("setting up Landlock")?;
    }
    let mut grants = Grants(ruleset.create().step("setting up Landlock")?);

    for device in DEVICES {
        grants.add(Path::new(device), write)?;
    }
    if plan.level == Level::Isolated {
        // The view holds nothing that must not be read.
        grants.add(Path::new("/"), read)?;
        SCRATCH
            .iter()
            .chain(&["/dev/pts"])
            .try_for_each(|folder| grants.add(Path::new(folder), write))?;
    } else {
        grants.add(Path::new("/proc"), read)?;
        // Semaphores need it, but it is the host's, so it is shared only when no one else is using it.
        if fs::read_dir("/dev/shm").is_ok_and(|mut entries| entries.next().is_none()) {
            grants.add(Path::new("/dev/shm"), write)?;
        }
    }
    for (path, access) in &plan.layout.entries {
        match access {
            Access::Write => grants.add(path, write)?,
            Access::Read if plan.level == Level::Confined => {
                let within = plan.layout.entries.iter().filter(|(inner, access)| {
                    **access == Access::Hidden && inner.starts_with(path)
                });
                grants.add_around(
                    path,
                    &within.map(|(inner, _)| inner.as_path()).collect::<Vec<_>>(),
                    read,
                )?;
            }
            Access::Read | Access::Hidden => {}
        }
    }

    match grants.0.restrict_self().step("entering Landlock")?.ruleset {
        RulesetStatus::NotEnforced => Err("the kernel did not enforce Landlock".to_owned()),
        // The library says "partly" when a right that suits only folders was left off a file.
        RulesetStatus::FullyEnforced | RulesetStatus::PartiallyEnforced => Ok(()),
    }
}

struct Grants(RulesetCreated);

impl Grants {
    /// A path that we cannot open is one that commands could not use either.
    fn add(&mut self, path: &Path, access: BitFlags<AccessFs>) -> Result<(), String> {
        let Ok(opened) = PathFd::new(path) else { return Ok(()) };
        (&mut self.0)
            .add_rule(PathBeneath::new(opened, access))
            .map(drop)
            .step(format_args!("granting {}", path.display()))
    }

    /// Rules only grant, so a path is hidden by granting everything beside it.
    fn add_around(
        &mut self,
        path: &Path,
        hidden: &[&Path],
        access: BitFlags<AccessFs>,
    ) -> Result<(), String> {
        if hidden.contains(&path) {
            return Ok(());
        }
        let hidden: Vec<&Path> =
            hidden.iter().copied().filter(|hidden| hidden.starts_with(path)).collect();
        if hidden.is_empty() {
            return self.add(path, access);
        }
        self.add(path, AccessFs::ReadDir.into())?;
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            // Granting a link would grant what it leads to.
            if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                self.add_around(&entry.path(), &hidden, access)?;
            }
        }
        Ok(())
    }
}
