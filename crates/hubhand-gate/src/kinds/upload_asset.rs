//! `upload-asset`: keeps a file on a branch of its own, so that bodies can link to it.

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hubhand_git::{Error, FileChange, Mode, PushMode, Refusal, Store, is_valid_branch_name};
use hubhand_github::Scope;
use sha2::{Digest, Sha256};

use super::{Carries, Info, Kind};
use crate::code::{branch_name, committer, in_url};
use crate::context::{Context, HOLDS_SECRET, Stop, require};
use crate::declare::{Count, Word, declare};
use crate::tool::Schema;
use crate::{Gate, WriteError};

/// How often another run may push to the branch first.
const ATTEMPTS: usize = 3;

declare! {
    pub(crate) struct UploadAsset {
        /// The branch, which starts with no history. `assets/` and the workflow's id, when left out.
        branch: Option<String>,
        /// The largest file, in KB.
        max_size: Count<1, 102_400> = 10_240,
        /// The endings that a file may have.
        allowed_exts: Vec<String> = [".png", ".jpg", ".jpeg"],
    }
}

declare! {
    pub(crate) struct Item {
        path: Word<4096>,
    }
}

#[async_trait]
impl Kind for UploadAsset {
    const INFO: Info = Info {
        carries: Carries::File,
        ..Info::new("upload_asset", 10, "Publish a file, and get a URL to link to.")
    };
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Contents]
    }

    fn validate(&self) -> Result<(), String> {
        match self.branch.as_ref().filter(|branch| !is_valid_branch_name(branch)) {
            Some(branch) => Err(format!("has a `branch` that git does not accept: `{branch}`")),
            None => Ok(()),
        }
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        schema.describe("path", &format!("Ending in {}", self.allowed_exts.join(", ")));
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let run = &cx.gate.run;
        let ending = item
            .path
            .rsplit_once('.')
            .map_or(String::new(), |(_, ending)| ending.to_ascii_lowercase());
        require!(
            self.allowed_exts
                .iter()
                .any(|allowed| allowed.trim_start_matches('.').eq_ignore_ascii_case(&ending)),
            "`allowed-exts` allows only {}",
            self.allowed_exts.join(", ")
        );
        let Some(Ok(content)) =
            cx.item.content_base64.as_ref().map(|content| BASE64_STANDARD.decode(content))
        else {
            return Err(Stop::Refused("the file's contents did not come with the item".into()));
        };
        let most = self.max_size.get();
        require!(
            content.len() <= most * 1024,
            "the file has {} KB, and `max-size` is {most}",
            content.len().div_ceil(1024)
        );
        require!(!cx.executor.is_secret_in(&content), "{HOLDS_SECRET}, in the file");

        // Named by its contents, so the address is known before the upload and a second upload changes nothing.
        let name = format!("{}.{ending}", crate::gate::hex(&Sha256::digest(&content)));
        let branch = self
            .branch
            .clone()
            .unwrap_or_else(|| branch_name(&format!("assets/{}", run.workflow_id)));
        let url = format!(
            "{}/blob/{}/{name}?raw=true",
            cx.executor.client().endpoints().web(&run.repo),
            in_url(&branch)
        );
        if cx.rehearsal {
            cx.note(format!("Its URL will be {url}"));
        }
        cx.receipt.url = Some(url);
        cx.hold()?;

        let store = Store::new()?;
        let file = [FileChange::setting(&name, Mode::File, store.write_blob(content).await?)];
        let mut attempt = 1;
        loop {
            let tip = store.fetch_branch(&cx.executor.remote(&run.repo).await?, &branch).await?;
            let before = if let Some(tip) = &tip {
                store.commit(tip).await?.tree
            } else {
                store.empty_tree().await?
            };
            let tree = store.tree_with(&before, &file).await?;
            if tree == before {
                return Ok(());
            }
            let commit = store
                .new_commit(&tree, &Vec::from_iter(&tip), &format!("Add {name}"), &committer())
                .await?;
            match cx.executor.push(&store, &run.repo, &commit, &branch, PushMode::FastForward).await
            {
                Err(WriteError::Git(Error::Refused { reason: Refusal::BranchMoved, .. }))
                    if attempt < ATTEMPTS =>
                {
                    attempt += 1
                }
                result => return Ok(result?),
            }
        }
    }
}
