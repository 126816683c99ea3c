//! Command lists judge what a line calls, not what it mentions.

use hubhand_sandbox::{CommandLists, Level, Refusal};

fn list(entries: &[&str]) -> Vec<String> {
    entries.iter().map(|entry| (*entry).to_owned()).collect()
}

#[test]
fn a_denied_name_that_is_not_called_runs() {
    let lists = CommandLists::new(&[], &[]);
    for line in [
        "grep ssh notes.txt",
        "cat > notes.md <<'END'\nrun $(curl example) or\nsudo make\nEND",
        "cat <<END\ncurl isn't called\nEND",
        "python3 - <<'END'\nimport os  # don't su\nprint(f'{(1)}')\nEND\necho done",
        "git commit -m \"$(cat <<'END'\nDrop curl (it's unused)\nEND\n)\"",
        "echo 'a; curl b' \"sudo\" # wget",
        "echo '$(curl x)'",
        "command -v curl",
        "date +%Y-mm-dd; ls curl/ > nc",
        "for dd in a b; do echo $dd; done",
        "env NAME=curl timeout -s KILL 5 grep dd file",
        "$EDITOR curl",
    ] {
        assert_eq!(lists.check(line), Ok(()), "{line}");
    }
}

#[test]
fn a_denied_program_is_found_wherever_it_is_called() {
    let lists = CommandLists::new(&list(&["*"]), &[]);
    for line in [
        "curl x",
        "/usr/bin/curl x",
        "'cu'\"rl\" x",
        "c\\url x",
        "A=1 curl x",
        "true && ls | curl x &",
        "ls\ncurl x",
        "echo $(curl --version)",
        "echo \"a `curl x` b\"",
        "echo ${a:-$(curl x)}",
        "echo \"${a:-$(curl x)}\"",
        "echo $((1 + $(curl x)))",
        "a=$(curl x)",
        "a=(1 $(curl x))",
        "diff <(curl x) b",
        "ls > >(curl x)",
        "cat <<END\n$(curl x)\nEND",
        "cat <<< $(curl x)",
        "(cd a; { curl x; })",
        "if true; then :; elif curl x; then :; fi",
        "while read a; do curl $a; done",
        "for a in $(curl x); do :; done",
        "case a in a) curl x;; esac",
        "[[ -n $(curl x) ]]",
        "get() { curl x; }",
        "curl() { command curl x; }; curl",
        "time curl x",
        "env -u A B=$C nohup timeout -k 1 5 curl x",
        "ls | xargs -n 1 curl",
        "find . -name a -exec ls {} + -exec curl {} \\;",
        "bash -ec 'ls; curl x'",
        "eval curl x",
    ] {
        assert_eq!(lists.check(line), Err(Refusal::Denied("curl".into())), "{line}");
    }
    assert_eq!(lists.check("mkfs.ext4 disk"), Err(Refusal::Denied("mkfs.ext4".into())));
}

#[test]
fn entries_may_name_subcommands() {
    let lists = CommandLists::new(
        &list(&["git status", "git log *", "npm:*", " ls\r", "", "make test*"]),
        &list(&["npm publish"]),
    );
    for line in [
        "git status -s",
        "git log",
        "npm run build",
        "cd src && ls",
        "make test-unit",
        "show() { ls; }; show",
    ] {
        assert_eq!(lists.check(line), Ok(()), "{line}");
    }
    assert_eq!(
        lists.check("ls; git push").unwrap_err().to_string(),
        "`git push` is not allowed here; the allowed commands are: git status, git log, npm, ls, make test*"
    );
    assert!(matches!(lists.check("git $what"), Err(Refusal::NotAllowed { .. })));
    assert_eq!(lists.check("npm publish --tag next"), Err(Refusal::Denied("npm publish".into())));
    assert_eq!(lists.check("$program"), Err(Refusal::Computed));
    assert_eq!(lists.check(" \n"), Err(Refusal::Empty));
    assert!(matches!(lists.check("ls 'open"), Err(Refusal::Syntax(_))));
}

#[test]
fn without_a_sandbox_only_development_tools_run_by_default() {
    let unconfined = CommandLists::for_level(Level::None, &[], &[]);
    assert_eq!(unconfined.check("cargo test 2>&1 | grep FAILED"), Ok(()));
    assert!(
        matches!(unconfined.check("find . -exec rm {} +"), Err(Refusal::NotAllowed { command, .. }) if command == "rm")
    );
    assert_eq!(CommandLists::for_level(Level::None, &list(&["rm"]), &[]).check("rm a"), Ok(()));
    assert_eq!(CommandLists::for_level(Level::Confined, &[], &[]).check("rm a"), Ok(()));
}

#[test]
fn only_a_workflow_that_names_curl_gets_it() {
    let named = list(&["curl:*", "sudo"]);
    assert_eq!(CommandLists::for_workflow(&named, &[]).check("curl x"), Ok(()));
    for (lists, line) in [
        (CommandLists::for_workflow(&named, &[]), "sudo"),
        (CommandLists::for_workflow(&named, &list(&["curl"])), "curl"),
        (CommandLists::for_workflow(&list(&["*"]), &[]), "curl"),
        (CommandLists::new(&named, &[]), "curl"),
    ] {
        assert_eq!(lists.check(line), Err(Refusal::Denied(line.into())));
    }
}

#[test]
fn absurd_nesting_is_refused_without_a_crash_or_a_hang() {
    let lists = CommandLists::new(&list(&["echo"]), &[]);
    for (open, close) in [
        ("$(echo ", ")"),
        ("( ", " )"),
        ("{ ", "; }"),
        ("${a:-", "}"),
        ("if echo; then ", "; fi"),
        ("case a in a) ", ";; esac"),
    ] {
        for depth in [30, 5000] {
            let line = format!("echo; {}echo $(echo){}", open.repeat(depth), close.repeat(depth));
            assert!(matches!(lists.check(&line), Err(Refusal::Syntax(_))), "{open}");
        }
    }
}
