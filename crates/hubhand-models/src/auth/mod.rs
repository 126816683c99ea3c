//! Proving to a provider who is asking.

#[cfg(feature = "bedrock")]
pub(crate) mod aws;
#[cfg(feature = "vertex")]
pub(crate) mod google;

use reqwest::Request;
use reqwest::header::{HeaderName, HeaderValue};
use secrecy::{ExposeSecret, SecretString};

use crate::failure::Failure;

pub(crate) enum Auth {
    None,
    /// In `authorization` it goes as a bearer token.
    Key {
        header: &'static str,
        key: SecretString,
    },
    #[cfg(feature = "bedrock")]
    Aws(Box<aws::Signer>),
    #[cfg(feature = "vertex")]
    Google(Box<google::Identity>),
}

impl Auth {
    /// Adds the credentials, marked as sensitive.
    pub async fn apply(&self, request: &mut Request) -> Result<(), Failure> {
        let headers: Vec<(&'static str, String)> = match self {
            Self::None => Vec::new(),
            Self::Key { header: "authorization", key } => vec![bearer(key.expose_secret())],
            Self::Key { header, key } => vec![(header, key.expose_secret().into())],
            #[cfg(feature = "bedrock")]
            Self::Aws(signer) => signer.sign(request).await?,
            #[cfg(feature = "vertex")]
            Self::Google(identity) => identity.headers().await?,
        };
        for (name, value) in headers {
            let mut value = HeaderValue::try_from(value).map_err(|_| {
                Failure::Credentials("they hold characters that no header can carry".into())
            })?;
            value.set_sensitive(true);
            request.headers_mut().insert(HeaderName::from_static(name), value);
        }
        Ok(())
    }
}

fn bearer(token: &str) -> (&'static str, String) {
    ("authorization", format!("Bearer {token}"))
}
