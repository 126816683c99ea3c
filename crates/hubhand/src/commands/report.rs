//! `hubhand report`: a run's record as a page.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use serde_json::Value;

use crate::console::{self, say, usage};

const WHERE_FROM: &str =
    "Give the JSON file of a run's audit artifact, or what `hubhand run --json` printed.";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The record: a JSON file, or `-` for standard input
    record: PathBuf,
    /// Where to write the page [default: standard output, or on a terminal RECORD with .html added]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<ExitCode> {
    let is_piped = args.record == Path::new("-");
    let page = page_of(&args.record, is_piped)?;
    let beside =
        || if is_piped { "report.html".into() } else { args.record.with_added_extension("html") };
    let Some(file) = args.output.clone().or_else(|| std::io::stdout().is_terminal().then(beside))
    else {
        return console::print_verbatim(page.as_bytes());
    };
    if file
        .canonicalize()
        .is_ok_and(|file| args.record.canonicalize().is_ok_and(|record| record == file))
    {
        return Err(usage(
            "--output names the record itself, which would be lost. Name another file.",
        ));
    }
    std::fs::write(&file, page).with_context(|| format!("cannot write {}", file.display()))?;
    say(&format!("Wrote {}", file.display()));
    Ok(ExitCode::SUCCESS)
}

fn page_of(path: &Path, is_piped: bool) -> anyhow::Result<String> {
    let unusable = |cause: String| {
        usage(format!("{} is not a run's record: {cause}. {WHERE_FROM}", path.display()))
    };
    let text = if is_piped {
        std::io::read_to_string(std::io::stdin())
    } else {
        std::fs::read_to_string(path)
    };
    let text = text.map_err(|error| unusable(error.to_string()))?;
    let record: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| unusable(error.to_string()))?;
    if !record["version"].is_u64() || !record["model"].is_string() {
        return Err(unusable("it lacks `version` or `model`".to_owned()));
    }
    crate::page::render(record).map_err(|error| unusable(error.to_string()))
}
