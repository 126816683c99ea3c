//! A whole workflow: its file and imports, read and checked.

use std::collections::BTreeSet;
use std::sync::Arc;

use hubhand_gate::Policy;
use serde_json::{Map, Value, json};

use crate::diagnostic::{Diagnostic, Findings, Place, Source};
use crate::field::{Field, Fields, Phase, Reading, Values};
use crate::files::{self, Document, Files};
use crate::imports::{Importer, Part, RemoteFile};
use crate::keys::checkout::Checkouts;
use crate::keys::engine::Engine;
use crate::keys::gates::Gates;
use crate::keys::jobs::Layout;
use crate::keys::network::{self, Network};
use crate::keys::outputs::{self, Beside, CustomOutput};
use crate::keys::permissions::Grants;
use crate::keys::tools::Tools;
use crate::keys::triggers::{self, Triggers};
use crate::node::{Entry, Node};
use crate::prompt::{Parser, Prompt};
use crate::{expression, fingerprint, merge};

/// A checked workflow.
#[derive(Debug, Clone)]
pub struct Workflow {
    /// The file's path in its repository.
    pub path: String,
    /// The file's name without `.md`.
    pub id: String,
    /// `name:`, else the body's first heading, else the id.
    pub name: String,
    /// `tracker-id:`.
    pub tracker_id: Option<String>,
    /// `source:`, where it was installed from.
    pub source: Option<String>,
    /// What starts it.
    pub triggers: Triggers,
    /// What can stop a run from starting.
    pub gates: Gates,
    /// The model and its limits.
    pub engine: Engine,
    /// The agent's tools.
    pub tools: Tools,
    /// What those tools may reach.
    pub network: Network,
    /// What the agent works in.
    pub checkouts: Checkouts,
    /// The names of the `env:` variables that commands get.
    pub shell_variables: Vec<String>,
    /// What may be written.
    pub policy: Policy,
    /// The author's own kinds of output.
    pub custom_outputs: Vec<CustomOutput>,
    /// The instructions.
    pub prompt: Prompt,
    /// Stands for the keys that only Actions acts on. A lock file with another one is out of date.
    pub fingerprint: String,
    pub(crate) layout: Layout,
    pub(crate) expressions: BTreeSet<(Phase, String)>,
    pub(crate) front: Node,
}

/// What reading a file gave.
#[derive(Debug, Default)]
pub struct Loaded {
    /// `None` after an error, and for a shared file, which has no trigger of its own.
    pub workflow: Option<Workflow>,
    /// Errors and warnings.
    pub findings: Findings,
    /// Imports from other repositories that have yet to be copied into this one.
    pub missing: Vec<RemoteFile>,
}

impl Workflow {
    /// Reads the file at `path` with all that it imports. `values` fills in expressions at run time.
    pub fn load(files: &dyn Files, path: &str, values: Option<Values>) -> Loaded {
        let reading = Reading { values, ..Reading::default() };
        let nowhere =
            Place::at_offset(&Arc::new(Source { path: path.to_owned(), text: String::new() }), 0);
        let found = files::source(files, path)
            .and_then(|source| source.ok_or_else(|| "does not exist".to_owned()));
        let parsed = found
            .map_err(|problem| Diagnostic::new(&nowhere, format!("the file {problem}")))
            .and_then(|source| Ok((Document::parse(&source)?, source)));
        let (Document { front, body }, source) = match parsed {
            Ok(parsed) => parsed,
            Err(fault) => {
                return Loaded {
                    findings: Findings { errors: vec![fault], warnings: Vec::new() },
                    ..Loaded::default()
                };
            }
        };
        // A shared file's inputs have no values until it is imported, so it is checked as part of its importers.
        let has_trigger = front.get("on").is_some();
        if !has_trigger {
            reading.warn(
                &nowhere,
                "the file has no `on:`, so it never runs by itself; a workflow can import it",
            );
            if front.get("import-schema").is_some() || front.get("inputs").is_some() {
                return Loaded { findings: reading.findings.take(), ..Loaded::default() };
            }
        }
        let mut importer = Importer::new(files, &reading);
        importer.add(Part { source, front, body, inputs: Map::new() }, None);
        let workflow = assemble(files, &importer.parts, &reading);
        let missing = importer.missing;
        let mut findings = reading.findings.take();
        for list in [&mut findings.errors, &mut findings.warnings] {
            list.sort_by_key(|found| (found.file != path, found.file.clone(), found.line));
        }
        Loaded { workflow: workflow.filter(|_| findings.errors.is_empty()), findings, missing }
    }

