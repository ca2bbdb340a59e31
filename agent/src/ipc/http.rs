//! IPC over HTTP. Any replica of the host can answer, so a broken call is simply sent again.

use std::{io, path::PathBuf, time::Duration};

use ax_protocol::{
    Action, Code, Failure, Order, Token,
    ipc::{Frame, SILENCE_LIMIT},
};
use bytes::Bytes;
use futures::TryStreamExt;
use http::{Request, header};
use http_body_util::{BodyExt, Full};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use serde_json::Value;
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt},
    sync::mpsc,
    time::{Instant, sleep, timeout},
};
use tokio_util::io::StreamReader;

use super::{Ipc, ORDER_QUEUE, envelope, silent_host, unreachable_host, unreadable};

const CONNECT_LIMIT: Duration = Duration::from_secs(2);
/// How long the host may be away before a call gives up.
const RETRY_LIMIT: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct HttpIpc {
    client: Client<HttpConnector, Full<Bytes>>,
    host_url: String,
}

impl HttpIpc {
    pub fn new(host_url: &str) -> Self {
        let mut connector = HttpConnector::new();
        connector.set_nodelay(true);
        connector.set_connect_timeout(Some(CONNECT_LIMIT));
        Self { client: Client::builder(TokioExecutor::new()).build(connector), host_url: host_url.to_owned() }
    }

    /// Follows `/internal/work`, reconnecting for good. Creates `ready_file` once the host has accepted the pod.
    pub fn orders(&self, token_file: PathBuf, ready_file: PathBuf) -> mpsc::Receiver<Order> {
        let (sender, orders) = mpsc::channel(ORDER_QUEUE);
        let ipc = self.clone();
        tokio::spawn(async move {
            let mut pause = FIRST_PAUSE;
            loop {
                let connected = Instant::now();
                let Err(failure) = ipc.follow_work(&token_file, &ready_file, &sender).await;
                tracing::info!("waiting for work again: {failure}");
                pause = if connected.elapsed() > CONNECT_LIMIT { FIRST_PAUSE } else { LONGEST_PAUSE.min(pause * 2) };
                sleep(pause).await;
            }
        });
        orders
    }

    async fn follow_work(
        &self,
        token_file: &PathBuf,
        ready_file: &PathBuf,
        orders: &mpsc::Sender<Order>,
    ) -> Result<std::convert::Infallible, Failure> {
        // The kubelet rotates the token, so it is read for each connection.
        let token = tokio::fs::read_to_string(token_file).await.map_err(unreachable_host)?;
        let mut body = self.post("/internal/work", token.trim(), Bytes::new()).await?;
        let mut accepted = false;
        loop {
            match next_frame(&mut body).await? {
                Frame::Reply { result, .. } => drop(result?),
                Frame::Order(order) => drop(orders.send(order).await),
                Frame::Heartbeat { .. } if accepted => {}
                Frame::Heartbeat { .. } => accepted = tokio::fs::write(ready_file, "").await.is_ok(),
            }
        }
    }

    async fn try_once(&self, token: &Token, request: Bytes) -> Result<Value, Failure> {
        let mut body = self.post("/internal/ipc", token.expose(), request).await?;
        loop {
            if let Frame::Reply { result, .. } = next_frame(&mut body).await? {
                return result;
            }
        }
    }

    async fn post(&self, path: &str, token: &str, body: Bytes) -> Result<impl AsyncBufRead + Unpin + use<>, Failure> {
        let request = Request::post(format!("{}{path}", self.host_url))
            .header(header::AUTHORIZATION, format!("Bearer {token}"))
            .header(header::CONTENT_TYPE, "application/json")
            .body(Full::new(body))
            .map_err(unreachable_host)?;
        let response = timeout(SILENCE_LIMIT, self.client.request(request)).await.map_err(|_| silent_host())?;
        let body = response.map_err(unreachable_host)?.into_body();
        Ok(StreamReader::new(body.into_data_stream().map_err(io::Error::other)))
    }
}

async fn next_frame(body: &mut (impl AsyncBufRead + Unpin)) -> Result<Frame, Failure> {
    let mut line = Vec::new();
    let read = timeout(SILENCE_LIMIT, body.read_until(b'\n', &mut line)).await.map_err(|_| silent_host())?;
    match read.map_err(unreachable_host)? {
        0 => Err(unreachable_host("it closed the connection")),
        _ => Frame::parse(&line).map_err(unreadable),
    }
}

impl Ipc for HttpIpc {
    async fn send(&self, token: &Token, action: Action) -> Result<Value, Failure> {
        let request = Bytes::from(envelope(None, action)?.1);
        let mut give_up = None;
        let mut pause = FIRST_PAUSE;
        loop {
            match self.try_once(token, request.clone()).await {
                Err(failure) if failure.code == Code::Unavailable => {
                    if Instant::now() > *give_up.get_or_insert(Instant::now() + RETRY_LIMIT) {
                        return Err(failure);
                    }
                    tracing::info!("sending a call again: {failure}");
                    sleep(pause).await;
                    pause = LONGEST_PAUSE.min(pause * 2);
                }
                result => return result,
            }
        }
    }
}
