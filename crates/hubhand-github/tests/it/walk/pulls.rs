//! Pull requests and reviews.

use hubhand_github::ops::*;
use hubhand_testkit::github::{Job, Role, Rule};
use serde_json::json;

use super::Walk;
use crate::harness::widgets;

pub fn pull_requests(walk: &mut Walk) {
    let repo = walk.site.repo.clone();
    let issue = repo.open_issue("outsider", "Crash", "It fails");
    repo.commit("fix", "maintainer", "Fix", &[("README.md", "fixed\n")]);
    let input =
        json!({"title": "Fix", "head": "fix", "base": "main", "body": "Fixes #1", "draft": true});
    walk.tool(
        "createPullRequest",
        input,
        json!({"number": 2, "draft": true, "branch": "fix", "base": "main"}),
    );
    let pull = json!({"pullNumber": 2});
    let input = json!({"pullNumber": 2, "title": "Mend", "draft": false});
    walk.tool("updatePullRequest", input, json!({"title": "Mend", "draft": false}));
    walk.tool(
        "listPullRequests",
        json!({}),
        json!({"items": [{"number": 2, "author": "maintainer"}]}),
    );
    let other = ListPullRequests { head: Some("other".into()), ..ListPullRequests::new(widgets()) };
    walk.read(other, json!({"items": []}));
    let details = json!({"headSha": repo.tip("fix"), "headRepository": "acme/widgets", "merged": false,
        "changedFiles": 1, "mergeableState": "*", "autoMerge": null});
    walk.tool("getPullRequest", pull.clone(), details);
    walk.tool(
        "listPullRequestFiles",
        pull.clone(),
        json!({"items": [{"filename": "README.md", "changes": 2}]}),
    );
    walk.tool(
        "getPullRequestDiff",
        pull.clone(),
        json!({"diff": repo.diff(2) + "\n", "truncated": false}),
    );
    repo.add_run("ci.yml", "fix", &[Job::passed("test")]);
    let context = json!({"pullRequest": {"number": 2}, "files": [{}], "filesHasMore": false, "reviews": [],
        "checks": {"checkRuns": [{"name": "test"}], "combinedStatus": {"state": "*"}}});
    walk.tool("getPullRequestContext", json!({"pullNumber": 2, "includeChecks": true}), context);
    walk.site.use_token(hubhand_github::Token::fixed(repo.actions_token()));
    let linked = walk
        .site
        .view("getPullRequestContext", json!({"pullNumber": 2, "includeLinkedIssues": true}));
    walk.holds(
        "the links",
        linked,
        json!({"linkedIssues": [{"number": issue, "repository": "acme/widgets"}]}),
    );

    let id = walk.tool(
        "addPullRequestComment",
        json!({"pullNumber": 2, "body": "Hi"}),
        json!({"body": "Hi"}),
    )["id"]
        .clone();
    walk.tool(
        "updatePullRequestComment",
        json!({"commentId": id, "body": "Ho"}),
        json!({"body": "Ho"}),
    );
    walk.tool("deletePullRequestComment", json!({"commentId": id}), json!({"deleted": true}));
    repo.grant("reviewer", Role::Write);
    repo.add_team("core");
    let input = json!({"pullNumber": 2, "reviewers": ["reviewer"], "teamReviewers": ["core"]});
    walk.tool(
        "requestReviewers",
        input,
        json!({"requestedReviewers": ["reviewer"], "requestedTeams": ["core"]}),
    );
    repo.commit("main", "maintainer", "Move on", &[("NEWS", "new\n")]);
    walk.tool("updatePullRequestBranch", pull.clone(), json!({"message": "*"}));
    walk.holds("the branch", json!(repo.file("fix", "NEWS")), json!("new\n"));

    repo.configure(|settings| settings.allows_auto_merge = true);
    repo.protect("main", Rule::RequiredCheck("lint".into()));
    let input = json!({"pullNumber": 2, "mergeMethod": "squash"});
    walk.tool(
        "enablePullRequestAutoMerge",
        input.clone(),
        json!({"autoMerge": {"mergeMethod": "squash"}}),
    );
    walk.tool("disablePullRequestAutoMerge", pull, json!({"number": 2, "autoMerge": null}));
    walk.holds("auto-merge", json!(repo.issue(2).pull().auto_merge.is_some()), json!(false));
    repo.add_status("fix", "lint", "success");
    walk.tool("mergePullRequest", input, json!({"merged": true}));
    walk.holds("main", json!(repo.file("main", "README.md")), json!("fixed\n"));
}

pub fn reviews(walk: &mut Walk) {
    let repo = walk.site.repo.clone();
    repo.grant("author", Role::Write);
    let number = walk.site.open_pull("author", "three");
    let pending = repo.review(number, "maintainer", "PENDING", "Unfinished", &[]);
    walk.write(DeletePendingReview::new(widgets(), number, pending), json!({"deleted": true}));
    let comment = json!({"path": "src/lib.rs", "body": "Odd", "line": 3, "side": "RIGHT", "startLine": 2, "startSide": "RIGHT"});
    let input = json!({"pullNumber": number, "event": "REQUEST_CHANGES", "body": "No", "comments": [comment]});
    let review = walk.tool(
        "createPullRequestReview",
        input,
        json!({"state": "CHANGES_REQUESTED", "submittedAt": "*"}),
    );
    let listed = json!({"items": [{"id": review["id"], "body": "No", "author": "maintainer"}]});
    walk.tool("listPullRequestReviews", json!({"pullNumber": number}), listed);
    let dismiss =
        DismissReview::new(widgets(), number, review["id"].as_u64().unwrap(), "Fixed".into());
    walk.write(dismiss, json!({"state": "DISMISSED", "commitId": repo.tip("three")}));

    let id = repo.review_comments(number)[0].id;
    walk.read(
        GetReviewComment::new(widgets(), id),
        json!({"path": "src/lib.rs", "line": 3, "pullRequestUrl": "*"}),
    );
    walk.write(
        AddReviewCommentReaction::new(widgets(), id, Emoji::Eyes),
        json!({"content": "eyes"}),
    );
    let input = json!({"pullNumber": number, "commentId": id, "body": "Agreed"});
    walk.tool("replyToReviewComment", input, json!({"author": "maintainer", "url": "*"}));
    let thread_id = repo.thread_id(id);
    let thread = json!({"threadId": thread_id, "path": "src/lib.rs", "line": 3, "startLine": 2, "commentCount": 2,
        "comments": [{"commentId": id, "body": "Odd"}, {"body": "Agreed"}]});
    walk.tool(
        "listPullRequestReviewThreads",
        json!({"pullNumber": number}),
        json!({"threads": [thread]}),
    );
    walk.read(
        LocateReviewThread::new(thread_id.clone()),
        json!({"repository": "acme/widgets", "pullNumber": number}),
    );
    walk.tool("resolveReviewThread", json!({"threadId": thread_id}), json!({"isResolved": true}));
    let none = json!({"totalCount": 1, "returnedCount": 0});
    walk.tool("listPullRequestReviewThreads", json!({"pullNumber": number}), none);
}
