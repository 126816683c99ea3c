//! Applies a run's proposals. Nothing from the agent's side is trusted, and items do not depend on each other
//! except through temporary ids.

use std::collections::{BTreeMap, BTreeSet};

use hubhand_git::Change;
use hubhand_github::ops::{GetIssue, UpdateIssue};
use hubhand_text::{Secrets, code_span};
use serde_json::Value;

use crate::context::{Context, HOLDS_SECRET, Progress, Stop, require};
use crate::declare::{Declared, Role, hyphenated};
use crate::gate::{Checked, Enabled};
use crate::kinds::Carries;
use crate::kinds::shared::Repos;
use crate::together::Joined;
use crate::{Gate, Outcome, Proposals, Receipt, Resolved, kinds, order};

impl Gate {
    /// Checks each item and applies those that pass, once, however often it is called with the same run id.
    ///
    /// There is a receipt for every item, in the items' order.
    pub async fn apply(&self, proposals: &Proposals) -> Vec<Receipt> {
        let mut receipts = Vec::new();
        let mut batch: Vec<(usize, Checked)> = Vec::new();
        for (at, item) in proposals.items.iter().enumerate() {
            let kind = kinds::named(&item.kind).map_or(item.kind.as_str(), |kind| kind.info.name);
            receipts.push(Receipt { kind: kind.into(), line: item.line, ..Receipt::default() });
            match self
                .check(item)
                .map_err(Stop::Refused)
                .and_then(|checked| distinct(checked, &batch))
            {
                Ok(checked) => batch.push((at, checked)),
                Err(stop) => receipts[at].end(stop),
            }
        }

        let defined: BTreeSet<&String> =
            batch.iter().filter_map(|(_, item)| item.links.defines.as_ref()).collect();
        let (order, cyclic) =
            order::sort(&batch.iter().map(|(_, item)| &item.links).collect::<Vec<_>>());
        let in_cycle: Vec<&str> =
            cyclic.iter().filter_map(|at| batch[*at].1.links.defines.as_deref()).collect();
        for at in cyclic {
            let reason = format!(
                "its temporary ids wait on each other in a cycle ({})",
                in_cycle.join(", ")
            );
            receipts[batch[at].0].end(Stop::Refused(reason));
        }

        let keys = batch.iter().map(|(_, item)| item.key.clone()).collect();
        let mut progress = Progress { keys, ..Progress::default() };
        let mut used: BTreeMap<&str, usize> = BTreeMap::new();
        let (mut parts, mut unfilled) = (Vec::new(), Vec::new());
        for (at, item) in order.into_iter().map(|at| &batch[at]) {
            let count = used.entry(item.kind.declaration.info.name).or_default();
            let mut cx = self.context(item, proposals.change.as_ref(), &progress);
            cx.receipt = receipts[*at].clone();
            let result = match item.links.needs.iter().find(|id| !defined.contains(id)) {
                Some(id) => Err(Stop::Refused(format!("no item defines the temporary id `{id}`"))),
                None if *count >= cx.limit => Err(Stop::Refused(over_limit(item.kind))),
                None => self.handle(item, &mut cx).await,
            };
            *count += usize::from(!matches!(result, Err(Stop::Refused(_))));
            if matches!(result, Err(Stop::Held)) {
                cx.receipt.preview = Some(preview(item, &cx));
            }
            let Context { mut receipt, made, part, executor, .. } = cx;
            result.unwrap_or_else(|stop| receipt.end(stop));
            let diverted = receipt.code.as_ref().is_some_and(|code| code.pull_number.is_none());
            progress.code_trouble |= item.kind.declaration.info.carries == Carries::Commits
                && (diverted || receipt.is_failure());
            if item.links.mentions.iter().any(|id| !progress.made.contains_key(id)) {
                unfilled.push((
                    *at,
                    item,
                    made.clone()
                        .filter(|_| item.links.editable && receipt.outcome != Outcome::Skipped),
                    executor.clone(),
                ));
            }
            receipt.temporary_id =
                item.links.defines.clone().zip(made.as_ref()).and_then(|(id, made)| {
                    Some(Resolved { id, repo: made.repo.to_string(), number: made.number? })
                });
            progress.made.extend(item.links.defines.clone().zip(made));
            parts.extend(part.map(|part| Joined { at: *at, item, executor, part }));
            receipts[*at] = receipt;
        }

        for (at, item, made, executor) in unfilled {
            let cx = Context::new(self, executor, &progress, item.item, item.key.clone());
            let missing: BTreeSet<&String> =
                item.links.mentions.iter().filter(|id| !progress.made.contains_key(*id)).collect();
            if receipts[at].outcome == Outcome::Applied {
                let note = |id| {
                    format!("`#{id}` is left as typed, since no item with that id was created.")
                };
                receipts[at].notes.extend(missing.into_iter().map(note));
            }
            if let Some((repo, number)) = made.and_then(|made| Some((made.repo, made.number?))) {
                let fill_in = async {
                    let body = cx.read(GetIssue::new(repo.clone(), number)).await?.body;
                    let filled = cx.fill_ids(&repo, &body);
                    if filled != body {
                        cx.write(UpdateIssue {
                            body: Some(filled),
                            ..UpdateIssue::new(repo.clone(), number)
                        })
                        .await?;
                    }
                    Ok(())
                };
                fill_in.await.unwrap_or_else(|stop| receipts[at].end(stop));
            }
        }
        self.send_together(&progress, parts, &mut receipts).await;
        self.revoke().await;

        receipts.extend(self.kinds.iter().filter_map(|kind| shortfall(kind, &used)));
        for (line, why) in &proposals.unreadable {
            let reason = Some(why.clone());
            receipts.push(Receipt {
                line: *line,
                outcome: Outcome::Refused,
                reason,
                ..Receipt::default()
            });
        }
        receipts.sort_by_key(|receipt| receipt.line.unwrap_or(usize::MAX));
        receipts.iter_mut().for_each(|receipt| receipt.redact(self.executor.secrets()));
        receipts
    }

