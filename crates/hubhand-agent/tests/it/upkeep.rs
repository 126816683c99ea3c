//! Long runs stay within the window, and keep their task and plan.

use hubhand_agent::{Completion, Effect, Ending, ModelError};
use serde_json::json;

use crate::support::{Bench, Script, Step, assert_says, call, calls, say, text, tool};

fn dump(bytes: usize) -> (&'static str, serde_json::Value) {
    ("dump", json!({"bytes": bytes}))
}

fn bench(
    steps: impl IntoIterator<Item = Step>,
    window: Option<u64>,
    max_bytes: Option<usize>,
) -> Bench {
    let mut script = Script::new(steps);
    (script.window, script.max_bytes) = (window, max_bytes);
    let mut bench = Bench::with(script);
    let dump =
        |input: &serde_json::Value| Ok("x".repeat(input["bytes"].as_u64().unwrap() as usize));
    bench.agent.tools.push(tool("dump", Effect::Reads, dump));
    bench
}

#[tokio::test]
async fn old_output_is_dropped_rarely_and_the_newest_is_kept_whole() {
    let steps = vec![calls(&[dump(2_000), dump(2_000)]); 100].into_iter().chain([say("Done.")]);
    let mut bench = bench(steps, Some(50_000), None);
    assert_eq!(bench.run().await.ending, Ending::Done);
    let seen = bench.model.seen();
    let edits = seen.windows(2).filter(|it| !it[1].messages.starts_with(&it[0].messages)).count();
    assert!((1..=5).contains(&edits), "{edits} edits");
    for request in &seen[1..] {
        assert!(request.all().len() < 175_000);
        assert_says(&request.all(), "The task.");
        assert_eq!(request.last()[..2], ["x".repeat(2_000), "x".repeat(2_000)]);
    }
}

#[tokio::test]
async fn when_whole_turns_must_go_the_task_follow_ups_and_plan_stay() {
    let plan = call("write_todos", json!({"todos": [{"content": "Fix it", "status": "pending"}]}));
    let writes =
        (0..12).map(|count| call("write", json!({"n": count, "content": "y".repeat(5_000)})));
    let steps = [plan, say("Planned.")].into_iter().chain(writes).chain([say("Done.")]);
    let mut bench = bench(steps, None, Some(30_000));
    bench.agent.planning = true;
    bench.run().await;
    assert_eq!(bench.prompt("And be brief.".into()).await.ending, Ending::Done);
    let last = bench.model.seen().pop().unwrap();
    assert_eq!(last.system, "Rules.");
    for kept in ["The task.", "And be brief.", "[pending] Fix it", "were dropped for space"] {
        assert_says(&last.all(), kept);
    }
}

#[tokio::test]
async fn one_batch_that_is_too_long_is_cut_with_every_result_in_place() {
    let batch = calls(&[dump(60_000), ("read", text("short")), dump(60_000)]);
    let mut bench = bench([batch, say("Done.")], None, Some(20_000));
    assert_eq!(bench.run().await.ending, Ending::Done);
    let told = bench.model.seen().pop().unwrap().last();
    assert_eq!(told[1], "short");
    assert_says(&told[0], "bytes cut here");
    assert_says(&told[2], "bytes cut here");
}

#[tokio::test]
async fn recovery_is_bounded() {
    let overflow = Err(ModelError::Overflow("the prompt is too long".into()));
    let steps = [calls(&[dump(90_000)])].into_iter().chain(vec![overflow; 50]);
    let mut bench = bench(steps, None, None);
    assert_says(&bench.run().await.ending.to_string(), "choose a model with a larger context");
    assert_eq!(bench.model.seen().len(), 6);
}

#[tokio::test]
async fn a_task_that_cannot_fit_is_sent_once() {
    let mut bench = bench([], None, Some(10));
    assert_says(&bench.run().await.ending.to_string(), "Shorten the task");
    assert_eq!(bench.model.seen().len(), 1);
}

#[tokio::test]
async fn upkeep_can_be_switched_off() {
    let mut bench = bench(vec![calls(&[dump(9_000)]); 9], Some(1_000), Some(30_000));
    bench.agent.upkeep = false;
    assert!(matches!(bench.run().await.ending, Ending::ProviderFailed(_)));
    assert_eq!(bench.model.seen().pop().unwrap().all().matches(&"x".repeat(9_000)).count(), 4);
}

#[tokio::test]
async fn a_prompt_that_the_server_shortened_stops_the_run() {
    let prose = "The quick brown fox jumps over the lazy dog, again. ".repeat(1_200);
    let padding = format!("Total{}\n", " ".repeat(400)).repeat(150);
    let ending = async |task: &str, tokens| {
        let answer = say("Done.").map(|it| Completion { prompt_tokens: Some(tokens), ..it });
        Bench::new([answer]).prompt(task.into()).await.ending
    };
    for tokens in [2_048, 4_096] {
        assert_says(&ending(&prose, tokens).await.to_string(), "Raise the server's context size");
    }
    assert_eq!(ending(&prose, 14_000).await, Ending::Done);
    assert_eq!(ending(&prose, 0).await, Ending::Done);
    assert_eq!(ending(&padding, 900).await, Ending::Done);
}
