//! Noticing an agent that makes the same call over and over.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::{Call, Ending};

/// Counts equal calls since the agent last changed something in a new way.
///
/// Running the tests after each fresh edit is progress. Swapping between two edits is not.
pub(crate) struct Repeats {
    limit: Option<u32>,
    counts: HashMap<u64, u32>,
    changes: HashSet<u64>,
}

impl Repeats {
    pub fn new(limit: Option<u32>) -> Self {
        Self { limit, counts: HashMap::new(), changes: HashSet::new() }
    }

    /// Counts a call that is about to run. The last one allowed earns a warning for the model.
    pub fn count(&mut self, call: &Call) -> Result<Option<String>, Ending> {
        let Some(limit) = self.limit.filter(|_| call.defect.is_none()) else { return Ok(None) };
        let count = self.counts.entry(fingerprint(call)).or_default();
        *count += 1;
        let (count, name) = (*count, &call.name);
        if count == 1 {
            return Ok(None);
        }
        if count >= limit {
            return Err(Ending::Stalled(format!("it made the same `{name}` call {count} times")));
        }
        Ok((count + 1 == limit).then(|| {
            format!(
                "You have made this `{name}` call {count} times with nothing new in between. \
                 Once more ends the run: try another way, or answer with what blocks you."
            )
        }))
    }

    /// Notes a call that succeeded and may have changed something.
    pub fn note_change(&mut self, call: &Call) {
        let key = fingerprint(call);
        if self.changes.insert(key) {
            self.counts.retain(|other, _| *other == key);
        }
    }
}

/// The hash of a JSON object does not depend on the order of its keys.
fn fingerprint(call: &Call) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&call.name, &call.input).hash(&mut hasher);
    hasher.finish()
}
