//! Decides from the event alone, with no request sent, whether there is anything to do.

use hubhand_github::event::{Account, Event, Remark, Subject};
use hubhand_text::{find_request, for_model, read_marker};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use super::comment::MARKER;
use crate::Settings;

/// What an event calls for.
#[derive(Debug)]
pub(crate) enum Route {
    Skip(String),
    Request(Box<Request>),
    Triage,
}

/// Something that someone asked for.
#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub instruction: String,
    pub actor: Account,
    pub origin: Origin,
    /// When it was made. What outsiders wrote later was not seen by whoever made it.
    pub at: Option<Timestamp>,
    /// The file, line and code of an inline comment.
    pub place: Option<String>,
}

/// Where a request was made.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Origin {
    Comment(u64),
    InlineComment(u64),
    Review(u64),
    /// The title or body of the issue or pull request.
    Description,
    /// A label or an assignment, which hands over an issue that someone else may have written.
    Handover,
    /// The workflow's `prompt`.
    Prompt,
    /// CI that failed on this commit of one of hubhand's own pull requests.
    FailedRun(String),
}

impl Request {
    /// What the request is known by once it is answered. One that may be repeated has no key.
    pub(crate) fn key(&self) -> Option<String> {
        match self.origin {
            Origin::Comment(id) => Some(format!("c{id}")),
            Origin::InlineComment(id) => Some(format!("i{id}")),
            Origin::Review(id) => Some(format!("r{id}")),
            Origin::Description => Some(format!("d{}", fingerprint(&self.instruction))),
            Origin::FailedRun(ref commit) => Some(format!("w{commit:.12}")),
            Origin::Handover | Origin::Prompt => None,
        }
    }

    /// What follows these opening words, if the instruction starts with them.
    pub(crate) fn after(&self, words: &str) -> Option<&str> {
        let (start, rest) = self.instruction.split_at_checked(words.len())?;
        let command = self.origin != Origin::Handover && start.eq_ignore_ascii_case(words);
        (command && !rest.starts_with(|c: char| c.is_alphanumeric() || "_-".contains(c)))
            .then(|| rest.trim())
    }
}

pub(crate) fn route(event: &Event, actor: &Account, settings: &Settings) -> Route {
    let request = |instruction: String, origin| {
        let place = event.remark().and_then(|remark| {
            Some(place(remark.path.as_ref()?, remark.line, remark.diff_hunk.as_deref()))
        });
        Route::Request(Box::new(Request {
            instruction,
            actor: actor.clone(),
            origin,
            at: event.time(),
            place,
        }))
    };
    if event.remark().is_some_and(|remark| is_own_output(&remark.body)) {
        return Route::Skip("the comment is hubhand's own".to_owned());
    }
    if let Some(prompt) = &settings.prompt {
        return request(prompt.clone(), Origin::Prompt);
    }
    let phrase = &settings.trigger_phrase;
    let found = match (event.name.as_str(), event.action.as_str(), event.subject(), event.remark())
    {
        ("issue_comment", "created" | "edited", Some(_), Some(remark)) => {
            in_remark(event, remark, phrase, Origin::Comment)
        }
        ("pull_request_review_comment", "created" | "edited", Some(_), Some(remark)) => {
            in_remark(event, remark, phrase, Origin::InlineComment)
        }
        ("pull_request_review", "submitted" | "edited", Some(_), Some(remark)) => {
            in_remark(event, remark, phrase, Origin::Review)
        }
        ("issues", _, Some(issue), _) if is_handover(event, settings) => handover(issue, settings),
        ("issues", "opened" | "reopened" | "edited" | "assigned" | "labeled", Some(subject), _)
        | (
            "pull_request" | "pull_request_target",
            "opened" | "reopened" | "edited" | "ready_for_review",
            Some(subject),
            _,
        ) => in_description(event, subject, actor, phrase),
        ("workflow_run", "completed", ..) => failed_run(event, settings),
        (name, "", ..) => Err(format!("a `{name}` event needs the `prompt` input")),
        (name, action, ..) => Err(format!(
            "a `{name}` event of type `{action}` starts no run without the `prompt` input"
        )),
    };
    match found {
        Ok((instruction, _)) if instruction.is_empty() => {
            Route::Skip(format!("`{phrase}` came with no instruction"))
        }
        Ok((instruction, origin)) => request(instruction, origin),
        Err(_) if settings.enable_triage && super::triage::applies(event, actor, settings) => {
            Route::Triage
        }
        Err(reason) => Route::Skip(reason),
    }
}

