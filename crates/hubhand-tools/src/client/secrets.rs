//! Picks out the credentials in a server's settings.
//!
//! Taking every value would hide `production` or a folder's name from the model, and block each write that holds one.

use url::Url;

use super::config::{McpConfig, Reach};

const SECRET_NAMES: [&str; 8] =
    ["token", "secret", "key", "password", "passwd", "credential", "auth", "cookie"];
const SHORTEST_NAMED: usize = 12;
const SHORTEST_RANDOM: usize = 20;

impl McpConfig {
    /// The values that must not reach a model, a log or GitHub.
    pub fn secrets(&self) -> Vec<String> {
        let mut found = Vec::new();
        for server in &self.servers {
            match &server.reach {
                Reach::Child(child) => {
                    child.env.iter().for_each(|(name, value)| in_setting(name, value, &mut found));
                    let pairs = child
                        .args
                        .windows(2)
                        .filter(|pair| pair[0].starts_with('-'))
                        .map(|pair| (&*pair[0], &*pair[1]));
                    let joined = child.args.iter().filter_map(|arg| arg.split_once(['=', ':']));
                    // An argument that merely looks random is as likely a pinned commit.
                    for (name, value) in pairs
                        .chain(joined)
                        .filter(|(name, _)| is_secret_name(name) && !name.contains('/'))
                    {
                        in_setting(name, value, &mut found);
                    }
                    child
                        .args
                        .iter()
                        .filter_map(|arg| Url::parse(arg).ok())
                        .for_each(|url| in_url(&url, &mut found));
                }
                Reach::Remote(remote) => {
                    in_url(&remote.url, &mut found);
                    found.extend(
                        remote
                            .url
                            .path()
                            .split('/')
                            .filter(|part| looks_random(part))
                            .map(str::to_owned),
                    );
                    for (name, value) in &remote.headers {
                        in_setting(name.as_str(), value.to_str().unwrap_or_default(), &mut found);
                    }
                }
            }
        }
        found.sort();
        found.dedup();
        found
    }
}

fn in_setting(name: &str, value: &str, found: &mut Vec<String>) {
    let value = value.trim();
    let value = ["Bearer ", "Basic ", "Token ", "token "]
        .iter()
        .find_map(|scheme| value.strip_prefix(scheme))
        .unwrap_or(value);
    match Url::parse(value).ok().filter(Url::has_host) {
        Some(url) => in_url(&url, found),
        None if std::path::Path::new(value).exists() => {}
        None if is_secret_name(name) && value.len() >= SHORTEST_NAMED || looks_random(value) => {
            found.push(value.to_owned())
        }
        None => {}
    }
}

fn in_url(url: &Url, found: &mut Vec<String>) {
    in_setting("password", url.password().unwrap_or_default(), found);
    in_setting("", url.username(), found);
    url.query_pairs().for_each(|(name, value)| in_setting(&name, &value, found));
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    SECRET_NAMES.iter().any(|word| name.contains(word))
}

/// Whether `value` has a long run of letters and digits mixed, as names made of words do not.
fn looks_random(value: &str) -> bool {
    let is_mixed = |run: &str| {
        run.contains(|c: char| c.is_ascii_digit())
            && run.contains(|c: char| c.is_ascii_alphabetic())
    };
    !value.contains([' ', '/'])
        && value
            .split(|c: char| !c.is_ascii_alphanumeric())
            .any(|run| run.len() >= SHORTEST_RANDOM && is_mixed(run))
}
