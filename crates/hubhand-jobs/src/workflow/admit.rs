//! Whether an event is one that the workflow answers, and whether its actor may start a run.

use hubhand_github::ops::GetCollaboratorPermission;
use hubhand_github::{Error, Login, Repo};
use hubhand_text::for_model;
use hubhand_workflow::{Command, Event};

use super::WorkflowRun;
use crate::error::{Result, misconfigured};

const ROLES: [&str; 5] = ["admin", "maintain", "write", "triage", "read"];
/// The most of an event's text that becomes an output, since a variable that is made from one holds 128 KB.
const MAX_OUTPUT_BYTES: usize = 100_000;

/// The gates' answer.
#[derive(Debug, Default)]
pub struct Admission {
    /// Why the event starts no run.
    pub skipped: Option<String>,
    /// The step's outputs.
    pub outputs: Vec<(&'static str, String)>,
    /// What could not be done to show that the run has started.
    pub warnings: Vec<String>,
}

impl Admission {
    /// An event that starts no run.
    pub fn skip(reason: impl Into<String>) -> Self {
        Self {
            skipped: Some(reason.into()),
            outputs: vec![("activated", "false".to_owned())],
            warnings: Vec::new(),
        }
    }
}

/// The trigger that an event fits.
#[derive(Clone, Copy)]
pub(super) enum Route<'w> {
    Slash(&'w Command, &'w str),
    Label(&'w Command, &'w str),
    Event(&'w Event),
}

impl<'w> Route<'w> {
    pub fn command_name(self) -> &'w str {
        match self {
            Self::Slash(_, name) | Self::Label(_, name) => name,
            Self::Event(_) => "",
        }
    }

    /// Whether the code of this fork may be worked on.
    pub fn admits_fork(self, fork: Option<&str>) -> bool {
        let patterns = match self {
            Self::Slash(command, _) | Self::Label(command, _) => &command.forks,
            Self::Event(event) => &event.forks,
        };
        let fork = fork.and_then(|name| name.parse::<Repo>().ok());
        patterns.iter().any(|pattern| {
            pattern == "*" || fork.as_ref().is_some_and(|fork| fork.matches(pattern))
        })
    }
}

fn first_word(text: &str) -> Option<&str> {
    text.trim_start_matches('\u{feff}').split_whitespace().next()
}

fn is_listed(list: &[String], value: &str) -> bool {
    list.iter().any(|entry| entry.to_lowercase() == value.to_lowercase())
}

impl WorkflowRun {
    /// Runs every gate, and then shows on the triggering item that the run has started.
    pub async fn admit(&self) -> Result<Admission> {
        let Some(route) = self.route() else {
            return Ok(Admission::skip(
                "the event holds no command of this workflow, and fits none of its other triggers",
            ));
        };
        let mut objection = self.filtered_out(route);
        if objection.is_none() {
            objection = self.actor_objection().await?;
        }
        if objection.is_none() {
            objection = self.staleness()?;
        }
        if objection.is_none() {
            objection = self.closed_gate().await?;
        }
        if let Some(reason) = objection {
            return Ok(Admission::skip(reason));
        }
        let mut admission = Admission::default();
        let [text, title, body] =
            self.event_texts().map(|text| hubhand_text::clip(&text, MAX_OUTPUT_BYTES).to_owned());
        admission.outputs.extend([
            ("activated", "true".to_owned()),
            ("text", text),
            ("title", title),
            ("body", body),
        ]);
        let name = || route.command_name().to_owned();
        let own = if matches!(route, Route::Label(..)) { "label_command" } else { "slash_command" };
        admission.outputs.extend([("matched_command", name()), (own, name())]);
        self.acknowledge(route, &mut admission).await?;
        Ok(admission)
    }

    /// The comment or review that the event is about, or else its issue, pull request or discussion.
    pub(super) fn post(&self) -> &serde_json::Value {
        let keys = ["comment", "review", "issue", "pull_request", "discussion"];
        keys.iter()
            .map(|key| &self.payload[key])
            .find(|post| post.is_object())
            .unwrap_or(&serde_json::Value::Null)
    }

    /// The triggering text as a whole, its title and its body, without what a reader on GitHub does not see.
    pub(super) fn event_texts(&self) -> [String; 3] {
        let [title, body] =
            ["title", "body"].map(|key| for_model(self.post()[key].as_str().unwrap_or_default()));
        [format!("{title}\n\n{body}").trim().to_owned(), title, body]
    }

