//! What a step hands back to the Actions runner: outputs, the job summary and the audit record.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use hubhand_jobs::{ARTIFACT_FOLDER, Record, StopReason};
use hubhand_text::Secrets;
use uuid::Uuid;

use crate::Environment;
use crate::repository::variable;

/// A job's outputs may hold 1 MB in all, and a variable made from one 128 KB.
const MAX_RESULT_BYTES: usize = 120_000;

/// The run's folder, of which one part is uploaded as the audit artifact.
pub(super) struct Audit<'a> {
    environment: &'a Environment,
    name: String,
    pub scratch: PathBuf,
}

impl<'a> Audit<'a> {
    /// Names the folder in the outputs at once, so that later steps find it even if this one is killed.
    pub(super) fn begin(environment: &'a Environment) -> anyhow::Result<Self> {
        let name = format!("hubhand-run-{}", Uuid::new_v4());
        let scratch = variable(environment, "RUNNER_TEMP")
            .map_or_else(std::env::temp_dir, PathBuf::from)
            .join(&name);
        fs::create_dir_all(scratch.join(ARTIFACT_FOLDER))
            .with_context(|| format!("cannot create {}", scratch.display()))?;
        set_outputs(
            environment,
            &[("audit_artifact", &name), ("run_folder", &scratch.to_string_lossy())],
        )?;
        Ok(Self { environment, name, scratch })
    }

    pub(super) fn finish(
        &self,
        record: &Record,
        summary: &str,
        secrets: &Secrets,
    ) -> anyhow::Result<()> {
        let mut json = record.to_json(secrets);
        let keep = |extension: &str, text: String| {
            let file =
                self.scratch.join(ARTIFACT_FOLDER).join(format!("{}.{extension}", self.name));
            fs::write(&file, text).with_context(|| format!("cannot write {}", file.display()))
        };
        keep("json", format!("{json:#}\n"))?;
        match crate::page::render(json.clone()) {
            Ok(page) => keep("html", page)?,
            // A short secret can match part of a fixed word. The outputs matter more than the page.
            Err(error) => crate::console::say(&format!("warning: the run has no page: {error}")),
        }
        append(self.environment, "GITHUB_STEP_SUMMARY", summary)?;

        for (field, always) in [
            ("diff", true),
            ("followUps", false),
            ("activities", false),
            ("turns", false),
            ("files", false),
        ] {
            if always || json.to_string().len() > MAX_RESULT_BYTES {
                json.as_object_mut().map(|fields| fields.shift_remove(field));
            }
        }
        let text = |field: &str| json[field].as_str().unwrap_or_default();
        let stopped = |reason| if record.stop_reason == Some(reason) { "true" } else { "false" };
        let outputs = [
            ("status", text("status")),
            ("pr_url", text("prUrl")),
            ("branch", text("branch")),
            ("budget_stopped", stopped(StopReason::Budget)),
            ("timed_out", stopped(StopReason::Timeout)),
            ("stalled", stopped(StopReason::Stalled)),
            ("result_json", &json.to_string()),
        ];
        set_outputs(self.environment, &outputs)
    }
}

/// Sets step outputs. No value can end itself early and so forge another.
pub(crate) fn set_outputs(
    environment: &Environment,
    outputs: &[(&str, &str)],
) -> anyhow::Result<()> {
    let end = Uuid::new_v4().simple();
    let line = |(name, value): &(&str, &str)| {
        if value.contains(['\n', '\r']) {
            format!("{name}<<{end}\n{value}\n{end}\n")
        } else {
            format!("{name}={value}\n")
        }
    };
    append(environment, "GITHUB_OUTPUT", &outputs.iter().map(line).collect::<String>())
}

/// Adds to the runner's file that the variable names, if it is set.
pub(crate) fn append(environment: &Environment, name: &str, text: &str) -> anyhow::Result<()> {
    let Some(path) = variable(environment, name) else { return Ok(()) };
    let file = fs::File::options().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write to {name} ({path})"))
}
