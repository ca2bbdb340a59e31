//! Which pod is calling. The API server is asked once for each connection, before any turn needs the pod.

use ax_crds::pods::{PodName, SERVICE_ACCOUNT};
use ax_protocol::{AgentId, Code, Failure, SandboxId, Token, sandbox::POD_TOKEN_AUDIENCE};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, TokenReviewStatus};
use kube::{Api, api::PostParams};

const POD_NAME_CLAIM: &str = "authentication.kubernetes.io/pod-name";

#[derive(Debug)]
pub(super) struct Pod {
    pub(super) id: SandboxId,
    pub(super) agent: AgentId,
    pub(super) template: String,
}

pub(super) async fn identify(kube: &kube::Client, token: Option<Token>) -> Result<Pod, Failure> {
    let refused = || Code::InvalidApiKey.because("the token is not that of a sandbox pod");
    let token = token.filter(|token| !token.expose().is_empty()).ok_or_else(refused)?;
    let spec =
        TokenReviewSpec { audiences: Some(vec![POD_TOKEN_AUDIENCE.into()]), token: token.expose().to_owned().into() };
    let review = TokenReview { spec, ..TokenReview::default() };
    let review =
        Api::<TokenReview>::all(kube.clone()).create(&PostParams::default(), &review).await.map_err(|error| {
            tracing::error!("reviewing a pod's token: {error}");
            Code::Unavailable.because("the Kubernetes API could not review the token")
        })?;
    review.status.and_then(|status| pod(status, kube.default_namespace())).ok_or_else(refused)
}

fn pod(status: TokenReviewStatus, namespace: &str) -> Option<Pod> {
    let user = status.user?;
    let is_sandbox = status.authenticated?
        && status.audiences?.iter().any(|audience| audience == POD_TOKEN_AUDIENCE)
        && user.username? == format!("system:serviceaccount:{namespace}:{SERVICE_ACCOUNT}");
    let name = user.extra?.remove(POD_NAME_CLAIM)?.pop().filter(|_| is_sandbox)?;
    let PodName { agent, template, .. } = PodName::parse(&name)?;
    Some(Pod { agent: AgentId::new(agent), template: template.to_owned(), id: SandboxId::new(&*name) })
}
