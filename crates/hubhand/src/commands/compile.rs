//! `hubhand compile`: writes the Actions workflow of each workflow file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, bail};
use hubhand_jobs::workflow::{provider_needs, read_remote};
use hubhand_models::ModelChoice;
use hubhand_workflow::{ActionRef, Earlier, MAINTENANCE_FILE, Options, Workflow, maintenance};
use serde_json::json;

use super::check::{Checked, counted, markdown_in, named_files};
use crate::Environment;
use crate::console::{self, say};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Workflow files, or folders of them [default: .github/workflows]
    files: Vec<PathBuf>,
    /// Write nothing, and fail if a generated file is out of date
    #[arg(long)]
    check: bool,
    /// The model for files that name none [default: the last one given, else the repository variable HUBHAND_MODEL]
    #[arg(long, value_name = "MODEL")]
    model: Option<ModelChoice>,
    /// The commit of hubhand's repository that jobs install it from [default: the last one given]
    #[arg(long, value_name = "OWNER/REPO@SHA")]
    action_ref: Option<ActionRef>,
    /// Print one JSON object for each file
    #[arg(long)]
    json: bool,
}

/// One run of the command.
struct Compilation<'a> {
    args: &'a Args,
    secrets: BTreeSet<String>,
    /// The action of each folder's workflows.
    actions: BTreeMap<PathBuf, Option<ActionRef>>,
    failed: usize,
}

pub(crate) async fn run(args: &Args, environment: &Environment) -> anyhow::Result<ExitCode> {
    let mut compilation =
        Compilation { args, secrets: BTreeSet::new(), actions: BTreeMap::new(), failed: 0 };
    let mut workflows = BTreeMap::new();
    for file in named_files(&args.files)? {
        let mut checked = Checked::read(&file)?;
        while !args.check && copy_imports(&checked, environment).await? {
            checked = Checked::read(&file)?;
        }
        let mut report = checked.json();
        if !args.json {
            checked.findings().iter().for_each(|finding| say(finding));
        }
        compilation.failed += usize::from(!checked.loaded.findings.errors.is_empty());
        if let Some(workflow) = &checked.loaded.workflow {
            let lock = file.with_extension("lock.yml");
            let outcome = compilation.compile(workflow, &lock);
            (report["ok"], report["lock"]) =
                (outcome.is_ok().into(), lock.to_string_lossy().into());
            report["secrets"] = json!(outcome.as_ref().ok());
            if let Err(error) = outcome {
                report["errors"] = json!([workflow.blame(&[], format!("{error:#}"))]);
                compilation.fail(&error);
            }
        }
        if args.json {
            console::print_json(&report)?;
        }
        workflows.insert(file.canonicalize()?, checked.loaded);
    }
    for (folder, action) in std::mem::take(&mut compilation.actions) {
        let files = markdown_in(&folder.canonicalize()?);
        let mut read = |file: &PathBuf| {
            workflows
                .remove(file)
                .map_or_else(|| Checked::read(file).map(|checked| checked.loaded), Ok)
        };
        let all = files.iter().map(&mut read).collect::<anyhow::Result<Vec<_>>>()?;
        // What a faulty file lets expire is not known, so the schedule stays as it is until that is mended.
        let file = folder.join(MAINTENANCE_FILE);
        let outcome = match maintenance(
            &all.iter().filter_map(|loaded| loaded.workflow.as_ref()).collect::<Vec<_>>(),
            action.as_ref(),
        )? {
            _ if file.exists() && all.iter().any(|loaded| !loaded.findings.errors.is_empty()) => {
                Ok(())
            }
            text => compilation.put(&file, text.as_deref()),
        };
        outcome.unwrap_or_else(|error| compilation.fail(&error));
        if action.is_none() && !args.check {
            say(
                "The jobs expect `hubhand` on the runner's PATH. To have them install it, pass --action-ref OWNER/hubhand@COMMIT.",
            );
        }
    }
    if !args.check && !compilation.secrets.is_empty() {
        say(&format!(
            "Add {} to the repository: {}",
            counted(compilation.secrets.len(), "secret"),
            Vec::from_iter(compilation.secrets).join(", ")
        ));
    }
    Ok(ExitCode::from(u8::from(compilation.failed > 0)))
}

