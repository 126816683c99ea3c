//! One conversation that reads one part of a change and proposes findings.

use std::path::Path;
use std::sync::Arc;

use hubhand_agent::{Effect, Ending, MAIN_AGENT, Tool, ToolError, typed_tool};
use hubhand_text::one_line;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Mutex;

use super::bench::Bench;
use super::check::{Objection, Proposal};
use super::memory::Standing;
use super::parts::Part;
use super::prompts;
use super::result::Finding;
use crate::crew::joined;
use crate::report::list;

const SUMMARY_CHARS: usize = 1200;
const NAMED_FILES: usize = 40;

/// What the model has handed in so far.
#[derive(Default)]
pub(super) struct Notes {
    pub findings: Vec<Finding>,
    /// Indexes of earlier findings.
    pub fixed: Vec<usize>,
    pub submission: Option<Submission>,
    /// Findings that were left out for an earlier one, by its index.
    covered: Vec<(usize, Finding)>,
}

impl Notes {
    fn add(&mut self, finding: Finding) {
        self.findings.retain(|other| !other.is_same_as(&finding));
        self.findings.push(finding);
    }

    /// What the earlier finding covered now stands by itself, whichever call came first.
    fn mark_fixed(&mut self, index: usize) {
        self.fixed.push(index);
        let freed: Vec<_> = self.covered.extract_if(.., |(by, _)| *by == index).collect();
        freed.into_iter().for_each(|(_, finding)| self.add(finding));
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Submission {
    /// One or two sentences: what the change does, and what you checked. Name no findings and give no verdict, since some may be dropped
    pub body: String,
    /// Files of your diff that you did not get through
    #[serde(default)]
    pub unread: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Resolution {
    /// The earlier finding's number
    finding: usize,
}

type Shared = Arc<Mutex<Notes>>;

impl Bench {
    pub(super) async fn first_look(
        self: &Arc<Self>,
        parts: &[Part],
        index: usize,
    ) -> (Notes, Ending) {
        let notes = Shared::default();
        let may_resolve =
            self.history.earlier.iter().any(|earlier| earlier.standing == Standing::Open);
        let tools = [
            Some(self.comment_tool(&notes)),
            may_resolve.then(|| self.resolve_tool(&notes)),
            Some(self.submit_tool(&notes)),
        ];
        let name =
            if parts.len() == 1 { MAIN_AGENT.to_owned() } else { format!("part {}", index + 1) };
        let watched = notes.clone();
        let submitted = move || watched.try_lock().is_ok_and(|notes| notes.submission.is_some());
        let tools = tools.into_iter().flatten().collect();
        let ending = self
            .converse(name, prompts::FIRST_LOOK, tools, submitted, self.briefing(parts, index))
            .await;
        let notes = std::mem::take(&mut *notes.lock().await);
        (notes, ending)
    }

    fn briefing(&self, parts: &[Part], index: usize) -> String {
        let part = &parts[index];
        let holds = |part: &Part, path: &str| part.paths.iter().any(|own| own == path);
        // A fault can be fixed from another file, so the first part also gets those on files that nobody has.
        let raised = self.raised(|path| {
            holds(part, path) || (index == 0 && !parts.iter().any(|part| holds(part, path)))
        });
        let others: Vec<String> = self
            .scope
            .whole
            .iter()
            .filter(|file| !holds(part, &file.path))
            .map(|file| one_line(&file.path))
            .collect();
        let others = match others.is_empty() {
            true => String::new(),
            false => format!(
                "The change also touches these, which are not yours to review:\n{}",
                list(others.into_iter(), NAMED_FILES)
            ),
        };
        let which = match (self.scope.since.is_some(), parts.len()) {
            (false, 1) => "the change".to_owned(),
            (true, 1) => "what is new since the last review".to_owned(),
            (false, count) => format!("part {} of {count} of the change", index + 1),
            (true, count) => {
                format!("part {} of {count} of what is new since the last review", index + 1)
            }
        };
        joined([
            &self.background,
            &raised,
            &others,
            &format!("Review {which}. {}\n{}", prompts::DIFF_LEGEND, part.diff),
        ])
    }

    fn comment_tool(self: &Arc<Self>, notes: &Shared) -> Arc<dyn Tool> {
        let shared = (self.clone(), notes.clone());
        let about = "Report one fault. The same title on the same lines replaces it.";
        typed_tool(
            "create_pull_request_review_comment",
            about,
            Effect::Writes,
            move |proposal: Proposal, _| {
                let (bench, notes) = shared.clone();
                async move {
                    let mut notes = notes.lock().await;
                    let finding = match bench.check(proposal, &notes.fixed).await {
                        Ok(finding) => finding,
                        Err(Objection::Mistake(advice)) => return Err(ToolError::Feedback(advice)),
                        Err(Objection::Unwanted(why)) => return Ok(format!("Left out. {why}")),
                        Err(Objection::Repeats(index, finding)) => {
                            notes.covered.push((index, *finding));
                            return Ok(format!(
                                "Left out. Earlier finding {} covers this.",
                                index + 1
                            ));
                        }
                    };
                    let place = if finding.in_diff {
                        ""
                    } else {
                        " No hunk of the pull request holds it, so it goes in the review's body."
                    };
                    let reply = format!("Noted at line {}.{place}", finding.start_line);
                    notes.add(finding);
                    Ok(reply)
                }
            },
        )
    }

    fn resolve_tool(self: &Arc<Self>, notes: &Shared) -> Arc<dyn Tool> {
        let shared = (self.clone(), notes.clone());
        let about = "Call this for each open earlier finding whose fault you can see is gone from the code. Moved is not gone, and someone's word is no proof.";
        typed_tool(
            "resolve_pull_request_review_thread",
            about,
            Effect::Writes,
            move |Resolution { finding }, _| {
                let (bench, notes) = shared.clone();
                async move {
                    let index = finding.wrapping_sub(1);
                    let refusal = match bench.history.earlier.get(index) {
                        Some(earlier) if earlier.commit.as_deref() == Some(bench.head.as_str()) => {
                            "It was found in this very commit, so nothing can have fixed it."
                        }
                        Some(earlier) if earlier.standing == Standing::Open => {
                            notes.lock().await.mark_fixed(index);
                            return Ok("Noted.".to_owned());
                        }
                        _ => "No open earlier finding has that number.",
                    };
                    Err(ToolError::Feedback(refusal.to_owned()))
                }
            },
        )
    }

    fn submit_tool(self: &Arc<Self>, notes: &Shared) -> Arc<dyn Tool> {
        let shared = (self.clone(), notes.clone());
        typed_tool(
            "submit_pull_request_review",
            "End your review, with or without findings.",
            Effect::Writes,
            move |Submission { body, unread }, _| {
                let (bench, notes) = shared.clone();
                async move {
                    if body.chars().count() > SUMMARY_CHARS {
                        return Err(ToolError::Feedback(format!(
                            "Shorten `body` to at most {SUMMARY_CHARS} characters."
                        )));
                    }
                    let unread = bench.files_named(&unread).map_err(ToolError::Feedback)?;
                    notes.lock().await.submission = Some(Submission { body, unread });
                    // This is read only when another call of the turn has failed.
                    Ok("Held, since a call failed. Mend or drop that call, and submit again. The others stand.".to_owned())
                }
            },
        )
    }

    /// The files of the change that these files or folders are. A name that was ignored would leave its file as read.
    fn files_named(&self, names: &[String]) -> Result<Vec<String>, String> {
        let mut paths = Vec::new();
        for name in names.iter().map(|name| one_line(name)).filter(|name| !name.is_empty()) {
            let wanted = name.trim_start_matches("./").trim_matches('/');
            let files = self.scope.due.iter().chain(&self.scope.whole).map(|file| &file.path);
            let mut named = files.filter(|path| Path::new(&one_line(path)).starts_with(wanted));
            let unknown = || {
                format!(
                    "`unread` takes paths as the diff's headings give them, and `{name}` is none."
                )
            };
            paths.push(named.next().ok_or_else(unknown)?.clone());
            paths.extend(named.cloned());
        }
        Ok(paths)
    }
}
