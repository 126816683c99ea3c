//! Issues, labels, comments and discussions.

use hubhand_github::Update;
use hubhand_github::ops::*;
use serde_json::json;

use super::{Walk, text};
use crate::harness::widgets;

pub fn issues(walk: &mut Walk) {
    let repo = walk.site.repo.clone();
    walk.write(CreateMilestone::new(widgets(), "v1".into()), json!({"number": 1}));
    walk.tool(
        "listMilestones",
        json!({}),
        json!({"items": [{"title": "v1", "state": "open", "url": "*"}]}),
    );
    let input = json!({"title": "Crash", "body": "It fails", "labels": ["bug"], "milestone": 1});
    walk.tool(
        "createIssue",
        input,
        json!({"number": 1, "state": "open", "labels": ["bug"], "url": "*"}),
    );
    let child = repo.open_issue("outsider", "Same crash", "Me too");
    walk.tool(
        "listIssues",
        json!({"labels": "bug"}),
        json!({"items": [{"number": 1, "author": "maintainer"}]}),
    );
    let hit = json!({"number": child, "repository": "acme/widgets", "isPullRequest": false, "author": "outsider"});
    walk.tool(
        "searchIssues",
        json!({"query": "Same is:issue"}),
        json!({"totalCount": 1, "items": [hit]}),
    );
    let input = json!({"issueNumber": 1, "title": "Panic", "milestone": null});
    walk.tool(
        "updateIssue",
        input,
        json!({"title": "Panic", "milestone": null, "labels": ["bug"]}),
    );
    let typed =
        UpdateIssue { issue_type: Update::Set("Bug".into()), ..UpdateIssue::new(widgets(), 1) };
    walk.write(typed, json!({"issueType": "Bug"}));
    let assignees = json!({"issueNumber": 1, "assignees": ["maintainer"]});
    walk.tool("addAssignees", assignees.clone(), json!({"assignees": ["maintainer"]}));
    walk.tool(
        "getIssue",
        json!({"issueNumber": 1}),
        json!({"body": "It fails", "assignees": ["maintainer"]}),
    );
    walk.tool("removeAssignees", assignees, json!({"number": 1, "assignees": []}));
    repo.configure(|settings| settings.has_copilot = true);
    walk.write(
        AssignAgent::new(widgets(), 1, "copilot-swe-agent".into()),
        json!({"assignees": ["*"]}),
    );

    labels(walk);
    comments(walk);

    let link = json!({"issueNumber": 1, "subIssue": {"number": child, "title": "Same crash"}});
    walk.tool("addSubIssue", json!({"issueNumber": 1, "subIssueNumber": child}), link);
    walk.tool("listSubIssues", json!({"issueNumber": 1}), json!({"items": [{"number": child}]}));
    walk.write(AddBlockedBy::new(widgets(), 1, repo.issue(child).id), json!(null));
    walk.holds("the blockers", json!(repo.issue(1).blocked_by.len()), json!(1));
    repo.add_issue_field("Priority", "single_select", &["High"]);
    walk.read(
        ListIssueFields::new(widgets()),
        json!([{"name": "Priority", "options": [{"name": "High"}]}]),
    );
    let field = walk.site.read(ListIssueFields::new(widgets())).unwrap().remove(0);
    assert!(field.value("Low").unwrap_err().to_string().contains("has: High"));
    let (issue_node_id, values) =
        (repo.node_id(repo.issue(1).id), vec![field.value("high").unwrap()]);
    walk.write(
        SetIssueFields { repo: widgets(), issue_node_id: issue_node_id.clone(), values },
        json!(null),
    );
    walk.holds("the fields", json!(repo.issue(1).fields.len()), json!(1));
    walk.write(SetIssueLock::new(widgets(), child, true), json!(null));
    walk.read(GetIssue::new(widgets(), child), json!({"locked": true}));
    walk.read(GetThread::new(widgets(), child), json!({"title": "Same crash", "pull": null}));
    walk.read(GetAttachedImages::new(widgets(), child), json!([]));

    let duplicate = CloseIssueAsDuplicate {
        repo: widgets(),
        issue_number: child,
        original_id: Some(issue_node_id),
    };
    walk.write(duplicate, json!({"state": "closed", "stateReason": "duplicate", "closedAt": "*"}));
    let input = json!({"issueNumber": 1, "stateReason": "not_planned"});
    walk.tool("closeIssue", input, json!({"state": "closed", "closedAt": "*"}));
    walk.holds(
        "the issues",
        json!([repo.issues().len(), repo.issue(1).state_reason]),
        json!([2, "not_planned"]),
    );
}

fn labels(walk: &mut Walk) {
    let input = json!({"name": "area/ui?", "color": "#00ff00", "description": "Looks"});
    walk.tool(
        "createLabel",
        input,
        json!({"name": "area/ui?", "color": "00ff00", "description": "Looks"}),
    );
    let input = json!({"name": "area/ui?", "newName": "area: ü/x", "description": null});
    walk.tool("updateLabel", input, json!({"name": "area: ü/x", "color": "00ff00"}));
    let input = json!({"issueNumber": 1, "labels": ["area: ü/x"]});
    walk.tool("addLabels", input, json!([{"name": "bug"}, {"name": "area: ü/x"}]));
    let input = json!({"issueNumber": 1, "label": "area: ü/x"});
    walk.tool(
        "removeLabel",
        input,
        json!({"removed": true, "label": "area: ü/x", "issueNumber": 1}),
    );
    walk.tool("deleteLabel", json!({"name": "area: ü/x"}), json!({"deleted": true}));
    walk.tool(
        "listLabels",
        json!({}),
        json!({"items": [{"name": "bug", "color": "*"}, {}, {}, {}, {}]}),
    );
}

