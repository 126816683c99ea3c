//! The keys under `on:` that decide whether an event starts a run, and how the run shows that it has.

use jiff::{SignedDuration, Timestamp, civil, tz::TimeZone};

use super::triggers::event_names;
use crate::field::{Field, Fields, Phase};

const ROLES: [&str; 7] = ["admin", "maintain", "maintainer", "write", "triage", "read", "all"];
const REACTIONS: [&str; 10] =
    ["+1", "1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes", "none"];
const ASSOCIATIONS: [&str; 8] = [
    "owner",
    "member",
    "collaborator",
    "contributor",
    "first_time_contributor",
    "first_timer",
    "mannequin",
    "none",
];
const SUBJECTS: [&str; 3] = ["issues", "pull-requests", "discussions"];

/// The conditions that a run must meet.
#[derive(Debug, Clone, Default)]
pub struct Gates {
    /// The exact roles that may start a run, or `all`.
    pub roles: Vec<&'static str>,
    /// Bots that may start one, whatever their role.
    pub bots: Vec<String>,
    /// Actors whose events are skipped.
    pub skip_bots: Vec<String>,
    /// Roles whose events are skipped.
    pub skip_roles: Vec<&'static str>,
    /// An event's name, or `*`, with an author association that is skipped on it.
    pub skip_associations: Vec<(String, &'static str)>,
    /// Skip when a search has this many hits or more.
    pub skip_if_match: Option<Search>,
    /// Skip when a search has fewer hits than this.
    pub skip_if_no_match: Option<Search>,
    /// Skip while CI is failing.
    pub skip_if_check_failing: Option<Checks>,
    /// When the workflow stops running.
    pub stop_after: Option<Deadline>,
    /// The least time since the last run.
    pub cooldown: Option<SignedDuration>,
    /// How often one person may start a run.
    pub rate_limit: Option<RateLimit>,
    /// Whether a lock file that no longer matches its source stops the run.
    pub stale_check: bool,
    /// The reaction to add, and where.
    pub reaction: Option<(&'static str, Vec<&'static str>)>,
    pub(crate) status_comment: Vec<&'static str>,
}

/// A search of issues and pull requests.
#[derive(Debug, Clone)]
pub struct Search {
    /// In GitHub's syntax.
    pub query: String,
    /// The number that the hits are compared with.
    pub threshold: u64,
    /// Whether it covers more than this repository.
    pub everywhere: bool,
}

/// Which check runs count as CI.
#[derive(Debug, Clone)]
pub struct Checks {
    /// Only these, if any are named.
    pub include: Vec<String>,
    /// Never these.
    pub exclude: Vec<String>,
    /// The branch, in place of the event's.
    pub branch: Option<String>,
    /// Whether a check that has not ended passes.
    pub allow_pending: bool,
}

/// The value of `stop-after`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Deadline {
    /// A fixed time.
    At(Timestamp),
    /// So long after the first compile.
    After(SignedDuration),
}

/// The value of `user-rate-limit`.
#[derive(Debug, Clone)]
pub struct RateLimit {
    /// The most runs in the window.
    pub runs: u64,
    /// How far back runs are counted.
    pub window: SignedDuration,
    /// The events that it applies to. Empty is all that a person causes.
    pub events: Vec<String>,
    /// Who is exempt.
    pub ignored_roles: Vec<&'static str>,
}

impl Gates {
    /// `top` is the rest of the front matter, where older files keep `roles` and `bots`.
    pub(crate) fn read<'a>(on: &mut Fields<'a>, top: &mut Fields<'a>, has_command: bool) -> Self {
        let mut late = |key| {
            let field = match (
                on.take(key),
                matches!(key, "roles" | "bots" | "stop-after").then(|| top.take(key)).flatten(),
            ) {
                (Some(_), Some(older)) => older.error("is given twice; keep the one under `on`"),
                (field, older) => field.or(older),
            };
            field.map(|field| field.late(&[Phase::Admit]))
        };
        let texts = |field: Option<Field>| field.map(|field| field.texts()).unwrap_or_default();
        let mut gates = Self {
            roles: late("roles").map_or(vec!["admin", "maintain", "write"], |field| roles(&field)),
            bots: texts(late("bots")),
            skip_bots: texts(late("skip-bots")),
            skip_roles: late("skip-roles").map(|field| roles(&field)).unwrap_or_default(),
            skip_associations: late("skip-author-associations")
                .map(|field| associations(&field))
                .unwrap_or_default(),
            skip_if_match: late("skip-if-match").map(|field| search(&field, "max")),
            skip_if_no_match: late("skip-if-no-match").map(|field| search(&field, "min")),
            skip_if_check_failing: late("skip-if-check-failing")
                .and_then(|field| field.switch(checks)),
            stop_after: late("stop-after").and_then(|field| field.parsed(deadline)),
            cooldown: late("cooldown").and_then(|field| field.parsed(cooldown)),
            ..Self::default()
        };
        gates.rate_limit =
            top.either("user-rate-limit", "rate-limit").map(|field| rate_limit(&field));
        gates.stale_check = on.take("stale-check").is_none_or(|field| !field.is_false());
        let by_default = || if has_command { SUBJECTS.to_vec() } else { Vec::new() };
        gates.status_comment = on
            .take("status-comment")
            .map_or_else(by_default, |field| field.switch(subjects).unwrap_or_default());
        gates.reaction = match on.take("reaction") {
            Some(field) => field.mapping_or("type", |keys| {
                match (
                    keys.take("type").map_or(Some("eyes"), |kind| kind.choice(&REACTIONS)),
                    subjects(keys),
                ) {
                    (None | Some("none"), _) => None,
                    // YAML reads an unquoted `+1` as a number.
                    (Some(kind), subjects) => {
                        Some((if kind == "1" { "+1" } else { kind }, subjects))
                    }
                }
            }),
            None => has_command.then(|| ("eyes", SUBJECTS.to_vec())),
        };
        gates
    }
}

