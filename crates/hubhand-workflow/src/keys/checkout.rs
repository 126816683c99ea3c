//! `checkout:`: which repositories the agent's job gets, and which of them the agent works in.

use serde_json::{Map, Value, json};

use crate::field::{Field, Fields};
use crate::files::joined;

const PASSED_ON: [&str; 6] = ["ref", "path", "fetch-depth", "sparse-checkout", "submodules", "lfs"];

/// What is checked out.
#[derive(Debug, Clone)]
pub struct Checkouts {
    /// The inputs of each `actions/checkout` step.
    pub(crate) steps: Vec<Map<String, Value>>,
    /// The folder in the workspace that the agent works in.
    pub folder: String,
    /// Whether a pull request's head takes the place of what was checked out.
    pub follows_pull_request: bool,
}

impl Checkouts {
    pub(crate) fn read(field: Option<Field>) -> Self {
        let mut checkouts =
            Self { steps: Vec::new(), folder: String::new(), follows_pull_request: true };
        if field.as_ref().is_some_and(Field::is_false) {
            return Self { follows_pull_request: false, ..checkouts };
        }
        for item in field.iter().flat_map(Field::items) {
            item.switch(|keys| checkouts.add(keys, &item));
        }
        if checkouts
            .steps
            .iter()
            .all(|inputs| inputs.contains_key("path") && inputs.contains_key("repository"))
        {
            checkouts.steps.insert(0, Map::new());
        }
        checkouts
    }

    fn add(&mut self, keys: &mut Fields, item: &Field) {
        keys.informational("force-clean-git-credentials pull-request-floating-head");
        keys.unenforceable(
            "multi allowed-repos max-repos allow-private-repos",
            "list each repository",
        );
        if let Some(app) = keys.either("github-app", "app") {
            app.refuse("is not supported for a checkout; mint the token in `pre-steps`, and pass it as `github-token`");
        }
        let mut inputs: Map<String, Value> =
            PASSED_ON.iter().filter_map(|key| Some(((*key).to_owned(), keys.json(key)?))).collect();
        let mut repository = keys.either("repository", "repo").map(|field| field.node.json());
        if keys.flag("wiki") == Some(true) {
            repository = Some(
                format!(
                    "{}.wiki",
                    repository
                        .as_ref()
                        .and_then(Value::as_str)
                        .unwrap_or("${{ github.repository }}")
                )
                .into(),
            );
        }
        inputs.extend(repository.map(|name| ("repository".to_owned(), name)));
        inputs.extend(
            keys.either("github-token", "token")
                .map(|token| ("token".to_owned(), token.node.json())),
        );
        if let Some(fetch) = keys.take("fetch") {
            // The whole history brings every branch with it.
            inputs.insert("fetch-depth".to_owned(), json!(0));
            if fetch.texts().iter().any(|name| name.starts_with("refs/pull")) {
                fetch.warn("gets every branch of this repository, but not the heads of pull requests from forks");
            }
        }
        let path = inputs.get("path").and_then(Value::as_str).unwrap_or_default();
        let is_own = !inputs.contains_key("repository");
        let follows = keys.flag("pull-request") != Some(false);
        if keys.flag("current") == Some(true)
            || self.folder.is_empty() && (is_own || path.is_empty())
        {
            let folder = joined("", path).filter(|_| !path.contains("${{"));
            self.folder = folder.or_else(|| item.error("needs a fixed `path` in the workspace for the checkout that the agent works in")).unwrap_or_default();
            self.follows_pull_request &= is_own && !inputs.contains_key("ref");
        }
        self.follows_pull_request &= follows;
        let same_place = |other: &&mut Map<String, Value>| other.get("path") == inputs.get("path");
        match self.steps.iter_mut().find(same_place) {
            Some(earlier) => {
                inputs.into_iter().for_each(|(key, value)| _ = earlier.entry(key).or_insert(value))
            }
            None => self.steps.push(inputs),
        }
    }
}
