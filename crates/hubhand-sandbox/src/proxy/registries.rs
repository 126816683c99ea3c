//! Learns each ecosystem's registries from this machine's own toolchain, when a command first needs them.
//!
//! The toolchains are asked outside the sandbox, so nothing that a command can write may have a say: not the
//! checkout's settings, and not a program or variable that leads into a writable folder.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::OnceCell;
use url::Url;

use super::request::Target;
use crate::home::{CARGO_CONFIGS, cargo_home};
use crate::network::Ecosystem;
use crate::redact::without_secrets;
use crate::sandbox::Site;
use crate::variables::{self, Variables, runner_proxy};

const PATIENCE: Duration = Duration::from_secs(30);

/// Each ecosystem with files that betray it. Those in use are asked first, and mostly alone.
const MARKERS: [(Ecosystem, &[&str]); 5] = [
    (Ecosystem::Node, &["package.json"]),
    (Ecosystem::Python, &["pyproject.toml", "requirements.txt", "setup.py"]),
    (Ecosystem::Go, &["go.mod"]),
    (Ecosystem::Rust, &["Cargo.toml"]),
    (Ecosystem::Java, &["pom.xml", "build.gradle", "build.gradle.kts"]),
];

/// pip has no command that prints where its default index keeps its files.
const PIP_DEFAULTS: &str = "from pip._internal.models.index import PyPI as i; print(i.simple_url, 'https://' + i.file_storage_domain)";
const EMPTY_POM: &str = "<project><modelVersion>4.0.0</modelVersion><groupId>g</groupId><artifactId>a</artifactId><version>1</version></project>";

pub(super) struct Registries {
    site: Arc<Site>,
    learnt: [OnceCell<Vec<Target>>; MARKERS.len()],
}

impl Registries {
    pub fn new(site: Arc<Site>) -> Self {
        Self { site, learnt: Default::default() }
    }

    /// Whether the target is a registry of an ecosystem that `network` includes.
    pub async fn include(&self, target: &Target) -> bool {
        let rules = &self.site.rules;
        let mut candidates: Vec<_> = MARKERS
            .iter()
            .zip(&self.learnt)
            .filter(|((ecosystem, _), _)| rules.network.includes(*ecosystem))
            .collect();
        candidates.sort_by_cached_key(|((_, markers), learnt)| {
            (!learnt.initialized(), !markers.iter().any(|marker| rules.root.join(marker).exists()))
        });
        for ((ecosystem, _), learnt) in candidates {
            if learnt.get_or_init(|| self.learn(*ecosystem)).await.contains(target) {
                return true;
            }
        }
        false
    }

    async fn learn(&self, ecosystem: Ecosystem) -> Vec<Target> {
        let outside = Outside::new(&self.site);
        let mentions = match ecosystem {
            Ecosystem::Rust => outside.rust().await,
            Ecosystem::Node => outside.node().await,
            Ecosystem::Python => outside.python().await,
            Ecosystem::Go => outside.go().await,
            Ecosystem::Java => outside.java().await,
        };
        urls_in(&mentions).filter_map(|url| Target::of(&url)).collect()
    }
}

fn urls_in(text: &str) -> impl Iterator<Item = Url> {
    let words = text.split(|c: char| c.is_whitespace() || "\"',|=\\()".contains(c));
    words.filter_map(|word| {
        Url::parse(&word[word.find("http://").or_else(|| word.find("https://"))?..]).ok()
    })
}

fn lines_with(text: &str, words: &[&str]) -> String {
    text.lines()
        .filter(|line| words.iter().any(|word| line.contains(word)))
        .flat_map(|line| [line, "\n"])
        .collect()
}

/// The machine's toolchains as they are outside the sandbox. Each ecosystem's answer is text that mentions its URLs.
struct Outside<'a> {
    site: &'a Site,
    variables: Variables,
}

impl<'a> Outside<'a> {
    fn new(site: &'a Site) -> Self {
        let mut outside = Self { site, variables: Variables::new() };
        for (name, value) in variables::inherited(&site.rules) {
            if name == "PATH" {
                let folders = value.split(':').filter(|folder| {
                    folder.starts_with('/') && outside.is_trusted(Path::new(folder))
                });
                outside.variables.insert(name, folders.collect::<Vec<_>>().join(":"));
            } else if value
                .split([':', ' ', '='])
                .filter(|part| part.starts_with('/'))
                .all(|part| outside.is_trusted(Path::new(part)))
            {
                outside.variables.insert(name, value);
            }
        }
        // Nothing may be fetched, or run from a cache that commands write to.
        let empty = site.private.unseen("ask").to_string_lossy().into_owned();
        let fixed = [
            ("GOTOOLCHAIN", "local"),
            ("COREPACK_ENABLE_NETWORK", "0"),
            ("COREPACK_HOME", &empty),
            ("MAVEN_USER_HOME", &empty),
        ];
        outside.variables.extend(fixed.map(|(name, value)| (name.to_owned(), value.to_owned())));
        outside.variables.entry("HOME".to_owned()).or_insert(empty);
        outside
    }

    /// Whether no part of the way to the path can be changed by a command.
    fn is_trusted(&self, path: &Path) -> bool {
        !path
            .ancestors()
            .filter_map(|part| part.canonicalize().ok())
            .any(|real| self.site.layout.is_within_writable(&real))
    }

    fn values(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        self.variables
            .iter()
            .filter(|(name, _)| is_wanted(name))
            .flat_map(|(_, value)| [value, "\n"])
            .collect()
    }