impl Compilation<'_> {
    fn fail(&mut self, error: &anyhow::Error) {
        self.failed += 1;
        say(&format!("error: {error:#}"));
    }

    /// Returns the secrets that the workflow needs.
    fn compile(&mut self, workflow: &Workflow, lock: &Path) -> anyhow::Result<Vec<String>> {
        let args = self.args;
        let earlier = earlier(lock).unwrap_or_default();
        let folder =
            lock.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let shared = self.actions.entry(folder.to_owned()).or_insert_with(|| {
            args.action_ref.clone().or_else(|| action_in(folder)).or_else(crate::pin::built_in)
        });
        let action = args.action_ref.clone().or(earlier.action.clone()).or(shared.clone());

        let engine = &workflow.engine;
        let flag = args
            .model
            .as_ref()
            .map(ToString::to_string)
            .or(earlier.model.clone())
            .filter(|_| engine.model.is_none());
        let named = engine.model.as_deref().or(flag.as_deref());
        let model: ModelChoice = named.unwrap_or(engine.default_model).parse()?;
        let (key_secrets, provider_variables) =
            provider_needs(&model, named.is_none() || engine.model_varies);
        let options = Options {
            action,
            model: flag,
            key_secrets,
            provider_variables,
            now: jiff::Timestamp::now(),
        };
        let compiled = workflow.compile(&options, &earlier)?;
        self.put(lock, Some(&compiled.text))?;
        self.secrets.extend(compiled.secrets.iter().cloned());
        Ok(compiled.secrets)
    }

    /// Makes a generated file hold `text`, or removes it. A file that a person wrote is never touched.
    fn put(&self, file: &Path, text: Option<&str>) -> anyhow::Result<()> {
        let name = file.strip_prefix(".").unwrap_or(file).display();
        let current = fs::read(file).ok().map(|bytes| {
            String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n")
        });
        let is_generated =
            current.as_deref().is_none_or(|current| Earlier::read(current).is_some());
        match text {
            _ if current.as_deref() == text => return Ok(()),
            None if !is_generated => return Ok(()),
            Some(_) if !is_generated => bail!(
                "{name} was not generated by hubhand or gh-aw, so it is left as it is. Rename or remove it."
            ),
            _ if self.args.check => {
                bail!("{name} is out of date. Run `hubhand compile` and commit the result.")
            }
            Some(text) => fs::write(file, text).with_context(|| format!("cannot write {name}"))?,
            None => fs::remove_file(file).with_context(|| format!("cannot remove {name}"))?,
        }
        if !self.args.json {
            console::print(&text.map_or_else(
                || format!("Removed {name}, since nothing expires"),
                |text| format!("Wrote {name} ({} lines)", text.lines().count()),
            ));
        }
        Ok(())
    }
}

fn earlier(lock: &Path) -> Option<Earlier> {
    Earlier::read(&fs::read_to_string(lock).ok()?)
}

/// The action that the folder's other workflows install hubhand with.
fn action_in(folder: &Path) -> Option<ActionRef> {
    markdown_in(folder).iter().find_map(|file| earlier(&file.with_extension("lock.yml"))?.action)
}

/// Copies imports from other repositories into this one, where they are reviewed like any file. Returns whether any was new.
async fn copy_imports(checked: &Checked, environment: &Environment) -> anyhow::Result<bool> {
    if checked.loaded.missing.is_empty() {
        return Ok(false);
    }
    let client =
        crate::repository::client(environment, &hubhand_jobs::secrets_in(environment)).await?;
    let mut copied = false;
    for remote in &checked.loaded.missing {
        let name = format!("{}/{}@{}", remote.repo, remote.path, remote.reference);
        let copy = checked.repository.0.join(remote.copy_path());
        let fetched = async {
            anyhow::Ok(
                read_remote(&client, &remote.repo.parse()?, &remote.reference, &remote.path)
                    .await?,
            )
        };
        match fetched.await {
            Ok(Some(text)) if copy.symlink_metadata().is_err() => {
                let folder = copy.parent().unwrap_or(&copy);
                fs::create_dir_all(folder)
                    .and_then(|()| fs::write(&copy, text))
                    .with_context(|| format!("cannot write {}", copy.display()))?;
                say(&format!("Copied {name} to {}. Commit it too.", remote.copy_path()));
                copied = true;
            }
            Ok(Some(_)) => {}
            Ok(None) => {
                say(&format!("warning: GitHub has no file {name} that this token can read."))
            }
            Err(error) => say(&format!("warning: {name} cannot be fetched: {error:#}")),
        }
    }
    Ok(copied)
}
