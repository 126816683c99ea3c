//! A second model that takes over when the first one's provider is down.

use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use hubhand_agent::{Completion, Model, ModelError, Progress, Report, Request};

use crate::remote::Remote;

/// The change is for good, since going back and forth would forfeit both caches.
pub(crate) struct WithFallback {
    first: Remote,
    second: Remote,
    switched: AtomicBool,
}

impl WithFallback {
    pub fn new(first: Remote, second: Remote) -> Self {
        Self { first, second, switched: AtomicBool::new(false) }
    }

    fn current(&self) -> &Remote {
        if self.switched.load(Ordering::Relaxed) { &self.second } else { &self.first }
    }
}

#[async_trait]
impl Model for WithFallback {
    fn id(&self) -> &str {
        self.current().id()
    }

    fn is_priced(&self) -> bool {
        self.current().is_priced()
    }

    fn context_window(&self) -> Option<u64> {
        self.current().context_window()
    }

    async fn reply(
        &self,
        request: Request<'_>,
        report: Report<'_>,
    ) -> Result<Completion, ModelError> {
        if !self.switched.load(Ordering::Relaxed) {
            let outage = match self.first.reply(request, report).await {
                Err(ModelError::Unavailable(outage)) => outage,
                other => return other,
            };
            self.switched.store(true, Ordering::Relaxed);
            report(Progress::Warning(&format!("{outage}. Continuing with {}.", self.second.id())));
        }
        self.second.reply(request, report).await
    }
}