fn comments(walk: &mut Walk) {
    let repo = walk.site.repo.clone();
    let input = json!({"issueNumber": 1, "body": "Seen"});
    let id =
        walk.tool("addIssueComment", input, json!({"body": "Seen", "author": "maintainer"}))["id"]
            .clone();
    walk.tool(
        "updateIssueComment",
        json!({"commentId": id, "body": "Fixed"}),
        json!({"body": "Fixed"}),
    );
    walk.tool(
        "listIssueComments",
        json!({"issueNumber": 1}),
        json!({"items": [{"id": id, "url": "*"}]}),
    );
    let context = json!({"issue": {"title": "Panic"}, "labelNames": "*", "comments": [{"body": "Fixed"}],
        "commentsHasMore": false});
    walk.tool("getIssueContext", json!({"issueNumber": 1}), context);

    let input = json!({"issueNumber": 1, "content": "+1"});
    walk.tool(
        "addIssueReaction",
        input,
        json!({"content": "+1", "user": "maintainer", "issueNumber": 1}),
    );
    let reactions = json!({"total": 1, "counts": {"+1": 1}, "reactions": [{"user": "maintainer"}], "hasMore": false});
    walk.tool("listIssueReactions", json!({"issueNumber": 1, "content": "+1"}), reactions);
    walk.tool(
        "addCommentReaction",
        json!({"commentId": id, "content": "eyes"}),
        json!({"commentId": id}),
    );
    let node_id = repo.node_id(id.as_u64().unwrap());
    walk.write(AddNodeReaction::new(node_id.clone(), Emoji::ThumbsUp), json!("THUMBS_UP"));
    walk.tool(
        "listCommentReactions",
        json!({"commentId": id}),
        json!({"counts": {"eyes": 1, "+1": 1}}),
    );

    walk.read(GetIssueComment::new(widgets(), id.as_u64().unwrap()), json!({"nodeId": node_id}));
    walk.read(
        LocateComment::new(node_id.clone()),
        json!({"kind": "IssueComment", "repository": "acme/widgets"}),
    );
    walk.write(MinimizeComment::new(node_id, HideReason::Outdated), json!(true));
    walk.tool(
        "deleteIssueComment",
        json!({"commentId": id}),
        json!({"deleted": true, "commentId": id}),
    );
    walk.holds("the comments", json!(repo.comments(1).len()), json!(0));
}

pub fn discussions(walk: &mut Walk) {
    let repo = walk.site.repo.clone();
    let category = repo.add_category("Help");
    walk.read(
        ListDiscussionCategories::new(widgets()),
        json!([{}, {}, {}, {}, {"name": "Help", "slug": "help"}]),
    );
    let create = CreateDiscussion::new(widgets(), category, "How?".into(), "Tell me".into());
    let id = text(&walk.write(create, json!({"number": 1, "category": "Help"}))["nodeId"]);
    repo.open_discussion("outsider", "General", "Hello", "All");
    let update = UpdateDiscussion {
        title: Some("How so?".into()),
        ..UpdateDiscussion::new(widgets(), id.clone())
    };
    walk.write(update, json!({"title": "How so?"}));
    let listed = json!({"hasNextPage": false, "discussions": [{"id": id, "author": "maintainer", "answerChosen": false}]});
    walk.tool("listDiscussions", json!({"category": "HELP"}), listed);

    let input = json!({"discussionNumber": 1, "body": "Like this"});
    let comment = text(
        &walk.tool("addDiscussionComment", input, json!({"body": "Like this", "url": "*"}))["id"],
    );
    let reply = AddDiscussionComment::new(widgets(), 1, "Or so".into());
    walk.write(
        AddDiscussionComment { reply_to_id: Some(comment.clone()), ..reply },
        json!({"url": "*"}),
    );
    walk.write(
        UpdateDiscussionComment::new(widgets(), comment.clone(), "Thus".into()),
        json!({"body": "Thus"}),
    );
    walk.read(LocateComment::new(comment), json!({"repository": "acme/widgets"}));
    let comments = json!({"comments": [{"body": "Thus", "replies": [{"body": "Or so"}]}]});
    walk.tool("listDiscussionComments", json!({"discussionNumber": 1}), comments);
    walk.tool(
        "getDiscussion",
        json!({"discussionNumber": 1}),
        json!({"body": "Tell me", "commentsCount": 1}),
    );

    let bug = vec![text(&walk.read(ListLabels::new(widgets()), json!({}))["items"][0]["nodeId"])];
    walk.write(AddDiscussionLabels::new(widgets(), id.clone(), bug.clone()), json!(null));
    walk.read(GetDiscussion::new(widgets(), 1), json!({"labels": ["bug"]}));
    walk.write(RemoveDiscussionLabels::new(widgets(), id, bug), json!(null));
    walk.write(
        CloseDiscussion::new(widgets(), 1, Resolution::Outdated),
        json!({"closed": true, "labels": []}),
    );
    walk.read(
        ListDiscussions { open_only: true, ..ListDiscussions::new(widgets()) },
        json!({"items": [{"number": 2}]}),
    );
}
