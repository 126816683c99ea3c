//! `hubhand init`: writes a workflow and starter guidance, and says what is left to do.

mod ci;
mod commands;
mod pinning;
mod questions;
mod template;

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use hubhand_github::Endpoints;
use hubhand_jobs::Settings;
use hubhand_workflow::ActionRef;
use hubhand_workspace::{Toolchain, Workspace};
use serde::Serialize;

use self::ci::Ci;
use self::questions::Asker;
use self::template::Plan;
use crate::Environment;
use crate::actions_files::{self, ActionsFile, FOLDER};
use crate::console::{self, say, usage};

const GUIDANCE_FILE: &str = ".deepagents/AGENTS.md";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Ask nothing, and take what is proposed
    #[arg(long, short)]
    yes: bool,
    /// A folder in the checkout to set up
    #[arg(long, value_name = "PATH", default_value = ".")]
    directory: PathBuf,
    /// The Action's repository and commit [default: those of this release]
    #[arg(long, value_name = "OWNER/REPO@SHA")]
    action_ref: Option<ActionRef>,
    /// The model, as `name` or `provider:name`
    #[arg(long)]
    model: Option<String>,
    /// The endpoint of an `openai-compatible` model
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The phrase that addresses the agent
    #[arg(long, value_name = "TEXT")]
    trigger_phrase: Option<String>,
    /// The command that checks a change, or "" for none [default: from the CI or the toolchain]
    #[arg(long, value_name = "COMMAND")]
    verify: Option<String>,
    /// The command that fetches dependencies, or "" for none [default: from the CI or the toolchain]
    #[arg(long, value_name = "COMMAND")]
    setup: Option<String>,
    /// What commands may reach [default: the toolchains' registries and the CI's services]
    #[arg(long, value_name = "LIST")]
    network: Option<String>,
    /// The workflow's file name
    #[arg(long, value_name = "NAME", default_value = "hubhand.yml", value_parser = file_name)]
    workflow_file: String,
    /// Take nothing from the existing CI
    #[arg(long)]
    no_ci: bool,
    /// Write no starter guidance
    #[arg(long)]
    no_guidance: bool,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Done {
    written: Vec<String>,
    kept: Vec<String>,
    next_steps: Vec<String>,
}

fn file_name(name: &str) -> Result<String, &'static str> {
    let stem = name.strip_suffix(".yml").or(name.strip_suffix(".yaml")).unwrap_or_default();
    let is_plain = stem.starts_with(|c: char| c.is_ascii_alphanumeric())
        && stem.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c));
    is_plain.then(|| name.to_owned()).ok_or("give a bare name that ends in .yml, such as agent.yml")
}

