//! History: commits, comparisons and blame.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::common::{parsed, ref_or_default};
use super::pulls::{ChangedFile, keep_patches};
use crate::declare::{object, reads, records, route};
use crate::{Client, Login, Page, Paging, Repo};

/// GitHub lists no more files of a commit or comparison than this, and does not say so.
const MAX_LISTED_FILES: usize = 300;

records! {
    /// A commit. Only one that is fetched alone has its stats and files.
    pub struct Commit {
        sha: String,
        message: String = "commit.message",
        /// The name in the commit, which anyone can set.
        author: String = "commit.author.name",
        author_login: Option<Login> = "author",
        date: Option<Timestamp> = "commit.author.date",
        url: String = "html_url",
        stats: Option<Stats>,
        files: Vec<ChangedFile>,
    }

    /// How many lines a commit changes.
    pub struct Stats { additions: u64, deletions: u64, total: u64 }

    /// What one ref has that another lacks.
    pub struct Comparison {
        /// `ahead`, `behind`, `diverged` or `identical`.
        status: String,
        ahead_by: u64,
        behind_by: u64,
        total_commits: u64,
        url: String = "html_url",
        commits: Vec<ComparedCommit>,
        files: Vec<ChangedFile>,
    }

    /// A commit in a comparison.
    pub struct ComparedCommit {
        sha: String,
        message: String = "commit.message",
        author: String = "commit.author.name",
        author_login: Option<Login> = "author",
    }

    /// Lines that one commit changed last.
    pub struct BlameRange {
        starting_line: u64,
        ending_line: u64,
        /// From 1 for the file's newest change to 10 for its oldest.
        age: u64,
        commit: BlamedCommit,
    }

    /// A commit in a blame.
    pub struct BlamedCommit {
        sha: String = "oid",
        abbreviated_sha: String = "abbreviatedOid",
        message_headline: String,
        authored_date: Timestamp,
        url: String,
        author_name: String = "author.name",
        author_email: String = "author.email",
        author_login: Option<Login> = "author.user",
    }
}

/// Who last changed the lines of a file.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Blame {
    pub r#ref: String,
    pub tip_sha: String,
    pub path: String,
    pub range_count: usize,
    pub ranges: Vec<BlameRange>,
}

const BLAME: &str = "query($owner: String!, $name: String!, $expression: String!, $path: String!) {
    repository(owner: $owner, name: $name) { object(expression: $expression) {
        ...Blamed ... on Tag { target { ...Blamed } } } } }
    fragment Blamed on Commit { oid blame(path: $path) { ranges { startingLine endingLine age
        commit { oid abbreviatedOid messageHeadline authoredDate url
            author { name email user { login } } } } } }";

reads! {
    /// List commits, newest first. Times are ISO 8601.
    ListCommits(repo: Repo) -> Page<Commit> {
        optional {
            path: Option<String>,
            /// Or branch.
            sha: Option<String>,
            author: Option<String>,
            since: Option<String>,
            until: Option<String>,
            paging: Paging = Paging::SEVERAL,
        }
        needs: [Contents: Read],
        tool: "sha message author authorLogin date url",
        read: |op, github| {
            let query = object!(op => path, sha, author, since, until);
            github.get(route![op.repo, "commits"]).query(query).list(op.paging).await
        },
    }

    /// Get a commit and its changed files.
    GetCommit(repo: Repo, r#ref: String) -> Commit {
        optional { include_patch: bool }
        needs: [Contents: Read],
        tool: "",
        read: |op, github| {
            let mut commit: Commit = github.get(route![op.repo, "commits", op.r#ref]).fetch().await?;
            keep_patches(&mut commit.files, op.include_patch);
            note_unlisted(github, &commit.files);
            Ok(commit)
        },
    }

    /// Get the commits and files that head adds to base.
    CompareCommits(repo: Repo, base: String, head: String) -> Comparison {
        optional { include_patch: bool }
        needs: [Contents: Read],
        tool: "",
        read: |op, github| {
            let route = route![op.repo, "compare", format!("{}...{}", op.base, op.head)];
            let mut comparison: Comparison = github.get(route).fetch().await?;
            keep_patches(&mut comparison.files, op.include_patch);
            note_unlisted(github, &comparison.files);
            Ok(comparison)
        },
    }

    /// Get the commit that last changed each line of a file.
    GetBlame(repo: Repo, path: String) -> Blame {
        optional {
            r#ref: Option<String>,
            line: Option<u64>,
            line_start: Option<u64>,
            line_end: Option<u64>,
        }
        needs: [Contents: Read],
        tool: "",
        read: |op, github| {
            let name = ref_or_default(github, &op.repo, op.r#ref.as_ref()).await?;
            let query = github.graphql(BLAME).on(&op.repo).with(object!(op => path; "expression": name));
            let tip: Value = query.at("repository.object.target|repository.object").await?;
            let mut ranges: Vec<BlameRange> = parsed(&tip["blame"]["ranges"])?;
            let first = op.line.or(op.line_start).unwrap_or(1);
            let last = op.line.or(op.line_end).unwrap_or(u64::MAX);
            ranges.retain(|range| range.starting_line <= last && range.ending_line >= first);
            let (tip_sha, path) = (parsed(&tip["oid"])?, op.path.clone());
            Ok(Blame { r#ref: name, tip_sha, path, range_count: ranges.len(), ranges })
        },
    }
}

fn note_unlisted(github: &Client, files: &[ChangedFile]) {
    if files.len() >= MAX_LISTED_FILES {
        github.note(format!(
            "GitHub lists only the first {MAX_LISTED_FILES} files, so more may have changed."
        ));
    }
}
