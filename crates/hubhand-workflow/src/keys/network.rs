//! `network:` and `sandbox:`, put into the words of hubhand's sandbox.

use crate::diagnostic::suggest;
use crate::field::{Field, Phase};

const GITHUB: &[&str] = &["github.com", "githubusercontent.com", "githubassets.com", "github.blog"];

/// The names that the sandbox looks up in the runner's own toolchains.
const ECOSYSTEMS: [(&str, &[&str]); 8] = [
    ("go", &["go"]),
    ("java", &["java"]),
    ("kotlin", &["java"]),
    ("node", &["node"]),
    ("python", &["python"]),
    ("python-native", &["python", "rust"]),
    ("rust", &["rust"]),
    ("scala", &["java"]),
];

/// Names that gh-aw has a list of hosts for, and hubhand has not.
const UNMAPPED: &str = "bazel chrome clojure containers dart deno dev-tools dotnet elixir fonts github-actions haskell julia \
    latex lean linux-distros local lua node-cdns ocaml perl php playwright powershell r ruby swift terraform zig";
/// Names for the traffic of gh-aw's own machinery, which has no counterpart in the sandbox.
const MACHINERY: &str = "defaults claude codex codex-vendor copilot copilot-vendor gemini gemini-vendor pi pi-base threat-detection";

/// What commands and `web_fetch` may reach.
#[derive(Debug, Clone, Default)]
pub struct Network {
    /// Entries for the sandbox's list: hosts, `*.domain`, ports and ecosystems.
    pub allowed: Vec<String>,
    /// Ecosystems, and domains with their subdomains, that stay out of reach.
    pub blocked: Vec<String>,
}

impl Network {
    pub(crate) fn read(field: Field) -> Self {
        field.late(&[Phase::Agent, Phase::Apply]).mapping_or("allowed", |keys| {
            keys.informational("hosted-web allowed-input");
            if let Some(firewall) = keys.take("firewall").filter(|firewall| firewall.is_map()) {
                firewall.mapping(|keys| {
                    keys.informational("version log-level");
                    keys.unenforceable(
                        "allow-urls ssl-bump args",
                        "list whole hosts under `allowed`",
                    );
                });
            }
            let mut list = |key, warn| {
                keys.take(key)
                    .iter()
                    .flat_map(Field::items)
                    .flat_map(|item| entries(&item, warn))
                    .collect::<Vec<_>>()
            };
            let (mut allowed, mut blocked) = (list("allowed", true), list("blocked", false));
            allowed.retain(|entry| !blocked.contains(entry));
            // What is left is a local port, which only the allowed list opens.
            blocked.retain(|entry| entry.contains('.') || !entry.contains(':'));
            let mut blocked: Vec<String> =
                blocked.iter().map(|entry| domain(entry).to_owned()).collect();
            blocked.dedup();
            Self { allowed, blocked }
        })
    }

    /// The domains that outputs may link to.
    pub(crate) fn link_domains(&self) -> Vec<&str> {
        let blocks = |domain: &str, blocked: &str| {
            domain == blocked
                || blocked.ends_with(&format!(".{domain}"))
                || domain.ends_with(&format!(".{blocked}"))
        };
        let mut domains: Vec<&str> = self
            .allowed
            .iter()
            .map(|entry| domain(entry))
            .filter(|domain| domain.contains(char::is_alphabetic) && domain.contains('.'))
            .collect();
        domains.retain(|domain| {
            !GITHUB.contains(domain) && !self.blocked.iter().any(|blocked| blocks(domain, blocked))
        });
        domains.dedup();
        domains
    }
}

fn domain(entry: &str) -> &str {
    entry.trim_start_matches("*.").split(':').next().unwrap_or_default()
}

fn entries(item: &Field, allowing: bool) -> Vec<String> {
    let Some(text) = item.text().map(|text| text.to_lowercase()) else { return Vec::new() };
    let with_subdomains = |host: &str| {
        let is_domain = host.contains('.')
            && !host.starts_with(['*', '['])
            && domain(host).contains(char::is_alphabetic);
        [Some(host.to_owned()), is_domain.then(|| format!("*.{host}"))].into_iter().flatten()
    };
    let listed = |names: &'static str| names.split_whitespace();
    if let Some((_, names)) = ECOSYSTEMS.iter().find(|(name, _)| *name == text) {
        return names.iter().map(|name| (*name).to_owned()).collect();
    }
    match text.split_once("://") {
        Some(("https", host)) if !host.contains(':') => {
            with_subdomains(&format!("{}:443", host.trim_end_matches('/'))).collect()
        }
        Some(("http", host)) if !host.contains(':') => {
            with_subdomains(&format!("{}:80", host.trim_end_matches('/'))).collect()
        }
        Some((_, host)) => with_subdomains(host.trim_end_matches('/')).collect(),
        None if text == "*" => vec!["all".to_owned()],
        None if matches!(text.as_str(), "github" | "default-safe-outputs") => {
            GITHUB.iter().flat_map(|host| with_subdomains(host)).collect()
        }
        None if listed(MACHINERY).any(|name| name == text) => Vec::new(),
        None if matches!(text.as_str(), "localhost" | "127.0.0.1" | "host.docker.internal") => {
            item.warn(format!("has `{text}` with no port. Commands have a loopback of their own; for a service container write `localhost:PORT`"));
            Vec::new()
        }
        None if text.contains(['.', ':']) => with_subdomains(&text).collect(),
        None => {
            let known: Vec<&str> = ECOSYSTEMS
                .iter()
                .map(|(name, _)| *name)
                .chain(["defaults", "github"])
                .chain(listed(UNMAPPED))
                .collect();
            match (known.contains(&text.as_str()), allowing) {
                (true, true) => item.warn(format!("has `{text}`, for which hubhand knows no hosts; list those that the agent needs")),
                (true, false) => item.refuse(format!("has `{text}`, for which hubhand knows no hosts; list the domains to block")),
                (false, _) => item.refuse(format!("has `{text}`, which is neither a host nor an ecosystem; {}", suggest(&text, &known))),
            }
            Vec::new()
        }
    }
}

/// hubhand has one sandbox, so this key can ask for nothing but to switch it off or to restrict it further.
pub(crate) fn read_sandbox(field: &Field) {
    const STAYS_ON: &str = "does not switch hubhand's sandbox off; commands stay confined";
    if field.is_false() {
        return field.warn(STAYS_ON);
    }
    field.mapping_or("agent", |keys| {
        keys.informational("mcp type");
        keys.unenforceable("config", "remove it");
        match keys.take("agent") {
            Some(agent) if agent.is_false() => agent.warn(STAYS_ON),
            Some(agent) => agent.mapping_or("id", |keys| {
                keys.informational("id type version runtime");
                keys.lacking(
                    "sudo mounts command args env",
                    "has no effect: commands run in hubhand's own sandbox, with no privileges",
                );
                keys.unenforceable("config memory", "remove it");
            }),
            None => {}
        }
    });
}
