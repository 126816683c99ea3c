//! A review: one function from a change and what was said of it before, to findings. It runs no code.
//!
//! [`review`] writes nothing. Its result is printed ([`wording`]), posted ([`post`]) or committed ([`fix`]).

mod bench;
mod check;
mod diff;
mod files;
mod first_look;
mod fix;
mod memory;
mod parts;
mod post;
mod prompts;
mod result;
mod runs;
mod scope;
mod second_look;
mod terminal;
mod wording;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use futures::{StreamExt, stream};
use hubhand_agent::Ending;
use hubhand_git::{Oid, Remote, Store};

use self::bench::Bench;
use self::first_look::Notes;
use self::memory::Standing;
pub(crate) use self::memory::{History, Memory};
use self::parts::{Part, Split};
pub use self::result::{Finding, PastFinding, Review, Severity};
use self::runs::Runs;
use self::scope::Scope;
pub use self::terminal::PullReview;
use crate::error::{Result, failed};
use crate::guidance::Guidance;
use crate::mention::fingerprint;
use crate::{LeftOut, Run};

/// How many conversations run at once. More would mostly meet the provider's rate limit.
const SIDE_BY_SIDE: usize = 4;
/// Models miss more as a diff grows, long before their window is full.
const PART_BYTES: u64 = 60_000;
const LEAST_PART_BYTES: u64 = 6_000;

/// A change to review.
pub(crate) struct Subject {
    pub store: Store,
    /// Where the change left its base branch.
    pub base: Oid,
    /// A commit, or a tree of uncommitted work.
    pub head: Oid,
    /// The commit that guidance and attributes come from.
    pub trusted: Oid,
    /// What the review is asked to look at, if anything.
    pub focus: String,
    /// What the change says of itself, ready for a model.
    pub description: String,
    pub history: History,
    /// The review to build on, and where its commit can be fetched.
    pub last: Option<(Memory, Remote)>,
}

/// A finished review, with what its sinks need.
pub(crate) struct Reviewed {
    pub review: Review,
    /// What the next review may build on, once this one is delivered.
    pub memory: Memory,
    bench: Arc<Bench>,
    /// Indexes of the earlier findings that are fixed now.
    fixed: Vec<usize>,
    /// What this run did itself. The review also names files that earlier runs read only in part.
    has_read: bool,
    fell_short: bool,
}

/// Reviews what is due. How the run ended is in its record, and an error means that there is nothing to show.
pub(crate) async fn review(run: &Run, mut subject: Subject) -> Result<Reviewed> {
    // A review that looked for one thing has not seen the rest.
    let focus = fingerprint(&subject.focus);
    subject.last.take_if(|(last, _)| last.focus != focus);
    let guidance = async { Ok(Guidance::of_commit(&subject.store, &subject.trusted).await?) };
    let (scope, guidance) = run
        .unless_cancelled(async { tokio::try_join!(Scope::of(run, &subject), guidance) })
        .await?;
    let base = subject.base.clone();
    let bench = Arc::new(Bench::new(run, subject, scope, guidance)?);
    let Bench { scope, history, head, .. } = &*bench;

    // At four bytes to a token, a part fills a quarter of the window.
    let part_bytes =
        bench.model.context_window().unwrap_or(PART_BYTES).clamp(LEAST_PART_BYTES, PART_BYTES);
    let Split { parts, cut } = parts::split(&scope.due, part_bytes as usize);
    let looks = look_at_all(&bench, &parts).await;
    let mut review = Review {
        commit: Some(head.to_string()),
        since: scope.since.as_ref().map(Oid::to_string),
        skipped: scope.skipped.clone(),
        unchanged: scope.unchanged,
        ..Review::default()
    };
    let unread = account(&parts, &looks, &cut, &mut review);
    if let Some((_, ending)) = looks.iter().find(|(_, ending)| *ending != Ending::Done) {
        run.update(|record| record.set_ending(ending));
    }

    let (mut candidates, mut fixed) = (Vec::<(Finding, &Part)>::new(), Vec::new());
    for (part, (notes, _)) in parts.iter().zip(looks) {
        let summary = notes.submission.map(|submission| submission.body.trim().to_owned());
        review.summaries.extend(summary.filter(|summary| !summary.is_empty()));
        fixed.extend(notes.fixed);
        for finding in notes.findings {
            if !candidates.iter().any(|(other, _)| other.is_same_as(&finding)) {
                candidates.push((finding, part));
            }
        }
    }
    bench.sift(candidates, &mut review).await;
    run.unless_cancelled(async { Ok(()) }).await?;
    let (has_read, fell_short) = (review.has_read(), !review.is_complete());
    if !parts.is_empty() && !has_read {
        return Err(failed("No file was reviewed, so there is no result."));
    }
    recall_cuts(&scope.cut_before, &mut review);

    fixed.sort_unstable();
    fixed.dedup();
    let mut fixed_ids = Vec::new();
    for (index, earlier) in history.earlier.iter().enumerate() {
        match earlier.standing {
            Standing::Open if fixed.contains(&index) => review.fixed.push(earlier.past()),
            Standing::Open => review.still_open.push(earlier.past()),
            Standing::Closed | Standing::Fixed => {}
        }
        fixed_ids.extend(
            (earlier.standing == Standing::Fixed || fixed.contains(&index))
                .then(|| earlier.id.clone()),
        );
    }
    // A finding outside the change may stem from any file of it.
    let is_crowded = |path: &String| {
        review.over_limit.iter().any(|it| it.path == *path || bench.patch(&it.path).is_none())
    };
    let crowded = scope.still_crowded.clone().unwrap_or_else(|| {
        Runs::of(scope.due.iter().map(|file| (&file.path, is_crowded(&file.path))).collect())
    });
    let memory = Memory {
        commit: head.clone(),
        base,
        change: scope.fingerprint.clone(),
        focus,
        unread,
        crowded,
        fixed: fixed_ids,
    };
    Ok(Reviewed { review, memory, bench, fixed, has_read, fell_short })
}

