//! The GraphQL executor and the mutations.

use serde_json::{Value, json};

use super::{Scene, column};

fn mutate(scene: &Scene, name: &str, input: Value) -> Value {
    let input_type = format!("{}{}Input", name[..1].to_uppercase(), &name[1..]);
    let query = format!(
        "mutation($input: {input_type}!) {{ {name}(input: $input) {{ clientMutationId }} }}"
    );
    let reply = scene.graphql(&query, json!({"input": input}));
    assert!(reply["data"].is_object(), "{reply}");
    reply["errors"][0]["type"].clone()
}

#[test]
fn aliases_fragments_and_cursors_work_together() {
    let scene = Scene::new();
    let issue = scene.repo.open_issue("outsider", "Broken", "");
    scene.repo.comment(issue, "ghost", "First");
    let edited = scene.repo.comment(issue, "github-actions[bot]", "Second");
    scene.repo.edit_comment(edited, "maintainer", "Second, edited");
    let query = r#"query($after: String, $more: Boolean = false) { repository(owner: "acme", name: "widgets") {
        thread: issueOrPullRequest(number: 1) {
          ... on PullRequest { isDraft }
          ... on Issue { title @include(if: $more) comments(first: 1, after: $after) { nodes { ...Text } pageInfo { endCursor } } } } } }
        fragment Text on Comment { author { login __typename } editor { login } viewerDidAuthor }"#;
    let page = |after: &Value| {
        scene.graphql(query, json!({"after": after}))["data"]["repository"]["thread"].take()
    };

    let first = page(&Value::Null);
    assert_eq!(first.as_object().unwrap().len(), 1);
    assert_eq!(
        first["comments"]["nodes"],
        json!([{"author": null, "editor": null, "viewerDidAuthor": false}])
    );
    assert_eq!(
        page(&first["comments"]["pageInfo"]["endCursor"])["comments"]["nodes"],
        json!([{"author": {"login": "github-actions", "__typename": "Bot"}, "editor": {"login": "maintainer"}, "viewerDidAuthor": true}])
    );
}

#[test]
fn errors_have_githubs_shapes() {
    let scene = Scene::new();
    let ask = |selection| {
        scene.graphql(
            &format!(r#"{{ repository(owner: "acme", name: "widgets") {{ {selection} }} }}"#),
            json!({}),
        )
    };
    assert_eq!(
        ask("colour")["errors"][0]["message"],
        "Field 'colour' doesn't exist on type 'Repository'"
    );
    assert_eq!(
        ask("labels { nodes { name } }")["errors"][0]["type"],
        "MISSING_PAGINATION_BOUNDARIES"
    );
    let missing = ask("name issue(number: 9) { title }");
    assert_eq!(missing["data"]["repository"], json!({"name": "widgets", "issue": null}));
    assert_eq!(missing["errors"][0]["path"], json!(["repository", "issue"]));
    scene.github.remove_graphql_field("Issue", "issueType");
    assert_eq!(
        ask("issue(number: 9) { issueType { name } }")["errors"][0]["extensions"]["code"],
        "undefinedField"
    );
}

#[test]
fn resolving_a_thread_needs_contents_write() {
    let mut scene = Scene::new();
    let pull = scene.open_pull();
    let input = json!({"threadId": scene.repo.thread_id(scene.repo.review_comment(pull, "maintainer", "src/lines.txt", 5, "Why?"))});
    scene.token = scene.repo.actions_token_with("pull-requests:write contents:read");
    assert_eq!(mutate(&scene, "resolveReviewThread", input.clone()), "FORBIDDEN");
    scene.token = scene.repo.actions_token();
    assert_eq!(mutate(&scene, "resolveReviewThread", input), Value::Null);
    assert!(scene.repo.review_comments(pull)[0].resolved_by.is_some());
    assert_eq!(scene.github.writes(), ["mutation resolveReviewThread"; 2]);
}

#[test]
fn a_commit_lands_only_on_the_expected_head_and_shows_in_blame() {
    let scene = Scene::new();
    let input = json!({
        "branch": {"repositoryNameWithOwner": "acme/widgets", "branchName": "main"},
        "expectedHeadOid": scene.repo.tip("main"),
        "message": {"headline": "Add a line"},
        "fileChanges": {"additions": [{"path": "README.md", "contents": "IyBXaWRnZXRzCk1vcmUK"}]},
    });
    assert_eq!(mutate(&scene, "createCommitOnBranch", input.clone()), Value::Null);
    assert_eq!(mutate(&scene, "createCommitOnBranch", input), "STALE_DATA");
    assert!(scene.repo.is_verified("main"));

    let query = r#"{ repository(owner: "acme", name: "widgets") { object(expression: "main") {
        ... on Commit { blame(path: "README.md") { ranges { startingLine commit { messageHeadline } } } } } } }"#;
    let ranges =
        scene.graphql(query, json!({}))["data"]["repository"]["object"]["blame"]["ranges"].take();
    assert_eq!(
        column(&column(&ranges, "commit"), "messageHeadline"),
        json!(["Initial commit", "Add a line"])
    );
}

#[test]
fn a_discussion_is_opened_answered_and_closed() {
    let scene = Scene::new();
    let input = json!({"repositoryId": scene.get("~")["node_id"], "categoryId": scene.repo.add_category("Reports"), "title": "Weekly", "body": "All well"});
    assert_eq!(mutate(&scene, "createDiscussion", input), Value::Null);
    let id = scene.repo.node_id(scene.repo.issue(1).id);
    let question = scene.repo.comment(1, "outsider", "Really?");
    mutate(
        &scene,
        "addDiscussionComment",
        json!({"discussionId": id, "body": "Yes", "replyToId": scene.repo.node_id(question)}),
    );
    mutate(
        &scene,
        "minimizeComment",
        json!({"subjectId": scene.repo.node_id(question), "classifier": "OUTDATED"}),
    );
    mutate(&scene, "closeDiscussion", json!({"discussionId": id, "reason": "OUTDATED"}));

    let comments = scene.repo.comments(1);
    assert_eq!(
        (comments[0].minimized.as_deref(), comments[1].reply_to),
        (Some("outdated"), Some(question))
    );
    assert_eq!(scene.repo.discussions()[0].state_reason.as_deref(), Some("outdated"));
    scene.ask("GET ~/issues/1").expect(404);
}

#[test]
fn a_reaction_shows_in_its_group() {
    let scene = Scene::new();
    let issue = scene.repo.issue(scene.repo.open_issue("outsider", "Broken", "")).id;
    let id = scene.repo.node_id(issue);
    assert_eq!(
        mutate(&scene, "addReaction", json!({"subjectId": id, "content": "EYES"})),
        Value::Null
    );
    let query = "query($id: ID!) { node(id: $id) { ... on Reactable { reactionGroups { content viewerHasReacted } } } }";
    let groups = scene.graphql(query, json!({"id": id}))["data"]["node"]["reactionGroups"].take();
    assert_eq!(groups[7], json!({"content": "EYES", "viewerHasReacted": true}));
    assert_eq!(groups[0]["viewerHasReacted"], false);
    assert_eq!(scene.repo.reactions(issue), ["eyes"]);
}
