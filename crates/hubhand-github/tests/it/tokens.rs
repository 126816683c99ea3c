//! Tokens from a function and from an App.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use hubhand_github::ops::{CreateIssue, GetRepository};
use hubhand_github::{Access, App, Error, Permissions, Scope, Token};
use hubhand_testkit::github as standin;
use serde_json::json;

use crate::harness::{Site, assert_says, widgets};

fn app_site() -> (Site, standin::App) {
    let mut site = Site::new();
    let other = site.github.repo("acme/secret", &[]);
    let app = site.github.app("helper", "contents:write issues:write", &[&site.repo, &other]);
    site.use_token(token(&app.id.to_string(), &app.private_key, Scope::Issues));
    (site, app)
}

fn token(id: &str, key: &str, scope: Scope) -> Token {
    let mut permissions = Permissions::default();
    permissions.grant(scope, Access::Write);
    Token::app(App::new(id, key, permissions).for_repo(&widgets())).unwrap()
}

fn git_token(site: &Site) -> String {
    site.wait(site.client.git_token(&widgets())).unwrap()
}

#[test]
fn a_function_is_asked_for_each_request() {
    let mut site = Site::new();
    let (asked, value) =
        (Arc::new(Mutex::new(Vec::new())), site.github.personal_token("maintainer"));
    let (log, answer) = (asked.clone(), value.clone());
    site.use_token(Token::from_fn(move |request| {
        log.lock().unwrap().push(json!([request.operation, request.repo, request.input["branch"]]));
        std::future::ready(Ok(answer.clone()))
    }));
    site.run("getBranchRules", json!({"branch": "main"})).unwrap();
    assert_eq!(*asked.lock().unwrap(), vec![json!(["getBranchRules", "acme/widgets", "main"]); 2]);
    assert!(!site.secrets.redact_known(&value).contains(&value));

    site.use_token(Token::from_fn(|_| std::future::ready(Err("the vault is sealed".into()))));
    assert_says(&site.error("getRepository", json!({})), "the vault is sealed");
}

#[test]
fn an_apps_token_is_narrow_secret_reused_and_revoked() {
    let (site, _) = app_site();
    let issue = site.send(&CreateIssue::new(widgets(), "Hello".into())).unwrap();
    assert!(site.wait(site.client.viewer()).unwrap().wrote(issue.author.as_ref()));
    assert!(matches!(
        site.run("createBranch", json!({"branch": "x"})),
        Err(Error::Forbidden { .. })
    ));
    let other = site.read(GetRepository::new("acme/secret".parse().unwrap()));
    assert!(matches!(other, Err(Error::NotFound { .. })));

    let minted = git_token(&site);
    assert_eq!(site.requests().iter().filter(|line| line.ends_with("access_tokens")).count(), 1);
    assert!(!site.secrets.redact_known(&minted).contains(&minted));
    site.wait(site.client.revoke());
    assert!(!site.github.accepts(&minted));
}

#[test]
fn a_token_near_its_end_is_replaced_before_git_gets_it() {
    let (site, app) = app_site();
    site.github.set_token_lifetime(&app, Duration::from_secs(300));
    let old = git_token(&site);
    site.github.set_token_lifetime(&app, Duration::from_secs(3600));
    let new = git_token(&site);
    assert!(new != old && new == git_token(&site) && site.client.renews_token());
    site.github.revoke(&old);
    site.wait(site.client.revoke());
    assert!(!site.github.accepts(&new));
}

#[test]
fn a_rejected_token_is_replaced_and_the_write_lands_once() {
    let (site, _) = app_site();
    site.github.revoke(&git_token(&site));
    site.send(&CreateIssue::new(widgets(), "Hello".into())).unwrap();
    assert_eq!(site.repo.issues().len(), 1);
}

#[test]
fn a_badly_set_up_app_says_what_to_change() {
    let (mut site, app) = app_site();
    let id = app.id.to_string();
    let error = Token::app(App::new("1", "not a key", Permissions::default())).unwrap_err();
    assert_says(&error.to_string(), "whole .pem file");
    site.use_token(token(&id, &app.private_key, Scope::Actions));
    assert_says(&site.error("getRepository", json!({})), "Install it there with: actions: write");

    for key in [
        app.private_key.replace('\n', "\\n"),
        format!("\u{feff}{}", app.private_key.replace('\n', "\r\n")),
    ] {
        site.use_token(Token::app(App::new(&id, &key, Permissions::default())).unwrap());
        site.run("getRepository", json!({})).unwrap();
    }
    site.github.repo("acme/bare", &[]);
    assert_says(
        &site.error("getRepository", json!({"repo": "bare"})),
        "not installed on acme/bare",
    );
}
