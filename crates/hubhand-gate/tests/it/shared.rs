//! The options that many kinds have, tried on every kind that has them.

use hubhand_gate::Run;
use serde_json::{Value, json};

use crate::cases::{TABLES, Table, policy, tables};
use crate::manual::{Section, sections};
use crate::snapshot::{changes, has, sent, state, told};
use crate::world::{World, merged};

pub const SHARED: [&str; 11] = [
    "max",
    "min",
    "staged",
    "github-token",
    "github-app",
    "target",
    "target-repo",
    "allowed-repos",
    "required-labels",
    "required-title-prefix",
    "footer",
];

const NUMBER_FIELDS: [&str; 4] =
    ["item_number", "issue_number", "pull_request_number", "discussion_number"];

struct Trial<'a> {
    kind: &'a str,
    table: &'a Table,
    section: &'a Section,
    world: World,
    item: Value,
    faults: Vec<String>,
}

impl Trial<'_> {
    fn has(&self, option: &str) -> bool {
        self.section.options.iter().any(|own| own == option)
    }

    /// Those of the values that the kind has a name for.
    fn known(names: &[String], values: Value) -> Value {
        let Value::Object(values) = values else { unreachable!() };
        Value::Object(values.into_iter().filter(|(name, _)| names.contains(name)).collect())
    }

    /// The fields by which an item names a thread.
    fn naming(&self, number: u64) -> Value {
        let fields = NUMBER_FIELDS.map(|name| (name.to_owned(), json!(number)));
        Self::known(&self.section.fields, Value::Object(fields.into_iter().collect()))
    }

    /// Applies the kind's item, and notes each expectation that the result does not meet.
    async fn expect(
        &mut self,
        options: Value,
        fields: Value,
        run: Run,
        shows: &[&str],
        lacks: &[&str],
    ) {
        let world = &self.world;
        let policy = policy(self.kind, self.table.with.iter().chain(options.as_object().unwrap()));
        let gate = world.gate(&world.policy(&policy).unwrap(), run);
        let before = state(world);
        world.github.clear_requests();
        let receipts = gate.apply(&world.proposals(&[merged(&self.item, &fields)])).await;
        let lines = [told(world, &receipts), changes(world, &before), sent(world)].concat();
        let unmet = shows
            .iter()
            .filter(|it| !has(&lines, it))
            .chain(lacks.iter().filter(|it| has(&lines, it)));
        let fault =
            |pattern| format!("{} {options} `{pattern}`\n    {}", self.kind, lines.join("\n    "));
        self.faults.extend(unmet.take(1).map(fault));
    }

    async fn stops(&mut self, options: Value, fields: Value, why: &str) {
        let run = self.world.run("1", self.table.trigger);
        self.expect(options, fields, run, &[why], &["sent"]).await;
    }

    /// A run that no thread started, in the other repository if the kind can reach across.
    fn distant_run(&self) -> Run {
        let run = self.world.run("1", 0);
        if self.has("target-repo") {
            Run { repo: "acme/other".parse().unwrap(), ..run }
        } else {
            run
        }
    }

    fn sets_footer(&self) -> bool {
        self.has("footer") && self.table.shows.iter().any(|it| it.contains("…Generated"))
    }

    async fn what_holds_an_item_back(&mut self) {
        let here = self.naming(self.table.trigger);
        self.stops(json!({ "max": 0 }), here.clone(), "refused…allows at most 0").await;
        self.stops(json!({ "staged": true }), here.clone(), "preview: ").await;
        self.stops(json!({ "staged": true, "min": 2 }), here.clone(), "failed…at least 2").await;
        if self.has("target") {
            self.stops(json!({ "target": 2 }), here.clone(), "refused…`target` allows only #2")
                .await;
            let options = json!({ "required-labels": ["bug", "question"] });
            self.stops(options, here.clone(), "skipped…lacks the required label `question`").await;
            self.stops(json!({ "required-title-prefix": "[ai]" }), here.clone(), "skipped…`[ai]`")
                .await;
        }
        if self.section.fields.iter().any(|name| name == "repo") {
            let elsewhere = merged(&here, &json!({ "repo": "acme/other" }));
            self.stops(
                json!({ "allowed-repos": ["acme/docs"] }),
                elsewhere,
                "refused…`allowed-repos`",
            )
            .await;
        }
    }

    async fn a_second_attempt(&mut self) {
        let (here, run) =
            (self.naming(self.table.trigger), self.world.run("1", self.table.trigger));
        let policy = self.world.policy(&policy(self.kind, &self.table.with)).unwrap();
        let proposals = self.world.proposals(&[merged(&self.item, &here)]);
        let gate = self.world.gate(&policy, run);
        let first = gate.apply(&proposals).await;
        let before = state(&self.world);
        let second = gate.apply(&proposals).await;
        let changed = changes(&self.world, &before);
        if !changed.is_empty() || second[0].is_failure() != first[0].is_failure() {
            self.faults.push(format!("{}: {second:?} {changed:?}", self.kind));
        }
    }

    async fn a_fixed_place_with_a_token(&mut self) {
        let options = json!({
            "target": self.table.trigger,
            "target-repo": "acme/widgets",
            "required-labels": ["BUG"],
            "required-title-prefix": "[bot]",
            "footer": false,
        });
        let token = json!({ "github-token": "${{ secrets.SECOND_TOKEN }}" });
        let options = merged(&Self::known(&self.section.options, options), &token);
        let mut shows: Vec<&str> =
            self.table.shows.iter().filter_map(|it| it.split("…Generated").next()).collect();
        shows.push("sent by SECOND_TOKEN");
        let footer = if self.has("footer") { "…Generated by" } else { "sent by APP" };
        self.expect(
            options,
            json!({}),
            self.distant_run(),
            &shows,
            &["sent by GITHUB_TOKEN", footer],
        )
        .await;
    }

    async fn a_named_place_with_an_app(&mut self) {
        assert_eq!(self.sets_footer(), self.has("footer"), "{} must show its footer", self.kind);
        self.world.arrange(&[json!("app")]);
        let options = json!({ "target": "*", "allowed-repos": ["acme/w*"] });
        let app = json!({ "github-app": { "client-id": "$APP_ID", "private-key": "${{ secrets.APP_KEY }}" } });
        let options = merged(&Self::known(&self.section.options, options), &app);
        let repo = Self::known(&self.section.fields, json!({ "repo": "acme/widgets" }));
        let fields = merged(&self.naming(self.table.trigger), &repo);
        let mut shows: Vec<&str> = self.table.shows.iter().map(String::as_str).collect();
        shows.push("sent by APP: DELETE /installation/token");
        self.expect(options, fields, self.distant_run(), &shows, &["sent by GITHUB_TOKEN"]).await;
    }
}

