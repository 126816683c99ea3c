//! Pages through REST lists. `Link` only says whether more follows: its addresses are never called.

use serde::Serialize;
use serde_json::Value;
use url::Url;

use super::Request;
use super::transport::Reply;
use crate::Result;
use crate::declare::{FromWire, lookup, object};

/// Which pages of a list to fetch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Paging {
    /// Lowered to the most that GitHub sends, and the result says so.
    pub per_page: u64,
    /// The first page, from 1.
    pub page: u64,
    /// How many pages to fetch in turn. Where the default is `None`, a model is not offered it.
    pub max_pages: Option<u64>,
}

impl Paging {
    /// The first 30 items.
    pub const FIRST: Self = Self { per_page: 30, page: 1, max_pages: None };
    /// Every item.
    pub const ALL: Self = Self::hundreds(u64::MAX);
    /// The default of lists in which a model may ask for several pages.
    pub(crate) const SEVERAL: Self = Self { max_pages: Some(1), ..Self::FIRST };

    /// Up to `pages` pages of 100.
    pub const fn hundreds(pages: u64) -> Self {
        Self { per_page: 100, page: 1, max_pages: Some(pages) }
    }

    pub(crate) fn at_most(self, per_page: u64) -> Self {
        Self { per_page: self.per_page.clamp(1, per_page), page: self.page.max(1), ..self }
    }
}

/// A stretch of a list.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    /// The length of the whole list, where GitHub gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_count: Option<u64>,
    pub items: Vec<T>,
    pub has_more: bool,
    /// The first page that was fetched.
    pub page: u64,
    pub per_page: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_page: Option<u64>,
}

impl<T> Page<T> {
    /// Drops items, and leaves the paging fields as GitHub's list has them.
    pub(crate) fn keeping(mut self, keep: impl FnMut(&T) -> bool) -> Self {
        self.items.retain(keep);
        self
    }
}

impl Request<'_> {
    /// Fetches pages of a list that is the whole reply.
    pub(crate) async fn list<T: FromWire>(self, paging: Paging) -> Result<Page<T>> {
        self.list_at("", paging).await
    }

    /// Fetches pages of the list under `key`.
    pub(crate) async fn list_at<T: FromWire>(self, key: &str, paging: Paging) -> Result<Page<T>> {
        let Paging { per_page, page, max_pages } = paging.at_most(100);
        let (mut items, mut total_count, mut next_page) = (Vec::new(), None, Some(page));
        for _ in 0..max_pages.unwrap_or(1) {
            let Some(number) = next_page else { break };
            let fetched = self.page(key, number, per_page).await?;
            items.extend(Vec::from_wire(&fetched.items).map_err(|why| self.no_answer(&why))?);
            total_count = fetched.total;
            next_page = fetched.has_more.then(|| number.saturating_add(1));
        }
        Ok(Page { total_count, items, has_more: next_page.is_some(), page, per_page, next_page })
    }

    /// Fetches every page.
    pub(crate) async fn all<T: FromWire>(self) -> Result<Vec<T>> {
        Ok(self.list(Paging::ALL).await?.items)
    }

    /// Fetches one page of a list that GitHub pages by cursor, and the cursor of the next.
    pub(crate) async fn list_after<T: FromWire>(self) -> Result<(Vec<T>, Option<String>)> {
        let reply = self.send().await?;
        let items = Vec::from_wire(&self.json(&reply)?).map_err(|why| self.no_answer(&why))?;
        let cursor = next_link(&reply).and_then(|link| Url::parse(link).ok()).and_then(|url| {
            url.query_pairs().find(|(name, _)| name == "after").map(|(_, value)| value.into_owned())
        });
        Ok((items, cursor))
    }

    async fn page(&self, key: &str, number: u64, per_page: u64) -> Result<Fetched> {
        let request = self.clone().query(object!("per_page": per_page, "page": number));
        let reply = request.send().await?;
        let json = request.json(&reply)?;
        let total = json["total_count"].as_u64();
        let items = if key.is_empty() { json } else { lookup(&json, key).into_owned() };
        let count = items.as_array().map_or(0, Vec::len) as u64;
        let has_more = match total {
            _ if count == 0 => false,
            _ if reply.header("link").is_some() => next_link(&reply).is_some(),
            Some(total) => number.saturating_mul(per_page) < total,
            None => count >= per_page,
        };
        Ok(Fetched { items, total, has_more })
    }
}

struct Fetched {
    items: Value,
    total: Option<u64>,
    has_more: bool,
}

fn next_link(reply: &Reply) -> Option<&str> {
    let (before, _) = reply.header("link")?.split_once(">; rel=\"next\"")?;
    Some(before.rsplit_once('<')?.1)
}
