//! Branch names, and the pull requests that belong to them.

use hubhand_github::ops::{ListPullRequests, PullRequest, StateFilter};
use hubhand_github::{Client, Read, Repo};

const LONGEST_NAME: usize = 128;

/// Where work under a fixed branch name goes on.
#[derive(Clone, Debug)]
pub struct Continued {
    /// The name itself or, once its pull request is merged, the name with `-2`, `-3` and so on.
    pub branch: String,
    /// That branch's open pull request, else its latest closed one.
    pub pull: Option<PullRequest>,
    /// The pull requests of the names that are used up.
    pub(crate) merged: Vec<PullRequest>,
}

/// Finds the branch that `name` stands for now. A job starts its work from that branch, if it exists.
pub async fn continuing_branch(
    client: &Client,
    repo: &Repo,
    name: &str,
) -> hubhand_github::Result<Continued> {
    let (mut branch, mut merged) = (name.to_owned(), Vec::new());
    loop {
        match latest_pull(client, repo, &branch).await? {
            Some(pull) if pull.merged => merged.push(pull),
            pull => return Ok(Continued { branch, pull, merged }),
        }
        branch = format!("{name}-{}", merged.len() + 1);
    }
}

/// The branch's open pull request, else its newest.
pub(crate) async fn latest_pull(
    client: &Client,
    repo: &Repo,
    branch: &str,
) -> hubhand_github::Result<Option<PullRequest>> {
    let list = ListPullRequests {
        state: StateFilter::All,
        head: Some(branch.into()),
        ..ListPullRequests::new(repo.clone())
    };
    let pulls = list.read(client).await?.items.into_iter();
    let from_here =
        pulls.filter(|pull| pull.branch == branch && pull.head_repository.as_ref() == Some(repo));
    Ok(from_here.max_by_key(|pull| (pull.state == "open", pull.number)))
}

/// Any text as a name that git accepts, in its own letter case. It may be empty.
pub(crate) fn branch_name(text: &str) -> String {
    let is_kept = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.');
    let tidy = |part: &str| {
        let words: Vec<&str> =
            part.split(|c| !is_kept(c)).filter(|word| !word.is_empty()).collect();
        let dotted = words.join("-");
        let pieces: Vec<&str> = dotted.split('.').filter(|piece| !piece.is_empty()).collect();
        let part = pieces.join(".");
        let part = part.trim_matches(['-', '.']);
        part.strip_suffix(".lock").map_or(part.to_owned(), |stem| format!("{stem}-lock"))
    };
    let parts = hubhand_text::clip(text, LONGEST_NAME).split('/').map(tidy);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
}

/// The page that shows what `head` adds to `base`, ready to open a pull request.
pub(crate) fn compare_url(client: &Client, repo: &Repo, base: &str, head: &str) -> String {
    format!("{}/compare/{}...{}?expand=1", client.endpoints().web(repo), in_url(base), in_url(head))
}

/// A branch name or path, as a part of a URL's path.
pub(crate) fn in_url(name: &str) -> String {
    const KEPT: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'-')
        .remove(b'_')
        .remove(b'.')
        .remove(b':');
    percent_encoding::utf8_percent_encode(name, KEPT).to_string()
}
