//! Accepting connections within limits.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use tokio::net::{TcpListener, TcpStream};
use tokio::task::AbortHandle;
use tokio::time::sleep;

/// The most connections of one server.
const MOST: usize = 64;
/// The pause after each new connection, which leaves a flood of them only a part of one core.
const PAUSE: Duration = Duration::from_millis(2);

/// When a connection last had a request answered. It is 0 until it has.
#[derive(Clone)]
pub struct Served {
    milliseconds: Arc<AtomicU64>,
    since: Instant,
}

impl Served {
    pub fn note(&self) {
        self.milliseconds.store(1 + self.since.elapsed().as_millis() as u64, Ordering::Relaxed);
    }
}

/// The connections of one server.
pub struct Connections {
    /// Oldest first.
    open: Vec<(Served, AbortHandle)>,
    since: Instant,
}

impl Connections {
    pub fn new() -> Self {
        Self { open: Vec::new(), since: Instant::now() }
    }

    /// Starts to `answer` a connection, unless accepting it failed.
    ///
    /// When there is no room, the connection goes that has gone longest without a whole request. So clients that
    /// dawdle can neither keep a newcomer out, nor push out a master that polls.
    pub async fn admit<S, F>(&mut self, accepted: io::Result<S>, answer: impl FnOnce(S, Served) -> F)
    where
        F: Future<Output: Send> + Send + 'static,
    {
        if let Ok(stream) = accepted {
            self.open.retain(|(_, task)| !task.is_finished());
            let idlest =
                (0..self.open.len()).min_by_key(|&index| self.open[index].0.milliseconds.load(Ordering::Relaxed));
            if let Some(idlest) = idlest.filter(|_| self.open.len() >= MOST) {
                self.open.remove(idlest).1.abort();
            }
            let served = Served { milliseconds: Arc::default(), since: self.since };
            self.open.push((served.clone(), tokio::spawn(answer(stream, served)).abort_handle()));
        }
        sleep(PAUSE).await;
    }
}

/// Has `answer` take every connection to `listener`.
pub async fn accept<F>(listener: std::net::TcpListener, answer: impl Fn(TcpStream, Served) -> F) -> io::Result<()>
where
    F: Future<Output: Send> + Send + 'static,
{
    listener.set_nonblocking(true)?;
    let (listener, mut connections) = (TcpListener::from_std(listener)?, Connections::new());
    loop {
        let accepted = listener.accept().await.and_then(|(stream, _)| stream.set_nodelay(true).map(|()| stream));
        connections.admit(accepted, &answer).await;
    }
}
