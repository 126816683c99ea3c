//! Where an agent works: the sandbox, the file tools and the MCP servers of one run.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use hubhand_gate::PathSet;
use hubhand_sandbox::{
    CommandLists, Level, Output, Rules, Sandbox, StartError, Unenforced, Wanted,
};
use hubhand_text::{Cutter, code_block, code_span};
use hubhand_tools::McpServers;
use hubhand_workspace::{Entry, Operation, Options, Outcome, Shell, Workspace};

use crate::Run;
use crate::error::{Result, failed, misconfigured};
use crate::guidance::Guidance;
use crate::proof::Checker;
use crate::record::{ShellArguments, ShellCall};

/// What a job decides about its workshop. The rest comes from the settings.
#[derive(Default)]
pub(crate) struct Site {
    pub root: PathBuf,
    pub guidance: Guidance,
    /// Paths that the file tools refuse to change.
    pub protected: PathSet,
    /// Folders outside the root that commands need to read.
    pub readable: Vec<PathBuf>,
    /// Folders outside the root that commands and file tools may use.
    pub folders: Vec<PathBuf>,
    /// Paths in the root that commands must not read. At the confined level the job moves them out.
    pub hidden: Vec<PathBuf>,
    /// Paths in the root that commands should not change. The job checks them afterwards too.
    pub read_only: Vec<PathBuf>,
    /// In place of the lists that the settings give.
    pub commands: Option<CommandLists>,
}

pub(crate) struct Workshop {
    pub workspace: Workspace,
    pub guidance: Guidance,
    pub servers: McpServers,
    shell: Option<Shell>,
}

impl Workshop {
    /// Starts the sandbox and the MCP servers.
    pub(crate) async fn open(run: &Run, site: Site) -> Result<Self> {
        let (shell, servers) =
            tokio::try_join!(start_shell(run, &site), start_servers(run, &site))?;
        Self::with(run, site, Some(shell), servers)
    }

    /// Starts the MCP servers, and no shell.
    pub(crate) async fn with_servers_only(run: &Run, site: Site) -> Result<Self> {
        let servers = start_servers(run, &site).await?;
        Self::with(run, site, None, servers)
    }

    /// A workshop in which nothing runs.
    pub(crate) fn without_shell(run: &Run, site: Site) -> Result<Self> {
        Self::with(run, site, None, McpServers::default())
    }

    fn with(run: &Run, site: Site, shell: Option<Shell>, servers: McpServers) -> Result<Self> {
        let Site { root, mut guidance, protected, folders, hidden, .. } = site;
        guidance.warnings.drain(..).for_each(|warning| run.note(warning));
        let options = Options {
            permissions: run.settings.filesystem_permissions.clone(),
            protected: Some(Arc::new(move |path| protected.matches(path))),
            virtual_files: std::mem::take(&mut guidance.skill_files),
            hidden,
            folders,
            shell: shell.clone(),
        };
        Ok(Self {
            workspace: Workspace::open(&root, options).map_err(failed)?,
            guidance,
            servers,
            shell,
        })
    }

    pub(crate) fn sandbox(&self) -> Option<&Sandbox> {
        self.shell.as_ref().map(|shell| &*shell.sandbox)
    }

    /// What runs the program's own checks, unless nothing runs here.
    pub(crate) fn checker(&self, run: &Run) -> Option<Checker> {
        self.shell.clone().map(|shell| Checker::new(run, shell))
    }

    /// Runs the user's `setup` command, if there is one.
    pub(crate) async fn set_up(&self, run: &Run) -> Result<()> {
        let Some((command, sandbox)) = run.settings.setup.as_ref().zip(self.sandbox()) else {
            return Ok(());
        };
        let output = sandbox.run_setup(command, command_timeout(run)).await.map_err(failed)?;
        if output.exit_code == 0 {
            return Ok(());
        }
        let how = if output.timed_out {
            "ran past `shell_timeout_seconds`".to_owned()
        } else {
            format!("exited with {}", output.exit_code)
        };
        Err(failed(format!(
            "The `setup` command {how}. Mend it and ask again.\n\n{}",
            code_block("text", &essence(output, 2000))
        )))
    }

