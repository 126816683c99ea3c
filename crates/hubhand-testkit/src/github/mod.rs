//! A stand-in GitHub on loopback: REST, GraphQL and git over HTTP, all on one state.
//!
//! It checks tokens and permissions and refuses what GitHub refuses. A test seeds it through
//! [`Repo`], points the product at [`GitHub::env`], and reads back what was written.

mod faults;
mod git;
mod graphql;
mod json;
mod log;
mod rest;
mod seed;
mod server;
mod wire;
mod world;

use std::collections::BTreeMap;
use std::sync::{Arc, MutexGuard};
use std::time::Duration;

use jiff::Timestamp;

pub use faults::When;
pub use log::{Exchange, RECORD_VARIABLE};
pub use seed::{App, Repo, Webhook};
use server::{Layout, Server, Shared};
pub use wire::Service;
pub use world::*;

/// A running stand-in. It stops, and its repositories are removed, when this is dropped.
pub struct GitHub {
    shared: Arc<Shared>,
    _server: Server,
}

impl GitHub {
    /// Starts one laid out like github.com: the API on one port, pages and git on another.
    pub fn start() -> Self {
        Self::start_as(Layout::Public)
    }

    /// Starts one with REST under `/api/v3`, GraphQL at `/api/graphql` and git on three ports.
    pub fn start_enterprise() -> Self {
        Self::start_as(Layout::Enterprise)
    }

    fn start_as(layout: Layout) -> Self {
        let (server, shared) = Server::start(layout);
        Self { shared, _server: server }
    }

    fn world(&self) -> MutexGuard<'_, World> {
        self.shared.world()
    }

    /// The value of `GITHUB_API_URL`.
    pub fn api_url(&self) -> String {
        self.world().urls.api.clone()
    }

    /// The value of `GITHUB_GRAPHQL_URL`.
    pub fn graphql_url(&self) -> String {
        self.world().urls.graphql.clone()
    }

    /// The value of `GITHUB_SERVER_URL`.
    pub fn server_url(&self) -> String {
        self.world().urls.web.clone()
    }

    /// The three URL variables.
    pub fn env(&self) -> BTreeMap<String, String> {
        self.world().urls.variables()
    }

    /// The time on the stand-in's clock, which runs from the real time, in whole seconds.
    pub fn now(&self) -> Timestamp {
        self.world().now()
    }

    /// Sets the clock, which then runs on.
    pub fn set_time(&self, time: Timestamp) {
        self.world().clock_offset = time.as_second() - Timestamp::now().as_second();
    }

    /// Moves the clock forward.
    pub fn advance(&self, by: Duration) {
        self.set_time(self.now() + by);
    }

    /// Every request so far, in the order answered.
    pub fn requests(&self) -> Vec<Exchange> {
        self.shared.log().exchanges.clone()
    }

    /// One line for each attempted write, refused or not: `POST /repos/acme/widgets/issues`,
    /// `mutation minimizeComment` or `push acme/widgets refs/heads/fix`. Minting and revoking
    /// tokens are left out.
    pub fn writes(&self) -> Vec<String> {
        self.shared.log().exchanges.iter().filter_map(|exchange| exchange.write.clone()).collect()
    }

    /// Forgets the requests so far.
    pub fn clear_requests(&self) {
        self.shared.log().exchanges.clear();
    }

    /// Begins a fault for the next request that fits `pattern`, in which `*` is any text. It is
    /// compared with `METHOD /path` and with the line that [`Self::writes`] would show.
    pub fn on(&self, pattern: &str) -> When<'_> {
        When::new(&self.shared, pattern, false)
    }

    /// Begins a fault for the next write of any kind.
    pub fn on_write(&self) -> When<'_> {
        When::new(&self.shared, "*", true)
    }

    /// Removes every fault and callback.
    pub fn clear_faults(&self) {
        self.shared.faults().clear();
    }

    /// Stops the search index: searches see issues, pull requests and discussions as they are now.
    pub fn freeze_search(&self) {
        let mut world = self.world();
        world.search_index = Some(world.issues.clone());
    }

    /// Lets the search index catch up and keep up.
    pub fn thaw_search(&self) {
        self.world().search_index = None;
    }

    /// Refuses every GraphQL document that names this field, as an older enterprise host does.
    pub fn remove_graphql_field(&self, type_name: &str, field: &str) {
        self.world().removed_fields.push((type_name.into(), field.into()));
    }

    /// Serves bytes as an attachment of an issue, and returns a URL that has no extension.
    pub fn attach(&self, bytes: &[u8]) -> String {
        let mut world = self.world();
        let path = format!("/user-attachments/assets/{}", world.next_id());
        world.publish(&path, bytes.to_vec())
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        // Callbacks hold repositories, which hold the callbacks.
        self.clear_faults();
    }
}