/// A short name for a text.
pub(crate) fn fingerprint(text: &str) -> String {
    format!("{:.12x}", Sha256::digest(text))
}

/// Under a personal token our comments look like a person's, so they are known by their markers.
pub(crate) fn is_own_output(body: &str) -> bool {
    [MARKER, hubhand_gate::ITEM_MARKER].iter().any(|name| read_marker(body, name).is_some())
}

pub(crate) fn place(path: &str, line: Option<u64>, hunk: Option<&str>) -> String {
    let lines: Vec<&str> = hunk.unwrap_or_default().lines().collect();
    let code = lines[lines.len().saturating_sub(6)..].join("\n");
    format!("{path}{}\n{code}", line.map(|line| format!(":{line}")).unwrap_or_default())
}

type Found = Result<(String, Origin), String>;

fn in_remark(event: &Event, remark: &Remark, phrase: &str, origin: fn(u64) -> Origin) -> Found {
    let instruction = find_request(&remark.body, phrase)
        .ok_or_else(|| format!("the comment does not address `{phrase}`"))?;
    if event.action == "edited"
        && event
            .changes
            .body
            .as_ref()
            .is_none_or(|before| find_request(&before.from, phrase).is_some())
    {
        return Err("the edit did not add the mention".to_owned());
    }
    Ok((instruction, origin(remark.id)))
}

fn in_description(event: &Event, subject: &Subject, actor: &Account, phrase: &str) -> Found {
    let find = |title: &str, body: &str| find_request(&format!("{title}\n\n{body}"), phrase);
    let instruction = find(&subject.title, &subject.body)
        .ok_or_else(|| format!("the title and body do not address `{phrase}`"))?;
    if event.action == "edited" {
        let title = event.changes.title.as_ref().map_or(&subject.title, |before| &before.from);
        let body = event.changes.body.as_ref().map_or(&subject.body, |before| &before.from);
        if find(title, body).is_some() {
            return Err("the edit did not add the mention".to_owned());
        }
    } else if !subject
        .user
        .as_ref()
        .is_some_and(|author| author.login.eq_ignore_ascii_case(&actor.login))
    {
        // Otherwise labelling an outsider's issue would run the outsider's words with a maintainer's authority.
        return Err(format!("the mention is not by {}, who caused this event", actor.login));
    }
    Ok((instruction, Origin::Description))
}

fn failed_run(event: &Event, settings: &Settings) -> Found {
    let run = event.workflow_run.as_ref().ok_or("the event names no run")?;
    if !matches!(run.conclusion.as_deref(), Some("failure" | "timed_out")) {
        return Err("the run did not fail".to_owned());
    }
    let is_ours = run
        .head_branch
        .as_ref()
        .is_some_and(|branch| branch.starts_with(&settings.branch_prefix.0));
    if !is_ours || run.pull_requests.is_empty() || !event.is_here(run.head_repository.as_ref()) {
        return Err("the run is not for a pull request of hubhand's".to_owned());
    }
    Ok(("fix CI".to_owned(), Origin::FailedRun(run.head_sha.clone())))
}

fn is_handover(event: &Event, settings: &Settings) -> bool {
    let same = |given: Option<&String>, wanted: &Option<String>| {
        given.zip(wanted.as_ref()).is_some_and(|(given, wanted)| {
            given.to_lowercase() == wanted.trim_start_matches('@').to_lowercase()
        })
    };
    match event.action.as_str() {
        "labeled" => same(event.label.as_ref().map(|label| &label.name), &settings.auto_run_label),
        "assigned" => {
            same(event.assignee.as_ref().map(|user| &user.login), &settings.auto_run_assignee)
        }
        _ => false,
    }
}

fn handover(issue: &Subject, settings: &Settings) -> Found {
    let text = format!("{}\n\n{}", issue.title, issue.body);
    let text = find_request(&text, &settings.trigger_phrase)
        .unwrap_or_else(|| for_model(&text).trim().to_owned());
    let instruction = Some(text)
        .filter(|text| !text.is_empty())
        .or_else(|| settings.auto_run_default_instruction.clone());
    Ok((
        instruction
            .ok_or("the issue has no text, and `auto_run_default_instruction` is not set")?,
        Origin::Handover,
    ))
}
