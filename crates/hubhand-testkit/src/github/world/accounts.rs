//! Accounts, tokens, and who may do what.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::Value;

use super::{Id, World};
use crate::github::wire::{Outcome, Refusal};

/// The login behind a workflow's own token.
pub const ACTIONS_BOT: &str = "github-actions[bot]";
/// The coding agent that issues can be assigned to.
pub const COPILOT: &str = "copilot-swe-agent[bot]";
/// The reviewer that can be asked for.
pub const COPILOT_REVIEWER: &str = "copilot-pull-request-reviewer[bot]";
/// A deleted account. What it wrote has a null author.
pub const GHOST: &str = "ghost";

const SCOPES: &str = "actions administration checks contents discussions gists issues members notifications \
    pull_requests secret_scanning_alerts secrets security_events statuses vulnerability_alerts workflows";

/// What a person may do in a repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Not a collaborator.
    None,
    /// Reads, opens issues and comments.
    Read,
    /// Also manages issues.
    Triage,
    /// Also pushes.
    Write,
    /// Also changes some settings.
    Maintain,
    /// Everything.
    Admin,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Read,
    /// A write that every reader may make, such as a comment.
    Post,
    Write,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccountKind {
    User,
    Bot,
    Organization,
}

pub struct Account {
    pub id: Id,
    pub login: String,
    pub kind: AccountKind,
}

/// A token's permissions by GitHub's names for them.
#[derive(Clone, Default)]
pub struct Permissions(pub BTreeMap<String, Access>);

impl Permissions {
    pub fn all() -> Self {
        Self(SCOPES.split_whitespace().map(|scope| (scope.into(), Access::Write)).collect())
    }

    /// Reads `contents:write pull-requests:read`.
    pub fn parse(text: &str) -> Self {
        let parse = |word: &str| {
            let (scope, level) =
                word.split_once(':').expect("a permission is written `scope:level`");
            let scope = scope.replace('-', "_");
            assert!(
                SCOPES.split_whitespace().any(|known| known == scope),
                "{scope} is none of: {SCOPES}"
            );
            assert!(matches!(level, "read" | "write"), "{level} is neither read nor write");
            (scope, if level == "write" { Access::Write } else { Access::Read })
        };
        Self(text.split_whitespace().map(parse).collect())
    }

