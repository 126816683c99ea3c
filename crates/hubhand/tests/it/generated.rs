//! The parts of `action.yml` and the manual that come from the option table. `HUBHAND_BLESS=1` rewrites them.

use std::path::Path;

use hubhand_jobs::{OPTIONS, OptionSpec, Scope};

fn check(file: &str, section: &str, lines: impl Iterator<Item = String>) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(file);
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
fn the_manual_lists_every_option() {
    let row = |option: &OptionSpec| {
        let default = Some(default_in_action(option)).filter(|default| !default.is_empty());
        let default = default.map(|default| format!("`{default}`")).unwrap_or_default();
        let flag = if option.scope == Scope::Action { "" } else { "yes" };
        format!("| `{}` | {default} | {flag} | {} |\n", option.name, option.help)
    };
    let head = "\n| Option | Default | Flag | Meaning |\n|---|---|---|---|\n".to_owned();
    check(
        "docs/options.md",
        "options",
        [head].into_iter().chain(OPTIONS.iter().map(row)).chain(["\n".to_owned()]),
    );
}
