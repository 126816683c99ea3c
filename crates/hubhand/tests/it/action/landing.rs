//! What is committed, and where it goes.

use hubhand_testkit::github::Rule;
use hubhand_testkit::model::Step;
use serde_json::json;

use crate::support::*;

#[test]
fn on_a_persons_pull_request_the_change_waits_on_a_proposed_branch() {
    let scene = scene();
    let pull = pull(&scene, "farewell");
    let head = scene.repo.tip("farewell");
    let message = Step::call(
        "push_to_pull_request_branch",
        json!({ "message": "Spell the greeting right\n\nFixes #99" }),
    );
    let run = scene
        .mention(pull, "@agent fix the greeting")
        .script([message])
        .script(fix())
        .run()
        .ended("success");

    assert_eq!(scene.repo.tip("farewell"), head);
    let commits = scene.repo.log("farewell..hubhand/proposed/1");
    assert_eq!(
        (commits.len(), commits[0].message.trim()),
        (1, "Spell the greeting right\n\n`Fixes #99`")
    );
    let link = format!(
        "{}/acme/widgets/compare/farewell...hubhand/proposed/1?expand=1",
        scene.github.server_url()
    );
    assert_eq!((run.output("pr_url"), run.output("branch")), (link.as_str(), "hubhand/proposed/1"));
    assert_has(&sticky(&scene, pull), &["waits for your approval", &link]);
}

#[test]
fn without_approval_it_pushes_to_the_branch_or_opens_a_ready_pull_request() {
    let scene = scene();
    let (pull, issue) = (pull(&scene, "farewell"), issue(&scene));
    let run = scene
        .mention(pull, "@agent fix it")
        .input("require_push_approval", "False")
        .script(fix())
        .run()
        .ended("success");
    assert_eq!(
        (scene.repo.file("farewell", "greeting.txt").unwrap().as_str(), run.output("pr_url")),
        ("Hello\n", "")
    );

    scene
        .mention(issue, "@agent fix it")
        .input("require_push_approval", "no")
        .input("branch_prefix", "bot")
        .input("verify", "sh check.sh")
        .script(fix())
        .run()
        .ended("success");
    let opened = scene.repo.pulls().remove(1);
    assert_eq!((opened.pull().head.as_str(), opened.pull().draft), ("bot/issue-2", false));
}

#[test]
fn on_its_own_pull_request_it_pushes_with_auto_merge_off() {
    let scene = scene();
    scene.mention(issue(&scene), "@agent fix it").script(fix()).run().ended("success");
    scene.repo.set_draft(2, false);
    scene.repo.enable_auto_merge(2, "maintainer");
    scene
        .mention(2, "@agent add a note")
        .script([write("note.txt", "x\n"), Step::say("Added.")])
        .run()
        .ended("success");
    assert_eq!(scene.repo.log("main..hubhand/issue-1").len(), 2);
    assert!(scene.repo.issue(2).pull().auto_merge.is_none());
    assert_has(&sticky(&scene, 2), &["Pushed to `hubhand/issue-1`"]);
}

#[test]
fn any_branch_name_that_git_accepts_works() {
    let scene = scene_with(&[("src/a.txt", "a\n")]);
    scene.repo.rename_default_branch("trunk");
    for name in ["fix/#12+a,b@c", "_wip", "$(touch${IFS}x);`y`", "src", "-f"] {
        let pull = pull(&scene, name);
        scene
            .mention(pull, "@agent fix it")
            .input("require_push_approval", "false")
            .script(fix())
            .run()
            .ended("success");
        assert_eq!(
            scene.repo.file(&format!("refs/heads/{name}"), "greeting.txt").unwrap(),
            "Hello\n",
            "{name}"
        );
    }
    let issue = scene.repo.open_issue("maintainer", "🙂🙂", "");
    scene.mention(issue, "@agent fix it").script(fix()).run().ended("success");
    let opened = scene.repo.pulls().pop().unwrap();
    assert_eq!((opened.title.as_str(), opened.pull().base.as_str()), ("🙂🙂", "trunk"));
}

#[test]
fn a_shallow_checkout_of_another_branch_gives_the_same_diff_as_github() {
    let scene = scene();
    let pull = pull(&scene, "farewell");
    let mut tip = scene.repo.commit("main", "maintainer", "Move on", &[("other.txt", "1\n")]);
    for _ in 0..200 {
        tip = scene
            .repo
            .git(&[
                "-c",
                "user.name=maintainer",
                "-c",
                "user.email=m@example.test",
                "commit-tree",
                "-p",
                &tip,
                "-m",
                "Later",
                "main^{tree}",
            ])
            .trim()
            .to_owned();
    }
    scene.repo.set_branch("main", &tip);
    for (options, shallow) in [(&["--depth=1"][..], "true"), (&[], "false")] {
        let run = scene
            .mention(pull, "@agent explain")
            .check_out(options)
            .script([shell("git diff origin/main..."), Step::say("Seen.")])
            .run()
            .ended("success");
        assert_eq!(results(&scene).pop().unwrap().trim(), scene.repo.diff(pull).trim());
        assert_eq!(run.job.git(&["rev-parse", "--is-shallow-repository"]), shallow);
    }
}

