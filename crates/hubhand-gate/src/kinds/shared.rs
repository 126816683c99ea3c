//! Options that many kinds have: where an item may go, what it may act on, and how it is labelled.

use hubhand_github::ops::{
    Discussion, GetDiscussion, GetIssue, GetPullRequest, GetRepository, Issue, Label, ListLabels,
    PullRequest,
};
use hubhand_github::{Paging, Repo, Scope};

use crate::Trigger;
use crate::compose::Post;
use crate::context::{Context, Stop, require};
use crate::declare::{Body, Names, Permit, Reference, Target, Which, Word, declare, suggest};
use crate::thread::Thread;
use crate::tool::Schema;

const MOST_LABELS: usize = 10;

/// An item's `repo` field.
pub(crate) type RepoField = Option<Word<256>>;

declare! {
    pub(crate) struct Repos {
        /// The repository to write to, in place of this one.
        pub target_repo: Option<Repo>,
        /// Further repositories that an item may name in `repo`.
        allowed_repos: Names,
    }
}

impl Repos {
    /// The repository that an item names, if it may, or the default one.
    pub fn pick(&self, cx: &Context, named: Option<&str>) -> Result<Repo, Stop> {
        let home = self.target_repo.as_ref().unwrap_or(&cx.gate.run.repo);
        let repo = match named {
            None => home.clone(),
            Some(name) if name.contains('/') => name.parse()?,
            Some(name) => Repo::new(home.owner(), name)?,
        };
        require!(
            repo == *home || self.allowed_repos.matches(&repo.to_string()),
            "{repo} is not {home}, and `allowed-repos` allows {}",
            self.allowed_repos.listed()
        );
        Ok(repo)
    }

    /// Where a reference points. A bare number is in the repository that the item names.
    pub fn locate(
        &self,
        cx: &Context,
        reference: &Reference,
        named: Option<&str>,
    ) -> Result<(Repo, u64), Stop> {
        let (own, number) = cx.resolve(reference)?;
        Ok((self.pick(cx, own.as_deref().or(named))?, number))
    }
}

declare! {
    pub(crate) struct Aim {
        /// What to act on: the triggering item, any that the agent names, or one number.
        pub target: Target = "triggering",
        pub repos: Repos,
        /// Act only on an item that has all of these labels.
        required_labels: Vec<String>,
        /// Act only on an item whose title starts with this.
        required_title_prefix: Option<String>,
    }
}

/// What a kind can act on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum On {
    Issue,
    PullRequest,
    IssueOrPullRequest,
    Discussion,
    Anything,
}

impl On {
    fn includes(self, trigger: Trigger) -> bool {
        matches!(
            (self, trigger),
            (Self::Anything, _)
                | (Self::Issue | Self::IssueOrPullRequest, Trigger::Issue(_))
                | (Self::PullRequest | Self::IssueOrPullRequest, Trigger::PullRequest(_))
                | (Self::Discussion, Trigger::Discussion(_))
        )
    }
}

impl Aim {
    /// The repository and number to act on. Naming another than the policy fixes is refused, not redirected.
    pub fn locate(
        &self,
        cx: &mut Context,
        which: &Which,
        repo: &RepoField,
        on: On,
    ) -> Result<(Repo, u64), Stop> {
        let run = &cx.gate.run;
        let fixed = match (self.target, run.trigger) {
            (Target::Any, _) => None,
            (Target::Number(number), _) => Some((self.repos.pick(cx, repo.as_deref())?, number)),
            (Target::Triggering, Some(trigger)) if on.includes(trigger) => {
                let repo = self.repos.pick(cx, repo.as_deref())?;
                require!(
                    repo == run.repo,
                    "the triggering item is not in {repo}; set `target` to \"*\" or a number"
                );
                Some((repo, trigger.number()))
            }
            (Target::Triggering, _) => {
                let reason =
                    "`target` is `triggering`, and nothing that this kind acts on started the run"
                        .to_owned();
                // A comment that has nowhere to go is lost work, where other kinds just have nothing to do.
                return Err(if on == On::Anything {
                    Stop::Refused(reason)
                } else {
                    Stop::Skipped(reason)
                });
            }
        };
        if let (Some((_, number)), Some(Reference::Temporary(_))) = (&fixed, &which.0) {
            return Err(Stop::Refused(format!("`target` allows only #{number}")));
        }
        let named = which
            .0
            .as_ref()
            .map(|reference| self.repos.locate(cx, reference, repo.as_deref()))
            .transpose()?;
        let (repo, number) = match (fixed, named) {
            (Some(fixed), Some(named)) if fixed != named => {
                return Err(Stop::Refused(format!(
                    "it names #{}, and `target` allows only #{}",
                    named.1, fixed.1
                )));
            }
            (Some(place), _) | (None, Some(place)) => place,
            (None, None) => {
                return Err(Stop::Refused("`target` is \"*\", so it must give a number".into()));
            }
        };
        cx.shown.insert("target".into(), format!("{repo}#{number}").into());
        Ok((repo, number))
    }

