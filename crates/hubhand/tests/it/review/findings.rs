//! What is posted, and what is kept from being posted.

use super::*;

#[test]
fn a_mention_gets_one_review_whose_findings_have_survived_a_second_look() {
    let scene = faulty_pull();
    let crash = with(finding(30, "crash()", "An empty list crashes"), "severity", "critical");
    let judge =
        Step::from_request(|request| verdict(!request.first_message.contains("Only a guess")));
    let script = [
        Step::call("read_file", json!({ "file_path": "app.py", "offset": 29, "limit": 1 })),
        submit([finding(10, "leak()", "Only a guess"), with(crash, "suggestion", "stop()")]),
        judge.clone(),
        judge,
    ];
    let run = scene.mention(PULL, "@agent review").script(script).run().ended("success");

    let requests = scene.model.requests();
    assert_eq!(
        requests[0].tools,
        ["read_file", "ls", "glob", "grep", COMMENT, "submit_pull_request_review"]
    );
    assert_has(
        &requests[0].first_message,
        &["> It was slow.", "## app.py", "9\tstep(9)\n-\tstep(10)\n10 +\tleak()\n"],
    );
    assert_has(&requests[1].last_results[0], &["30\tcrash()"]);
    assert_has(&requests[2].system, &["try to refute"]);
    assert_has(&requests[2].first_message, &["The file around the finding:", "20\tstep(20)"]);
    assert_eq!(
        line_comments(&scene),
        ["**[Critical] An empty list crashes**\n\nIt goes wrong.\n\n```suggestion\nstop()\n```"]
    );
    assert!(only_review(&scene).starts_with(
        "**1 finding: 1 critical.**\n\nReorders the steps.\n\n<details><summary>1 file read at "
    ));
    assert_eq!(scene.repo.reviews(PULL)[0].state, "COMMENTED");
    assert_has(&sticky(&scene, PULL), &["**1 finding: 1 critical.** [Read the review]("]);
    assert_eq!(
        (&run.record["mode"], &run.record["review"]["refuted"][0]["title"]),
        (&json!("review"), &json!("Only a guess"))
    );
    assert_eq!(run.job.git(&["status", "--porcelain"]), "");
}

#[test]
fn no_findings_is_a_result_and_costs_one_request() {
    let scene = faulty_pull();
    scene.mention(PULL, "@agent review").script([submit([])]).run().ended("success");
    assert!(only_review(&scene).starts_with("**No findings.**"));
}

#[test]
fn findings_off_the_diff_go_in_the_body_of_the_same_review_even_after_a_lost_reply() {
    let scene =
        pull_with(&[], &[("app.py", &code(&[(10, "leak()\n"), (20, "crash()\n"), (40, "")]))]);
    scene.github.on("POST /repos/acme/widgets/pulls/1/reviews").store_then_fail(502);
    let spanning: Vec<String> = (12..=18).map(|line| format!("step({line})")).collect();
    let findings = [
        finding(10, "leak()", "On an added line"),
        finding(3, "crash()", "With a wrong number"),
        finding(40, "step(40)", "On a removed line"),
        finding(1, "step(1)", "On an unchanged line"),
        finding(12, &spanning.join("\n"), "Across two hunks"),
    ];
    on_push(&scene).script([submit(findings)]).run().ended("success");
    assert_eq!(
        anchors(&scene),
        [json!(["RIGHT", null, 10]), json!(["RIGHT", null, 20]), json!(["LEFT", null, 40])]
    );
    assert_has(
        &only_review(&scene),
        &["5 findings", "`app.py:1`", "On an unchanged line", "`app.py:12-18`", "Across two hunks"],
    );
    assert_eq!(line_comments(&scene).len(), 3);
}

