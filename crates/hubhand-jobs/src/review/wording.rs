//! How a review reads: on GitHub, in the run's comment, and in a terminal. What is posted is cleaned afterwards.

use hubhand_text::{code_block, code_span, one_line, shorten};

use super::result::{Finding, PastFinding, Review, Severity};
use crate::LeftOut;
use crate::report::{counted, details, list, paragraphs};

const LISTED: usize = 25;

pub(super) fn name(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical => "Critical",
        Severity::Warning => "Warning",
        Severity::Info => "Info",
    }
}

/// How every comment of this severity begins.
pub(super) fn opening(severity: Severity) -> String {
    format!("**[{}] ", name(severity))
}

pub(super) fn place(finding: &Finding) -> String {
    let end = if finding.line > finding.start_line {
        format!("-{}", finding.line)
    } else {
        String::new()
    };
    format!(
        "{}:{}{end}{}",
        finding.path,
        finding.start_line,
        if finding.removed { " (removed)" } else { "" }
    )
}

/// A finding's comment, without its suggestion.
pub(super) fn comment(finding: &Finding, should_be_verified: bool) -> String {
    let code = if finding.in_diff { String::new() } else { code_block("", &finding.code) };
    let unverified = should_be_verified && finding.second_look.is_none();
    paragraphs([
        format!("{}{}**", opening(finding.severity), finding.title),
        code,
        finding.body.clone(),
        if unverified { "*The run stopped before this finding was double-checked.*" } else { "" }
            .to_owned(),
    ])
}

/// The code of the suggestion that ends a posted comment.
pub(super) fn suggestion_in(comment: &str) -> Option<String> {
    let lines: Vec<&str> = comment.trim_end().lines().collect();
    let (fence, above) = lines.split_last().filter(|(fence, _)| fence.starts_with("```"))?;
    let start = above.iter().rposition(|line| line.strip_suffix("suggestion") == Some(*fence))?;
    Some(above[start + 1..].join("\n"))
}

impl Review {
    /// The result in one sentence. Only a review that read everything says that there are no findings.
    fn headline(&self) -> String {
        let new = if self.since.is_some() || !self.still_open.is_empty() {
            "new finding"
        } else {
            "finding"
        };
        let found = || self.findings.iter().chain(&self.over_limit);
        let kinds = [Severity::Critical, Severity::Warning, Severity::Info].into_iter().filter_map(
            |severity| {
                let count = found().filter(|finding| finding.severity == severity).count();
                (count > 0).then(|| match severity {
                    Severity::Warning => counted(count, "warning"),
                    _ => format!("{count} {}", name(severity).to_lowercase()),
                })
            },
        );
        let tally =
            format!("{}: {}.", counted(found().count(), new), kinds.collect::<Vec<_>>().join(", "));
        let short = self.partly_read.len() + self.unread.len();
        let result = match &self.since {
            _ if short > 0 => {
                let found = if !self.findings.is_empty() {
                    tally
                } else if !self.applied.is_empty() {
                    format!("{} made.", counted(self.applied.len(), "correction"))
                } else if self.since.is_some() {
                    "Nothing new was found in what was read.".to_owned()
                } else {
                    "Nothing was found in what was read.".to_owned()
                };
                format!(
                    "Incomplete review: {short} of {} not read in full. {found}",
                    counted(short + self.read.len() + self.unchanged, "file")
                )
            }
            _ if !self.findings.is_empty() => tally,
            _ if !self.applied.is_empty() => format!(
                "{} made, and nothing else was found.",
                counted(self.applied.len(), "correction")
            ),
            _ if self.has_read() => format!("No {new}s."),
            Some(since) => format!("Nothing new to review since {}.", short_id(since)),
            None if self.skipped.is_empty() => "Nothing to review: no file is changed.".to_owned(),
            None => "Nothing to review: every changed file was skipped.".to_owned(),
        };
        match self.still_open.len() {
            0 => result,
            1 => format!("{result} 1 earlier finding is still open."),
            count => format!("{result} {count} earlier findings are still open."),
        }
    }

