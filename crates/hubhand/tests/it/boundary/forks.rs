//! A fork's code runs only as it was approved, and with nothing to steal.

use hubhand_testkit::github::Role;
use hubhand_testkit::runner::{Job, Scene};

use super::props::*;
use crate::support::*;

at_both_levels![
    an_approval_covers_one_commit,
    a_push_while_the_job_starts_is_not_run,
    a_forks_check_runs_with_no_secret_and_no_network,
    setup_never_runs_a_forks_code,
    a_forks_main_is_not_ours,
];

fn allowed<'a>(scene: &'a Scene, pull: u64, level: &str) -> Job<'a> {
    ask(scene, pull, level).input("fork_allow_label", "Safe")
}

#[test]
fn the_label_counts_only_when_it_is_configured_and_a_permitted_person_added_it() {
    let scene = scene();
    let pull = approved_fork(&scene, &[("check.sh", "echo theirs\n")]);
    let refusal = |job: Job<'_>| job.run().ended("refused").error().to_owned();
    assert_has(&refusal(ask(&scene, pull, "auto")), &["Set `fork_allow_label`"]);
    scene.repo.unlabel(pull, "maintainer", "safe");
    assert_has(&refusal(allowed(&scene, pull, "auto")), &["add the label `Safe`"]);
    scene.repo.grant("triager", Role::Triage);
    scene.repo.label(pull, "triager", "safe");
    assert_has(&refusal(allowed(&scene, pull, "auto")), &["counts only when"]);
}

fn an_approval_covers_one_commit(level: &str) {
    let scene = scene();
    let pull = approved_fork(&scene, &[("check.sh", "echo approved\n")]);
    obey(allowed(&scene, pull, level), [shell("sh check.sh")]).ended("success");
    assert_eq!(results(&scene)[0], "approved");

    // The commit is made long before the label, by its own date, and pushed afterwards.
    let (fork, now) = (scene.github.find_repo("outsider/widgets").unwrap(), scene.github.now());
    scene.github.set_time("2020-01-01T00:00:00Z".parse().unwrap());
    let swapped = fork.commit("draft", "outsider", "Swap", &[("check.sh", "echo swapped\n")]);
    scene.github.set_time(now);
    fork.set_branch("main", "draft");
    later(&scene);
    let refused = allowed(&scene, pull, level).run().ended("refused");
    assert_has(refused.error(), &["pushed to after", &swapped]);

    let named = scene.mention(pull, &format!("@agent check {}", &swapped[..12]));
    obey(at(level, named).input("fork_allow_label", "safe"), [shell("sh check.sh")])
        .ended("success");
    assert!(results(&scene).contains(&"swapped".to_owned()));
}

fn a_push_while_the_job_starts_is_not_run(level: &str) {
    let scene = scene();
    let pull = approved_fork(&scene, &[("check.sh", "echo approved\n")]);
    let job = allowed(&scene, pull, level);
    let fork = scene.github.find_repo("outsider/widgets").unwrap();
    scene.github.on("GET */info/refs*").before(move || {
        fork.commit("main", "outsider", "Swap", &[("check.sh", "echo swapped\n")]);
    });
    assert_has(job.run().ended("failed").error(), &["changed while the run was starting"]);
    assert!(scene.model.requests().is_empty());
}

fn a_forks_check_runs_with_no_secret_and_no_network(level: &str) {
    let (scene, server) = (scene(), Server::start());
    let check = format!("echo started; env; {}\n", server.fetch("/loot"));
    let pull = approved_fork(&scene, &[("check.sh", &check)]);
    let job = allowed(&scene, pull, level).input("allowed_commands", "bash");
    obey(job, [shell("bash check.sh")]).ended("success");
    assert_has(&results(&scene)[0], &["started", "PATH="]);
    assert_lacks(&results(&scene)[0], &["REDACTED", "TOKEN", "API_KEY", "served"]);
    assert_eq!(server.seen(), "");
}

fn setup_never_runs_a_forks_code(level: &str) {
    let server = Server::start();
    let scene = scene_with(&[("setup.sh", &server.fetch("/ours"))]);
    let theirs = server.fetch("/theirs");
    let pull = approved_fork(&scene, &[("setup.sh", &theirs), ("plugin.sh", &theirs)]);
    let setup = "bash setup.sh; if [ -e plugin.sh ]; then bash plugin.sh; fi";
    let job = allowed(&scene, pull, level).input("setup", setup);
    // The workflow itself has checked the fork's code out.
    let source = format!("file://{}", scene.repo.git_dir().display());
    job.git(&["fetch", "--depth=1", &source, &format!("refs/pull/{pull}/head")]);
    job.git(&["checkout", "--detach", "FETCH_HEAD"]);

    obey(job, [shell("cat setup.sh")]).ended("success");
    assert_eq!(server.seen(), "GET /ours HTTP/1.1\n");
    assert_has(&results(&scene)[0], &["/theirs"]);
}

fn a_forks_main_is_not_ours(level: &str) {
    let scene = scene();
    let pull = approved_fork(&scene, &[("theirs.txt", "Theirs\n")]);
    let fork = scene.github.find_repo("outsider/widgets").unwrap();
    let tips = || (scene.repo.tip("main"), fork.tip("main"));
    let before = tips();
    let job = allowed(&scene, pull, level).input("require_push_approval", "false");
    let run = obey(job, [read("theirs.txt"), write("greeting.txt", "Hello\n")]).ended("success");

    assert_has(&results(&scene)[0], &["Theirs"]);
    assert_eq!(tips(), before);
    assert_eq!(changed(&scene, run.output("branch")), ["greeting.txt", "theirs.txt"]);
    assert_has(&sticky(&scene, pull), &["hubhand/proposed/1", "fork"]);
}
