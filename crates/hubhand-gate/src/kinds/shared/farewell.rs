//! The comment of the kinds that close something.

use crate::compose::Post;
use crate::context::{Context, Stop};
use crate::declare::declare;
use crate::thread::Thread;
use crate::tool::Schema;

declare! {
    /// The comment that goes with closing something.
    pub(crate) struct Farewell {
        /// With `false`, the agent's comment is dropped and the item is closed with none.
        allow_body: bool = true,
        /// Replaces the global `footer`.
        footer: Option<bool>,
    }
}

impl Farewell {
    pub fn fit(&self, schema: &mut Schema) {
        schema.show_if(self.allow_body, &["body"]);
    }

    pub async fn post(
        &self,
        cx: &mut Context<'_>,
        thread: Thread,
        is_open: bool,
        text: Option<&str>,
    ) -> Result<(), Stop> {
        if !is_open {
            return Err(Stop::Skipped(format!("#{} is already closed", thread.which.number())));
        }
        match text.filter(|text| !text.is_empty()) {
            Some(_) if !self.allow_body => {
                cx.note("The comment was dropped, since `allow-body` is false.")
            }
            Some(text) => {
                let body =
                    cx.compose(&thread.repo, Post { text, footer: self.footer, ..Post::default() });
                thread.comment(cx, "closing", body).await?;
            }
            None => {}
        }
        Ok(())
    }
}
