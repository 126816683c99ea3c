//! A pretend runner in a temporary folder, and the levels at which each test runs.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
#[cfg(target_os = "linux")]
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use hubhand_sandbox::{Level, Output, Rules, Sandbox, Wanted};
use tempfile::TempDir;

#[cfg(target_os = "linux")]
pub const HELPER: &str = env!("CARGO_BIN_EXE_hubhand-sandbox-helper");
#[cfg(target_os = "linux")]
pub const SECRET: &str = "dummy-secret-0123456789";
/// Only a test that is failing waits this long.
pub const LONG: Duration = Duration::from_secs(60);

hubhand_sandbox::serve_as_helper!();

pub fn this_program() -> PathBuf {
    std::env::current_exe().unwrap()
}

/// Asked of the kernel and of `unshare`, so that a fault of ours cannot pass for a machine's limit.
static LEVELS: LazyLock<Vec<Level>> = LazyLock::new(|| {
    #[cfg(target_os = "linux")]
    let landlock = crate::probe::landlock_abi() >= 3;
    #[cfg(not(target_os = "linux"))]
    let landlock = false;
    let mut unshare = Command::new("unshare");
    let namespaces = unshare
        .args(["-Urnpf", "--mount-proc", "true"])
        .stderr(Stdio::null())
        .status()
        .is_ok_and(|status| status.success());
    let levels = [(Level::Confined, landlock), (Level::Isolated, landlock && namespaces)];
    levels.into_iter().filter_map(|(level, works)| works.then_some(level)).collect()
});

/// Each confining level that this machine has, on its own kernel and as on the oldest that runners have.
pub fn confining() -> impl Iterator<Item = Machine> {
    LEVELS.iter().flat_map(|level| [None, Some(4)].map(|abi| Machine::new(*level, abi)))
}

#[cfg(target_os = "linux")]
pub fn at(level: Level) -> impl Iterator<Item = Machine> {
    confining().filter(move |machine| machine.level == level)
}

pub fn every_level() -> impl Iterator<Item = Machine> {
    [Machine::new(Level::None, None)].into_iter().chain(confining())
}

pub struct Machine {
    folder: TempDir,
    pub level: Level,
    pub rules: Rules,
}

impl Machine {
    pub fn new(level: Level, abi: Option<u8>) -> Self {
        let folder = tempfile::tempdir_in(Path::new("/tmp").canonicalize().unwrap()).unwrap();
        let environment =
            BTreeMap::from([("PATH".to_owned(), "/usr/local/bin:/usr/bin:/bin".to_owned())]);
        let mut rules = Rules::new(folder.path().join("home/work/repo"), environment);
        rules.newest_landlock_abi = abi;
        rules.readable.push(this_program());
        let mut machine = Self { folder, level, rules };
        fs::create_dir_all(&machine.rules.root).unwrap();
        for (name, path) in [("HOME", "home"), ("RUNNER_TEMP", "home/work/_temp")] {
            fs::create_dir_all(machine.path(path)).unwrap();
            machine.set_path(name, path);
        }
        machine
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.rules.environment.insert(name.to_owned(), value.to_owned());
    }

    pub fn set_path(&mut self, name: &str, path: &str) {
        self.set(name, self.path(path).to_str().unwrap());
    }

    #[cfg(target_os = "linux")]
    pub fn write(&self, path: &str, content: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes a script, and puts its folder first on `PATH`.
    #[cfg(target_os = "linux")]
    pub fn install(&mut self, path: &str, script: &str) -> PathBuf {
        let source = self.write(&format!("{path}.source"), &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(&source, fs::Permissions::from_mode(0o755)).unwrap();
        // A file that this process wrote can still be open in another test's half-started child, and so refuse to run.
        let path = self.path(path);
        assert!(Command::new("cp").arg(source).arg(&path).status().unwrap().success());
        self.set(
            "PATH",
            &format!("{}:{}", path.parent().unwrap().display(), self.rules.environment["PATH"]),
        );
        path
    }

    pub async fn start(&self) -> Shell {
        println!("at level {}, Landlock ABI {:?}", self.level, self.rules.newest_landlock_abi);
        Shell(
            Sandbox::start(&this_program(), Wanted::Exactly(self.level), self.rules.clone())
                .await
                .unwrap(),
        )
    }
}

pub struct Shell(pub Sandbox);

impl Shell {
    /// The command's output, whatever its exit code.
    pub async fn say(&self, command: &str) -> String {
        text(&mut self.0.run(command, LONG).await.unwrap())
    }

    pub async fn succeeds(&self, command: &str) -> String {
        let mut output = self.0.run(command, LONG).await.unwrap();
        let text = text(&mut output);
        assert_eq!(output.exit_code, 0, "`{command}` failed: {text}");
        text
    }

    pub async fn fails(&self, command: &str) -> String {
        let mut output = self.0.run(command, LONG).await.unwrap();
        let text = text(&mut output);
        assert_ne!(output.exit_code, 0, "`{command}` succeeded: {text}");
        text
    }
}

pub fn text(output: &mut Output) -> String {
    let mut bytes = Vec::new();
    output.file.read_to_end(&mut bytes).unwrap();
    assert_eq!(bytes.len() as u64, output.length);
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A named pipe in the root. A process that holds it open shows that it is alive, in any namespace.
pub struct Pulse(fs::File);

impl Pulse {
    pub fn new(machine: &Machine) -> Self {
        use std::os::unix::fs::OpenOptionsExt;
        let path = machine.rules.root.join("pulse");
        assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
        Self(fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).unwrap())
    }

    pub fn is_alive(&self) -> bool {
        (&self.0).read(&mut [0]).is_err()
    }

    pub async fn becomes(&self, alive: bool) {
        until(|| self.is_alive() == alive).await;
    }
}

pub async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(20), wait).await.unwrap();
}
