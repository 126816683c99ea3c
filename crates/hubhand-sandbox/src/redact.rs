//! Takes credentials out of the variables and configuration files that toolchains need.

const SECRET_WORDS: [&str; 10] = [
    "token",
    "secret",
    "passw",
    "passphrase",
    "credential",
    "_auth",
    "authident",
    "authorization",
    "apikey",
    "private_key",
];

/// Whether the name of a variable or setting says that its value is a secret.
pub(crate) fn names_a_secret(name: &str) -> bool {
    let name = name.trim_matches(|c: char| !c.is_alphanumeric() && c != '_').to_ascii_lowercase();
    let last_word = name.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    match last_word {
        "key" | "pass" | "pwd" | "pat" => true,
        // Cargo's `credential-provider` names a program.
        "provider" | "providers" => false,
        _ => SECRET_WORDS.iter().any(|word| name.contains(word)),
    }
}

/// The text with `user:password@` taken out of every URL. The user in `ssh://git@host` is no secret.
pub fn without_logins(text: &str) -> String {
    let mut parts = text.split("://");
    let mut clean = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end = part.find(|c: char| c == '/' || c.is_whitespace()).unwrap_or(part.len());
        let login = part[..end]
            .rfind('@')
            .filter(|at| !clean.ends_with("ssh") || part[..*at].contains(':'));
        clean.push_str("://");
        clean.push_str(login.map_or(part, |at| &part[at + 1..]));
    }
    clean
}

/// An INI, TOML or YAML file without its secret settings, or comments, where old ones linger.
pub(crate) fn without_secrets(config: &str) -> String {
    let mut clean = String::new();
    for line in without_logins(config.trim_start_matches('\u{feff}')).lines() {
        if !line.trim_start().starts_with(['#', ';']) && !sets_a_secret(line) {
            clean.push_str(line);
            clean.push('\n');
        }
    }
    clean
}

pub(crate) fn holds_secrets(config: &str) -> bool {
    without_logins(config) != config || config.lines().any(sets_a_secret)
}

/// Looks at every name on the line, since a TOML line can hold a whole table.
fn sets_a_secret(line: &str) -> bool {
    let before_each = line.match_indices(['=', ':']).map(|(at, _)| &line[..at]);
    before_each
        .filter_map(|before| before.trim_end().rsplit([' ', '\t', ',', '{', '/']).next())
        .any(names_a_secret)
}
