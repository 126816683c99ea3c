//! The workflow that closes expired issues, pull requests and discussions.

use serde_json::json;

use super::steps::{self, ActionRef, object};
use super::{CompileError, OUR_HEADER, yaml};
use crate::Workflow;
use crate::expression::wrapped;
use crate::keys::permissions::Grants;

/// Its file name, which is gh-aw's so that it takes the place of that one.
pub const MAINTENANCE_FILE: &str = "agentics-maintenance.yml";

/// Its YAML, or `None` if nothing that these workflows create expires.
pub fn maintenance(
    workflows: &[&Workflow],
    action: Option<&ActionRef>,
) -> Result<Option<String>, CompileError> {
    let expiring: Vec<_> = workflows
        .iter()
        .filter_map(|workflow| Some((workflow.policy.shortest_expiry()?, workflow)))
        .collect();
    let Some((shortest, first)) =
        expiring.iter().min_by_key(|(span, workflow)| (*span, &workflow.id))
    else {
        return Ok(None);
    };
    let hours = match shortest.as_secs().div_ceil(24 * 3600) {
        0 | 1 => "*/2",
        2 => "*/6",
        3 | 4 => "*/12",
        _ => "0",
    };
    // Items outlive the workflow that made them, so all three kinds are looked after.
    let mut permissions = Grants::default();
    ["discussions", "issues", "pull-requests"].iter().for_each(|scope| permissions.write(scope));
    let env =
        object(json!({ "GITHUB_TOKEN": wrapped("secrets.GH_AW_GITHUB_TOKEN || github.token") }));
    let steps: Vec<_> = steps::install(action)
        .into_iter()
        .chain([steps::hubhand(action, None, "expire", env)])
        .collect();
    let whole = json!({
        "name": "Close expired items",
        "on": { "schedule": [{ "cron": format!("37 {hours} * * *") }], "workflow_dispatch": {} },
        "permissions": {},
        "concurrency": { "group": "hubhand-maintenance" },
        "jobs": { "expire": {
            "if": wrapped("!github.event.repository.fork"),
            "runs-on": super::jobs::small_runner(first),
            "timeout-minutes": 30,
            "permissions": permissions.json(),
            "steps": steps,
        } },
    });
    let header = format!(
        "{OUR_HEADER}, because a workflow sets `expires`. Run `hubhand compile` to write it again."
    );
    yaml::document(&[header], &whole).map(Some)
}