    pub(super) fn route(&self) -> Option<Route<'_>> {
        let (triggers, name, action) =
            (&self.workflow.triggers, self.event.name.as_str(), self.event.action.as_str());
        let place = if name == "issue_comment" && self.event.is_on_pull_request() {
            "pull_request_comment"
        } else {
            name
        };
        let here = |command: &&Command| command.places.contains(&place);
        let slash = triggers
            .slash_command
            .as_ref()
            .filter(here)
            .and_then(|command| Some(Route::Slash(command, self.typed(command)?)));
        let label =
            triggers.label_command.as_ref().filter(here).filter(|_| action == "labeled").and_then(
                |command| {
                    let added = self.text("/label/name")?.to_lowercase();
                    Some(Route::Label(
                        command,
                        command.names.iter().find(|name| name.to_lowercase() == added)?,
                    ))
                },
            );
        // A called workflow gets its caller's event.
        let call = triggers.event("workflow_call", "").filter(|_| self.is_called());
        slash.or(label).or(triggers.event(name, action).or(call).map(Route::Event))
    }

    /// Whether the run is that of another workflow.
    fn is_called(&self) -> bool {
        let repo = self.source.as_ref().map_or(&self.repo, |source| &source.repo);
        let own = format!("{repo}/{}@", self.workflow.lock_path());
        self.variable("GITHUB_WORKFLOW_REF").is_none_or(|running| !running.starts_with(&own))
    }

    /// The command's name that the post opens with.
    fn typed<'c>(&self, command: &'c Command) -> Option<&'c str> {
        let word = first_word(self.post()["body"].as_str()?)?;
        let counts = match self.event.action.as_str() {
            "opened" | "created" => true,
            // Tidying or reopening a stranger's post must not lend it the authority of whoever did that.
            "reopened" => self.post()["user"]["login"] == self.actor(),
            "edited" => self.text("/changes/body/from").is_some_and(|before| {
                first_word(before) != Some(word) || self.post()["user"]["login"] == self.actor()
            }),
            _ => false,
        };
        let typed = word.strip_prefix('/').filter(|_| counts)?;
        command.names.iter().map(String::as_str).find(|name| name.eq_ignore_ascii_case(typed))
    }

    fn filtered_out(&self, route: Route) -> Option<String> {
        let head = ["/pull_request/head/repo/full_name", "/workflow_run/head_repository/full_name"]
            .iter()
            .find_map(|pointer| self.text(pointer));
        let upstream_fork = self
            .event
            .workflow_run
            .as_ref()
            .is_some_and(|run| !self.event.is_here(run.head_repository.as_ref()));
        let Route::Event(event) = route else { return None };
        if (self.event.is_from_fork() || upstream_fork) && !route.admits_fork(head) {
            return Some("it comes from a fork that `forks` does not list".to_owned());
        }
        let label = self.text("/label/name").filter(|_| !event.labels.is_empty());
        if label.is_some_and(|label| !is_listed(&event.labels, label)) {
            return Some("the label is not one of `names`".to_owned());
        }
        if event.draft.is_some_and(|draft| self.payload["pull_request"]["draft"] != draft) {
            return Some("the pull request does not fit `draft`".to_owned());
        }
        let outcome = self
            .text("/workflow_run/conclusion")
            .or(self.text("/deployment_status/state"))
            .unwrap_or_default();
        (!event.outcomes.is_empty() && !is_listed(&event.outcomes, outcome))
            .then(|| format!("the outcome `{outcome}` is not one that the trigger lists"))
    }

    async fn actor_objection(&self) -> Result<Option<String>> {
        let (gates, name, actor) = (&self.workflow.gates, self.event.name.as_str(), self.actor());
        if matches!(name, "schedule" | "merge_group") {
            return Ok(None);
        }
        let login = Login::new(actor);
        let names = |list: &[String]| {
            list.iter()
                .any(|entry| Login::new(entry.as_str()).stem().eq_ignore_ascii_case(login.stem()))
        };
        if names(&gates.skip_bots) {
            return Ok(Some(format!("`skip-bots` lists {actor}")));
        }
        let association = self.post()["author_association"].as_str().unwrap_or_default();
        if gates.skip_associations.iter().any(|(event, skipped)| {
            (event == "*" || event == name) && skipped.eq_ignore_ascii_case(association)
        }) {
            return Ok(Some(format!("`skip-author-associations` lists {association}")));
        }
        // Only someone who may write can dispatch a workflow.
        let is_open = gates.roles.contains(&"all")
            || name == "workflow_dispatch" && gates.roles.contains(&"write");
        if self.is_bot() {
            return Ok((!is_open && !names(&gates.bots))
                .then(|| format!("{actor} is a bot that `bots` does not list")));
        }
        if is_open && gates.skip_roles.is_empty() {
            return Ok(None);
        }
        let role = self.role().await?;
        Ok(if gates.skip_roles.contains(&role) {
            Some(format!("`skip-roles` lists {role}, the role of {actor}"))
        } else {
            (!is_open && !gates.roles.contains(&role)).then(|| {
                format!(
                    "the role of {actor} is {role}, and `roles` lists {}",
                    gates.roles.join(", ")
                )
            })
        })
    }

    fn is_bot(&self) -> bool {
        self.text("/sender/type") == Some("Bot") || Login::new(self.actor()).is_bot()
    }

    /// The actor's role. A custom one counts as the role that it is built on.
    pub(super) async fn role(&self) -> Result<&'static str> {
        if self.is_bot() {
            return Ok("none");
        }
        match self
            .read(GetCollaboratorPermission::new(self.repo.clone(), self.actor().to_owned()))
            .await
        {
            Ok(found) => Ok([found.role_name, found.permission]
                .iter()
                .find_map(|name| ROLES.into_iter().find(|role| role == name))
                .unwrap_or("none")),
            Err(Error::NotFound { .. }) => Ok("none"),
            Err(error) => Err(error.into()),
        }
    }

    /// A lock file that no longer fits its source could lack a restriction that the source has gained.
    fn staleness(&self) -> Result<Option<String>> {
        match self.source.as_ref().filter(|source| source.fingerprint != self.workflow.fingerprint)
        {
            Some(source) if source.is_base_of_pull => Ok(Some(
                "this pull request changes the workflow, which takes effect once it is merged"
                    .to_owned(),
            )),
            Some(_) if self.workflow.gates.stale_check => Err(self.stale()),
            _ => Ok(None),
        }
    }

    pub(super) fn stale(&self) -> crate::JobError {
        misconfigured(format!(
            "{} is out of date. Run `hubhand compile` and commit the result.",
            self.workflow.lock_path()
        ))
    }
}
