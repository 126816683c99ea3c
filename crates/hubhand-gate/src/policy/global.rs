//! The options that stand directly under `safe-outputs:`.

use std::ops::Deref;

use hubhand_github::{Permissions, Repo};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::Credential;
use crate::declare::{Count, Declared, Entry, Leaf, Names, Values, choice, declare, settle};
use crate::structured::Shape;

declare! {
    pub(crate) struct Global {
        /// Preview everything and write nothing.
        pub staged: bool = false,
        /// End bodies with a line that names the workflow and links its run.
        pub footer: bool = true,
        /// Fixed text at the end of every body, with or without the footer.
        pub body_footer: Option<String>,
        /// Templates for footers, headers and status comments.
        pub messages: Block<Messages> = Values::new(),
        /// Post the status comment, with links to what the run made.
        pub activation_comments: bool = true,
        /// Who may be notified by a mention. `false` is nobody and `true` is anybody.
        pub mentions: Switch<Mentions> = Values::new(),
        /// Repositories whose `#N` references stay live; `repo` is this one. All, when left out.
        pub allowed_github_references: Option<Names>,
        /// How many closing phrases such as `fixes #1` stay live in one text.
        pub max_bot_mentions: Count<0> = 10,
        /// Hosts that links and images may point to, besides GitHub's.
        pub allowed_domains: Vec<String>,
        /// `allowed-only` removes other hosts' addresses from code too.
        pub urls: Urls = "allowed-or-code-region",
        /// Let items with a body carry a `data` object: `true`, or a JSON Schema for it.
        pub data: Option<Shape>,
        /// The largest change, in KB.
        pub max_patch_size: Count<1, 10_240> = 4096,
        /// The most files in one change.
        pub max_patch_files: u64 = 100,
        /// Accepted with a notice: the gate's own checks always run, and they block.
        _threat_detection: Option<Value>,
        /// Open or update an issue when a run fails.
        pub report_failure_as_issue: bool = true,
        /// Where that issue goes.
        pub failure_issue_repo: Option<Repo>,
        /// Make failure issues sub-issues of one parent.
        pub group_reports: bool = false,
        /// Only `false`: hubhand never reports on a workflow's other jobs.
        _report_failed_jobs: Option<Off>,
        pub credentials: Credentials,
        pub job: JobSettings,
    }
}

declare! {
    /// What a policy says about the job that applies its outputs. Values are as written, expressions included.
    #[derive(Clone, Debug)]
    pub struct JobSettings {
        /// The applying job's runner.
        pub runs_on: Option<Value>,
        /// The applying job's time limit.
        pub timeout_minutes: Option<Value>,
        /// The applying job's environment variables.
        pub env: Option<Value>,
        /// Steps that run before applying.
        pub steps: Option<Value>,
        /// Jobs that must end before applying.
        pub needs: Option<Value>,
        /// The applying job's deployment environment.
        pub environment: Option<Value>,
        /// The applying job's concurrency group.
        pub concurrency_group: Option<Value>,
        /// The applying job's `id-token` permission.
        pub id_token: Option<Value>,
    }
}

declare! {
    pub(crate) struct Credentials {
        /// The token to write with.
        pub github_token: Option<Credential>,
        /// A GitHub App to write as. It wins over `github-token`.
        pub github_app: Option<Block<App>>,
    }
}

declare! {
    pub(crate) struct App {
        /// The App's client id or App id.
        pub client_id: Option<String>,
        /// The App's private key.
        pub private_key: Credential,
        /// The account that it is installed on.
        pub owner: Option<String>,
        /// The repositories that its token reaches. With no `owner` either, the one being written to.
        pub repositories: Vec<String>,
        /// Permissions of its token, besides those that the kinds need.
        pub permissions: Option<Permissions>,
        /// Use the next token in line when the id or key is empty.
        pub ignore_if_missing: bool = false,
    }
}

