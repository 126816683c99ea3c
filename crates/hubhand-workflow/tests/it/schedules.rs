//! Phrases as cron.

use crate::*;

fn cron(phrase: &str) -> Vec<String> {
    lock(&format!("on: {phrase}"))["on"]["schedule"][0]["cron"]
        .as_str()
        .unwrap()
        .split(' ')
        .map(str::to_owned)
        .collect()
}

#[test]
fn each_phrase_fixes_its_own_fields() {
    for (phrase, hours, days) in [
        ("daily", 0..24, "* * *"),
        ("daily around 9am on weekdays", 8..10, "* * 1-5"),
        ("daily between 22:00 and 23:00", 22..23, "* * *"),
        ("daily around 3 PM UTC", 14..16, "* * *"),
        ("daily around 2am utc+9 on weekdays", 16..18, "* * 0-4"),
        ("weekly on Monday around noon utc-5", 16..18, "* * 1"),
        ("weekly on saturday around 6:00 utc+9", 20..22, "* * 5"),
        ("every 3 days", 0..24, "*/3 * *"),
        ("bi-weekly", 0..24, "*/14 * *"),
    ] {
        let cron = cron(phrase);
        assert!(
            (5..55).contains(&cron[0].parse().unwrap())
                && hours.contains(&cron[1].parse().unwrap()),
            "{phrase}: {cron:?}"
        );
        assert_eq!(cron[2..].join(" "), days, "{phrase}");
    }
    assert_eq!(cron("every 6h")[1..].join(" "), "*/6 * * *");
    assert!(cron("every 10 minutes")[0].ends_with("/10"));
}

#[test]
fn a_phrase_adds_a_manual_trigger_and_a_list_does_not() {
    assert!(lock("on: daily")["on"]["workflow_dispatch"].is_object());
    assert!(
        lock("on:\n  schedule: [{ cron: '0 9 * * 1' }]")["on"].get("workflow_dispatch").is_none()
    );
}

#[test]
fn what_cron_cannot_say_is_refused() {
    for (phrase, expected) in [
        ("every 5h", "1, 2, 3, 4, 6, 8 or 12"),
        ("weekly on mondy", "`monday`"),
        ("daily around 25:00", "for a time"),
        ("'61 * * * *'", "0 to 59"),
    ] {
        assert_refused(&load(&format!("on:\n  schedule: {phrase}")), expected);
    }
}
