//! Security alerts, and the SARIF uploads that make some of them.

use serde_json::{Value, json};

use super::{Call, Route};
use crate::github::json::Object;
use crate::github::wire::{Fields, Outcome, Refusal, Reply, decode_base64};
use crate::github::world::Access::{Read, Write};
use crate::github::world::Alert;

pub(super) const ROUTES: &[Route] = &[
    ("GET ~/code-scanning/alerts", |call| {
        call.page(&alerts(call, "security_events", "code-scanning", code)?, &Clone::clone)
    }),
    ("GET ~/secret-scanning/alerts", |call| {
        call.page(
            &alerts(call, "secret_scanning_alerts", "secret-scanning", secret)?,
            &Clone::clone,
        )
    }),
    ("GET ~/dependabot/alerts", list_dependencies),
    ("POST ~/code-scanning/sarifs", upload),
];

/// The alerts that `show` accepts, newest first, with the fields that all kinds have.
fn alerts(
    call: &Call,
    scope: &str,
    section: &str,
    show: fn(&Call, &Alert) -> Option<Value>,
) -> Outcome<Vec<Value>> {
    let repo = &call.world.repos[call.repo(scope, Read)?];
    let numbered = repo.alerts.iter().enumerate().rev().filter(|_| call.wants("state", "open"));
    let common = |number: usize| {
        json!({"number": number, "state": "open", "html_url": call.world.web_url(repo.id, &format!("/security/{section}/{number}"))})
            .all("created_at updated_at", json!(repo.created_at))
            .linked(&call.world.api_url(repo.id, &format!("/{section}/alerts/{number}")), if section == "code-scanning" { "instances" } else { "" })
    };
    Ok(numbered
        .filter_map(|(index, alert)| Some(common(index + 1).and(show(call, alert)?)))
        .collect())
}

fn code(call: &Call, alert: &Alert) -> Option<Value> {
    let Alert::Code { rule, severity, path, line } = alert else { return None };
    let shown = json!({
        "rule": {"id": rule, "description": format!("Breaks {rule}"), "severity": "error", "security_severity_level": severity},
        "tool": {"name": "CodeQL"},
        "most_recent_instance": {"location": {"path": path, "start_line": line, "end_line": line}},
    });
    (call.wants("severity", severity) || call.wants("severity", "error"))
        .then(|| shown.all("dismissed_at dismissed_by dismissed_reason", Value::Null))
}

fn secret(call: &Call, alert: &Alert) -> Option<Value> {
    let Alert::Secret { secret_type, secret } = alert else { return None };
    let shown =
        json!({"validity": "unknown", "push_protection_bypassed": false, "resolution": null})
            .all("secret_type secret_type_display_name", secret_type.as_str().into());
    let shown = if call.query("hide_secret") == Some("true") {
        shown
    } else {
        shown.all("secret", secret.as_str().into())
    };
    call.wants("secret_type", secret_type).then_some(shown)
}

fn dependency(call: &Call, alert: &Alert) -> Option<Value> {
    let Alert::Dependency { ecosystem, package, severity } = alert else { return None };
    let named = json!({"ecosystem": ecosystem, "name": package});
    let vulnerability = json!({"package": named, "severity": severity, "vulnerable_version_range": "< 1.0.1", "first_patched_version": {"identifier": "1.0.1"}});
    let advisory = json!({"ghsa_id": "GHSA-xxxx-xxxx-xxxx", "severity": severity, "vulnerabilities": [vulnerability], "cvss": {"score": 0, "vector_string": null}})
        .all("summary description", format!("A flaw in {package}").into())
        .all("published_at updated_at", json!(call.world.now()))
        .all("cwes identifiers references", json!([]))
        .all("cve_id withdrawn_at", Value::Null);
    let shown = json!({
        "dependency": {"package": named, "manifest_path": "manifest.lock", "scope": "runtime"},
        "security_advisory": advisory,
        "security_vulnerability": vulnerability,
    });
    (call.wants("severity", severity) && call.wants("ecosystem", ecosystem)).then(|| {
        shown.all(
            "dismissed_at dismissed_by dismissed_comment dismissed_reason fixed_at",
            Value::Null,
        )
    })
}

/// Unlike the others, this list is paged by a cursor.
fn list_dependencies(call: &mut Call) -> Outcome {
    let all = alerts(call, "vulnerability_alerts", "dependabot", dependency)?;
    let start = call
        .query("after")
        .and_then(|cursor| cursor.strip_prefix("cursor:")?.parse().ok())
        .unwrap_or(0);
    let end = start + call.per_page();
    let reply = Reply::json(200, all.iter().take(end).skip(start).cloned().collect());
    Ok(if end < all.len() {
        reply.with("link", &call.link("next", "after", &format!("cursor:{end}")))
    } else {
        reply
    })
}

fn upload(call: &mut Call) -> Outcome {
    let repo = call.repo("security_events", Write)?;
    call.commit(repo, call.body.required("commit_sha")?)
        .map_err(|_| Refusal::new(404, "commit not found"))?;
    call.world.repos[repo]
        .git
        .tip(call.body.required("ref")?)
        .ok_or_else(|| Refusal::new(404, "ref not found in this repository"))?;
    let packed = decode_base64(call.body.required("sarif")?).unwrap_or_default();
    let sarif: Value =
        serde_json::from_reader(flate2::read::GzDecoder::new(&packed[..])).map_err(|_| {
            Refusal::new(400, "Could not decode SARIF content. Expected Base64 gzip'd string.")
        })?;
    if sarif["version"] != "2.1.0" || !sarif["runs"].is_array() {
        return Err(Refusal::new(400, "Invalid SARIF document"));
    }
    call.world.repos[repo].sarif_uploads.push(sarif);
    let id = call.world.next_id().to_string();
    Ok(Reply::json(
        202,
        json!({"url": call.world.api_url(repo, &format!("/code-scanning/sarifs/{id}")), "id": id}),
    ))
}
