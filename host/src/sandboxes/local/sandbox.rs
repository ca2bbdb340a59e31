//! One running sandbox: its process, and the socket over which it is served.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use ax_protocol::Order;
use futures::StreamExt;
use tokio::{
    io::AsyncReadExt,
    process::{Child, ChildStderr},
    sync::mpsc,
};
use tokio_util::{
    codec::{FramedRead, LinesCodec},
    sync::CancellationToken,
};
use tracing::Instrument;

use super::Bubblewrap;
use crate::{
    internal::{Ipc, transport},
    modes::data_dir::DataDir,
    random,
};

const START_LIMIT: Duration = Duration::from_secs(10);
/// Orders that a sandbox may leave unread. One that leaves more is stuck, and is killed.
const ORDER_QUEUE: usize = 16;
/// How much a sandbox may put in the host's log, in its life and on one line.
const LOG_BYTES: u64 = 1 << 20;
const LOG_LINE_BYTES: usize = 8 << 10;

pub(super) struct Launcher {
    pub(super) bubblewrap: Bubblewrap,
    pub(super) dir: Arc<DataDir>,
    pub(super) ipc: Arc<Ipc>,
}

/// Dropping it kills the sandbox and all that runs in it.
pub(super) struct Sandbox {
    orders: mpsc::Sender<Order>,
    /// Its own empty folder, until that is moved to a session.
    spare_workspace: Option<PathBuf>,
    killed: CancellationToken,
    gone: CancellationToken,
}

impl Launcher {
    /// Returns once the agent has connected. With no `workspace`, it gets an empty one of its own.
    pub(super) async fn launch(&self, workspace: Option<PathBuf>) -> io::Result<Sandbox> {
        let id = random::id();
        let (orders, order_queue) = mpsc::channel(ORDER_QUEUE);
        let spare_workspace = workspace.is_none().then(|| self.dir.runtime(&id));
        let workspace = workspace.unwrap_or_else(|| self.dir.runtime(&id));
        let sandbox =
            Sandbox { orders, spare_workspace, killed: CancellationToken::new(), gone: CancellationToken::new() };
        // The socket takes one connection and is then removed, so nothing else can speak for this sandbox.
        let socket_name = format!("{id}.sock");
        let listener = self.dir.listen(&socket_name)?;
        let socket_path = self.dir.runtime(&socket_name);
        let started = async {
            let mut child = self.bubblewrap.spawn(&workspace, &socket_path).await?;
            tokio::select! {
                accepted = listener.accept() => Ok((accepted?.0, child)),
                error = exit_report(&mut child) => Err(error),
            }
        };
        let started = tokio::time::timeout(START_LIMIT, started).await;
        tokio::fs::remove_file(&socket_path).await?;
        let (socket, mut child) = started.map_err(|_| io::Error::other("the agent did not connect in time"))??;

        let (ipc, killed, gone) = (self.ipc.clone(), sandbox.killed.clone(), sandbox.gone.clone());
        let serve = async move {
            if let Some(stderr) = child.stderr.take() {
                tokio::spawn(relay_log(stderr).in_current_span());
            }
            killed.run_until_cancelled(transport::over_socket(ipc, socket, order_queue)).await;
            child.kill().await.ok();
            gone.cancel();
        };
        tokio::spawn(serve.instrument(tracing::info_span!(parent: None, "sandbox", sandbox = id)));
        Ok(sandbox)
    }
}

/// Waits for a sandbox that has not connected to exit, and gives its last words.
async fn exit_report(child: &mut Child) -> io::Error {
    let mut said = Vec::new();
    if let Some(stderr) = &mut child.stderr {
        stderr.take(LOG_LINE_BYTES as u64).read_to_end(&mut said).await.ok();
    }
    match child.wait().await {
        Ok(status) => io::Error::other(format!("{} ({status})", String::from_utf8_lossy(&said).trim())),
        Err(error) => error,
    }
}

/// The sandbox's words go in as a quoted field, so they can't pass for the host's.
async fn relay_log(mut stderr: ChildStderr) {
    let mut lines = FramedRead::new((&mut stderr).take(LOG_BYTES), LinesCodec::new_with_max_length(LOG_LINE_BYTES));
    while let Some(Ok(line)) = lines.next().await {
        tracing::info!(line, "agent_log");
    }
    tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await.ok();
}

impl Sandbox {
    pub(super) fn send(&self, order: Order) {
        if self.orders.try_send(order).is_err() {
            self.kill();
        }
    }

    /// Renames its folder. The sandbox does not notice, since a mount follows the folder, not its name.
    pub(super) async fn move_workspace(&self, to: &Path) -> io::Result<()> {
        let from = self.spare_workspace.as_ref().ok_or_else(|| io::Error::other("the sandbox is not a warm one"))?;
        tokio::fs::rename(from, to).await
    }

    pub(super) fn keep_until_gone(&self, held: impl Send + 'static) {
        let gone = self.gone.clone();
        tokio::spawn(async move {
            gone.cancelled().await;
            drop(held);
        });
    }

    pub(super) fn kill(&self) {
        self.killed.cancel();
    }

    pub(super) fn is_alive(&self) -> bool {
        !self.orders.is_closed()
    }

    pub(super) async fn gone(&self) {
        self.gone.cancelled().await;
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.kill();
        if let Some(folder) = self.spare_workspace.take() {
            // It is empty if it is still there.
            tokio::spawn(tokio::fs::remove_dir(folder));
        }
    }
}
