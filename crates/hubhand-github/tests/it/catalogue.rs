//! Definitions, input, presets and the reference page.

use hubhand_github::catalogue::{self, Context, Preset, Presets};
use hubhand_github::{Operation, Repo};
use serde_json::{Value, json};

use crate::harness::{Site, assert_fits, assert_says, parse, widgets};

const EXTRAS: [&str; 3] = ["listTags", "getPullRequestDiff", "listDiscussionComments"];

fn count(tools: &[&catalogue::Entry]) -> (usize, usize) {
    (tools.len(), tools.iter().filter(|entry| entry.spec.is_write()).count())
}

#[test]
fn presets_have_their_tools_and_only_maintainer_has_the_extras() {
    let sizes = Preset::ALL.map(|preset| count(&preset.tools()));
    let expected = [
        (28, 9),
        (32, 16),
        (21, 4),
        (39, 0),
        (32, 3),
        (24, 4),
        (11, 2),
        (11, 1),
        (23, 9),
        (100, 48),
    ];
    assert_eq!(sizes, expected);
    for preset in Preset::ALL {
        let extras = preset.tools().into_iter().filter(|entry| EXTRAS.contains(&entry.spec.name));
        assert_eq!(extras.count(), if preset == Preset::Maintainer { 3 } else { 0 });
    }
}

#[test]
fn a_union_joins_tools_prompts_and_permissions() {
    let union: Presets = "Notification_Inbox, discussion-moderator,".parse().unwrap();
    assert_eq!(count(&union.tools()), (15, 3));
    assert_says(&union.prompt(), Preset::NotificationInbox.prompt());
    assert_eq!(union.prompt().matches(catalogue::DATA_NOT_ORDERS).count(), 1);
    assert_eq!(
        union.permissions().to_string(),
        "metadata: read, contents: read, pull-requests: read, issues: write, discussions: write, notifications: write"
    );
    assert_says(
        &"code-reveiw".parse::<Presets>().unwrap_err().to_string(),
        "Did you mean `code-review`?",
    );
    assert!("".parse::<Presets>().is_err());
}

#[test]
fn definitions_average_at_most_390_bytes() {
    let context = Context::of(&widgets());
    let sizes: Vec<_> =
        catalogue::all().map(|entry| entry.definition(&context).to_string().len()).collect();
    let total: usize = sizes.iter().sum();
    assert!(total <= 390 * sizes.len(), "{total} bytes for {} tools", sizes.len());
}

#[test]
fn the_reference_page_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/tools-reference.md");
    if std::env::var_os("HUBHAND_BLESS").is_some_and(|value| value == "1") {
        std::fs::write(path, catalogue::reference()).unwrap();
    }
    let page = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(page == catalogue::reference(), "{path} is stale: run this test with HUBHAND_BLESS=1");
}

#[test]
fn a_context_supplies_defaults_and_explicit_arguments_win() {
    let entry = catalogue::find("getIssue").unwrap();
    assert_eq!(
        entry.input_schema(&Context::default())["required"],
        json!(["owner", "repo", "issueNumber"])
    );
    let context = Context { issue_number: Some(7), ..Context::of(&widgets()) };
    assert_eq!(entry.input_schema(&context).get("required"), None);
    assert_eq!(
        context.prompt().unwrap(),
        "GitHub tools default to owner=acme, repo=widgets, issueNumber=7."
    );
    let input = |given| Value::from(entry.parse(given, &context).unwrap().input());
    assert_fits(
        &input(json!({"owner": null})),
        json!({"owner": "acme", "repo": "widgets", "issueNumber": 7}),
    );
    assert_fits(
        &input(json!({"repo": "other/thing", "issueNumber": "#8"})),
        json!({"owner": "other", "issueNumber": 8}),
    );
}

#[test]
fn a_calls_input_parses_back_to_the_same_call() {
    let edits = json!([{"path": "a", "renameTo": "b"}]);
    for (tool, input) in [
        ("updateIssue", json!({"issueNumber": 1, "milestone": null, "labels": []})),
        ("listIssues", json!({"maxPages": 2})),
        ("listPullRequests", json!({})),
        ("listDiscussions", json!({})),
        ("listLabels", json!({})),
        (
            "editFiles",
            json!({"branch": "b", "message": "m", "edits": edits, "pullRequest": {"title": "t"}}),
        ),
    ] {
        let first = parse(tool, input).unwrap().input();
        assert_eq!(parse(tool, first.clone().into()).unwrap().input(), first);
    }
}

