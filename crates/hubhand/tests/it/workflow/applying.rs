//! The second job, which trusts nothing from the first.

use std::fs;

use hubhand_testkit::model::Step;
use serde_json::json;

use super::player::*;
use crate::support::*;

fn report() -> [Step; 2] {
    [
        Step::call(
            "create_issue",
            json!({ "title": "Monday", "body": "Nothing was merged on this day." }),
        ),
        done(),
    ]
}

#[test]
fn the_daily_report_replaces_the_last_one() {
    let scene =
        scene_with(&[(FILE, include_str!("../../../../../examples/workflows/daily-report.md"))]);
    let event = scene.repo.event("schedule", "maintainer", json!({}));
    for _ in 0..2 {
        Player::new(&scene, &event).play(report()).ended("success", "success");
    }
    let issues = scene.repo.issues();
    assert_eq!(
        issues
            .iter()
            .map(|issue| (issue.title.as_str(), issue.closed_at.is_some()))
            .collect::<Vec<_>>(),
        [("Daily report: Monday", true), ("Daily report: Monday", false)]
    );
    assert_has(&issues[1].body, &["gh-aw-workflow-id: chore", "gh-aw-expires"]);
}

#[test]
fn triage_labels_a_strangers_issue() {
    let scene =
        scene_with(&[(FILE, include_str!("../../../../../examples/workflows/issue-triage.md"))]);
    let event = scene.repo.thread_event(
        scene.repo.open_issue("outsider", "It crashes", "At once."),
        "opened",
        "outsider",
    );
    let label = |name: &str| Step::call("add_labels", json!({ "labels": [name] }));
    Player::new(&scene, &event)
        .play([label("urgent"), label("bug"), done()])
        .ended("success", "success");
    assert_has(&first_message(&scene), &["It crashes\n\nAt once."]);
    assert_has(&results(&scene)[0], &["Not queued"]);
    assert_eq!(scene.github.writes(), ["POST /repos/acme/widgets/issues/1/labels"]);
}

#[test]
fn the_ci_doctor_reads_the_log_of_a_failed_run() {
    let scene =
        scene_with(&[(FILE, include_str!("../../../../../examples/workflows/ci-doctor.md"))]);
    let run = scene.repo.add_run(
        "ci.yml",
        "main",
        &[hubhand_testkit::github::Job::failed("test", "error: Helo is not Hello")],
    );
    let script =
        [Step::call("get_job_logs", json!({ "run_id": run.id }))].into_iter().chain(report());
    Player::new(&scene, &scene.repo.run_event(run.id)).play(script).ended("success", "success");
    assert_has(&results(&scene)[0], &["Helo is not Hello"]);
    assert_eq!(scene.repo.issue(1).title, "CI: Monday");
}

#[test]
fn items_that_are_slipped_into_the_artifact_meet_the_policy() {
    let scene = repository(
        "on: workflow_dispatch\nsafe-outputs:\n  report-failure-as-issue: false\n  create-issue:",
        "Report.",
    );
    let event = dispatch(&scene);
    let player = Player::new(&scene, &event).tampering(|artifact| {
        let more = [json!({ "type": "create_issue", "title": "Second", "body": "One more than the policy allows." }), json!({ "type": "close_issue", "issue_number": 1 })];
        let items = fs::read_to_string(artifact.join("outputs.jsonl")).unwrap();
        fs::write(artifact.join("outputs.jsonl"), format!("{items}{}\n{}\n", more[0], more[1])).unwrap();
        fs::write(artifact.join("result.json"), json!({ "memories": [{ "folder": "repo-memory/default", "files": { "a": "b" } }] }).to_string()).unwrap();
    });
    let played = player.play(report()).ended("success", "failure");
    assert_eq!(scene.github.writes(), ["POST /repos/acme/widgets/issues"]);
    assert_eq!(played.log.matches("::error::refused").count(), 3, "{}", played.log);
}

