use std::fs;

use hubhand_gate::{Gate, Policy, Proposals, Recorder, Run};
use hubhand_tools::{output_tools, saved_output_tools};

use crate::*;

fn recorder(world: &World) -> Arc<Recorder> {
    let policy = Policy::default().with("create-issue", json!({ "max": 2 })).unwrap();
    let gate = Gate::new(&policy, Run::new(widgets(), "1", "test"), world.executor()).unwrap();
    Arc::new(Recorder::new(Arc::new(gate), None))
}

fn issue(title: &str) -> Value {
    json!({ "title": title, "body": "The widget needs some more work here." })
}

#[tokio::test]
async fn a_call_is_queued_and_one_too_many_is_explained_at_once() {
    let world = World::new();
    let tools = output_tools(recorder(&world));
    for title in ["One", "Two"] {
        assert_holds!(call(&tools, "create_issue", issue(title)).await.unwrap(), "Queued");
    }
    assert!(
        matches!(call(&tools, "create_issue", issue("Three")).await, Err(ToolError::Feedback(why)) if why.contains("replaces"))
    );
    assert!(world.github.writes().is_empty());
}

#[tokio::test]
async fn the_saved_file_follows_the_queue_and_keeps_what_an_earlier_server_recorded() {
    let (world, folder) = (World::new(), tempfile::tempdir().unwrap());
    let path = folder.path().join("items.ndjson");
    fs::write(&path, "\u{feff}{\"type\":\"create_issue\",\"title\":\"Earlier\"}").unwrap();
    let tools = saved_output_tools(recorder(&world), &path).unwrap();
    assert_holds!(saved_output_tools(recorder(&world), &path).err().unwrap(), "another server");
    call(&tools, "create_issue", issue("A trial with a long title")).await.unwrap();
    call(&tools, "create_issue", issue("Real")).await.unwrap();
    call(&tools, "withdraw_output", json!({ "id": 1 })).await.unwrap();
    let saved = Proposals::parse(&fs::read(&path).unwrap(), folder.path()).unwrap();
    assert_eq!(
        saved.items.iter().map(|item| &item.fields["title"]).collect::<Vec<_>>(),
        ["Earlier", "Real"]
    );
    assert_eq!(fs::read_to_string(&path).unwrap().lines().count(), 2);

    let notes = folder.path().join("notes.md");
    fs::write(&notes, "# Notes").unwrap();
    assert_holds!(saved_output_tools(recorder(&world), &notes).err().unwrap(), "something other");
    assert_eq!(fs::read_to_string(notes).unwrap(), "# Notes");
}
