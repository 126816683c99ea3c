//! The kinds of output. Each is a struct of its options, a struct of its fields, and one function.

mod create_pull_request;
mod push_to_pull_request_branch;
pub(crate) mod shared;

use async_trait::async_trait;
use hubhand_github::Scope;
use hubhand_text::Sanitizer;
use serde_json::Value;

use crate::Gate;
use crate::context::{Context, Stop};
use crate::declare::{Count, Declared, Entry, Leaf, Role, Values, declare, find, settle};
use crate::policy::global::Credentials;
use crate::tool::Schema;

pub(crate) static ALL: &[Declaration] = &[
    Declaration::of::<create_pull_request::CreatePullRequest>(),
    Declaration::of::<push_to_pull_request_branch::PushToPullRequestBranch>(),
];

/// What is known of a kind before it has options.
pub(crate) struct Info {
    /// Its tool's name.
    pub name: &'static str,
    /// Its tool's description.
    pub about: &'static str,
    /// The default of `max`.
    pub max: i64,
    /// The most that `max` may be.
    pub ceiling: Option<usize>,
    /// Whether a policy file has it without naming it.
    pub always_on: bool,
    pub carries: Carries,
}

/// What comes with an item besides its fields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Carries {
    Nothing,
    Commits,
    File,
}

impl Info {
    const fn new(name: &'static str, max: i64, about: &'static str) -> Self {
        Self { name, about, max, ceiling: None, always_on: false, carries: Carries::Nothing }
    }
}

/// A kind of output, implemented by the struct of its options.
#[async_trait]
pub(crate) trait Kind: Declared + Send + Sync + 'static {
    const INFO: Info;
    type Item: Declared + Send;

    /// What the token must be able to write.
    fn scopes(&self) -> Vec<Scope>;

    /// Checks the options against each other. The error completes a sentence that starts with the kind's name.
    fn validate(&self) -> Result<(), String> {
        Ok(())
    }

    /// Hides and narrows the tool's fields to what the options allow.
    fn fit(&self, _gate: &Gate, _schema: &mut Schema) {}

    /// Adjusts how the item's text is cleaned.
    fn tune(&self, _gate: &Gate, _sanitizer: &mut Sanitizer) {}

    /// Checks, then reads, then writes. The item's text is already clean.
    async fn apply(&self, item: Self::Item, cx: &mut Context<'_>) -> Result<(), Stop>;
}

/// A [`Kind`] of any type.
#[async_trait]
pub(crate) trait Rules: Send + Sync {
    fn scopes(&self) -> Vec<Scope>;
    fn fit(&self, gate: &Gate, schema: &mut Schema);
    fn tune(&self, gate: &Gate, sanitizer: &mut Sanitizer);
    async fn apply(&self, fields: &Values, cx: &mut Context<'_>) -> Result<(), Stop>;
}

#[async_trait]
impl<K: Kind> Rules for K {
    fn scopes(&self) -> Vec<Scope> {
        Kind::scopes(self)
    }

    fn fit(&self, gate: &Gate, schema: &mut Schema) {
        Kind::fit(self, gate, schema);
    }

    fn tune(&self, gate: &Gate, sanitizer: &mut Sanitizer) {
        Kind::tune(self, gate, sanitizer);
    }

    async fn apply(&self, fields: &Values, cx: &mut Context<'_>) -> Result<(), Stop> {
        let item = K::Item::read("", fields)
            .map_err(|problem| Stop::Refused(format!("once cleaned, {problem}")))?;
        Kind::apply(self, item, cx).await
    }
}

declare! {
    /// The options that every kind has.
    pub(crate) struct Common {
        /// How many items one run may produce. `-1` lifts the limit.
        max: Option<Count<-1>>,
        /// How many it must produce, or the run fails.
        pub min: Option<Count<0>>,
        /// Preview this kind and write nothing.
        pub staged: bool = false,
        pub credentials: Credentials,
    }
}

impl Common {
    pub fn limit(&self) -> usize {
        self.max.map_or(1, Count::get)
    }
}

/// A kind's line in the table of all kinds.
pub(crate) struct Declaration {
    pub info: Info,
    /// Its own options, without the common ones.
    pub own_options: fn() -> Vec<Entry>,
    /// All of its options.
    pub options: fn() -> Vec<Entry>,
    pub fields: fn() -> Vec<Entry>,
    rules: fn(&Values) -> Result<Box<dyn Rules>, String>,
    settle: fn(&Value) -> Result<Value, String>,
}

impl Declaration {
    const fn of<K: Kind>() -> Self {
        Self {
            info: K::INFO,
            own_options: K::entries,
            options: || with_common(K::entries(), K::INFO.max),
            fields: K::Item::entries,
            rules: |options| {
                let kind = K::read("", options)?;
                kind.validate().map(|()| Box::new(kind) as _)
            },
            settle: |value| Self::of::<K>().check(value),
        }
    }

    pub fn build(&self, options: &Values) -> Result<(Common, Box<dyn Rules>), String> {
        let common = Common::read("", options)?;
        match self.info.ceiling {
            Some(ceiling) if common.limit() > ceiling => {
                Err(format!("takes a `max` of at most {ceiling}"))
            }
            _ => Ok((common, (self.rules)(options)?)),
        }
    }

    /// Checks the kind's value in a policy: a mapping of options, or a switch.
    fn check(&self, value: &Value) -> Result<Value, String> {
        let Value::Object(given) = value else {
            return Ok(if bool::parse(value)? { Values::new().into() } else { false.into() });
        };
        let options = settle(&(self.options)(), given)
            .map_err(|problem| format!("is not valid: {problem}"))?;
        self.build(&options).map(|_| options.into())
    }

    /// The kind as a key under `safe-outputs:`.
    pub fn entry(&self) -> Entry {
        Entry {
            name: self.info.name,
            doc: self.info.about,
            default: None,
            required: false,
            role: Role::Plain,
            label: Values::label,
            schema: Values::schema,
            settle: self.settle,
            nested: Some(self.options),
        }
    }
}

fn with_common(own: Vec<Entry>, max: i64) -> Vec<Entry> {
    let with_max = |entry: Entry| {
        if entry.name == "max" { Entry { default: Some(max.into()), ..entry } } else { entry }
    };
    Common::entries().into_iter().map(with_max).chain(own).collect()
}

/// The kind that `name` stands for, in any spelling.
pub(crate) fn named(name: &str) -> Option<&'static Declaration> {
    let entries: Vec<Entry> = ALL.iter().map(Declaration::entry).collect();
    let name = find(&entries, name)?.name;
    ALL.iter().find(|kind| kind.info.name == name)
}

pub(crate) static COMMENT_MEMORY: &Declaration = &ALL[0];
pub(crate) enum Part {}
pub(crate) async fn send_parts(
    _: &Gate,
    _: &crate::context::Progress,
    _: Vec<(usize, &crate::gate::Checked<'_>, crate::Executor, Part)>,
    _: &mut [crate::Receipt],
) {
}
