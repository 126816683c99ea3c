use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use hubhand_text::{Leak, REDACTED, Secrets};

const BODY: &str =
    "dummy/Value+0123456789 ~~~abcdefghijklmnopqrstuvwxyz?>?ABCDEFGHIJKLMNOPQRSTUVWXYZ";

fn knowing(value: &str) -> Secrets {
    let secrets = Secrets::new();
    secrets.add(value);
    secrets
}

#[test]
fn a_known_value_is_found_in_every_encoding() {
    let value = format!("sk-ant-api03-{BODY}");
    let secrets = knowing(&format!("{value}\n"));
    let hex: String = value.bytes().map(|byte| format!("{byte:02x}")).collect();
    let mut forms = vec![value.clone(), BODY.into(), hex.to_uppercase(), hex];
    forms.push(url::form_urlencoded::byte_serialize(value.as_bytes()).collect());
    for before in ["", "a", "ab", "a much longer start that moves the line breaks"] {
        let encoded = STANDARD.encode(format!("{before}{value}\n"));
        let lines: Vec<_> = encoded.as_bytes().chunks(76).map(String::from_utf8_lossy).collect();
        forms.extend([
            lines.join("\r\n"),
            URL_SAFE_NO_PAD.encode(format!("{before}{value}")),
            encoded.clone(),
        ]);
    }
    for form in forms {
        assert_eq!(secrets.scan(form.as_bytes()), Some(Leak::Known), "{form}");
        let redacted = secrets.redact_known(&form);
        assert!(redacted.len() <= form.len() - BODY.len() + REDACTED.len(), "{redacted}");
    }
    assert_eq!(secrets.redact(&format!("é{value}é")), "é[REDACTED]é");
}

#[test]
fn each_line_of_a_key_is_secret_but_not_its_header() {
    let line = "ZHVtbXkga2V5IG1hdGVyaWFsLCBsaW5lIHR3bw";
    let secrets = knowing(&format!(
        "-----BEGIN DUMMY-----\r\nAAAABBBBCCCCDDDDEEEE\r\n{line}\r\n-----END DUMMY-----"
    ));
    assert_eq!(
        secrets.redact(&format!("-----BEGIN DUMMY----- {line}")),
        "-----BEGIN DUMMY----- [REDACTED]"
    );
}

#[test]
fn shapes_are_removed_on_the_way_out_but_not_for_the_model() {
    let filler = "a1B2".repeat(9);
    let secrets = Secrets::new();
    let key = ["-----BEGIN RSA", "PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY-----"].join(" ");
    let prefixed =
        ["ghp_", "github_pat_", "sk-ant-", "sk-proj-", "sk-", "xoxb-", "sk_live_", "npm_"];
    let mut tokens = prefixed.map(|prefix| format!("{prefix}{filler}")).to_vec();
    tokens.extend([format!("AKIA{}", "A1".repeat(8)), format!("AIza{}", &filler[..35]), key]);
    for token in tokens {
        let text = format!("key = \"{token}\";");
        assert!(matches!(secrets.scan(text.as_bytes()), Some(Leak::Shape(_))), "{token}");
        assert_eq!(secrets.redact(&text), "key = \"[REDACTED]\";");
        assert_eq!(secrets.redact_known(&text), text);
    }
    assert_eq!(
        secrets.scan(format!("ghs_{filler}").as_bytes()),
        Some(Leak::Shape("a GitHub token"))
    );
    assert_eq!(secrets.scan(b"task-management-for-a-very-long-name \xff ghp_short"), None);
}

#[test]
fn clones_learn_later_values_and_overlapping_values_leave_nothing() {
    let secrets = knowing("first-dummy-value");
    let clone = secrets.clone();
    assert_eq!(clone.redact("dummy-value-two"), "dummy-value-two");
    secrets.add("dummy-value-two");
    assert_eq!(clone.redact("first-dummy-value-two!"), "[REDACTED]!");
    assert_eq!(format!("{clone:?}"), "Secrets");
}

#[test]
fn a_placeholder_is_not_a_secret() {
    assert_eq!(knowing("none").redact("none 6e6f6e65"), "none 6e6f6e65");
}

#[test]
fn a_value_that_is_wrapped_in_a_diff_or_a_quote_is_found() {
    let secrets = knowing("dummy0value0that0is0wrapped0over0two0lines");
    for mark in ["+", "-", "> "] {
        let text = format!("{mark}dummy0valu\n{mark}e0that0is0wrapped0over0t\n{mark}wo0lines\n");
        assert_eq!(secrets.redact(&text), format!("{mark}[REDACTED]\n"));
    }
}
