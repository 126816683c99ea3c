//! The inputs that say what commands and file tools may do.

use std::io::{Read, Write};
use std::net::TcpListener;

use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{Job, Scene};
use serde_json::json;

use crate::support::*;

fn job(scene: &Scene) -> Job<'_> {
    scene.mention(issue(scene), "@agent look")
}

/// What the one call gives the model.
fn result(scene: &Scene, job: Job<'_>, call: Step) -> String {
    job.script([call, Step::say("Seen.")]).run();
    results(scene).pop().unwrap()
}

#[test]
fn the_two_lists_block_a_program_and_the_record_says_so() {
    for (input, value) in [("allowed_commands", "echo,\nls"), ("denied_commands", "cat")] {
        let scene = scene();
        let script = [shell("cat greeting.txt"), shell("echo fine"), Step::say("Seen.")];
        let run = job(&scene).input(input, value).script(script).run();
        assert_lacks(&results(&scene)[0], &["Helo"]);
        let blocked = |index: usize| run.record["toolCalls"][index]["blocked"].clone();
        assert_eq!([blocked(0), blocked(1)], [true, false], "{input}");
    }
}

#[test]
fn commands_get_only_the_variables_and_outside_paths_that_are_named() {
    let scene = scene();
    let outside = || {
        let job = job(&scene).env("FLAVOUR", "mint");
        let folder = format!("{}/data", job.variable("HOME"));
        std::fs::create_dir(&folder)
            .and_then(|()| std::fs::write(format!("{folder}/words"), "pelican\n"))
            .unwrap();
        let look = shell(&format!(
            "echo $FLAVOUR; cat {folder}/words; echo 1 > {folder}/new && echo written"
        ));
        (job, folder, look)
    };
    let (plain, _, look) = outside();
    assert_lacks(&result(&scene, plain, look), &["mint", "pelican", "written"]);
    for (suffix, writable) in [("", true), (":ro", false)] {
        let (job, folder, look) = outside();
        let seen = result(
            &scene,
            job.input("shell_env", "FLAVOUR").input("sandbox_paths", &format!("{folder}{suffix}")),
            look,
        );
        assert_has(&seen, &["mint", "pelican"]);
        assert_eq!(seen.contains("written"), writable, "{seen}");
    }
}

#[test]
fn filesystem_permissions_bind_the_file_tools() {
    let scene = scene();
    let rules = r#"[{"operations": ["read"], "paths": ["/greeting.*"], "mode": "deny"}]"#;
    let read = || Step::call("read_file", json!({ "file_path": "greeting.txt" }));
    assert_has(&result(&scene, job(&scene), read()), &["Helo"]);
    assert_lacks(
        &result(&scene, job(&scene).input("filesystem_permissions", rules), read()),
        &["Helo"],
    );
}

#[test]
fn setup_runs_first_on_the_default_branchs_code_and_its_failure_costs_no_model_call() {
    let scene = scene_with(&[(".gitignore", "built\n"), ("build.sh", "echo trusted > built\n")]);
    let pull = pull(&scene, "farewell");
    scene.repo.commit(
        "farewell",
        "maintainer",
        "Change the build",
        &[("build.sh", "echo changed > built\n")],
    );
    let job = || scene.mention(pull, "@agent look");
    assert_eq!(
        result(&scene, job().input("setup", "sh build.sh"), shell("cat built")).trim(),
        "trusted"
    );
    let run = job().input("setup", "echo no compiler; exit 3").run().ended("failed");
    assert_has(run.error(), &["exited with 3", "no compiler"]);
}

#[test]
fn the_network_is_as_open_as_our_inputs_or_those_for_containers_say() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.write_all(b"pelican\n").and_then(|()| stream.read(&mut [0]));
        }
    });
    // At the isolated level even `all` leaves out this machine's own addresses.
    let confined = ("shell_sandbox", "confined");
    let cases: [(&[(&str, &str)], bool); 5] = [
        (&[confined], false),
        (&[confined, ("network", "all")], true),
        (&[confined, ("shell_sandbox_network", "bridge")], true),
        (&[("shell_sandbox", "docker"), ("mcp_sandbox_network", "bridge")], false),
        (&[("shell_sandbox", "none"), ("allowed_commands", "bash,head")], true),
    ];
    for (inputs, open) in cases {
        let scene = scene_with(&[("call.sh", &format!("head -n 1 < /dev/tcp/127.0.0.1/{port}\n"))]);
        let job = inputs.iter().fold(job(&scene), |job, (name, value)| job.input(name, value));
        let seen = result(&scene, job, shell("bash call.sh"));
        assert_eq!(seen.contains("pelican"), open, "{inputs:?}: {seen}");
    }
}

#[test]
fn an_image_closes_the_registries_too_and_the_comment_says_what_ran_instead() {
    let scene = scene();
    let told = |job: Job<'_>| {
        job.script([Step::say("Seen.")]).run().ended("success");
        first_message(&scene)
            .lines()
            .find(|line| line.starts_with("Commands run in"))
            .unwrap()
            .to_owned()
    };
    assert_eq!(
        told(job(&scene).input("shell_sandbox_image", "node:22")),
        told(job(&scene).input("network", "none"))
    );
    assert_has(&sticky(&scene, 1), &["the runner's toolchains", "`shell_sandbox_image`"]);
}
