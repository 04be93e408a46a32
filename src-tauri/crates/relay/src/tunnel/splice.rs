//! Linux moves pages from socket to socket through a pipe, without copying them.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Mutex;

use clearway_dial::lock;
use rustix::pipe::{PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with, splice};
use tokio::io::Interest;
use tokio::net::TcpStream;
use tokio::sync::{Semaphore, SemaphorePermit};

/// The most that the kernel grants a user by default.
const CAPACITY: usize = 1 << 20;
/// Past 64 MiB of pipes, the kernel gives all of this user's programs tiny ones. Slow readers can hold
/// any number, so the tunnels that find none left copy instead.
static ALLOWED: Semaphore = Semaphore::const_new(16);
static IDLE: Mutex<Vec<(OwnedFd, OwnedFd)>> = Mutex::new(Vec::new());

/// Goes back to the pool only when it is empty.
pub(super) struct Pipe {
    ends: (OwnedFd, OwnedFd),
    _permit: SemaphorePermit<'static>,
}

impl Pipe {
    pub(super) fn borrow() -> Option<Self> {
        let _permit = ALLOWED.try_acquire().ok()?;
        let idle = lock(&IDLE).pop();
        let ends = idle.or_else(|| {
            let ends = pipe_with(PipeFlags::NONBLOCK | PipeFlags::CLOEXEC).ok()?;
            // A smaller one is only slower.
            let _ = fcntl_setpipe_size(&ends.1, CAPACITY);
            Some(ends)
        })?;
        Some(Self { ends, _permit })
    }

    pub(super) async fn copy(self, from: &TcpStream, to: &TcpStream) -> io::Result<usize> {
        let (reader, writer) = &self.ends;
        let flags = SpliceFlags::MOVE | SpliceFlags::NONBLOCK;
        let filled = from
            .try_io(Interest::READABLE, || Ok(splice(from, None, writer, None, CAPACITY, flags)?));
        let mut left = *filled.as_ref().unwrap_or(&0);
        while left > 0 {
            let drain = || Ok(splice(reader, None, to, None, left, flags)?);
            left -= to.async_io(Interest::WRITABLE, drain).await?;
        }
        lock(&IDLE).push(self.ends);
        filled
    }
}
