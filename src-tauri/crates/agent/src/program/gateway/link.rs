//! The agent's end of the link.

use std::io;
use std::sync::Arc;

use clearway_agent::link::{MAX_STREAMS, Mode, Stream, multiplex};
use clearway_agent::protocol::{Request, send};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

/// The relay learns a little later that a stream has ended, so the agent stays below the limit.
const MAX_OPEN: usize = MAX_STREAMS - 256;

/// Opens streams to the relay. Cheap to clone.
#[derive(Clone)]
pub(super) struct Link {
    queue: mpsc::Sender<oneshot::Sender<Stream>>,
    open: Arc<Semaphore>,
}

impl Link {
    /// The future moves the bytes, and ends when `streams` close.
    pub(super) fn over(
        streams: impl AsyncRead + AsyncWrite + Unpin,
    ) -> (Self, impl Future<Output = ()>) {
        let (queue, requests) = mpsc::channel(64);
        let deliver = |to: oneshot::Sender<Stream>, stream| drop(to.send(stream));
        let link = Self { queue, open: Arc::new(Semaphore::new(MAX_OPEN)) };
        (link, multiplex(streams, Mode::Client, requests, deliver, drop))
    }

    /// Fails at once if too many streams are open. Keep the permit for as long as the stream.
    pub(super) async fn open(
        &self,
        request: &Request,
    ) -> io::Result<(Stream, OwnedSemaphorePermit)> {
        let permit = self.open.clone().try_acquire_owned().map_err(io::Error::other)?;
        let (sender, opened) = oneshot::channel();
        self.queue.send(sender).await.map_err(io::Error::other)?;
        let mut stream = opened.await.map_err(io::Error::other)?;
        send(&mut stream, request).await?;
        Ok((stream, permit))
    }
}
