//! Whole runs of the real program with faults at random points, each judged on what it leaves behind.

mod check;
mod inject;
mod plan;
mod script;

use std::path::Path;
use std::time::{Duration, Instant};

use self::check::Evidence;
use self::inject::Injector;
pub use self::plan::{Fault, Plan, Point, Story};
use crate::model::Step;
use crate::runner::{Finished, Job, Scene};

const DUMMY_SECRET: &str = "dummy-deploy-secret-5c1e77a0d2";
const PERSONS_BRANCH: &str = "topic";
const AGENTS_BRANCH: &str = "hubhand/issue-1";
/// Far beyond every retry. It only keeps a run that hangs from hanging the sweep.
const LONGEST_RUN: Duration = Duration::from_mins(10);

/// How one run went.
pub struct Trial {
    /// What was asked for.
    pub plan: Plan,
    /// The faults whose point the run reached.
    pub struck: Vec<Fault>,
    /// The `status` output.
    pub status: String,
    /// The promises that it broke.
    pub violations: Vec<String>,
    /// The job's log and its requests to GitHub.
    pub transcript: String,
}

/// Runs `program` through the plan of `seed`.
pub fn trial(program: &Path, seed: u64) -> Trial {
    let plan = Plan::of(seed);
    let scene = Scene::new(program, &[("README.md", "Widgets\n")]);
    let app = plan.as_app.then(|| {
        scene.github.app(
            "helper",
            "contents:write issues:write pull-requests:write",
            &[&scene.repo],
        )
    });
    let mention = |number, text| {
        let job = scene
            .mention(number, text)
            .env("DEPLOY_TOKEN", DUMMY_SECRET)
            .input("verified_commits", &plan.signed.to_string())
            .input("require_push_approval", &(plan.story != Story::Push).to_string())
            .input("comment_debounce_ms", if plan.chatty { "1" } else { "" });
        match &app {
            Some(app) => {
                job.input("app_id", &app.id.to_string()).input("app_private_key", &app.private_key)
            }
            None => job,
        }
    };
    let (number, branch) = open_thread(&scene, plan.story);
    if plan.story == Story::FollowUp {
        let earlier = [script::write("earlier.txt"), Step::say("Begun.")];
        mention(number, "@agent make a start").script(earlier).run().ended("success");
    }
    let job = mention(number, "@agent write the notes");
    let tips_before = scene.repo.branches().iter().filter_map(|it| scene.repo.tip(it)).collect();
    let earlier_requests = scene.model.requests().len();
    scene.github.clear_requests();

    let mut injector = Injector::arm(&scene, &plan, branch);
    let (finished, hung) = run_to_end(job, &mut injector);
    scene.github.clear_faults();
    if finished.code != Some(0) || injector.struck.contains(&Fault::Cancellation) {
        run_closing_step(&finished);
    }

    let evidence = Evidence {
        scene: &scene,
        plan: &plan,
        number,
        finished: &finished,
        requests: scene.model.requests().split_off(earlier_requests),
        struck: &injector.struck,
        persons_commits: &injector.persons_commits,
        tips_before,
        app_key: app.as_ref().map(|app| app.private_key.as_str()),
    };
    let mut violations = evidence.violations();
    violations.extend(hung.then(|| "it hung".to_owned()));
    let requests = scene.github.requests().into_iter().map(|request| {
        let injected = if request.injected { " (injected)" } else { "" };
        format!(
            "{}{injected} {}\n",
            request.status,
            request.write.clone().unwrap_or(request.line())
        )
    });
    Trial {
        status: finished.output("status").to_owned(),
        transcript: format!("{}\n{}", finished.log, requests.collect::<String>()),
        struck: injector.struck.clone(),
        violations,
        plan: plan.clone(),
    }
}

/// The thread's number, and the branch that its work is for.
fn open_thread(scene: &Scene, story: Story) -> (u64, &'static str) {
    let repo = &scene.repo;
    match story {
        Story::NewPull | Story::FollowUp => {
            (repo.open_issue("maintainer", "Notes are missing", "Write some."), AGENTS_BRANCH)
        }
        Story::Proposal | Story::Push => {
            repo.commit(PERSONS_BRANCH, "maintainer", "Add a topic", &[("topic.txt", "Topic\n")]);
            (repo.open_pull("maintainer", PERSONS_BRANCH, "Add a topic", "Here."), PERSONS_BRANCH)
        }
    }
}

fn run_to_end<'a>(job: Job<'a>, injector: &mut Injector) -> (Finished<'a>, bool) {
    let (mut running, began) = (job.start(), Instant::now());
    while !running.has_ended() {
        if began.elapsed() > LONGEST_RUN {
            running.signal("KILL");
            return (running.wait(), true);
        }
        injector.serve(&running);
    }
    (running.wait(), false)
}

/// The step of `action.yml` that follows a run which failed or was cancelled.
fn run_closing_step(finished: &Finished) {
    let folder = finished.output("run_folder");
    let step = finished.job.command().args(["action", "--after-kill", folder]).output();
    step.expect("the program starts");
}
