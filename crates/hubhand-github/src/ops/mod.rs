//! Every operation, with the types of its input and result.

use crate::catalogue::Entry;

macro_rules! topics {
    ($($topic:ident: $title:literal [$($list:ident),*],)*) => {
        $(pub use self::$topic::*;)*

        /// The tools, under the headings of the reference page.
        pub(crate) const TOPICS: &[(&str, &[Entry])] = &[$($(($title, $topic::$list),)*)*];
    };
}

mod actions;
mod branches;
mod checks;
mod comments;
mod commits;
mod common;
mod discussions;
mod draft;
mod edits;
mod excerpt;
mod failures;
mod files;
mod gists;
mod git_data;
mod images;
mod issues;
mod labels;
mod merging;
mod notifications;
mod planning;
mod pull_context;
mod pulls;
mod reactions;
mod releases;
mod repository;
mod reviews;
mod search;
mod security;
mod thread;

pub(crate) use self::common::default_branch;
pub use self::common::{Detail, Done, State, StateFilter};

topics! {
    repository: "Repositories" [READS, WRITES],
    branches: "Branches and tags" [READS, WRITES],
    files: "Files" [READS],
    edits: "Files" [WRITES],
    commits: "Commits" [READS],
    git_data: "Commits" [READS, WRITES],
    pulls: "Pull requests" [READS, WRITES],
    pull_context: "Pull requests" [READS],
    merging: "Pull requests" [WRITES],
    reviews: "Reviews" [READS, WRITES],
    issues: "Issues" [READS, WRITES],
    planning: "Issues" [READS, WRITES],
    thread: "Issues" [READS],
    images: "Issues" [READS],
    comments: "Comments and reactions" [READS, WRITES],
    reactions: "Comments and reactions" [READS, WRITES],
    labels: "Labels" [READS, WRITES],
    discussions: "Discussions" [READS, WRITES],
    actions: "Actions and checks" [READS, WRITES],
    checks: "Actions and checks" [READS, WRITES],
    failures: "Actions and checks" [READS],
    releases: "Releases" [READS, WRITES],
    security: "Security alerts" [READS, WRITES],
    search: "Search" [READS],
    gists: "Gists and notifications" [READS, WRITES],
    notifications: "Gists and notifications" [READS, WRITES],
}