fn subjects(keys: &mut Fields) -> Vec<&'static str> {
    SUBJECTS.into_iter().filter(|subject| keys.flag(subject) != Some(false)).collect()
}

fn roles(field: &Field) -> Vec<&'static str> {
    field
        .choices(&ROLES)
        .into_iter()
        .map(|role| if role == "maintainer" { "maintain" } else { role })
        .collect()
}

fn associations(field: &Field) -> Vec<(String, &'static str)> {
    let on = |event: &str, field: &Field| {
        field
            .choices(&ASSOCIATIONS)
            .into_iter()
            .map(|association| (event.to_owned(), association))
            .collect::<Vec<_>>()
    };
    if field.is_map() {
        let names = [event_names(), vec!["*"]].concat();
        let listed = |event: &Field| {
            let mut key = event.standing_for(event.name.as_str().into());
            key.name = field.name.clone();
            Some(on(key.choice(&names)?, event))
        };
        field.children().iter().filter_map(listed).flatten().collect()
    } else {
        on("*", field)
    }
}

fn search(field: &Field, threshold: &'static str) -> Search {
    field.mapping_or("query", |keys| {
        let query = keys.take("query");
        if query.as_ref().is_none_or(|query| !query.is_pending() && query.text().is_none()) {
            field.refuse("needs a search query");
        }
        Search {
            query: query.and_then(|query| query.text()).unwrap_or_default(),
            threshold: keys.count(threshold).unwrap_or(1),
            everywhere: keys.take("scope").and_then(|scope| scope.choice(&["none"])).is_some(),
        }
    })
}

fn checks(keys: &mut Fields) -> Checks {
    Checks {
        include: keys.texts("include"),
        exclude: keys.texts("exclude"),
        branch: keys.text("branch"),
        allow_pending: keys.flag("allow-pending") == Some(true),
    }
}

fn rate_limit(field: &Field) -> RateLimit {
    field.mapping(|keys| {
        let runs = keys.either("max-runs-per-window", "max-runs").or_else(|| keys.take("max"));
        RateLimit {
            runs: runs
                .map_or_else(|| field.error("needs `max-runs-per-window`"), |runs| runs.count())
                .unwrap_or(1),
            window: SignedDuration::from_mins(
                keys.count("window").unwrap_or(60).min(1 << 20) as i64
            ),
            events: keys
                .take("events")
                .iter()
                .flat_map(|events| events.choices(&event_names()))
                .map(str::to_owned)
                .collect(),
            ignored_roles: keys
                .take("ignored-roles")
                .map_or(vec!["admin", "maintain", "write"], |field| roles(&field)),
        }
    })
}

/// Reads `1d12h` and the like.
fn span(text: &str) -> Option<SignedDuration> {
    let (mut seconds, mut rest) = (0, text);
    while !rest.is_empty() {
        let (count, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let (unit, tail) =
            tail.split_at(tail.find(|c: char| c.is_ascii_digit()).unwrap_or(tail.len()));
        let units = [
            ("s", 1),
            ("m", 60),
            ("h", 3600),
            ("d", 86_400),
            ("w", 7 * 86_400),
            ("mo", 30 * 86_400),
        ];
        let (_, length) = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()))?;
        (seconds, rest) = (seconds + i64::from(count.parse::<u16>().ok()?) * length, tail);
    }
    (seconds > 0).then(|| SignedDuration::from_secs(seconds))
}

fn cooldown(text: &str) -> Result<SignedDuration, String> {
    span(text)
        .filter(|span| span.as_mins() >= 5)
        .ok_or_else(|| format!("must be five minutes or more, such as `30m` or `2h`, not `{text}`"))
}

fn deadline(text: &str) -> Result<Deadline, String> {
    if let Some(relative) = text.strip_prefix('+') {
        let span = span(relative).filter(|_| !relative.replace("mo", "").contains(['m', 's']));
        return span
            .map(Deadline::After)
            .ok_or_else(|| format!("cannot be `{text}`; count in h, d, w or mo, as in `+1d12h`"));
    }
    let in_utc = || {
        TimeZone::UTC
            .to_timestamp(text.trim_end_matches(" UTC").parse::<civil::DateTime>().ok()?)
            .ok()
    };
    let time = text.parse().ok().or_else(in_utc);
    time.map(Deadline::At).ok_or_else(|| format!("cannot be `{text}`; write a UTC time such as `2030-01-31 18:00`, or a span such as `+30d`"))
}
