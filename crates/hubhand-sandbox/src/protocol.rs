//! What the sandbox and its helper say to each other.
//!
//! The helper's standard input is a socket. It reads one line, a [`Plan`], and answers with one line, a
//! [`Verdict`], to which its listeners are attached. After that each byte that it gets carries two
//! descriptors: a link, and the file for a command's output. The link brings the command, ended by NUL, and takes
//! back the exit code; closing it kills the command. A link alone asks for every process to be ended, and takes
//! back one byte. When the socket closes, the helper ends every process and
//! confirms that with one byte.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize};

use crate::layout::Layout;
use crate::variables::Variables;
use crate::{Level, Shortfall};

/// Set for the helper alone.
pub(crate) const HELPER_VARIABLE: &str = "HUBHAND_SANDBOX_HELPER";

/// The kernel's limit for one message.
const MOST_DESCRIPTORS: usize = 253;

#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    pub level: Level,
    pub root: PathBuf,
    pub shell: PathBuf,
    pub variables: Variables,
    pub layout: Layout,
    pub reach: Reach,
    /// An empty folder on which the isolated level builds its view of the files.
    pub stage: PathBuf,
    pub newest_landlock_abi: Option<u8>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Reach {
    Closed,
    Open,
    /// A loopback of its own, on which the helper listens for us.
    Proxied {
        proxy_port: u16,
        forwarded_ports: Vec<u16>,
    },
}

pub(crate) type Verdict = Result<(), Shortfall>;

/// Sends a short message with descriptors attached.
pub(crate) fn send(
    socket: impl AsFd,
    bytes: &[u8],
    descriptors: &[BorrowedFd<'_>],
) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
    let mut attached = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() && !attached.push(SendAncillaryMessage::ScmRights(descriptors)) {
        return Err(io::Error::other("too many ports are forwarded"));
    }
    rustix::net::sendmsg(socket, &[IoSlice::new(bytes)], &mut attached, SendFlags::empty())?;
    Ok(())
}

/// Receives what [`send`] sent. A length of zero means that the other end has closed.
pub(crate) fn receive(socket: impl AsFd, bytes: &mut [u8]) -> io::Result<(usize, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
    let mut attached = RecvAncillaryBuffer::new(&mut space);
    let message = rustix::net::recvmsg(
        socket,
        &mut [IoSliceMut::new(bytes)],
        &mut attached,
        RecvFlags::empty(),
    )?;
    let mut descriptors = Vec::new();
    for part in attached.drain() {
        if let RecvAncillaryMessage::ScmRights(received) = part {
            descriptors.extend(received);
        }
    }
    for descriptor in &descriptors {
        rustix::io::fcntl_setfd(descriptor, rustix::io::FdFlags::CLOEXEC)?;
    }
    Ok((message.bytes, descriptors))
}
