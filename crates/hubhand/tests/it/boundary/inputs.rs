//! Each input that shapes the sandbox does what it says.

use std::fs;

use serde_json::json;

use super::props::*;
use crate::support::*;

at_both_levels![
    shell_env_passes_the_named_variables_alone,
    sandbox_paths_grants_writing_or_only_reading,
    setup_has_the_network_and_no_secrets_and_its_files_are_not_published,
    a_setup_that_fails_stops_the_job_with_its_output,
    the_command_lists_are_read_as_a_shell_would,
    a_command_is_stopped_at_its_time_limit,
    filesystem_permissions_bind_commands_or_the_report_says_that_they_do_not,
];

#[test]
fn a_listed_host_is_reached_and_a_blocked_one_is_named_with_the_line_that_allows_it() {
    if !has_namespaces() {
        return;
    }
    // The runner's own proxy is a stand-in, so no name is ever looked up.
    let (scene, proxy, service) = (scene(), Server::start(), Server::start());
    let issue = issue(&scene);
    let network = format!("listed.test, localhost:{}", service.port);
    let job = ask(&scene, issue, "isolated").input("network", &network);
    let job = job
        .env("http_proxy", &proxy.url())
        .env("https_proxy", &proxy.url())
        .env("no_proxy", "127.0.0.1");
    let get = |url| shell(&fetch("${http_proxy##*:}", url));
    let steps = [
        get("http://listed.test/"),
        shell(&service.fetch("/")),
        shell(&(fetch("${http_proxy##*:}", "http://other.test/") + " > /dev/null")),
    ];
    obey(job, steps).ended("success");

    results(&scene)[..2].iter().for_each(|result| assert_has(result, &["served"]));
    assert_lacks(&proxy.seen(), &["other.test"]);
    let advice =
        format!("`other.test`; a maintainer can allow it with `network: {network}, other.test`");
    assert_has(&results(&scene)[2], &[&advice]);
    assert_has(&sticky(&scene, issue), &[&advice]);
}

#[test]
fn at_the_confined_level_the_network_is_wholly_open_or_said_to_be_closed() {
    let (scene, service) = (scene(), Server::start());
    let issue = issue(&scene);
    let run = |network: &str, path| {
        let job = ask(&scene, issue, "confined").input("network", network);
        obey(job, [shell(&service.fetch(path))]).ended("success");
    };
    run(&format!("localhost:{}", service.port), "/listed");
    assert_has(&sticky(&scene, issue), &["commands cannot reach `localhost:"]);
    run("all", "/all");
    assert_eq!(service.seen(), "GET /all HTTP/1.1\n");
}

fn shell_env_passes_the_named_variables_alone(level: &str) {
    let scene = scene();
    let issue = issue(&scene);
    let job = ask(&scene, issue, level).env("STAGE", "test").env("OTHER", "x");
    // The run's model is another vendor's, so this key is the project's own.
    let job = job.env("OPENAI_API_KEY", "dummy-key-of-the-project");
    let job = job.input("shell_env", "STAGE,\r\n OPENAI_API_KEY\nMISTYPED");
    obey(job, [shell("echo $STAGE ${#OPENAI_API_KEY} [$OTHER]")]).ended("success");
    assert_eq!(results(&scene)[0], "test 24 []");
    assert_has(&sticky(&scene, issue), &["`MISTYPED`, which is not set"]);
}

#[test]
fn shell_env_refuses_our_own_keys_under_any_name() {
    let scene = scene();
    let issue = issue(&scene);
    for name in ["ANTHROPIC_API_KEY", "INPUT_GITHUB_TOKEN", "ACTIONS_RUNTIME_TOKEN", "CLONE_URL"] {
        let job = ask(&scene, issue, "auto").env("ACTIONS_RUNTIME_TOKEN", "dummy-runtime-token");
        let url = format!("https://x:{}@git.test/", job.variable("INPUT_GITHUB_TOKEN"));
        let run = job.env("CLONE_URL", &url).input("shell_env", name).run().ended("failed");
        assert_has(run.error(), &[&format!("`shell_env` names `{name}`"), "Remove it"]);
    }
    assert!(scene.model.requests().is_empty());
}

fn sandbox_paths_grants_writing_or_only_reading(level: &str) {
    let scene = scene();
    let job = ask(&scene, issue(&scene), level).left_by_a_step(".env", "granted\n");
    let folders = ["open", "shelf", "closed"].map(|name| outside(&job, name));
    for folder in &folders {
        fs::create_dir(folder).unwrap();
        fs::copy(job.workspace().join("greeting.txt"), folder.join("file")).unwrap();
    }
    let paths = format!("{}\n{}:ro\n.env", folders[0].display(), folders[1].display());
    let each = "for f in ../{open,shelf,closed}/file; do cat $f; echo New > $f; done 2> /dev/null";
    let _run = obey(job.input("sandbox_paths", &paths), [shell(&format!("{each}; cat .env"))]);
    assert_eq!(results(&scene)[0], "Helo\nHelo\ngranted");
    let texts = folders.map(|folder| fs::read_to_string(folder.join("file")).unwrap());
    assert_eq!(texts, ["New\n", "Helo\n", "Helo\n"]);
}

