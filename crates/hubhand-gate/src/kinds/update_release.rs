//! `update-release`: changes a release's notes.

use async_trait::async_trait;
use hubhand_github::Scope;
use hubhand_github::ops::{self, GetRelease};

use super::shared::{RepoField, Repos};
use super::{Info, Kind};
use crate::context::{Context, Stop, require};
use crate::declare::{Body, Word, declare};
use crate::revise::Operation;

declare! {
    pub(crate) struct UpdateRelease {
        /// Replaces the global `footer`.
        footer: Option<bool>,
        repos: Repos,
    }
}

declare! {
    pub(crate) struct Item {
        body: Body<20>,
        operation: Operation,
        /// Else the triggering release
        tag: Option<Word<256>>,
        repo: RepoField,
    }
}

#[async_trait]
impl Kind for UpdateRelease {
    const INFO: Info =
        Info { ceiling: Some(10), ..Info::new("update_release", 1, "Change a release's notes.") };
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Contents]
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let repo = self.repos.pick(cx, item.repo.as_deref())?;
        let tag = item.tag.map(|tag| tag.0).or_else(|| cx.gate.run.release_tag.clone());
        require!(tag.is_some(), "no release started the run, so it must give a `tag`");
        let release = cx.read(GetRelease { tag, ..GetRelease::new(repo.clone()) }).await?;
        let body =
            Some(cx.revise(&repo, &release.body, &item.body, item.operation, self.footer)?);
        cx.receipt.url = Some(release.url);
        cx.write(ops::UpdateRelease { body, ..ops::UpdateRelease::new(repo, release.id) })
            .await
            .map(drop)
    }
}
