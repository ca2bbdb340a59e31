//! `POST /internal/work`, the side of the replica to which a pod is connected. The response stays open and
//! carries the pod's orders, one to a line, so that nothing has to be set up when a turn arrives.

use std::{net::SocketAddr, sync::Arc};

use async_nats::{Message, Subscriber};
use ax_protocol::{
    Code, Failure, Order, Token,
    ipc::{Frame, HEARTBEAT_INTERVAL},
    sandbox::POD_TOKEN_AUDIENCE,
};
use ax_store::Binding;
use axum::{
    extract::{ConnectInfo, State},
    http::HeaderMap,
    response::Response,
};
use futures::{StreamExt, future::OptionFuture};

use super::{
    Pods, claims,
    identity::Pod,
    offer::{Answer, Offer, pool_changed, pool_subject, sandbox_changed, sandbox_subject},
};
use crate::{
    bus::nats_unavailable,
    http,
    internal::{LiveTurn, transport},
};

const QUEUE_GROUP: &str = "warm";

pub(super) async fn serve(
    State(pods): State<Arc<Pods>>,
    ConnectInfo(from): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
) -> Response {
    let mut link = match Link::open(pods, from, http::bearer(&headers)).await {
        Ok(link) => link,
        Err(failure) => return transport::whole(Frame::Reply { id: None, result: Err(failure) }),
    };
    transport::streamed(async_stream::stream! {
        let mut heartbeats = tokio::time::interval(HEARTBEAT_INTERVAL);
        let closing = link.pods.closing.clone();
        loop {
            let offer = tokio::select! {
                Some(offer) = link.own.next() => offer,
                Some(Some(offer)) = OptionFuture::from(link.pool.as_mut().map(StreamExt::next)) => {
                    link.pool = None;
                    offer
                }
                _ = heartbeats.tick() => {
                    // Connecting again reports the release, in case the replica that made it could not.
                    if link.binding.is_some() && link.pods.is_released(&link.pod.id).await {
                        break;
                    }
                    // A pod is withdrawn by mistake if this replica was the one that did not know.
                    if link.is_on_offer() && link.rejoin_pool().await.is_err() {
                        break;
                    }
                    yield transport::heartbeat(None);
                    continue;
                }
                () = closing.cancelled() => break,
            };
            match link.consider(offer).await {
                Ok(Some(order)) => yield Frame::Order(order),
                Ok(None) => {}
                // The pod connects again, and its state is read afresh.
                Err(failure) => break yield Frame::Reply { id: None, result: Err(failure) },
            }
        }
    })
}

struct Link {
    pods: Arc<Pods>,
    pod: Pod,
    binding: Option<Binding>,
    own: Subscriber,
    /// While the pod is warm: its place in the queue for one offer.
    pool: Option<Subscriber>,
}

impl Link {
    async fn open(pods: Arc<Pods>, from: SocketAddr, token: Option<Token>) -> Result<Self, Failure> {
        if pods.closing.is_cancelled() {
            return Err(Code::Unavailable.because("this replica is shutting down"));
        }
        let pod = pods.reviews.identify(from.ip(), token, POD_TOKEN_AUDIENCE).await?;
        let binding = pods.ipc.store.binding(&pod.id).await?;
        if let Some(released) = binding.as_ref().filter(|binding| binding.session.is_none()) {
            pods.claims.repeat(released);
            return Err(Code::Forbidden.because("this sandbox has been released"));
        }
        let own = pods.nats.subscribe(sandbox_subject(&pod.id)).await.map_err(|_| nats_unavailable())?;
        let mut link = Self { pods, pod, binding, own, pool: None };
        match link.binding {
            Some(_) => link.pods.ipc.bus.publish(&sandbox_changed(&link.pod.id), &()).await,
            None => link.join_pool().await?,
        }
        Ok(link)
    }

    /// NATS itself ends the subscription after one offer, so no second one can be stranded here.
    async fn join_pool(&mut self) -> Result<(), Failure> {
        let subject = pool_subject(&self.pod.agent, &self.pod.template);
        let mut pool =
            self.pods.nats.queue_subscribe(subject, QUEUE_GROUP.into()).await.map_err(|_| nats_unavailable())?;
        pool.unsubscribe_after(1).await.map_err(|_| nats_unavailable())?;
        self.pool = Some(pool);
        self.pods.ipc.bus.publish(&pool_changed(&self.pod.agent), &()).await;
        Ok(())
    }

    async fn consider(&mut self, message: Message) -> Result<Option<Order>, Failure> {
        let is_withdrawn = self.binding.is_none() && !self.is_on_offer();
        let order = match serde_json::from_slice(&message.payload) {
            Ok(Offer::Run { token }) if !is_withdrawn => self.take(&token).await,
            Ok(Offer::Stop { turn }) => Ok(Some(Order::Stop(turn))),
            Ok(Offer::Save) => Ok(Some(Order::Save)),
            _ => Ok(None),
        };
        if let Some(inbox) = message.reply {
            let answer = match order {
                Ok(Some(_)) => Answer::Taken(self.pod.id.clone()),
                _ if is_withdrawn => Answer::Withdrawn,
                _ => Answer::Declined,
            };
            // If the answer is lost, the offer is made again.
            self.pods.nats.publish(inbox, answer.into_bytes()).await.ok();
        }
        if order.is_ok() && !is_withdrawn {
            self.rejoin_pool().await?;
        }
        order
    }

    /// The template is checked here too, since the replica that made the offer may not know of the latest one.
    fn is_on_offer(&self) -> bool {
        self.pods.agents.get(&self.pod.agent).is_ok_and(|agent| agent.resource.offers(&self.pod.name))
    }

    async fn rejoin_pool(&mut self) -> Result<(), Failure> {
        if self.binding.is_none() && self.pool.is_none() { self.join_pool().await } else { Ok(()) }
    }

    /// The order to run the turn, if this pod is its session's, or has now become that.
    async fn take(&mut self, token: &Token) -> Result<Option<Order>, Failure> {
        let turn = match self.pods.ipc.live.authenticate(Some(token), "work").await {
            Ok(turn) if turn.agent.id == self.pod.agent => turn,
            Err(failure) if failure.code == Code::Unavailable => return Err(failure),
            _ => return Ok(None),
        };
        // If the work can't be had, the replica that runs the turn finds that too, and ends it.
        let ipc = &self.pods.ipc;
        let (work, bound) = tokio::join!(ipc.work(&turn, token), self.bind(&turn));
        self.binding = bound?;
        let ours = self.binding.as_ref().is_some_and(|binding| binding.session.as_ref() == Some(&turn.session));
        Ok(work.ok().filter(|_| ours).map(Order::Run))
    }

    async fn bind(&self, turn: &LiveTurn) -> Result<Option<Binding>, Failure> {
        if self.binding.is_some() {
            return Ok(self.binding.clone());
        }
        let (store, sandbox, claim) =
            (&self.pods.ipc.store, self.pod.id.clone(), claims::name(&turn.agent.id, &turn.id));
        if !store.bind_sandbox(&turn.tenancy(sandbox.clone()), &claim).await? {
            return Ok(store.binding(&sandbox).await?);
        }
        tracing::info!(request_id = %turn.id, pod = %sandbox, "bound a sandbox");
        let binding = Binding { sandbox, agent: turn.agent.id.clone(), claim, session: Some(turn.session.clone()) };
        self.pods.claims.report(&binding);
        Ok(Some(binding))
    }
}
