//! What is accepted, what is refused, and what gets a warning.

use hubhand_workflow::MAX_FILE_BYTES;

use crate::*;

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let clean = "---\non: daily\nsafe-outputs:\n  create-issue:\n    labels: [a, b]\n  add-labels:\n    allowed: [a, b]\n---\n# Title\n\nDo it.\n";
    let outcome = |text: &str| {
        let workflow = sound(load_with(text, &[]));
        (
            compiled(load_with(text, &[])),
            workflow.prompt.render("", &|_| None).unwrap(),
            workflow.policy,
        )
    };
    for saved in [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("\n\n{}", clean.replace("---\n", "---  \n")),
        clean
            .replace("labels: [a, b]", "labels: &both [a, b]")
            .replace("allowed: [a, b]", "allowed: *both"),
        clean.replace("on: daily", "# When\n\"on\": Daily # and no more\n"),
        clean
            .replace("safe-outputs", "Safe_Outputs")
            .replace("Do it.", "<!-- ${{ secrets.X }} -->Do it."),
    ] {
        assert_eq!(outcome(&saved), outcome(clean), "{saved}");
    }
}

#[test]
fn cycles_bombs_and_giants_are_refused() {
    let importing = |name: &str| format!("---\nimports: [{name}]\n---\nText.");
    let cycle = load_with(
        "---\non: daily\nimports: [a.md]\n---\nGo.",
        &[("a.md", &importing("b.md")), ("b.md", &importing("a.md"))],
    );
    assert_refused(&cycle, "closes a cycle");
    assert_refused(
        &load_with(
            "---\non: daily\n---\n{{#runtime-import a.md}}",
            &[("a.md", "{{#runtime-import a.md}}")],
        ),
        "closes a cycle",
    );

    let levels: String = (1..12)
        .map(|level| format!("  l{level}: &l{level} [{}]\n", format!("*l{},", level - 1).repeat(9)))
        .collect();
    assert_refused(
        &load(&format!("on: daily\nmetadata:\n  l0: &l0 lol\n{levels}")),
        "too large or too deep",
    );
    assert_refused(
        &load(&format!("on: daily\nmetadata: {}{}", "[".repeat(5000), "]".repeat(5000))),
        "too large or too deep",
    );
    assert_refused(
        &load_with(&"x".repeat(MAX_FILE_BYTES + 1), &[]),
        "larger than the limit of 1 MiB",
    );

    let doubling: Vec<(String, String)> = (0..40)
        .map(|at| (format!("{at}.md"), format!("{{{{#runtime-import? {}.md}}}}", at + 1).repeat(2)))
        .collect();
    let doubling: Vec<(&str, &str)> =
        doubling.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
    assert_refused(
        &load_with("---\non: daily\n---\n{{#runtime-import 0.md}}", &doubling),
        "is one too many",
    );
}

#[test]
fn a_fault_names_its_line_and_the_fix() {
    for (front, expected) in [
        (
            "on: daily\npermisions: read-all",
            "chore.md:3:1: unknown key `permisions` in the front matter; did you mean `permissions`?",
        ),
        ("on:\n  isues:", "did you mean `issues`?"),
        ("on:\n  issues: { types: [opend] }", "did you mean `opened`?"),
        ("on: daily\npermissions: { issues: write }", "the agent only reads"),
        ("on: daily\nsafe-outputs:\n  create-isue:", "chore.md:4:3"),
        ("on: daily\nsafe-outputs:\n  create-issue:\n    max: many", "chore.md:5:5"),
        ("on: daily\nnetwork: { allowed: [pyton] }", "did you mean `python`?"),
        (
            "on: daily\nsteps:\n  - run: echo ${{ secrets.DEPLOY }}",
            "brings the secret DEPLOY into the agent's job",
        ),
        ("on: daily\njobs:\n  a: { needs: a, steps: [{ run: x }] }", "waits for itself"),
        ("on: daily\nimports: [../../../x.md]", "leads out of the repository"),
        ("on: daily\non: weekly", "not valid YAML"),
        ("on: daily\nif: ${{ github.actor }} && ${{ github.ref }}", "always true"),
        ("on: daily\nsteps:\n  - run: x\n    if: github.ref == '${{ vars.REF }}'", "always true"),
        ("on: daily\njobs:\n  agent:\n    if: ${{ vars.ON }} == 'yes'", "always true"),
        ("on:\n  issues:\n  skip-author-associations: { isues: none }", "did you mean `issues`?"),
        ("on: issues\nuser-rate-limit: { max: 1, events: [isues] }", "did you mean `issues`?"),
        ("on:\n  issues: { branches: [main] }", "unknown key `branches` in `issues`"),
        ("on:\n  push: { paths: [a], paths-ignore: [b] }", "cannot stand beside `paths`"),
        ("on: workflow_run", "needs `workflows`"),
        (
            "on: { issues: , needs: a }\njobs:\n  a: { needs: agent, steps: [{ run: x }] }",
            "`pre_activation` needs `a`, which waits for `agent`",
        ),
        ("on: { issues: , needs: a }", "`a`, which is not a job"),
        (
            "on: daily\ntools:\n  github: { allowed: ['*', { name: issue_read, max-calls: 1 }] }",
            "`max-calls` beside `*`",
        ),
        ("on: daily\nmax-ai-credits: -50", "or `-1` for no limit"),
        ("on: daily\nsafe-outputs:\n  jobs: { tell: { uses: ./tell.yml } }", "cannot have `uses`"),
        (
            "on: daily\nsteps: [{ id: pick, run: x }]\nsafe-outputs:\n  add-labels:\n    allowed: ${{ steps.pick.outputs.labels }}",
            "a step that the applying job does not see",
        ),
    ] {
        assert_refused(&load(front), expected);
    }
    for (body, expected) in [
        ("${{ secrets.KEY }}", "the model never gets a secret"),
        ("${{ github.event.issue.body }}", "steps.sanitized.outputs.text"),
        ("${{ toJSON(github) }}", "may call no function"),
        ("${{ github.repositry }}", "did you mean `github.repository`?"),
        ("{{#if github.actor}} open", "is not closed"),
        ("{{#runtime-import ../../README.md}}", "must be under .github/ or .agents/"),
        ("", "has no prompt"),
    ] {
        assert_refused(&load_with(&format!("---\non: daily\n---\n{body}"), &[]), expected);
    }
}

