//! Limits warn first, end the run by name, and leave a history that can be continued.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hubhand_agent::{Budget, CallContext, Effect, Ending, Limits, typed_tool};
use serde_json::{Value, json};

use crate::support::{Bench, Script, Step, assert_says, assert_valid, call, calls, say, text};

fn edits() -> impl Iterator<Item = Step> {
    (0..20).map(|count| call("write", text(&format!("edit {count}"))))
}

#[tokio::test]
async fn the_model_is_warned_once_before_each_kind_of_limit_ends_the_run() {
    let none = Limits::default();
    let cases = [
        (Limits { max_cost_usd: Some(10.0), ..none }, Ending::CostLimit, "cost"),
        (Limits { max_total_tokens: Some(1_000), ..none }, Ending::TokenLimit, "token"),
        (Limits { max_turns: Some(10), ..none }, Ending::TurnLimit, "turn"),
    ];
    for (limits, ending, name) in cases {
        let mut bench = Bench::new(edits()).limited(limits);
        assert_eq!(bench.run().await.ending, ending);
        let seen = bench.model.seen();
        assert_eq!(seen.len(), 10);
        assert!(!seen[6].all().contains("limit is near"));
        assert_says(&seen[8].all(), &format!("{name} limit is near"));
        assert_eq!(seen[9].all().matches("limit is near").count(), 1);
        assert_says(
            &serde_json::to_string(&bench.conversation).unwrap(),
            r#""text":"edit 9","status":"done""#,
        );
    }
}

#[tokio::test]
async fn an_answer_that_has_been_paid_for_is_kept() {
    let mut bench =
        Bench::new([say("Done.")]).limited(Limits { max_cost_usd: Some(0.5), ..Limits::default() });
    assert_eq!(bench.run().await.ending, Ending::Done);
    assert_eq!(bench.run().await.ending, Ending::CostLimit);
    assert_eq!(bench.context.budget.spent().cost_usd(), Some(1.0));
}

#[tokio::test]
async fn without_a_price_the_cost_is_unknown_and_the_user_is_told_first() {
    let mut script = Script::new([call("read", text("a")), say("Done.")]);
    script.usage.cost_usd = None;
    let mut bench =
        Bench::with(script).limited(Limits { max_cost_usd: Some(1.0), ..Limits::default() });
    assert_eq!(bench.run().await.ending, Ending::Done);
    let spent = bench.context.budget.spent();
    assert_eq!((spent.cost_usd(), spent.total_tokens()), (None, 200));
    assert_says(&bench.events.lines()[0], "cost limit cannot hold");
    assert_eq!(bench.events.lines().concat().matches("cannot hold").count(), 1);
}

#[tokio::test]
async fn the_time_limit_and_cancellation_interrupt_a_tool_and_keep_what_was_done() {
    for ending in [Ending::TimeLimit, Ending::Cancelled] {
        let turn =
            calls(&[("write", text("saved")), ("hang", json!({})), ("write", text("never"))]);
        let max_runtime = (ending == Ending::TimeLimit).then_some(Duration::from_millis(300));
        let mut bench =
            Bench::new([turn, say("Done.")]).limited(Limits { max_runtime, ..Limits::default() });
        let (cancel, given) = (bench.context.cancel.clone(), Arc::new(OnceLock::new()));
        let keep = given.clone();
        bench.agent.tools.push(typed_tool(
            "hang",
            "",
            Effect::Writes,
            move |_: Value, call: CallContext| {
                keep.set(call.cancel).unwrap();
                if max_runtime.is_none() {
                    cancel.cancel();
                }
                std::future::pending()
            },
        ));
        assert_eq!(bench.run().await.ending, ending);
        assert!(given.get().unwrap().is_cancelled());
        assert_valid(&bench.conversation.messages);

        (bench.context.budget, bench.context.cancel) = (Budget::default(), Default::default());
        assert_eq!(bench.prompt("Continue.".into()).await.ending, Ending::Done);
        let told = bench.told(1);
        assert_eq!((&*told[0], &*told[3]), ("saved", "Continue."));
        assert_says(&told[1], "may or may not have run");
    }
}

fn at_most_three(steps: Vec<Step>) -> Bench {
    Bench::new(steps).limited(Limits { max_repeated_calls: Some(3), ..Limits::default() })
}

#[tokio::test]
async fn repeating_a_call_earns_a_warning_and_then_stalls_the_run() {
    let (same, reordered) = (json!({"text": "a", "n": 1}), json!({"n": 1, "text": "a"}));
    let mut bench = at_most_three(vec![
        call("write", same.clone()),
        call("read", text("other")),
        call("write", reordered),
        call("write", same),
    ]);
    assert_eq!(
        bench.run().await.ending,
        Ending::Stalled("it made the same `write` call 3 times".into())
    );
    assert_says(&bench.told(3)[1], "Once more ends the run");
    assert_valid(&bench.conversation.messages);
}

#[tokio::test]
async fn testing_after_each_new_edit_is_progress_and_swapping_two_edits_is_not() {
    let with_tests = |edit| [edit, call("write", text("run the tests"))];
    let progress = edits().take(6).flat_map(with_tests).chain([say("Done.")]);
    assert_eq!(at_most_three(progress.collect()).run().await.ending, Ending::Done);

    let swaps = (0..12).map(|count| call("write", text(["this", "that"][count % 2])));
    assert!(matches!(at_most_three(swaps.collect()).run().await.ending, Ending::Stalled(_)));
}
