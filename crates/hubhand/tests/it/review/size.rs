//! Changes that do not fit one conversation, or one budget.

use super::*;

/// 330 files and 21,000 lines, which is more than GitHub gives a diff for.
fn large_pull() -> Scene {
    let files: Vec<(String, String)> = (0..330)
        .map(|file| (format!("src/{file:03}.py"), format!("f{file}()\n").repeat(64)))
        .collect();
    pull_with(
        &[],
        &files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect::<Vec<_>>(),
    )
}

fn headings(scene: &Scene, from: usize) -> Vec<String> {
    let messages = scene
        .model
        .requests()
        .into_iter()
        .skip(from)
        .map(|request| request.first_message)
        .collect::<String>();
    messages.lines().filter(|line| line.starts_with("## ")).map(str::to_owned).collect()
}

#[test]
fn a_large_change_is_read_in_parts_from_git_and_posted_as_one_review() {
    let scene = large_pull();
    let model = Step::from_request(|request| {
        let has_it = request.first_message.contains("## src/329.py");
        submit(
            has_it.then(|| with(finding(64, "f329()", "In the last file"), "path", "src/329.py")),
        )
    });
    on_push(&scene).script([model.forever()]).run().ended("success");
    assert!(scene.model.requests().len() > 3);
    assert_eq!(headings(&scene, 0).len(), 330);
    assert_has(&only_review(&scene), &["**1 finding", "330 files read"]);
    assert_eq!(anchors(&scene), [json!(["RIGHT", null, 64])]);
    assert!(scene.github.requests().iter().all(|exchange| !exchange.path.ends_with("/files")));
}

#[test]
fn a_review_that_a_limit_stops_never_reads_as_clean_and_the_next_takes_up_the_rest() {
    let scene = large_pull();
    let run = on_push(&scene)
        .input("recursion_limit", "3")
        .script([submit([]).forever()])
        .run()
        .ended("success");
    let (review, asked) = (only_review(&scene), scene.model.requests().len());
    assert_has(
        &review,
        &[
            "> [!WARNING]\n> **Incomplete review:",
            "of 330 files not read in full",
            "the turn limit was reached",
        ],
    );
    assert_lacks(&review, &["No findings"]);
    assert_has(&sticky(&scene, PULL), &["Partly done", "`@agent review` to carry on"]);

    on_push(&scene).run().ended("success");
    assert_eq!(
        headings(&scene, asked).len(),
        run.record["review"]["unread"].as_array().unwrap().len()
    );
    assert_eq!(headings(&scene, 0).len(), 330);
}

#[test]
fn a_provider_that_fails_on_one_part_fails_the_job_and_the_rest_is_posted() {
    let scene = large_pull();
    let model =
        Step::from_request(|request| match request.first_message.contains("## src/329.py") {
            true => Step::error(400, "no"),
            false => submit([]),
        });
    on_push(&scene).script([model.forever()]).run().ended("failed");
    assert_has(&only_review(&scene), &["Incomplete review", "provider failed"]);
}

#[test]
fn cuts_are_labelled_as_ours_and_the_files_are_named_as_partly_read() {
    let (table, wide) = ("1234567890\n".repeat(30_000), "x".repeat(3000));
    let scene = pull_with(&[], &[("table.csv", &table), ("wide.txt", &wide), ("a.py", "a()\n")]);
    let gave_up =
        Step::call("submit_pull_request_review", json!({ "body": "Data.", "unread": ["a.py"] }));
    on_push(&scene).script([gave_up.forever()]).run().ended("success");
    let shown: String =
        scene.model.requests().into_iter().map(|request| request.first_message).collect();
    assert_has(
        &shown,
        &[
            "## table.csv (new file) (continued)",
            "[The rest of this file's diff is left out. read_file",
            "[That line is cut here.",
        ],
    );
    assert_has(
        &only_review(&scene),
        &[
            "3 of 3 files",
            "`table.csv`: its diff is over 240 KB",
            "`wide.txt`: it adds lines",
            "Not read:\n\n- `a.py`",
        ],
    );
}

#[test]
fn a_change_to_lockfiles_alone_costs_nothing() {
    let scene = pull_with(&[], &[("web/package-lock.json", "{}\n")]);
    on_push(&scene).run().ended("success");
    assert_has(&sticky(&scene, PULL), &["Nothing to review: every changed file was skipped."]);
    assert!(reviews(&scene).is_empty());
}

#[test]
fn a_file_that_was_cut_is_still_named_after_later_pushes_which_notify_nobody() {
    let scene = pull_with(&[], &[("wide.txt", &"x".repeat(3000)), ("a.py", "a()\n")]);
    on_push(&scene).script([submit([])]).run().ended("success");
    push(&scene, &[("a.py", "b()\n")]);
    for script in [vec![submit([])], vec![]] {
        on_push(&scene).script(script).run().ended("success");
        assert_has(
            &sticky(&scene, PULL),
            &["Incomplete review: 1 of 2 files", "`wide.txt`: it adds lines"],
        );
    }
    assert_eq!(reviews(&scene).len(), 1);
}

#[test]
fn an_unread_file_counts_however_the_model_names_it() {
    let scene = pull_with(&[], &[("a.py", "a()\n"), ("b.py", "b()\n"), ("lib/c.py", "c()\n")]);
    let gave_up = |unread: &[&str]| {
        Step::call("submit_pull_request_review", json!({ "body": "Some.", "unread": unread }))
    };
    let script = [gave_up(&["the rest"]), gave_up(&["./a.py", "lib/", ""])];
    on_push(&scene).script(script).run().ended("success");
    assert_has(&results(&scene)[0], &["`the rest` is none"]);
    assert_has(&only_review(&scene), &["Incomplete review: 2 of 3 files"]);
}

#[test]
fn a_stop_while_a_finding_is_being_mended_is_no_clean_review() {
    let scene = faulty_pull();
    let script = [submit([finding(10, "leek()", "A leak")]), Step::error(400, "no")];
    on_push(&scene).script(script).run().ended("failed");
    assert_has(&only_review(&scene), &["Incomplete review", "provider failed"]);

    on_push(&scene).script([submit([finding(10, "leak()", "A leak")])]).run().ended("success");
    assert_eq!(line_comments(&scene).len(), 1);
}
