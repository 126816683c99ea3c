//! Which writes need approval, and from whom.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use hubhand_github::{Operation, catalogue};
use serde_json::{Map, Value};

/// The writes that [`Rule::Auto`] covers when it is the rule for all: small, visible and easily taken back.
const ROUTINE: [&str; 14] = [
    "addLabels",
    "removeLabel",
    "addAssignees",
    "removeAssignees",
    "addIssueReaction",
    "addCommentReaction",
    "addIssueComment",
    "addPullRequestComment",
    "addDiscussionComment",
    "createGistComment",
    "replyToReviewComment",
    "resolveReviewThread",
    "requestReviewers",
    "markNotificationRead",
];

const NAMES: [(Rule, &str); 4] =
    [(Rule::Ask, "ask"), (Rule::Once, "once"), (Rule::Auto, "auto"), (Rule::Allow, "allow")];

/// What a write needs before it is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rule {
    /// A person's yes.
    #[default]
    Ask,
    /// A person's yes to the tool's first call.
    Once,
    /// The judge's yes, or else a person's.
    Auto,
    /// Nothing.
    Allow,
}

/// A rule that cannot be used, with the fix.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RulesError(String);

type ByInput = Arc<dyn Fn(&Map<String, Value>) -> Rule + Send + Sync>;

/// A rule for all writes, and the tools that differ. It parses from text such as `auto,addLabels=allow`.
#[derive(Clone, Default)]
pub struct Rules {
    all: Rule,
    fixed: BTreeMap<&'static str, Rule>,
    by_input: BTreeMap<&'static str, ByInput>,
}

impl Rules {
    /// Gives one tool a rule of its own.
    pub fn with(mut self, tool: &str, rule: Rule) -> Result<Self, RulesError> {
        self.fixed.insert(write_named(tool)?, rule);
        Ok(self)
    }

    /// Lets the arguments of each call to `tool` decide its rule.
    pub fn when(
        mut self,
        tool: &str,
        rule: impl Fn(&Map<String, Value>) -> Rule + Send + Sync + 'static,
    ) -> Result<Self, RulesError> {
        self.by_input.insert(write_named(tool)?, Arc::new(rule));
        Ok(self)
    }

    /// Whether `rule` is the one for all writes, or the fixed one of some tool.
    pub fn uses(&self, rule: Rule) -> bool {
        self.all == rule || self.fixed.values().any(|own| *own == rule)
    }

    pub(super) fn rule_for(&self, write: &dyn Operation) -> Rule {
        let tool = write.spec().name;
        let by_input = self.by_input.get(tool).map(|rule| rule(&write.input()));
        let general =
            if self.all == Rule::Auto && !ROUTINE.contains(&tool) { Rule::Ask } else { self.all };
        by_input.or(self.fixed.get(tool).copied()).unwrap_or(general)
    }
}

fn write_named(tool: &str) -> Result<&'static str, RulesError> {
    match catalogue::find(tool).map_err(|error| RulesError(error.to_string()))?.spec {
        spec if spec.is_write() => Ok(spec.name),
        _ => Err(RulesError(format!("{tool} only reads, and reads never wait. Remove its rule."))),
    }
}

impl From<Rule> for Rules {
    fn from(all: Rule) -> Self {
        Self { all, ..Self::default() }
    }
}

impl FromStr for Rules {
    type Err = RulesError;

    fn from_str(text: &str) -> Result<Self, RulesError> {
        let mut parts = text.split(',').map(str::trim).filter(|part| !part.is_empty());
        parts.try_fold(Self::default(), |rules, part| match part.split_once('=') {
            Some((tool, rule)) => rules.with(tool.trim(), rule.trim().parse()?),
            None => Ok(Self { all: part.parse()?, ..rules }),
        })
    }
}

impl FromStr for Rule {
    type Err = RulesError;

    fn from_str(text: &str) -> Result<Self, RulesError> {
        let found = NAMES.iter().find(|(_, name)| name.eq_ignore_ascii_case(text));
        found.map(|(rule, _)| *rule).ok_or_else(|| {
            RulesError(format!("`{text}` is not an approval rule. Use ask, once, auto or allow, alone or as in addLabels=allow."))
        })
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        NAMES.iter().filter(|(rule, _)| rule == self).try_for_each(|(_, name)| out.write_str(name))
    }
}
