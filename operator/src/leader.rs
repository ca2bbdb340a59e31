//! Leader election on a Lease.
//!
//! Each write names the version that it replaces, so two replicas can't both win. No clocks are compared: a
//! Lease has run out when it has not changed for its duration, and a leader gives up sooner than that.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use kube::{
    Api,
    api::{ObjectMeta, PostParams},
};
use tokio::time::{Instant, sleep, timeout, timeout_at};

const NAME: &str = "ax-operator";
const DURATION: Duration = Duration::from_secs(10);
const GIVE_UP: Duration = Duration::from_secs(8);
const PAUSE: Duration = Duration::from_secs(2);

pub(crate) struct Election {
    api: Api<Lease>,
    identity: String,
    /// As last read or written.
    lease: Option<Lease>,
    /// When it was first seen like that.
    changed: Instant,
}

impl Election {
    pub(crate) fn new(api: Api<Lease>, identity: String) -> Self {
        Self { api, identity, lease: None, changed: Instant::now() }
    }

    /// Returns once this replica is the leader. `is_in_touch` says whether the API server answered the last try.
    pub(crate) async fn win(&mut self, is_in_touch: &AtomicBool) {
        loop {
            let outcome = timeout(GIVE_UP, self.try_to_win()).await;
            is_in_touch.store(matches!(outcome, Ok(Ok(_))), Ordering::Relaxed);
            match outcome {
                Ok(Ok(true)) => return,
                Ok(Ok(false)) => {}
                Ok(Err(error)) => tracing::warn!("asking for the Lease: {error}"),
                Err(_) => tracing::warn!("asking for the Lease: the API server did not answer"),
            }
            sleep(PAUSE).await;
        }
    }

    /// Returns once this replica can no longer be sure that it is the leader.
    pub(crate) async fn hold(&mut self) {
        let mut deadline = self.changed + GIVE_UP;
        loop {
            let renewal = async {
                sleep(PAUSE).await;
                if self.write(true).await? { Ok(true) } else { self.try_to_win().await }
            };
            match timeout_at(deadline, renewal).await {
                Ok(Ok(true)) => deadline = self.changed + GIVE_UP,
                Ok(Err(error)) => tracing::warn!("renewing the Lease: {error}"),
                Ok(Ok(false)) | Err(_) => return,
            }
        }
    }

    /// Lets the next leader start at once. If this fails, it waits until the Lease has run out.
    pub(crate) async fn resign(&mut self) {
        if self.holder() == Some(&self.identity) {
            timeout(PAUSE, self.write(false)).await.ok();
        }
    }

    async fn try_to_win(&mut self) -> kube::Result<bool> {
        let lease = self.api.get_opt(NAME).await?;
        if lease != self.lease {
            (self.lease, self.changed) = (lease, Instant::now());
        }
        let is_free = self.holder().is_none_or(|holder| *holder == self.identity) || self.changed.elapsed() > DURATION;
        if is_free { self.write(true).await } else { Ok(false) }
    }

    fn holder(&self) -> Option<&String> {
        self.lease.as_ref()?.spec.as_ref()?.holder_identity.as_ref()
    }

    /// Returns false if someone else has written first.
    async fn write(&mut self, is_held: bool) -> kube::Result<bool> {
        let (started, now) = (Instant::now(), Some(MicroTime(Timestamp::now())));
        let is_takeover = self.holder() != Some(&self.identity);
        let before = self.lease.clone().unwrap_or_default();
        let old = before.spec.unwrap_or_default();
        let spec = LeaseSpec {
            holder_identity: is_held.then(|| self.identity.clone()),
            lease_duration_seconds: DURATION.as_secs().try_into().ok(),
            acquire_time: if is_takeover { now.clone() } else { old.acquire_time },
            renew_time: now,
            lease_transitions: Some(old.lease_transitions.map_or(0, |count| count + i32::from(is_takeover))),
            ..LeaseSpec::default()
        };
        let lease = Lease { metadata: ObjectMeta { name: Some(NAME.into()), ..before.metadata }, spec: Some(spec) };
        let written = match self.lease {
            Some(_) => self.api.replace(NAME, &PostParams::default(), &lease).await,
            None => self.api.create(&PostParams::default(), &lease).await,
        };
        ax_kubernetes::took(written.map(|lease| (self.lease, self.changed) = (Some(lease), started)))
    }
}
