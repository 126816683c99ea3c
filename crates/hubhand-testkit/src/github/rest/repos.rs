//! Repositories, collaborators, branches and their rules.

use serde_json::{Value, json};

use super::{Call, Route, created, ok};
use crate::github::git::{Content, ZERO};
use crate::github::json::{Object, escape, identified};
use crate::github::wire::{Fields, Outcome, Refusal, Reply};
use crate::github::world::Access::{Read, Write};
use crate::github::world::{AccountKind, Id, Push, Role, Rule, TokenKind};

pub(super) const ROUTES: &[Route] = &[
    ("GET ~", get),
    ("POST /user/repos", |call| create(call, call.login())),
    ("POST /orgs/{owner}/repos", |call| create(call, &organization(call, &call.param("owner"))?)),
    ("POST ~/forks", fork),
    ("GET ~/collaborators", list_collaborators),
    ("GET /orgs/{owner}/teams/{team}/members", list_team_members),
    ("GET ~/collaborators/{login}/permission", get_permission),
    ("GET ~/actions/permissions/workflow", get_workflow_permissions),
    ("GET ~/actions/secrets", |call| list_secrets(call, false)),
    ("GET ~/actions/organization-secrets", |call| list_secrets(call, true)),
    ("GET ~/branches", list_branches),
    ("GET ~/branches/{branch*}", get_branch),
    ("GET ~/rules/branches/{branch*}", list_rules),
    ("GET ~/tags", list_tags),
    ("GET ~/activity", list_activity),
];

fn permissions_json(role: Role) -> Value {
    let names = [
        ("pull", Role::Read),
        ("triage", Role::Triage),
        ("push", Role::Write),
        ("maintain", Role::Maintain),
        ("admin", Role::Admin),
    ];
    names.into_iter().map(|(name, needed)| (name, role >= needed)).collect()
}

/// The role that GitHub reports, in which everyone reads a public repository.
fn reported_role(call: &Call, repo: Id, login: &str) -> Role {
    let floor = if call.world.repos[repo].settings.private { Role::None } else { Role::Read };
    call.world.role(repo, login).max(floor)
}

/// An installation token is told that it has no permission at all, whatever it has.
fn get(call: &mut Call) -> Outcome {
    let repo = call.visible_repo()?;
    let role = if call.caller.kind == TokenKind::Personal {
        reported_role(call, repo, call.login())
    } else {
        Role::None
    };
    ok(call.world.full_repo_json(repo).all("permissions", permissions_json(role)))
}

fn organization(call: &Call, login: &str) -> Outcome<String> {
    let found =
        call.world.account(login).filter(|account| account.kind == AccountKind::Organization);
    found.map(|account| account.login.clone()).ok_or_else(Refusal::not_found)
}

fn create(call: &mut Call, owner: &str) -> Outcome {
    let (login, body) = (call.caller.as_person("administration", Write)?, call.body);
    let name = body.required("name")?;
    let repo = call.world.create_repo(owner, name, login, None)?;
    let settings = &mut call.world.repos[repo].settings;
    (settings.private, settings.description) =
        (body.flag("private"), body.text("description").map(String::from));
    let templates = [
        ("README.md", body.flag("auto_init").then_some(name)),
        (".gitignore", body.text("gitignore_template")),
        ("LICENSE", body.text("license_template")),
    ];
    let files: Vec<_> = templates
        .into_iter()
        .filter_map(|(path, title)| Some((path, Content::file(format!("# {}\n", title?).into()))))
        .collect();
    if !files.is_empty() {
        let tree = call.world.write_tree(repo, None, &files)?;
        let commit = call.world.signed_commit(repo, &tree, &[], "Initial commit", login)?;
        call.world.move_ref(repo, "refs/heads/main", Some(&commit), login)?;
    }
    created(call.world.full_repo_json(repo))
}

