//! Values that the host has sealed. The store never sees one in the clear.

use sqlx::{Any, any::AnyArguments, query::Query};

use crate::{Result, Store};

/// A sealed value, and whose it is. With no owner it is for all the agent's users, and with no agent it is the host's.
#[derive(Clone, Debug)]
pub struct Sealed {
    pub name: String,
    pub agent: String,
    pub owner: String,
    pub sealed: String,
}

pub(crate) fn put(secret: &Sealed) -> Query<'static, Any, AnyArguments> {
    let query = sqlx::query(
        "INSERT INTO secrets (name, agent, owner, sealed) VALUES ($1, $2, $3, $4)
         ON CONFLICT (name) DO UPDATE SET sealed = $4",
    );
    query.bind(&secret.name).bind(&secret.agent).bind(&secret.owner).bind(&secret.sealed)
}

impl Store {
    /// The owner's, and the agent's own.
    pub async fn secrets_of(&self, agent: &str, owner: &str) -> Result<Vec<Sealed>> {
        let query = sqlx::query_as(
            "SELECT name, owner, sealed FROM secrets WHERE agent = $1 AND owner IN ('', $2) ORDER BY name",
        );
        let rows: Vec<(String, String, String)> = query.bind(agent).bind(owner).fetch_all(&self.reader).await?;
        Ok(rows.into_iter().map(|(name, owner, sealed)| Sealed { name, agent: agent.into(), owner, sealed }).collect())
    }

    pub async fn secret(&self, name: &str) -> Result<Option<String>> {
        let query = sqlx::query_scalar("SELECT sealed FROM secrets WHERE name = $1");
        Ok(query.bind(name).fetch_optional(&self.reader).await?)
    }

    pub async fn put_secret(&self, secret: &Sealed) -> Result<()> {
        Ok(put(secret).execute(&self.writer).await.map(drop)?)
    }

    /// Returns whether there was one.
    pub async fn delete_secret(&self, name: &str) -> Result<bool> {
        let query = sqlx::query("DELETE FROM secrets WHERE name = $1");
        Ok(query.bind(name).execute(&self.writer).await?.rows_affected() > 0)
    }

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
