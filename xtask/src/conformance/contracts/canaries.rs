//! Exchanges that are wrong on purpose. A judge that lets one through proves nothing by passing the rest.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{Exchange, Tally, Verdict};

fn rest(method: &str, path: &str, body: Value) -> Exchange {
    let path = format!("/repos/acme/widgets/{path}");
    Exchange { method: method.into(), path, body, status: 404, ..Exchange::default() }
}

fn graphql(query: &str, variables: Value, data: Value) -> Exchange {
    let body = json!({"query": query, "variables": variables});
    Exchange {
        service: "graphql".into(),
        body,
        reply: json!({"data": data}),
        ..Exchange::default()
    }
}

pub fn run(judge: &mut dyn FnMut(&Exchange) -> Result<Verdict>, tally: &mut Tally) {
    let listing = |name: &str, value: &str| Exchange {
        query: vec![(name.into(), value.into())],
        ..rest("GET", "issues", Value::Null)
    };
    let closing =
        "mutation($input: CloseIssueInput!) { closeIssue(input: $input) { clientMutationId } }";
    // Each with a word that the complaint must hold.
    let canaries = [
        ("no such operation", rest("PUT", "issues", Value::Null)),
        ("title", rest("POST", "issues", json!({"body": "Text"}))),
        (
            "/comments/*/startLine",
            rest(
                "POST",
                "pulls/1/reviews",
                json!({"comments": [{"path": "a", "body": "b", "startLine": 1}]}),
            ),
        ),
        ("perPage", listing("perPage", "5")),
        ("state=merged", listing("state", "merged")),
        ("node_id", Exchange { status: 200, reply: json!([{"id": 1}]), ..listing("state", "all") }),
        ("nickname", graphql("{ viewer { login nickname } }", json!({}), Value::Null)),
        (
            "DONE",
            graphql(
                closing,
                json!({"input": {"issueId": "I_1", "stateReason": "DONE"}}),
                Value::Null,
            ),
        ),
        (
            "/viewer/login",
            graphql("{ viewer { login } }", json!({}), json!({"viewer": {"login": null}})),
        ),
    ];
    for (word, exchange) in canaries {
        let outcome = judge(&exchange).and_then(|verdict| {
            let problems = [verdict.request, verdict.reply].concat();
            ensure!(
                problems.iter().any(|problem| problem.contains(word)),
                "the judge found only {problems:?}"
            );
            Ok(())
        });
        tally.case(&format!("a wrong exchange is caught ({word})"), outcome);
    }
}
