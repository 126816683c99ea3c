//! Follows `imports:` and the body's import lines, and hands each shared file its inputs.

use std::ops::Range;
use std::sync::Arc;

use serde_json::{Map, Value};

use crate::diagnostic::{Place, Source, suggest};
use crate::expression;
use crate::field::{Field, Reading};
use crate::files::{self, Document, Files, folder_of, joined};
use crate::node::{Kind, Node};

/// The most files that one workflow may import, and the most that it may include.
pub(crate) const MAX_FILES: usize = 100;
const INPUTS: [&str; 2] = ["github.aw.import-inputs.", "github.aw.inputs."];
const VENDORED: &str = ".github/aw/imports";

/// A file of another repository that a workflow imports, and of which there is no copy yet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RemoteFile {
    /// `owner/name`.
    pub repo: String,
    /// Its path there.
    pub path: String,
    /// A branch, tag or commit.
    pub reference: String,
}

impl RemoteFile {
    fn parse(spec: &str) -> Option<Self> {
        let (path, reference) = spec.rsplit_once('@').filter(|_| !spec.starts_with(['.', '/']))?;
        let [owner, name, path] = path.splitn(3, '/').collect::<Vec<_>>()[..] else { return None };
        let plain = |part: &&str| !matches!(*part, "" | "." | "..") && !part.contains('\\');
        let file = Self {
            repo: format!("{owner}/{name}"),
            path: joined("", path)?,
            reference: reference.to_owned(),
        };
        [owner, name, reference].iter().all(plain).then_some(file)
    }

    /// Where the copy is kept in the importing repository.
    pub fn copy_path(&self) -> String {
        format!(
            "{VENDORED}/{}/{}/{}",
            self.repo,
            self.reference.replace('/', "_"),
            self.path.replace('/', "_")
        )
    }
}

/// A file, and where it came from if from another repository.
type Found = (Arc<Source>, Option<RemoteFile>);

/// One file of a workflow.
pub(crate) struct Part {
    pub source: Arc<Source>,
    pub front: Node,
    pub body: Range<usize>,
    pub inputs: Map<String, Value>,
}

/// The value of an import's input, if that is what `term` names.
pub(crate) fn input<'v>(inputs: &'v Map<String, Value>, term: &str) -> Option<&'v Value> {
    let mut names = INPUTS.iter().find_map(|prefix| term.strip_prefix(prefix))?.split('.');
    let first = inputs.get(names.next()?).unwrap_or(&Value::Null);
    Some(names.fold(first, |value, name| &value[name]))
}

pub(crate) fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub(crate) struct Importer<'a> {
    files: &'a dyn Files,
    reading: &'a Reading<'a>,
    /// The files that are being imported, outermost first.
    chain: Vec<String>,
    seen: Vec<(String, Option<String>, Value)>,
    /// Each file after those that it imports.
    pub parts: Vec<Part>,
    pub missing: Vec<RemoteFile>,
}

impl<'a> Importer<'a> {
    pub fn new(files: &'a dyn Files, reading: &'a Reading<'a>) -> Self {
        Self {
            files,
            reading,
            chain: Vec::new(),
            seen: Vec::new(),
            parts: Vec::new(),
            missing: Vec::new(),
        }
    }

    /// Adds what `part` imports, and then `part`. `origin` is where it came from, if from another repository.
    pub fn add(&mut self, mut part: Part, origin: Option<&RemoteFile>) {
        self.chain.push(part.source.path.clone());
        let listed = part.front.remove("imports").map(|entry| self.reading.field(&entry));
        let listed = listed.and_then(|list| {
            if list.is_map() { list.mapping(|keys| keys.take("aw")) } else { Some(list) }
        });
        for item in listed.iter().flat_map(Field::items) {
            let (spec, given) = item.mapping_or("path", |keys| {
                (
                    keys.either("path", "uses").and_then(|path| path.text()),
                    keys.either("with", "inputs"),
                )
            });
            match spec {
                Some(spec) => self.follow(&spec, given, &item.key_place, origin),
                None => item.refuse("has an entry with no path; name a file"),
            }
        }
        for (offset, spec) in import_lines(&part.source.text, &part.body) {
            self.follow(&spec, None, &Place::at_offset(&part.source, offset), origin);
        }
        self.chain.pop();
        self.parts.push(part);
    }

