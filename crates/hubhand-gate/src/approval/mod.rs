//! Tool calls that are carried out at once: guardrails first, then approval, then the executor.

mod guardrails;
mod rules;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use hubhand_github::catalogue::{self, AnyWrite, Call, Context};
use hubhand_github::{Operation, Read};
use hubhand_text::marker;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use self::guardrails::{Guardrails, PROTECTED_PATHS};
pub use self::rules::{Rule, Rules, RulesError};
use crate::{Executor, ITEM_MARKER, WriteError};

/// Someone or something that says whether a write may be sent.
#[async_trait]
pub trait Approver: Send + Sync {
    /// Decides on a write that has passed the guardrails.
    async fn decide(&self, pending: &Pending) -> Decision;
}

/// An approver's answer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// Send it.
    Yes,
    /// Send it, and later calls of the same tool too.
    Always,
    /// Do not send it. The model gets the reason.
    No(String),
    /// Leave it to whoever is asked next, who sees this remark.
    Unsure(String),
}

/// A write that waits for a decision. It can be stored, and answered by another process.
///
/// Whoever can change a stored one decides what is sent, within the guardrails.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    /// Unique to this call.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// Its arguments, with every default filled in.
    pub input: Map<String, Value>,
    /// The write in plain words, with every argument in full.
    pub summary: String,
    /// Why an automatic approver did not decide.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
}

/// What became of a call that was not refused.
#[derive(Clone, Debug, PartialEq)]
pub enum Passage {
    /// It was carried out, with this result.
    Done(Value),
    /// The executor is staged. This says what would have been sent.
    Rehearsed(Value),
    /// Nothing has been sent yet.
    Waiting(Pending),
}

/// Why a call has no result.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// A guardrail forbids it.
    #[error("Blocked by a guardrail, which no approval lifts: {0}")]
    Blocked(String),
    /// The caller on whose behalf it is made lacks the role.
    #[error("Not allowed for the person who asked: {0}")]
    CallerForbidden(String),
    /// An approver said no.
    #[error("Not approved, so nothing was sent: {0}")]
    Denied(String),
    /// The input is wrong, or GitHub turned it down.
    #[error(transparent)]
    GitHub(#[from] hubhand_github::Error),
}

impl CallError {
    /// A stable name for the kind of failure.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Blocked(_) => "GUARDRAIL_BLOCKED",
            Self::CallerForbidden(_) => "CALLER_FORBIDDEN",
            Self::Denied(_) => "NOT_APPROVED",
            Self::GitHub(error) => error.code(),
        }
    }
}

impl From<WriteError> for CallError {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::GitHub(error) => error.into(),
            other => Self::Blocked(other.to_string()),
        }
    }
}

/// Stands between a tool call and GitHub. By default every write waits. Clones share what was approved for good.
#[derive(Clone)]
pub struct Guard {
    executor: Executor,
    guardrails: Arc<Guardrails>,
    rules: Rules,
    judge: Option<Arc<dyn Approver>>,
    person: Option<Arc<dyn Approver>>,
    approved_for_good: Arc<Mutex<HashMap<&'static str, Grant>>>,
}

/// Which later calls of a tool an earlier answer covers.
#[derive(Clone, Copy)]
enum Grant {
    UnderOnce,
    All,
}

impl Guard {
    /// A staged `executor` makes it a dry run.
    pub fn new(executor: Executor) -> Self {
        Self {
            executor,
            guardrails: Arc::default(),
            rules: Rules::default(),
            judge: None,
            person: None,
            approved_for_good: Arc::default(),
        }
    }

    /// Sets the limits that no approval lifts.
    pub fn within(self, guardrails: Guardrails) -> Self {
        Self { guardrails: Arc::new(guardrails), ..self }
    }

    /// Sets which writes need approval.
    pub fn with_rules(self, rules: Rules) -> Self {
        Self { rules, ..self }
    }

    /// Sets who is asked first about writes under [`Rule::Auto`].
    pub fn judged_by(self, judge: Arc<dyn Approver>) -> Self {
        Self { judge: Some(judge), ..self }
    }

    /// Sets who is asked on the spot. With nobody, a write comes back as [`Passage::Waiting`].
    pub fn asking(self, person: Arc<dyn Approver>) -> Self {
        Self { person: Some(person), ..self }
    }

    /// The executor that sends its writes.
    pub fn executor(&self) -> &Executor {
        &self.executor
    }

