//! The kinds of output. Each is a struct of its options, a struct of its fields, and one function.

mod add_comment;
mod add_labels;
mod add_reviewer;
mod assign_milestone;
mod assign_to_agent;
mod assign_to_user;
mod close_discussion;
mod close_issue;
mod close_pull_request;
pub(crate) mod comment_memory;
pub(crate) mod create_code_scanning_alert;
mod create_discussion;
mod create_issue;
mod create_pull_request;
mod create_pull_request_review_comment;
mod dismiss_pull_request_review;
mod dispatch_workflow;
mod hide_comment;
mod link_sub_issue;
mod push_to_pull_request_branch;
mod remove_labels;
mod reply_to_pull_request_review_comment;
mod reports;
mod resolve_pull_request_review_thread;
mod set_issue_type;
pub(crate) mod shared;
mod submit_pull_request_review;
mod update_issue;
mod update_pull_request;
mod update_release;
mod upload_asset;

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
    Declaration::of::<create_issue::CreateIssue>(),
    Declaration::of::<update_issue::UpdateIssue>(),
    Declaration::of::<close_issue::CloseIssue>(),
    Declaration::of::<link_sub_issue::LinkSubIssue>(),
    Declaration::of::<set_issue_type::SetIssueType>(),
    Declaration::of::<add_comment::AddComment>(),
    Declaration::of::<hide_comment::HideComment>(),
    Declaration::of::<comment_memory::CommentMemory>(),
    Declaration::of::<add_labels::AddLabels>(),
    Declaration::of::<remove_labels::RemoveLabels>(),
    Declaration::of::<assign_to_user::AssignToUser>(),
    Declaration::of::<assign_to_agent::AssignToAgent>(),
    Declaration::of::<assign_milestone::AssignMilestone>(),
    Declaration::of::<create_discussion::CreateDiscussion>(),
    Declaration::of::<close_discussion::CloseDiscussion>(),
    Declaration::of::<create_pull_request::CreatePullRequest>(),
    Declaration::of::<push_to_pull_request_branch::PushToPullRequestBranch>(),
    Declaration::of::<update_pull_request::UpdatePullRequest>(),
    Declaration::of::<close_pull_request::ClosePullRequest>(),
    Declaration::of::<add_reviewer::AddReviewer>(),
    Declaration::of::<create_pull_request_review_comment::CreatePullRequestReviewComment>(),
    Declaration::of::<submit_pull_request_review::SubmitPullRequestReview>(),
    Declaration::of::<dismiss_pull_request_review::DismissPullRequestReview>(),
    Declaration::of::<reply_to_pull_request_review_comment::ReplyToPullRequestReviewComment>(),
    Declaration::of::<resolve_pull_request_review_thread::ResolvePullRequestReviewThread>(),
    Declaration::of::<dispatch_workflow::DispatchWorkflow>(),
    Declaration::of::<update_release::UpdateRelease>(),
    Declaration::of::<upload_asset::UploadAsset>(),
    Declaration::of::<create_code_scanning_alert::CreateCodeScanningAlert>(),
    Declaration::of::<reports::Noop>(),
    Declaration::of::<reports::MissingTool>(),
    Declaration::of::<reports::MissingData>(),
    Declaration::of::<reports::ReportIncomplete>(),
];

/// The one kind that a workflow file declares under `tools:`.
pub(crate) static COMMENT_MEMORY: Declaration = Declaration::of::<comment_memory::CommentMemory>();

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
    /// Whether `target` is `"*"` unless the policy says otherwise.
    pub any_target: bool,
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
        Self {
            name,
            about,
            max,
            ceiling: None,
            always_on: false,
            any_target: false,
            carries: Carries::Nothing,
        }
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
    pub options: fn() -> Vec<Entry>,
    pub fields: fn() -> Vec<Entry>,
    rules: fn(&Values) -> Result<Box<dyn Rules>, String>,
    settle: fn(&Value) -> Result<Value, String>,
}

impl Declaration {
    const fn of<K: Kind>() -> Self {
        Self {
            info: K::INFO,
            options: || with_common(K::entries(), &K::INFO),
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

fn with_common(own: Vec<Entry>, info: &Info) -> Vec<Entry> {
    let with_default = |entry: Entry| match entry.name {
        "max" => Entry { default: Some(info.max.into()), ..entry },
        "target" if info.any_target => Entry { default: Some("*".into()), ..entry },
        _ => entry,
    };
    Common::entries().into_iter().chain(own).map(with_default).collect()
}

/// The kind that `name` stands for, in any spelling.
pub(crate) fn named(name: &str) -> Option<&'static Declaration> {
    let entries: Vec<Entry> = ALL.iter().map(Declaration::entry).collect();
    let name = find(&entries, name)?.name;
    ALL.iter().find(|kind| kind.info.name == name)
}
