//! Images attached to an issue, pull request or comment.

use futures::future::join_all;
use serde::Serialize;
use url::Url;

use crate::Repo;
use crate::declare::{reads, route};

/// An image that was downloaded.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    /// Its address, without the query that signs it.
    pub url: String,
    /// Told from the bytes, since the address often has no extension.
    pub media_type: &'static str,
    pub bytes: Vec<u8>,
}

reads! {
    /// Download the images that GitHub hosts for a description or comment. One that is too large,
    /// too slow or not a PNG, JPEG, GIF or WebP is left out.
    GetAttachedImages(repo: Repo, number: u64) -> Vec<Attachment> {
        optional {
            /// A comment on that issue or pull request, in place of its description.
            comment_id: Option<u64>,
            max: u64 = 4,
        }
        needs: [Issues: Read],
        read: |op, github| {
            let route = match op.comment_id {
                Some(id) => route![op.repo, "issues/comments", id],
                None => route![op.repo, "issues", op.number],
            };
            // Only the rendered text has the signed addresses that a private repository's images need.
            let rendered = github.get(route).accept("application/vnd.github.full+json");
            let html: String = rendered.at("body_html").await?;
            let hosted = image_addresses(&html).filter(|url| github.hosts_attachment(url));
            let downloads = hosted.take(op.max as usize).map(|mut url| async move {
                let bytes = github.download(url.clone()).await?;
                url.set_query(None);
                Some(Attachment { url: url.into(), media_type: media_type(&bytes)?, bytes })
            });
            Ok(join_all(downloads.collect::<Vec<_>>()).await.into_iter().flatten().collect())
        },
    }
}

/// GitHub's renderer always quotes attributes, and escapes every `<` that is text.
fn image_addresses(html: &str) -> impl Iterator<Item = Url> {
    html.split("<img").skip(1).filter_map(|tag| {
        let (_, rest) = tag.split('>').next()?.split_once(" src=\"")?;
        Url::parse(&rest.split('"').next()?.replace("&amp;", "&")).ok()
    })
}

fn media_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}
