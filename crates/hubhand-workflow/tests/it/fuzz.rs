//! Scraps of schedules, expressions and YAML. `PROPTEST_CASES` makes the run longer.

use hubhand_workflow::evaluate;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::*;

const PERIODS: &[&str] = &[
    "daily",
    "daily around",
    "daily at",
    "daily between 9 and",
    "weekly on sunday around",
    "every",
    "0 9 * *",
];
#[rustfmt::skip]
const SCHEDULE: &[&str] = &[
    " ", " ", " ", "0", "1", "5", "12", "23", "59", "99999999999999999999", "-", "+", ":", "*", "/", ",", "am", "pm", "noon", "midnight",
    " utc+", " utc-", " utc+14", " utc-12", " and ", " on weekdays", "m", "h", "d", "w", "mo", " days", "mon", "jan", "é",
];
#[rustfmt::skip]
const EXPRESSION: &[&str] = &[
    "github.actor", "github.event.issue.number", "inputs.a", "secrets.KEY", "true", "null", "1", "-", ".", "[", "]", "'", "''", "'x'",
    "\"", " ", " ", "!", "==", "!=", "&&", "||", "(", ")", "${{", "}}", "{{#if ", "{{else}}", "{{/if}}", "\n", "é", "\\",
];
#[rustfmt::skip]
const YAML: &[&str] = &[
    "\n", "\n", "\n  ", "\n    ", "- ", "[", "]", "{", "}", ",", " ", "a", "0", "-1", "1e99", "true", "null", "'", "|", "&a ", "*a", "<<: ",
    "é", "${{ inputs.a }}", "\nname: ", "\ntools: ", "\nnetwork: ", "\npermissions: ", "\ntimeout-minutes: ", "\nimports: ", "\nenv: ",
    "\nengine: ", "\nsteps: ", "\njobs: ", "\nsafe-outputs: ", "create-issue: ", "max: ", "bash: ", "contents: ", "run: ", "---",
];

fn scraps(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(pieces), 0..most).prop_map(|pieces| pieces.concat())
}

/// The YAML of a file that is accepted. One that is not must be told why.
fn accepted(text: &str) -> Option<Value> {
    let loaded = load_with(text, &[]);
    assert!(loaded.workflow.is_some() || !loaded.findings.errors.is_empty());
    let lock = loaded.workflow?.compile(&options(), &Earlier::default()).ok()?;
    Some(serde_saphyr::from_str(&lock.text).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_schedule_is_refused_or_becomes_valid_cron(period in select(PERIODS), rest in scraps(SCHEDULE, 5)) {
        let file = |cron: &str| format!("---\non:\n  schedule: [{{ cron: '{cron}' }}]\n---\nDo it.\n");
        let cron_of = |text: &str| Some(accepted(&file(text))?["on"]["schedule"][0]["cron"].as_str()?.to_owned());
        if let Some(cron) = cron_of(&format!("{period} {rest}")) {
            prop_assert!(cron.chars().all(|it| it.is_ascii_alphanumeric() || " */,-".contains(it)), "{}", cron);
            prop_assert_eq!(cron_of(&cron), Some(cron));
        }
    }

    #[test]
    fn brackets_change_no_expression(expression in scraps(EXPRESSION, 8)) {
        let value = |text: &str| evaluate(text, &|term| Some(term.to_owned()));
        if let Some(plain) = value(&expression) {
            prop_assert_eq!(value(&format!("({expression})")), Some(plain));
        }
    }

    #[test]
    fn a_prompt_never_asks_for_a_secret_or_expands_a_value(inner in scraps(EXPRESSION, 5), after in scraps(EXPRESSION, 5)) {
        let text = format!("---\non: issues\n---\nSee ${{{{ {inner} }}}} {after}\n");
        if let Some(workflow) = load_with(&text, &[]).workflow {
            let value_of = |asked: &str| {
                assert!(!asked.starts_with("secrets."), "{asked}");
                Some("${{ secrets.KEY }}".to_owned())
            };
            prop_assert!(workflow.prompt.render("/tmp", &value_of).is_ok());
        }
    }

    #[test]
    fn front_matter_is_refused_or_compiles_to_yaml(front in scraps(YAML, 10)) {
        if let Some(lock) = accepted(&format!("---\non: issues{front}\n---\nDo it.\n")) {
            prop_assert!(lock["jobs"].is_object());
        }
    }
}
