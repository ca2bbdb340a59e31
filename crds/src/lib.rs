//! The resources of `ax.dev/v1alpha1`. The chart's CRDs are generated from these types, and
//! [`manifest`] checks files against the same schemas, so a laptop and a cluster accept the same YAML.

#![expect(unreachable_pub, reason = "KubeSchema derives private copies of the types")]
#![expect(clippy::duplicated_attributes, reason = "several printer columns have the same type")]

mod agent;
mod conditions;
mod credential;
pub mod manifest;
pub mod pods;
mod session;
mod strings;

pub use agent::*;
pub use conditions::*;
pub use credential::*;
use jiff::Timestamp;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{CustomResourceDefinition, JSON};
use kube::CustomResourceExt;
pub use session::*;
pub use strings::*;

pub fn definitions() -> [CustomResourceDefinition; 3] {
    [Agent::crd(), Session::crd(), SkillCredential::crd()].map(with_first_status)
}

/// The API server shows this status until ax writes one, so that a resource which ax can't see says so.
fn with_first_status(mut crd: CustomResourceDefinition) -> CustomResourceDefinition {
    let message =
        "ax has not seen this yet; check that it runs, and that the chart's watchNamespaces has this namespace";
    let unseen = [(ConditionType::Ready, Reason::NotWatched.unknown(message))];
    let first = serde_json::json!({"conditions": Conditions::default().next(unseen, None, Timestamp::UNIX_EPOCH)});
    let schemas =
        crd.spec.versions.iter_mut().filter_map(|version| version.schema.as_mut()?.open_api_v3_schema.as_mut());
    for status in schemas.filter_map(|schema| schema.properties.as_mut()?.get_mut("status")) {
        status.default = Some(JSON(first.clone()));
    }
    crd
}
