//! The one place that sends a write or pushes.

use std::sync::Arc;
use std::time::Duration;

use hubhand_git::{Oid, PushMode, Remote, Store};
use hubhand_github::{Client, Error, Recovery, Repo, Token, Write};
use hubhand_text::{Leak, Secrets, marker};
use serde_json::Value;
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::{Instant, sleep, sleep_until};

/// The name of the hidden marker that ends whatever the gate creates.
pub const ITEM_MARKER: &str = "hubhand-item";

/// How often one write is sent while its replies keep getting lost.
const ATTEMPTS: usize = 3;

/// A write that did not happen, or may not have.
#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// The executor is staged, so nothing was sent.
    #[error("not sent, because this is a dry run")]
    Staged,
    /// It holds a known secret, so nothing was sent.
    #[error("not sent, because it holds one of this run's secrets. Remove the secret.")]
    Secret,
    /// GitHub turned it down, or its outcome is still unknown after recovery.
    #[error(transparent)]
    GitHub(#[from] Error),
    /// The same, for a push.
    #[error(transparent)]
    Git(#[from] hubhand_git::Error),
}

/// Sends writes one at a time, and makes sure that a lost reply leaves one copy. Clones share their turn.
#[derive(Clone)]
pub struct Executor {
    client: Client,
    secrets: Secrets,
    staged: bool,
    interval: Duration,
    /// When the writes so far would have ended, had each taken one interval.
    paid_until: Arc<Mutex<Instant>>,
}

impl Executor {
    /// Writes that go out at once. With one a second after them, that is GitHub's limit of 80 a minute.
    const BURST: u32 = 20;

    /// An executor that keeps to GitHub's limit on creating content.
    pub fn new(client: Client, secrets: Secrets) -> Self {
        let paid_until = Arc::new(Mutex::new(Instant::now()));
        Self { client, secrets, staged: false, interval: Duration::from_secs(1), paid_until }
    }

    /// Sets the time between writes after a burst, which is also the wait after a lost reply.
    pub fn paced(self, interval: Duration) -> Self {
        Self { interval, ..self }
    }

    /// With `true`, every write ends in [`WriteError::Staged`]. Nothing turns that off again.
    pub fn staged(self, staged: bool) -> Self {
        Self { staged: self.staged || staged, ..self }
    }

    /// Whether it sends nothing.
    pub fn is_staged(&self) -> bool {
        self.staged
    }

    /// The client, for reads.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// The filter that every write must pass.
    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// The same, on a client that follows no move and finds nothing outside `repositories`.
    pub(crate) fn confined_to(&self, repositories: &[String]) -> Self {
        Self { client: self.client.searching_only(repositories), ..self.clone() }
    }

    pub(crate) fn with_token(&self, token: Token) -> Self {
        Self { client: self.client.with_token(token), ..self.clone() }
    }

    /// Sends a write. One that creates a body gets a new hidden marker, by which a lost reply is recovered.
    pub async fn write<W: Write>(&self, write: W) -> Result<W::Output, WriteError> {
        self.write_marked(write, &marker(ITEM_MARKER, &uuid::Uuid::new_v4().simple().to_string()))
            .await
    }

    /// Sends a write that is known by `marker`, which is added to its body unless it is there.
    pub async fn write_marked<W: Write>(
        &self,
        mut write: W,
        marker: &str,
    ) -> Result<W::Output, WriteError> {
        write.mark(marker);
        self.deliver(&write, marker).await
    }

    /// Like [`Self::write_marked`], but first looks for the copy that an earlier process may have made.
    pub async fn write_once<W: Write>(
        &self,
        mut write: W,
        marker: &str,
    ) -> Result<W::Output, WriteError> {
        if write.mark(marker)
            && !self.staged
            && let Some(earlier) = write.find(&self.client, marker).await?
        {
            return Ok(earlier);
        }
        self.deliver(&write, marker).await
    }

    /// Sends a write that can be done without, such as a progress edit, unless that would delay another.
    ///
    /// `None` means that it gave way. It is never repeated, and no later write can overtake it.
    pub async fn write_if_idle<W: Write>(&self, write: W) -> Result<Option<W::Output>, WriteError> {
        self.admit(&Value::Object(write.input()))?;
        let Ok(mut turn) = self.paid_until.try_lock() else { return Ok(None) };
        let now = Instant::now();
        if *turn > now + self.interval * (Self::BURST / 2) {
            return Ok(None);
        }
        *turn = now.max(*turn) + self.interval;
        match send(&write, &self.client.impatient()).await {
            Err(Error::RateLimited { .. }) => Ok(None),
            result => Ok(Some(result?)),
        }
    }

    async fn deliver<T>(&self, write: &dyn Write<Output = T>, marker: &str) -> Result<T, WriteError>
    where
        T: serde::Serialize + Send + 'static,
    {
        self.admit(&Value::Object(write.input()))?;
        let _turn = self.turn().await;
        let mut attempt = 1;
        loop {
            let lost = match send(write, &self.client).await {
                Err(lost @ Error::OutcomeUnknown { .. }) if write.recovery() != Recovery::Never => {
                    lost
                }
                result => return Ok(result?),
            };
            sleep(self.interval).await;
            if write.recovery() == Recovery::Find {
                match write.find(&self.client, marker).await {
                    Ok(Some(stored)) => return Ok(stored),
                    Ok(None) => {}
                    Err(_) => return Err(lost.into()),
                }
            }
            if attempt == ATTEMPTS {
                return Err(lost.into());
            }
            attempt += 1;
        }
    }

    /// Pushes a commit. The caller has checked its contents, for secrets too.
    pub async fn push(
        &self,
        store: &Store,
        repo: &Repo,
        commit: &Oid,
        branch: &str,
        mode: PushMode,
    ) -> Result<(), WriteError> {
        self.admit(&branch.into())?;
        let _turn = self.turn().await;
        let mut attempt = 1;
        loop {
            #[expect(clippy::disallowed_methods, reason = "this is the executor")]
            match store.push(&self.remote(repo).await?, commit, branch, mode).await {
                Err(hubhand_git::Error::Failed { .. }) if attempt < ATTEMPTS => {
                    sleep(self.interval).await
                }
                Err(hubhand_git::Error::Failed { message, .. }) => {
                    return Err(Error::OutcomeUnknown { message }.into());
                }
                result => return Ok(result?),
            }
            attempt += 1;
        }
    }

    /// The repository's git address, with a token that is good now.
    pub async fn remote(&self, repo: &Repo) -> Result<Remote, Error> {
        let remote =
            Remote::new(self.client.endpoints().web(repo), self.client.git_token(repo).await?);
        let (client, repo) = (self.client.clone(), repo.clone());
        Ok(remote.renewed_by(move |rejected| {
            let (client, repo) = (client.clone(), repo.clone());
            async move { client.renew_git_token(&repo, &rejected).await }
        }))
    }

    pub(crate) fn is_secret_in(&self, bytes: &[u8]) -> bool {
        self.secrets.scan(bytes) == Some(Leak::Known)
    }

    /// Each string is scanned as it is, since JSON's escapes could hide a secret.
    pub(crate) fn holds_secret(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.is_secret_in(text.as_bytes()),
            Value::Array(values) => values.iter().any(|value| self.holds_secret(value)),
            Value::Object(fields) => fields.iter().any(|(name, value)| {
                self.is_secret_in(name.as_bytes()) || self.holds_secret(value)
            }),
            _ => false,
        }
    }

    fn admit(&self, input: &Value) -> Result<(), WriteError> {
        if self.holds_secret(input) {
            return Err(WriteError::Secret);
        }
        if self.staged { Err(WriteError::Staged) } else { Ok(()) }
    }

    async fn turn(&self) -> MutexGuard<'_, Instant> {
        let mut paid_until = self.paid_until.lock().await;
        let now = Instant::now();
        *paid_until = now.max(*paid_until) + self.interval;
        if *paid_until > now + self.interval * Self::BURST {
            sleep_until(*paid_until - self.interval * Self::BURST).await;
        }
        paid_until
    }
}

#[expect(clippy::disallowed_methods, reason = "this is the executor")]
async fn send<T>(write: &dyn Write<Output = T>, client: &Client) -> Result<T, Error>
where
    T: serde::Serialize + Send + 'static,
{
    write.send(client).await
}
