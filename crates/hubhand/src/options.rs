//! The option table as command-line flags.

use clap::{Arg, ArgMatches, Command, FromArgMatches};
use hubhand_jobs::{OPTIONS, OptionSpec, Scope, Settings, SettingsError};

use crate::console::usage;

/// The flags of a command that calls a model. With `AGENT`, also those for running commands and subagents.
/// With `REVIEW`, also those of a review.
#[derive(Debug, Clone)]
pub(crate) struct Flags<const AGENT: bool, const REVIEW: bool = false>(Vec<(&'static str, String)>);

impl<const AGENT: bool, const REVIEW: bool> Flags<AGENT, REVIEW> {
    fn options() -> impl Iterator<Item = &'static OptionSpec> {
        OPTIONS.iter().filter(|option| {
            option.scope == Scope::Model
                || (AGENT && option.scope == Scope::Agent)
                || (REVIEW && option.scope == Scope::Review)
        })
    }

    /// The flags that were given, by option name.
    pub(crate) fn given(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (*name, value.as_str()))
    }

    pub(crate) fn settings(&self) -> anyhow::Result<Settings> {
        Settings::from_options(self.given()).map_err(|error| match error {
            SettingsError::Invalid { name, problem } => {
                usage(format!("--{}: {problem}", flag(name)))
            }
            other => usage(other),
        })
    }
}

fn flag(name: &str) -> String {
    name.replace('_', "-")
}

impl<const AGENT: bool, const REVIEW: bool> clap::Args for Flags<AGENT, REVIEW> {
    fn augment_args(command: Command) -> Command {
        command.args(Self::options().map(|option| {
            let default = if option.default.is_empty() {
                String::new()
            } else {
                format!(" [default: {}]", option.default)
            };
            let heading = match option.scope {
                Scope::Model => "Model and limits",
                Scope::Review => "Review",
                _ => "Commands, files and subagents",
            };
            let help = format!("{}{default}", option.help.trim_end_matches('.'));
            Arg::new(option.name)
                .long(flag(option.name))
                .value_name("VALUE")
                .help(help)
                .help_heading(heading)
                .allow_negative_numbers(true)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<const AGENT: bool, const REVIEW: bool> FromArgMatches for Flags<AGENT, REVIEW> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(
            Self::options()
                .filter_map(|option| {
                    Some((option.name, matches.get_one::<String>(option.name)?.clone()))
                })
                .collect(),
        ))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}
