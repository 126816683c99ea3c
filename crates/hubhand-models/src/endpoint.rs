//! Where each provider's requests go, in which format, and with whose key.

use secrecy::{ExposeSecret, SecretString};
use url::{Host, Url};

use crate::auth::Auth;
use crate::{ConfigError, ModelChoice, Provider, ProviderOptions};

/// How some vendors' keys begin. It catches a change of model without a change of key.
const KEY_PREFIXES: [(&str, Provider); 4] = [
    ("sk-ant-", Provider::Anthropic),
    ("sk-proj-", Provider::OpenAi),
    ("sk-or-", Provider::OpenRouter),
    ("AIza", Provider::Google),
];

/// A wire format, with the variations that matter to us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Messages,
    #[cfg(feature = "vertex")]
    VertexMessages,
    Responses,
    Gemini,
    OpenRouter,
    Chat,
    #[cfg(feature = "bedrock")]
    Converse,
}

impl Format {
    /// Whether it is one of OpenAI's, which take an effort only as a level.
    pub fn is_openai(self) -> bool {
        matches!(self, Self::Responses | Self::OpenRouter | Self::Chat)
    }
}

pub(crate) struct Endpoint {
    pub format: Format,
    /// The model's name on the wire.
    pub model: String,
    pub url: Url,
    pub auth: Auth,
    /// What to check when the provider refuses the credentials.
    pub credentials: String,
}

/// What is known while one model's endpoint is worked out.
struct Lookup<'a> {
    choice: &'a ModelChoice,
    main: &'a ModelChoice,
    options: &'a ProviderOptions,
}

impl Endpoint {
    pub fn resolve(
        choice: &ModelChoice,
        main: &ModelChoice,
        options: &ProviderOptions,
    ) -> Result<Self, ConfigError> {
        let it = Lookup { choice, main, options };
        match choice.provider {
            Provider::Anthropic => {
                let base = it.base("ANTHROPIC_BASE_URL", "https://api.anthropic.com")?;
                it.keyed(Format::Messages, join(base, &["v1", "messages"]), "x-api-key")
            }
            Provider::OpenAi => {
                let base = it.base("OPENAI_BASE_URL", "https://api.openai.com")?;
                it.keyed(Format::Responses, join(versioned(base), &["responses"]), "authorization")
            }
            Provider::Google => {
                let base =
                    it.base("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com")?;
                let url = gemini_stream(join(base, &["v1beta"]), &choice.name);
                it.keyed(Format::Gemini, url, "x-goog-api-key")
            }
            Provider::OpenRouter => {
                let base = it.base("OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1")?;
                it.keyed(Format::OpenRouter, join(base, &["chat", "completions"]), "authorization")
            }
            Provider::Azure => it.azure(),
            Provider::Compatible => it.compatible(),
            #[cfg(feature = "bedrock")]
            Provider::Bedrock => it.bedrock(),
            #[cfg(feature = "vertex")]
            Provider::Vertex => it.vertex(),
            #[cfg(not(all(feature = "bedrock", feature = "vertex")))]
            _ => Err(ConfigError::Invalid(format!(
                "this build cannot reach {choice}. Build it with the default features"
            ))),
        }
    }
}

