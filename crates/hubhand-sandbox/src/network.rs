//! The `network` list: which hosts commands may reach.

use std::fmt;

use url::{Host, Url};

use crate::AddressKind;

/// A family of toolchains, standing for the registries that this machine's own copy uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ecosystem {
    Rust,
    Node,
    Python,
    Go,
    Java,
}

/// Each ecosystem's name, and what people may type instead.
const ECOSYSTEMS: [(Ecosystem, &str, &[&str]); 5] = [
    (Ecosystem::Rust, "rust", &["cargo", "crates"]),
    (Ecosystem::Node, "node", &["npm", "pnpm", "yarn", "bun", "javascript", "typescript"]),
    (Ecosystem::Python, "python", &["pip", "uv", "poetry"]),
    (Ecosystem::Go, "go", &["golang"]),
    (Ecosystem::Java, "java", &["mvn", "gradle", "kotlin", "jvm"]),
];

const LOCALHOST: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

#[derive(Debug, Clone, PartialEq, Eq)]
enum Entry {
    All,
    Defaults,
    Ecosystem(Ecosystem),
    Localhost(u16),
    Host(Host, Option<u16>),
    /// The domain is kept with its leading dot.
    Subdomains(String, Option<u16>),
}

/// The hosts that commands may reach. The default is every ecosystem's registries.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Network {
    entries: Vec<(String, Entry)>,
    /// These win over the entries.
    denied: Vec<Entry>,
}

/// An entry of `network` that means nothing.
#[derive(Debug, thiserror::Error)]
#[error("`{entry}` in `network` {problem}")]
pub struct NetworkError {
    entry: String,
    problem: String,
}

impl Default for Network {
    fn default() -> Self {
        Self { entries: vec![("defaults".to_owned(), Entry::Defaults)], denied: Vec::new() }
    }
}

