//! Text for a terminal or an Actions log, where it must not act as a command.

use crate::invisible;

/// `text` with no terminal control and nothing that the Actions runner reads as a workflow command.
///
/// Pass whole lines: a command split over two calls is not seen. Redact afterwards, since removing
/// a colour code can join the halves of a secret.
pub fn for_log(text: &str) -> String {
    let text = invisible::strip(text).replace("\r\n", "\n").replace('\r', "\n");
    // The runner takes `::` at the start of a line, and its older `##[` anywhere.
    let defuse = |line: &str| match line.trim_start().starts_with("::") {
        true => line.replacen("::", ": :", 1),
        false => line.to_owned(),
    };
    text.split_inclusive('\n').map(defuse).collect::<String>().replace("##[", "## [")
}

/// `text` on one line, with single spaces and nothing invisible.
pub fn one_line(text: &str) -> String {
    invisible::strip(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A workflow command such as `::error title=Build::It failed`, without the line break.
pub fn workflow_command(name: &str, properties: &[(&str, &str)], message: &str) -> String {
    let escape = |text: &str| {
        invisible::strip(text).replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
    };
    let properties: Vec<String> = (properties.iter())
        .map(|(key, value)| {
            format!("{key}={}", escape(value).replace(':', "%3A").replace(',', "%2C"))
        })
        .collect();
    let space = if properties.is_empty() { "" } else { " " };
    format!("::{name}{space}{}::{}", properties.join(","), escape(message))
}
