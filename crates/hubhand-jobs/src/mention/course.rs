//! Where a mention's work will land, and the gate's policy for it.

use hubhand_gate::approval::PROTECTED_PATHS;
use hubhand_gate::{Gate, Landing, PathSet, Policy, Trigger};
use hubhand_git::Store;
use secrecy::ExposeSecret;
use serde_json::json;

use super::Visit;
use super::ground::Ground;
use super::target::Target;
use crate::error::{Result, misconfigured};

/// The output kind that lands work on this target.
pub(super) fn kind(target: &Target) -> &'static str {
    if target.pull.is_some() { "push_to_pull_request_branch" } else { "create_pull_request" }
}

/// Where work will land, and under which rules.
pub(crate) struct Course {
    pub target: Target,
    pub store: Store,
    pub protected: PathSet,
    /// Whether a person has approved this very change.
    pub approved: bool,
    /// Whether commits go through the API, which signs them.
    signed: bool,
    default_branch: String,
}

impl Visit<'_> {
    /// Settles where work will land. It fails if none could.
    pub(crate) async fn course(&self, ground: &Ground) -> Result<Course> {
        let target = self.target(ground).await?;
        let signed = self.check_landing(ground, &target).await?;
        let patterns = self.desk.run.settings.protected_paths.patterns().iter().cloned();
        let protected = PathSet::new(patterns.chain(PROTECTED_PATHS.map(str::to_owned)))
            .map_err(misconfigured)?;
        let (store, default_branch) = (ground.store().clone(), ground.default_branch.clone());
        Ok(Course { target, store, protected, approved: false, signed, default_branch })
    }

    /// The gate with the built-in policy of a mention. With `doubtful`, the work waits for a person in any case.
    pub(super) fn gate(&self, course: &Course, doubtful: bool) -> Result<Gate> {
        let (desk, target) = (self.desk, &course.target);
        let (settings, record) = (&desk.run.settings, desk.run.record());
        let mut options = json!({
            "signed-commits": course.signed,
            "protected-files": "allowed",
            "allow-workflows": true,
            "if-no-changes": "ignore",
            "max-patch-size": 10240,
            "max-patch-files": 3000,
        });
        let mut landing = Landing {
            protected_paths: course.protected.clone(),
            store: Some(course.store.clone()),
            start: Some(target.base.clone()),
            // On hubhand's own pull request, merging is the approval.
            disable_auto_merge: settings.require_push_approval && !course.approved,
            ..Landing::default()
        };
        match &target.pull {
            Some(pull) => {
                let awaits_approval = if pull.own {
                    doubtful && !pull.draft
                } else {
                    doubtful || settings.require_push_approval
                };
                landing.propose_only = pull.fork || (awaits_approval && !course.approved);
                landing.side_branch = Some(pull.side_branch.clone());
                options["fallback-as-pull-request"] = false.into();
                options["check-branch-protection"] = false.into();
            }
            None => {
                landing.branch = Some(target.branch.clone());
                landing.side_branch = self.thread.map(|thread| self.proposed_branch(thread.number));
                (landing.before, landing.after) = (
                    desk.report.above_description(&record),
                    desk.report.below_description(&record),
                );
                options["base-branch"] = target.base_branch.0.clone().into();
                options["draft"] =
                    (doubtful || record.unverified.is_some() || settings.require_push_approval)
                        .into();
                options["fallback-as-issue"] = false.into();
                options["allowed-labels"] = json!([]);
            }
        }
        let policy = self
            .policy()
            .and_then(|policy| policy.with(&kind(target).replace('_', "-"), options))
            .map_err(misconfigured)?;
        let gate = Gate::new(&policy, self.gate_run(&course.default_branch), desk.executor.clone())
            .map_err(misconfigured)?;
        let trigger = settings
            .ci_trigger_token
            .iter()
            .map(|token| ("GH_AW_CI_TRIGGER_TOKEN".to_owned(), token.expose_secret().to_owned()));
        Ok(gate.with_landing(landing).with_credentials(&policy, &trigger.collect()))
    }

    /// What the policies of all built-in jobs share.
    pub(crate) fn policy(&self) -> Result<Policy, hubhand_gate::PolicyError> {
        let hosts = &self.desk.run.settings.allowed_link_hosts;
        Policy::default()
            .with("footer", false.into())?
            .with("mentions", false.into())?
            .with("allowed-domains", json!(hosts))
    }

    pub(crate) fn gate_run(&self, default_branch: &str) -> hubhand_gate::Run {
        let desk = self.desk;
        // One run may answer several requests, whose items must not pass for each other's.
        let id = format!("{}-{}", desk.workflow.run_id, self.request.key().unwrap_or_default());
        hubhand_gate::Run {
            url: desk.report.run_url.clone(),
            trigger: self.thread.map(|thread| {
                if thread.pull.is_some() {
                    Trigger::PullRequest(thread.number)
                } else {
                    Trigger::Issue(thread.number)
                }
            }),
            trigger_phrases: vec![desk.run.settings.trigger_phrase.clone()],
            default_branch: Some(default_branch.to_owned()),
            ..hubhand_gate::Run::new(desk.repo(), id, "hubhand")
        }
    }
}
