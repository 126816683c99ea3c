//! Lists of allowed and denied commands. They catch honest mistakes early; the kernel is the boundary.

mod calls;
mod wrappers;

use calls::{Argument, Call};

use crate::Level;

const ALWAYS_DENIED: [&str; 13] = [
    "curl", "wget", "nc", "ncat", "ssh", "scp", "sudo", "su", "telnet", "dd", "mkfs", "shutdown",
    "reboot",
];

const ALLOWED_WITHOUT_A_SANDBOX: &str = "git ls cat mkdir touch cp mv node npm npx pnpm yarn bun python python3 pip pytest go make cargo rustc sed grep find echo";

/// Built into the shell and unable to start anything, so no allow-list has to name them.
const HARMLESS: [&str; 13] = [
    "cd", "pwd", "true", "false", ":", "test", "[", "exit", "set", "export", "wait", "break",
    "continue",
];

/// Why a command line may not run, in words for the model.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// There is nothing to run.
    #[error("the command is empty")]
    Empty,
    /// It calls a denied program.
    #[error("`{0}` is on the deny-list here; do without it")]
    Denied(String),
    /// It calls a program that the allow-list lacks.
    #[error("`{command}` is not allowed here; the allowed commands are: {allowed}")]
    NotAllowed {
        /// The program.
        command: String,
        /// The allow-list.
        allowed: String,
    },
    /// It calls a program whose name is not known until it runs.
    #[error(
        "the name of a command comes from a variable or substitution, so it cannot be checked; write it out"
    )]
    Computed,
    /// It is not valid shell.
    #[error("the command cannot be checked, because it does not parse: {0}")]
    Syntax(String),
}

/// A program, and the arguments that a call must start with.
#[derive(Debug, Clone)]
struct Entry(Vec<String>);

impl Entry {
    /// Reads `git`, `git status`, `git:*` and `git log *`. A lone `*` has no words, and matches everything.
    fn parse(text: &str) -> Self {
        let text = text.trim_start_matches('\u{feff}').trim();
        let text = text.strip_suffix(":*").unwrap_or(text);
        let mut words: Vec<String> = text.split_whitespace().map(str::to_owned).collect();
        words.pop_if(|word| word == "*");
        if let Some(program) = words.first_mut() {
            *program = base_name(program).to_owned();
        }
        Self(words)
    }

    fn parse_all(texts: &[String]) -> Vec<Self> {
        texts.iter().filter(|text| !text.trim().is_empty()).map(|text| Self::parse(text)).collect()
    }

    fn matches(&self, program: &str, arguments: &[Argument]) -> bool {
        let Some((name, wanted)) = self.0.split_first() else { return true };
        let fits = |wanted: &String, given: &str| {
            wanted.strip_suffix('*').map_or(wanted == given, |start| given.starts_with(start))
        };
        fits(name, program)
            && wanted.len() <= arguments.len()
            && wanted
                .iter()
                .zip(arguments)
                .all(|(wanted, given)| given.as_deref().is_some_and(|given| fits(wanted, given)))
    }
}

fn base_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

/// Which programs a command line may call, wherever in the line it calls them.
#[derive(Debug, Clone)]
pub struct CommandLists {
    /// Empty if everything is allowed.
    allowed: Vec<Entry>,
    denied: Vec<Entry>,
}

impl CommandLists {
    /// With no `allowed` entries, everything runs but `denied` and the fixed deny-list.
    pub fn new(allowed: &[String], denied: &[String]) -> Self {
        let mut lists =
            Self { allowed: Entry::parse_all(allowed), denied: Entry::parse_all(denied) };
        lists.denied.extend(ALWAYS_DENIED.into_iter().chain(["mkfs.*"]).map(Entry::parse));
        lists
    }

    /// As [`new`](Self::new), except that with no sandbox a short list of development tools is the default.
    pub fn for_level(level: Level, allowed: &[String], denied: &[String]) -> Self {
        let mut lists = Self::new(allowed, denied);
        if level == Level::None && lists.allowed.is_empty() {
            lists.allowed = ALLOWED_WITHOUT_A_SANDBOX.split(' ').map(Entry::parse).collect();
        }
        lists
    }

    /// As [`new`](Self::new), except that a workflow file which names `curl` or `wget` gets it.
    pub fn for_workflow(allowed: &[String], denied: &[String]) -> Self {
        let mut lists = Self::new(allowed, &[]);
        let named: Vec<&String> =
            lists.allowed.iter().filter_map(|entry| entry.0.first()).collect();
        lists.denied.retain(|entry| {
            !(matches!(entry.0[0].as_str(), "curl" | "wget") && named.contains(&&entry.0[0]))
        });
        lists.denied.extend(Entry::parse_all(denied));
        lists
    }

    /// Checks every call in the line, those in substitutions and behind `env`, `xargs` or `sh -c` included.
    pub fn check(&self, command: &str) -> Result<(), Refusal> {
        if command.trim().is_empty() {
            return Err(Refusal::Empty);
        }
        // Most lines mention no denied name at all, and need no parsing.
        if self.allows_everything() && !self.may_mention_a_denied_name(command) {
            return Ok(());
        }
        calls::in_script(command)
            .map_err(Refusal::Syntax)?
            .iter()
            .try_for_each(|call| self.check_call(call))
    }

    fn allows_everything(&self) -> bool {
        self.allowed.is_empty() || self.allowed.iter().any(|entry| entry.0.is_empty())
    }

    fn may_mention_a_denied_name(&self, command: &str) -> bool {
        let unquoted = command.replace("\\\n", "").replace(['\'', '"', '\\'], "");
        let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
        self.denied.iter().any(|entry| {
            let Some(name) = entry.0.first() else { return true };
            let start = name.trim_end_matches('*');
            unquoted.match_indices(start).any(|(at, _)| {
                !unquoted[..at].ends_with(is_in_name)
                    && (start != name || !unquoted[at + start.len()..].starts_with(is_in_name))
            })
        })
    }

    fn check_call(&self, call: &Call) -> Result<(), Refusal> {
        let Some((Some(program), arguments)) = call.split_first() else {
            return if self.allows_everything() { Ok(()) } else { Err(Refusal::Computed) };
        };
        let program = base_name(program);
        if let Some(entry) = self.denied.iter().find(|entry| entry.matches(program, arguments)) {
            let words = [program].into_iter().chain(entry.0.iter().skip(1).map(String::as_str));
            return Err(Refusal::Denied(words.collect::<Vec<_>>().join(" ")));
        }
        if self.allows_everything()
            || HARMLESS.contains(&program)
            || self.allowed.iter().any(|entry| entry.matches(program, arguments))
        {
            return Ok(());
        }
        let is_partly_allowed =
            self.allowed.iter().any(|entry| entry.0.first().is_some_and(|name| name == program));
        let subcommand = arguments.first().and_then(Option::as_deref).filter(|_| is_partly_allowed);
        Err(Refusal::NotAllowed {
            command: subcommand
                .map_or_else(|| program.to_owned(), |subcommand| format!("{program} {subcommand}")),
            allowed: self
                .allowed
                .iter()
                .map(|entry| entry.0.join(" "))
                .collect::<Vec<_>>()
                .join(", "),
        })
    }
}
