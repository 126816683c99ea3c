use std::process::Command;

use hubhand_git::{Error, PushMode, Refusal, Store, is_valid_branch_name};

use crate::fixture::{Repository, capture};

const ODD_NAMES: [&str; 7] =
    ["fix/#12+a,b@c", "_wip", "$(touch${IFS}x);`y`", "src", "--upload-pack=x", "é/🙂", "@"];

#[test]
fn branch_names_are_judged_as_git_judges_them() {
    let refused = [
        "", "a..b", "a b", "a:b", "/a", "a/", "a//b", ".a", "a/.b", "a.lock", "a.", "a@{1}",
        "a\\b", "a*", "a\tb",
    ];
    for name in ODD_NAMES.iter().chain(&refused) {
        let by_git = Command::new("git")
            .args(["check-ref-format", &format!("refs/heads/{name}")])
            .status()
            .unwrap();
        assert_eq!(is_valid_branch_name(name), by_git.success(), "{name:?}");
    }
}

#[tokio::test]
async fn every_name_that_git_accepts_can_be_pushed_and_fetched() {
    let server = Repository::with(&[("src/a", "1")]);
    let store = Store::new().unwrap();
    let tip = store.fetch_branch(&server.remote(), "trunk").await.unwrap().unwrap();
    for name in ODD_NAMES {
        assert_eq!(store.fetch_branch(&server.remote(), name).await.unwrap(), None, "{name}");
        store.push(&server.remote(), &tip, name, PushMode::FastForward).await.unwrap();
        assert_eq!(
            store.fetch_branch(&server.remote(), name).await.unwrap(),
            Some(tip.clone()),
            "{name}"
        );
    }
    assert!(matches!(
        store.fetch_branch(&server.remote(), "a:refs/x").await,
        Err(Error::InvalidBranch(_))
    ));
}

#[tokio::test]
async fn a_shallow_checkout_is_deepened_to_the_merge_base_and_a_whole_one_stays_whole() {
    let server = Repository::with(&[("a", "1")]);
    let fork_point = server.commit(&[("a", "2")]);
    server.git(&["switch", "-qc", "topic"]);
    let topic = server.commit(&[("b", "1")]);
    server.git(&["switch", "-q", "trunk"]);
    let mut trunk = fork_point.to_string();
    for _ in 0..200 {
        trunk = server.git(&["commit-tree", "-p", &trunk, "-m", "Later", "HEAD^{tree}"]);
    }
    server.git(&["update-ref", "refs/heads/trunk", &trunk]);

    for (options, shallow) in [(&["--depth=1"][..], "true"), (&["--single-branch"], "false")] {
        let clone = server.clone_with(options);
        let worktree = clone.taken_over(&server).await;
        let head = worktree.store().fetch_branch(&server.remote(), "topic").await.unwrap().unwrap();
        assert_eq!(head, topic);
        let base = worktree
            .store()
            .merge_base(&server.remote(), &trunk.parse().unwrap(), &head)
            .await
            .unwrap();
        assert_eq!(base, Some(fork_point.clone()));
        drop(worktree);
        assert_eq!(clone.git(&["rev-parse", "--is-shallow-repository"]), shallow);
    }
}

#[tokio::test]
async fn no_fetch_takes_away_history_that_the_store_has() {
    // The first store stays shallow, and the second comes to hold everything.
    for length in [700, 3] {
        let server = Repository::with(&[("a", "1")]);
        server.lengthen(length);
        let (remote, store) = (server.remote(), Store::new().unwrap());
        let (tip, near) = (server.tip("trunk"), server.tip("trunk~1"));
        let far = server.tip(&format!("trunk~{}", length.min(100)));
        assert_eq!(store.merge_base(&remote, &tip, &far).await.unwrap(), Some(far.clone()));

        server.git(&["branch", "near", near.as_str()]);
        server.git(&["update-ref", "refs/pull/1/head", tip.as_str()]);
        store.fetch_branch(&remote, "near").await.unwrap();
        store.fetch_pull(&remote, 1).await.unwrap();
        assert!(store.is_ancestor(&far, &tip).await.unwrap(), "after fetching a name");

        server.lengthen(5);
        store.merge_base(&remote, &server.tip("trunk"), &near).await.unwrap();
        assert!(store.is_ancestor(&far, &tip).await.unwrap(), "after looking for a nearer base");
    }
}

#[tokio::test]
async fn a_push_never_overwrites_a_commit_made_meanwhile() {
    let server = Repository::with(&[("a", "1")]);
    let start = server.tip("HEAD");
    let clone = server.clone_with(&["--depth=1"]);
    server.git(&["switch", "-qc", "topic"]);
    let theirs = server.commit(&[("b", "1")]);
    server.git(&["switch", "-q", "trunk"]);

    let worktree = clone.taken_over(&server).await;
    clone.write(&[("a", "2")]);
    let ours = capture(&worktree, &start).await;
    let refused =
        worktree.store().push(&server.remote(), &ours, "topic", PushMode::FastForward).await;
    assert!(
        matches!(refused, Err(Error::Refused { reason: Refusal::BranchMoved, .. })),
        "{refused:?}"
    );
    assert_eq!(server.tip("topic"), theirs);
}
