//! Token permissions: what an operation needs and what an App's token is limited to.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A part of GitHub that a token can be given access to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    Metadata,
    Contents,
    #[serde(alias = "pull-requests")]
    PullRequests,
    Issues,
    Discussions,
    Actions,
    Checks,
    Statuses,
    Workflows,
    Administration,
    #[serde(alias = "security-events")]
    SecurityEvents,
    #[serde(alias = "vulnerability-alerts")]
    VulnerabilityAlerts,
    #[serde(alias = "secret-scanning-alerts")]
    SecretScanningAlerts,
    Secrets,
    Members,
    Gists,
    Notifications,
}

impl Scope {
    /// Whether only a user's own token can hold it.
    pub fn is_personal(self) -> bool {
        matches!(self, Self::Gists | Self::Notifications)
    }
}

/// The name in a workflow's `permissions:` block.
impl fmt::Display for Scope {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&serialized(self).replace('_', "-"))
    }
}

/// How much a token may do in a scope.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Read,
    Write,
}

impl fmt::Display for Access {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&serialized(self))
    }
}

fn serialized(variant: &impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

/// One line of a `permissions:` block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Permission {
    pub scope: Scope,
    pub access: Access,
}

impl fmt::Display for Permission {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.scope, self.access)
    }
}

/// A set of permissions that keeps the highest access for each scope.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Permissions(BTreeMap<Scope, Access>);

impl Permissions {
    /// Adds `access` to `scope`, unless it has more already.
    pub fn grant(&mut self, scope: Scope, access: Access) {
        let held = self.0.entry(scope).or_insert(access);
        *held = access.max(*held);
    }

    /// Each scope once, in a fixed order.
    pub fn iter(&self) -> impl Iterator<Item = Permission> + '_ {
        self.0.iter().map(|(&scope, &access)| Permission { scope, access })
    }
}

impl Extend<Permission> for Permissions {
    fn extend<I: IntoIterator<Item = Permission>>(&mut self, permissions: I) {
        for Permission { scope, access } in permissions {
            self.grant(scope, access);
        }
    }
}

impl FromIterator<Permission> for Permissions {
    fn from_iter<I: IntoIterator<Item = Permission>>(permissions: I) -> Self {
        let mut set = Self::default();
        set.extend(permissions);
        set
    }
}

impl fmt::Display for Permissions {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.iter().map(|permission| permission.to_string()).collect();
        out.write_str(&lines.join(", "))
    }
}
