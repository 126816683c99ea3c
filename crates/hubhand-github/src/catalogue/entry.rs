//! One tool: its definition for a model, and the reading of a model's input.

use std::fmt;

use serde_json::{Map, Value, json};

use super::call::{AnyRead, AnyWrite, Call};
use crate::declare::{Args, Input, Schema, object, plain};
use crate::{Error, Read, Repo, Result, Spec, Write};

/// Defaults for the parameters of the same names. An explicit argument wins, so it confines nothing.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Context {
    pub owner: Option<String>,
    pub repo: Option<String>,
    pub pull_number: Option<u64>,
    pub issue_number: Option<u64>,
    pub r#ref: Option<String>,
}

impl Context {
    /// Supplies `owner` and `repo`.
    pub fn of(repo: &Repo) -> Self {
        Self { owner: Some(repo.owner().into()), repo: Some(repo.name().into()), ..Self::default() }
    }

    /// The sentence that tells a model these defaults, once, in place of every schema doing so.
    pub fn prompt(&self) -> Option<String> {
        let values = self.values();
        let pairs: Vec<_> =
            values.iter().map(|(name, value)| format!("{name}={}", plain(value))).collect();
        (!pairs.is_empty()).then(|| format!("GitHub tools default to {}.", pairs.join(", ")))
    }

    fn values(&self) -> Map<String, Value> {
        object!(self => owner, repo;
            "pullNumber": self.pull_number, "issueNumber": self.issue_number, "ref": self.r#ref)
    }
}

/// A tool in the catalogue.
pub struct Entry {
    /// Its name, description, class and permissions.
    pub spec: &'static Spec,
    /// The result's fields that a model sees.
    pub(super) shown: &'static str,
    declare: fn(&mut Schema),
    build: fn(&mut Args) -> Result<Call, String>,
}

impl Entry {
    pub(crate) const fn read<R: Read + Input + 'static>(
        spec: &'static Spec,
        shown: &'static str,
    ) -> Self {
        let build = |args: &mut Args| Ok(Call::Read(AnyRead::new(R::take(args)?)));
        Self { spec, shown, declare: R::declare, build }
    }

    pub(crate) const fn write<W: Write + Input + Clone + 'static>(
        spec: &'static Spec,
        shown: &'static str,
    ) -> Self {
        let build = |args: &mut Args| Ok(Call::Write(AnyWrite::new(W::take(args)?)));
        Self { spec, shown, declare: W::declare, build }
    }

    /// The JSON Schema of its input. What `context` supplies is no longer required.
    pub fn input_schema(&self, context: &Context) -> Value {
        let mut schema = Schema::of(self.declare);
        let supplied = context.values();
        schema.required.retain(|name| !supplied.contains_key(name));
        schema.into_json()
    }

    /// `{name, description, input_schema}`, as a model gets it.
    pub fn definition(&self, context: &Context) -> Value {
        let Spec { name, description, .. } = self.spec;
        json!({ "name": name, "description": description, "input_schema": self.input_schema(context) })
    }

    /// Checks `input` and fills in defaults. Nothing is sent.
    pub fn parse(&self, input: Value, context: &Context) -> Result<Call> {
        let schema = Schema::of(self.declare);
        let call = Args::checked(input, &schema).and_then(|mut args| {
            args.0.retain(|name, value| !value.is_null() || !context.values().contains_key(name));
            let names_owner = args.0.get("repo").is_some_and(|repo| plain(repo).contains('/'));
            for (name, value) in context.values() {
                if !(names_owner && name == "owner") {
                    args.0.entry(name).or_insert(value);
                }
            }
            (self.build)(&mut args)
        });
        call.map_err(|problem| {
            let stop = if problem.ends_with(['.', '?']) { "" } else { "." };
            Error::input(format!("Wrong input for {}: {problem}{stop}", self.spec.name))
        })
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.spec.name)
    }
}
