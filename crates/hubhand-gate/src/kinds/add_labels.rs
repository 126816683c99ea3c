//! `add-labels`: adds existing labels, and leaves a person's choices standing.

use async_trait::async_trait;
use hubhand_github::ops::{self, GetThread, Issue};
use hubhand_github::{Repo, Scope};

use super::shared::{Aim, Choices, On, Reach, RepoField, existing_labels, has};
use super::{Info, Kind};
use crate::Gate;
use crate::context::{Context, Stop, require};
use crate::declare::{Which, Word, declare};
use crate::tool::Schema;

/// Scales of which an item has one value, as in `priority: high` or `size/XL`.
const SCALES: [&str; 4] = ["priority", "severity", "size", "status"];

declare! {
pub(crate) struct AddLabels {
        labelling: Labelling,
    }
}

declare! {
    /// The options of both label kinds.
    pub(super) struct Labelling {
        pub choices: Choices,
        pub reach: Reach,
        aim: Aim,
    }
}

impl Labelling {
    /// Checks the item's labels, and finds what they are meant for.
    pub async fn subject(&self, cx: &mut Context<'_>, item: &Item) -> Result<(Repo, Issue), Stop> {
        self.choices.check("labels", &item.labels)?;
        let count = item.labels.len();
        require!(count <= cx.limit, "it names {count} labels, and `max` is {}", cx.limit);
        let (repo, issue) =
            self.aim.issue(cx, &item.item_number, &item.repo, On::IssueOrPullRequest).await?;
        self.reach.check(&issue).map(|()| (repo, issue))
    }
}

declare! {
    pub(crate) struct Item {
        pub labels: Vec<Word<128>>,
        pub item_number: Which,
        pub repo: RepoField,
    }
}

#[async_trait]
impl Kind for AddLabels {
    const INFO: Info =
        Info::new("add_labels", 5, "Add existing labels to an issue or pull request.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        self.labelling.reach.scopes()
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        self.labelling.choices.fit(schema, "labels");
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let (repo, issue) = self.labelling.subject(cx, &item).await?;
        let by_policy =
            self.labelling.choices.allowed.as_ref().map_or(&[][..], |allowed| &allowed.patterns);
        let labels = existing_labels(cx, &repo, &item.labels, by_policy).await?;
        let labels = without_rivals(cx, &repo, &issue, labels).await?;
        if labels.is_empty() {
            return Err(Stop::Skipped(
                "a person has already chosen another label of that scale".into(),
            ));
        }
        cx.write(ops::AddLabels::new(repo, issue.number, labels)).await.map(drop)
    }
}

/// The labels that do not compete with a person's choice on the same scale.
pub(super) async fn without_rivals(
    cx: &mut Context<'_>,
    repo: &Repo,
    issue: &Issue,
    mut labels: Vec<String>,
) -> Result<Vec<String>, Stop> {
    let rival = |label: &String, others: &[String]| {
        let is_rival = |other: &&String| scale(other).is_some() && scale(other) == scale(label);
        others.iter().find(is_rival).filter(|_| !has(others, label)).cloned()
    };
    if labels.iter().any(|label| rival(label, &issue.labels).is_some()) {
        let chosen = chosen_by_people(cx, repo, issue.number).await?;
        for label in labels.extract_if(.., |label| rival(label, &chosen).is_some()) {
            let theirs = rival(&label, &chosen).unwrap_or_default();
            cx.note(format!("`{label}` is left out, since a person chose `{theirs}`."));
        }
    }
    Ok(labels)
}

fn scale(label: &str) -> Option<&'static str> {
    if matches!(label.as_bytes(), [b'p' | b'P', b'0'..=b'9']) {
        return Some(SCALES[0]);
    }
    let (name, _) = label.split_once([':', '/', '-', ' '])?;
    SCALES.into_iter().find(|scale| scale.eq_ignore_ascii_case(name))
}

/// The item's labels that a person, and not a bot or this identity, put there.
pub(super) async fn chosen_by_people(
    cx: &Context<'_>,
    repo: &Repo,
    number: u64,
) -> Result<Vec<String>, Stop> {
    let thread = cx.read(GetThread::new(repo.clone(), number)).await?;
    let labels = thread.labels.into_iter();
    let chosen = labels.filter(|label| {
        label.added_by.as_ref().is_none_or(|login| !login.is_bot() && *login != thread.viewer)
    });
    Ok(chosen.map(|label| label.name).collect())
}
