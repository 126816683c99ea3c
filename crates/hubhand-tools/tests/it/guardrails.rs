use hubhand_gate::PathSet;
use hubhand_testkit::github::Role;
use hubhand_tools::approval::{Guardrails, Rule};

use crate::*;

fn allowing_all(world: &World, guardrails: Guardrails) -> Toolbox {
    toolbox(world.guard().with_rules(Rule::Allow.into()).within(guardrails))
}

async fn blocked(toolbox: &Toolbox, tool: &str, input: Value) -> String {
    let error = toolbox.call(tool, input.clone()).await.expect_err(&format!("{tool} {input}"));
    assert_eq!(error.code(), "GUARDRAIL_BLOCKED", "{error}");
    error.to_string()
}

fn file(path: &str, branch: &str) -> Value {
    json!({ "path": path, "message": "Add it", "content": "text\n", "branch": branch })
}

#[tokio::test]
async fn other_repositories_are_out_of_reach_for_reads_writes_and_search() {
    let world = World::new();
    let vault = world.github.repo("acme/vault", &[("README.md", "A widget key.\n")]);
    vault.open_issue("maintainer", "The vault crashes", "");
    let confined = allowing_all(
        &world,
        Guardrails { repositories: vec!["ACME/Widgets".into()], ..Guardrails::default() },
    );
    assert_holds!(
        blocked(&confined, "getIssue", json!({ "repo": "vault", "issueNumber": 1 })).await,
        "acme/vault",
        "ACME/Widgets"
    );
    blocked(&confined, "createIssue", json!({ "repo": "acme/vault", "title": "Hello" })).await;
    blocked(
        &confined,
        "addSubIssue",
        json!({ "issueNumber": 1, "subIssueNumber": 1, "subIssueRepo": "vault" }),
    )
    .await;
    blocked(&confined, "createGist", json!({ "files": { "a": { "content": "text" } } })).await;
    assert!(world.github.requests().is_empty());
    blocked(&confined, "forkRepository", json!({})).await;

    for (tool, query) in [("searchIssues", "crashes"), ("searchCode", "widget")] {
        assert_holds!(
            done(toolbox(world.guard()).call(tool, json!({ "query": query })).await.unwrap()).text,
            "acme/vault"
        );
        assert_holds!(
            done(confined.call(tool, json!({ "query": query })).await.unwrap()).text,
            "acme/widgets"
        );
        for query in
            [query.to_owned(), format!("{query} repo:acme/vault"), format!("{query} org:acme")]
        {
            let found = confined
                .call(tool, json!({ "query": query }))
                .await
                .map(|reply| done(reply).value.to_string());
            assert!(!found.unwrap_or_default().contains("vault"), "{query}");
        }
    }
    assert!(world.github.writes().is_empty());
}

#[tokio::test]
async fn a_review_thread_counts_as_part_of_its_repository() {
    let world = World::new();
    world.repo.commit("fix", "maintainer", "Fix", &[("README.md", "Fixed.\n")]);
    let pull = world.repo.open_pull("maintainer", "fix", "Fix", "");
    let open = allowing_all(&world, Guardrails::default());
    let review = json!({ "pullNumber": pull, "event": "COMMENT", "body": "Hm", "comments": [{ "path": "README.md", "line": 1, "body": "Why?" }] });
    done(open.call("createPullRequestReview", review).await.unwrap());
    let thread = world.repo.thread_id(world.repo.review_comments(pull)[0].id);
    let confined = allowing_all(
        &world,
        Guardrails { repositories: vec!["other/*".into()], ..Guardrails::default() },
    );
    assert_holds!(
        blocked(&confined, "resolveReviewThread", json!({ "threadId": thread })).await,
        "acme/widgets"
    );
}

#[tokio::test]
async fn only_the_allowed_branches_move_even_where_the_call_names_none() {
    let world = World::new();
    world.repo.commit("bot/fix", "maintainer", "Fix", &[("a.txt", "a\n")]);
    let pull = world.repo.open_pull("maintainer", "bot/fix", "Fix", "");
    let confined = allowing_all(
        &world,
        Guardrails { branches: vec!["bot/*".into()], ..Guardrails::default() },
    );
    blocked(&confined, "createBranch", json!({ "branch": "Bot/new" })).await;
    blocked(&confined, "deleteBranch", json!({ "branch": "main" })).await;
    blocked(
        &confined,
        "createOrUpdateFile",
        json!({ "path": "b.txt", "message": "Add", "content": "b" }),
    )
    .await;
    assert_holds!(
        blocked(&confined, "mergePullRequest", json!({ "pullNumber": pull })).await,
        "\"main\"",
        "bot/*"
    );
    confined.call("deleteBranch", json!({ "branch": "bot/../main" })).await.unwrap_err();
    assert_eq!(world.github.writes(), [""; 0]);
    done(confined.call("createBranch", json!({ "branch": "bot/deep/er" })).await.unwrap());
}

