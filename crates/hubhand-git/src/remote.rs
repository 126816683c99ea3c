//! Fetching from a server and pushing to it.

use std::collections::BTreeSet;
use std::fmt;
use std::fs;
use std::pin::Pin;
use std::process::Output;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::error::is_token_rejected;
use crate::names::branch_ref;
use crate::process::{Git, text};
use crate::{Error, Oid, Refusal, Result, Store};

/// How far a shallow store looks for a merge base. The last is git's number for "all".
const DEPTHS: [u32; 4] = [64, 512, 4096, 0x7fff_ffff];

/// The waits before each further try of a fetch.
const FETCH_DELAYS: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];
/// What git says when the server lacks what was asked for.
const NO_SUCH_REF: &str = "couldn't find remote ref";
const NO_SUCH_COMMIT: [&str; 2] = ["not our ref", "unadvertised object"];

/// A renewal may hand back a token that has just been revoked too.
const MAX_RENEWALS: usize = 2;

/// Gives a token in place of one that the server has rejected, if there is another.
type Renew = dyn Fn(String) -> Pin<Box<dyn Future<Output = Option<String>> + Send>> + Send + Sync;

/// A repository's URL, and the token that goes to exactly that URL.
#[derive(Clone)]
pub struct Remote {
    url: String,
    token: String,
    renew: Option<Arc<Renew>>,
}

impl Remote {
    /// `url` holds no credentials.
    pub fn new(url: impl Into<String>, token: impl Into<String>) -> Self {
        Self { url: url.into(), token: token.into(), renew: None }
    }

    /// Asks `renew` for another token when the server rejects this one.
    pub fn renewed_by<F>(self, renew: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Option<String>> + Send + 'static,
    {
        Self { renew: Some(Arc::new(move |rejected| Box::pin(renew(rejected)))), ..self }
    }

    /// The URL, without credentials.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Runs `git` against the server, and again if its token was rejected and can be renewed.
    async fn talk(&self, git: impl Fn() -> Git, refspecs: &[String]) -> Result<Output> {
        let (mut token, mut renewals) = (self.token.clone(), 0..MAX_RENEWALS);
        loop {
            let output = self.reach(git(), &token).args(refspecs).output().await?;
            let renew = self.renew.as_ref().filter(|_| is_token_rejected(&text(&output.stderr)));
            let Some((renew, _)) = renew.zip(renewals.next()) else { return Ok(output) };
            let Some(fresh) = renew(token).await else { return Ok(output) };
            token = fresh;
        }
    }

    fn reach(&self, git: Git, token: &str) -> Git {
        let credentials = BASE64_STANDARD.encode(format!("x-access-token:{token}"));
        git.config("http.extraHeader", &format!("Authorization: Basic {credentials}"))
            // After a redirect, git would send the header to the new host too.
            .config("http.followRedirects", "false")
            .config("http.lowSpeedLimit", "1")
            .config("http.lowSpeedTime", "120")
            .config("maintenance.auto", "false")
            .args(["--", &self.url])
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Remote").field("url", &self.url).finish_non_exhaustive()
    }
}

/// What a push may do to a branch that exists.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PushMode {
    /// Only add to it.
    FastForward,
    /// Replace it.
    Force,
}

impl Store {
    /// Fetches a branch and returns its tip, or `None` if the server has no such branch.
    pub async fn fetch_branch(&self, remote: &Remote, branch: &str) -> Result<Option<Oid>> {
        self.fetch_ref(remote, &branch_ref(branch)?).await
    }

    /// Fetches a pull request's head from the base repository, which works for forks too.
    pub async fn fetch_pull(&self, remote: &Remote, number: u64) -> Result<Option<Oid>> {
        self.fetch_ref(remote, &format!("refs/pull/{number}/head")).await
    }

    /// Fetches a commit unless the store has it.
    pub async fn fetch_commit(&self, remote: &Remote, commit: &Oid) -> Result<()> {
        if !self.has(commit).await? {
            let _alone = self.fetching.lock().await;
            self.fetch(remote, self.usual_depth(), &[kept(commit)]).await?;
        }
        Ok(())
    }

    async fn fetch_ref(&self, remote: &Remote, name: &str) -> Result<Option<Oid>> {
        let _alone = self.fetching.lock().await;
        // One local name serves all, so that `a` and `a/b` never clash.
        match self.fetch(remote, self.usual_depth(), &[format!("+{name}:refs/fetched")]).await {
            Err(Error::Failed { message, .. }) if message.contains(NO_SUCH_REF) => Ok(None),
            Err(error) => Err(error),
            Ok(()) => self.git(&["rev-parse", "refs/fetched"]).oid().await.map(Some),
        }
    }

    /// A store with whole history stays whole. Any other takes single commits.
    fn usual_depth(&self) -> Option<u32> {
        let whole = self.path().join("objects/info/alternates").exists()
            && !self.path().join("shallow").exists();
        (!whole).then_some(1)
    }

