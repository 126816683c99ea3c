//! A user's notifications, which need that user's own token.

use jiff::Timestamp;

use super::common::Done;
use crate::declare::{object, reads, records, route, writes};
use crate::{Page, Paging, Repo};

const MAX_PER_PAGE: u64 = 50;

records! {
    /// A notification.
    pub struct Notification {
        thread_id: String = "id",
        repository: Repo = "repository.full_name",
        subject: Subject,
        reason: String,
        unread: bool,
        updated_at: Timestamp,
    }

    /// What a notification is about.
    pub struct Subject { title: String, r#type: String, url: Option<String> }
}

reads! {
    /// List your notifications.
    ListNotifications() -> Page<Notification> {
        optional {
            /// Read ones too.
            all: bool,
            participating: bool,
            paging: Paging = Paging { per_page: 20, ..Paging::FIRST },
        }
        needs: [Notifications: Read],
        tool: "",
        read: |op, github| {
            let list = github.get(route!["notifications"]).query(object!(op => all, participating));
            let page = list.list(op.paging.at_most(MAX_PER_PAGE)).await?;
            Ok(page.keeping(|it: &Notification| github.may_list(&it.repository)))
        },
    }
}

writes! {
    /// Mark a notification as read.
    MarkNotificationRead(thread_id: String) -> Done {
        needs: [Notifications: Write],
        tool: "",
        effect: Adds,
        send: |op, github| {
            let mark = github.patch(route!["notifications/threads", op.thread_id]);
            mark.confirm(object!("marked": true, "threadId": op.thread_id)).await
        },
        recovery: Repeat,
    }
}
