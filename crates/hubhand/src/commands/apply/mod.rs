//! `hubhand apply`: checks recorded items against a policy, and writes those that pass.

mod policy;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hubhand_gate::{Gate, Proposals, Receipt, step_outputs};

pub(super) use self::policy::{RunArgs, open_gate};
use super::action::outputs::{append, set_outputs};
use crate::Environment;
use crate::console::{self, say, usage};

/// With more items than this, pacing makes the wait long enough to mention.
const MANY: usize = 30;
const MAX_FILE_MB: u64 = 128;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A workflow file, or YAML with a `safe-outputs:` key
    #[arg(long, value_name = "FILE")]
    policy: PathBuf,
    /// The items, as NDJSON or agent_output.json, or - to read them from standard input
    items: PathBuf,
    /// Show what would be posted, and write nothing
    #[arg(long, visible_alias = "dry-run")]
    staged: bool,
    /// Print the receipts as a JSON array
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    run: RunArgs,
}

pub(crate) async fn run(args: Args, environment: &Environment) -> anyhow::Result<ExitCode> {
    let secrets = hubhand_jobs::secrets_in(environment);
    console::filter_with(&secrets);
    console::mask_minted_tokens(&secrets, environment);
    let proposals = read_items(&args.items)?;
    let gate = open_gate(&args.policy, &args.run, args.staged, &secrets, environment).await?;
    match proposals.items.len() {
        count if count > MANY && !gate.is_staged() => {
            say(&format!("Applying {count} items, at GitHub's limit of about one write a second."));
        }
        _ => {}
    }

    let receipts = gate.apply(&proposals).await;
    if receipts.is_empty() {
        say("There are no items.");
    }
    report(&gate, &receipts, args.json, environment)
}

fn read_items(path: &Path) -> anyhow::Result<Proposals> {
    let mut bytes = Vec::new();
    let most = MAX_FILE_MB << 20;
    let read = if path == "-" {
        std::io::stdin().take(most + 1).read_to_end(&mut bytes)
    } else {
        std::fs::File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes))
    };
    if bytes.len() as u64 > most {
        let advice = "Split it, and apply each part";
        return Err(usage(format!("{} is over {MAX_FILE_MB} MB. {advice}.", path.display())));
    }
    read.map_err(|error| usage(format!("Cannot read the items in {}: {error}.", path.display())))?;
    Proposals::parse(&bytes, path.parent().unwrap_or(Path::new(".")))
        .map_err(|error| usage(format!("{}: {error}", path.display())))
}

/// Prints the receipts and, in Actions, adds them to the step's summary and outputs.
pub(super) fn report(
    gate: &Gate,
    receipts: &[Receipt],
    json: bool,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    if json {
        console::print_json(&receipts)?;
    }
    for receipt in receipts.iter().filter(|_| !json) {
        console::print(&receipt.to_string());
        for line in receipt.preview.iter().flat_map(|preview| preview.lines()) {
            console::print(format!("        │ {line}").trim_end());
        }
    }
    if environment.contains_key("GITHUB_STEP_SUMMARY") {
        append(environment, "GITHUB_STEP_SUMMARY", &gate.summary(receipts))?;
    }
    let outputs = step_outputs(receipts);
    set_outputs(
        environment,
        &Vec::from_iter(outputs.iter().map(|(name, value)| (*name, value.as_str()))),
    )?;
    Ok(ExitCode::from(u8::from(receipts.iter().any(Receipt::is_failure))))
}
