//! What an agent may read from GitHub beside the thread's text.

use std::sync::Arc;

use hubhand_agent::{Image, Tool};
use hubhand_github::Trust;
use hubhand_github::ops::GetAttachedImages;
use hubhand_tools::GitHubReads;

use super::Visit;
use super::route::Origin;

const MAX_IMAGES: usize = 4;

impl Visit<'_> {
    /// Reads of this repository alone, without what outsiders wrote after the request.
    pub(crate) fn github_tool(&self) -> Arc<dyn Tool> {
        GitHubReads::new(self.desk.executor.client().clone(), self.desk.repo())
            .trusting(self.trust())
            .tool()
    }

    pub(crate) fn trust(&self) -> Trust {
        Trust {
            cutoff: self.request.at,
            trusted: vec![self.request.actor.login.as_str().into()],
            ..Trust::default()
        }
    }

    /// The pictures in the request and the description, and then in the newest comments.
    pub(crate) async fn images(&self) -> Vec<Image> {
        let Some(thread) = self.thread else { return Vec::new() };
        let comments = thread.comments.iter().rev().map(|post| (post, Some(post.id)));
        let (request, others): (Vec<_>, Vec<_>) =
            comments.partition(|(post, _)| self.request.origin == Origin::Comment(post.id));
        let posts = request.into_iter().chain([(&thread.opening, None)]).chain(others);
        let shown = posts.filter(|(post, _)| {
            !post.is_minimized
                && !self.is_late(post)
                && ["![", "<img"].iter().any(|sign| post.body.contains(sign))
        });
        let fetches = shown.take(MAX_IMAGES).map(|(_, comment_id)| {
            self.desk.read(GetAttachedImages {
                comment_id,
                max: MAX_IMAGES as u64,
                ..GetAttachedImages::new(self.desk.repo(), thread.number)
            })
        });
        let attachments = futures::future::join_all(fetches).await.into_iter().flatten().flatten();
        attachments
            .filter_map(|attachment| Image::from_bytes(&attachment.bytes).ok())
            .take(MAX_IMAGES)
            .collect()
    }
}