    fn extent(&self) -> String {
        let counts = [
            (self.partly_read.len(), "partly read"),
            (self.unread.len(), "not read"),
            (self.skipped.len(), "skipped"),
            (self.unchanged, "unchanged"),
        ];
        let more: String = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, how)| format!(", {count} {how}"))
            .collect();
        let at = match (&self.since, &self.commit) {
            (Some(since), Some(commit)) if since != commit => {
                format!(" from {} to {}", short_id(since), short_id(commit))
            }
            (_, Some(commit)) => format!(" at {}", short_id(commit)),
            _ => String::new(),
        };
        format!("{} read{at}{more}", counted(self.read.len(), "file"))
    }

    fn gaps(&self) -> [(&'static str, &[LeftOut]); 3] {
        [("Not read", &self.unread), ("Partly read", &self.partly_read), ("Skipped", &self.skipped)]
    }

    fn banner(&self) -> String {
        // The list of them is folded, and one null byte makes any file binary.
        let skipped = match self.skipped.len() {
            0 => String::new(),
            _ if !self.findings.is_empty() || !self.has_read() => String::new(),
            count => format!(" {} skipped.", counted(count, "file")),
        };
        format!(
            "{}**{}**{skipped}",
            if self.is_complete() { "" } else { "> [!WARNING]\n> " },
            self.headline()
        )
    }

    /// What stands above the findings in a posted review.
    pub(super) fn introduction(&self) -> String {
        let summary = match &self.summaries[..] {
            [] => String::new(),
            [only] => only.clone(),
            several => details(
                "What each part does",
                &list(several.iter().map(|summary| one_line(summary)), LISTED),
            ),
        };
        let over_limit = match self.over_limit.len() {
            0 => String::new(),
            count => details(
                &format!("{count} more past the limit, not double-checked"),
                &list(self.over_limit.iter().map(brief), LISTED),
            ),
        };
        paragraphs([self.banner(), summary, self.follow_up(), over_limit])
    }

    fn follow_up(&self) -> String {
        let past = |finding: &PastFinding| {
            format!("{} ([{}]({}))", finding.title, path(&finding.path), finding.url)
        };
        paragraphs([
            section(
                &format!("Corrected on {}", path(self.applied_on.as_deref().unwrap_or_default())),
                self.applied
                    .iter()
                    .map(|finding| format!("{} {}", brief(finding), one_line(&finding.body))),
            ),
            section("Fixed since the last review", self.fixed.iter().map(past)),
            section("Still open", self.still_open.iter().map(past)),
        ])
    }

    /// Which files were read, folded. It holds none of the model's words.
    pub(super) fn coverage(&self) -> String {
        let gap = |file: &LeftOut| {
            format!("{}: {}", path(&file.path), crate::report::line(&file.reason, 100))
        };
        let gaps = self.gaps().map(|(title, files)| section(title, files.iter().map(gap)));
        let files = paragraphs(
            gaps.into_iter().chain([section("Read", self.read.iter().map(|file| path(file)))]),
        );
        if files.is_empty() { files } else { details(&self.extent(), &files) }
    }

    /// For the run's own comment. A review that is not on GitHub is given whole, so that nothing is lost.
    pub(crate) fn markdown(&self) -> String {
        if let Some(url) = &self.url {
            return format!("{} [Read the review]({url}).", self.banner());
        }
        let whole = |finding: &Finding| {
            let suggestion = finding
                .suggestion
                .as_ref()
                .map(|code| format!("Suggested code:\n\n{}", code_block("", code)));
            paragraphs([
                code_span(&place(finding)),
                comment(finding, false),
                suggestion.unwrap_or_default(),
            ])
        };
        paragraphs(
            [self.introduction()]
                .into_iter()
                .chain(self.findings.iter().map(whole))
                .chain([self.coverage()]),
        )
    }

    /// For a terminal, where `path:line:` lets an editor jump to each finding.
    pub fn plain(&self) -> String {
        let marked = |text: &str, mark: &str| {
            text.lines()
                .map(|line| format!("    {mark}{line}").trim_end().to_owned())
                .collect::<Vec<_>>()
                .join("\n")
        };
        let title = |finding: &Finding| {
            let removed = if finding.removed { " (on removed lines)" } else { "" };
            format!(
                "{}:{}: {}: {}{removed}",
                finding.path,
                finding.start_line,
                name(finding.severity).to_lowercase(),
                finding.title
            )
        };
        let whole = |finding: &Finding| {
            let code = match &finding.suggestion {
                Some(suggestion) => {
                    format!("{}\n{}", marked(&finding.code, "- "), marked(suggestion, "+ "))
                }
                None => marked(&finding.code, "| "),
            };
            format!("{}\n{}\n\n{code}", title(finding), marked(&finding.body, ""))
        };
        let titled = |title: &str, items: Vec<String>| match items.is_empty() {
            true => String::new(),
            false => format!("{title}:\n{}", list(items.into_iter(), LISTED)),
        };
        let past = |findings: &[PastFinding]| {
            findings.iter().map(|finding| format!("{}: {}", finding.path, finding.title)).collect()
        };
        let lists = [
            titled(
                "Past the limit, not double-checked",
                self.over_limit.iter().map(title).collect(),
            ),
            titled("Fixed since the last review", past(&self.fixed)),
            titled("Still open", past(&self.still_open)),
        ];
        let gaps = self.gaps().map(|(name, files)| {
            titled(
                name,
                files.iter().map(|file| format!("{}: {}", file.path, file.reason)).collect(),
            )
        });
        let summary = if let [only] = &self.summaries[..] { only.clone() } else { String::new() };
        let end = format!(
            "{} {}.\n{}",
            self.headline(),
            self.extent(),
            self.url.as_deref().unwrap_or_default()
        );
        paragraphs(
            [summary]
                .into_iter()
                .chain(self.findings.iter().map(whole))
                .chain(lists)
                .chain(gaps)
                .chain([end]),
        )
    }
}

fn brief(finding: &Finding) -> String {
    format!("{}{}** {}", opening(finding.severity), finding.title, code_span(&place(finding)))
}

fn path(path: &str) -> String {
    code_span(&shorten(path, 160))
}

fn short_id(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

fn section(title: &str, items: impl ExactSizeIterator<Item = String>) -> String {
    if items.len() == 0 { String::new() } else { format!("{title}:\n\n{}", list(items, LISTED)) }
}
