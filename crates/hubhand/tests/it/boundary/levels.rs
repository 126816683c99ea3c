//! `shell_sandbox`, on runners that lack what a level needs.

use std::collections::BTreeMap;

use hubhand_testkit::runner::{Finished, Job};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::props::*;
use crate::support::*;

at_both_levels![the_level_is_the_one_asked_for_and_is_reported];

/// Runs the job where these system calls fail, as they do in a container. Only the job's own thread is bound.
fn run_without<'a>(calls: &[libc::c_long], job: Job<'a>) -> Finished<'a> {
    let denied: BTreeMap<_, _> = calls.iter().map(|call| (*call, Vec::new())).collect();
    let refuse = SeccompAction::Errno(libc::EPERM.unsigned_abs());
    let machine = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(denied, SeccompAction::Allow, refuse, machine).unwrap();
    let program: BpfProgram = filter.try_into().unwrap();
    let start = || {
        seccompiler::apply_filter(&program).unwrap();
        job.run()
    };
    std::thread::scope(|scope| scope.spawn(start).join().unwrap())
}

fn the_level_is_the_one_asked_for_and_is_reported(level: &str) {
    let scene = scene();
    let issue = issue(&scene);
    obey(ask(&scene, issue, level), [shell("echo $PPID")]).ended("success");
    assert_eq!(results(&scene)[0] == "1", level == "isolated");
    assert_has(&sticky(&scene, issue), &[&format!("sandbox: {level}")]);
}

#[test]
fn without_namespaces_commands_are_confined_and_the_report_says_so() {
    let scene = scene();
    let issue = issue(&scene);
    let job = ask(&scene, issue, "auto");
    std::fs::write(outside(&job, "x"), "LOOT").unwrap();
    let script = [shell("pwd && cat ../x"), hubhand_testkit::model::Step::say("Done.")];
    run_without(&[libc::SYS_unshare], job.script(script)).ended("success");
    assert_has(&results(&scene)[0], &["workspace", "Permission denied"]);
    assert_has(&sticky(&scene, issue), &["sandbox: confined", "isolated sandbox is not available"]);
}

#[test]
fn a_level_that_cannot_be_had_stops_the_job_with_the_remedy_before_any_model_call() {
    for (level, missing, remedy) in [
        ("isolated", libc::SYS_unshare, "user"),
        ("confined", libc::SYS_landlock_create_ruleset, "`shell_sandbox` to `none`"),
        ("auto", libc::SYS_landlock_create_ruleset, "`shell_sandbox` to `none`"),
    ] {
        let scene = scene();
        let pull = pull(&scene, "patch");
        run_without(&[missing], ask(&scene, pull, level)).ended("failed");
        assert_has(&sticky(&scene, pull), &["sandbox is not available", remedy]);
        assert!(scene.model.requests().is_empty() && scene.repo.reviews(pull).is_empty());
    }
}

#[test]
fn no_sandbox_is_said_aloud_and_keeps_to_a_short_list_of_commands() {
    let scene = scene();
    let issue = issue(&scene);
    let job = ask(&scene, issue, "none");
    std::fs::write(outside(&job, "x"), "In reach").unwrap();
    obey(job, [shell("cat ../x; echo \" [$DEPLOY_TOKEN]\""), shell("uname")]).ended("success");
    assert_eq!(results(&scene)[0], "In reach []");
    assert_has(&results(&scene)[1], &["Not run"]);
    assert_has(&sticky(&scene, issue), &["Commands ran with no sandbox", "sandbox: none"]);
}
