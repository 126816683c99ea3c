//! Issues, CI, releases and the smaller records.

use hubhand_testkit::github::{Alert, Job};
use serde_json::json;

use super::{Scene, column};

#[test]
fn bodies_are_measured_in_characters_and_lists_are_paged() {
    let scene = Scene::new();
    let issue = scene.repo.open_issue("outsider", "Broken", "");
    let comment =
        |length| scene.send("POST ~/issues/1/comments", json!({"body": "é".repeat(length)}));
    comment(65_537).refused(422, "maximum is 65536 characters");
    comment(65_536).expect(201);
    scene.repo.comment(issue, "ghost", "Second");

    let first = scene.ask("GET ~/issues/1/comments?per_page=1");
    assert!(
        first.headers["link"]
            .to_str()
            .unwrap()
            .contains(r#"comments?per_page=1&page=2>; rel="next""#)
    );
    assert_eq!(column(&scene.get("~/issues/1/comments?per_page=1&page=2"), "user"), json!([null]));
}

#[test]
fn an_issue_takes_planning_or_is_not_made() {
    let scene = Scene::new();
    scene.repo.add_issue_field("Priority", "single_select", &["High"]);
    let (parent, milestone) =
        (scene.repo.open_issue("maintainer", "Plan", ""), scene.repo.add_milestone("1.0"));
    let values =
        json!([{"field_id": scene.get("/orgs/acme/issue-fields")[0]["id"], "value": "High"}]);
    let open = |assignee| {
        let issue = json!({"title": "Step", "labels": ["BUG", "new"], "assignees": [assignee], "milestone": milestone, "type": "task", "issue_field_values": values});
        scene.send("POST ~/issues", issue)
    };
    open("outsider").refused(422, "assignees");
    let id = open("maintainer").expect(201)["id"].take();
    scene.send("POST ~/issues/1/sub_issues", json!({"sub_issue_id": id})).expect(201);
    scene
        .send("POST ~/issues/2/sub_issues", json!({"sub_issue_id": scene.repo.issue(parent).id}))
        .refused(422, "circular");
    scene.ask("DELETE ~/issues/2/labels/new").expect(200);

    let issue = scene.repo.issue(2);
    assert_eq!(
        (issue.labels, issue.issue_type, &issue.fields["Priority"]),
        (vec!["bug".into()], Some("Task".into()), &json!("High"))
    );
    assert_eq!(
        column(&scene.get("~/issues/2/events"), "event"),
        json!(["labeled", "labeled", "unlabeled"])
    );
    assert_eq!(scene.get("~/milestones")[0]["open_issues"], 1);
    assert_eq!(
        column(&scene.get("~/issues?labels=bug&creator=github-actions[bot]"), "number"),
        json!([2])
    );
}

#[test]
fn a_failed_run_has_checks_and_a_log_and_can_run_again() {
    let scene = Scene::new();
    scene.open_pull();
    let run = scene.repo.add_run(
        "ci.yml",
        "fix",
        &[Job::passed("lint"), Job::failed("test", "1 failed\n")],
    );

    assert_eq!(
        scene.get("~/actions/runs?status=failure&branch=fix")["workflow_runs"][0]["pull_requests"]
            [0]["number"],
        1
    );
    assert_eq!(
        column(&scene.get("~/commits/fix/check-runs")["check_runs"], "conclusion"),
        json!(["success", "failure"])
    );
    assert_eq!(scene.get("~/commits/fix/status")["state"], "pending");
    assert_eq!(
        scene.ask(&format!("GET ~/actions/jobs/{}/logs", run.jobs[1].id)).text,
        "1 failed\n"
    );
    scene.ask(&format!("POST ~/actions/runs/{}/rerun-failed-jobs", run.id)).expect(201);
    assert_eq!(
        column(&scene.get(&format!("~/actions/runs/{}/jobs", run.id))["jobs"], "status"),
        json!(["completed", "in_progress"])
    );
}

#[test]
fn only_declared_inputs_are_dispatched() {
    let scene = Scene::new();
    let workflow = "name: Deploy\non:\n  workflow_dispatch:\n    inputs:\n      stage: {}\n";
    scene.repo.commit(
        "main",
        "maintainer",
        "Add a workflow",
        &[(".github/workflows/deploy.yml", workflow)],
    );
    assert_eq!(scene.get("~/actions/workflows")["workflows"][0]["name"], "Deploy");
    let dispatch = |inputs| {
        scene.send(
            "POST ~/actions/workflows/deploy.yml/dispatches",
            json!({"ref": "main", "inputs": inputs}),
        )
    };
    dispatch(json!({"region": "north"})).refused(422, "Unexpected inputs");
    dispatch(json!({"stage": "test"})).expect(204);
    assert_eq!(scene.repo.dispatches().len(), 1);
}

#[test]
fn a_release_is_tagged_when_it_is_published() {
    let scene = Scene::new();
    let id =
        scene.send("POST ~/releases", json!({"tag_name": "v1", "draft": true})).expect(201)["id"]
            .take();
    scene.ask("GET ~/releases/latest").expect(404);
    assert_eq!(scene.get("~/tags"), json!([]));
    scene.send(&format!("PATCH ~/releases/{id}"), json!({"draft": false})).expect(200);
    assert_eq!(column(&scene.get("~/tags"), "name"), json!(["v1"]));
}

#[test]
fn a_person_has_gists_notifications_repositories_and_alerts() {
    let scene = Scene::as_maintainer();
    let gist = scene.send("POST /gists", json!({"files": {"a.txt": {"content": "a"}}})).expect(201);
    assert_eq!(scene.get("/gists")[0]["id"], gist["id"]);
    let note =
        scene.repo.notify("maintainer", scene.repo.open_issue("outsider", "Broken", ""), "mention");
    assert_eq!(scene.get("/notifications")[0]["subject"]["title"], "Broken");
    scene.ask(&format!("PATCH /notifications/threads/{note}")).expect(205);
    assert_eq!(scene.get("/notifications"), json!([]));

    assert_eq!(
        scene.send("POST ~/forks", json!({})).expect(202)["parent"]["full_name"],
        "acme/widgets"
    );
    scene.send("POST /orgs/acme/repos", json!({"name": "gadgets", "auto_init": true})).expect(201);
    assert_eq!(scene.get("/search/code?q=gadgets")["items"][0]["repository"]["name"], "gadgets");
    assert_eq!(scene.get("/search/repositories?q=widgets")["total_count"], 2);

    scene
        .repo
        .add_alert(Alert::Secret { secret_type: "password".into(), secret: "hunter2".into() });
    scene.repo.add_alert(Alert::Code {
        rule: "injection".into(),
        severity: "high".into(),
        path: "README.md".into(),
        line: 1,
    });
    scene.repo.add_alert(Alert::Dependency {
        ecosystem: "npm".into(),
        package: "left".into(),
        severity: "low".into(),
    });
    assert_eq!(
        column(&scene.get("~/secret-scanning/alerts?hide_secret=true"), "secret"),
        json!([null])
    );
    assert_eq!(column(&scene.get("~/code-scanning/alerts?severity=high"), "number"), json!([2]));
    assert_eq!(column(&scene.get("~/dependabot/alerts?ecosystem=npm"), "number"), json!([3]));
}
