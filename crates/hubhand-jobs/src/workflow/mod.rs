//! Runs a workflow file: the steps of its compiled jobs, and a trial from a terminal.
//!
//! [`WorkflowRun::admit`] decides whether an event starts a run, [`WorkflowRun::work`] runs the agent and ends in a
//! [`Handover`], and [`WorkflowRun::apply`] writes what that holds, trusting none of it.

mod acknowledge;
mod admit;
mod agent;
mod apply;
mod bench;
mod custom;
mod examine;
mod fetch;
mod folder;
mod gates;
mod handover;
mod memory;
mod prompt;
mod source;
mod tools;
mod trial;

use hubhand_gate::{Executor, Gate};
use hubhand_github::event::Event;
use hubhand_github::{Client, Read, Repo, Token};
use hubhand_workflow::{Workflow, names};
use serde_json::{Value, json};

pub use self::admit::Admission;
pub use self::apply::Applied;
pub use self::bench::restore_checkout;
pub use self::examine::{examine, provider_needs};
pub use self::folder::prepare_temp_folder;
pub use self::handover::Handover;
pub use self::source::read_remote;
pub use self::trial::Trial;
use crate::Host;
use crate::error::{Result, misconfigured};

/// Where a run takes place, and what started it.
#[derive(Clone)]
pub struct Occasion {
    pub host: Host,
    pub client: Client,
    pub repo: Repo,
    /// Such as `issue_comment`.
    pub event_name: String,
    /// The event's payload.
    pub payload: Value,
}

/// One workflow file, read for one event.
pub struct WorkflowRun {
    pub workflow: Workflow,
    host: Host,
    repo: Repo,
    event: Event,
    payload: Value,
    executor: Executor,
    /// The repository and commit that the file was read from, unless it is a person's own copy.
    source: Option<source::Source>,
    /// Whether there is no token, so that nothing can be read from GitHub.
    offline: bool,
    /// Stands for the run's id outside Actions, so that one trial's items do not pass for another's.
    trial_id: String,
}

impl Occasion {
    fn variable(&self, name: &str) -> Option<&str> {
        variable(&self.host, name)
    }

    fn into_run(self, workflow: Workflow, source: Option<source::Source>) -> Result<WorkflowRun> {
        let event = Event::parse(&self.event_name, &self.payload.to_string()).map_err(|error| {
            misconfigured(format!("The event's payload cannot be used: {error}."))
        })?;
        let executor = Executor::new(self.client, self.host.secrets.clone());
        Ok(WorkflowRun {
            executor: executor.staged(workflow.is_staged()),
            workflow,
            host: self.host,
            repo: self.repo,
            event,
            payload: self.payload,
            source,
            offline: false,
            trial_id: uuid::Uuid::new_v4().simple().to_string(),
        })
    }
}

impl WorkflowRun {
    /// The filter that everything shown or saved must pass.
    pub fn secrets(&self) -> &hubhand_text::Secrets {
        &self.host.secrets
    }

    fn variable(&self, name: &str) -> Option<&str> {
        variable(&self.host, name)
    }

    /// The text at a JSON pointer of the event's payload.
    fn text(&self, pointer: &str) -> Option<&str> {
        self.payload.pointer(pointer)?.as_str()
    }

    async fn read<R: Read>(&self, read: R) -> hubhand_github::Result<R::Output> {
        read.read(self.executor.client()).await
    }

    fn actor(&self) -> &str {
        self.text("/sender/login").or(self.variable("GITHUB_ACTOR")).unwrap_or_default()
    }

    fn gate_run(&self) -> hubhand_gate::Run {
        let (workflow, endpoints) = (&self.workflow, self.executor.client().endpoints());
        let commands = workflow.triggers.slash_command.iter().flat_map(|command| &command.names);
        let run = hubhand_gate::Run::from_actions(
            self.repo.clone(),
            &workflow.id,
            endpoints,
            &self.host.environment,
            &self.payload,
        );
        hubhand_gate::Run {
            id: self.variable("GITHUB_RUN_ID").unwrap_or(&self.trial_id).to_owned(),
            workflow_name: workflow.name.clone(),
            tracker_id: workflow.tracker_id.clone(),
            source: workflow.source.clone(),
            trigger_phrases: commands.map(|name| format!("/{name}")).collect(),
            ..run
        }
    }

    /// The gate of the file's policy, with whichever of its credentials this step was given.
    fn gate(&self, run: hubhand_gate::Run) -> Result<Gate> {
        let environment = &self.host.environment;
        let policy = self.workflow.policy.resolve(environment).map_err(misconfigured)?;
        let gate = Gate::new(&policy, run, self.executor.clone()).map_err(misconfigured)?;
        let gate = gate.with_credentials(&policy, environment);
        Ok(if self.offline { gate.offline() } else { gate })
    }

    /// The same gate, writing as the job itself. One job must know again what another has written, the status comment
    /// and the comments' memory, and only this identity is in all of them.
    fn own_gate(&self, run: hubhand_gate::Run) -> Result<Gate> {
        let mut policy =
            json!(self.workflow.policy.resolve(&self.host.environment).map_err(misconfigured)?);
        for pointer in ["", "/comment-memory"] {
            if let Some(Value::Object(options)) = policy.pointer_mut(pointer) {
                options.retain(|key, _| !["github-token", "github-app"].contains(&key.as_str()));
            }
        }
        let policy = serde_json::from_value(policy).map_err(misconfigured)?;
        let client = self.executor.client();
        let client = self
            .variable(names::JOB_TOKEN)
            .map_or_else(|| client.clone(), |token| client.with_token(Token::fixed(token)));
        let executor =
            Executor::new(client, self.host.secrets.clone()).staged(self.executor.is_staged());
        let gate = Gate::new(&policy, run, executor).map_err(misconfigured)?;
        Ok(if self.offline { gate.offline() } else { gate })
    }
}

fn variable<'h>(host: &'h Host, name: &str) -> Option<&'h str> {
    host.environment.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
}
