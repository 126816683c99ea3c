//! Applies a [`Trust`] filter to a tool's result.
//!
//! REST says neither when a text was last edited nor whether it is minimized, so one GraphQL request
//! asks. It comes after the read, so that no edit can slip in between unseen.

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::declare::{object, read_at};
use crate::trust::Origin;
use crate::{Association, Client, Login, Trust};

const HISTORY: &str = "query($ids: [ID!]!) { nodes(ids: $ids) { __typename id
    ... on Comment { createdAt publishedAt lastEditedAt viewerDidAuthor }
    ... on Minimizable { isMinimized }
    ... on Issue { timelineItems(last: 1, itemTypes: [RENAMED_TITLE_EVENT]) {
        nodes { ... on RenamedTitleEvent { createdAt } } } }
    ... on PullRequest { timelineItems(last: 1, itemTypes: [RENAMED_TITLE_EVENT]) {
        nodes { ... on RenamedTitleEvent { createdAt } } } } } }";

/// Withholds untrusted text in `result` and removes minimized comments, and counts the latter.
pub(super) async fn screen(result: &mut Value, github: &Client, trust: &Trust) -> usize {
    let mut ids = Vec::new();
    collect_ids(result, &mut ids);
    let mut histories = HashMap::new();
    for batch in ids.chunks(100) {
        let query = github.graphql(HISTORY).with(object!("ids": batch.to_vec()));
        // A text whose history is unknown is judged by when its item last changed in any way.
        for history in query.at::<Vec<Value>>("nodes").await.unwrap_or_default() {
            histories.insert(history["id"].clone(), history);
        }
    }
    apply(result, &histories, trust)
}

fn authored_id(value: &Value) -> Option<&Value> {
    value.get("authorAssociation").and(value.get("nodeId"))
}

fn collect_ids(value: &Value, ids: &mut Vec<Value>) {
    ids.extend(authored_id(value).cloned());
    match value {
        Value::Array(items) => items.iter().for_each(|item| collect_ids(item, ids)),
        Value::Object(fields) => fields.values().for_each(|field| collect_ids(field, ids)),
        _ => {}
    }
}

fn apply(value: &mut Value, histories: &HashMap<Value, Value>, trust: &Trust) -> usize {
    if let Some(history) = authored_id(value).map(|id| histories.get(id)) {
        let notes = objections(value, history, trust);
        value.as_object_mut().into_iter().for_each(|fields| fields.extend(notes.clone()));
    }
    match value {
        Value::Array(items) => {
            let before = items.len();
            items.retain(|item| {
                let history = authored_id(item).and_then(|id| histories.get(id));
                history.unwrap_or(item)["isMinimized"] != true
            });
            before - items.len()
                + items.iter_mut().map(|it| apply(it, histories, trust)).sum::<usize>()
        }
        Value::Object(fields) => fields.values_mut().map(|it| apply(it, histories, trust)).sum(),
        _ => 0,
    }
}

/// The notes that take the place of an item's title and body.
fn objections(item: &Value, history: Option<&Value>, trust: &Trust) -> Map<String, Value> {
    let time = |value: &Value, path: &str| read_at::<Timestamp>(value, path).ok();
    let last_activity = Some(time(item, "updatedAt").unwrap_or(Timestamp::MAX));
    let (edited_at, renamed_at) = match history {
        None => (last_activity, last_activity),
        Some(history) if history["__typename"] == "Discussion" => {
            (time(history, "lastEditedAt"), last_activity)
        }
        Some(history) => (
            time(history, "lastEditedAt"),
            time(&history["timelineItems"]["nodes"][0], "createdAt"),
        ),
    };
    let author = item["author"].as_str().map(Login::new);
    let labels: Vec<String> = read_at(item, "labels").unwrap_or_default();
    let created_at = time(history.unwrap_or(item), "publishedAt|createdAt|submittedAt");
    let note = |(field, changed_at): (&str, Option<Timestamp>)| {
        item[field].as_str().filter(|text| !text.is_empty())?;
        let reason = trust.objection(&Origin {
            author: author.as_ref(),
            association: read_at::<Association>(item, "authorAssociation").unwrap_or_default(),
            by_viewer: history.is_some_and(|history| history["viewerDidAuthor"] == true),
            labels: &labels,
            merged: item["merged"] == true,
            created_at: created_at.unwrap_or(Timestamp::MAX),
            changed_at,
        })?;
        Some((field.to_owned(), format!("[Withheld: {reason}.]").into()))
    };
    [("title", renamed_at), ("body", edited_at)].into_iter().filter_map(note).collect()
}