    /// Skips an item that lacks the required labels or title.
    pub fn admit(&self, number: u64, title: &str, labels: &[String]) -> Result<(), Stop> {
        admit(&self.required_labels, self.required_title_prefix.as_deref(), number, title, labels)
    }

    pub async fn issue(
        &self,
        cx: &mut Context<'_>,
        which: &Which,
        repo: &RepoField,
        on: On,
    ) -> Result<(Repo, Issue), Stop> {
        let (repo, number) = self.locate(cx, which, repo, on)?;
        let issue = cx.read(GetIssue::new(repo.clone(), number)).await?;
        require!(
            on != On::Issue || !issue.is_pull_request,
            "#{number} is a pull request, not an issue"
        );
        self.admit(number, &issue.title, &issue.labels)?;
        cx.receipt.url = Some(issue.url.clone());
        Ok((repo, issue))
    }

    pub async fn pull(
        &self,
        cx: &mut Context<'_>,
        which: &Which,
        repo: &RepoField,
    ) -> Result<(Repo, PullRequest), Stop> {
        let (repo, number) = self.locate(cx, which, repo, On::PullRequest)?;
        let pull = cx.read(GetPullRequest::new(repo.clone(), number)).await?;
        self.admit(number, &pull.title, &pull.labels)?;
        cx.receipt.url = Some(pull.url.clone());
        Ok((repo, pull))
    }

    pub async fn discussion(
        &self,
        cx: &mut Context<'_>,
        which: &Which,
        repo: &RepoField,
    ) -> Result<(Repo, Discussion), Stop> {
        let (repo, number) = self.locate(cx, which, repo, On::Discussion)?;
        let discussion = cx.read(GetDiscussion::new(repo.clone(), number)).await?;
        self.admit(number, &discussion.title, &discussion.labels)?;
        cx.receipt.url = Some(discussion.url.clone());
        Ok((repo, discussion))
    }
}

pub(crate) fn admit(
    required: &[String],
    prefix: Option<&str>,
    number: u64,
    title: &str,
    labels: &[String],
) -> Result<(), Stop> {
    if let Some(missing) = required.iter().find(|required| !has(labels, required)) {
        return Err(Stop::Skipped(format!("#{number} lacks the required label `{missing}`")));
    }
    match prefix.filter(|prefix| !title.starts_with(prefix)) {
        Some(prefix) => {
            Err(Stop::Skipped(format!("the title of #{number} does not start with `{prefix}`")))
        }
        None => Ok(()),
    }
}

/// Whether `name` is among `names`, in any letter case.
pub(crate) fn has(names: &[String], name: &str) -> bool {
    names.iter().any(|other| other.to_lowercase() == name.to_lowercase())
}

/// Refuses a name that the list in `option` leaves out.
pub(crate) fn check_allowed(name: &str, allowed: Option<&Names>, option: &str) -> Result<(), Stop> {
    match allowed.filter(|allowed| !allowed.matches(name)) {
        Some(allowed) => Err(Stop::Refused(format!(
            "`{name}` is not allowed; `{option}` allows {}",
            allowed.listed()
        ))),
        None => Ok(()),
    }
}

pub(crate) async fn repository_labels(cx: &Context<'_>, repo: &Repo) -> Result<Vec<Label>, Stop> {
    Ok(cx.read(ListLabels { paging: Paging::ALL, ..ListLabels::new(repo.clone()) }).await?.items)
}

