//! How calls are run, and what the model and the observer hear of them.

use std::sync::Arc;

use hubhand_agent::{Effect, Ending, Todo, TodoStatus, ToolError, typed_tool};
use serde_json::{Value, json};
use tokio::sync::Barrier;

use crate::support::{Bench, Log, assert_says, assert_valid, call, calls, say, text, tool};

#[tokio::test]
async fn reads_run_side_by_side_and_a_write_runs_alone_between_them() {
    let turn =
        [("meet", text("a")), ("meet", text("b")), ("write", text("c")), ("read", text("d"))];
    let mut bench = Bench::new([calls(&turn), say("Done.")]);
    let both = Arc::new(Barrier::new(2));
    bench.agent.tools.push(typed_tool("meet", "", Effect::Reads, move |input: Value, _| {
        let both = both.clone();
        async move {
            both.wait().await;
            Ok(input["text"].as_str().unwrap().into())
        }
    }));
    assert_eq!(bench.run().await.ending, Ending::Done);
    assert_eq!(bench.told(1), ["a", "b", "c", "d"]);
    let expected = [
        "started meet",
        "started meet",
        "Done meet",
        "Done meet",
        "started write",
        "Done write",
        "started read",
        "Done read",
        "said Done.",
    ];
    assert_eq!(bench.events.lines(), expected.map(|line| format!("main {line}")));
}

#[tokio::test]
async fn mistakes_and_denials_go_back_to_the_model() {
    let turn =
        [("raed", json!({})), ("fussy", json!({})), ("guarded", json!({})), ("read", text(" "))];
    let mut bench = Bench::new([calls(&turn), say("Done.")]);
    bench.agent.tools.extend([
        tool("fussy", Effect::Reads, |_| Err(ToolError::Feedback("Try again.".into()))),
        tool("guarded", Effect::Writes, |_| Err(ToolError::Denied("Not allowed.".into()))),
    ]);
    assert_eq!(bench.run().await.ending, Ending::Done);
    let unknown = "There is no tool `raed`. The tools are: read, write, fussy, guarded.";
    assert_eq!(bench.told(1), [unknown, "Try again.", "Not allowed.", "(no output)"]);
    assert!(bench.events.lines().contains(&"main Denied guarded".into()));
}

#[tokio::test]
async fn a_fatal_error_ends_the_run_before_the_next_call() {
    let mut bench = Bench::new([calls(&[("broken", json!({})), ("write", text("late"))])]);
    bench
        .agent
        .tools
        .push(tool("broken", Effect::Writes, |_| Err(ToolError::Fatal("no disk".into()))));
    assert_eq!(bench.run().await.ending, Ending::ToolFailed("no disk".into()));
    assert_eq!(bench.events.lines(), ["main started broken", "main Failed broken"]);
    assert_valid(&bench.conversation.messages);
}

#[tokio::test]
async fn text_is_cleaned_once_on_its_way_in_and_the_models_turns_are_left_alone() {
    let mut bench =
        Bench::new([call("read", text("a secret")), call("read", text("b")), say("My secret.")]);
    let cleaned = Log::default();
    let log = cleaned.clone();
    bench.context.clean = Arc::new(move |text| {
        log.push(&text);
        text.replace("secret", "***")
    });
    bench.agent.system = "Keep the secret.".into();
    assert_eq!(bench.prompt("The secret task.".into()).await.answer, "My ***.");
    assert_eq!(
        cleaned.lines(),
        ["Keep the secret.", "The secret task.", "a secret", "b", "My secret."]
    );
    let last = bench.model.seen().pop().unwrap();
    assert_eq!(
        (&*last.system, bench.told(0), bench.told(1)),
        ("Keep the ***.", vec!["The *** task.".into()], vec!["a ***".into()])
    );
    assert_says(&last.all(), r#""input":{"text":"a secret"}"#);
}

#[tokio::test]
async fn a_huge_result_keeps_its_start_and_end() {
    let mut bench = Bench::new([
        call("read", text(&format!("start {} end", "é".repeat(200_000)))),
        say("Done."),
    ]);
    bench.run().await;
    let told = bench.told(1).remove(0);
    assert!(told.len() <= 100_000 && told.starts_with("start é") && told.ends_with("é end"));
    assert_says(&told, "bytes cut here");
}

#[tokio::test]
async fn a_seeded_plan_is_shown_to_the_model_and_replaced_by_it() {
    let todos = |status: &str| json!({"todos": [{"content": "Test it", "status": status}]});
    let mut bench = Bench::new([
        call("write_todos", todos("done")),
        call("write_todos", todos("completed")),
        say("Done."),
    ]);
    bench.agent.planning = true;
    bench.conversation.plan =
        vec![Todo { content: "Fix it".into(), status: TodoStatus::InProgress }];
    bench.run().await;
    assert_eq!(bench.told(0), ["The task.", "Your plan so far:\n- [in_progress] Fix it"]);
    assert_says(&bench.told(1)[0], "`todos[0].status`: unknown variant `done`");
    assert_eq!(
        bench.conversation.plan,
        [Todo { content: "Test it".into(), status: TodoStatus::Completed }]
    );
    let plans: Vec<_> =
        bench.events.lines().into_iter().filter(|it| it.contains("planned")).collect();
    assert_eq!(plans, ["main planned Fix it", "main planned Test it"]);
}

#[tokio::test]
async fn of_two_tools_with_one_name_the_first_is_offered() {
    let mut bench = Bench::new([call("read", text("first")), say("Done.")]);
    bench.agent.tools.push(tool("read", Effect::Reads, |_| Ok("second".into())));
    bench.run().await;
    assert_eq!(bench.model.seen()[0].tools, ["read", "write"]);
    assert_eq!(bench.told(1), ["first"]);
    assert_says(&bench.events.lines()[0], "Two tools are named `read`");
}

#[tokio::test]
async fn a_tool_that_panics_does_not_end_the_run() {
    let mut bench = Bench::new([calls(&[("faulty", json!({}))]), say("Done.")]);
    bench.agent.tools.push(typed_tool(
        "faulty",
        "",
        Effect::Writes,
        |input: Value, _| async move {
            Ok(input["absent"].as_str().expect("a fault in the tool").into())
        },
    ));
    assert_eq!(bench.run().await.ending, Ending::Done);
    assert_says(&bench.told(1)[0], "crashed");
}
