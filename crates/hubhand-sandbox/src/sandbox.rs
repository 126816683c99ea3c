//! A running sandbox: probing for a level, running commands and stopping.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::client::Helper;
use crate::home::PrivateFolder;
use crate::layout::{Access, Layout};
use crate::protocol::{Plan, Reach};
use crate::proxy::Proxy;
use crate::variables::{self, Variables};
use crate::{
    BlockedHost, Level, Rules, RunError, Shortfall, StartError, StopError, Unenforced, Wanted, java,
};

/// The kernel refuses an argument of twice this length, so a longer command goes through a file.
const LONGEST_ARGUMENT: usize = 64 * 1024;
/// Above the ports that the kernel hands out, and those that test servers pick.
const FIRST_PROXY_PORT: u16 = 61080;
const TIMED_OUT: i32 = 124;

/// How a command ended, and what it wrote.
#[derive(Debug)]
pub struct Output {
    /// As a shell reports it: 124 after a timeout, and 128 plus the signal's number after a signal.
    pub exit_code: i32,
    /// Whether the command was killed at its time limit.
    pub timed_out: bool,
    /// Standard output and error in the order written, open at the start.
    pub file: File,
    /// The file's size in bytes.
    pub length: u64,
    /// Where later commands can read the file. They cannot change it.
    pub path: PathBuf,
    /// The hosts that the proxy refused while the command ran.
    pub blocked_hosts: Vec<BlockedHost>,
}

/// Runs commands under one set of rules, side by side if need be. Dropping it ends them all.
pub struct Sandbox {
    helper: Helper,
    helper_path: PathBuf,
    site: Arc<Site>,
    level: Level,
    shortfall: Option<Shortfall>,
    unenforced: Vec<Unenforced>,
    proxy: Option<Proxy>,
    commands_run: AtomicUsize,
}

impl Sandbox {
    /// Starts `helper` and confines it at the wanted level.
    pub async fn start(
        helper_path: &Path,
        wanted: Wanted,
        rules: Rules,
    ) -> Result<Self, StartError> {
        let mut level = match wanted {
            Wanted::Auto => Level::Isolated,
            Wanted::Exactly(level) => level,
        };
        // The helper loads while we look at the files.
        let mut helper = Helper::spawn(helper_path)?;
        let site = tokio::task::spawn_blocking(move || Site::prepare(rules, level)).await;
        let site = Arc::new(site.map_err(|panic| StartError::PrivateFolder(panic.into()))??);

        let mut shortfall = None;
        let mut listeners =
            helper.confine(helper_path, &site.plan(level, site.reach(level))?).await;
        if let (Wanted::Auto, Err(StartError::Unavailable(why))) = (wanted, &listeners) {
            shortfall = Some(why.clone());
            level = Level::Confined;
            helper = Helper::spawn(helper_path)?;
            listeners = helper.confine(helper_path, &site.plan(level, site.reach(level))?).await;
        }
        let listeners = listeners?;
        let proxy = match site.reach(level) {
            Reach::Proxied { proxy_port, .. } => Some(
                Proxy::start(listeners, proxy_port, site.clone())
                    .map_err(|cause| StartError::Helper { path: helper_path.to_owned(), cause })?,
            ),
            Reach::Open | Reach::Closed => None,
        };

        let mut unenforced = site.layout.unenforced(&site.rules, level, site.private.path());
        if site.reach(level) == Reach::Closed {
            unenforced.extend(
                site.rules.network.named_hosts().map(|entry| Unenforced::Network(entry.to_owned())),
            );
        }
        let (helper_path, commands_run) = (helper_path.to_owned(), AtomicUsize::new(0));
        Ok(Self { helper, helper_path, site, level, shortfall, unenforced, proxy, commands_run })
    }

    /// The level in force.
    pub fn level(&self) -> Level {
        self.level
    }

    /// Why `auto` did not get the isolated level.
    pub fn shortfall(&self) -> Option<&Shortfall> {
        self.shortfall.as_ref()
    }

