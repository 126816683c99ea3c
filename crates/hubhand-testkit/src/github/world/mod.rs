//! Everything the stand-in knows, and the rules for changing it. REST, GraphQL and the test-side
//! API all act through here, so they cannot disagree.

mod accounts;
mod ci;
mod comments;
mod issues;
mod planning;
mod pulls;
mod records;
mod refs;
mod repos;
mod reviews;
mod search;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Deref, DerefMut, Index, IndexMut};

use jiff::Timestamp;
use tempfile::TempDir;

pub use super::git::{Commit, Signature};
use super::wire::Service;
pub use accounts::{ACTIONS_BOT, COPILOT, COPILOT_REVIEWER, GHOST, Role};
pub(super) use accounts::{
    Access, Account, AccountKind, Caller, Installation, Permissions, TokenKind,
};
pub use ci::{Dispatch, Job, Run, Status};
pub use comments::{Comment, Edit};
pub(super) use comments::{REACTIONS, Reaction, check_length};
pub(super) use issues::{Event, EventKind};
pub use issues::{Issue, Kind};
pub use planning::Label;
pub(super) use planning::{Field, Milestone, Named};
pub use pulls::{AutoMerge, Merge, Pull};
pub use records::{Alert, Gist, Notification, Release};
pub(super) use refs::Violation;
pub use refs::{Push, Rule};
pub(super) use repos::Repository;
pub use repos::Settings;
pub(super) use reviews::Place;
pub use reviews::{Anchor, Review};
pub(super) use search::Query;

/// A database id. One sequence serves every kind of thing.
pub type Id = u64;

/// GitHub's ids no longer fit in 32 bits, so neither do these.
const FIRST_ID: Id = 5_000_000_000;

/// Things of one kind, oldest first.
#[derive(Clone)]
pub(super) struct Table<T>(BTreeMap<Id, T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Deref for Table<T> {
    type Target = BTreeMap<Id, T>;
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for Table<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<T> Index<Id> for Table<T> {
    type Output = T;
    fn index(&self, id: Id) -> &T {
        self.0.get(&id).expect("the id names something of this kind")
    }
}

impl<T> IndexMut<Id> for Table<T> {
    fn index_mut(&mut self, id: Id) -> &mut T {
        self.0.get_mut(&id).expect("the id names something of this kind")
    }
}

#[derive(Default)]
pub(super) struct Urls {
    pub api: String,
    pub graphql: String,
    pub web: String,
}

impl Urls {
    pub fn of(&mut self, service: Service) -> &mut String {
        match service {
            Service::Rest => &mut self.api,
            Service::GraphQl => &mut self.graphql,
            Service::Web => &mut self.web,
        }
    }

    pub fn variables(&self) -> BTreeMap<String, String> {
        [
            ("GITHUB_API_URL", &self.api),
            ("GITHUB_GRAPHQL_URL", &self.graphql),
            ("GITHUB_SERVER_URL", &self.web),
        ]
        .map(|(name, url)| (name.to_owned(), url.clone()))
        .into()
    }
}

#[derive(Default)]
pub(super) struct World {
    pub urls: Urls,
    /// Holds the git repositories, once there is one.
    folder: Option<TempDir>,
    /// Seconds by which the clock is ahead of the real one.
    pub clock_offset: i64,
    ids_used: u64,
    pub accounts: Table<Account>,
    pub tokens: BTreeMap<String, Caller>,
    pub installations: Table<Installation>,
    pub repos: Table<Repository>,
    /// The commits that GitHub itself made and signed.
    pub signed: BTreeSet<String>,
    pub issues: Table<Issue>,
    pub events: Table<Event>,
    pub comments: Table<Comment>,
    pub reactions: Table<Reaction>,
    pub reviews: Table<Review>,
    pub labels: Table<Label>,
    pub milestones: Table<Milestone>,
    pub categories: Table<Named>,
    pub issue_types: Table<Named>,
    pub teams: Table<Named>,
    /// The id of a team and a login.
    pub memberships: Vec<(Id, String)>,
    pub fields: Table<Field>,
    pub runs: Table<Run>,
    pub statuses: Table<Status>,
    pub releases: Table<Release>,
    pub gists: Table<Gist>,
    pub notifications: Table<Notification>,
    pub downloads: BTreeMap<String, Vec<u8>>,
    /// What searches see while the index lags.
    pub search_index: Option<Table<Issue>>,
    pub removed_fields: Vec<(String, String)>,
    /// Requests counted, by resource and the time its window ends.
    pub quota_used: BTreeMap<(&'static str, i64), u32>,
}

impl World {
    pub fn new(urls: Urls) -> Self {
        let mut world = Self { urls, ..Self::default() };
        world.add_well_known_accounts();
        world
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::from_second(Timestamp::now().as_second() + self.clock_offset)
            .expect("the clock is in range")
    }

    pub fn next_id(&mut self) -> Id {
        self.ids_used += 1;
        FIRST_ID + self.ids_used
    }

    /// Serves bytes at a path of the web address, to anyone, and returns their URL.
    pub fn publish(&mut self, path: &str, bytes: Vec<u8>) -> String {
        self.downloads.insert(path.into(), bytes);
        format!("{}{path}", self.urls.web)
    }
}
