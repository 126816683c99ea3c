//! Keeps the program's own parts of a pull request's description true after a later push.

use hubhand_git::Oid;
use hubhand_github::ops::{GetPullRequest, UpdatePullRequest};

use super::Visit;
use super::course::Course;
use crate::error::Result;
use crate::{Record, capture};

impl Visit<'_> {
    /// Rewrites the notice and the record in pull request `number`, and leaves every other word as it is.
    pub(super) async fn refresh_description(
        &self,
        course: &Course,
        number: u64,
        tree: &Oid,
        record: Record,
    ) {
        if let Err(error) = self.rewrite_description(course, number, tree, record).await {
            self.desk.run.note(format!(
                "The pull request's description still tells of an earlier commit. {error}"
            ));
        }
    }

    async fn rewrite_description(
        &self,
        course: &Course,
        number: u64,
        tree: &Oid,
        record: Record,
    ) -> Result<()> {
        let (desk, target) = (self.desk, &course.target);
        let whole = capture::changed_files(
            &course.store,
            target.merged.as_ref().unwrap_or(&target.fork_point),
            tree,
        );
        let (files, pull) = tokio::try_join!(whole, async {
            Ok(desk.read(GetPullRequest::new(desk.repo(), number)).await?)
        })?;
        let record = Record { files, ..record };
        if let Some(body) = desk.report.refreshed_description(&pull.body, &record) {
            desk.executor
                .write(UpdatePullRequest {
                    body: Some(body),
                    ..UpdatePullRequest::new(desk.repo(), number)
                })
                .await?;
        }
        Ok(())
    }
}
