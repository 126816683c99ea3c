//! Access tokens from Google's application default credentials.

use google_cloud_auth::build_errors::Error as BuildError;
use google_cloud_auth::credentials::{
    AccessTokenCredentials, Builder, external_account, external_account_authorized_user,
    impersonated, service_account, user_account,
};
use serde_json::Value;
use tokio::sync::OnceCell;

use crate::failure::{Failure, causes};
use crate::{ConfigError, ProviderOptions};

const FILE_VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";

type Build = fn(Value) -> Result<AccessTokenCredentials, BuildError>;

pub(crate) struct Identity {
    /// The credentials file, or null to let Google's library look in its usual places.
    file: Value,
    build: Build,
    credentials: OnceCell<AccessTokenCredentials>,
}

impl Identity {
    pub fn new(options: &ProviderOptions) -> Result<Self, ConfigError> {
        let Some(path) = options.value(&[FILE_VARIABLE]) else {
            let build: Build = |_| Builder::default().build_access_token_credentials();
            return Ok(Self { file: Value::Null, build, credentials: OnceCell::new() });
        };
        // The value is left out, since people put the key itself there by mistake.
        let invalid = |cause: &str| {
            ConfigError::Invalid(format!(
                "the file named by {FILE_VARIABLE} {cause}. Give the path of a Google credentials file"
            ))
        };
        let text = std::fs::read_to_string(path)
            .map_err(|it| invalid(&format!("cannot be read: {it}")))?;
        let file: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|_| invalid("is not JSON"))?;
        let build: Build = match file["type"].as_str().unwrap_or_default() {
            "service_account" => {
                |it| service_account::Builder::new(it).build_access_token_credentials()
            }
            "authorized_user" => {
                |it| user_account::Builder::new(it).build_access_token_credentials()
            }
            "external_account" => {
                |it| external_account::Builder::new(it).build_access_token_credentials()
            }
            "impersonated_service_account" => {
                |it| impersonated::Builder::new(it).build_access_token_credentials()
            }
            "external_account_authorized_user" => |it| {
                external_account_authorized_user::Builder::new(it).build_access_token_credentials()
            },
            _ => return Err(invalid("holds no known type of credentials")),
        };
        Ok(Self { file, build, credentials: OnceCell::new() })
    }

    /// The project that the credentials file names.
    pub fn project(&self) -> Option<&str> {
        self.file["project_id"].as_str().or(self.file["quota_project_id"].as_str())
    }

    /// Google's library keeps the token and renews it in time.
    pub async fn headers(&self) -> Result<Vec<(&'static str, String)>, Failure> {
        let credentials =
            self.credentials.get_or_try_init(async || (self.build)(self.file.clone()));
        let credentials = credentials.await.map_err(|it| Failure::Credentials(causes(&it)))?;
        let token =
            credentials.access_token().await.map_err(|error| match error.is_transient() {
                true => Failure::Unreachable(causes(&error)),
                false => Failure::Credentials(causes(&error)),
            })?;
        Ok(vec![super::bearer(&token.token)])
    }
}

/// The secret values in the credentials file, if there is one.
pub(crate) fn secrets(options: &ProviderOptions) -> Vec<String> {
    const PLACES: [&str; 4] = [
        "/private_key",
        "/client_secret",
        "/refresh_token",
        "/credential_source/headers/Authorization",
    ];
    let file = Identity::new(options).map(|identity| identity.file).unwrap_or_default();
    let holders = [&file, &file["source_credentials"]];
    let values = holders.into_iter().flat_map(|it| PLACES.map(|place| it.pointer(place)?.as_str()));
    values.flatten().map(|value| value.trim_start_matches("Bearer ").into()).collect()
}
