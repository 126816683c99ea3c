//! Commands behave as in a shell, and always return.

use std::time::Duration;

use hubhand_sandbox::{Level, RunError};

use crate::machine::{LONG, Machine, Pulse, every_level, text};

#[tokio::test]
async fn output_keeps_its_order_and_exit_codes_are_the_shells() {
    for machine in every_level() {
        let shell = machine.start().await;
        let mut output = shell
            .0
            .run("echo one; echo two >&2; echo three > /dev/stderr; echo four; exit 3", LONG)
            .await
            .unwrap();
        assert_eq!(
            (text(&mut output).as_str(), output.exit_code, output.timed_out),
            ("one\ntwo\nthree\nfour\n", 3, false)
        );
        assert_eq!(shell.0.run("kill -9 $$", LONG).await.unwrap().exit_code, 137);
        assert_eq!(shell.0.run("--no-such-program", LONG).await.unwrap().exit_code, 127);
        assert_eq!(shell.succeeds("pwd").await.trim(), machine.rules.root.to_str().unwrap());
        assert_eq!(shell.succeeds("[[ a < b ]] && cat <(echo {x,y}z) <<< ''").await, "xz yz\n");
        assert_eq!(shell.succeeds("yes | head -1").await, "y\n");
    }
}

#[tokio::test]
async fn large_output_is_whole_and_later_commands_can_read_it() {
    for machine in every_level() {
        let shell = machine.start().await;
        let output = shell.0.run("head -c 3000000 /dev/zero; echo end", LONG).await.unwrap();
        assert_eq!(output.length, 3_000_004);
        assert_eq!(shell.succeeds(&format!("tail -c 4 {}", output.path.display())).await, "end\n");
        if machine.level != Level::None {
            shell.fails(&format!("ln -sf /etc/passwd {}", output.path.display())).await;
        }
    }
}

#[tokio::test]
async fn a_command_may_be_longer_than_an_argument() {
    for machine in every_level() {
        let command = format!("wc -c <<'END'\n{}\nEND", "x".repeat(300_000));
        assert_eq!(machine.start().await.succeeds(&command).await.trim(), "300001");
    }
}

#[tokio::test]
async fn a_nul_character_is_refused_and_nothing_runs() {
    let machine = Machine::new(Level::None, None);
    let error = machine.start().await.0.run("touch made\0; true", LONG).await.unwrap_err();
    assert!(matches!(error, RunError::NulCharacter));
    assert!(!machine.rules.root.join("made").exists());
}

#[tokio::test]
async fn nothing_waits_for_a_background_job_input_or_an_editor() {
    for machine in every_level() {
        let shell = machine.start().await;
        assert_eq!(shell.succeeds("sleep 600 & echo ok").await, "ok\n");
        assert_eq!(shell.succeeds("cat").await, "");
        shell.fails("read line < /dev/tty").await;
        assert!(
            shell
                .fails("git init -q && git commit --allow-empty")
                .await
                .contains("empty commit message")
        );
        assert_eq!(
            shell.succeeds("git commit -q --allow-empty -m First && git log --format=%an").await,
            "hubhand\n"
        );
    }
}

#[tokio::test]
async fn a_background_job_can_write_after_its_command_has_ended() {
    for machine in every_level() {
        let shell = machine.start().await;
        let mut first = shell
            .0
            .run(
                "mkfifo go done; (: < go; head -c 999999 /dev/zero; echo $? > done) & echo started",
                LONG,
            )
            .await
            .unwrap();
        assert_eq!(shell.succeeds(": > go; cat done").await, "0\n");
        assert_eq!(text(&mut first), "started\n");
    }
}

#[tokio::test]
async fn a_timeout_kills_children_that_ignore_it_and_keeps_the_output() {
    for machine in every_level() {
        let (shell, pulse) = (machine.start().await, Pulse::new(&machine));
        let command = "exec 3> pulse; trap '' TERM INT HUP; sleep 600 & echo so far; sleep 600";
        // On a busy machine the shell may not have started within a short limit.
        let mut limit = Duration::from_millis(25);
        loop {
            let mut output = shell.0.run(command, limit).await.unwrap();
            assert_eq!((output.timed_out, output.exit_code), (true, 124));
            if text(&mut output) == "so far\n" {
                break;
            }
            limit *= 2;
            assert!(limit < LONG);
        }
        pulse.becomes(false).await;
    }
}

#[tokio::test]
async fn dropping_the_future_kills_the_command() {
    // Where there is a /proc to follow it in, even a child that has left the process group.
    let command = if cfg!(target_os = "linux") {
        "setsid -w sh -c 'sleep 600 3> pulse'; true"
    } else {
        "sleep 600 3> pulse"
    };
    for machine in every_level() {
        let (shell, pulse) = (machine.start().await, Pulse::new(&machine));
        tokio::select! {
            ended = shell.0.run(command, LONG) => panic!("the command ended: {ended:?}"),
            () = pulse.becomes(true) => {}
        }
        pulse.becomes(false).await;
        shell.succeeds("true").await;
    }
}

#[tokio::test]
async fn commands_run_side_by_side() {
    for machine in every_level() {
        let shell = machine.start().await;
        shell.succeeds("mkfifo pipe").await;
        let (read, wrote) = tokio::join!(
            shell.succeeds("cat pipe"),
            shell.succeeds("echo across > pipe; echo wrote")
        );
        assert_eq!((read.as_str(), wrote.as_str()), ("across\n", "wrote\n"));
    }
}

#[tokio::test]
async fn a_stopped_sandbox_runs_nothing_and_a_dropped_one_leaves_nothing() {
    for machine in every_level() {
        let shell = machine.start().await;
        let temp = shell
            .succeeds(
                "mkdir $TMPDIR/a; touch $TMPDIR/a/file; chmod 500 $TMPDIR/a; printf %s $TMPDIR",
            )
            .await;
        shell.0.stop().await.unwrap();
        shell.0.stop().await.unwrap();
        assert!(matches!(shell.0.run("true", LONG).await, Err(RunError::Stopped)));
        drop(shell);
        assert!(!std::path::Path::new(&temp).exists());

        let (shell, pulse) = (machine.start().await, Pulse::new(&machine));
        shell.succeeds("exec 3> pulse; sleep 600 &").await;
        assert!(pulse.is_alive());
        drop(shell);
        pulse.becomes(false).await;
    }
}
