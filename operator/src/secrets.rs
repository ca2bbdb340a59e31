//! The installation's own secrets. They are made here, in the cluster and once, because a chart that made
//! them would make new ones each time that it is rendered.

use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api,
    api::{ObjectMeta, PostParams},
};

const NAME: &str = "ax-secrets";
const KEYS: [&str; 4] = ["admin-token", "git-token", "postgres-password", "nats-password"];

/// Never changes a key that exists, so the Secret can also be made beforehand, in whole or in part.
pub async fn ensure(client: kube::Client) -> kube::Result<()> {
    let api: Api<Secret> = Api::default_namespaced(client);
    let existing = api.get_opt(NAME).await?;
    let blank =
        || Secret { metadata: ObjectMeta { name: Some(NAME.into()), ..Default::default() }, ..Default::default() };
    let mut secret = existing.clone().unwrap_or_else(blank);
    for key in KEYS {
        // The letters keep NATS from reading a password as a number.
        let fresh = || k8s_openapi::ByteString(format!("ax{}", hex::encode(rand::random::<[u8; 32]>())).into_bytes());
        secret.data.get_or_insert_default().entry(key.into()).or_insert_with(fresh);
    }
    match existing {
        None => api.create(&PostParams::default(), &secret).await.map(drop),
        Some(existing) if existing != secret => api.replace(NAME, &PostParams::default(), &secret).await.map(drop),
        Some(_) => Ok(()),
    }
}
