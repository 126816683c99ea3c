//! Text that crosses a boundary: to the model, to GitHub or to a log.
//!
//! | Going to | Use |
//! |---|---|
//! | the model | [`for_model`], [`find_request`], [`Cutter`], [`Secrets::redact_known`] |
//! | GitHub | [`Sanitizer`], [`fit()`], [`marker()`], [`code_span`], [`code_block`], [`literal`] |
//! | a log or terminal | [`for_log`], [`workflow_command`], [`Secrets::redact`] |

mod cut;
mod document;
mod edit;
mod fit;
mod hidden;
mod html;
mod invisible;
mod log;
mod marker;
mod prose;
mod quote;
mod sanitize;
mod secrets;
mod trigger;
mod words;

pub use cut::{Cutter, cut};
pub use fit::{BODY_LIMIT, Fitted, fit};
pub use hidden::for_model;
pub use invisible::reveal;
pub use log::{for_log, one_line, workflow_command};
pub use marker::{HiddenComment, hidden_comments, marker, read_marker, read_state, state_marker};
pub use quote::{code_block, code_span, literal};
pub use sanitize::{Mentions, References, Sanitizer, Urls};
pub use secrets::{Leak, REDACTED, Secrets};
pub use trigger::find_request;
pub use words::{clip, near_miss, shorten};
