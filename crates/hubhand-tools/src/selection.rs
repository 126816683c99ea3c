//! Which tools are on offer, and the instructions that go with them.

use hubhand_agent::ToolSpec;
use hubhand_github::Permissions;
use hubhand_github::catalogue::{self, CORE, Context, DATA_NOT_ORDERS, Entry, Preset, Presets};

use crate::dispatcher::Dispatcher;

const CALL_ANY: &str = "callGithubTool";
const CALL_ANY_USE: &str = "Run any GitHub tool that is not listed. Without `name` it lists them; without `input` it describes one.";
const AUTO_PROMPT: &str = "You work on GitHub for the user.";

/// Some of the catalogue's tools. It converts from a [`Preset`] or a union of [`Presets`].
#[derive(Clone, Debug)]
pub struct Selection {
    pub(crate) tools: Vec<&'static Entry>,
    pub(crate) dispatcher: Option<Dispatcher>,
    pub(crate) prompt: String,
}

impl Selection {
    /// Exactly these tools.
    pub fn named<'a>(names: impl IntoIterator<Item = &'a str>) -> hubhand_github::Result<Self> {
        let wanted =
            names.into_iter().map(catalogue::find).collect::<hubhand_github::Result<Vec<_>>>()?;
        Ok(Self::of(|entry| wanted.iter().any(|wanted| wanted.spec.name == entry.spec.name)))
    }

    /// The five core tools and those in `picked`, with `callGithubTool` to reach all the others.
    ///
    /// That saves tokens and limits nothing. [`pick_tools`](crate::pick_tools) has a model do the picking.
    pub fn auto(picked: &[&str]) -> Self {
        let dispatcher = Dispatcher {
            name: CALL_ANY,
            description: CALL_ANY_USE.to_owned(),
            reach: catalogue::all().collect(),
        };
        Self {
            dispatcher: Some(dispatcher),
            prompt: format!("{AUTO_PROMPT}\n{DATA_NOT_ORDERS}"),
            ..Self::of(|entry| CORE.contains(&entry.spec.name) || picked.contains(&entry.spec.name))
        }
    }

    /// The same without its writes.
    pub fn read_only(mut self) -> Self {
        self.tools.retain(|entry| !entry.spec.is_write());
        if let Some(dispatcher) = &mut self.dispatcher {
            dispatcher.reach.retain(|entry| !entry.spec.is_write());
        }
        self.prompt += "\nYou can only read here. Say what you would change.";
        self
    }

    /// The tools that are offered by name.
    pub fn entries(&self) -> &[&'static Entry] {
        &self.tools
    }

    /// What a token needs for every tool within reach.
    pub fn permissions(&self) -> Permissions {
        catalogue::permissions(self.reach())
    }

    /// The tools as a model gets them. What `context` supplies is not required.
    pub fn definitions(&self, context: &Context) -> Vec<ToolSpec> {
        let define = |entry: &&Entry| ToolSpec {
            name: entry.spec.name.to_owned(),
            description: entry.spec.description.to_owned(),
            input_schema: entry.input_schema(context),
        };
        self.tools
            .iter()
            .map(define)
            .chain(self.dispatcher.as_ref().map(Dispatcher::definition))
            .collect()
    }

    pub(crate) fn of(wanted: impl Fn(&Entry) -> bool) -> Self {
        Self {
            tools: catalogue::all().filter(|entry| wanted(entry)).collect(),
            dispatcher: None,
            prompt: DATA_NOT_ORDERS.to_owned(),
        }
    }

    /// Every tool that can be called, by name or through `callGithubTool`.
    pub fn reach(&self) -> impl Iterator<Item = &'static Entry> {
        let others = self.dispatcher.iter().flat_map(|dispatcher| &dispatcher.reach);
        let is_named =
            |other: &Entry| self.tools.iter().any(|named| named.spec.name == other.spec.name);
        self.tools.iter().chain(others.filter(move |other| !is_named(other))).copied()
    }
}

impl From<Presets> for Selection {
    fn from(presets: Presets) -> Self {
        Self { tools: presets.tools(), dispatcher: None, prompt: presets.prompt() }
    }
}

impl From<Preset> for Selection {
    fn from(preset: Preset) -> Self {
        Presets::from_iter([preset]).into()
    }
}
