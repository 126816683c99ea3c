//! Writes whose reply is lost.

use hubhand_github::ops::{AddDiscussionComment, AddIssueComment, CreateIssue};
use hubhand_github::{Error, Write};
use serde_json::json;

use crate::harness::{Site, widgets};

const MARKER: &str = "<!-- key: 1 -->";

fn marked_comment(site: &Site) -> AddIssueComment {
    let number = site.repo.open_issue("maintainer", "Crash", "It fails");
    let mut write = AddIssueComment::new(widgets(), number, "Seen".into());
    assert!(write.mark(MARKER) && write.mark(MARKER));
    assert_eq!(write.body, format!("Seen\n\n{MARKER}"));
    write
}

#[test]
fn a_stored_comment_is_not_posted_again() {
    let site = Site::new();
    let write = marked_comment(&site);
    site.github.on_write().store_then_fail(502);
    assert!(matches!(site.send(&write), Err(Error::OutcomeUnknown { .. })));
    site.github.on_write().store_then_hang_up();
    assert!(matches!(site.send(&write), Err(Error::OutcomeUnknown { .. })));
    site.github.on_write().reply(201, &[], json!("<html>"));
    assert!(matches!(site.send(&write), Err(Error::OutcomeUnknown { .. })));
    assert_eq!((site.github.writes().len(), site.repo.comments(1).len()), (3, 2));
}

#[test]
fn a_mutation_that_times_out_or_fails_in_its_payload_has_an_unknown_outcome() {
    let site = Site::new();
    let number = site.repo.open_discussion("maintainer", "General", "Hello", "All");
    let reply = json!({"data": null, "errors": [{"message": "Something went wrong while executing your query."}]});
    let error =
        json!({"type": "FORBIDDEN", "message": "No", "path": ["addDiscussionComment", "comment"]});
    for reply in
        [reply, json!({"data": {"addDiscussionComment": {"comment": null}}, "errors": [error]})]
    {
        site.github.on_write().reply(200, &[], reply);
        let outcome = site.send(&AddDiscussionComment::new(widgets(), number, "Hi".into()));
        assert!(matches!(outcome, Err(Error::OutcomeUnknown { .. })));
    }
    assert_eq!(site.github.writes().len(), 2);
}

#[test]
fn only_our_own_copy_is_found_on_whichever_page() {
    let site = Site::new();
    let write = marked_comment(&site);
    for author in ["outsider", "ghost", "github-actions", "other[bot]"].iter().cycle().take(110) {
        site.repo.comment(1, author, MARKER);
    }
    let find = |marker| site.wait(write.find(&site.client, marker)).unwrap().map(|it| it.id);
    assert_eq!(find(MARKER), None);
    let id = site.send(&write).unwrap().id;
    assert_eq!((find(MARKER), find("<!-- key: 2 -->"), find("")), (Some(id), None, None));
}

#[test]
fn an_issue_is_found_while_search_lags_and_after_it_is_closed() {
    let site = Site::new();
    site.github.freeze_search();
    let mut write = CreateIssue::new(widgets(), "Report".into());
    write.mark(MARKER);
    let number = site.send(&write).unwrap().number;
    site.repo.close(number, "maintainer");
    site.repo.open_issue("outsider", "Report", MARKER);
    assert_eq!(site.wait(write.find(&site.client, MARKER)).unwrap().unwrap().number, number);
}
