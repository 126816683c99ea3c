//! The one table of options. It gives [`Settings`], the command-line flags, the `INPUT_*` names, `action.yml`
//! and the reference page.

mod containers;
mod harness;
mod values;

use std::collections::BTreeMap;

use hubhand_gate::PathSet;
use hubhand_github::Repo;
use hubhand_models::{ModelChoice, Price, ReasoningEffort};
use hubhand_sandbox::{Network, Wanted};
use hubhand_text::near_miss;
use hubhand_tools::McpConfig;
use hubhand_workspace::Permissions;
use secrecy::SecretString;

pub use containers::ContainerNetwork;
pub(crate) use harness::{Feature, GENERAL_PURPOSE, ResponseMode};
pub use harness::{HarnessProfile, Specialist};
use values::FromOption;
pub use values::{BranchPrefix, Role};

/// The variables of the process, captured once by whoever starts a run.
pub type Environment = BTreeMap<String, String>;

/// Where an option applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// An input of the Action, and a flag of every command that calls a model.
    Model,
    /// An input of the Action, and a flag of `hubhand run`.
    Agent,
    /// An input of the Action, and a flag of `hubhand review`.
    Review,
    /// Only an input of the Action.
    Action,
}

/// One option, as users see it.
#[derive(Debug, Clone, Copy)]
pub struct OptionSpec {
    pub name: &'static str,
    pub help: &'static str,
    /// Empty when there is none.
    pub default: &'static str,
    pub scope: Scope,
}

/// An option that is unknown or has a bad value.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("`{name}` is not an option. {advice}")]
    Unknown { name: String, advice: String },
    #[error("`{name}`: {problem}")]
    Invalid { name: &'static str, problem: String },
}

