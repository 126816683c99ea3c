//! What a run did on its way: model requests, tool calls and commands.

use hubhand_agent::Usage;
use hubhand_text::Secrets;
use serde::{Deserialize, Serialize};

/// Token counts. `input` includes both cache counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl From<Usage> for Tokens {
    fn from(usage: Usage) -> Self {
        let Usage {
            input_tokens: input,
            output_tokens: output,
            cache_read_tokens: cache_read,
            cache_write_tokens: cache_write,
            ..
        } = usage;
        Self { input, output, cache_read, cache_write }
    }
}

/// One shell command.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ShellCall {
    pub name: String,
    pub args: ShellArguments,
    pub blocked: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// Whether a file tool changed something afterwards, so that its result may no longer hold.
    pub before_last_edit: bool,
}

/// What a shell call was given.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ShellArguments {
    pub command: String,
}

/// A tool call starting or ending.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Activity {
    /// `tool_call` or `tool_result`.
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    /// Empty for the main agent.
    pub namespace: Vec<String>,
    pub id: String,
    /// Time since the run began.
    pub at_ms: u64,
    /// Set on a result that is an error or a denial.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// On a call, its command, path or other telling argument.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// On a result, what the model read. Kept only with `record_tool_output`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

impl Activity {
    pub(crate) const DENIED: &str = "denied";

    /// The argument that says most about a call, as one short line with no secret.
    pub fn subject_of(call: &hubhand_agent::Call, secrets: &Secrets) -> String {
        const TELLING: [&str; 8] =
            ["command", "file_path", "pattern", "path", "title", "message", "description", "name"];
        let telling = TELLING.iter().find_map(|name| call.input.get(name)?.as_str());
        let text = telling.map_or_else(|| call.input.to_string(), str::to_owned);
        // Secrets go first, since cutting a line could leave half of one.
        hubhand_text::shorten(&secrets.redact(&hubhand_text::one_line(&text)), 160).into_owned()
    }
}

/// One billed model request.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Turn {
    pub agent: String,
    pub model: String,
    /// When it ended, since the run began.
    pub at_ms: u64,
    pub took_ms: u64,
    pub tokens: Tokens,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}
