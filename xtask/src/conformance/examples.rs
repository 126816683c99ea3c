//! Lints every workflow in `examples/`, and plays those that need no outside service.

use std::fs;

use anyhow::{Context, Result, ensure};
use hubhand_testkit::github::{Job, Repo, Webhook};
use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{SAMPLE_FILES, Scene};
use serde_json::json;

use super::act::{Act, lint, sample};
use super::{Args, Tally};
use crate::project;

const APP_PERMISSIONS: &str = "contents:write issues:write pull-requests:write";

pub fn run(_: &Args, tally: &mut Tally) -> Result<()> {
    for entry in fs::read_dir(project::root().join("examples"))? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "yml") {
            tally.case(&path.display().to_string(), lint(&fs::read_to_string(&path)?));
        }
    }
    let misspelt = example("agent")?.replace(" model:", " modle:");
    let unpinned =
        example("agent")?.replace("uses: actions/checkout@", "uses: actions/checkout@v7 #");
    for (fault, workflow) in [("modle", misspelt), ("unpinned-uses", unpinned)] {
        let found = lint(&workflow).err().filter(|error| error.to_string().contains(fault));
        tally.case(fault, found.map(drop).context("the linters missed it"));
    }

    for name in [
        "agent",
        "approval-gate",
        "fix-ci",
        "github-app",
        "issue-automation",
        "mcp-tools",
        "multi-provider",
    ] {
        tally.case(&format!("{name} starts no runner unasked"), stays_quiet(name));
    }
    type Cause = fn(&Repo) -> Webhook;
    let mention: Cause = |repo| repo.comment_event(repo.comment(1, "maintainer", "@Agent fix it"));
    let opened: Cause = |repo| {
        repo.thread_event(
            repo.open_issue("maintainer", "Notes", "@agent add some"),
            "opened",
            "maintainer",
        )
    };
    let cases: [(&str, Cause); 6] = [
        ("agent", mention),
        ("agent", opened),
        ("approval-gate", mention),
        ("github-app", mention),
        ("issue-automation", |repo| repo.label_event(1, "maintainer", "agent")),
        ("scheduled-maintenance", |repo| repo.event("schedule", "maintainer", json!({}))),
    ];
    for (name, cause) in cases {
        tally.case(&format!("{name} opens a draft"), opens_a_draft(name, cause));
    }
    tally.case("issue-automation triages news", triages_news());
    tally.case("fix-ci mends its own pull request", mends_ci());
    tally.case("many-repositories opens a draft in each", many_repositories());
    Ok(())
}

fn example(name: &str) -> Result<String> {
    Ok(fs::read_to_string(project::root().join(format!("examples/{name}.yml")))?)
}

/// A run that has an App's id and key to hand.
fn with_app<'a>(scene: &'a Scene, repos: &[&Repo]) -> Act<'a> {
    let app = scene.github.app("helper", APP_PERMISSIONS, repos);
    Act::new(scene)
        .variable("APP_ID", &app.id.to_string())
        .secret("APP_PRIVATE_KEY", &app.private_key)
}

/// Writes a file and says so, in any number of conversations at once.
fn note_taker() -> Step {
    let step = Step::from_request(|request| match request.last_results.is_empty() {
        true => Step::call("write_file", json!({ "file_path": "NOTES", "content": "Done\n" })),
        false => Step::say("Wrote the note."),
    });
    step.forever()
}

fn has_a_draft(repo: &Repo) -> Result<()> {
    let pulls = repo.pulls();
    let drafted = matches!(&pulls[..], [pull] if pull.pull().draft && repo.diff(pull.number).contains("+Done"));
    ensure!(drafted, "{} has not the one draft: {pulls:?}", repo.full_name());
    Ok(())
}

