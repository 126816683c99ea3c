//! What a run left on GitHub, as lines that a test can match.

use hubhand_gate::Receipt;
use hubhand_testkit::github::{Issue, Kind, Repo};

use crate::world::World;

/// One line for each fact about both repositories. Those of `acme/other` start with `other`.
pub fn state(world: &World) -> Vec<String> {
    let mut lines = facts(&world.repo);
    lines.extend(facts(&world.other).into_iter().map(|line| format!("other {line}")));
    lines.into_iter().map(|line| plain(world, &line)).collect()
}

/// The facts that are new since `before`.
pub fn changes(world: &World, before: &[String]) -> Vec<String> {
    let mut after = state(world);
    for old in before {
        if let Some(at) = after.iter().position(|new| new == old) {
            after.remove(at);
        }
    }
    after
}

/// Each write and each minting of a token, with the name of the token that it came with.
pub fn sent(world: &World) -> Vec<String> {
    let name = |token: &Option<String>| match world
        .variables
        .iter()
        .find(|(_, it)| Some(*it) == token.as_ref())
    {
        _ if token.as_ref() == Some(&world.token) => "GITHUB_TOKEN",
        Some((name, _)) => name,
        None => "APP",
    };
    let lines = world.github.requests().into_iter().filter_map(|it| {
        let minting = it.path.contains("/installation").then(|| it.line());
        Some(format!("sent by {}: {} {}", name(&it.token), it.write.or(minting)?, it.body))
    });
    lines.map(|line| plain(world, &line)).collect()
}

pub fn told(world: &World, receipts: &[Receipt]) -> Vec<String> {
    let mut lines = Vec::new();
    for receipt in receipts {
        let detail = receipt.reason.as_ref().or(receipt.url.as_ref());
        lines.push(format!(
            "{} {}: {}",
            receipt.outcome,
            receipt.kind,
            detail.map_or("", String::as_str)
        ));
        lines.extend(receipt.notes.iter().map(|note| format!("note: {note}")));
        lines.extend(receipt.preview.iter().map(|preview| format!("preview: {preview}")));
    }
    lines.into_iter().map(|line| plain(world, &line)).collect()
}

/// On one line, with `¶` for a line break and `WEB` for the stand-in's address.
pub fn plain(world: &World, text: &str) -> String {
    let text = text.replace(&world.github.server_url(), "WEB").replace('\n', "¶");
    world.variables.get("TREE").map_or(text.clone(), |tree| text.replace(tree, "as committed"))
}

/// Whether a line starts with `pattern`, in which `…` is any text and a last `$` is the line's end.
pub fn has(lines: &[String], pattern: &str) -> bool {
    lines.iter().any(|line| {
        let (line, mut pieces) = (format!("{line}$"), pattern.split('…'));
        let rest = line.strip_prefix(pieces.next().unwrap());
        rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
            .is_some()
    })
}

#[track_caller]
pub fn assert_shows(lines: &[String], patterns: &[&str]) {
    for pattern in patterns {
        assert!(has(lines, pattern), "no line is `{pattern}` in:\n{}", lines.join("\n"));
    }
}

fn facts(repo: &Repo) -> Vec<String> {
    let threads = [repo.issues(), repo.discussions(), repo.pulls()].concat();
    let mut lines = Vec::new();
    for thread in &threads {
        let facts = thread_facts(repo, thread, &threads).into_iter();
        lines.extend(facts.map(|fact| format!("#{} {fact}", thread.number)));
    }
    let branches = if repo.pushes().is_empty() { Vec::new() } else { repo.branches() };
    for branch in &branches {
        let log = repo.log(branch);
        let titles = log.iter().rev().map(|commit| {
            let merge = if commit.parents.len() > 1 { " (merge)" } else { "" };
            format!("{}{merge}", commit.message.lines().next().unwrap_or_default())
        });
        lines.push(format!("branch {branch} commits: {}", titles.collect::<Vec<_>>().join(", ")));
        if branch != "main" {
            let files =
                repo.git(&["diff", "--name-status", "main", branch, "--"]).replace('\t', " ");
            let signed = if repo.is_verified(branch) { "signed" } else { "unsigned" };
            lines.push(format!("branch {branch} files: {files}"));
            lines.push(format!("branch {branch} tip: {signed}, tree {}", log[0].tree));
        }
    }
    lines.extend(repo.releases().iter().map(|it| format!("release {}: {}", it.tag, it.body)));
    lines.extend(
        repo.dispatches()
            .iter()
            .map(|it| format!("dispatch {} {} {}", it.workflow, it.git_ref, it.inputs)),
    );
    lines.extend(repo.sarif_uploads().iter().map(|sarif| format!("sarif {sarif}")));
    lines
}

fn thread_facts(repo: &Repo, thread: &Issue, all: &[Issue]) -> Vec<String> {
    let number =
        |id: &u64| format!("#{}", all.iter().find(|it| it.id == *id).map_or(0, |it| it.number));
    let state = match (thread.closed_at, &thread.state_reason) {
        (None, _) => "open".into(),
        (Some(_), reason) => {
            format!("closed {}", reason.as_deref().unwrap_or_default().to_lowercase())
        }
    };
    let mut facts = vec![
        ("title", thread.title.clone()),
        ("is", format!("{:?} {}", thread.kind, state.trim_end())),
        ("author", thread.author.clone()),
        ("body", thread.body.clone()),
        ("labels", thread.labels.join(", ")),
        ("assignees", thread.assignees.join(", ")),
    ];
    facts.extend(thread.milestone.map(|number| ("milestone", number.to_string())));
    facts.extend(thread.issue_type.clone().map(|name| ("type", name)));
    facts.extend(thread.category.clone().map(|name| ("category", name)));
    facts.extend(thread.fields.iter().map(|(name, value)| ("field", format!("{name} {value}"))));
    facts.extend(thread.parent.iter().map(|id| ("parent", number(id))));
    facts.extend(thread.blocked_by.iter().map(|id| ("blocked by", number(id))));
    facts.extend(thread.duplicate_of.iter().map(|id| ("duplicate of", number(id))));
    for comment in repo.comments(thread.number) {
        facts.extend(
            comment
                .minimized
                .map(|why| ("hidden", format!("{}: {}", why.to_lowercase(), comment.body))),
        );
        facts.push((if comment.reply_to.is_some() { "reply" } else { "comment" }, comment.body));
    }
    if thread.kind == Kind::Pull {
        let pull = thread.pull();
        facts.push(("merges", format!("{} into {}", pull.head, pull.base)));
        facts.push(("draft", pull.draft.to_string()));
        facts.push(("auto-merge", pull.auto_merge.is_some().to_string()));
        facts.push(("reviewers", [&pull.reviewers[..], &pull.team_reviewers].concat().join(", ")));
        let reviews = repo.reviews(thread.number).into_iter();
        facts.extend(
            reviews.map(|it| ("review", format!("{} by {}: {}", it.state, it.author, it.body))),
        );
        for comment in repo.review_comments(thread.number) {
            facts.extend(comment.resolved_by.map(|_| ("resolved", comment.body.clone())));
            facts.push(match comment.anchor {
                Some(at) => (
                    "line",
                    format!(
                        "{}:{} {}: {}",
                        at.path,
                        at.original_line.unwrap_or(0),
                        at.side,
                        comment.body
                    ),
                ),
                None => ("line reply", comment.body),
            });
        }
    }
    facts.into_iter().map(|(name, value)| format!("{name}: {value}")).collect()
}
