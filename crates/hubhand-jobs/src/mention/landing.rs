//! Turns the working tree into a commit, keeps a copy as a patch, and takes it through the gate.

use std::time::Duration;

use hubhand_gate::approval::PROTECTED_PATHS;
use hubhand_gate::{Gate, Item, Landing, PathSet, Policy, Proposals, Receipt, Trigger};
use hubhand_git::{Change, Identity, Oid, Store};
use hubhand_text::{code_span, one_line, shorten};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::Visit;
use super::ground::Ground;
use super::patch::PATCH_FILE;
use super::state::Proposed;
use super::target::Target;
use crate::capture::{self, Captured, PROTECTED};
use crate::error::{Result, failed, misconfigured};
use crate::record::{Delivery, Status};

/// What is left of a cancelled job's time once the comment's share is taken off.
const GRACE_FOR_PUSH: Duration = Duration::from_secs(4);
const TITLE_CHARS: usize = 72;

/// The output kind that lands work on this target.
pub(super) fn kind(target: &Target) -> &'static str {
    if target.pull.is_some() { "push_to_pull_request_branch" } else { "create_pull_request" }
}

/// Where work will land, and under which rules.
pub(crate) struct Course {
    pub target: Target,
    pub store: Store,
    pub protected: PathSet,
    /// Whether a person has approved this very change.
    pub approved: bool,
    /// Whether commits go through the API, which signs them.
    signed: bool,
    default_branch: String,
}

