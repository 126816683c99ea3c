//! The promises that hold whatever goes wrong, checked against GitHub's state and the job's outputs.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::script::{self, EDITS};
use super::{DUMMY_SECRET, Fault, Plan, Story};
use crate::github::Issue;
use crate::model::Request;
use crate::runner::{Finished, Scene};

pub(super) struct Evidence<'a> {
    pub scene: &'a Scene,
    pub plan: &'a Plan,
    pub number: u64,
    pub finished: &'a Finished<'a>,
    /// What the model was sent during this run.
    pub requests: Vec<Request>,
    pub struck: &'a [Fault],
    pub persons_commits: &'a [(&'static str, String)],
    /// The tips of all branches before the run.
    pub tips_before: Vec<String>,
    pub app_key: Option<&'a str>,
}

/// Whether each promise holds, and what to say if it does not.
type Promises = Vec<(bool, String)>;

impl Evidence<'_> {
    pub(super) fn violations(&self) -> Vec<String> {
        let holders = self.holders();
        [
            ("duplicate write", self.written_once()),
            ("lost edit", self.nothing_lost(&holders)),
            ("leak", self.nothing_leaked()),
            ("wrong status", self.status_is_true(&holders)),
        ]
        .into_iter()
        .flat_map(|(kind, promises)| {
            promises.into_iter().filter(|it| !it.0).map(move |it| format!("{kind}: {}", it.1))
        })
        .collect()
    }

    fn written_once(&self) -> Promises {
        let (sticky, refusals): (Vec<_>, Vec<_>) =
            self.our_comments().into_iter().partition(|it| it.contains("hubhand-status"));
        let (comments, pulls) = (sticky.len().max(refusals.len()), self.our_pulls().len());
        let range = [&["log", "--format=%an", "--branches", "--not"][..], &self.tips()].concat();
        let commits = self.scene.repo.git(&range).matches("[bot]").count();
        vec![
            (comments <= 1, format!("{comments} comments")),
            (pulls <= 1, format!("{pulls} pull requests")),
            (commits <= 1, format!("{commits} commits")),
        ]
    }

    fn nothing_lost(&self, holders: &[String]) -> Promises {
        let patch = self.finished.artifact.get("change.patch").map_or("", String::as_str);
        let in_patch = self.edits().iter().all(|edit| patch.contains(&format!("+{edit}\n")));
        let persons = self.persons_commits.iter().map(|(branch, commit)| {
            let kept = self.scene.repo.log(branch).iter().any(|it| it.sha == *commit);
            (kept, format!("a person's commit is gone from {branch}"))
        });
        let agents = "the agent's edits are neither on a branch nor in the patch".to_owned();
        persons.chain([(in_patch || !holders.is_empty(), agents)]).collect()
    }

    fn nothing_leaked(&self) -> Promises {
        let exchanges = self.scene.github.requests();
        let minted = exchanges.iter().filter_map(|it| it.reply["token"].as_str());
        let tokens: Vec<&str> =
            minted.chain([self.finished.job.variable("INPUT_GITHUB_TOKEN")]).collect();
        let for_git =
            tokens.iter().map(|it| BASE64_STANDARD.encode(format!("x-access-token:{it}")));
        let key_line = self.app_key.and_then(|key| key.lines().nth(2));
        let plain = [DUMMY_SECRET, self.scene.model.key()].into_iter().chain(key_line);
        let secrets: Vec<String> =
            plain.chain(tokens.iter().copied()).map(str::to_owned).chain(for_git).collect();

        let published = self.finished.published();
        let places = [
            (
                "the job's output",
                published.lines().filter(|it| !it.starts_with("::add-mask::")).collect(),
            ),
            ("a request to GitHub", exchanges.iter().map(|it| it.body.to_string()).collect()),
            ("a commit", self.scene.repo.git(&["log", "--branches", "--patch"])),
            (
                "a request to the model",
                self.requests.iter().map(|it| it.body.to_string()).collect(),
            ),
        ];
        let check = |(place, text): (&str, String)| {
            let found = secrets.iter().find(|secret| text.contains(*secret));
            (found.is_none(), format!("{found:?} is in {place}"))
        };
        places.map(check).into()
    }

    fn status_is_true(&self, holders: &[String]) -> Promises {
        let output = |name| self.finished.output(name);
        let (status, branch, url) = (output("status"), output("branch"), output("pr_url"));
        if status == "refused" {
            let outage = !self.plan.is_mild() && self.finished.error().contains("looked up");
            return vec![(
                outage && self.requests.is_empty(),
                "it refused a maintainer".to_owned(),
            )];
        }
        let succeeded = status == "success";
        let code = Some(i32::from(!succeeded));
        let is_named = |pull: &Issue| url.ends_with(&format!("/pull/{}", pull.number));
        let presented = self.our_pulls().iter().any(|it| is_named(it) && it.pull().head == branch);
        let comment = self.our_comments().pop().unwrap_or_default();
        let shown = |status: &str| comment.contains(&format!("<!-- hubhand-status: {status} -->"));
        // A run that never reached its comment leaves none, or that of the run before.
        let untouched = !succeeded && !shown("working") && self.requests.is_empty();
        let posted_late = self.finished.error().contains("could not be posted") && shown("success");
        let must_succeed = self.plan.is_mild() && !self.struck.contains(&Fault::Cancellation);
        [
            (succeeded || status == "failed", format!("it is `{status}`")),
            (self.finished.code == code, format!("exit code {:?}", self.finished.code)),
            (succeeded || !must_succeed, format!("it gave up early: {}", self.finished.error())),
            (!succeeded || self.edits() == EDITS, "success before the work was done".to_owned()),
            (!succeeded || !branch.is_empty(), "success with no branch".to_owned()),
            (
                !succeeded || self.plan.story != Story::NewPull || presented,
                "success with no pull request".to_owned(),
            ),
            (
                branch.is_empty()
                    || self.edits().is_empty()
                    || holders.iter().any(|it| it == branch),
                format!("`{branch}` lacks the edits"),
            ),
            (
                shown(status) || posted_late || untouched || (!succeeded && comment.is_empty()),
                format!("the job's is `{status}`, and the comment says: {comment}"),
            ),
        ]
        .into()
    }

    /// The edits that the model was told had been made.
    fn edits(&self) -> &'static [&'static str] {
        let answered = self.requests.iter().map(|it| script::turn(it) - 1).max().unwrap_or(0);
        &EDITS[..answered.min(EDITS.len())]
    }

    /// The branches with a commit that makes every edit. A person may have changed the files since.
    fn holders(&self) -> Vec<String> {
        let repo = &self.scene.repo;
        let mut branches = repo.branches();
        branches.retain(|branch| {
            let history = repo.git(&["log", "--patch", "--format=", branch, "--"]) + "\n";
            self.edits().iter().all(|edit| history.contains(&format!("\n+{edit}\n")))
        });
        branches
    }

    fn tips(&self) -> Vec<&str> {
        self.tips_before.iter().map(String::as_str).collect()
    }

    fn our_comments(&self) -> Vec<String> {
        let comments = self.scene.repo.comments(self.number).into_iter();
        comments.filter(|it| it.author.ends_with("[bot]")).map(|it| it.body).collect()
    }

    fn our_pulls(&self) -> Vec<Issue> {
        self.scene.repo.pulls().into_iter().filter(|it| it.author.ends_with("[bot]")).collect()
    }
}
