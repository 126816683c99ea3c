//! Tokens, permissions and roles.

use std::time::Duration;

use hubhand_testkit::github::{App, GitHub, Role};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::json;

use super::Scene;

fn jwt(app: &App, lasts: i64) -> String {
    let now = jiff::Timestamp::now().as_second();
    let claims = json!({"iss": app.id.to_string(), "iat": now - 60, "exp": now + lasts});
    jsonwebtoken::encode(
        &Header::new(Algorithm::RS256),
        &claims,
        &EncodingKey::from_rsa_pem(app.private_key.as_bytes()).unwrap(),
    )
    .unwrap()
}

#[test]
fn a_token_reaches_only_what_it_was_given() {
    let mut scene = Scene::new();
    scene.github.repo("acme/secret", &[]);
    let (issue, pull) = (scene.repo.open_issue("outsider", "Broken", ""), scene.open_pull());
    scene.token = scene.repo.actions_token_with("issues:write");

    let comment =
        |number| scene.send(&format!("POST ~/issues/{number}/comments"), json!({"body": "Hello"}));
    assert_eq!(comment(issue).expect(201)["user"]["login"], "github-actions[bot]");
    assert_eq!(comment(pull).headers["x-accepted-github-permissions"], "pull_requests=write");
    scene.ask("GET ~/contents/README.md").refused(403, "not accessible by integration");
    scene.ask("GET /user").refused(403, "not accessible by integration");
    scene.ask("GET /repos/acme/secret").refused(404, "Not Found");

    scene.github.revoke(&scene.token);
    scene.ask("GET ~").refused(401, "Bad credentials");
}

#[test]
fn an_outsider_of_a_public_repository_can_post_but_not_manage() {
    let mut scene = Scene::new();
    scene.repo.configure(|settings| settings.private = false);
    let theirs = scene.repo.open_issue("maintainer", "Plan", "");
    scene.token = scene.github.personal_token("outsider");

    assert_eq!(scene.get("/user")["login"], "outsider");
    let own = scene.send("POST ~/issues", json!({"title": "Mine", "labels": ["bug"]})).expect(201);
    assert_eq!((&own["labels"], &own["author_association"]), (&json!([]), &json!("NONE")));
    scene.send(&format!("PATCH ~/issues/{theirs}"), json!({"state": "closed"})).expect(403);
    assert!(scene.repo.issue(theirs).is_open());
}

#[test]
fn permission_lookups_fold_roles_and_miss_unknown_logins() {
    let scene = Scene::new();
    scene.repo.grant("triager", Role::Triage);
    let lookup = |login| scene.ask(&format!("GET ~/collaborators/{login}/permission"));
    let triager = lookup("triager").expect(200);
    assert_eq!([&triager["permission"], &triager["role_name"]], ["read", "triage"]);
    assert_eq!(lookup("outsider").expect(200)["permission"], "none");
    lookup("nobody").refused(404, "is not a user");
}

#[test]
fn an_app_mints_limited_tokens_that_expire() {
    let mut scene = Scene::new();
    let other = scene.github.repo("acme/other", &[]);
    let app = scene.github.app("helper", "issues:write contents:read", &[&scene.repo, &other]);
    let mint = format!("POST /app/installations/{}/access_tokens", app.installation_id);

    scene.token = jwt(&app, 3600);
    scene.ask(&mint).refused(401, "too far in the future");
    scene.token = jwt(&app, 500) + "x";
    scene.ask(&mint).expect(401);
    scene.token = jwt(&app, 500);
    assert_eq!(scene.get("~/installation")["id"], app.installation_id);
    assert_eq!(scene.get("/app")["slug"], "helper");
    scene.send(&mint, json!({"permissions": {"contents": "write"}})).refused(422, "not granted");

    scene.token = scene.send(&mint, json!({"repositories": ["widgets"]})).expect(201)["token"]
        .as_str()
        .unwrap()
        .into();
    assert_eq!(
        scene.send("POST ~/issues", json!({"title": "Hello"})).expect(201)["user"]["login"],
        "helper[bot]"
    );
    scene.ask("GET /repos/acme/other").expect(404);
    scene.github.advance(Duration::from_secs(3600));
    scene.ask("GET ~").expect(401);
}

#[test]
fn an_enterprise_host_keeps_its_three_addresses_apart() {
    let scene = Scene::on(GitHub::start_enterprise());
    assert!(scene.github.api_url().ends_with("/api/v3"));
    assert_eq!(scene.get("~")["html_url"], scene.github.server_url() + "/acme/widgets");
    assert_eq!(
        scene.graphql("{ viewer { login } }", json!({}))["data"]["viewer"]["login"],
        "github-actions[bot]"
    );
    scene.send("POST /graphql", json!({"query": "{ viewer { login } }"})).expect(404);
}

#[test]
fn collaborators_and_team_members_are_listed() {
    let mut scene = Scene::new();
    scene.repo.add_team("core");
    scene.repo.add_team_member("core", "maintainer");
    assert_eq!(super::column(&scene.get("~/collaborators"), "role_name"), json!(["admin"]));
    scene.ask("GET /orgs/acme/teams/core/members").expect(403);
    scene.token = scene.github.personal_token("maintainer");
    assert_eq!(
        super::column(&scene.get("/orgs/acme/teams/core/members"), "login"),
        json!(["maintainer"])
    );
}
