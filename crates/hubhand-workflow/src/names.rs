//! The variables and files through which a compiled workflow's steps talk to hubhand and to each other.

/// The source file's path, then `@` and the fingerprint that it had when it was compiled.
pub const WORKFLOW: &str = "HUBHAND_WORKFLOW";
/// The time that a relative `stop-after` was fixed at, then a space and the span.
pub const DEADLINE: &str = "HUBHAND_STOP_AFTER";
/// The model for a file that names none.
pub const MODEL: &str = "HUBHAND_MODEL";
/// The endpoint of an `openai-compatible` model.
pub const BASE_URL: &str = "HUBHAND_BASE_URL";
/// A folder that takes the place of gh-aw's temp folder in the prompt.
pub const TEMP_FOLDER: &str = "HUBHAND_TEMP_FOLDER";
/// The `job` context as JSON, which tells a called workflow which repository it is from.
pub const JOB: &str = "HUBHAND_JOB";
/// The job's own token, where `GITHUB_TOKEN` may be another.
pub const JOB_TOKEN: &str = "HUBHAND_JOB_TOKEN";
/// How the agent's job ended.
pub const AGENT_RESULT: &str = "HUBHAND_AGENT_RESULT";
/// What the first job began and the applying job must end.
pub const STARTED: &str = "HUBHAND_STARTED";
/// The folder in `RUNNER_TEMP` that goes from the agent's job to the later ones.
pub const HANDOVER: &str = "hubhand-handover";
/// The file in that folder which holds the items, one on each line.
pub const ITEMS: &str = "outputs.jsonl";
/// The variable in which the author's steps find that file.
pub(crate) const ITEMS_VARIABLE: &str = "GH_AW_SAFE_OUTPUTS";