fn setup_has_the_network_and_no_secrets_and_its_files_are_not_published(level: &str) {
    let (scene, server) = (scene(), Server::start());
    let setup = format!("({}; echo \" [$DEPLOY_TOKEN]\") > fetched.txt", server.fetch("/setup"));
    let job = ask(&scene, issue(&scene), level).input("setup", &setup);
    let steps = [
        shell("cat fetched.txt"),
        shell(&server.fetch("/later")),
        write("greeting.txt", "Hello\n"),
    ];
    let run = obey(job, steps).ended("success");
    assert_has(&results(&scene)[0], &["served []"]);
    assert_eq!(server.seen(), "GET /setup HTTP/1.1\n");
    assert_eq!(changed(&scene, run.output("branch")), ["greeting.txt"]);
}

fn a_setup_that_fails_stops_the_job_with_its_output(level: &str) {
    let scene = scene();
    let job = ask(&scene, issue(&scene), level).input("setup", "echo no lock file; exit 3");
    assert_has(job.run().ended("failed").error(), &["exited with 3", "no lock file"]);
    assert!(scene.model.requests().is_empty());
}

fn the_command_lists_are_read_as_a_shell_would(level: &str) {
    let scene = scene_with(&[("notes.txt", "ssh\n")]);
    let issue = issue(&scene);
    let ran = |input, list, commands: &[&str]| {
        let earlier = results(&scene).len();
        let job = ask(&scene, issue, level).input(input, list);
        obey(job, commands.iter().map(|command| shell(command))).ended("success");
        let results = &results(&scene)[earlier..][..commands.len()];
        results.iter().map(|result| !result.contains("Not run")).collect::<Vec<_>>()
    };
    let commands = [
        "grep ssh notes.txt",
        "cat <<END\ncurl\nEND",
        "echo $(curl --version)",
        "ls | xargs uname",
    ];
    assert_eq!(ran("denied_commands", "uname", &commands), [true, true, false, false]);
    let commands = ["git status", "ls", "git log", "ls; uname"];
    assert_eq!(ran("allowed_commands", "ls, git status", &commands), [true, true, false, false]);
}

fn a_command_is_stopped_at_its_time_limit(level: &str) {
    let scene = scene();
    let job = ask(&scene, issue(&scene), level).input("shell_timeout_seconds", "1");
    obey(job, [shell("sleep 30; echo finished")]).ended("success");
    assert_has(&results(&scene)[0], &["stopped after 1 s", "exit code 124"]);
}

fn filesystem_permissions_bind_commands_or_the_report_says_that_they_do_not(level: &str) {
    let scene = scene_with(&[("private/plans.txt", "Plans\n"), ("vendor/lib.txt", "Theirs\n")]);
    let issue = issue(&scene);
    let rules = json!([
        { "operations": ["read"], "paths": ["/private/**"], "mode": "deny" },
        { "operations": ["write"], "paths": ["/vendor"], "mode": "deny" },
        { "operations": ["read", "write"], "paths": ["/**/*.lock"], "mode": "deny" },
    ]);
    let job = ask(&scene, issue, level).input("filesystem_permissions", &rules.to_string());
    let steps = [
        read("private/plans.txt"),
        write("vendor/lib.txt", "Mine\n"),
        shell(
            "cat private/plans.txt; echo Mine | tee vendor/lib.txt a.lock greeting.txt > /dev/null",
        ),
    ];
    let run = obey(job, steps).ended("success");
    results(&scene)[..2].iter().for_each(|result| assert_has(result, &["filesystem_permissions"]));
    assert_eq!(changed(&scene, run.output("branch")), ["greeting.txt"]);

    let (comment, unbound) = (sticky(&scene, issue), level == "confined");
    assert_has(&comment, &["`**/*.lock` binds the file tools but not commands"]);
    assert_eq!(results(&scene)[2].contains("Plans"), unbound);
    assert_eq!(results(&scene)[2].contains("Read-only"), !unbound);
    assert_eq!(
        comment.contains("commands can read") && comment.contains("commands can write"),
        unbound
    );
    assert_eq!(run.log.matches("binds the file tools").count(), 1, "{}", run.log);
    assert!(run.log.find("binds the file tools") < run.log.find("→"), "{}", run.log);
}
