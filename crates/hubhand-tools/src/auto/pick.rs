//! The `auto` preset: one request picks the tools that a task starts with.

use hubhand_agent::{Event, ToolSpec};
use hubhand_github::catalogue::{self, CORE, Context, Preset, Presets};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Evaluator;
use crate::Selection;

const MAX_TOOLS: usize = 8;
const MIN_TOOL_PROBABILITY: f64 = 0.5;
const MAX_PRESETS: usize = 2;
const MIN_PRESET_PROBABILITY: f64 = 0.7;
/// The most that the definitions and the prompt come to. A tool that does not fit is still within reach.
const START_BYTES: usize = 4500;
/// A shorter description only repeats its tool's name.
const TELLING_CHARS: usize = 36;

#[derive(Deserialize, JsonSchema)]
struct Picks {
    picks: Vec<Pick>,
}

#[derive(Deserialize, JsonSchema)]
struct Pick {
    name: String,
    /// From 0 to 1, that the request needs it.
    probability: f64,
}

/// The core tools, up to eight that `request` is likely to need, and `callGithubTool` for the rest.
///
/// Keep the result for a whole conversation, so that the provider's prompt cache stays valid.
/// If the model fails, it is the `repo-explorer` tools, with a warning to the run's observer.
pub async fn pick_tools(evaluator: &Evaluator, request: &str) -> Selection {
    let candidates =
        catalogue::all().map(|entry| entry.spec).filter(|spec| !CORE.contains(&spec.name));
    let candidates: Vec<_> = candidates
        .map(|spec| {
            let purpose = spec.description.split(". ").next();
            (
                spec.name,
                purpose.filter(|purpose| purpose.len() >= TELLING_CHARS).unwrap_or_default(),
            )
        })
        .collect();
    let Some(likely) = rate(evaluator, request, &candidates, MIN_TOOL_PROBABILITY).await else {
        return Selection {
            tools: Selection::from(Preset::RepoExplorer).tools,
            ..Selection::auto(&[])
        };
    };
    let mut picked = Vec::new();
    for name in likely.into_iter().take(MAX_TOOLS) {
        picked.push(name);
        let selection = Selection::auto(&picked);
        let definitions = serde_json::json!(selection.definitions(&Context::default()));
        if definitions.to_string().len() + selection.prompt.len() > START_BYTES {
            picked.pop();
        }
    }
    Selection::auto(&picked)
}

/// The one or two presets that fit `request`, with their prompts. Unlike [`pick_tools`], this does limit the agent.
///
/// It is `repo-explorer` when no other fits, or when the model fails.
pub async fn pick_presets(evaluator: &Evaluator, request: &str) -> Selection {
    let narrow = || Preset::ALL.iter().copied().filter(|preset| *preset != Preset::Maintainer);
    let candidates: Vec<_> = narrow().map(|preset| (preset.name(), preset.purpose())).collect();
    let likely =
        rate(evaluator, request, &candidates, MIN_PRESET_PROBABILITY).await.unwrap_or_default();
    let likely =
        likely.into_iter().filter_map(|name| narrow().find(|preset| preset.name() == name));
    let mut picked: Vec<Preset> =
        likely.filter(|preset| *preset != Preset::RepoExplorer).take(MAX_PRESETS).collect();
    if picked.is_empty() {
        picked.push(Preset::RepoExplorer);
    }
    Presets::from_iter(picked).into()
}

/// The names that are rated at least `least`, the likeliest first.
async fn rate(
    evaluator: &Evaluator,
    request: &str,
    candidates: &[(&'static str, &str)],
    least: f64,
) -> Option<Vec<&'static str>> {
    let list: String = candidates
        .iter()
        .map(|(name, purpose)| format!("\n{name} {purpose}").trim_end().to_owned())
        .collect();
    let system = format!(
        "Do not carry out the user's request. Call `pick` once, with those of these that an agent would need for it:{list}"
    );
    let form = ToolSpec::new::<Picks>("pick", "Name what the request needs.");
    let answer = evaluator.ask(&system, request.to_owned(), form).await;
    let Picks { mut picks } = answer
        .inspect_err(|why| {
            evaluator.tell(Event::Warning(&format!(
                "Picking tools failed, so the run starts with those of repo-explorer: {why}"
            )))
        })
        .ok()?;
    picks.retain(|pick| pick.probability >= least);
    picks.sort_by(|one, other| other.probability.total_cmp(&one.probability));
    let mut names = Vec::new();
    for pick in picks {
        names.extend(
            candidates
                .iter()
                .map(|(name, _)| *name)
                .find(|name| *name == pick.name)
                .filter(|name| !names.contains(name)),
        );
    }
    Some(names)
}