/// The labels as the repository spells them. GitHub would create one that the model made up, so that is refused.
/// One that the policy spells out is its author's choice, and need not exist yet.
pub(crate) async fn existing_labels(
    cx: &Context<'_>,
    repo: &Repo,
    wanted: &[Word<128>],
    chosen_by_policy: &[String],
) -> Result<Vec<String>, Stop> {
    let mut known = chosen_by_policy.to_vec();
    if wanted.iter().any(|label| !has(&known, label)) {
        known.extend(repository_labels(cx, repo).await?.into_iter().map(|label| label.name));
    }
    known.retain(|label| !label.contains('*'));
    let spelled = |label: &Word<128>| {
        let found = known.iter().find(|name| name.to_lowercase() == label.to_lowercase()).cloned();
        found.ok_or_else(|| {
            Stop::Refused(format!("{repo} has no label `{}`; {}", label.0, suggest(label, &known)))
        })
    };
    wanted.iter().map(spelled).collect()
}

declare! {
    /// How a new issue, discussion or pull request is titled and labelled.
    pub(crate) struct Heading {
        /// Starts every title, and is never doubled.
        title_prefix: Option<String>,
        /// Labels that every item gets.
        pub labels: Vec<String>,
        /// The labels that the agent may add. Any that exists, when left out.
        allowed_labels: Option<Names>,
    }
}

impl Heading {
    pub fn fit(&self, schema: &mut Schema) {
        schema.allowed("labels", self.allowed_labels.as_ref());
    }

    pub fn title(&self, cx: &mut Context, title: &str) -> String {
        let title = prefixed(self.title_prefix.as_deref().unwrap_or_default(), title);
        cx.shown.insert("title".into(), title.clone().into());
        title
    }

    /// The configured labels, then the agent's.
    pub async fn labels(
        &self,
        cx: &mut Context<'_>,
        repo: &Repo,
        wanted: &[Word<128>],
    ) -> Result<Vec<String>, Stop> {
        let mut labels = self.labels.clone();
        cx.shown.insert(
            "labels".into(),
            labels.iter().map(String::as_str).chain(wanted.iter().map(|it| &**it)).collect(),
        );
        for label in wanted.iter().filter(|label| !has(&labels, label)) {
            check_allowed(label, self.allowed_labels.as_ref(), "allowed-labels")?;
        }
        let spelled_out = self.allowed_labels.iter().flat_map(|allowed| &allowed.patterns);
        let by_policy: Vec<String> = spelled_out.chain(&labels).cloned().collect();
        for label in existing_labels(cx, repo, wanted, &by_policy).await? {
            if !has(&labels, &label) {
                labels.push(label);
            }
        }
        require!(
            labels.len() <= MOST_LABELS,
            "it would have {} labels; the most is {MOST_LABELS}",
            labels.len()
        );
        Ok(labels)
    }
}

pub(crate) fn prefixed(prefix: &str, title: &str) -> String {
    let stem = prefix.trim_end();
    // `fix` is no copy of the prefix in `fixture is stale`.
    let ends_a_word = |rest: &&str| {
        !(stem.ends_with(char::is_alphanumeric) && rest.starts_with(char::is_alphanumeric))
    };
    let title = title.strip_prefix(stem).filter(ends_a_word).unwrap_or(title).trim_start();
    let space = if prefix.ends_with([']', '-']) { " " } else { "" };
    format!("{prefix}{space}{title}").trim().to_owned()
}

/// The body without a first heading that only repeats the title.
pub(crate) fn without_title<'a>(body: &'a str, title: &str) -> &'a str {
    match body.split_once('\n') {
        Some((first, rest))
            if first.starts_with('#') && first.trim_start_matches('#').trim() == title =>
        {
            rest.trim_start_matches(['\r', '\n'])
        }
        _ => body,
    }
}

pub(crate) async fn default_branch(cx: &Context<'_>, repo: &Repo) -> Result<String, Stop> {
    match cx.gate.run.default_branch.as_ref().filter(|_| *repo == cx.gate.run.repo) {
        Some(known) => Ok(known.clone()),
        None => Ok(cx.read(GetRepository::new(repo.clone())).await?.default_branch),
    }
}

/// A reviewer's login as GitHub wants it.
pub(crate) fn reviewer(login: &str) -> String {
    if login.eq_ignore_ascii_case("copilot") {
        "copilot-pull-request-reviewer[bot]".into()
    } else {
        login.into()
    }
}