pub(crate) async fn run(args: Args, environment: &Environment) -> anyhow::Result<ExitCode> {
    let root = actions_files::checkout(&args.directory).await?.root;
    let workflow_path = format!("{FOLDER}/{}", args.workflow_file);
    let exists = |path: &str| root.join(path).symlink_metadata().is_ok();
    if exists(&workflow_path) && !args.force {
        return Err(usage(format!(
            "{workflow_path} exists, so nothing was written. Pass --force to replace it, or name another with --workflow-file."
        )));
    }
    let toolchains = Workspace::open(&root, Default::default())?.overview().toolchains;
    if !toolchains.is_empty() {
        let names: Vec<String> = toolchains.iter().map(ToString::to_string).collect();
        say(&format!("Found {}.", names.join(", ")));
    }
    let mut others = ActionsFile::all(&root);
    others.retain(|file| file.path != workflow_path);
    let is_watched = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    let asker = Asker { asks: is_watched && !args.yes };
    let mut plan = plan(&args, &asker, &root, &toolchains, &others)?;

    let mut done = Done::default();
    let keeps_guidance = exists(GUIDANCE_FILE) && !args.force;
    let writes_guidance = !args.no_guidance
        && !keeps_guidance
        && asker.confirm(&format!("Write starter guidance in {GUIDANCE_FILE}?"))?;
    done.kept.extend((keeps_guidance && !args.no_guidance).then(|| GUIDANCE_FILE.to_owned()));
    let endpoints = Endpoints::from_env(environment).map_err(usage)?;
    for step in &mut plan.ci.steps {
        done.next_steps.extend(pinning::pin(step, endpoints.server()).await);
    }
    let guidance =
        writes_guidance.then(|| (GUIDANCE_FILE.to_owned(), template::GUIDANCE.to_owned()));
    for (path, text) in [(workflow_path, plan.workflow()?)].into_iter().chain(guidance) {
        write(&root.join(&path), &text).with_context(|| format!("cannot write {path}"))?;
        done.written.push(path);
    }

    let rivals = others.iter().filter(|file| {
        file.jobs().any(|(_, job)| {
            actions_files::items(&job["steps"]).iter().any(actions_files::is_hubhand)
        })
    });
    done.next_steps.extend(rivals.map(|file| {
        format!("{} runs hubhand too. See that only one of them answers a mention.", file.path)
    }));
    done.next_steps.extend(commands::missing_tools(&toolchains, &plan.ci));
    done.next_steps.extend(plan.ci.left_to_copy());
    done.next_steps.extend(plan.next_steps());
    if args.json {
        console::print_json(&done)?;
    } else {
        console::print(&done.to_text());
    }
    Ok(ExitCode::SUCCESS)
}

/// Settles every choice, by flag, answer or proposal. Nothing is written yet.
fn plan(
    args: &Args,
    asker: &Asker,
    root: &Path,
    toolchains: &[Toolchain],
    others: &[ActionsFile],
) -> anyhow::Result<Plan> {
    let action = match args.action_ref.clone().or_else(crate::pin::built_in) {
        Some(action) => action,
        None => asker.action_ref()?,
    };
    let defaults = Settings::from_options([])?;
    let model = asker.option("model", "Model", &args.model, &defaults.model.name)?;
    let provider = Settings::from_options([("model", model.as_str())])?.model.provider;
    let base_url = asker.base_url(provider, &args.base_url)?;
    let trigger_phrase = asker.option(
        "trigger_phrase",
        "Phrase that addresses the agent",
        &args.trigger_phrase,
        &defaults.trigger_phrase,
    )?;

    let mut ci = if args.no_ci { Ci::default() } else { Ci::find(others) };
    if let Some(offer) = ci.offer() {
        say(&offer);
        if !asker.confirm("Use them for the agent too?")? {
            let Ci { file, setup, verify, not_copied, .. } = ci;
            ci = Ci { file, setup, verify, not_copied, ..Ci::default() };
        }
    }
    let proposed = commands::propose(root, toolchains, &ci);
    Ok(Plan {
        setup: asker.option(
            "setup",
            "Command that fetches dependencies",
            &args.setup,
            &proposed.setup,
        )?,
        verify: asker.option(
            "verify",
            "Command that checks a change",
            &args.verify,
            &proposed.verify,
        )?,
        network: asker.option(
            "network",
            "What commands may reach",
            &args.network,
            &proposed.network,
        )?,
        action,
        model,
        provider,
        base_url,
        trigger_phrase,
        ci,
    })
}

/// Writes a whole file or nothing. A link in its place is replaced, not followed.
fn write(path: &Path, text: &str) -> std::io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    let readable = std::fs::Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(readable).tempfile_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

impl Done {
    fn to_text(&self) -> String {
        let written = self.written.iter().map(|path| format!("Wrote {path}\n"));
        let kept = self.kept.iter().map(|path| format!("Kept {path}\n"));
        let steps =
            (1..).zip(&self.next_steps).map(|(number, step)| format!("  {number}. {step}\n"));
        written.chain(kept).chain(["\nWhat is left to do:\n".to_owned()]).chain(steps).collect()
    }
}