    fn follow(
        &mut self,
        spec: &str,
        given: Option<Field>,
        place: &Place,
        origin: Option<&RemoteFile>,
    ) {
        if let Err(problem) = self.try_follow(spec, given, place, origin) {
            self.reading.error(place, format!("the import `{spec}` {problem}"));
        }
    }

    fn try_follow(
        &mut self,
        spec: &str,
        given: Option<Field>,
        place: &Place,
        origin: Option<&RemoteFile>,
    ) -> Result<(), String> {
        let (spec, optional) = spec.strip_suffix('?').map_or((spec, false), |spec| (spec, true));
        let (spec, heading) = spec
            .split_once('#')
            .map_or((spec, None), |(spec, heading)| (spec, Some(heading.to_owned())));
        let Some((source, remote)) = self.find(spec, origin, optional)? else { return Ok(()) };
        if self.chain.contains(&source.path) {
            return Err(format!(
                "closes a cycle ({} -> {}); remove one of the imports",
                self.chain.join(" -> "),
                source.path
            ));
        }
        let with = given.as_ref().map(|given| given.node.json()).unwrap_or_default();
        match self.seen.iter().find(|(path, part, _)| *path == source.path && *part == heading) {
            Some((.., earlier)) if *earlier == with => return Ok(()),
            Some(_) => return Err("is imported twice with different inputs; keep one".to_owned()),
            None if self.seen.len() >= MAX_FILES => {
                return Err(format!("is one too many: a workflow may import {MAX_FILES} files"));
            }
            None => self.seen.push((source.path.clone(), heading.clone(), with)),
        }
        let Document { mut front, mut body } = match Document::parse(&source) {
            Ok(document) => document,
            Err(fault) => {
                self.reading.findings.borrow_mut().errors.push(fault);
                return Ok(());
            }
        };
        if let Some(heading) = &heading {
            body = files::section(&source.text, body, heading)
                .ok_or_else(|| format!("has no heading `{heading}`"))?;
        }
        if source.path.contains(".github/agents/") {
            // An agent file's front matter is Copilot's, in which `tools` means something else.
            if let Some(tools) = front.entry("tools") {
                self.reading.warn(&tools.place, "an agent file gives only its text; the workflow's own `tools` decide what the agent gets");
            }
            front.kind = Kind::Map(Vec::new());
        }
        let schema = front
            .remove("import-schema")
            .or_else(|| front.remove("inputs"))
            .map(|entry| self.reading.field(&entry));
        let inputs = inputs(schema.as_ref(), given.as_ref(), place);
        front.each_text(&mut |node| fill_inputs(node, &inputs));
        self.add(Part { source, front, body, inputs }, remote.as_ref());
        Ok(())
    }

    fn find(
        &mut self,
        spec: &str,
        origin: Option<&RemoteFile>,
        optional: bool,
    ) -> Result<Option<Found>, String> {
        let from = |importer: &str| {
            joined(
                if spec.starts_with('/') || spec.starts_with(".github/") {
                    ""
                } else {
                    folder_of(importer)
                },
                spec,
            )
        };
        let beside_origin = || {
            origin
                .and_then(|origin| Some(RemoteFile { path: from(&origin.path)?, ..origin.clone() }))
        };
        if let Some(remote) = RemoteFile::parse(spec).or_else(beside_origin) {
            let Some(source) = files::source(self.files, &remote.copy_path())? else {
                let problem = format!(
                    "is in another repository; run `hubhand compile`, which copies it to {}",
                    remote.copy_path()
                );
                self.missing.push(remote);
                return if optional { Ok(None) } else { Err(problem) };
            };
            return Ok(Some((source, Some(remote))));
        }
        // A shared file names its own imports from its folder or from the workflow's, and real ones do both.
        let paths: Vec<String> = [self.chain.last(), self.chain.first()]
            .into_iter()
            .flatten()
            .filter_map(|importer| from(importer))
            .collect();
        for path in &paths {
            if let Some(source) = files::source(self.files, path)? {
                return Ok(Some((source, None)));
            }
        }
        match paths.first() {
            Some(_) if optional => Ok(None),
            Some(path) => Err(format!(
                "does not exist; add {path}, or end the name with `?` if it is optional"
            )),
            None => Err("leads out of the repository".to_owned()),
        }
    }
}

