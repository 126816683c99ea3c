//! Repositories, and the people in them.

use jiff::Timestamp;

use crate::declare::{object, reads, records, route, writes};
use crate::targets::Unnamed;
use crate::{Login, Page, Paging, Repo};

records! {
    /// A repository.
    pub struct Repository {
        node_id: String,
        name: String,
        full_name: Repo,
        description: Option<String>,
        url: String = "html_url",
        clone_url: String,
        ssh_url: String,
        default_branch: String,
        stars: Option<u64> = "stargazers_count",
        forks: Option<u64> = "forks_count",
        open_issues: Option<u64> = "open_issues_count",
        language: Option<String>,
        topics: Vec<String>,
        private: bool,
        archived: bool,
        parent: Option<Parent>,
        created_at: Option<Timestamp>,
        updated_at: Option<Timestamp>,
    }

    /// The repository that a fork was made from.
    pub struct Parent { full_name: Repo, url: String = "html_url" }

    /// What a user may do in a repository.
    pub struct Role {
        username: Option<Login> = "user",
        /// `admin`, `write`, `read` or `none`.
        permission: String,
        /// Also tells `maintain`, `triage` and custom roles.
        role_name: String,
    }

    /// A user, bot or organization.
    pub struct Account {
        id: u64,
        node_id: String,
        login: Login = "",
        /// `User`, `Bot` or `Organization`.
        kind: String = "type",
    }
}

reads! {
    /// Get a repository's details.
    GetRepository(repo: Repo) -> Repository {
        needs: [],
        tool: "name fullName description url defaultBranch stars forks openIssues language private \
               createdAt updatedAt",
        read: |op, github| github.get(route![op.repo]).fetch().await,
    }

    /// Get a user's role in a repository.
    GetCollaboratorPermission(repo: Repo, username: String) -> Role {
        needs: [],
        tool: "",
        read: |op, github| {
            github.get(route![op.repo, "collaborators", op.username, "permission"]).fetch().await
        },
    }

    /// List a repository's collaborators.
    ListCollaborators(repo: Repo) -> Page<Account> {
        optional { paging: Paging = Paging::FIRST }
        needs: [],
        read: |op, github| github.get(route![op.repo, "collaborators"]).list(op.paging).await,
    }

    /// List a team's members.
    ListTeamMembers(org: String, team: String) -> Page<Account> {
        optional { paging: Paging = Paging::FIRST }
        needs: [Members: Read],
        read: |op, github| {
            github.get(route!["orgs", op.org, "teams", op.team, "members"]).list(op.paging).await
        },
    }

    /// Get an account and its type.
    GetUser(username: String) -> Account {
        needs: [],
        read: |op, github| github.get(route!["users", op.username]).fetch().await,
    }
}

writes! {
    /// Fork a repository.
    ForkRepository(repo: Repo) -> Repository {
        optional {
            /// Else your account.
            organization: Option<String>,
            name: Option<String>,
        }
        needs: [Administration: Write, Contents: Read],
        tool: "name fullName url cloneUrl sshUrl defaultBranch private parent",
        targets: |op, targets| {
            let name = op.name.as_deref().unwrap_or(op.repo.name());
            match &op.organization {
                Some(organization) => targets.repository(organization, name),
                None => targets.and(Unnamed::OwnRepository(name.into())),
            }
        },
        effect: Adds,
        send: |op, github| {
            let owner = op.organization.as_deref().unwrap_or(op.repo.owner());
            Repo::new(owner, op.name.as_deref().unwrap_or(op.repo.name()))?;
            let fork = github.post(route![op.repo, "forks"]);
            fork.body(object!(op => organization, name)).fetch().await
        },
        recovery: Repeat,
    }

    /// Create a repository.
    CreateRepository(name: String) -> Repository {
        optional {
            description: Option<String>,
            is_private: bool,
            /// Add a README.
            auto_init: bool,
            gitignore_template: Option<String>,
            license_template: Option<String>,
            /// Else your account.
            org: Option<String>,
        }
        needs: [Administration: Write],
        tool: "name fullName description url cloneUrl sshUrl defaultBranch private createdAt",
        targets: |op, targets| match &op.org {
            Some(org) => targets.repository(org, &op.name),
            None => targets.and(Unnamed::OwnRepository(op.name.clone())),
        },
        effect: Adds,
        send: |op, github| {
            let route = match &op.org {
                Some(org) => Repo::new(org, &op.name).map(|_| route!["orgs", *org, "repos"])?,
                None => route!["user/repos"],
            };
            let body = object!(op => name, description, auto_init, gitignore_template,
                license_template; "private": op.is_private);
            github.post(route).body(body).fetch().await
        },
        recovery: Never,
    }
}