    /// The rules that this level cannot hold commands to.
    pub fn unenforced(&self) -> &[Unenforced] {
        &self.unenforced
    }

    /// What a model should know before its first command. It is empty at level none.
    pub fn briefing(&self) -> String {
        let network = match (self.level, self.site.reach(self.level)) {
            (Level::None, _) => return String::new(),
            (_, Reach::Open) => "The network is open.".to_owned(),
            (_, Reach::Closed) => {
                "There is no network, not even localhost, so use the dependencies already here."
                    .to_owned()
            }
            (_, Reach::Proxied { .. }) => {
                let reachable =
                    self.site.rules.network.to_string().replace("defaults", "package registries");
                format!("Servers on localhost work. Other hosts in reach: {reachable}.")
            }
        };
        format!(
            "Commands run in a sandbox and can write to the checkout, $HOME and $TMPDIR. {network}"
        )
    }

    /// Every host that the proxy has refused.
    pub fn blocked_hosts(&self) -> Vec<BlockedHost> {
        self.blocked_since(0)
    }

    /// Runs a shell command in the root. It ends when its shell does, and what it left in the background lives on.
    /// At the time limit, or when the future is dropped, the command is killed with all that it started.
    pub async fn run(&self, command: &str, timeout: Duration) -> Result<Output, RunError> {
        self.run_on(&self.helper, command, timeout).await
    }

    /// Runs the user's own command, before any other, with the same files and an open network.
    /// Nothing that it starts outlives it.
    pub async fn run_setup(&self, command: &str, timeout: Duration) -> Result<Output, RunError> {
        let mut helper = Helper::spawn(&self.helper_path)?;
        helper.confine(&self.helper_path, &self.site.plan(self.level, Reach::Open)?).await?;
        let output = self.run_on(&helper, command, timeout).await;
        helper.stop().await?;
        // Planning also writes Maven's proxy settings, which must go back to what they were.
        self.site.plan(self.level, self.site.reach(self.level))?;
        output
    }

    /// Ends every process that a command started, daemons included. Success is proof that none is left.
    pub async fn stop(&self) -> Result<(), StopError> {
        self.helper.stop().await
    }

    /// Ends every process as [`Self::stop`] does, but goes on taking commands.
    pub async fn sweep(&self) -> Result<(), StopError> {
        self.helper.sweep().await
    }

    async fn run_on(
        &self,
        helper: &Helper,
        command: &str,
        timeout: Duration,
    ) -> Result<Output, RunError> {
        if command.contains('\0') {
            return Err(RunError::NulCharacter);
        }
        let number = self.commands_run.fetch_add(1, Ordering::Relaxed) + 1;
        let name = format!("{number}.log");
        let (mut file, path) =
            (self.site.private.create_file(&name)?, self.site.private.ours().join(name));
        let refusals = self.proxy.as_ref().map_or(0, Proxy::refusals);

        let exit_code = if command.len() > LONGEST_ARGUMENT {
            self.site
                .private
                .create_file(&format!("{number}.sh"))?
                .write_all(command.as_bytes())?;
            let script = path.with_extension("sh").to_string_lossy().replace('\'', r"'\''");
            helper.run(&format!(". '{script}'"), &file, timeout).await?
        } else {
            helper.run(command, &file, timeout).await?
        };
        let length = file.stream_position()?;
        file.rewind()?;
        Ok(Output {
            exit_code: exit_code.unwrap_or(TIMED_OUT),
            timed_out: exit_code.is_none(),
            file,
            length,
            path,
            blocked_hosts: self.blocked_since(refusals),
        })
    }

    fn blocked_since(&self, refusals: u64) -> Vec<BlockedHost> {
        self.proxy.as_ref().map(|proxy| proxy.blocked_since(refusals)).unwrap_or_default()
    }
}

