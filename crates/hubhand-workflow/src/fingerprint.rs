//! Sums up what only Actions acts on, since a change to that does nothing until the file is compiled again.
//!
//! Every phase of a run must get the same sum, so nothing in it may depend on an expression's value.

use serde_json::json;

use crate::node::Node;
use crate::{Workflow, expression};

/// Keys whose values go into the lock file.
const COMPILED: &str = "if permissions concurrency runs-on runs-on-slim environment container services env checkout cache \
    pre-steps steps pre-agent-steps post-steps jobs engine.env engine.concurrency \
    on.steps on.needs on.permissions on.manual-approval on.status-comment on.github-token \
    safe-outputs.jobs safe-outputs.steps safe-outputs.needs";
/// Keys that need a permission or a job, whatever their values.
const PRESENT: &str = "on.cooldown on.reaction on.skip-if-match on.skip-if-no-match on.skip-if-check-failing \
    user-rate-limit rate-limit tools.repo-memory";

pub(crate) fn of(workflow: &Workflow) -> String {
    let at = |path: &str| path.split('.').try_fold(&workflow.front, Node::get).map(Node::json);
    // Whose text a cache was written after is part of its key.
    let caches = workflow.tools.cache_memory.iter().map(|memory| {
        json!([memory.folder, memory.key, memory.restore_only, at("tools.github.min-integrity")])
    });
    let mut compiled = json!([
        COMPILED.split_whitespace().map(at).collect::<Vec<_>>(),
        PRESENT.split_whitespace().map(|path| at(path).is_some()).collect::<Vec<_>>(),
        caches.collect::<Vec<_>>(),
        workflow.triggers.on,
        workflow.triggers.events.iter().any(|event| event.lock),
        workflow.engine.job_minutes,
        workflow.layout.apply.permissions.json(),
        workflow.layout.apply.settings,
    ]);
    compiled.sort_all_objects();
    expression::digest(&compiled.to_string(), 6)
}
