//! A policy put to work for one run.

use std::collections::BTreeMap;

use hubhand_github::Permissions;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

use crate::declare::{
    Entry, Leaf, Reference, Role, Target, TemporaryId, Values, hyphenated, same_name, settle,
    suggest,
};
use crate::kinds::{self, Common, Declaration, Rules};
use crate::order::{Links, ids_in};
use crate::policy::global::Global;
use crate::tool::Schema;
use crate::{
    Executor, Item, Landing, Policy, PolicyError, Reviewed, Run, ToolDefinition, structured,
};

/// Checks items against a policy, and applies those that pass.
pub struct Gate {
    pub(crate) run: Run,
    pub(crate) executor: Executor,
    pub(crate) global: Global,
    pub(crate) kinds: Vec<Enabled>,
    pub(crate) landing: Landing,
    pub(crate) reviewed: Option<Reviewed>,
    pub(crate) environment: BTreeMap<String, String>,
    pub(crate) offline: bool,
    /// Collaborators and team members who may be mentioned, looked up at the first mention.
    pub(crate) mentionable: OnceCell<Vec<String>>,
    pub(crate) permissions: Permissions,
    /// One executor for each credential, so that an App's token is minted once and revoked at the end.
    pub(crate) identities: std::sync::Mutex<BTreeMap<String, Executor>>,
}

/// A kind that the policy allows.
pub(crate) struct Enabled {
    pub declaration: &'static Declaration,
    pub options: Values,
    pub common: Common,
    pub rules: Box<dyn Rules>,
}

/// An item of an enabled kind whose fields are well formed.
pub(crate) struct Checked<'a> {
    pub kind: &'a Enabled,
    pub item: &'a Item,
    pub entries: Vec<Entry>,
    pub fields: Values,
    pub data: Option<Value>,
    pub key: String,
    pub links: Links,
}

impl Gate {
    /// Fails if the policy still holds expressions: see [`Policy::resolve`].
    pub fn new(policy: &Policy, run: Run, executor: Executor) -> Result<Self, PolicyError> {
        if let Some((variable, expression)) = policy.expressions().settings.first_key_value() {
            return Err(PolicyError(format!(
                "the policy uses `{expression}`; set {variable} to its value"
            )));
        }
        let enable = |(declaration, options): (&'static Declaration, &Values)| {
            let (common, rules) = declaration.build(options).map_err(PolicyError)?;
            Ok(Enabled { declaration, options: options.clone(), common, rules })
        };
        let global = policy.global()?;
        Ok(Self {
            run,
            executor: executor.staged(global.staged),
            global,
            kinds: policy.enabled().map(enable).collect::<Result<_, _>>()?,
            landing: Landing::default(),
            reviewed: None,
            environment: BTreeMap::new(),
            offline: false,
            mentionable: OnceCell::new(),
            permissions: policy.permissions()?,
            identities: Default::default(),
        })
    }

    /// Sets how commits land.
    pub fn with_landing(self, landing: Landing) -> Self {
        Self { landing, ..self }
    }

    /// Attaches the review to the commit that was read.
    pub fn with_reviewed(self, reviewed: Reviewed) -> Self {
        Self { reviewed: Some(reviewed), ..self }
    }

    /// Gives the variables in which the policy's tokens and keys are looked up. They become known secrets.
    pub fn with_credentials(self, policy: &Policy, environment: &BTreeMap<String, String>) -> Self {
        let names = policy
            .expressions()
            .credentials
            .into_keys()
            .chain([crate::code::CI_TRIGGER_TOKEN.to_owned()]);
        let environment: BTreeMap<String, String> = names
            .filter_map(|name| environment.get(&name).cloned().map(|value| (name, value)))
            .collect();
        environment.values().for_each(|secret| self.executor.secrets().add(secret.trim()));
        Self { environment, ..self }
    }

    /// Sends no request at all, for recording or previewing with no token. Checks that need one are left out.
    pub fn offline(self) -> Self {
        Self { offline: true, executor: self.executor.staged(true), ..self }
    }

    /// Whether nothing is written, by the policy's `staged` or the executor's.
    pub fn is_staged(&self) -> bool {
        self.executor.is_staged()
    }

    /// One tool for each enabled kind.
    pub fn tools(&self) -> Vec<ToolDefinition> {
        self.kinds.iter().map(|kind| self.tool(kind)).collect()
    }

