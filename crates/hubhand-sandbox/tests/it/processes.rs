//! No process outlives the sandbox, gains a privilege or reaches a socket of the host.

use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};

use hubhand_sandbox::{Level, Network};

use crate::machine::{LONG, Machine, Pulse, at, confining, every_level, text};
use crate::probe;

#[tokio::test]
async fn stopping_ends_daemons_too() {
    for machine in every_level() {
        let (shell, pulse) = (machine.start().await, Pulse::new(&machine));
        shell.succeeds("exec 3> pulse; trap '' TERM HUP; (setsid -f sh -c 'sleep 30 & sleep 30' &> /dev/null)").await;
        assert!(pulse.is_alive());
        shell.0.stop().await.unwrap();
        assert!(!pulse.is_alive());
    }
}

#[tokio::test]
async fn a_sweep_ends_daemons_and_the_next_command_runs() {
    for machine in every_level() {
        let (shell, pulse) = (machine.start().await, Pulse::new(&machine));
        shell
            .succeeds("echo kept > $TMPDIR/note; exec 3> pulse; setsid -f sleep 30 &> /dev/null")
            .await;
        assert!(pulse.is_alive());
        shell.0.sweep().await.unwrap();
        assert!(!pulse.is_alive());
        assert_eq!(shell.succeeds("cat $TMPDIR/note").await, "kept\n");
        shell.0.stop().await.unwrap();
        shell.0.sweep().await.unwrap_err();
    }
}

#[tokio::test]
async fn a_command_can_neither_kill_nor_take_over_the_helper() {
    for machine in confining() {
        let shell = machine.start().await;
        shell.say("kill -9 $PPID").await;
        shell.fails("exec 3<> /proc/$PPID/mem").await;
        shell.fails("exec 3< /proc/$PPID/mem").await;
        shell.0.stop().await.unwrap();
    }
}

#[tokio::test]
async fn stopping_fails_if_the_helper_was_killed() {
    let machine = Machine::new(Level::None, None);
    let shell = machine.start().await;
    shell.0.run("kill -9 $PPID", LONG).await.unwrap_err();
    assert!(shell.0.stop().await.unwrap_err().to_string().contains("may still be running"));
}

#[tokio::test]
async fn commands_have_no_privileges_and_cannot_gain_any() {
    for machine in confining() {
        let shell = machine.start().await;
        let status =
            shell.succeeds("grep -E '^(CapPrm|CapEff|NoNewPrivs)' /proc/self/status").await;
        assert_eq!(
            status,
            "CapPrm:\t0000000000000000\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n"
        );
        assert!(shell.fails(&probe::command("io-uring", "")).await.contains("not permitted"));
    }
}

#[tokio::test]
async fn sockets_of_the_host_are_out_of_reach_even_with_an_open_network() {
    for mut machine in confining() {
        let (stream, datagram) = (machine.path("home/engine.sock"), machine.path("home/log.sock"));
        let name = machine.path("abstract").to_str().unwrap().to_owned();
        let _listeners = (
            UnixListener::bind(&stream).unwrap(),
            UnixDatagram::bind(&datagram).unwrap(),
            UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap(),
        );
        machine.rules.network = Network::parse(["all"]).unwrap();
        let shell = machine.start().await;
        for attempt in [
            probe::command("connect", stream.display()),
            probe::command("send-from-pair", datagram.display()),
            probe::command("connect-abstract", &name),
        ] {
            shell.fails(&attempt).await;
            assert_eq!(shell.0.run_setup(&attempt, LONG).await.unwrap().exit_code, 1, "{attempt}");
        }
        shell.succeeds(&probe::command("pair", "")).await;
    }
}

#[tokio::test]
async fn servers_of_the_host_are_out_of_reach_except_during_setup() {
    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    udp.set_nonblocking(true).unwrap();
    let connect = format!(": < /dev/tcp/127.0.0.1/{}", tcp.local_addr().unwrap().port());
    for machine in confining() {
        let (shell, pulse) = (machine.start().await, Pulse::new(&machine));
        let setup = format!("{connect} && echo fetched > ~/dependency; exec 3> pulse; sleep 30 &");
        assert_eq!(text(&mut shell.0.run_setup(&setup, LONG).await.unwrap()), "");
        assert!(!pulse.is_alive(), "a process with the network outlived setup");
        assert_eq!(shell.succeeds("cat ~/dependency").await, "fetched\n");

        shell.fails(&connect).await;
        shell.say(&probe::command("send-udp", udp.local_addr().unwrap())).await;
        udp.recv(&mut [0]).unwrap_err();
    }
    for mut machine in at(Level::Confined) {
        machine.rules.network = Network::parse(["all"]).unwrap();
        machine.start().await.succeeds(&connect).await;
    }
}

#[tokio::test]
async fn an_isolated_server_is_there_for_the_next_command() {
    for machine in at(Level::Isolated) {
        let shell = machine.start().await;
        shell
            .succeeds(&format!("read line < <({})", probe::command("serve", "127.0.0.1:8080")))
            .await;
        assert_eq!(shell.succeeds("cat < /dev/tcp/localhost/8080").await, "served\n");
        shell.succeeds(&probe::command("own-socket", "own.sock")).await;
        shell.succeeds("exec 3<> /dev/ptmx; touch /tmp/scratch /dev/shm/scratch").await;
    }
}
