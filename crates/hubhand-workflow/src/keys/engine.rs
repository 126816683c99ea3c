//! `engine:`, `model:` and the limits on a run's time and spending.

use serde_json::{Map, Value};

use crate::field::{Field, Fields, Phase};

/// Each engine, with the provider that is nearest to it and that provider's default model.
const ENGINES: [(&str, &str, &str); 5] = [
    ("copilot", "Anthropic", "claude-sonnet-5"),
    ("claude", "Anthropic", "claude-sonnet-5"),
    ("codex", "OpenAI", "gpt-5"),
    ("gemini", "Google", "gemini-2.5-pro"),
    ("pi", "Anthropic", "claude-sonnet-5"),
];
const CREDITS_PER_DOLLAR: f64 = 100.0;

/// The model, and how far it may go.
#[derive(Debug, Clone)]
pub struct Engine {
    /// The model that the file names, as hubhand names it.
    pub model: Option<String>,
    /// The model to use when nothing else names one.
    pub default_model: &'static str,
    /// How long the agent may work.
    pub timeout_minutes: u64,
    /// The most model turns.
    pub max_turns: u64,
    /// The most that a run may cost. `None` is no limit.
    pub max_cost_usd: Option<f64>,
    /// Whether an expression names the model, so that its provider is not known when compiling.
    pub model_varies: bool,
    /// The time limit of the agent's job, unless an expression sets the agent's.
    pub(crate) job_minutes: Option<u64>,
    pub(crate) env: Map<String, Value>,
    pub(crate) concurrency: Option<Value>,
}

impl Engine {
    pub(crate) fn read<'a>(top: &mut Fields<'a>) -> Self {
        let late = |field: Option<Field<'a>>| field.map(|field| field.late(&[Phase::Agent]));
        let (mut model, mut turns) = (top.take("model"), top.either("max-turns", "max-runs"));
        let (mut env, mut concurrency, mut chosen) = (Map::new(), None, ENGINES[0]);
        if let Some(field) = top.take("engine") {
            field.mapping_or("id", |keys| {
                let id = keys.take("id").and_then(|id| id.choice(&ENGINES.map(|(id, ..)| id)));
                chosen =
                    ENGINES.into_iter().find(|(known, ..)| Some(*known) == id).unwrap_or(chosen);
                model = model.take().or(keys.take("model"));
                turns = turns.take().or(keys.take("max-turns"));
                env = keys
                    .take("env")
                    .iter()
                    .flat_map(Field::children)
                    .map(|entry| (entry.name.clone(), entry.node.json()))
                    .collect();
                concurrency = keys.json("concurrency");
                keys.informational(
                    "version user-agent max-continuations harness copilot-sdk bare mcp",
                );
                keys.lacking(
                    "args command agent driver extensions config api-target model-routing",
                    "has no effect, since hubhand is its own agent and starts no engine",
                );
                keys.unenforceable("permission-mode", "limit the agent under `tools`");
            });
            let (id, provider, default) = chosen;
            let source = if model.is_some() {
                "the file's `model`".to_owned()
            } else {
                format!("`compile --model`, else the variable HUBHAND_MODEL, else {default}")
            };
            field.warn(format!("is `{id}`, for which the nearest provider is {provider}; hubhand's own agent runs, and the model is {source}"));
        }
        top.unenforceable(
            "models max-turn-cache-misses max-tool-denials max-effective-tokens",
            "use `model`, `max-turns` and `max-ai-credits`",
        );
        if let Some(daily) =
            top.take("max-daily-ai-credits").filter(|daily| daily.node.json() != -1)
        {
            daily.refuse("is a restriction that hubhand cannot enforce; bound the day with `max-ai-credits` and `on.cooldown`");
        }
        let (model, timeout) = (late(model), top.take("timeout-minutes"));
        let timeout_varies = timeout.as_ref().is_some_and(Field::is_pending);
        let timeout_minutes =
            late(timeout).and_then(|field| field.count()).unwrap_or(20).min(1 << 20);
        let credits = late(top.take("max-ai-credits"))
            .and_then(|field| field.parsed(credits))
            .unwrap_or(1000.0);
        Self {
            model_varies: model.as_ref().is_some_and(Field::is_pending),
            model: model.and_then(|field| model_name(&field, chosen.0)),
            default_model: chosen.2,
            // The agent ends in time to hand its work over. Whole hours spare most changes a new compile.
            job_minutes: (!timeout_varies).then(|| (timeout_minutes + 40).next_multiple_of(60)),
            timeout_minutes,
            max_turns: late(turns).and_then(|field| field.count()).unwrap_or(500),
            max_cost_usd: (credits > 0.0).then_some(credits / CREDITS_PER_DOLLAR),
            env,
            concurrency,
        }
    }
}

fn credits(text: &str) -> Result<f64, String> {
    let lower = text.to_lowercase();
    let scaled = [("k", 1e3), ("m", 1e6), ("", 1.0)].iter().find_map(|(suffix, scale)| {
        Some(lower.strip_suffix(suffix)?.parse::<i64>().ok()? as f64 * scale)
    });
    scaled.filter(|credits| *credits > 0.0 || text == "-1").ok_or_else(|| {
        format!(
            "must be a number of US cents such as `500` or `2k`, or `-1` for no limit, not `{text}`"
        )
    })
}

/// Engines have names of their own for the providers' models.
fn model_name(field: &Field, engine: &str) -> Option<String> {
    const ALIASES: [&str; 11] = [
        "auto",
        "agent",
        "small",
        "mini",
        "large",
        "sonnet",
        "haiku",
        "opus",
        "reasoning",
        "coding",
        "default",
    ];
    let text = field.text()?;
    let name = ["copilot/", "anthropic/", "openai/", "google/"]
        .iter()
        .find_map(|prefix| text.strip_prefix(prefix))
        .unwrap_or(&text);
    if ALIASES.contains(&name.to_lowercase().as_str()) {
        field.warn(format!(
            "is `{text}`, an engine's alias and no model; the default model is used"
        ));
        return None;
    }
    match engine {
        _ if name.starts_with("claude") => Some(name.replace('.', "-")),
        _ if name.contains(':') || name.starts_with("gpt") || name.starts_with("gemini") => {
            Some(name.to_owned())
        }
        // These engines speak one provider's protocol, whoever made the model.
        "claude" => Some(format!("anthropic:{name}")),
        "codex" => Some(format!("openai:{name}")),
        "gemini" => Some(format!("google:{name}")),
        _ => {
            field.warn(format!("is `{text}`, whose provider is not known; the default model is used. Write it as `provider:name`"));
            None
        }
    }
}