#[test]
fn a_restriction_is_refused_and_a_missing_capability_is_a_warning() {
    for keys in [
        "max-daily-ai-credits: 100",
        "sandbox: { agent: { memory: 1g } }",
        "network: { blocked: [ruby] }",
        "tools: { cache-memory: { validation: {} } }",
    ] {
        assert!(load(&format!("on: daily\n{keys}")).workflow.is_none(), "{keys}");
    }
    for (rest, expected) in [
        ("tools: { playwright: }\n---\nGo.", "a browser"),
        ("tools: { web-search: }\n---\nGo.", "web search"),
        ("safe-outputs: { create-check-run: }\n---\nGo.", "an output that hubhand lacks"),
        ("engine: codex\n---\nGo.", "the nearest provider is OpenAI"),
        ("---\nRun `gh issue list`.", "the `gh` program"),
    ] {
        let loaded = load_with(&format!("---\non: daily\n{rest}"), &[]);
        assert!(
            loaded.workflow.is_some() && loaded.findings.warnings[0].message.contains(expected),
            "{:?}",
            loaded.findings
        );
    }
}

#[test]
fn imports_add_to_the_workflow_and_its_own_word_wins() {
    let shared = "---\ntools: { bash: [jq], edit: true }\nnetwork: { allowed: [node] }\nsteps: [{ run: first }]\nsafe-outputs: { create-issue: { max: 9 }, add-comment: }\n---\nShared.";
    let own = "---\non: daily\nimports: [shared.md]\ntools: { bash: [cat], edit: false }\nsteps: [{ run: second }]\nsafe-outputs: { create-issue: }\n---\nOwn.";
    let workflow = sound(load_with(own, &[("shared.md", shared)]));
    assert_eq!(
        (
            workflow.tools.commands.join(" "),
            workflow.tools.edit,
            workflow.network.allowed.join(" ")
        ),
        ("cat jq".into(), false, "node".into())
    );
    assert!(
        workflow.policy.kinds()["create-issue"]["max"] == 1
            && workflow.policy.kinds().contains_key("add-comment")
    );
    let lock = compiled(load_with(own, &[("shared.md", shared)]));
    assert!(lock.find("run: first").unwrap() < lock.find("run: second").unwrap());
}

#[test]
fn a_file_with_no_trigger_is_shared_and_says_so() {
    for text in ["", "---\ntools: { edit: true }\n---\nShared."] {
        let loaded = load_with(text, &[]);
        assert!(loaded.workflow.is_none() && loaded.findings.errors.is_empty());
        assert!(loaded.findings.warnings[0].message.contains("has no `on:`"));
    }
}

#[test]
fn no_restriction_is_lost_in_reading() {
    let Workflow { gates, network, .. } = sound(load(
        "on:\n  issue_comment:\n  skip-author-associations: { Issue-Comment: NONE }\n\
        user-rate-limit: { max: 1, events: [issue-comment] }\nnetwork: { allowed: ['*'], blocked: [python] }",
    ));
    assert_eq!(gates.skip_associations, [("issue_comment".to_owned(), "none")]);
    assert_eq!(gates.rate_limit.unwrap().events, ["issue_comment"]);
    assert_eq!(network.blocked, ["python"]);
}

#[test]
fn an_import_may_add_a_gate_but_no_way_to_start_a_run() {
    let others = [
        ("open.md", "---\non: { issue_comment: , roles: all }\n---\nOpen."),
        ("gate.md", "---\non: { skip-bots: [robot] }\n---\nGate."),
    ];
    let loaded = load_with("---\non: issues\nimports: [open.md, gate.md]\n---\nGo.", &others);
    assert!(loaded.findings.warnings[0].message.contains("has triggers of its own"));
    let Workflow { triggers, gates, .. } = sound(loaded);
    assert!(triggers.event("issue_comment", "created").is_none());
    assert_eq!(gates.roles, ["admin", "maintain", "write"]);
    assert_eq!(gates.skip_bots, ["robot"]);
}

#[test]
fn what_is_commented_out_or_code_neither_imports_nor_names() {
    let body = "```sh\n# install\n```\n<!--\n# Old\n{{#import push.md}}\n-->\n# New\nGo.";
    let shared = [("push.md", "---\nsafe-outputs: { create-pull-request: }\n---\nPush.")];
    let workflow = sound(load_with(&format!("---\non: daily\n---\n{body}"), &shared));
    assert_eq!((workflow.name.as_str(), workflow.changes_code()), ("New", false));
}