    async fn fetch(&self, remote: &Remote, depth: Option<u32>, refspecs: &[String]) -> Result<()> {
        let fetch = || {
            self.git(&["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"])
                .args(depth.map(|depth| format!("--depth={depth}")))
        };
        let (ends, mut delays) = (self.ends(), FETCH_DELAYS.into_iter());
        loop {
            let output = remote.talk(fetch, refspecs).await?;
            if output.status.success() {
                return self.rejoin_history(&ends).await;
            }
            let message = text(&output.stderr);
            let lacks_it =
                NO_SUCH_COMMIT.iter().chain([&NO_SUCH_REF]).any(|it| message.contains(it));
            match delays.next().filter(|_| !lacks_it && Refusal::from_report(&message).is_none()) {
                Some(delay) => tokio::time::sleep(delay).await,
                None => return Err(Error::Failed { command: "fetch".to_owned(), message }),
            }
        }
    }

    /// The commits at which the store's history stops.
    fn ends(&self) -> BTreeSet<String> {
        let listed = fs::read_to_string(self.path().join("shallow")).unwrap_or_default();
        listed.lines().map(str::to_owned).collect()
    }

    /// Git ends history at a fetch's depth, even where the store held more. This takes such ends out again.
    async fn rejoin_history(&self, earlier: &BTreeSet<String>) -> Result<()> {
        let (shallow, mut ends) = (self.path().join("shallow"), self.ends());
        let (_folder, trial) = self.scratch_file()?;
        for end in &ends - earlier {
            let others = ends.iter().filter(|other| **other != end);
            fs::write(&trial, others.map(|other| format!("{other}\n")).collect::<String>())?;
            let walk = self.git(&["rev-list", "--count", &end]).env("GIT_SHALLOW_FILE", &trial);
            if walk.output().await?.status.success() {
                ends.remove(&end);
                if ends.is_empty() {
                    fs::remove_file(&shallow)?
                } else {
                    fs::rename(&trial, &shallow)?
                }
            }
        }
        Ok(())
    }

    /// The commit where two histories part, fetching more of them as needed. `None` if they are unrelated.
    pub async fn merge_base(&self, remote: &Remote, one: &Oid, other: &Oid) -> Result<Option<Oid>> {
        self.fetch_commit(remote, one).await?;
        self.fetch_commit(remote, other).await?;
        let _alone = self.fetching.lock().await;
        let mut depths = DEPTHS.into_iter();
        loop {
            let found = self.git(&["merge-base", one.as_str(), other.as_str()]).answer().await?;
            let found = found.map(|id| id.parse::<Oid>()).transpose()?;
            match depths.next() {
                Some(depth) if self.is_cut_short(one, other, found.as_ref()).await? => {
                    self.fetch(remote, Some(depth), &[kept(one), kept(other)]).await?;
                }
                _ => return Ok(found),
            }
        }
    }

    /// Whether history ends early above `base`, where a nearer merge base could hide.
    async fn is_cut_short(&self, one: &Oid, other: &Oid, base: Option<&Oid>) -> Result<bool> {
        let ends = self.ends();
        if ends.is_empty() {
            return Ok(false);
        }
        let above = self
            .git(&["rev-list", one.as_str(), other.as_str()])
            .args(base.map(|base| format!("^{base}")));
        Ok(above.text().await?.lines().any(|commit| ends.contains(commit)))
    }

    /// Whether the server would let this token push at all. Nothing is sent.
    pub async fn may_push(&self, remote: &Remote) -> Result<bool> {
        let output = remote
            .talk(|| self.git(&["push", "--dry-run"]), &["refs/none/*:refs/none/*".into()])
            .await?;
        Ok(Refusal::from_report(&text(&output.stderr)) != Some(Refusal::NoWriteAccess))
    }

    /// Sets a branch on the server to `commit`. Sending the same push twice is harmless.
    pub async fn push(
        &self,
        remote: &Remote,
        commit: &Oid,
        branch: &str,
        mode: PushMode,
    ) -> Result<()> {
        let force = if mode == PushMode::Force { "+" } else { "" };
        let refspec = format!("{force}{commit}:{}", branch_ref(branch)?);
        let output = remote.talk(|| self.git(&["push", "--no-verify"]), &[refspec]).await?;
        if output.status.success() {
            return Ok(());
        }
        let report = text(&output.stderr);
        let lines = report
            .lines()
            .map(str::trim)
            .filter(|line| !line.starts_with("hint:") && *line != "remote:");
        let message = lines.collect::<Vec<_>>().join("\n");
        Err(match Refusal::from_report(&message) {
            Some(reason) => Error::Refused { reason, message },
            None => Error::Failed { command: "push".to_owned(), message },
        })
    }
}

fn kept(commit: &Oid) -> String {
    format!("{commit}:refs/kept/{commit}")
}
