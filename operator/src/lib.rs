//! The operator: gives each Agent its NetworkPolicy and its warm pods, and adopts the pods that
//! conversations claim. It has no database, no model key and no port.
//!
//! Pure functions decide (`pod`, `policy`, `plan`, `status`), and `reconcile` only acts.

mod plan;
mod pod;
mod policy;
mod reconcile;
pub mod secrets;
mod status;

pub use reconcile::run;

/// What the chart decides for every sandbox.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// The image of sandboxes whose Agent names none
    #[arg(long, env = "AX_AGENT_IMAGE")]
    pub agent_image: String,
    /// Its pull policy
    #[arg(long, env = "AX_AGENT_PULL_POLICY", default_value = "IfNotPresent")]
    pub agent_pull_policy: String,
    /// The host's Service
    #[arg(long, env = "AX_HOST_SERVICE", default_value = "ax-host")]
    pub host_service: String,
    /// Whether a pod must prove that its NetworkPolicy is enforced before it takes work
    #[arg(long, env = "AX_REQUIRE_NETWORK_ISOLATION", default_value_t = true, action = clap::ArgAction::Set)]
    pub require_network_isolation: bool,
}
