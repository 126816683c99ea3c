//! Replies that look like the end of the work and are not.

use std::sync::Arc;

use async_trait::async_trait;
use hubhand_agent::{Block, Completion, Ending, Finish, ModelError, Stop};

use crate::support::{Bench, Step, assert_says, call, calls, reply, say, text};

#[tokio::test]
async fn an_unusable_reply_is_left_out_and_asked_for_again_a_few_times() {
    let cases = [
        (reply(vec![], Stop::Finished), "was empty"),
        (say(" \n"), "was empty"),
        (reply(vec![Block::Reasoning("Hmm.".into())], Stop::Finished), "was empty"),
        (reply(vec![], Stop::Malformed), "malformed"),
        (reply(vec![Block::Text("The answer is".into())], Stop::Length), "output limit"),
    ];
    for (step, advice) in cases {
        let mut bench = Bench::new([step.clone(), say("Done.")]);
        assert_eq!(bench.run().await.answer, "Done.");
        assert_eq!(bench.model.seen()[1].messages.len(), 1);
        assert_says(&bench.told(1)[1], advice);

        let outcome = Bench::new(vec![step; 4]).run().await;
        assert!(
            matches!(outcome.ending, Ending::Stalled(_)) && outcome.answer.is_empty(),
            "{outcome:?}"
        );
    }
}

#[tokio::test]
async fn working_in_between_earns_a_fresh_set_of_tries() {
    let spell = [say(""), say(""), say(""), call("read", text("a"))];
    let mut bench = Bench::new([&spell[..], &spell, &[say("Done.")]].concat());
    assert_eq!(bench.run().await.ending, Ending::Done);
}

#[tokio::test]
async fn of_a_turn_that_hit_the_output_limit_only_the_whole_calls_run() {
    let cut = |step: Step| step.map(|it| Completion { stop: Stop::Length, ..it });
    let mut bench = Bench::new([
        cut(calls(&[("write", text("whole")), ("write", text("half"))])),
        say("Done."),
    ]);
    bench.run().await;
    assert_eq!(bench.told(1)[0], "whole");
    assert_says(&bench.told(1)[1], "Not run: your output hit the token limit");

    let ending = Bench::new(vec![cut(call("write", text("half"))); 4]).run().await.ending;
    assert_eq!(ending, Ending::Stalled("its calls kept arriving incomplete".into()));
}

#[tokio::test]
async fn a_call_written_as_text_is_corrected_and_never_becomes_the_answer() {
    let written = [
        r#"{"name": "read", "arguments": {"text": "a"}}"#,
        r#"[{"type": "function", "function": {"name": "read", "parameters": {}}}]"#,
        "I will read it.\n```json\n{\n  \"name\": \"read\",\n  \"arguments\": {}\n}\n```",
        "Let me look.\n<tool_call>\n{\"name\": \"read\", \"arguments\": {}}\n</tool_call>",
        "<function=write><parameter=text>`a`</parameter></function>",
        "[TOOL_CALLS]read{\"text\": \"a\"}",
        "read(text=\"a\")",
    ];
    for written in written {
        let mut bench = Bench::new(vec![say(written); 4]);
        let outcome = bench.run().await;
        assert_says(&outcome.ending.to_string(), "wrote a tool call as text");
        assert_says(&bench.told(1)[1], "nothing ran");
        assert_eq!(outcome.answer, "");
    }
}

#[tokio::test]
async fn talking_about_calls_is_an_answer() {
    let answers = [
        "The parser drops `<tool_call>` tags before it can read them.",
        "It sends:\n```\n<tool_call>read</tool_call>\n```\nwhich is wrong.",
        "Send this:\n{\"name\": \"read\", \"arguments\": {}}\nand it works.",
        "{\"name\": \"left-pad\", \"arguments\": []}",
        "I changed read(text) to take a path (as asked)",
    ];
    for answer in answers {
        assert_eq!(Bench::new([say(answer)]).run().await.answer, answer);
    }
}

#[tokio::test]
async fn a_refusal_and_a_provider_failure_each_have_their_ending() {
    let refusal = reply(vec![Block::Text("Well,".into())], Stop::Refused("policy".into()));
    assert_eq!(Bench::new([refusal]).run().await.ending, Ending::Refused("policy".into()));
    let outage = Err(ModelError::Unavailable("it is down".into()));
    assert_eq!(
        Bench::new([outage]).run().await.ending,
        Ending::ProviderFailed("it is down".into())
    );
}

struct WantsTests;

#[async_trait]
impl Finish for WantsTests {
    async fn check(&self, answer: &str) -> Option<String> {
        (!answer.contains("tested")).then(|| "Run the tests.".into())
    }
}

#[tokio::test]
async fn the_finish_hook_hands_work_back_but_not_for_ever() {
    let mut bench =
        Bench::new([say("Fixed."), call("write", text("ok")), say("Fixed and tested.")]);
    bench.agent.finish = Some(Arc::new(WantsTests));
    assert_eq!(bench.run().await.answer, "Fixed and tested.");
    assert_eq!(bench.told(1), ["Run the tests."]);

    let mut bench = Bench::new(vec![say("Fixed."); 4]);
    bench.agent.finish = Some(Arc::new(WantsTests));
    assert!(matches!(bench.run().await.ending, Ending::Stalled(_)));
}
