//! Passes containers' sockets to a relay on the same computer, which then moves their bytes itself.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use tokio::io::Interest;
use tokio::net::{TcpStream, UnixDatagram, UnixStream};

use crate::protocol::Connection;

const MAX_MESSAGE: usize = 2048;

/// One end of the channel. Each datagram has a [`Connection`] and its socket.
pub struct Handoff(UnixDatagram);

impl Handoff {
    /// Makes a channel, and sends its other end over `link`.
    pub async fn offer(link: &UnixStream) -> io::Result<Self> {
        let (ours, theirs) = UnixDatagram::pair()?;
        link.async_io(Interest::WRITABLE, || send_with(link, &[0], theirs.as_fd())).await?;
        Ok(Self(ours))
    }

    pub async fn accept(link: &UnixStream) -> io::Result<Self> {
        let (_, end) = link.async_io(Interest::READABLE, || receive_with(link, &mut [0])).await?;
        let end =
            end.ok_or(io::Error::other("the agent serves another user or another service"))?;
        Ok(Self(UnixDatagram::from_std(end.into())?))
    }

    pub async fn send(&self, connection: &Connection, socket: TcpStream) -> io::Result<()> {
        let (message, socket) = (serde_json::to_vec(connection)?, socket.into_std()?);
        self.0.async_io(Interest::WRITABLE, || send_with(&self.0, &message, socket.as_fd())).await
    }

    /// Cancel-safe.
    pub async fn receive(&self) -> io::Result<(Connection, TcpStream)> {
        let mut message = [0; MAX_MESSAGE];
        loop {
            let receiving = || receive_with(&self.0, &mut message);
            // The kernel leaves the socket out if this process has no descriptor to spare.
            if let (length, Some(socket)) = self.0.async_io(Interest::READABLE, receiving).await? {
                let connection = serde_json::from_slice(&message[..length])?;
                return Ok((connection, TcpStream::from_std(socket.into())?));
            }
        }
    }
}

fn send_with(to: impl AsFd, bytes: &[u8], descriptor: BorrowedFd<'_>) -> io::Result<()> {
    let (mut space, descriptors) =
        ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [descriptor]);
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    Ok(sendmsg(to, &[IoSlice::new(bytes)], &mut control, SendFlags::NOSIGNAL).map(drop)?)
}

fn receive_with(from: impl AsFd, bytes: &mut [u8]) -> io::Result<(usize, Option<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let read = recvmsg(from, &mut [IoSliceMut::new(bytes)], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    let descriptor = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Ok((read.bytes, descriptor))
}
