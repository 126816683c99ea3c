//! `hubhand tools`: lists the catalogue. The flags and prompts of every command that offers GitHub tools are here too.

mod flags;
mod preset;
mod prompt;

use std::fmt::Write;
use std::process::ExitCode;

use hubhand_github::catalogue::{Context, Preset};

pub(crate) use self::flags::{GuardArgs, OfferArgs};
pub(crate) use self::preset::PresetArgs;
pub(crate) use self::prompt::person;
use crate::repository::RepoArgs;
use crate::{Environment, console};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    offer: OfferArgs,
    #[command(flatten)]
    repo: RepoArgs,
    /// Print an array of {name, description, input_schema}, as a model gets them
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(args: Args, environment: &Environment) -> anyhow::Result<ExitCode> {
    let selection = args.offer.selection()?;
    if args.json {
        console::print_json(&selection.definitions(&context(&args.repo, environment).await?))?;
        return Ok(ExitCode::SUCCESS);
    }
    let definitions = selection.definitions(&Context::default());
    let width = definitions.iter().map(|tool| tool.name.len()).max().unwrap_or_default();
    let mut text = String::new();
    for (at, tool) in definitions.iter().enumerate() {
        let class = selection
            .entries()
            .get(at)
            .map_or("any", |entry| if entry.spec.is_write() { "write" } else { "read" });
        writeln!(
            text,
            "{:width$}  {class:5}  {}",
            tool.name,
            tool.description.split_inclusive(". ").next().unwrap_or_default().trim()
        )?;
    }
    let reach = selection.reach().count();
    let writes = selection.reach().filter(|entry| entry.spec.is_write()).count();
    let how = if reach == definitions.len() { "" } else { " within reach" };
    writeln!(
        text,
        "\n{reach} tools{how}, {writes} of them writes. The token needs {}.",
        selection.permissions()
    )?;
    if args.offer.preset.is_none() {
        text += "\nPresets, for --preset:\n";
        for preset in Preset::ALL {
            writeln!(text, "  {:21} {}", preset.name(), preset.purpose())?;
        }
        writeln!(text, "  {:21} A few tools, and one that reaches all the others.", flags::AUTO)?;
    }
    console::print(&text);
    Ok(ExitCode::SUCCESS)
}

/// The defaults for `owner` and `repo`. With no repository, every call names its own.
pub(crate) async fn context(repo: &RepoArgs, environment: &Environment) -> anyhow::Result<Context> {
    Ok(repo.find(environment).await?.as_ref().map(Context::of).unwrap_or_default())
}
