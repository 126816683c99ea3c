use hubhand_git::{Change, Error, Store};

use crate::fixture::{Repository, agent, capture};

const LINES: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

/// A change made in one store and unpacked, through JSON, in an empty one.
async fn carried(server: &Repository, files: &[(&str, &str)]) -> (Store, Change) {
    let (clone, start) = (server.clone_with(&["--depth=1"]), server.tip("HEAD"));
    let worktree = clone.taken_over(server).await;
    clone.write(files);
    let change =
        worktree.store().change(&start, &capture(&worktree, &start).await, None).await.unwrap();
    let change: Change = serde_json::from_str(&serde_json::to_string(&change).unwrap()).unwrap();
    let store = Store::new().unwrap();
    store.import(&server.remote(), &change).await.unwrap();
    (store, change)
}

async fn paths(store: &Store, change: &Change) -> Vec<String> {
    store
        .files(&change.base, &change.head)
        .await
        .unwrap()
        .into_iter()
        .map(|file| file.path)
        .collect()
}

#[tokio::test]
async fn a_change_travels_whole_and_paths_can_be_dropped_from_it() {
    let server = Repository::with(&[("a", "1"), (".gitattributes", "*.bin filter=lfs\n")]);
    let (store, change) = carried(&server, &[("a", "2"), ("big.bin", "1"), ("x.lock", "1")]).await;
    let commits = store.commits(&change).await.unwrap();
    assert_eq!(
        (commits.len(), commits[0].message.as_str(), &commits[0].author),
        (1, "Fix it", &agent())
    );
    assert_eq!(
        store.lfs_paths(&change.head, &store.files_of(&commits[0]).await.unwrap()).await.unwrap(),
        ["big.bin"]
    );

    let trimmed = store.without(&change, &|path| path.contains('.')).await.unwrap();
    assert_eq!(paths(&store, &trimmed).await, ["a"]);
    assert!(store.without(&change, &|_| true).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_damaged_bundle_is_refused() {
    let server = Repository::with(&[("a", "1")]);
    let (_, mut change) = carried(&server, &[("a", "2")]).await;
    change.bundle.truncate(change.bundle.len() / 8 * 4);
    assert!(matches!(
        Store::new().unwrap().import(&server.remote(), &change).await,
        Err(Error::DamagedChange(_))
    ));
}

#[tokio::test]
async fn replaying_is_repeatable_and_stops_at_a_conflict() {
    let server = Repository::with(&[("a", LINES)]);
    let (store, change) = carried(&server, &[("a", &LINES.replace('1', "one"))]).await;
    let moved = server.commit(&[("a", &LINES.replace('3', "three"))]);
    store.fetch_commit(&server.remote(), &moved).await.unwrap();

    let replayed = store.replay(&change, &moved).await.unwrap().unwrap();
    let both = LINES.replace('1', "one").replace('3', "three");
    assert_eq!(store.read_files(&replayed.head, &["a"]).await.unwrap(), [Some(both.into_bytes())]);
    assert_eq!(store.replay(&change, &moved).await.unwrap().unwrap().head, replayed.head);
    assert!(store.replay(&change, &replayed.head).await.unwrap().unwrap().is_empty());

    let clashing = server.commit(&[("a", &LINES.replace('1', "uno"))]);
    store.fetch_commit(&server.remote(), &clashing).await.unwrap();
    assert_eq!(store.replay(&change, &clashing).await.unwrap(), None);
}

#[tokio::test]
async fn a_merge_counts_only_what_its_author_did() {
    let server = Repository::with(&[("a", "1\n"), ("guarded", "1\n")]);
    server.git(&["switch", "-qc", "topic"]);
    let topic = server.commit(&[("a", "ours\n")]);
    server.git(&["switch", "-q", "trunk"]);
    let trunk = server.commit(&[("a", "theirs\n"), ("guarded", "2\n"), ("other", "1\n")]);
    let store = Store::new().unwrap();
    store.merge_base(&server.remote(), &topic, &trunk).await.unwrap();
    let merge = store.merge(&topic, &trunk).await.unwrap();
    assert_eq!(merge.conflicts, ["a"]);

    // Taking our side of `guarded` undoes the other branch's edit, which is a change like any other.
    let mut ours = store.files(&merge.tree, &topic).await.unwrap();
    ours.retain(|file| file.path != "other");
    let tree = store.tree_with(&merge.tree, &ours).await.unwrap();
    let head = store.new_commit(&tree, &[&topic, &trunk], "Merge", &agent()).await.unwrap();
    let commits =
        store.commits(&store.change(&topic, &head, Some(&trunk)).await.unwrap()).await.unwrap();
    assert_eq!(commits.len(), 1);
    let files = store.files_of(&commits[0]).await.unwrap();
    assert_eq!(files.iter().map(|file| file.path.as_str()).collect::<Vec<_>>(), ["a", "guarded"]);
}