#[test]
fn a_lost_artifact_is_a_failure_and_no_quiet_success() {
    let scene = repository("on: workflow_dispatch\nsafe-outputs:\n  create-issue:", "Report.");
    let event = dispatch(&scene);
    let player = Player::new(&scene, &event).tampering(|artifact| {
        fs::read_dir(artifact)
            .unwrap()
            .for_each(|file| fs::remove_file(file.unwrap().path()).unwrap())
    });
    player.play(report()).ended("success", "failure");
    assert_has(&scene.repo.issue(1).body, &["could not be downloaded"]);
}

#[test]
fn a_staged_workflow_writes_nothing_at_all() {
    let scene =
        repository("on: /report\nsafe-outputs:\n  staged: true\n  create-issue:", "Report.");
    let event = says(&scene, issue(&scene), "maintainer", "/report");
    let played = Player::new(&scene, &event).play(report()).ended("success", "success");
    assert_has(&played.summary, &["Staged: create_issue", "Nothing was merged"]);
    assert_eq!(scene.github.writes(), Vec::<String>::new());
}

#[test]
fn a_job_of_the_authors_gets_its_items_checked_and_cleaned() {
    let front = "on: workflow_dispatch\nsafe-outputs:\n  jobs:\n    tell-team:\n      inputs:\n        text: { required: true }\n        \
        room: { type: choice, options: [dev, ops], default: dev }\n      steps:\n        - run: cat $GH_AW_AGENT_OUTPUT";
    let scene = repository(front, "Tell.");
    let tell = |input| Step::call("tell_team", input);
    let script = [
        tell(json!({ "text": "Hi", "room": "all" })),
        tell(json!({ "text": "Hi <!-- hidden -->there" })),
        tell(json!({ "text": "Again" })),
        done(),
    ];
    let event = dispatch(&scene);
    let played = Player::new(&scene, &event).play(script).ended("success", "skipped");
    assert_has(&results(&scene).join("\n"), &["`room` cannot be `all`", "`max` is 1"]);
    assert_has(&played.log, &[r#"{"items":[{"type":"tell_team","text":"Hi there","room":"dev"}]"#]);
}

#[test]
fn jobs_that_wait_for_gh_aws_own_still_run() {
    let front = "on: workflow_dispatch\njobs:\n  after:\n    needs: [detection, conclusion]\n    steps: [{ run: echo }]\n    \
        if: needs.detection.result == 'success' && needs.detection.outputs.detection_success == 'true' && needs.conclusion.result == 'success'";
    let scene = repository(front, "Look.");
    let event = dispatch(&scene);
    let played = Player::new(&scene, &event).play(noop()).ended("success", "success");
    assert_eq!(played.result("after"), "success");
}

#[test]
fn outputs_go_out_under_the_policys_token_and_what_spans_jobs_under_their_own() {
    let outputs = "safe-outputs:\n  github-token: ${{ secrets.WRITER }}\n  create-issue:\n  add-labels: { allowed: [bug] }";
    let scene = repository(
        &format!(
            "on: /report\npermissions: read-all\ntools: {{ comment-memory: true }}\n{outputs}"
        ),
        "Report.",
    );
    let issue = issue(&scene);
    for note in ["first", "second"] {
        let event = says(&scene, issue, "maintainer", "/report");
        let player = Player::new(&scene, &event)
            .term("secrets.WRITER", &scene.github.personal_token("maintainer"));
        let remember = shell(&format!(
            "printf ' {note}' >> {}/comment-memory/default.md",
            player.temp_folder()
        ));
        let script = [remember, Step::call("add_labels", json!({ "labels": ["urgent"] }))];
        player.play(script.into_iter().chain(report())).ended("success", "success");
    }
    assert_has(&results(&scene)[1], &["Not queued"]);
    assert_eq!(scene.repo.issue(2).author, "maintainer");
    let comments = our_comments(&scene, issue);
    assert_eq!(
        comments.iter().map(|body| body.contains("has finished")).collect::<Vec<_>>(),
        [true, false, true]
    );
    assert_has(&comments[1], &["first second"]);
}