    pub(crate) fn context<'a>(
        &'a self,
        item: &'a Checked,
        change: Option<&'a Change>,
        progress: &'a Progress,
    ) -> Context<'a> {
        let executor = self.executor.clone().staged(item.kind.common.staged);
        Context {
            change: item.item.change.as_ref().or(change),
            limit: item.kind.common.limit(),
            shown: item.fields.clone(),
            ..Context::new(self, executor, progress, item.item, item.key.clone())
        }
    }

    /// Cleans the item's text and hands it to its kind.
    pub(crate) async fn handle(
        &self,
        item: &Checked<'_>,
        cx: &mut Context<'_>,
    ) -> Result<(), Stop> {
        let staged = cx.executor.is_staged();
        let repos = Repos::read("", &item.kind.options).map_err(Stop::Refused)?;
        let repo = repos.pick(cx, item.fields.get("repo").and_then(Value::as_str))?;
        match self.identity(Some(&item.kind.common.credentials), &repo).await {
            Ok(executor) => cx.executor = executor.staged(staged),
            // The agent's job has no such credential, and its own token may not see the same things.
            Err(_) if staged => cx.offline = true,
            Err(stop) => return Err(stop),
        }
        let is_text = |name: &str| {
            item.entries
                .iter()
                .any(|entry| entry.name == name && matches!(entry.role, Role::Prose | Role::Title))
        };
        for (name, _) in item.fields.iter().filter(|(_, value)| self.executor.holds_secret(value)) {
            if !is_text(name) {
                return Err(Stop::Refused(format!("{HOLDS_SECRET}, in `{name}`")));
            }
            cx.note(format!("A secret was removed from `{name}`."));
        }
        let fields = cx.cleaned(item).await;
        cx.shown = fields.clone();
        item.kind.rules.apply(&fields, cx).await
    }
}

/// Lets an item through unless an earlier one is the same, or has its temporary id.
fn distinct<'a>(item: Checked<'a>, earlier: &[(usize, Checked)]) -> Result<Checked<'a>, Stop> {
    if let Some((_, Checked { item: twin, .. })) =
        earlier.iter().find(|(_, other)| other.key == item.key)
    {
        require!(
            twin.change == item.item.change && twin.mailbox == item.item.mailbox,
            "an earlier item has the same fields and other commits; give each its own title or message"
        );
        return Err(Stop::Skipped("an earlier item is the same".into()));
    }
    match &item.links.defines {
        Some(id) if earlier.iter().any(|(_, other)| other.links.defines.as_ref() == Some(id)) => {
            Err(Stop::Refused(format!(
                "an earlier item has the temporary id `{id}`; give each its own"
            )))
        }
        _ => Ok(item),
    }
}

pub(crate) fn over_limit(kind: &Enabled) -> String {
    format!(
        "`{}` allows at most {} in one run (`max`)",
        hyphenated(kind.declaration.info.name),
        kind.common.limit()
    )
}

fn shortfall(kind: &Enabled, used: &BTreeMap<&str, usize>) -> Option<Receipt> {
    let name = kind.declaration.info.name;
    let (wanted, count) = (kind.common.min?.get(), used.get(name).copied().unwrap_or(0));
    (count < wanted).then(|| Receipt {
        kind: name.into(),
        outcome: Outcome::Failed,
        reason: Some(format!(
            "the policy asks for at least {wanted} (`min`), and the run produced {count}"
        )),
        ..Receipt::default()
    })
}

fn preview(item: &Checked, cx: &Context) -> String {
    let (mut facts, mut texts) = (String::new(), String::new());
    for (name, value) in &cx.shown {
        let is_prose =
            item.entries.iter().any(|entry| entry.name == name && entry.role == Role::Prose);
        match value {
            Value::String(text) if is_prose => texts += &format!("\n{text}\n"),
            Value::String(text) => facts += &format!("- {name}: {}\n", code_span(text)),
            Value::Array(values) if values.is_empty() => {}
            other => facts += &format!("- {name}: {}\n", code_span(&other.to_string())),
        }
    }
    (facts + &texts).trim().to_owned()
}

impl Receipt {
    pub(crate) fn end(&mut self, stop: Stop) {
        let (outcome, reason) = match stop {
            Stop::Skipped(reason) => (Outcome::Skipped, reason),
            Stop::Refused(reason) => (Outcome::Refused, reason),
            Stop::Failed(reason) => (Outcome::Failed, reason),
            Stop::Unknown(reason) => (Outcome::Unknown, reason),
            Stop::Held => (Outcome::Skipped, "staged, so nothing was written".into()),
        };
        (self.outcome, self.reason) = (outcome, Some(reason));
    }

    pub(crate) fn redact(&mut self, secrets: &Secrets) {
        let left_out = self.code.iter_mut().flat_map(|code| &mut code.left_out);
        let texts =
            self.notes.iter_mut().chain(&mut self.reason).chain(&mut self.preview).chain(left_out);
        for text in texts.chain([&mut self.kind]) {
            *text = secrets.redact(text).into_owned();
        }
    }
}
