//! Cookies and sign-in links. Only their hashes are stored.

use std::time::Duration;

use ax_protocol::UserId;
use serde::{Deserialize, Serialize};

use crate::{Result, Store, deadline, now};

/// What a sign-in rests on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// The hash of an API key or of the admin token. The sign-in is good only while that is.
    Token(String),
    /// What the OIDC provider said.
    Provider { user: UserId, groups: Vec<String> },
}

impl Store {
    /// Also forgets those that have expired.
    pub async fn add_sign_in(&self, hash: &str, proof: &Proof, life: Duration) -> Result<()> {
        let mut tx = self.writer.begin().await?;
        sqlx::query("DELETE FROM sign_ins WHERE expires_at < $1").bind(now()).execute(&mut *tx).await?;
        let query = sqlx::query("INSERT INTO sign_ins (hash, proof, expires_at) VALUES ($1, $2, $3)");
        query.bind(hash).bind(serde_json::to_string(proof)?).bind(deadline(life)).execute(&mut *tx).await?;
        Ok(tx.commit().await?)
    }

    pub async fn sign_in(&self, hash: &str) -> Result<Option<Proof>> {
        let query = sqlx::query_scalar("SELECT proof FROM sign_ins WHERE hash = $1 AND expires_at >= $2");
        parsed(query.bind(hash).bind(now()).fetch_optional(&self.reader).await?)
    }

    /// Of any number of callers, one gets it.
    pub async fn take_sign_in(&self, hash: &str) -> Result<Option<Proof>> {
        let query = sqlx::query_scalar("DELETE FROM sign_ins WHERE hash = $1 AND expires_at >= $2 RETURNING proof");
        parsed(query.bind(hash).bind(now()).fetch_all(&self.writer).await?.pop())
    }
}

fn parsed(proof: Option<String>) -> Result<Option<Proof>> {
    Ok(proof.as_deref().map(serde_json::from_str).transpose()?)
}
