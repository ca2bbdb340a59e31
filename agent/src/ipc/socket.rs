//! IPC over one Unix socket: length-prefixed frames, with calls matched to replies by id.

use std::{collections::HashMap, sync::Arc};

use ax_protocol::{
    Action, Failure, Order, Token,
    ipc::{Frame, SILENCE_LIMIT},
};
use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    net::{UnixStream, unix::OwnedWriteHalf},
    sync::mpsc,
    time::timeout,
};
use tokio_util::codec::{FramedWrite, LengthDelimitedCodec};

use super::{Ipc, ORDER_QUEUE, envelope, silent_host, unreachable_host};

type Waiting = Arc<Mutex<HashMap<String, mpsc::Sender<Frame>>>>;

pub struct SocketIpc {
    writer: tokio::sync::Mutex<FramedWrite<OwnedWriteHalf, LengthDelimitedCodec>>,
    waiting: Waiting,
}

impl SocketIpc {
    /// Also returns the host's orders, which end when the host closes the socket.
    pub fn new(socket: UnixStream) -> (Self, mpsc::Receiver<Order>) {
        let (reader, writer) = socket.into_split();
        // The host is trusted, and enforces the frame limit itself.
        let mut codec = LengthDelimitedCodec::builder();
        codec.max_frame_length(u32::MAX as usize);
        let mut frames = codec.new_read(reader);
        let (order_sender, orders) = mpsc::channel(ORDER_QUEUE);
        let waiting = Waiting::default();
        let callers = waiting.clone();
        tokio::spawn(async move {
            while let Some(Ok(bytes)) = frames.next().await {
                match Frame::parse(&bytes) {
                    Ok(Frame::Order(order)) => drop(order_sender.send(order).await),
                    Ok(frame) => hand_over(&callers, frame).await,
                    Err(error) => tracing::error!("unreadable frame from the host: {error}"),
                }
            }
            callers.lock().clear();
        });
        (Self { writer: codec.new_write(writer).into(), waiting }, orders)
    }
}

async fn hand_over(waiting: &Waiting, frame: Frame) {
    let (Frame::Heartbeat { id: Some(id), .. } | Frame::Reply { id: Some(id), .. }) = &frame else { return };
    let caller = waiting.lock().get(id).cloned();
    if let Some(caller) = caller {
        // A caller that has gone no longer wants its reply.
        caller.send(frame).await.ok();
    }
}

impl Ipc for SocketIpc {
    async fn send(&self, token: &Token, action: Action) -> Result<Value, Failure> {
        let (id, request) = envelope(Some(token), action)?;
        let (sender, mut frames) = mpsc::channel(1);
        {
            let mut waiting = self.waiting.lock();
            waiting.retain(|_, caller| !caller.is_closed());
            waiting.insert(id, sender);
        }
        self.writer.lock().await.send(Bytes::from(request)).await.map_err(unreachable_host)?;
        loop {
            match timeout(SILENCE_LIMIT, frames.recv()).await.map_err(|_| silent_host())? {
                Some(Frame::Reply { result, .. }) => return result,
                Some(_) => {}
                None => return Err(unreachable_host("it closed the socket")),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use ax_protocol::ipc::{HEARTBEAT_INTERVAL, Request};
    use serde_json::json;

    use super::*;

    /// Calls a host that sends `heartbeats` heartbeats and then, if `replies`, a reply.
    async fn call_slow_host(heartbeats: u32, replies: bool) -> Result<Value, Failure> {
        let (ours, theirs) = UnixStream::pair().unwrap();
        let (ipc, _orders) = SocketIpc::new(ours);
        tokio::spawn(async move {
            let mut host = LengthDelimitedCodec::builder().new_framed(theirs);
            let id = Request::parse(&host.next().await.unwrap().unwrap()).id;
            for _ in 0..heartbeats {
                tokio::time::sleep(HEARTBEAT_INTERVAL).await;
                host.send(Bytes::from(Frame::Heartbeat { id: id.clone(), ts: 0 }.into_bytes())).await.unwrap();
            }
            if replies {
                host.send(Bytes::from(Frame::Reply { id, result: Ok(json!({"n": 1})) }.into_bytes())).await.unwrap();
            }
            host.next().await;
        });
        ipc.send(&Token::new("t"), Action::TurnEnd { failure: None }).await
    }

    #[tokio::test(start_paused = true)]
    async fn heartbeats_keep_a_ten_minute_call_alive() {
        assert_eq!(call_slow_host(40, true).await.unwrap(), json!({"n": 1}));
    }

    #[tokio::test(start_paused = true)]
    async fn a_call_fails_once_the_heartbeats_stop() {
        assert!(call_slow_host(2, false).await.unwrap_err().message.contains("no reply or heartbeat"));
    }
}
