//! Telling an answer from a reply that only looks like the end of the work.

use serde_json::{Deserializer, Value};

use crate::{Block, Defect, Reply, Stop, ToolSpec};

/// How chat templates open a call. They show when a server fails to parse one.
const CALL_OPENERS: [&str; 7] = [
    "<tool_call>",
    "<function=",
    "<function_call",
    "<invoke name=",
    "[TOOL_CALLS]",
    "<|python_tag|>",
    "<|tool_call",
];

/// What the loop should make of a reply.
pub(crate) enum Verdict {
    Calls,
    Answer,
    /// It is left out of the history, and the model is asked again.
    Unusable {
        fault: &'static str,
        advice: &'static str,
    },
    Refused(String),
}

/// Judges by what the reply holds, since servers give the same finish reason to calls and answers.
pub(crate) fn judge(reply: &mut Reply, stop: Stop, tools: &[ToolSpec]) -> Verdict {
    // Arguments that happen to parse are no more complete for that.
    if stop == Stop::Length
        && let Some(Block::Call(call)) = reply.parts.last_mut().map(|part| &mut part.block)
    {
        call.defect = Some(Defect::CutOff);
    }
    let text = reply.text();
    let unusable = |fault, advice| Verdict::Unusable { fault, advice };
    match stop {
        Stop::Refused(why) => Verdict::Refused(why),
        Stop::Malformed => unusable(
            "it sent a malformed tool call",
            "Your last tool call was malformed and did not run. Send it again as valid JSON.",
        ),
        _ if reply.calls().next().is_some() => Verdict::Calls,
        Stop::Length => unusable(
            "its reply ran into the output limit",
            "Your last reply hit the output limit and was discarded. Send less at once.",
        ),
        Stop::Finished if text.trim().is_empty() => unusable(
            "its reply was empty",
            "Your last reply was empty. Call a tool, or give your final answer.",
        ),
        Stop::Finished if is_written_call(text.trim(), tools) => unusable(
            "it wrote a tool call as text; check that the server has tool calling switched on",
            "You wrote a tool call as text, so nothing ran. Use the tool-calling interface.",
        ),
        Stop::Finished => Verdict::Answer,
    }
}

/// Whether `text` is an attempt to call one of `tools`, as opposed to prose about calls.
fn is_written_call(text: &str, tools: &[ToolSpec]) -> bool {
    let names = || tools.iter().map(|tool| tool.name.as_str());
    // Splitting at backticks leaves code, where such things are quoted, at the odd places.
    let mut prose = text.split('`').step_by(2);
    let tagged = prose.any(|prose| {
        let mut openers = CALL_OPENERS.iter().filter_map(|opener| prose.find(opener));
        openers.any(|at| names().any(|name| prose[at..].contains(name)))
    });
    let invoked = text.ends_with(')')
        && text.split_once('(').is_some_and(|(head, _)| names().any(|name| name == head));
    tagged || invoked || closing_json(text).is_some_and(|value| names_a_tool(&value, tools))
}

/// The JSON value that starts a line of `text` and runs to its end, or to a closing fence.
pub(crate) fn closing_json(text: &str) -> Option<Value> {
    let text = text.trim_end().trim_end_matches('`').trim_end();
    let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts.map(|at| &text[at..]).filter(|rest| rest.starts_with(['{', '['])).find_map(|rest| {
        let mut values = Deserializer::from_str(rest).into_iter::<Value>();
        values.next()?.ok().filter(|_| values.byte_offset() == rest.len())
    })
}

fn names_a_tool(value: &Value, tools: &[ToolSpec]) -> bool {
    let call = value.get(0).unwrap_or(value);
    let call = call.get("function").filter(|inner| inner.is_object()).unwrap_or(call);
    tools.iter().any(|tool| call["name"] == tool.name || call["tool"] == tool.name)
        && ["arguments", "parameters", "input", "args"].iter().any(|key| call.get(key).is_some())
}