declare! {
    pub(crate) struct Mentions {
        /// Allow the repository's collaborators.
        pub allowed_collaborators: bool = true,
        /// Allow the people in the triggering event.
        pub allow_context: bool = true,
        /// Further logins, or `org/team` names.
        pub allowed: Vec<String>,
        /// Teams whose members are allowed, as `org/team` or `team`. The Actions token cannot list them.
        pub allowed_teams: Vec<String>,
        /// The most names that one text may notify.
        pub max: Count<0> = 50,
    }
}

declare! {
    pub(crate) struct Messages {
        /// Replaces the footer.
        pub footer: Option<String>,
        /// Follows the footer when the workflow has a `source`.
        pub footer_install: Option<String>,
        /// Opens every body, before `body-header`.
        pub disclosure_header: Option<String>,
        /// Opens every body.
        pub body_header: Option<String>,
        /// The status comment at the start.
        pub run_started: Option<String>,
        /// The status comment after a success.
        pub run_success: Option<String>,
        /// The status comment after a failure.
        pub run_failure: Option<String>,
        /// The status comment when an output was refused for holding a secret.
        pub detection_failure: Option<String>,
        /// The status comment's line for a new issue.
        pub issue_created: Option<String>,
        /// The status comment's line for a new pull request.
        pub pull_request_created: Option<String>,
        /// The status comment's line for a push.
        pub commit_pushed: Option<String>,
        /// Post the final status as a new comment, and leave the first one as it is.
        pub append_only_comments: bool = false,
        /// The heading of a staged preview.
        pub staged_title: Option<String>,
        /// The line under that heading.
        pub staged_description: Option<String>,
        /// Ends the issue that reports a failed run.
        pub agent_failure_issue: Option<String>,
        /// Ends the comment that reports a further failure.
        pub agent_failure_comment: Option<String>,
    }
}

choice!(
    pub(crate) enum Urls {
        AllowedOnly = "allowed-only",
        AllowedOrCodeRegion = "allowed-or-code-region",
    }
);

/// A feature that hubhand lacks, which a policy may therefore turn off.
#[derive(Serialize)]
struct Off(bool);

impl Leaf for Off {
    fn parse(value: &Value) -> Result<Self, String> {
        if bool::parse(value)? {
            Err("is not supported; set it to false or remove it".into())
        } else {
            Ok(Self(false))
        }
    }

    fn label() -> String {
        "`false`".into()
    }
}

impl Leaf for Permissions {
    fn parse(value: &Value) -> Result<Self, String> {
        Self::deserialize(value).map_err(|error| format!("is not valid: {error}"))
    }

    fn label() -> String {
        "mapping".into()
    }
}

/// A mapping of declared keys that is the value of one option or field.
pub(crate) struct Block<T> {
    value: T,
    settled: Values,
}

impl<T> Deref for Block<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Serialize for Block<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.settled.serialize(serializer)
    }
}

impl<T: Declared> Leaf for Block<T> {
    const NESTED: Option<fn() -> Vec<Entry>> = Some(T::entries);

    fn parse(value: &Value) -> Result<Self, String> {
        let given = Values::parse(value)?;
        let read = || {
            let settled = settle(&T::entries(), &given)?;
            Ok(Self { value: T::read("", &settled)?, settled })
        };
        read().map_err(|problem: String| format!("is not valid: {problem}"))
    }

    fn label() -> String {
        "mapping".into()
    }

    fn schema() -> Value {
        crate::tool::Schema::of(&T::entries()).into()
    }
}

/// `true`, `false`, or a mapping of finer settings.
#[derive(Serialize)]
#[serde(untagged, bound = "")]
pub(crate) enum Switch<T> {
    Set(bool),
    With(Block<T>),
}

impl<T: Declared> Leaf for Switch<T> {
    const NESTED: Option<fn() -> Vec<Entry>> = Some(T::entries);

    fn parse(value: &Value) -> Result<Self, String> {
        if value.is_object() {
            Block::parse(value).map(Self::With)
        } else {
            bool::parse(value).map(Self::Set)
        }
    }

    fn label() -> String {
        "boolean or mapping".into()
    }
}