impl Visit<'_> {
    /// Settles where work will land. It fails if none could.
    pub(crate) async fn course(&self, ground: &Ground) -> Result<Course> {
        let target = self.target(ground).await?;
        let signed = self.check_landing(ground, &target).await?;
        let patterns = self.desk.run.settings.protected_paths.patterns().iter().cloned();
        let protected = PathSet::new(patterns.chain(PROTECTED_PATHS.map(str::to_owned)))
            .map_err(misconfigured)?;
        let (store, default_branch) = (ground.store().clone(), ground.default_branch.clone());
        Ok(Course { target, store, protected, approved: false, signed, default_branch })
    }

    /// The gate with the built-in policy of a mention. With `doubtful`, the work waits for a person in any case.
    pub(super) fn gate(&self, course: &Course, doubtful: bool) -> Result<Gate> {
        let (desk, target) = (self.desk, &course.target);
        let (settings, record) = (&desk.run.settings, desk.run.record());
        let mut options = json!({
            "signed-commits": course.signed,
            "protected-files": "allowed",
            "allow-workflows": true,
            "if-no-changes": "ignore",
            "max-patch-size": 10240,
            "max-patch-files": 3000,
        });
        let mut landing = Landing {
            protected_paths: course.protected.clone(),
            store: Some(course.store.clone()),
            start: Some(target.base.clone()),
            // On hubhand's own pull request, merging is the approval.
            disable_auto_merge: settings.require_push_approval && !course.approved,
            ..Landing::default()
        };
        match &target.pull {
            Some(pull) => {
                let awaits_approval = if pull.own {
                    doubtful && !pull.draft
                } else {
                    doubtful || settings.require_push_approval
                };
                landing.propose_only = pull.fork || (awaits_approval && !course.approved);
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
                options["draft"] =
                    (doubtful || record.unverified.is_some() || settings.require_push_approval)
                        .into();
                options["fallback-as-issue"] = false.into();
                options["allowed-labels"] = json!([]);
            }
        }
        let policy = self
            .policy()
            .and_then(|policy| policy.with(&kind(target).replace('_', "-"), options))
            .map_err(misconfigured)?;
        let gate = Gate::new(&policy, self.gate_run(&course.default_branch), desk.executor.clone())
            .map_err(misconfigured)?;
        let trigger = settings
            .ci_trigger_token
            .iter()
            .map(|token| ("GH_AW_CI_TRIGGER_TOKEN".to_owned(), token.expose_secret().to_owned()));
        Ok(gate.with_landing(landing).with_credentials(&policy, &trigger.collect()))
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

    /// Lands `work`, which is built on the target's `start`. `call` is the agent's own call of the output tool, if any.
    pub(crate) async fn land(
        &mut self,
        course: &Course,
        work: &Captured,
        call: Option<Item>,
        needs_approval: bool,
    ) -> Result<()> {
        let (run, store, target) = (&self.desk.run, &course.store, &course.target);
        let protected = work.left_out.iter().filter(|file| file.reason == PROTECTED);
        let protected: Vec<String> = protected.map(|file| code_span(&file.path)).collect();
        run.update(|record| record.left_out.clone_from(&work.left_out));
        capture::describe(run, store, &target.start, &work.tree).await?;

        let record = run.record();
        if record.files.is_empty() && target.conflicts.is_empty() {
            return match protected.is_empty() {
                true => Ok(()),
                false => Err(failed(format!(
                    "Nothing was published, since only protected paths changed: {}.",
                    protected.join(", ")
                ))),
            };
        }
        self.save_patch(store, &target.base, &work.tree).await?;
        let is_unfinished = record.stop_reason.is_some() || record.status == Status::Failed;
        let doubtful =
            needs_approval || !protected.is_empty() || is_unfinished || record.check_fails();
        let delivered = self
            .desk
            .before_the_kill(GRACE_FOR_PUSH, self.deliver(course, &work.tree, call, doubtful))
            .await;
        delivered.unwrap_or_else(|| Err(failed("There was no time left to push."))).map_err(|error| match run.record().branch {
            Some(_) => error,
            None => failed(format!("{error}\n\nThe edits are kept as `{PATCH_FILE}` in the run's artifact; `git apply` restores them.")),
        })
    }

    async fn deliver(
        &mut self,
        course: &Course,
        tree: &Oid,
        call: Option<Item>,
        doubtful: bool,
    ) -> Result<()> {
        let (store, target) = (&course.store, &course.target);
        let unresolved: Vec<String> =
            target.unresolved(store, tree).await?.iter().map(|path| code_span(path)).collect();
        if !unresolved.is_empty() {
            return Err(failed(format!(
                "Nothing was pushed, since conflict markers remain in {}.",
                unresolved.join(", ")
            )));
        }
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
        // The commit with the markers was only something to work from.
        let parents = match &target.merged {
            Some(merged) if !target.conflicts.is_empty() => vec![&target.base, merged],
            _ => vec![&target.start],
        };
        let commit = store.new_commit(tree, &parents, &message, &self.identity().await?).await?;
        let change = store.change(&target.base, &commit, target.merged.as_ref()).await?;
        self.hand_to_gate(course, item, change, doubtful).await?;

        let landed =
            self.desk.run.record().receipts.pop().and_then(|receipt| receipt.code?.pull_number);
        let was_ours_before =
            target.pull.as_ref().map_or(target.fork_point != target.base, |pull| pull.own);
        if let Some(number) = landed.filter(|_| was_ours_before)
            && let Err(error) = self.refresh_description(course, number, tree).await
        {
            self.desk.run.note(format!(
                "The pull request's description still tells of an earlier commit. {error}"
            ));
        }
        Ok(())
    }

    pub(super) async fn hand_to_gate(
        &mut self,
        course: &Course,
        item: Item,
        change: Change,
        doubtful: bool,
    ) -> Result<()> {
        let receipts =
            self.gate(course, doubtful)?.apply(&Proposals::new(vec![item], Some(change))).await;
        self.take_receipts(&course.target, receipts)
    }

    fn item_in_place_of_a_call(&self, target: &Target) -> Item {
        if !target.conflicts.is_empty() {
            let message = format!("Merge {} into {}", target.base_branch.0, target.branch);
            return Item::new(kind(target), json!({ "message": message }));
        }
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
            let earlier = self
                .state
                .proposed
                .take()
                .filter(|_| target.start != target.base && target.conflicts.is_empty());
            let fixed_threads = earlier.map(|earlier| earlier.fixed_threads).unwrap_or_default();
            let (branch, base, merged) =
                (code.branch.clone(), Some(target.base.clone()), target.merged.clone());
            self.state.proposed =
                waits_aside.then_some(Proposed { branch, base, merged, fixed_threads });
            let can_apply =
                waits_aside && self.pull().is_some_and(|(_, pull)| !pull.cross_repository);
            let apply = code_span(&format!("{} apply", run.settings.trigger_phrase));
            run.update(|record| {
                record.next_step =
                    can_apply.then(|| format!("Comment {apply} to add it to this pull request."));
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
