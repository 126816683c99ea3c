//! The title and labels of something new.

use hubhand_github::Repo;

use super::{check_allowed, existing_labels, has};
use crate::context::{Context, Stop, require};
use crate::declare::{Names, Word, declare};
use crate::tool::Schema;

const MOST_LABELS: usize = 10;

declare! {
    /// How a new issue, discussion or pull request is titled and labelled.
    pub(crate) struct Heading {
        /// Starts every title, and is never doubled.
        title_prefix: Option<String>,
        /// Labels that every item gets.
        pub labels: Vec<String>,
        /// The labels that the agent may add. Any that exists, when left out.
        allowed_labels: Option<Names>,
    }
}

impl Heading {
    pub fn fit(&self, schema: &mut Schema) {
        schema.allowed("labels", self.allowed_labels.as_ref());
    }

    pub fn title(&self, cx: &mut Context, title: &str) -> String {
        let title = prefixed(self.title_prefix.as_deref().unwrap_or_default(), title);
        cx.shown.insert("title".into(), title.clone().into());
        title
    }

    /// The configured labels, then the agent's.
    pub async fn labels(
        &self,
        cx: &mut Context<'_>,
        repo: &Repo,
        wanted: &[Word<128>],
    ) -> Result<Vec<String>, Stop> {
        let mut labels = self.labels.clone();
        cx.shown.insert(
            "labels".into(),
            labels.iter().map(String::as_str).chain(wanted.iter().map(|it| &**it)).collect(),
        );
        for label in wanted.iter().filter(|label| !has(&labels, label)) {
            check_allowed(label, self.allowed_labels.as_ref(), "allowed-labels")?;
        }
        let spelled_out = self.allowed_labels.iter().flat_map(|allowed| &allowed.patterns);
        let by_policy: Vec<String> = spelled_out.chain(&labels).cloned().collect();
        for label in existing_labels(cx, repo, wanted, &by_policy).await? {
            if !has(&labels, &label) {
                labels.push(label);
            }
        }
        require!(
            labels.len() <= MOST_LABELS,
            "it would have {} labels; the most is {MOST_LABELS}",
            labels.len()
        );
        Ok(labels)
    }
}

pub(crate) fn prefixed(prefix: &str, title: &str) -> String {
    let stem = prefix.trim_end();
    // `fix` is no copy of the prefix in `fixture is stale`.
    let ends_a_word = |rest: &&str| {
        !(stem.ends_with(char::is_alphanumeric) && rest.starts_with(char::is_alphanumeric))
    };
    let title = title.strip_prefix(stem).filter(ends_a_word).unwrap_or(title).trim_start();
    let space = if prefix.ends_with([']', '-']) { " " } else { "" };
    format!("{prefix}{space}{title}").trim().to_owned()
}

/// The body without a first heading that only repeats the title.
pub(crate) fn without_title<'a>(body: &'a str, title: &str) -> &'a str {
    // Only a real heading is a block of its own, without which the rest still reads as it was cleaned.
    let is_title = |line: &str| {
        line.split_once(' ').is_some_and(|(marks, text)| {
            !marks.is_empty() && "######".starts_with(marks) && text.trim() == title
        })
    };
    match body.split_once('\n') {
        Some((first, rest)) if is_title(first) => rest.trim_start_matches(['\r', '\n']),
        _ => body,
    }
}