    /// Runs a read, or takes a write as far as its rule lets it go.
    pub async fn run(&self, call: Call) -> Result<Passage, CallError> {
        self.guardrails.check(&call, &self.confined()).await?;
        let write = match call {
            Call::Read(read) => {
                return Ok(Passage::Done(read.read(self.confined().client()).await?));
            }
            Call::Write(write) => write,
        };
        let mut pending = pending(&write)?;
        let rule = self.rule(&write);
        if self.executor.is_staged() {
            return Ok(rehearsal(&pending, rule));
        }
        if rule == Rule::Allow {
            return self.send(write).await;
        }
        for approver in self.judge.iter().filter(|_| rule == Rule::Auto).chain(&self.person) {
            match approver.decide(&pending).await {
                Decision::Unsure(remark) => pending.remark = Some(remark),
                decision => {
                    self.accept(&write, decision)?;
                    // A person may take long, and a pull request's base can change meanwhile.
                    self.guardrails.check(&write, &self.confined()).await?;
                    return self.send(write).await;
                }
            }
        }
        Ok(Passage::Waiting(pending))
    }

    /// Carries out, or drops, a write that was waiting. The guardrails are those of this guard.
    ///
    /// A write that creates a body is known by the id, so answering twice makes one copy of it.
    pub async fn answer(
        &self,
        pending: &Pending,
        decision: Decision,
    ) -> Result<Passage, CallError> {
        let Call::Write(write) = pending.call()? else {
            return Err(CallError::Denied(format!("{} is not a write", pending.tool)));
        };
        if let Decision::Unsure(remark) = decision {
            return Ok(Passage::Waiting(Pending { remark: Some(remark), ..pending.clone() }));
        }
        self.accept(&write, decision)?;
        self.guardrails.check(&write, &self.confined()).await?;
        if self.executor.is_staged() {
            return Ok(rehearsal(pending, Rule::Allow));
        }
        Ok(Passage::Done(
            self.confined().write_once(write, &marker(ITEM_MARKER, &pending.id)).await?,
        ))
    }

    fn confined(&self) -> Executor {
        match &self.guardrails.repositories[..] {
            [] => self.executor.clone(),
            patterns => self.executor.confined_to(patterns),
        }
    }

    async fn send(&self, write: AnyWrite) -> Result<Passage, CallError> {
        Ok(Passage::Done(self.confined().write(write).await?))
    }

    fn rule(&self, write: &AnyWrite) -> Rule {
        let rule = self.rules.rule_for(write);
        match (self.granted().get(write.spec().name), rule) {
            (Some(Grant::All), _) | (Some(Grant::UnderOnce), Rule::Once) => Rule::Allow,
            _ => rule,
        }
    }

    fn accept(&self, write: &AnyWrite, decision: Decision) -> Result<(), CallError> {
        if let Decision::No(reason) = decision {
            return Err(CallError::Denied(reason));
        }
        if decision == Decision::Always {
            self.granted().insert(write.spec().name, Grant::All);
        } else if self.rules.rule_for(write) == Rule::Once {
            self.granted().entry(write.spec().name).or_insert(Grant::UnderOnce);
        }
        Ok(())
    }

    fn granted(&self) -> MutexGuard<'_, HashMap<&'static str, Grant>> {
        self.approved_for_good.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Pending {
    /// The call that it stands for.
    pub fn call(&self) -> hubhand_github::Result<Call> {
        catalogue::find(&self.tool)?.parse(self.input.clone().into(), &Context::default())
    }
}

fn pending(write: &AnyWrite) -> Result<Pending, CallError> {
    let (tool, mut input) = (write.spec().name, write.input());
    // An operation also has fields that only the program sets, and that could not be read back.
    let schema = catalogue::find(tool)?.input_schema(&Context::default());
    input.retain(|name, _| schema["properties"].get(name).is_some());
    let id = uuid::Uuid::new_v4().simple().to_string();
    Ok(Pending { id, tool: tool.to_owned(), input, summary: write.describe(), remark: None })
}

fn rehearsal(pending: &Pending, rule: Rule) -> Passage {
    Passage::Rehearsed(json!({
        "dryRun": true,
        "tool": pending.tool,
        "input": pending.input,
        "approval": { "required": rule != Rule::Allow, "reason": format!("its rule is `{rule}`") },
        "message": "Nothing was sent, because this is a dry run. Carry on as if it had been.",
    }))
}
