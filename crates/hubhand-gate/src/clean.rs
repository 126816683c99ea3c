//! Cleans an item's text under the policy's rules for mentions, references and links.

use hubhand_github::ops::{ListCollaborators, ListTeamMembers};
use hubhand_github::{Login, Paging};
use hubhand_text::{Mentions, References, Sanitizer, Urls, code_block};
use serde_json::Value;

use crate::Gate;
use crate::context::Context;
use crate::declare::{Role, Values};
use crate::gate::Checked;
use crate::policy::global::{self, Switch};

impl Gate {
    /// The policy's rules for text that goes to this repository, with nobody to be mentioned.
    pub fn sanitizer(&self) -> Sanitizer {
        let (global, here) = (&self.global, self.run.repo.to_string());
        let mut sanitizer = Sanitizer {
            secrets: self.executor.secrets().clone(),
            urls: if global.urls == global::Urls::AllowedOnly {
                Urls::AllowedOnly
            } else {
                Urls::AllowedOrCodeRegion
            },
            references: global.allowed_github_references.as_ref().map(|allowed| {
                let named = |pattern: &String| {
                    if pattern == "repo" { here.clone() } else { pattern.clone() }
                };
                References {
                    allowed: allowed.patterns.iter().map(named).collect(),
                    current: here.clone(),
                }
            }),
            max_closing_keywords: global.max_bot_mentions.get(),
            triggers: self.run.trigger_phrases.clone(),
            ..Sanitizer::default()
        };
        sanitizer.allowed_domains.push(self.executor.client().endpoints().host().into());
        sanitizer.allowed_domains.extend(global.allowed_domains.iter().cloned());
        sanitizer
    }
}

impl Context<'_> {
    /// The item's fields, with its titles and Markdown made safe to post.
    pub async fn cleaned(&self, item: &Checked<'_>) -> Values {
        let mut fields = item.fields.clone();
        let mut sanitizer = self.gate.sanitizer();
        let destination =
            fields.get("repo").or(item.kind.options.get("target-repo")).and_then(Value::as_str);
        if let (Some(references), Some(destination)) = (&mut sanitizer.references, destination) {
            references.current = destination.into();
        }
        item.kind.rules.tune(self.gate, &mut sanitizer);

        for entry in
            item.entries.iter().filter(|entry| matches!(entry.role, Role::Prose | Role::Title))
        {
            let Some(Value::String(text)) = fields.get_mut(entry.name) else { continue };
            if text.contains('@') {
                sanitizer.mentions = self.mentions().await;
            }
            *text = if entry.role == Role::Title {
                sanitizer.title(text)
            } else {
                sanitizer.clean(text)
            };
            if let Some(data) = item.data.as_ref().filter(|_| entry.name == "body") {
                *text +=
                    &format!("\n\n{}", sanitizer.clean(&code_block("json", &format!("{data:#}"))));
            }
        }
        fields
    }

    async fn mentions(&self) -> Mentions {
        let rules = match &self.gate.global.mentions {
            Switch::Set(true) => return Mentions::All,
            Switch::Set(false) => return Mentions::None,
            Switch::With(rules) => rules,
        };
        let mut names = self.gate.mentionable.get_or_init(|| self.look_up(rules)).await.clone();
        names.extend(self.gate.run.people.iter().filter(|_| rules.allow_context).cloned());
        names.extend(rules.allowed.iter().map(|name| name.trim_start_matches('@').to_owned()));
        Mentions::Only { names, max: rules.max.get() }
    }

    /// A lookup that fails allows nobody.
    async fn look_up(&self, rules: &global::Mentions) -> Vec<String> {
        let repo = &self.gate.run.repo;
        let mut pages = Vec::new();
        if rules.allowed_collaborators {
            let list = ListCollaborators::new(repo.clone());
            pages.extend(self.read(ListCollaborators { paging: Paging::ALL, ..list }).await);
        }
        for team in &rules.allowed_teams {
            let team = team.trim_start_matches('@');
            let (org, slug) = team.split_once('/').unwrap_or((repo.owner(), team));
            let list = ListTeamMembers::new(org.into(), slug.into());
            pages.extend(self.read(ListTeamMembers { paging: Paging::ALL, ..list }).await);
        }
        let logins: Vec<Login> =
            pages.into_iter().flat_map(|page| page.items).map(|user| user.login).collect();
        logins.iter().filter(|login| !login.is_bot()).map(Login::to_string).collect()
    }
}