declare! {
    /// Whether a kind acts on issues and on pull requests, each of which takes a permission.
    pub(crate) struct Reach {
        /// Act on issues.
        issues: bool = true,
        /// Act on pull requests.
        pull_requests: bool = true,
    }
}

impl Reach {
    pub fn scopes(&self) -> Vec<Scope> {
        [(self.issues, Scope::Issues), (self.pull_requests, Scope::PullRequests)]
            .into_iter()
            .filter_map(|(on, scope)| on.then_some(scope))
            .collect()
    }

    pub fn check(&self, issue: &Issue) -> Result<(), Stop> {
        let (on, option) = if issue.is_pull_request {
            (self.pull_requests, "pull-requests")
        } else {
            (self.issues, "issues")
        };
        require!(on, "#{} is out of reach, since `{option}` is false", issue.number);
        Ok(())
    }
}

declare! {
    /// Which labels or logins the agent may name.
    pub(crate) struct Choices {
        /// The names that the agent may use. Any, when left out.
        pub allowed: Option<Names>,
        /// Names that it may never use, even if `allowed` has them.
        blocked: Names,
    }
}

impl Choices {
    pub fn check<const MAX: usize>(&self, field: &str, names: &[Word<MAX>]) -> Result<(), Stop> {
        require!(!names.is_empty(), "`{field}` must name at least one");
        for name in names {
            require!(!self.blocked.matches(name), "`{}` is among the `blocked` names", name.0);
            check_allowed(name, self.allowed.as_ref(), "allowed")?;
        }
        Ok(())
    }

    pub fn fit(&self, schema: &mut Schema, field: &'static str) {
        schema.allowed(field, self.allowed.as_ref());
        schema.require(field);
    }
}

declare! {
    /// The comment that goes with closing something.
    pub(crate) struct Farewell {
        /// With `false`, the agent's comment is dropped and the item is closed with none.
        allow_body: bool = true,
        /// Replaces the global `footer`.
        footer: Option<bool>,
    }
}

impl Farewell {
    pub fn fit(&self, schema: &mut Schema) {
        schema.show_if(self.allow_body, &["body"]);
    }

    pub async fn post(
        &self,
        cx: &mut Context<'_>,
        thread: Thread,
        is_open: bool,
        text: Option<&str>,
    ) -> Result<(), Stop> {
        if !is_open {
            return Err(Stop::Skipped(format!("#{} is already closed", thread.which.number())));
        }
        match text.filter(|text| !text.is_empty()) {
            Some(_) if !self.allow_body => {
                cx.note("The comment was dropped, since `allow-body` is false.")
            }
            Some(text) => {
                let body =
                    cx.compose(&thread.repo, Post { text, footer: self.footer, ..Post::default() });
                thread.comment(cx, "closing", body).await?;
            }
            None => {}
        }
        Ok(())
    }
}

declare! {
    /// What gh-aw's agents may say about their reasons. Tools do not ask for it.
    pub(crate) struct Intent {
        rationale: Option<Body<0>>,
        _confidence: Option<String>,
        suggest: Option<bool>,
    }
}

impl Intent {
    pub fn weigh(&self, cx: &mut Context) -> Result<(), Stop> {
        cx.receipt.notes.extend(
            self.rationale
                .iter()
                .filter(|_| !cx.rehearsal)
                .map(|why| format!("Rationale: {}", why.0)),
        );
        if self.suggest == Some(true) {
            Err(Stop::Skipped("it is only a suggestion".into()))
        } else {
            Ok(())
        }
    }
}

pub(crate) const INTENT_FIELDS: [&str; 3] = ["rationale", "confidence", "suggest"];

/// The login of a coding agent, which GitHub assigns in a way of its own.
pub(crate) fn agent(name: &str) -> String {
    if name.eq_ignore_ascii_case("copilot") { "copilot-swe-agent".into() } else { name.into() }
}

/// Refuses a change that its switch does not allow, and returns whether any change is asked for.
pub(crate) fn check_permits(changes: &[(&str, bool, Permit)]) -> Result<bool, Stop> {
    for (option, is_asked, permit) in changes {
        require!(!is_asked || permit.0, "that change needs `{option}: true` in the policy");
    }
    Ok(changes.iter().any(|(_, is_asked, _)| *is_asked))
}
