//! The older transport: one stream of events from the server, whose first names the URL to post messages to.

use futures::{StreamExt, TryStreamExt};
use http::Method;
use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};
use url::Url;

use super::wire::{Events, Fault, Wire};
use crate::{Error, failed};

pub(super) struct Sse {
    wire: Wire,
    endpoint: Url,
    events: Events,
}

impl Sse {
    pub(super) async fn open(wire: Wire) -> Result<Self, Fault> {
        let mut events = wire.events(wire.send(Method::GET, wire.url(), Default::default(), None).await?);
        while let Some(event) = events.try_next().await.map_err(failed)? {
            if event.event.as_deref() == Some("endpoint") {
                let endpoint = wire.url().join(event.data.unwrap_or_default().trim()).map_err(failed)?;
                if endpoint.origin() != wire.url().origin() {
                    return Err(Error::Refused("the server wants its messages sent to another host".into()).into());
                }
                return Ok(Self { wire, endpoint, events });
            }
        }
        Err(failed("its stream ended before it named an endpoint").into())
    }
}

impl Transport<RoleClient> for Sse {
    type Error = Fault;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), Fault>> + Send + 'static {
        let (wire, endpoint) = (self.wire.clone(), self.endpoint.clone());
        async move { wire.send(Method::POST, &endpoint, Default::default(), Some(&message)).await.map(drop) }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            if let Ok(message) = serde_json::from_str(&self.events.next().await?.ok()?.data.unwrap_or_default()) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), Fault> {
        self.events = futures::stream::empty().boxed();
        Ok(())
    }
}
