//! What issues are sorted by: labels, milestones, types, fields and discussion categories.

use serde_json::Value;

use super::{EventKind, Id, Kind, Table, World};
use crate::github::wire::{Outcome, Refusal};

/// A label of a repository.
#[derive(Clone, Debug)]
pub struct Label {
    pub(crate) id: Id,
    pub(crate) repo: Id,
    /// Its name, which is compared without regard to case.
    pub name: String,
    /// Six hexadecimal digits.
    pub color: String,
    /// What it is for.
    pub description: Option<String>,
}

pub struct Milestone {
    pub id: Id,
    pub repo: Id,
    pub number: u64,
    pub title: String,
    pub open: bool,
}

/// A discussion category, an issue type or a team.
pub struct Named {
    pub id: Id,
    pub repo: Id,
    pub name: String,
}

/// A custom field of issues.
pub struct Field {
    pub id: Id,
    pub repo: Id,
    pub name: String,
    /// `text`, `number`, `date`, `single_select` or `multi_select`.
    pub data_type: String,
    pub options: Vec<(Id, String)>,
}

impl Named {
    pub fn slug(&self) -> String {
        self.name.to_lowercase().replace([' ', '&'], "-")
    }
}

impl Table<Named> {
    pub fn of(&self, repo: Id) -> impl Iterator<Item = &Named> {
        self.values().filter(move |named| named.repo == repo)
    }

    pub fn named(&self, repo: Id, name: &str) -> Option<&Named> {
        self.of(repo).find(|named| named.name.eq_ignore_ascii_case(name))
    }
}

impl World {
    pub(super) fn add_default_planning(&mut self, repo: Id) {
        for name in ["bug", "documentation", "duplicate", "enhancement", "question"] {
            self.ensure_label(repo, name);
        }
        for name in ["Announcements", "General", "Ideas", "Q&A"] {
            let category = self.name(repo, name);
            self.categories.insert(category.id, category);
        }
        for name in ["Task", "Bug", "Feature"] {
            let issue_type = self.name(repo, name);
            self.issue_types.insert(issue_type.id, issue_type);
        }
    }

    pub fn name(&mut self, repo: Id, name: &str) -> Named {
        Named { id: self.next_id(), repo, name: name.into() }
    }

    pub fn labels_of(&self, repo: Id) -> impl Iterator<Item = &Label> {
        self.labels.values().filter(move |label| label.repo == repo)
    }

    pub fn label(&self, repo: Id, name: &str) -> Option<&Label> {
        self.labels_of(repo).find(|label| label.name.eq_ignore_ascii_case(name))
    }

    pub fn ensure_label(&mut self, repo: Id, name: &str) -> Id {
        if let Some(label) = self.label(repo, name) {
            return label.id;
        }
        let id = self.next_id();
        self.labels.insert(
            id,
            Label { id, repo, name: name.into(), color: "ededed".into(), description: None },
        );
        id
    }

    /// Adds labels. As on GitHub, one that the repository lacks is made.
    pub fn add_labels(&mut self, issue: Id, actor: &str, names: &[String]) -> Outcome<()> {
        if names.iter().any(|name| !(1..=50).contains(&name.trim().chars().count())) {
            return Err(Refusal::invalid("Label", "name", "invalid"));
        }
        for name in names {
            if !self.issues[issue].has_label(name) {
                let label = self.ensure_label(self.issues[issue].repo, name);
                let name = self.labels[label].name.clone();
                self.issues[issue].labels.push(name.clone());
                self.record(issue, actor, EventKind::Labeled(name));
            }
        }
        Ok(())
    }

    pub fn remove_label(&mut self, issue: Id, actor: &str, name: &str) -> Outcome<()> {
        let labels = &mut self.issues[issue].labels;
        let at = labels.iter().position(|label| label.eq_ignore_ascii_case(name));
        let name = labels.remove(at.ok_or_else(|| Refusal::new(404, "Label does not exist"))?);
        self.record(issue, actor, EventKind::Unlabeled(name));
        Ok(())
    }

    pub fn replace_labels(&mut self, issue: Id, actor: &str, names: &[String]) -> Outcome<()> {
        for old in self.issues[issue].labels.clone() {
            if !names.iter().any(|name| name.eq_ignore_ascii_case(&old)) {
                self.remove_label(issue, actor, &old)?;
            }
        }
        self.add_labels(issue, actor, names)
    }

    pub fn milestone(&self, repo: Id, number: u64) -> Option<&Milestone> {
        self.milestones
            .values()
            .find(|milestone| milestone.repo == repo && milestone.number == number)
    }

    pub fn add_milestone(&mut self, repo: Id, title: &str) -> Outcome<Id> {
        let others: Vec<_> =
            self.milestones.values().filter(|milestone| milestone.repo == repo).collect();
        if others.iter().any(|other| other.title == title) {
            return Err(Refusal::invalid("Milestone", "title", "already_exists"));
        }
        let (number, id) = (others.len() as u64 + 1, self.next_id());
        self.milestones.insert(id, Milestone { id, repo, number, title: title.into(), open: true });
        Ok(id)
    }

    /// The name of the field, if `value` suits it. Choices are given by name.
    pub fn check_field(&self, repo: Id, field: Option<Id>, value: &Value) -> Outcome<String> {
        let field = field.and_then(|id| self.fields.get(&id)).filter(|field| field.repo == repo);
        let field =
            field.ok_or_else(|| Refusal::invalid("IssueFieldValue", "field_id", "invalid"))?;
        let is_option = |value: &Value| field.options.iter().any(|(_, name)| value == name);
        let suits = match field.data_type.as_str() {
            "number" => value.is_number(),
            "date" => value.as_str().is_some_and(|text| text.parse::<jiff::civil::Date>().is_ok()),
            "single_select" => is_option(value),
            "multi_select" => value.as_array().is_some_and(|values| values.iter().all(is_option)),
            _ => value.is_string(),
        };
        if suits {
            Ok(field.name.clone())
        } else {
            Err(Refusal::invalid("IssueFieldValue", "value", "invalid"))
        }
    }

    pub fn open_discussion(
        &mut self,
        category: Id,
        author: &str,
        title: &str,
        body: &str,
    ) -> Outcome<Id> {
        let Named { repo, name, .. } = &self.categories[category];
        let (repo, name) = (*repo, name.clone());
        if !self.repos[repo].settings.has_discussions {
            return Err(Refusal::new(422, "Discussions are disabled for this repository."));
        }
        if body.trim().is_empty() {
            return Err(Refusal::new(422, "Body can't be blank"));
        }
        let id = self.open(repo, Kind::Discussion, author, title, body)?;
        self.issues[id].category = Some(name);
        Ok(id)
    }
}
