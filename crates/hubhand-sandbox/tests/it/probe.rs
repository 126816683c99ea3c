//! Small things that the shell cannot do, done by this test binary when a command runs it with `PROBE` set.
#![allow(unsafe_code)]

use std::io::{self, Write};
use std::net::{TcpListener, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener, UnixStream};

use crate::machine::this_program;

pub fn command(action: &str, argument: impl std::fmt::Display) -> String {
    format!("PROBE='{action} {argument}' '{}'", this_program().display())
}

pub fn landlock_abi() -> libc::c_long {
    // SAFETY: with this flag the call takes no pointer.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, 1u32) }
}

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = before_main;

extern "C" fn before_main() {
    let Ok(request) = std::env::var("PROBE") else { return };
    let (action, argument) = request.split_once(' ').unwrap();
    let result = perform(action, argument).inspect_err(|error| eprintln!("{error}"));
    std::process::exit(result.is_err().into());
}

fn perform(action: &str, argument: &str) -> io::Result<()> {
    match action {
        "connect" => UnixStream::connect(argument).map(drop),
        "connect-abstract" => {
            UnixStream::connect_addr(&SocketAddr::from_abstract_name(argument)?).map(drop)
        }
        "send-from-pair" => UnixDatagram::pair()?.0.send_to(b"!", argument).map(drop),
        "send-udp" => UdpSocket::bind("127.0.0.1:0")?.send_to(b"!", argument).map(drop),
        "pair" => UnixStream::pair().map(drop),
        "own-socket" => UnixListener::bind(argument)
            .and_then(|_listener| UnixStream::connect(argument))
            .map(drop),
        "serve" => {
            let listener = TcpListener::bind(argument)?;
            println!("listening");
            listener.incoming().try_for_each(|client| client?.write_all(b"served\n"))
        }
        "io-uring" => {
            let mut parameters = [0u64; 15];
            // SAFETY: the buffer has the size of `io_uring_params`.
            let ring =
                unsafe { libc::syscall(libc::SYS_io_uring_setup, 1, parameters.as_mut_ptr()) };
            if ring < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
        }
        _ => panic!("no probe is called {action}"),
    }
}
