//! Policy and item files as people save them, and the errors that they get.

use std::path::Path;

use hubhand_gate::{Policy, PolicyFile, Proposals};
use serde_json::json;

use crate::snapshot::{assert_shows, told};
use crate::world::World;

const WORKFLOW: &str = "---\non: issues\nsafe-outputs:\n  close-issue:\n    state-reason: not_planned\n  \
    create-pull-request:\n    protected-files: request_review\n    draft: false\n    expires: 7d\n  \
    dispatch-workflow: [deploy]\ntools:\n  comment-memory: true\n---\n# Triage\n\nkey: not YAML: at all\n";

fn parse(text: &str) -> Result<Policy, String> {
    PolicyFile::parse(Path::new("triage.md"), text)
        .map(|file| file.policy)
        .map_err(|error| error.to_string())
}

fn as_saved(text: &str) -> [String; 4] {
    let crlf = text.replace('\n', "\r\n");
    [
        format!("\u{feff}{crlf}"),
        crlf,
        format!("\n{}", text.replace('\n', "\n\n")),
        text.replace('\n', " \t\n"),
    ]
}

#[test]
fn a_policy_reads_the_same_however_it_is_saved() {
    let clean = parse(WORKFLOW).unwrap();
    assert_eq!(clean.kinds()["close-issue"]["state-reason"], "not_planned");
    assert_eq!(clean.kinds()["dispatch-workflow"]["workflows"], json!(["deploy"]));
    assert!(clean.kinds().contains_key("comment-memory"));
    let respelt = [
        ("not_planned", "NOT-PLANNED"),
        ("request_review", "Request-Review"),
        ("false", "FALSE"),
        ("7d", "1W"),
        ("state-reason", "State_Reason"),
        ("---\non:", "# Licence: MIT\n---\non:"),
        ("safe-outputs", "Safe_Outputs"),
        ("comment-memory", "comment_memory"),
    ];
    for text in
        as_saved(WORKFLOW).into_iter().chain(respelt.map(|(from, to)| WORKFLOW.replace(from, to)))
    {
        match parse(&text) {
            Err(error) if text.contains("Safe_Outputs") => {
                assert!(error.contains("did you mean `safe-outputs`?"), "{error}")
            }
            result => assert_eq!(result.as_ref(), Ok(&clean), "{text:?}"),
        }
    }
}

#[test]
fn a_mistake_in_a_policy_gets_its_file_its_line_and_the_fix() {
    let mistakes = [
        (
            "state-reason",
            "state-reson",
            "triage.md:5: unknown key `state-reson`; did you mean `state-reason`?",
        ),
        (
            "close-issue",
            "close-isue",
            "triage.md:4: unknown key `close-isue`; did you mean `close-issue`?",
        ),
        (
            "safe-outputs",
            "safe-output",
            "triage.md:3: unknown key `safe-output`; did you mean `safe-outputs`?",
        ),
        (
            "not_planned",
            "not_planed",
            "triage.md:5: `state-reason` cannot be `not_planed`; did you mean `not_planned`?",
        ),
        (
            "draft: false",
            "draft: flase",
            "triage.md:8: `draft` cannot be `flase`; did you mean `false`?",
        ),
        ("7d", "1h", "triage.md:9: `expires` must be between 2 hours"),
        ("draft: false", "head-repo: a/b", "triage.md:8: hubhand does not support `head-repo`"),
        ("draft: false", "github-token: ghp_abc", "triage.md:8: `github-token` must name a secret"),
        ("draft: false", "recreate-ref: true", "triage.md:…needs `preserve-branch-name: true`"),
        ("[deploy]", "", "triage.md:…needs a list of `workflows`"),
        ("on: issues", "imports: [shared.md]", "triage.md:2: only a workflow…can have `imports`"),
        ("on: issues", "staged: true", "triage.md:2: `staged` has no effect here; indent it"),
        (
            "  dispatch-workflow",
            "dispatch-workflow",
            "triage.md:10: `dispatch-workflow` has no effect",
        ),
        ("on: issues", "traker-id: weekly-news", "triage.md:2:…did you mean `tracker-id`?"),
        ("comment-memory", "comment-memroy", "triage.md:12:…did you mean `comment-memory`?"),
    ];
    for (from, to, error) in mistakes {
        let text = WORKFLOW.replace(from, to);
        for text in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
            assert_shows(&[parse(&text).unwrap_err()], &[error]);
        }
    }
}

#[tokio::test]
async fn items_read_the_same_however_they_are_saved() {
    let world = World::new(false);
    let policy = json!({ "staged": true, "close-issue": {}, "add-comment": {} });
    let gate = world.gate(&world.policy(&policy).unwrap(), world.run("1", 1));
    let preview = async |text: &str| {
        told(&world, &gate.apply(&Proposals::parse(text.as_bytes(), Path::new(".")).unwrap()).await)
    };
    let items = [
        json!({ "type": "close_issue", "state_reason": "not_planned" }),
        json!({ "type": "add_comment", "body": "Привет" }),
    ];
    let lines = format!("{}\n{}\n", items[0], items[1]);
    let clean = preview(&lines).await;
    assert_shows(&clean, &["preview: - state_reason: `not_planned`", "preview:…Привет"]);

    let whole = format!("{:#}", json!({ "items": items, "errors": [] }));
    let others = [
        lines.replace("not_planned", "NOT_PLANNED").replace("close_issue", "Close-Issue"),
        lines.trim_end().into(),
        format!("{:#}", json!(items)),
    ];
    for text in as_saved(&lines).into_iter().chain(as_saved(&whole)).chain(others) {
        assert_eq!(preview(&text).await, clean, "{text:?}");
    }
    assert_eq!(preview(&format!("{:#}", items[0])).await, clean[..2]);
}

#[tokio::test]
async fn a_bad_line_is_reported_with_its_number_and_the_others_go_on() {
    let world = World::new(false);
    let gate = world.gate(&world.policy(&json!({ "add-comment": {} })).unwrap(), world.run("1", 1));
    let text = b"{\"type\": \"add_comment\", \"body\": \"cut\n\n[1]\n{\"type\": \"add_coment\"}\n\
        {\"type\": \"add_comment\", \"bdy\": \"x\"}\n{\"type\": \"\xff\"}\n\
        {\"type\": \"create_pull_request\", \"bundle_path\": \"../../elsewhere/a.bundle\"}\n\
        {\"type\": \"add_comment\", \"body\": \"Whole.\"}\n";
    let receipts = gate.apply(&Proposals::parse(text, world.folder.path()).unwrap()).await;
    let expected = [
        "refused line 1: not valid JSON",
        "refused line 3: an item must be an object with a `type`",
        "refused line 4:…did you mean `add_comment`?",
        "refused line 5:…`bdy` is not known here; did you mean `body`?",
        "refused line 6: not valid JSON",
        "refused line 7:…put that file beside the items",
        "applied line 8: add_comment",
    ];
    assert_shows(&Vec::from_iter(receipts.iter().map(ToString::to_string)), &expected);
    assert_eq!(world.repo.comments(1).len(), 2);
}
