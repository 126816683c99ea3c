//! However a run is cut off, running it again ends with exactly one of everything.

use hubhand_gate::{Outcome, Receipt};
use serde_json::{Value, json};

use crate::snapshot::{assert_shows, changes, state, told};
use crate::world::{World, merged};

const TEXT: &str = "A text that is long enough for an issue, and for a discussion as well.";

/// A world in which the search index never catches up, with a policy and items for it.
type Batch = (World, Value, Vec<Value>);

async fn threads() -> Batch {
    let mut world = World::new(false);
    world.github.freeze_search();
    world.arrange(&[json!("field"), json!("Points"), json!("number")]);
    let policy = json!({
        "create-issue": { "max": 3, "group": true, "close-older-issues": true, "deduplicate-by-title": 1 },
        "create-discussion": { "labels": ["bug"], "close-older-discussions": true },
        "add-comment": { "max": 2, "target": "*", "hide-older-comments": true, "discussions": true },
        "comment-memory": {}, "add-labels": {}, "remove-labels": {}, "update-issue": {}, "assign-to-user": {},
        "assign-milestone": { "auto-create": true },
        "close-issue": { "target": 2 }, "close-discussion": { "target": 3 },
        "missing-tool": { "create-issue": true },
    });
    let earlier = [
        json!({ "type": "create_issue", "title": "Last week's report", "body": TEXT }),
        json!({ "type": "create_discussion", "title": "Last week's news", "body": TEXT }),
        json!({ "type": "add_comment", "item_number": 1, "body": "Last week's word." }),
    ];
    let gate = world.gate(&world.policy(&policy).unwrap(), world.run("earlier", 1));
    gate.apply(&world.proposals(&earlier)).await;
    let items = vec![
        json!({ "type": "add_comment", "item_number": 1, "body": "See #aw_child." }),
        json!({ "type": "create_issue", "temporary_id": "aw_child", "parent": "aw_epic", "blocked_by": 4, "title": "A part", "body": TEXT }),
        json!({ "type": "create_issue", "temporary_id": "aw_epic", "title": "The whole", "body": "The first part of this is #aw_child.", "fields": [{ "name": "Points", "value": 3 }] }),
        json!({ "type": "create_discussion", "title": "This week's news", "body": TEXT }),
        json!({ "type": "add_comment", "item_number": 3, "reply_to_id": "$DISCUSSION_COMMENT", "body": "Agreed." }),
        json!({ "type": "comment_memory", "body": "Seen once." }),
        json!({ "type": "add_labels", "labels": ["question"] }),
        json!({ "type": "remove_labels", "labels": ["bug"] }),
        json!({ "type": "update_issue", "body": "An addition." }),
        json!({ "type": "assign_to_user", "assignees": ["bob"] }),
        json!({ "type": "assign_milestone", "issue_number": 1, "milestone_title": "Soon" }),
        json!({ "type": "close_issue", "body": "The same as the crash.", "duplicate_of": 1 }),
        json!({ "type": "close_discussion", "body": "Done." }),
        json!({ "type": "missing_tool", "reason": "No profiler." }),
    ];
    (world, policy, items)
}

async fn code() -> Batch {
    let mut world = World::new(true);
    world.github.freeze_search();
    world.repo.add_release("v1", "First notes.");
    let on_pull = json!({ "target": 4 });
    let policy = json!({
        "create-pull-request": {
            "labels": ["bug"], "reviewers": ["bob"],
            "github-token-for-extra-empty-commit": "${{ secrets.PERSONAL_TOKEN }}",
        },
        "push-to-pull-request-branch": { "target": 4, "signed-commits": false },
        "create-pull-request-review-comment": on_pull, "submit-pull-request-review": on_pull,
        "reply-to-pull-request-review-comment": on_pull, "resolve-pull-request-review-thread": on_pull,
        "update-pull-request": { "target": 4, "operation": "append" },
        "update-release": {}, "upload-asset": {},
    });
    let new = world.edit(
        "main",
        "echo b > b.txt; git add b.txt; git commit -qm First; echo '#' >> Cargo.toml",
    );
    let more = world.edit("feature", "echo c > c.txt");
    let items = vec![
        merged(
            &json!({ "type": "create_pull_request", "title": "Add b", "body": TEXT, "branch": "b" }),
            &new,
        ),
        merged(&json!({ "type": "push_to_pull_request_branch", "message": "Add c" }), &more),
        json!({ "type": "create_pull_request_review_comment", "path": "src/a.txt", "line": 2, "body": "Loud." }),
        json!({ "type": "submit_pull_request_review", "event": "REQUEST_CHANGES", "body": "Too loud." }),
        json!({ "type": "reply_to_pull_request_review_comment", "comment_id": "$REMARK", "body": "Because." }),
        json!({ "type": "resolve_pull_request_review_thread", "thread_id": "$THREAD" }),
        json!({ "type": "update_pull_request", "body": "An addition." }),
        json!({ "type": "update_release", "tag": "v1", "operation": "append", "body": TEXT }),
        json!({ "type": "upload_asset", "path": "chart.png" }),
    ];
    (world, policy, items)
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    /// No write after this one reaches GitHub. Reads change nothing, so this is also every kill after a read.
    Killed,
    /// This write is stored, and answered with 502.
    LostReply,
}

