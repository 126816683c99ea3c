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
const SKILL_FILE: &str = "SKILL.md";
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

impl Skill {
    fn read(path: &str, text: &str) -> Result<Self, String> {
        // The opening line stays, so that an error gives the file's own line numbers.
        let end = text
            .trim_start()
            .strip_prefix("---")
            .and_then(|rest| Some(text.len() - rest.len() + rest.find("\n---")?));
        let yaml = &text[..end.ok_or("there is no block between two `---` lines")?];
        Ok(Self { path: path.to_owned(), ..serde_saphyr::from_str(yaml).map_err(first_line)? })
    }
}

fn is_skill(path: &str) -> bool {
    Path::new(path).file_name().is_some_and(|name| name.eq_ignore_ascii_case(SKILL_FILE))
}

/// The rest of a YAML error quotes the file.
fn first_line(error: serde_saphyr::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}

fn fixed_paths() -> impl Iterator<Item = &'static str> {
    [OWN].into_iter().chain(GENERAL).chain(CONFIG)
}

impl Guidance {
    pub(crate) async fn of_commit(store: &Store, commit: &Oid) -> hubhand_git::Result<Self> {
        let mut skill_paths = store.list(commit, SKILLS).await?;
        // Git lists a link to a skill's folder as one file.
        let links =
            skill_paths.iter().filter(|path| Path::new(path).parent() == Some(Path::new(SKILLS)));
        skill_paths.extend(links.map(|link| format!("{link}/{SKILL_FILE}")).collect::<Vec<_>>());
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
        let inside = |folder: String| {
            let entries = std::fs::read_dir(root.join(&folder)).into_iter().flatten().flatten();
            entries.map(move |entry| format!("{folder}/{}", entry.file_name().display()))
        };
        let skill_paths = inside(SKILLS.to_owned()).flat_map(inside).filter(|path| is_skill(path));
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
        for (path, text) in files.iter().filter(|(path, _)| is_skill(path)) {
            match Skill::read(path, text) {
                Ok(skill) => guidance.skills.push(skill),
                Err(cause) => guidance.warnings.push(format!(
                    "`{path}` was skipped. Start it with YAML front matter that has a `name` and a `description`: {cause}"
                )),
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
            Err(error) => self
                .warnings
                .push(format!("`{path}` was not used. Mend its YAML: {}", first_line(error))),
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
