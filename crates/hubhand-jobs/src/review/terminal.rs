//! A review that a person starts: of the work in their checkout, or of a pull request.

use std::path::Path;

use hubhand_gate::{Executor, Policy, Trigger};
use hubhand_git::{Change, Checkout, EntryState, Oid, Remote, Store, Worktree};
use hubhand_github::ops::GetThread;
use hubhand_github::{Client, Read, Repo, Trust};
use hubhand_text::{clip, for_model};

use super::{History, Memory, Review, Subject, review};
use crate::error::{Result, failed, misconfigured};
use crate::mention::{PullRange, quoted};
use crate::secrets::holds_credentials;
use crate::{Mode, Record, Run, capture};

/// Where a branch is most likely to be merged, when nobody says.
const USUAL_BASES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];
const DESCRIPTION_BYTES: usize = 16_000;

/// A pull request to review.
pub struct PullReview {
    pub client: Client,
    pub repo: Repo,
    pub number: u64,
    /// A checkout of the same repository, which saves fetching what it has. It is not changed.
    pub checkout: Option<Checkout>,
    /// Posts the result, and builds on what the same account has posted before.
    pub post: bool,
}

impl Run {
    /// Reviews what the checkout around `folder` adds to `base`, uncommitted work included.
    ///
    /// An error means that the model was never called. Any later failure is in the record.
    pub async fn review_checkout(
        &self,
        folder: &Path,
        base: Option<&str>,
        focus: &str,
    ) -> Result<Record> {
        self.model(None)?;
        let outside = || {
            misconfigured(
                "This folder is not in a git checkout. Go to one, or name a pull request.",
            )
        };
        let checkout = Checkout::find(folder).await?.ok_or_else(outside)?;
        let empty = || {
            misconfigured("This repository has no commit yet, so there is nothing to compare with.")
        };
        let commit = checkout.head.clone().ok_or_else(empty)?;
        let (name, trusted) = base_of(&checkout, base).await?;
        let worktree = Worktree::watch(&checkout)?;
        let store = worktree.store().clone();
        let unrelated = || {
            misconfigured(format!(
                "This branch has no history in common with `{name}`. Run `git fetch --unshallow`, or pass another --base."
            ))
        };
        let base = store.common_ancestor(&trusted, &commit).await?.ok_or_else(unrelated)?;

        let mut entries = worktree.status().await?;
        entries.retain(|entry| entry.state != EntryState::Ignored);
        let is_secret = |entry: &mut _| {
            holds_credentials(&checkout.root, entry, &self.host.environment, &self.host.secrets)
        };
        let withheld: Vec<_> = entries.extract_if(.., is_secret).collect();
        let is_committed = entries.is_empty();
        let head = if is_committed {
            commit.clone()
        } else {
            capture::snapshot(&worktree, entries.into_iter()).await?
        };
        let branch =
            Change { base: base.clone(), head: commit, merged: None, bundle: String::new() };
        let messages = store.commits(&branch).await?.into_iter().map(|commit| commit.message);
        let messages = messages.collect::<Vec<_>>().join("\n\n");
        let description =
            if messages.is_empty() { messages } else { described("Its commits say", &messages) };
        let (focus, history) = (focus.to_owned(), History::default());
        let reviewed = review(
            self,
            Subject { store, base, head, trusted, focus, description, history, last: None },
        )
        .await;
        Ok(self.conclude_review(reviewed.map(|reviewed| {
            let mut review = reviewed.review;
            let reason = "likely credentials".to_owned();
            review.skipped.extend(
                withheld
                    .into_iter()
                    .map(|entry| crate::LeftOut { path: entry.path, reason: reason.clone() }),
            );
            review.commit.take_if(|_| !is_committed);
            review
        })))
    }