#[test]
fn stray_files_stay_out_of_the_commit() {
    let scene = scene();
    let issue = issue(&scene);
    let litter = "echo x > test.log; mkdir -p out __pycache__; touch out/CACHEDIR.TAG out/bin __pycache__/a.pyc; \
                  head -c 2000000 /dev/zero > dump.bin; echo more >> notes.txt; echo 1 > generated.txt";
    let job = scene
        .mention(issue, "@agent fix it")
        .left_by_a_step("gha-creds-1a2b.json", "{}")
        .left_by_a_step("notes.txt", "mine\n");
    let run = job
        .left_by_a_step("check.sh", "changed by a step\n")
        .script([shell(litter)])
        .script(fix())
        .run()
        .ended("success");

    assert_eq!(
        scene.repo.git(&["diff", "--name-only", "main", "hubhand/issue-1"]).trim(),
        "generated.txt\ngreeting.txt"
    );
    assert_has(
        &sticky(&scene, issue),
        &[
            "`generated.txt` (new)",
            "`dump.bin`: a new file over 1 MB",
            "`out/`: build or test output",
            "`notes.txt`: was untracked or modified before",
        ],
    );
    assert!(
        run.job.workspace().join("gha-creds-1a2b.json").exists(),
        "later steps get their file back"
    );
}

#[test]
fn the_models_own_commits_and_branches_change_nothing() {
    let scene = scene();
    let commit = "git switch -qc mine && echo Hello > greeting.txt && git commit -qam Mine && git status --short --branch";
    scene
        .mention(issue(&scene), "@agent fix it")
        .script([shell(commit), Step::say("Fixed.")])
        .run()
        .ended("success");
    assert_eq!(results(&scene)[0].trim(), "## mine");
    assert_eq!(scene.repo.file("hubhand/issue-1", "greeting.txt").unwrap(), "Hello\n");
    assert_eq!(scene.repo.branches(), ["hubhand/issue-1", "main"]);
}

#[test]
fn a_protected_path_is_refused_at_once_and_left_out_if_a_command_changed_it() {
    let scene = scene_with(&[("LICENSE", "MIT\n"), (".github/workflows/ci.yml", "on: push\n")]);
    let issue = issue(&scene);
    let job = || {
        scene
            .mention(issue, "@agent fix it")
            .input("protected_paths", "**/LICENSE")
            .input("require_push_approval", "false")
    };
    let run =
        job().script([shell("echo x >> LICENSE"), Step::say("Changed.")]).run().ended("failed");
    assert_has(run.error(), &["only protected paths changed: `LICENSE`"]);

    job()
        .script([write("LICENSE", "none\n"), shell("rm .github/workflows/ci.yml")])
        .script(fix())
        .run()
        .ended("success");
    assert_has(&results(&scene)[1], &["protected"]);
    assert_eq!(
        scene.repo.git(&["diff", "--name-only", "main", "hubhand/issue-1"]).trim(),
        "greeting.txt"
    );
    assert!(scene.repo.pulls()[0].pull().draft);
    assert_has(&sticky(&scene, issue), &["`.github/workflows/ci.yml`: protected"]);
}

#[test]
fn a_new_dependency_lands_as_an_ordinary_draft() {
    let scene = scene_with(&[("package.json", "{}\n")]);
    let script = [
        write("package.json", "{ \"dependencies\": { \"left-pad\": \"1\" } }\n"),
        Step::say("Added."),
    ];
    scene.mention(issue(&scene), "@agent add left-pad").script(script).run().ended("success");
    assert_has(&scene.repo.diff(2), &["left-pad"]);
    assert!(scene.repo.reviews(2).is_empty());
}

#[test]
fn a_file_that_belongs_in_lfs_is_refused_by_name() {
    let scene = scene_with(&[(".gitattributes", "*.psd filter=lfs\n")]);
    let issue = issue(&scene);
    scene
        .mention(issue, "@agent fix it")
        .script([write("logo.psd", "pixels")])
        .script(fix())
        .run()
        .ended("success");
    assert_eq!(scene.repo.file("hubhand/issue-1", "logo.psd"), None);
    assert_has(&sticky(&scene, issue), &["`logo.psd`: belongs in Git LFS"]);
}

