//! Runs the tables in `tests/cases`. A case must pass as it stands, and must fail with any one of its `set`
//! options taken out, so no option can be accepted and ignored.

use std::collections::BTreeMap;
use std::time::Duration;

use hubhand_gate::{Run, step_outputs};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::snapshot::{changes, has, plain, sent, state, told};
use crate::world::{World, merged};

pub const TABLES: [&str; 10] = [
    "issues",
    "comments",
    "planning",
    "discussions",
    "pull-requests",
    "commits",
    "pushes",
    "reviews",
    "records",
    "global",
];

/// One kind's cases, and an item that they start from.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Table {
    /// The kind, where the table's key is not its name.
    pub kind: Option<String>,
    /// The thread that starts the run.
    #[serde(default = "first_issue")]
    pub trigger: u64,
    #[serde(default)]
    pub code: bool,
    #[serde(default)]
    pub with: Map<String, Value>,
    #[serde(default)]
    pub given: Vec<Vec<Value>>,
    /// A script that makes the item's commits.
    pub edit: Option<String>,
    pub item: Value,
    /// What applying that item does.
    pub shows: Vec<String>,
    pub cases: Vec<Case>,
}

fn first_issue() -> u64 {
    1
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Case {
    name: String,
    /// The options under test. `a.b` is nested, and `/a` stands directly under `safe-outputs`.
    pub set: Map<String, Value>,
    /// Options that only set the scene.
    with: Map<String, Value>,
    trigger: Option<u64>,
    given: Vec<Vec<Value>>,
    /// Items that an earlier run applied, and the workflow that it belonged to.
    earlier: Vec<Value>,
    earlier_by: Option<String>,
    edit: Option<String>,
    /// Steps between the agent's work and applying it.
    meanwhile: Vec<Vec<Value>>,
    /// Changes to the table's item, or whole items with a `type`.
    item: Value,
    items: Vec<Value>,
    /// Also posts the status comment and the failure issue, as a compiled workflow does.
    reports: bool,
    /// Then runs `expire` this many hours later.
    expire_after: Option<u64>,
    shows: Vec<String>,
    lacks: Vec<String>,
}

pub fn tables(file: &str) -> Vec<(String, Table)> {
    let path = format!("{}/tests/cases/{file}.yml", env!("CARGO_MANIFEST_DIR"));
    let options = serde_saphyr::options! { strict_booleans: true };
    let tables: BTreeMap<String, Table> =
        serde_saphyr::from_str_with_options(&std::fs::read_to_string(path).unwrap(), options)
            .unwrap_or_else(|error| panic!("{file}.yml: {error}"));
    tables.into_iter().map(|(key, table)| (table.kind.clone().unwrap_or(key), table)).collect()
}

/// The value of `safe-outputs:` with the kind and these options.
pub fn policy<'a>(kind: &str, options: impl IntoIterator<Item = (&'a String, &'a Value)>) -> Value {
    let mut policy = json!({ kind: {} });
    for (path, value) in options {
        let whole = path.strip_prefix('/').map_or(format!("{kind}.{path}"), str::to_owned);
        *whole.split('.').fold(&mut policy, |inner, key| &mut inner[key]) = value.clone();
    }
    policy
}

impl Table {
    pub fn world(&self) -> World {
        let mut world = World::new(self.code);
        self.given.iter().for_each(|step| world.arrange(step));
        world
    }

    /// The table's item, with the commits that a script makes.
    pub fn item(&self, kind: &str, world: &mut World, script: Option<&String>) -> Value {
        let branch = if self.trigger == 4 { "feature" } else { "main" };
        let commits = script.or(self.edit.as_ref()).map(|script| world.edit(branch, script));
        merged(&merged(&json!({ "type": kind }), &self.item), &commits.unwrap_or_default())
    }
}

