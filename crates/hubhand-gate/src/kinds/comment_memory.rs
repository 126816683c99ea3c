//! `comment-memory`: keeps notes between runs in one comment for each memory id.

use async_trait::async_trait;
use hubhand_github::Scope;
use hubhand_text::{hidden_comments, read_marker};

use super::shared::{Aim, On, RepoField};
use super::{Info, Kind};
use crate::compose::{PROVENANCE_MARKER, Post};
use crate::context::{Context, Stop, require};
use crate::declare::{Body, Declared, Target, Which, Word, declare};
use crate::thread::{Remark, Thread};
use crate::{Gate, ITEM_MARKER};

const PURPOSE: &str = "memory";
const FENCE_INFO: &str = "gh-aw-comment-memory:";

declare! {
    pub(crate) struct CommentMemory {
        /// The id of an item that gives none.
        memory_id: String = "default",
        /// Replaces the global `footer`.
        footer: Option<bool>,
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        /// Replaces what was kept
        body: Body<0>,
        memory_id: Option<Word<128>>,
        item_number: Which,
        repo: RepoField,
    }
}

/// Ids become file names.
fn is_id(id: &str) -> bool {
    !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

#[async_trait]
impl Kind for CommentMemory {
    const INFO: Info = Info {
        ceiling: Some(100),
        ..Info::new("comment_memory", 1, "Keep notes for later runs in a comment.")
    };
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Issues, Scope::PullRequests]
    }

    fn validate(&self) -> Result<(), String> {
        if is_id(&self.memory_id) {
            Ok(())
        } else {
            Err("takes a `memory-id` of letters, digits, `_` and `-`".into())
        }
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let id = item.memory_id.as_deref().unwrap_or(&self.memory_id);
        require!(is_id(id), "`memory_id` may hold only letters, digits, `_` and `-`");
        let (repo, issue) =
            self.aim.issue(cx, &item.item_number, &item.repo, On::IssueOrPullRequest).await?;
        cx.hold()?;
        let longest_run = item.body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(5) + 1);
        let text =
            &format!("### Comment Memory\n\n{fence}{FENCE_INFO}{id}\n{}\n{fence}", item.body.0);
        let body = cx.compose(&repo, Post { text, footer: self.footer, ..Post::default() });
        let thread = Thread::of(&repo, &issue);
        cx.receipt.url =
            Some(match kept(cx, &thread).await?.into_iter().find(|(_, memory)| memory.0 == id) {
                Some((comment, _)) if comment.body.contains(&cx.marker(PURPOSE)) => comment.url,
                Some((comment, _)) => {
                    thread.edit(cx, &comment, PURPOSE, &body).await.map(|()| comment.url)?
                }
                None => thread.comment(cx, PURPOSE, body).await?.url,
            });
        Ok(())
    }
}

/// This workflow's memory comments, each with its id and text. An ordinary comment that imitates one is not.
async fn kept(cx: &Context<'_>, thread: &Thread) -> Result<Vec<(Remark, (String, String))>, Stop> {
    let viewer = cx.viewer().await?;
    let memory = |comment: Remark| {
        let is_managed = match read_marker(&comment.body, ITEM_MARKER) {
            Some(value) => {
                value.ends_with(PURPOSE)
                    && cx.gate.is_own(&viewer, comment.author.as_ref(), &comment.body, None)
            }
            None => {
                viewer.wrote(comment.author.as_ref())
                    && is_left_by_gh_aw(&comment.body, &cx.gate.run.workflow_id)
            }
        };
        let memory = block_of(&comment.body).filter(|(id, _)| is_managed && is_id(id))?;
        Some((comment, memory))
    };
    Ok(thread.comments(cx).await?.into_iter().filter_map(memory).collect())
}

/// Whether the workflow wrote this memory while gh-aw ran it.
fn is_left_by_gh_aw(body: &str, workflow_id: &str) -> bool {
    let pair = format!("workflow_id: {workflow_id}");
    let comments = hidden_comments(body);
    let mut origins = comments.iter().filter_map(|comment| comment.value(PROVENANCE_MARKER));
    origins.any(|origin| origin.split(", ").any(|part| part == pair))
}

/// The id and text of a comment's memory, which is in a fence or in gh-aw's older tag.
fn block_of(body: &str) -> Option<(String, String)> {
    let mut lines = body.lines();
    let (id, end) = lines.find_map(|line| match line.split_once(FENCE_INFO) {
        Some((fence, id)) if fence.starts_with("``````") => Some((id, fence)),
        _ => {
            let id = line.strip_prefix("<gh-aw-comment-memory id=\"")?.strip_suffix("\">")?;
            Some((id, "</gh-aw-comment-memory>"))
        }
    })?;
    Some((id.into(), lines.take_while(|line| *line != end).collect::<Vec<_>>().join("\n")))
}

impl Gate {
    /// The id and text of each memory that `comment-memory` keeps on its target. The error says why none could be read.
    pub async fn memories(&self) -> Result<Vec<(String, String)>, String> {
        let Some(kind) =
            self.kinds.iter().find(|kind| kind.declaration.info.name == CommentMemory::INFO.name)
        else {
            return Ok(Vec::new());
        };
        let aim = CommentMemory::read("", &kind.options)?.aim;
        let which = self.run.trigger.filter(|_| aim.target == Target::Any);
        if aim.target == Target::Any && which.is_none() {
            return Ok(Vec::new());
        }
        let which = Which(
            which.map(|it| crate::declare::Reference::Number { repo: None, number: it.number() }),
        );
        let mut memories = Vec::new();
        let receipt = self.chore(PURPOSE, async |cx| {
            let (repo, issue) = aim.issue(cx, &which, &None, On::IssueOrPullRequest).await?;
            memories.extend(
                kept(cx, &Thread::of(&repo, &issue)).await?.into_iter().map(|(_, memory)| memory),
            );
            Ok(())
        });
        let receipt = receipt.await;
        if receipt.is_failure() { Err(receipt.headline()) } else { Ok(memories) }
    }
}
