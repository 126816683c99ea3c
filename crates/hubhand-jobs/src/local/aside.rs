//! Moves credentials out of a person's checkout for the length of a run, where the sandbox cannot hide them.

use std::path::{Path, PathBuf};

use hubhand_git::{Checkout, Shield};
use hubhand_sandbox::without_logins;
use sha2::{Digest, Sha256};

use super::git_guard::configurations;
use crate::Environment;
use crate::error::{Result, failed};

/// Dropping it puts everything back.
pub(super) struct Aside(Shield);

impl Aside {
    /// Puts back what a killed run left, and swaps git's configuration for one that holds no credentials.
    pub(super) fn open(checkout: &Checkout, environment: &Environment) -> Result<Self> {
        let root = &checkout.root;
        let mut shield = Shield::lasting(root, vault(root, environment)).map_err(cannot_move)?;
        for (path, text) in configurations(&checkout.common_dir) {
            let clean = without_credentials(&text);
            if clean != text {
                shield.replace(&path, &clean).map_err(cannot_move)?;
            }
        }
        Ok(Self(shield))
    }

    pub(super) fn take(&mut self, paths: &[PathBuf]) -> Result<()> {
        paths.iter().try_for_each(|path| self.0.take(path).map(drop)).map_err(cannot_move)
    }
}

fn cannot_move(error: std::io::Error) -> crate::JobError {
    failed(format!("The checkout's credentials cannot be moved out of the agent's reach: {error}."))
}

/// The same folder for every run in one checkout, and one that outlasts a restart of the machine.
fn vault(root: &Path, environment: &Environment) -> PathBuf {
    let name = format!("{:.16x}", Sha256::digest(root.as_os_str().as_encoded_bytes()));
    let in_home =
        environment.get("HOME").map(|home| Path::new(home).join(".local/state/hubhand").join(name));
    in_home.filter(|vault| vault.is_absolute() && !vault.starts_with(root)).unwrap_or_else(|| {
        std::env::temp_dir().join(format!("hubhand-vault-{}", uuid::Uuid::new_v4()))
    })
}

/// An include from elsewhere goes too, since git stops at one that it may not read.
fn without_credentials(config: &str) -> String {
    let is_harmless = |line: &&str| {
        let (key, value) = line.split_once('=').unwrap_or_default();
        match key.trim().to_lowercase().as_str() {
            "extraheader" | "password" | "token" => false,
            "helper" => !value.contains("password"),
            "path" => !value.trim_start_matches([' ', '"']).starts_with(['/', '~']),
            _ => true,
        }
    };
    without_logins(config).split_inclusive('\n').filter(is_harmless).collect()
}
