//! Ubuntu's AppArmor denies user namespaces to unknown programs. A profile for the helper alone lifts that.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use std::{fs, io};

use tokio::io::AsyncWriteExt;

use crate::{Level, Shortfall};

/// Whether AppArmor on this machine stands in the way of the isolated level.
pub fn apparmor_restricts_namespaces() -> bool {
    fs::read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
        .is_ok_and(|value| value.starts_with(b"1"))
}

/// Loads a profile that lets `helper` make user namespaces until the next boot, through `sudo`.
/// It changes the machine, so it is meant for a runner that is thrown away. Call it before starting a sandbox.
pub async fn load_apparmor_profile(
    helper: &Path,
    environment: &BTreeMap<String, String>,
) -> Result<(), Shortfall> {
    let load = async {
        let profile = profile(helper)?;
        let mut sudo = tokio::process::Command::new("sudo");
        sudo.args(["-n", "apparmor_parser", "--replace", "--skip-cache"])
            .env_clear()
            .envs(environment.get_key_value("PATH"));
        let mut sudo = sudo
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        if let Some(mut input) = sudo.stdin.take() {
            // If sudo has refused already, its own words say more than a broken pipe.
            input.write_all(profile.as_bytes()).await.ok();
        }
        let output =
            tokio::time::timeout(Duration::from_secs(30), sudo.wait_with_output()).await??;
        if output.status.success() {
            Ok(())
        } else {
            Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim()))
        }
    };
    load.await.map_err(|cause| Shortfall {
        level: Level::Isolated,
        reason: format!(
            "an AppArmor profile for `{}` could not be loaded: {cause}",
            helper.display()
        ),
        remedy: REMEDY.to_owned(),
    })
}

pub(crate) const REMEDY: &str = "Run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0` first, \
    or give this program an AppArmor profile with `userns,`.";

fn profile(helper: &Path) -> io::Result<String> {
    let real = helper.canonicalize()?;
    let path = real
        .to_str()
        .filter(|path| !path.contains(|c: char| c.is_control() || "\"\\*?[]{}^@".contains(c)));
    let path = path.ok_or_else(|| {
        io::Error::other("its path has a character that AppArmor reads as a pattern")
    })?;
    Ok(format!(
        "abi <abi/4.0>,\nprofile hubhand-sandbox \"{path}\" flags=(unconfined) {{\n  userns,\n}}\n"
    ))
}
