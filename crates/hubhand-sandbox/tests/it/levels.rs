//! Probing for a level, and what is said when one cannot be had.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use hubhand_sandbox::{
    Level, Network, Sandbox, StartError, Unenforced, Wanted, load_apparmor_profile,
};

use crate::machine::{HELPER, Machine, Shell, at, confining, this_program};

#[tokio::test]
async fn auto_takes_the_highest_level() {
    let Some(machine) = confining().last() else { return };
    let sandbox =
        Sandbox::start(&this_program(), Wanted::Auto, machine.rules.clone()).await.unwrap();
    assert_eq!(sandbox.level(), machine.level);
    assert_eq!(sandbox.shortfall().is_some(), machine.level == Level::Confined);
}

#[tokio::test]
async fn without_namespaces_auto_falls_back_and_says_why() {
    for mut machine in at(Level::Isolated) {
        // The limit is set in a namespace of the script's own, and binds nothing else.
        let forbid = "echo 0 > /proc/sys/user/max_user_namespaces && exec \"$0\"";
        let helper = machine.install(
            "helper",
            &format!("exec unshare -Ur sh -c '{forbid}' {}", this_program().display()),
        );
        machine.rules.network = Network::parse(["rust", "localhost:5432"]).unwrap();

        let shell =
            Shell(Sandbox::start(&helper, Wanted::Auto, machine.rules.clone()).await.unwrap());
        assert_eq!(shell.0.level(), Level::Confined);
        let shortfall = shell.0.shortfall().unwrap().to_string();
        assert!(
            shortfall
                .starts_with("the isolated sandbox is not available: making namespaces failed"),
            "{shortfall}"
        );
        assert_eq!(shell.0.unenforced(), [Unenforced::Network("localhost:5432".into())]);
        assert!(shell.0.briefing().contains("There is no network"));
        shell.succeeds("pwd").await;

        let insisted =
            Sandbox::start(&helper, Wanted::Exactly(Level::Isolated), machine.rules.clone()).await;
        assert!(matches!(insisted, Err(StartError::Unavailable(_))));
    }
}

#[tokio::test]
async fn without_landlock_auto_is_an_error_and_never_unconfined() {
    for abi in [0, 2] {
        let machine = Machine::new(Level::None, Some(abi));
        let Err(StartError::Unavailable(why)) =
            Sandbox::start(&this_program(), Wanted::Auto, machine.rules.clone()).await
        else {
            panic!("a sandbox started on ABI {abi}");
        };
        assert!(
            why.reason.contains("Landlock") && why.remedy.contains("`shell_sandbox` to `none`"),
            "{why}"
        );
    }
}

#[tokio::test]
async fn a_wrong_helper_or_path_is_named() {
    let mut machine = Machine::new(Level::None, None);
    let error = Sandbox::start(Path::new("/bin/true"), Wanted::Auto, machine.rules.clone())
        .await
        .err()
        .unwrap();
    assert!(error.to_string().contains("`/bin/true` did not start"), "{error}");
    machine.rules.writable.push("~/mistyped".into());
    let error =
        Sandbox::start(&this_program(), Wanted::Auto, machine.rules.clone()).await.err().unwrap();
    assert!(error.to_string().contains("home/mistyped`: No such file"), "{error}");
}

#[tokio::test]
async fn the_shipped_helper_binary_serves() {
    let machine = Machine::new(Level::None, None);
    let sandbox =
        Sandbox::start(Path::new(HELPER), Wanted::Exactly(Level::None), machine.rules.clone())
            .await
            .unwrap();
    assert_eq!(Shell(sandbox).succeeds("echo ok").await, "ok\n");
}

#[test]
fn levels_are_read_in_any_case() {
    assert_eq!(" Isolated\r".parse::<Wanted>().unwrap(), Wanted::Exactly(Level::Isolated));
    assert!(
        "docker"
            .parse::<Wanted>()
            .unwrap_err()
            .to_string()
            .contains("use auto, isolated, confined or none")
    );
}

#[tokio::test]
async fn the_apparmor_profile_covers_the_helper_alone_and_a_refusal_is_reported() {
    let mut machine = Machine::new(Level::None, None);
    let helper = machine.write("tools/hubhand", "");
    let sudo = machine.install("willing/sudo", "{ echo sudo \"$@\"; cat; } > \"$0.log\"");
    load_apparmor_profile(&helper, &machine.rules.environment).await.unwrap();
    assert_eq!(
        fs::read_to_string(sudo.with_extension("log")).unwrap(),
        format!(
            "sudo -n apparmor_parser --replace --skip-cache\nabi <abi/4.0>,\nprofile hubhand-sandbox \"{}\" flags=(unconfined) {{\n  userns,\n}}\n",
            helper.display()
        )
    );
    let pattern = load_apparmor_profile(&machine.write("tools/*", ""), &machine.rules.environment)
        .await
        .unwrap_err();
    assert!(pattern.reason.contains("reads as a pattern"));

    machine.install("unwilling/sudo", "echo a password is required >&2; exit 1");
    let refused = load_apparmor_profile(&helper, &machine.rules.environment).await.unwrap_err();
    assert!(
        refused.reason.ends_with("a password is required") && refused.remedy.contains("sysctl"),
        "{refused}"
    );
}

/// Root runs the other tests once more as `nobody`. For anyone else they have just run that way.
#[test]
fn everything_holds_for_an_ordinary_user() {
    const NOBODY: u32 = 65534;
    if !rustix::process::geteuid().is_root() {
        return;
    }
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
    let copy = folder.path().join("tests");
    assert!(Command::new("cp").arg(this_program()).arg(&copy).status().unwrap().success());
    let mut tests = Command::new(copy);
    tests
        .args(["--skip", "the_shipped_helper"])
        .env("PATH", "/usr/local/bin:/usr/bin:/bin")
        .current_dir("/");
    let output = tests.uid(NOBODY).gid(NOBODY).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
