use hubhand_testkit::github::Job;
use hubhand_tools::GitHubReads;
use hubhand_tools::github::Trust;

use crate::*;

fn reads(world: &World) -> GitHubReads {
    GitHubReads::new(world.executor().client().clone(), widgets())
}

fn strings(words: &str) -> Vec<String> {
    words.split_whitespace().map(str::to_owned).collect()
}

#[tokio::test]
async fn one_small_tool_lists_describes_and_calls() {
    let world = World::new();
    let tools = [reads(&world).tool()];
    let definition = json!(tools[0].spec()).to_string();
    assert!(definition.len() <= 700, "{} bytes: {definition}", definition.len());
    assert_holds!(definition, "getIssueContext(issueNumber)", "getPullRequestDiff(pullNumber)");

    let list = call(&tools, "github", json!({})).await.unwrap();
    assert!(
        list.contains("getBlame(path)")
            && !list.contains("createIssue")
            && !list.contains("Gist")
            && !list.contains("Notifications")
    );
    assert_holds!(
        call(&tools, "github", json!({ "name": "getBlame" })).await.unwrap(),
        "lineStart"
    );
    for input in [
        json!({ "input": { "issueNumber": 1 } }),
        json!({ "input": "{\"issueNumber\": 1}" }),
        json!({ "issueNumber": 1 }),
    ] {
        let mut input = input;
        input["name"] = "getIssue".into();
        assert_holds!(call(&tools, "github", input).await.unwrap(), "It crashes on start.");
    }
    let wrong =
        call(&tools, "github", json!({ "name": "getIssue", "input": {} })).await.unwrap_err();
    assert_holds!(wrong, "`issueNumber` is required", "\"properties\"");
}

#[tokio::test]
async fn it_writes_nothing_and_stays_in_its_repositories() {
    let world = World::new();
    world.github.repo("acme/vault", &[("README.md", "Keys.\n")]).open_issue(
        "maintainer",
        "The vault crashes",
        "",
    );
    let tools = [reads(&world).tool()];
    let elsewhere = json!({ "name": "getIssue", "input": { "repo": "vault", "issueNumber": 1 } });
    assert!(matches!(call(&tools, "github", elsewhere.clone()).await, Err(ToolError::Denied(_))));
    assert_holds!(
        call(&tools, "github", json!({ "name": "addLabels", "input": label("bug") }))
            .await
            .unwrap_err(),
        "not available"
    );
    assert!(world.github.requests().is_empty());
    let found =
        call(&tools, "github", json!({ "name": "searchIssues", "input": { "query": "crashes" } }))
            .await
            .unwrap();
    assert!(found.contains("The widget crashes") && !found.contains("vault"), "{found}");
    assert_holds!(
        call(&[reads(&world).also(&strings("acme/*")).tool()], "github", elsewhere).await.unwrap(),
        "The vault crashes"
    );
}

#[tokio::test]
async fn what_an_outsider_writes_after_the_cut_off_is_withheld() {
    let world = World::new();
    world.repo.comment(1, "outsider", "Said in time.");
    world.github.advance(Duration::from_secs(10));
    let reads =
        reads(&world).trusting(Trust { cutoff: Some(world.github.now()), ..Trust::default() });
    world.github.advance(Duration::from_secs(20));
    world.repo.edit_body(1, "outsider", "Smuggled body.");
    world.repo.comment(1, "outsider", "Smuggled comment.");
    let whole = call(
        &[reads.tool()],
        "github",
        json!({ "name": "getIssueContext", "input": { "issueNumber": 1 } }),
    )
    .await
    .unwrap();
    let comments = call(
        &reads.server_tools(&[], &[]).0,
        "issue_read",
        json!({ "method": "get_comments", "issue_number": 1 }),
    )
    .await
    .unwrap();
    for text in [whole, comments] {
        assert!(text.contains("Said in time.") && !text.contains("Smuggled"), "{text}");
    }
}

#[test]
fn toolsets_and_allowed_names_choose_the_servers_tools() {
    let world = World::new();
    let offer =
        |toolsets, allowed| reads(&world).server_tools(&strings(toolsets), &strings(allowed));
    let (default, warnings) = offer("", "");
    assert!(
        warnings.is_empty()
            && names(&default).contains(&"pull_request_read")
            && !names(&default).contains(&"get_job_logs")
    );
    assert_eq!(names(&offer("default actions", "*").0).len(), default.len() + 5);
    assert_eq!(names(&offer("", "get_job_logs get_issue").0), ["get_job_logs", "get_issue"]);

    let (tools, warnings) =
        offer("issues pull_request projects", "list_issues get_commit create_issue");
    assert_eq!(names(&tools), ["list_issues"]);
    assert_holds!(
        warnings.join("\n"),
        "Did you mean `pull_requests`?",
        "`projects`",
        "(`repos`) is not listed",
        "`create_issue`"
    );
}

#[tokio::test]
async fn every_tool_and_method_of_the_server_reaches_an_operation() {
    let world = World::new();
    world.repo.commit("fix", "maintainer", "Fix", &[("README.md", "Mended.\n")]);
    let pull = world.repo.open_pull("maintainer", "fix", "Mend the widget", "");
    let discussion = world.repo.open_discussion("outsider", "General", "Why?", "Just asking.");
    let run = world.repo.add_run("ci.yml", "main", &[Job::failed("test", "error: widget is null")]);
    world.repo.add_release("v1", "First.");
    let known = json!({
        "issue_number": 1, "pullNumber": pull, "discussionNumber": discussion, "run_id": run.id, "resource_id": run.id,
        "sha": "main", "path": "README.md", "query": "widget", "tag": "v1",
    });
    let older = "actions_list actions_get get_repository get_issue get_issue_comments list_labels get_pull_request \
        get_pull_request_diff get_pull_request_files get_pull_request_reviews";
    let tools = [
        reads(&world).server_tools(&strings("all"), &[]).0,
        reads(&world).server_tools(&[], &strings(older)).0,
    ]
    .concat();
    assert_eq!(tools.len(), 39, "{:?}", names(&tools));
    for tool in &tools {
        let (name, properties) = (&tool.spec().name, &tool.spec().input_schema["properties"]);
        assert!(properties.as_object().is_some_and(|properties| !properties.is_empty()), "{name}");
        for method in properties["method"]["enum"].as_array().cloned().unwrap_or(vec![Value::Null])
        {
            let mut input = known.clone();
            input.as_object_mut().unwrap().retain(|key, _| properties.get(key).is_some());
            if method == "list_workflow_runs" {
                input["resource_id"] = "ci.yml".into();
            }
            input["method"] = method.clone();
            call(&tools, name, input)
                .await
                .unwrap_or_else(|error| panic!("{name} {method}: {error}"));
        }
    }
    assert_holds!(
        call(
            &tools,
            "pull_request_read",
            json!({ "method": "get_diff", "pullNumber": pull, "page": 1 })
        )
        .await
        .unwrap(),
        "+Mended."
    );
    assert_holds!(
        call(&tools, "get_job_logs", json!({ "run_id": run.id })).await.unwrap(),
        "widget is null"
    );
    assert_holds!(
        call(&tools, "issue_read", json!({ "method": "edit" })).await.unwrap_err(),
        "get_comments"
    );
    let pulls = call(&tools, "search_pull_requests", json!({ "query": "widget" })).await.unwrap();
    assert!(pulls.contains("Mend the widget") && !pulls.contains("crashes"), "{pulls}");
}
