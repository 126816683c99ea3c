//! Programs whose arguments are another command.

use super::base_name;
use super::calls::Argument;

/// What a call goes on to run.
pub(super) enum Inner<'a> {
    Call(&'a [Argument]),
    /// Absent if it is not known until it runs.
    Script(Option<String>),
}

/// Each with its options that take a value, and how many operands come before the command.
const WRAPPERS: [(&str, &[&str], usize); 11] = [
    ("builtin", &[], 0),
    ("command", &[], 0),
    ("env", &["-u", "-C", "--unset", "--chdir"], 0),
    ("exec", &["-a"], 0),
    ("nice", &["-n", "--adjustment"], 0),
    ("nohup", &[], 0),
    ("setsid", &[], 0),
    ("stdbuf", &["-i", "-o", "-e"], 0),
    ("time", &["-f", "-o"], 0),
    ("timeout", &["-k", "-s", "--kill-after", "--signal"], 1),
    ("xargs", &["-a", "-d", "-E", "-I", "-L", "-n", "-P", "-s"], 0),
];

pub(super) fn inner_commands(call: &[Argument]) -> Vec<Inner<'_>> {
    let Some((Some(program), arguments)) = call.split_first() else { return Vec::new() };
    let is = |argument: &Argument, words: &[&str]| {
        argument.as_deref().is_some_and(|word| words.contains(&word))
    };
    match base_name(program) {
        "eval" => vec![Inner::Script(
            arguments.iter().cloned().collect::<Option<Vec<_>>>().map(|words| words.join(" ")),
        )],
        "sh" | "bash" | "dash" | "zsh" => {
            let has_c =
                |word: &str| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
            let after =
                arguments.iter().skip_while(|argument| !argument.as_deref().is_some_and(has_c));
            let mut operands = after
                .filter(|argument| !argument.as_deref().is_some_and(|word| word.starts_with('-')));
            operands.next().map(|script| Inner::Script(script.clone())).into_iter().collect()
        }
        "find" => {
            let actions = arguments
                .split(|argument| is(argument, &["-exec", "-execdir", "-ok", "-okdir"]))
                .skip(1);
            actions
                .filter_map(|action| action.split(|argument| is(argument, &[";", "+"])).next())
                .map(Inner::Call)
                .collect()
        }
        // These only say where a program is.
        "command" if arguments.first().is_some_and(|first| is(first, &["-v", "-V"])) => Vec::new(),
        name => {
            let Some((_, with_value, operands)) =
                WRAPPERS.iter().find(|(wrapper, ..)| *wrapper == name)
            else {
                return Vec::new();
            };
            let mut start = 0;
            while let Some(Some(word)) = arguments.get(start)
                && (word.starts_with('-') || name == "env" && word.contains('='))
            {
                start += 1 + usize::from(with_value.contains(&word.as_str()));
            }
            arguments.get(start + operands..).map(Inner::Call).into_iter().collect()
        }
    }
}