    /// Reviews a pull request as it is on GitHub.
    ///
    /// An error means that the model was never called. Any later failure is in the record.
    pub async fn review_pull(&self, pull: PullReview, focus: &str) -> Result<Record> {
        self.model(None)?;
        let subject = self.unless_cancelled(pull.subject(focus)).await?;
        let mut reviewed = match review(self, subject).await {
            Ok(reviewed) => reviewed,
            Err(error) => return Ok(self.conclude_review(Err(error))),
        };
        if pull.post {
            let origin = hubhand_gate::Run {
                trigger: Some(Trigger::PullRequest(pull.number)),
                trigger_phrases: vec![self.settings.trigger_phrase.clone()],
                ..hubhand_gate::Run::new(pull.repo, uuid::Uuid::new_v4().to_string(), "hubhand")
            };
            // Under a person's name, the footer is what tells readers that a model wrote it.
            let policy = Policy::default().with("mentions", false.into()).map_err(misconfigured)?;
            let executor = Executor::new(pull.client, self.host.secrets.clone());
            if let Err(error) = reviewed.post(policy, origin, executor, false).await {
                self.update(|record| record.fail(error));
            }
        }
        Ok(self.conclude_review(Ok(reviewed.review)))
    }

    fn conclude_review(&self, review: Result<Review>) -> Record {
        self.update(|record| {
            record.mode = Mode::Review;
            match review {
                Ok(review) => {
                    (record.summary, record.review) = (Some(review.plain()), Some(review))
                }
                Err(error) => record.fail(error),
            }
            record.settle();
        });
        self.record()
    }
}

impl PullReview {
    async fn subject(&self, focus: &str) -> Result<Subject> {
        let Self { client, repo, number, .. } = self;
        let thread = GetThread::new(repo.clone(), *number).read(client).await?;
        let an_issue =
            || misconfigured(format!("{repo}#{number} is an issue. Name a pull request."));
        let pull = thread.pull.as_ref().ok_or_else(an_issue)?;
        let is_draft = |review: &hubhand_github::ops::ThreadReview| {
            review.state == "PENDING" && !crate::mention::is_own_output(&review.post.body)
        };
        if self.post && pull.reviews.iter().any(is_draft) {
            return Err(failed(
                "You have a review of your own pending there, and GitHub allows only one. Submit or discard it first.",
            ));
        }

        let store = match self.checkout.as_ref().filter(|checkout| !checkout.is_partial()) {
            Some(checkout) => Worktree::watch(checkout)?.store().clone(),
            None => Store::new()?,
        };
        let remote = Remote::new(client.endpoints().web(repo), client.git_token(repo).await?);
        let gone = |what: &str| failed(format!("GitHub no longer has {what}."));
        let head = store
            .fetch_pull(&remote, *number)
            .await?
            .ok_or_else(|| gone("the pull request's commits"))?;
        let trusted = store
            .fetch_branch(&remote, &thread.default_branch)
            .await?
            .ok_or_else(|| gone("the default branch"))?;
        let tip = match &pull.base_ref {
            // By now the base branch holds the whole change.
            _ if pull.merged => None,
            branch if *branch == thread.default_branch => Some(trusted.clone()),
            branch => store.fetch_branch(&remote, branch).await?,
        };
        let PullRange { head, merge_base: base, .. } =
            PullRange::of(&store, &remote, pull, head, tip).await?;

        let memory = Memory::posted_on(&thread).filter(|_| self.post);
        // What is only printed must be whole, since its reader may not have seen what was posted.
        let history = if self.post {
            History::of(&thread, memory.as_ref(), &Trust::default())
        } else {
            History::default()
        };
        let description =
            described("Its author says", &format!("# {}\n{}", thread.title, thread.opening.body));
        let last = memory.filter(|_| focus.is_empty()).zip(Some(remote));
        Ok(Subject {
            store,
            base,
            head,
            trusted,
            focus: focus.to_owned(),
            description,
            history,
            last,
        })
    }
}

async fn base_of<'a>(checkout: &Checkout, named: Option<&'a str>) -> Result<(&'a str, Oid)> {
    for name in named.map_or(USUAL_BASES.to_vec(), |name| vec![name]) {
        if let Some(commit) = checkout.resolve(name).await? {
            return Ok((name, commit));
        }
    }
    Err(misconfigured(match named {
        Some(name) => format!(
            "--base: `{name}` is no branch, tag or commit here. Fetch it, or try `origin/{name}`."
        ),
        None => "There is no `main` or `master` to compare with. Name the branch with --base."
            .to_owned(),
    }))
}

fn described(by: &str, text: &str) -> String {
    format!("{by}:\n{}", quoted(clip(&for_model(text), DESCRIPTION_BYTES)))
}