impl Case {
    async fn transcript(&self, kind: &str, table: &Table, without: Option<&String>) -> Vec<String> {
        let mut world = table.world();
        self.given.iter().for_each(|step| world.arrange(step));
        let set = self.set.iter().filter(|(path, _)| Some(*path) != without);
        let policy =
            match world.policy(&policy(kind, table.with.iter().chain(&self.with).chain(set))) {
                Ok(policy) => policy,
                Err(error) => return vec![format!("error: {error}")],
            };
        let usual = table.item(kind, &mut world, self.edit.as_ref());
        let whole =
            |item: &Value| if item["type"].is_null() { merged(&usual, item) } else { item.clone() };
        let trigger = self.trigger.unwrap_or(table.trigger);

        for (id, item) in self.earlier.iter().enumerate() {
            let run = world.run(&format!("earlier-{id}"), trigger);
            let run =
                Run { workflow_id: self.earlier_by.clone().unwrap_or(run.workflow_id), ..run };
            let gate = world.gate(&policy, run);
            let receipts = gate.apply(&world.proposals(&[whole(item)])).await;
            if self.reports {
                gate.report_failure(None, &receipts).await;
            }
        }
        self.meanwhile.iter().for_each(|step| world.arrange(step));
        let before = state(&world);
        world.github.clear_requests();

        let gate = world.gate(&policy, world.run("1", trigger));
        let items =
            if self.items.is_empty() { std::slice::from_ref(&self.item) } else { &self.items };
        let proposals = world.proposals(&items.iter().map(whole).collect::<Vec<_>>());
        let mut chores = Vec::new();
        if self.reports {
            chores.push(gate.announce_start().await);
        }
        let receipts = gate.apply(&proposals).await;
        if self.reports {
            chores.push(gate.announce_end(None, &receipts).await);
            chores.extend(gate.report_failure(None, &receipts).await);
        }
        if let Some(hours) = self.expire_after {
            chores.extend(gate.expire(jiff::Timestamp::now() + Duration::from_hours(hours)).await);
        }

        let mut said = vec![
            format!("summary: {}", gate.summary(&receipts)),
            format!("outputs: {:?}", step_outputs(&receipts)),
            format!("permissions: {}", policy.permissions().unwrap()),
            format!("job: {:?}", policy.job_settings().unwrap()),
        ];
        said.extend(policy.notices().iter().map(|notice| format!("notice: {notice}")));
        let memories = gate.memories().await.unwrap_or_default();
        said.extend(memories.iter().map(|(id, text)| format!("memory {id}: {text}")));
        let said = said.iter().map(|line| plain(&world, line)).collect();
        [
            told(&world, &receipts),
            told(&world, &chores),
            changes(&world, &before),
            sent(&world),
            said,
        ]
        .concat()
    }

    fn unmet(&self, lines: &[String]) -> Vec<String> {
        let missing =
            self.shows.iter().filter(|it| !has(lines, it)).map(|it| format!("no line is `{it}`"));
        let present =
            self.lacks.iter().filter(|it| has(lines, it)).map(|it| format!("a line is `{it}`"));
        missing.chain(present).collect()
    }
}

async fn run(file: &str) {
    let mut faults = Vec::new();
    for (kind, table) in tables(file) {
        for case in &table.cases {
            let title = format!("{kind} {} {}", case.name, json!(case.set));
            assert!(!case.shows.is_empty(), "{title} expects nothing");
            let lines = case.transcript(&kind, &table, None).await;
            let unmet = case.unmet(&lines);
            if !unmet.is_empty() {
                faults.push(format!("{title}: {}\n    {}", unmet.join("; "), lines.join("\n    ")));
                continue;
            }
            for option in case.set.keys() {
                if case.unmet(&case.transcript(&kind, &table, Some(option)).await).is_empty() {
                    faults.push(format!("{title}: passes without `{option}`"));
                }
            }
        }
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

macro_rules! table_tests {
    ($($name:ident)*) => {$(
        #[tokio::test]
        async fn $name() {
            run(&stringify!($name).replace('_', "-")).await;
        }
    )*};
}

table_tests!(issues comments planning discussions pull_requests commits pushes reviews records global);