fn stays_quiet(name: &str) -> Result<()> {
    let scene = sample()?;
    // Only the filter is in question, so no step is kept that could reach out.
    let steps = |line: &&str| !line.starts_with("      - ") && !line.starts_with("        ");
    let workflow = example(name)?;
    let (mut kept, mut in_steps) = (String::new(), false);
    for line in workflow.lines() {
        in_steps = in_steps && !steps(&line);
        if line == "    steps:" {
            (kept, in_steps) = (kept + "    steps: [run: echo]\n", true);
        } else if !in_steps {
            kept = kept + line + "\n";
        }
    }
    let quiet = [("outsider", "Same here."), ("ci[bot]", "Ask @agent or @openai-agent.")];
    for (login, body) in quiet {
        let event = scene.repo.comment_event(scene.repo.comment(1, login, body));
        let played = Act::new(&scene).play(&kept, &event)?.succeeded(&scene)?;
        ensure!(!played.started_a_job(), "a comment by {login} started a job");
    }
    let event = scene.repo.comment_event(scene.repo.comment(1, "maintainer", quiet[1].1));
    ensure!(Act::new(&scene).play(&kept, &event)?.started_a_job(), "a mention started no job");
    Ok(())
}

fn opens_a_draft(name: &str, cause: fn(&Repo) -> Webhook) -> Result<()> {
    let scene = sample()?;
    scene.model.extend([note_taker()]);
    with_app(&scene, &[&scene.repo])
        .play(&example(name)?, &cause(&scene.repo))?
        .succeeded(&scene)?;
    has_a_draft(&scene.repo)
}

fn triages_news() -> Result<()> {
    let scene = sample()?;
    let issue = scene.repo.open_issue("outsider", "Wrong median", "It is off.");
    scene.repo.label(issue, "maintainer", "triage: needs reproduction");
    scene.model.extend([Step::say(r#"{"action": "fix"}"#)]);
    let event =
        scene.repo.comment_event(scene.repo.comment(issue, "outsider", "Try 1, 2, 3 and 4."));
    Act::new(&scene).play(&example("issue-automation")?, &event)?.succeeded(&scene)?;
    let labels = scene.repo.issue(issue).labels;
    ensure!(labels == ["triage: needs maintainer"], "{labels:?}");
    Ok(())
}

fn mends_ci() -> Result<()> {
    let (scene, workflow) = (sample()?, example("fix-ci")?);
    let play = |event: Webhook| {
        let token = scene.github.personal_token("maintainer");
        Act::new(&scene)
            .secret("CI_TRIGGER_TOKEN", &token)
            .play(&workflow, &event)?
            .succeeded(&scene)
    };
    let write = |content| {
        [
            Step::call("write_file", json!({ "file_path": "NOTES", "content": content })),
            Step::say("Done."),
        ]
    };
    let red = |branch| {
        scene.repo.run_event(
            scene.repo.add_run("CI", branch, &[Job::failed("test", "error: no newline")]).id,
        )
    };
    scene.model.extend(write("Done"));
    play(scene.repo.comment_event(scene.repo.comment(1, "maintainer", "@agent add notes")))?;
    ensure!(!play(red("main"))?.started_a_job(), "a failure on main started a job");
    scene.model.extend(write("Done\n"));
    play(red("hubhand/issue-1"))?;
    ensure!(
        scene.repo.file("hubhand/issue-1", "NOTES").as_deref() == Some("Done\n"),
        "nothing was pushed"
    );
    Ok(())
}

fn many_repositories() -> Result<()> {
    let scene = sample()?;
    let gadgets = scene.github.repo("acme/gadgets", &SAMPLE_FILES);
    scene.model.extend([note_taker()]);
    let event = scene.repo.event(
        "workflow_dispatch",
        "maintainer",
        json!({ "inputs": { "prompt": "Add notes" } }),
    );
    with_app(&scene, &[&scene.repo, &gadgets])
        .secret("CHECKOUT_TOKEN", &scene.github.personal_token_with("maintainer", "contents:read"))
        .play(&example("many-repositories")?, &event)?
        .succeeded(&scene)?;
    has_a_draft(&scene.repo).and(has_a_draft(&gadgets))
}
