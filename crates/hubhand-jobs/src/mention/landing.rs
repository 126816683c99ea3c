//! Turns the working tree into a commit, keeps a copy as a patch, and takes it through the gate.

use std::time::Duration;

use hubhand_gate::{Gate, Item, Landing, Policy, Proposals, Receipt, Trigger};
use hubhand_git::{Identity, Oid, Store};
use hubhand_text::{Leak, code_span, one_line, shorten};
use hubhand_workspace::Operation;
use serde_json::{Value, json};

use super::implement::Bench;
use super::state::Proposed;
use super::target::Target;
use super::{ARTIFACT_FOLDER, Visit};
use crate::capture::{self, PROTECTED};
use crate::error::{Result, failed, misconfigured};
use crate::record::{Delivery, Status};

const PATCH_FILE: &str = "change.patch";
/// What is left of a cancelled job's time once the comment's share is taken off.
const GRACE_FOR_PUSH: Duration = Duration::from_secs(4);
const TITLE_CHARS: usize = 72;

/// The output kind that lands work on this target.
pub(super) fn kind(target: &Target) -> &'static str {
    if target.pull.is_some() { "push_to_pull_request_branch" } else { "create_pull_request" }
}

impl Visit<'_> {
    /// The gate with the built-in policy of a mention. With `doubtful`, the work waits for a person in any case.
    pub(super) fn gate(&self, bench: &Bench, doubtful: bool) -> Result<Gate> {
        let (desk, target) = (self.desk, &bench.target);
        let (settings, record) = (&desk.run.settings, desk.run.record());
        let mut options = json!({
            "signed-commits": bench.signed,
            "protected-files": "allowed",
            "allow-workflows": true,
            "if-no-changes": "ignore",
            "max-patch-size": 10240,
            "max-patch-files": 3000,
        });
        let mut landing = Landing {
            protected_paths: bench.protected.clone(),
            store: Some(bench.ground.store().clone()),
            start: Some(target.base.clone()),
            // On hubhand's own pull request, merging is the approval.
            disable_auto_merge: settings.require_push_approval,
            ..Landing::default()
        };
        match &target.pull {
            Some(pull) => {
                let awaits_approval = if pull.own {
                    doubtful && !pull.draft
                } else {
                    doubtful || settings.require_push_approval
                };
                landing.propose_only = pull.fork || awaits_approval;
                landing.side_branch = Some(pull.side_branch.clone());
                options["fallback-as-pull-request"] = false.into();
                options["check-branch-protection"] = false.into();
            }
            None => {
                landing.branch = Some(target.branch.clone());
                landing.side_branch = self.thread.map(|thread| {
                    format!("{}proposed/{}", settings.branch_prefix.0, thread.number)
                });
                (landing.before, landing.after) = (
                    desk.report.above_description(&record),
                    desk.report.below_description(&record),
                );
                options["base-branch"] = target.base_branch.0.clone().into();
                options["draft"] = (doubtful || settings.require_push_approval).into();
                options["fallback-as-issue"] = false.into();
                options["allowed-labels"] = json!([]);
            }
        }
        let policy = self
            .policy()
            .and_then(|policy| policy.with(&kind(target).replace('_', "-"), options))
            .map_err(misconfigured)?;
        Ok(Gate::new(&policy, self.gate_run(&bench.ground.default_branch), desk.executor.clone())
            .map_err(misconfigured)?
            .with_landing(landing))
    }

    /// What the policies of all built-in jobs share.
    pub(crate) fn policy(&self) -> Result<Policy, hubhand_gate::PolicyError> {
        let hosts = &self.desk.run.settings.allowed_link_hosts;
        Policy::default()
            .with("footer", false.into())?
            .with("mentions", false.into())?
            .with("allowed-domains", json!(hosts))
    }

    pub(crate) fn gate_run(&self, default_branch: &str) -> hubhand_gate::Run {
        let desk = self.desk;
        // One run may answer several requests, whose items must not pass for each other's.
        let id = format!("{}-{}", desk.workflow.run_id, self.request.key().unwrap_or_default());
        hubhand_gate::Run {
            url: desk.report.run_url.clone(),
            trigger: self.thread.map(|thread| {
                if thread.pull.is_some() {
                    Trigger::PullRequest(thread.number)
                } else {
                    Trigger::Issue(thread.number)
                }
            }),
            trigger_phrases: vec![desk.run.settings.trigger_phrase.clone()],
            default_branch: Some(default_branch.to_owned()),
            ..hubhand_gate::Run::new(desk.repo(), id, "hubhand")
        }
    }

    /// Lands whatever the agent changed. `call` is its own call of the output tool, if it made one.
    pub(super) async fn land(
        &mut self,
        bench: Bench,
        call: Option<Item>,
        needs_approval: bool,
    ) -> Result<()> {
        let (run, store, target) = (&self.desk.run, bench.ground.store(), &bench.target);
        // The user's rules hold for what commands wrote too.
        let forbidden = |path: &str| {
            bench.protected.matches(path)
                || !run.settings.filesystem_permissions.permits(Operation::Write, path)
        };
        let captured = bench
            .baseline
            .capture(&bench.ground.worktree, &target.start, &bench.workshop.written(), &forbidden)
            .await?;
        let protected: Vec<String> = captured
            .left_out
            .iter()
            .filter(|file| file.reason == PROTECTED)
            .map(|file| code_span(&file.path))
            .collect();
        run.update(|record| record.left_out.clone_from(&captured.left_out));
        capture::describe(run, store, &target.start, &captured.tree).await?;

        let record = run.record();
        let landed = if !record.files.is_empty() {
            self.save_patch(store, &target.base, &captured.tree).await?;
            let doubtful = needs_approval
                || !protected.is_empty()
                || record.stop_reason.is_some()
                || record.status == Status::Failed;
            let delivered = self
                .desk
                .before_the_kill(
                    GRACE_FOR_PUSH,
                    self.deliver(&bench, &captured.tree, call, doubtful),
                )
                .await;
            delivered.unwrap_or_else(|| Err(failed("There was no time left to push.")))
        } else if protected.is_empty() {
            Ok(())
        } else {
            return Err(failed(format!(
                "Nothing was published, since only protected paths changed: {}.",
                protected.join(", ")
            )));
        };
        if !run.host.cancel.is_cancelled() {
            bench.ground.leave(&captured.tree).await;
        }
        landed.map_err(|error| match run.record().branch {
            Some(_) => error,
            None => failed(format!("{error}\n\nThe edits are kept as `{PATCH_FILE}` in the run's artifact; `git apply` restores them.")),
        })
    }

    /// Writes the change into the artifact before anything can refuse it, without any file that holds a secret.
    async fn save_patch(&self, store: &Store, base: &Oid, tree: &Oid) -> Result<()> {
        let secrets = &self.desk.run.host.secrets;
        let mut files = store.files(base, tree).await?;
        let ids: Vec<Oid> =
            files.iter().filter_map(|file| Some(file.after.as_ref()?.1.clone())).collect();
        let mut blobs = store.blobs(&ids).await?.into_iter();
        let leaks = |bytes: &[u8]| secrets.scan(bytes) == Some(Leak::Known);
        files.retain(|file| {
            let content = file.after.as_ref().and_then(|_| blobs.next()).unwrap_or_default();
            !leaks(&content) && !leaks(file.path.as_bytes())
        });
        let patch = store.patch(base, &store.tree_with(base, &files).await?).await?;
        // The lines around an edit can hold a secret that was in the repository already.
        let patch = if leaks(&patch) {
            secrets.redact(&String::from_utf8_lossy(&patch)).into_owned().into_bytes()
        } else {
            patch
        };
        let file = self.desk.workflow.scratch.join(ARTIFACT_FOLDER).join(PATCH_FILE);
        // A run that answers several requests keeps each one's patch.
        let file = (1..)
            .map(|count| {
                if count == 1 {
                    file.clone()
                } else {
                    file.with_file_name(format!("change-{count}.patch"))
                }
            })
            .find(|file| !file.exists());
        file.map_or(Ok(()), |file| std::fs::write(file, patch))
            .map_err(|error| failed(format!("The patch could not be saved: {error}.")))
    }

    async fn deliver(
        &mut self,
        bench: &Bench,
        tree: &Oid,
        call: Option<Item>,
        doubtful: bool,
    ) -> Result<()> {
        let (store, target) = (bench.ground.store(), &bench.target);
        let item = call.unwrap_or_else(|| self.item_in_place_of_a_call(target));
        let message = ["title", "message"]
            .iter()
            .find_map(|field| item.fields.get(*field).and_then(Value::as_str))
            .unwrap_or_default();
        let (subject, body) = message.trim().split_once('\n').unwrap_or((message, ""));
        let sanitizer = hubhand_text::Sanitizer {
            max_closing_keywords: 0,
            ..self.desk.report.sanitizer.clone()
        };
        let message = format!("{}\n\n{}", sanitizer.title(subject), sanitizer.clean(body.trim()));
        let commit =
            store.new_commit(tree, &[&target.start], &message, &self.identity().await?).await?;

        let proposals =
            Proposals::new(vec![item], Some(store.change(&target.base, &commit, None).await?));
        let receipts = self.gate(bench, doubtful)?.apply(&proposals).await;
        self.take_receipts(target, receipts)
    }

    fn item_in_place_of_a_call(&self, target: &Target) -> Item {
        let request = self.request.instruction.lines().next().unwrap_or_default();
        let title = self
            .thread
            .filter(|_| target.pull.is_none() && self.state.turns.is_empty())
            .map_or(request, |thread| &thread.title);
        let mut title = shorten(&one_line(title), TITLE_CHARS).into_owned();
        if let Some(first) = title.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        let record = self.desk.run.record();
        let summary = record.summary.as_deref().unwrap_or("The agent left no description.");
        let body = hubhand_text::fit(
            summary,
            "",
            40_000,
            "*Cut here. The whole text is in the run's summary.*",
        )
        .text;
        Item::new(
            kind(target),
            if target.pull.is_some() {
                json!({ "message": title })
            } else {
                json!({ "title": title, "body": body })
            },
        )
    }

    /// The token's own account, which is how GitHub knows whose avatar to show.
    pub(crate) async fn identity(&self) -> Result<Identity> {
        let client = self.desk.executor.client();
        let name = client.viewer().await?.to_string();
        let id = self
            .thread
            .and_then(|thread| thread.viewer_id)
            .map(|id| format!("{id}+"))
            .unwrap_or_default();
        Ok(Identity {
            email: format!("{id}{name}@users.noreply.{}", client.endpoints().host()),
            name,
        })
    }

    /// Records what the gate did. A dropped item is an error.
    pub(crate) fn take_receipts(&mut self, target: &Target, receipts: Vec<Receipt>) -> Result<()> {
        let run = &self.desk.run;
        for receipt in &receipts {
            receipt.notes.iter().for_each(|note| run.note(note));
            let Some(code) = &receipt.code else { continue };
            let delivery = match (code.pull_number, &target.pull) {
                (None, _) => Delivery::Branch,
                (Some(_), Some(_)) => Delivery::Pushed,
                (Some(_), None) => Delivery::PullRequest,
            };
            let waits_aside = delivery == Delivery::Branch && target.pull.is_some();
            self.state.proposed = waits_aside
                .then(|| Proposed { branch: code.branch.clone(), base: target.base.clone() });
            run.update(|record| {
                (record.delivery, record.branch) = (Some(delivery), Some(code.branch.clone()));
                record.pr_url = receipt.url.clone().filter(|_| delivery != Delivery::Pushed);
                record.approval_pending = Some(delivery == Delivery::Branch || code.draft);
            });
        }
        let dropped = receipts
            .iter()
            .filter(|receipt| receipt.is_failure())
            .filter_map(|receipt| receipt.reason.as_deref());
        let dropped = dropped.collect::<Vec<_>>().join("\n\n");
        run.update(|record| record.receipts.extend(receipts));
        if dropped.is_empty() {
            Ok(())
        } else {
            Err(failed(format!("The result could not be published in full: {dropped}")))
        }
    }
}
