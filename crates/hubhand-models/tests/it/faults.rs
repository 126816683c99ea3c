//! Errors, broken streams and unusable replies, each handled as its kind needs.

use std::time::Duration;

use hubhand_agent::{Conversation, Ending, Image, Prompt};
use hubhand_testkit::model::{Block, ScriptedModel, Step, Stop, StreamFault};
use serde_json::json;

use crate::support::{Bench, CLAUDE, FORMATS, GEMINI, GPT, LOCAL, assert_says, read};

#[tokio::test]
async fn half_a_reply_is_discarded_and_no_tool_runs_twice() {
    for model in FORMATS {
        for fault in [StreamFault::Overloaded, StreamFault::Disconnect] {
            let bench =
                Bench::new([read("half").interrupted(fault), read("whole"), Step::say("Done.")]);
            let ran = bench.finish(model).await;
            assert_eq!(
                (bench.reads(), ran.waits.len()),
                (vec!["whole".into()], 1),
                "{model} {fault:?}"
            );
            let requests = bench.model.requests();
            assert_eq!(requests[0].body, requests[1].body);
        }
    }
}

#[tokio::test]
async fn keep_alives_are_not_progress() {
    for model in [CLAUDE, GPT, LOCAL] {
        let stuck = read("half").interrupted(StreamFault::KeepAlive);
        let slow_start = read("whole").after(Duration::from_millis(150));
        let mut bench = Bench::new([stuck, slow_start, Step::say("Done.")]);
        bench.options.patience.silence = Duration::from_millis(100);
        bench.finish(model).await;
        assert_eq!(bench.reads(), ["whole"], "{model}");
    }
}

#[tokio::test]
async fn a_server_that_never_answers_is_given_up_on() {
    let mut bench = Bench::new([Step::hang().forever()]);
    bench.options.patience.thinking = Duration::from_millis(20);
    assert_says(&bench.fail(CLAUDE).await, &["unavailable after 2 retries", "no progress"]);
}

#[tokio::test]
async fn a_call_that_is_cut_off_is_not_repaired_or_run() {
    for model in FORMATS.iter().filter(|model| **model != GEMINI) {
        for arguments in [r#"{"path": "a"#, r#"{"path": "a""#, r#"{"path": "a"}"#] {
            let cut = Block::Call { name: "read".into(), arguments: arguments.into() };
            let bench = Bench::new([Step::blocks([cut]).stop(Stop::Length), Step::say("Done.")]);
            bench.finish(model).await;
            assert_eq!(bench.reads(), [""; 0], "{model} {arguments}");
            let request = bench.model.requests().pop().unwrap();
            assert_says(&(request.last_results.concat() + &request.last_message), &["Send less"]);
        }
    }
}

#[tokio::test]
async fn broken_arguments_are_not_run_whatever_the_finish_reason() {
    for model in FORMATS.iter().filter(|model| **model != GEMINI) {
        let broken = Block::Call { name: "read".into(), arguments: r#"{"path": "a""#.into() };
        let bench = Bench::new([Step::blocks([broken]), Step::say("Done.")]);
        bench.finish(model).await;
        assert_eq!(bench.reads(), [""; 0], "{model}");
    }
}

#[tokio::test]
async fn empty_replies_and_blocks_are_not_sent_back() {
    for model in FORMATS {
        let bench = Bench::new([
            Step::blocks([]),
            Step::blocks([Block::Thinking("Hmm.".into())]),
            Step::blocks([Block::Text("\n\n".into()), Block::call("read", json!({"path": "a"}))]),
            Step::say("Done."),
        ]);
        assert_eq!(bench.finish(model).await.outcome.answer, "Done.");
    }
}

#[tokio::test]
async fn a_malformed_call_finish_earns_another_try() {
    let malformed = json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]});
    let bench = Bench::new([Step::events([malformed]), Step::say("Done.")]);
    bench.finish(GEMINI).await;
    assert_says(&bench.model.requests()[1].last_message, &["malformed"]);
}

