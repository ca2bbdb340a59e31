//! Which pod is calling. Only the API server can say, so it is asked before any turn needs the answer, or seldom.
//! Whatever a sandbox sends, it can't make the host ask more than about once a second.

use std::{
    collections::HashMap,
    net::IpAddr,
    sync::{Arc, Weak},
    time::Duration,
};

use ax_crds::pods::{PodName, SERVICE_ACCOUNT};
use ax_kubernetes::Cluster;
use ax_protocol::{AgentId, Code, Failure, SandboxId, Token};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, TokenReviewStatus};
use kube::{Api, api::PostParams};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep, timeout};

use crate::auth;

const POD_NAME_CLAIM: &str = "authentication.kubernetes.io/pod-name";
/// How long a token is believed without asking again, and so how long it can outlive its pod.
const MEMORY: Duration = Duration::from_secs(60);
const REVIEW_LIMIT: Duration = Duration::from_secs(10);
/// How long an address gets no other review after one that has failed.
const PENALTY: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub(super) struct Pod {
    pub(super) id: SandboxId,
    pub(super) name: String,
    pub(super) agent: AgentId,
    pub(super) template: String,
}

/// An audience, and a token's hash.
type Proof = (&'static str, String);

pub(super) struct Reviews {
    cluster: Cluster,
    passed: Mutex<HashMap<Proof, (Pod, Instant)>>,
    /// An address has one review at a time.
    lines: Mutex<HashMap<IpAddr, Weak<tokio::sync::Mutex<()>>>>,
}

impl Reviews {
    pub(super) fn new(cluster: Cluster) -> Self {
        Self { cluster, passed: Mutex::default(), lines: Mutex::default() }
    }

    pub(super) async fn identify(
        &self,
        from: IpAddr,
        token: Option<Token>,
        audience: &'static str,
    ) -> Result<Pod, Failure> {
        let refused = || Code::InvalidApiKey.because(format!("the token is not a sandbox pod's for {audience}"));
        let token = token.filter(|token| !token.expose().is_empty()).ok_or_else(refused)?;
        let proof = (audience, auth::hash(token.expose()));
        let known =
            || self.passed.lock().get(&proof).filter(|(_, at)| at.elapsed() < MEMORY).map(|(pod, _)| pod.clone());
        if let Some(pod) = known() {
            return Ok(pod);
        }
        let turn = self.line(from).lock_owned().await;
        if let Some(pod) = known() {
            return Ok(pod);
        }
        // A task of its own, so that a caller who hangs up does not get out of the penalty.
        let cluster = self.cluster.clone();
        let (answer, answered) = tokio::sync::oneshot::channel();
        tokio::spawn(async move {
            let reviewed = review(&cluster, &token, audience).await;
            let has_passed = matches!(reviewed, Ok(Some(_)));
            if answer.send(reviewed).is_err() || !has_passed {
                sleep(PENALTY).await;
            }
            drop(turn);
        });
        let pod = answered.await.map_err(|_| unavailable())??.ok_or_else(refused)?;
        let mut passed = self.passed.lock();
        passed.retain(|_, (_, at)| at.elapsed() < MEMORY);
        passed.insert(proof, (pod.clone(), Instant::now()));
        Ok(pod)
    }

    fn line(&self, from: IpAddr) -> Arc<tokio::sync::Mutex<()>> {
        let mut lines = self.lines.lock();
        lines.retain(|_, line| line.strong_count() > 0);
        let line = lines.get(&from).and_then(Weak::upgrade).unwrap_or_default();
        lines.insert(from, Arc::downgrade(&line));
        line
    }
}

async fn review(cluster: &Cluster, token: &Token, audience: &str) -> Result<Option<Pod>, Failure> {
    let spec = TokenReviewSpec { audiences: Some(vec![audience.into()]), token: token.expose().to_owned().into() };
    let (api, asked) =
        (Api::<TokenReview>::all(cluster.client.clone()), TokenReview { spec, ..TokenReview::default() });
    let review = timeout(REVIEW_LIMIT, api.create(&PostParams::default(), &asked)).await.map_err(|_| unavailable())?;
    let review = review.inspect_err(|error| tracing::error!("reviewing a pod's token: {error}"));
    Ok(review.map_err(|_| unavailable())?.status.and_then(|status| pod(status, cluster, audience)))
}

fn unavailable() -> Failure {
    Code::Unavailable.because("the Kubernetes API could not review the token")
}

fn pod(status: TokenReviewStatus, cluster: &Cluster, audience: &str) -> Option<Pod> {
    let user = status.user?;
    let (namespace, account) = user.username.as_ref()?.strip_prefix("system:serviceaccount:")?.split_once(':')?;
    let is_sandbox = status.authenticated?
        && status.audiences?.iter().any(|given| given == audience)
        && account == SERVICE_ACCOUNT
        && cluster.namespaces.iter().any(|served| served == namespace);
    let name = user.extra?.remove(POD_NAME_CLAIM)?.pop().filter(|_| is_sandbox)?;
    let PodName { agent, template, .. } = PodName::parse(&name)?;
    Some(Pod {
        id: SandboxId::new(cluster.qualify(namespace, &name)),
        agent: AgentId::new(cluster.qualify(namespace, agent)),
        template: template.to_owned(),
        name,
    })
}
