//! The agent's phase. It writes nothing to GitHub, and ends in a [`Handover`].

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use hubhand_agent::{Conversation, Finish};
use hubhand_gate::Recorder;
use hubhand_git::Identity;
use hubhand_tools::output_tools;
use hubhand_workflow::names;

use super::bench::Bench;
use super::folder::{Need, TempFolder};
use super::memory::Memories;
use super::{Handover, WorkflowRun, custom, examine, prompt, tools};
use crate::crew::{JobTools, joined};
use crate::error::{Result, misconfigured};
use crate::workshop::{Site, Workshop};
use crate::{Mode, Record, Run, Settings};

const EDITING_TOOLS: [&str; 3] = ["write_file", "edit_file", "delete"];
/// The kinds that every policy has, which report on a run and deliver nothing.
const REPORTS: [&str; 4] = ["noop", "missing-tool", "missing-data", "report-incomplete"];

impl WorkflowRun {
    /// The file's keys as settings. `given` are options that a person has typed, which win.
    pub fn settings<'g>(
        &self,
        given: impl IntoIterator<Item = (&'g str, &'g str)>,
    ) -> Result<Settings> {
        let (workflow, engine) = (&self.workflow, &self.workflow.engine);
        let given: Vec<(&str, &str)> = given.into_iter().collect();
        let model =
            engine.model.as_deref().or(self.variable(names::MODEL)).unwrap_or(engine.default_model);
        let is_compatible = model.parse().is_ok_and(|model: hubhand_models::ModelChoice| {
            model.provider == hubhand_models::Provider::Compatible
        });
        let own = [
            ("model", Some(model.to_owned())),
            (
                "base_url",
                self.variable(names::BASE_URL).filter(|_| is_compatible).map(str::to_owned),
            ),
            (
                "max_cost_usd",
                Some(engine.max_cost_usd.map_or("none".to_owned(), |usd| usd.to_string())),
            ),
            ("max_runtime_minutes", Some(engine.timeout_minutes.to_string())),
            ("recursion_limit", Some(engine.max_turns.min(u32::MAX.into()).to_string())),
            (
                "shell_timeout_seconds",
                workflow
                    .tools
                    .timeout_seconds
                    .map(|seconds| seconds.min(u32::MAX.into()).to_string()),
            ),
        ];
        let own = own.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?)));
        let mut settings =
            Settings::from_options(own.chain(given.iter().copied())).map_err(misconfigured)?;
        let is_given = |wanted: &str| given.iter().any(|(name, _)| *name == wanted);
        if !is_given("network") {
            settings.network = examine::network(workflow).map_err(misconfigured)?;
        }
        if !is_given("mcp_config") && !workflow.tools.servers.is_empty() {
            let config =
                hubhand_tools::McpConfig::from_servers(workflow.tools.servers.clone().into())
                    .map_err(misconfigured)?;
            let [startup, call] =
                [workflow.tools.startup_timeout_seconds, workflow.tools.timeout_seconds]
                    .map(|seconds| seconds.map(Duration::from_secs));
            settings.mcp_config = Some(config.with_timeouts(startup, call));
        }
        settings.shell_env.extend(
            workflow
                .shell_variables
                .iter()
                .filter(|name| self.host.environment.contains_key(*name))
                .cloned(),
        );
        if !workflow.tools.edit {
            settings.harness_profile.excluded_tools.extend(EDITING_TOOLS.map(str::to_owned));
        }
        Ok(settings)
    }

    /// Runs the agent in `workspace`. A failure is in the record, and whatever was queued before it is handed over.
    pub async fn work(&self, mut settings: Settings, workspace: &Path) -> (Record, Handover) {
        // Prompts tell the agent to commit and merge, which git refuses to somebody with no name.
        let (mut host, Identity { name, email }) = (self.host.clone(), self.author());
        for role in ["AUTHOR", "COMMITTER"] {
            let variables = [
                (format!("GIT_{role}_NAME"), name.clone()),
                (format!("GIT_{role}_EMAIL"), email.clone()),
            ];
            settings.shell_env.extend(variables.iter().map(|(name, _)| name.clone()));
            host.environment.extend(variables);
        }
        let run = Run::new(settings, host);
        run.update(|record| {
            (record.mode, record.instruction) = (Mode::Agent, Some(self.workflow.name.clone()))
        });
        let mut handover =
            Handover { model: Some(run.settings.model.name.clone()), ..Handover::default() };
        if let Err(error) = self.converse(&run, workspace, &mut handover).await {
            run.update(|record| record.fail(error));
        }
        run.update(|record| {
            if let Some(detail) = record.stop_detail.as_mut() {
                for (option, key) in [
                    ("max_cost_usd", "max-ai-credits"),
                    ("max_runtime_minutes", "timeout-minutes"),
                    ("recursion_limit", "max-turns"),
                ] {
                    *detail = detail.replace(option, key);
                }
            }
            match record.stop_detail.clone() {
                Some(detail) if handover.items().is_empty() => {
                    record.fail(format!("The agent stopped with no output: {detail}."))
                }
                _ if handover.items().is_empty() => record.settle(),
                _ if record.status == crate::Status::Working => {
                    record.status = crate::Status::Success
                }
                _ => {}
            }
        });
        let record = run.record();
        handover.failure =
            record.error.as_deref().map(|error| self.host.secrets.redact(error).into_owned());
        (record, handover)
    }

    async fn converse(&self, run: &Run, workspace: &Path, handover: &mut Handover) -> Result<()> {
        let workflow = &self.workflow;
        run.model(None)?;
        let need = match &self.source {
            None => Need::AsItIs,
            Some(_) if workflow.prepares_temp_folder() => Need::Prepared,
            Some(_) => Need::Empty,
        };
        let temp = TempFolder::claim(&self.host, need)?;
        let temp_name = temp.path.to_string_lossy();
        let task = self.prompt(&temp_name)?;
        let gate = Arc::new(self.gate(self.gate_run())?);
        let root = workspace.join(&workflow.checkouts.folder);
        let preparing = async {
            tokio::try_join!(self.ground(run, &root), self.recall(&temp), self.reading_tools(run))
        };
        let ((ground, guidance), memories, reads) = run.unless_cancelled(preparing).await?;

        let mut folders = vec![temp.path.clone()];
        folders.extend(
            workflow
                .prepared_folders()
                .into_iter()
                .map(PathBuf::from)
                .filter(|folder| folder.is_dir()),
        );
        folders.extend((!workflow.checkouts.folder.is_empty()).then(|| workspace.to_owned()));
        let site = Site {
            root: root.clone(),
            guidance,
            protected: run.settings.protected_paths.clone(),
            readable: ground.iter().flat_map(|ground| ground.worktree.object_folders()).collect(),
            folders: folders.clone(),
            commands: tools::commands(workflow, &run.settings),
            ..Site::default()
        };
        let workshop = if site.commands.is_some() {
            if self.variable("RUNNER_ENVIRONMENT") == Some("github-hosted") {
                crate::workshop::enable_namespaces(run).await;
            }
            Workshop::open(run, site).await?
        } else {
            Workshop::with_servers_only(run, site).await?
        };
        workshop.set_up(run).await?;
        let situation = [self.situation(&temp_name)]
            .into_iter()
            .chain(ground.as_ref().map(|ground| ground.situation.clone()));
        let situation: Vec<String> =
            situation.chain(memories.briefing.clone()).chain([workshop.orientation()]).collect();
        folders.insert(0, root);
        let bench =
            Arc::new(Bench { run: run.clone(), workshop, ground, folders, author: self.author() });

        let (recorder, queue, memories) = (
            Arc::new(Recorder::new(gate, Some(bench.clone()))),
            custom::Queue::default(),
            Arc::new(memories),
        );
        let mut writes = output_tools(recorder.clone());
        writes.extend(workflow.custom_outputs.iter().map(|output| custom::tool(output, &queue)));
        let instructions =
            [prompt::INSTRUCTIONS, if workflow.changes_code() { prompt::CHANGES_CODE } else { "" }];
        let mut agent = bench.workshop.agent(run, &instructions, JobTools { reads, writes })?;
        let delivers = !workflow.custom_outputs.is_empty()
            || workflow
                .policy
                .kinds()
                .keys()
                .any(|kind| !REPORTS.contains(&kind.as_str()) && kind != "comment-memory");
        let finish = LastLook {
            recorder: recorder.clone(),
            queue: queue.clone(),
            memories: memories.clone(),
            delivers,
            spoken: AtomicBool::new(false),
        };
        agent.finish = Some(Arc::new(finish));
        run.converse(
            &agent,
            &mut Conversation::default(),
            joined([&task, "---", &situation.join("\n")]).into(),
        )
        .await;

        bench.workshop.close(run).await?;
        handover.memories = memories.close(run, &recorder).await;
        let mut proposals = recorder.proposals(None).await;
        proposals.items.append(&mut *queue.lock().await);
        handover.proposals = Some(proposals);
        if workflow.changes_code() && !handover.has_commits() {
            handover.patch = bench.patch().await?;
        }
        Ok(())
    }

    /// This job's token is not the one that will push, so commits bear the name that Actions' own have.
    fn author(&self) -> Identity {
        let host = self.executor.client().endpoints().host();
        Identity {
            name: "github-actions[bot]".to_owned(),
            email: format!("41898282+github-actions[bot]@users.noreply.{host}"),
        }
    }
}

/// Tells the model, once, of work that would be lost if it ended now.
struct LastLook {
    recorder: Arc<Recorder>,
    queue: custom::Queue,
    memories: Arc<Memories>,
    /// Whether the workflow has an output to deliver.
    delivers: bool,
    spoken: AtomicBool,
}

#[async_trait]
impl Finish for LastLook {
    async fn check(&self, _: &str) -> Option<String> {
        let mut remarks: Vec<String> = self
            .memories
            .changes()
            .1
            .iter()
            .map(|problem| format!("Memory will not be kept as it is: {problem}."))
            .collect();
        if self.delivers
            && self.recorder.proposals(None).await.items.is_empty()
            && self.queue.lock().await.is_empty()
        {
            remarks.push("You have called no output tool, so nothing will be published. Call one, or noop if there is nothing to do.".to_owned());
        }
        (!remarks.is_empty() && !self.spoken.swap(true, Ordering::Relaxed))
            .then(|| remarks.join("\n"))
    }
}
