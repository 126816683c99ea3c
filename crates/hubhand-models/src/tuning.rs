//! The parts of a request that a server may refuse, and doing without them when it does.

use crate::ReasoningEffort;

/// What is asked of one model. Each part is given up at most once, so adjusting always ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tuning {
    /// Sent only to Claude, which requires it.
    pub max_tokens: Option<u64>,
    lowered_max_tokens: bool,
    pub thinking: Option<Thinking>,
    pub images: bool,
    pub cache_marks: bool,
    pub stream_usage: bool,
    /// Whether signed reasoning from earlier turns is sent back.
    pub replay: bool,
}

/// Models take either a level or a number of tokens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Thinking {
    Level(ReasoningEffort),
    Budget(u32),
}

impl Tuning {
    pub fn new(max_tokens: Option<u64>, effort: Option<ReasoningEffort>) -> Self {
        Self {
            max_tokens,
            lowered_max_tokens: false,
            thinking: effort.map(Thinking::Level),
            images: true,
            cache_marks: true,
            stream_usage: true,
            replay: true,
        }
    }

    /// Changes what `complaint` is about, and says what was done. `None` if nothing can help.
    pub fn adjust(&mut self, complaint: &str, has_images: bool) -> Option<String> {
        let complaint = complaint.to_lowercase();
        let about = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
        let give_up = |part: &mut bool, words| about(words) && std::mem::replace(part, false);
        if give_up(
            &mut self.cache_marks,
            &["cache point", "cachepoint", "cache_control", "caching"],
        ) {
            Some("going on without prompt caching".into())
        } else if give_up(
            &mut self.replay,
            &["signature", "encrypted content", "encrypted_content"],
        ) {
            Some("sending this turn without earlier reasoning".into())
        } else if give_up(&mut self.stream_usage, &["stream_options", "include_usage"]) {
            Some("going on without asking for token counts".into())
        } else if has_images && give_up(&mut self.images, &["image", "vision", "multimodal"]) {
            Some("going on without images".into())
        } else if self.thinking.is_some() && about(&["reasoning", "thinking", "effort"]) {
            Some(self.next_thinking(false))
        } else if about(&["max_tokens", "maxtokens", "maximum tokens"]) {
            self.lower_max_tokens(&complaint)
                .map(|limit| format!("asking for {limit} tokens at most"))
        } else {
            None
        }
    }

    /// Moves to the nearest form of the effort that has not been tried, and says which.
    pub fn next_thinking(&mut self, takes_budget: bool) -> String {
        use ReasoningEffort::{High, Low, Max, Medium, Minimal, XHigh};
        self.thinking = match self.thinking {
            Some(Thinking::Level(Minimal)) => Some(Thinking::Level(Low)),
            Some(Thinking::Level(XHigh | Max)) => Some(Thinking::Level(High)),
            Some(Thinking::Level(Low)) if takes_budget => Some(Thinking::Budget(2_048)),
            Some(Thinking::Level(Medium)) if takes_budget => Some(Thinking::Budget(8_192)),
            Some(Thinking::Level(High)) if takes_budget => Some(Thinking::Budget(24_576)),
            _ => None,
        };
        match self.thinking {
            Some(Thinking::Level(level)) => format!("using the reasoning effort `{level}`"),
            Some(Thinking::Budget(tokens)) => format!("using a thinking budget of {tokens} tokens"),
            None => "going on without a reasoning effort".into(),
        }
    }

    /// Takes the limit from the complaint, or else one that every model allows.
    fn lower_max_tokens(&mut self, complaint: &str) -> Option<u64> {
        let asked = self.max_tokens.filter(|_| !self.lowered_max_tokens)?;
        let numbers =
            complaint.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok());
        self.max_tokens = numbers.filter(|it| (1_024..asked).contains(it)).max().or(Some(4_096));
        self.lowered_max_tokens = true;
        self.max_tokens
    }
}