async fn on_every_kind(test: impl AsyncFn(&mut Trial<'_>)) {
    let (sections, mut faults) = (sections(), Vec::new());
    for (kind, table) in
        TABLES.into_iter().flat_map(tables).filter(|(_, table)| table.kind.is_none())
    {
        let mut world = table.world();
        let item = table.item(&kind, &mut world, None);
        let section = &sections[&kind];
        let mut trial = Trial { kind: &kind, table: &table, section, world, item, faults };
        test(&mut trial).await;
        faults = trial.faults;
    }
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[tokio::test]
async fn limits_and_filters_hold_an_item_back() {
    on_every_kind(async |trial| trial.what_holds_an_item_back().await).await;
}

#[tokio::test]
async fn the_policy_can_fix_the_place_and_the_token_and_drop_the_footer() {
    on_every_kind(async |trial| trial.a_fixed_place_with_a_token().await).await;
}

#[tokio::test]
async fn an_item_can_name_an_allowed_place_and_go_out_as_an_app() {
    on_every_kind(async |trial| trial.a_named_place_with_an_app().await).await;
}

#[tokio::test]
async fn a_second_attempt_changes_nothing_unless_the_write_can_carry_no_marker() {
    on_every_kind(async |trial| {
        if !matches!(trial.kind, "dispatch-workflow" | "create-code-scanning-alert") {
            trial.a_second_attempt().await;
        }
    })
    .await;
}
