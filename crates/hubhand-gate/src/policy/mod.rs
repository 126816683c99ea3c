//! The `safe-outputs:` block: which kinds of output a run may produce, and within what limits.

mod expressions;
mod file;
pub(crate) mod global;
mod reading;

pub use file::PolicyFile;
pub use global::JobSettings;

use std::collections::BTreeMap;
use std::time::Duration;

use hubhand_github::{Access, Permissions, Scope};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::declare::{Declared, Expiry, Leaf, Values, hyphenated};
use crate::kinds::{self, Declaration};
pub(crate) use expressions::{Credential, literals};
use global::Global;

/// A policy that cannot be used, with the cause and the fix.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(pub(crate) String);

/// A checked policy. It deserialises from the value of `safe-outputs:`, and serialises to the same shape with
/// every default filled in.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// Global options and kinds by hyphenated name. A kind that is off is absent or `false`.
    values: Values,
}

impl Default for Policy {
    /// Allows nothing, not even the kinds that a policy file always has.
    fn default() -> Self {
        let mut values = reading::defaults(&Global::entries());
        let always_on = kinds::ALL.iter().filter(|kind| kind.info.always_on);
        values.extend(always_on.map(|kind| (hyphenated(kind.info.name), false.into())));
        Self { values }
    }
}

impl Policy {
    /// Enables a kind or sets a global option, as the same key and value would in a policy file.
    pub fn with(mut self, key: &str, value: Value) -> Result<Self, PolicyError> {
        let given = Value::Object([(key.to_owned(), value)].into_iter().collect());
        self.values.extend(reading::policy(given).map_err(|error| PolicyError(error.to_string()))?);
        Ok(self)
    }

    /// The settled options of each enabled kind, by hyphenated kind.
    pub fn kinds(&self) -> BTreeMap<String, &Values> {
        self.enabled().map(|(kind, options)| (hyphenated(kind.info.name), options)).collect()
    }

    pub(crate) fn enabled(&self) -> impl Iterator<Item = (&'static Declaration, &Values)> {
        kinds::ALL.iter().filter_map(|kind| {
            Some((kind, self.values.get(&hyphenated(kind.info.name))?.as_object()?))
        })
    }

    pub(crate) fn global(&self) -> Result<Global, PolicyError> {
        Global::read("", &literals(&Global::entries(), &self.values)).map_err(PolicyError)
    }

    /// The permissions that applying needs.
    pub fn permissions(&self) -> Result<Permissions, PolicyError> {
        let global = self.global()?;
        let mut permissions = Permissions::default();
        permissions.grant(Scope::Contents, Access::Read);
        for (kind, options) in self.enabled() {
            let (common, rules) =
                kind.build(&literals(&(kind.options)(), options)).map_err(PolicyError)?;
            let access = if global.staged || common.staged { Access::Read } else { Access::Write };
            rules.scopes().into_iter().for_each(|scope| permissions.grant(scope, access));
        }
        if global.report_failure_as_issue && !global.staged {
            permissions.grant(Scope::Issues, Access::Write);
        }
        Ok(permissions)
    }

    /// The shortest `expires` of any kind, which says how often `hubhand expire` must run.
    pub fn shortest_expiry(&self) -> Option<Duration> {
        // An expression could turn out to be the least that is allowed.
        let span =
            |value| Expiry::parse(value).map_or(Some(Duration::from_hours(2)), |expiry| expiry.0);
        self.enabled().filter_map(|(_, options)| span(options.get("expires")?)).min()
    }

    /// The settings of the job that applies the outputs, for whoever writes that job.
    pub fn job_settings(&self) -> Result<JobSettings, PolicyError> {
        Ok(self.global()?.job)
    }

    /// What the policy's author should know about how it is carried out.
    pub fn notices(&self) -> Vec<&'static str> {
        const THREAT_DETECTION: &str = "`threat-detection` starts no second model run, and its settings have no \
            effect. The gate's own checks take its place: they always run, and they block.";
        self.values
            .contains_key("threat-detection")
            .then_some(THREAT_DETECTION)
            .into_iter()
            .collect()
    }

    /// The `${{ }}` expressions in the policy, by the environment variable that must carry each one's value.
    /// Those that name credentials are listed apart, since only the applying job may see them.
    pub fn expressions(&self) -> Expressions {
        let mut found = Expressions::default();
        expressions::collect(&reading::entries(), &self.values, &mut found);
        found
    }

    /// Replaces each expression, credentials apart, with its variable's value.
    pub fn resolve(&self, environment: &BTreeMap<String, String>) -> Result<Self, PolicyError> {
        let resolved = expressions::resolve(&reading::entries(), &self.values, environment)
            .map_err(PolicyError)?;
        Self::deserialize(Value::Object(resolved)).map_err(|error| PolicyError(error.to_string()))
    }
}

/// Expressions such as `${{ vars.TARGET }}`, by environment variable.
#[derive(Debug, Default, PartialEq)]
pub struct Expressions {
    /// Needed both for recording and for applying.
    pub settings: BTreeMap<String, String>,
    /// Needed only for applying.
    pub credentials: BTreeMap<String, String>,
}

impl<'de> Deserialize<'de> for Policy {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut values = reading::defaults(&Global::entries());
        let always_on = kinds::ALL.iter().filter(|kind| kind.info.always_on);
        values.extend(
            always_on.map(|kind| {
                (hyphenated(kind.info.name), reading::defaults(&(kind.options)()).into())
            }),
        );
        // Only a policy that names `noop` wants to hear of each idle run.
        values["noop"]["report-as-issue"] = false.into();
        values.extend(reading::policy(deserializer)?);
        Ok(Self { values })
    }
}

impl Serialize for Policy {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.values.serialize(serializer)
    }
}