/// The import that a line such as `{{#import? path}}` or `@include path` asks for.
pub(crate) fn import_line(line: &str) -> Option<String> {
    let line = line.trim();
    let braced = line.strip_prefix("{{#import").and_then(|rest| rest.strip_suffix("}}"));
    let rest = braced.or_else(|| {
        line.strip_prefix("@include")
            .or_else(|| line.strip_prefix("@import"))
            .filter(|rest| rest.contains(".md"))
    })?;
    let (rest, mark) = rest.strip_prefix('?').map_or((rest, ""), |rest| (rest, "?"));
    rest.starts_with([' ', ':']).then(|| format!("{}{mark}", rest.trim_start_matches(':').trim()))
}

fn import_lines(text: &str, body: &Range<usize>) -> Vec<(usize, String)> {
    files::prose_lines(text, body.clone())
        .filter_map(|(at, line)| Some((at, import_line(line)?)))
        .collect()
}

/// Checks what an importer passes against the shared file's schema, and adds the defaults.
fn inputs(schema: Option<&Field>, given: Option<&Field>, place: &Place) -> Map<String, Value> {
    let given = given.map(Field::children).unwrap_or_default();
    let Some(schema) = schema else {
        return given.iter().map(|field| (field.name.clone(), field.node.json())).collect();
    };
    let declared = schema.children();
    let names: Vec<&str> = declared.iter().map(|field| field.name.as_str()).collect();
    for unknown in given.iter().filter(|field| !names.contains(&field.name.as_str())) {
        unknown
            .refuse(format!("is not an input of this import; {}", suggest(&unknown.name, &names)));
    }
    let mut values = Map::new();
    for input in &declared {
        let rules = input.node.json();
        let value = match (
            given.iter().find(|field| field.name == input.name),
            input.node.entry("properties"),
        ) {
            (Some(field), Some(properties)) => {
                inputs(Some(&input.reading.field(properties)), Some(field), place).into()
            }
            (Some(field), None) => {
                misfit(&rules, &field.node.json())
                    .filter(|_| !field.is_pending())
                    .inspect(|problem| field.refuse(problem));
                field.node.json()
            }
            (None, _) => rules["default"].clone(),
        };
        if value.is_null() && rules["required"] == true {
            input.reading.error(
                place,
                format!("this import needs the input `{}`; add it under `with`", input.name),
            );
        }
        values.insert(input.name.clone(), value);
    }
    values
}

/// Why `value` does not suit an input's `type` and `options`, if it does not.
pub(crate) fn misfit(rules: &Value, value: &Value) -> Option<String> {
    let kind = rules["type"].as_str().unwrap_or_default();
    let options = rules["options"].as_array().map(Vec::as_slice).unwrap_or_default();
    let fits = match (kind, value) {
        ("choice", _) if !options.contains(value) => {
            let (value, options) =
                (as_text(value), options.iter().map(as_text).collect::<Vec<_>>());
            return Some(format!("cannot be `{value}`; {}", suggest(&value, &options)));
        }
        ("array", Value::Array(items)) => {
            return items.iter().find_map(|item| misfit(&rules["items"], item));
        }
        ("array", _) => false,
        ("string", _) => value.is_string(),
        ("number", _) => value.is_number(),
        ("boolean", _) => value.is_boolean(),
        ("object", _) => value.is_object(),
        _ => true,
    };
    (!fits).then(|| format!("must be of type {kind}"))
}

fn fill_inputs(node: &mut Node, inputs: &Map<String, Value>) {
    let text = node.written().unwrap_or_default();
    let whole = expression::split(text.trim())
        .filter(|(before, _, after)| before.is_empty() && after.is_empty());
    let value = match whole.and_then(|(_, term, _)| input(inputs, term)) {
        Some(value) => value.clone(),
        None if !INPUTS.iter().any(|prefix| text.contains(prefix)) => return,
        None => {
            let own = |term: &str| input(inputs, term).map(as_text);
            let value_of = |found: &str| {
                Some(
                    expression::evaluate(found, &own).unwrap_or_else(|| expression::wrapped(found)),
                )
            };
            expression::fill(text, &value_of).unwrap_or_default().into()
        }
    };
    *node = Node::from_json(value, &node.place);
}
