//! Servers that are almost compatible with OpenAI's.

use hubhand_testkit::model::Step;
use serde_json::{Value, json};

use crate::support::{Bench, LOCAL, assert_says, read};

fn streamed(fragments: Value) -> Step {
    let chunk =
        |delta, finish| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
    let fragments = fragments.as_array().unwrap().iter();
    let chunks = fragments.map(|fragment| chunk(json!({"tool_calls": [fragment]}), json!(null)));
    Step::events(chunks.chain([chunk(json!({}), json!("stop")), json!("[DONE]")]))
}

#[tokio::test]
async fn separate_calls_are_assembled_however_they_are_numbered() {
    let whole =
        |path: &str| json!({"name": "read", "arguments": json!({"path": path}).to_string()});
    let (name, open) =
        (json!({"name": "read", "arguments": ""}), json!({"arguments": "{\"path\": "}));
    let close = |path: &str| json!({"arguments": format!("\"{path}\"}}")});
    let habits = json!({
        "no id or index": [{"function": whole("a")}, {"function": whole("b")}],
        "index 0 and no id": [{"index": 0, "function": whole("a")}, {"index": 0, "function": whole("b")}],
        "index 0 and one id": [
            {"index": 0, "id": "same", "function": whole("a")},
            {"index": 0, "id": "same", "function": whole("b")},
        ],
        "index 0 and two ids": [
            {"index": 0, "id": "one", "function": name}, {"index": 0, "function": open},
            {"index": 0, "function": close("a")},
            {"index": 0, "id": "two", "function": name}, {"index": 0, "function": open},
            {"index": 0, "function": close("b")},
        ],
        "index 0, no id, in pieces": [
            {"index": 0, "function": name}, {"index": 0, "function": open}, {"index": 0, "function": close("a")},
            {"index": 0, "function": name}, {"index": 0, "function": open}, {"index": 0, "function": close("b")},
        ],
        "a new id on each piece": [
            {"index": 0, "id": "p", "function": name}, {"index": 0, "id": "q", "function": open},
            {"index": 0, "id": "r", "function": close("a")}, {"index": 1, "id": "s", "function": whole("b")},
        ],
        "interleaved": [
            {"index": 0, "id": "one", "function": name}, {"index": 1, "id": "two", "function": name},
            {"index": 0, "function": open}, {"index": 1, "function": open},
            {"index": 0, "function": close("a")}, {"index": 1, "function": close("b")},
        ],
        "arguments as objects": [
            {"index": 0, "function": {"name": "read", "arguments": {"path": "a"}}},
            {"index": 0, "function": {"name": "read", "arguments": {"path": "b"}}},
        ],
    });
    for (habit, fragments) in habits.as_object().unwrap() {
        let turn = streamed(fragments.clone());
        let bench = Bench::new([turn.clone(), turn, Step::say("Done.")]);
        bench.run(LOCAL).await;
        assert_eq!(bench.reads(), ["a", "b", "a", "b"], "{habit}");
        assert_eq!(bench.model.refusals(), [""; 0], "{habit}");
        assert_eq!(
            bench.model.requests()[2].last_results,
            ["contents of a", "contents of b"],
            "{habit}"
        );
    }
}

#[tokio::test]
async fn a_reply_may_come_whole_or_without_a_finish_reason() {
    let call = json!({"id": "one", "function": {"name": "read", "arguments": "{\"path\": \"a\"}"}});
    let choice =
        json!({"message": {"role": "assistant", "tool_calls": [call]}, "finish_reason": "stop"});
    let bench = Bench::new([
        Step::http(200, &[], json!({"object": "chat.completion", "choices": [choice]})),
        Step::events([json!({"choices": [{"delta": {"content": "Done."}}]}), json!("[DONE]")]),
    ]);
    assert_eq!(bench.finish(LOCAL).await.outcome.answer, "Done.");
    assert_eq!(bench.reads(), ["a"]);
}

#[tokio::test]
async fn a_server_without_a_key_gets_no_credentials() {
    let mut bench = Bench::new([]);
    bench.options.env.remove("OPENAI_COMPATIBLE_API_KEY");
    // Every vendor's variable holds a key that this server accepts, so a leak would succeed.
    assert_says(
        &bench.fail(LOCAL).await,
        &["HTTP 401", "OPENAI_COMPATIBLE_API_KEY or PROVIDER_API_KEY"],
    );
}

#[tokio::test]
async fn no_user_message_comes_straight_after_a_result() {
    let mut bench = Bench::new([read("a"), Step::say("Done.")]);
    bench.limits.max_turns = Some(3);
    bench.finish(LOCAL).await;
    let request = bench.model.requests().pop().unwrap();
    assert_eq!(request.last_message, "");
    assert_says(&request.last_results[0], &["contents of a", "turn limit is near"]);
}
