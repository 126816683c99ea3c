//! Users, Apps and their tokens, and notifications.

use serde_json::{Value, json};

use super::{Call, Route, created, no_content, ok};
use crate::github::json::Object;
use crate::github::wire::{Fields, Outcome, Refusal, Reply};
use crate::github::world::{
    Access, Caller, Installation, Kind, Notification, Permissions, TokenKind,
};

pub(super) const ROUTES: &[Route] = &[
    ("GET /user", |call| profile(call, call.caller.as_person("metadata", Access::Read)?)),
    ("GET /users/{login}", |call| profile(call, &call.param("login"))),
    ("GET /app", get_app),
    ("GET ~/installation", get_installation),
    ("GET /orgs/{owner}/installation", get_installation),
    ("GET /users/{owner}/installation", get_installation),
    ("GET /app/installations", |call| ok(json!([installation_json(call, app(call)?)]))),
    ("POST /app/installations/{id}/access_tokens", mint),
    ("DELETE /installation/token", revoke),
    ("GET /installation/repositories", list_covered),
    ("GET /notifications", list_notifications),
    ("PATCH /notifications/threads/{id}", mark_read),
];

fn profile(call: &Call, login: &str) -> Outcome {
    call.world.account(login).ok_or_else(Refusal::not_found)?;
    ok(call
        .world
        .user_json(login)
        .all("bio blog company email hireable location name", Value::Null)
        .all("followers following public_gists public_repos", 0.into())
        .all("created_at updated_at", json!(call.world.now())))
}

fn app<'a>(call: &'a Call) -> Outcome<&'a Installation> {
    match call.caller.kind {
        TokenKind::App(id) => Ok(&call.world.installations[id]),
        _ => Err(Refusal::new(401, "A JSON web token could not be decoded")),
    }
}

fn permissions_json(permissions: &Permissions) -> Value {
    let level = |access: &Access| if *access == Access::Write { "write" } else { "read" };
    let held = permissions.0.iter().map(|(scope, access)| (scope.as_str(), level(access)));
    held.chain([("metadata", "read")]).collect()
}

fn owner<'a>(call: &'a Call, app: &Installation) -> &'a str {
    &call.world.repos[app.repos[0]].owner
}

fn get_app(call: &mut Call) -> Outcome {
    let app = app(call)?;
    ok(call
        .world
        .app_json(app.app_id, &app.slug, owner(call, app))
        .all("permissions", permissions_json(&app.permissions)))
}

fn installation_json(call: &Call, app: &Installation) -> Value {
    let (account, urls) = (call.world.user_json(owner(call, app)), &call.world.urls);
    json!({
        "id": app.id,
        "app_id": app.app_id,
        "app_slug": app.slug,
        "target_id": account["id"],
        "target_type": account["type"],
        "account": account,
        "repository_selection": "selected",
        "permissions": permissions_json(&app.permissions),
        "events": [],
        "access_tokens_url": format!("{}/app/installations/{}/access_tokens", urls.api, app.id),
        "repositories_url": format!("{}/installation/repositories", urls.api),
        "html_url": format!("{}/settings/installations/{}", urls.web, app.id),
    })
    .all("created_at updated_at", json!(call.world.now()))
    .all("single_file_name suspended_at suspended_by", Value::Null)
}

fn get_installation(call: &mut Call) -> Outcome {
    let (app, name) = (app(call)?, call.param("repo"));
    let covers = app.repos.iter().map(|id| &call.world.repos[*id]).any(|repo| {
        repo.owner.eq_ignore_ascii_case(&call.param("owner"))
            && (name.is_empty() || repo.name.eq_ignore_ascii_case(&name))
    });
    if covers { ok(installation_json(call, app)) } else { Err(Refusal::not_found()) }
}

fn mint(call: &mut Call) -> Outcome {
    let app = Some(app(call)?)
        .filter(|app| app.id == call.number("id"))
        .ok_or_else(Refusal::not_found)?;
    let by_name = |name: &String| {
        app.repos.iter().find(|id| call.world.repos[**id].name.eq_ignore_ascii_case(name))
    };
    let by_id = |id: &Value| app.repos.iter().find(|covered| id == **covered);
    let names = call.body.texts("repositories");
    let asked = names.iter().map(by_name).chain(call.body.list("repository_ids").iter().map(by_id));
    let asked: Vec<_> = asked.map(Option::<&_>::copied).collect::<Option<_>>().ok_or_else(|| {
        Refusal::new(422, "There is at least one repository that does not exist or is not accessible to the parent installation.")
    })?;
    let mut permissions = Permissions::default();
    for (scope, level) in call.body["permissions"].as_object().into_iter().flatten() {
        let access = if level == "read" { Access::Read } else { Access::Write };
        if !app.permissions.grant(scope, access) {
            return Err(Refusal::new(
                422,
                "The permissions requested are not granted to this installation.",
            ));
        }
        permissions.0.insert(scope.clone(), access);
    }
    let caller = Caller {
        login: call.login().into(),
        kind: TokenKind::Installation,
        permissions: if permissions.0.is_empty() { app.permissions.clone() } else { permissions },
        repos: if asked.is_empty() { app.repos.clone() } else { asked },
        expires_at: Some(call.world.now() + app.token_lifetime),
    };
    let grant = json!({"expires_at": caller.expires_at, "permissions": permissions_json(&caller.permissions), "repository_selection": "selected"});
    created(grant.all("token", call.world.issue_token(caller).into()))
}

fn as_installation(call: &Call) -> Outcome<()> {
    let refusal = || Refusal::new(403, "You must authenticate with an installation access token.");
    (call.caller.kind == TokenKind::Installation).then_some(()).ok_or_else(refusal)
}

fn revoke(call: &mut Call) -> Outcome {
    as_installation(call)?;
    call.world.tokens.remove(&call.request.token().unwrap_or_default());
    no_content()
}

fn list_covered(call: &mut Call) -> Outcome {
    as_installation(call)?;
    call.counted_page("repositories", &call.caller.repos, &|repo| call.world.repo_json(*repo))
}

fn list_notifications(call: &mut Call) -> Outcome {
    let (world, login) = (&*call.world, call.caller.as_person("notifications", Access::Read)?);
    let asked = |name| call.query(name) == Some("true");
    let shows = |note: &&Notification| {
        note.login == login
            && (note.unread || asked("all"))
            && (note.reason != "subscribed" || !asked("participating"))
    };
    call.page(&world.notifications.values().rev().filter(shows).collect::<Vec<_>>(), &|note| {
        let issue = &world.issues[note.issue];
        let subject = json!({"title": issue.title, "type": if issue.kind == Kind::Pull { "PullRequest" } else { "Issue" }});
        json!({
            "id": note.id.to_string(),
            "unread": note.unread,
            "reason": note.reason,
            "updated_at": issue.updated_at,
            "last_read_at": null,
            "subject": subject.all("url latest_comment_url", world.issue_api_url(issue).into()),
            "repository": world.repo_json(issue.repo),
        })
        .linked(&format!("{}/notifications/threads/{}", world.urls.api, note.id), "subscription")
    })
}

fn mark_read(call: &mut Call) -> Outcome {
    let (login, id) = (call.caller.as_person("notifications", Access::Write)?, call.number("id"));
    let note = call.world.notifications.get_mut(&id).filter(|note| note.login == login);
    note.ok_or_else(Refusal::not_found)?.unread = false;
    Ok(Reply::empty(205))
}
