//! Tells the tests in a change from the code that they test.

use std::sync::LazyLock;

use hubhand_git::{FileChange, Oid, Store};
use regex::bytes::Regex;

use crate::error::Result;

/// The folders and file names by which the common test runners find tests and their data.
static TEST_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let folders = r"(?i:tests?|specs?|e2e|testdata|fixtures|snapshots|__tests__|__snapshots__|__mocks__|[^/]+\.tests)/";
    let files = r"(test_[^/]*|conftest\.py|tests?\.\w+|[^/]+[._-](test|tests|spec)\.\w+|[^/]+(Test|Tests|Spec|IT)\.\w+)$";
    Regex::new(&format!("(^|/)({folders}|{files})")).expect("the pattern is valid")
});

/// Rust keeps unit tests in a module at the end of the file that they test.
static RUST_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^#\[cfg\(test\)\]\s*mod \w+ \{").expect("the pattern is valid")
});

/// The files of `start`, with only those changes from `changed` that are to tests. `None` if there are none.
pub(crate) async fn only_tests(store: &Store, start: &Oid, changed: &Oid) -> Result<Option<Oid>> {
    let (mut tests, code): (Vec<_>, Vec<_>) = store
        .files(start, changed)
        .await?
        .into_iter()
        .partition(|file| TEST_PATH.is_match(file.path.as_bytes()));
    for file in code.iter().filter(|file| file.path.ends_with(".rs")) {
        let Some(((_, before), (mode, after))) = file.before.clone().zip(file.after.clone()) else {
            continue;
        };
        let blobs = store.blobs(&[before, after]).await?;
        let ((old_code, old_tests), (_, new_tests)) = (split(&blobs[0]), split(&blobs[1]));
        if old_tests != new_tests {
            let blob = store.write_blob([old_code, new_tests].concat()).await?;
            tests.push(FileChange::setting(&file.path, mode, blob));
        }
    }
    // Removing tests is no new test.
    if tests.iter().all(|file| file.after.is_none()) {
        return Ok(None);
    }
    Ok(Some(store.tree_with(start, &tests).await?))
}

fn split(source: &[u8]) -> (&[u8], &[u8]) {
    source.split_at(RUST_TESTS.find(source).map_or(source.len(), |module| module.start()))
}
