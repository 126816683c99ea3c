//! What confinement costs: for a run, and for each command over a bare spawn of the same shell.

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hubhand_sandbox::{Level, Rules, Sandbox, Wanted};

use super::heading;
use super::measure::median_ms;

const RUNS: usize = 100;
const COMMANDS: usize = 1000;
const COMMAND: &str = "cat file";

pub fn run() -> Result<()> {
    if cfg!(debug_assertions) {
        println!(
            "This build is not optimised. For figures to quote: cargo run --release -p xtask -- bench sandbox"
        );
    }
    let root = tempfile::tempdir()?;
    std::fs::write(root.path().join("file"), "line\n".repeat(400))?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    heading(&["Level", "Start ms", "Stop ms", "Command ms", "Bare spawn ms"]);
    [Level::None, Level::Confined, Level::Isolated]
        .into_iter()
        .try_for_each(|level| runtime.block_on(measure(level, root.path())))
}

async fn measure(level: Level, root: &Path) -> Result<()> {
    let (helper, rules) = (std::env::current_exe()?, Rules::new(root, std::env::vars().collect()));
    let start = || Sandbox::start(&helper, Wanted::Exactly(level), rules.clone());
    let (mut starts, mut stops) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        let sandbox = timed(&mut starts, start()).await?;
        timed(&mut stops, async move { sandbox.stop().await }).await?;
        // The kernel takes namespaces down in the background, which would slow the next start.
        tokio::time::sleep(Duration::from_millis(30)).await;
    }

    let sandbox = start().await?;
    let mut bare = tokio::process::Command::new("/bin/bash");
    let variables = ["HOME", "LANG", "PATH"]
        .into_iter()
        .filter_map(|name| rules.environment.get_key_value(name));
    bare.args(["-c", COMMAND])
        .current_dir(root)
        .stdin(Stdio::null())
        .env_clear()
        .envs(variables)
        .env("SHELL", "/bin/bash");
    let (mut inside, mut outside) = (Vec::new(), Vec::new());
    // In turns, so that whatever else the machine does falls on both.
    for _ in 0..COMMANDS {
        let output = timed(&mut inside, sandbox.run(COMMAND, Duration::from_secs(60))).await?;
        let expected = timed(&mut outside, async { bare.output().await }).await?;
        ensure!(
            output.exit_code == 0 && output.length == expected.stdout.len() as u64,
            "the command did not run"
        );
    }
    sandbox.stop().await?;

    let [start, stop, inside, outside] = [starts, stops, inside, outside].map(median_ms);
    println!("| {level} | {start:.2} | {stop:.2} | {inside:.2} | {outside:.2} |");
    Ok(())
}

async fn timed<T>(times: &mut Vec<Duration>, work: impl Future<Output = T>) -> T {
    let began = Instant::now();
    let result = work.await;
    times.push(began.elapsed());
    result
}
