//! The time and peak memory of one run of a program, under a memory cap.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// For the heap and stacks of each process, git included.
const MEMORY_CAP: u64 = 1 << 30;

pub(super) struct Measured {
    pub wall: Duration,
    /// With that of its children, and without the stand-ins'.
    pub cpu_seconds: f64,
    /// Of the largest process.
    pub peak_mb: f64,
    pub code: Option<i32>,
    /// Standard output, then standard error.
    pub output: String,
}

/// Runs `command` with exactly its own variables, feeding it `input`.
///
/// GNU `time` stands between, since a process inherits the peak memory of the one that starts it.
pub(super) fn measure(command: &Command, input: &str) -> Result<Measured> {
    let folder = tempfile::tempdir()?;
    let file = |name| folder.path().join(name);
    fs::write(file("input"), input)?;
    let mut timed = Command::new("/usr/bin/time");
    timed
        .args(["--quiet", "--format=%U %S %M", "--output"])
        .arg(file("usage"))
        .args(["prlimit", &format!("--data={MEMORY_CAP}")])
        .arg(command.get_program())
        .args(command.get_args())
        .env_clear()
        .envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .current_dir(command.get_current_dir().unwrap_or(folder.path()))
        .stdin(Stdio::from(File::open(file("input"))?))
        .stdout(File::create(file("out"))?)
        .stderr(File::create(file("error"))?);
    let began = Instant::now();
    let status = timed.status().context("cannot start /usr/bin/time: install GNU time")?;
    let wall = began.elapsed();
    let usage = fs::read_to_string(file("usage"))?;
    let usage: Vec<f64> = usage.split_whitespace().map(str::parse).collect::<Result<_, _>>()?;
    let [user, system, peak_kb] = usage[..].try_into().context("`time` is not GNU's")?;
    Ok(Measured {
        wall,
        cpu_seconds: user + system,
        peak_mb: peak_kb / 1024.0,
        code: status.code(),
        output: fs::read_to_string(file("out"))? + &fs::read_to_string(file("error"))?,
    })
}

impl Measured {
    /// Fails unless the program succeeded and printed `proof` of its work.
    pub(super) fn showing(self, proof: &str) -> Result<Self> {
        let end = self.output.floor_char_boundary(self.output.len().saturating_sub(2000));
        ensure!(
            self.code == Some(0) && self.output.contains(proof),
            "expected success and `{proof}`, got {:?} and:\n{}",
            self.code,
            &self.output[end..]
        );
        Ok(self)
    }
}

pub(super) fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}
