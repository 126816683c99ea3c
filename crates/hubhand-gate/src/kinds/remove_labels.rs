//! `remove-labels`: takes labels off. One that a person chose goes only if `allowed` covers it.

use async_trait::async_trait;
use hubhand_github::Scope;
use hubhand_github::ops::RemoveLabel;

use super::add_labels::{Item, Labelling, chosen_by_people};
use super::shared::has;
use super::{Info, Kind};
use crate::Gate;
use crate::context::{Context, Stop};
use crate::declare::declare;
use crate::tool::Schema;

declare! {
    pub(crate) struct RemoveLabels {
        labelling: Labelling,
    }
}

#[async_trait]
impl Kind for RemoveLabels {
    const INFO: Info = Info::new("remove_labels", 5, "Take labels off an issue or pull request.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        self.labelling.reach.scopes()
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        self.labelling.choices.fit(schema, "labels");
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let (repo, issue) = self.labelling.subject(cx, &item).await?;
        let named: Vec<String> = item.labels.into_iter().map(|label| label.0).collect();
        let present: Vec<&String> =
            issue.labels.iter().filter(|label| has(&named, label)).collect();
        if present.is_empty() {
            return Err(Stop::Skipped(format!("#{} has none of these labels", issue.number)));
        }
        if self.labelling.choices.allowed.is_none() {
            let chosen = chosen_by_people(cx, &repo, issue.number).await?;
            if let Some(label) = present.iter().find(|label| has(&chosen, label)) {
                return Err(Stop::Refused(format!(
                    "a person chose `{label}`, which stands unless `allowed` lists it"
                )));
            }
        }
        for label in present {
            cx.write(RemoveLabel::new(repo.clone(), issue.number, label.clone())).await?;
        }
        Ok(())
    }
}
