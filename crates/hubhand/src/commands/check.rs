//! `hubhand check`: finds what is wrong with workflow files, and how hubhand would run them differently.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hubhand_jobs::workflow::examine;
use hubhand_workflow::{Findings, Folder, Loaded, Workflow};
use serde_json::{Map, json};

use crate::actions_files::FOLDER as WORKFLOWS;
use crate::console::{self, say, usage};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Workflow files, or folders of them [default: .github/workflows]
    files: Vec<PathBuf>,
    /// Print one JSON object for each file
    #[arg(long)]
    json: bool,
}

/// One workflow file, read.
pub(super) struct Checked {
    /// As the user named it.
    pub file: PathBuf,
    pub repository: Folder,
    pub loaded: Loaded,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let files = named_files(&args.files)?;
    let (mut failed, mut warnings) = (0, 0);
    for file in &files {
        let checked = Checked::read(file)?;
        let Findings { errors, warnings: own } = &checked.loaded.findings;
        (failed, warnings) = (failed + usize::from(!errors.is_empty()), warnings + own.len());
        if args.json {
            console::print_json(&checked.json())?;
        } else {
            checked.findings().iter().for_each(|finding| console::print(finding));
        }
    }
    say(&format!(
        "{} checked: {failed} with errors, {}.",
        counted(files.len(), "file"),
        counted(warnings, "warning")
    ));
    Ok(ExitCode::from(u8::from(failed > 0)))
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Checked {
    pub fn read(file: &Path) -> anyhow::Result<Self> {
        let (repository, path) = Folder::around(file)
            .map_err(|error| usage(format!("{} cannot be read: {error}.", file.display())))?;
        let mut loaded = Workflow::load(&repository, &path, None);
        examine(&mut loaded);
        // Paths are shown from where the user is, so that an editor can follow them.
        let here = std::env::current_dir()?;
        for found in loaded.findings.errors.iter_mut().chain(&mut loaded.findings.warnings) {
            let whole =
                if found.file == path { file.to_owned() } else { repository.0.join(&found.file) };
            found.file = whole.strip_prefix(&here).unwrap_or(&whole).display().to_string();
        }
        Ok(Self { file: file.to_owned(), repository, loaded })
    }

    pub fn findings(&self) -> Vec<String> {
        let Findings { errors, warnings } = &self.loaded.findings;
        errors
            .iter()
            .map(|found| format!("error: {found}"))
            .chain(warnings.iter().map(|found| format!("warning: {found}")))
            .collect()
    }

    pub fn json(&self) -> serde_json::Value {
        let Findings { errors, warnings } = &self.loaded.findings;
        let mut outputs = Map::new();
        if let Some(workflow) = &self.loaded.workflow {
            outputs.extend(
                workflow.policy.kinds().into_iter().map(|(kind, options)| (kind, json!(options))),
            );
            outputs.extend(
                workflow
                    .custom_outputs
                    .iter()
                    .map(|output| (output.name.replace('_', "-"), json!({ "max": output.max }))),
            );
        }
        json!({ "file": self.file.to_string_lossy(), "ok": errors.is_empty(), "errors": errors, "warnings": warnings, "outputs": outputs })
    }
}

/// The files that the arguments stand for. A bare id names the file of that workflow.
pub(super) fn named_files(given: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
    let here = std::env::current_dir()?;
    let depth = here
        .ancestors()
        .position(|folder| folder.join(WORKFLOWS).is_dir() || folder.join(".git").exists());
    let own = PathBuf::from("../".repeat(depth.unwrap_or(0))).join(WORKFLOWS);
    let mut files = Vec::new();
    for path in if given.is_empty() { std::slice::from_ref(&own) } else { given } {
        let by_id = own.join(path).with_extension("md");
        if path.is_dir() {
            files.extend(markdown_in(path));
        } else if let Some(file) = [path, &by_id].into_iter().find(|file| file.is_file()) {
            files.push(file.clone());
        } else if !given.is_empty() {
            return Err(usage(format!(
                "{} does not exist. Name a workflow file, such as {WORKFLOWS}/triage.md.",
                path.display()
            )));
        }
    }
    if files.is_empty() {
        return Err(usage(format!(
            "There are no workflow files here. Put a Markdown file with front matter in {WORKFLOWS}, or name one."
        )));
    }
    Ok(files)
}

pub(super) fn markdown_in(folder: &Path) -> Vec<PathBuf> {
    let is_workflow = |file: &PathBuf| {
        file.is_file()
            && file.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md"))
            && !file.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("readme"))
    };
    let mut files: Vec<PathBuf> = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(is_workflow)
        .collect();
    files.sort();
    files
}
