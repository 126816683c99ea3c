//! Turns phrases such as `daily around 9am` into cron. What a phrase leaves open comes from the workflow's id,
//! so that workflows spread over the day and each keeps its time.

const DAY: i64 = 24 * 60;
const DAYS: [&str; 7] =
    ["sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"];
const EXAMPLES: &str = "write five cron fields, or a phrase such as `daily`, `daily around 9am on weekdays`, `weekly on monday` or `every 6h`";

/// Whether `text` is meant as a schedule rather than an event's name.
pub(crate) fn is_phrase(text: &str) -> bool {
    let first = text.split_whitespace().next().unwrap_or_default().to_lowercase();
    ["daily", "weekly", "hourly", "monthly", "every", "bi-weekly", "tri-weekly"]
        .contains(&first.as_str())
        || is_cron(text)
}

pub(crate) fn is_cron(text: &str) -> bool {
    text.trim_start().starts_with(|c: char| c == '*' || c.is_ascii_digit())
}

/// The error completes a sentence that starts with the phrase.
pub(crate) fn cron(phrase: &str, workflow_id: &str) -> Result<String, String> {
    if is_cron(phrase) {
        return checked_cron(phrase);
    }
    let seed =
        i64::from(workflow_id.bytes().fold(0x811c_9dc5_u32, |hash, byte| {
            (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
        }));
    let lower = phrase.to_lowercase();
    let mut words: Vec<&str> = lower.split_whitespace().collect();
    let weekdays = words
        .windows(2)
        .position(|pair| pair == ["on", "weekdays"])
        .map(|at| words.drain(at..at + 2).count())
        .is_some();
    let any_day = if weekdays { "1-5" } else { "*" };
    let minute = 5 + seed % 50;
    let on = |time: i64, month_days: &str, week_days: &str| {
        format!("{} {} {month_days} {week_days}", time.rem_euclid(60), time.rem_euclid(DAY) / 60)
    };
    let weekly = |day: i64, time: i64| {
        on(time, "* *", &(day + time.div_euclid(DAY)).rem_euclid(7).to_string())
    };
    let anytime = time_of_day(&[], seed)?;

    let (count, unit) = match words[..] {
        ["daily", ref when @ ..] | ["every", "day", ref when @ ..] => {
            let time = time_of_day(when, seed)?;
            // In UTC, a weekday elsewhere may start on Sunday or end on Saturday.
            let shifted = format!("{}-{}", 1 + time.div_euclid(DAY), 5 + time.div_euclid(DAY));
            return Ok(on(time, "* *", if weekdays { &shifted } else { "*" }));
        }
        ["weekly", "on", day, ref when @ ..] if !weekdays => {
            let number = DAYS.iter().position(|name| *name == day).ok_or_else(|| {
                format!("names no day; {}", crate::diagnostic::suggest(day, &DAYS))
            })?;
            return Ok(weekly(number as i64, time_of_day(when, seed)?));
        }
        ["weekly", ref when @ ..] if !weekdays => {
            return Ok(weekly(seed % 7, time_of_day(when, seed)?));
        }
        ["hourly"] => (1, "h"),
        ["monthly"] => (1, "mo"),
        ["bi-weekly"] => (2, "w"),
        ["tri-weekly"] => (3, "w"),
        ["every", count, unit] => (count.parse().unwrap_or(0), unit),
        ["every", span] => {
            let (count, unit) =
                span.split_at(span.find(|c: char| !c.is_ascii_digit()).unwrap_or(span.len()));
            (if count.is_empty() { 1 } else { count.parse().unwrap_or(0) }, unit)
        }
        _ => return Err(format!("is not a schedule; {EXAMPLES}")),
    };
    match (unit.trim_end_matches('s'), count) {
        ("m" | "min" | "minute", 5 | 10 | 15 | 20 | 30) => {
            Ok(format!("{}/{count} * * * {any_day}", seed % count))
        }
        ("m" | "min" | "minute", _) => {
            Err("must repeat every 5, 10, 15, 20 or 30 minutes".to_owned())
        }
        ("h" | "hour", 1 | 2 | 3 | 4 | 6 | 8 | 12) => {
            Ok(format!("{minute} */{count} * * {any_day}"))
        }
        ("h" | "hour", 24) | ("d" | "day", 1) => Ok(on(anytime, "* *", any_day)),
        ("h" | "hour", _) => Err("must repeat every 1, 2, 3, 4, 6, 8 or 12 hours".to_owned()),
        _ if weekdays => {
            Err("cannot be kept to weekdays; only daily and shorter schedules can".to_owned())
        }
        ("d" | "day", 2..=31) => Ok(on(anytime, &format!("*/{count} *"), "*")),
        ("w" | "week", 1) => Ok(weekly(seed % 7, anytime)),
        ("w" | "week", 2..=4) => Ok(on(anytime, &format!("*/{} *", 7 * count), "*")),
        ("mo" | "month", 1..=12) => Ok(on(anytime, &format!("{} */{count}", 1 + seed % 28), "*")),
        _ => Err(format!("is not a schedule; {EXAMPLES}")),
    }
}

/// Minutes after the UTC midnight that starts the named day. It may fall on the day before or after.
fn time_of_day(words: &[&str], seed: i64) -> Result<i64, String> {
    let (start, end) = match words {
        [] => (0, DAY - 1),
        ["at", time @ ..] => return clock(time).map(|(local, offset)| local - offset),
        ["around", time @ ..] => {
            let (local, offset) = clock(time)?;
            ((local - 60).max(0) - offset, (local + 60).min(DAY - 1) - offset)
        }
        ["between", times @ ..] => {
            let and = times
                .iter()
                .position(|word| *word == "and")
                .ok_or("needs `between TIME and TIME`")?;
            let ((from, own_offset), (to, offset)) =
                (clock(&times[..and])?, clock(&times[and + 1..])?);
            // A zone after the second time is meant for both.
            let start = from
                - if times[..and].iter().any(|word| word.starts_with("utc")) {
                    own_offset
                } else {
                    offset
                };
            (start, start + (to - offset - start).rem_euclid(DAY))
        }
        _ => return Err(format!("is not a schedule; {EXAMPLES}")),
    };
    // GitHub delays runs at the top of the hour.
    let calm: Vec<i64> =
        (start..=end).filter(|time| (5..55).contains(&time.rem_euclid(60))).collect();
    Ok(calm.get(seed as usize % calm.len().max(1)).copied().unwrap_or(start))
}

/// A time such as `9:30 pm utc+2`, as local minutes and the zone's offset.
fn clock(words: &[&str]) -> Result<(i64, i64), String> {
    let minutes = |text: &str, most_hours: u8| {
        let (hours, minutes) = text.split_once(':').unwrap_or((text, "0"));
        let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok()?);
        (hours <= most_hours && minutes < 60).then(|| i64::from(hours) * 60 + i64::from(minutes))
    };
    let text = words.concat();
    let (time, zone) = text.split_once("utc").unwrap_or((&text, ""));
    let offset = match zone.split_at_checked(1) {
        Some(("+", hours)) => minutes(hours, 14),
        Some(("-", hours)) => minutes(hours, 12).map(|offset| -offset),
        _ => zone.is_empty().then_some(0),
    };
    let local = match (time, time.strip_suffix("am"), time.strip_suffix("pm")) {
        ("noon", ..) => Some(DAY / 2),
        ("midnight", ..) => Some(0),
        (_, Some(time), _) => minutes(time, 12).map(|time| time % (DAY / 2)),
        (.., Some(time)) => minutes(time, 12).map(|time| time % (DAY / 2) + DAY / 2),
        _ => minutes(time, 23),
    };
    local.zip(offset).ok_or_else(|| {
        format!(
            "has `{}` for a time; write one such as `14:30`, `9am` or `noon utc+2`",
            words.join(" ")
        )
    })
}

