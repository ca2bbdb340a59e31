//! Messages between the parts of the host: in the process, or between replicas over NATS.
//!
//! Delivery is best effort, and a subscriber that falls behind misses messages. The bus only makes
//! things prompt: whatever must not be lost is in the store, and each listener can find it there.

use std::{collections::HashMap, marker::PhantomData, sync::Arc, time::Duration};

use bytes::Bytes;
use futures::StreamExt;
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::mpsc;

/// Messages that a subscriber may have waiting.
const BACKLOG: usize = 4096;
/// While NATS is away its client queues commands, and blocks once the queue is full.
const SEND_LIMIT: Duration = Duration::from_secs(1);

/// A subject, and the type of the messages on it.
pub(crate) struct Topic<T> {
    subject: String,
    message: PhantomData<fn() -> T>,
}

impl<T> Topic<T> {
    pub(crate) fn new(subject: String) -> Self {
        Self { subject, message: PhantomData }
    }
}

type Subscribers = Arc<Mutex<HashMap<String, Vec<mpsc::Sender<Bytes>>>>>;

#[derive(Clone)]
pub(crate) enum Bus {
    InProcess(Subscribers),
    Nats(async_nats::Client),
}

pub(crate) async fn connect_nats(url: &str) -> anyhow::Result<async_nats::Client> {
    let address: async_nats::ServerAddr = url.parse().map_err(|_| anyhow::anyhow!("AX_NATS_URL is not a NATS URL"))?;
    let options = async_nats::ConnectOptions::new().name("ax-host").subscription_capacity(BACKLOG);
    let options = match (address.username(), address.password()) {
        (Some(user), Some(password)) => options.user_and_password(user.into(), password.into()),
        (Some(token), None) => options.token(token.into()),
        _ => options,
    };
    // The client prints the address, so that must not hold the password.
    let mut url = address.into_inner();
    url.set_password(None).and(url.set_username("")).map_err(|()| anyhow::anyhow!("AX_NATS_URL names no host"))?;
    Ok(options.connect(url.as_str()).await?)
}

impl Bus {
    pub(crate) fn in_process() -> Self {
        Self::InProcess(Subscribers::default())
    }

    pub(crate) async fn publish<T: Serialize>(&self, topic: &Topic<T>, message: &T) {
        let Ok(payload) = serde_json::to_vec(message).map(Bytes::from) else { return };
        match self {
            Self::InProcess(subscribers) => {
                for subscriber in subscribers.lock().get(&topic.subject).into_iter().flatten() {
                    subscriber.try_send(payload.clone()).ok();
                }
            }
            Self::Nats(nats) => {
                let sent = tokio::time::timeout(SEND_LIMIT, nats.publish(topic.subject.clone(), payload)).await;
                if !matches!(sent, Ok(Ok(()))) {
                    tracing::warn!(subject = topic.subject, "NATS did not take a message");
                }
            }
        }
    }

    pub(crate) async fn subscribe<T>(&self, topic: &Topic<T>) -> Result<Subscription<T>, ax_protocol::Failure> {
        let source = match self {
            Self::InProcess(subscribers) => {
                let (sender, receiver) = mpsc::channel(BACKLOG);
                subscribers.lock().entry(topic.subject.clone()).or_default().push(sender);
                Source::InProcess(Inbox { receiver, subject: topic.subject.clone(), subscribers: subscribers.clone() })
            }
            Self::Nats(nats) => match tokio::time::timeout(SEND_LIMIT, nats.subscribe(topic.subject.clone())).await {
                Ok(Ok(subscriber)) => Source::Nats(subscriber),
                _ => return Err(nats_unavailable()),
            },
        };
        Ok(Subscription { source, message: PhantomData })
    }
}

pub(crate) fn nats_unavailable() -> ax_protocol::Failure {
    ax_protocol::Code::Unavailable.because("NATS is unavailable")
}

pub(crate) struct Subscription<T> {
    source: Source,
    message: PhantomData<fn() -> T>,
}

enum Source {
    InProcess(Inbox),
    Nats(async_nats::Subscriber),
}

struct Inbox {
    receiver: mpsc::Receiver<Bytes>,
    subject: String,
    subscribers: Subscribers,
}

impl Drop for Inbox {
    fn drop(&mut self) {
        self.receiver.close();
        let mut subscribers = self.subscribers.lock();
        let Some(senders) = subscribers.get_mut(&self.subject) else { return };
        senders.retain(|sender| !sender.is_closed());
        if senders.is_empty() {
            subscribers.remove(&self.subject);
        }
    }
}

impl<T: DeserializeOwned> Subscription<T> {
    /// Cancel safe. Skips what it can't read, which a newer replica may send during an upgrade.
    pub(crate) async fn next(&mut self) -> T {
        loop {
            let payload = match &mut self.source {
                Source::InProcess(inbox) => inbox.receiver.recv().await,
                Source::Nats(subscriber) => subscriber.next().await.map(|message| message.payload),
            };
            let Some(payload) = payload else { return std::future::pending().await };
            if let Ok(message) = serde_json::from_slice(&payload) {
                return message;
            }
        }
    }
}
