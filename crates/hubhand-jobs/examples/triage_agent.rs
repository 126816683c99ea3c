//! A whole agent that stops at each write, and that a later process takes up again with a person's answer.
//!
//! ```sh
//! export GITHUB_TOKEN=… GITHUB_REPOSITORY=acme/widgets ANTHROPIC_API_KEY=…
//! cargo run -p hubhand-jobs --example triage_agent -- state.json "label the new bug reports"
//! cargo run -p hubhand-jobs --example triage_agent -- state.json yes
//! ```

use std::error::Error;
use std::fs;
use std::path::Path;

use hubhand_jobs::{Environment, Host, Run, Settings};
use hubhand_tools::agent::{Agent, Answer, Conversation, Ending, Prompt};
use hubhand_tools::approval::Guard;
use hubhand_tools::github::catalogue::{Context, Preset};
use hubhand_tools::github::{Client, Endpoints, Token};
use hubhand_tools::{Executor, Toolbox};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let [state, said] = &words[..] else {
        return Err("usage: triage_agent STATE_FILE (TASK | yes | REASON_TO_REFUSE)".into());
    };
    let environment: Environment = std::env::vars().collect();
    let repo = environment.get("GITHUB_REPOSITORY").ok_or("set GITHUB_REPOSITORY")?.parse()?;
    let token = Token::fixed(environment.get("GITHUB_TOKEN").ok_or("set GITHUB_TOKEN")?.clone());
    let endpoints = Endpoints::from_env(&environment)?;

    let run = Run::new(
        Settings::from_options([("max_cost_usd", "1")])?,
        Host::new(environment, "hubhand".into()),
    );
    let secrets = &run.host.secrets;
    let executor = Executor::new(Client::new(endpoints, token, secrets.clone()), secrets.clone());
    let toolbox =
        Toolbox::new(Preset::IssueTriage, Guard::new(executor)).with_context(Context::of(&repo));
    let agent = Agent::new(run.model(None)?, toolbox.system_prompt(), toolbox.agent_tools());

    let mut conversation = if Path::new(state).exists() {
        serde_json::from_slice(&fs::read(state)?)?
    } else {
        Conversation::default()
    };
    let prompt = match (&conversation.waiting, said.as_str()) {
        (None, task) => task.into(),
        (Some(_), "yes") => Prompt::Answer(Answer::Approve),
        (Some(_), reason) => Prompt::Answer(Answer::Deny(reason.to_owned())),
    };
    let outcome = run.converse(&agent, &mut conversation, prompt).await;
    fs::write(state, serde_json::to_vec(&conversation)?)?;
    match outcome.ending {
        Ending::Waiting(write) => {
            println!("{write}\nRun this again with `yes`, or with a reason to refuse.")
        }
        Ending::Done => println!("{}", outcome.answer),
        other => return Err(other.to_string().into()),
    }
    Ok(())
}