fn checked_cron(text: &str) -> Result<String, String> {
    const FIELDS: [(&str, u32, u32); 5] =
        [("minute", 0, 59), ("hour", 0, 23), ("day", 1, 31), ("month", 1, 12), ("weekday", 0, 6)];
    const NAMES: &str =
        "jan feb mar apr may jun jul aug sep oct nov dec sun mon tue wed thu fri sat";
    let fields: Vec<&str> = text.split_whitespace().collect();
    if fields.len() != FIELDS.len() {
        return Err(format!(
            "has {} fields, and cron has five: minute, hour, day, month and weekday",
            fields.len()
        ));
    }
    for (field, (name, least, most)) in fields.iter().zip(FIELDS) {
        let is_name = |value: &str| {
            most <= 12 && NAMES.split(' ').any(|name| name.eq_ignore_ascii_case(value))
        };
        let is_value = |value: &str| {
            is_name(value) || value.parse().is_ok_and(|value: u32| (least..=most).contains(&value))
        };
        let is_part = |part: &str| {
            let (span, step) = part.split_once('/').unwrap_or((part, "1"));
            step.parse::<u32>().is_ok_and(|step| step > 0)
                && (span == "*" || span.splitn(2, '-').all(is_value))
        };
        if !field.split(',').all(is_part) {
            return Err(format!("has `{field}` for the {name}, which runs from {least} to {most}"));
        }
    }
    Ok(fields.join(" "))
}