#[test]
fn wrong_input_names_the_cause_and_the_fix() {
    for (tool, input, message) in [
        ("getIsue", json!({}), "Did you mean `getIssue`?"),
        (
            "getIssue",
            json!({"issue_number": 1}),
            "`issue_number` is not a parameter; did you mean `issueNumber`?",
        ),
        ("getIssue", json!({}), "`issueNumber` is required"),
        ("getIssue", json!({"issueNumber": -1}), "`issueNumber` must be a whole number"),
        ("getIssue", json!([1]), "give a JSON object"),
        ("getIssue", json!({"issueNumber": 1, "repo": ".."}), "is not a repository"),
        ("getIssue", json!({"issueNumber": 1, "owner": "a", "repo": "b/c"}), "give the bare name"),
        ("listIssues", json!({"state": "opened"}), "`state` must be one of open, closed, all"),
        ("listPullRequests", json!({"head": "x"}), "`head` is not a parameter"),
        (
            "editFiles",
            json!({"branch": "b", "message": "m", "edits": [{"path": "a", "contents": ""}]}),
            "item 1: `contents`",
        ),
    ] {
        assert_says(&parse(tool, input).unwrap_err().to_string(), message);
    }
    assert_eq!(parse("listIssues", json!({"state": "ALL"})).unwrap().input()["state"], "all");
}

#[test]
fn a_write_describes_itself_in_full_and_cannot_drive_the_terminal() {
    let call =
        parse("addIssueComment", json!({"issueNumber": 3, "body": "One\n\u{1b}[2Ktwo"})).unwrap();
    assert_eq!(
        call.describe(),
        "Comment on an issue (acme/widgets#3)\n  body:\n    | One\n    | \\u{1b}[2Ktwo"
    );
}

#[test]
fn a_person_is_shown_the_text_that_no_screen_would_show() {
    let shown = |body| {
        parse("addIssueComment", json!({"issueNumber": 3, "body": body})).unwrap().describe()
    };
    assert_says(&shown("Hi\u{e0041}\u{200b}\rthere"), "Hi\\u{e0041}\\u{200b}\\rthere");
    assert_says(&shown("👩\u{200d}💻 नमस्ते"), "👩\u{200d}💻 नमस्ते");
}

#[test]
fn a_call_tells_what_it_touches() {
    let site = Site::new();
    let number = site.open_pull("maintainer", "fix");
    let thread =
        site.repo.thread_id(site.repo.review_comment(number, "maintainer", "src/lib.rs", 3, "Odd"));
    let touched = |tool, input| {
        let targets =
            site.wait(parse(tool, input).unwrap().targets().resolve(&site.client)).unwrap();
        json!([
            targets.repositories.iter().map(Repo::to_string).collect::<Vec<_>>(),
            targets.branches,
            targets.paths
        ])
    };
    let here = "acme/widgets";
    let edits =
        json!({"branch": "b", "message": "m", "edits": [{"path": "old", "renameTo": "new"}]});
    assert_eq!(touched("editFiles", edits), json!([[here], ["b"], ["old", "new"]]));
    let file = json!({"path": "a", "message": "m", "content": ""});
    assert_eq!(touched("createOrUpdateFile", file), json!([[here], ["main"], ["a"]]));
    assert_eq!(
        touched("mergePullRequest", json!({"pullNumber": number})),
        json!([[here], ["main"], []])
    );
    assert_eq!(
        touched("updatePullRequestBranch", json!({"pullNumber": number})),
        json!([[here], ["fix"], []])
    );
    assert_eq!(
        touched("resolveReviewThread", json!({"threadId": thread})),
        json!([[here], [], []])
    );
    assert_eq!(
        touched("forkRepository", json!({"organization": "lab"})),
        json!([[here, "lab/widgets"], [], []])
    );
    let child = json!({"issueNumber": 1, "subIssueNumber": 2, "subIssueRepo": "gadgets"});
    assert_eq!(touched("addSubIssue", child), json!([[here, "acme/gadgets"], [], []]));
}
