//! Signed reasoning goes back intact to its issuer and to no one else. Effort reaches every format.

use hubhand_agent::{Conversation, Ending};
use hubhand_testkit::model::{Block, Step};
use serde_json::{Value, json};

use crate::support::{Bench, CLAUDE, FORMATS, GEMINI, GPT, LOCAL, assert_says, read};

fn thoughtful_turn() -> Step {
    Step::blocks([
        Block::Thinking("  First \"a\",\n then b. 🦀 ".into()),
        Block::Text("Reading a.".into()),
        Block::call("read", json!({"path": "a"})),
        Block::Thinking(String::new()),
        Block::Thinking("Now b.".into()),
        Block::call("read", json!({"path": "b"})),
    ])
}

#[tokio::test]
async fn interleaved_reasoning_survives_being_stored() {
    for model in FORMATS {
        let bench = Bench::new([thoughtful_turn(), Step::say("Done.")]);
        let stored = serde_json::to_string(&bench.finish(model).await.conversation).unwrap();

        bench.model.extend([Step::say("Nothing more.")]);
        let conversation: Conversation = serde_json::from_str(&stored).unwrap();
        let ran = bench.resume(model, conversation, "Anything else?".into()).await;
        assert_eq!(ran.outcome.ending, Ending::Done, "{model}");
        bench.model.assert_finished();
        assert!(bench.model.requests()[2].body.to_string().contains("then b. 🦀 "), "{model}");
    }
}

#[tokio::test]
async fn the_scripted_model_notices_reasoning_that_was_edited() {
    let bench = Bench::new([thoughtful_turn(), Step::say("Done."), Step::say("Again.")]);
    let stored = serde_json::to_string(&bench.run(CLAUDE).await.conversation).unwrap();
    let edited = serde_json::from_str(&stored.replace("Now b.", "Now c.")).unwrap();
    bench.resume(CLAUDE, edited, "Anything else?".into()).await;
    assert_eq!(bench.model.refusals()[0], "invalid signature in thinking block");
}

#[tokio::test]
async fn a_fallback_gets_the_calls_and_none_of_the_reasoning() {
    for first in FORMATS {
        for second in FORMATS.iter().filter(|second| *second != first) {
            let outage = vec![Step::error(503, "Down"); 4];
            let script = [vec![thoughtful_turn()], outage, vec![read("c"), Step::say("Done.")]];
            let mut bench = Bench::new(script.concat());
            bench.options.fallback = Some(second.parse().unwrap());
            let ran = bench.finish(first).await;

            assert_eq!(bench.reads(), ["a", "b", "c"]);
            assert_says(&ran.warnings[0], &["unavailable", "Continuing with"]);
            let requests = bench.model.requests();
            assert_eq!(requests[5].last_results, ["contents of a", "contents of b"]);
            assert_eq!(requests[6].path, requests[5].path, "the change is for good");
            assert!(!requests[5].body.to_string().contains("then b"), "{first} to {second}");
        }
    }
}

#[tokio::test]
async fn a_refused_signature_costs_one_turn_its_reasoning() {
    let earlier = Bench::new([thoughtful_turn(), Step::say("Done.")]).finish(CLAUDE).await;
    let refusal = Step::error(400, "messages.1.content.0: Invalid `signature` in `thinking` block");
    let bench = Bench::new([refusal, read("c"), Step::say("Done.")]);
    let ran = bench.resume(CLAUDE, earlier.conversation, "Go on.".into()).await;
    bench.model.assert_finished();
    assert_says(&ran.warnings[0], &["without earlier reasoning"]);
    let sent = bench.model.requests().into_iter().map(|it| it.body.to_string().contains("Now b."));
    assert_eq!(sent.collect::<Vec<_>>(), [true, false, true]);
}

async fn sent_with(model: &str, effort: Option<&str>) -> (Value, Vec<String>) {
    let mut bench = Bench::new([read("a"), Step::say("Done.")]);
    bench.options.reasoning_effort = effort.map(|it| it.parse().unwrap());
    let ran = bench.finish(model).await;
    (bench.model.requests().pop().unwrap().body, ran.warnings)
}

#[tokio::test]
async fn effort_is_spelled_for_each_format_and_sent_only_when_set() {
    let places = [
        (CLAUDE, "/output_config/effort"),
        (GPT, "/reasoning/effort"),
        ("azure:my-deployment", "/reasoning/effort"),
        (GEMINI, "/generationConfig/thinkingConfig/thinkingLevel"),
        ("openrouter:some/model", "/reasoning/effort"),
        (LOCAL, "/reasoning_effort"),
        #[cfg(feature = "bedrock")]
        ("bedrock:anthropic.claude-sonnet-5", "/additionalModelRequestFields/output_config/effort"),
        #[cfg(feature = "vertex")]
        ("vertex:claude-sonnet-5", "/output_config/effort"),
    ];
    for (model, place) in places {
        let (body, warnings) = sent_with(model, Some("high")).await;
        assert_eq!((body.pointer(place), warnings), (Some(&json!("high")), vec![]), "{model}");
        let (body, _) = sent_with(model, None).await;
        assert_eq!((body.pointer(place), body.get("temperature")), (None, None), "{model}");
    }
}

#[tokio::test]
async fn effort_becomes_the_nearest_thing_that_a_model_takes() {
    let (body, warnings) = sent_with("claude-haiku-4-5", Some("medium")).await;
    assert_eq!(body["thinking"], json!({"type": "enabled", "budget_tokens": 8_192}));
    assert_eq!(warnings.len(), 1);
    let (body, _) = sent_with("gemini-2.5-pro", Some("low")).await;
    assert_eq!(body["generationConfig"]["thinkingConfig"]["thinkingBudget"], 2_048);
    let (body, warnings) = sent_with(GEMINI, Some("max")).await;
    assert_eq!(body["generationConfig"]["thinkingConfig"]["thinkingLevel"], "high");
    assert_says(&warnings[0], &["using the reasoning effort `high`"]);
}
