//! Cuts long output down to its start, its end and the lines around errors, in one pass and bounded memory.

mod line;

use std::collections::{BTreeMap, VecDeque};
use std::io;

use self::line::Line;
use crate::invisible::strip_escapes;

/// How many lines are held from each end of the output.
const END_LINES: usize = 160;
/// How many lines are held around the first errors, and again around the last.
const ERROR_LINES: usize = 200;
const LINES_BEFORE_ERROR: usize = 2;
const LINES_AFTER_ERROR: usize = 10;
/// Of a run of similar lines, this many stay at each end.
const RUN_EDGE: usize = 3;

/// `output` whole if it is at most `limit` bytes, else cut as by [`Cutter`].
pub fn cut(output: &[u8], limit: usize, how_to_page: &str) -> String {
    let mut cutter = Cutter::new(limit);
    cutter.push(output);
    cutter.finish(how_to_page)
}

/// Takes output in pieces of any size, also as an [`io::Write`].
pub struct Cutter {
    limit: usize,
    /// The output itself, until it passes the limit.
    whole: Vec<u8>,
    bytes: usize,
    lines: usize,
    error_lines: usize,
    unfinished: Line,
    first: Vec<Line>,
    last: VecDeque<Line>,
    first_errors: Vec<Line>,
    last_errors: VecDeque<Line>,
    /// The last line that belongs to the latest error.
    error_reach: usize,
}

impl Cutter {
    /// Output of up to `limit` bytes passes whole. Longer output comes to about that at most, and often far less.
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            whole: Vec::new(),
            bytes: 0,
            lines: 0,
            error_lines: 0,
            unfinished: Line::default(),
            first: Vec::new(),
            last: VecDeque::new(),
            first_errors: Vec::new(),
            last_errors: VecDeque::new(),
            error_reach: 0,
        }
    }

    /// Adds the next piece of output.
    pub fn push(&mut self, piece: &[u8]) {
        self.bytes += piece.len();
        if self.bytes <= self.limit {
            self.whole.extend_from_slice(piece);
        } else {
            let held = std::mem::take(&mut self.whole);
            self.split(&held);
            self.split(piece);
        }
    }

    /// The text, without colour codes. If lines were cut, each gap is named by its line numbers, counted
    /// from 1, and a last line gives the full size followed by `how_to_page`.
    pub fn finish(mut self, how_to_page: &str) -> String {
        if self.bytes <= self.limit {
            return strip_escapes(&String::from_utf8_lossy(&self.whole)).into_owned();
        }
        if !self.unfinished.is_empty() {
            self.end_line(true);
        }
        let held =
            self.first.iter().chain(&self.first_errors).chain(&self.last_errors).chain(&self.last);
        let held: BTreeMap<usize, &Line> = held.map(|line| (line.number, line)).collect();
        let shown = self.choose(collapse(held.into_values().collect()));

        let (mut text, mut next) = (String::new(), 1);
        for (line, line_text) in &shown {
            match line.number - next {
                0 => {}
                1 => text += &format!("[line {next} cut]\n"),
                _ => text += &format!("[lines {next}-{} cut]\n", line.number - 1),
            }
            text += line_text;
            text.push('\n');
            next = line.number + 1;
        }
        let errors = match self.error_lines - shown.iter().filter(|(line, _)| line.is_error).count()
        {
            0 => String::new(),
            unseen => format!("; {unseen} more lines mention errors"),
        };
        let sentence = format!(
            "hubhand cut this from {} lines, {} bytes{errors}. {how_to_page}",
            self.lines, self.bytes
        );
        text + &format!("[{}]", sentence.trim_end())
    }

    fn split(&mut self, piece: &[u8]) {
        // One search over the piece costs far less than one for each line.
        let mut error_word = line::next_error_word(piece, 0);
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', piece) {
            let suspect = error_word < end || !self.unfinished.is_empty();
            self.unfinished.extend(&piece[start..end]);
            self.end_line(suspect);
            if error_word < end {
                error_word = line::next_error_word(piece, end);
            }
            start = end + 1;
        }
        self.unfinished.extend(&piece[start..]);
    }

    fn end_line(&mut self, suspect: bool) {
        let spare = if self.last.len() == END_LINES { self.last.pop_front() } else { None };
        let mut line =
            std::mem::replace(&mut self.unfinished, spare.map(Line::emptied).unwrap_or_default());
        self.lines += 1;
        line.number = self.lines;
        line.is_error = suspect && line.reports_error();
        if line.is_error {
            self.error_lines += 1;
            let unheld = (line.number - 1).saturating_sub(self.error_reach).min(LINES_BEFORE_ERROR);
            for at in self.last.len() - unheld..self.last.len() {
                self.hold_for_error(self.last[at].clone());
            }
            self.error_reach = line.number + LINES_AFTER_ERROR;
        }
        if line.number <= self.error_reach {
            self.hold_for_error(line.clone());
        }
        if self.first.len() < END_LINES {
            self.first.push(line.clone());
        }
        self.last.push_back(line);
    }

    fn hold_for_error(&mut self, line: Line) {
        if self.first_errors.len() < ERROR_LINES {
            return self.first_errors.push(line);
        }
        if self.last_errors.len() == ERROR_LINES {
            self.last_errors.pop_front();
        }
        self.last_errors.push_back(line);
    }

    /// Shares the limit out: the end first, then the first errors, the last errors and the start.
    fn choose<'l>(&self, lines: Vec<(&'l Line, String)>) -> Vec<(&'l Line, String)> {
        let mut chosen = vec![false; lines.len()];
        let mut spent = 0;
        let mut take = |order: &mut dyn Iterator<Item = usize>, up_to_percent: usize| {
            let (spent_before, allowance) = (spent, self.limit * up_to_percent / 100);
            for at in order {
                if !chosen[at] {
                    if spent > spent_before && spent + lines[at].1.len() >= allowance {
                        break;
                    }
                    chosen[at] = true;
                    spent += lines[at].1.len() + 1;
                }
            }
        };
        let number = |at: &usize| lines[*at].0.number;
        let near_error = |at: &usize| {
            let is_it = |line: &Line| line.number == number(at);
            self.first_errors.iter().chain(&self.last_errors).any(is_it)
        };
        let all = 0..lines.len();
        take(&mut all.clone().rev().take_while(|at| number(at) + END_LINES > self.lines), 20);
        take(&mut all.clone().filter(near_error), 50);
        take(&mut all.clone().rev().filter(near_error), 70);
        let start_share = if self.error_lines == 0 { 50 } else { 80 };
        take(&mut all.take_while(|at| number(at) <= END_LINES), start_share);
        lines.into_iter().zip(chosen).filter_map(|(line, chosen)| chosen.then_some(line)).collect()
    }
}

/// Each line with its text, less the middle of every run of similar lines.
fn collapse(lines: Vec<&Line>) -> Vec<(&Line, String)> {
    let lines: Vec<_> = (lines.into_iter())
        .map(|line| {
            let text = line.text();
            (line::likeness(&text, line.is_error), line, text)
        })
        .collect();
    let mut kept = Vec::new();
    for run in lines.chunk_by(|one, next| one.0 == next.0) {
        let middle = if run.len() > 3 * RUN_EDGE { RUN_EDGE..run.len() - RUN_EDGE } else { 0..0 };
        let edges = run.iter().enumerate().filter(|(at, _)| !middle.contains(at));
        kept.extend(edges.map(|(_, (_, line, text))| (*line, text.clone())));
    }
    kept
}

impl io::Write for Cutter {
    fn write(&mut self, piece: &[u8]) -> io::Result<usize> {
        self.push(piece);
        Ok(piece.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
