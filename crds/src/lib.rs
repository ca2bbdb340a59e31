//! The resources of `ax.dev/v1alpha1`. The chart's CRDs are generated from these types, and
//! [`manifest`] checks files against the same schemas, so a laptop and a cluster accept the same YAML.

#[expect(unreachable_pub, reason = "KubeSchema derives private copies of the types")]
mod agent;
#[expect(unreachable_pub, reason = "KubeSchema derives private copies of the types")]
mod credential;
pub mod manifest;
pub mod pods;
mod session;
mod strings;

pub use agent::*;
pub use credential::*;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::CustomResourceExt;
pub use session::*;
pub use strings::*;

pub fn definitions() -> [CustomResourceDefinition; 3] {
    [Agent::crd(), Session::crd(), SkillCredential::crd()]
}
