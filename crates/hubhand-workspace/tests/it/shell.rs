use std::sync::Arc;
use std::time::Duration;

use hubhand_sandbox::{CommandLists, Level, Rules, Sandbox, Wanted};
use hubhand_workspace::{Entry, Options, Outcome, Shell};
use serde_json::json;

use crate::{Checkout, assert_denied};

/// Confinement has its own tests, and these must run on any kernel.
async fn with_shell(adjust: impl FnOnce(&mut Shell)) -> Checkout {
    let mut checkout = Checkout::with(&[("a.txt", "a\n")]);
    let rules =
        Rules::new(checkout.path(""), [("PATH".into(), std::env::var("PATH").unwrap())].into());
    let sandbox =
        Sandbox::start(&std::env::current_exe().unwrap(), Wanted::Exactly(Level::None), rules)
            .await
            .unwrap();
    let commands = Arc::new(CommandLists::new(&[], &["touch".into()]));
    let mut shell = Shell {
        sandbox: Arc::new(sandbox),
        commands,
        timeout: Duration::from_secs(60),
        confirm: None,
    };
    adjust(&mut shell);
    checkout.reopen(Options { shell: Some(shell), ..Options::default() });
    checkout
}

async fn execute(checkout: &Checkout, command: &str) -> String {
    checkout.call("execute", json!({"command": command})).await
}

#[tokio::test]
async fn commands_are_journalled_in_order_with_edits() {
    let checkout = with_shell(|_| {}).await;
    assert_eq!(execute(&checkout, "cat a.txt").await, "a");
    checkout.write("a.txt", "b").await;
    assert_eq!(execute(&checkout, "echo no >&2; exit 3").await, "no\n[exit code 3]");
    assert_denied(&execute(&checkout, "touch made").await, "[exit code 126]");
    assert!(!checkout.path("made").exists());

    let journal = checkout.workspace.journal();
    let ran = |command: &str, code| Entry::Command {
        command: command.into(),
        outcome: Outcome::Exited(code),
    };
    assert_eq!(
        journal[..3],
        [ran("cat a.txt", 0), Entry::Wrote { path: "a.txt".into() }, ran("echo no >&2; exit 3", 3)]
    );
    assert!(
        matches!(&journal[3], Entry::Command { outcome: Outcome::Blocked(reason), .. } if reason.contains("touch"))
    );
}

#[tokio::test]
async fn nothing_waits_for_input_or_for_a_background_job() {
    let checkout = with_shell(|_| {}).await;
    assert_eq!(execute(&checkout, "cat").await, "[exit code 0]");
    assert_eq!(execute(&checkout, "sleep 600 & echo ok").await, "ok");
}

#[tokio::test]
async fn a_command_past_its_time_is_stopped() {
    let checkout = with_shell(|shell| shell.timeout = Duration::from_millis(50)).await;
    let result = execute(&checkout, "sleep 600").await;
    assert!(
        result.starts_with("[stopped after") && result.ends_with("[exit code 124]"),
        "{result}"
    );
    assert!(matches!(
        checkout.workspace.journal()[0],
        Entry::Command { outcome: Outcome::TimedOut, .. }
    ));
}

#[tokio::test]
async fn a_person_can_decline_a_command() {
    let checkout =
        with_shell(|shell| shell.confirm = Some(Arc::new(|command| command.starts_with("cat"))))
            .await;
    assert_denied(&execute(&checkout, "rm a.txt").await, "declined");
    assert_eq!(execute(&checkout, "cat a.txt").await, "a");
}

#[tokio::test]
async fn long_output_is_cut_and_the_rest_can_be_read_and_searched() {
    let checkout = with_shell(|_| {}).await;
    let log: String = (1..=30_000).map(|number| format!("test case_{number} ... ok\n")).collect();
    checkout.put("log", log + "error: it failed\n");
    let result = execute(&checkout, "cat log").await;
    assert!(
        result.contains("[lines 4-29997 cut]")
            && result.contains("error: it failed")
            && result.len() < 500
    );

    let path = result.rsplit(" grep on ").next().unwrap().trim_end_matches(']');
    let page =
        checkout.call("read_file", json!({"file_path": path, "offset": 3, "limit": 1})).await;
    assert!(page.starts_with("test case_4 ... ok\n"), "{page}");
    let found = checkout.call("grep", json!({"pattern": "case_777 ", "path": path})).await;
    assert!(found.ends_with("\n777:test case_777 ... ok"), "{found}");
    assert_denied(&checkout.write(path, "x").await, "outside");
}

#[tokio::test]
async fn the_definitions_stay_small() {
    let tools = with_shell(|_| {}).await.workspace.tools();
    let json =
        serde_json::to_string(&tools.iter().map(|tool| tool.spec()).collect::<Vec<_>>()).unwrap();
    assert_eq!(tools.len(), 8);
    assert!(json.len() <= 2600, "{} bytes: {json}", json.len());
}

#[tokio::test]
async fn the_names_of_compiled_dependencies_are_counted_and_not_listed() {
    let checkout = with_shell(|_| {}).await;
    let build = "printf '   Compiling %s v1.0.0\\n' a b c d e; echo '   Compiling mine v0.1.0 (/here)'; echo error";
    let expected =
        "   Compiling a v1.0.0\n[4 more such lines]\n   Compiling mine v0.1.0 (/here)\nerror";
    assert_eq!(execute(&checkout, build).await, expected);
}