impl Lookup<'_> {
    fn azure(&self) -> Result<Endpoint, ConfigError> {
        const ENDPOINT: &str = "AZURE_OPENAI_ENDPOINT";
        const INSTANCE: &str = "AZURE_OPENAI_API_INSTANCE_NAME";
        let instance = self.label(&[INSTANCE])?;
        if instance.is_none() && self.options.value(&[ENDPOINT]).is_none() {
            return Err(self.missing("an Azure resource", format!("{ENDPOINT} or {INSTANCE}")));
        }
        let default = format!("https://{}.openai.azure.com", instance.unwrap_or_default());
        let mut base = self.base(ENDPOINT, &default)?;
        // The portal shows whole request URLs, with a deployment and an API version.
        let root = base.path().split("/openai/").next().unwrap_or_default().to_owned();
        base.set_path(&root);
        base.set_query(None);
        let url = join(base, &["openai", "v1", "responses"]);
        let mut endpoint = self.keyed(Format::Responses, url, "api-key")?;
        let deployment = self.options.value(&["AZURE_OPENAI_API_DEPLOYMENT_NAME"]);
        if let Some(deployment) = deployment.filter(|_| self.choice == self.main) {
            endpoint.model = deployment.into();
        }
        Ok(endpoint)
    }

    /// A server of the user's own may need no key, and may use plain HTTP on a private network.
    fn compatible(&self) -> Result<Endpoint, ConfigError> {
        let base = self.options.base_url.as_deref().filter(|url| !url.trim().is_empty());
        let base = base.ok_or_else(|| {
            self.missing("a server", "base_url, for example to http://localhost:11434/v1".into())
        })?;
        let url = join(versioned(parse_url("base_url", base)?), &["chat", "completions"]);
        match self.key()? {
            Some(_) => self.keyed(Format::Chat, url, "authorization"),
            None => Ok(self.endpoint(Format::Chat, url, Auth::None, &self.key_sources())),
        }
    }

    #[cfg(feature = "bedrock")]
    fn bedrock(&self) -> Result<Endpoint, ConfigError> {
        let region = self.label(&["AWS_REGION", "AWS_DEFAULT_REGION"])?;
        let region = region.ok_or_else(|| self.missing("a region", "AWS_REGION".into()))?;
        let default = format!("https://bedrock-runtime.{region}.amazonaws.com");
        let mut url = self.base("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", &default)?;
        // AWS encodes more of a path than URLs require, the colons of an ARN among it.
        let model: String =
            url::form_urlencoded::byte_serialize(self.choice.name.as_bytes()).collect();
        url.set_path(&format!(
            "{}/model/{model}/converse-stream",
            url.path().trim_end_matches('/')
        ));
        if self.key()?.is_some() {
            return self.keyed(Format::Converse, url, "authorization");
        }
        let auth = Auth::Aws(Box::new(crate::auth::aws::Signer::new(region, self.options)));
        let advice =
            "the AWS credentials, and that they allow bedrock:InvokeModelWithResponseStream";
        Ok(self.endpoint(Format::Converse, url, auth, advice))
    }

    #[cfg(feature = "vertex")]
    fn vertex(&self) -> Result<Endpoint, ConfigError> {
        let identity = crate::auth::google::Identity::new(self.options)?;
        let names = ["GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"];
        let project = self.options.value(&names).or(identity.project());
        let project = project.ok_or_else(|| self.missing("a project", names[0].into()))?;
        let location =
            self.label(&["GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"])?.unwrap_or("global");
        let default = match location {
            "global" => "https://aiplatform.googleapis.com".into(),
            "us" | "eu" => format!("https://aiplatform.{location}.rep.googleapis.com"),
            _ => format!("https://{location}-aiplatform.googleapis.com"),
        };
        let base = self.base("GOOGLE_VERTEX_BASE_URL", &default)?;
        let base = join(base, &["v1", "projects", project, "locations", location, "publishers"]);
        let name = &self.choice.name;
        let (format, url) = if name.starts_with("claude") {
            let verb = format!("{name}:streamRawPredict");
            (Format::VertexMessages, join(base, &["anthropic", "models", &verb]))
        } else {
            (Format::Gemini, gemini_stream(join(base, &["google"]), name))
        };
        let advice = "the Google credentials, and that they have the Vertex AI User role";
        let mut endpoint = self.endpoint(format, url, Auth::Google(Box::new(identity)), advice);
        // Vertex dates a model with `@`, where its maker uses `-`. Only the URL needs that form.
        endpoint.model = name.replace('@', "-");
        Ok(endpoint)
    }

    fn keyed(
        &self,
        format: Format,
        url: Url,
        header: &'static str,
    ) -> Result<Endpoint, ConfigError> {
        let (source, key) =
            self.key()?.ok_or_else(|| self.missing("an API key", self.key_sources()))?;
        let auth = Auth::Key { header, key: SecretString::from(key) };
        Ok(self.endpoint(format, url, auth, &format!("the key in {source}")))
    }

    fn endpoint(&self, format: Format, url: Url, auth: Auth, credentials: &str) -> Endpoint {
        Endpoint {
            format,
            model: self.choice.name.clone(),
            url,
            auth,
            credentials: credentials.into(),
        }
    }

    /// The key and where it came from. The unnamed key belongs to the main model's provider.
    fn key(&self) -> Result<Option<(&'static str, &str)>, ConfigError> {
        let provider = self.choice.provider;
        let given = self.options.api_key.as_ref().map(|key| key.expose_secret().trim());
        let given = given.filter(|key| !key.is_empty()).map(|key| ("provider_api_key", key));
        let unnamed = given.or(self.options.variable(&["PROVIDER_API_KEY"]));
        let unnamed =
            unnamed.filter(|_| provider == self.main.provider && provider != Provider::Bedrock);
        let own = self.options.variable(provider.key_variables());
        let owner = |key: &str| KEY_PREFIXES.iter().find(|(prefix, _)| key.starts_with(prefix));
        // A compatible endpoint may be any vendor's.
        let foreign = unnamed.and_then(|(source, key)| Some((source, owner(key)?.1)));
        let foreign =
            foreign.filter(|(_, owner)| *owner != provider && provider != Provider::Compatible);
        let found = match (foreign, own) {
            (None, _) => unnamed.or(own),
            (Some(_), Some(own)) => Some(own),
            (Some((source, owner)), None) => {
                return Err(ConfigError::Invalid(format!(
                    "{source} holds a key for {}, but the model is {}. Change the key or the model",
                    owner.name(),
                    self.choice
                )));
            }
        };
        match found {
            Some((source, key)) if !key.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(ConfigError::Invalid(format!(
                    "{source} has a space, a line break or a special character inside. Paste the key again"
                )))
            }
            found => Ok(found),
        }
    }

    fn key_sources(&self) -> String {
        let unnamed = (self.choice.provider == self.main.provider).then_some("PROVIDER_API_KEY");
        let own = self.choice.provider.key_variables().first().copied();
        own.into_iter().chain(unnamed).collect::<Vec<_>>().join(" or ")
    }

    /// A vendor's URL, which `variable` may replace.
    fn base(&self, variable: &str, default: &str) -> Result<Url, ConfigError> {
        let url = parse_url(variable, self.options.value(&[variable]).unwrap_or(default))?;
        if url.scheme() == "http" && !is_loopback(&url) {
            return Err(ConfigError::Invalid(format!(
                "{variable} would send credentials unencrypted. Use https, or a loopback address"
            )));
        }
        Ok(url)
    }

    /// A variable that becomes part of a host name, and so must not be able to change the host.
    fn label(&self, names: &[&str]) -> Result<Option<&str>, ConfigError> {
        match self.options.variable(names) {
            Some((name, value))
                if !value.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-') =>
            {
                Err(ConfigError::Invalid(format!(
                    "{name} is `{value}`. Give only the name, in letters, digits and hyphens"
                )))
            }
            found => Ok(found.map(|(_, value)| value)),
        }
    }

    fn missing(&self, what: &'static str, remedy: String) -> ConfigError {
        ConfigError::Missing { model: self.choice.to_string(), what, remedy }
    }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The error leaves the value out, since a URL can hold a password.
fn parse_url(source: &str, text: &str) -> Result<Url, ConfigError> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| {
        ConfigError::Invalid(format!(
            "{source} is not a URL. It must start with https:// or http://"
        ))
    })
}

/// OpenAI's formats live under `/v1`, unless the URL names another place.
fn versioned(base: Url) -> Url {
    if base.path() == "/" { join(base, &["v1"]) } else { base }
}

/// Appends the segments that `url` does not already end with, since people paste more or less of it.
fn join(mut url: Url, segments: &[&str]) -> Url {
    let path = url.path().trim_end_matches('/').to_owned();
    let pasted = |count: &usize| path.ends_with(&format!("/{}", segments[..*count].join("/")));
    let skip = (1..=segments.len()).rev().find(pasted).unwrap_or(0);
    url.set_path(&path);
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(&segments[skip..]);
    }
    url
}

fn gemini_stream(base: Url, model: &str) -> Url {
    let verb = format!("{}:streamGenerateContent", model.trim_start_matches("models/"));
    let mut url = join(base, &["models", &verb]);
    url.query_pairs_mut().append_pair("alt", "sse");
    url
}
