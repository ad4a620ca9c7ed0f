//! The local socket that commands come through. Whoever may enter its folder may give them.

use std::fs::{self, DirBuilder, File, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::thread::{self, Thread};
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};

use super::connections::Connections;
use crate::control::{PATIENCE, Reply, Request, socket_in};
use crate::notices::Notices;

const LONGEST_REQUEST: u64 = 16 << 10;
/// How often the socket is made again if it has gone, as when somebody has tidied its folder away.
const CHECK: Duration = Duration::from_secs(1);

/// A request, and where its answer goes.
pub struct Command {
    pub request: Request,
    pub reply: oneshot::Sender<Reply>,
}

/// Passes commands on to the calling thread. No trouble with the socket stops the watch.
pub fn serve(folder: PathBuf, commands: Sender<Command>, notices: Notices) -> impl Future<Output = ()> + Send {
    let (watch, mut connections, mut has_complained) = (thread::current(), Connections::new(), false);
    async move {
        loop {
            match Socket::bind(&folder) {
                Ok(Socket { ref listener, ref path, .. }) => {
                    while path.exists() {
                        let Ok(accepted) = timeout(CHECK, listener.accept()).await else { continue };
                        let relay = |(stream, _), _| timeout(PATIENCE, relay(stream, commands.clone(), watch.clone()));
                        connections.admit(accepted, relay).await;
                    }
                }
                Err(error) if !std::mem::replace(&mut has_complained, true) => notices.tell(format!(
                    "commands cannot reach this watch through {}: {error}; `control.folder` names another place",
                    folder.display()
                )),
                Err(_) => sleep(CHECK).await,
            }
        }
    }
}

async fn relay(mut stream: UnixStream, commands: Sender<Command>, watch: Thread) -> io::Result<()> {
    let mut line = Vec::new();
    BufReader::new((&mut stream).take(LONGEST_REQUEST)).read_until(b'\n', &mut line).await?;
    let reply = match serde_json::from_slice(&line) {
        Ok(request) => {
            let (reply, replied) = oneshot::channel();
            commands.send(Command { request, reply }).map_err(|_| io::ErrorKind::BrokenPipe)?;
            watch.unpark();
            replied.await.map_err(io::Error::other)?
        }
        Err(error) => Reply::Refused(format!("the watch does not understand this command: {error}")),
    };
    stream.write_all(&serde_json::to_vec(&reply)?).await
}

struct Socket {
    listener: UnixListener,
    path: PathBuf,
    /// The lock on the folder, which shows that a socket in it is only what a crash has left.
    _claim: File,
}

impl Socket {
    fn bind(folder: &Path) -> io::Result<Self> {
        folder.parent().map(fs::create_dir_all).transpose()?;
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let (claim, path) = (File::open(folder)?, socket_in(folder));
        claim.try_lock().map_err(|_| io::Error::other("another watch takes its commands there"))?;
        if path.symlink_metadata().is_ok_and(|metadata| metadata.file_type().is_socket()) {
            fs::remove_file(&path)?;
        }
        let socket = Self { listener: UnixListener::bind(&path)?, path, _claim: claim };
        // The group gets no further than the folder, unless the owner has opened that to it.
        fs::set_permissions(&socket.path, Permissions::from_mode(0o660))?;
        Ok(socket)
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
