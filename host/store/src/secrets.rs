//! Values that the host has sealed. The store never sees one in the clear.

use crate::{Result, Store};

impl Store {
    /// Each name, with its sealed value.
    pub async fn secrets(&self) -> Result<Vec<(String, String)>> {
        Ok(sqlx::query_as("SELECT name, sealed FROM secrets").fetch_all(&self.reader).await?)
    }

    /// Stores the value unless the name has one, and returns the one that it has then.
    pub async fn keep_secret(&self, name: &str, sealed: &str) -> Result<String> {
        let query = sqlx::query_scalar(
            "INSERT INTO secrets (name, sealed) VALUES ($1, $2)
             ON CONFLICT (name) DO UPDATE SET sealed = secrets.sealed RETURNING sealed",
        );
        Ok(query.bind(name).bind(sealed).fetch_all(&self.writer).await?.pop().unwrap_or_default())
    }

    /// Changes nothing if the value is no longer `old`.
    pub async fn replace_secret(&self, name: &str, old: &str, new: &str) -> Result<()> {
        let query = sqlx::query("UPDATE secrets SET sealed = $3 WHERE name = $1 AND sealed = $2");
        Ok(query.bind(name).bind(old).bind(new).execute(&self.writer).await.map(drop)?)
    }
}