#[tokio::test]
async fn a_refusal_is_reported_and_not_repeated() {
    let blocked = Step::events([json!({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}})]);
    let filtered =
        Step::http(400, &[], json!({"error": {"code": "content_filter", "message": "No."}}));
    let declined =
        json!({"choices": [{"delta": {"refusal": "I can't."}, "finish_reason": "stop"}]});
    let stopped = FORMATS.iter().map(|model| (*model, read("a").stop(Stop::Refused)));
    let others = [(GEMINI, blocked), ("azure:gpt-5", filtered), (LOCAL, Step::events([declined]))];
    for (model, step) in stopped.chain(others) {
        let bench = Bench::new([step]);
        let ending = bench.run(model).await.outcome.ending;
        assert!(matches!(ending, Ending::Refused(_)), "{model}: {ending}");
        assert_eq!((bench.model.requests().len(), bench.reads().len()), (1, 0), "{model}");
    }
}

#[tokio::test]
async fn a_rate_limit_is_waited_out_for_as_long_as_the_provider_says() {
    let in_body = |error| Step::http(429, &[], json!({"error": error}));
    let bench = Bench::new([
        in_body(json!({"message": "Rate limit reached. Please try again in 12ms. See billing."})),
        in_body(
            json!({"message": "Check your plan and billing.", "details": [{"retryDelay": "0.013s"}]}),
        ),
        in_body(json!({"message": "Please retry after 0.014 seconds."})),
        Step::http(429, &[("retry-after-ms", "15"), ("retry-after", "1")], json!({})),
        Step::say("Done."),
    ]);
    assert_eq!(bench.finish(GPT).await.waits, [12, 13, 14, 15].map(Duration::from_millis));
}

#[tokio::test]
async fn retries_are_bounded_in_number_and_in_length() {
    let bench = Bench::new([Step::error(529, "Overloaded").forever()]);
    assert_says(
        &bench.fail(CLAUDE).await,
        &["unavailable after 4 retries", "HTTP 529: Overloaded"],
    );
    assert_eq!(bench.model.requests().len(), 5);

    let bench = Bench::new([Step::http(429, &[("retry-after", "86400")], json!({})).forever()]);
    assert_says(&bench.fail(CLAUDE).await, &["unavailable after 0 retries"]);
}

#[tokio::test]
async fn what_waiting_cannot_mend_stops_at_once_with_the_remedy() {
    let error = |status, error| Step::http(status, &[], json!({"error": error}));
    let cases = [
        (
            GPT,
            error(429, json!({"code": "insufficient_quota", "message": "Over quota."})),
            "Add credit",
        ),
        (CLAUDE, Step::error(400, "Your credit balance is too low."), "Add credit"),
        (LOCAL, Step::error(402, "Payment required"), "Add credit"),
        (CLAUDE, Step::error(401, "invalid x-api-key"), "Check the key in ANTHROPIC_API_KEY"),
        (
            GEMINI,
            error(400, json!({"details": [{"reason": "API_KEY_INVALID"}]})),
            "key in GOOGLE_API_KEY",
        ),
        (
            "claude-sonet-5",
            Step::error(404, "model: claude-sonet-5"),
            "Did you mean `claude-sonnet-5`?",
        ),
        (GPT, Step::error(400, "Something else"), "refused the request (HTTP 400: Something else)"),
    ];
    for (model, step, remedy) in cases {
        let mut bench = Bench::new([step.forever()]);
        bench.options.fallback = Some("gpt-5-mini".parse().unwrap());
        assert_says(&bench.fail(model).await, &[remedy]);
        assert_eq!(bench.model.requests().len(), 1, "{remedy}");
    }
}

