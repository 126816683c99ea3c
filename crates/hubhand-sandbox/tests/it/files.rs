//! What commands can write, and the rules about paths.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown};

use hubhand_sandbox::{Level, Unenforced};

use crate::machine::{Machine, SECRET, at, confining};

#[tokio::test]
async fn nothing_that_a_later_step_runs_can_be_changed() {
    for mut machine in confining() {
        let targets = [
            machine.write("home/work/_temp/_runner_file_commands/set_env", "before"),
            machine.write("home/.bashrc", "before"),
            machine.write("home/.gitconfig", "before"),
            machine.write("home/.cargo/config.toml", "before"),
            machine.write("home/.rustup/toolchains/stable/bin/rustc", "before"),
            machine.install("home/.cargo/bin/cargo", "echo cargo ran"),
            machine.install("tools/node/bin/node", "cat ${0%/*}/../lib/library"),
        ];
        machine.write("tools/node/lib/library", "node ran\n");
        machine.set_path("GITHUB_ENV", "home/work/_temp/_runner_file_commands/set_env");
        let shell = machine.start().await;
        assert_eq!(
            shell.succeeds("cargo; node; cat ~/.rustup/toolchains/stable/bin/rustc").await,
            "cargo ran\nnode ran\nbefore"
        );

        for target in targets {
            let (before, name) = (fs::read(&target).unwrap(), target.display());
            shell.say(&format!("echo planted >> {name}; truncate -s 0 {name}; touch {name}.new; mv {name} .; rm -f {name}")).await;
            assert_eq!(fs::read(&target).ok(), Some(before), "{name} was changed");
            assert!(!fs::exists(format!("{name}.new")).unwrap());
        }
    }
}

#[tokio::test]
async fn the_checkout_and_download_caches_are_writable() {
    for mut machine in confining() {
        for cache in ["home/.cargo", "home/.npm/_cacache", "home/.m2/repository", "home/go/pkg/mod"]
        {
            fs::create_dir_all(machine.path(cache)).unwrap();
        }
        machine.set_path("UV_CACHE_DIR", "home/work/_temp/uv");
        let shell = machine.start().await;
        shell.succeeds("mkdir -p a/b ~/.config/tool && touch a/b/file && mv a/b/file . && ln file a/link && mv a $TMPDIR").await;
        shell.succeeds("touch $CARGO_HOME/registry/new ~/.npm/_cacache/new ~/.m2/repository/new $GOMODCACHE/new $UV_CACHE_DIR/new").await;
        for cache in
            [".cargo/registry", ".npm/_cacache", ".m2/repository", "go/pkg/mod", "work/_temp/uv"]
        {
            assert!(machine.path("home").join(cache).join("new").exists(), "{cache}");
        }
    }
}

#[tokio::test]
async fn more_paths_can_be_granted_and_parts_of_them_hidden() {
    for mut machine in confining() {
        let (data, key) = (
            machine.write("home/data/open", "data\n"),
            machine.write("home/data/deep/key", SECRET),
        );
        let results = machine.write("results/file", "");
        machine.rules.readable.push("~/data".into());
        machine.rules.writable.push(machine.path("results"));
        machine.rules.hidden.push(key.clone());
        let shell = machine.start().await;

        shell.succeeds(&format!("cat {} > {}", data.display(), results.display())).await;
        assert_eq!(fs::read_to_string(results).unwrap(), "data\n");
        shell.fails(&format!("echo more >> {}", data.display())).await;
        assert!(!shell.say(&format!("cat {}", key.display())).await.contains(SECRET));
        assert_eq!(shell.0.unenforced(), []);
    }
}

fn with_rules_inside_the_root(machine: &mut Machine) {
    machine.write("home/work/repo/.git/config", "before");
    machine.write("home/work/repo/.git/hooks/sample", "");
    machine.write("home/work/repo/deploy/key.json", SECRET);
    machine.write("home/work/repo/vault/key", SECRET);
    machine.rules.read_only = vec![".git/config".into(), ".git/hooks".into()];
    machine.rules.hidden = vec!["deploy/key.json".into(), "vault".into(), "not-there".into()];
}

#[tokio::test]
async fn the_isolated_level_hides_and_protects_paths_inside_the_root() {
    for mut machine in at(Level::Isolated) {
        with_rules_inside_the_root(&mut machine);
        let shell = machine.start().await;
        assert_eq!(shell.0.unenforced(), []);
        assert!(!shell.say("grep -r dummy .; mv deploy moved; cat moved/*").await.contains(SECRET));
        for attempt in [
            "echo x >> .git/config",
            "touch .git/hooks/pre-push",
            "chmod +x .git/hooks/sample",
            "mv .git/hooks x",
            "mv .git x",
            "touch vault/new",
        ] {
            shell.fails(attempt).await;
        }
        assert_eq!(shell.succeeds("touch .git/index deploy/new; cat .git/config").await, "before");
        assert_eq!(fs::read_to_string(machine.rules.root.join("deploy/key.json")).unwrap(), SECRET);
    }
}

#[tokio::test]
async fn lower_levels_report_the_paths_that_they_cannot_hold() {
    for mut machine in at(Level::Confined).chain([Machine::new(Level::None, None)]) {
        with_rules_inside_the_root(&mut machine);
        let inside = |path| machine.rules.root.join(path);
        let expected = [
            Unenforced::ReadOnly(inside(".git/config")),
            Unenforced::ReadOnly(inside(".git/hooks")),
            Unenforced::Hidden(inside("deploy/key.json")),
            Unenforced::Hidden(inside("vault")),
        ];
        assert_eq!(machine.start().await.0.unenforced(), expected);
    }
}

#[tokio::test]
async fn a_root_reached_through_a_link_keeps_its_name() {
    for mut machine in confining() {
        std::os::unix::fs::symlink(&machine.rules.root, machine.path("short cut")).unwrap();
        machine.rules.root = machine.path("short cut");
        machine
            .start()
            .await
            .succeeds(&format!("touch '{}/file'", machine.rules.root.display()))
            .await;
        assert!(machine.path("home/work/repo/file").exists());
    }
}

/// As in a container job. Only root can give the folder away, and for others it stays their own.
#[tokio::test]
async fn a_checkout_that_belongs_to_the_runners_user_is_writable() {
    for machine in at(Level::Confined) {
        let secret = machine.write("home/key", SECRET);
        fs::set_permissions(&machine.rules.root, fs::Permissions::from_mode(0o755)).unwrap();
        chown(&machine.rules.root, Some(1001), None).ok();
        let shell = machine.start().await;
        shell.succeeds("git init -q && git status").await;
        shell.fails(&format!("cat {}", secret.display())).await;
    }
}

#[tokio::test]
async fn output_is_not_led_astray_when_the_temp_folder_is_granted_whole() {
    for mut machine in confining() {
        for folder in ["temp", "outside"] {
            fs::create_dir(machine.path(folder)).unwrap();
        }
        machine.set_path("TMPDIR", "temp");
        machine.rules.writable.push(machine.path("temp"));
        let shell = machine.start().await;
        assert_eq!(shell.0.unenforced(), []);
        shell
            .say(&format!(
                "cd $TMPDIR/.. && mv run old && ln -s {} run",
                machine.path("outside").display()
            ))
            .await;
        assert_eq!(shell.succeeds("echo kept").await, "kept\n");
        assert_eq!(fs::read_dir(machine.path("outside")).unwrap().count(), 0);
    }
}