#[test]
fn invented_code_is_sent_back_and_noise_is_ranked_and_capped() {
    let scene = pull_with(
        &[],
        &[("app.py", &code(&FAULTS)), ("Cargo.lock", "serde\n"), ("logo.png", "\0png")],
    );
    let lock = (0..20)
        .map(|count| with(finding(1, "serde", &format!("Style {count}")), "path", "Cargo.lock"));
    let invented = [
        finding(10, "free(twice)", "Invented"),
        finding(10, "[lines 1-20 of 60; continue with offset=20]", "The file is cut short"),
        with(finding(1, "step(1)", "Nowhere"), "path", "ap.py"),
    ];
    let real = [
        with(finding(10, "leak()", "Slight"), "severity", "info"),
        finding(30, "crash()", "Middling"),
        with(finding(50, "race()", "Grave"), "severity", "critical"),
    ];
    let script = [submit(invented.into_iter().chain(lock).chain(real)), submit([])];
    on_push(&scene).input("review_max_findings", "2").script(script).run().ended("success");

    assert_lacks(&first_message(&scene), &["serde"]);
    assert_has(
        &results(&scene).join("\n"),
        &["`original` is not in that file", "10\tleak()", "Did you mean `app.py`?"],
    );
    let titles: Vec<String> =
        line_comments(&scene).iter().map(|body| body.lines().next().unwrap().to_owned()).collect();
    assert_eq!(titles, ["**[Critical] Grave**", "**[Warning] Middling**"]);
    let review = only_review(&scene);
    assert_has(
        &review,
        &[
            "1 more past the limit",
            "Slight",
            "`Cargo.lock`: generated or vendored",
            "`logo.png`: binary",
        ],
    );
    assert_lacks(&review, &["Invented", "Style", "cut short"]);
}

#[test]
fn a_refuted_finding_frees_its_place_and_a_second_look_can_lower_or_trim_one() {
    let scene = faulty_pull();
    let findings = [
        finding(10, "leak()", "Wrong"),
        with(finding(30, "crash()", "Right"), "suggestion", "broken("),
    ];
    let milder =
        json!({ "reason": "Rare.", "holds": true, "severity": "info", "suggestion_works": false });
    let script = [submit(findings), verdict(false), Step::call("give_verdict", milder)];
    scene
        .mention(PULL, "@agent review")
        .input("review_max_findings", "1")
        .script(script)
        .run()
        .ended("success");
    assert_eq!(line_comments(&scene), ["**[Info] Right**\n\nIt goes wrong."]);
}

#[test]
fn a_finding_that_the_limit_kept_from_a_second_look_says_so() {
    let scene = faulty_pull();
    let script = [submit([finding(10, "leak()", "A leak")])];
    scene
        .mention(PULL, "@agent review")
        .input("recursion_limit", "1")
        .script(script)
        .run()
        .ended("success");
    assert_has(&line_comments(&scene)[0], &["A leak", "before this finding was double-checked"]);
}

#[test]
fn a_suggestion_covers_exactly_the_lines_it_replaces_inside_a_longer_fence() {
    let scene = pull_with(&[], &[("app.py", &code(&[(10, "if a:\n    b()\n    c()\n")]))]);
    let replacement = "    doc = '''\n```sh\n@run https://example.org\n```'''";
    let dedented = with(finding(11, "b()\nc()", "Three for two"), "suggestion", "d()");
    let exact = with(finding(11, "    b()\n    c()\n", "Three for two"), "suggestion", replacement);
    let blank = with(finding(10, "if a", "Nothing to suggest"), "suggestion", "");
    on_push(&scene).script([submit([dedented]), submit([exact, blank])]).run().ended("success");
    assert_has(&results(&scene)[0], &["indentation included", "11\t    b()\n12\t    c()"]);
    assert_eq!(anchors(&scene), [json!(["RIGHT", 11, 12]), json!(["RIGHT", null, 10])]);
    let comments = line_comments(&scene);
    assert!(
        comments[0].ends_with(&format!("````suggestion\n{replacement}\n````")),
        "{}",
        comments[0]
    );
    assert_lacks(&comments[1], &["```"]);
}

#[test]
fn files_with_odd_names_renames_and_links_keep_their_own_diffs() {
    let name = "docs/naïve \"one\" b/x.md";
    let scene = pull_with(
        &[("link", "was a file\n")],
        &[(name, "diff --git a/x b/x\n"), ("moved.py", &code(&FAULTS)), ("z.txt", "last\n")],
    );
    scene.repo.commit_removal("work", "maintainer", &["app.py"]);
    scene.repo.commit_entry("work", "maintainer", "link", "120000", b"../outside");
    let findings = [
        with(finding(1, "diff --git a/x b/x", "Odd"), "path", name),
        with(finding(10, "leak()", "Moved"), "path", "moved.py"),
    ];
    let script = [Step::call("read_file", json!({ "file_path": "link" })), submit(findings)];
    on_push(&scene).script(script).run().ended("success");
    let parts = [
        "## link (file to symbolic link)",
        "## moved.py (renamed from app.py)",
        "## z.txt (new file)\n1 +\tlast",
    ];
    assert_has(&first_message(&scene), &parts);
    assert_eq!((results(&scene)[0].as_str(), line_comments(&scene).len()), ("1\t../outside", 2));
}

