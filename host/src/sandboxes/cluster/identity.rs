//! Which pod is calling. Only the API server can say, so it is asked before any turn needs the answer, or seldom.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use ax_crds::pods::{PodName, SERVICE_ACCOUNT};
use ax_kubernetes::Cluster;
use ax_protocol::{AgentId, Code, Failure, SandboxId, Token};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, TokenReviewStatus};
use kube::{Api, api::PostParams};
use parking_lot::Mutex;

use crate::auth;

const POD_NAME_CLAIM: &str = "authentication.kubernetes.io/pod-name";
/// How long a token is believed without asking again, and so how long it can outlive its pod.
const MEMORY: Duration = Duration::from_secs(60);

#[derive(Debug)]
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
    passed: Mutex<HashMap<Proof, (SandboxId, Instant)>>,
}

impl Reviews {
    pub(super) fn new(cluster: Cluster) -> Self {
        Self { cluster, passed: Mutex::default() }
    }

    pub(super) async fn identify(&self, token: Option<Token>, audience: &str) -> Result<Pod, Failure> {
        let refused = || Code::InvalidApiKey.because(format!("the token is not a sandbox pod's for {audience}"));
        let token = token.filter(|token| !token.expose().is_empty()).ok_or_else(refused)?;
        let spec = TokenReviewSpec { audiences: Some(vec![audience.into()]), token: token.expose().to_owned().into() };
        let review = TokenReview { spec, ..TokenReview::default() };
        let review = Api::<TokenReview>::all(self.cluster.client.clone()).create(&PostParams::default(), &review).await;
        let review = review.map_err(|error| {
            tracing::error!("reviewing a pod's token: {error}");
            Code::Unavailable.because("the Kubernetes API could not review the token")
        })?;
        review.status.and_then(|status| pod(status, &self.cluster, audience)).ok_or_else(refused)
    }

    /// For callers that make many short requests.
    pub(super) async fn identify_cached(
        &self,
        token: Option<Token>,
        audience: &'static str,
    ) -> Result<SandboxId, Failure> {
        let key = (audience, auth::hash(token.as_ref().map_or("", Token::expose)));
        if let Some((pod, _)) = self.passed.lock().get(&key).filter(|(_, at)| at.elapsed() < MEMORY) {
            return Ok(pod.clone());
        }
        let pod = self.identify(token, audience).await?.id;
        let mut passed = self.passed.lock();
        passed.retain(|_, (_, at)| at.elapsed() < MEMORY);
        passed.insert(key, (pod.clone(), Instant::now()));
        Ok(pod)
    }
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
