//! Reviews: line comments and a verdict go out together, as one review for each pull request.

pub(crate) mod anchor;
mod submit;

pub(crate) use submit::{reviews_of, submit};

use std::collections::BTreeMap;
use std::sync::Arc;

use hubhand_github::ops::{
    self, CreatePullRequestReview, DismissReview, LineComment, ListPullRequestFiles, PullRequest,
    Review, Verdict,
};
use hubhand_github::{Paging, Repo};
use hubhand_text::{code_block, code_span, fit};
use tokio::sync::{Mutex, OnceCell};

use crate::compose::{CUT, Post, ROOM, paragraphs};
use crate::context::{Context, Stop};
use crate::declare::{Leaf, Which, choose};
use crate::kinds::shared::{Aim, On, RepoField};
use anchor::{Anchor, Side};

/// The pull requests that a batch reviews, each looked up once.
#[derive(Default)]
pub(crate) struct Reviewing(Mutex<Vec<Arc<Subject>>>);

pub(crate) struct Subject {
    pub repo: Repo,
    pub pull: PullRequest,
    patches: OnceCell<BTreeMap<String, String>>,
}

impl Subject {
    pub async fn find(
        cx: &mut Context<'_>,
        aim: &Aim,
        which: &Which,
        repo: &RepoField,
    ) -> Result<Arc<Self>, Stop> {
        let (repo, number) = aim.locate(cx, which, repo, On::PullRequest)?;
        let mut known = cx.progress.reviewing.0.lock().await;
        let subject = match known.iter().find(|it| it.repo == repo && it.pull.number == number) {
            Some(subject) => subject.clone(),
            None => {
                let pull = cx.read(ops::GetPullRequest::new(repo.clone(), number)).await?;
                known.push_mut(Arc::new(Self { repo, pull, patches: OnceCell::new() })).clone()
            }
        };
        aim.admit(number, &subject.pull.title, &subject.pull.labels)?;
        Ok(subject)
    }

    /// The diff of one file at the reviewed commit. It is empty if the file has none.
    pub async fn patch<'a>(&'a self, cx: &Context<'a>, path: &str) -> Result<&'a str, Stop> {
        let from_github = async || {
            let list = ListPullRequestFiles::new(self.repo.clone(), self.pull.number);
            let files = cx
                .read(ListPullRequestFiles { include_patch: true, paging: Paging::ALL, ..list })
                .await?
                .items;
            Ok::<_, Stop>(
                files.into_iter().filter_map(|file| Some((file.filename, file.patch?))).collect(),
            )
        };
        let patches = match &cx.gate.reviewed {
            Some(reviewed) => &reviewed.patches,
            None => self.patches.get_or_try_init(from_github).await?,
        };
        Ok(patches.get(path).map_or("", String::as_str))
    }
}

/// When a review or a reply has a footer.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Footer {
    Always,
    None,
    IfBody,
}

impl Footer {
    pub fn shown(self, text: &str) -> bool {
        matches!(self, Self::Always) || (matches!(self, Self::IfBody) && !text.is_empty())
    }
}

impl Leaf for Footer {
    fn parse(value: &serde_json::Value) -> Result<Self, String> {
        let by_name = || {
            choose(value, &["always", "none", "if-body"])
                .map(|at| [Self::Always, Self::None, Self::IfBody][at])
        };
        bool::parse(value)
            .map(|on| if on { Self::Always } else { Self::None })
            .or_else(|_| by_name())
    }

    fn label() -> String {
        "`always`, `none`, `if-body` or a boolean".into()
    }
}

/// One item's share of a review.
pub(crate) struct Contribution {
    pub subject: Arc<Subject>,
    pub share: Share,
}

pub(crate) enum Share {
    Finding(Finding),
    Verdict { text: String, event: Verdict, footer: Option<Footer>, supersedes: bool },
}

impl Contribution {
    pub fn is_verdict(&self) -> bool {
        matches!(self.share, Share::Verdict { .. })
    }
}

pub(crate) struct Finding {
    pub path: String,
    pub text: String,
    pub lines: Anchor,
    /// Whether the diff has those lines.
    pub is_placed: bool,
    pub suggestion: Option<String>,
    /// Whether the lines are exactly those that the suggestion replaces.
    pub is_exact: bool,
}

impl Finding {
    fn text(&self, cx: &Context, repo: &Repo, on_its_lines: bool) -> String {
        let suggestion = self.suggestion.as_ref().map(|code| match on_its_lines && self.is_exact {
            true => code_block("suggestion", code),
            false => format!("Suggested code:\n\n{}", code_block("", code)),
        });
        fit(
            &paragraphs([cx.fill_ids(repo, &self.text), suggestion.unwrap_or_default()]),
            "",
            usize::MAX,
            "",
        )
        .text
    }

