//! Puts a waiting write to the client's user.
//!
//! Before protocol 2026-07-28 the server sends a question and waits. From then on it returns the question,
//! and the client repeats the call with the answer.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use hubhand_gate::approval::{CallError, Decision, Pending};
use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ElicitRequest, ElicitRequestParams, ElicitResult,
    ElicitationAction, InputRequest, InputRequiredResult, ProtocolVersion,
};
use rmcp::service::RequestContext;
use serde_json::{Value, json};

use super::respond;
use crate::{Reply, Toolbox};

const QUESTION: &str = "approval";
/// Older questions are forgotten, and asked again if their answers still come.
const MAX_OPEN_QUESTIONS: usize = 256;
const CANNOT_ASK: &str = "this MCP client cannot show a question. If it confirms tool calls itself, start the server with \
    `hubhand mcp --approval client`. To let single tools through, use `--approval TOOL=allow`.";

/// A question that is with the client. It stays here, so that the client holds only its id and can use that once.
struct Open {
    tool: String,
    arguments: Value,
    pending: Pending,
}

pub(super) struct Asking {
    toolbox: Toolbox,
    open: Mutex<VecDeque<Open>>,
}

impl Asking {
    pub fn new(toolbox: Toolbox) -> Self {
        Self { toolbox, open: Mutex::default() }
    }

    pub async fn call(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> CallToolResponse {
        let (tool, arguments) =
            (request.name.into_owned(), Value::from(request.arguments.unwrap_or_default()));
        if let Some(pending) =
            request.request_state.and_then(|id| self.take(&id, &tool, &arguments))
        {
            let answer = request
                .input_responses
                .and_then(|mut answers| serde_json::from_value(answers.remove(QUESTION)?).ok());
            return self.respond(self.toolbox.answer(&pending, decision(answer)).await);
        }
        let pending = match self.toolbox.call(&tool, arguments.clone()).await {
            Ok(Reply::Waiting(pending)) => pending,
            settled => return self.respond(settled),
        };
        let modes = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
        let shows_forms = modes.is_some_and(|modes| modes.form.is_some() || modes.url.is_none());
        let Some(question) = question(&pending).filter(|_| shows_forms) else {
            return self.respond(Err(CallError::Denied(CANNOT_ASK.into())));
        };
        if context
            .protocol_version()
            .is_some_and(|version| version >= ProtocolVersion::V_2026_07_28)
        {
            let questions =
                [(QUESTION.to_owned(), InputRequest::Elicitation(ElicitRequest::new(question)))];
            let response =
                InputRequiredResult::new(Some(questions.into()), Some(pending.id.clone()));
            let mut open = self.open();
            open.truncate(MAX_OPEN_QUESTIONS - 1);
            open.push_front(Open { tool, arguments, pending });
            return response.into();
        }
        let answer = context.peer.create_elicitation(question).await;
        self.respond(self.toolbox.answer(&pending, decision(answer.ok())).await)
    }

    fn take(&self, id: &str, tool: &str, arguments: &Value) -> Option<Pending> {
        let mut open = self.open();
        let at = open.iter().position(|open| {
            open.pending.id == id && open.tool == tool && open.arguments == *arguments
        })?;
        open.remove(at).map(|open| open.pending)
    }

    fn open(&self) -> MutexGuard<'_, VecDeque<Open>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn respond(&self, reply: Result<Reply, CallError>) -> CallToolResponse {
        respond(match reply {
            Ok(Reply::Done(output)) => Ok(output.text),
            Ok(Reply::Waiting(pending)) => {
                Err(format!("Still waiting for approval: {}", pending.summary))
            }
            Err(error) => Err(self.toolbox.redact(&error.to_string())),
        })
    }
}

/// The form has a required choice, since some clients accept an empty form without showing it.
fn question(pending: &Pending) -> Option<ElicitRequestParams> {
    let choice = json!({
        "type": "string",
        "title": "Send this to GitHub?",
        "description": format!("\"always\" also approves later calls of {}", pending.tool),
        "enum": ["no", "yes", "always"],
    });
    let schema =
        json!({ "type": "object", "properties": { "decision": choice }, "required": ["decision"] });
    let message = [Some(&pending.summary), pending.remark.as_ref()]
        .into_iter()
        .flatten()
        .cloned()
        .collect::<Vec<_>>()
        .join("\n");
    Some(ElicitRequestParams::FormElicitationParams {
        meta: None,
        message,
        requested_schema: serde_json::from_value(schema).ok()?,
    })
}

fn decision(answer: Option<ElicitResult>) -> Decision {
    let Some(answer) = answer else { return Decision::No("no answer came from the user.".into()) };
    let accepted =
        answer.content.filter(|_| answer.action == ElicitationAction::Accept).unwrap_or_default();
    match accepted["decision"].as_str() {
        Some("yes") => Decision::Yes,
        Some("always") => Decision::Always,
        _ => Decision::No("the user declined. Do not try another way to make this change.".into()),
    }
}
