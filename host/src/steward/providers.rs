//! Follows the Secret that has the providers' keys, so that a new or rotated key is in use at once.

use std::sync::Arc;

use ax_crds::{Reason, Verdict};
use ax_kubernetes::Cluster;
use futures::StreamExt;
use k8s_openapi::api::core::v1::Secret;
use kube::runtime::{WatchStreamExt, watcher::watch_object};
use tokio::sync::watch;

use crate::internal::Ipc;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "providers")]
pub(crate) struct Options {
    /// A Secret in this namespace with the providers' variables, which is followed as it changes
    #[arg(long, env = "AX_PROVIDERS_SECRET", value_name = "NAME")]
    providers_secret: Option<String>,
    /// The variables of the environment that win over that Secret's. The others may be old copies of them
    #[arg(long, env = "AX_OWN_VARIABLES", value_delimiter = ',', value_name = "NAMES")]
    own_variables: Vec<String>,
}

pub(crate) struct ProviderSecret {
    name: Option<String>,
    exists: watch::Receiver<bool>,
}

impl ProviderSecret {
    /// Returns once the Secret has been read, or is known to be missing.
    pub(crate) async fn follow(cluster: &Cluster, options: Options, ipc: Arc<Ipc>) -> Self {
        let (sender, mut exists) = watch::channel(false);
        let Some(name) = options.providers_secret else { return Self { name: None, exists } };
        let own = |name: String| std::env::var(&name).ok().map(|value| (name, value));
        let own: Vec<(String, String)> = options.own_variables.into_iter().filter_map(own).collect();
        let mut versions = watch_object(cluster.api::<Secret>(cluster.home()), &name).default_backoff().boxed();
        tokio::spawn(async move {
            while let Some(version) = versions.next().await {
                let Ok(secret) = version.inspect_err(|error| tracing::warn!("watching the providers' Secret: {error}"))
                else {
                    continue;
                };
                let data = secret.iter().flat_map(|secret| secret.data.iter().flatten());
                let variables =
                    data.map(|(name, value)| (name.clone(), String::from_utf8_lossy(&value.0).into_owned()));
                ipc.take_variables(variables.chain(own.clone()).collect());
                sender.send_replace(secret.is_some());
                tracing::info!(exists = secret.is_some(), "read the providers' Secret");
            }
        });
        exists.changed().await.ok();
        Self { name: Some(name), exists }
    }

    /// Says where the variable that `remedy` asks for belongs.
    pub(super) fn explain(&self, remedy: &str) -> Verdict {
        match &self.name {
            None => Reason::ModelKeyMissing
                .fails(format!("{remedy}, in a Secret that the chart's providers.existingSecret names")),
            Some(name) if *self.exists.borrow() => {
                Reason::ModelKeyMissing.fails(format!("{remedy}, in the Secret {name}"))
            }
            Some(name) => Reason::SecretNotFound
                .fails(format!("the Secret {name}, which providers.existingSecret names, does not exist; {remedy}")),
        }
    }
}
