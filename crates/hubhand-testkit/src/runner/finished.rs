//! What a job leaves behind on the runner.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

use super::Job;

/// A job that has ended.
pub struct Finished<'a> {
    pub job: Job<'a>,
    /// `None` if it was killed.
    pub code: Option<i32>,
    /// Standard output and error together.
    pub log: String,
    pub outputs: BTreeMap<String, String>,
    pub summary: String,
    /// The files of the audit artifact, by name.
    pub artifact: BTreeMap<String, String>,
    /// The `result_json` output.
    pub record: Value,
}

impl<'a> Finished<'a> {
    pub(super) fn read(job: Job<'a>, code: Option<i32>) -> Self {
        let text =
            |path: &Path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
        let outputs = parse_outputs(&text(job.variable("GITHUB_OUTPUT").as_ref()));
        let files = outputs
            .get("run_folder")
            .and_then(|folder| fs::read_dir(Path::new(folder).join("artifact")).ok());
        Self {
            code,
            log: text(&job.root.join("log")),
            summary: text(job.variable("GITHUB_STEP_SUMMARY").as_ref()),
            artifact: files
                .into_iter()
                .flatten()
                .flatten()
                .map(|file| (file.file_name().display().to_string(), text(&file.path())))
                .collect(),
            record: outputs
                .get("result_json")
                .and_then(|json| serde_json::from_str(json).ok())
                .unwrap_or_default(),
            outputs,
            job,
        }
    }

    /// An output, or an empty string.
    pub fn output(&self, name: &str) -> &str {
        self.outputs.get(name).map_or("", String::as_str)
    }

    /// The record's `error`, or an empty string.
    pub fn error(&self) -> &str {
        self.record["error"].as_str().unwrap_or_default()
    }

    /// Panics unless the job ended with this status and its exit code, and the model's script was played whole.
    #[track_caller]
    pub fn ended(self, status: &str) -> Self {
        assert_eq!(self.output("status"), status, "{}", self.log);
        assert_eq!(self.code == Some(0), status != "failed", "{}", self.log);
        let model = &self.job.scene.model;
        assert!(
            model.steps_left() == 0 && model.refusals().is_empty(),
            "{} steps left, refused: {:?}\n{}",
            model.steps_left(),
            model.refusals(),
            self.log
        );
        self
    }

    /// Everything that the job made readable on the runner: log, outputs, summary and artifact.
    pub fn published(&self) -> String {
        [&self.log, &self.summary]
            .into_iter()
            .chain(self.outputs.values())
            .chain(self.artifact.values())
            .cloned()
            .collect::<Vec<_>>()
            .join("\n")
    }
}

/// Reads the file as the runner does: `name=value`, or `name<<END`, lines, `END`.
pub fn parse_outputs(text: &str) -> BTreeMap<String, String> {
    let (mut outputs, mut lines) = (BTreeMap::new(), text.lines());
    while let Some(line) = lines.next() {
        match (line.split_once('='), line.split_once("<<")) {
            (Some((name, value)), _) if !name.contains("<<") => {
                outputs.insert(name.to_owned(), value.to_owned())
            }
            (_, Some((name, end))) => outputs.insert(
                name.to_owned(),
                lines.by_ref().take_while(|line| *line != end).collect::<Vec<_>>().join("\n"),
            ),
            _ => panic!("the runner would refuse this line of GITHUB_OUTPUT: {line}"),
        };
    }
    outputs
}
