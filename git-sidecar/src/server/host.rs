//! The host, reached from a pod.

use std::{path::PathBuf, time::Duration};

use ax_protocol::{Code, Failure};
use axum::{
    body::{self, Body},
    http::{Request, header},
};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Host,
    report::{Heads, Report, Terms},
};

const CONNECT_LIMIT: Duration = Duration::from_secs(2);
const CALL_LIMIT: Duration = Duration::from_secs(60);
const MAX_REPLY_BYTES: usize = 64 << 10;
/// A call may meet a replica that is going away.
const TRIES: usize = 3;

pub(super) struct HttpHost {
    client: Client<HttpConnector, Body>,
    url: String,
    token_file: PathBuf,
}

impl HttpHost {
    pub(super) fn new(url: String, token_file: PathBuf) -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        connector.set_connect_timeout(Some(CONNECT_LIMIT));
        Self { client: Client::builder(TokioExecutor::new()).build(connector), url, token_file }
    }

    async fn call<R: DeserializeOwned>(&self, route: &str, body: &(impl Serialize + Sync)) -> Result<R, Failure> {
        let mut cause = String::new();
        for _ in 0..TRIES {
            match tokio::time::timeout(CALL_LIMIT, self.post(route, body)).await {
                Ok(Ok(reply)) => return reply,
                Ok(Err(error)) => cause = error.to_string(),
                Err(late) => cause = late.to_string(),
            }
        }
        Err(Code::Unavailable.because(format!("the sidecar can't reach the host: {cause}")))
    }

    async fn post<R: DeserializeOwned>(
        &self,
        route: &str,
        body: &(impl Serialize + Sync),
    ) -> Result<Result<R, Failure>, axum::BoxError> {
        let token = tokio::fs::read_to_string(&self.token_file).await?;
        let request = Request::post(format!("{}/internal/git/{route}", self.url))
            .header(header::AUTHORIZATION, format!("Bearer {}", token.trim()))
            .header(header::CONTENT_TYPE, "application/json")
            .body(serde_json::to_vec(body)?.into())?;
        let (head, reply) = self.client.request(request).await?.into_parts();
        let reply = body::to_bytes(Body::new(reply), MAX_REPLY_BYTES).await?;
        Ok(if head.status.is_success() {
            Ok(serde_json::from_slice(&reply)?)
        } else {
            Err(serde_json::from_slice(&reply)?)
        })
    }
}

impl Host for HttpHost {
    async fn heads(&self) -> Result<Heads, Failure> {
        self.call("heads", &()).await
    }

    async fn terms(&self) -> Result<Terms, Failure> {
        self.call("terms", &()).await
    }

    async fn report(&self, report: Report) -> Result<(), Failure> {
        self.call("report", &report).await
    }
}