/// A file that was too large to show whole stays so, or the next push would make the review read as clean.
fn recall_cuts(cuts: &[LeftOut], review: &mut Review) {
    for cut in cuts {
        if review.partly_read.iter().chain(&review.unread).all(|file| file.path != cut.path) {
            review.read.retain(|path| *path != cut.path);
            review.partly_read.push(cut.clone());
        }
    }
}

/// No part is begun once the provider has failed or a limit is near, which leaves room for the second look.
async fn look_at_all(bench: &Arc<Bench>, parts: &[Part]) -> Vec<(Notes, Ending)> {
    let failure = &OnceLock::<Ending>::new();
    let look = |index: usize| async move {
        let limit =
            bench.run.budget().nearly_spent().filter(|_| index > 0).map(|limit| match limit {
                "cost" => Ending::CostLimit,
                "token" => Ending::TokenLimit,
                "time" => Ending::TimeLimit,
                _ => Ending::TurnLimit,
            });
        if let Some(ending) = failure.get().cloned().or(limit) {
            return (index, (Notes::default(), ending));
        }
        let (notes, ending) = bench.first_look(parts, index).await;
        if matches!(ending, Ending::ProviderFailed(_)) {
            failure.get_or_init(|| ending.clone());
        }
        (index, (notes, ending))
    };
    let looks: BTreeMap<_, _> =
        stream::iter(0..parts.len()).map(look).buffer_unordered(SIDE_BY_SIDE).collect().await;
    looks.into_values().collect()
}

/// Lists each file by how much of it was read. Returns the runs of files that the next review must take up.
fn account(
    parts: &[Part],
    looks: &[(Notes, Ending)],
    cut: &[(String, &str)],
    review: &mut Review,
) -> Runs {
    let mut files: BTreeMap<&String, (bool, Option<String>)> = BTreeMap::new();
    for (part, (notes, ending)) in parts.iter().zip(looks) {
        for path in &part.paths {
            let is_claimed = notes.submission.as_ref().is_some_and(|it| !it.unread.contains(path));
            // A model that stops after it has submitted was still mending a finding.
            let gap = match ending {
                Ending::Done if is_claimed => None,
                Ending::Done => Some("the model did not get through it".to_owned()),
                Ending::ProviderFailed(_) => Some("the model's provider failed".to_owned()),
                _ => Some(hubhand_text::shorten(&ending.to_string(), 80).into_owned()),
            };
            let (begun, known_gap) = files.entry(path).or_default();
            *begun |= is_claimed || !notes.findings.is_empty();
            *known_gap = known_gap.take().or(gap);
        }
    }
    let unread = Runs::of(files.iter().map(|(path, (_, gap))| (*path, gap.is_some())).collect());
    let cut: HashMap<&String, &str> = cut.iter().map(|(path, why)| (path, *why)).collect();
    for (path, (begun, gap)) in files {
        let (reason, path) = (gap.or(cut.get(path).map(|why| (*why).to_owned())), path.clone());
        match reason {
            None => review.read.push(path),
            Some(reason) if begun => review.partly_read.push(LeftOut { path, reason }),
            Some(reason) => review.unread.push(LeftOut { path, reason }),
        }
    }
    unread
}
