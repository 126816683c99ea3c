//! A write that one process asks for and another approves.
//!
//! ```sh
//! export GITHUB_TOKEN=… GITHUB_REPOSITORY=acme/widgets
//! cargo run -p hubhand-tools --example stored_approval -- ask 12 bug > pending.json
//! cargo run -p hubhand-tools --example stored_approval -- yes < pending.json
//! ```

use std::collections::BTreeMap;
use std::error::Error;

use hubhand_tools::approval::{Decision, Guard, Guardrails, Pending};
use hubhand_tools::github::catalogue::{Context, Preset};
use hubhand_tools::github::{Client, Endpoints, Repo, Token};
use hubhand_tools::{Executor, Reply, Secrets, Toolbox};
use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let environment: BTreeMap<String, String> = std::env::vars().collect();
    let repo: Repo =
        environment.get("GITHUB_REPOSITORY").ok_or("set GITHUB_REPOSITORY")?.parse()?;
    let token = Token::fixed(environment.get("GITHUB_TOKEN").ok_or("set GITHUB_TOKEN")?.clone());
    let secrets = Secrets::new();
    let client = Client::new(Endpoints::from_env(&environment)?, token, secrets.clone());
    let guardrails = Guardrails { repositories: vec![repo.to_string()], ..Guardrails::default() };
    let guard = Guard::new(Executor::new(client, secrets)).within(guardrails);
    let toolbox = Toolbox::new(Preset::IssueTriage, guard).with_context(Context::of(&repo));

    let stored = || serde_json::from_reader::<_, Pending>(std::io::stdin());
    let words: Vec<String> = std::env::args().skip(1).collect();
    let reply = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["ask", issue, label] => {
            toolbox
                .call(
                    "addLabels",
                    json!({ "issueNumber": issue.parse::<u64>()?, "labels": [label] }),
                )
                .await?
        }
        ["yes"] => toolbox.answer(&stored()?, Decision::Yes).await?,
        _ => return Err("usage: stored_approval ask ISSUE LABEL | stored_approval yes".into()),
    };
    match reply {
        Reply::Done(output) => println!("{}", output.text),
        Reply::Waiting(pending) => {
            eprintln!("{}", pending.summary);
            println!("{}", json!(pending));
        }
    }
    Ok(())
}
