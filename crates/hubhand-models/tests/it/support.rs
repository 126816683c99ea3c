//! A small agent, wired to a scripted model through any provider.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use hubhand_agent::{
    Agent, Budget, Conversation, Effect, Ending, Event, Limits, Outcome, Prompt, RunContext, Spent,
    Tool, typed_tool,
};
use hubhand_models::{ModelChoice, Patience, ProviderOptions, Providers};
use hubhand_testkit::model::{ScriptedModel, Step};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tempfile::NamedTempFile;

pub const CLAUDE: &str = "claude-sonnet-5";
pub const GPT: &str = "gpt-5";
pub const GEMINI: &str = "gemini-3-flash-preview";
pub const LOCAL: &str = "openai-compatible:local";
#[cfg(feature = "bedrock")]
pub const BEDROCK: &str = "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0";

/// One model for each wire format.
pub const FORMATS: &[&str] = &[
    CLAUDE,
    GPT,
    GEMINI,
    LOCAL,
    #[cfg(feature = "bedrock")]
    BEDROCK,
];

pub struct Bench {
    pub model: ScriptedModel,
    pub options: ProviderOptions,
    pub tools: Vec<Arc<dyn Tool>>,
    pub limits: Limits,
    /// The paths that `read` was called with.
    pub reads: Arc<Mutex<Vec<String>>>,
    _google_credentials: NamedTempFile,
}

pub struct Ran {
    pub outcome: Outcome,
    pub conversation: Conversation,
    pub spent: Spent,
    pub warnings: Vec<String>,
    pub waits: Vec<Duration>,
    pub streamed: String,
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    path: String,
}

pub fn read(path: &str) -> Step {
    Step::call("read", json!({"path": path}))
}

impl Bench {
    /// Every provider's URL is the scripted model's, and every credential is given outright.
    pub fn new(script: impl IntoIterator<Item = Step>) -> Self {
        let model = ScriptedModel::start(script);
        let (url, key) = (model.url(), model.key());
        let credentials = NamedTempFile::new().unwrap();
        let account = json!({
            "type": "authorized_user", "client_id": "client", "client_secret": "client-secret-value",
            "refresh_token": "refresh-token-value", "token_uri": format!("{url}/token"),
        });
        std::fs::write(&credentials, account.to_string()).unwrap();
        let env = [
            ("ANTHROPIC_BASE_URL", url),
            ("ANTHROPIC_API_KEY", key),
            ("OPENAI_BASE_URL", &format!("{url}/v1")),
            ("OPENAI_API_KEY", key),
            ("AZURE_OPENAI_ENDPOINT", url),
            ("AZURE_OPENAI_API_KEY", key),
            ("GOOGLE_GEMINI_BASE_URL", url),
            ("GOOGLE_API_KEY", key),
            ("OPENROUTER_BASE_URL", &format!("{url}/api/v1")),
            ("OPENROUTER_API_KEY", key),
            ("OPENAI_COMPATIBLE_API_KEY", key),
            ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", url),
            ("AWS_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", key),
            ("AWS_SECRET_ACCESS_KEY", "aws-secret-value"),
            ("GOOGLE_VERTEX_BASE_URL", url),
            ("GOOGLE_CLOUD_PROJECT", "project"),
            ("GOOGLE_APPLICATION_CREDENTIALS", credentials.path().to_str().unwrap()),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        let options = ProviderOptions {
            env: env.into(),
            base_url: Some(format!("{url}/v1")),
            patience: Patience {
                retries: 4,
                first_pause: Duration::from_millis(1),
                ..Patience::default()
            },
            ..ProviderOptions::default()
        };
        let reads = Arc::<Mutex<Vec<String>>>::default();
        let log = reads.clone();
        let read = typed_tool("read", "Read a file.", Effect::Reads, move |Read { path }, _| {
            log.lock().unwrap().push(path.clone());
            async move { Ok(format!("contents of {path}")) }
        });
        let (tools, limits) = (vec![read], Limits::default());
        Self { model, options, tools, limits, reads, _google_credentials: credentials }
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.options.env.insert(name.into(), value.into());
    }

    pub fn reads(&self) -> Vec<String> {
        self.reads.lock().unwrap().clone()
    }

    pub async fn run(&self, model: &str) -> Ran {
        self.resume(model, Conversation::default(), "Find the fault.".into()).await
    }

    pub async fn resume(&self, model: &str, mut conversation: Conversation, prompt: Prompt) -> Ran {
        let choice: ModelChoice = model.parse().unwrap();
        let model = Providers::new(&choice, self.options.clone()).connect(&choice).unwrap();
        let heard = Arc::new(Mutex::new((Vec::new(), Vec::new(), String::new())));
        let log = heard.clone();
        let observer = move |_: &str, event: Event<'_>| match event {
            Event::Warning(text) => log.lock().unwrap().0.push(text.to_owned()),
            Event::Retry { wait, .. } => log.lock().unwrap().1.push(wait),
            Event::Text(text) => log.lock().unwrap().2 += text,
            _ => {}
        };
        let budget = Budget::new(self.limits);
        let context = RunContext { observer: Arc::new(observer), budget, ..RunContext::default() };
        let agent = Agent::new(model, "You fix code.", self.tools.clone());
        let outcome = agent.run(&context, &mut conversation, prompt).await;
        let (warnings, waits, streamed) = heard.lock().unwrap().clone();
        Ran { outcome, conversation, spent: context.budget.spent(), warnings, waits, streamed }
    }

    /// Runs the whole script to the model's answer.
    pub async fn finish(&self, model: &str) -> Ran {
        let ran = self.run(model).await;
        assert_eq!(ran.outcome.ending, Ending::Done, "{model}");
        assert_eq!(self.model.refusals(), [""; 0], "{model}");
        assert_eq!(self.model.steps_left(), 0, "{model}");
        ran
    }

    /// Runs to a provider failure, and returns what the user is told.
    pub async fn fail(&self, model: &str) -> String {
        match self.run(model).await.outcome.ending {
            Ending::ProviderFailed(message) => message,
            other => panic!("{model} ended with: {other}"),
        }
    }
}

#[track_caller]
pub fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "`{phrase}` is missing from: {text}");
    }
}
