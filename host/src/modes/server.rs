//! Listening, and stopping without cutting a turn short.

use std::{fmt::Debug, net::SocketAddr, time::Duration};

use anyhow::Context;
use axum::{
    Router,
    serve::{Listener, ListenerExt, TapIo},
};
use tokio::{
    net::{TcpListener, TcpStream},
    signal::unix::{Signal, SignalKind, signal},
    time::{Instant, sleep_until, timeout, timeout_at},
};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::turn::Pipeline;

/// A peer that has acknowledged nothing for this long is gone, such as a pod whose node has died.
const UNACKNOWLEDGED_MS: u32 = 30_000;
/// The time that interrupted turns get to store their end and tell their clients.
const LAST_WORDS: Duration = Duration::from_secs(2);

type Tcp = TapIo<TcpListener, fn(&mut TcpStream)>;

pub(super) async fn tcp(address: &str) -> anyhow::Result<Tcp> {
    let listener = TcpListener::bind(address).await.with_context(|| format!("can't listen on {address}"))?;
    Ok(listener.tap_io(|stream: &mut TcpStream| {
        // These fail only on a connection that has already closed.
        stream.set_nodelay(true).ok();
        #[cfg(target_os = "linux")]
        rustix::net::sockopt::set_tcp_user_timeout(&*stream, UNACKNOWLEDGED_MS).ok();
    }))
}

/// Listeners that stop together.
#[derive(Default)]
pub(super) struct Servers {
    pub(super) tasks: TaskTracker,
    pub(super) closing: CancellationToken,
}

impl Servers {
    pub(super) fn serve(&self, listener: impl Listener<Addr: Debug>, routes: Router) {
        let server = axum::serve(listener, routes).with_graceful_shutdown(self.closing.clone().cancelled_owned());
        self.tasks.spawn(server.into_future());
    }

    /// For routes that ask where a connection comes from.
    pub(super) fn serve_with_peers(&self, listener: Tcp, routes: Router) {
        let server = axum::serve(listener, routes.into_make_service_with_connect_info::<SocketAddr>());
        self.tasks.spawn(server.with_graceful_shutdown(self.closing.clone().cancelled_owned()).into_future());
    }

    /// Stops accepting, and returns once the open requests have been answered.
    pub(super) async fn close(&self) {
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

pub(super) struct Signals([Signal; 2]);

impl Signals {
    pub(super) fn new() -> anyhow::Result<Self> {
        Ok(Self([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]))
    }

    pub(super) async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }
}

/// Waits for a signal, and then lets running turns finish, until `AX_DRAIN_SEC` has passed or another
/// signal arrives. The internal listeners close last, since the turns need them.
pub(super) async fn drain_on_signal(mut signals: Signals, pipeline: &Pipeline, public: Servers, internal: Servers) {
    signals.next().await;
    tracing::info!(
        turns = pipeline.tasks.len(),
        "stopping once the running turns have ended; signal again to end them now"
    );
    let deadline = Instant::now() + Duration::from_secs(pipeline.limits.drain_sec);
    pipeline.tasks.close();
    let finished = async || {
        public.close().await;
        pipeline.tasks.wait().await;
    };
    tokio::select! {
        () = finished() => {}
        () = signals.next() => {}
        () = sleep_until(deadline) => {}
    }
    pipeline.abort.cancel();
    timeout(LAST_WORDS, finished()).await.ok();
    timeout_at(deadline, internal.close()).await.ok();
    timeout(LAST_WORDS, pipeline.meter.settle()).await.ok();
}
