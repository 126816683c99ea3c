//! Subagents have their own prompt, model and tools, and share the run's budget.

use std::sync::Arc;

use hubhand_agent::{Effect, Ending, Limits, Subagent, Tool, ToolError, typed_tool};
use serde_json::{Value, json};
use tokio::sync::Barrier;

use crate::support::{Bench, Script, Step, assert_says, call, calls, say, tool};

fn task(name: &str) -> (&'static str, Value) {
    ("task", json!({"description": format!("A job for {name}."), "subagent_type": name}))
}

fn hire(bench: &mut Bench, name: &str, tool: Arc<dyn Tool>, steps: Vec<Step>) -> Arc<Script> {
    let model = Arc::new(Script::new(steps));
    bench.agent.subagents.push(Subagent {
        name: name.into(),
        description: "A specialist.".into(),
        system: format!("You are {name}."),
        model: model.clone(),
        tools: vec![tool],
        findings: false,
    });
    model
}

fn look() -> Arc<dyn Tool> {
    tool("look", Effect::Reads, |_| Ok("seen".into()))
}

#[tokio::test]
async fn subagents_work_side_by_side_in_conversations_of_their_own() {
    let mut bench =
        Bench::new([calls(&[task("docs"), task("tests"), task("nobody")]), say("Done.")]);
    bench.agent.planning = true;
    let both = Arc::new(Barrier::new(2));
    let meet = typed_tool("meet", "", Effect::Writes, move |_: Value, call| {
        let both = both.clone();
        async move {
            both.wait().await;
            Ok(call.agent)
        }
    });
    let docs = hire(
        &mut bench,
        "docs",
        meet.clone(),
        vec![call("meet", json!({})), say("Docs are fine.")],
    );
    hire(&mut bench, "tests", meet, vec![call("meet", json!({})), say("Tests are fine.")]);

    assert_eq!(bench.run().await.ending, Ending::Done);
    assert_eq!(
        bench.told(1),
        ["Docs are fine.", "Tests are fine.", "No subagent `nobody`. Use: docs, tests."]
    );
    let seen = docs.seen();
    assert_eq!((&*seen[0].system, &seen[0].tools[..]), ("You are docs.", &["meet".to_owned()][..]));
    assert_eq!([seen[0].last(), seen[1].last()], [["A job for docs."], ["docs"]]);
    assert!(bench.events.lines().contains(&"tests started meet".into()));
    assert_eq!(bench.context.budget.spent().cost_usd(), Some(6.0));
}

#[tokio::test]
async fn a_subagent_can_use_up_the_whole_budget() {
    let mut bench = Bench::new([calls(&[task("docs")])])
        .limited(Limits { max_turns: Some(3), ..Limits::default() });
    let docs = hire(&mut bench, "docs", look(), vec![call("look", json!({})); 9]);
    assert_eq!(bench.run().await.ending, Ending::TurnLimit);
    assert_eq!(docs.seen().len(), 2);
}

#[tokio::test]
async fn findings_are_checked_and_passed_on_as_json() {
    let findings =
        json!({"summary": "One.", "findings": [{"severity": "low", "title": "T", "detail": "D"}]});
    let mut bench = Bench::new([calls(&[task("audit")]), say("Done.")]);
    let answers = vec![
        say("Looks fine."),
        say(&findings.to_string().replace("low", "mild")),
        say(&format!("Here they are:\n```json\n{findings:#}\n```")),
    ];
    let audit = hire(&mut bench, "audit", look(), answers);
    bench.agent.subagents[0].findings = true;
    bench.run().await;
    assert_says(&audit.seen()[0].system, "Your final answer is only this JSON");
    assert_says(&audit.seen()[2].last()[0], "findings[0].severity: unknown variant `mild`");
    assert_eq!(bench.told(1), [findings.to_string()]);
}

#[tokio::test]
async fn only_a_fatal_tool_in_a_subagent_ends_the_whole_run() {
    let mut bench = Bench::new([calls(&[task("mute"), task("asker")]), calls(&[task("doomed")])]);
    hire(&mut bench, "mute", look(), vec![say(""); 4]);
    let ask = tool("ask", Effect::Writes, |_| Err(ToolError::Waiting("push".into())));
    let asker = hire(&mut bench, "asker", ask, vec![call("ask", json!({})), say("I could not.")]);
    let broken = tool("broken", Effect::Writes, |_| Err(ToolError::Fatal("no disk".into())));
    hire(&mut bench, "doomed", broken, vec![call("broken", json!({}))]);

    assert_eq!(bench.run().await.ending, Ending::ToolFailed("no disk".into()));
    assert_says(&bench.told(1)[0], "Unfinished: the model stalled");
    assert_says(&asker.seen()[1].last()[0], "only the main agent can ask");
}
