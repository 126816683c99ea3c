//! A model's calls are checked at once, queued, and open to change until the run ends.

use std::sync::Arc;

use hubhand_gate::Recorder;
use serde_json::{Value, json};

use crate::snapshot::{assert_shows, changes, state};
use crate::world::World;

fn recorder(world: &World, policy: &Value) -> Recorder {
    Recorder::new(Arc::new(world.gate(&world.policy(policy).unwrap(), world.run("1", 1))), None)
}

async fn call(recorder: &Recorder, tool: &str, input: Value) -> Vec<String> {
    let reply = recorder.call(tool, input).await.unwrap_or_else(|rejection| rejection.to_string());
    reply.lines().map(str::to_owned).collect()
}

fn issue(title: &str) -> Value {
    json!({ "title": title, "body": "A body that is long enough." })
}

#[tokio::test]
async fn the_model_hears_of_each_policy_error_when_it_calls() {
    let world = World::new(false);
    let recorder =
        recorder(&world, &json!({ "create-issue": {}, "add-labels": {}, "add-comment": {} }));
    let conversation = [
        (
            "create_issue",
            json!({ "title": "Short", "body": "Hm." }),
            "Not queued: `body` has 3 characters and needs at least 20",
        ),
        ("create_issue", issue(&"long ".repeat(30)), "Not queued: `title`…shorten it to 128"),
        ("create_issue", issue("First"), "Queued as output 1, to be applied after you finish"),
        (
            "create_issue",
            issue("Second"),
            "Not queued: `create-issue` allows at most 1…(ids: 1)…`replaces`",
        ),
        (
            "add_labels",
            json!({ "labels": ["qestion"] }),
            "Not queued:…no label `qestion`; did you mean `question`?",
        ),
        (
            "add_comment",
            json!({ "body": "Hi", "item_number": 2 }),
            "Not queued: it names #2, and `target` allows only #1",
        ),
        (
            "add_comment",
            json!({ "body": "See #aw_later" }),
            "Not queued: nothing defines `aw_later`",
        ),
        ("add_comment", json!({ "body": "See above." }), "Queued as output 2"),
        ("close_issue", json!({}), "Not queued: the policy does not enable `close-issue`"),
    ];
    for (tool, input, reply) in conversation {
        assert_shows(&call(&recorder, tool, input).await, &[reply]);
    }
    assert_eq!(recorder.proposals(None).await.items.len(), 2);
    assert_eq!(world.github.writes(), [""; 0]);
}

#[tokio::test]
async fn a_trial_can_be_replaced_or_withdrawn_and_never_goes_live() {
    let (world, policy) = (World::new(false), json!({ "create-issue": {}, "add-comment": {} }));
    let (recorder, before) = (recorder(&world, &policy), state(&world));
    call(&recorder, "add_comment", json!({ "body": "test" })).await;
    call(&recorder, "create_issue", issue("test")).await;
    let better = json!({ "body": "The real answer.", "replaces": 1 });
    assert_shows(&call(&recorder, "add_comment", better).await, &["Queued as output 1"]);
    call(&recorder, "withdraw_output", json!({ "id": 2 })).await;
    assert_shows(&call(&recorder, "withdraw_output", json!({ "id": 2 })).await, &["Not queued"]);

    let gate = world.gate(&world.policy(&policy).unwrap(), world.run("1", 1));
    gate.apply(&recorder.proposals(None).await).await;
    let changes = changes(&world, &before);
    assert_shows(&changes, &["#1 comment: The real answer."]);
    assert_eq!(changes.len(), 1, "{changes:#?}");
}

#[test]
fn tools_offer_only_what_the_policy_allows() {
    let world = World::new(false);
    let schema = |options: Value| {
        let tools = recorder(&world, &json!({ "add-labels": options })).tools();
        tools.into_iter().find(|tool| tool.name == "add_labels").unwrap().input_schema
    };
    let narrow = schema(json!({ "allowed": ["bug", "question"] }));
    assert_eq!(narrow["properties"]["labels"]["items"]["enum"], json!(["bug", "question"]));
    assert!(
        narrow["properties"]["item_number"].is_null() && narrow["properties"]["repo"].is_null()
    );
    let wide = schema(json!({ "target": "*", "allowed-repos": ["acme/*"] }));
    assert!(wide["required"].as_array().unwrap().contains(&json!("item_number")));
    assert!(wide["properties"]["repo"].is_object());
}