    fn tool(&self, kind: &Enabled) -> ToolDefinition {
        let (info, entries) = (&kind.declaration.info, (kind.declaration.fields)());
        let mut schema = Schema::of(&entries);
        let target = kind.options.get("target").and_then(|target| Target::parse(target).ok());
        for entry in entries.iter().filter(|entry| entry.role == Role::Target) {
            schema.show_if(target == Some(Target::Any), &[entry.name]);
        }
        if target == Some(Target::Any)
            && let [only] =
                entries.iter().filter(|entry| entry.role == Role::Target).collect::<Vec<_>>()[..]
        {
            schema.require(only.name);
        }
        let other_repos =
            kind.options.get("allowed-repos").and_then(|repos| Vec::<String>::parse(repos).ok());
        let other_repos = other_repos.unwrap_or_default();
        schema.show_if(!other_repos.is_empty(), &["repo"]);
        schema.describe("repo", &format!("Another repository: {}", other_repos.join(", ")));
        schema.show_if(self.kinds.len() > 1 || kind.common.limit() > 1, &["temporary_id"]);
        schema.show_if(false, &kinds::shared::INTENT_FIELDS);
        kind.rules.fit(self, &mut schema);
        if let Some(data) = self.data_schema().filter(|_| schema.has("body")) {
            schema.add("data", data);
        }
        schema.add("replaces", json!({ "type": "integer" }));
        let limit = match kind.common.limit() {
            usize::MAX => String::new(),
            limit => format!(" At most {limit}."),
        };
        let description = format!("{}{limit}", info.about);
        ToolDefinition { name: info.name.into(), description, input_schema: schema.into() }
    }

    fn data_schema(&self) -> Option<Value> {
        self.global.data.as_ref()?.schema()
    }

    fn kind(&self, name: &str) -> Result<&Enabled, String> {
        let declared = kinds::named(name);
        let enabled = self
            .kinds
            .iter()
            .find(|kind| declared.is_some_and(|it| it.info.name == kind.declaration.info.name));
        enabled.ok_or_else(|| match declared {
            Some(kind) => format!("the policy does not enable `{}`", hyphenated(kind.info.name)),
            None => {
                let known = self.kinds.iter().map(|kind| kind.declaration.info.name);
                format!("`{name}` is not a kind of output; {}", suggest(name, known))
            }
        })
    }

    /// The checks that need nothing but the item itself.
    pub(crate) fn check<'a>(&'a self, item: &'a Item) -> Result<Checked<'a>, String> {
        let kind = self.kind(&item.kind)?;
        let entries = (kind.declaration.fields)();
        let mut given = item.fields.clone();
        let mut data = None;
        if let Some(schema) =
            self.data_schema().filter(|_| entries.iter().any(|entry| entry.name == "body"))
        {
            data = given.shift_remove("data").filter(|data| !data.is_null());
            data.iter().try_for_each(|data| structured::check(&schema, data, "data"))?;
        }
        let fields = settle(&entries, &given)?;

        let editable = matches!(kind.declaration.info.name, "create_issue" | "create_pull_request");
        let mut links = Links { editable, ..Links::default() };
        for (entry, value) in
            entries.iter().filter_map(|entry| Some((entry, fields.get(entry.name)?)))
        {
            match entry.role {
                Role::Prose => links
                    .mentions
                    .extend(ids_in(value.as_str().unwrap_or_default()).map(|(_, id)| id)),
                Role::Reference | Role::Target => {
                    for reference in Vec::<Reference>::parse(value)? {
                        if let Reference::Temporary(id) = reference {
                            links.needs.push(id.0);
                        }
                    }
                }
                _ if same_name(entry.name, "temporary_id") => {
                    links.defines = Some(TemporaryId::parse(value)?.0)
                }
                _ => {}
            }
        }
        let identity = json!([kind.declaration.info.name, fields, data, item.content_base64]);
        Ok(Checked { kind, item, entries, key: self.key(&identity), fields, data, links })
    }

    /// Names something that this run writes. Every attempt of the run gives it the same name.
    pub(crate) fn key(&self, identity: &Value) -> String {
        let run = &self.run;
        let whole =
            json!([run.id, run.workflow_id, run.trigger.map(|trigger| trigger.number()), identity]);
        hex(&Sha256::digest(whole.to_string())[..8])
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
