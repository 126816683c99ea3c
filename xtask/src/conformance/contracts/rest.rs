//! Judges one REST exchange: path, method, query, body, status and reply.

use anyhow::Result;
use serde_json::Value;

use super::openapi::{Description, Operation};
use super::{Exchange, Verdict};

const JSON_SCHEMA: &str = "content/application~1json/schema";

const BOT_ADDRESS: &str = "is not valid email: invalid character '['";

/// Where the description itself is wrong: an operation, and the end of the problem that it wrongly finds.
const ERRATA: &[(&str, &str)] = &[
    // GitHub documents this filter. The package keeps an older copy of the operation.
    ("GET /repos/{owner}/{repo}/code-scanning/alerts", "severity is not a described parameter"),
    // The text beside the schema says that null deletes a file.
    ("PATCH /gists/{gist_id}", "want object, but got null"),
    // An issue without a body has null there, in a search as everywhere else.
    ("GET /search/issues", "/items/*/body want string, but got null"),
    // The text beside the schema asks for a range in search syntax, such as `>=TIME`.
    (
        "GET /repos/{owner}/{repo}/actions/workflows/{workflow_id}/runs",
        "Z' is not valid date-time: 11th character must be t or T",
    ),
    // GitHub's own address for a bot has `[bot]` in it.
    ("GET /repos/{owner}/{repo}/actions/runs", BOT_ADDRESS),
    ("GET /repos/{owner}/{repo}/actions/runs/{run_id}", BOT_ADDRESS),
    // The account is a user or an enterprise, and is described as both at once.
    (
        "GET /repos/{owner}/{repo}/installation",
        "/account missing properties 'name', 'slug', 'created_at', 'updated_at'",
    ),
];

pub fn judge(description: &mut Description, exchange: &Exchange) -> Result<Verdict> {
    let refused = (400..500).contains(&exchange.status);
    let Some(operation) = description.find(&exchange.method, &exchange.path) else {
        let request = vec!["GitHub has no such operation".into()];
        return Ok(Verdict {
            operation: format!("{} {}", exchange.method, exchange.path),
            request,
            reply: Vec::new(),
            refused,
        });
    };
    let mut request = judge_parameters(description, &operation, exchange)?;
    request.extend(judge_body(description, &operation, &exchange.body)?);
    let mut reply = judge_reply(description, &operation, exchange)?;
    let operation = format!("{} {}", exchange.method, operation.template);
    for problems in [&mut request, &mut reply] {
        problems.retain(|problem| {
            !ERRATA.iter().any(|(name, end)| *name == operation && problem.ends_with(end))
        });
    }
    Ok(Verdict { operation, request, reply, refused })
}

fn judge_parameters(
    description: &mut Description,
    operation: &Operation,
    exchange: &Exchange,
) -> Result<Vec<String>> {
    let described = description.parameters(&operation.pointer);
    let mut problems = Vec::new();
    for (place, given) in [("path", &operation.path_values), ("query", &exchange.query)] {
        let here = || described.iter().filter(|(_, parameter)| parameter["in"] == place);
        for (_, parameter) in here().filter(|(_, parameter)| parameter["required"] == true) {
            if !given.iter().any(|(name, _)| parameter["name"] == **name) {
                problems.push(format!("the parameter {} is missing", parameter["name"]));
            }
        }
        for (name, text) in given {
            let Some((pointer, _)) = here().find(|(_, parameter)| parameter["name"] == **name)
            else {
                problems.push(format!("{name} is not a described parameter"));
                continue;
            };
            // Text in a URL has no type, so it passes if any reading of it does.
            let readings = [
                text.as_str().into(),
                serde_json::from_str(text).unwrap_or_default(),
                text.split(',').collect(),
            ];
            let schema = format!("{pointer}/schema");
            let found = readings
                .iter()
                .map(|reading| description.check(&schema, reading))
                .collect::<Result<Vec<_>>>()?;
            if !found.iter().any(Vec::is_empty) {
                problems.push(format!("{name}={text}: {}", found[0].join("; ")));
            }
        }
    }
    Ok(problems)
}

fn judge_body(
    description: &mut Description,
    operation: &Operation,
    body: &Value,
) -> Result<Vec<String>> {
    let (pointer, described) = description.follow(&format!("{}/requestBody", operation.pointer));
    Ok(match (described.is_null(), body.is_null()) {
        (false, true) if described["required"] == true => vec!["the body is missing".into()],
        (true, false) if body.as_object().is_none_or(|fields| !fields.is_empty()) => {
            vec!["the operation takes no body".into()]
        }
        (false, false) => {
            let schema = format!("{pointer}/{JSON_SCHEMA}");
            [description.check(&schema, body)?, description.unlisted(&[schema], body, "")].concat()
        }
        _ => Vec::new(),
    })
}

fn judge_reply(
    description: &mut Description,
    operation: &Operation,
    exchange: &Exchange,
) -> Result<Vec<String>> {
    if let Some(note) = exchange.reply["errors"][0]
        .as_str()
        .filter(|note| note.starts_with("the stand-in has no route"))
    {
        return Ok(vec![note.into()]);
    }
    let (pointer, described) =
        description.follow(&format!("{}/responses/{}", operation.pointer, exchange.status));
    // Refusals that any operation can meet, such as 401, are seldom listed.
    if described.is_null() && !(400..500).contains(&exchange.status) {
        return Ok(vec![format!("the status {} is not described", exchange.status)]);
    }
    let schema = format!("{pointer}/{JSON_SCHEMA}");
    if exchange.reply.is_null() || description.follow(&schema).1.is_null() {
        return Ok(Vec::new());
    }
    description.check(&schema, &exchange.reply)
}
