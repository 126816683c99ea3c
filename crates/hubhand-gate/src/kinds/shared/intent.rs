//! The fields in which an agent explains an item.

use crate::context::{Context, Stop};
use crate::declare::{Body, declare};

declare! {
    /// What gh-aw's agents may say about their reasons. Tools do not ask for it.
    pub(crate) struct Intent {
        rationale: Option<Body<0>>,
        _confidence: Option<String>,
        suggest: Option<bool>,
    }
}

impl Intent {
    pub fn weigh(&self, cx: &mut Context) -> Result<(), Stop> {
        cx.receipt.notes.extend(
            self.rationale
                .iter()
                .filter(|_| !cx.rehearsal)
                .map(|why| format!("Rationale: {}", why.0)),
        );
        if self.suggest == Some(true) {
            Err(Stop::Skipped("it is only a suggestion".into()))
        } else {
            Ok(())
        }
    }
}

pub(crate) const INTENT_FIELDS: [&str; 3] = ["rationale", "confidence", "suggest"];