    pub fn grant(&self, scope: &str, access: Access) -> bool {
        (scope == "metadata" && access == Access::Read)
            || self.0.get(scope).is_some_and(|held| *held >= access)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum TokenKind {
    #[default]
    Anonymous,
    Personal,
    /// A workflow's own token or an App's.
    Installation,
    /// An App's signed JWT, with the id of its installation.
    App(Id),
}

/// Whom a token stands for and what it carries.
#[derive(Clone, Default)]
pub struct Caller {
    pub login: String,
    pub kind: TokenKind,
    pub permissions: Permissions,
    /// The repositories that an installation token covers.
    pub repos: Vec<Id>,
    pub expires_at: Option<Timestamp>,
}

/// An App and its one installation.
pub struct Installation {
    pub id: Id,
    pub app_id: Id,
    pub slug: String,
    pub public_key: DecodingKey,
    pub permissions: Permissions,
    pub repos: Vec<Id>,
    pub token_lifetime: Duration,
}

impl Caller {
    /// GitHub's refusal when the token itself lacks a permission.
    pub fn lacks(&self, scope: &str, access: Access) -> Refusal {
        let holder = match self.kind {
            TokenKind::Anonymous => return Refusal::new(401, "Requires authentication"),
            TokenKind::Personal => "personal access token",
            TokenKind::Installation | TokenKind::App(_) => "integration",
        };
        let level = if access == Access::Read { "read" } else { "write" };
        let refusal = Refusal::new(403, &format!("Resource not accessible by {holder}"));
        Refusal { accepted: Some(format!("{scope}={level}")), ..refusal }
    }

    /// Checks a permission that only a person's token can have.
    pub fn as_person(&self, scope: &str, access: Access) -> Outcome<&str> {
        let granted = self.kind == TokenKind::Personal && self.permissions.grant(scope, access);
        if granted { Ok(&self.login) } else { Err(self.lacks(scope, access)) }
    }
}

impl World {
    pub(super) fn add_well_known_accounts(&mut self) {
        for (id, login) in
            [(41_898_282, ACTIONS_BOT), (198_982_749, COPILOT), (175_728_472, COPILOT_REVIEWER)]
        {
            self.accounts.insert(id, Account { id, login: login.into(), kind: AccountKind::Bot });
        }
        self.sign_up(GHOST);
    }

    pub fn account(&self, login: &str) -> Option<&Account> {
        self.accounts.values().find(|account| account.login.eq_ignore_ascii_case(login))
    }

    /// Makes the account if it is new: a bot if the login ends in `[bot]`, else a person.
    pub fn sign_up(&mut self, login: &str) -> Id {
        if let Some(account) = self.account(login) {
            return account.id;
        }
        let id = self.next_id();
        let kind = if login.ends_with("[bot]") { AccountKind::Bot } else { AccountKind::User };
        self.accounts.insert(id, Account { id, login: login.into(), kind });
        id
    }

    pub fn issue_token(&mut self, caller: Caller) -> String {
        self.sign_up(&caller.login);
        let prefix = if caller.kind == TokenKind::Personal { "ghp" } else { "ghs" };
        let token = format!("{prefix}_StandInTokenOfNoValueAtAll{}", self.next_id());
        self.tokens.insert(token.clone(), caller);
        token
    }

    pub fn authenticate(&self, token: Option<&str>) -> Outcome<Caller> {
        let Some(token) = token else { return Ok(Caller::default()) };
        if token.starts_with("eyJ") {
            return self.authenticate_app(token).map_err(|message| Refusal::new(401, message));
        }
        let live = self
            .tokens
            .get(token)
            .filter(|caller| caller.expires_at.is_none_or(|end| self.now() < end));
        live.cloned().ok_or_else(|| Refusal::new(401, "Bad credentials"))
    }

    /// A JWT is judged by the real clock, which is the one its maker has.
    fn authenticate_app(&self, token: &str) -> Result<Caller, &'static str> {
        let mut rules = Validation::new(Algorithm::RS256);
        rules.leeway = 0;
        let signed = self.installations.values().find_map(|app| {
            let claims = jsonwebtoken::decode::<Value>(token, &app.public_key, &rules).ok()?.claims;
            let issuer = claims["iss"].to_string();
            (issuer.trim_matches('"').trim_start_matches("Iv1.") == app.app_id.to_string())
                .then_some((app, claims))
        });
        let (app, claims) = signed.ok_or("A JSON web token could not be decoded")?;
        let now = Timestamp::now().as_second();
        if claims["iat"].as_i64().is_none_or(|issued| issued > now) {
            return Err(
                "'Issued at' claim ('iat') must be an Integer representing a time in the past",
            );
        }
        if claims["exp"].as_i64().is_none_or(|end| end > now + 600) {
            return Err("'Expiration time' claim ('exp') is too far in the future");
        }
        Ok(Caller {
            login: format!("{}[bot]", app.slug),
            kind: TokenKind::App(app.id),
            ..Caller::default()
        })
    }

    pub fn role(&self, repo: Id, login: &str) -> Role {
        self.repos[repo].roles.get(&login.to_lowercase()).copied().unwrap_or(Role::None)
    }

    pub fn association(&self, repo: Id, login: &str) -> &'static str {
        match self.role(repo, login) {
            _ if self.repos[repo].owner == login => "OWNER",
            Role::None => "NONE",
            Role::Admin | Role::Maintain => "MEMBER",
            _ => "COLLABORATOR",
        }
    }

    /// Gives the repository back if the caller has this access to this part of it.
    pub fn allow(&self, caller: &Caller, repo: Id, scope: &str, access: Access) -> Outcome<Id> {
        let settings = &self.repos[repo].settings;
        let role = match caller.kind {
            TokenKind::App(_) => return Err(Refusal::new(401, "Bad credentials")),
            TokenKind::Personal => self.role(repo, &caller.login),
            _ if caller.repos.contains(&repo) => Role::Admin,
            _ => Role::None,
        };
        if settings.private && role == Role::None {
            return Err(Refusal::not_found());
        }
        let sensitive = scope.ends_with("_alerts")
            || matches!(scope, "security_events" | "administration" | "secrets");
        if !settings.private && access == Access::Read && !sensitive {
            return Ok(repo);
        }
        if !caller.permissions.grant(scope, access)
            || (caller.kind != TokenKind::Personal && role == Role::None)
        {
            return Err(caller.lacks(scope, access));
        }
        if settings.archived && access != Access::Read {
            return Err(Refusal::new(403, "Repository was archived so is read-only."));
        }
        let needed = match (scope, access) {
            ("administration", _) => Role::Admin,
            _ if sensitive => Role::Write,
            (_, Access::Read | Access::Post) => Role::None,
            ("issues" | "pull_requests" | "discussions", Access::Write) => Role::Triage,
            (_, Access::Write) => Role::Write,
        };
        if role >= needed {
            Ok(repo)
        } else {
            Err(Refusal::new(403, "Must have admin rights to Repository."))
        }
    }

    /// The same for an issue, pull request or discussion, each of which has its own permission.
    pub fn allow_issue(&self, caller: &Caller, issue: Id, access: Access) -> Outcome<Id> {
        let thread = &self.issues[issue];
        self.allow(caller, thread.repo, thread.kind.scope(), access).map(|_| issue)
    }

    /// Checks a change to something in a thread that `author` wrote.
    pub fn allow_edit(&self, caller: &Caller, issue: Id, author: &str) -> Outcome<Id> {
        self.allow_issue(
            caller,
            issue,
            if caller.login == author { Access::Post } else { Access::Write },
        )
    }
}
