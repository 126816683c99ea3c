//! The conflicts job: git merges the base, the model settles what git could not, and a true merge lands.

use std::sync::Arc;

use hubhand_git::{Oid, Store};
use hubhand_text::{code_span, one_line};

use super::Visit;
use super::course::Course;
use super::implement::Assignment;
use super::target::Target;
use crate::error::{Result, failed};
use crate::record::Delivery;
use crate::report::names;
use crate::{Mode, Record, prompts};

impl Target {
    /// Fails if `tree` would end a conflict that nobody has settled.
    pub(super) async fn check_settled(
        &self,
        store: &Store,
        tree: &Oid,
        record: &Record,
    ) -> Result<()> {
        let marked = self.unresolved(store, tree).await?;
        // A binary or deleted file has no markers, so only a finished agent can be said to have kept it.
        let unseen =
            |path: &&String| record.is_unfinished() && !record.files_changed.contains(path);
        let unseen: Vec<&String> = self.conflicts.iter().filter(unseen).collect();
        let reason = if !marked.is_empty() {
            format!("conflict markers remain in {}", names(&marked))
        } else if !unseen.is_empty() {
            format!("the run ended before it had settled {}", names(unseen))
        } else {
            return Ok(());
        };
        Err(failed(format!("Nothing was pushed, since {reason}.")))
    }

    /// The conflicted files that still hold markers in `tree`.
    pub(super) async fn unresolved(&self, store: &Store, tree: &Oid) -> Result<Vec<String>> {
        let Some(theirs) = self.merged.as_ref().filter(|_| !self.conflicts.is_empty()) else {
            return Ok(Vec::new());
        };
        let paths: Vec<&str> = self.conflicts.iter().map(String::as_str).collect();
        let (ours, base, result) = tokio::try_join!(
            store.read_files(&self.base, &paths),
            store.read_files(theirs, &paths),
            store.read_files(tree, &paths)
        )?;
        let labels = [format!("<<<<<<< {}", self.base), format!(">>>>>>> {theirs}")];
        // A heading's underline or a fixture may look like a marker, so only more of them than before count.
        let has_markers = |index: &usize| {
            let found = markers(&result[*index]);
            found.iter().any(|line| labels.iter().any(|label| line.starts_with(label.as_bytes())))
                || found.len() > markers(&ours[*index]).len() + markers(&base[*index]).len()
        };
        Ok((0..paths.len()).filter(has_markers).map(|index| paths[index].to_owned()).collect())
    }
}

fn markers(file: &Option<Vec<u8>>) -> Vec<&[u8]> {
    let is_marker = |line: &&[u8]| match line.split_at_checked(7) {
        Some((b"<<<<<<<" | b"=======" | b">>>>>>>", rest)) => {
            rest.first().is_none_or(u8::is_ascii_whitespace)
        }
        _ => false,
    };
    file.as_deref().unwrap_or_default().split(|byte| *byte == b'\n').filter(is_marker).collect()
}

impl Visit<'_> {
    pub(super) async fn resolve_conflicts(&mut self) -> Result<()> {
        let run = &self.desk.run;
        run.update(|record| record.mode = Mode::Agent);
        self.check_models()?;
        let (ground, mut course, guidance) = run.unless_cancelled(self.survey()).await?;
        let (store, (base_branch, base_tip)) = (ground.store(), course.target.base_branch.clone());
        let merge = store.merge(&course.target.base, &base_tip).await?;
        if merge.conflicts.is_empty() {
            let answer = format!(
                "This pull request merges into {} with no conflict, so nothing was changed.",
                code_span(&base_branch)
            );
            run.update(|record| record.summary = Some(answer));
            return Ok(());
        }
        if let Some(path) = merge.conflicts.iter().find(|path| course.forbids(run, path)) {
            return Err(failed(format!(
                "{} has a conflict, and hubhand may not change that file. Merge by hand.",
                code_span(path)
            )));
        }

        let target = &mut course.target;
        let paths: Vec<String> = merge.conflicts.iter().map(|path| one_line(path)).collect();
        target.situation = format!(
            "HEAD merges {base_branch} into the pull request. These files conflict: {}.",
            paths.join(", ")
        );
        let parents = [&target.base, &base_tip];
        target.start = store
            .new_commit(&merge.tree, &parents, "Merge, with its conflicts", &self.identity().await?)
            .await?;
        (target.merged, target.conflicts) = (Some(base_tip), merge.conflicts);

        let bench = Arc::new(run.unless_cancelled(self.bench((ground, course, guidance))).await?);
        let assignment =
            Assignment { instructions: prompts::RESOLVE_CONFLICTS, ..Assignment::default() };
        self.work_on(bench.clone(), Vec::new(), assignment).await?;
        self.confirm_merge(&bench.course).await
    }

    /// Fails if a merge that has just landed does not settle the matter, because the base has moved on.
    pub(super) async fn confirm_merge(&self, course: &Course) -> Result<()> {
        let (record, store, target) = (self.desk.run.record(), &course.store, &course.target);
        if target.merged.is_none() || record.delivery != Some(Delivery::Pushed) {
            return Ok(());
        }
        let (remote, base_branch) = (self.desk.remote().await?, &target.base_branch.0);
        let base = store.fetch_branch(&remote, base_branch).await?;
        let Some((head, base)) = store.fetch_branch(&remote, &target.branch).await?.zip(base)
        else {
            return Ok(());
        };
        store.merge_base(&remote, &base, &head).await?;
        if store.merge(&head, &base).await?.conflicts.is_empty() {
            return Ok(());
        }
        Err(failed(format!(
            "The merge is pushed, but {} has moved since and conflicts again. Ask once more.",
            code_span(base_branch)
        )))
    }
}
