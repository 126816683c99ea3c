//! Finds the secrets that a run could come across: in its environment, and in files that earlier steps left.

use std::path::Path;

use hubhand_git::{Entry, EntryState};
use hubhand_models::Provider;
use hubhand_text::{Leak, Secrets, code_span};
use secrecy::ExposeSecret;

use crate::error::{Result, misconfigured};
use crate::{Environment, Run};

/// Whoever holds one of these can spend or write past the gate.
const OWN_VARIABLES: [&str; 8] = [
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
    "APP_PRIVATE_KEY",
    "GH_ENTERPRISE_TOKEN",
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "INPUT_GITHUB_TOKEN",
    "PROVIDER_API_KEY",
];
const BEDROCK_VARIABLES: [&str; 2] = ["AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];

const SECRET_WORDS: [&str; 7] =
    ["TOKEN", "SECRET", "KEY", "PASSWORD", "PASSWD", "CREDENTIALS", "PAT"];
/// A shorter value, such as the password `postgres` of a test database, is a word that honest text holds too.
const SHORTEST_SECRET: usize = 16;

const CREDENTIAL_NAMES: [&str; 9] = [
    ".env",
    ".envrc",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".git-credentials",
    "kubeconfig",
    "id_rsa",
    "id_ed25519",
];
const CREDENTIAL_ENDINGS: [&str; 7] =
    [".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".tfvars"];
const CREDENTIAL_WORDS: [&str; 5] =
    ["creds", "credential", "secret", "service-account", "service_account"];
const DATA_ENDINGS: [&str; 8] =
    [".json", ".yml", ".yaml", ".toml", ".ini", ".txt", ".xml", ".properties"];
const CREDENTIAL_FOLDERS: [&str; 6] =
    [".aws/", ".azure/", ".docker/", ".gcloud/", ".kube/", ".ssh/"];
const LARGEST_CREDENTIAL_FILE: u64 = 64 * 1024;

/// A filter that knows every variable whose name says that it is a secret.
pub fn secrets_in(environment: &Environment) -> Secrets {
    let secrets = Secrets::new();
    for (name, value) in environment {
        let named_so = name
            .split('_')
            .any(|word| SECRET_WORDS.iter().any(|secret| word.eq_ignore_ascii_case(secret)));
        let value = value.trim();
        if named_so
            && value.len() >= SHORTEST_SECRET
            && !Path::new(value).exists()
            && !name.ends_with("_URL")
        {
            secrets.add(value);
        }
    }
    secrets
}

/// Refuses a `shell_env` that would hand commands one of the run's own keys, under any name.
pub(crate) fn check_shell_env(run: &Run) -> Result<()> {
    for name in &run.settings.shell_env {
        let shown = code_span(name);
        match run.host.environment.get(name) {
            None => run.note(format!("`shell_env` names {shown}, which is not set.")),
            Some(value) if own_secrets(run).scan(value.as_bytes()) == Some(Leak::Known) => {
                return Err(misconfigured(format!(
                    "`shell_env` names {shown}, which holds the model's key or a token of GitHub's, and commands never get those. \
                     Remove it, or give commands a key of their own under another name."
                )));
            }
            Some(_) => {}
        }
    }
    Ok(())
}

/// The key of a provider that the run does not use is not its own: the project's tests may need it.
fn own_secrets(run: &Run) -> Secrets {
    let settings = &run.settings;
    let specialists = settings.subagents.iter().map(|specialist| &specialist.model);
    let others = [&settings.fallback_model, &settings.triage_model].into_iter().chain(specialists);
    let provider_variables = others.flatten().chain([&settings.model]).flat_map(|choice| {
        let signing =
            if choice.provider == Provider::Bedrock { &BEDROCK_VARIABLES[..] } else { &[] };
        choice.provider.key_variables().iter().chain(signing)
    });
    let names = provider_variables.chain(&OWN_VARIABLES);
    let inputs = [&settings.provider_api_key, &settings.github_token, &settings.app_private_key];
    let secrets = Secrets::new();
    names.filter_map(|name| run.host.environment.get(*name)).for_each(|value| secrets.add(value));
    inputs.into_iter().flatten().for_each(|value| secrets.add(value.expose_secret()));
    secrets
}

/// Whether something that is in the checkout but not in its commit looks like it holds credentials.
pub(crate) fn holds_credentials(
    root: &Path,
    entry: &Entry,
    environment: &Environment,
    secrets: &Secrets,
) -> bool {
    if entry.path.ends_with('/') {
        return CREDENTIAL_FOLDERS.iter().any(|folder| entry.path.ends_with(folder));
    }
    let file = root.join(&entry.path);
    let readable = entry.stamp.size <= LARGEST_CREDENTIAL_FILE
        && file.symlink_metadata().is_ok_and(|found| found.is_file());
    let leak = || readable.then(|| secrets.scan(&std::fs::read(&file).ok()?)).flatten();
    match entry.state {
        EntryState::Deleted | EntryState::Unstorable => false,
        // A tracked file may hold a fake key by design, so only a value that we know counts.
        EntryState::Modified => leak() == Some(Leak::Known),
        EntryState::New | EntryState::Ignored => {
            let name = entry.path.rsplit('/').next().unwrap_or_default().to_lowercase();
            let is_data =
                !name.contains('.') || DATA_ENDINGS.iter().any(|ending| name.ends_with(ending));
            let pointed_to = |(variable, value): (&String, &String)| {
                variable.contains("CREDENTIAL") && root.join(value) == file
            };
            CREDENTIAL_NAMES.contains(&name.as_str())
                || name.starts_with(".env.")
                || CREDENTIAL_ENDINGS.iter().any(|ending| name.ends_with(ending))
                || CREDENTIAL_FOLDERS.iter().any(|folder| entry.path.contains(folder))
                || (is_data && CREDENTIAL_WORDS.iter().any(|word| name.contains(word)))
                || environment.iter().any(pointed_to)
                || leak().is_some_and(|leak| is_data || leak == Leak::Known)
        }
    }
}