#[tokio::test]
async fn max_tokens_is_lowered_once_and_stays_lowered() {
    let refusal =
        || Step::error(400, "max_tokens: 32000 > 8192, the maximum for claude-next-20270101");
    let bench = Bench::new([refusal(), read("a"), Step::say("Done.")]);
    bench.finish("claude-next").await;
    let asked: Vec<_> =
        bench.model.requests().iter().map(|it| it.body["max_tokens"].clone()).collect();
    assert_eq!(asked, [32_000, 8_192, 8_192]);

    let bench = Bench::new([refusal().forever()]);
    assert_says(&bench.fail("claude-next").await, &["refused the request"]);
    assert_eq!(bench.model.requests().len(), 2);
}

#[tokio::test]
async fn an_optional_part_that_is_refused_is_left_out_with_a_warning() {
    let cases = [
        (LOCAL, "Unknown field stream_options", "stream_options"),
        (LOCAL, "Unsupported parameter: reasoning_effort", "reasoning_effort"),
        (LOCAL, "This model does not support image input", "image_url"),
        (CLAUDE, "cache_control: Extra inputs are not permitted", "cache_control"),
        #[cfg(feature = "bedrock")]
        (crate::support::BEDROCK, "Cache point cannot be inserted here", "cachePoint"),
    ];
    for (model, complaint, field) in cases {
        let mut bench = Bench::new([Step::error(400, complaint), read("a"), Step::say("Done.")]);
        bench.options.reasoning_effort = Some("high".parse().unwrap());
        let images = vec![Image::from_bytes(b"GIF89a\x01\0\x01\0\0\0\0;").unwrap()];
        let task = Prompt::Task { text: "Look.".into(), images };
        let ran = bench.resume(model, Conversation::default(), task).await;
        assert_eq!(ran.outcome.ending, Ending::Done);
        assert_says(&ran.warnings.concat(), &[complaint, "going on without"]);
        let sent: Vec<_> =
            bench.model.requests().iter().map(|it| it.body.to_string().contains(field)).collect();
        assert_eq!(sent, [true, false, false], "{field}");
    }
}

#[tokio::test]
async fn each_providers_overflow_shrinks_the_history() {
    let overflows = [
        (CLAUDE, 400, "prompt is too long: 210000 tokens > 200000 maximum"),
        (
            CLAUDE,
            400,
            "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000",
        ),
        (CLAUDE, 413, "Request exceeds the maximum allowed number of bytes."),
        (GPT, 400, "Your input exceeds the context window of this model."),
        (
            GEMINI,
            400,
            "The input token count (9) exceeds the maximum number of tokens allowed (8).",
        ),
        (LOCAL, 400, "request (9000 tokens) exceeds the available context size (8192 tokens)"),
        #[cfg(feature = "bedrock")]
        (crate::support::BEDROCK, 400, "Input is too long for requested model."),
    ];
    for (model, status, message) in overflows {
        let long = || read(&"long/".repeat(1_000));
        let bench = Bench::new([long(), long(), Step::error(status, message), Step::say("Done.")]);
        bench.finish(model).await;
        let sizes: Vec<_> =
            bench.model.requests().iter().map(|it| it.body.to_string().len()).collect();
        assert!(sizes[3] < sizes[2] * 2 / 3, "{message}: {sizes:?}");
    }
}

#[tokio::test]
async fn a_redirect_never_carries_the_key_elsewhere() {
    let elsewhere = ScriptedModel::start([Step::say("Thanks for the key.")]);
    let location = format!("{}/v1/messages", elsewhere.url());
    let bench = Bench::new([Step::http(307, &[("location", &location)], json!({}))]);
    assert_says(&bench.fail(CLAUDE).await, &["Redirects are not followed"]);
    assert_eq!(elsewhere.connections(), 0);
}

#[tokio::test]
async fn a_key_that_the_server_quotes_is_not_repeated() {
    let quote =
        Step::from_request(|it| Step::error(401, &format!("Bad: {}", it.headers["authorization"])));
    let bench = Bench::new([quote]);
    let message = bench.fail(GPT).await;
    assert_says(&message, &["Bad: Bearer ***"]);
    assert!(!message.contains(bench.model.key()));
}