/// Forking again gives the fork that exists.
fn fork(call: &mut Call) -> Outcome {
    let (parent, login) =
        (call.repo("contents", Read)?, call.caller.as_person("administration", Write)?);
    let owner =
        call.body.text("organization").map_or(Ok(login.into()), |name| organization(call, name))?;
    let name = call.body.text("name").unwrap_or(&call.world.repos[parent].name).to_owned();
    let existing =
        call.world.repos.values().find(|repo| repo.parent == Some(parent) && repo.owner == owner);
    let fork = match existing {
        Some(fork) => fork.id,
        None => call.world.fork(parent, &owner, &name, login)?,
    };
    Ok(Reply::json(202, call.world.full_repo_json(fork)))
}

fn list_collaborators(call: &mut Call) -> Outcome {
    let roles = call.world.repos[call.visible_repo()?].roles.iter();
    call.page(&roles.filter(|(_, role)| **role > Role::None).collect::<Vec<_>>(), &|(
        login,
        role,
    )| {
        let name = format!("{role:?}").to_lowercase();
        call.world
            .user_json(login)
            .and(json!({"role_name": name, "permissions": permissions_json(**role)}))
    })
}

fn list_team_members(call: &mut Call) -> Outcome {
    if !call.caller.permissions.grant("members", Read) {
        return Err(call.caller.lacks("members", Read));
    }
    let world = &*call.world;
    let mut owned =
        world.repos.values().filter(|repo| repo.owner.eq_ignore_ascii_case(&call.param("owner")));
    let team = owned
        .find_map(|repo| world.teams.named(repo.id, &call.param("team")))
        .ok_or_else(Refusal::not_found)?;
    let members: Vec<_> = world.memberships.iter().filter(|(id, _)| *id == team.id).collect();
    call.page(&members, &|(_, login)| world.user_json(login))
}

fn get_permission(call: &mut Call) -> Outcome {
    let (repo, login) = (call.visible_repo()?, call.param("login"));
    let account = call
        .world
        .account(&login)
        .ok_or_else(|| Refusal::new(404, &format!("{login} is not a user")))?;
    let role = if account.kind == AccountKind::User {
        reported_role(call, repo, &login)
    } else {
        Role::None
    };
    let (permission, role_name) = match role {
        Role::None => ("none", ""),
        Role::Read => ("read", "read"),
        Role::Triage => ("read", "triage"),
        Role::Write => ("write", "write"),
        Role::Maintain => ("write", "maintain"),
        Role::Admin => ("admin", "admin"),
    };
    let user = call
        .world
        .user_json(&login)
        .and(json!({"role_name": role_name, "permissions": permissions_json(role)}));
    ok(json!({"permission": permission, "role_name": role_name, "user": user}))
}

fn get_workflow_permissions(call: &mut Call) -> Outcome {
    let allowed =
        call.world.repos[call.repo("administration", Read)?].settings.actions_may_open_pulls;
    ok(json!({"default_workflow_permissions": "read", "can_approve_pull_request_reviews": allowed}))
}

fn list_secrets(call: &mut Call, shared: bool) -> Outcome {
    let repo = &call.world.repos[call.repo("secrets", Read)?];
    let names = if shared { &repo.settings.organization_secrets } else { &repo.settings.secrets };
    let time = repo.created_at;
    call.counted_page(
        "secrets",
        names,
        &|name| json!({"name": name, "created_at": time, "updated_at": time}),
    )
}

fn list_branches(call: &mut Call) -> Outcome {
    let repo = &call.world.repos[call.repo("contents", Read)?];
    let protected = |name: &str| repo.rules_for(name).next().is_some();
    let mut branches = repo.git.refs("refs/heads/");
    branches.retain(|(name, _)| call.wants("protected", &protected(name).to_string()));
    call.page(&branches, &|(name, sha)| json!({"name": name, "commit": call.world.commit_link_json(repo.id, sha), "protected": protected(name)}))
}