impl Network {
    /// Reads host names, `*.domain`, `host:PORT`, `localhost:PORT`, ecosystem names, `defaults`, `all` and `none`.
    /// An item may hold several, apart by commas or white space. An empty list reaches nothing.
    pub fn parse(items: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, NetworkError> {
        let mut entries = Vec::new();
        for item in items {
            for word in
                item.as_ref().split(|c: char| c == ',' || c == '\u{feff}' || c.is_whitespace())
            {
                let text = word.to_lowercase();
                if text.is_empty() || text == "none" {
                    continue;
                }
                let entry = parse_entry(&text)
                    .map_err(|problem| NetworkError { entry: word.to_owned(), problem })?;
                if entries.iter().all(|(_, earlier)| *earlier != entry) {
                    entries.push((text, entry));
                }
            }
        }
        Ok(Self { entries, denied: Vec::new() })
    }

    /// Takes out ecosystems and hosts, whatever else allows them. A host covers its subdomains and every port.
    pub fn without(
        mut self,
        items: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, NetworkError> {
        for (text, entry) in Self::parse(items)?.entries {
            let problem = match entry {
                Entry::All | Entry::Defaults | Entry::Localhost(_) => {
                    "cannot be blocked; leave it out of the allowed list"
                }
                Entry::Ecosystem(_) if self.has(&Entry::All) => {
                    "cannot be blocked beside `all`; block its hosts by name"
                }
                _ => {
                    self.denied.push(entry);
                    continue;
                }
            };
            return Err(NetworkError { entry: text, problem: problem.to_owned() });
        }
        Ok(self)
    }

    /// For a request made outside the sandbox: the kind of address that the URL may lead to, if it is listed at all.
    /// That is `Private` for a listed `localhost:PORT`. Ecosystem names count only for commands.
    pub fn allows(&self, url: &Url) -> Option<AddressKind> {
        let (name, port) = (url.host_str()?, url.port_or_known_default()?);
        if LOCALHOST.contains(&name) {
            return self.has(&Entry::Localhost(port)).then_some(AddressKind::Private);
        }
        let host = parse_host(name)?;
        let is_public =
            AddressKind::of_literal(&host).is_none_or(|kind| kind == AddressKind::Public);
        (is_public && self.names(&host, port) && !self.denies(&host)).then_some(AddressKind::Public)
    }

    pub(crate) fn denies(&self, host: &Host) -> bool {
        let name = format!(".{host}");
        self.denied.iter().any(|entry| match entry {
            Entry::Host(denied, _) => name.ends_with(&format!(".{denied}")),
            Entry::Subdomains(domain, _) => name[1..].ends_with(domain),
            _ => false,
        })
    }

    fn has(&self, wanted: &Entry) -> bool {
        self.entries.iter().any(|(_, entry)| entry == wanted)
    }

    /// Whether there is nothing to filter.
    pub(crate) fn is_open(&self) -> bool {
        self.has(&Entry::All) && self.denied.is_empty()
    }

    /// Whether the list itself, without asking any toolchain, allows the host.
    pub(crate) fn names(&self, host: &Host, port: u16) -> bool {
        let on =
            |listed: &Option<u16>| listed.map_or(matches!(port, 80 | 443), |listed| listed == port);
        self.entries.iter().any(|(_, entry)| match (entry, host) {
            (Entry::All, _) => true,
            (Entry::Host(listed, ports), _) => listed == host && on(ports),
            (Entry::Subdomains(domain, ports), Host::Domain(name)) => {
                name.ends_with(domain) && on(ports)
            }
            _ => false,
        })
    }

    pub(crate) fn includes(&self, ecosystem: Ecosystem) -> bool {
        let entry = Entry::Ecosystem(ecosystem);
        (self.has(&Entry::All) || self.has(&Entry::Defaults) || self.has(&entry))
            && !self.denied.contains(&entry)
    }

    pub(crate) fn forwarded_ports(&self) -> impl Iterator<Item = u16> {
        self.entries.iter().filter_map(|(_, entry)| {
            if let Entry::Localhost(port) = entry { Some(*port) } else { None }
        })
    }

    /// The entries that name a host, as the user wrote them.
    pub(crate) fn named_hosts(&self) -> impl Iterator<Item = &str> {
        let names_a_host = |entry: &Entry| !matches!(entry, Entry::Defaults | Entry::Ecosystem(_));
        self.entries
            .iter()
            .filter(move |(_, entry)| names_a_host(entry))
            .map(|(text, _)| text.as_str())
    }

    /// The list with one more entry, as a user would write it.
    pub(crate) fn with(&self, entry: &str) -> String {
        if self.entries.is_empty() { entry.to_owned() } else { format!("{self}, {entry}") }
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts: Vec<&str> = self.entries.iter().map(|(text, _)| text.as_str()).collect();
        if texts.is_empty() { f.write_str("none") } else { f.write_str(&texts.join(", ")) }
    }
}

fn parse_entry(text: &str) -> Result<Entry, String> {
    match text {
        "all" => return Ok(Entry::All),
        "defaults" => return Ok(Entry::Defaults),
        "*" => return Err("is not a pattern; did you mean `all`?".to_owned()),
        _ => {}
    }
    if let Some((ecosystem, ..)) = ECOSYSTEMS.iter().find(|(_, name, _)| *name == text) {
        return Ok(Entry::Ecosystem(*ecosystem));
    }
    if text.contains('/') {
        let after_scheme = text.split_once("://").map_or(text, |(_, rest)| rest);
        let authority = after_scheme.split('/').next().unwrap_or_default();
        return Err(format!(
            "is more than a host; write `{}`",
            authority.rsplit('@').next().unwrap_or_default()
        ));
    }
    let (name, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((name, port)) => (
            name,
            Some(
                port.parse()
                    .ok()
                    .filter(|port| *port != 0)
                    .ok_or("needs a port from 1 to 65535")?,
            ),
        ),
        None => (text, None),
    };
    if LOCALHOST.contains(&name) {
        return Ok(Entry::Localhost(
            port.ok_or("needs the service's port, as in `localhost:5432`")?,
        ));
    }
    let (name, subdomains) = name.strip_prefix("*.").map_or((name, false), |domain| (domain, true));
    let host =
        parse_host(name).ok_or("is not a host name; write `example.com` or `*.example.com`")?;
    match &host {
        Host::Domain(domain) if !domain.contains('.') && subdomains => {
            Err("covers a whole top-level domain; name a domain, or use `all`".to_owned())
        }
        Host::Domain(domain) if !domain.contains('.') => Err(near_miss(domain)),
        Host::Domain(domain) if subdomains => Ok(Entry::Subdomains(format!(".{domain}"), port)),
        _ if subdomains => Err("puts `*.` before an address; name a domain".to_owned()),
        _ if AddressKind::of_literal(&host).is_some_and(|kind| kind != AddressKind::Public) => Err(
            "is a private address, which commands never reach; use `localhost:PORT` for a service on this machine"
                .to_owned(),
        ),
        _ => Ok(Entry::Host(host, port)),
    }
}

/// A host in the one form that is compared: lower case, punycode and no final dot.
pub(crate) fn parse_host(name: &str) -> Option<Host> {
    let is_label = |label: &str| {
        !label.is_empty()
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
    };
    Host::parse(name.strip_suffix('.').unwrap_or(name)).ok().filter(|host| match host {
        Host::Domain(domain) => domain.len() <= 253 && domain.split('.').all(is_label),
        _ => true,
    })
}

fn near_miss(word: &str) -> String {
    let by_alias =
        ECOSYSTEMS.iter().find(|(.., aliases)| aliases.contains(&word)).map(|(_, name, _)| *name);
    let names = ECOSYSTEMS.iter().map(|(_, name, _)| *name).chain(["defaults", "all", "none"]);
    let by_spelling = names.map(|name| (strsim::damerau_levenshtein(word, name), name)).min();
    match by_alias.or(by_spelling.filter(|(distance, _)| *distance <= 2).map(|(_, name)| name)) {
        Some(name) => format!("is neither a host nor an ecosystem; did you mean `{name}`?"),
        None => "is neither a host nor an ecosystem; use a full host name, or rust, node, python, go, java, defaults, all or none"
            .to_owned(),
    }
}
