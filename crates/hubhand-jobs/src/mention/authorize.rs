//! Who may start a run, and whose code it may run. A failed lookup refuses.

use hubhand_github::event::Account;
use hubhand_github::ops::{GetCollaboratorPermission, GetUser, Thread};
use hubhand_github::{Error, Login};
use hubhand_text::code_span;

use super::Desk;
use super::route::Request;
use crate::Role;
use crate::error::Result;

/// The least of a commit id that names it in a request.
const SHORTEST_NAMED_COMMIT: usize = 12;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Permitted,
    ListedBot,
    Refused(String),
}

pub(super) fn is_bot(account: &Account) -> bool {
    account.kind.as_deref() == Some("Bot") || Login::new(&account.login).is_bot()
}

impl Desk {
    /// Why a bot may not start a run. This takes no request.
    pub(super) fn unlisted_bot(&self, account: &Account) -> Option<String> {
        let listed = self
            .run
            .settings
            .allowed_bots
            .iter()
            .any(|name| Login::new(name) == Login::new(&account.login));
        let name = code_span(&account.login);
        (is_bot(account) && !listed)
            .then(|| format!("{name} is a bot. Add it to `allowed_bots` to let it start runs."))
    }

    /// Checks the actor, and whoever is behind the run that the event descends from.
    pub(super) async fn authorize(&self, actor: &Account) -> Result<Standing> {
        if let Some(upstream) = &self.event.workflow_run {
            if !self.event.is_here(upstream.head_repository.as_ref()) {
                return Ok(Standing::Refused(
                    "The run that this event comes from was started by a fork's code.".to_owned(),
                ));
            }
            let starter = upstream.actor.clone().unwrap_or_default();
            if let refused @ Standing::Refused(_) = self.standing(&starter).await? {
                return Ok(refused);
            }
        }
        self.standing(actor).await
    }

    /// The account's type is settled first, so that a person named like a listed bot gains nothing.
    pub(super) async fn standing(&self, account: &Account) -> Result<Standing> {
        if is_bot(account) {
            return Ok(self.unlisted_bot(account).map_or(Standing::ListedBot, Standing::Refused));
        }
        let name = code_span(&account.login);
        let kind = async {
            match &account.kind {
                Some(kind) => Ok(kind.clone()),
                None => self.read(GetUser::new(account.login.clone())).await.map(|user| user.kind),
            }
        };
        let role = match tokio::try_join!(
            kind,
            self.read(GetCollaboratorPermission::new(self.repo(), account.login.clone()))
        ) {
            Ok((kind, _)) if kind != "User" => {
                return Ok(Standing::Refused(format!("{name} is not a person's account.")));
            }
            // A custom role has a name of its own, and `permission` tells what it is built on.
            Ok((_, found)) => {
                Role::named(&found.role_name).or_else(|| Role::named(&found.permission))
            }
            Err(Error::NotFound { .. }) => None,
            Err(
                error @ (Error::TokenRequired { .. }
                | Error::Unauthorized { .. }
                | Error::Config { .. }),
            ) => return Err(error.into()),
            Err(error) => {
                return Ok(Standing::Refused(format!(
                    "The role of {name} could not be looked up. {error}"
                )));
            }
        };
        let least =
            self.run.settings.allowed_permissions.iter().min().copied().unwrap_or(Role::Admin);
        Ok(if role >= Some(least) {
            Standing::Permitted
        } else {
            Standing::Refused(format!(
                "{name} needs the `{}` role in this repository to start a run. A maintainer can ask instead.",
                least.name()
            ))
        })
    }

    /// Why the code of a fork's pull request may not run. An approval covers one commit.
    pub(super) async fn fork_objection(
        &self,
        request: &Request,
        thread: &Thread,
    ) -> Option<String> {
        let pull = thread.pull.as_ref().filter(|pull| pull.cross_repository && !pull.merged)?;
        let Some(name) = &self.run.settings.fork_allow_label else {
            return Some("This pull request comes from a fork, and its code would run. Set `fork_allow_label` to allow that one commit at a time.".to_owned());
        };
        let shown = code_span(name);
        let Some(label) =
            thread.labels.iter().find(|label| label.name.to_lowercase() == name.to_lowercase())
        else {
            return Some(format!(
                "This pull request comes from a fork. Read its code, add the label {shown}, and ask again."
            ));
        };
        let labeller = Account {
            login: label.added_by.as_ref().map(ToString::to_string).unwrap_or_default(),
            kind: Some("User".to_owned()),
        };
        if labeller.login.is_empty()
            || self.standing(&labeller).await.ok() != Some(Standing::Permitted)
        {
            return Some(format!(
                "The label {shown} counts only when a person who may start runs has added it."
            ));
        }
        // Commit dates prove nothing, so only the server's times and ids count.
        let unchanged =
            pull.head_pushed_at.zip(label.added_at).is_some_and(|(pushed, added)| pushed < added);
        let just_labelled = self.event.action == "labeled"
            && self.event.label.as_ref().is_some_and(|added| added.name == label.name)
            && self
                .event
                .subject()
                .and_then(|subject| subject.head.as_ref())
                .is_some_and(|head| head.sha == pull.head_sha);
        let mut words = request.instruction.split(|c: char| !c.is_ascii_alphanumeric());
        let named = words.any(|word| {
            word.len() >= SHORTEST_NAMED_COMMIT && pull.head_sha.starts_with(&word.to_lowercase())
        });
        (!unchanged && !just_labelled && !named).then(|| {
            format!(
                "The fork was pushed to after {shown} was added. Read commit {}, then add the label again, or name that commit in your request.",
                pull.head_sha
            )
        })
    }
}
