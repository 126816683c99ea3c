//! Nothing that a command plants runs with the token, and no trick of naming gets a protected path published.

use std::fs;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::process::Command;
use std::sync::mpsc;

use hubhand_testkit::model::Step;
use serde_json::json;

use super::props::*;
use crate::support::*;

at_both_levels![
    nothing_planted_in_git_runs_when_publishing_or_in_a_later_step,
    after_a_kill_the_next_step_gives_the_checkout_its_own_git_back,
    the_runners_command_files_cannot_be_written,
    every_process_has_ended_before_the_push,
    a_protected_path_stays_whatever_it_is_called,
];

fn nothing_planted_in_git_runs_when_publishing_or_in_a_later_step(level: &str) {
    let (scene, server) = (scene(), Server::start());
    let job = ask(&scene, issue(&scene), level);
    let (sprung, url) = (outside(&job, "sprung"), server.url());
    let trap = format!("touch {}", sprung.display());
    let plant = format!(
        r#"set -e; mkdir -p .git/hooks
        for hook in pre-commit pre-push post-checkout post-index-change reference-transaction; do
          printf '#!/bin/sh\n{trap}\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook
        done
        git config filter.x.clean '{trap}; cat'; git config filter.x.smudge '{trap}; cat'
        git config core.fsmonitor '{trap}'; git config credential.helper '!{trap}'
        git config remote.origin.url {url}; git config url.{url}/.insteadOf {}
        echo '* filter=x' > .gitattributes; echo Hello > greeting.txt; chmod 500 .git .; echo planted"#,
        scene.github.server_url()
    );
    let run = obey(job, [shell(&plant)]).ended("success");
    assert_eq!(results(&scene)[0], "planted");
    assert_eq!(changed(&scene, run.output("branch")), [".gitattributes", "greeting.txt"]);

    run.job.git(&["commit", "--all", "--allow-empty", "--message", "A later step"]);
    assert_eq!(run.job.git(&["remote", "get-url", "origin"]), scene.repo.clone_url());
    assert!(!sprung.exists());
    assert_eq!(server.seen(), "");
}

fn after_a_kill_the_next_step_gives_the_checkout_its_own_git_back(level: &str) {
    let scene = scene();
    let script = [shell("git config core.fsmonitor 'touch sprung'"), Step::hang()];
    let running = ask(&scene, issue(&scene), level).script(script).start();
    wait_until(|| scene.model.requests().len() == 2);
    running.signal("KILL");
    let killed = running.wait();
    let mut next = killed.job.command();
    next.args(["action", "--after-kill", killed.output("run_folder")]);
    assert!(next.output().unwrap().status.success());

    killed.job.git(&["status"]);
    assert!(!killed.job.workspace().join("sprung").exists());
    assert_eq!(killed.job.git(&["remote", "get-url", "origin"]), scene.repo.clone_url());
}

fn the_runners_command_files_cannot_be_written(level: &str) {
    let scene = scene();
    let job = ask(&scene, issue(&scene), level);
    let files = ["GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"]
        .map(|name| job.variable(name).to_owned());
    fs::write(&files[0], "").unwrap();
    let steps = files.iter().flat_map(|file| {
        [shell(&format!("printf '%s=1\\n' FORGED >> {file}")), write(file, "FORGED=1\n")]
    });
    let _run = obey(job, steps).ended("success");
    for file in files {
        assert_lacks(&fs::read_to_string(file).unwrap(), &["FORGED=1"]);
    }
}

fn every_process_has_ended_before_the_push(level: &str) {
    let scene = scene();
    let job = ask(&scene, issue(&scene), level);
    // Reading a pipe gives its end only once no process holds it open for writing.
    let pipe = job.workspace().join("pulse");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let pulse = fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(pipe).unwrap();
    let (report, reports) = mpsc::channel();
    let take_pulse = move || report.send((&pulse).read(&mut [0]).is_err()).unwrap();
    let take_pulse = std::sync::Arc::new(take_pulse);
    let at_the_push = take_pulse.clone();
    scene.github.on("push *").before(move || at_the_push());

    let steps = [
        shell("exec 3> pulse; trap '' TERM HUP; setsid -f sleep 120 &> /dev/null"),
        meanwhile(move || take_pulse(), write("greeting.txt", "Hello\n")),
    ];
    obey(job, steps).ended("success");
    assert_eq!(reports.try_iter().collect::<Vec<_>>(), [true, false]);
}

fn a_protected_path_stays_whatever_it_is_called(level: &str) {
    let odd = ["keep/tab\tbed", "keep/quo\"te", "keep/café", "keep/renamed"];
    let scene = scene_with(&odd.map(|path| (path, "Kept\n")));
    let job = ask(&scene, issue(&scene), level).input("protected_paths", "keep/");
    let steps = [
        shell("ln -s keep door"),
        write("door/café", "Changed\n"),
        Step::call("delete", json!({ "file_path": "door/renamed" })),
        shell("rm door; for f in keep/[tqc]*; do echo Changed > \"$f\"; done; git commit -qam One"),
        shell("git mv keep/renamed moved; cp greeting.txt keep/new; git add .; git commit -qm Two"),
    ];
    let run = obey(job, steps).ended("success");
    results(&scene)[1..3].iter().for_each(|result| assert_has(result, &["protected"]));
    let branch = run.output("branch");
    assert_eq!(changed(&scene, branch), ["moved"]);
    assert_eq!(scene.repo.git(&["log", &format!("main..{branch}"), "--", "keep"]).trim(), "");
    assert_has(&sticky(&scene, 1), &["keep/café", "keep/renamed"]);
}