impl Drop for Sandbox {
    /// The proxy's tasks share the site, and may not be dropped before the program ends.
    fn drop(&mut self) {
        self.site.private.remove();
    }
}

/// What every helper of one sandbox has in common.
pub(crate) struct Site {
    pub rules: Rules,
    pub private: PrivateFolder,
    pub layout: Layout,
    shell: PathBuf,
    variables: Variables,
    has_java: bool,
}

impl Site {
    fn prepare(mut rules: Rules, level: Level) -> Result<Self, StartError> {
        let root =
            std::path::absolute(&rules.root).and_then(|root| fs::read_dir(&root).map(|_| root));
        rules.root = root.map_err(|cause| StartError::Path { path: rules.root.clone(), cause })?;
        let private = PrivateFolder::create(&rules).map_err(StartError::PrivateFolder)?;
        let shell = Some(PathBuf::from("/bin/bash"))
            .filter(|bash| bash.exists())
            .or_else(|| rules.program("bash"));
        let shell = shell.unwrap_or_else(|| "/bin/sh".into());

        let mut variables = variables::inherited(&rules);
        let mut own = vec![("SHELL", shell.clone()), ("TMPDIR", private.temp())];
        let layout = if level == Level::None {
            own.push(("GIT_CONFIG_GLOBAL", private.git_config()));
            Layout::default()
        } else {
            // Root has no right to give files away in here, and tar would try.
            own.push(("TAR_OPTIONS", "--no-same-owner".into()));
            let needed =
                private.furnish(&rules, &mut variables).map_err(StartError::PrivateFolder)?;
            let layout = Layout::new(&rules, &needed, &private.parts())?;
            if layout.access(Path::new("/etc/gitconfig")) == Access::Hidden {
                own.push(("GIT_CONFIG_NOSYSTEM", "1".into()));
            }
            layout
        };
        variables.extend(
            own.into_iter()
                .map(|(name, value)| (name.to_owned(), value.to_string_lossy().into_owned())),
        );
        let has_java = level != Level::None && java::is_installed(&rules);
        Ok(Self { rules, private, layout, shell, variables, has_java })
    }

    fn reach(&self, level: Level) -> Reach {
        match level {
            Level::Isolated => {
                let forwarded_ports: Vec<u16> = self.rules.network.forwarded_ports().collect();
                let proxy_port =
                    (FIRST_PROXY_PORT..u16::MAX).find(|port| !forwarded_ports.contains(port));
                Reach::Proxied { proxy_port: proxy_port.unwrap_or(u16::MAX), forwarded_ports }
            }
            Level::Confined if !self.rules.network.is_open() => Reach::Closed,
            Level::Confined | Level::None => Reach::Open,
        }
    }

    fn plan(&self, level: Level, reach: Reach) -> Result<Plan, StartError> {
        let mut variables = self.variables.clone();
        let named = self
            .rules
            .variables
            .iter()
            .filter_map(|name| self.rules.environment.get_key_value(name.trim()));
        let named: Variables = named.map(|(name, value)| (name.clone(), value.clone())).collect();
        if reach == Reach::Open {
            variables::use_runner_proxy(&mut variables, &self.rules);
        }
        variables.extend(named);
        if let Reach::Proxied { proxy_port, .. } = reach {
            variables::use_our_proxy(&mut variables, proxy_port);
        }
        let stage = self.private.unseen("stage");
        let mut write_files = || {
            if self.has_java {
                java::add_options(&mut variables, &self.private);
                java::write_maven_settings(&self.rules, &variables, &self.private)?;
            }
            if level == Level::Isolated { fs::create_dir_all(&stage) } else { io::Result::Ok(()) }
        };
        write_files().map_err(StartError::PrivateFolder)?;
        Ok(Plan {
            level,
            root: self.rules.root.clone(),
            shell: self.shell.clone(),
            variables,
            layout: self.layout.clone(),
            reach,
            stage,
            newest_landlock_abi: self.rules.newest_landlock_abi,
        })
    }
}
