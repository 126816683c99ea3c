//! Picks a stretch out of a job's log as it arrives, so that memory does not grow with the log.

use std::collections::VecDeque;

use jiff::Timestamp;

use super::failures::{GetWorkflowJobLogs, JobLog};

const MAX_LINES: u64 = 2000;
/// The rest of a longer line is dropped.
const LINE_BYTES: usize = 10_000;
const ERROR_SIGN: &str = "##[error]";

/// Lines in a row, and how many lines the log had up to the last of them.
#[derive(Clone, Default)]
struct Stretch {
    lines: VecDeque<Vec<u8>>,
    end: usize,
}

pub(super) struct Excerpt {
    job_id: u64,
    wanted: usize,
    /// The last line to keep, where the caller has named the first.
    last_line: Option<usize>,
    total: usize,
    unfinished: Vec<u8>,
    latest: Stretch,
    last_error: Option<usize>,
    around_last_error: Stretch,
}

impl Excerpt {
    pub(super) fn new(asked: &GetWorkflowJobLogs) -> Self {
        let wanted = asked.max_lines.clamp(1, MAX_LINES) as usize;
        Self {
            job_id: asked.job_id,
            wanted,
            last_line: asked
                .start_line
                .map(|line| (line.max(1) as usize).saturating_add(wanted - 1)),
            total: 0,
            unfinished: Vec::new(),
            latest: Stretch::default(),
            last_error: None,
            around_last_error: Stretch::default(),
        }
    }

    pub(super) fn push(&mut self, piece: &[u8]) {
        for part in piece.split_inclusive(|byte| *byte == b'\n') {
            let room = LINE_BYTES - self.unfinished.len();
            self.unfinished.extend_from_slice(&part[..part.len().min(room)]);
            if part.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        self.total += 1;
        if self.last_line.is_some_and(|last| self.total > last || last - self.total >= self.wanted)
        {
            return self.unfinished.clear();
        }
        if self.unfinished.contains(&b'#')
            && String::from_utf8_lossy(&self.unfinished).contains(ERROR_SIGN)
        {
            self.last_error = Some(self.total);
        }
        let Stretch { lines, end } = &mut self.latest;
        let mut spare =
            if lines.len() == self.wanted { lines.pop_front() } else { None }.unwrap_or_default();
        spare.clear();
        lines.push_back(std::mem::replace(&mut self.unfinished, spare));
        *end = self.total;
        if self.last_error.is_some_and(|error| self.total - error == self.wanted / 10) {
            self.around_last_error.clone_from(&self.latest);
        }
    }

    pub(super) fn finish(mut self) -> JobLog {
        if !self.unfinished.is_empty() {
            self.end_line();
        }
        // Clean-up steps can push the error, and what led to it, out of the last lines.
        let error_is_far =
            self.last_error.is_some_and(|error| self.total - error > self.wanted / 2);
        let Stretch { lines, end } = if error_is_far && self.last_line.is_none() {
            self.around_last_error
        } else {
            self.latest
        };
        JobLog {
            job_id: self.job_id,
            total_lines: self.total,
            start_line: if lines.is_empty() { self.total } else { end - lines.len() } + 1,
            returned_lines: lines.len(),
            omitted_lines: self.total - lines.len(),
            log: lines.iter().map(|line| shown(line)).collect::<Vec<_>>().join("\n"),
        }
    }
}

/// A line without its timestamp and its end.
fn shown(line: &[u8]) -> String {
    let cut = if line.len() == LINE_BYTES && !line.ends_with(b"\n") { "…" } else { "" };
    let line = String::from_utf8_lossy(line);
    let line = line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
    let (first_word, rest) = line.split_once(' ').unwrap_or((line, ""));
    format!("{}{cut}", if first_word.parse::<Timestamp>().is_ok() { rest } else { line })
}
