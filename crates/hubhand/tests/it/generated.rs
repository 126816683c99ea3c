//! The parts of `action.yml` and the manual that are generated. `HUBHAND_BLESS=1` rewrites them.

use std::path::{Path, PathBuf};

use hubhand_jobs::{OPTIONS, OptionSpec, Scope};
use serde_json::Value;

fn in_project(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(file)
}

fn check(file: &str, section: &str, lines: impl Iterator<Item = String>) {
    let path = in_project(file);
    let text = std::fs::read_to_string(&path).unwrap();
    let begin = text.find(&format!("begin generated {section}")).unwrap();
    let start = begin + text[begin..].find('\n').unwrap() + 1;
    let end =
        text[..text.find(&format!("end generated {section}")).unwrap()].rfind('\n').unwrap() + 1;
    let fresh = format!("{}{}{}", &text[..start], lines.collect::<String>(), &text[end..]);
    if std::env::var_os("HUBHAND_BLESS").is_some() {
        std::fs::write(&path, fresh).unwrap();
    } else {
        assert!(fresh == text, "{file} is stale. Run `HUBHAND_BLESS=1 cargo test generated`.");
    }
}

fn check_table(section: &str, columns: &[&str], rows: impl Iterator<Item = String>) {
    let head = format!("\n| {} |\n|{}\n", columns.join(" | "), "---|".repeat(columns.len()));
    check("docs/options.md", section, [head].into_iter().chain(rows).chain(["\n".to_owned()]));
}

fn default_in_action(option: &OptionSpec) -> &str {
    if option.name == "github_token" { "${{ github.token }}" } else { option.default }
}

#[test]
fn the_action_declares_and_maps_every_option() {
    let input = |option: &OptionSpec| {
        let default = Some(default_in_action(option)).filter(|default| !default.is_empty());
        let default =
            default.map(|default| format!("    default: {default:?}\n")).unwrap_or_default();
        format!("  {}:\n    description: {:?}\n{default}", option.name, option.help)
    };
    check("action.yml", "inputs", OPTIONS.iter().map(input));
    let variable = |option: &OptionSpec| {
        format!("        INPUT_{}: ${{{{ inputs.{} }}}}\n", option.name.to_uppercase(), option.name)
    };
    check("action.yml", "variables", OPTIONS.iter().map(variable));
}

#[test]
fn the_manual_lists_every_option_and_output() {
    let row = |option: &OptionSpec| {
        let default = Some(default_in_action(option)).filter(|default| !default.is_empty());
        let default = default.map(|default| format!("`{default}`")).unwrap_or_default();
        let flag = if option.scope == Scope::Action { "" } else { "yes" };
        format!("| `{}` | {default} | {flag} | {} |\n", option.name, option.help)
    };
    check_table("options", &["Option", "Default", "Flag", "Meaning"], OPTIONS.iter().map(row));

    let action = std::fs::read_to_string(in_project("action.yml")).unwrap();
    let action: Value = serde_saphyr::from_str(&action).unwrap();
    let row = |(name, output): (&String, &Value)| {
        format!("| `{name}` | {} |\n", output["description"].as_str().unwrap())
    };
    let rows = action["outputs"].as_object().unwrap().iter().map(row);
    check_table("outputs", &["Output", "Value"], rows);
}
