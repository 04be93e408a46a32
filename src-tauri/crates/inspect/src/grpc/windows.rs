//! Windows has had Unix sockets since 2018, but tokio has no type for them there. Once connected, one
//! reads and writes like any other stream socket.

use std::fs::Metadata;
use std::io;
use std::os::windows::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use socket2::{Domain, SockAddr, Socket, Type};
pub(super) use tokio::net::TcpStream as Stream;
use tokio::task::spawn_blocking;

const REPARSE_POINT: u32 = 0x400;
const BACKLOG: i32 = 128;

pub(super) struct Listener(Arc<Socket>);

pub(super) async fn connect(path: &Path) -> io::Result<Stream> {
    let (socket, address) = (Socket::new(Domain::UNIX, Type::STREAM, None)?, SockAddr::unix(path)?);
    stream(spawn_blocking(move || socket.connect(&address).map(|()| socket)).await??)
}

pub(super) fn is_socket(file: &Metadata) -> bool {
    file.file_attributes() & REPARSE_POINT != 0
        && !file.is_symlink()
        && !file.is_dir()
        && file.len() == 0
}

impl Listener {
    /// It inherits its folder's access list.
    pub(super) fn bind(path: &Path, _like: &Path) -> io::Result<Self> {
        let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
        socket.bind(&SockAddr::unix(path)?)?;
        socket.listen(BACKLOG)?;
        Ok(Self(Arc::new(socket)))
    }

    pub(super) async fn accept(&self) -> io::Result<Stream> {
        let listener = self.0.clone();
        stream(spawn_blocking(move || listener.accept()).await??.0)
    }
}

fn stream(socket: Socket) -> io::Result<Stream> {
    socket.set_nonblocking(true)?;
    Stream::from_std(socket.into())
}
