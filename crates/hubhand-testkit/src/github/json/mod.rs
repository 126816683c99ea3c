//! Things as REST and webhooks show them, with every field that GitHub's description requires.

mod ci;
mod commits;
mod issues;
mod pulls;

use serde_json::{Value, json};

use super::world::{COPILOT, COPILOT_REVIEWER, GHOST, Id, World};

const USER_LINKS: &str = "events followers following gists organizations=orgs received_events repos starred subscriptions";
const REPO_LINKS: &str = "archive=tarball assignees blobs=git/blobs branches collaborators comments commits compare \
    contents contributors deployments downloads events forks git_commits=git/commits git_refs=git/refs \
    git_tags=git/tags hooks issue_comment=issues/comments issue_events=issues/events issues keys labels languages \
    merges milestones notifications pulls releases stargazers statuses subscribers subscription tags teams \
    trees=git/trees";

/// Builds an object in steps.
pub trait Object {
    /// Adds the fields of `more`.
    fn and(self, more: Value) -> Value;
    /// Gives each of `names` the same value.
    fn all(self, names: &str, value: Value) -> Value;
    /// Adds `url`, and `NAME_url` for each `NAME` or `NAME=path` in `below`.
    fn linked(self, url: &str, below: &str) -> Value;
}

impl Object for Value {
    fn and(mut self, more: Value) -> Value {
        if let (Value::Object(fields), Value::Object(more)) = (&mut self, more) {
            fields.extend(more);
        }
        self
    }

    fn all(mut self, names: &str, value: Value) -> Value {
        names.split_whitespace().for_each(|name| self[name] = value.clone());
        self
    }

    fn linked(mut self, url: &str, below: &str) -> Value {
        self["url"] = url.into();
        for link in below.split_whitespace() {
            let (name, path) = link.split_once('=').unwrap_or((link, link));
            self[format!("{name}_url")] = format!("{url}/{path}").into();
        }
        self
    }
}

/// The id that GraphQL knows a thing by.
pub fn node_id(prefix: &str, id: Id) -> String {
    format!("{prefix}_kwDO{id}")
}

/// The database id in a node id.
pub fn database_id(node_id: &str) -> Option<Id> {
    node_id.split_once("_kwDO")?.1.parse().ok()
}

pub fn identified(prefix: &str, id: Id) -> Value {
    json!({"id": id, "node_id": node_id(prefix, id)})
}

/// Makes a name fit for the path of a URL.
pub fn escape(name: &str) -> String {
    let escaped: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
    escaped.replace('+', "%20").replace("%2F", "/")
}

impl World {
    pub fn api_url(&self, repo: Id, rest: &str) -> String {
        format!("{}/repos/{}{rest}", self.urls.api, self.repos[repo].full_name())
    }

    pub fn web_url(&self, repo: Id, rest: &str) -> String {
        format!("{}/{}{rest}", self.urls.web, self.repos[repo].full_name())
    }

    pub fn user_json(&self, login: &str) -> Value {
        let Some(account) = self.account(login) else { return Value::Null };
        let name = escape(&account.login);
        // REST shows both of Copilot's bots under one plain name.
        let is_copilot = [COPILOT, COPILOT_REVIEWER].contains(&account.login.as_str());
        identified("U", account.id)
            .and(json!({
                "login": if is_copilot { "Copilot" } else { &account.login },
                "type": format!("{:?}", account.kind),
                "site_admin": false,
                "gravatar_id": "",
                "avatar_url": format!("{}/avatars/{}", self.urls.web, account.id),
                "html_url": format!("{}/{name}", self.urls.web),
            }))
            .linked(&format!("{}/users/{name}", self.urls.api), USER_LINKS)
    }

    /// The same, but null for a deleted account.
    pub fn author_json(&self, login: &str) -> Value {
        if login == GHOST { Value::Null } else { self.user_json(login) }
    }

    pub fn users_json(&self, logins: &[String]) -> Vec<Value> {
        logins.iter().map(|login| self.user_json(login)).collect()
    }

    pub fn repo_json(&self, id: Id) -> Value {
        let repo = &self.repos[id];
        let (settings, name) = (&repo.settings, repo.full_name());
        let open =
            self.issues_of(id).filter(|issue| issue.is_open() && issue.category.is_none()).count();
        let forks = self.repos.values().filter(|other| other.parent == Some(id)).count();
        identified("R", id)
            .and(
                json!({"name": repo.name, "full_name": name, "owner": self.user_json(&repo.owner)}),
            )
            .and(json!({
                "private": settings.private,
                "visibility": if settings.private { "private" } else { "public" },
                "description": settings.description,
                "fork": repo.parent.is_some(),
                "archived": settings.archived,
                "default_branch": repo.default_branch,
                "has_issues": settings.has_issues,
                "has_discussions": settings.has_discussions,
                "allow_auto_merge": settings.allows_auto_merge,
            }))
            .and(json!({
                "clone_url": self.web_url(id, ".git"),
                "git_url": format!("git://127.0.0.1/{name}.git"),
                "ssh_url": format!("git@127.0.0.1:{name}.git"),
                "topics": [],
            }))
            .all("html_url svn_url", self.web_url(id, "").into())
            .all("created_at updated_at", json!(repo.created_at))
            .all("pushed_at", json!(repo.pushes.last().map_or(repo.created_at, |push| push.at)))
            .all("open_issues open_issues_count", open.into())
            .all("forks forks_count network_count", forks.into())
            .all("size stargazers_count watchers watchers_count subscribers_count", 0.into())
            .all("disabled has_downloads has_pages has_projects has_wiki", false.into())
            .all("homepage language license mirror_url", Value::Null)
            .linked(&self.api_url(id, ""), REPO_LINKS)
    }

    /// The same, with the parent of a fork.
    pub fn full_repo_json(&self, id: Id) -> Value {
        match self.repos[id].parent {
            Some(parent) => self.repo_json(id).all("parent source", self.repo_json(parent)),
            None => self.repo_json(id),
        }
    }
}