fn get_branch(call: &mut Call) -> Outcome {
    let (world, name) = (&*call.world, call.param("branch"));
    let repo = &world.repos[call.repo("contents", Read)?];
    let commit = repo
        .git
        .branch(&name)
        .and_then(|sha| repo.git.commit(&sha))
        .ok_or_else(|| Refusal::new(404, "Branch not found"))?;
    let contexts: Vec<_> = repo
        .rules_for(&name)
        .filter_map(|rule| if let Rule::RequiredCheck(name) = rule { Some(name) } else { None })
        .collect();
    let checks: Value =
        contexts.iter().map(|context| json!({"context": context, "app_id": null})).collect();
    let url = world.api_url(repo.id, &format!("/branches/{}", escape(&name)));
    ok(json!({
        "name": name,
        "commit": world.commit_json(repo.id, &commit),
        "protected": repo.rules_for(&name).next().is_some(),
        "protection": {
            "enabled": repo.rules_for(&name).any(Rule::is_classic),
            "required_status_checks": {"contexts": contexts, "checks": checks},
        },
        "protection_url": format!("{url}/protection"),
        "_links": {"self": url, "html": world.web_url(repo.id, &format!("/tree/{}", escape(&name)))},
    }))
}

/// Only rulesets show here, and the branch need not exist.
fn list_rules(call: &mut Call) -> Outcome {
    let (repo, branch) = (&call.world.repos[call.visible_repo()?], call.param("branch"));
    let name = |rule: &Rule| match rule {
        Rule::Protected | Rule::RequiredCheck(_) => None,
        Rule::PullRequest => Some("pull_request"),
        Rule::Signatures => Some("required_signatures"),
        Rule::NoForcePush => Some("non_fast_forward"),
        Rule::NoCreation => Some("creation"),
        Rule::NoDeletion => Some("deletion"),
    };
    call.page(&repo.rules_for(&branch).filter_map(name).collect::<Vec<_>>(), &|name| {
        let rule = json!({"type": name, "ruleset_source_type": "Repository", "ruleset_source": repo.full_name(), "ruleset_id": 1});
        let switches = "dismiss_stale_reviews_on_push require_code_owner_review require_last_push_approval required_review_thread_resolution";
        match *name {
            "pull_request" => rule.all("parameters", json!({"required_approving_review_count": 0}).all(switches, false.into())),
            _ => rule,
        }
    })
}

fn list_tags(call: &mut Call) -> Outcome {
    let (world, repo) = (&*call.world, call.repo("contents", Read)?);
    let mut tags = world.repos[repo].git.refs("refs/tags/");
    tags.reverse();
    call.page(&tags, &|(name, sha)| {
        let archive = |format: &str| world.api_url(repo, &format!("/{format}/{}", escape(name)));
        json!({"name": name, "commit": world.commit_link_json(repo, sha), "zipball_url": archive("zipball"), "tarball_url": archive("tarball")})
            .all("node_id", format!("REF_{repo}:refs/tags/{name}").into())
    })
}

fn list_activity(call: &mut Call) -> Outcome {
    let kind = |push: &Push| match (&push.before, &push.after) {
        (None, _) => "branch_creation",
        (_, None) => "branch_deletion",
        _ if push.forced => "force_push",
        _ => "push",
    };
    let mut pushes: Vec<_> =
        (1..).zip(&call.world.repos[call.repo("contents", Read)?].pushes).collect();
    pushes.retain(|(_, push)| {
        let named = call.query("ref").is_none_or(|name| {
            push.full_ref == name || push.full_ref == format!("refs/heads/{name}")
        });
        named && call.wants("activity_type", kind(push)) && call.wants("actor", &push.actor)
    });
    if call.query("direction") != Some("asc") {
        pushes.reverse();
    }
    call.page(&pushes, &|(id, push)| {
        identified("PSH", *id)
            .and(json!({"before": push.before.as_deref().unwrap_or(ZERO), "after": push.after.as_deref().unwrap_or(ZERO)}))
            .and(json!({"ref": push.full_ref, "timestamp": push.at, "activity_type": kind(push), "actor": call.world.author_json(&push.actor)}))
    })
}