#[tokio::test]
async fn workflows_and_guidance_cannot_be_written_by_any_spelling() {
    let world = World::new();
    let guarded = allowing_all(&world, Guardrails::default());
    for path in [
        ".github/workflows/ci.yml",
        "/.github//workflows/./ci.yml",
        "docs/../.github/workflows/ci.yml",
        ".deepagents/AGENTS.md",
    ] {
        let error = guarded.call("createOrUpdateFile", file(path, "main")).await.unwrap_err();
        assert!(["GUARDRAIL_BLOCKED", "INVALID_INPUT"].contains(&error.code()), "{error}");
    }
    let edits = json!([{ "path": "a.txt", "content": "a" }, { "path": ".github/workflows/ci.yml", "content": "on: push" }]);
    blocked(&guarded, "editFiles", json!({ "branch": "fix", "message": "Edit", "edits": edits }))
        .await;
    let own = allowing_all(
        &world,
        Guardrails { protected_paths: PathSet::new(["*.lock"]).ok(), ..Guardrails::default() },
    );
    blocked(&own, "createOrUpdateFile", file("deep/Cargo.lock", "main")).await;
    assert!(world.github.requests().is_empty());
    done(guarded.call("createOrUpdateFile", file("docs/a.md", "main")).await.unwrap());
}

#[tokio::test]
async fn a_credential_is_blocked_and_only_a_lookalike_can_be_allowed() {
    let world = World::new();
    let lookalike = format!("ghp_{}", "a1B2".repeat(9));
    let strict = allowing_all(&world, Guardrails::default());
    assert!(!blocked(&strict, "addIssueComment", comment(&lookalike)).await.contains(&lookalike));
    blocked(
        &strict,
        "triggerWorkflow",
        json!({ "workflowId": "ci.yml", "ref": "main", "inputs": { &lookalike: "x" } }),
    )
    .await;
    let lenient = allowing_all(&world, Guardrails { allow_secrets: true, ..Guardrails::default() });
    blocked(&lenient, "addIssueComment", comment(&world.token)).await;
    done(lenient.call("addIssueComment", comment(&lookalike)).await.unwrap());
    assert_eq!(world.bodies(), [lookalike]);
}

#[tokio::test]
async fn an_approval_does_not_lift_a_guardrail() {
    let world = World::new();
    let mut pending = waiting(
        toolbox(world.guard()).call("createOrUpdateFile", file("a.txt", "main")).await.unwrap(),
    );
    pending.input["path"] = ".github/workflows/ci.yml".into();
    assert_eq!(
        toolbox(world.guard()).answer(&pending, Decision::Always).await.unwrap_err().code(),
        "GUARDRAIL_BLOCKED"
    );
    assert!(world.github.writes().is_empty());
}

#[tokio::test]
async fn a_caller_gets_no_more_than_their_own_role() {
    let world = World::new();
    world.repo.grant("reader", Role::Read);
    let acting_for = |login: &str| {
        allowing_all(&world, Guardrails { caller: Some(login.into()), ..Guardrails::default() })
    };
    let read = json!({ "issueNumber": 1 });
    done(acting_for("reader").call("getIssue", read.clone()).await.unwrap());
    for (login, tool, input) in [
        ("reader", "addLabels", label("bug")),
        ("outsider", "getIssue", read),
        ("reader", "searchCode", json!({ "query": "a" })),
    ] {
        assert_eq!(
            acting_for(login).call(tool, input).await.unwrap_err().code(),
            "CALLER_FORBIDDEN"
        );
    }
    done(acting_for("maintainer").call("addLabels", label("bug")).await.unwrap());
}

#[tokio::test]
async fn a_write_does_not_follow_an_issue_that_moved_to_another_repository() {
    let world = World::new();
    let vault = world.github.repo("acme/vault", &[("README.md", "A key.\n")]);
    vault.open_issue("maintainer", "The widget crashes", "");
    let moved = [("location", "/repos/acme/vault/issues/1/labels")];
    world.github.on("POST /repos/acme/widgets/issues/1/labels").always().reply(
        307,
        &moved,
        json!({}),
    );
    let guardrails =
        Guardrails { repositories: vec!["acme/widgets".into()], ..Guardrails::default() };
    let at_once = allowing_all(&world, guardrails.clone());
    assert_holds!(at_once.call("addLabels", label("bug")).await.unwrap_err(), "has moved");
    let asking = toolbox(world.guard().within(guardrails));
    let pending = waiting(asking.call("addLabels", label("bug")).await.unwrap());
    assert_holds!(asking.answer(&pending, Decision::Yes).await.unwrap_err(), "has moved");
    assert!(vault.issue(1).labels.is_empty());

    done(
        allowing_all(&world, Guardrails::default()).call("addLabels", label("bug")).await.unwrap(),
    );
    assert_eq!(vault.issue(1).labels, ["bug"]);
}
