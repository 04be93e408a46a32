//! The relay splices sockets, so a stream of a link reaches it through a pair of them.

use std::io;
use std::net::Ipv4Addr;

use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;

use crate::client::REQUEST_TIMEOUT;

pub(crate) async fn socket_pair() -> io::Result<(TcpStream, TcpStream)> {
    let connecting = async {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let ours = TcpStream::connect(listener.local_addr()?).await?;
        loop {
            let (theirs, from) = listener.accept().await?;
            if from == ours.local_addr()? {
                return Ok((ours, theirs));
            }
        }
    };
    timeout(REQUEST_TIMEOUT, connecting).await?
}
