//! Gists, which need a user's own token.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use super::comments::Comment;
use super::common::Done;
use crate::declare::{FromWire, nested_input, object, reads, records, route, writes};
use crate::{Login, Page, Paging};

nested_input! {
    /// A gist file's whole text.
    GistText(content: String)
}

records! {
    /// A gist.
    pub struct Gist {
        id: String,
        description: Option<String>,
        public: bool,
        url: String = "html_url",
        files: GistFiles,
        owner: Option<Login>,
        comments: u64,
        created_at: Timestamp,
        updated_at: Timestamp,
    }

    /// A gist's file. Lists leave out its content.
    pub struct GistFile {
        filename: String,
        language: Option<String>,
        size: u64,
        /// Whether GitHub cut the content, as it does at 1 MB.
        truncated: bool,
        content: Option<String>,
    }
}

/// A gist's files.
#[derive(Debug, Clone, serde::Serialize)]
pub struct GistFiles(pub Vec<GistFile>);

impl FromWire for GistFiles {
    fn from_wire(by_name: &Value) -> Result<Self, String> {
        let files = by_name.as_object().into_iter().flat_map(|files| files.values().cloned());
        Vec::from_wire(&files.collect()).map(Self)
    }
}

reads! {
    /// List your gists, or a user's.
    ListGists() -> Page<Gist> {
        optional { username: Option<String>, paging: Paging = Paging::FIRST }
        needs: [Gists: Read],
        tool: "id description public url files=files.filename owner comments createdAt updatedAt",
        read: |op, github| {
            let route = match &op.username {
                Some(username) => route!["users", *username, "gists"],
                None => route!["gists"],
            };
            github.get(route).list(op.paging).await
        },
    }

    /// Get a gist and its files.
    GetGist(gist_id: String) -> Gist {
        needs: [Gists: Read],
        tool: "",
        read: |op, github| github.get(route!["gists", op.gist_id]).fetch().await,
    }

    /// List a gist's comments.
    ListGistComments(gist_id: String) -> Page<Comment> {
        optional { paging: Paging = Paging::FIRST }
        needs: [Gists: Read],
        tool: "",
        read: |op, github| github.get(route!["gists", op.gist_id, "comments"]).list(op.paging).await,
    }
}

writes! {
    /// Create a gist.
    CreateGist(
        /// By name.
        files: BTreeMap<String, GistText>,
    ) -> Gist {
        optional { description: Option<String>, is_public: bool }
        needs: [Gists: Write],
        tool: "id description public url files=files.filename owner",
        effect: Adds,
        send: |op, github| {
            let body = object!(op => description, files; "public": op.is_public);
            github.post(route!["gists"]).body(body).fetch().await
        },
        recovery: Never,
    }

    /// Change a gist.
    UpdateGist(gist_id: String) -> Gist {
        optional {
            description: Option<String>,
            /// By name.
            files: BTreeMap<String, GistText>,
            files_to_delete: Vec<String>,
        }
        needs: [Gists: Write],
        tool: "id description url files=files.filename",
        effect: Replaces,
        send: |op, github| {
            let written = op.files.iter().map(|(name, file)| (name.clone(), object!(file => content).into()));
            let deleted = op.files_to_delete.iter().map(|name| (name.clone(), Value::Null));
            let files: serde_json::Map<_, _> = written.chain(deleted).collect();
            let body = object!(op => description; "files": Some(files).filter(|it| !it.is_empty()));
            github.patch(route!["gists", op.gist_id]).body(body).fetch().await
        },
        recovery: Never,
    }

    /// Delete a gist.
    DeleteGist(gist_id: String) -> Done {
        needs: [Gists: Write],
        tool: "",
        effect: Replaces,
        send: |op, github| {
            let delete = github.delete(route!["gists", op.gist_id]);
            delete.confirm(object!("deleted": true, "gistId": op.gist_id)).await
        },
        recovery: Find |op, github| {
            let get = github.get(route!["gists", op.gist_id]);
            get.gone(object!("deleted": true, "gistId": op.gist_id)).await
        },
    }

    /// Comment on a gist.
    CreateGistComment(gist_id: String, body: String) -> Comment {
        needs: [Gists: Write],
        tool: "id url body author createdAt",
        effect: Adds,
        send: |op, github| {
            github.post(route!["gists", op.gist_id, "comments"]).body(object!(op => body)).fetch().await
        },
        recovery: Find(body) |op, github, marker| {
            github.get(route!["gists", op.gist_id, "comments"]).find_own(Paging::ALL, marker).await
        },
    }
}
