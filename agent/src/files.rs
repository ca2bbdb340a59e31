//! Has the workspace restored and saved: by the sidecar in a pod, and by the host on a laptop.

use std::time::Duration;

use ax_protocol::{Action, Token, ipc::Pulled};
use bytes::Bytes;
use http::{Method, Request};
use http_body_util::{BodyExt, Empty};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use tokio::time::{Instant, sleep};

use crate::ipc::Ipc;

/// How long a sidecar may be away, as it is while the kubelet restarts it.
const RETRY_LIMIT: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(25);

pub enum Files {
    Host,
    Sidecar(Sidecar),
}

impl Files {
    /// Returns whether the workspace is now up to date.
    pub(crate) async fn pull(&self, ipc: &impl Ipc, token: &Token, early: bool) -> bool {
        let pulled: Option<Pulled> = match self {
            Self::Host => ipc.call(token, Action::WorkspacePull { early }).await.ok(),
            Self::Sidecar(sidecar) => {
                let reply = sidecar.call(Method::POST, &format!("pull?early={early}")).await;
                reply.and_then(|reply| serde_json::from_slice(&reply).ok())
            }
        };
        pulled.is_some_and(|pulled| pulled.current)
    }

    /// The sidecar tells the host how it went, and the host asks again if it hears nothing.
    pub(crate) fn start_saving(&self) {
        if let Self::Sidecar(sidecar) = self {
            let sidecar = sidecar.clone();
            tokio::spawn(async move { sidecar.call(Method::POST, "turn-complete").await });
        }
    }
}

#[derive(Clone)]
pub struct Sidecar {
    client: Box<Client<HttpConnector, Empty<Bytes>>>,
    port: u16,
}

impl Sidecar {
    /// Returns once it answers.
    pub(crate) async fn reach(port: u16) -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        let sidecar = Self { client: Client::builder(TokioExecutor::new()).build(connector).into(), port };
        while sidecar.call(Method::GET, "health").await.is_none() {}
        sidecar
    }

    async fn call(&self, method: Method, route: &str) -> Option<Bytes> {
        let give_up = Instant::now() + RETRY_LIMIT;
        loop {
            let request = Request::builder().method(&method).uri(format!("http://127.0.0.1:{}/{route}", self.port));
            match self.client.request(request.body(Empty::new()).ok()?).await {
                Ok(response) => return Some(response.into_body().collect().await.ok()?.to_bytes()),
                Err(_) if Instant::now() < give_up => sleep(PAUSE).await,
                Err(error) => {
                    tracing::warn!("the git sidecar does not answer: {error}");
                    return None;
                }
            }
        }
    }
}
