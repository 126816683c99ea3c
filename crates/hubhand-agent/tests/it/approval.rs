//! A run that waits for approval is stored, and taken up by another process.

use hubhand_agent::{Answer, CallContext, Effect, Ending, Limits, Prompt, ToolError, typed_tool};
use serde_json::Value;

use crate::support::{Bench, Step, assert_says, calls, say, text};

fn asking(effect: Effect, steps: impl IntoIterator<Item = Step>) -> Bench {
    let mut bench =
        Bench::new(steps).limited(Limits { max_repeated_calls: Some(2), ..Limits::default() });
    bench.agent.tools.push(typed_tool(
        "ask",
        "",
        effect,
        async |input: Value, call: CallContext| {
            let what = input["text"].as_str().unwrap();
            if call.approved {
                Ok(format!("did {what}"))
            } else {
                Err(ToolError::Waiting(what.into()))
            }
        },
    ));
    bench
}

/// A new agent that has only the stored conversation.
fn restored(earlier: &Bench, effect: Effect) -> Bench {
    let mut bench = asking(effect, [say("Done.")]);
    bench.conversation =
        serde_json::from_str(&serde_json::to_string(&earlier.conversation).unwrap()).unwrap();
    bench
}

#[tokio::test]
async fn each_answer_serves_one_call_and_nothing_runs_twice() {
    for effect in [Effect::Writes, Effect::Reads] {
        let turn = [
            ("write", text("before")),
            ("ask", text("one")),
            ("ask", text("two")),
            ("read", text("after")),
        ];
        let mut first = asking(effect, [calls(&turn)]);
        assert_eq!(first.run().await.ending, Ending::Waiting("one".into()));

        let mut second = restored(&first, effect);
        assert_eq!(
            second.prompt(Prompt::Answer(Answer::Approve)).await.ending,
            Ending::Waiting("two".into())
        );

        let mut third = restored(&second, effect);
        let denial = Prompt::Answer(Answer::Deny("Not today.".into()));
        assert_eq!(third.prompt(denial).await.ending, Ending::Done);
        assert_eq!(third.told(0), ["before", "did one", "Not approved. Not today.", "after"]);
        let events = [first, second, third].map(|bench| bench.events.lines().concat()).concat();
        assert_eq!(
            (events.matches("started write").count(), events.matches("started read").count()),
            (1, 1)
        );
    }
}

#[tokio::test]
async fn a_new_message_is_not_an_approval() {
    let mut first = asking(Effect::Writes, [calls(&[("ask", text("one"))])]);
    first.run().await;
    let mut second = restored(&first, Effect::Writes);
    assert_eq!(second.prompt("Do something else.".into()).await.ending, Ending::Done);
    assert_says(&second.told(0)[0], "Not run");
    let late = second.prompt(Prompt::Answer(Answer::Approve)).await.ending;
    assert_eq!(late, Ending::ToolFailed("no call is waiting for this answer".into()));
}