    fn comment(&self, cx: &Context, repo: &Repo) -> LineComment {
        let Anchor { side, first, last } = self.lines;
        let side = Some(if side == Side::Left { ops::Side::Left } else { ops::Side::Right });
        let mut text = fit(&self.text(cx, repo, true), "", ROOM, CUT);
        // Half a suggestion would break the file.
        if text.cut {
            text = fit(&self.text(cx, repo, false), "", ROOM, CUT);
        }
        let (start_line, start_side) =
            if first < last { (Some(first), side) } else { (None, None) };
        LineComment {
            line: Some(last),
            side,
            start_line,
            start_side,
            ..LineComment::new(self.path.clone(), text.text)
        }
    }

    fn in_body(&self, cx: &Context, repo: &Repo) -> String {
        let Anchor { first, last, .. } = self.lines;
        let lines = if first < last { format!("{first}-{last}") } else { last.to_string() };
        format!(
            "**{}**\n\n{}",
            code_span(&format!("{}:{lines}", self.path)),
            self.text(cx, repo, false)
        )
    }
}

/// Posts one review. Every finding appears in it: on its lines, or else in the body.
pub(crate) async fn send(
    cx: &mut Context<'_>,
    contributions: &[&Contribution],
) -> Result<(), Stop> {
    let Some(Subject { repo, pull, .. }) = contributions.first().map(|first| &*first.subject)
    else {
        return Ok(());
    };
    let (mut texts, mut findings) = (Vec::new(), Vec::new());
    let (mut event, mut footer, mut supersedes) = (Verdict::Comment, None, false);
    for contribution in contributions {
        match &contribution.share {
            Share::Finding(finding) => findings.push(finding),
            Share::Verdict {
                text,
                event: its_event,
                footer: its_footer,
                supersedes: its_choice,
            } => {
                texts.push(text);
                (event, footer, supersedes) = (*its_event, *its_footer, *its_choice);
            }
        }
    }
    let reviewed = cx.gate.reviewed.as_ref();
    let summary = paragraphs(texts);
    if summary.is_empty() && findings.is_empty() && event != Verdict::Approve && reviewed.is_none()
    {
        return Err(Stop::Refused("the review has neither a body nor a line comment".into()));
    }
    let commit = reviewed.map_or(pull.head_sha.clone(), |reviewed| reviewed.commit.to_string());
    let moved = (commit != pull.head_sha)
        .then(|| format!("This review is of {commit}. The pull request has moved on since."));

    let mut on_lines = true;
    let review = loop {
        let (placed, loose): (Vec<&Finding>, Vec<&Finding>) =
            findings.iter().partition(|it| on_lines && it.is_placed);
        let text = paragraphs(
            [summary.clone()]
                .into_iter()
                .chain(loose.iter().map(|finding| finding.in_body(cx, repo))),
        );
        let post = Post {
            text: &text,
            after: moved.as_deref().unwrap_or_default(),
            footer: footer.map(|footer| footer.shown(&text)),
            last: reviewed.map_or("", |reviewed| &reviewed.after),
            ..Post::default()
        };
        let write = CreatePullRequestReview {
            body: Some(cx.compose(repo, post)),
            comments: placed.iter().map(|finding| finding.comment(cx, repo)).collect(),
            commit_id: Some(commit.clone()),
            ..CreatePullRequestReview::new(repo.clone(), pull.number, event)
        };
        match submit(cx, "", write).await? {
            Ok(review) => break review,
            Err(refusal) if placed.is_empty() => return Err(Stop::Failed(refusal)),
            Err(refusal) => {
                cx.note(format!("The line comments are in the review's body. {refusal}"))
            }
        }
        on_lines = false;
    };
    cx.receipt.url = Some(review.url.clone());
    if supersedes { supersede(cx, repo, pull.number, &review).await } else { Ok(()) }
}

/// Dismisses this workflow's earlier requests for changes, which would otherwise block the pull request for ever.
async fn supersede(
    cx: &mut Context<'_>,
    repo: &Repo,
    number: u64,
    new: &Review,
) -> Result<(), Stop> {
    let viewer = cx.viewer().await?;
    for old in reviews_of(cx, repo, number).await?.into_iter().take_while(|old| old.id != new.id) {
        if old.state == "CHANGES_REQUESTED"
            && cx.gate.is_own(&viewer, old.author.as_ref(), &old.body, None)
        {
            let message = format!("A newer review replaces this: {}", new.url);
            cx.extra(
                "dismiss an older review",
                DismissReview::new(repo.clone(), number, old.id, message),
            )
            .await?;
        }
    }
    Ok(())
}