/// The final state. Keys and links hold database ids and commit ids, which differ from world to world.
fn outcome(world: &World, before: &[String]) -> Vec<String> {
    let is_id = |word: &&str| word.len() > 2 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let without_ids = |line: String| {
        line.split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty() && !is_id(word))
            .collect::<Vec<_>>()
            .join(" ")
    };
    changes(world, before).into_iter().map(without_ids).collect()
}

async fn sweep(batch: impl AsyncFn() -> Batch, fault: Fault) {
    let (world, policy, items) = batch().await;
    let before = state(&world);
    world.github.clear_requests();
    let receipts = world.apply(policy, &items).await;
    assert!(receipts.iter().all(|it| it.outcome == Outcome::Applied), "{receipts:#?}");
    let (expected, writes) = (outcome(&world, &before), world.github.writes());
    assert!(writes.len() > items.len());

    let mut faults = Vec::new();
    for (write, nth) in writes.iter().zip(1..) {
        let (world, policy, items) = batch().await;
        let before = state(&world);
        match fault {
            Fault::Killed => world.github.on_write().nth(nth + 1).always().fail(503),
            Fault::LostReply => world.github.on_write().nth(nth).store_then_fail(502),
        }
        let first = world.apply(policy.clone(), &items).await;
        world.github.clear_faults();
        let mut receipts = world.apply(policy, &items).await;
        if matches!(fault, Fault::LostReply) {
            receipts.extend(first);
        }
        receipts.retain(Receipt::is_failure);
        let found = outcome(&world, &before);
        if found != expected || !receipts.is_empty() {
            let only = |these: &[String], those: &[String]| {
                let count = |lines: &[String], line| lines.iter().filter(|it| *it == line).count();
                Vec::from_iter(
                    these.iter().filter(|it| count(these, *it) > count(those, *it)).cloned(),
                )
            };
            let (extra, missing) = (only(&found, &expected), only(&expected, &found));
            let failures = told(&world, &receipts);
            faults.push(format!(
                "{fault:?} at {nth}, {write}: {failures:#?}, extra {extra:#?}, missing {missing:#?}"
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[tokio::test]
async fn threads_survive_a_kill_after_any_write() {
    sweep(threads, Fault::Killed).await;
}

#[tokio::test]
async fn threads_survive_the_loss_of_any_reply() {
    sweep(threads, Fault::LostReply).await;
}

#[tokio::test]
async fn code_and_reviews_survive_a_kill_after_any_write() {
    sweep(code, Fault::Killed).await;
}

#[tokio::test]
async fn code_and_reviews_survive_the_loss_of_any_reply() {
    sweep(code, Fault::LostReply).await;
}

#[tokio::test]
async fn a_large_batch_lists_issues_once_and_a_second_attempt_finds_them_all() {
    let (world, policy) = (World::new(false), json!({ "create-issue": { "max": -1 } }));
    let issue = |number| json!({ "type": "create_issue", "title": format!("Number {number}"), "body": TEXT });
    let (items, gate) = (
        Vec::from_iter((0..520).map(issue)),
        world.gate(&world.policy(&policy).unwrap(), world.run("1", 0)),
    );
    gate.apply(&world.proposals(&items)).await;
    assert!(world.github.requests().len() < items.len() + 5);

    world.github.clear_requests();
    let receipts = gate.apply(&world.proposals(&items)).await;
    assert_shows(
        &told(&world, &receipts[..1]),
        &["applied create_issue: WEB/acme/widgets/issues/5$"],
    );
    assert_eq!(world.github.writes(), [""; 0]);
}

#[tokio::test]
async fn a_dispatch_whose_reply_is_lost_is_unknown_and_is_not_resent() {
    let world = World::new(true);
    world.github.on_write().store_then_fail(502);
    let item = json!({ "type": "dispatch_workflow", "workflow_name": "deploy" });
    let receipts = world.apply(json!({ "dispatch-workflow": ["deploy"] }), &[item]).await;
    assert_eq!((receipts[0].outcome, world.github.writes().len()), (Outcome::Unknown, 1));
    assert_eq!(world.repo.dispatches().len(), 1);
}
