//! Temporary ids: finding them in text, and an order in which each exists before it is needed.

use std::collections::BTreeSet;
use std::ops::Range;

use hubhand_github::Repo;

use crate::declare::{Leaf, TemporaryId};

/// How one item depends on others.
#[derive(Clone, Default)]
pub(crate) struct Links {
    pub defines: Option<String>,
    /// Ids in fields. The item cannot be applied without them.
    pub needs: Vec<String>,
    /// Ids in text. An issue or pull request can have them filled in afterwards.
    pub mentions: Vec<String>,
    pub editable: bool,
}

/// Each `#aw_…` in `text`, with its id. The id decides the repository, so an `owner/name` before it is part of the span.
pub(crate) fn ids_in(text: &str) -> impl Iterator<Item = (Range<usize>, String)> {
    text.match_indices('#').filter_map(|(start, _)| {
        let rest = &text[start + 1..];
        let length =
            rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        let id = TemporaryId::parse(&rest[..length].into()).ok()?;
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_-./".contains(c);
        let word = &text[text[..start].trim_end_matches(is_in_name).len()..start];
        let repository = match word.trim_start_matches(['_', '-', '.']) {
            name if !text[..start - word.len()].ends_with('#') && name.parse::<Repo>().is_ok() => {
                name.len()
            }
            name if name.ends_with(|c: char| c.is_ascii_alphanumeric()) => return None,
            _ => 0,
        };
        Some((start - repository..start + 1 + length, id.0))
    })
}

/// The positions of the items in the order to apply them, which is their own wherever possible, and then the
/// positions of those that wait on a cycle.
pub(crate) fn sort(items: &[&Links]) -> (Vec<usize>, Vec<usize>) {
    let mut waiting: Vec<usize> = (0..items.len()).collect();
    let mut to_come: BTreeSet<&String> =
        items.iter().filter_map(|item| item.defines.as_ref()).collect();
    let mut order = Vec::new();
    loop {
        let can_go = |item: &Links| !item.needs.iter().any(|id| to_come.contains(id));
        let is_whole = |item: &Links| !item.mentions.iter().any(|id| to_come.contains(id));
        let first = |fits: &dyn Fn(&Links) -> bool| {
            waiting.iter().position(|at| can_go(items[*at]) && fits(items[*at]))
        };
        let next =
            first(&is_whole).or_else(|| first(&|item| item.editable)).or_else(|| first(&|_| true));
        let Some(next) = next else { return (order, waiting) };
        let at = waiting.remove(next);
        if let Some(id) = &items[at].defines {
            to_come.remove(id);
        }
        order.push(at);
    }
}