#[test]
fn a_run_whose_only_edits_must_be_left_out_is_not_done() {
    let scene = scene_with(&[(".gitattributes", "*.psd filter=lfs\n")]);
    for path in ["logo.psd", "greeting.txt"] {
        let job =
            scene.mention(issue(&scene), "@agent fix it").left_by_a_step("greeting.txt", "Hi");
        let run = job.script([write(path, "new"), Step::say("Fixed.")]).run().ended("failed");
        assert_has(run.error(), &["Nothing was published", path]);
    }
}

#[test]
fn when_actions_may_not_open_pull_requests_the_branch_stays_and_the_setting_is_named() {
    let scene = scene();
    let issue = issue(&scene);
    scene.repo.configure(|settings| settings.actions_may_open_pulls = false);
    let run = scene.mention(issue, "@agent fix it").script(fix()).run().ended("failed");
    assert_has(
        &sticky(&scene, issue),
        &[
            "Allow GitHub Actions to create and approve pull requests",
            "compare/main...hubhand/issue-1",
        ],
    );
    assert_eq!(run.output("branch"), "hubhand/issue-1");
    assert_eq!(scene.github.writes().iter().filter(|write| write.ends_with("/pulls")).count(), 1);
}

#[test]
fn a_refused_push_is_not_repeated_and_leaves_a_patch() {
    let scene = scene();
    let issue = issue(&scene);
    scene.repo.protect("hubhand/*", Rule::NoCreation);
    let run = scene.mention(issue, "@agent fix it").script(fix()).run().ended("failed");
    assert_has(&sticky(&scene, issue), &["rule", "`change.patch`"]);
    assert_eq!(scene.github.writes().iter().filter(|write| write.starts_with("push")).count(), 1);
    let job = run.job.left_by_a_step("change.patch", &run.artifact["change.patch"]);
    job.git(&["apply", "change.patch"]);
    assert_has(&job.git(&["diff"]), &["+Hello"]);
}

#[test]
fn a_token_that_cannot_push_is_found_before_any_model_call() {
    let scene = scene();
    let token = scene.repo.actions_token_with("contents:read issues:write pull-requests:write");
    let run = scene
        .mention(issue(&scene), "@agent fix it")
        .input("github_token", &token)
        .run()
        .ended("failed");
    assert_has(run.error(), &["`contents: write`"]);
    assert!(scene.model.requests().is_empty());
}

#[test]
fn commits_are_signed_on_request_or_when_a_rule_demands_it() {
    for by_rule in [false, true] {
        let scene = scene();
        if by_rule {
            scene.repo.protect("*", Rule::Signatures);
        }
        scene
            .mention(issue(&scene), "@agent fix it")
            .input("verified_commits", &(!by_rule).to_string())
            .script(fix())
            .run()
            .ended("success");
        assert!(scene.repo.is_verified("hubhand/issue-1"));
    }
}

#[test]
fn a_branch_that_moves_meanwhile_is_never_forced() {
    for (theirs, lands_on) in [("other.txt", "farewell"), ("greeting.txt", "hubhand/proposed/1")] {
        let scene = scene();
        let (pull, repo) = (pull(&scene, "farewell"), scene.repo.clone());
        let push = move || drop(repo.commit("farewell", "maintainer", "Mine", &[(theirs, "Hi\n")]));
        let script = [write("greeting.txt", "Hello\n"), meanwhile(push, Step::say("Fixed."))];
        let run = scene
            .mention(pull, "@agent fix it")
            .input("require_push_approval", "false")
            .script(script)
            .run()
            .ended("success");
        assert_eq!(run.output("branch"), lands_on);
        assert_eq!(scene.repo.file(lands_on, "greeting.txt").unwrap(), "Hello\n");
        assert_eq!(scene.repo.file("farewell", theirs).unwrap(), "Hi\n");
    }
}

#[test]
fn nothing_is_pushed_to_a_pull_request_that_was_merged_meanwhile() {
    let scene = scene();
    let (pull, repo) = (pull(&scene, "farewell"), scene.repo.clone());
    let head = scene.repo.tip("farewell");
    let script = [
        write("greeting.txt", "Hello\n"),
        meanwhile(move || drop(repo.merge(pull, "maintainer")), Step::say("Fixed.")),
    ];
    let run = scene
        .mention(pull, "@agent fix it")
        .input("require_push_approval", "false")
        .script(script)
        .run()
        .ended("success");
    assert_eq!((scene.repo.tip("farewell"), run.output("branch")), (head, "hubhand/proposed/1"));
}

#[test]
fn later_steps_get_the_workflows_own_files_back_after_a_failure() {
    let scene = scene();
    let pull = pull(&scene, "topic");
    let broken =
        r#"[{"name": "a", "description": "x", "systemPrompt": "x", "mcpTools": ["absent"]}]"#;
    let run = scene.mention(pull, "@agent fix it").input("subagents", broken).run().ended("failed");
    assert_has(run.error(), &["Mend `subagents` or `mcp_config`"]);
    assert_eq!(run.job.git(&["status", "--porcelain"]), "");
}