macro_rules! options {
    ($($(#[doc = $help:literal])+ $scope:ident $name:ident: $type:ty = $default:literal;)+) => {
        /// Everything that a user can choose, checked.
        #[derive(Clone)]
        pub struct Settings {
            $($(#[doc = $help])+ pub $name: $type,)+
        }

        /// Every option.
        pub const OPTIONS: &[OptionSpec] = &[$(OptionSpec {
            name: stringify!($name),
            help: concat!($($help),+).trim_ascii(),
            default: $default,
            scope: Scope::$scope,
        }),+];

        impl Settings {
            fn parse(given: &BTreeMap<&str, &str>) -> Result<Self, SettingsError> {
                Ok(Self { $($name: read(given, stringify!($name), $default)?,)+ })
            }
        }
    };
}

options! {
    /// The model, as `name` or `provider:name`.
    Model model: ModelChoice = "claude-sonnet-5";
    /// The model that takes over when the first one's provider is down.
    Model fallback_model: Option<ModelChoice> = "";
    /// The provider's API key. Without it, `PROVIDER_API_KEY` or the vendor's own variable is read.
    Action provider_api_key: Option<SecretString> = "";
    /// The endpoint of an `openai-compatible` provider.
    Model base_url: Option<String> = "";
    /// How hard a reasoning model thinks, such as `low`, `medium` or `high`.
    Model reasoning_effort: Option<ReasoningEffort> = "";
    /// US dollars per million tokens, as `input,output[,cache_read[,cache_write]]`, for a model that has no
    /// known price or another one.
    Model model_price: Option<Price> = "";

    /// Stop once the run has cost this many US dollars. `none` lifts the limit.
    Model max_cost_usd: Option<f64> = "10";
    /// Stop once input and output tokens add up to this many.
    Model max_total_tokens: Option<u64> = "";
    /// Stop once the agent has worked for this many minutes.
    Model max_runtime_minutes: Option<f64> = "";
    /// Stop after this many model turns.
    Model recursion_limit: u32 = "150";
    /// Stop when one tool call is repeated this often with no progress in between.
    Model max_repeated_tool_calls: u32 = "8";
    /// The most US dollars that all runs on one issue or pull request may cost together.
    Action max_thread_cost_usd: Option<f64> = "";

    /// The phrase that addresses the agent.
    Action trigger_phrase: String = "@agent";
    /// An instruction to run on any event, with no mention needed.
    Action prompt: Option<String> = "";
    /// The repository to run `prompt` in, as `owner/name`, when it is not the workflow's own.
    Action repository: Option<Repo> = "";
    /// A label that starts a run when it is put on an issue.
    Action auto_run_label: Option<String> = "";
    /// A login that starts a run when an issue is assigned to it.
    Action auto_run_assignee: Option<String> = "";
    /// The instruction for such a run when the issue has no text.
    Action auto_run_default_instruction: Option<String> = "";
    /// The repository roles that may start a run. Each includes the roles above it.
    Action allowed_permissions: Vec<Role> = "write,admin";
    /// Bots that may start a run, by login.
    Action allowed_bots: Vec<String> = "";
    /// The label with which a permitted person lets the agent run a fork's code, as it is at that moment.
    Action fork_allow_label: Option<String> = "";

    /// The token for GitHub's API and for git.
    Action github_token: Option<SecretString> = "";
    /// The id of a GitHub App to act as. Without it, `APP_ID` is read.
    Action app_id: Option<String> = "";
    /// That App's private key. Without it, `APP_PRIVATE_KEY` is read.
    Action app_private_key: Option<SecretString> = "";

    /// Land changes as a draft pull request or a proposed branch.
    Action require_push_approval: bool = "true";
    /// What the names of the agent's branches start with.
    Action branch_prefix: BranchPrefix = "hubhand/";
    /// Commit through GitHub's API, so that commits are signed and show as verified.
    Action verified_commits: bool = "false";
    /// Globs of paths that the agent may never change, beside its own guidance and `.github/workflows/`.
    Agent protected_paths: PathSet = "";
    /// Hosts, beside GitHub's own, that links and images in the agent's comments may point to.
    Action allowed_link_hosts: Vec<String> = "";
    /// A token that pushes an empty commit after each of the agent's, since CI waits for approval when the default
    /// token pushes.
    Action ci_trigger_token: Option<SecretString> = "";
    /// How often a `workflow_run` trigger may try to mend CI on one of the agent's pull requests.
    Action max_ci_fix_attempts: u32 = "2";
    /// The least time between two progress edits of the comment, in milliseconds.
    Action comment_debounce_ms: u32 = "8000";

    /// `auto` takes the strongest sandbox there is. `isolated` and `confined` demand that level, and `none` runs
    /// commands unconfined.
    Agent shell_sandbox: Wanted = "auto";
    /// What commands may reach: host names, `*.domain`, ecosystems such as `rust` or `node`, `localhost:PORT`,
    /// `all` or `none`. The default is the package registries that the machine's toolchains use.
    Agent network: Network = "";
    /// A command that runs before the model starts, confined but with network, on trusted code only.
    Agent setup: Option<String> = "";
    /// The project's check, such as `cargo test`. hubhand runs it on the final files and hands a failure back to
    /// the model.
    Agent verify: Option<String> = "";
    /// Names of variables to pass to commands.
    Agent shell_env: Vec<String> = "";
    /// More files and folders that commands may read and write. End one with `:ro` for reading only.
    Agent sandbox_paths: Vec<String> = "";
    /// The only programs that commands may start. The default is all but the denied ones.
    Agent allowed_commands: Vec<String> = "";
    /// Programs that commands may not start, beside the fixed list.
    Agent denied_commands: Vec<String> = "";
    /// The longest that one command may run, in seconds.
    Agent shell_timeout_seconds: u32 = "600";
    /// JSON rules that allow or deny reading and writing of paths.
    Agent filesystem_permissions: Permissions = "";
    /// Keep what each tool answered in the run's record. Anyone can download a public repository's artifacts.
    Agent record_tool_output: bool = "false";

    /// MCP servers whose tools the agent gets, as JSON.
    Agent mcp_config: Option<McpConfig> = "";
    /// JSON that adds to the system prompt, and hides or redescribes tools.
    Agent harness_profile: HarnessProfile = "";
    /// Specialists that the agent can hand work to, as a JSON array.
    Agent subagents: Vec<Specialist> = "";

    /// Have a second look, in a fresh context, try to refute each finding of a review before it is shown.
    Review review_verify: bool = "true";
    /// The most findings that one review shows in full. The rest are listed by title.
    Review review_max_findings: u32 = "10";
    /// Globs of files that reviews skip, beside lockfiles and generated, vendored and binary files.
    Review review_ignore: PathSet = "";
    /// With `prompt: review`, review pull requests whoever opens them. It needs `max_thread_cost_usd`.
    Action review_outsiders: bool = "false";

    /// Triage issues that do not mention the agent.
    Action enable_triage: bool = "false";
    /// The model that classifies issues. The default is `model`.
    Action triage_model: Option<ModelChoice> = "";
    /// Labels that triage may add to an issue, beside the state labels.
    Action triage_allowed_labels: Vec<String> = "";
    /// Logins whose comments never cause another triage.
    Action triage_bot_logins: Vec<String> = "";
    /// How often a failed triage is tried again.
    Action triage_max_failed_attempts: u32 = "3";
    /// The label with which a permitted person has an issue reproduced and fixed.
    Action triage_run_label: String = "triage: run";
    /// The label of an issue that is being worked on.
    Action triage_label_needs_triage: String = "triage: needs triage";
    /// The label of an issue that lacks the steps to reproduce it.
    Action triage_label_needs_reproduction: String = "triage: needs reproduction";
    /// The label of an issue whose steps did not show the fault.
    Action triage_label_unable_to_reproduce: String = "triage: unable to reproduce";
    /// The label of an issue that was reproduced but not fixed.
    Action triage_label_unable_to_fix: String = "triage: unable to fix";
    /// The label of an outsider's issue that waits for the run label.
    Action triage_label_needs_maintainer: String = "triage: needs maintainer";
    /// The label of an issue that has a draft fix.
    Action triage_label_fix_proposed: String = "triage: fix proposed";
    /// The label of an issue that calls for no code change.
    Action triage_label_not_actionable: String = "triage: not actionable";
    /// The label of an issue that triage left alone.
    Action triage_label_skipped: String = "triage: skipped";
    /// The label of an issue whose triage failed.
    Action triage_label_failed: String = "triage: failed";

    /// From Deep Agent Action. It closes the network as a container would, but commands use the runner's toolchains.
    Action shell_sandbox_image: Option<String> = "";
    /// From Deep Agent Action. `none` means `network: none`, and `bridge` means `network: all`.
    Action shell_sandbox_network: Option<ContainerNetwork> = "";
    /// From Deep Agent Action. MCP servers have the network, as with `bridge`, so `none` refuses to start them.
    Action mcp_sandbox_network: Option<ContainerNetwork> = "";
}

/// Inputs that Deep Agent Action once had, with what to do instead.
const WITHOUT_MEANING: [(&str, &str); 2] = [
    ("apply_suggestions", "Remove it, and ask for `review and fix`."),
    ("interrupt_on", "Remove it: `require_push_approval` holds changes for approval."),
];

impl Settings {
    /// Checks options given by name. An empty value means the default.
    pub fn from_options<'a>(
        options: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<Self, SettingsError> {
        let mut given: BTreeMap<&str, &str> = options.into_iter().collect();
        if let Some(name) =
            given.keys().find(|name| !OPTIONS.iter().any(|option| option.name == **name))
        {
            let advice = advice_on_unknown(name).unwrap_or_else(|| "Remove it.".to_owned());
            return Err(SettingsError::Unknown { name: (*name).to_owned(), advice });
        }
        containers::translate(&mut given)?;
        Self::parse(&given)
    }
}

/// What to do about a name that is no option, if it looks as though it was meant as one.
pub fn advice_on_unknown(name: &str) -> Option<String> {
    let retired = WITHOUT_MEANING
        .iter()
        .find(|(retired, _)| *retired == name)
        .map(|(_, advice)| (*advice).to_owned());
    retired.or_else(|| {
        near_miss(name, OPTIONS.iter().map(|option| option.name))
            .map(|meant| format!("Did you mean `{meant}`?"))
    })
}

fn read<T: FromOption>(
    given: &BTreeMap<&str, &str>,
    name: &'static str,
    default: &str,
) -> Result<T, SettingsError> {
    let text = given
        .get(name)
        .map(|text| text.trim_start_matches('\u{feff}').trim())
        .filter(|text| !text.is_empty());
    T::from_option(text.unwrap_or(default))
        .map_err(|problem| SettingsError::Invalid { name, problem })
}
