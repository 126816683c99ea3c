//! Everything but code and threads: planning, CI, releases, alerts, gists and notifications.

use serde_json::Value;

use super::{MAINTAINER, Repo, must};
use crate::github::GitHub;
use crate::github::world::{
    Alert, Dispatch, Field, Gist, Id, Job, Label, Notification, Release, Run, Status,
};

impl GitHub {
    /// All gists, oldest first.
    pub fn gists(&self) -> Vec<Gist> {
        self.world().gists.values().cloned().collect()
    }

    /// All notifications, oldest first.
    pub fn notifications(&self) -> Vec<Notification> {
        self.world().notifications.values().cloned().collect()
    }
}

impl Repo {
    /// Defines a label, beside `bug`, `documentation`, `duplicate`, `enhancement` and `question`.
    pub fn add_label(&self, name: &str) {
        self.world().ensure_label(self.id, name);
    }

    /// The labels that it defines.
    pub fn labels(&self) -> Vec<Label> {
        self.world().labels_of(self.id).cloned().collect()
    }

    /// Opens a milestone and gives its number.
    pub fn add_milestone(&self, title: &str) -> u64 {
        let mut world = self.world();
        let id = must(world.add_milestone(self.id, title));
        world.milestones[id].number
    }

    /// Defines a team that can be asked for reviews.
    pub fn add_team(&self, slug: &str) {
        let mut world = self.world();
        let team = world.name(self.id, slug);
        world.teams.insert(team.id, team);
    }

    /// Puts a person in a team that is defined.
    pub fn add_team_member(&self, slug: &str, login: &str) {
        let mut world = self.world();
        let team = world.teams.named(self.id, slug).expect("the team is defined").id;
        world.sign_up(login);
        world.memberships.push((team, login.into()));
    }

    /// Defines a discussion category and gives its node id.
    pub fn add_category(&self, name: &str) -> String {
        let mut world = self.world();
        let category = world.name(self.id, name);
        let id = category.id;
        world.categories.insert(id, category);
        crate::github::json::node_id("DIC", id)
    }

    /// Defines an issue field of type `text`, `number`, `date`, `single_select` or `multi_select`.
    /// The issue types `Task`, `Bug` and `Feature` exist from the start.
    pub fn add_issue_field(&self, name: &str, data_type: &str, options: &[&str]) {
        let mut world = self.world();
        let (id, options) = (
            world.next_id(),
            options.iter().map(|&option| (world.next_id(), option.into())).collect(),
        );
        world.fields.insert(
            id,
            Field { id, repo: self.id, name: name.into(), data_type: data_type.into(), options },
        );
    }

    /// Records a run of a workflow file such as `ci.yml` on the tip of a branch, or of
    /// `login:branch` in a fork. Its jobs are also that commit's check runs.
    pub fn add_run(&self, workflow: &str, branch: &str, jobs: &[Job]) -> Run {
        let mut world = self.world();
        let id = world
            .add_run(self.id, workflow, "pull_request", MAINTAINER, branch, jobs)
            .expect("the branch exists");
        world.runs[id].clone()
    }

    /// Sets any field of a run, such as `actor`, `event` or `conclusion`.
    pub fn alter_run(&self, id: Id, change: impl FnOnce(&mut Run)) {
        let mut world = self.world();
        change(&mut world.runs[id]);
        let actor = world.runs[id].actor.clone();
        world.sign_up(&actor);
    }

    /// All runs, oldest first.
    pub fn runs(&self) -> Vec<Run> {
        self.world().runs.values().filter(|run| run.repo == self.id).cloned().collect()
    }

    /// The workflow dispatches that were accepted.
    pub fn dispatches(&self) -> Vec<Dispatch> {
        self.world().repos[self.id].dispatches.clone()
    }

    /// Sets a status on the commit at a revision.
    pub fn add_status(&self, revision: &str, context: &str, state: &str) {
        let sha = self.git(&["rev-parse", "--verify", revision]);
        self.world().add_status(self.id, &sha, MAINTAINER, context, state);
    }

    /// All statuses, oldest first.
    pub fn statuses(&self) -> Vec<Status> {
        self.world().statuses.values().filter(|status| status.repo == self.id).cloned().collect()
    }

    /// Publishes a release, and tags the default branch if the tag is new.
    pub fn add_release(&self, tag: &str, body: &str) -> Id {
        let mut world = self.world();
        let release = Release {
            name: Some(tag.into()),
            body: body.into(),
            ..world.new_release(self.id, MAINTAINER, tag)
        };
        must(world.save_release(release))
    }

    /// Sets any field of a release, such as `draft` or `assets`.
    pub fn alter_release(&self, id: Id, change: impl FnOnce(&mut Release)) {
        change(&mut self.world().releases[id]);
    }

    /// All releases, newest first.
    pub fn releases(&self) -> Vec<Release> {
        self.world().releases_of(self.id).cloned().collect()
    }

    /// Opens a security alert.
    pub fn add_alert(&self, alert: Alert) {
        self.world().repos[self.id].alerts.push(alert);
    }

    /// The SARIF documents that were uploaded, unpacked.
    pub fn sarif_uploads(&self) -> Vec<Value> {
        self.world().repos[self.id].sarif_uploads.clone()
    }

    /// Notifies a person of a thread, for a reason such as `mention`, and gives the notification's id.
    pub fn notify(&self, login: &str, number: u64, reason: &str) -> Id {
        let (issue, mut world) = (self.id_of(number), self.world());
        let id = world.next_id();
        world.notifications.insert(
            id,
            Notification { id, login: login.into(), reason: reason.into(), unread: true, issue },
        );
        id
    }
}
