//! A repository's labels, and those on an issue or pull request.

use super::common::{Done, same_name};
use crate::declare::{Update, object, reads, records, route, writes};
use crate::error::if_found;
use crate::{Client, Page, Paging, Repo, Result};

records! {
    /// A label.
    pub struct Label { node_id: String, name: String, color: String, description: Option<String> }
}

reads! {
    /// List a repository's labels.
    ListLabels(repo: Repo) -> Page<Label> {
        optional { paging: Paging = Paging::FIRST }
        needs: [Issues: Read],
        tool: "",
        read: |op, github| github.get(route![op.repo, "labels"]).list(op.paging).await,
    }
}

writes! {
    /// Add labels to an issue or PR.
    AddLabels(repo: Repo, issue_number: u64, labels: Vec<String>) -> Vec<Label> {
        needs: [Issues: Write],
        tool: "",
        effect: Adds,
        send: |op, github| {
            let route = route![op.repo, "issues", op.issue_number, "labels"];
            match op.labels.is_empty() {
                // GitHub takes an empty list to mean "remove them all".
                true => github.get(route).all().await,
                false => github.post(route).body(object!(op => labels)).fetch().await,
            }
        },
        recovery: Repeat,
    }

    /// Take a label off an issue or PR.
    RemoveLabel(repo: Repo, issue_number: u64, label: String) -> Done {
        needs: [Issues: Write],
        tool: "",
        effect: Replaces,
        send: |op, github| {
            let route = route![op.repo, "issues", op.issue_number, "labels", op.label];
            github.delete(route).done().await.map(|()| op.removed())
        },
        recovery: Find |op, github| {
            let route = route![op.repo, "issues", op.issue_number, "labels"];
            let labels: Vec<Label> = github.get(route).all().await?;
            Ok((!labels.iter().any(|label| same_name(&label.name, &op.label))).then(|| op.removed()))
        },
    }

    /// Create a label.
    CreateLabel(
        repo: Repo,
        name: String,
        /// Hex.
        color: String,
    ) -> Label {
        optional { description: Option<String> }
        needs: [Issues: Write],
        tool: "",
        effect: Adds,
        send: |op, github| {
            let body = object!(op => name, description; "color": hex(&op.color));
            github.post(route![op.repo, "labels"]).body(body).fetch().await
        },
        recovery: Find |op, github| label_as_asked(github, &op.repo, &op.name, Some(&op.color)).await,
    }

    /// Rename or change a label.
    UpdateLabel(repo: Repo, name: String) -> Label {
        optional {
            new_name: Option<String>,
            /// Hex.
            color: Option<String>,
            description: Update<String>,
        }
        needs: [Issues: Write],
        tool: "",
        effect: Replaces,
        send: |op, github| {
            let body = object!(op => new_name;
                "color": op.color.as_deref().map(hex), "description": op.new_description());
            github.patch(route![op.repo, "labels", op.name]).body(body).fetch().await
        },
        recovery: Find |op, github| {
            let name = op.new_name.as_ref().unwrap_or(&op.name);
            let label = label_as_asked(github, &op.repo, name, op.color.as_ref()).await?;
            let described = |label: &Label| {
                let has = label.description.as_deref().unwrap_or_default();
                op.new_description().is_none_or(|wanted| wanted == has)
            };
            Ok(label.filter(described))
        },
    }

    /// Delete a label from the repository and all its issues.
    DeleteLabel(repo: Repo, name: String) -> Done {
        needs: [Issues: Write],
        tool: "",
        effect: Replaces,
        send: |op, github| {
            let delete = github.delete(route![op.repo, "labels", op.name]);
            delete.confirm(object!(op => name; "deleted": true)).await
        },
        recovery: Find |op, github| {
            let get = github.get(route![op.repo, "labels", op.name]);
            get.gone(object!(op => name; "deleted": true)).await
        },
    }
}

impl RemoveLabel {
    fn removed(&self) -> Done {
        Done(object!("removed": true, "label": self.label, "issueNumber": self.issue_number))
    }
}

impl UpdateLabel {
    /// GitHub takes no null here, and clears the description when it is empty.
    fn new_description(&self) -> Option<&str> {
        match &self.description {
            Update::Keep => None,
            Update::Clear => Some(""),
            Update::Set(text) => Some(text),
        }
    }
}

fn hex(color: &str) -> &str {
    color.trim().trim_start_matches('#')
}

async fn label_as_asked(
    github: &Client,
    repo: &Repo,
    name: &str,
    color: Option<&String>,
) -> Result<Option<Label>> {
    let label = if_found(github.get(route![*repo, "labels", name.to_owned()]).fetch().await)?;
    let colored = |label: &Label| color.is_none_or(|color| same_name(hex(color), &label.color));
    Ok(label.filter(|label: &Label| label.name == name && colored(label)))
}
