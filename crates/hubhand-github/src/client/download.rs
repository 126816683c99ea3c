//! Bounded downloads of attachments, whose addresses anyone may have written.

use std::time::Duration;

use url::Url;

use super::Client;
use super::transport::MAX_REDIRECTS;

const MAX_BYTES: usize = 4 << 20;
const MAX_TIME: Duration = Duration::from_secs(10);

impl Client {
    /// Whether `url` is one of GitHub's own addresses for uploads.
    pub(crate) fn hosts_attachment(&self, url: &Url) -> bool {
        self.is_upload(url) || is_under(url, ".githubusercontent.com")
    }

    /// Any other path on the server could name a private file that the token can read.
    fn is_upload(&self, url: &Url) -> bool {
        let path = url.as_str().strip_prefix(self.endpoints().server()).unwrap_or_default();
        path.starts_with("/user-attachments/") || path.starts_with("/storage/")
    }

    /// The bytes at an address that [`Client::hosts_attachment`] accepts.
    pub(crate) async fn download(&self, url: Url) -> Option<Vec<u8>> {
        tokio::time::timeout(MAX_TIME, self.follow(url)).await.ok()?
    }

    async fn follow(&self, mut url: Url) -> Option<Vec<u8>> {
        for _ in 0..MAX_REDIRECTS {
            let mut request = self.shared.transport.http(&url).ok()?.get(url.clone());
            if self.is_upload(&url) {
                request = request.bearer_auth(self.token().await.ok()?);
            }
            let mut response = request.send().await.ok()?.error_for_status().ok()?;
            if response.status().is_redirection() {
                let to = url.join(response.headers().get("location")?.to_str().ok()?).ok()?;
                // The server may keep its uploads anywhere, and is trusted to say where.
                let trusted =
                    self.is_upload(&url) && [url.scheme(), "https"].contains(&to.scheme());
                url = Some(to).filter(|to| trusted || self.hosts_attachment(to))?;
                continue;
            }
            let mut bytes = Vec::new();
            while let Some(chunk) = response.chunk().await.ok()? {
                bytes.extend_from_slice(&chunk);
                if bytes.len() > MAX_BYTES {
                    return None;
                }
            }
            return Some(bytes);
        }
        None
    }
}

fn is_under(url: &Url, domain: &str) -> bool {
    url.scheme() == "https" && url.host_str().is_some_and(|host| host.ends_with(domain))
}