    /// What the program prints, or nothing if it is not installed.
    async fn ask(&self, program: &str, arguments: &[&str]) -> String {
        let folders = self
            .variables
            .get("PATH")
            .map_or("", String::as_str)
            .split(':')
            .filter(|folder| !folder.is_empty());
        let found = folders
            .map(|folder| Path::new(folder).join(program))
            .find(|path| path.is_file() && self.is_trusted(path));
        let Some(path) = found else { return String::new() };
        let mut command = tokio::process::Command::new(path);
        command
            .args(arguments)
            .current_dir("/")
            .env_clear()
            .envs(&self.variables)
            .stdin(Stdio::null())
            .kill_on_drop(true);
        match tokio::time::timeout(PATIENCE, command.output()).await {
            Ok(Ok(output)) => String::from_utf8_lossy(&output.stdout).into_owned(),
            _ => String::new(),
        }
    }

    async fn node(&self) -> String {
        let (npm, yarn) = tokio::join!(
            self.ask("npm", &["config", "list", "--long"]),
            self.ask("yarn", &["config", "get", "registry"])
        );
        let in_force: String = npm
            .lines()
            .filter(|line| !line.starts_with(';'))
            .flat_map(|line| [line, "\n"])
            .collect();
        lines_with(&in_force, &["registry = "])
            + &yarn
            + &self.values(|name| {
                name.ends_with("_NPM_REGISTRY") || name.ends_with("_REGISTRY_SERVER")
            })
    }

    async fn python(&self) -> String {
        let (settings, defaults) = tokio::join!(
            self.ask("python3", &["-I", "-m", "pip", "config", "list"]),
            self.ask("python3", &["-I", "-c", PIP_DEFAULTS])
        );
        let mirrored = settings.contains(".index-url=");
        // A mirror's pages often link to the files of the index that it mirrors.
        let defaults =
            defaults.split(' ').skip(usize::from(mirrored)).collect::<Vec<_>>().join(" ");
        lines_with(&settings, &["index-url=", "find-links="])
            + &self.values(|name| name.starts_with("UV_") && name.contains("INDEX"))
            + &defaults
    }

    async fn go(&self) -> String {
        let settings = self.ask("go", &["env", "GOPROXY", "GOSUMDB"]).await;
        let (proxies, checksums) = settings.split_once('\n').unwrap_or_default();
        // The checksum database is written as `name+key url`, and only the name is required.
        match checksums.split(['+', ' ', '\n']).next().filter(|name| name.contains('.')) {
            Some(name) => format!("{proxies} {checksums} https://{name}"),
            None => proxies.to_owned(),
        }
    }

    /// Maven's debug log lists the repositories of an empty project, mirrors applied, without fetching anything.
    async fn java(&self) -> String {
        let folder = self.site.private.unseen("ask");
        let pom = folder.join("pom.xml");
        // Maven takes options from the nearest `.mvn` above the project, which must be ours.
        if fs::create_dir_all(folder.join(".mvn"))
            .and_then(|()| fs::write(&pom, EMPTY_POM))
            .is_err()
        {
            return String::new();
        }
        let (pom, cache) =
            (pom.to_string_lossy(), format!("-Dmaven.repo.local={}", folder.display()));
        let mut arguments =
            vec!["--batch-mode", "--offline", "-X", "--file", &pom, &cache, "validate"];
        let settings = self
            .site
            .rules
            .in_home(".m2/settings.xml")
            .filter(|path| path.exists() && self.is_trusted(path));
        let settings = settings.as_deref().map(Path::to_string_lossy);
        arguments.extend(settings.iter().flat_map(|path| ["--settings", path]));
        lines_with(&self.ask("mvn", &arguments).await, &["Repositories ("])
    }

    /// The indexes in cargo's settings, and the download host that each one names.
    async fn rust(&self) -> String {
        let Some(home) = cargo_home(&self.site.rules)
            .filter(|home| home.is_dir() || self.site.rules.program("cargo").is_some())
        else {
            return String::new();
        };
        let files =
            CARGO_CONFIGS.iter().map(|name| home.join(name)).filter(|path| self.is_trusted(path));
        let settings: String = files
            .filter_map(|path| fs::read_to_string(path).ok())
            .map(|text| without_secrets(&text))
            .collect();
        let mut mentions = lines_with(&settings, &["registry", "index"]);
        mentions +=
            &self.values(|name| name.starts_with("CARGO_REGISTRIES_") && name.ends_with("_INDEX"));
        if !settings.contains("replace-with") {
            mentions += crates_index::sparse::URL;
        }
        let mut downloads = String::new();
        for index in urls_in(&mentions).collect::<Vec<_>>() {
            downloads += &format!("\n{}", self.download_url(&index).await.unwrap_or_default());
        }
        mentions + &downloads
    }

    /// Fetched afresh, because cargo's own copy is in a cache that commands write to.
    async fn download_url(&self, index: &Url) -> Option<String> {
        let rules = &self.site.rules;
        let mut client = reqwest::Client::builder().no_proxy().timeout(PATIENCE);
        if let Some(proxy) = runner_proxy(rules, &format!("{}_proxy", index.scheme()))
            .or(runner_proxy(rules, "all_proxy"))
        {
            let direct = runner_proxy(rules, "no_proxy").and_then(reqwest::NoProxy::from_string);
            client = client.proxy(reqwest::Proxy::all(proxy).ok()?.no_proxy(direct));
        }
        let url = format!("{}/config.json", index.as_str().trim_end_matches('/'));
        let config: serde_json::Value =
            client.build().ok()?.get(url).send().await.ok()?.json().await.ok()?;
        Some(config["dl"].as_str()?.to_owned())
    }
}
