//! The secrets that the host keeps in its database.

use anyhow::{Context, bail};
use ax_egress::Authority;
use ax_guard::Vault;
use ax_store::Store;

const AUTHORITY: &str = "web-proxy-ca";

/// `earlier` has commas between its keys.
pub(crate) fn vault(key: &str, earlier: &str) -> anyhow::Result<Vault> {
    let earlier = earlier.split(',').filter(|key| !key.trim().is_empty()).map(str::parse).collect::<Result<_, _>>();
    Ok(Vault { key: key.parse().context("AX_SECRET_KEY")?, earlier: earlier.context("AX_SECRET_KEY_PREVIOUS")? })
}

/// Seals every secret with the present key, and returns the proxy's authority, which the first replica makes.
///
/// A key that nobody chose, but that a data folder made for itself, may find a database that another folder has used.
/// Then it makes a new authority, which costs nothing: each turn is given the certificate anew.
pub(crate) async fn open(store: &Store, vault: &Vault, is_key_chosen: bool) -> anyhow::Result<Authority> {
    let mut authority = None;
    for (name, sealed) in store.secrets().await? {
        let resealed = match vault.reseal(&name, &sealed) {
            Ok(resealed) => resealed,
            Err(_) if name == AUTHORITY && !is_key_chosen => {
                tracing::warn!(
                    "AX_SECRET_KEY is not set, and another key sealed the proxy's authority; making a new one"
                );
                Some(vault.seal(AUTHORITY, &Authority::generate()?)?)
            }
            Err(_) => bail!(
                "AX_SECRET_KEY does not open the stored secret `{name}`; set it to the key that sealed it, or to \
                 change keys, put that one in AX_SECRET_KEY_PREVIOUS"
            ),
        };
        if let Some(resealed) = &resealed {
            store.replace_secret(&name, &sealed, resealed).await?;
            tracing::info!(name, "sealed a secret with the present key");
        }
        if name == AUTHORITY {
            authority = Some(resealed.unwrap_or(sealed));
        }
    }
    let sealed = match authority {
        Some(sealed) => sealed,
        None => store.keep_secret(AUTHORITY, &vault.seal(AUTHORITY, &Authority::generate()?)?).await?,
    };
    Ok(Authority::load(&vault.open(AUTHORITY, &sealed).context("another replica has another AX_SECRET_KEY")?)?)
}
