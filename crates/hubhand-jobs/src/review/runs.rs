//! A set of files that is small enough for a marker, whatever their number and names.

use hubhand_text::clip;
use serde::{Deserialize, Serialize};

/// A marker that outgrew its comment could not be saved, and with it what the thread has cost.
const KEPT_BYTES: usize = 3000;
const END_BYTES: usize = 200;

/// The first and last path of each run of files. It may hold more than it was given, which only causes more reading.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Runs(Vec<(String, String)>);

impl Runs {
    /// Takes every file with whether it belongs.
    pub(super) fn of(mut files: Vec<(&String, bool)>) -> Self {
        files.sort();
        let runs = files.chunk_by(|one, other| one.1 == other.1).filter(|run| run[0].1);
        let runs: Vec<_> =
            runs.map(|run| (run[0].0.clone(), run[run.len() - 1].0.clone())).collect();
        let fits = serde_json::to_vec(&runs).is_ok_and(|json| json.len() <= KEPT_BYTES);
        match runs.first().zip(runs.last()).filter(|_| !fits) {
            Some(((first, _), (_, last))) => Self(vec![(
                clip(first, END_BYTES).to_owned(),
                format!("{}{}", clip(last, END_BYTES), char::MAX),
            )]),
            None => Self(runs),
        }
    }

    pub(super) fn holds(&self, path: &str) -> bool {
        self.0.iter().any(|(first, last)| (first.as_str()..=last.as_str()).contains(&path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_names_stay_in_a_small_set() {
        let paths: Vec<String> =
            (0..30).map(|file| format!("{file:02}/{}", "folder/".repeat(500))).collect();
        let files = || paths.iter().zip([true, false].into_iter().cycle());
        let runs = Runs::of(files().collect());
        assert!(serde_json::to_vec(&runs).expect("JSON").len() <= KEPT_BYTES);
        assert!(files().all(|(path, belongs)| !belongs || runs.holds(path)));
    }
}
