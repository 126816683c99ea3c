//! Deep Agent Action confines commands with Docker. Its inputs for that are put into our own terms.

use std::collections::BTreeMap;

use super::values::{FromOption, choose};
use super::{Settings, SettingsError, read};

/// What a container can reach.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ContainerNetwork {
    None,
    Bridge,
}

impl FromOption for Option<ContainerNetwork> {
    fn from_option(text: &str) -> Result<Self, String> {
        let choices = [("none", ContainerNetwork::None), ("bridge", ContainerNetwork::Bridge)];
        (!text.is_empty()).then(|| choose(text, &choices)).transpose()
    }
}

/// Keeps what a workflow that asks for containers relies on: a sandbox, and no network unless it says so.
pub(super) fn translate(given: &mut BTreeMap<&str, &str>) -> Result<(), SettingsError> {
    let text = |name| read::<String>(given, name, "").map(|text| text.to_lowercase());
    let (sandbox, network) = (text("shell_sandbox")?, text("network")?);
    let contained =
        sandbox == "docker" || (sandbox != "none" && !text("shell_sandbox_image")?.is_empty());
    let has_servers = !text("mcp_config")?.is_empty();
    if has_servers
        && read::<Option<_>>(given, "mcp_sandbox_network", "")? == Some(ContainerNetwork::None)
    {
        let problem = "MCP servers run outside the sandbox, so their network cannot be closed. Remove this input, \
            and start a server that needs it with `docker run --network none` in `mcp_config`.";
        return Err(SettingsError::Invalid {
            name: "mcp_sandbox_network",
            problem: problem.to_owned(),
        });
    }
    let wanted: Option<ContainerNetwork> = read(given, "shell_sandbox_network", "")?;
    match wanted.or((contained && network.is_empty()).then_some(ContainerNetwork::None)) {
        Some(_) if !network.is_empty() => {
            let problem =
                "`network` is set too, and takes its place. Remove one of them.".to_owned();
            return Err(SettingsError::Invalid { name: "shell_sandbox_network", problem });
        }
        Some(ContainerNetwork::None) if sandbox != "none" => given.insert("network", "none"),
        Some(ContainerNetwork::Bridge) => given.insert("network", "all"),
        _ => None,
    };
    if sandbox == "docker" {
        given.insert("shell_sandbox", "auto");
    }
    Ok(())
}

impl Settings {
    /// What a user who expects containers must be told.
    pub(crate) fn container_notice(&self) -> Option<String> {
        let servers =
            if self.mcp_config.is_some() { " MCP servers ran outside the sandbox." } else { "" };
        self.shell_sandbox_image.is_some().then(|| {
            format!(
                "Commands used the runner's toolchains, since the sandbox takes no image.{servers} Install what they \
                 need in an earlier step, and replace `shell_sandbox_image` with the `network` that you want."
            )
        })
    }
}