    /// What saves the model its first few calls.
    pub(crate) fn orientation(&self) -> String {
        let overview = self.workspace.overview();
        let named: Vec<String> = overview.toolchains.iter().map(ToString::to_string).collect();
        let toolchains = (!named.is_empty()).then(|| format!("Toolchains: {}", named.join(", ")));
        let briefing = self
            .sandbox()
            .map(|sandbox| sandbox.briefing())
            .filter(|briefing| !briefing.is_empty());
        [Some(format!("Top folder: {}", overview.map)), toolchains, briefing]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// The paths that file tools have written.
    pub(crate) fn written(&self) -> HashSet<String> {
        let path = |entry| if let Entry::Wrote { path } = entry { Some(path) } else { None };
        self.workspace.journal().into_iter().filter_map(path).collect()
    }

    /// Ends every process, and records what ran. After an error nothing may be published.
    pub(crate) async fn close(&self, run: &Run) -> Result<()> {
        run.update(|record| record.tool_calls = shell_calls(&self.workspace.journal()));
        self.servers.close().await;
        let Some(sandbox) = self.sandbox() else { return Ok(()) };
        sandbox.blocked_hosts().iter().for_each(|host| run.note(host.to_string()));
        sandbox.stop().await.map_err(failed)
    }
}

/// Lets our own program make user namespaces. Only for a runner that is thrown away afterwards.
pub(crate) async fn enable_namespaces(run: &Run) {
    let wanted =
        matches!(run.settings.shell_sandbox, Wanted::Auto | Wanted::Exactly(Level::Isolated));
    if wanted
        && hubhand_sandbox::apparmor_restricts_namespaces()
        && let Err(shortfall) =
            hubhand_sandbox::load_apparmor_profile(&run.host.helper, &run.host.environment).await
    {
        run.note(shortfall.to_string());
    }
}

async fn start_servers(run: &Run, site: &Site) -> Result<McpServers> {
    let Some(config) = &run.settings.mcp_config else { return Ok(McpServers::default()) };
    let servers = config.connect(&run.host.environment, &site.root).await.map_err(failed)?;
    servers.warnings().iter().for_each(|warning| run.note(warning));
    Ok(servers)
}

async fn start_shell(run: &Run, site: &Site) -> Result<Shell> {
    let (settings, host) = (&run.settings, &run.host);
    crate::secrets::check_shell_env(run)?;
    let rules = rules(run, site);
    let (sandbox, confirm) = match (
        Sandbox::start(&host.helper, settings.shell_sandbox, rules.clone()).await,
        &host.confirm_command,
    ) {
        (Err(StartError::Unavailable(shortfall)), Some(confirm))
            if settings.shell_sandbox == Wanted::Auto =>
        {
            run.note(format!(
                "There is no sandbox here, so each command waits for your yes. {shortfall}"
            ));
            (
                Sandbox::start(&host.helper, Wanted::Exactly(Level::None), rules).await,
                Some(confirm.clone()),
            )
        }
        (started, _) => (started, None),
    };
    let sandbox = sandbox.map_err(misconfigured)?;
    let level = sandbox.level();
    run.update(|record| record.sandbox = Some(level));
    if let Some(shortfall) = sandbox.shortfall() {
        run.note(format!("Commands ran at the confined level. {shortfall}"));
    }
    if level == Level::None && confirm.is_none() {
        run.note("Commands ran with no sandbox, as `shell_sandbox: none` asks, so they could reach secrets and the network.");
    }
    let is_among = |path: &PathBuf, own: &[PathBuf]| own.iter().any(|own| path.ends_with(own));
    let held_by_the_job = |rule: &&Unenforced| match rule {
        Unenforced::ReadOnly(path) => is_among(path, &site.read_only),
        Unenforced::Hidden(path) => level == Level::Confined && is_among(path, &site.hidden),
        Unenforced::Network(_) => false,
    };
    sandbox
        .unenforced()
        .iter()
        .filter(|rule| !held_by_the_job(rule))
        .for_each(|rule| run.note(rule.to_string()));
    // A person who is asked about each command needs no list.
    let listed_level = if confirm.is_some() { Level::Confined } else { level };
    let listed = || {
        CommandLists::for_level(listed_level, &settings.allowed_commands, &settings.denied_commands)
    };
    let commands = Arc::new(site.commands.clone().unwrap_or_else(listed));
    Ok(Shell { sandbox: Arc::new(sandbox), commands, timeout: command_timeout(run), confirm })
}

fn rules(run: &Run, site: &Site) -> Rules {
    let settings = &run.settings;
    let mut rules = Rules {
        variables: settings.shell_env.clone(),
        readable: site.readable.clone(),
        writable: site.folders.clone(),
        hidden: site.hidden.clone(),
        read_only: site.read_only.clone(),
        network: settings.network.clone(),
        ..Rules::new(&site.root, run.host.environment.clone())
    };
    for path in &settings.sandbox_paths {
        match path.strip_suffix(":ro") {
            Some(path) => rules.readable.push(path.into()),
            None => rules.writable.push(path.into()),
        }
    }
    for (operation, paths) in
        [(Operation::Read, &mut rules.hidden), (Operation::Write, &mut rules.read_only)]
    {
        for pattern in settings.filesystem_permissions.denied(operation) {
            // The kernel knows paths, not patterns.
            match pattern.strip_suffix("/**").unwrap_or(pattern) {
                path if path.is_empty() || path.contains(['*', '?', '[', '{']) => run.note(format!(
                    "The `filesystem_permissions` rule for {} binds the file tools but not commands. Name files or whole folders to bind both.",
                    code_span(pattern)
                )),
                path => paths.push(path.into()),
            }
        }
    }
    rules
}

fn command_timeout(run: &Run) -> Duration {
    Duration::from_secs(run.settings.shell_timeout_seconds.into())
}

/// The part of a command's output that tells why it failed.
pub(crate) fn essence(mut output: Output, limit: usize) -> String {
    let mut cutter = Cutter::new(limit);
    match std::io::copy(&mut output.file, &mut cutter) {
        Ok(_) => cutter.finish(""),
        Err(error) => format!("Its output could not be read: {error}"),
    }
}

fn shell_calls(journal: &[Entry]) -> Vec<ShellCall> {
    let last_edit = journal
        .iter()
        .rposition(|entry| matches!(entry, Entry::Wrote { .. } | Entry::Deleted { .. }));
    let call = |(index, entry): (usize, &Entry)| {
        let Entry::Command { command, outcome } = entry else { return None };
        let (exit_code, reason) = match outcome {
            Outcome::Exited(code) => (Some(*code), None),
            Outcome::TimedOut => (None, Some("timed out".to_owned())),
            Outcome::Unfinished => (None, Some("interrupted".to_owned())),
            Outcome::Blocked(reason) => (None, Some(reason.clone())),
        };
        Some(ShellCall {
            name: "execute".to_owned(),
            args: ShellArguments { command: hubhand_text::shorten(command, 2000).into_owned() },
            blocked: matches!(outcome, Outcome::Blocked(_)),
            reason,
            exit_code,
            before_last_edit: last_edit.is_some_and(|edit| index < edit),
        })
    };
    journal.iter().enumerate().filter_map(call).collect()
}