    /// A finding about the key at `path`, for checks that are made elsewhere.
    pub fn blame(&self, path: &[&str], message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(self.front.place_of(path), message)
    }

    /// Whether steps of the author's run in the agent's job.
    pub fn has_steps(&self) -> bool {
        !(self.layout.agent.steps.is_empty()
            && self.layout.steps.is_empty()
            && self.layout.post_steps.is_empty())
    }

    /// Whether steps other than hubhand's own use gh-aw's temp folder.
    pub fn prepares_temp_folder(&self) -> bool {
        self.has_steps() || !self.tools.cache_memory.is_empty()
    }

    /// Whether the agent gets a checkout.
    pub fn checks_out(&self) -> bool {
        !self.checkouts.steps.is_empty() || self.has_steps()
    }

    /// The entries of `env:` that hold no expression.
    pub fn fixed_variables(&self) -> impl Iterator<Item = (String, String)> {
        let all = self
            .layout
            .env
            .iter()
            .map(|(name, value)| (name.clone(), crate::imports::as_text(value)));
        all.filter(|(_, value)| expression::split(value).is_none())
    }

    /// Folders directly under `/tmp`, beside gh-aw's own, that the author's steps fill and the prompt names.
    pub fn prepared_folders(&self) -> BTreeSet<String> {
        let steps = json!([self.layout.agent.steps, self.layout.steps]).to_string();
        let named = |text: &str| -> BTreeSet<String> {
            let names = text.split("/tmp/").skip(1).filter_map(|rest| {
                rest.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next()
            });
            names
                .map(|name| name.trim_end_matches('.'))
                .filter(|name| !name.is_empty())
                .map(|name| format!("/tmp/{name}"))
                .collect()
        };
        named(&steps)
            .intersection(&named(&self.prompt.text))
            .filter(|folder| *folder != crate::TEMP_FOLDER)
            .cloned()
            .collect()
    }

    /// Whether the policy has an output that carries commits.
    pub fn changes_code(&self) -> bool {
        self.policy.kinds().keys().any(|kind| {
            matches!(kind.as_str(), "create-pull-request" | "push-to-pull-request-branch")
        })
    }

    /// Whether the policy previews everything and writes nothing.
    pub fn is_staged(&self) -> bool {
        json!(self.policy)["staged"] == true
    }

    /// Where a status comment is posted: `issues`, `pull-requests`, `discussions`.
    pub fn status_comment(&self) -> &[&'static str] {
        let silent = self.is_staged() || json!(self.policy)["activation-comments"] == false;
        if silent { &[] } else { &self.gates.status_comment }
    }
}

fn assemble(files: &dyn Files, parts: &[Part], reading: &Reading) -> Option<Workflow> {
    let (own, shared) = parts.split_last()?;
    let mut front = own.front.clone();
    merge::merge(&mut front, shared.iter().map(|part| part.front.clone()).collect(), reading);
    let top = reading.field(&Entry {
        key: String::new(),
        place: front.place.clone(),
        value: front.clone(),
    });
    let mut workflow = top.mapping(|keys| read(keys, &top, own));

    for (part, wanted) in
        shared.iter().filter_map(|part| Some((part, part.front.entry("permissions")?)))
    {
        if let Some(scope) =
            workflow.layout.agent.permissions.lacks(&Grants::read_only(&reading.field(wanted)))
        {
            let message = format!(
                "{} needs the permission `{scope}`; add it under `permissions`",
                part.source.path
            );
            reading.error(own.front.place_of(&["permissions"]), message);
        }
    }
    let scope =
        workflow.layout.scope(workflow.triggers.inputs().map(|(name, _)| name.clone()).collect());
    let mut parser = Parser::new(files, reading, &scope);
    parts.iter().for_each(|part| parser.add(&part.source, part.body.clone(), &part.inputs));
    workflow.prompt = parser.finish();
    workflow.expressions = reading.expressions.take();
    workflow.fingerprint = fingerprint::of(&workflow);

    front.each_text(&mut |node| {
        if node.written().is_some_and(|text| text.contains("needs.detection.")) {
            let message =
                "hubhand has no `detection` job, so this reads whether the agent's job succeeded";
            reading.warn(&node.place, message);
        }
    });

    if workflow.triggers.on.is_empty() {
        return None;
    }
    if workflow.prompt.text.trim().is_empty() && workflow.prompt.expressions.is_empty() {
        reading.error(
            &Place::at_offset(&own.source, own.body.start),
            "the workflow has no prompt; write its instructions after the front matter",
        );
    }
    if workflow.changes_code() && !workflow.checks_out() {
        reading.error(front.place_of(&["checkout"]), "with `checkout: false` there is nothing to make a pull request from; remove one of them");
    }
    Some(workflow)
}

