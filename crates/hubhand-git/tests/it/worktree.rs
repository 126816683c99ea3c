use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use hubhand_git::{EntryState, Mode, Worktree};

use crate::fixture::{Repository, capture};

async fn states(worktree: &Worktree) -> Vec<(String, EntryState)> {
    worktree.status().await.unwrap().into_iter().map(|entry| (entry.path, entry.state)).collect()
}

#[tokio::test]
async fn changes_are_measured_from_the_start_whatever_git_commands_ran() {
    let server =
        Repository::with(&[("a", "1"), ("gone", "1"), ("folder/b", "1"), (".gitignore", "out/\n")]);
    let (clone, start) = (server.clone_with(&["--depth=1"]), server.tip("HEAD"));
    let worktree = clone.taken_over(&server).await;
    worktree.lend_git("hubhand/issue-1", &[("trunk", &start)]).unwrap();
    assert_eq!(clone.git(&["status", "--porcelain", "-b"]), "## hubhand/issue-1");

    clone.git(&["switch", "-qc", "mine"]);
    fs::remove_file(clone.root.join("gone")).unwrap();
    fs::remove_dir_all(clone.root.join("folder")).unwrap();
    symlink("a", clone.root.join("folder")).unwrap();
    clone.write(&[("run", "x")]);
    fs::set_permissions(clone.root.join("run"), fs::Permissions::from_mode(0o755)).unwrap();
    clone.commit(&[("a", "2"), ("tab\t\"é\"", "1"), ("out/junk", "1")]);
    assert_eq!(clone.git(&["diff", "--name-only", "origin/trunk", "--", "a"]), "a");

    let files = worktree.store().files(&start, &capture(&worktree, &start).await).await.unwrap();
    let modes: Vec<_> = files
        .iter()
        .map(|file| (file.path.as_str(), file.after.as_ref().map(|(mode, _)| *mode)))
        .collect();
    assert_eq!(
        modes,
        [
            ("a", Some(Mode::File)),
            ("folder", Some(Mode::Symlink)),
            ("folder/b", None),
            ("gone", None),
            ("run", Some(Mode::Executable)),
            ("tab\t\"é\"", Some(Mode::File)),
        ]
    );
}

#[tokio::test]
async fn the_real_git_folder_is_out_of_reach_and_nothing_planted_runs_or_stays() {
    let server = Repository::with(&[("a", "1")]);
    let (clone, start) = (server.clone_with(&[]), server.tip("HEAD"));
    clone.git(&["config", "http.extraheader", "AUTHORIZATION: basic dummy"]);
    clone.write(&[("credentials.json", "dummy")]);
    let config = clone.read(".git/config");

    let mut worktree = clone.taken_over(&server).await;
    worktree.set_aside("credentials.json").unwrap();
    worktree.lend_git("trunk", &[]).unwrap();
    assert!(!clone.read(".git/config").contains("dummy"));
    assert!(!clone.root.join("credentials.json").exists());

    let trap = format!("touch {}/sprung; cat", clone.root.display());
    clone.git(&["config", "filter.trap.clean", &trap]);
    clone.git(&["config", "core.fsmonitor", &trap]);
    clone.write(&[(".gitattributes", "* filter=trap\n"), ("a", "2")]);
    let head = capture(&worktree, &start).await;
    assert_eq!(
        worktree.store().read_files(&head, &["a", "nothing"]).await.unwrap(),
        [Some(b"2".to_vec()), None]
    );

    drop(worktree);
    assert!(!clone.root.join("sprung").exists());
    assert_eq!(clone.read(".git/config"), config);
    assert_eq!(clone.read("credentials.json"), "dummy");
}

#[tokio::test]
async fn moving_to_another_commit_keeps_what_earlier_steps_made() {
    let server = Repository::with(&[("a", "1"), ("generated", "1"), ("old", "1")]);
    for options in [&["--depth=1"][..], &["--filter=blob:none"]] {
        let clone = server.clone_with(options);
        clone.write(&[("generated", "by a step"), ("untracked", "1")]);
        server.git(&["switch", "-qC", "topic"]);
        fs::remove_file(server.root.join("old")).unwrap();
        server.commit(&[("a", "2")]);
        server.git(&["switch", "-q", "trunk"]);

        let mut worktree = clone.taken_over(&server).await;
        let topic =
            worktree.store().fetch_branch(&server.remote(), "topic").await.unwrap().unwrap();
        worktree.start_from(&topic).await.unwrap();
        assert_eq!((clone.read("a"), clone.read("generated")), ("2".into(), "by a step".into()));
        assert_eq!(
            states(&worktree).await,
            [("generated".into(), EntryState::Modified), ("untracked".into(), EntryState::New)]
        );

        worktree.swap_files(&topic, &server.tip("trunk")).await.unwrap();
        assert_eq!(
            (clone.read("a"), clone.read("old"), clone.read("generated")),
            ("1".into(), "1".into(), "by a step".into())
        );
    }
}

#[tokio::test]
async fn submodules_stay_as_they_were_and_git_still_works_for_commands() {
    let (library, server) = (Repository::with(&[("l", "1")]), Repository::with(&[("a", "1")]));
    server.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "add",
        library.remote().url(),
        "library",
    ]);
    let start = server.commit(&[]);
    let clone = server.clone_with(&[]);
    clone.git(&["-c", "protocol.file.allow=always", "submodule", "update", "--init"]);
    let worktree = clone.taken_over(&server).await;
    worktree.lend_git("trunk", &[]).unwrap();

    clone.write(&[("a", "2"), ("library/l", "2")]);
    assert_eq!(clone.git(&["status", "--porcelain"]), "M a");
    clone.git(&["commit", "-qam", "Mine"]);
    assert_eq!(states(&worktree).await, [("a".into(), EntryState::Modified)]);
    assert_eq!(
        worktree.store().files(&start, &capture(&worktree, &start).await).await.unwrap().len(),
        1
    );
}

#[tokio::test]
async fn a_repository_without_a_commit_can_be_watched() {
    let repository = Repository::with(&[]);
    repository.git(&["update-ref", "-d", "HEAD"]);
    repository.write(&[("a", "1")]);
    let checkout = repository.checkout().await;
    assert_eq!(checkout.head, None);
    assert_eq!(states(&Worktree::watch(&checkout).unwrap()).await, [("a".into(), EntryState::New)]);
}

#[tokio::test]
async fn staged_edits_in_a_watched_checkout_count_as_edits_and_stay_staged() {
    let clone = Repository::with(&[("a", "1"), ("gone", "1")]).clone_with(&[]);
    clone.write(&[("a", "2"), ("new", "3")]);
    clone.git(&["add", "a", "new"]);
    clone.git(&["rm", "-q", "gone"]);
    let checkout = hubhand_git::Checkout::find(&clone.root).await.unwrap().unwrap();
    let expected =
        [("a", EntryState::Modified), ("gone", EntryState::Deleted), ("new", EntryState::New)];
    assert_eq!(
        states(&Worktree::watch(&checkout).unwrap()).await,
        expected.map(|(path, state)| (path.to_owned(), state))
    );
    assert_eq!(clone.git(&["status", "--porcelain"]), "M  a\nD  gone\nA  new");
}
