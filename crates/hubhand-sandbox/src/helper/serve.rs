//! The helper's loop: start commands, copy their output, and report how they end.

use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitOptions, kill_process_group, test_kill_process_group, wait,
};

use super::processes;
use crate::protocol::{self, Plan};

/// A command that writes this much is running away, and would fill the disk.
const MOST_OUTPUT: usize = 1 << 30;
const CANNOT_START: u8 = 126;

/// Output comes through a pipe, because `> /dev/stderr` would empty a file.
/// The pipe is read for as long as any process holds it, so a server left running can go on logging.
struct Job {
    leader: Pid,
    pipe: Option<PipeReader>,
    written: usize,
    /// Gone once the shell has ended.
    caller: Option<Caller>,
}

struct Caller {
    link: UnixStream,
    output: File,
    gave_up: bool,
}

#[derive(Clone, Copy)]
enum Event {
    Output(usize),
    GaveUp(usize),
    ChildEnded,
    Request,
}

pub(super) struct Server<'a> {
    plan: &'a Plan,
    control: &'a UnixStream,
    alarm: UnixStream,
    jobs: Vec<Job>,
    buffer: Vec<u8>,
}

impl<'a> Server<'a> {
    pub fn new(plan: &'a Plan, control: &'a UnixStream) -> io::Result<Self> {
        Ok(Self {
            plan,
            control,
            alarm: processes::child_alarm()?,
            jobs: Vec::new(),
            buffer: vec![0; 64 * 1024],
        })
    }

    /// Returns when the other end closes the control socket.
    pub fn serve(&mut self) -> io::Result<()> {
        loop {
            for event in self.wait_for_events()? {
                match event {
                    Event::Output(index) => drop(self.jobs[index].copy_output(&mut self.buffer)),
                    Event::GaveUp(index) => self.jobs[index].kill(),
                    Event::ChildEnded => self.reap()?,
                    Event::Request => match protocol::receive(self.control, &mut [0])? {
                        (0, _) => return Ok(()),
                        (_, descriptors) if descriptors.len() == 1 => {
                            self.end_every_process()?;
                            descriptors
                                .into_iter()
                                .try_for_each(|link| UnixStream::from(link).write_all(b"!"))
                                .ok();
                        }
                        (_, descriptors) => self.jobs.extend(Job::start(self.plan, descriptors)),
                    },
                }
            }
            self.jobs.retain(|job| {
                job.caller.is_some() || job.pipe.is_some() || job.is_tracked_by_group()
            });
        }
    }

    pub fn end_every_process(&mut self) -> io::Result<()> {
        for job in
            self.jobs.drain(..).filter(|job| job.caller.is_some() || job.is_tracked_by_group())
        {
            kill_process_group(job.leader, Signal::KILL).ok();
        }
        processes::kill_descendants()
    }

    fn wait_for_events(&self) -> io::Result<Vec<Event>> {
        let mut sources = Vec::new();
        for (index, job) in self.jobs.iter().enumerate() {
            sources.extend(job.pipe.as_ref().map(|pipe| (pipe.as_fd(), Event::Output(index))));
            let waiting = job.caller.as_ref().filter(|caller| !caller.gave_up);
            sources.extend(waiting.map(|caller| (caller.link.as_fd(), Event::GaveUp(index))));
        }
        sources.extend([
            (self.alarm.as_fd(), Event::ChildEnded),
            (self.control.as_fd(), Event::Request),
        ]);
        let mut polled: Vec<PollFd<'_>> =
            sources.iter().map(|(source, _)| PollFd::new(source, PollFlags::IN)).collect();
        match poll(&mut polled, None) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(polled
            .iter()
            .zip(&sources)
            .filter(|(polled, _)| !polled.revents().is_empty())
            .map(|(_, (_, event))| *event)
            .collect())
    }

    fn reap(&mut self) -> io::Result<()> {
        let _rings = self.alarm.read(&mut self.buffer)?;
        while let Ok(Some((child, status))) = wait(WaitOptions::NOHANG) {
            if let Some(job) =
                self.jobs.iter_mut().find(|job| job.leader == child && job.caller.is_some())
            {
                let code =
                    status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
                job.finish(
                    code.and_then(|code| u8::try_from(code).ok()).unwrap_or(u8::MAX),
                    &mut self.buffer,
                );
            }
        }
        Ok(())
    }
}

impl Job {
    fn start(plan: &Plan, descriptors: Vec<OwnedFd>) -> Option<Self> {
        let [link, output] = <[OwnedFd; 2]>::try_from(descriptors).ok()?;
        let mut caller = Caller { link: link.into(), output: output.into(), gave_up: false };
        let mut command = Vec::new();
        BufReader::new(&caller.link).read_until(0, &mut command).ok()?;
        // Without its final NUL, the caller gave up half way through the command.
        let command = str::from_utf8(command.strip_suffix(&[0])?).ok()?;
        match spawn(plan, command) {
            Ok((leader, pipe)) => {
                Some(Self { leader, pipe: Some(pipe), written: 0, caller: Some(caller) })
            }
            Err(error) => {
                writeln!(caller.output, "cannot start {}: {error}", plan.shell.display()).ok();
                caller.link.write_all(&[CANNOT_START]).ok();
                None
            }
        }
    }

    /// Moves one chunk to the file, or to nowhere once the command has ended. Returns its size.
    fn copy_output(&mut self, buffer: &mut [u8]) -> usize {
        let length = self.pipe.as_mut().and_then(|pipe| pipe.read(buffer).ok()).unwrap_or(0);
        self.written += length;
        let runaway = self.written > MOST_OUTPUT;
        if let Some(caller) = &mut self.caller {
            // On a full disk the command still runs to its end.
            caller.output.write_all(&buffer[..length]).ok();
            if runaway {
                caller.output.write_all(b"\n[the output passed 1 GiB and was closed]\n").ok();
            }
        }
        if length == 0 || runaway {
            self.pipe = None;
        }
        length
    }

    fn kill(&mut self) {
        if let Some(caller) = &mut self.caller {
            caller.gave_up = true;
            processes::kill_command(self.leader);
        }
    }

    fn finish(&mut self, code: u8, buffer: &mut [u8]) {
        // Only what is in the pipe now: a process in the background may never stop writing.
        let mut left =
            self.pipe.as_ref().and_then(|pipe| rustix::io::ioctl_fionread(pipe).ok()).unwrap_or(0);
        while left > 0 && self.pipe.is_some() {
            left = left.saturating_sub(self.copy_output(buffer) as u64);
        }
        if let Some(mut caller) = self.caller.take() {
            caller.link.write_all(&[code]).ok();
        }
    }

    /// Only Linux lets us adopt orphans. Elsewhere the process group is all that we have to go by.
    fn is_tracked_by_group(&self) -> bool {
        !cfg!(target_os = "linux") && test_kill_process_group(self.leader).is_ok()
    }
}

fn spawn(plan: &Plan, command: &str) -> io::Result<(Pid, PipeReader)> {
    let (reader, writer) = io::pipe()?;
    let mut shell = Command::new(&plan.shell);
    shell
        .arg0(plan.shell.file_name().unwrap_or_default())
        .args(["-c", "--", command])
        .env_clear()
        .envs(&plan.variables);
    let child = shell
        .stdin(Stdio::null())
        .stdout(writer.try_clone()?)
        .stderr(writer)
        .process_group(0)
        .spawn()?;
    Ok((Pid::from_child(&child), reader))
}
