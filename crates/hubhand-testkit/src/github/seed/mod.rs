//! What a test does behind the API's back: set things up, act as people, and look at the result.
//!
//! Accounts come into being when first named. No permission is checked here, and anything that
//! GitHub could not hold panics.

mod code;
mod records;
mod threads;
mod tokens;
mod webhooks;

use std::collections::BTreeMap;
use std::sync::{Arc, MutexGuard};

use super::GitHub;
use super::server::Shared;
use super::wire::Outcome;
use super::world::{Id, Role, Settings, World};
pub use tokens::App;
pub use webhooks::Webhook;

const MAINTAINER: &str = "maintainer";

/// A repository of the stand-in. It is cheap to clone, for use in callbacks.
#[derive(Clone)]
pub struct Repo {
    shared: Arc<Shared>,
    id: Id,
}

#[track_caller]
fn must<T>(outcome: Outcome<T>) -> T {
    match outcome {
        Ok(value) => value,
        Err(refusal) => {
            panic!("the stand-in refuses this set-up: {} {:?}", refusal.message, refusal.errors)
        }
    }
}

impl GitHub {
    /// Makes the private repository `owner/name`, with one commit of these files on `main` unless
    /// there are none. `maintainer` is its admin, and `outsider` exists and has no role.
    pub fn repo(&self, full_name: &str, files: &[(&str, &str)]) -> Repo {
        let (owner, name) = full_name.split_once('/').expect("a repository is named owner/name");
        self.user("outsider");
        let id = must(self.world().create_repo(owner, name, MAINTAINER, None));
        let repo = Repo { shared: self.shared.clone(), id };
        if !files.is_empty() {
            repo.commit("main", MAINTAINER, "Initial commit", files);
        }
        repo
    }

    /// A repository that exists, such as one made through the API.
    pub fn find_repo(&self, full_name: &str) -> Option<Repo> {
        Some(Repo { shared: self.shared.clone(), id: self.world().repo_named(full_name).ok()? })
    }

    /// Makes an account: a bot if the login ends in `[bot]`. Looking up a login that was never
    /// named gives 404.
    pub fn user(&self, login: &str) {
        self.world().sign_up(login);
    }
}

impl Repo {
    fn world(&self) -> MutexGuard<'_, World> {
        self.shared.world()
    }

    /// `owner/name`.
    pub fn full_name(&self) -> String {
        self.world().repos[self.id].full_name()
    }

    /// The URL to clone. It takes a token as the password of any user name.
    pub fn clone_url(&self) -> String {
        self.world().web_url(self.id, ".git")
    }

    /// The three URL variables, `GITHUB_REPOSITORY`, and this token as `GITHUB_TOKEN`.
    pub fn env(&self, token: &str) -> BTreeMap<String, String> {
        let mut variables = self.world().urls.variables();
        variables.extend([
            ("GITHUB_REPOSITORY".into(), self.full_name()),
            ("GITHUB_TOKEN".into(), token.into()),
        ]);
        variables
    }

    /// Changes its settings.
    pub fn configure(&self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.world().repos[self.id].settings);
    }

    /// Gives a person a role.
    pub fn grant(&self, login: &str, role: Role) {
        let mut world = self.world();
        world.sign_up(login);
        world.repos[self.id].roles.insert(login.to_lowercase(), role);
    }

    /// Forks it into a person's account. A pull request's head is then `login:branch`.
    pub fn fork(&self, login: &str) -> Repo {
        let mut world = self.world();
        let name = world.repos[self.id].name.clone();
        Repo { shared: self.shared.clone(), id: must(world.fork(self.id, login, &name, login)) }
    }
}
