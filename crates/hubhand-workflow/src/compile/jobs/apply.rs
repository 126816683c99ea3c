//! The job that applies the outputs, which holds the writes and runs no code of the repository.

use serde_json::json;

use super::grants::finishing;
use super::{ADMITTED, ARTIFACT, Compiler, job_token, output_of, small_runner, with_steps};
use crate::compile::steps::{guarded, object};
use crate::expression::wrapped;
use crate::keys::jobs::{AGENT, APPLY, Object};
use crate::{Phase, names};

/// What a called workflow tells its caller.
const CALL_OUTPUTS: [(&str, &str); 4] = [
    ("create-issue", "created_issue_number created_issue_url"),
    ("create-pull-request", "created_pr_number created_pr_url"),
    ("add-comment", "comment_id comment_url"),
    ("push-to-pull-request-branch", "push_commit_sha push_commit_url"),
];

impl Compiler<'_> {
    pub(super) fn apply(&self) -> Object {
        let (workflow, layout) = (self.workflow, &self.workflow.layout);
        let mut permissions = layout.apply.permissions.clone();
        permissions.add(&finishing(workflow));
        if workflow.tools.repo_memory.iter().any(|memory| memory.repo.is_none())
            && !workflow.is_staged()
        {
            permissions.write("contents");
        }
        let steps_add_items = json!(layout.post_steps).to_string().contains(names::ITEMS_VARIABLE);
        let mut own_jobs =
            layout.jobs.values().chain(workflow.custom_outputs.iter().map(|output| &output.job));
        // Skipping this job would skip those that wait for it.
        let is_awaited = own_jobs.any(|job| job.needs.iter().any(|needed| needed == APPLY));
        let has_work = if steps_add_items || is_awaited {
            format!("needs.agent.result == 'success' && {ARTIFACT} != ''")
        } else {
            "needs.agent.outputs.apply == 'true'".to_owned()
        };
        let has_work = format!("{has_work} || needs.agent.result == 'failure'");
        let mut env = object(json!({ names::AGENT_RESULT: wrapped("needs.agent.result") }));
        let conditions = if self.finishes() {
            env.insert(
                names::STARTED.to_owned(),
                wrapped("needs.pre_activation.outputs.started").into(),
            );
            [
                "always()".to_owned(),
                format!("{has_work} || {ADMITTED} && needs.pre_activation.outputs.started != ''"),
            ]
        } else {
            ["cancelled() == false".to_owned(), has_work]
        };
        env.extend(
            (self.finishes() || workflow.policy.kinds().contains_key("comment-memory"))
                .then(job_token),
        );
        if workflow.changes_code() {
            env.insert(
                "GH_AW_CI_TRIGGER_TOKEN".to_owned(),
                wrapped("secrets.GH_AW_CI_TRIGGER_TOKEN").into(),
            );
        }
        let credentials = workflow.policy.expressions().credentials;
        env.extend(
            credentials
                .into_iter()
                .filter(|(name, _)| name != "GITHUB_TOKEN")
                .map(|(name, expression)| (name, expression.into())),
        );

        let mut outputs = self.mentioned_outputs(APPLY);
        if workflow.triggers.on.contains_key("workflow_call") {
            let kinds = workflow.policy.kinds();
            outputs.extend(
                CALL_OUTPUTS
                    .iter()
                    .filter(|(kind, _)| kinds.contains_key(*kind))
                    .flat_map(|(_, names)| names.split(' ')),
            );
        }
        let mut defaults = json!({ "runs-on": small_runner(workflow), "timeout-minutes": 45, "permissions": permissions.json() });
        if !outputs.is_empty() {
            defaults["outputs"] =
                outputs.iter().map(|name| output_of("hubhand-apply", name)).collect();
        }
        let mut steps = self.opening();
        let mut download = guarded(self.download(), Some(&format!("{ARTIFACT} != ''")));
        // The last step reports a download that failed, and still ends what the first job began.
        download.insert("continue-on-error".to_owned(), true.into());
        steps.push(download);
        steps.extend(layout.apply.steps.clone());
        let apply = self.phase(
            Phase::Apply,
            "apply",
            wrapped("secrets.GH_AW_GITHUB_TOKEN || github.token").into(),
            env,
        );
        steps.push(apply);
        let needs = self.jobs_before_agent().into_iter().chain([AGENT.to_owned()]).collect();
        with_steps(self.job(needs, conditions.into(), defaults, &layout.apply), steps)
    }
}
