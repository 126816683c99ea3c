//! The environment of commands: an allow-list of the caller's variables, and a few of our own.

use std::collections::BTreeMap;

use crate::redact::{names_a_secret, without_logins};
use crate::{Rules, toolchains};

pub(crate) type Variables = BTreeMap<String, String>;

const NAMES: &str = "AR ASDF_DIR BUN_INSTALL CC CFLAGS CPATH CPPFLAGS CXX CXXFLAGS GITHUB_REF GITHUB_REF_NAME \
    GITHUB_REPOSITORY GITHUB_SHA GITHUB_WORKSPACE GO111MODULE GOARCH GOEXPERIMENT GOFLAGS GOINSECURE GONOPROXY GONOSUMDB \
    GOOS GOPRIVATE GOPROXY GOSUMDB GOTOOLCHAIN GRADLE_OPTS HOME JAVA_TOOL_OPTIONS LANG LANGUAGE LDFLAGS LOGNAME MAKEFLAGS \
    MAVEN_OPTS NODE_ENV NODE_OPTIONS PATH PNPM_HOME RBENV_ROOT RBENV_VERSION RUNNER_ARCH RUNNER_OS RUSTDOCFLAGS RUSTFLAGS TZ USER";

/// Compared in upper case, because npm reads its variables in either.
const PREFIXES: &str = "CARGO_ CGO_ CMAKE_ COREPACK_ JAVA_HOME_ LC_ NPM_CONFIG_ PIP_ PYENV_ PYTHON RUSTUP_ RUST_ UV_ YARN_";

/// Nothing may wait for a person.
const UNATTENDED: [(&str, &str); 11] = [
    ("CI", "true"),
    ("DEBIAN_FRONTEND", "noninteractive"),
    ("EDITOR", "true"),
    ("GIT_EDITOR", "true"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("PAGER", "cat"),
    ("PIP_NO_INPUT", "1"),
    // Python trusts cached bytecode when a file's size and second are the same, as after a quick small edit.
    ("PYTHONDONTWRITEBYTECODE", "1"),
    // Output that is still in a buffer would be lost at a timeout.
    ("PYTHONUNBUFFERED", "1"),
    ("TERM", "dumb"),
];

/// A value this short may well be part of an innocent one.
const SHORTEST_SECRET: usize = 12;

/// The caller's variables that toolchains need, with no secret among them.
pub(crate) fn inherited(rules: &Rules) -> Variables {
    let is_secret = |(name, value): &(&String, &String)| {
        names_a_secret(name) && value.len() >= SHORTEST_SECRET && !value.starts_with('/')
    };
    let secrets: Vec<&String> =
        rules.environment.iter().filter(is_secret).map(|(_, value)| value).collect();
    let mut variables =
        Variables::from([("PATH".to_owned(), "/usr/local/bin:/usr/bin:/bin".to_owned())]);
    for (name, value) in rules.environment.iter().filter(|(name, _)| is_allowed(name)) {
        let value = without_logins(value);
        let sets_a_secret = value
            .split_whitespace()
            .filter_map(|word| word.split_once('='))
            .any(|(name, _)| names_a_secret(name));
        if !value.is_empty()
            && !sets_a_secret
            && !secrets.iter().any(|secret| value.contains(*secret))
        {
            variables.insert(name.clone(), value);
        }
    }
    variables.extend(UNATTENDED.map(|(name, value)| (name.to_owned(), value.to_owned())));
    variables
}

fn is_allowed(name: &str) -> bool {
    let upper = name.to_ascii_uppercase();
    let listed = NAMES.split(' ').any(|listed| listed == name)
        || PREFIXES.split(' ').any(|prefix| upper.starts_with(prefix))
        || toolchains::NAME_INSTALLED.contains(&name)
        || toolchains::CACHES.iter().any(|(_, variable)| *variable == Some(name));
    listed && !names_a_secret(name)
}

/// The value of a proxy variable, which may be set in either case.
pub(crate) fn runner_proxy<'a>(rules: &'a Rules, name: &str) -> Option<&'a str> {
    rules.variable(name).or_else(|| rules.variable(&name.to_ascii_uppercase()))
}

/// Points commands at the runner's own proxy, without its login.
pub(crate) fn use_runner_proxy(variables: &mut Variables, rules: &Rules) {
    for name in ["http_proxy", "https_proxy", "no_proxy"] {
        if let Some(value) = runner_proxy(rules, name) {
            // A proxy may be written without a scheme.
            let value = without_logins(value);
            set_in_both_cases(variables, name, value.rsplit('@').next().unwrap_or_default());
        }
    }
}

/// Points commands at our proxy, for everything but their own loopback.
pub(crate) fn use_our_proxy(variables: &mut Variables, port: u16) {
    let url = format!("http://127.0.0.1:{port}");
    for name in ["http_proxy", "https_proxy"] {
        set_in_both_cases(variables, name, &url);
    }
    set_in_both_cases(variables, "no_proxy", "localhost,127.0.0.1,::1,0.0.0.0");
    // These would let a proxy in the tool's settings win, or are all that the tool reads.
    for name in ["CARGO_HTTP_PROXY", "PIP_PROXY", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"] {
        variables.insert(name.to_owned(), url.clone());
    }
    for name in ["npm_config_proxy", "npm_config_https_proxy"] {
        set_in_both_cases(variables, name, &url);
    }
}

fn set_in_both_cases(variables: &mut Variables, name: &str, value: &str) {
    variables.insert(name.to_owned(), value.to_owned());
    variables.insert(name.to_ascii_uppercase(), value.to_owned());
}
