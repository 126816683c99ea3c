//! Signing a request with credentials from the environment or the AWS chain.

use std::time::{Duration, SystemTime};

use aws_config::Region;
use aws_config::default_provider::credentials::DefaultCredentialsChain;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::Request;
use tokio::sync::Mutex;

use crate::ProviderOptions;
use crate::failure::{Failure, causes};

/// Credentials are renewed this long before they expire.
const MARGIN: Duration = Duration::from_mins(5);

pub(crate) struct Signer {
    region: String,
    credentials: Mutex<Option<Credentials>>,
}

impl Signer {
    pub fn new(region: &str, options: &ProviderOptions) -> Self {
        let pair =
            options.value(&["AWS_ACCESS_KEY_ID"]).zip(options.value(&["AWS_SECRET_ACCESS_KEY"]));
        let token = options.value(&["AWS_SESSION_TOKEN"]).map(String::from);
        let given =
            pair.map(|(id, secret)| Credentials::new(id, secret, token, None, "environment"));
        Self { region: region.into(), credentials: Mutex::new(given) }
    }

    /// The headers that sign `request` as it stands.
    pub async fn sign(&self, request: &Request) -> Result<Vec<(&'static str, String)>, Failure> {
        let identity = self.credentials().await?.into();
        let params = SigningParams::builder()
            .identity(&identity)
            .region(&self.region)
            .name("bedrock")
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()
            .map_err(failed)?;
        let body =
            SignableBody::Bytes(request.body().and_then(|it| it.as_bytes()).unwrap_or_default());
        let signable =
            SignableRequest::new("POST", request.url().as_str(), std::iter::empty(), body);
        let signed = sign(signable.map_err(failed)?, &params.into()).map_err(failed)?;
        let (headers, _query) = signed.into_parts().0.into_parts();
        Ok(headers.iter().map(|header| (header.name(), header.value().to_owned())).collect())
    }

    /// The chain reads the process's own environment and files, as AWS's other tools do.
    async fn credentials(&self) -> Result<Credentials, Failure> {
        let mut held = self.credentials.lock().await;
        let lasts =
            |it: &&Credentials| it.expiry().is_none_or(|at| at > SystemTime::now() + MARGIN);
        if let Some(credentials) = held.as_ref().filter(lasts) {
            return Ok(credentials.clone());
        }
        let chain = DefaultCredentialsChain::builder().region(Region::new(self.region.clone()));
        let fresh = Box::pin(async { chain.build().await.provide_credentials().await }).await;
        Ok(held.insert(fresh.map_err(failed)?).clone())
    }
}

fn failed(error: impl std::error::Error) -> Failure {
    Failure::Credentials(causes(&error))
}
