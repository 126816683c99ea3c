//! The flags that choose GitHub tools and put limits on them.

use hubhand_gate::approval::{Guard, Guardrails, PROTECTED_PATHS};
use hubhand_gate::{Executor, PathSet};
use hubhand_github::catalogue::{Preset, Presets};
use hubhand_github::{Attribution, Person, Repo};
use hubhand_text::Secrets;
use hubhand_tools::Selection;

use crate::console::usage;
use crate::{Environment, repository};

pub(super) const AUTO: &str = "auto";

#[derive(clap::Args)]
pub(crate) struct OfferArgs {
    /// The tools of one or more presets, as in `issue-triage,ci-ops`, or `auto` [default: all tools]
    #[arg(long, value_name = "NAMES")]
    pub preset: Option<String>,
    /// Leave out every tool that writes
    #[arg(long)]
    read_only: bool,
}

impl OfferArgs {
    pub(crate) fn selection(&self) -> anyhow::Result<Selection> {
        let selection = match self.preset.as_deref() {
            None => Preset::Maintainer.into(),
            Some(names) => presets(names)?.map_or_else(|| Selection::auto(&[]), Selection::from),
        };
        Ok(if self.read_only { selection.read_only() } else { selection })
    }
}

/// `None` for `auto`.
pub(super) fn presets(names: &str) -> anyhow::Result<Option<Presets>> {
    let is_auto = |name: &str| name.trim().eq_ignore_ascii_case(AUTO);
    if is_auto(names) {
        return Ok(None);
    }
    if names.split(',').any(is_auto) {
        return Err(usage("--preset: `auto` reaches every tool already, so give it alone."));
    }
    names.parse().map(Some).map_err(|error| usage(format!("--preset: {error}")))
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Guardrails and commits")]
pub(crate) struct GuardArgs {
    /// Confine reads, searches and writes to these repositories: OWNER/NAME or OWNER/*
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',', value_parser = repository_pattern)]
    allowed_repos: Vec<String>,
    /// Create, move, delete and merge into these branches only; `*` matches anything
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',')]
    allowed_branches: Vec<String>,
    /// Let text through that only looks like a credential, such as a fake key in a test
    #[arg(long)]
    allow_secrets: bool,
    /// The author of commits, as "Name <email>" [default: the token's identity]
    #[arg(long, value_name = "PERSON")]
    author: Option<Person>,
    /// The committer of commits [default: the token's identity]
    #[arg(long, value_name = "PERSON")]
    committer: Option<Person>,
    /// Add a Co-authored-by line to commits; can be repeated
    #[arg(long, value_name = "PERSON")]
    co_author: Vec<Person>,
}

impl GuardArgs {
    /// A guard under which every write still waits. `protected` adds to the built-in protected paths.
    pub(crate) async fn guard(
        &self,
        protected: &[String],
        dry_run: bool,
        secrets: &Secrets,
        environment: &Environment,
    ) -> anyhow::Result<Guard> {
        let patterns = PROTECTED_PATHS.into_iter().chain(protected.iter().map(String::as_str));
        let guardrails = Guardrails {
            repositories: self.allowed_repos.clone(),
            branches: self
                .allowed_branches
                .iter()
                .map(|pattern| pattern.trim().to_owned())
                .collect(),
            protected_paths: (!protected.is_empty())
                .then(|| PathSet::new(patterns))
                .transpose()
                .map_err(usage)?,
            allow_secrets: self.allow_secrets,
            caller: None,
        };
        let attribution = Attribution {
            author: self.author.clone(),
            committer: self.committer.clone(),
            co_authors: self.co_author.clone(),
        };
        let client = repository::client(environment, secrets).await?.with_attribution(attribution);
        Ok(Guard::new(Executor::new(client, secrets.clone()).staged(dry_run)).within(guardrails))
    }
}

fn repository_pattern(text: &str) -> Result<String, &'static str> {
    let pattern = text.trim();
    let valid = pattern == "*"
        || pattern
            .strip_suffix("/*")
            .map_or_else(|| pattern.parse(), |owner| Repo::new(owner, "any"))
            .is_ok();
    valid.then(|| pattern.to_owned()).ok_or("write OWNER/NAME or OWNER/*")
}
