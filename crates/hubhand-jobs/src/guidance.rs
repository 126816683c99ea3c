//! The repository's standing instructions and skills. On GitHub they come from the trusted branch alone.

use std::collections::BTreeMap;
use std::path::Path;

use hubhand_git::{Oid, Store};
use hubhand_text::{clip, one_line, shorten};
use serde::Deserialize;

const OWN: &str = ".deepagents/AGENTS.md";
const GENERAL: [&str; 2] = ["AGENTS.md", "CLAUDE.md"];
const CONFIG: [&str; 4] =
    [".github/deep-agent.yml", ".github/deep-agent.yaml", ".deep-agent.yml", ".deep-agent.yaml"];
const SKILLS: &str = ".deepagents/skills";
/// Guidance is billed on every request. Past this, the model is told where to read on.
const MAX_BYTES: usize = 40_000;

/// What a repository tells its agents.
#[derive(Debug, Default)]
pub(crate) struct Guidance {
    /// From the configuration file.
    pub system_prompt: Option<String>,
    /// The guidance files, ready for a system prompt.
    pub text: String,
    skills: Vec<Skill>,
    /// The files under the skills folder, which are served in place of the checkout's copies.
    pub skill_files: BTreeMap<String, String>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Deserialize)]
struct Skill {
    name: String,
    description: String,
    #[serde(skip)]
    path: String,
}

#[derive(Default, Deserialize)]
struct Config {
    system_prompt: Option<String>,
    #[serde(flatten)]
    other: BTreeMap<String, serde::de::IgnoredAny>,
}

/// Paths that the agent may never change, since they steer later runs.
pub(crate) fn protected_paths() -> impl Iterator<Item = String> {
    [".deepagents/", ".github/workflows/"].into_iter().chain(CONFIG).map(|path| format!("/{path}"))
}

fn fixed_paths() -> impl Iterator<Item = &'static str> {
    [OWN].into_iter().chain(GENERAL).chain(CONFIG)
}

impl Guidance {
    pub(crate) async fn of_commit(store: &Store, commit: &Oid) -> hubhand_git::Result<Self> {
        let skill_paths = store.list(commit, SKILLS).await?;
        let paths: Vec<&str> = skill_paths
            .iter()
            .map(String::as_str)
            .chain(fixed_paths().map(|path| path as &str))
            .collect();
        let contents = store.read_files(commit, &paths).await?;
        Ok(Self::from_files(
            paths
                .iter()
                .zip(contents)
                .filter_map(|(path, bytes)| Some(((*path).to_owned(), bytes?))),
        ))
    }

    /// Reads a person's own checkout, uncommitted edits included.
    pub(crate) fn of_folder(root: &Path) -> Self {
        let skills = std::fs::read_dir(root.join(SKILLS)).into_iter().flatten().flatten();
        let skill_paths = skills
            .map(|folder| format!("{SKILLS}/{}/SKILL.md", folder.file_name().to_string_lossy()));
        // A link in a cloned repository must not pull one of the user's other files into the prompt.
        let read = |path: &str| {
            std::fs::read(
                root.join(path).canonicalize().ok().filter(|real| real.starts_with(root))?,
            )
            .ok()
        };
        let paths = fixed_paths().map(str::to_owned).chain(skill_paths);
        let guidance =
            Self::from_files(paths.filter_map(|path| read(&path).map(|bytes| (path, bytes))));
        Self { skill_files: BTreeMap::new(), ..guidance }
    }

    fn from_files(files: impl Iterator<Item = (String, Vec<u8>)>) -> Self {
        let text_of = |bytes: &[u8]| {
            String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n")
        };
        let mut files: BTreeMap<String, String> =
            files.map(|(path, bytes)| (path, text_of(&bytes))).collect();
        let mut guidance = Self::default();
        if let Some((path, text)) = CONFIG.iter().find_map(|path| files.get_key_value(*path)) {
            guidance.read_config(path, text);
        }
        let general = GENERAL.iter().find_map(|path| files.get_key_value(*path));
        for (path, text) in general.into_iter().chain(files.get_key_value(OWN)) {
            let more = if text.len() > MAX_BYTES {
                "\n[Cut here. Read the file for the rest.]"
            } else {
                ""
            };
            guidance.text += &format!(
                "<guidance file=\"{path}\">\n{}{more}\n</guidance>\n",
                clip(text.trim(), MAX_BYTES)
            );
        }
        files.retain(|path, _| path.starts_with(SKILLS));
        for (path, text) in files.iter().filter(|(path, _)| path.ends_with("/SKILL.md")) {
            let front_matter =
                text.trim_start().strip_prefix("---").and_then(|rest| rest.split_once("\n---"));
            match front_matter.and_then(|(yaml, _)| serde_saphyr::from_str::<Skill>(yaml).ok()) {
                Some(skill) => guidance.skills.push(Skill { path: path.clone(), ..skill }),
                None => guidance.warnings.push(format!("`{path}` was skipped. Start it with YAML front matter that has a `name` and a `description`.")),
            }
        }
        guidance.skill_files = files;
        guidance
    }

    fn read_config(&mut self, path: &str, text: &str) {
        match serde_saphyr::from_str::<Option<Config>>(text).map(Option::unwrap_or_default) {
            Ok(config) => {
                self.system_prompt = config.system_prompt;
                let unused = |key| {
                    format!(
                        "`{key}` in `{path}` has no effect. That file takes only `system_prompt`; set the rest in the workflow."
                    )
                };
                self.warnings.extend(config.other.keys().map(unused));
            }
            Err(error) => {
                let cause = error.to_string();
                self.warnings.push(format!(
                    "`{path}` was not used. Mend its YAML: {}",
                    cause.lines().next().unwrap_or_default()
                ));
            }
        }
    }

    /// The list of skills for a system prompt: all of them, or those under `only`.
    pub(crate) fn skill_list(&self, only: Option<&[String]>) -> String {
        let wanted = |skill: &&Skill| {
            only.is_none_or(|folders| {
                folders.iter().any(|folder| {
                    Path::new(&skill.path).starts_with(folder.trim_start_matches('/'))
                })
            })
        };
        let line = |skill: &Skill| {
            format!(
                "\n- {} ({}): {}",
                skill.name,
                skill.path,
                shorten(&one_line(&skill.description), 1024)
            )
        };
        let lines: String = self.skills.iter().filter(wanted).map(line).collect();
        if lines.is_empty() {
            lines
        } else {
            format!("Skills. When one fits the task, read its file first:{lines}")
        }
    }
}
