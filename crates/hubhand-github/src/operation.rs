//! What every operation is: a struct of its input that is either a [`Read`] or a [`Write`].

use std::fmt;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::declare::plain;
use crate::{Client, Permission, Result, Targets};

/// What is known of an operation before it has input.
#[derive(Debug)]
pub struct Spec {
    /// The tool name, such as `getIssue`.
    pub name: &'static str,
    pub description: &'static str,
    pub class: Class,
    /// What the token needs, beside reading metadata.
    pub permissions: &'static [Permission],
}

impl Spec {
    /// Whether it changes anything.
    pub fn is_write(&self) -> bool {
        self.class != Class::Read
    }

    /// Whether it can remove or overwrite something.
    pub fn is_destructive(&self) -> bool {
        matches!(self.class, Class::Write(Effect::Replaces, _))
    }

    /// Whether running it twice does no more than running it once.
    pub fn is_idempotent(&self) -> bool {
        matches!(self.class, Class::Read | Class::Write(_, Recovery::Repeat))
    }
}

/// Whether an operation reads or writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Read,
    Write(Effect, Recovery),
}

/// What a write does to what is already there.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    /// It only adds.
    Adds,
    /// It can remove or overwrite something.
    Replaces,
}

/// What to do when a write ends in [`Error::OutcomeUnknown`](crate::Error::OutcomeUnknown).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Recovery {
    /// Send it again: twice does no more than once.
    Repeat,
    /// Call [`Write::find`], and send it again only if that finds nothing.
    Find,
    /// Report the outcome as unknown.
    Never,
}

/// What reads and writes have in common.
pub trait Operation: fmt::Debug + Send + Sync {
    /// Its name, class and permissions.
    fn spec(&self) -> &'static Spec;

    /// Its input, under the tool's parameter names.
    fn input(&self) -> Map<String, Value>;

    /// The repositories, branches and files that it touches.
    fn targets(&self) -> Targets;

    /// What it will do, for a person: a headline, and then every argument in full.
    fn describe(&self) -> String {
        describe(self.spec(), self.input())
    }
}

/// An operation that changes nothing.
#[async_trait]
pub trait Read: Operation {
    /// The whole result, which nothing has been cut from.
    type Output: Serialize + Send + 'static;

    /// Runs it, with retries.
    async fn read(&self, github: &Client) -> Result<Self::Output>;
}

/// An operation that changes something. Only the gate's executor sends one.
#[async_trait]
pub trait Write: Operation {
    /// The whole result, which nothing has been cut from.
    type Output: Serialize + Send + 'static;

    /// Sends it. It is sent again only after GitHub has surely refused it.
    async fn send(&self, github: &Client) -> Result<Self::Output>;

    /// What to do if the reply is lost.
    fn recovery(&self) -> Recovery {
        match self.spec().class {
            Class::Write(_, recovery) => recovery,
            Class::Read => Recovery::Repeat,
        }
    }

    /// Appends `marker` to the body, unless it is there. False means that this write carries none.
    fn mark(&mut self, _marker: &str) -> bool {
        false
    }

    /// Looks for this write among what our own identity wrote, by listing, since search lags.
    ///
    /// A write that carries no marker looks for its effect instead, which someone else may have had.
    /// So call this on such a write only after its reply was lost.
    async fn find(&self, _github: &Client, _marker: &str) -> Result<Option<Self::Output>> {
        Ok(None)
    }
}

fn describe(spec: &Spec, mut input: Map<String, Value>) -> String {
    let mut text =
        spec.description.split(". ").next().unwrap_or_default().trim_end_matches('.').to_owned();
    if let (Some(owner), Some(repo)) = (input.shift_remove("owner"), input.shift_remove("repo")) {
        text += &format!(" ({}/{}", plain(&owner), plain(&repo));
        let numbers = ["issueNumber", "pullNumber", "discussionNumber"];
        if let Some(number) = numbers.iter().find_map(|key| input.shift_remove(*key)) {
            text += &format!("#{number}");
        }
        text.push(')');
    }
    for (name, value) in &input {
        describe_value(name, value, "\n  ", &mut text);
    }
    text
}

fn describe_value(name: &str, value: &Value, indent: &str, text: &mut String) {
    let deeper = format!("{indent}  ");
    *text += &format!("{indent}{}:", visible(name).replace('\n', "\\n"));
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, field)| describe_value(name, field, &deeper, text));
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            for (index, item) in (1..).zip(items) {
                describe_value(&index.to_string(), item, &deeper, text);
            }
        }
        Value::String(lines) if lines.contains('\n') => {
            lines.lines().for_each(|line| *text += &format!("{deeper}| {}", visible(line)));
        }
        Value::Null => *text += " (cleared)",
        other => *text += &format!(" {}", visible(&plain(other))),
    }
}

/// Spells out the characters that could hide or rearrange text on a terminal.
fn visible(text: &str) -> String {
    hubhand_text::reveal(text).replace('\r', "\\r")
}