#[test]
fn a_pending_review_that_a_crash_left_behind_is_cleared() {
    let scene = faulty_pull();
    scene.repo.review(
        PULL,
        "github-actions[bot]",
        "PENDING",
        "Half done",
        &[("app.py", 10, "Stale")],
    );
    on_push(&scene).script([submit([finding(30, "crash()", "A crash")])]).run().ended("success");
    assert_has(&only_review(&scene), &["1 finding"]);
    assert_eq!(line_comments(&scene).len(), 1);
}

#[test]
fn a_review_that_cannot_be_posted_fails_the_job_is_kept_and_is_done_again() {
    let scene = faulty_pull();
    let script = || [submit([with(finding(30, "crash()", "A crash"), "suggestion", "stop()")])];
    let token = scene.repo.actions_token_with("contents:read issues:write pull-requests:read");
    let run = on_push(&scene).input("github_token", &token).script(script()).run().ended("failed");
    assert_has(run.error(), &["could not be posted", "pull-requests: write"]);
    assert_has(&run.summary, &["`app.py:30`", "A crash", "It goes wrong.", "stop()"]);

    on_push(&scene).script(script()).run().ended("success");
    assert_eq!(line_comments(&scene).len(), 1);
}

#[test]
fn a_model_that_only_talks_has_not_reviewed_anything() {
    let scene = faulty_pull();
    let run =
        on_push(&scene).script([Step::say("Looks good to me!").forever()]).run().ended("failed");
    assert_has(run.error(), &["No file was reviewed"]);
    assert!(reviews(&scene).is_empty());
}

#[test]
fn a_removed_line_is_told_from_its_twin_and_a_bare_suggestion_gets_its_indentation() {
    let added = "    new()\n".to_owned() + &"more()\n".repeat(20);
    let after = code(&[(1, &added), (40, ""), (55, "step(40)\n")]);
    let scene = pull_with(&[], &[("app.py", &after)]);
    let findings = [
        finding(60, "step(40)", "Removed"),
        with(finding(1, "new()", "Bare"), "suggestion", "old()"),
    ];
    on_push(&scene).script([submit(findings)]).run().ended("success");
    assert_eq!(anchors(&scene), [json!(["LEFT", null, 40]), json!(["RIGHT", null, 1])]);
    assert_has(&line_comments(&scene)[1], &["```suggestion\n    old()\n```"]);
}

#[test]
fn a_finding_sent_twice_is_posted_once_and_one_mistake_in_two_places_twice() {
    let scene = faulty_pull();
    let amended = with(finding(10, "leak()", "Unchecked"), "body", "Better words.");
    let findings =
        [finding(10, "leak()", "Unchecked"), amended, finding(30, "crash()", "Unchecked")];
    on_push(&scene).script([submit(findings)]).run().ended("success");
    assert_eq!(anchors(&scene), [json!(["RIGHT", null, 10]), json!(["RIGHT", null, 30])]);
    assert_has(&line_comments(&scene)[0], &["Better words."]);
}

#[test]
fn a_cancelled_review_posts_nothing_and_counts_for_nothing() {
    let scene = faulty_pull();
    let script = [submit([finding(10, "leak()", "A leak")]), Step::hang()];
    let running = scene.mention(PULL, "@agent review").script(script).start();
    wait_until(|| scene.model.requests().len() == 2);
    running.signal("INT");
    running.wait().ended("failed");
    assert!(reviews(&scene).is_empty());
    on_push(&scene).script([submit([])]).run().ended("success");
}

#[test]
fn only_a_checked_suggestion_can_be_committed_from_github() {
    let scene = faulty_pull();
    scene.repo.commit_entry("work", "maintainer", "old.txt", "100644", b"caf\xe9 = 1\n");
    let in_body = with(finding(10, "leak()", "A leak"), "body", "So:\n```suggestion\nclose(\n```");
    let garbled = with(finding(1, "caf\u{fffd} = 1", "Latin-1"), "path", "old.txt");
    let findings = [in_body, with(garbled, "suggestion", "caf\u{fffd} = 2")];
    on_push(&scene).script([submit(findings)]).run().ended("success");
    let comments = line_comments(&scene).join("\n");
    assert_has(&comments, &["So:\n```\nclose(\n```", "Latin-1"]);
    assert_lacks(&comments, &["suggestion"]);
}