fn read<'a>(keys: &mut Fields<'a>, top: &Field<'a>, own: &Part) -> Workflow {
    let path = own.source.path.clone();
    let file_name = path.rsplit('/').next().unwrap_or_default();
    let id = file_name.rsplit_once('.').map_or(file_name, |(stem, _)| stem).to_owned();
    let or_empty =
        |field: Option<Field<'a>>| field.unwrap_or_else(|| top.standing_for(Value::Null));
    keys.informational("description intent emoji labels metadata redirect private inlined-imports check-for-updates resources imports");
    keys.lacking(
        "features experiments skills plugins dependencies observability evals graders ambient-folders threat-detection-suppress",
        "is something that hubhand lacks; the workflow runs without it",
    );
    keys.lacking(
        "mcp-scripts safe-inputs",
        "asks for inline tools, which hubhand lacks; offer them through `mcp-servers`",
    );
    keys.lacking("runtimes", "installs nothing; the agent gets the runner's toolchains, so add a setup action under `steps`");
    keys.unenforceable(
        "secret-masking",
        "hubhand masks the secrets that it is given, so remove it",
    );

    let mut layout = Layout::default();
    let mut on = or_empty(keys.take("on"));
    let is_given = !on.name.is_empty();
    on.node = triggers::spelled_out(&on.node, on.reading);
    let (triggers, gates) = on.mapping(|on| {
        let triggers = Triggers::read(on, &id);
        layout.read_first(on);
        let gates = Gates::read(on, keys, triggers.has_command());
        (triggers, gates)
    });
    if is_given && on.node.entries().is_empty() {
        on.refuse("names no trigger; add one, such as `workflow_dispatch:`");
    }
    let strict = keys.flag("strict") != Some(false);
    layout.read(keys, strict);
    let (mut tools, comment_memory) =
        or_empty(keys.take("tools")).mapping(|keys| Tools::read(keys, &id));
    keys.take("mcp-servers").into_iter().for_each(|field| tools.read_servers(field));
    keys.take("sandbox").inspect(network::read_sandbox);
    let network = keys.take("network").map(Network::read).unwrap_or_default();
    let beside = Beside { comment_memory, app: keys.take("github-app"), network: &network };
    let (policy, custom_outputs) =
        outputs::read(&or_empty(keys.take("safe-outputs")), beside, &mut layout);
    if let Some(fault) = layout.fault_in_needs() {
        top.reading.error(top.node.place_of(&["jobs"]), fault);
    }

    let (excluded, secret) = (keys.texts("excluded-env"), layout.secret_variables());
    let heading = files::prose_lines(&own.source.text, own.body.clone())
        .find_map(|(_, line)| line.strip_prefix("# "))
        .filter(|heading| !heading.contains("{{"));
    Workflow {
        name: keys
            .text("name")
            .or(heading.map(|heading| heading.trim().to_owned()))
            .unwrap_or_else(|| id.clone()),
        tracker_id: keys.take("tracker-id").and_then(|field| field.parsed(tracker_id)),
        source: keys.text("source"),
        engine: Engine::read(keys),
        checkouts: Checkouts::read(keys.take("checkout")),
        shell_variables: layout
            .env
            .keys()
            .filter(|name| !excluded.contains(name) && !secret.contains(*name))
            .cloned()
            .collect(),
        fingerprint: String::new(),
        front: top.node.clone(),
        prompt: Prompt::default(),
        expressions: BTreeSet::new(),
        path,
        id,
        triggers,
        gates,
        tools,
        network,
        policy,
        custom_outputs,
        layout,
    }
}

fn tracker_id(text: &str) -> Result<String, String> {
    let fits = text.len() >= 8
        && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    if fits {
        Ok(text.to_owned())
    } else {
        Err("must be 8 or more letters, digits, `-` and `_`".to_owned())
    }
}
