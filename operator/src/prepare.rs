//! What must be in the cluster before a release starts, and what Helm can't be left to do: it never updates a
//! CRD, and a chart that made secrets would make new ones each time that it is rendered.

use anyhow::Context;
use k8s_openapi::{
    ByteString, api::core::v1::Secret, apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
};
use kube::{
    Api, Client, ResourceExt,
    api::{ObjectMeta, Patch, PatchParams, PostParams},
};

const SECRET: &str = "ax-secrets";
/// Each key, and what goes before its 64 hex digits. The letters keep NATS from reading a password as a number.
const KEYS: [(&str, &str); 5] = [
    ("admin-token", "ax"),
    ("git-token", "ax"),
    ("postgres-password", "ax"),
    ("nats-password", "ax"),
    ("secret-key", ""),
];

pub async fn run(with_crds: bool) -> anyhow::Result<()> {
    let client = Client::try_default().await?;
    ensure_secret(Api::default_namespaced(client.clone())).await.context("making the Secret ax-secrets")?;
    if with_crds {
        update_crds(Api::all(client)).await.context("updating the CRDs")?;
    }
    Ok(())
}

/// Never changes a key that exists, so the Secret can also be made beforehand, in whole or in part.
async fn ensure_secret(api: Api<Secret>) -> kube::Result<()> {
    let existing = api.get_opt(SECRET).await?;
    let blank =
        || Secret { metadata: ObjectMeta { name: Some(SECRET.into()), ..Default::default() }, ..Default::default() };
    let mut secret = existing.clone().unwrap_or_else(blank);
    for (key, prefix) in KEYS {
        let fresh = || ByteString(format!("{prefix}{}", hex::encode(rand::random::<[u8; 32]>())).into_bytes());
        secret.data.get_or_insert_default().entry(key.into()).or_insert_with(fresh);
    }
    match existing {
        None => api.create(&PostParams::default(), &secret).await.map(drop),
        Some(existing) if existing != secret => api.replace(SECRET, &PostParams::default(), &secret).await.map(drop),
        Some(_) => Ok(()),
    }
}

async fn update_crds(api: Api<CustomResourceDefinition>) -> kube::Result<()> {
    for crd in ax_crds::definitions() {
        api.patch(&crd.name_any(), &PatchParams::apply("ax-operator").force(), &Patch::Apply(&crd)).await?;
    }
    Ok(())
}
