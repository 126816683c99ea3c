//! Releases.

use jiff::Timestamp;
use serde::Serialize;

use super::commits::{CompareCommits, Comparison};
use super::common::{Detail, Done};
use crate::declare::{object, reads, records, route, writes};
use crate::{Client, Error, Login, Page, Paging, Read, Repo, Result};

/// How many pages of releases are searched for a predecessor.
const HISTORY_PAGES: u64 = 10;

records! {
    /// A release.
    pub struct Release {
        id: u64,
        tag_name: String,
        name: Option<String>,
        body: String,
        draft: bool,
        prerelease: bool,
        url: String = "html_url",
        author: Option<Login>,
        created_at: Timestamp,
        published_at: Option<Timestamp>,
        assets: Vec<Asset>,
    }

    /// A file of a release.
    pub struct Asset {
        name: String,
        download_url: String = "browser_download_url",
        size: u64,
        download_count: u64,
    }
}

/// A release, with what changed since the one before.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReleaseContext {
    pub release: Release,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_release: Option<Release>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
}

reads! {
    /// List releases, newest first.
    ListReleases(repo: Repo) -> Page<Release> {
        optional { paging: Paging = Paging::SEVERAL, detail: Detail = Detail::Summary }
        needs: [Contents: Read],
        tool: "id tagName name body draft prerelease url author createdAt publishedAt",
        read: |op, github| github.get(route![op.repo, "releases"]).list(op.paging).await,
    }

    /// Get the latest full release.
    GetLatestRelease(repo: Repo) -> Release {
        optional { detail: Detail = Detail::Summary }
        needs: [Contents: Read],
        tool: "id tagName name body url author createdAt publishedAt assets",
        read: |op, github| get_release(github, &op.repo, None, None).await,
    }

    /// Get a release by id or tag.
    GetRelease(repo: Repo) -> Release {
        optional { release_id: Option<u64>, tag: Option<String>, detail: Detail = Detail::Summary }
        needs: [Contents: Read],
        tool: "",
        read: |op, github| {
            if op.release_id.is_none() && op.tag.is_none() {
                return Err(Error::input("Give `releaseId` or `tag`."));
            }
            get_release(github, &op.repo, op.release_id, op.tag.as_ref()).await
        },
    }

    /// Get a release (else the latest), the one before, and their changes.
    GetReleaseContext(repo: Repo) -> ReleaseContext {
        optional {
            release_id: Option<u64>,
            tag: Option<String>,
            previous_tag: Option<String>,
            include_previous: bool = true,
            include_compare: bool = true,
            detail: Detail = Detail::Summary,
        }
        needs: [Contents: Read],
        tool: "",
        read: |op, github| op.gather(github).await,
    }
}

writes! {
    /// Create a release.
    CreateRelease(repo: Repo, tag_name: String) -> Release {
        optional {
            /// Branch or SHA for a new tag.
            target: Option<String>,
            name: Option<String>,
            body: Option<String>,
            draft: bool,
            prerelease: bool,
            generate_release_notes: bool,
        }
        needs: [Contents: Write],
        tool: "id tagName name body url draft prerelease createdAt",
        effect: Adds,
        send: |op, github| {
            let body = object!(op => tag_name, name, body, draft, prerelease, generate_release_notes;
                "target_commitish": op.target);
            github.post(route![op.repo, "releases"]).body(body).fetch().await
        },
        recovery: Find(body) |op, github, marker| {
            github.get(route![op.repo, "releases"]).find_own(Paging::hundreds(1), marker).await
        },
    }

    /// Change a release.
    UpdateRelease(repo: Repo, release_id: u64) -> Release {
        optional {
            tag_name: Option<String>,
            /// Branch or SHA for a new tag.
            target: Option<String>,
            name: Option<String>,
            body: Option<String>,
            draft: Option<bool>,
            prerelease: Option<bool>,
        }
        needs: [Contents: Write],
        tool: "id tagName name body url draft prerelease publishedAt",
        effect: Replaces,
        send: |op, github| {
            let body = object!(op => tag_name, name, body, draft, prerelease; "target_commitish": op.target);
            github.patch(route![op.repo, "releases", op.release_id]).body(body).fetch().await
        },
        recovery: Repeat,
    }

    /// Delete a release. Its tag stays.
    DeleteRelease(repo: Repo, release_id: u64) -> Done {
        needs: [Contents: Write],
        tool: "",
        effect: Replaces,
        send: |op, github| {
            let delete = github.delete(route![op.repo, "releases", op.release_id]);
            delete.confirm(object!("deleted": true, "releaseId": op.release_id)).await
        },
        recovery: Find |op, github| {
            let get = github.get(route![op.repo, "releases", op.release_id]);
            get.gone(object!("deleted": true, "releaseId": op.release_id)).await
        },
    }
}

async fn get_release(
    github: &Client,
    repo: &Repo,
    id: Option<u64>,
    tag: Option<&String>,
) -> Result<Release> {
    let route = match (id, tag) {
        (Some(id), _) => route![*repo, "releases", id],
        (None, Some(tag)) => route![*repo, "releases/tags", *tag],
        (None, None) => route![*repo, "releases/latest"],
    };
    github.get(route).fetch().await
}

impl GetReleaseContext {
    async fn gather(&self, github: &Client) -> Result<ReleaseContext> {
        let release = get_release(github, &self.repo, self.release_id, self.tag.as_ref()).await?;
        let previous = match &self.previous_tag {
            // A tag can be compared even if it has no release.
            Some(tag) if self.include_previous => {
                crate::error::if_found(get_release(github, &self.repo, None, Some(tag)).await)?
            }
            None if self.include_previous || self.include_compare => {
                self.predecessor(github, release.id).await?
            }
            _ => None,
        };
        let base = self.previous_tag.as_ref().or(previous.as_ref().map(|it| &it.tag_name));
        let comparison = match base.filter(|_| self.include_compare) {
            Some(base) => {
                let (base, head) = (base.clone(), release.tag_name.clone());
                Some(CompareCommits::new(self.repo.clone(), base, head).read(github).await?)
            }
            None => None,
        };
        let previous_release = previous.filter(|_| self.include_previous);
        Ok(ReleaseContext { release, previous_release, comparison })
    }

    async fn predecessor(&self, github: &Client, id: u64) -> Result<Option<Release>> {
        let mut passed = false;
        for page in 1..=HISTORY_PAGES {
            let paging = Paging { page, ..Paging::hundreds(1) };
            let page: Page<Release> =
                github.get(route![self.repo, "releases"]).list(paging).await?;
            for release in page.items {
                if passed && !release.draft {
                    return Ok(Some(release));
                }
                passed |= release.id == id;
            }
            if !page.has_more {
                break;
            }
        }
        Ok(None)
    }
}
