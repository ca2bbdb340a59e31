//! Carries IPC over HTTP and over a Unix socket, with heartbeats while a call is under way.

use std::{convert::Infallible, sync::Arc};

use ax_protocol::{
    Failure, Order,
    ipc::{Frame, HEARTBEAT_INTERVAL, Received},
};
use axum::{
    body::Body,
    extract::State,
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures::{SinkExt, Stream, StreamExt, stream};
use serde_json::Value;
use tokio::{net::UnixStream, sync::mpsc, task::JoinSet};
use tokio_util::codec::LengthDelimitedCodec;

use super::Ipc;
use crate::http;

/// Calls that one socket may have under way. Beyond these it is not read.
const CONCURRENT_CALLS: usize = 16;

pub(crate) fn heartbeat(id: Option<String>) -> Frame {
    Frame::Heartbeat { id, ts: jiff::Timestamp::now().as_millisecond() }
}

/// Heartbeats for as long as `call` takes, and then its reply.
fn frames(id: Option<String>, call: impl Future<Output = Result<Value, Failure>>) -> impl Stream<Item = Frame> {
    async_stream::stream! {
        let mut call = std::pin::pin!(call);
        loop {
            match tokio::time::timeout(HEARTBEAT_INTERVAL, &mut call).await {
                Ok(result) => break yield Frame::Reply { id, result },
                Err(_) => yield heartbeat(id.clone()),
            }
        }
    }
}

fn line(frame: Frame) -> Vec<u8> {
    let mut bytes = frame.into_bytes();
    bytes.push(b'\n');
    bytes
}

/// One frame as a whole response, with the status of its failure if it is one.
pub(crate) fn whole(frame: Frame) -> Response {
    let failure = if let Frame::Reply { result: Err(failure), .. } = &frame { Some(failure.clone()) } else { None };
    let body = ([(header::CONTENT_TYPE, "application/json")], line(frame));
    match failure {
        Some(failure) => http::failure_response(&failure, body),
        None => body.into_response(),
    }
}

pub(crate) fn streamed(frames: impl Stream<Item = Frame> + Send + 'static) -> Response {
    let body = Body::from_stream(frames.map(|frame| Ok::<_, Infallible>(line(frame))));
    ([(header::CONTENT_TYPE, "application/x-ndjson")], body).into_response()
}

/// `POST /internal/ipc`. A call that outlasts the first heartbeat becomes a stream of lines with status 200.
pub(super) async fn over_http(State(ipc): State<Arc<Ipc>>, headers: HeaderMap, body: Body) -> Response {
    let accepted = async {
        let turn = ipc.live.authenticate(http::bearer(&headers).as_ref(), "ipc").await?;
        let (bytes, permit) = turn.read_body(body, ipc.limits.max_body_bytes).await?;
        Ok((turn, Received::parse(&bytes), permit))
    };
    let (turn, Received { id, action, .. }, permit) = match accepted.await {
        Ok(accepted) => accepted,
        Err(failure) => return whole(Frame::Reply { id: None, result: Err(failure) }),
    };
    let mut frames = Box::pin(frames(id.clone(), async move {
        let _in_memory = permit;
        ipc.handle(&turn, id.as_deref(), action).await
    }));
    match frames.next().await {
        Some(reply @ Frame::Reply { .. }) => whole(reply),
        first => streamed(stream::iter(first).chain(frames)),
    }
}

/// Serves a sandbox's socket until either side closes it, or a frame is over the limit.
///
/// Each call has a task of its own. A sandbox that stops reading then holds up its replies, but never a
/// call in the middle of its work, where it might be holding the database's one writer.
pub(crate) async fn over_socket(ipc: Arc<Ipc>, socket: UnixStream, mut orders: mpsc::Receiver<Order>) {
    let (reader, writer) = socket.into_split();
    let mut requests = LengthDelimitedCodec::builder().max_frame_length(ipc.limits.max_body_bytes).new_read(reader);
    let mut writer = LengthDelimitedCodec::builder().max_frame_length(u32::MAX as usize).new_write(writer);
    let (reply_sender, mut replies) = mpsc::channel(CONCURRENT_CALLS);
    let read = async {
        let mut calls = JoinSet::new();
        while let Some(Ok(bytes)) = requests.next().await {
            while calls.try_join_next().is_some() {}
            if calls.len() >= CONCURRENT_CALLS {
                calls.join_next().await;
            }
            calls.spawn(answer(ipc.clone(), Received::parse(&bytes), reply_sender.clone()));
        }
    };
    let write = async {
        loop {
            let frame = tokio::select! {
                frame = replies.recv() => frame?,
                order = orders.recv() => Frame::Order(order?),
            };
            writer.send(Bytes::from(frame.into_bytes())).await.ok()?;
        }
    };
    tokio::select! {
        () = read => {}
        None::<()> = write => {}
    }
}

async fn answer(ipc: Arc<Ipc>, Received { id, token, action }: Received, replies: mpsc::Sender<Frame>) {
    let mut frames = std::pin::pin!(frames(id.clone(), async move {
        let turn = match (ipc.live.authenticate(token.as_ref(), "ipc").await, &action) {
            (Err(_), Err(unreadable)) => return Err(unreadable.clone()),
            (turn, _) => turn?,
        };
        ipc.handle(&turn, id.as_deref(), action).await
    }));
    // Sending fails only once the socket has closed, and a heartbeat that finds no room is not needed.
    while let Some(frame) = frames.next().await {
        match frame {
            Frame::Heartbeat { .. } => replies.try_send(frame).ok(),
            _ => replies.send(frame).await.ok(),
        };
    }
}
